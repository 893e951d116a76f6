"""A finite Mahler series within epsilon of a continuous function (the Mahler paper, Theorem 3).

If m digits of each of n inputs decide E digits of the value, then modulo ``p**E`` the function of the
interleaved input has the period ``p**(n m)``. Differences of one period, taken cyclically, give every weight.
Once they all vanish, so do all later weights, and the series is right to E digits everywhere.
"""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from padicfit.arithmetic.arrays import Array, objects
from padicfit.arithmetic.exact import check_prime, exact_option, number_text, whole_option
from padicfit.arithmetic.valuation import cost, distance, residues
from padicfit.limits import MAX_COLUMNS, MAX_DEGREE, MAX_PRECISION, MAX_ROWS, check_limit
from padicfit.mahler.interleaving import deinterleave, digit_count
from padicfit.mahler.series import MahlerSeries, leading_differences, values_at

MAX_VALUES = 2**20  # of the function, that a proof may read
_SPARE_DIGITS = 16  # Sampled points have this many digits beyond those that the series can read.


@dataclass(frozen=True, eq=False)
class MahlerApproximation(MahlerSeries):
    """A ``MahlerSeries`` that stands for a function. See ``mahler_approximation``."""

    error: Fraction
    sampled_error: Fraction
    samples: int


def mahler_approximation(
    function: Callable[..., object],
    n_inputs: int,
    p: int,
    epsilon: object,
    *,
    modulus_of_continuity: Callable[[int], int] | int | None = None,
    samples: int = 1000,
    max_degree: int = MAX_DEGREE,
    random_state: int | None = 0,
) -> MahlerApproximation:
    """Approximate a continuous function from Z_p**n to Z_p by a series in the interleaved input.

    Parameters
    ----------
    function : callable
        Takes ``n_inputs`` integers, none negative, and gives an exact number in Z_p.
    n_inputs, p : int
    epsilon : rational above 0
        The error is to be below this.
    modulus_of_continuity : callable or int, optional
        Given k, it says how many digits of each input decide k digits of the value. It is ``lambda k: k``
        for a polynomial with integer coefficients, and an integer m if m digits decide the whole value.
        With it the error is proven. Without it the series grows until the samples agree, which is no proof.
    samples : int, default=1000
        The number of random points at which the series is checked.
    max_degree : int, default=10000
        If this is not enough, ``ValueError`` is raised.
    random_state : int or None, default=0

    Returns
    -------
    MahlerApproximation
        A ``MahlerSeries``, to be called on rows of inputs. Its ``error`` is a bound on the norm of the error
        anywhere: below epsilon given a modulus of continuity, and otherwise the trivial bound 1. Its
        ``sampled_error`` is the largest error that was seen at the ``samples``, and is no bound.

    Examples
    --------
    >>> series = mahler_approximation(lambda a, b: a ^ b, 2, 2, "1/4", modulus_of_continuity=lambda k: k)
    >>> series.degree, series.error, series([[5, 3], [-1, 2]])
    (32, Fraction(1, 8), array([6, 5], dtype=object))
    """
    p = check_prime(p)
    count = whole_option("n_inputs", n_inputs, 1, MAX_COLUMNS)
    samples = whole_option("samples", samples, 1, MAX_ROWS)
    most = whole_option("max_degree", max_degree, 0, MAX_DEGREE) + 1
    bound = exact_option("epsilon", epsilon)
    if bound <= 0:
        raise ValueError(f"epsilon must be above 0, got {number_text(bound)}")
    precision = max(digit_count(bound.denominator // bound.numerator, p), 1)
    check_limit("the number of digits that epsilon asks for", precision, MAX_PRECISION)

    def table(length: int) -> Array:
        """Return the function's residues at the first values of the interleaved input."""
        points = deinterleave(np.arange(length), p, count).tolist()
        return residues(values_at(function, points, p), p**precision)

    digits = modulus_of_continuity(precision) if callable(modulus_of_continuity) else modulus_of_continuity
    if modulus_of_continuity is None:
        candidates = _growing_weights(table, p**precision, most)
    else:
        period = p ** min(count * whole_option("modulus_of_continuity", digits, 0, MAX_PRECISION), 100)
        check_limit("the number of the function's values that the proof needs", period, MAX_VALUES)
        candidates = iter([_all_weights(table(period), p**precision, most)])
    draw = random.Random(random_state)
    reach = p ** (precision + digit_count(most, p) + _SPARE_DIGITS)
    points = [[draw.randrange(reach) for _ in range(count)] for _ in range(samples)]
    expected = values_at(function, points, p)
    for weights in candidates:
        seen = distance(expected, MahlerSeries(weights, p, count, precision)(points), p, axis=0)
        if seen <= cost(precision, p):
            error = Fraction(1) if digits is None else cost(precision, p)
            return MahlerApproximation(weights, p, count, precision, error, seen, samples)
    if digits is not None:
        raise ValueError(
            f"modulus_of_continuity is wrong: at a sampled point, {digits} digit(s) of each input do not "
            f"decide {precision} of the value"
        )
    raise ValueError(
        f"at degree {most - 1:,} the error is still {number_text(seen)} at a sampled point; ask for a "
        "larger epsilon, and check that the function is continuous on Z_p"
    )


def _all_weights(period: Array, modulus: int, most: int) -> Array:
    """Return the weights of a function that repeats these residues, up to the last that is not 0."""
    weights: list[int] = []
    # On a long period, the weights just past the limit tell sooner that there are too many.
    too_many = len(period) > 2 * most and leading_differences(period[: most + 200], modulus)[most:].any()
    while period.any():
        if too_many or len(weights) == most:
            raise ValueError(f"the series needs a degree above {most - 1:,}; ask for a larger epsilon")
        weights.append(int(period[0]))
        period = residues(np.roll(period, -1) - period, modulus)
    return objects(weights or [0])


def _growing_weights(table: Callable[[int], Array], modulus: int, most: int) -> Iterator[Array]:
    """Double the series again and again. Yield it whenever its second half is 0, and at its full length."""
    for length in [*(2**k for k in range(4, (most - 1).bit_length())), most]:
        weights = leading_differences(table(length), modulus)
        weights = weights[: np.flatnonzero(weights).max(initial=0) + 1].astype(object)
        if 2 * len(weights) <= length or length == most:
            yield weights
