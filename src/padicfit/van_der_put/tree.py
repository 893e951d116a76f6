"""The fitted tree of balls, and the way down it to the smallest ball around a row."""

from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Self

import numpy as np

from padicfit.arithmetic.arrays import Array, all_whole, exact_array, narrowed
from padicfit.arithmetic.valuation import difference, valuations
from padicfit.io.serialiser import State
from padicfit.limits import MAX_DIGITS, check_limit
from padicfit.trees.forest import depths_of, doublings, nearest_marked, subtree_sizes
from padicfit.trees.trie import powers, reduced

_SHALLOW = 40  # Down to this depth, rows descend one ball at a time.
_INTEGERS, _NUMBERS = ("parent", "column", "level", "support"), ("centre", "value", "weight", "agreeing")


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
        found, active = np.zeros(rows, np.int64), np.arange(rows)
        for depth in count():
            if depth >= _SHALLOW and self.inputs:
                found[active] = self._slide(columns, active, found[active])
            active = active[self._any_child[found[active]] > 0]
            if not len(active):
                break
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
        tree = cls(p, **fields)
        if any(part.shape != (len(tree.parent),) for part in fields.values()):
            raise ValueError("its lists of balls differ in length")
        check_limit("the size of a modulus", int(tree.level.max()) * (p.bit_length() - 1), 8 * MAX_DIGITS)
        nested = (tree.parent < np.arange(len(tree.parent))) & (np.diff(tree.parent, prepend=-1) >= 0)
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
        sample, child = self._any_child[ball], np.zeros(len(rows), np.int64)
        for j in np.flatnonzero(np.bincount(self.column[sample])).tolist():
            at = np.flatnonzero(self.column[sample] == j)
            if not all_whole(values := columns[j][rows[at]]):  # No ball holds a number outside Z_p.
                integral = valuations(values, self.p) >= 0
                at, values = at[integral], values[integral]
            level = self.level[sample[at]]
            centre = reduced(values, self.p, level)
            nearest = np.searchsorted(self._keys[:-1], self._key(ball[at], centre, level))
            holds = (self.parent[nearest] == ball[at]) & (self.centre[nearest] == centre)
            child[at] = np.where(holds, nearest, 0)
        return child

    def _slide(self, columns: dict[int, Array], rows: Array, ball: Array) -> Array:
        """Follow each ball's largest child for as long as that holds the row.

        A row leaves the largest child at most log2(balls) times, however deep the tree is.
        """
        last = self.last_refined[:, self._jumps[-1][ball]]  # Their centres spell the whole path.
        gaps = [difference(columns[j][rows], self.centre[last[k]]) for k, j in enumerate(self.inputs)]
        shared = np.maximum([valuations(gap, self.p) for gap in gaps], 0)
        for jump in reversed(self._jumps):
            holds = (self.level[self.last_refined[:, jump[ball]]] <= shared).all(axis=0)
            ball = np.where(holds, jump[ball], ball)
        return ball

    @cached_property
    def last_refined(self) -> Array:
        """For each of ``inputs``: the smallest ball at or around each ball that refines it, or 0."""
        nearest = [nearest_marked(self.parent, self.column == j)[:-1] for j in self.inputs]
        return np.maximum(nearest, 0).reshape(-1, len(self.parent))

    @cached_property
    def _jumps(self) -> list[Array]:
        """The balls that are 1, 2, 4, ... largest children further down, or else the last such."""
        by_size = np.argsort(subtree_sizes(self.parent, depths_of(self.parent)))[:-1]
        largest = np.arange(len(self.parent))
        largest[self.parent[by_size]] = by_size
        return doublings(largest)

    @cached_property
    def _keys(self) -> Array:
        return self._key(self.parent, self.centre, np.maximum(self.level, 1))

    @cached_property
    def _any_child(self) -> Array:
        """A child of each ball, or 0. Siblings refine one input to one level."""
        child = np.zeros(len(self.parent), np.int64)
        child[self.parent[1:]] = np.arange(1, len(child))
        return child

    def _key(self, parent: Array, centre: Array, level: Array) -> Array:
        """Number a ball by its parent and its last digit."""
        digit = narrowed(centre // powers(self.p, level - 1))
        return (parent if self.p * len(self.parent) < 2**63 else parent.astype(object)) * self.p + digit
