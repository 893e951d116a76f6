"""The classes that can be predicted, the balls that they lie in, and the medoid of chances over them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import Exact
from padicfit.classifier import kernels
from padicfit.classifier.matrices import Sparse, parts, sparse
from padicfit.classifier.words import words_of
from padicfit.taxonomy.codebook import Codebook
from padicfit.trees.forest import NO_NODE, spans
from padicfit.trees.medoid import medoids
from padicfit.trees.trie import APART, build_trie

_LEVELS = 7  # of balls above the classes. A deeper tree has them spread over its depth.
_GRAIN = 2**32  # The medoid is exact, so it takes chances as whole multiples of one over this.


@dataclass(frozen=True, eq=False)
class Targets:
    """Classes are numbered in depth-first order, so that a ball, the classes under a node, is a range."""

    tree: Codebook
    nodes: Array  # Of the classes.

    @classmethod
    def like(cls, tree: Codebook, seen: Array) -> Self:
        """Take the nodes that could be assigned as the seen ones were.

        These are the nodes as deep as the deepest seen, the leaves above that, and the inner nodes of any
        depth at which a seen one stops short.
        """
        inner, deepest = tree.ends[:-1] > np.arange(len(tree)) + 1, tree.depths[seen].max()
        stops = np.isin(tree.depths, [deepest, *np.unique(tree.depths[seen[inner[seen]]])])
        assignable = (stops | ~inner) & (tree.depths <= deepest) & ~tree.implied
        assignable[seen] = True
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
        keys, balls = np.unique(start * (len(self) + 1) + stop, return_inverse=True)
        return balls.reshape(start.shape), np.stack(np.divmod(keys, len(self) + 1), axis=1)

    @property
    def balls(self) -> Array:
        """For each class, its ball at each level. The last holds the class alone."""
        return self._balls[0]

    @property
    def ranges(self) -> Array:
        """For each ball, its first class and the one past its last."""
        return self._balls[1]

    @property
    def members(self) -> Sparse:
        """A matrix of balls by classes that marks the classes in each ball."""
        starts, stops = self.ranges.T
        return sparse(stops - starts, spans(starts, stops), 1, len(self))

    @cached_property
    def titles(self) -> list[str]:
        """The title of each class, which may be empty."""
        return [self.tree.titles[node] for node in self.nodes.tolist()]

    @cached_property
    def by_title(self) -> dict[tuple[str, ...], list[int]]:
        """The classes whose title has these words."""
        classes: dict[tuple[str, ...], list[int]] = {}
        for place, words in enumerate(words_of(self.titles)):
            classes.setdefault(tuple(words), []).append(place)
        return classes | {(): []}

    def under(self, nodes: Array) -> tuple[Array, Array]:
        """Return the range of the classes at or under each node."""
        return np.searchsorted(self.nodes, nodes), np.searchsorted(self.nodes, self.tree.ends[nodes])

    def pool(self, votes: Sparse, candidates: Array, largest: bool = False) -> Array:
        """Gather votes for classes into the balls around candidates: shape (rows, candidates, levels)."""
        if votes.shape != (len(candidates), len(self)):
            raise ValueError("the model's parts differ in their number of classes")
        loop = kernels.for_work(kernels.pool, (votes.nnz + candidates.size) * self.balls.shape[1])
        return loop(parts(votes), candidates, self.balls, len(self.ranges), largest)

    def medoids(self, candidates: Array, chances: Array, base: Exact) -> Array:
        """Return for each row the place of the candidate whose expected p-adic loss is least."""
        rows, places = np.nonzero(weights := np.ceil(chances * _GRAIN).astype(np.int64))
        order = np.argsort(rows * len(self) + candidates[rows, places])
        rows, places = rows[order], places[order]
        nodes = self.nodes[candidates[rows, places]]
        trie = build_trie(np.where(np.diff(rows), APART, self.tree.shared_depths(nodes[:-1], nodes[1:])))
        return places[medoids(trie, weights[rows, places], base).point[trie.roots]]

    def backed_off(
        self, nodes: Array, candidates: Array, chances: Array, least: float
    ) -> tuple[Array, Array]:
        """Return the deepest node at or above each whose classes have this much chance, and their chance."""
        shared = self.tree.shared_depths(np.repeat(nodes, chances.shape[1]), self.nodes[candidates].ravel())
        shared = shared.reshape(chances.shape)
        order = np.argsort(-shared, axis=1, kind="stable")
        enough = np.take_along_axis(chances, order, 1).cumsum(axis=1) >= least - 1e-12
        depth = np.take_along_axis(shared, order, 1)[np.arange(len(nodes)), enough.argmax(axis=1)]
        found = self.tree.ancestors(nodes, depth)
        return found, np.where(found == NO_NODE, 0, (chances * (shared >= depth[:, None])).sum(axis=1))
