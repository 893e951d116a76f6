"""Mahler's series: its coefficients (the Mahler paper, (2)), its value (4) and Theorem 3."""

import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from padicfit.arithmetic.arrays import Array, elementwise, narrowed, objects
from padicfit.arithmetic.exact import Exact, exact, exact_option, number_text, whole_option
from padicfit.arithmetic.primes import check_prime
from padicfit.arithmetic.valuation import INFINITE, cost, difference, residues, valuations
from padicfit.limits import MAX_COLUMNS, MAX_DEGREE, MAX_ROWS
from padicfit.mahler.basis import series_values
from padicfit.mahler.interleaving import (
    deinterleave,
    digit_count,
    integral_array,
    optional_precision,
)

_SPARE_DIGITS = 16  # Sampled points have this many digits beyond those that the series can read.


def mahler_coefficients(
    function: Callable[[int], Any], degree: int, p: int | None = None, precision: int | None = None
) -> Array:
    """Return ``w_n = sum_k (-1)**(n-k) binom(n, k) f(k)`` for n = 0..degree, as an object array.

    The weights are exact. With p and a precision they are residues modulo ``p**precision``, and the
    function's values must lie in Z_p.

    >>> mahler_coefficients(lambda x: x**3, 4)
    array([0, 1, 6, 6, 0], dtype=object)
    """
    points = [[k] for k in range(whole_option("degree", degree, 0, MAX_DEGREE) + 1)]
    if (precision := optional_precision(precision)) is None:
        return elementwise(exact, leading_differences(_values(function, points).astype(object)))
    p = check_prime(p)
    modulus = p**precision
    return leading_differences(residues(_values(function, points, p), modulus), modulus).astype(object)


def leading_differences(values: Array, modulus: int | None = None) -> Array:
    """Return the first entry of each row in the table of differences, which is formula (2)."""
    table = values.astype(object if modulus is None or modulus >= 2**63 else np.int64)
    for k in range(1, len(table)):
        table[k:] = table[k:] - table[k - 1 : -1]
        if modulus is not None:
            table[k:] %= modulus
    return table


@dataclass(frozen=True, eq=False)
class MahlerSeries:
    """The function ``sum_k coef[k] * binom(z, k)`` of the interleaved inputs z. Call it on rows of inputs."""

    coef: Array
    p: int
    n_inputs: int
    precision: int | None  # Values are residues modulo p**precision; None means exact.

    @property
    def degree(self) -> int:
        """The paper's K."""
        return len(self.coef) - 1

    def __call__(self, X: Any) -> Array:
        points = rows_of_points(X, self.p)
        if points.shape[1] != self.n_inputs:
            raise ValueError(f"X must have {self.n_inputs} inputs in each row, got shape {points.shape}")
        return series_values(points, self.coef[None], self.degree, self.p, self.precision)[:, 0]


@dataclass(frozen=True, eq=False)
class MahlerApproximation(MahlerSeries):
    """A truncated series, whose error was at most ``error`` at each of ``samples`` random points."""

    error: Fraction
    samples: int


def rows_of_points(X: Any, p: int) -> Array:
    """Return X as an exact matrix over Z_p; a plain list is one input at several points."""
    points = integral_array(X, p, "X")
    if points.ndim not in (1, 2) or not points.size:
        raise ValueError(f"X must have at least one row and one input, got shape {points.shape}")
    return points.reshape(len(points), -1)


def mahler_approximation(
    function: Callable[..., Any],
    n_inputs: int,
    p: int,
    epsilon: Any,
    *,
    samples: int = 1000,
    max_degree: int = MAX_DEGREE,
    random_state: int | None = 0,
) -> MahlerApproximation:
    """Approximate a continuous function from Z_p**n to Z_p with an error below epsilon (Theorem 3).

    The function is called with n integers, none negative. Its series in the interleaved input is computed
    to twice the length each time, until the second half of the weights is below epsilon and so is the error
    at ``samples`` random points. That is evidence, not proof: no finite sample can certify a function.

    >>> series = mahler_approximation(lambda a, b: a ^ b, 2, 2, "1/4")
    >>> series.degree, series.error, series([[5, 3], [-1, 2]])
    (32, Fraction(1, 8), array([6, 5], dtype=object))
    """
    p = check_prime(p)
    count = whole_option("n_inputs", n_inputs, 1, MAX_COLUMNS)
    samples = whole_option("samples", samples, 1, MAX_ROWS)
    most = whole_option("max_degree", max_degree, 0, MAX_DEGREE) + 1
    if (bound := exact_option("epsilon", epsilon)) <= 0:
        raise ValueError(f"epsilon must be above 0, got {number_text(bound)}")
    precision = optional_precision(max(digit_count(bound.denominator // bound.numerator, p), 1)) or 1
    modulus, draw = p**precision, random.Random(random_state).randrange
    reach = p ** (precision + digit_count(most, p) + _SPARE_DIGITS)
    points = [[draw(reach) for _ in range(count)] for _ in range(samples)]
    expected = residues(_values(function, points, p), modulus)

    known = np.zeros(0, np.int64)
    while True:
        more = np.arange(len(known), min(max(2 * len(known), 16), most))
        values = _values(function, deinterleave(more, p, count).tolist(), p)
        known = np.concatenate([known, residues(values, modulus)])
        weights = leading_differences(known, modulus)
        weights = weights[: np.flatnonzero(weights).max(initial=0) + 1].astype(object)
        if 2 * len(weights) > len(known) and len(known) < most:
            continue
        series = MahlerApproximation(weights, p, count, precision, cost(precision, p), samples)
        level = int(valuations(difference(expected, series(points)), p).min())
        if level == INFINITE:
            return series
        if len(known) == most:
            raise ValueError(
                f"at degree {most - 1:,} the error is still {p}**-{level} at a sampled point; ask for a "
                "larger epsilon, and check that the function is continuous on Z_p"
            )


def _values(function: Callable[..., Any], points: Iterable[list[int]], p: int | None = None) -> Array:
    """Call the function at each point. With p, its values must lie in Z_p."""
    values: list[Exact] = []
    for point in points:
        value = function(*point)
        try:
            values.append(value := exact(value))
            if p is not None and value.denominator % p == 0:
                raise ValueError(f"{number_text(value)} is not in Z_{p}")
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"the function's value at ({', '.join(map(number_text, point))}): {error}"
            ) from None
    return narrowed(objects(values))
