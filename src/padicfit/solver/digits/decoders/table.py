"""Decode by counting the agreeing rows of every candidate, which suits a small ``p**k``."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.valuation import residues
from padicfit.solver.digits.decoders.code import Candidate, Code, product
from padicfit.solver.digits.kernels import tables
from padicfit.solver.digits.kernels.planes import TILE, list_plane_keys
from padicfit.solver.digits.kernels.tables import INDEX_BITS, INDEX_MASK, Table, base_p_digits
from padicfit.solver.digits.kernels.vectors import empty_vectors
from padicfit.solver.runtime.workers import JOB_COST, Workers

PLANE_PRIME = 2000  # Larger planes fall out of the cache.
LARGEST_SLICE = 2**26  # The candidates of a smaller slice would leave many lanes of its vectors idle.
SLICE_COST = 5e4  # of Python
MOST_KEYS = 2**14  # that are turned into candidates at a time


@dataclass(frozen=True)
class TablePlan:
    """Try each value of the first digits in turn, with a table for the *slice* of the last ``inner`` ones."""

    cost: float
    inner: int

    def batches(self, code: Code, allowed: int, workers: Workers) -> Iterator[list[Candidate]]:
        """Yield every candidate within ``allowed``."""
        p = code.field.p
        slices = range(p ** (code.rank - self.inner))
        step = math.ceil(len(slices) * min(JOB_COST, self.cost / 4 + 1e6) / self.cost)
        jobs = (partial(self._run, slices[first : first + step], allowed) for first in slices[::step])
        for listed in workers.map(jobs, code, self.cost):
            workers.watch.check(self.cost * step / len(slices))
            yield []
            for index, keys in listed:
                for some in np.split(keys, range(MOST_KEYS, len(keys), MOST_KEYS)):
                    digits = base_p_digits(index * p**self.inner + (some & INDEX_MASK), p, code.rank)
                    points = np.column_stack([digits, np.ones(len(some), np.int64)])
                    yield list(map(Candidate, ((some >> INDEX_BITS) + code.fixed).tolist(), points[:, None]))

    def _run(self, slices: range, allowed: int, code: Code) -> list[tuple[int, Array]]:
        """Return each of these slices that has keys within ``allowed``, with them."""
        p, outer = code.field.p, code.rank - self.inner
        matrix = code.matrix
        if p > tables.LARGEST_PRIME:
            lasts = np.where(matrix[-2], matrix[-2], np.maximum(matrix[-3], 1))
            matrix = residues(matrix * -code.field.inverses[lasts], p)
            fill = partial(_plane_keys, code, matrix[outer:-1])
        else:
            has_intercept = bool((matrix[-2] == 1).all())
            table = tables.new_table(p, self.inner, len(code.weights), code.total, has_intercept)
            tags = tables.row_tags(matrix[outer:-1], np.arange(len(code.weights)), p)
            fill = partial(_table_keys, code, table, tags)
        keys = np.empty(p**self.inner, np.int64)
        origin = np.eye(1, code.rank + 1, code.rank, dtype=np.int64)
        listed = []
        for index in slices:
            origin[0, :outer] = base_p_digits(index, p, outer)
            found = fill(product(origin, matrix, code.field)[0], allowed - code.fixed, keys)
            if found:
                listed.append((index, np.sort(keys[:found])))
        return listed


def plan_table(code: Code) -> TablePlan | None:
    """Plan to count every candidate, unless they are far too many."""
    p, k, rows = code.field.p, code.rank, len(code.weights)
    if p > PLANE_PRIME or p**k > 2**50 or (p > tables.LARGEST_PRIME and k < 2):
        return None
    if p <= tables.LARGEST_PRIME:
        inner = min(k, int(math.log(LARGEST_SLICE, p)))
        cost = tables.cheapest_shape(p, inner, rows, code.total, inner)[0] + 4 * rows * k
    else:
        inner = 2
        cost = 2 * rows + p * (40 + p * 4 * math.ceil(_counter_types(code)[0].itemsize * p / TILE) // 3)
    return TablePlan(p ** (k - inner) * (cost + SLICE_COST), inner)


def _table_keys(code: Code, table: Table, tags: Array, residual: Array, allowed: int, keys: Array) -> int:
    p = code.field.p
    tags = tables.with_residual(tags, residual, p)
    return tables.list_keys(table, tags, code.weights, code.total, allowed, keys, work=p * len(keys))[0]


def _plane_keys(code: Code, columns: Array, residual: Array, allowed: int, keys: Array) -> int:
    """Count with ever wider counters, until none overflows."""
    p, rows = code.field.p, (*columns, residual, code.weights)
    for counter in _counter_types(code):
        tile = TILE // counter.itemsize
        counts = empty_vectors(p * -(-p // tile) * TILE // 64).view(counter).reshape(p, -1)
        counts[:] = 0
        space = np.zeros((p, p + tile), counter), counts, np.zeros(p, np.int64)
        found = code.field.run(list_plane_keys, rows, allowed, space, keys, work=p * len(residual))
        if found >= 0:
            break
    return found


def _counter_types(code: Code) -> list[np.dtype]:
    """Return the types that hold what a random candidate gets right, the narrowest first."""
    limits = {np.uint8: 140, np.uint16: 2**14, np.int64: math.inf}
    return [np.dtype(counter) for counter, limit in limits.items() if code.total / code.field.p < limit]
