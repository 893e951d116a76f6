"""Whether chance explains the rows that a formula fits.

The measure is the length of a description, in nats. A formula saves the surprise of each value that it
fits, and pays for its own numbers and for saying which rows those are. Where the column has nothing to do
with the others, a saving of s has a chance of about ``exp(-s)``.
"""

import math
from collections.abc import Iterable

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.display import decimal_text
from padicfit.arithmetic.exact import Exact

MARGIN = 9.0  # The saving that rules out chance.


def number_cost(value: Exact) -> float:
    """Return the nats that it takes to state a number. People choose short decimals and small fractions."""
    if value in (0, 1, -1):
        return 0.0
    text = decimal_text(max(value, -value))
    if "/" in text:
        return 3 + math.log(abs(value.numerator) * value.denominator)
    figures = text.replace(".", "").strip("0")
    return 1 + (figures != text) + math.log(int(figures[:15])) + math.log(10) * len(figures[15:])


def surprises(column: Array, found: Array, width: Array | float) -> Array:
    """Return minus the log of the chance that another row's value lies within half a width of each found.

    Where none does, the distance to the second nearest value gives the density.
    """
    ordered, others = np.sort(column), max(len(column) - 1, 1)
    first, last = (
        np.searchsorted(ordered, found - width / 2),
        np.searchsorted(ordered, found + width / 2, "right"),
    )
    span = ordered[np.minimum(last + 1, len(column) - 1)] - ordered[np.maximum(first - 2, 0)]
    alone = np.clip(4 * width / np.maximum(span, 1e-300), 1e-9, 1)
    return np.maximum(-np.log(np.where(last - first > 1, last - first - 1, alone) / others), 0)


def saving(surprise: Array, rows: int, coefficients: Iterable[Exact]) -> float:
    """Return what a formula saves, given the surprise of each row that it fits among so many rows."""
    fitted, costs = len(surprise), list(map(number_cost, coefficients))
    # Any coefficients can be stated as those of the formula through some of the rows.
    through = np.sort(surprise)[::-1][: len(costs)].sum() + _log_choices(fitted, min(len(costs), fitted))
    return float(surprise.sum() - _log_choices(rows, fitted) - min(sum(costs) + len(costs), through))


def beats_chance(y: Array, fitted: Array, coefficients: Iterable[Exact]) -> bool:
    """Tell whether a formula with these coefficients fits more of the exact column y than chance would.

    >>> y = np.arange(40)
    >>> beats_chance(y, y < 30, [3, 7]), beats_chance(y, y < 4, [3, 7]), beats_chance(y // 39, y < 39, [0])
    (True, False, False)
    """
    _, position, counts = np.unique(y, return_inverse=True, return_counts=True)
    return saving(-np.log(counts[position[fitted]] / len(y)), len(y), coefficients) > MARGIN


def _log_choices(count: int, chosen: int) -> float:
    return math.lgamma(count + 1) - math.lgamma(chosen + 1) - math.lgamma(count - chosen + 1)
