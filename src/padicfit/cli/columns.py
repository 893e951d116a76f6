"""Which columns of a table a model reads."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.expansions import needed_by
from padicfit.arithmetic.scaled import Scaled
from padicfit.io.table import Key, Table


def feature_columns(model: Any, table: Table) -> list[int]:
    """Find a fitted model's inputs: by name, or by position if it was fitted without names."""
    names = model.features.names
    if model.features.given_names or all(map(table.has, names)):
        return [table.find(name) for name in names]
    if len(table.names) != len(names):
        raise ValueError(
            f"the model was fitted without column names, so {table.source} must have exactly its "
            f"{len(names)} inputs, in order, or columns named x0, x1, ...; it has {len(table.names)} columns"
        )
    return list(range(len(names)))


@contextmanager
def naming_cells(table: Table, **columns: Sequence[Key]) -> Iterator[None]:
    """Reword a model's error about ``X, row 3, column 0`` so that it names the cell in the file.

    Each keyword is one of the model's arguments, with the table's columns that it was made from.
    """
    try:
        yield
    except ValueError as error:
        match = re.match(r"(\w+), row (\d+)(?:, column (\d+))?: (.*)", str(error), re.S)
        if not match or match[1] not in columns:
            raise
        used, position = columns[match[1]], int(match[3] or 0)
        column = used[position] if position < len(used) else None
        raise ValueError(f"{table.place(int(match[2]), column)}: {match[4]}") from None


def worded_columns(table: Table, columns: Sequence[Any]) -> list[Any]:
    """Return those of some columns that hold no numbers, such as remarks and dates."""
    return [column for column in columns if not table.is_numeric(column) or table.blanks(column).all()]


def blank_rows(table: Table, columns: Sequence[Key], *, every: bool = False) -> Array:
    """Return a mask of the rows with a blank in any of these columns, or in ``every`` one."""
    return (np.logical_and if every else np.logical_or).reduce([table.blanks(column) for column in columns])


def numeric_inputs(table: Table, columns: Sequence[Key], options: Any) -> Scaled:
    """Return these columns as the X of a model of numbers with these options."""
    with needed_by(None if options.kind == "mahler" else options):  # Binomials read past the precision.
        return table.scaled(list(columns))
