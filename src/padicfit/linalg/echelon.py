"""Gaussian elimination a row at a time, over any field and over the integers. No kernel is loaded."""

from collections.abc import Callable, Sequence
from typing import Any

from gmpy2 import mpz

from padicfit.arithmetic.arrays import Array

Element = Any  # Of any field that the caller chooses.
Row = Sequence[Element]
Echelon = list[tuple[int, Row]]  # Each row with the column of its pivot, which is 1.
Check = Callable[[float], object]  # Is told the work of each long step, and may raise to stop.


def unchecked(work: float) -> None:
    """Let an elimination run to its end."""


def extended(echelon: Echelon, row: Row, width: int) -> Echelon | None:
    """Add a row to an echelon form, or return ``None`` if its first ``width`` entries depend on it."""
    for column, pivot_row in echelon:
        if factor := row[column]:
            row = [x - factor * y for x, y in zip(row, pivot_row, strict=True)]
    pivot = next((j for j in range(width) if row[j]), None)
    return None if pivot is None else [*echelon, (pivot, [x / row[pivot] for x in row])]


def back_substituted(echelon: Echelon, width: int, zero: Element) -> Row:
    """Solve an echelon form of rows ``[a | y]``, with zero for each free unknown."""
    coef = [zero] * width
    for column, row in reversed(echelon):
        coef[column] = row[-1] - sum((row[j] * coef[j] for j in range(width) if row[j] and coef[j]), zero)
    return tuple(coef)


def bareiss_step(
    rows: Array, entries: Array, pivot_row: Array, pivot: mpz, previous: mpz, check: Check = unchecked
) -> None:
    """Cancel each row's entry against the pivot, in place and without fractions.

    All rows are scaled alike, by the pivot over the ``previous`` one, and that division is exact.
    """
    work = len(pivot_row) * (300 + pivot.bit_length() ** 1.5 / 60)
    for row, entry in zip(rows, entries.tolist(), strict=True):
        check(work)
        row[:] = (row * pivot - pivot_row * entry) // previous
