"""Read a p-adic expansion such as ``2 + 3 + O(3^2)``.

Without an O term it is an exact number. With one it is a rounded number, whose later digits are unknown. So
it is accepted only by a computation that says which digits are ``needed``, and needs none of those.
"""

import math
import re
from itertools import pairwise
from typing import NamedTuple

from gmpy2 import is_prime, mpq, mpz, remove

from padicfit.limits import MAX_DIGITS, MAX_PRIME_BITS, check_limit

_POWER = r"([0-9]+)(?:\^(-?[0-9]{1,9}))?"
_TERM = re.compile(rf"(?:([0-9]+)\*)?{_POWER}")
_CONSTANT = re.compile(r"-?[0-9]+(?:/0*[1-9][0-9]*)?")
_UNKNOWN = re.compile(rf"O\({_POWER}\)")


class Needed(NamedTuple):
    """The digits that a computation reads: those below ``p**precision``, or so many leading ``digits``."""

    p: int
    precision: int | None = None
    digits: int | None = None


def digits_needed(options: object) -> Needed | None:
    """Return the digits that a model with these options reads, or ``None`` if it reads them all."""
    precision = getattr(options, "precision", None)
    return None if precision is None else Needed(getattr(options, "p", 2), precision)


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
