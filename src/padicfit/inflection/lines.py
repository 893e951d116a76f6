"""The lines of many subsets of one set of integer points, such as leave-one-out folds.

Every optimal 2-adic line passes through two points (Theorem 1), so all subsets draw on one pool of lines.
The residual of each point from each line is worked out once, modulo 2**64. That gives a lower bound on its
cost, in fixed point. A subset adds up its own points' bounds, and scores exactly only the lines whose
bound does not exceed the least exact loss so far. Hence no optimum is missed.
"""

from collections.abc import Sequence
from itertools import combinations
from statistics import median
from typing import NamedTuple

import numpy as np
from gmpy2 import bit_scan1, mpq

from padicfit.arithmetic.arrays import Array
from padicfit.limits import check_limit

MOST_POINTS = 200  # The pool takes 4 * points**3 bytes.
MAX_MEDIAN_POINTS = 1_000  # A repeated median holds every slope between them.

Line = tuple[mpq, mpq]  # The slope and the intercept.

_WORD = 2**64 - 1
_UNIT, _CAP = 45, 54  # A cost of 1 is 2**45. Costs are cut off at 2**54, so that their sums fit in a word.
_POWERS = np.array([0, *(1 << k for k in range(_CAP + 1))])


class _Scored(NamedTuple):
    number: int
    line: Line
    costs: list[int]
    total: int


class LinePool:
    """The lines through each two of at most ``MOST_POINTS`` points.

    >>> pool = LinePool([7, 3, 1, 7], [6, 4, 3, 0])
    >>> pool.optima([0, 1, 2, 3]), pool.optima([2, 3])
    ([(mpq(1,2), mpq(5,2))], [(mpq(-1,2), mpq(7,2))])
    """

    def __init__(self, xs: Sequence[int], ys: Sequence[int]) -> None:
        self._points = points = list(zip(xs, ys, strict=True))
        pairs, steps = [], []
        for i, j in combinations(range(len(points)), 2):
            if run := xs[j] - xs[i]:
                rise = ys[j] - ys[i]
                shared = bit_scan1(run | rise)
                pairs.append((i, j, bit_scan1(run) - shared))
                steps.append((run >> shared & _WORD, rise >> shared & _WORD))
        self._first, self._second, run_levels = np.array(pairs, np.int64).reshape(-1, 3).T.copy()
        self._numbers = np.full((len(points), len(points)), -1)
        self._numbers[self._first, self._second] = np.arange(len(pairs))
        self._bounds = self._cost_bounds(np.array(steps, np.uint64).reshape(-1, 2), run_levels)
        self._totals = self._bounds.sum(axis=0)
        # Exact costs are integers in units of 2**-scale, as no residual has that many digits.
        self._scale = 2 * max(abs(value).bit_length() for point in points for value in point) + _UNIT
        self._scored: dict[int, _Scored] = {}

    def optima(self, subset: Sequence[int]) -> list[Line]:
        """Return every optimal line of some distinct points, or none if they all have the same x."""
        inside = np.array(subset, np.int64)
        lines = self._numbers[inside[:, None], inside]
        if not len(lines := lines[lines >= 0]):
            return []
        if is_small := 2 * len(subset) <= len(self._points):
            summed = subset
            bounds = self._bounds[inside[:, None], lines].sum(axis=0)
        else:
            summed = list(set(range(len(self._points))).difference(subset))
            bounds = (self._totals - self._bounds[summed].sum(axis=0))[lines]

        def loss_of(scored: _Scored) -> int:
            part = sum([scored.costs[point] for point in summed])
            return part if is_small else scored.total - part

        shift = self._scale - _UNIT
        least = loss_of(self._score(int(lines[bounds.argmin()])))
        hopeful = np.flatnonzero(bounds <= min(least >> shift, 2**62))
        losses: dict[int, int] = {}
        for bound, number in sorted(zip(bounds[hopeful].tolist(), lines[hopeful].tolist(), strict=True)):
            if bound << shift > least:
                break
            if (scored := self._score(number)).number not in losses:
                losses[scored.number] = loss_of(scored)
                least = min(least, losses[scored.number])
        return [self._scored[number].line for number, loss in losses.items() if loss == least]

    def _cost_bounds(self, steps: Array, run_levels: Array) -> Array:
        """Return a lower bound on the cost of each point (rows) under each line (columns)."""
        x, y = np.array([(x & _WORD, y & _WORD) for x, y in self._points], np.uint64).reshape(-1, 2).T
        run, rise = steps.T
        scaled = np.outer(y, run) - np.outer(x, rise) - (run * y[self._first] - rise * x[self._first])
        powers = _UNIT + 1 + run_levels - np.bitwise_count(~scaled & (scaled - np.uint64(1)))
        return _POWERS.take(powers * (scaled != 0), mode="clip")

    def _score(self, number: int) -> _Scored:
        """Return the exact costs under a line. All pairs of points on it share them."""
        if number not in self._scored:
            (x0, y0), (x1, y1) = self._points[self._first[number]], self._points[self._second[number]]
            run, rise = x1 - x0, y1 - y0
            offset, top = run * y0 - rise * x0, self._scale + bit_scan1(run)
            levels = [bit_scan1(run * y - rise * x - offset) for x, y in self._points]  # None for 0.
            costs = [0 if level is None else 1 << (top - level) for level in levels]
            scored = _Scored(number, (mpq(rise, run), mpq(offset, run)), costs, sum(costs))
            fitted = np.array([point for point, cost in enumerate(costs) if not cost])
            self._scored |= dict.fromkeys(self._numbers[fitted[:, None], fitted].ravel().tolist(), scored)
        return self._scored[number]


class RepeatedMedian:
    """Siegel's Euclidean baseline, in exact arithmetic. The slopes are ranked once for all subsets.

    The slope is ``median_i median_j (y_j - y_i) / (x_j - x_i)``,
    and the intercept ``median_i (y_i - slope x_i)``.

    >>> RepeatedMedian([0, 1, 2, 3, 4], [1, 3, 5, 7, 100]).line(range(5))
    (mpq(2,1), mpq(1,1))
    """

    def __init__(self, xs: Sequence[int], ys: Sequence[int]) -> None:
        check_limit("the number of words in one repeated median", len(xs), MAX_MEDIAN_POINTS)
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
        slopes, chosen, slope = self._slopes, np.array(subset), mpq(0)
        ranks = np.sort(self._ranks[chosen[:, None], chosen])
        rows, counts = np.arange(len(chosen)), (ranks < len(slopes)).sum(axis=1)
        if counts[0]:
            middles = sorted(ranks[rows, [(counts - 1) // 2, counts // 2]].T.tolist())
            slope = median([slopes[a] if a == b else (slopes[a] + slopes[b]) / 2 for a, b in middles])
        rise, run = int(slope.numerator), int(slope.denominator)
        residuals = sorted([run * self._ys[i] - rise * self._xs[i] for i in subset])
        return slope, mpq(residuals[len(subset) // 2] + residuals[(len(subset) - 1) // 2], 2 * run)
