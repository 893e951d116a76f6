"""Siegel's repeated median, the Euclidean baseline, in exact arithmetic.

The slope is ``median_i median_j (y_j - y_i) / (x_j - x_i)``,
and the intercept ``median_i (y_i - slope x_i)``.
"""

from collections.abc import Sequence
from itertools import combinations
from statistics import median, median_high, median_low

import numpy as np
from gmpy2 import mpq

from padicfit.inflection.line_pool import Line
from padicfit.limits import check_limit

MAX_POINTS = 1_000  # A repeated median holds every slope between them.


class RepeatedMedian:
    """The slopes between integer points, ranked once for any number of subsets.

    >>> RepeatedMedian([0, 1, 2, 3, 4], [1, 3, 5, 7, 100]).line(range(5))
    (mpq(2,1), mpq(1,1))
    """

    def __init__(self, xs: Sequence[int], ys: Sequence[int]) -> None:
        check_limit("the number of words in one repeated median", len(xs), MAX_POINTS)
        self._xs, self._ys = xs, ys
        pairs = [(i, j) for i, j in combinations(range(len(xs)), 2) if xs[i] != xs[j]]
        slopes = [mpq(ys[j] - ys[i], xs[j] - xs[i]) for i, j in pairs]
        order = sorted(range(len(slopes)), key=slopes.__getitem__)
        self._slopes = [slopes[k] for k in order]
        first, second = np.array(pairs, np.int64).reshape(-1, 2)[order].T
        self._ranks = np.full((len(xs), len(xs)), len(slopes), np.int32)  # Last, where there is no slope.
        self._ranks[first, second] = self._ranks[second, first] = np.arange(len(slopes))

    def line(self, subset: Sequence[int]) -> Line:
        """Fit some of the points. If they all have the same x, the slope is 0."""
        slopes, chosen = self._slopes, np.array(subset)
        ranks = np.sort(self._ranks[chosen[:, None], chosen])
        rows, counts = np.arange(len(chosen)), (ranks < len(slopes)).sum(axis=1)
        slope = mpq(0)
        if counts[0]:
            lows, highs = ranks[rows, (counts - 1) // 2].tolist(), ranks[rows, counts // 2].tolist()
            slope = median(
                [
                    slopes[a] if a == b else (slopes[a] + slopes[b]) / 2
                    for a, b in zip(lows, highs, strict=True)
                ]
            )
        rise, run = int(slope.numerator), int(slope.denominator)
        residuals = [run * self._ys[i] - rise * self._xs[i] for i in subset]
        return slope, mpq(median_low(residuals) + median_high(residuals), 2 * run)
