"""The p-adic valuation v, the norm |x| = p**-v, the distance |x - y|, and residues modulo powers of p."""

import math
from fractions import Fraction
from functools import partial
from typing import Any

import gmpy2
import numpy as np
from numpy.typing import ArrayLike

from padicfit.arithmetic.arrays import (
    Array,
    all_whole,
    elementwise,
    error_at,
    exact_array,
    magnitude,
    multiply_integers,
    narrowed,
    parts,
    ratios,
)
from padicfit.arithmetic.exact import Exact, Needed, check_base, check_prime, number_text

INFINITE = 2**62  # Stands for the valuation of 0 in arrays of words.


def valuation(x: object, p: int) -> Any:
    """Return the p-adic valuation: the power of p in a rational number.

    Parameters
    ----------
    x : exact number, or array-like of any shape
        An ``int``, a ``Fraction``, a ``Decimal``, a short float or a numeral such as ``"2/9"``.
    p : int
        A prime.

    Returns
    -------
    int, or object array of the shape of x
        The valuation, which is negative if p divides the denominator, and ``math.inf`` for 0.

    Examples
    --------
    >>> valuation(-18, 3), valuation("2/9", 3), valuation(0, 3)
    (2, -2, inf)
    """
    p = check_prime(p)
    found = valuations(exact_array(x, needed=Needed(p, digits=1)), p)
    return np.where(found == INFINITE, math.inf, found.astype(object))[()]


def norm(x: object, p: int, base: object = None, *, axis: int | None = None) -> Any:
    """Return the p-adic norm ``base**-valuation(x, p)``, which is small where a high power of p divides x.

    Parameters
    ----------
    x : exact number, or array-like of any shape
        The numbers, in any form that ``valuation`` takes.
    p : int
        A prime.
    base : exact number above 1, optional
        The default is p.
    axis : int, optional
        Read x as vectors along this axis. The norm of a vector is that of its largest coordinate.

    Returns
    -------
    Fraction, or object array of the shape of x without ``axis``
        The norm, which is 0 for 0.

    Examples
    --------
    >>> norm(12, 2)
    Fraction(1, 4)
    >>> norm([[12, 8], [6, 0]], 2, axis=1)
    array([Fraction(1, 4), Fraction(1, 2)], dtype=object)
    """
    p = check_prime(p)
    levels = valuations(exact_array(x, needed=Needed(p, digits=1)), p)
    if axis is not None:
        levels = levels.min(axis, initial=INFINITE)
    distinct, position = np.unique(levels, return_inverse=True)
    return elementwise(partial(cost, base=check_base(base, p)), distinct)[position]


def distance(x: object, y: object, p: int, base: object = None, *, axis: int | None = None) -> Any:
    """Return the p-adic distance ``norm(x - y)``, which is small where x and y share many low digits.

    Parameters
    ----------
    x, y : exact numbers, or array-likes whose shapes broadcast
        The numbers, in any form that ``valuation`` takes.
    p : int
        A prime.
    base : exact number above 1, optional
        The default is p.
    axis : int, optional
        Read x and y as points with their coordinates along this axis. Two points are as far apart as
        their farthest coordinates.

    Returns
    -------
    Fraction, or object array of the broadcast shape without ``axis``
        The distance.

    Examples
    --------
    >>> distance(1, 28, 3)
    Fraction(1, 27)
    >>> distance([1, 2], [28, 11], 3, axis=0)
    Fraction(1, 9)
    """
    return norm(difference(exact_array(x), exact_array(y, "y")), p, base, axis=axis)


def difference(x: Array, y: Array) -> Array:
    """Subtract exact arrays without overflow."""
    if x.dtype != object and y.dtype != object and magnitude(x) + magnitude(y) < 2**63:
        return np.asarray(x - y)
    if all_whole(x) and all_whole(y):
        return np.asarray(x.astype(object) - y.astype(object), dtype=object)
    (a, b), (c, d) = parts(np.atleast_1d(x)), parts(np.atleast_1d(y))
    tops = difference(multiply_integers(a, d), multiply_integers(c, b))
    return ratios(tops, multiply_integers(b, d)).reshape(np.broadcast_shapes(x.shape, y.shape))


def scalar_valuation(x: Exact | gmpy2.mpq, p: int) -> int:
    """Return the valuation of one exact number, or ``INFINITE``."""
    if not x:
        return INFINITE
    top = gmpy2.remove(x.numerator, p)[1]
    return top if top or x.denominator == 1 else -gmpy2.remove(x.denominator, p)[1]


def valuations(values: Array, p: int) -> Array:
    """Return the valuations of an exact array as ``int64``, with ``INFINITE`` for 0."""
    if all_whole(values):
        return _integer_valuations(narrowed(values), p)
    tops, bottoms = parts(values)
    return np.asarray(_integer_valuations(tops, p) - _integer_valuations(bottoms, p))


def _integer_valuations(values: Array, p: int) -> Array:
    if values.dtype == object or p >= 2**63:
        return elementwise(lambda x: gmpy2.remove(x, p)[1] if x else INFINITE, values).astype(np.int64)
    flat = values.ravel()
    if p == 2:
        found = np.bitwise_count(((flat & -flat) - 1).view(np.uint64)).astype(np.int64)
    else:
        found = np.zeros(len(flat), np.int64)
        cells = np.flatnonzero(flat)
        rest = flat[cells]
        while len(cells):
            quotient = rest // p
            divisible = np.flatnonzero(quotient * p == rest)
            cells, rest = cells[divisible], quotient[divisible]
            found[cells] += 1
    found[flat == 0] = INFINITE
    return found.reshape(values.shape)


def cost(level: int, base: Exact) -> Fraction:
    """Return the cost ``base**-level`` of a residual with this valuation."""
    return Fraction(0) if level == INFINITE else Fraction(base) ** -level


def total_cost(levels: Array, base: Exact, weights: Array | None = None) -> Fraction:
    """Return ``sum(weights * base**-levels)`` exactly."""
    wrong = levels != INFINITE
    lowest = int(levels.min(initial=INFINITE))
    position = np.compress(wrong.ravel(), levels) - lowest
    totals = np.bincount(position)
    if weights is not None:
        fits_words = weights.dtype != object and magnitude(weights) * len(weights) < 2**63
        totals = np.zeros(len(totals), np.int64 if fits_words else object)
        np.add.at(totals, position, weights[wrong.ravel()].astype(totals.dtype))
    present = np.flatnonzero(totals)
    terms = zip((present + lowest).tolist(), totals[present].tolist(), strict=True)
    total = sum((weight * gmpy2.mpq(base) ** -level for level, weight in terms), gmpy2.mpq(0))
    return Fraction(int(total.numerator), int(total.denominator))


def residue(x: Exact | gmpy2.mpq, modulus: int) -> int:
    """Return a rational, whose denominator is prime to the modulus, as an integer in [0, modulus)."""
    top = int(x.numerator)
    return top % modulus if x.denominator == 1 else int(top * gmpy2.invert(x.denominator, modulus) % modulus)


def residues(values: Array, modulus: int) -> Array:
    """Reduce an exact array with values in Z_p modulo a power of p."""
    if values.dtype != object and modulus < 2**63:
        if modulus.bit_count() == 1:
            return values & (modulus - 1)
        rest = values // modulus  # NumPy divides by a scalar much faster than it takes remainders.
        rest *= -modulus
        rest += values
        return rest
    if all_whole(values):
        rest = values.astype(object, copy=False) % modulus
    else:
        rest = elementwise(lambda x: residue(x, modulus), values)
    return rest.astype(np.int64) if modulus < 2**63 else narrowed(rest)


def residue_type(modulus: int | None) -> type:
    """Return the type of array that holds residues; exact numbers, for no modulus, are objects."""
    return np.int64 if modulus is not None and modulus < 2**63 else object


def multiply_residues(a: ArrayLike, b: ArrayLike, modulus: int) -> Array:
    """Multiply residues, with broadcasting.

    >>> multiply_residues(np.array([71**7 - 1]), np.array([71**7 - 2]), 71**7)
    array([2])
    """
    a, b = np.asarray(a, residue_type(modulus)), np.asarray(b, residue_type(modulus))
    if a.dtype != object and modulus & (modulus - 1) == 0:
        return a * b & (modulus - 1)  # Wrapping is harmless, since the modulus divides 2**64.
    if a.dtype == object or modulus**2 < 2**63:
        return residues(a * b, modulus) if a.dtype != object else a * b % modulus
    if modulus < 2**56:  # Any guess at the quotient within 2**6 leaves an exact remainder in one word.
        return (a * b - (a * (b / modulus)).astype(np.int64) * modulus) % modulus
    return (a.astype(object) * b.astype(object) % modulus).astype(np.int64)


def inverses(units: Array, modulus: int) -> Array:
    """Invert residues prime to the modulus, with one true inversion and three products for each.

    >>> inverses(np.array([1, 2, 4]), 9)
    array([1, 5, 7])
    """
    if len(units) <= 32:
        return np.array([pow(unit, -1, modulus) for unit in units.tolist()], residue_type(modulus))
    half = (len(units) + 1) // 2
    left, right = units[:half], np.append(units[half:], [1])[:half]
    both = inverses(multiply_residues(left, right, modulus), modulus)
    halves = multiply_residues(both, right, modulus), multiply_residues(both, left, modulus)
    return np.concatenate(halves)[: len(units)]


def check_integral(values: Array, p: int, name: str, reason: str) -> None:
    """Refuse, by its place, the first value that is not a p-adic integer."""
    if not all_whole(values):
        for index, value in np.ndenumerate(values):
            if value.denominator % p == 0:
                raise error_at(name, index, f"{number_text(value)} is not in Z_{p}, which {reason} needs")
