"""Grow the tree of balls behind a van der Put model, and give each ball the medoid of its targets.

Everything here works on the places of numbers in digit order (see ``trie.py``), never on the numbers.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array, objects
from padicfit.arithmetic.exact import Exact
from padicfit.trees.forest import nearest_marked, run_starts
from padicfit.trees.medoid import medoids, whole_costs
from padicfit.trees.trie import APART, SharedDigits, build_trie

_BATCH = 1 << 19  # Targets in one pass for medoids. Small depths share a pass, since each has a fixed cost.


class Rows(NamedTuple):
    """Distinct training rows, as places in digit order."""

    inputs: list[Array]
    target: Array
    weight: Array  # Integers above zero.
    copies: Array  # How many of the original rows each stands for.


class Tally(NamedTuple):
    """The distinct targets of some balls, sorted by ball and then by target."""

    ball: Array
    target: Array
    weight: Array

    @property
    def starts(self) -> Array:
        """Where each ball's targets begin."""
        return run_starts(self.ball)

    def where(self, mask: Array) -> "Tally":
        """Return some of the entries."""
        return Tally(*(part[mask] for part in self))


@dataclass(frozen=True, eq=False)
class Balls:
    """Nested balls, breadth first. Ball 0 is everything; each other refines one input of its parent."""

    parent: Array
    column: Array  # The input that is refined.
    level: Array  # The ball fixes that input modulo p**level...
    point: Array  # ...to the digits of this point.
    value: Array  # As grown, the medoid of the ball's targets.
    support: Array  # Its number of rows.
    weight: Array
    agreeing: Array  # The weight of the rows whose target is the value.
    bounds: list[int]  # The balls of depth k are bounds[k]:bounds[k + 1].
    leaves: Tally  # The targets of the balls that are not refined.


class Prices:
    """What a wrong target costs: ``table[targets.ranks(a, b)] * unit``, in words if no sum can overflow."""

    def __init__(self, targets: SharedDigits, base: Exact, total_weight: int, scale: int = 1) -> None:
        costs, unit = whole_costs(targets.levels[:-1].tolist(), base)
        table = objects([*costs, 0]) * scale
        self.most = max(table[0], 1) * total_weight
        self.table = table.astype(np.int64) if self.most < 2**61 else table
        self.targets, self.base, self.unit = targets, base, unit / scale

    def of(self, tally: Tally, values: Array) -> Array:
        """Return the cost of each entry, if it is given that value."""
        return self.table[self.targets.ranks(tally.target, values)] * tally.weight


def distinct_rows(inputs: list[Array], target: Array, weight: Array) -> Rows:
    """Merge equal rows, and sort them by their inputs."""
    key = inputs[0]
    for column in [*inputs[1:], target]:
        if (int(key.max()) + 1) * (size := int(column.max()) + 1) >= 2**63:
            key = np.unique(key, return_inverse=True)[1]
        key = key * size + column
    order = np.argsort(key)
    starts = run_starts(key[order])
    rows, weights = order[starts], np.add.reduceat(weight[order], starts)
    copies = np.diff(starts, append=len(order))
    return Rows([column[rows] for column in inputs], target[rows], weights, copies)


def grow(rows: Rows, inputs: list[SharedDigits], prices: Prices, row_weight: int) -> Balls:
    """Refine each ball until its rows have one target, or one value of every input.

    ``row_weight`` is the weight that counts as one row, when choosing between inputs.
    """
    shape: list[tuple[Array, ...]] = []
    values, agreeing, leaves = np.zeros(2 * len(rows.target), np.int64), [], []
    pending: list[tuple[Tally, Array]] = []

    def settle() -> None:
        _set_medoids([tally for tally, _ in pending], values, prices)
        for tally, parents in pending:
            _inherit_ties(tally, parents, values, prices)
            agreeing.append(tally.weight[tally.target == values[tally.ball]])
        pending.clear()

    for description, tally, refined in _depths(rows, inputs, prices, row_weight):
        shape.append(description)
        leaves.append(tally.where(~refined[tally.ball - tally.ball[0]]))
        pending.append((tally, description[0]))
        if sum(len(waiting.ball) for waiting, _ in pending) >= _BATCH or not refined.any():
            settle()
    parent, column, level, point, support, weight = map(np.concatenate, zip(*shape, strict=True))
    bounds = np.cumsum([0, *(len(description[0]) for description in shape)]).tolist()
    value, ends = values[: len(parent)], _joined(leaves)
    return Balls(parent, column, level, point, value, support, weight, np.concatenate(agreeing), bounds, ends)


def with_values(balls: Balls, value: Array) -> Balls:
    """Give the balls other values, and count again the rows that agree with those."""
    changed = value != balls.value
    agreeing, nearest = np.where(changed, 0, balls.agreeing), nearest_marked(balls.parent, changed)
    tally = balls.leaves._replace(ball=nearest[balls.leaves.ball])
    while len((tally := tally.where(tally.ball >= 0)).ball):
        agrees = tally.where(tally.target == value[tally.ball])
        np.add.at(agreeing, agrees.ball, agrees.weight)
        tally = tally._replace(ball=nearest[balls.parent[tally.ball]])
    return replace(balls, value=value, agreeing=agreeing)


def least_loss(balls: Balls, prices: Prices) -> Fraction:
    """Return the loss with every ball kept. No function of the same inputs has less."""
    return int(prices.of(balls.leaves, balls.value[balls.leaves.ball]).sum()) * prices.unit


def _depths(
    rows: Rows, inputs: list[SharedDigits], prices: Prices, row_weight: int
) -> Iterator[tuple[tuple[Array, ...], Tally, Array]]:
    """Yield, for each depth, its balls' attributes, their targets, and which of them are refined."""
    active, ball = np.arange(len(rows.target)), np.zeros(len(rows.target), np.int64)  # Sorted by ball.
    zero, first = np.zeros(1, np.int64), 0
    place = (zero - 1, zero, zero, zero)
    while True:
        starts = run_starts(ball)
        tally = _tally(ball, rows.target[active], rows.weight[active])
        sums = tuple(np.add.reduceat(part[active], starts) for part in (rows.copies, rows.weight))
        points = np.stack([column[active] for column in rows.inputs])
        lows, highs = np.minimum.reduceat(points, starts, axis=1), np.maximum.reduceat(points, starts, axis=1)
        refined = (lows != highs).any(axis=0) & (np.bincount(tally.ball) > 1)
        yield (*place, *sums), tally._replace(ball=tally.ball + first), refined
        if not refined.any():
            return
        stays = refined[ball]
        active, ball, points = active[stays], ball[stays], points[:, stays]
        levels = np.stack([shared.between(*ends) for shared, *ends in zip(inputs, lows, highs, strict=True)])
        parts = [_parts(ball, *arguments) for arguments in zip(points, inputs, levels, strict=True)]
        chosen = np.zeros(len(starts), np.int64)
        if len(inputs) > 1:
            targets = rows.target[active], rows.weight[active]
            scores = _scores(ball, parts, *targets, prices, row_weight, len(starts))
            scores[lows == highs] = np.inf
            others = np.arange(len(inputs))[:, None] != place[1]  # A tie stays with the input last refined.
            chosen = np.lexsort((levels, others, scores), axis=0)[0]
        everyone = np.arange(len(ball))
        key = ball * len(ball) + np.stack(parts)[chosen[ball], everyone]
        order = np.argsort(key, kind="stable")
        heads = order[openings := run_starts(key[order])]
        parents, columns = ball[heads], chosen[ball[heads]]
        place = (parents + first, columns, levels[columns, parents] + 1, points[columns, heads])
        active, first = active[order], first + len(starts)
        ball = np.repeat(np.arange(len(heads)), np.diff(openings, append=len(order)))


def _parts(ball: Array, points: Array, shared: SharedDigits, levels: Array) -> Array:
    """Number the parts into which one input cuts the balls, at the first digit on which their rows differ."""
    order = np.argsort(ball * (points.max() + 1) + points, kind="stable")
    ordered = points[order]
    cuts = (ball[1:] != ball[:-1]) | (
        (ordered[1:] != ordered[:-1]) & (shared.between(ordered[:-1], ordered[1:]) == levels[ball[1:]])
    )
    parts = np.zeros(len(ball), np.int64)
    parts[order[1:]] = np.cumsum(cuts)
    return parts


def _tally(ball: Array, target: Array, weight: Array) -> Tally:
    key = ball * (target.max() + 1) + target
    order = np.argsort(key)
    starts = run_starts(key[order])
    return Tally(ball[order[starts]], target[order[starts]], np.add.reduceat(weight[order], starts))


def _joined(tallies: list[Tally]) -> Tally:
    return Tally(*map(np.concatenate, zip(*tallies, strict=True)))


def _gaps(tally: Tally, targets: SharedDigits) -> Array:
    shared = targets.between(tally.target[:-1], tally.target[1:])
    return np.where(tally.ball[1:] == tally.ball[:-1], shared, APART)


def _set_medoids(tallies: list[Tally], values: Array, prices: Prices) -> None:
    tally = _joined(tallies)
    trie = build_trie(_gaps(tally, prices.targets))
    best = medoids(trie, tally.weight, prices.base).point[trie.parent < 0]
    values[tally.ball[best]] = tally.target[best]


def _inherit_ties(tally: Tally, parents: Array, values: Array, prices: Prices) -> None:
    """Where the value of the ball around it is a medoid too, a ball takes that."""
    first = tally.ball[0]
    if first == 0:
        return
    above = values[parents][tally.ball - first]
    offered = np.zeros(len(parents), bool)
    offered[tally.ball[(tally.target == above) & (above != values[tally.ball])] - first] = True
    if offered.any():
        mask = offered[tally.ball - first]
        tally, above = tally.where(mask), above[mask]
        starts = tally.starts
        extra = prices.of(tally, above) - prices.of(tally, values[tally.ball])
        tied = starts[np.add.reduceat(extra, starts) == 0]
        values[tally.ball[tied]] = above[tied]


def _scores(
    ball: Array, parts: list[Array], target: Array, weight: Array, prices: Prices, row_weight: int, count: int
) -> Array:
    """Estimate the loss on new rows after refining each input, as a share of the loss without refining.

    The estimate is the mean distance between the targets within each part, where a row's distance to itself
    counts as the mean over the whole ball; otherwise an input that isolates every row would look perfect.
    It only chooses the input, so floats serve.
    """
    total = int(weight.sum())
    share = (weight / total).astype(float)
    whole = _tally(ball, target, share)
    starts = whole.starts
    tops = np.zeros(count, np.int64)
    lasts = np.maximum.reduceat(whole.target, starts)
    tops[whole.ball[starts]] = prices.targets.between(whole.target[starts], lasts)
    tiny = np.finfo(float).tiny
    spread = _spreads(whole, tops, prices) + tiny
    one_row = row_weight / total / np.maximum(np.bincount(ball, share, count), row_weight / total + tiny)
    scores = np.empty((len(parts), count))
    for j, part in enumerate(parts):
        owner = np.zeros(part.max() + 1, np.int64)
        owner[part] = ball
        within = np.bincount(owner, _spreads(_tally(part, target, share), tops[owner], prices), count)
        scores[j] = within / spread + one_row * np.bincount(owner, minlength=count)
    return scores.round(10)


def _spreads(tally: Tally, tops: Array, prices: Prices) -> Array:
    """Return each ball's weight times the mean distance between its targets, in units of ``base**-top``."""
    trie = build_trie(_gaps(tally, prices.targets))
    totals, inner = trie.totals(tally.weight), np.flatnonzero(trie.parent >= 0)
    above, ball = trie.parent[inner], tally.ball[trie.first[inner]]
    decay = math.log(prices.base.numerator) - math.log(prices.base.denominator)
    pairs = totals[inner] * (totals[above] - totals[inner]) * np.exp(decay * (tops[ball] - trie.level[above]))
    weights = np.bincount(tally.ball, tally.weight, len(tops))
    return np.bincount(ball, pairs, len(tops)) / np.maximum(weights, np.finfo(float).tiny)
