"""The rows of a node mod p, as a linear code in which equal rows are merged and classes vote."""

from operator import attrgetter
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.modular import SMALL, WORD, Field, add_multiple
from padicfit.compiled import lean_kernel
from padicfit.linalg.echelon import Check
from padicfit.linalg.null_space import NullSpace, null_space

CACHED_CELLS = 2**16
_SCRAMBLE = 0x2545F4914F6CDD1D


class Candidate(NamedTuple):
    """A choice of digits. It may leave directions open, which none of the rows that it gets right sees."""

    wrong: int
    vectors: Array  # Homogeneous, one in each row: any open directions, and then the point.


WRONG = attrgetter("wrong")  # The key that puts the best candidate first.


def row_classes(digits: Array) -> Array:
    """Give each row the index of an equal row, which is nearly always the first."""
    rows = np.arange(digits.shape[1])
    hashes = np.zeros(len(rows), np.int64)
    for column in digits:
        hashes += (column % 2**62).astype(np.int64) if column.dtype == object else column
        hashes *= _SCRAMBLE
        hashes ^= hashes >> 29
    classes = _first_equal(hashes)
    for column in digits if (classes != rows).any() else ():
        # A collision leaves a row by itself, which only weakens the votes.
        classes = np.where(column[classes] == column, classes, rows)
    return classes


def subclasses(classes: Array, values: Array) -> Array:
    """Give each row the index of the first one in its class that has its value."""
    values = values if values.max() < 2**32 else _first_equal(values)
    return _first_equal(classes * (int(values.max()) + 1) + values.astype(np.int64))


def _first_equal(values: Array) -> Array:
    is_small = values.min(initial=0) >= 0 and values.max(initial=0) < 16 * len(values)
    kinds = values if is_small else np.unique(values, return_inverse=True)[1]
    firsts = np.full(kinds.max(initial=0) + 1, len(values))
    np.minimum.at(firsts, kinds, np.arange(len(values)))
    return firsts[kinds]


class Code:
    """Equations ``t @ matrix[:-1] + matrix[-1] = 0`` over F_p, of full rank, with weights.

    A class is the rows with the same left side. At most one of them is right, and they stand together,
    the heaviest first. Rows whose left side is 0 are left out, and ``fixed`` is lost whatever t is.
    """

    def __init__(
        self, equations: Array, classes: Array, weights: Array, field: Field, fixed: int = 0
    ) -> None:
        self.equations = equations  # As they were given, before rows were merged or left out.
        self.field = field
        self.rank = len(equations) - 1
        is_live = equations[:-1].any(axis=0)
        self.fixed = fixed + int(weights[~is_live & (equations[-1] != 0)].sum())
        if is_live.all() and (classes[1:] > classes[:-1]).all():
            self.matrix, self.weights = equations, weights
        else:
            merged, sums = subclasses(classes, equations[-1]), np.zeros_like(weights)
            np.add.at(sums, merged, weights)
            kept = np.flatnonzero(is_live & (merged == np.arange(len(merged))))
            kept = kept[np.lexsort((-sums[kept], classes[kept]))]
            self.matrix, self.weights, classes = equations.take(kept, axis=1), sums[kept], classes[kept]
        self.total = int(self.weights.sum())
        self.starts = np.flatnonzero(np.append(-1, classes) != np.append(classes, -2))
        tops = self.starts[:-1]
        runners_up = np.where(self.starts[1:] > tops + 1, np.append(self.weights, 0)[tops + 1], 0)
        self.margins = self.weights[tops] - runners_up
        self.floor = self.fixed + self.total - int(self.weights[tops].sum())  # No candidate is less wrong.

    def span_of(self, rows: Array) -> NullSpace:
        """Solve the first independent ones of these rows."""
        return null_space(self.matrix[:-1], rows, self.field, self.matrix[-1, rows])

    def votes(self) -> tuple[Candidate, int]:
        """Return the candidate of the independent classes with the widest margins, and the least of those."""
        order = np.argsort(-self.margins, kind="stable")
        span = self.span_of(self.starts[order])
        return self.candidate(span.vectors()), int(
            self.margins[order[span.chosen]].min(initial=self.total + 1)
        )

    def candidate(self, vectors: Array) -> Candidate:
        """Weigh the rows that a point, or a flat, gets wrong."""
        is_wrong = product(vectors, self.matrix, self.field).any(axis=0)
        return Candidate(self.fixed + int(self.weights @ is_wrong), vectors)

    def within(self, points: Array, allowed: int, check: Check) -> list[Candidate]:
        """Return the points that get at most ``allowed`` wrong, the best first."""
        found = []
        stride = CACHED_CELLS // (len(self.weights) + 1) + 1
        for start in range(0, len(points), stride):
            some = points[start : start + stride]
            check(len(some) * self.matrix.size / 4 * slowness(self.field))
            wrong = (product(some, self.matrix, self.field) != 0) @ self.weights + self.fixed
            found += [Candidate(int(wrong[i]), some[i, None]) for i in np.flatnonzero(wrong <= allowed)]
        return sorted(found, key=WRONG)

    def agreeing_rows(self, candidate: Candidate) -> Array:
        """Mark the rows, as they were given, that agree with a candidate."""
        return np.logical_not(product(candidate.vectors, self.equations, self.field).any(axis=0))


def slowness(field: Field) -> int:
    """Tell how much longer arithmetic takes than at a small prime."""
    return 1 if field.p < SMALL else 8 if field.p < WORD else 2000


def unseen(vectors: Array, seen: set[tuple[int, ...]]) -> Array:
    """Return each vector that was not seen before, once, and note it."""
    fresh = {key: index for index, key in enumerate(map(tuple, vectors.tolist())) if key not in seen}
    seen.update(fresh)
    return vectors[list(fresh.values())]


def product(vectors: Array, matrix: Array, field: Field) -> Array:
    """Return ``vectors @ matrix`` mod p."""
    total = np.zeros((len(vectors), matrix.shape[1]), field.dtype)
    field.run(_add_product, total, np.ascontiguousarray(vectors), matrix, work=len(vectors) * matrix.size)
    return total


@lean_kernel()
def _add_product(total: Array, vectors: Array, matrix: Array, field: Field) -> None:
    for i in range(len(vectors)):
        for j in range(len(matrix)):
            add_multiple(total[i], matrix[j], vectors[i, j], field)
