"""The few classes that are weighed for each row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.classifier import matrices
from padicfit.classifier.classes import Classes
from padicfit.classifier.examples import Corpus
from padicfit.classifier.matrices import Sparse, of_lists

_FAINT = 1e-6  # The commonest classes are proposed so weakly that they only fill empty places.


@dataclass(frozen=True, eq=False)
class Shortlist:
    """Each row's candidates, in the order of the classes."""

    classes: Classes
    candidates: Array  # Of shape (rows, places).
    listed: Array  # False at the places that hold no candidate.
    is_proposed: Array  # False for a row of which no source had anything to say.

    @classmethod
    def of(cls, proposals: list[Sparse], rows: int, corpus: Corpus, wanted: Sparse | None) -> Self:
        """Take any ``wanted`` classes, those with the largest sum of proposals, and the commonest."""
        classes, width = corpus.classes, len(corpus.classes.ranges)
        counts = np.where(corpus.known, corpus.counts[: len(classes)], -1)
        commonest = np.argsort(-counts, kind="stable")[: corpus.breadth]
        allowed = np.pad(corpus.known, (0, width - len(classes)))
        is_proposed = sum((part @ allowed for part in proposals), np.zeros(rows)) > _FAINT
        terms = [of_lists(np.tile(commonest, (rows, 1)), _FAINT, width), *proposals]
        if wanted is not None:
            terms.append(matrices.sparse(np.diff(wanted.indptr), wanted.indices, 100, width))
        candidates, strength = matrices.largest_sums(terms, allowed, len(commonest))
        return cls(classes, candidates, strength > 0, is_proposed)

    @cached_property
    def balls(self) -> Array:
        """The balls around each candidate, of shape (levels, rows, places)."""
        return self.classes.balls.T.take(self.candidates, axis=1)

    @cached_property
    def _by_row(self) -> tuple[Sparse, Array]:
        """The distinct balls of each row, as a matrix; and the entry of each of the ``balls``."""
        by_row = np.hstack(list(self.balls))
        is_new = np.diff(by_row, prepend=-1) != 0
        entries = np.cumsum(is_new).reshape(is_new.shape) - 1
        pairs = of_lists(by_row, is_new, len(self.classes.ranges))
        return pairs, np.stack(np.hsplit(entries, len(self.balls)))

    @cached_property
    def _by_ball(self) -> tuple[Sparse, Array]:
        """The same, with the matrix transposed."""
        pairs, entries = self._by_row
        turned = Sparse((np.arange(pairs.nnz), pairs.indices, pairs.indptr), pairs.shape).T.tocsr()
        places = np.empty(pairs.nnz, int)
        places[turned.data] = np.arange(pairs.nnz)
        return turned, places[entries]

    def pick(self, by_ball: Sparse) -> Array:
        """Look up the balls around each candidate in a matrix of rows by balls."""
        pairs, entries = self._by_row
        return matrices.products(by_ball, matrices.diagonal(np.ones(pairs.shape[1], bool)), pairs)[0][entries]

    def ball_sums(self, values: Array) -> Array:
        """Add up the values of the candidates in each of the ``balls``."""
        runs = np.cumsum(np.diff(self.balls, prepend=-1) != 0)
        weights = np.broadcast_to(values * self.listed, self.balls.shape)
        return np.bincount(runs, weights.ravel())[runs].reshape(self.balls.shape)

    def products(self, of_balls: Sparse, features: Sparse) -> Array:
        """Return the products and the overlaps of each row with the vectors of its candidates' balls."""
        pairs, entries = self._by_ball
        return matrices.products(of_balls, features, pairs).take(entries, axis=1)

    def dense_products(self, of_balls: Array, vectors: Array) -> Array:
        """Return the products alone, for dense vectors."""
        return np.stack([of_balls[self.balls[:, row]] @ vector for row, vector in enumerate(vectors)], axis=1)
