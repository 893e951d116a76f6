"""The fitted tree of balls, and the way down it to the smallest ball around a row."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from padicfit.arithmetic.arrays import Array, all_whole, exact_array, narrowed
from padicfit.arithmetic.valuation import difference, valuations
from padicfit.io.serialiser import State
from padicfit.limits import MAX_DIGITS, check_limit
from padicfit.trees.forest import depths_of, nearest_marked, run_starts, spans, subtree_sizes
from padicfit.trees.trie import powers, reduced

_SHALLOW = 40  # Down to this depth, rows descend one ball at a time.
_INTEGERS, _NUMBERS = ("parent", "column", "level", "support"), ("centre", "value", "weight", "agreeing")


class _Paths(NamedTuple):
    """The tree cut into heavy paths, which lead on through each ball's largest child.

    A *strand* is the balls of one path that refine one input. Its last centre has the digits of them all.
    """

    head: Array  # The first ball of each ball's path...
    tip: Array  # ...and, for each head, the last.
    balls: Array  # Sorted by path, input and level.
    keys: Array  # For each of those, strand * (the deepest level + 1) + level.
    lasts: Array  # The last ball of each strand.


@dataclass(frozen=True, eq=False)
class BallTree:
    """The fitted balls, breadth first, with siblings in the order of their digits. Ball 0 is everything."""

    p: int
    parent: Array
    column: Array  # A ball fixes this input, scaled into Z_p,...
    level: Array  # ...modulo p**level...
    centre: Array  # ...to this residue.
    kept: Array  # A ball that is not kept only leads to smaller ones.
    value: Array
    support: Array
    weight: Array
    agreeing: Array

    @cached_property
    def inputs(self) -> list[int]:
        """The inputs that some ball refines."""
        return np.unique(self.column[1:]).tolist()

    @cached_property
    def nearest_kept(self) -> Array:
        """The smallest kept ball at or around each ball."""
        return nearest_marked(self.parent, self.kept)

    def descend(self, columns: dict[int, Array], rows: int) -> Array:
        """Return the smallest kept ball around each row, given the scaled values of ``inputs``."""
        found, active, depth = np.zeros(rows, np.int64), np.arange(rows), 0
        while len(active := active[self._first_child[found[active]] > 0]):
            if (depth := depth + 1) > _SHALLOW:
                found[active] = self._slide(columns, active, found[active])
                active = active[self._first_child[found[active]] > 0]
            child = self._children(columns, active, found[active])
            active = active[child > 0]
            found[active] = child[child > 0]
        return self.nearest_kept[found]

    def state(self) -> State:
        """Return the balls' arrays by name."""
        return {name: getattr(self, name) for name in (*_INTEGERS, *_NUMBERS, "kept")}

    @classmethod
    def from_state(cls, state: State, p: int, width: int) -> Self:
        """Check what ``state`` returned, and make the tree again."""
        fields = {name: exact_array(state[name], name) for name in _NUMBERS}
        fields |= {name: np.array(state[name], np.int64) for name in _INTEGERS}
        fields["kept"] = np.array(state["kept"], bool)
        tree, count = cls(p, **fields), len(fields["parent"])
        if not count or any(part.shape != (count,) for part in fields.values()):
            raise ValueError("its lists of balls differ in length")
        check_limit("the size of a modulus", int(tree.level.max()) * (p.bit_length() - 1), 8 * MAX_DIGITS)
        nested = (tree.parent < np.arange(count)) & (np.diff(tree.parent, prepend=-1) >= 0)
        inner = (tree.parent[1:] >= 0) & (tree.level[1:] > 0)
        known = (tree.column >= 0) & (tree.column < width) & (tree.level >= 0) & (tree.weight > 0)
        whole = all(map(all_whole, (tree.centre, tree.weight, tree.agreeing)))
        if not (nested.all() and inner.all() and known.all() and whole and tree.kept[0]):
            raise ValueError("its balls do not form a tree")
        if (reduced(tree.centre, p, tree.level) != tree.centre).any():
            raise ValueError("the centre of a ball is not a residue")
        return tree

    def _children(self, columns: dict[int, Array], rows: Array, ball: Array) -> Array:
        """Return the child of each row's ball that holds the row, or 0."""
        first, child = self._first_child[ball], np.zeros(len(rows), np.int64)
        for j in np.flatnonzero(np.bincount(self.column[first])).tolist():
            at = np.flatnonzero(self.column[first] == j)
            if not all_whole(values := columns[j][rows[at]]):  # No ball holds a number outside Z_p.
                integral = valuations(values, self.p) >= 0
                at, values = at[integral], values[integral]
            level = self.level[first[at]]
            centre = reduced(values, self.p, level)
            nearest = np.searchsorted(self._keys[:-1], self._key(ball[at], centre, level))
            holds = (self.parent[nearest] == ball[at]) & (self.centre[nearest] == centre)
            child[at] = np.where(holds, nearest, 0)
        return child

    def _slide(self, columns: dict[int, Array], rows: Array, ball: Array) -> Array:
        """Return the last ball on the heavy path of each row's ball that holds the row.

        A row meets at most log2(balls) heavy paths, however deep the tree is.
        """
        paths, span = self._paths, int(self.level.max()) + 1
        head = paths.head[ball]
        low, high = np.searchsorted(paths.head[paths.lasts], [head, head + 1])
        strand, row = spans(low, high), np.repeat(np.arange(len(rows)), high - low)
        last, found = paths.lasts[strand], paths.tip[head]
        for j in np.unique(self.column[last]).tolist():
            at = np.flatnonzero(self.column[last] == j)
            shared = valuations(difference(columns[j][rows[row[at]]], self.centre[last[at]]), self.p)
            leaves = shared < self.level[last[at]]
            at, shared = at[leaves], np.maximum(shared[leaves], 0)
            missed = paths.balls[np.searchsorted(paths.keys, strand[at] * span + shared, "right")]
            np.minimum.at(found, row[at], self.parent[missed])
        return found

    @cached_property
    def _paths(self) -> _Paths:
        by_size = np.lexsort((-subtree_sizes(self.parent, depths_of(self.parent)), self.parent))
        light = np.ones(len(by_size), bool)
        light[by_size[run_starts(self.parent[by_size])[1:]]] = False
        head, tip = nearest_marked(self.parent, light)[:-1], np.arange(len(light))
        np.maximum.at(tip, head, np.arange(len(light)))
        strands = head * (self.column.max() + 1) + self.column
        balls = np.argsort(strands[1:], kind="stable") + 1
        ends = np.append(np.diff(strands[balls]) > 0, True)
        keys = (np.cumsum(ends) - ends) * (self.level.max() + 1) + self.level[balls]
        return _Paths(head, tip, balls, keys, balls[ends])

    @cached_property
    def _keys(self) -> Array:
        return self._key(self.parent, self.centre, np.maximum(self.level, 1))

    @cached_property
    def _first_child(self) -> Array:
        first, eldest = np.zeros(len(self.parent), np.int64), run_starts(self.parent)[1:]
        first[self.parent[eldest]] = eldest
        return first

    def _key(self, parent: Array, centre: Array, level: Array) -> Array:
        """Number a ball by its parent and its last digit."""
        digit = narrowed(centre // powers(self.p, level - 1))
        return (parent if self.p * len(self.parent) < 2**63 else parent.astype(object)) * self.p + digit
