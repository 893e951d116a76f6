"""Null spaces mod p, which turn a set of agreeing rows into the next digits."""

from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.modular import Field, add_multiple, dot, inverse, matrix_product, multiply_mod
from padicfit.arithmetic.valuation import multiply_residues
from padicfit.compiled import lean_kernel
from padicfit.linalg.echelon import Check, unchecked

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


class _Elimination(NamedTuple):
    """``null[j]`` has the multiples of the pivot columns that cancel column j on the chosen rows."""

    null: Array
    pivots: Array
    chosen: Array
    is_pivot: Array
    scratch: Array


def null_space(
    digits: Array, rows: Array, field: Field, residual: Array | None = None, check: Check = unchecked
) -> NullSpace:
    """Eliminate with the first independent rows. ``residual`` has a digit for each of ``rows``, or is 0."""
    width, most = len(digits), min(len(digits), len(rows))
    null, scratch = np.zeros((width + 1, most), field.dtype), np.zeros((2, width + 1), field.dtype)
    pivots, chosen = np.empty((2, most), np.int64)
    state = _Elimination(null, pivots, chosen, np.zeros(width + 1, bool), scratch)
    if residual is None:
        residual = np.zeros(len(rows), field.dtype)
    rank, start, stride = 0, 0, max(1, CHUNK_WORK // (width + 1) ** 2)
    while start < len(rows) and rank < width:  # The first rows usually suffice.
        if start >= stride:
            check(stride * rank * (width + 1 - rank))
        some = rows[: start + min(stride, 8 * (start + width) + 32)]
        work = (len(some) - start) * width**2
        rank, start = field.run(eliminate, digits, residual, some, state, start, rank, work=work), len(some)
    free = np.flatnonzero(~state.is_pivot)
    return NullSpace(pivots[:rank], free, null[free, :rank], chosen[:rank])


def negated_inverse(square: Array, field: Field, check: Check = unchecked) -> Array | None:
    """Return minus the inverse of a matrix of digits, or ``None`` if it is singular."""
    size = len(square)
    table = np.vstack([square.T, np.eye(size, dtype=np.int64)]).astype(field.dtype, order="C")
    span = null_space(table, np.arange(size), field, check=check)
    return None if (span.pivots >= size).any() else span.factors[:-1].T[np.argsort(span.pivots)]


def _plain_eliminate(
    matrix: Array, residual: Array, rows: Array, state: _Elimination, start: int, rank: int, field: Field
) -> int:
    (null, pivots, chosen, is_pivot, _), p = state, field.p
    table = np.vstack([matrix[:, rows[start:]], residual[start : len(rows)]])
    leftover = (table + matrix_product(null[:, :rank], table[pivots[:rank]], field)) % p
    leftover[is_pivot] = 0
    while len(independent := np.flatnonzero(leftover[:-1].any(axis=0))):
        row = leftover[:, independent[:1]]
        pivot = np.flatnonzero(row)[0]
        factors = multiply_residues(row, p - pow(row.item(pivot), -1, p), p)
        is_pivot[pivot] = null[pivot, rank] = 1
        pivots[rank], chosen[rank], rank = pivot, start + independent[0], rank + 1
        for part in (leftover, null):
            part[:] = (part + multiply_residues(factors, part[pivot], p)) % p
    return rank


@lean_kernel(_plain_eliminate)
def eliminate(
    matrix: Array, residual: Array, rows: Array, state: _Elimination, start: int, rank: int, field: Field
) -> int:
    """From ``start`` on, take each row that is independent of those before it. Return the new rank.

    The residual, one for each of ``rows``, is the last column, and never a pivot.
    """
    null, pivots, chosen, is_pivot, scratch = state
    width, p, entries, leftover = len(matrix), field.p, scratch[0], scratch[1]
    for position in range(start, len(rows)):
        if rank == width:
            break
        row, pivot = rows[position], -1
        for k in range(rank):
            entries[k] = matrix[pivots[k], row]
        for j in range(width + 1):
            if not is_pivot[j]:
                value = residual[position] if j == width else matrix[j, row]
                value += dot(entries[:rank], null[j], field)
                leftover[j] = value - p if value >= p else value
                if leftover[j] and pivot < 0 and j < width:
                    pivot = j
        if pivot >= 0:
            scale = p - inverse(leftover[pivot], field)
            is_pivot[pivot] = null[pivot, rank] = 1
            pivots[rank], chosen[rank], rank = pivot, position, rank + 1
            for j in range(width + 1):
                if not is_pivot[j]:
                    add_multiple(null[j, :rank], null[pivot], multiply_mod(leftover[j], scale, field), field)
    return rank
