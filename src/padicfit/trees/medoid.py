"""The problem in one unknown: minimise ``sum_i w_i * base**-v(t - c_i)`` over t.

Some c_i is optimal. Within a ball of level l, a point costs what it costs within its own child ball, plus
``base**-l`` for all the weight in the other children. So one pass up the digit trie finds the best.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array, magnitude, over_common_denominator
from padicfit.arithmetic.exact import Exact
from padicfit.trees.trie import Points, Trie, build_trie, sorted_points


class Medoids(NamedTuple):
    """The best point within each node of a trie, and its loss of ``cost * unit``."""

    point: Array
    cost: Array
    unit: Fraction


def medoid(values: Array, p: int, base: Exact, weights: Array | None = None) -> tuple[Exact, Fraction]:
    """Return the best t and its loss. Of tied points, the first in the order of digits wins.

    The values and the weights are exact arrays, not empty; no weight is negative.

    >>> medoid(np.array([1, 5, 9, 2]), 2, 2)
    (1, Fraction(11, 8))
    """
    points = sorted_points(values, p)
    merged, denominator = point_weights(points, weights)
    best = medoids(build_trie(points.gaps), merged, base)
    return points.values.item(best.point[-1]), int(best.cost[-1]) * best.unit / denominator


def whole_weights(weights: Array | None, rows: int) -> tuple[Array, int]:
    """Return weights as integers over a denominator, in words only if their sum fits one."""
    if weights is None:
        return np.ones(rows, np.int64), 1
    whole, denominator = over_common_denominator(weights)
    return whole.astype(np.int64 if magnitude(whole) * rows < 2**63 else object), denominator


def point_weights(points: Points, weights: Array | None) -> tuple[Array, int]:
    """Add up the rows' weights at each point, as integers over a denominator."""
    whole, denominator = whole_weights(weights, len(points.position))
    merged = np.zeros(len(points.values), whole.dtype)
    np.add.at(merged, points.position, whole)
    return merged, denominator


def whole_costs(levels: list[int], base: Exact) -> tuple[list[int], Fraction]:
    """Write ``base**-level`` for each level as an integer times one unit."""
    low, high = min(levels, default=0), max(levels, default=0)
    a, b = base.numerator, base.denominator
    unit = Fraction(b) ** low / Fraction(a) ** high
    return [a ** (high - level) * b ** (level - low) for level in levels], unit


def medoids(trie: Trie, weights: Array, base: Exact, rank: Array | int = 0) -> Medoids:
    """Find the best point within every node, given the points' integer weights.

    Ties go to the point of least rank, and then to the first.
    """
    (cost, unit, beaten), count = least_costs(trie, weights, base), len(weights)
    return Medoids(trie.least(rank * count + np.arange(count), beaten) % count, cost, unit)


def least_costs(trie: Trie, weights: Array, base: Exact) -> tuple[Array, Fraction, Array]:
    """Return each node's least cost, its unit, and a mask of those that hold no medoid of their parent."""
    totals = trie.totals(weights)
    # A leaf that covers its parent costs nothing anywhere within it.
    covers, charged = (trie.parent >= 0) & (trie.level == trie.level[trie.parent]), totals.copy()
    charged[trie.parent[covers]] -= totals[covers]
    prices, unit = whole_costs([layer.level for layer in trie.layers], base)
    cost, beaten = np.zeros(len(totals), totals.dtype), np.zeros(len(totals), bool)
    for (level, balls, children, starts), price in zip(trie.layers, prices, strict=True):
        if cost.dtype != object and max(int(totals[balls].max()), 1) * price >= 2**63:
            cost = cost.astype(object)
        parents = trie.parent[children]
        outside = charged[parents] - np.where(trie.level[children] == level, 0, totals[children])
        offers = cost[children] + outside.astype(cost.dtype, copy=False) * price
        cost[balls] = np.minimum.reduceat(offers, starts)
        beaten[children] = offers != cost[parents]
    return cost, unit, beaten


def ranked_medoids(trie: Trie, weights: Array, base: Exact, count: int) -> tuple[Array, Array, Fraction]:
    """Return up to ``count`` points, whose first k are the best k medoids; each k's cost; and its unit.

    For each ball that holds one, the medoids save the ball's weight times the drop in distance from the ball
    around it. So the best k are the ends of the k paths down the trie that cover most. Cut the trie into
    paths, each ball leading on to its own medoid, and take the best. A point of weight 0 is never taken.

    >>> points, costs, unit = ranked_medoids(build_trie(np.array([2, 0])), np.array([3, 1, 2]), 2, 3)
    >>> points.tolist(), [cost * unit for cost in costs.tolist()]
    ([0, 2, 1], [Fraction(9, 4), Fraction(1, 4), Fraction(0, 1)])
    """
    best, totals = medoids(trie, weights, base), trie.totals(weights)
    prices, _ = whole_costs([layer.level for layer in trie.layers], base)
    points, savings, least = best.point[:0], best.cost[:0], 0  # Of the paths after the root's.
    for layer, price in zip(trie.layers[::-1], prices[::-1], strict=True):
        tops = layer.children[totals[layer.children] > least // price]
        tops = tops[best.point[tops] != best.point[trie.parent[tops]]]
        points = np.append(points, best.point[tops])
        savings = np.append(savings, totals[tops].astype(savings.dtype) * price - best.cost[tops])
        if len(points) > count:
            order = np.argsort(-savings, kind="stable")[:count]
            points, savings, least = points[order], savings[order], savings.item(order[-1])
    order = np.argsort(-savings, kind="stable")[: count - 1]
    costs = best.cost[-1:] - np.append(0, np.cumsum(savings[order]))
    return np.append(best.point[-1], points[order]), costs, best.unit
