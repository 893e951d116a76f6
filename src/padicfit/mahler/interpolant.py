"""The one series of N terms through N points (the Mahler paper, (14)), exactly, over Q_p."""

from flint import fmpq, fmpq_poly

from padicfit.arithmetic.arrays import magnitude, objects, over_common_denominator
from padicfit.arithmetic.exact import Exact, ratio
from padicfit.arithmetic.primes import check_prime
from padicfit.base.inputs import exact_target
from padicfit.limits import MAX_DEGREE, check_limit
from padicfit.mahler.basis import check_memory
from padicfit.mahler.interleaving import interleaved
from padicfit.mahler.series import MahlerSeries, leading_differences, rows_of_points


def mahler_interpolant(X: object, y: object, p: int) -> MahlerSeries:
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
    points = rows_of_points(X, p)
    target = exact_target(y, len(points))
    rows: dict[Exact, int] = {}
    for row, z in enumerate(interleaved(points, p).tolist()):
        if target[first := rows.setdefault(z, row)] != target[row]:
            raise ValueError(f"rows {first} and {row} have the same inputs but different y")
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


def _through(points: list[Exact], values: list[Exact]) -> fmpq_poly:
    """Return Lagrange's polynomial, as the numerator of a sum of partial fractions."""
    nodes, heights = ([fmpq(x.numerator, x.denominator) for x in part] for part in (points, values))
    slope, _ = _summed(nodes, [fmpq(1)] * len(nodes))
    return _summed(nodes, [height / slope(node) for node, height in zip(nodes, heights, strict=True)])[0]


def _summed(nodes: list[fmpq], tops: list[fmpq]) -> tuple[fmpq_poly, fmpq_poly]:
    """Add up ``top / (x - node)``, by halves so that the numbers stay short."""
    if (half := len(nodes) // 2) == 0:
        return fmpq_poly(tops), fmpq_poly([-nodes[0], 1])
    (a, b), (c, d) = _summed(nodes[:half], tops[:half]), _summed(nodes[half:], tops[half:])
    return a * d + c * b, b * d
