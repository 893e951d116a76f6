"""Mahler's series: its coefficients (the Mahler paper, (2)), its value (4), and interpolation (14)."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from flint import fmpq, fmpq_poly

from padicfit.arithmetic.arrays import Array, exact_array, magnitude, objects, over_common_denominator
from padicfit.arithmetic.exact import Exact, check_prime, exact, number_text, ratio, whole_option
from padicfit.arithmetic.valuation import norm, residues
from padicfit.base.inputs import exact_target
from padicfit.limits import MAX_DEGREE, check_limit, check_memory
from padicfit.mahler.basis import Basis
from padicfit.mahler.interleaving import integral_array, interleaved, optional_precision


@dataclass(frozen=True, eq=False)
class MahlerSeries:
    """The function ``sum_k coef[k] * binom(z, k)`` of the interleaved inputs z.

    Attributes
    ----------
    coef : object array of shape (degree + 1,)
    p, n_inputs : int
    precision : int or None
        Values are residues modulo ``p**precision``, or exact for ``None``.
    degree : int
        The paper's K.
    sup_norm : Fraction
        The largest norm of a value anywhere on Z_p**n_inputs, which is the largest norm of a weight.
    integral : bool
        Whether every weight, and so every value, lies in Z_p. The paper's model requires that.

    Examples
    --------
    >>> from padicfit import mahler_interpolant
    >>> square = mahler_interpolant([0, 1, 2], [0, 3, 12], p=3)
    >>> square.coef, square.degree, square.sup_norm, square.integral
    (array([0, 3, 6], dtype=object), 2, Fraction(1, 3), True)
    """

    coef: Array
    p: int
    n_inputs: int
    precision: int | None

    @property
    def degree(self) -> int:
        """The paper's K."""
        return len(self.coef) - 1

    @property
    def sup_norm(self) -> Fraction:
        """The largest norm of a value."""
        return norm(self.coef, self.p, axis=0)

    @property
    def integral(self) -> bool:
        """Whether every weight lies in Z_p."""
        return self.sup_norm <= 1

    def __call__(self, X: object) -> Array:
        """Sum the series.

        Parameters
        ----------
        X : array-like of shape (n_points, n_inputs), or (n_points,) for one input
            Numbers in Z_p.

        Returns
        -------
        object array of shape (n_points,)

        Examples
        --------
        >>> from padicfit import mahler_interpolant
        >>> mahler_interpolant([0, 1, 2], [0, 1, 4], p=3)([-5, "1/2"])
        array([25, Fraction(1, 4)], dtype=object)
        """
        points = _rows_of_points(X, self.p)
        if points.shape[1] != self.n_inputs:
            raise ValueError(f"X must have {self.n_inputs} inputs in each row, got shape {points.shape}")
        return Basis(self.degree, self.p, self.precision).values(points, self.coef[None])[:, 0]


def mahler_coefficients(
    function: Callable[[int], object], degree: int, p: int | None = None, precision: int | None = None
) -> Array:
    """Find the weights ``w_n = sum_k (-1)**(n-k) binom(n, k) f(k)`` of a function's Mahler series.

    Parameters
    ----------
    function : callable
        Gives an exact number for each of 0, 1, ..., ``degree``.
    degree : int
    p, precision : int, optional
        Work modulo ``p**precision``. The function's values must then lie in Z_p.

    Returns
    -------
    object array of shape (degree + 1,)
        The weights from w_0 up: exact, or residues if there is a precision.

    Examples
    --------
    >>> mahler_coefficients(lambda x: x**3, 4)
    array([0, 1, 6, 6, 0], dtype=object)
    """
    points = [[k] for k in range(whole_option("degree", degree, 0, MAX_DEGREE) + 1)]
    precision = optional_precision(precision)
    if precision is None:
        return exact_array(leading_differences(values_at(function, points))).astype(object)
    p = check_prime(p)
    modulus = p**precision
    return leading_differences(residues(values_at(function, points, p), modulus), modulus).astype(object)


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
    points = _rows_of_points(X, p)
    target = exact_target(y, len(points))
    rows: dict[Exact, int] = {}
    for row, z in enumerate(interleaved(points, p).tolist()):
        first = rows.setdefault(z, row)
        if target[first] != target[row]:
            raise ValueError(f"rows {first} and {row} have the same inputs but different y")
    count = len(rows)
    check_limit("the degree of the interpolant", count - 1, MAX_DEGREE)
    # A weight's denominator divides the product of the points' differences, and their span's factorial.
    span = 2 * magnitude(over_common_denominator(objects(list(rows)))[0])
    bits = min(count**2 // 2, span) * span.bit_length()
    check_memory(f"the interpolant of {count:,} points", count * bits // 4)

    # Lagrange's polynomial is the numerator of a sum of partial fractions.
    nodes = [fmpq(*z.as_integer_ratio()) for z in rows]
    slope, _ = _summed(nodes, [fmpq(1)] * count)
    heights = [fmpq(*value.as_integer_ratio()) for value in target[list(rows.values())].tolist()]
    polynomial, _ = _summed(nodes, [height / slope(z) for z, height in zip(nodes, heights, strict=True)])
    whole = polynomial.numer()
    tops = leading_differences(objects([int(whole(k)) for k in range(count)]))
    return MahlerSeries(objects([ratio(top, polynomial.denom()) for top in tops]), p, points.shape[1], None)


def _summed(nodes: list[fmpq], tops: list[fmpq]) -> tuple[fmpq_poly, fmpq_poly]:
    """Add up ``top / (x - node)``, by halves so that the numbers stay short."""
    if len(nodes) == 1:
        return fmpq_poly(tops), fmpq_poly([-nodes[0], 1])
    a, b = _summed(nodes[::2], tops[::2])
    c, d = _summed(nodes[1::2], tops[1::2])
    return a * d + c * b, b * d


def leading_differences(values: Array, modulus: int | None = None) -> Array:
    """Return the first entry of each row in the table of differences, which is formula (2)."""
    table = values.astype(object if modulus is None or modulus >= 2**63 else np.int64)
    for k in range(1, len(table)):
        table[k:] = table[k:] - table[k - 1 : -1]
        if modulus is not None:
            table[k:] %= modulus
    return table


def _rows_of_points(X: object, p: int) -> Array:
    """Return X as an exact matrix over Z_p; a plain list is one input at several points."""
    points = integral_array(X, p, "X")
    if points.ndim not in (1, 2) or not points.size:
        raise ValueError(f"X must have at least one row and one input, got shape {points.shape}")
    return points.reshape(len(points), -1)


def values_at(function: Callable[..., object], points: Iterable[list[int]], p: int | None = None) -> Array:
    """Call the function at each point. With p, its values must lie in Z_p."""
    values: list[Exact] = []
    for point in points:
        value = function(*point)
        try:
            values.append(exact(value))
            if p is not None and values[-1].denominator % p == 0:
                raise ValueError(f"{number_text(values[-1])} is not in Z_{p}")
        except (TypeError, ValueError) as error:
            place = ", ".join(map(number_text, point))
            raise ValueError(f"the function's value at ({place}): {error}") from None
    return exact_array(values)
