"""Single values and arguments as exact rationals, and back to text. What may have been rounded is refused.

A p-adic expansion such as ``2 + 3 + O(3^2)`` is a rounded number, whose later digits are unknown. So it is
accepted only by a computation that says which digits are ``needed``, and needs none of those.
"""

import math
import operator
import re
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from numbers import Complex, Integral, Rational
from typing import Any, NamedTuple, SupportsInt

import numpy as np
from gmpy2 import is_prime, mpq, mpz, next_prime, remove

from padicfit.limits import MAX_DIGITS, MAX_EXPONENT, MAX_PRIME_BITS, check_limit

Exact = int | Fraction

QUICK_GCD_BITS = 1000  # Python's own gcd is quick up to this size.

_NUMERAL = re.compile(
    r"([+-]?[0-9]++)(?: *+/ *+([+-]?[0-9]+))?"
    r"|(?=[+-]?\.?[0-9])([+-]?[0-9]*+)(?:\.([0-9]*+))?(?:[eE]([+-]?[0-9]+))?"
)
_POWER = r"([0-9]+)(?:\^(-?[0-9]{1,9}))?"
_TERM = re.compile(rf"(?:([0-9]+)\*)?{_POWER}")
_CONSTANT = re.compile(r"-?[0-9]+(?:/0*[1-9][0-9]*)?")
_UNKNOWN = re.compile(rf"O\({_POWER}\)")
_SPREADSHEET_DIGITS = 11  # Longer numbers are shown, and saved, as 1.23457E+11.


class Needed(NamedTuple):
    """The digits that a computation reads: those below ``p**precision``, or so many leading ``digits``."""

    p: int
    precision: int | None = None
    digits: int | None = None


def digits_needed(options: object) -> Needed | None:
    """Return the digits that a model with these options reads, or ``None`` if it reads them all."""
    precision = getattr(options, "precision", None)
    return None if precision is None else Needed(getattr(options, "p", 2), precision)


def exact(value: object, needed: Needed | None = None) -> Exact:
    """Return a number or a numeral as an ``int``, or as a ``Fraction`` if it is not whole.

    An expansion that ends in an O term is taken only if it has the digits that are ``needed``.

    >>> exact(0.1), exact("-36/2")
    (Fraction(1, 10), -18)
    """
    if type(value) is int:
        return value
    if type(value) is Fraction:
        top, bottom = value.as_integer_ratio()
        if type(top) is type(bottom) is int:
            return top if bottom == 1 else value
    if isinstance(value, str):
        return parse_number(value, needed)
    if isinstance(value, Integral | np.bool_):
        return int(value)
    if isinstance(value, float | np.floating):
        return _from_float(value)
    if isinstance(value, Decimal):
        return _from_decimal(value)
    if hasattr(value, "numerator") and hasattr(value, "denominator"):
        return ratio(value.numerator, value.denominator)
    if value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        raise ValueError("the value is missing")
    if isinstance(value, Complex):
        raise ValueError(f"Complex data not supported, nor rounded reals: got {value}")
    raise TypeError(f"argument must be a string or an exact number, not {type(value).__name__}")


def exact_option(name: str, value: object, needed: Needed | None = None) -> Exact:
    """Return an argument as an exact number; an error names the argument."""
    try:
        return exact(value, needed)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name}: {error}") from None


def whole_option(name: str, value: object, least: int, most: int) -> int:
    """Return an argument that must be an integer in a range."""
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, got {value!r}")
    check_limit(name, int(value), most)
    return int(value)


def prime_above(n: int) -> int:
    """Return the least prime greater than n."""
    return int(next_prime(max(n, 1)))


def check_prime(p: object) -> int:
    """Return p as an ``int``, or refuse it and suggest a prime."""
    below = 1
    with suppress(TypeError):
        p = operator.index(p)  # type: ignore[arg-type]
    if type(p) is int:
        below = p
        check_limit("the number of bits in p", p.bit_length(), MAX_PRIME_BITS)
        if p > 1 and is_prime(p):
            return p
        if p == 10:
            raise ValueError(
                "p must be a prime integer, got 10. To learn from decimal codes, read them as labels, "
                "with TaxonomyRegressor or --labels, which need no p; for numbers, try p=2 or p=5"
            )
    elif isinstance(p, float) and abs(p) < 2**50:
        below = int(p - 0.5)
    raise ValueError(f"p must be a prime integer, got {p!r}; try p={prime_above(below)}")


def check_base(base: object, p: int) -> Exact:
    """Return the base of the loss: p for ``None``, else a rational above 1."""
    value = int(p) if base is None else exact_option("base", base)
    if value <= 1:
        raise ValueError(f"base must be above 1, got {number_text(value)}")
    return value


@Rational.register
class _LowestTerms(NamedTuple):
    """``Fraction`` takes the parts of another rational as they are, without its slow gcd."""

    numerator: int
    denominator: int


def ratio(numerator: SupportsInt, denominator: SupportsInt) -> Exact:
    """Return the quotient of two integers, as an ``int`` if it is whole."""
    top, bottom = int(numerator), int(denominator)
    if bottom.bit_length() > QUICK_GCD_BITS:
        reduced: Any = _LowestTerms(*map(int, mpq(top, bottom).as_integer_ratio()))
        return reduced.numerator if reduced.denominator == 1 else Fraction(reduced)
    return Fraction(top, bottom) if top % bottom else top // bottom


def parse_number(text: str, needed: Needed | None = None) -> Exact:
    """Read an integer, a ratio, a decimal or a p-adic expansion, of any length up to the stated limits."""
    check_limit("the length of a number", len(text), MAX_DIGITS)
    if text.isdigit() and text.isascii():
        return int(mpz(text))  # ``int`` alone refuses long numerals.
    text = text.strip().replace("\N{MINUS SIGN}", "-")
    if not (match := _NUMERAL.fullmatch(text)):
        if (total := parse_expansion(text, needed)) is not None:
            return exact(total)
        raise ValueError(f"{quoted(text)} is not a number" if text else "the value is empty")
    top, bottom, whole, decimals, exponent = match.groups("")
    if top:
        if not (denominator := mpz(bottom or 1)):
            raise ValueError(f"{quoted(text)} divides by zero")
        return ratio(mpz(top), denominator)
    power = int(mpz(exponent or 0))
    shift = power - len(decimals)
    if power:
        check_limit(f"the exponent of {quoted(text)}", abs(power), MAX_EXPONENT)
        if shift > 0 and power >= _SPREADSHEET_DIGITS and (decimals or "+" in exponent):
            raise ValueError(
                f"{quoted(text)} has probably been rounded by a spreadsheet, which loses the lowest digits; "
                "write the number in full, in a column formatted as text"
            )
    return ratio(mpz(whole + decimals) * mpz(10) ** max(shift, 0), mpz(10) ** max(-shift, 0))


def parse_expansion(text: str, needed: Needed | None = None) -> mpq | None:
    """Add up rising powers of one prime, or return ``None`` if the text is no such sum.

    >>> parse_expansion("1 + 2*3^2 + 3^3")
    mpq(46,1)
    """
    parts = text.split(" + ")
    unknown = _UNKNOWN.fullmatch(parts[-1])
    # The prime is the base of a power or, where none is written, as in 2 + 3, the last number.
    if not (base := re.search(r"(?<![0-9])([0-9]++)(?:\^|\)?$)", text)):
        return None
    if (p := mpz(base[1], 10)).bit_length() > MAX_PRIME_BITS or not is_prime(p):
        return None
    terms = []
    for part in parts[:-1] if unknown else parts:
        if (term := _TERM.fullmatch(part)) and term[2] == base[1]:
            terms.append((int(term[3] or 1), mpq(term[1] or 1)))
        elif _CONSTANT.fullmatch(part):
            terms.append((0, mpq(part)))
        else:
            return None
    powers = [power for power, _ in terms] or [0]
    if any(lower >= higher for lower, higher in pairwise(powers)) or (unknown and unknown[1] != base[1]):
        return None
    check_limit("the length of a number", int(max(map(abs, powers)) * math.log10(int(p))), MAX_DIGITS)
    total, level = mpq(0), powers[-1]
    for power, digit in reversed(terms):  # Horner's rule.
        total, level = total * p ** (level - power) + digit, power
    total *= mpq(p) ** level
    if unknown:
        _check_known(total, p, int(unknown[2] or 1), needed)
    return total


def _check_known(value: mpq, p: mpz, known: int, needed: Needed | None) -> None:
    prime, precision, digits = needed or (None, None, None)
    if digits is not None and value:
        precision = remove(value.numerator, p)[1] - remove(value.denominator, p)[1] + digits
    if prime != p or precision is None or precision > known:
        raise ValueError(
            f"a number that ends in O({p}^{known}) has unknown digits, which are needed here; work at p={p} "
            "with no more digits than it has, or drop the O term to take it as exact"
        )


def number_text(value: Exact | mpq | np.integer) -> str:
    """Write an exact number in full, past Python's limit on the digits of an ``int``.

    >>> number_text(Fraction(-7, 2))
    '-7/2'
    """
    top = mpz(value.numerator).digits()
    return top if value.denominator == 1 else f"{top}/{mpz(value.denominator).digits()}"


def quoted(text: str, width: int = 40) -> str:
    """Quote users' text for a message: shortened, with control characters escaped."""
    return repr(text if len(text) <= width else text[: width - 3] + "...")


def _from_decimal(value: Decimal) -> Exact:
    if not value.is_finite():
        raise ValueError(f"{value} is not a finite number")
    _, digits, exponent = value.as_tuple()
    check_limit("the exponent of a Decimal", abs(int(exponent)), MAX_EXPONENT + len(digits))
    return parse_number(format(value, "f"))


def _from_float(value: float | np.floating) -> Exact:
    if not math.isfinite(value):
        raise ValueError("NaN is not a number" if math.isnan(value) else "infinity is not a finite number")
    kind = np.finfo(type(value) if isinstance(value, np.floating) else float)
    shortest = Decimal(np.format_float_scientific(value, unique=True, trim="-"))
    if abs(value) >= 2 ** (kind.nmant + 1) or len(shortest.as_tuple().digits) > kind.precision:
        raise ValueError(
            f"the float {value} has probably been rounded; pass it exactly, "
            "as an int, a Fraction or a string such as '1/3'"
        )
    return ratio(*shortest.as_integer_ratio())
