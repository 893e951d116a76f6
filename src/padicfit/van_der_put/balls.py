"""Grow the tree of balls behind a van der Put model, and give each ball the medoid of its targets.

Everything here works on the places of numbers in digit order (see ``trie.py``), never on the numbers.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import Exact
from padicfit.trees.forest import NO_NODE, grouped, row_keys, run_starts, spans
from padicfit.trees.medoid import medoids
from padicfit.trees.trie import APART, Points, SharedDigits, Trie, build_trie

_BATCH = 1 << 19  # Rows in one pass for medoids. Small depths share a pass, since each has a fixed cost.


class Tally(NamedTuple):
    """The distinct targets of some balls, sorted by ball and then by target."""

    ball: Array
    target: Array
    weight: Array

    def trie(self, targets: SharedDigits) -> Trie:
        """Return a trie of the targets for each ball."""
        shared = targets.between(self.target[:-1], self.target[1:])
        return build_trie(np.where(self.ball[1:] == self.ball[:-1], shared, APART))


class Rows(NamedTuple):
    """Distinct training rows, sorted by their targets."""

    inputs: list[Points]
    targets: Points
    weight: Array  # Integers above zero.
    copies: Array  # How many of the original rows each stands for.

    @classmethod
    def merged(cls, inputs: list[Points], targets: Points, weight: Array) -> Self:
        """Merge equal rows."""
        key = row_keys([x.position for x in (targets, *inputs)])
        rows, weights, copies = grouped(key, weight, np.ones(len(key), np.int64))
        *inputs, targets = (replace(x, position=x.position[rows]) for x in (*inputs, targets))
        return cls(inputs, targets, weights, copies)

    def tally(self, ball: Array, rows: Array) -> Tally:
        """Add up the weight of each target in each ball, given the ball of each of some rows."""
        count = len(self.weight)
        keys = np.sort(ball * count + rows)
        ball = keys // count
        rows = keys - ball * count
        target = self.targets.position[rows]
        starts = run_starts(ball * count + target)
        return Tally(ball[starts], target[starts], np.add.reduceat(self.weight[rows], starts))


@dataclass(frozen=True, eq=False)
class Balls:
    """Nested balls, breadth first. Ball 0 is everything; each other refines one input of its parent."""

    rows: Rows
    order: Array  # Of the rows, so that each ball holds a range of them.
    depths: list[tuple[int, int]]  # The range of the balls of each depth.
    parent: Array
    column: Array  # The input that is refined.
    level: Array  # The ball fixes that input modulo p**level...
    start: Array  # ...and holds the rows order[start:stop].
    stop: Array

    def tally(self, balls: Array) -> Tally:
        """Return the targets of some balls."""
        start, stop = self.start[balls], self.stop[balls]
        return self.rows.tally(np.repeat(balls, stop - start), self.order[spans(start, stop)])

    @cached_property
    def leaves(self) -> Tally:
        """The targets of the balls that are not refined."""
        return self.tally(np.flatnonzero(np.bincount(self.parent[1:], minlength=len(self.parent)) == 0))

    def totals(self, balls: Array, amounts: Array) -> Array:
        """Sum an amount over the rows of each of some balls."""
        running = np.append(0, np.cumsum(amounts[self.order]))
        return running[self.stop[balls]] - running[self.start[balls]]

    def agreeing(self, balls: Array, value: Array) -> Array:
        """Return the weight of the rows that have a value, in each of some balls."""
        count = len(self.order)
        keys = np.sort(self.rows.targets.position[self.order] * count + np.arange(count))
        running = np.append(0, np.cumsum(self.rows.weight[self.order[keys % count]]))
        start, stop = (keys.searchsorted(value * count + end[balls]) for end in (self.start, self.stop))
        return running[stop] - running[start]


def grow(rows: Rows, base: Exact, unit: int) -> Balls:
    """Refine each ball until its rows have one target, or one value of every input.

    ``unit`` is the weight that counts as one row, when choosing between inputs.
    """
    table = np.stack([x.position for x in (*rows.inputs, rows.targets)])
    order = np.argsort(table[0])
    depths = [np.array([[NO_NODE], [0], [0], [0], [len(order)]])]  # The last five fields of ``Balls``.
    bounds = [0]
    while True:
        _, column, _, start, stop = depths[-1]
        bounds.append(bounds[-1] + len(start))
        places, ball = spans(start, stop), np.repeat(np.arange(len(start)), stop - start)
        cells, starts = table.take(order[places], axis=1), run_starts(ball)
        lows, highs = np.minimum.reduceat(cells, starts, axis=1), np.maximum.reduceat(cells, starts, axis=1)
        varies = lows != highs
        stays = (varies[:-1].any(axis=0) & varies[-1])[ball]
        if not stays.any():
            return Balls(rows, order, list(pairwise(bounds)), *np.hstack(depths))
        places, ball, points = places[stays], ball[stays], cells[:-1].compress(stays, axis=1)
        levels = np.array([x.shared.between(lows[j], highs[j]) for j, x in enumerate(rows.inputs)])
        parts = np.array([_parts(ball, points[j], x.shared, levels[j]) for j, x in enumerate(rows.inputs)])
        chosen = np.zeros(len(start), np.int64)
        if len(rows.inputs) > 1:
            tops = rows.targets.shared.between(lows[-1], highs[-1])
            scores = _scores(rows, order[places], ball, parts, tops, base, unit)
            others = np.arange(len(parts))[:, None] != column  # A tie stays with the input last refined.
            chosen = np.lexsort((levels, others, scores, ~varies[:-1]), axis=0)[0]
        child = ball * len(ball) + parts[chosen[ball], np.arange(len(ball))]
        by_child = np.argsort(child, kind="stable")
        order[places] = order[places[by_child]]
        heads = run_starts(child[by_child])
        parent, ends = ball[heads], (places[heads], places[np.append(heads[1:], len(places)) - 1] + 1)
        level = levels[chosen[parent], parent] + 1
        depths.append(np.array([parent + bounds[-2], chosen[parent], level, *ends]))


def ball_medoids(balls: Balls, base: Exact) -> Array:
    """Return a medoid of each ball's targets: the value around it if that is one, or else the first."""
    everything, size = np.arange(len(balls.parent)), len(balls.rows.targets.values)
    found = []
    for batch in np.split(everything, run_starts(np.cumsum(balls.stop - balls.start) // _BATCH)[1:]):
        tally = balls.tally(batch)
        trie = tally.trie(balls.rows.targets.shared)
        beaten = medoids(trie, tally.weight, base).beaten
        for layer in reversed(trie.layers):
            beaten[layer.children] |= beaten[trie.parent[layer.children]]
        found.append((tally.ball * size + tally.target)[~beaten[: len(tally.ball)]])
    keys = np.concatenate(found)  # Every medoid of every ball.
    value = keys[run_starts(keys // size)] % size
    for start, stop in balls.depths[1:]:
        inherited = value[balls.parent[start:stop]]
        wanted = everything[start:stop] * size + inherited
        np.copyto(value[start:stop], inherited, where=keys[keys[:-1].searchsorted(wanted)] == wanted)
    return value


def _parts(ball: Array, points: Array, shared: SharedDigits, levels: Array) -> Array:
    """Number the parts into which one input cuts the balls, at the first digit on which their rows differ."""
    order = np.argsort(ball * (points.max() + 1) + points, kind="stable")
    low, high = points[order[:-1]], points[order[1:]]
    cuts = (ball[1:] != ball[:-1]) | ((low != high) & (shared.between(low, high) == levels[ball[1:]]))
    parts = np.zeros(len(ball), np.int64)
    parts[order[1:]] = np.cumsum(cuts)
    return parts


def _scores(rows: Rows, at: Array, ball: Array, parts: Array, tops: Array, base: Exact, unit: int) -> Array:
    """Estimate the loss on new rows after refining each input, as a share of the loss without refining.

    The estimate is the mean distance between the targets within each part, where a row's distance to itself
    counts as the mean over the whole ball; otherwise an input that isolates every row would look perfect.
    It only chooses the input, so floats serve. The rows ``at`` lie in the balls ``ball``, whose targets share
    ``tops`` digits.
    """
    total, tiny = int(rows.weight.sum()), np.finfo(float).tiny
    shares = rows._replace(weight=(rows.weight / total).astype(float))
    decay = math.log(base.numerator) - math.log(base.denominator)

    def spread(part: Array) -> tuple[Array, Array]:
        """Sum each part's weight times its mean distance, in units of ``base**-top``; and count the parts."""
        owner = np.zeros(part.max() + 1, np.int64)
        owner[part] = ball
        tally = shares.tally(part, at)
        trie = tally.trie(rows.targets.shared)
        totals, inner = trie.totals(tally.weight), np.flatnonzero(trie.parent >= 0)
        above, within = trie.parent[inner], tally.ball[trie.first[inner]]
        distances = np.exp(decay * (tops[owner[within]] - trie.level[above]))
        pairs = np.bincount(within, totals[inner] * (totals[above] - totals[inner]) * distances, len(owner))
        means = pairs / np.maximum(np.bincount(tally.ball, tally.weight), tiny)
        return np.bincount(owner, means, len(tops)), np.bincount(owner, minlength=len(tops))

    whole, one_row = spread(ball)[0] + tiny, unit / total
    charge = one_row / np.maximum(np.bincount(ball, shares.weight[at], len(tops)), one_row + tiny)
    return np.stack([within / whole + charge * count for within, count in map(spread, parts)]).round(10)
