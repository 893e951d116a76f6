"""The columns of X in one form, whether they come from Python or from a file."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from padicfit.arithmetic.arrays import Array, frame_columns, is_frame, unrounded
from padicfit.base.inputs import Features, column_names
from padicfit.errors import CellError
from padicfit.io.arrow import Texts, from_texts
from padicfit.io.table import Table
from padicfit.taxonomy.labels import SPACED, Cell, Key, cells_of, clean, distinct, is_path, join


class Cells:
    """A column that was given in Python."""

    table: Table | None = None

    def __init__(self, values: Array | Sequence[object], name: str | int) -> None:
        self.values, self.name = values, name

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def numbers(self) -> Array | None:
        """The column as floats, if it is stored as numbers and not as text."""
        if isinstance(values := self.values, np.ndarray) and values.dtype != object:
            if values.dtype.kind == "c":
                raise ValueError("Complex data not supported")
            return values.astype(float) if values.ndim == 1 and values.dtype.kind in "biuf" else None
        with suppress(OverflowError):
            if all(issubclass(kind, int | float | np.floating | None) for kind in set(map(type, values))):
                return np.array(values, float)
        return None

    @property
    def items(self) -> Sequence[object]:
        """The cells, in which a list is still a list."""
        if isinstance(values := self.values, np.ndarray):
            return (values.astype("datetime64[s]") if values.dtype.kind == "M" else values).tolist()
        return values

    @cached_property
    def keys(self) -> list[Key]:
        """Each cell as trimmed text or as a path. A blank is the empty text."""
        return [cell.strip() if type(cell) is str and cell.isascii() else _key(cell) for cell in self.items]

    @cached_property
    def distinct(self) -> tuple[list[Key], Array]:
        """The different ``keys``, and which of them each row has."""
        return distinct(self.keys)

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

    def sample(self, count: int) -> "Cells":
        """Return up to so many filled cells from all over the column."""
        rows = np.flatnonzero(~self.blanks)
        return self.take(rows[:: len(rows) // count + 1])

    def take(self, rows: Array) -> "Cells":
        """Return the cells at these positions."""
        values = self.values
        return Cells(values[rows] if isinstance(values, np.ndarray) else picked(values, rows), self.name)

    def error(self, row: int, problem: str) -> ValueError:
        """Return an error that names a cell."""
        if self.table is None:
            return CellError("X", row, problem, self.name)
        return ValueError(f"{self.table.place(row, self.name)}: {problem}")


class TableCells(Cells):
    """A column of a file."""

    table: Table

    def __init__(self, table: Table, name: str | int) -> None:
        super().__init__(range(len(table)), table.find(name))
        self.table, self.column = table, table.columns[table.find(name)]

    @cached_property
    def numbers(self) -> Array | None:
        return self.table.floats(self.name) if (self.column.stored | self.blanks).all() else None

    @property
    def items(self) -> Sequence[object]:
        is_list = hasattr(self.column.values, "value_lengths")
        return self.column.values.to_pylist() if is_list else self.table.text(self.name)

    @cached_property
    def blanks(self) -> Array:
        return self.table.blanks(self.name)

    @property
    def texts(self) -> Texts:
        return self.column.cells

    def take(self, rows: Array) -> Cells:
        return TableCells(self.table.select([self.name]).take(rows), 0)


def picked(items: Sequence[Cell], places: Array) -> list[Cell]:
    """Return the items at some places."""
    return list(map(items.__getitem__, places.tolist()))


def text_of(label: object) -> str:
    """Return a cell or a label as text."""
    return join(list(filter(None, label))) if isinstance(label, tuple | list) else str(label)


def split_columns(
    X: object, names: Sequence[str] | None = None, expected: int | None = None
) -> tuple[list[Cells], Features]:
    """Return the columns of a dense X, or those with these names if X has names, and what they are."""
    if isinstance(X, Table):
        places = list(range(len(X.names)) if names is None else map(X.find, names))
        return [TableCells(X, j) for j in places], Features(len(places), tuple(X.names[j] for j in places))
    titles = tuple(map(str, X)) if isinstance(X, Mapping) else column_names(X)
    parts: Sequence[Array | Sequence[object]]
    if isinstance(X, Mapping) or is_frame(X):
        given = list(X.values()) if isinstance(X, Mapping) else frame_columns(X)
        if names is not None and titles:
            by_title = dict(zip(titles, given, strict=True))
            if missing := [name for name in names if name not in by_title]:
                raise ValueError(f"X lacks the columns {missing}, which the model was fitted on")
            titles, given = tuple(names), [by_title[name] for name in names]
        parts = [unrounded(x) if hasattr(x, "__array__") else cells_of(x, "a column of X") for x in given]
        if len(set(map(len, parts))) > 1:
            raise ValueError("the columns of X must all have the same length")
    else:
        X = plain_array(X)
        if isinstance(X, np.ndarray) and (X.ndim > 2 or X.dtype.kind == "f" or not X.size):
            Features.of(X, X.shape)  # It refuses any shape but rows and columns.
        parts = list(X.T) if isinstance(X, np.ndarray) and X.ndim == 2 else _listed_columns(X, expected)
    Features.of(None, (len(parts[0]) if parts else 0, len(parts)))
    columns = [Cells(part, titles[j] if titles else j) for j, part in enumerate(parts)]
    return columns, Features(len(parts), titles)


def _listed_columns(X: object, expected: int | None) -> Sequence[Sequence[object]]:
    """Split a list into columns. In it a list is a row and a tuple is a path, unless it can only be a row."""
    cells = cells_of(X, "X")
    if not cells or not is_path(first := cells[0]):
        return [cells]
    rows = [row for row in cells if is_path(row) and len(row) == len(first)]
    holds_paths = any(map(is_path, first))
    if len(rows) < len(cells):
        if (expected or 1) > 1 or holds_paths:
            raise ValueError("the rows of X must all have the same length")
        return [cells]
    if isinstance(first, tuple) and expected is None:
        are_paths = len(first) < 2 or not all(any(SPACED in str(cell) for cell in row) for row in rows)
    else:
        are_paths = expected == 1 and (isinstance(first, tuple) or len(first) > 1)
    return [cells] if are_paths and not holds_paths else list(zip(*rows, strict=True))


def plain_array(values: object) -> object:
    """Make a NumPy array of another library's, but not of a frame or a series, which it might round."""
    is_kept = hasattr(values, "to_list") or hasattr(values, "to_pylist") or is_frame(values)
    return np.asarray(values) if hasattr(values, "__array__") and not is_kept else values


def _is_blank(cell: object) -> bool:
    return all(map(_is_blank, cell)) if is_path(cell) else not _key(cell)


def _key(cell: object) -> Key:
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
