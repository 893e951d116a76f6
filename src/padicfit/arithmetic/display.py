"""p-adic digit expansions, and short forms of long numbers."""

import math
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal

import gmpy2
import numpy as np

from padicfit.arithmetic.exact import (
    Exact,
    Needed,
    check_prime,
    exact_option,
    number_text,
    ratio,
    whole_option,
)
from padicfit.arithmetic.valuation import residue, scalar_valuation
from padicfit.limits import MAX_PRECISION

LONG = 32  # characters


def digits(x: object, p: int, count: int = 10) -> tuple[int, list[int]]:
    """Find the first p-adic digits of a rational number.

    Parameters
    ----------
    x : exact number
    p : int
        A prime.
    count : int, default=10

    Returns
    -------
    v : int
        The valuation of x, or 0 if x is 0.
    d : list of ``count`` int
        The digits, with ``x = p**v * (d[0] + d[1] p + ...)``.

    Examples
    --------
    >>> digits("-1/3", 3, 4)
    (-1, [2, 2, 2, 2])
    """
    p, count = check_prime(p), whole_option("count", count, 1, MAX_PRECISION)
    value = exact_option("x", x, Needed(p, digits=count))
    lowest = scalar_valuation(value, p) if value else 0
    rest = gmpy2.mpz(residue(value / gmpy2.mpq(p) ** lowest, p**count))
    found = []
    for _ in range(count):
        rest, digit = divmod(rest, p)
        found.append(int(digit))
    return lowest, found


def expansion(x: object, p: int, count: int = 10) -> str:
    """Write a rational number as a series in powers of p.

    Parameters
    ----------
    x : exact number
    p : int
        A prime.
    count : int, default=10
        The number of digits to write, from the first that is not 0.

    Returns
    -------
    str
        The series, which ends in an O term if x has more digits. It can be given back as a number: always
        without that term, and with it to a computation that needs no more digits than it shows.

    Examples
    --------
    >>> expansion(46, 3), expansion("1/2", 3, 2)
    ('1 + 2*3^2 + 3^3', '2 + 3 + O(3^2)')
    >>> expansion("1 + 2*3^2 + 3^3", 5)
    '1 + 4*5 + 5^2'
    """
    p = check_prime(p)
    lowest, found = digits(x, p, count)
    terms = []
    for power, digit in enumerate(found, lowest):
        if digit:
            place = str(p) if power == 1 else f"{p}^{power}"
            terms.append(str(digit) if power == 0 else place if digit == 1 else f"{digit}*{place}")
    rounded = isinstance(x, str) and "O" in x
    unit = gmpy2.mpq(-1 if rounded else exact_option("x", x)) / gmpy2.mpq(p) ** lowest
    if unit.denominator > 1 or not 0 <= unit < p**count:
        terms.append(f"O({p}^{lowest + count})")
    return " + ".join(terms) or "0"


def known_part(x: Exact, modulus: int) -> Exact:
    """Return x modulo a prime power: as a fraction, if one is too small to be chance, or else as a residue.

    At most ``2 h (1 + ln h)`` fractions a/b have ``|a| b <= h``. That must be at most 5% of the modulus,
    and at most its power 2/3, so that chance is rarer still among many digits.

    >>> known_part(167411, 5**8), known_part(-3, 5**8), known_part(245537, 5**8)
    (Fraction(2, 7), -3, 245537)
    """
    top, most = residue(x, modulus), min(modulus // 20, gmpy2.iroot(modulus, 3)[0] ** 2)
    best: Exact = top
    before, bottom, bottom_before, least = modulus, 1, 0, min(top, 10**LONG)
    while top and abs(bottom) < least:  # Euclid's algorithm meets every small fraction.
        height = top * abs(bottom)
        if height < least and math.gcd(bottom, modulus) == 1 and 2 * height * (1 + math.log(height)) <= most:
            best, least = ratio(top, bottom), height
        quotient, rest = divmod(before, top)
        before, top, bottom_before, bottom = top, rest, bottom, bottom_before - quotient * bottom
    return best


def short_text(x: Exact, p: int, count: int = 4) -> str:
    """Write a number whole if it is short, else by its leading digits and its norm.

    >>> short_text(-7, 2), short_text(1 + 409**30, 409)
    ('-7', '[1 + O(409^4), norm 1]')
    """
    if len(text := number_text(x)) <= LONG:
        return text
    level = scalar_valuation(x, int(p))
    return f"[{expansion(x, p, count)}, norm {f'{p}^{-level}' if level else 1}]"


def decimal_text(value: Exact) -> str:
    """Write a number as a decimal if that ends, and else as a fraction.

    >>> from fractions import Fraction
    >>> decimal_text(Fraction(33, 400)), decimal_text(Fraction(-5, 9)), decimal_text(1200)
    ('0.0825', '-5/9', '1200')
    """
    places = value.denominator.bit_length() - 1
    if not places or 10**places % value.denominator:
        return number_text(value)
    return format(Decimal(f"{number_text(value * 10**places)}e-{places}"), "f").rstrip("0")


def approximate_text(x: Exact, figures: int = 5) -> str:
    """Round a number of any size to a few decimal figures, for display alone.

    >>> approximate_text(2**2000)
    '1.1481e+602'
    """
    context = Context(prec=figures, Emax=MAX_EMAX, Emin=MIN_EMIN)
    top, bottom = (Decimal(number_text(part)) for part in (x.numerator, x.denominator))
    return f"{context.divide(top, bottom):g}"


def logarithm(value: Exact | float | np.floating) -> float:
    """Return the natural logarithm of a rational of any size, or minus infinity for 0."""
    top, bottom = value.as_integer_ratio()
    return math.log(top) - math.log(bottom) if top else -math.inf
