"""Null spaces mod p, which turn a set of agreeing rows into the next digits."""

from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.modular import Field
from padicfit.linalg.echelon import Check, unchecked
from padicfit.linalg.elimination_kernels import eliminate

CHUNK_WORK = 2 * 10**8


class NullSpace(NamedTuple):
    """On the chosen rows, ``matrix[free[i]] + factors[i] @ matrix[pivots]`` is 0 mod p.

    The last free column is the residual, so the last row of factors is a solution.
    """

    pivots: Array
    free: Array
    factors: Array
    chosen: Array  # Positions of independent rows, among those given.

    @property
    def rank(self) -> int:
        return len(self.pivots)

    def vectors(self) -> Array:
        """Return the null vectors over all the columns, one in each row."""
        vectors = np.zeros((len(self.free), len(self.free) + self.rank), self.factors.dtype)
        vectors[:, self.pivots] = self.factors
        vectors[np.arange(len(self.free)), self.free] = 1
        return vectors


def null_space(
    digits: Array, rows: Array, field: Field, residual: Array | None = None, check: Check = unchecked
) -> NullSpace:
    """Eliminate with the first independent rows. ``residual`` has a digit for each of ``rows``, or is 0."""
    width = len(digits)
    most = min(width, len(rows))
    factors = np.zeros((width + 1, most), field.dtype)
    pivots, chosen = np.empty((2, most), np.int64)
    scratch = np.zeros((3, width + 1), field.dtype)
    if residual is None:
        residual = np.zeros(len(rows), field.dtype)
    rank, stride = 0, max(1, CHUNK_WORK // (width + 1) ** 2)
    for start in range(0, len(rows), stride):  # Ctrl-C is noticed between calls.
        if start:
            check(stride * rank * (width + 1 - rank))
        rank = field.run(
            eliminate, digits, residual, rows[: start + stride], factors, pivots, chosen, scratch, start, rank
        )
        if rank == width:
            break
    free = np.flatnonzero(scratch[2] == 0)
    return NullSpace(pivots[:rank], free, factors[free, :rank], chosen[:rank])


def negated_inverse(square: Array, field: Field, check: Check = unchecked) -> Array | None:
    """Return minus the inverse of a matrix of digits, or ``None`` if it is singular."""
    size = len(square)
    table = np.vstack([square.T, np.eye(size, dtype=np.int64)]).astype(field.dtype, order="C")
    span = null_space(table, np.arange(size), field, check=check)
    return None if (span.pivots >= size).any() else span.factors[:-1].T[np.argsort(span.pivots)]
