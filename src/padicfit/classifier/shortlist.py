"""The few classes that are weighed for each row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.classifier import matrices
from padicfit.classifier.classes import Classes
from padicfit.classifier.examples import Lesson
from padicfit.classifier.matrices import Sparse, of_lists

LENGTH = 20


@dataclass(frozen=True, eq=False)
class Shortlist:
    """Each row's candidates, in the order of the classes."""

    classes: Classes
    candidates: Array  # Of shape (rows, places).
    listed: Array  # False at the places that hold no candidate.
    is_proposed: Array  # False for a row of which no source had anything to say.

    @classmethod
    def of(cls, proposals: list[Sparse], rows: int, lesson: Lesson, wanted: Sparse | None) -> Self:
        """Take any ``wanted`` classes, those with the largest sum of proposals, and the commonest."""
        classes, known = lesson.classes, lesson.known
        commonest = np.argsort(-np.where(known, lesson.counts[: len(classes)], -1), kind="stable")[:LENGTH]
        total = sum(proposals, of_lists(np.tile(commonest, (rows, 1)), 1e-6, len(classes.ranges)))
        is_candidate = np.append(known, np.zeros(len(classes.ranges) - len(known), bool))
        is_proposed = total @ is_candidate > (len(commonest) + 1) * 1e-6
        if wanted is not None:
            total += matrices.sparse(np.diff(wanted.indptr), wanted.indices, 100, total.shape[1])
        total.data *= is_candidate[total.indices]
        candidates, strength = matrices.largest(total, len(commonest), len(classes))
        order = np.argsort(candidates, axis=1)
        listed = np.take_along_axis(strength, order, 1) > 0
        return cls(classes, np.take_along_axis(candidates, order, 1), listed, is_proposed)

    @cached_property
    def balls(self) -> Array:
        """The balls around each candidate, of shape (rows, places, levels)."""
        return self.classes.balls[self.candidates]

    @cached_property
    def _distinct(self) -> tuple[Sparse, Array]:
        """The balls of each row, as a matrix of rows by balls; and the entry for each place and level."""
        by_level = self.balls.transpose(0, 2, 1).reshape(len(self.balls), -1)
        is_new = np.diff(by_level, prepend=-1) != 0
        entries = np.cumsum(is_new, dtype=np.int32).reshape(len(is_new), -1, self.listed.shape[1]) - 1
        return of_lists(by_level, is_new, len(self.classes.ranges)), entries.transpose(0, 2, 1)

    @cached_property
    def _by_ball(self) -> tuple[Sparse, Array]:
        pairs, entries = self._distinct
        turned = Sparse((np.arange(pairs.nnz), pairs.indices, pairs.indptr), pairs.shape).T.tocsr()
        places = np.empty(pairs.nnz, np.int32)
        places[turned.data] = np.arange(pairs.nnz)
        return turned, places[entries]

    def pick(self, by_ball: Sparse) -> Array:
        """Look up the balls around each candidate in a matrix of rows by balls."""
        pairs, entries = self._distinct
        return by_ball[matrices.entry_rows(pairs), pairs.indices][entries]

    def pooled(self, values: Array, function: np.ufunc = np.maximum) -> Array:
        """Return for each ball around each candidate the largest value, or the sum, of those in it."""
        entries = self._distinct[1]
        return function.reduceat(np.tile(values, entries.shape[2]).ravel(), self._starts)[entries]

    @cached_property
    def _starts(self) -> Array:
        """Where each ball's run of candidates starts, with the levels of each row laid end to end."""
        return np.flatnonzero(np.diff(self._distinct[1].transpose(0, 2, 1).ravel(), prepend=-1))

    def products(self, of_balls: Sparse, features: Sparse) -> Array:
        """Multiply each row's features by the vector of each ball around each of its candidates."""
        pairs, entries = self._by_ball
        return matrices.products(of_balls, features, pairs)[entries]

    def dense_products(self, of_balls: Array, vectors: Array) -> Array:
        """Do what ``products`` does, for dense vectors."""
        return np.stack([of_balls[balls] @ vector for balls, vector in zip(self.balls, vectors, strict=True)])
