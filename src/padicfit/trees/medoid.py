"""The problem in one unknown: minimise ``sum_i w_i * base**-v(t - c_i)`` over t.

Some c_i is optimal. Within a ball of level l, a point costs what it costs within its own child ball, plus
``base**-l`` for all the weight in the other children. So one pass up the digit trie finds the best.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array, magnitude, over_common_denominator
from padicfit.arithmetic.exact import Exact
from padicfit.arithmetic.valuation import INFINITE
from padicfit.trees.trie import Points, Trie


class Medoids(NamedTuple):
    """The best point within each node of a trie, and its loss of ``cost * unit``."""

    point: Array
    cost: Array
    unit: Fraction
    saving: Array  # How much less the node costs with its own medoid than with a point of a sibling.
    beaten: Array  # Whether the node holds no medoid of its parent.


def whole_weights(weights: Array | None, rows: int) -> tuple[Array, int]:
    """Return weights as integers over a denominator, in words only if their sum fits one."""
    if weights is None:
        return np.ones(rows, np.int64), 1
    whole, denominator = over_common_denominator(weights)
    return whole.astype(np.int64 if magnitude(whole) * rows < 2**63 else object), denominator


def whole_costs(levels: list[int], base: Exact) -> tuple[list[int], Fraction]:
    """Write ``base**-level`` for each level as an integer times one unit."""
    low, high = min(levels, default=0), max(levels, default=0)
    a, b = base.as_integer_ratio()
    unit = Fraction(b) ** low / Fraction(a) ** high
    return [a ** (high - level) * b ** (level - low) for level in levels], unit


def medoids(trie: Trie, weights: Array, base: Exact, rank: Array | int = 0) -> Medoids:
    """Find the best point within every node, given the points' integer weights.

    Ties go to the point of least rank, and then to the first.
    """
    totals = trie.totals(weights)
    # A leaf that covers its parent costs nothing anywhere within it.
    totals[(trie.parent >= 0) & (trie.level == trie.level[trie.parent])] = 0
    prices, unit = whole_costs([layer.level for layer in trie.layers], base)
    cost, saving = np.zeros((2, len(totals)), totals.dtype)
    beaten = np.zeros(len(totals), bool)
    choice = np.arange(len(totals))
    choice[: len(weights)] += rank * len(weights)
    for (_, balls, children, starts), price in zip(trie.layers, prices, strict=True):
        if cost.dtype != object and max(int(totals[balls].max()), 1) * price >= 2**63:
            cost, saving = np.array([cost, saving], object)
        apart = totals[children].astype(cost.dtype, copy=False) * price
        saving[children] = saved = apart - cost[children]
        saving[balls] = most = np.maximum.reduceat(saved, starts)  # Until they are children in turn.
        cost[balls] = np.add.reduceat(apart, starts) - most
        beaten[children] = saved != saving[trie.parent[children]]
        choice[balls] = np.minimum.reduceat(choice[children] + beaten[children] * INFINITE, starts)
    return Medoids(choice % len(weights), cost, unit, saving, beaten)


def ranked_medoids(points: Points, weights: Array, base: Exact, count: int) -> tuple[Array, Array, Fraction]:
    """Return up to ``count`` points, whose first k are the best k medoids; each k's cost; and its unit.

    For each ball that holds one, the medoids save the ball's weight times the drop in distance from the ball
    around it. So the best k are the ends of the k paths down the trie that cover most. Cut the trie into
    paths, each ball leading on to its own medoid, and take the best. The weights are the rows', as integers,
    and a point of weight 0 is never taken.

    >>> from padicfit.trees.trie import sorted_points
    >>> places, costs, unit = ranked_medoids(sorted_points(np.array([0, 4, 1]), 2), np.array([3, 1, 2]), 2, 3)
    >>> places.tolist(), [cost * unit for cost in costs.tolist()]
    ([0, 2, 1], [Fraction(9, 4), Fraction(1, 4), Fraction(0, 1)])
    """
    merged = np.zeros(len(points.values), weights.dtype)
    np.add.at(merged, points.position, weights)
    trie = points.trie
    best = medoids(trie, merged, base)
    tops = np.flatnonzero((best.point != best.point[trie.parent]) & (best.saving > 0))
    if len(tops) > count:
        tops = tops[best.saving[tops] >= np.partition(best.saving[tops], -count)[-count]]
    order = np.lexsort((trie.first[tops], trie.level[trie.parent[tops]], -best.saving[tops]))
    tops = tops[order[: count - 1]]
    costs = best.cost[-1:] - np.append(0, np.cumsum(best.saving[tops]))
    return np.append(best.point[-1], best.point[tops]), costs, best.unit
