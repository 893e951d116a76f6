"""The classes that can be predicted, and the balls that they lie in."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.classifier.matrices import Sparse, of_lists
from padicfit.classifier.words import words_of
from padicfit.taxonomy.codebook import Codebook
from padicfit.trees.forest import NO_NODE

_LEVELS = 7  # The most levels of balls above the classes. A deeper tree has them spread over its depth.


@dataclass(frozen=True, eq=False)
class Classes:
    """Classes are numbered in depth-first order, so that a ball, the classes under a node, is a range.

    The first balls hold one class each, and have its number.
    """

    tree: Codebook
    nodes: Array

    @classmethod
    def of(cls, tree: Codebook, coded: Array) -> Self:
        """Take the leaves, and the inner nodes at any depth where one of the ``coded`` rows stops.

        If most of the deepest rows stop at inner nodes, the table is coded at that level and no deeper.
        """
        inner = tree.ends[:-1] > np.arange(len(tree)) + 1
        depths = tree.depths[coded]
        assignable = (~inner | np.isin(tree.depths, depths[inner[coded]])) & ~tree.implied
        if len(coded) and inner[coded[depths == depths.max()]].mean() > 0.5:
            assignable &= tree.depths <= depths.max()
        assignable[coded] = True
        return cls(tree, np.flatnonzero(assignable))

    def __len__(self) -> int:
        return len(self.nodes)

    @cached_property
    def depths(self) -> Array:
        """The depths at which balls are taken. Those that hold every class say nothing, and are left out."""
        common = self.tree.shared_depths(self.nodes[:1], self.nodes[-1:])[0]
        depths = np.arange(common + 1, self.tree.depths[self.nodes].max())
        return depths[np.linspace(0, len(depths) - 1, min(len(depths), _LEVELS)).astype(int)]

    @cached_property
    def _balls(self) -> tuple[Array, Array]:
        own, alone = self.tree.depths[self.nodes], np.arange(len(self))
        levels = []
        for depth in self.depths.tolist():
            start, stop = self.under(self.tree.ancestors(self.nodes, np.minimum(depth, own)))
            levels.append(np.where(depth <= own, [start, stop], [alone, alone + 1]))
        start, stop = np.stack([*levels, [alone, alone + 1]], axis=2)
        keys, balls = np.unique((stop - start) * len(self) + start, return_inverse=True)
        sizes, starts = np.divmod(keys, len(self))
        return balls.reshape(start.shape).astype(np.int32), np.stack([starts, starts + sizes], axis=1)

    @property
    def balls(self) -> Array:
        """For each class, its ball at each level. The last holds the class alone."""
        return self._balls[0]

    @property
    def ranges(self) -> Array:
        """For each ball, its first class and the one past its last."""
        return self._balls[1]

    @cached_property
    def sizes(self) -> Array:
        """How many classes each ball holds."""
        return np.diff(self.ranges)[:, 0]

    @cached_property
    def around(self) -> Sparse:
        """A matrix that marks the balls of each class."""
        return self.holding(np.arange(len(self)), np.arange(len(self)) + 1)

    @cached_property
    def members(self) -> Sparse:
        """A matrix that marks the classes of each ball."""
        return self.around.T.tocsr()

    @cached_property
    def parents(self) -> Array:
        """The least ball around each ball. The number of balls stands for the whole tree."""
        parents = np.full(len(self.ranges), len(self.ranges))
        parted = np.diff(self.balls) != 0
        parents[self.balls[:, 1:][parted]] = self.balls[:, :-1][parted]
        return parents

    @cached_property
    def by_title(self) -> dict[tuple[str, ...], list[int]]:
        """The classes whose title has these words."""
        classes: dict[tuple[str, ...], list[int]] = {}
        for place, words in enumerate(words_of([self.tree.titles[node] for node in self.nodes.tolist()])):
            classes.setdefault(tuple(words), []).append(place)
        return classes | {(): []}

    def under(self, nodes: Array) -> tuple[Array, Array]:
        """Return the range of the classes at or under each node."""
        return np.searchsorted(self.nodes, nodes), np.searchsorted(self.nodes, self.tree.ends[nodes])

    def holding(self, starts: Array, stops: Array) -> Sparse:
        """Return a matrix that marks the balls that hold each range of classes, from the largest down."""
        balls = self.balls[np.minimum(starts, len(self) - 1)]
        holds = (self.ranges[balls, 1] >= stops[:, None]) & (starts < stops)[:, None]
        return of_lists(balls, holds & (np.diff(balls, prepend=-1) != 0), len(self.ranges))

    def shares_of(self, nodes: Array) -> Sparse:
        """Return a matrix that marks the balls of each node. One below a class has those of the class."""
        starts, stops = self.under(nodes)
        is_below = (starts == stops) & self.tree.within(nodes, self.nodes[starts - 1])
        starts = starts - is_below
        return self.holding(starts, np.where(self.number_of(nodes) >= 0, starts + 1, stops))

    def number_of(self, nodes: Array) -> Array:
        """Return the class that each node is, or -1."""
        places = np.searchsorted(self.nodes, nodes) % len(self)
        return np.where((self.nodes[places] == nodes) & (nodes != NO_NODE), places, -1)
