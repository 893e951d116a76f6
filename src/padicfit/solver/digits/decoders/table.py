"""Decode by counting the agreeing rows of every candidate, which suits a small ``p**k``."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.modular import Field
from padicfit.arithmetic.valuation import residues
from padicfit.solver.digits.decoders.code import Candidate, Code
from padicfit.solver.digits.kernels.tables import (
    DIGIT_MASK,
    DIGIT_SHIFT,
    HIGH_MASK,
    HIGH_SHIFT,
    LOW_MASK,
    ROW_SHIFT,
    count_agreements,
)
from padicfit.solver.problem import blocks
from padicfit.solver.runtime.workers import JOB_COST, Workers

MOST_CELLS = 2**22
SLICE_CELLS = 2**18  # A table of this size stays in the cache.
TRANSFORM_CELLS = 2**24


def fits_table(p: int, k: int) -> bool:
    """Tell whether a row of k digits fits in a tag, and the table in memory."""
    if p > DIGIT_MASK or k > 22:
        return False
    return p**k <= MOST_CELLS and p ** (k - k // 2) <= HIGH_MASK + 1 and p ** (k // 2) <= LOW_MASK + 1


def most_voters(p: int, k: int, rows: int) -> int:
    """Return the number of rows up to which votes are cheaper than a transform."""
    if p == 2 or k == 0:
        return 0
    return rows if p ** (k + 1) > TRANSFORM_CELLS else min(rows, k * p * p * (8 + p) // 8 - k * p * p // 2)


def table_cost(p: int, k: int, rows: int) -> int:
    """Estimate the nanoseconds that one table takes."""
    if p == 2:
        return 2**k * (8 + k) // 8 + 2 * rows
    if rows <= most_voters(p, k, rows):
        return rows * (p ** (k - 1) + 8 * k) + p**k
    return k * p ** (k + 1) * (8 + p) // 8 + 2 * rows


def row_tags(columns: Array, p: int) -> Array:
    """Pack each row's index and its entries mod p."""
    k, rows = columns.shape
    tags = np.arange(0, rows << ROW_SHIFT, 1 << ROW_SHIFT)
    places = [
        p ** (k - k // 2 - 1 - j) << HIGH_SHIFT if j < k - k // 2 else p ** (k - 1 - j) for j in range(k)
    ]
    for block in blocks(rows):
        for column, place in zip(columns, places, strict=True):
            tags[block] += residues(column[block], p) * place
    return tags


def with_residual(tags: Array, residual: Array, p: int) -> Array:
    """Return tags that hold the residual mod p as well."""
    digits = residues(residual, p)
    digits <<= DIGIT_SHIFT
    digits |= tags
    return digits


def word_weights(weights: Array | None) -> Array:
    """Return weights in the narrowest type that can count them; unit weights are empty."""
    if weights is None:
        return np.zeros(0, np.int32)
    return weights.astype(np.int32 if weights.sum() < 2**30 else np.int64)


def table_space(p: int, k: int, rows: int, dtype: np.dtype) -> tuple[Array, Array, Array]:
    """Allocate what ``count_agreements`` needs for up to this many rows."""
    voters = most_voters(p, k, rows)
    cells = p**k if p > 2 and k and voters == rows else p ** (k + 1) + p**k
    return np.empty(cells, dtype), np.empty(cells, dtype), np.empty((k + 1, voters), dtype)


def wrong_table(
    tags: Array, weights: Array, field: Field, k: int, space: tuple[Array, Array, Array]
) -> Array:
    """Return the wrong weight of each candidate."""
    total = count_agreements(tags, weights, field.p, k, field.inverses, *space)
    return total - space[0][: field.p**k]


def base_p_digits(indices: Array | int, p: int, k: int) -> Array:
    """Return the k digits of each index, the highest first."""
    return np.asarray(indices)[..., None] // p ** np.arange(k - 1, -1, -1) % p


@dataclass(frozen=True)
class TablePlan:
    """Try each value of the first digits in turn, with a table for the last ``inner`` ones."""

    cost: float
    inner: int

    def batches(self, code: Code, allowed: int, workers: Workers) -> Iterator[list[Candidate]]:
        slices = code.field.p ** (code.rank - self.inner)
        stride = max(1, int(slices * JOB_COST / self.cost))
        jobs = (
            partial(_decode_slices, self.inner, allowed, range(start, min(start + stride, slices)))
            for start in range(0, slices, stride)
        )
        for points, wrong in workers.map(jobs, code, self.cost):
            for start in range(0, len(wrong), 2**14):
                part = slice(start, start + 2**14)
                yield list(map(Candidate, wrong[part].tolist(), points[part]))


def plan_table(code: Code) -> TablePlan | None:
    p, k, rows = code.field.p, code.rank, len(code.weights)
    if p > DIGIT_MASK or k * np.log2(p) > 50:
        return None
    plans = [
        TablePlan(p ** (k - inner) * (table_cost(p, inner, rows) + rows * (k + 4) + 20_000), inner)
        for inner in range(1, k + 1)
        if fits_table(p, inner)
        and (inner == 1 or (p**inner <= SLICE_CELLS and table_cost(p, inner, rows) < 3e8))
    ]
    return min(plans, key=lambda plan: plan.cost)


def _decode_slices(inner: int, allowed: int, slices: range, code: Code) -> tuple[Array, Array]:
    p, outer = code.field.p, code.rank - inner
    tags, weights = row_tags(code.matrix[outer:-1], p), word_weights(code.weights)
    space = table_space(p, inner, len(tags), weights.dtype)
    vector = np.eye(1, code.rank + 1, code.rank, dtype=np.int64)[0]
    indices, wrongs = [], []
    for index in slices:
        vector[:outer] = base_p_digits(index, p, outer)
        wrong = wrong_table(with_residual(tags, code.products(vector), p), weights, code.field, inner, space)
        within = np.flatnonzero(wrong <= min(allowed - code.fixed, code.total))
        indices.append(index * p**inner + within)
        wrongs.append(wrong[within].astype(np.int64) + code.fixed)
    found, wrong = np.concatenate(indices), np.concatenate(wrongs)
    order = np.argsort(wrong, kind="stable")
    return np.column_stack([base_p_digits(found[order], p, code.rank), np.ones(len(found), np.int64)]), wrong[
        order
    ]
