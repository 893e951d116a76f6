"""The rows of a node mod p, as a linear code in which equal rows are merged and classes vote."""

from operator import attrgetter
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.modular import Field, add_multiple, matrix_product
from padicfit.compiled import lean_kernel
from padicfit.linalg.null_space import NullSpace, null_space

NO_LIMIT = 2**62
BLOCK = 1024  # rows checked at a time
_SCRAMBLE = 0x2545F4914F6CDD1D

Pair = tuple[Array, Array]


class Candidate(NamedTuple):
    """A choice of digits, given as a point or else by the merged rows that agree with it."""

    wrong: int
    point: Array | None = None
    agreeing: Array | None = None


WRONG = attrgetter("wrong")  # The key that puts the best candidate first.


def row_classes(digits: Array) -> Array:
    """Give each row the index of an equal row, which is nearly always the first."""
    rows = digits.shape[1]
    hashes = np.zeros(rows, np.int64)
    for column in digits:
        hashes += (column % NO_LIMIT).astype(np.int64) if column.dtype == object else column
        hashes *= _SCRAMBLE
        hashes ^= hashes >> 29
    order = np.argsort(hashes)
    first = np.flatnonzero(np.r_[True, hashes[order[1:]] != hashes[order[:-1]]])
    classes = np.arange(rows)
    if len(first) < rows:
        classes[order] = np.repeat(np.minimum.reduceat(order, first), np.diff(first, append=rows))
        for column in digits:  # A collision leaves a row by itself, which only weakens the votes.
            collided = np.flatnonzero(column[classes] != column)
            classes[collided] = collided
    return classes


class Code:
    """Equations ``t @ matrix[:-1] + matrix[-1] = 0`` over F_p, of full rank, with weights.

    A class is the rows with the same left side. At most one of them is right, and they stand together,
    the heaviest first. Rows whose left side is 0 are left out, and ``fixed`` is lost whatever t is.
    """

    def __init__(
        self, digits: Array, rows: Array, classes: Array, residual: Array, weights: Array, field: Field
    ) -> None:
        self.field, self.rank = field, len(digits)
        self.observations = len(rows)
        self._place, sources, merged_weights = _merged(classes, residual, weights)
        order = np.arange(len(sources))
        is_first = np.r_[True, classes[sources[1:]] != classes[sources[:-1]]]
        if not is_first.all():
            order = np.lexsort((-merged_weights, classes[sources]))
        matrix = np.empty((self.rank + 1, len(order)), field.dtype)
        np.take(digits, rows[sources[order]], axis=1, out=matrix[:-1], mode="clip")
        matrix[-1] = residual[sources[order]]
        live = (matrix[:-1] != 0).any(axis=0)
        self._dead_agree = np.zeros(len(order), bool)
        self._dead_agree[order] = ~live & (matrix[-1] == 0)
        self._live = order[live]
        self.fixed = int(merged_weights[order[~live & (matrix[-1] != 0)]].sum())
        self.matrix = matrix if live.all() else np.ascontiguousarray(matrix[:, live])
        self.weights = merged_weights[self._live]
        self.starts = np.append(np.flatnonzero(is_first[live]), len(self._live))
        self.total = int(self.weights.sum())
        tops = self.starts[:-1]
        runners_up = np.where(np.diff(self.starts) > 1, np.append(self.weights, 0)[tops + 1], 0)
        self.margins = self.weights[tops] - runners_up
        self.floor = self.fixed + self.total - int(self.weights[tops].sum())  # No candidate is less wrong.

    def span_of(self, rows: Array) -> NullSpace:
        """Solve the first independent ones of these rows."""
        return null_space(self.matrix[:-1], rows, self.field, self.matrix[-1, rows])

    def votes(self) -> tuple[Candidate, int]:
        """Return the candidate of the independent classes with the widest margins, and the least of those."""
        order = np.argsort(-self.margins, kind="stable")
        span = self.span_of(self.starts[order])
        weakest = self.margins[order[span.chosen]].min(initial=NO_LIMIT)
        return self.candidate_at(span.vectors()[-1]), int(weakest)

    def wrong_weights(self, points: Array, allowed: int = NO_LIMIT) -> Array:
        """Weigh the rows that each point gets wrong. A weight above ``allowed`` may be too low."""
        return self._evaluate(points, allowed - self.fixed)[1] + self.fixed

    def products(self, vector: Array) -> Array:
        """Return ``vector @ matrix``."""
        return self._evaluate(vector[None], NO_LIMIT)[0]

    def candidate_at(self, point: Array) -> Candidate:
        """Evaluate one point on all the rows."""
        values, wrong = self._evaluate(point[None], NO_LIMIT)
        return Candidate(int(wrong[0]) + self.fixed, point, values == 0)

    def agreeing_rows(self, candidate: Candidate) -> Array:
        """Mark the rows, as they were given, that agree with a candidate."""
        if candidate.agreeing is None and candidate.point is not None:
            candidate = self.candidate_at(candidate.point)
        merged = self._dead_agree.copy()
        merged[self._live] = candidate.agreeing
        return merged[self._place]

    def _evaluate(self, vectors: Array, allowed: int) -> tuple[Array, Array]:
        results = np.empty(len(self.weights), self.field.dtype), np.empty(len(vectors), np.int64)
        self.field.run(evaluate, self.matrix, self.weights, np.ascontiguousarray(vectors), allowed, results)
        return results


def _merged(classes: Array, residual: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Return each row's merged row, a source of each merged row, and its weight, class by class."""
    if (classes[1:] > classes[:-1]).all():
        return np.arange(len(classes)), np.arange(len(classes)), weights
    values = residual if residual.max() < 2**32 else np.unique(residual, return_inverse=True)[1]
    keys = classes * (int(values.max()) + 1) + values.astype(np.int64, copy=False)
    order = np.argsort(keys)
    is_new = np.r_[True, keys[order[1:]] != keys[order[:-1]]]
    place = np.empty(len(keys), np.int64)
    place[order] = np.cumsum(is_new) - 1
    first = np.flatnonzero(is_new)
    return place, order[first], np.add.reduceat(weights[order], first)


def _plain_evaluate(matrix: Array, weights: Array, vectors: Array, _: int, out: Pair, field: Field) -> None:
    products = matrix_product(vectors, matrix, field)
    out[0][:], out[1][:] = products[-1], (products != 0) @ weights


@lean_kernel(_plain_evaluate)
def evaluate(matrix: Array, weights: Array, vectors: Array, allowed: int, out: Pair, field: Field) -> None:
    """Weigh the rows where ``vector @ matrix`` is not 0, giving up on a vector once it is past ``allowed``.

    ``out`` receives the products of the last vector, and the wrong weight of each.
    """
    values, wrong = out
    for index in range(len(vectors)):
        total = start = 0
        while start < len(values) and total <= allowed:
            block, block_weights = values[start : start + BLOCK], weights[start:]
            for i in range(len(block)):
                block[i] = 0
            for j in range(len(matrix)):
                add_multiple(block, matrix[j, start:], vectors[index, j], field)
            for i in range(len(block)):
                total += block_weights[i] * (block[i] != 0)
            start += BLOCK
        wrong[index] = total
