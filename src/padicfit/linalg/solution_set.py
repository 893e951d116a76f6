"""Every solution of a linear system over Z_p or Z/p**E, by column operations.

Each pivot has the least valuation that is left, so it divides the rest of its row and all stays integral.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from padicfit.arithmetic.arrays import Array, elementwise, narrowed
from padicfit.arithmetic.exact import exact
from padicfit.arithmetic.valuation import INFINITE, multiply_residues, residue_type, valuations


class SolutionSet(NamedTuple):
    """The solutions are ``point + kernel @ t`` for integral t, provided that there are any."""

    point: Array
    kernel: Array
    basis: Array  # Its columns span all coefficients, and each moves as few of the pivot rows as it can.


def solution_set(
    design: Array, target: Array, p: int, precision: int | None, stopped: Callable[[], bool] = lambda: False
) -> SolutionSet | None:
    """Solve ``design @ coef = target`` in Z_p, or return ``None`` if stopped.

    The point uses the earliest columns that it can, and is zero on the others.
    """
    rows, width = design.shape
    modulus = None if precision is None else p**precision
    table = np.zeros((rows + width, width + 1), residue_type(modulus))
    table[:rows, :width], table[:rows, width] = design, target
    table[rows + np.arange(width), np.arange(width)] = 1
    pivot_levels = np.full(width, INFINITE)
    pending = np.arange(rows)
    while len(pending) and len(unused := np.flatnonzero(pivot_levels == INFINITE)):
        least = valuations(table[np.ix_(pending, unused)], p).min(axis=1)
        if (level := int(least.min())) == INFINITE:
            break
        taken = []
        for row in pending[least == level]:
            if stopped():
                return None
            levels = valuations(table[row], p)
            if len(choices := np.flatnonzero((levels[:width] == level) & (pivot_levels == INFINITE))):
                _clear_row(table, row, choices[0], levels >= level, p**level, modulus)
                pivot_levels[choices[0]] = level
                taken.append(row)
        pending = np.setdiff1d(pending, taken)

    bottom = table[rows:] if modulus else narrowed(elementwise(exact, table[rows:]))
    basis, point = bottom[:, :width], -bottom[:, width].astype(object)
    kernel = basis[:, pivot_levels == INFINITE]
    if precision is not None and modulus is not None:  # A pivot of valuation v leaves v top digits free.
        loose = np.flatnonzero((pivot_levels > 0) & (pivot_levels != INFINITE))
        factors = [p ** (precision - level) for level in pivot_levels[loose].tolist()]
        kernel = np.hstack([kernel, multiply_residues(basis[:, loose], factors, modulus)])
        point %= modulus
    return SolutionSet(narrowed(point), kernel, basis)


def _clear_row(table: Array, row: int, pivot: int, divisible: Array, power: int, modulus: int | None) -> None:
    """Subtract multiples of the pivot's column from each other column whose entry in this row it divides."""
    entries = np.where(divisible, table[row], 0)
    entries[pivot] = 0
    moved = np.flatnonzero(table[:, pivot])
    column = table[moved, pivot][:, None]
    if modulus is None:
        table[moved] -= column * (entries / mpq(table[row, pivot]))
    else:
        scale = pow(int(table[row, pivot]) // power, -1, modulus)
        factors = multiply_residues(entries // power, scale, modulus)
        table[moved] = (table[moved] - multiply_residues(column, factors, modulus)) % modulus
