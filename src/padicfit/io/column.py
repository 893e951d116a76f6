"""The columns of a file, whatever its format."""

import math
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from padicfit.arithmetic.arrays import Array
from padicfit.io.arrow import TEXT, Texts, distinct, from_numpy, from_texts, joined, rewritten, to_numpy
from padicfit.limits import MAX_COLUMNS, MAX_MISSING_CELLS, MAX_ROWS, MAX_TABLE_CELLS, check_limit

_ERROR_VALUE = r"#(?:N/A|N/D|NV|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!|CALC!)"  # A formula failed.
_SAMPLE_ROWS = 500
_SHEET_LIMIT = 10**15  # A spreadsheet keeps 15 digits.


@dataclass(frozen=True, eq=False)
class Column:
    """A column as its file has it, so that it can be written back unchanged."""

    values: Any  # An Arrow array. From a workbook, it has the text that each cell shows.
    typed: bool = True  # False for CSV, in which text may be meant as a number.
    sheet_cells: Array | None = None  # A workbook's own cells, with their values and formats.
    pandas_entry: dict[str, Any] = field(default_factory=dict)  # What pandas noted of it in a Parquet file.

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Array) -> "Column":
        """Return the rows at these positions."""
        cells = None if self.sheet_cells is None else self.sheet_cells[rows]
        return replace(self, values=self.values.take(from_numpy(rows)), sheet_cells=cells)

    @property
    def text(self) -> Texts:
        """Each value as text."""
        kind = self.values.type
        if pa.types.is_dictionary(kind):
            return Column(self.values.dictionary_decode()).text
        if kind in (TEXT, pa.string()) or (self.holds_numbers and kind not in (pa.bool_(), pa.float16())):
            text = self.values.cast(TEXT)
            if text.null_count or pa.types.is_floating(kind):
                text = pc.if_else(self.values.is_null(nan_is_null=True), from_texts([""])[0], text)
            if self.holds_numbers and b"e" in joined(text).lower():
                text = rewritten(text, ".*[eE].*", lambda numeral: format(Decimal(numeral), "f"))
            return text
        return from_texts(list(map(_value_text, self.values.to_pylist())))

    @cached_property
    def cells(self) -> Texts:
        """The trimmed text, in which an error such as ``#N/A`` is a blank."""
        if not (others := joined(text := self.text).translate(None, b"0123456789-.")):
            return text  # Numerals need no trimmed copy.
        cells = pc.utf8_trim_whitespace(text)
        return rewritten(cells, _ERROR_VALUE, lambda _: "") if b"#" in others else cells

    @cached_property
    def labels(self) -> tuple[list[str], Array]:
        """The different ``cells``, with plain spaces for no-break ones, and which of them each row has."""
        encoded = self.text.dictionary_encode()
        labels, position = distinct(pc.replace_substring(Column(encoded.dictionary).cells, "\xa0", " "))
        return labels, position[to_numpy(encoded.indices)]

    @cached_property
    def sample(self) -> "Column":
        """Filled rows from all over the column, enough to tell what it holds."""
        rows = np.arange(0, len(self), len(self) // _SAMPLE_ROWS + 1)
        if (part := self.take(rows)).blanks.any():
            rows = np.flatnonzero(~self.blanks)
            part = self.take(rows[:: len(rows) // _SAMPLE_ROWS + 1])
        return part

    @property
    def holds_numbers(self) -> bool:
        """Whether the column's type is one of numbers or booleans."""
        kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
        return any(is_kind(self.values.type) for is_kind in kinds)

    @property
    def blanks(self) -> Array:
        """A mask of the rows without a value."""
        if self.holds_numbers:
            return to_numpy(self.values.is_null(nan_is_null=True))
        return to_numpy(pc.binary_length(self.cells)) == 0

    @property
    def stored(self) -> Array:
        """A mask of the rows that the file holds as numbers, not as text."""
        if self.sheet_cells is not None:
            return np.array([isinstance(cell.value, int | float) for cell in self.sheet_cells], bool)
        return ~self.blanks if self.holds_numbers else np.zeros(len(self), bool)

    def stored_numbers(self, exactly: bool) -> Any:
        """Return the numbers of the ``stored`` rows. ``exactly`` makes NaN of those too long for a sheet."""
        if self.sheet_cells is not None:
            numbers = np.array([cell.value for cell in self.sheet_cells[self.stored]], float)
            return np.where(exactly & (abs(numbers) >= _SHEET_LIMIT), math.nan, numbers)
        values = self.values.filter(from_numpy(self.stored))
        return values if pa.types.is_decimal(values.type) else to_numpy(values)


class Grid(NamedTuple):
    """What a reader finds in a file."""

    names: list[str]
    columns: list[Column]
    lines: Array  # On which each row starts, from 1.
    left_out: int = 0  # Titles and comments above the table.


def check_size(source: str, rows: int, columns: int, cells: int | None = None) -> None:
    """Refuse a table that is too large, or in which the ``cells`` that are there need too much padding."""
    check_limit(f"the number of rows in {source}", rows, MAX_ROWS)
    check_limit(f"the number of columns in {source}", columns, MAX_COLUMNS)
    check_limit(f"the number of cells in {source}", rows * columns, MAX_TABLE_CELLS)
    missing = 0 if cells is None else rows * columns - cells
    check_limit(f"the number of cells missing from short rows in {source}", missing, MAX_MISSING_CELLS)


def _value_text(value: Any) -> str:
    """Write a value that is neither text nor a machine number. A list is a path."""
    if isinstance(value, list):
        return " > ".join(name.replace(">", r"\>") for name in map(_value_text, value) if name)
    if isinstance(value, bytes):  # Some programs store text so.
        return value.decode(errors="backslashreplace")
    return "" if value is None or value != value else str(value)
