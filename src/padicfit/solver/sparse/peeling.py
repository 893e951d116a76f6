"""Inactivation: write the columns of a sparse system as affine functions of a few that are set aside.

Every pivot is a unit, so this is a change of variables over Z_p, and it leaves a small dense core.
"""

from dataclasses import dataclass
from functools import cached_property
from heapq import heapify, heappop, heappush

import numpy as np
from gmpy2 import mpq
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from padicfit.arithmetic.arrays import Array, all_whole, elementwise, narrowed, objects
from padicfit.arithmetic.exact import exact
from padicfit.arithmetic.modular import WORD, Field, add_multiple, word_modulus
from padicfit.arithmetic.valuation import inverses, multiply_residues, residue_type, residues
from padicfit.compiled import kernel
from padicfit.solver.problem import Problem
from padicfit.solver.runtime.watch import Watch

_BLOCK_CELLS = 2**22  # Of the affine forms that are held at once.
_CHOICE = 2**17  # columns, among which the next one to set aside is chosen
WIDEST_CORE = 4096  # columns
_PULL = np.array([0, 0, 256, 16, 2, 1])  # Of a row on each of its open columns, by their number.

Index = tuple[Array, Array]


@dataclass(frozen=True, eq=False)
class Peeling:
    """An order in which rows settle columns, and the substitutions along it, modulo a number or exactly."""

    design: csr_array
    pivots: Array  # Positions among the design's entries.
    pivot_rows: Array
    spare: Array  # Other rows, from those that depend on the fewest pivot rows.
    aside: Array  # Columns that no row settles.
    modulus: int | None
    watch: Watch

    def settled(self, coef: Array, target: Array) -> tuple[Array, Array]:
        """Change the pivot columns to fit the pivot rows. Also return the residuals of the spare rows."""
        (_, outputs, _, scales), width = self._program, len(coef)
        values: Array = np.zeros((width + len(self.spare), 1), residue_type(self.modulus))
        values[:width, 0] = coef
        values[outputs, 0] = self._scaled(target[np.append(self.pivot_rows, self.spare)], scales)
        values = self._substituted(values)[:, 0]
        values = values if self.modulus else elementwise(exact, values)
        return narrowed(values[:width]), narrowed(values[width:])

    def effect(self, steps: Array) -> Array:
        """Return what steps in the columns set aside add to the spare rows' residuals.

        The pivot rows stay as they are. Each column of the argument is one set of steps.
        """
        width = self.design.shape[1]
        values = np.zeros((width + len(self.spare), steps.shape[1]), residue_type(self.modulus))
        values[self.aside] = steps
        return self._substituted(values)[width:]

    def core(self) -> Array:
        """Return the matrix of ``effect``, computed a block of columns at a time."""
        count, step = len(self.aside), max(_BLOCK_CELLS // (self.design.shape[1] + len(self.spare)), 8)
        core: Array = np.empty((len(self.spare), count), residue_type(self.modulus), order="F")
        for j in range(0, count, step):
            core[:, j : j + step] = self.effect(np.eye(count, min(step, count - j), -j, np.int64))
        return narrowed(core if self.modulus or all_whole(core) else elementwise(exact, core))

    def sources(self) -> Array:
        """Return the columns, of those set aside, on which the spare rows depend."""
        rows, outputs, _, _ = self._program
        slots = self.design.shape[1] + len(self.spare)
        edges = np.array([outputs.repeat(np.diff(rows.indptr)), rows.indices], np.int32)  # As SciPy needs.
        graph = csr_array((np.ones(rows.nnz), tuple(edges)), shape=(slots, slots))
        distances = dijkstra(graph, indices=outputs[len(self.pivots) :], min_only=True)
        return self.aside[np.isfinite(distances[self.aside])]

    @cached_property
    def _program(self) -> tuple[csr_array, Array, Array, Array]:
        """The pivot rows and then the spare rows, with the slot that each computes, and from what.

        A pivot row computes the slot of its column, and the k-th spare row the slot ``width + k``. A slot
        is its row's target times a scale, plus the slots of the row's other entries times their factors.
        """
        design, modulus, count = self.design, self.modulus, len(self.spare)
        rows = design[np.append(self.pivot_rows, self.spare)]
        outputs = np.append(design.indices[self.pivots], design.shape[1] + np.arange(count))
        rows.data[rows.indices == outputs.repeat(np.diff(rows.indptr))] = 0
        rows.eliminate_zeros()
        divisors = np.append(design.data[self.pivots], np.ones(count, np.int64))
        if modulus is None:
            scales = objects([a if abs(a) == 1 else mpq(1, a) for a in divisors.tolist()])
        else:
            scales = inverses(residues(divisors, modulus), modulus)
        negated = -scales if modulus is None else modulus - scales
        return rows, outputs, self._scaled(rows.data, negated.repeat(np.diff(rows.indptr))), scales

    def _scaled(self, values: Array, scales: Array) -> Array:
        if self.modulus is None:
            return values.astype(object) * scales
        return multiply_residues(residues(values, self.modulus), scales, self.modulus)

    def _substituted(self, values: Array) -> Array:
        rows, outputs, factors, _ = self._program
        if self.modulus is not None and self.modulus < WORD:
            self.watch.check(rows.nnz * (10 + values.shape[1]) + 5 * values.size)
            steps, field = (*_index(rows), outputs), word_modulus(self.modulus)
            substitute(steps, factors, values, field, work=rows.nnz * (100 + 5 * values.shape[1]))
            return values
        values, factors, starts = values.astype(object), factors.astype(object), rows.indptr.tolist()
        for output, start, stop in zip(outputs.tolist(), starts, starts[1:], strict=False):
            self.watch.check(3000 + 100 * (stop - start + 1) * values.shape[1])
            total = values[output] + factors[start:stop] @ values[rows.indices[start:stop]]
            values[output] = total if self.modulus is None else total % self.modulus
        return values.astype(residue_type(self.modulus), copy=False)


def peeled(problem: Problem, is_open: Array, risk: Array, watch: Watch) -> Peeling:
    """Settle the open columns by the rows of finite risk, preferring those of least."""
    design = problem.design
    watch.check(5e5 + 150 * design.nnz)
    pattern = design != 0
    degree = np.where(np.isfinite(risk), pattern @ is_open.astype(np.int64), 0)
    pull = np.where(is_open, _PULL.take(degree, mode="clip") @ pattern, 0)
    is_unit = residues(design.data, problem.p) != 0
    load = risk.copy()
    indices = _index(design), _index(design.tocsc())
    pivots: Array = peel(*indices, is_unit, is_open.copy(), degree, pull, load, work=100 * design.nnz)
    pivot_rows = np.searchsorted(design.indptr, pivots, side="right") - 1
    load[pivot_rows] = np.inf
    spare = np.argsort(load, kind="stable")[: np.isfinite(load).sum()]
    aside = np.setdiff1d(np.flatnonzero(is_open), design.indices[pivots], assume_unique=True)
    return Peeling(design, pivots, pivot_rows, spare, aside, problem.modulus, watch)


def _index(matrix: csr_array) -> Index:
    """Return where each row's entries start, and their columns, in the one type that kernels take."""
    return matrix.indptr.astype(np.int64, copy=False), matrix.indices.astype(np.int64, copy=False)


@kernel
def peel(
    by_rows: Index, by_columns: Index, is_unit: Array, is_open: Array, degree: Array, pull: Array, load: Array
) -> Array:
    """Settle the open columns one by one, and return the positions of the pivot entries in that order.

    A row with one open column, which is its ``degree``, settles it if its entry there is a unit. The least
    loaded row goes first. When no row can, a column that frees many rows is set aside. A row's load starts as
    its own risk, and grows by the load of every pivot row that it depends on.
    """
    starts, columns = by_rows
    column_starts, rows = by_columns
    ready = [(load[row], row) for row in range(len(load)) if degree[row] == 1]
    heapify(ready)
    pivots = []
    first = 0  # The columns before it have no pull, and will never gain any.
    aside = 0
    while True:
        passed_on = 0.0
        if ready:
            passed_on, row = heappop(ready)
            entry = starts[row]
            while degree[row] and not is_open[columns[entry]]:
                entry += 1
            if not (degree[row] and is_unit[entry]):
                continue
            pivots.append(entry)
            column = columns[entry]
        else:
            while first < len(pull) and not pull[first]:
                first += 1
            if first == len(pull):
                return np.array(pivots, np.int64)
            aside += 1  # Once the core is too wide to be solved whole, a careful choice no longer pays.
            column = first + pull[first : first + (_CHOICE if aside <= WIDEST_CORE else 1)].argmax()
        is_open[column], pull[column] = False, 0
        for row in rows[column_starts[column] : column_starts[column + 1]]:
            if degree[row]:
                degree[row] -= 1
                load[row] += min(passed_on, 1e30)
                if degree[row] < len(_PULL) - 1:
                    for other in columns[starts[row] : starts[row + 1]]:
                        pull[other] += _PULL[degree[row]] - _PULL[degree[row] + 1] if is_open[other] else 0
                if degree[row] == 1:
                    heappush(ready, (load[row], row))


@kernel
def substitute(steps: tuple[Array, Array, Array], factors: Array, values: Array, field: Field) -> None:
    """For each step in turn, add its combination of rows of ``values`` to the row ``outputs[step]``."""
    (starts, columns, outputs), size, width = steps, field.p, values.shape[1]
    for step in range(len(outputs)):
        total = values[outputs[step]]
        for entry in range(starts[step], starts[step + 1]):
            source, factor = values[columns[entry]], factors[entry]
            if size & (size - 1) == 0:  # Products may wrap, since the modulus divides 2**64.
                for i in range(width):
                    total[i] = (total[i] + factor * source[i]) & (size - 1)
            else:
                add_multiple(total, source, factor, field)
