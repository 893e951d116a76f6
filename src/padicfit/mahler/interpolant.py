"""The one series of N terms through N points (the Mahler paper, (14)), exactly, over Q_p."""

from typing import Any

from padicfit.arithmetic.arrays import exact_array, magnitude, objects, over_common_denominator
from padicfit.arithmetic.exact import Exact, ratio
from padicfit.arithmetic.primes import check_prime
from padicfit.limits import MAX_DEGREE, check_limit
from padicfit.mahler.interleaving import interleaved
from padicfit.mahler.memory import check_memory
from padicfit.mahler.series import MahlerSeries, leading_differences, rows_of_points


def mahler_interpolant(X: Any, y: Any, p: int) -> MahlerSeries:
    """Find the series of N terms through N points: solve ``A w = y`` with ``A[a, k] = binom(z_a, k)``.

    Parameters
    ----------
    X : array-like of shape (n_points, n_inputs), or (n_points,) for one input
        Numbers in Z_p. A repeated row counts once, and must repeat its y too.
    y : array-like of shape (n_points,)
    p : int
        The prime.

    Returns
    -------
    MahlerSeries
        Its weights are exact. They seldom lie in Z_p, and its ``integral`` tells whether they do.

    Examples
    --------
    >>> series = mahler_interpolant([[0, 0], [0, 1]], [0, 1], 2)
    >>> series.coef, series.integral
    (array([0, Fraction(1, 2)], dtype=object), False)
    """
    p = check_prime(p)
    points, target = rows_of_points(X, p), exact_array(y, "y")
    if target.shape != (len(points),):
        raise ValueError(
            f"y must have one value for each of the {len(points)} rows, got shape {target.shape}"
        )
    rows: dict[Exact, int] = {}
    for row, z in enumerate(interleaved(points, p).tolist()):
        if target[first := rows.setdefault(z, row)] != target[row]:
            raise ValueError(
                f"rows {first} and {row} have the same inputs but different y, so no series fits both"
            )
    count = len(rows)
    check_limit("the degree of the interpolant", count - 1, MAX_DEGREE)
    # A weight's denominator divides the product of the points' differences, and their span's factorial.
    span = 2 * magnitude(over_common_denominator(objects(list(rows)))[0])
    bits = min(count**2 // 2, span) * span.bit_length()
    check_memory(f"the interpolant of {count:,} points", count * bits // 4)

    polynomial = _through(list(rows), target[list(rows.values())].tolist())
    whole, denominator = polynomial.numer(), int(polynomial.denom())
    tops = leading_differences(objects([int(whole(k)) for k in range(count)]))
    return MahlerSeries(objects([ratio(top, denominator) for top in tops]), p, points.shape[1], None)


def _through(points: list[Exact], values: list[Exact]) -> Any:
    """Return Lagrange's polynomial, adding up its partial fractions in pairs to keep the numbers short."""
    from flint import fmpq, fmpq_poly

    nodes, heights = ([fmpq(x.numerator, x.denominator) for x in part] for part in (points, values))

    def summed(fractions: list[tuple[Any, Any]]) -> tuple[Any, Any]:
        if len(fractions) == 1:
            return fractions[0]
        (a, b), (c, d) = summed(fractions[: len(fractions) // 2]), summed(fractions[len(fractions) // 2 :])
        return a * d + c * b, b * d

    factors = [fmpq_poly([-node, 1]) for node in nodes]
    derivative = summed([(1, factor) for factor in factors])[0] * fmpq_poly([1])
    tops = [fmpq_poly([height / derivative(node)]) for node, height in zip(nodes, heights, strict=True)]
    return summed(list(zip(tops, factors, strict=True)))[0]
