"""Choose the balls that get a rule, and their values, for the least loss plus a price for each rule.

This is Sankoff's parsimony under an ultrametric. Let ``saving(B, v)`` be how much less the rows of a ball B
cost, at best, if they inherit the value v and not one that is far from every target. It is the sum of the
savings of B's children, but never below a *floor*: the best such sum less the price of a rule, since B can
always take a value of its own. The best value for some rows is one of their targets, so only targets matter.

A saving is stored as a few terms on the digit trie of the targets, and added up along the path from the root
to v. So a ball costs time in proportion to its own number of targets, and a whole depth is done at once.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array, objects
from padicfit.arithmetic.exact import Exact
from padicfit.trees.forest import doublings, grouped, run_starts
from padicfit.trees.medoid import whole_costs
from padicfit.trees.trie import Points, SharedDigits
from padicfit.van_der_put.balls import Balls


class _Terms(NamedTuple):
    """The savings of some balls. A row adds its weight as a slope at its target."""

    key: Array  # ball * len(targets) + node.
    slope: Array  # Stepping down to a node saves the drop in height, times the slopes at or under it...
    jump: Array  # ...and this.

    def where(self, chosen: Array | slice) -> "_Terms":
        return _Terms(*(part[chosen] for part in self))


class _TargetTrie:
    """The targets' trie in depth-first order. A node's height is the distance between its children."""

    def __init__(self, targets: Points, levels: Array, heights: Array) -> None:
        trie = targets.trie
        order = np.lexsort((trie.level, trie.first))
        place = np.append(np.argsort(order), 0)  # The root is its own parent.
        self.first = trie.first[order]
        self.leaf = place[: len(targets.values)]
        self.end = self.leaf[trie.last[order]] + 1
        self.height = heights[np.searchsorted(levels, trie.level[order])]
        self._ancestors = doublings(place[trie.parent[order]])
        self._forks = SharedDigits(self._ancestors[0][self.leaf[:-1] + 1])

    def __len__(self) -> int:
        return len(self.first)

    def forks(self, nodes: Array) -> Array:
        """Return the lowest common ancestor of each node and the next, where that comes later."""
        return np.minimum(nodes[:-1], self._forks.between(self.first[nodes[:-1]], self.first[nodes[1:]]))

    def climb(self, nodes: Array, heights: Array) -> Array:
        """Return the last ancestor of each node that is no higher than a height, or else the node."""
        for above in reversed(self._ancestors):
            nodes = np.where(self.height[above[nodes]] <= heights, above[nodes], nodes)
        return nodes


def prune(balls: Balls, medoid: Array, base: Exact, alpha: Fraction) -> tuple[Array, Array, Fraction]:
    """Return a mask of the balls to keep, their values, and the objective. Ball 0 is kept, and is free.

    Ties are broken for the sake of unseen inputs. A ball is then kept only if it has smaller balls in it, so
    that a rule reaches as far as it can, and a kept ball takes the ``medoid`` of all its rows.
    """
    levels, leaves = np.unique(balls.rows.targets.gaps), balls.leaves
    costs, unit = whole_costs(levels.tolist(), base)
    fee, total = alpha / unit, int(leaves.weight.sum())
    heights = objects([*costs, 0]) * fee.denominator
    most = max(heights[0], 1) * total  # No loss is greater, so no rule saves more.
    price, dtype = min(fee.numerator, most + 1), np.int64 if most < 2**61 else object
    targets = _TargetTrie(balls.rows.targets, levels, heights.astype(dtype))
    weight = leaves.weight.astype(dtype)
    size, value = len(targets), medoid.copy()
    rows = _Terms(leaves.ball * size + targets.leaf[leaves.target], weight, 0 * weight)
    floor, kept = np.zeros(len(value), dtype), np.ones(len(value), bool)
    wins_ties = np.minimum(np.bincount(balls.parent[1:], minlength=len(value)), 1)
    below: list[_Terms] = []
    tolerated = []

    for start, stop in reversed(balls.depths):
        own = slice(*np.searchsorted(leaves.ball, [start, stop]))
        terms = _with_forks(_merged(*below, rows.where(own)), targets)
        ball, node = np.divmod(terms.key, size)
        slope, step, saving = _savings(terms, ball, node, targets)
        starts = run_starts(ball)
        best = np.maximum.reduceat(saving, starts)
        floor[start:stop] = np.maximum(best - price, 0) if start else best
        kept[start:stop] = (best + wins_ties[start:stop] > price) | (start == 0)
        winners = np.flatnonzero(saving == best[ball - start])
        owner, target = ball[winners], targets.first[node[winners]]
        value[start:stop] = target[run_starts(owner)]
        tied = owner[target == medoid[owner]]
        value[tied] = medoid[tied]

        # Where a saving rises through the floor, a new term cancels all that lies above.
        excess = saving - floor[ball] - wins_ties[ball]
        cut = np.flatnonzero((excess >= 0) & (excess < step))
        slack, height = excess[cut] - terms.jump[cut], targets.height[node[cut]]
        top = targets.climb(node[cut], height + slack // np.maximum(slope[cut], 1))
        tolerated.append((ball[cut] * size + top, ball[cut] * size + targets.end[top]))
        jump = slack + wins_ties[ball[cut]] - slope[cut] * (targets.height[top] - height)
        lifted = balls.parent[ball] * size
        below = [
            terms._replace(key=lifted + node).where(excess >= 0),
            _Terms(lifted[cut] + top, -slope[cut], jump),
        ]

    # A ball that could pay for a rule needs none if the value that it inherits saves more than its floor.
    for (start, stop), (low, high) in zip(balls.depths[1:], tolerated[-2::-1], strict=True):
        inherited = value[balls.parent[start:stop]]
        key = np.arange(start, stop) * size + targets.leaf[inherited]
        kept[start:stop] &= key >= np.append(0, high)[low.searchsorted(key, "right")]
        value[start:stop] = np.where(kept[start:stop], value[start:stop], inherited)
    objective = total * int(targets.height[0]) - int(floor.sum())
    return kept, np.where(kept, value, medoid), objective * unit / fee.denominator


def _merged(*parts: _Terms) -> _Terms:
    """Sort terms, and add up those of one ball and node."""
    key, slope, jump = map(np.concatenate, zip(*parts, strict=True))
    kept, slope, jump = grouped(key, slope, jump, kind="stable")
    return _Terms(key[kept], slope, jump)


def _with_forks(terms: _Terms, targets: _TargetTrie) -> _Terms:
    """Keep the terms that are not zero, and an empty one wherever the paths to two of them part."""
    terms = terms.where((terms.slope != 0) | (terms.jump != 0))
    ball, node = np.divmod(terms.key, len(targets))
    forks = (ball[1:] * len(targets) + targets.forks(node))[ball[1:] == ball[:-1]]
    zeros = np.zeros(len(forks), terms.slope.dtype)
    return _merged(terms, _Terms(forks, zeros, zeros))


def _savings(terms: _Terms, ball: Array, node: Array, targets: _TargetTrie) -> tuple[Array, Array, Array]:
    """For each term: the slope above it, what the step from the term above saves, and the whole saving."""
    ends = np.searchsorted(terms.key, ball * len(targets) + targets.end[node])
    running = np.append(0, np.cumsum(terms.slope))
    slope = running[ends] - running[:-1]
    above = np.append(0, np.where(ball[1:] == ball[:-1], targets.forks(node), 0))
    step = slope * (targets.height[above] - targets.height[node]) + terms.jump
    changes = np.append(step, 0)
    np.subtract.at(changes, ends, step)
    return slope, step, np.cumsum(changes[:-1])
