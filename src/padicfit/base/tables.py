"""The rows and cells of a file, as a fit meets them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.errors import CellError
from padicfit.io.arrow import joined
from padicfit.io.table import Key, Table


@contextmanager
def naming_cells(table: Table, **arguments: Sequence[Key]) -> Iterator[None]:
    """Reword a ``CellError`` so that it names the cell in the file.

    Each keyword is one of the model's arguments, with the table's columns that it was made from.
    """
    try:
        yield
    except CellError as error:
        if error.argument not in arguments:
            raise
        column = error.column or 0
        columns: dict[Key, Key] = dict(enumerate(arguments[error.argument]))
        place = column if isinstance(column, str) and table.has(column) else columns.get(column)
        raise ValueError(f"{table.place(error.row, place)}: {error.problem}") from None


def positions(table: Table) -> list[Key]:
    """Return the position of every column."""
    return list(range(len(table.names)))


def blank_rows(table: Table, columns: Sequence[Key] = (), *, every: bool = False) -> Array:
    """Mask the rows with a blank in any of some columns, or in ``every`` one. The default is all columns."""
    blanks = [table.blanks(column) for column in columns or positions(table)]
    return np.all(blanks, axis=0) if every else np.any(blanks, axis=0)


def has_decimals(table: Table) -> bool:
    """Tell whether any cell of a table of numbers is written with a decimal mark."""
    return any(mark in joined(column.cells) for column in table.columns for mark in (b".", b","))
