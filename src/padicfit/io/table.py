"""The one reader of tables, for every command: CSV, TSV, workbooks and Parquet."""

import os
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Any, Self

import numpy as np

from padicfit.arithmetic.arrays import Array, Scaled, narrowed, objects, scaled_array, side_by_side
from padicfit.arithmetic.exact import Needed, quoted
from padicfit.errors import CellError
from padicfit.io import numerals
from padicfit.io.arrow import TEXT_TYPES, contains
from padicfit.io.column import SHEET_DIGITS, Column, Grid
from padicfit.io.delimited import read_delimited
from padicfit.io.layout import name_key
from padicfit.io.text import Source, decode_text, read_bytes, source_name

Key = str | int  # A column's name, or its position from 0.

_TOTAL = re.compile(r"(?i) *(grand )?(total[es]?|sum(a|me)?|gesamt):? *")


@dataclass(frozen=True, eq=False)
class Table(Grid):
    """Named columns of trimmed cells, which can be taken as text or as exact numbers."""

    decimal_mark: str | None = None  # As the user gave it.
    has_decimal_commas: bool = False  # Whether the user or some cell says that the decimal mark is a comma.
    point_is_usual: bool = True  # Whether 1.234 is a decimal, in a column that does not show its mark.
    index: dict[str, Column] = field(default_factory=dict)  # What pandas stored as its index, for every row.

    def has(self, name: str) -> bool:
        """Tell whether some column has this name, whatever its case and spaces."""
        return name_key(name) in self._positions

    def find(self, column: Key) -> int:
        """Return the position of a column, or explain why the name gives none."""
        if not isinstance(column, str):
            return column
        found = self._positions.get(name_key(column), [])
        found = [j for j in found if self.names[j] == column] or found
        if len(found) == 1:
            return found[0]
        if found:
            raise ValueError(f"{self.source} has {len(found)} columns named {quoted(column)}; rename one")
        shown = ", ".join(map(quoted, self.names[:20])) + (", ..." if len(self.names) > 20 else "")
        close = get_close_matches(column[:100], [name[:100] for name in self.names[:1000]], 1)
        hint = f"; did you mean {quoted(close[0])}?" if close else ""
        if len(self.names) == 1 and name_key(column) in name_key(self.names[0]):
            hint = "; if that is several columns, give the character between them with --separator"
        if all(map(numerals.looks_numeric, self.names)):
            hint = "; if the file has no header, use --no-header"
        raise ValueError(f"{self.source} has no column {quoted(column)}. Its columns are {shown}{hint}")

    def text(self, column: Key) -> list[str]:
        """Return a column's cells, with ``""`` for a blank."""
        labels, position = self.labels(column)
        return objects(labels)[position].tolist()

    def labels(self, column: Key) -> tuple[list[str], Array]:
        """Return a column's different cells in order of first appearance, and which of them each row has.

        Both are shared, so leave them unchanged.
        """
        return self.columns[self.find(column)].labels

    def numbers(self, column: Key) -> Array:
        """Return a column as an exact array. An error names the cell."""
        return self.scaled(column).exact()

    def matrix(self, columns: Sequence[Key]) -> Array:
        """Return some columns as an exact matrix."""
        return self.scaled(list(columns)).exact()

    def scaled(self, column: Key | list[Key], needed: Needed | None = None) -> Scaled:
        """Return a column, or a list of columns as a matrix, with decimals over a power of ten.

        A p-adic expansion with an O term must show the digits that are ``needed``.
        """
        if isinstance(column, list):
            return side_by_side([self.scaled(key, needed) for key in column])
        found = self.columns[self.find(column)]
        if found.stored.any() and not found.stored.all():  # Text and stored numbers are read apart.
            values = np.empty(len(self), object)
            for rows in (~found.stored, found.stored):
                values[rows] = self.select([column]).take(rows).scaled(0, needed).exact()
            return Scaled(narrowed(values))
        try:
            if not found.stored.any():
                plain = numerals.plain_numerals(found.cells, self.decimal_mark, self.point_is_usual)
                return numerals.parse_exact(plain, needed)
            numbers = found.numbers
            if self.sheet:
                numbers[abs(numbers) >= 10**SHEET_DIGITS] = np.nan  # So they are refused too.
            return scaled_array(numbers)
        except CellError as error:
            rounded = (
                f"{found.cells[error.row]} is stored as a float, so it has probably been rounded; "
                "store the number in full, in a column formatted as text"
            )
            problem = rounded if found.stored.any() else error.problem
            raise ValueError(f"{self.place(error.row, column)}: {problem}") from None

    def floats(self, column: Key) -> Array:
        """Return the numbers that the file stores as such, which may be rounded, with NaN for other cells."""
        found = self.columns[self.find(column)]
        values = np.full(len(self), np.nan)
        if found.stored.any():
            values[found.stored] = found.take(np.flatnonzero(found.stored)).numbers
        return np.where(np.isinf(values), np.nan, values)

    def blanks(self, column: Key) -> Array:
        """Return a mask of the rows in which a column is blank."""
        return self.columns[self.find(column)].blanks

    def place(self, row: int, column: Key | None = None) -> str:
        """Name a row, counted from 0, or a cell, as the user sees it in the file."""
        place = f"{self.source}, {self.line_word} {self.lines[row]}"
        if column is None:
            return place
        j = self.find(column)
        return f"{place}, column {quoted(self.names[j]) if self.names[j] else self.columns[j].place}"

    def select(self, columns: Sequence[Key]) -> Self:
        """Return these columns alone, in this order. Their numbers are read as in the whole table."""
        chosen = list(map(self.find, columns))
        return replace(self, names=[self.names[j] for j in chosen], columns=[self.columns[j] for j in chosen])

    def including(self, names: Sequence[str]) -> Self:
        """Make ordinary columns of those in the index that have these names."""
        keys = set(map(name_key, names))
        moved = {name: column for name, column in self.index.items() if name_key(name) in keys}
        index = {name: column for name, column in self.index.items() if name not in moved}
        columns = [*moved.values(), *self.columns]
        return replace(self, names=[*moved, *self.names], columns=columns, index=index)

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for j, name in enumerate(self.names):
            positions.setdefault(name_key(name), []).append(j)
        return positions


def read_table(path: Source, wanted: Sequence[str] = (), **options: Any) -> Table:
    """Read a file, a folder of Parquet files, or standard input for ``-``. See ``parse_table``."""
    return parse_table(path, source_name(path), wanted, **options)


def parse_table(
    data: bytes | Source,
    source: str,
    wanted: Sequence[str] = (),
    *,
    header: bool = True,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Table:
    """Read a path, or the bytes of a file, called ``source`` in messages. The content shows the format.

    Empty rows, and titles and comments above the table, are left out.

    Parameters
    ----------
    wanted
        Names of columns that the caller expects. They help to find the header, the separator and the sheet.
    header
        If false, the first row is data, and the columns are named ``c1``, ``c2``, ...
    separator
        Overrides the choice between tab, semicolon, comma and bar.
    decimal
        ``"point"`` or ``"comma"``, for numbers such as ``1,234`` that do not show which they use.
    sheet
        The sheet of a workbook.
    encoding
        The encoding of text that is not UTF-8 and has no byte-order mark, such as ``"windows-1252"``.
    """
    if decimal is not None and decimal not in numerals.DECIMAL_MARKS:
        raise ValueError(f"decimal must be 'point' or 'comma', got {decimal!r}")
    if separator is not None and (len(separator) != 1 or separator in '"\r\n-' or separator.isdigit()):
        raise ValueError(f"the separator must be one character, such as ';', got {separator!r}")
    if not isinstance(data, bytes) and (data == "-" or not os.path.isdir(data)):
        data = read_bytes(data)
    if not isinstance(data, bytes) or (data.startswith(b"PAR1") and b"\0" in data):
        from padicfit.io.parquet import read_parquet

        grid = read_parquet(data, source)
        header = True
    elif data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        from padicfit.io.workbook import read_workbook

        grid = read_workbook(data, source, wanted, header, sheet)
    else:
        if encoding or b"\r" in data or not data.isascii():
            data = decode_text(data, source, encoding).encode()
        grid = read_delimited(data, source, wanted, header, separator)
    return _table(grid, header, numerals.DECIMAL_MARKS.get(decimal or "")).including(wanted)


def _table(grid: Grid, header: bool, mark: str | None) -> Table:
    """Name a grid's columns, leave out the empty ones, and see what its cells say of the decimal mark."""
    if not len(grid):
        raise ValueError(f"{grid.source} has no rows below its header")
    headed = enumerate(zip(grid.names, grid.columns, strict=True), 1)
    found = [replace(column, heading=heading, place=place) for place, (heading, column) in headed]
    index = {column.heading.strip(): column for column in found if column.is_index}
    columns = [c for c in found if not c.is_index and (c.heading.strip() or not c.blanks.all())]
    names = [column.heading.strip() if header else f"c{column.place}" for column in columns]
    texts = [column.values for column in columns if column.values.type in TEXT_TYPES]
    if header and any(_TOTAL.fullmatch(str(values[-1])) for values in texts[:2]):
        last = f"{grid.source}, {grid.line_word} {grid.lines[-1]}"
        warnings.warn(f"{last} is read as data; if it holds totals, delete it", stacklevel=2)
    tops = (Column(values[:1000]).text for values in texts)
    shown = (numerals.shows_decimal_comma(top) for top in tops if contains(top, b","))
    commas = mark == "," if mark else any(shown)
    # In a workbook's text, or among semicolons, 1.234 may be an integer.
    is_usual = not commas and grid.separator != ";" and grid.sheet is None
    table = Table(**vars(grid), decimal_mark=mark, has_decimal_commas=commas, point_is_usual=is_usual)
    return replace(table, names=names, columns=columns, index=index)
