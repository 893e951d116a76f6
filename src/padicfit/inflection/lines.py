"""The lines of many subsets of one set of integer points, such as leave-one-out folds.

Every optimal 2-adic line passes through two points (Theorem 1), so all subsets draw on one pool of lines.
The residual of each point from each line is worked out once, modulo 2**64. That gives a lower bound on its
cost, in fixed point. A subset adds up its own points' bounds, and scores exactly only the lines whose
bound does not exceed the exact loss of the most promising one. Hence no optimum is missed.
"""

from collections.abc import Sequence
from itertools import combinations
from math import gcd
from statistics import median

import numpy as np
from gmpy2 import bit_scan1, mpq

from padicfit.limits import check_limit

MOST_POINTS = 200  # The pool takes 4 * points**3 bytes.
MAX_MEDIAN_POINTS = 1_000  # A repeated median holds every slope between them.

Point = tuple[int, int]
Line = tuple[mpq, mpq]  # The slope and the intercept.

_WORD = 2**64 - 1
_UNIT = 45  # In a bound, a cost of 1 is 2**45.
_POWERS = np.array([0, *(1 << k for k in range(55))])  # Costs are cut off, so that their sums fit in a word.


class LinePool:
    """The lines ``run * y = rise * x + offset`` through each two of at most ``MOST_POINTS`` points.

    >>> pool = LinePool([(7, 6), (3, 4), (1, 3), (7, 0)])
    >>> pool.optima([0, 1, 2, 3]), pool.optima([2, 3])
    ([(mpq(1,2), mpq(5,2))], [(mpq(-1,2), mpq(7,2))])
    """

    def __init__(self, points: Sequence[Point]) -> None:
        self._points = points
        numbers: dict[tuple[int, int, int], int] = {}
        self._numbers = np.full((len(points), len(points)), -1)  # Of the line through each two points.
        for (i, a), (j, b) in combinations(enumerate(points), 2):
            if a[0] != b[0]:
                self._numbers[i, j] = numbers.setdefault(_through(a, b), len(numbers))
        self._lines = list(numbers)
        x, y = (np.array(points, object) & _WORD).astype(np.uint64).T
        run, rise, offset = (np.array(self._lines, object) & _WORD).astype(np.uint64).T
        scaled = np.outer(y, run) - np.outer(x, rise) - offset
        run_levels = np.array([bit_scan1(line[0]) for line in self._lines])
        powers = _UNIT + 1 + run_levels - np.bitwise_count(~scaled & (scaled - np.uint64(1)))
        self._bounds = _POWERS.take(powers * (scaled != 0), mode="clip")  # By point, and then by line.
        self._totals = self._bounds.sum(axis=0)
        # Exact costs are integers in units of 2**-scale, as no residual has that many digits.
        self._scale = 2 * max(abs(value).bit_length() for point in points for value in point) + _UNIT
        self._scored: dict[int, tuple[list[int], int]] = {}

    def optima(self, subset: Sequence[int]) -> list[Line]:
        """Return every optimal line of some distinct points, which do not all have the same x."""
        inside = np.array(subset)
        lines = self._numbers[inside[:, None], inside]
        lines = lines[lines >= 0]
        is_small = 2 * len(subset) <= len(self._points)  # Otherwise the other points are quicker to add up.
        summed = subset if is_small else list(set(range(len(self._points))).difference(subset))
        if is_small:
            bounds = self._bounds[inside[:, None], lines].sum(axis=0)
        else:
            bounds = (self._totals - self._bounds[summed].sum(axis=0))[lines]

        def loss(number: int) -> int:
            costs, total = self._score(number)
            part = sum([costs[point] for point in summed])
            return part if is_small else total - part

        ceiling = min(loss(int(lines[bounds.argmin()])) >> (self._scale - _UNIT), 2**62)
        losses = {number: loss(number) for number in set(lines[bounds <= ceiling].tolist())}
        least = min(losses.values())
        best = (self._lines[number] for number in losses if losses[number] == least)
        return [(mpq(rise, run), mpq(offset, run)) for run, rise, offset in best]

    def _score(self, number: int) -> tuple[list[int], int]:
        """Return the exact cost of each point under a line, and their sum."""
        if number not in self._scored:
            run, rise, offset = self._lines[number]
            top = self._scale + bit_scan1(run)
            residuals = [run * y - rise * x - offset for x, y in self._points]
            costs = [1 << (top - bit_scan1(error)) if error else 0 for error in residuals]
            self._scored[number] = costs, sum(costs)
        return self._scored[number]


def _through(a: Point, b: Point) -> tuple[int, int, int]:
    """Return the run, the rise and the offset of a line, in lowest terms."""
    run, rise = b[0] - a[0], b[1] - a[1]
    common = gcd(run, rise) if run > 0 else -gcd(run, rise)
    return run // common, rise // common, (run * a[1] - rise * a[0]) // common


class RepeatedMedian:
    """Siegel's Euclidean baseline, in exact arithmetic. The slopes are ranked once for all subsets.

    The slope is ``median_i median_j (y_j - y_i) / (x_j - x_i)``,
    and the intercept ``median_i (y_i - slope x_i)``.

    >>> RepeatedMedian([(0, 1), (1, 3), (2, 5), (3, 7), (4, 100)]).line(range(5))
    (mpq(2,1), mpq(1,1))
    """

    def __init__(self, points: Sequence[Point]) -> None:
        check_limit("the number of words in one repeated median", len(points), MAX_MEDIAN_POINTS)
        self._points = points
        xs, ys = zip(*points, strict=True)
        pairs = [(i, j) for i, j in combinations(range(len(xs)), 2) if xs[i] != xs[j]]
        slopes = [mpq(ys[j] - ys[i], xs[j] - xs[i]) for i, j in pairs]
        order = sorted(range(len(slopes)), key=slopes.__getitem__)
        self._slopes = [slopes[k] for k in order]
        first, second = np.array(pairs, np.int64).reshape(-1, 2)[order].T
        self._ranks = np.full((len(xs), len(xs)), len(slopes), np.int32)  # Last, where there is no slope.
        self._ranks[first, second] = self._ranks[second, first] = np.arange(len(slopes))

    def line(self, subset: Sequence[int]) -> Line:
        """Fit some of the points. If they all have the same x, the slope is 0."""
        slopes, slope = self._slopes, mpq(0)
        ranks = np.sort(self._ranks.take(subset, axis=0).take(subset, axis=1))
        counts = (ranks < len(slopes)).sum(axis=1)
        if counts[0]:
            middles = sorted(ranks[np.arange(len(subset)), [(counts - 1) // 2, counts // 2]].T.tolist())
            slope = median([slopes[a] if a == b else (slopes[a] + slopes[b]) / 2 for a, b in middles])
        rise, run = map(int, slope.as_integer_ratio())
        residuals = sorted([run * y - rise * x for x, y in map(self._points.__getitem__, subset)])
        return slope, mpq(residuals[len(subset) // 2] + residuals[(len(subset) - 1) // 2], 2 * run)
