"""The one reader of tables, for every command: CSV, TSV, xlsx and Parquet, from a file or standard input."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Any, Self

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import quoted
from padicfit.io.delimited import read_delimited
from padicfit.io.grid import Column
from padicfit.io.layout import name_key
from padicfit.io.numerals import (
    DECIMAL_MARKS,
    looks_numeric,
    mostly_numeric,
    parse_column,
    shows_decimal_comma,
)
from padicfit.io.text import Source, decode_text, read_bytes, source_name
from padicfit.limits import MAX_ROWS, check_limit

Key = str | int  # A column's name, or its position from 0.


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns of trimmed cells, which can be taken as text or as exact numbers."""

    source: str
    names: list[str]  # A column without a name has "".
    columns: list[Column]
    lines: Array  # Where each row starts in the file, from 1.
    line_word: str = "line"
    decimal_mark: str | None = None  # As the user gave it.
    point_is_usual: bool = True  # False for formats in which 1.234 may well be an integer.

    def __len__(self) -> int:
        return len(self.lines)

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
        shown = ", ".join(map(quoted, self.names[:20])) + ", ..." * (len(self.names) > 20)
        close = get_close_matches(column[:100], [name[:100] for name in self.names[:1000]], 1)
        hint = f"; did you mean {quoted(close[0])}?" if close else ""
        if all(looks_numeric(name) for name in self.names):
            hint = "; if the file has no header, use --no-header"
        raise ValueError(f"{self.source} has no column {quoted(column)}. Its columns are {shown}{hint}")

    def text(self, column: Key) -> list[str]:
        """Return a column's cells, with ``""`` for a blank. The list is shared, so leave it unchanged."""
        cells = self.columns[self.find(column)]
        return cells if isinstance(cells, list) else list(map(str, cells.tolist()))

    def numbers(self, column: Key) -> Array:
        """Return a column as an exact array. An error names the cell."""
        cells = self.columns[self.find(column)]
        if not isinstance(cells, list):
            return cells
        return parse_column(
            cells, lambda row: self.place(row, column), self.decimal_mark, self._expects_point
        )

    def matrix(self, columns: Sequence[Key]) -> Array:
        """Return some columns as an exact matrix."""
        return np.stack([self.numbers(column) for column in columns]).T

    def blanks(self, column: Key) -> Array:
        """Return a mask of the rows in which a column is blank."""
        cells = self.columns[self.find(column)]
        if not isinstance(cells, list) or "" not in cells:
            return np.zeros(len(self), bool)
        return np.array([not cell for cell in cells], bool)

    def is_numeric(self, column: Key) -> bool:
        """Tell whether at least half of a column's filled cells look like numbers.

        So a column of numbers with a typo still counts, and ``numbers`` then names the cell.
        """
        cells = self.columns[self.find(column)]
        return not isinstance(cells, list) or mostly_numeric(cells)

    def first_word(self, column: Key) -> int | None:
        """Return the first row whose cell is filled and does not look like a number."""
        cells = self.columns[self.find(column)]
        if not isinstance(cells, list):
            return None
        return next((row for row, cell in enumerate(cells) if cell and not looks_numeric(cell)), None)

    def place(self, row: int, column: Key | None = None) -> str:
        """Name a row, counted from 0, or a cell, as the user sees it in the file."""
        place = f"{self.source}, {self.line_word} {self.lines[row]}"
        if column is None:
            return place
        j = self.find(column)
        return f"{place}, column {quoted(self.names[j]) if self.names[j] else j + 1}"

    def take(self, rows: Any) -> Self:
        """Return some rows, given as positions, a mask or a slice."""
        chosen = np.arange(len(self))[rows]
        listed = chosen.tolist()
        columns = [[c[i] for i in listed] if isinstance(c, list) else c[chosen] for c in self.columns]
        return replace(self, columns=columns, lines=self.lines[chosen])

    def first_row(self) -> list[str]:
        """Return the cells of the first row."""
        return [str(cells[0]) for cells in self.columns]

    def with_header(self) -> Self:
        """Make the first row the header, in a table that was read without one."""
        return replace(self.take(slice(1, None)), names=self.first_row())

    def _expects_point(self) -> bool:
        return self.point_is_usual and not self._has_decimal_commas

    @cached_property
    def _has_decimal_commas(self) -> bool:
        return any(isinstance(cells, list) and shows_decimal_comma(cells) for cells in self.columns)

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for j, name in enumerate(self.names):
            positions.setdefault(name_key(name), []).append(j)
        return positions


def read_table(path: Source, wanted: Sequence[str] = (), **options: Any) -> Table:
    """Read a table from a file, or from standard input for ``-``, with the options of ``parse_table``."""
    return parse_table(read_bytes(path), source_name(path), wanted, **options)


def parse_table(
    data: bytes,
    source: str,
    wanted: Sequence[str] = (),
    *,
    header: bool = True,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Read the bytes of a file, called ``source`` in messages. The content shows the format.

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
    """
    if decimal is not None and decimal not in DECIMAL_MARKS:
        raise ValueError(f"decimal must be 'point' or 'comma', got {decimal!r}")
    if separator is not None and (len(separator) != 1 or separator in '"\r\n-' or separator.isdigit()):
        raise ValueError(f"the separator must be one character, such as ';', got {separator!r}")
    is_workbook, is_parquet = data.startswith(b"PK\3\4"), data[:4] == b"PAR1" and b"\0" in data[-8:]
    if is_workbook or is_parquet:
        from padicfit.io.binary import read_parquet, read_workbook

        grid = (
            read_parquet(data, source) if is_parquet else read_workbook(data, source, wanted, header, sheet)
        )
    else:
        if len(data) > MAX_ROWS:
            check_limit(f"the number of lines in {source}", data.count(b"\n") - 1, MAX_ROWS)
        grid, separator = read_delimited(decode_text(data, source), source, wanted, header, separator)
    if not len(grid.lines):
        raise ValueError(f"{source} has no rows below its header")
    kept = [
        j
        for j, cells in enumerate(grid.columns)
        if grid.names[j] or not isinstance(cells, list) or any(cells)
    ]
    names = [grid.names[j] if header or is_parquet else f"c{j + 1}" for j in kept]
    return Table(
        source,
        names,
        [grid.columns[j] for j in kept],
        grid.lines,
        line_word="row" if is_workbook or is_parquet else "line",
        decimal_mark=DECIMAL_MARKS[decimal] if decimal else None,
        point_is_usual=not is_workbook and separator != ";",
    )
