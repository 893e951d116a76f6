"""Choose which balls to keep, for the least loss plus a price for each ball.

A row takes the value of the smallest kept ball around it. So what is best within a ball depends only on the
nearest kept ball above it, and a dynamic programme over these pairs is exact.
"""

from fractions import Fraction
from itertools import pairwise

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.van_der_put.balls import Balls, Prices, Tally, run_starts

_CELLS = 1 << 20  # Pairs of a target and a value that are priced at once.


def prune(balls: Balls, prices: Prices, alpha: Fraction) -> tuple[Array, Fraction]:
    """Return a mask of the balls to keep, and the objective. Ball 0 is always kept, and is free."""
    fee = alpha / prices.unit
    prices = Prices(prices.targets, prices.base, int(balls.weight[0]), fee.denominator)
    price = min(fee.numerator, prices.most)  # No ball saves more than the greatest loss.
    depths = list(pairwise(balls.bounds))
    offers = [balls.value[:1, None].astype(np.int32)]  # For each ball, the values on its way down.
    for (above, _), (start, stop) in pairwise(depths):
        own = balls.value[start:stop].astype(np.int32)
        offers.append(np.column_stack([offers[-1][balls.parent[start:stop] - above], own]))

    worth_keeping, below = [], None
    for start, stop in reversed(depths):
        # costs[i, k]: the best total within ball i, if its nearest kept ball, itself included, has depth k.
        costs = _leaf_costs(balls.leaves, start, offers.pop(), prices)
        if below is not None:
            parents = balls.parent[stop : stop + len(below)]
            families = run_starts(parents)
            costs[parents[families] - start] = np.add.reduceat(below, families)
        kept = costs[:, -1:] + price
        worth_keeping.append(kept < costs[:, :-1])
        below = np.minimum(costs[:, :-1], kept)

    keep, nearest = np.ones(len(balls.parent), bool), np.zeros(len(balls.parent), np.int64)
    for depth, (start, stop) in enumerate(depths[1:], 1):
        inherited = nearest[balls.parent[start:stop]]
        keep[start:stop] = worth_keeping[-1 - depth][np.arange(stop - start), inherited]
        nearest[start:stop] = np.where(keep[start:stop], depth, inherited)
    return keep, int(costs[0, 0]) * prices.unit


def _leaf_costs(leaves: Tally, start: int, offers: Array, prices: Prices) -> Array:
    costs = np.zeros(offers.shape, prices.table.dtype)
    low, high = np.searchsorted(leaves.ball, [start, start + len(offers)])
    step = max(_CELLS // offers.shape[1], 1)
    for at in range(low, high, step):
        part = leaves.where(np.arange(at, min(at + step, high)))
        starts, local = part.starts, part.ball - start
        costs[local[starts]] += np.add.reduceat(prices.of(part, offers[local]), starts)
    return costs
