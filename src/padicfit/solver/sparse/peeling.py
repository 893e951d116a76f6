"""Inactivation: write the columns of a sparse system as affine functions of a few that are set aside.

Every pivot is a unit, so this is a change of variables over Z_p, and it leaves a small dense core.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from gmpy2 import mpq
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from padicfit.arithmetic.arrays import Array, all_whole, elementwise, narrowed, objects
from padicfit.arithmetic.exact import exact
from padicfit.arithmetic.modular import WORD, word_modulus
from padicfit.arithmetic.valuation import inverses, multiply_residues, residue_type, residues
from padicfit.solver.runtime.watch import Watch
from padicfit.solver.sparse.peeling_kernels import peel, substitute
from padicfit.trees.forest import spans

_BLOCK_CELLS = 2**22  # Of the affine forms that are held at once.


class Peeler:
    """A sparse design, indexed by rows and by columns, with the watch that counts the work on it."""

    def __init__(self, design: csr_array, p: int, watch: Watch) -> None:
        (self.height, self.width), self.watch = design.shape, watch
        by_column = design.tocsc()
        self.starts, self.columns = design.indptr.astype(np.int64), design.indices.astype(np.int64)
        self.by_columns = by_column.indptr.astype(np.int64), by_column.indices.astype(np.int64)
        self.entries, self.units = design.data, residues(design.data, p) != 0

    def peeled(self, is_open: Array, risk: Array) -> "Peeling":
        """Settle the open columns by the rows of finite risk, preferring those of least."""
        self.watch.check(5e5 + 150 * len(self.entries))
        load = risk.copy()
        pivots = peel((self.starts, self.columns, self.units), self.by_columns, is_open.copy(), load)
        pivot_rows = np.searchsorted(self.starts, pivots, side="right") - 1
        load[pivot_rows] = np.inf
        spare = np.argsort(load, kind="stable")[: np.isfinite(load).sum()]
        aside = is_open.copy()
        aside[self.columns[pivots]] = False
        return Peeling(self, pivots, pivot_rows, spare, aside)


@dataclass(frozen=True, eq=False)
class Peeling:
    """An order in which rows settle columns."""

    peeler: Peeler
    pivots: Array  # Positions among the design's entries.
    pivot_rows: Array
    spare: Array  # The other rows in use, from those that depend on the fewest pivot rows.
    aside: Array  # Whether each column was set aside.

    def sources(self, rows: Array) -> Array:
        """Return the columns, of those set aside, on which these spare rows depend."""
        starts, entries, outputs = self.steps(rows)
        width, slots = self.peeler.width, self.peeler.width + len(rows)
        edges = outputs.repeat(np.diff(starts)), self.peeler.columns[entries]
        graph = csr_array((np.ones(len(entries)), edges), shape=(slots, slots))
        distances = dijkstra(graph, indices=np.arange(width, slots), min_only=True)
        return np.flatnonzero(np.isfinite(distances[:width]) & self.aside)

    def settled(self, coef: Array, target: Array, rows: Array, modulus: int | None) -> tuple[Array, Array]:
        """Change the pivot columns to fit the pivot rows. Also return the residuals of these spare rows."""
        program, width = _Program(self, rows, modulus), self.peeler.width
        values = np.zeros((width + len(rows), 1), program.dtype)
        values[:width, 0] = coef
        constants = target[np.concatenate([self.pivot_rows, rows])].astype(program.dtype)
        values[program.outputs, 0] = program.scaled(constants, program.scales)
        values = program.run(values)[:, 0]
        values = values if modulus else elementwise(exact, values)
        return narrowed(values[:width]), narrowed(values[width:])

    def effect(self, rows: Array, columns: Array, modulus: int | None) -> Callable[[Array], Array]:
        """Return the map from steps in columns set aside to the fall in these spare rows' residuals.

        The pivot rows stay as they are. Each column of the argument is one set of steps.
        """
        program, width = _Program(self, rows, modulus), self.peeler.width

        def falls(steps: Array) -> Array:
            values = np.zeros((width + len(rows), steps.shape[1]), program.dtype)
            values[columns] = steps
            rises = program.run(values)[width:]
            return -rises if modulus is None else np.where(rises, modulus - rises, 0)

        return falls

    def core(self, rows: Array, columns: Array, modulus: int | None) -> Array:
        """Return the matrix of ``effect``, computed a block of columns at a time."""
        falls, count = self.effect(rows, columns, modulus), len(columns)
        core: Array = np.empty((len(rows), count), residue_type(modulus), order="F")
        step = max(_BLOCK_CELLS // (self.peeler.width + len(rows)), 8)
        for first in range(0, count, step):
            core[:, first : first + step] = falls(np.eye(count, min(step, count - first), -first, np.int64))
        return narrowed(core if modulus or all_whole(core) else elementwise(exact, core))

    def steps(self, rows: Array) -> tuple[Array, Array, Array]:
        """List the entries of the pivot rows, less their pivots, and then of these rows.

        A pivot row computes the slot of its column, and the k-th spare row the slot ``width + k``.
        """
        peeler, order = self.peeler, np.concatenate([self.pivot_rows, rows])
        entries = spans(peeler.starts[order], peeler.starts[order + 1])
        is_pivot = np.zeros(len(peeler.columns), bool)
        is_pivot[self.pivots] = True
        lengths = np.diff(peeler.starts)[order] - (np.arange(len(order)) < len(self.pivots))
        outputs = np.concatenate([peeler.columns[self.pivots], peeler.width + np.arange(len(rows))])
        return np.append(0, np.cumsum(lengths)), entries[~is_pivot[entries]], outputs


class _Program:
    """The substitutions of a peeling, modulo a number or exactly."""

    def __init__(self, peeling: Peeling, rows: Array, modulus: int | None) -> None:
        self.modulus, self.dtype, self.watch = modulus, residue_type(modulus), peeling.peeler.watch
        self.starts, entries, self.outputs = peeling.steps(rows)
        self.columns, data = peeling.peeler.columns[entries], peeling.peeler.entries
        divisors = np.concatenate([data[peeling.pivots], np.ones(len(rows), np.int64)])
        if modulus is None:
            self.scales = objects([a if abs(a) == 1 else mpq(1, a) for a in divisors.tolist()])
            negated = -data[entries].astype(object)
        else:
            self.scales = inverses(residues(divisors, modulus), modulus)
            negated = -residues(data[entries], modulus).astype(self.dtype) % modulus
        self.factors = self.scaled(negated, np.repeat(self.scales, np.diff(self.starts)))

    def scaled(self, values: Array, scales: Array) -> Array:
        return values * scales if self.modulus is None else multiply_residues(values, scales, self.modulus)

    def run(self, values: Array) -> Array:
        if self.modulus is not None and self.modulus < WORD:
            self.watch.check(len(self.factors) * (10 + values.shape[1]) + 5 * values.size)
            steps = self.starts, self.columns, self.outputs
            substitute(steps, self.factors, values, word_modulus(self.modulus))
            return values
        values, factors, starts = values.astype(object), self.factors.astype(object), self.starts.tolist()
        for output, start, stop in zip(self.outputs.tolist(), starts, starts[1:], strict=False):
            self.watch.check(3000 + 100 * (stop - start + 1) * values.shape[1])
            total = values[output] + factors[start:stop] @ values[self.columns[start:stop]]
            values[output] = total if self.modulus is None else total % self.modulus
        return values.astype(self.dtype, copy=False)
