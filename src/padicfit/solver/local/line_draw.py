"""An exact draw of one p-adic integer t with density ``exp(-sum_i h_i * base**-v(t - c_i))``.

The energy is constant on a few regions of the digit trie of the c_i. One pass up gives the mass of every
ball, and one path down picks a region. Masses are logarithms, each relative to its own ball, so that deep
digits are not drowned by the cost of rows that went wrong above them.
"""

import math
import random

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.trees.trie import Points, Trie, build_trie


def choose(log_masses: Array, rng: random.Random) -> int:
    """Draw an index in proportion to ``exp(log_masses)``."""
    running = np.cumsum(np.exp(log_masses - log_masses.max()))
    return int(np.searchsorted(running, rng.random() * running[-1], side="right"))


def draw_step(points: Points, weights: Array, heat: Array, p: int, rng: random.Random) -> int:
    """Draw t modulo ``p**len(heat)``. Leaving a point at digit j adds ``weight * heat[j]`` of energy."""
    trie = build_trie(points.gaps, points.precision)
    masses = _Masses(trie, weights, heat, p)
    node, level = len(trie.parent) - 1, 0
    while True:
        # Either t leaves the digits that all points of this node share, or it enters the node's ball.
        level += choose(masses.along_chain(np.array([node]), level)[0], rng)
        children = np.array([node])
        if level >= trie.level[node]:
            level, children = int(trie.level[node]), np.flatnonzero((trie.parent == node) & ~masses.covers)
            if node >= len(points.values):
                pick = choose(np.append(masses.offer[children], masses.elsewhere[node]), rng)
                if pick < len(children):
                    node, level = int(children[pick]), level + 1
                    continue
        head = int(points.values[trie.first[node]]) % p**level
        if level == len(heat):
            return head
        digit = rng.randrange(p - len(children))
        for taken in sorted(int(value) // p**level % p for value in points.values[trie.first[children]]):
            digit += digit >= taken
        return head + p**level * (digit + p * rng.randrange(p ** (len(heat) - level - 1)))


class _Masses:
    """For each ball, the logarithm of the mean of ``exp(-energy)`` over it, counting its own points only."""

    def __init__(self, trie: Trie, weights: Array, heat: Array, p: int) -> None:
        self.trie, self.heat, self.p = trie, heat, p
        count = len(trie.parent)
        self.covers = (trie.parent >= 0) & (trie.level == trie.level[trie.parent])
        self.total, self.inside = np.zeros(count), np.zeros(count)
        self.offer = np.zeros(count)  # A node's part of its parent's mass.
        self.elsewhere = np.zeros(count)  # The part of a ball's mass that lies in none of its children.
        self.total[: len(weights)] = weights
        for level, balls, children, starts in trie.layers:
            apart = ~self.covers[children]
            own = self.total[children]
            self.total[balls] = np.add.reduceat(own, starts)
            charged = np.add.reduceat(own * apart, starts)
            others = charged[trie.parent[children] - balls[0]] - own
            entered = _log_sum(self.along_chain(children, level + 1))
            self.offer[children] = np.where(apart, entered - math.log(p) - heat[level] * others, -np.inf)
            empty = 1 - np.add.reduceat(apart.astype(np.int64), starts) / min(p, 2**1000)
            with np.errstate(divide="ignore"):
                self.elsewhere[balls] = np.log(empty) - heat[level] * charged
            within = np.logaddexp.reduceat(self.offer[children], starts)
            self.inside[balls] = np.logaddexp(within, self.elsewhere[balls])

    def along_chain(self, nodes: Array, level: int) -> Array:
        """Split the ball of this level around each node: t leaves at digit ``level + k``, or, last, stays."""
        depth = self.trie.level[nodes] - level
        steps = np.arange(max(int(depth.max()), 0))
        parts = np.empty((len(nodes), len(steps) + 1))
        leaves = math.log(1 - 1 / self.p) - steps * math.log(self.p)
        leaves = leaves - np.outer(self.total[nodes], self.heat[level + steps])
        parts[:, :-1] = np.where(steps < depth[:, None], leaves, -np.inf)
        parts[:, -1] = self.inside[nodes] - depth * math.log(self.p)
        return parts


def _log_sum(parts: Array) -> Array:
    parts = np.ascontiguousarray(parts.T)
    top = parts.max(axis=0)
    return top + np.log(np.exp(parts - top).sum(axis=0))
