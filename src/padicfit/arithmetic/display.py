"""p-adic digit expansions, and short forms of long numbers."""

from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from typing import Any

import gmpy2

from padicfit.arithmetic.exact import Exact, exact_option, number_text, whole_option
from padicfit.arithmetic.primes import check_prime
from padicfit.arithmetic.valuation import residue, scalar_valuation
from padicfit.limits import MAX_PRECISION

LONG = 32  # characters


def digits(x: Any, p: int, count: int = 10) -> tuple[int, list[int]]:
    """Return ``(v, d)`` with ``x = p**v * (d[0] + d[1] p + ...)`` and d[0] > 0. Zero has v = 0.

    >>> digits("-1/3", 3, 4)
    (-1, [2, 2, 2, 2])
    """
    p, value = check_prime(p), exact_option("x", x)
    count = whole_option("count", count, 1, MAX_PRECISION)
    lowest = scalar_valuation(value, p) if value else 0
    rest = gmpy2.mpz(residue(value / gmpy2.mpq(p) ** lowest, p**count))
    found = []
    for _ in range(count):
        rest, digit = divmod(rest, p)
        found.append(int(digit))
    return lowest, found


def expansion(x: Any, p: int, count: int = 10) -> str:
    """Write the first digits of x as a series in p, with an error term if it goes on.

    >>> expansion(46, 3), expansion("1/2", 3, 2)
    ('1 + 2*3^2 + 3^3', '2 + 3 + O(3^2)')
    """
    p = check_prime(p)
    lowest, found = digits(x, p, count)
    terms, total = [], gmpy2.mpq(0)
    for power, digit in enumerate(found, lowest):
        if digit:
            place = str(p) if power == 1 else f"{p}^{power}"
            terms.append(str(digit) if power == 0 else place if digit == 1 else f"{digit}*{place}")
            total += digit * gmpy2.mpq(p) ** power
    if total != exact_option("x", x):
        terms.append(f"O({p}^{lowest + count})")
    return " + ".join(terms) or "0"


def short_text(x: Exact, p: int, count: int = 4) -> str:
    """Write a number whole if it is short, else by its leading digits and its norm.

    >>> short_text(-7, 2), short_text(1 + 409**30, 409)
    ('-7', '[1 + O(409^4), norm 1]')
    """
    if len(text := number_text(x)) <= LONG:
        return text
    level = scalar_valuation(x, int(p))
    return f"[{expansion(x, p, count)}, norm {f'{p}^{-level}' if level else 1}]"


def approximate_text(x: Exact, figures: int = 5) -> str:
    """Round a number of any size to a few decimal figures, for display alone.

    >>> approximate_text(2**2000)
    '1.1481e+602'
    """
    context = Context(prec=figures, Emax=MAX_EMAX, Emin=MIN_EMIN)
    top, bottom = (Decimal(number_text(part)) for part in (x.numerator, x.denominator))
    return f"{context.divide(top, bottom):g}"
