"""One value to an exact rational, and back to text. Anything that may have been rounded is refused."""

import math
import re
from decimal import Decimal
from fractions import Fraction
from numbers import Complex, Integral, Rational
from typing import Any, NamedTuple, SupportsInt

import numpy as np
from gmpy2 import mpq, mpz

from padicfit.arithmetic.expansions import Needed, parse_expansion
from padicfit.limits import MAX_DIGITS, MAX_EXPONENT, check_limit

Exact = int | Fraction

SHORT_NUMERAL = 600  # ``int`` reads this many characters quickly, under any setting of the interpreter.

_NUMERAL = re.compile(
    r"([+-]?[0-9]++)(?: *+/ *+([+-]?[0-9]+))?"
    r"|(?=[+-]?\.?[0-9])([+-]?[0-9]*+)(?:\.([0-9]*+))?(?:[eE]([+-]?[0-9]+))?"
)
QUICK_GCD_BITS = 1000
_SPREADSHEET_DIGITS = 11  # Longer numbers are shown, and saved, as 1.23457E+11.


def exact(value: Any, needed: Needed | None = None) -> Exact:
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


def exact_option(name: str, value: Any, needed: Needed | None = None) -> Exact:
    """Return an argument as an exact number; an error names the argument."""
    try:
        return exact(value, needed)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name}: {error}") from None


def whole_option(name: str, value: Any, least: int, most: int) -> int:
    """Return an argument that must be an integer in a range."""
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, got {value!r}")
    check_limit(name, int(value), most)
    return int(value)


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
        return int(text) if len(text) <= SHORT_NUMERAL else int(mpz(text))
    text = text.strip().replace("\N{MINUS SIGN}", "-")
    if not (match := _NUMERAL.fullmatch(text)):
        if (total := parse_expansion(text, needed)) is not None:
            return ratio(total.numerator, total.denominator)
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
