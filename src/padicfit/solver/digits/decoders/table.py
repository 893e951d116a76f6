"""Decode by counting the agreeing rows of every candidate, which suits a small ``p**k``."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.modular import Field, field_of, word_inverse
from padicfit.arithmetic.valuation import residues
from padicfit.solver.digits.decoders.code import Candidate, Code
from padicfit.solver.digits.kernels import tables
from padicfit.solver.digits.kernels.planes import TILE, list_plane_keys
from padicfit.solver.digits.kernels.tables import INDEX_BITS, INDEX_MASK, ROW_SHIFT, Part, Table
from padicfit.solver.digits.kernels.vectors import BITS, empty_vectors
from padicfit.solver.runtime.workers import JOB_COST, Workers

PLANE_PRIME = 2000  # Larger planes fall out of the cache.
CACHED_ROWS = 2**15  # Temporary arrays of this length stay in the cache.
MOST_KEYS = 2**14  # that a job makes room for at first, and that are turned into candidates at a time


def table_cost(p: int, k: int, rows: int) -> int:
    """Estimate the work to count every candidate."""
    return rows + tables.cheapest_shape(p, k, min(rows, p ** (k + 1)), rows, k)[0]


def row_tags(columns: Array, p: int) -> Array:
    """Pack each row's index and its entries mod p."""
    k, rows = columns.shape
    tags = np.arange(0, rows << ROW_SHIFT, 1 << ROW_SHIFT)
    for start in range(0, rows, CACHED_ROWS):
        block = slice(start, start + CACHED_ROWS)
        for j, column in enumerate(columns):
            tags[block] += residues(column[block], p) * p ** (k - 1 - j)
    return tags


def with_residual(tags: Array, residual: Array, p: int) -> Array:
    """Return tags that hold the residual mod p as well."""
    digits = residues(residual, p)
    digits <<= INDEX_BITS
    digits |= tags
    return digits


def new_table(p: int, k: int, rows: int, total: int, has_intercept: bool = False) -> Table:
    """Allocate a table for up to this many rows, of up to this total weight."""
    distinct = p ** (k + 1) if p ** (k + 1) < min(2 * rows, INDEX_MASK) else 0
    digits = tables.cheapest_shape(p, k, min(distinct or rows, rows), total, k)[1]
    cells, products = (p ** (digits + 1) - p) // (p - 1) + p, p ** (k // 2) * (1 + p // 8) + 512
    reciprocal, indices = 2**15 if p == 2 else word_inverse(p), (np.arange(3 * p) % p, _places(p, digits))
    pairs = [(empty_vectors(size), empty_vectors(size)) for size in (cells, products)]
    merged = np.empty(distinct, np.int64), np.empty(distinct, np.int64)
    return Table(p, k, reciprocal, digits, has_intercept, *indices, pairs[0], pairs[1], merged)


@lru_cache(maxsize=16)
def _places(p: int, digits: int) -> Array:
    """Tabulate where a row votes, once it is scaled so that its last entry that is not 0 becomes -1."""
    if not digits:
        return np.array([[0, 1]], np.int32)
    places = np.empty((p ** (digits - 1), p, 2), np.int32)
    places[:, 0] = _places(p, digits - 1) + np.array([p**digits, 0])
    scales, scaled = p - field_of(p).inverses[1:], np.zeros((1, p - 1), np.int64)
    for _ in range(digits - 1):
        scaled = (p * scaled[:, None] + np.outer(np.arange(p), scales) % p).reshape(-1, p - 1)
    places[:, 1:, 0], places[:, 1:, 1] = p * scaled, np.arange(1, p)
    return places.reshape(-1, 2)


def sorted_keys(table: Table, *arguments: object, cost: float = 0) -> tuple[Array, int]:
    """Call ``list_keys`` with room for all that it finds. Return the keys in order, and the work."""
    keys, work = np.empty(min(table.p**table.k, MOST_KEYS), np.int64), 0
    while True:
        found, _, _, done = tables.list_keys(table, *arguments, keys, work=cost)
        work += done
        if found <= len(keys):
            return np.sort(keys[:found]), work
        keys = np.empty(64 * len(keys), np.int64)


@dataclass(frozen=True)
class TablePlan:
    """Try each value of the first digits in turn, with a table for the last ``inner`` ones."""

    cost: float
    inner: int

    def batches(self, code: Code, allowed: int, workers: Workers) -> Iterator[list[Candidate]]:
        """Yield every candidate within ``allowed``."""
        p, slices = code.field.p, code.field.p ** (code.rank - self.inner)
        parts = math.ceil(self.cost / slices / min(JOB_COST, self.cost / 4 + 1e6))
        jobs = (
            partial(_decode_slice, self.inner, allowed, index, (part, parts))
            for index in range(slices)
            for part in range(parts)
        )
        for index, keys, work in workers.map(jobs, code, self.cost):
            workers.watch.check(work)
            for start in range(0, max(len(keys), 1), MOST_KEYS):
                some = keys[start : start + MOST_KEYS]
                digits = tables.base_p_digits(index * p**self.inner + (some & INDEX_MASK), p, code.rank)
                points = np.column_stack([digits, np.ones(len(some), np.int64)])
                yield list(map(Candidate, ((some >> INDEX_BITS) + code.fixed).tolist(), points))


def plan_table(code: Code) -> TablePlan | None:
    """Plan to count every candidate, unless they are far too many."""
    p, k, rows = code.field.p, code.rank, len(code.weights)
    if p > PLANE_PRIME or p**k > 2**50 or (p > tables.LARGEST_PRIME and k < 2):
        return None
    inner = min(k, int(math.log(INDEX_MASK, p)))
    if p <= tables.LARGEST_PRIME:
        cost = tables.cheapest_shape(p, inner, rows, code.total, inner)[0]
    else:
        cost = p ** (inner - 2) * _plane_cost(p, rows, _counter_bytes(code.total / p))
    return TablePlan(p ** (k - inner) * (cost + 4 * rows * k + 100_000), inner)


def _counter_bytes(mean: float) -> int:
    return 1 if mean < 140 else 2 if mean < 2**14 else 8


def _plane_cost(p: int, rows: int, size: int) -> int:
    return 2 * rows + p * (40 + p * TILE * math.ceil(8 * size * p / (TILE * BITS)) // 3)


def _plane_keys(matrix: Array, weights: Array, allowed: int, part: Part, field: Field) -> tuple[Array, int]:
    """Call ``list_plane_keys`` with ever wider counters and more room, until they suffice."""
    p, count = field.p, field.p ** (len(matrix) - 3)
    planes, last = (count * part[0] // part[1], count * (part[0] + 1) // part[1]), matrix[-3:-1]
    matrix = matrix * (p - field.inverses[np.where(last[1], last[1], np.maximum(last[0], 1))]) % p
    size, keys = _counter_bytes(weights.sum() / p), np.empty(MOST_KEYS, np.int64)
    work = (planes[1] - planes[0]) * _plane_cost(p, len(weights), size)
    while True:
        kind, tile = {1: np.uint8, 2: np.uint16, 8: np.int64}[size], TILE * BITS // 8 // size
        counts = empty_vectors(p * TILE * math.ceil(p / tile)).view(kind).reshape(p, -1)
        space = np.empty((p, p + tile), kind), counts, np.empty(p, np.int64), np.empty_like(weights)
        found = field.run(list_plane_keys, (matrix, weights), allowed, planes, space, keys, work=work)
        if 0 <= found <= len(keys):
            return np.sort(keys[:found]), work
        if found < 0:
            size = 2 * size**2
        else:
            keys = np.empty(found, np.int64)


def _decode_slice(inner: int, allowed: int, index: int, part: Part, code: Code) -> tuple[int, Array, int]:
    p, outer, allowed = code.field.p, code.rank - inner, allowed - code.fixed
    vector = np.eye(1, code.rank + 1, code.rank, dtype=np.int64)[0]
    vector[:outer] = tables.base_p_digits(index, p, outer)
    columns, residual = code.matrix[outer:-1], code.products(vector)
    if p > tables.LARGEST_PRIME:
        return index, *_plane_keys(np.vstack([columns, residual]), code.weights, allowed, part, code.field)
    table = new_table(p, inner, len(residual), code.total, bool((columns[-1] == 1).all()))
    tags = with_residual(row_tags(columns, p), residual, p)
    cost = 10 * p**inner / part[1]
    return index, *sorted_keys(table, tags, code.weights, code.total, allowed, part, cost=cost)
