"""The columns of X in one form, whether they come from Python or from a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from padicfit.arithmetic.arrays import Array, column_names, frame_columns, is_frame, unrounded
from padicfit.base.inputs import Features
from padicfit.errors import CellError
from padicfit.io.arrow import Texts, from_texts
from padicfit.io.table import Table
from padicfit.taxonomy.columns import cells_of
from padicfit.taxonomy.labels import SPACED, Key, clean, is_path, join


@dataclass(frozen=True, eq=False)
class Cells:
    """A column that was given in Python."""

    values: Array | Sequence[object]
    name: str | int

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def numbers(self) -> Array | None:
        """The column as floats, if it is stored as numbers and not as text."""
        values = self.values
        if not isinstance(values, np.ndarray) or values.dtype == object:
            return np.array(values, float) if set(map(type, values)) <= {float, type(None)} else None
        if values.ndim > 1 or values.dtype.kind not in "biufc":
            return None
        if values.dtype.kind == "c":
            raise ValueError("Complex data not supported")
        return values.astype(np.float64)

    @property
    def items(self) -> Sequence[Any]:
        """The cells, in which a list is still a list."""
        if isinstance(values := self.values, np.ndarray):
            return (values.astype("datetime64[s]") if values.dtype.kind == "M" else values).tolist()
        return values

    @cached_property
    def keys(self) -> list[Key]:
        """Each cell as trimmed text or as a path. A blank is the empty text."""
        return [cell.strip() if type(cell) is str and cell.isascii() else _key(cell) for cell in self.items]

    @cached_property
    def blanks(self) -> Array:
        """A mask of the rows without a value."""
        if self.numbers is not None:
            return np.isnan(self.numbers)
        blanks = (not cell or cell.isspace() if type(cell) is str else _is_blank(cell) for cell in self.items)
        return np.fromiter(blanks, bool, len(self))

    @property
    def texts(self) -> Texts:
        """The cells as an Arrow array of text."""
        return from_texts(list(map(text_of, self.keys)))

    @property
    def decimal_marks(self) -> tuple[str | None, str]:
        """The decimal mark that the user gave, if any, and the one that is usual in the source."""
        return None, "."

    def sample(self, count: int) -> "Cells":
        """Return up to so many filled cells from all over the column."""
        rows = np.flatnonzero(~self.blanks)
        return self.take(rows[:: len(rows) // count + 1])

    def take(self, rows: Array) -> "Cells":
        """Return the cells at these positions."""
        if isinstance(self.values, np.ndarray):
            return Cells(self.values[rows], self.name)
        return Cells([self.values[row] for row in rows.tolist()], self.name)

    def error(self, row: int, problem: str) -> ValueError:
        """Return an error that names a cell."""
        return CellError("X", row, problem, self.name)


class TableCells(Cells):
    """The column of a file at the position ``name``."""

    def __init__(self, table: Table, position: int) -> None:
        super().__init__(range(len(table)), position)
        self.table, self.column = table, table.columns[position]

    @cached_property
    def numbers(self) -> Array | None:
        return self.table.floats(self.name) if (self.column.stored | self.blanks).all() else None

    @property
    def items(self) -> Sequence[Any]:
        is_list = hasattr(self.column.values, "value_lengths")
        return self.column.values.to_pylist() if is_list else self.table.text(self.name)

    @cached_property
    def blanks(self) -> Array:
        return self.table.blanks(self.name)

    @property
    def texts(self) -> Texts:
        return self.column.cells

    @property
    def decimal_marks(self) -> tuple[str | None, str]:
        return self.table.decimal_mark, "." if self.table.point_is_usual else ","

    def take(self, rows: Array) -> Cells:
        return TableCells(self.table.select([self.name]).take(rows), 0)

    def error(self, row: int, problem: str) -> ValueError:
        return ValueError(f"{self.table.place(row, self.name)}: {problem}")


def text_of(label: object) -> str:
    """Return a cell or a label as text."""
    return join(filter(None, label)) if isinstance(label, tuple | list) else str(label)


def split_columns(
    X: Any, names: Sequence[str] | None = None, expected: int | None = None
) -> tuple[list[Cells], Features]:
    """Return the columns of a dense X, or those with these names if X has names, and what they are."""
    columns: list[Cells]
    if isinstance(X, Table):
        places = list(range(len(X.names)) if names is None else map(X.find, names))
        return [TableCells(X, j) for j in places], Features(len(places), tuple(X.names[j] for j in places))
    if isinstance(X, Mapping) or is_frame(X):
        own = list(X) if isinstance(X, Mapping) else column_names(X)
        parts = list(X.values()) if isinstance(X, Mapping) else frame_columns(X)
        titles = tuple(map(str, own)) if isinstance(X, Mapping) else Features.of(X, X.shape).given_names
        if names is not None and titles:
            by_title = dict(zip(titles, parts, strict=True))
            if missing := [name for name in names if name not in by_title]:
                raise ValueError(f"X lacks the columns {missing}, which the model was fitted on")
            titles, parts = tuple(names), [by_title[name] for name in names]
        columns = [Cells(_values(part), titles[j] if titles else j) for j, part in enumerate(parts)]
        if len(set(map(len, columns))) > 1:
            raise ValueError("the columns of X must all have the same length")
    else:
        X = np.asarray(X) if hasattr(X, "__array__") and not _is_series(X) else X
        if isinstance(X, np.ndarray) and (X.ndim > 2 or X.dtype.kind == "f" or not X.size):
            Features.of(X, X.shape)
        parts = list(X.T) if isinstance(X, np.ndarray) and X.ndim == 2 else input_columns(X, expected)
        columns, titles = [Cells(part, j) for j, part in enumerate(parts)], None
    Features.of(None, (len(columns[0]) if columns else 0, len(columns)))
    return columns, Features(len(columns), titles)


def input_columns(X: Any, expected: int | None) -> list[list[Any]]:
    """Split X into columns of labels. A list is a row and a tuple is a path, unless it can only be a row."""
    if is_frame(X):
        return [cells_of(column, "X") for column in frame_columns(X)]
    if isinstance(X, np.ndarray) and X.ndim == 2:
        return X.T.tolist()
    rows = cells_of(X, "X")
    if not rows or not is_path(first := rows[0]):
        return [rows]
    if not all(is_path(row) and len(row) == len(first) for row in rows):
        if (expected or 1) > 1 or any(map(is_path, first)):
            raise ValueError("the rows of X must all have the same length")
        return [rows]
    if isinstance(first, tuple) and not any(map(is_path, first)):
        of_texts = len(first) > 1 and all(any(SPACED in str(cell) for cell in row) for row in rows)
        if not (of_texts if expected is None else expected > 1):
            return [rows]
    elif expected == 1 and len(first) > 1 and not any(map(is_path, first)):
        return [rows]
    return [list(column) for column in zip(*rows, strict=True)]


def _is_series(values: object) -> bool:
    return hasattr(values, "to_list") or hasattr(values, "to_pylist")


def _values(column: Any) -> Array | Sequence[object]:
    if _is_series(column):
        return unrounded(column)
    return column if isinstance(column, np.ndarray) else cells_of(column, "a column of X")


def _is_blank(cell: Any) -> bool:
    return all(map(_is_blank, cell)) if is_path(cell) else not _key(cell)


def _key(cell: Any) -> Key:
    if is_path(cell):
        return tuple(filter(None, map(text_of, map(_key, cell)))) or ""
    if isinstance(cell, set | frozenset):  # Tags.
        return " ".join(sorted(map(str, cell)))
    if isinstance(cell, float) and cell % 1 > 0:
        return str(cell)
    try:
        return clean(cell)
    except ValueError:
        return str(cell)
