"""The digit trie of a set of numbers: the p-adic balls in which they part.

Sorted by their digits, lowest first, the points of any ball are neighbours. So the trie is fixed by the
*gaps*: the valuation of the difference between each point and the next.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from gmpy2 import divm

from padicfit.arithmetic.arrays import Array, all_whole, elementwise, narrowed, objects, parts
from padicfit.arithmetic.valuation import INFINITE, residue, valuations

APART = -INFINITE  # A gap between points of different tries, so that one pass serves many problems.
_TABLE = 2**12  # Entries in a table that reverses digits.


class Layer(NamedTuple):
    """The balls of one level. Ball ``balls[k]`` has the children ``children[starts[k]:starts[k + 1]]``."""

    level: int
    balls: Array
    children: Array
    starts: Array


@dataclass(frozen=True, eq=False)
class Trie:
    """Balls in which points part. Nodes ``0..n-1`` are the points in order; a parent follows its children.

    A point known only modulo ``p**e`` is a leaf of level e. If its parent has that level too, the leaf
    *covers* the parent: every number in the ball matches it.
    """

    parent: Array  # -1 at a root.
    level: Array  # The digits that a node's points share; for a leaf, its precision or INFINITE.
    first: Array  # A node holds the points first..last, both included.
    last: Array
    layers: list[Layer]  # Deepest first.

    @property
    def roots(self) -> Array:
        """The root of each trie, in the order of the points."""
        roots = np.flatnonzero(self.parent < 0)
        return roots[np.argsort(self.first[roots], kind="stable")]

    def totals(self, weights: Array) -> Array:
        """Sum the points' weights over every node."""
        running = np.concatenate([np.zeros(1, weights.dtype), np.cumsum(weights)])
        return running[self.last + 1] - running[self.first]


class SharedDigits:
    """How many digits any two sorted points share: the least gap between them, read from a sparse table."""

    def __init__(self, gaps: Array) -> None:
        self._lowest = gaps.min(initial=0)
        heights = np.append(gaps - self._lowest, 0)
        self._table = np.empty((len(heights).bit_length(), len(heights)), np.min_scalar_type(heights.max()))
        self._table[:] = heights
        for k in range(1, len(self._table)):  # Row k holds the least of 2**k gaps.
            half = 1 << (k - 1)
            np.minimum(self._table[k - 1, :-half], self._table[k - 1, half:], out=self._table[k, :-half])

    def between(self, a: Array, b: Array) -> Array:
        """Return the digits that each pair of points shares: ``INFINITE`` for a point with itself."""
        low, high = np.minimum(a, b), np.maximum(a, b)
        k = np.frexp(np.maximum(high - low, 1))[1].astype(np.int64) - 1
        row = k * self._table.shape[1]
        least = np.minimum(self._table.take(row + low), self._table.take(row + high - (1 << k)))
        return np.where(low == high, INFINITE, least + self._lowest)


@dataclass(frozen=True, eq=False)
class Points:
    """Distinct numbers in the order of their digits."""

    values: Array
    position: Array  # Of each original row among the values.
    gaps: Array  # One fewer than the values.

    @cached_property
    def trie(self) -> Trie:
        return build_trie(self.gaps)

    @cached_property
    def shared(self) -> SharedDigits:
        return SharedDigits(self.gaps)


def sorted_points(values: Array, p: int) -> Points:
    """Merge equal numbers and sort them by their digits.

    >>> points = sorted_points(np.array([3, 2, 6, 3]), 2)
    >>> points.values, points.position, points.gaps
    (array([2, 6, 3]), array([2, 0, 1, 2]), array([2, 0]))
    """
    distinct, position = _distinct(values)
    order, gaps = _digit_order(distinct, p)
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    return Points(distinct[order], rank[position], gaps)


def build_trie(gaps: Array, precision: Array | None = None) -> Trie:
    """Join sorted points into balls, from the deepest level up, in time linear in the points."""
    count = len(gaps) + 1
    parent, level = np.full(2 * count, -1), np.full(2 * count, INFINITE)
    first, last = np.arange(2 * count), np.arange(2 * count)
    if precision is not None:
        level[:count] = precision
    widest = np.arange(count)  # The widest node so far that starts or ends at each point.
    joints = np.flatnonzero(gaps != APART)
    heights = gaps.max(initial=0) - gaps[joints]  # In a narrow type, they are sorted by radix.
    joints = joints[np.argsort(heights.astype(np.min_scalar_type(heights.max(initial=0))), kind="stable")]
    layers = []
    for joint in np.split(joints, np.flatnonzero(np.diff(gaps[joints])) + 1) if len(joints) else ():
        left, right = widest[joint], widest[joint + 1]
        opens = np.ones(len(joint), bool)
        opens[1:] = left[1:] != right[:-1]
        opening, made = np.flatnonzero(opens), np.cumsum(opens)
        balls, starts = np.arange(count, count + len(opening)), opening + np.arange(len(opening))
        children, seats = np.empty(len(joint) + len(opening), np.int64), np.arange(len(joint)) + made
        children[starts], children[seats] = left[opening], right
        parent[left] = parent[right] = count + made - 1
        level[balls] = gaps[joint[0]]
        first[balls] = first[left[opening]]
        last[balls] = np.maximum.reduceat(last[right], opening)
        widest[first[balls]] = widest[last[balls]] = balls
        layers.append(Layer(int(gaps[joint[0]]), balls, children, starts))
        count += len(balls)
    return Trie(parent[:count], level[:count], first[:count], last[:count], layers)


def powers(p: int, exponents: Array) -> Array:
    """Return ``p**e`` for exponents that are not negative, as an exact array."""
    used = np.flatnonzero(np.bincount(exponents))
    table = np.zeros(used.max(initial=0) + 1, object)
    table[used] = objects([p**e for e in used.tolist()])
    return narrowed(table)[exponents]


def reduced(values: Array, p: int, precision: Array) -> Array:
    """Reduce each value in Z_p modulo its own power of p."""
    moduli = powers(p, precision)
    return narrowed(values % moduli if all_whole(values) else elementwise(residue, values, moduli))


def _distinct(values: Array) -> tuple[Array, Array]:
    values = narrowed(values)
    if values.dtype != object:
        return np.unique(values, return_inverse=True)
    # Python hashes an integer by its residue modulo 2**61 - 1, which collides at that prime and its powers.
    keys = [hex(x) if type(x) is int else "{:x}/{:x}".format(*x.as_integer_ratio()) for x in values.tolist()]
    seen: dict[str, int] = {}
    firsts = np.fromiter(map(seen.setdefault, keys, range(len(keys))), np.int64, len(keys))
    rows, position = np.unique(firsts, return_inverse=True)
    return values[rows], position


def _digit_order(values: Array, p: int) -> tuple[Array, Array]:
    """Sort distinct numbers a word of digits at a time, reading on only where they are still tied."""
    is_whole = all_whole(values)
    level, top = 0, values  # The digits still to be read are those of p**level * top / bottom.
    if not is_whole:
        top, bottom = parts(values)
        depths = valuations(bottom, p)
        level = -int(depths.max())
        top, bottom = top.astype(object) * powers(p, -level - depths), bottom // powers(p, depths)
    order, tied = np.arange(len(values)), np.arange(len(values))
    gaps, group = np.zeros(len(values) - 1, np.int64), np.zeros(len(values), np.int64)
    step = max(int(math.log(_TABLE, p)), 1)  # So many digits are reversed at once.
    steps = max((62 - len(values).bit_length()) // (p**step - 1).bit_length(), 1)
    modulus = p ** (step * steps)
    if modulus >= 2**63:
        top = top.astype(object)
    while len(tied) > 1:
        window = top % modulus if is_whole else elementwise(int, elementwise(divm, top, bottom, modulus))
        window = narrowed(window)
        key = _reversed_digits(window, p, step, steps) if step * steps > 1 else window
        packs = modulus * len(values) < 2**63
        by = np.argsort(group * modulus + key) if packs else np.lexsort((key, group))
        order[tied], window = order[tied][by], window[by]
        together = group[1:] == group[:-1]
        same = together & (window[1:] == window[:-1])
        parted = np.flatnonzero(together & ~same)
        gaps[tied[parted]] = level + valuations(window[parted + 1] - window[parted], p)
        follows = np.append(False, same)
        still = np.flatnonzero(follows | np.append(same, False))
        tied, group, top = tied[still], np.cumsum(~follows[still]), top[by[still]]
        if not is_whole:
            bottom = bottom[by[still]]
            top = top - bottom * window[still].astype(object)
        top = top // modulus
        level += step * steps
    return order, gaps


@lru_cache(maxsize=16)
def _reversal(p: int, step: int) -> Array:
    """Return a table that reverses so many digits."""
    return np.arange(p**step).reshape([p] * step).T.ravel()


def _reversed_digits(window: Array, p: int, step: int, steps: int) -> Array:
    key, size = np.zeros_like(window), p**step
    for _ in range(steps):
        rest = window // size
        low = window - rest * size
        key, window = key * size + (low if step == 1 else _reversal(p, step)[low]), rest
    return key
