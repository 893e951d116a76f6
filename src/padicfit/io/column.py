"""The columns of a file, whatever its format."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from itertools import islice
from numbers import Rational
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.types import is_decimal, is_floating, is_integer, is_temporal

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import number_text
from padicfit.io import arrow
from padicfit.io.arrow import TEXT, Texts, contains, from_numpy, from_texts, joined, rewritten, to_numpy
from padicfit.limits import MAX_COLUMNS, MAX_MISSING_CELLS, MAX_ROWS, MAX_TABLE_CELLS, check_limit

SHEET_DIGITS = 15  # A spreadsheet keeps no more.
UNNAMED_INDEX = "__index_level_"  # How the name starts under which pandas stores such an index.

_NUMERAL = r"|-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]{1,18})?"
_ERROR_VALUE = r"#(?:N/A|N/D|NV|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!|CALC!)"  # A formula failed.
# No needless zeros after the seconds, and an offset such as +01:00.
_TIME_SPELLING = {r"(\.\d*[1-9])0*|\.0+": r"\1", "Z$": "+0000", r"(:.*[+-]\d\d)(\d\d)$": r"\1:\2"}
_SAMPLE_ROWS = 500


@dataclass(frozen=True, eq=False)
class Column:
    """A column as its file has it, so that it can be written back unchanged."""

    values: pa.Array  # From a workbook, it has the text that each cell shows.
    typed: bool = True  # False for CSV, in which text may be meant as a number.
    sheet_cells: Array | None = None  # A workbook's own cells, with their values and formats.
    is_index: bool = False  # Whether pandas stored it as its index.
    heading: str = ""  # Its name as the file spells it.
    place: int = 0  # Its position in the file, from 1. A column that we made has 0.
    is_code: bool = False  # Whether a workbook is to format it as text.
    marked: set[int] | None = None  # The rows that a workbook is to highlight, in place of earlier ones.

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Array) -> "Column":
        """Return the rows at these positions."""
        cells = None if self.sheet_cells is None else self.sheet_cells[rows]
        return replace(self, values=self.values.take(from_numpy(rows)), sheet_cells=cells)

    @property
    def text(self) -> Texts:
        """Each value as text. A list is a path, in which a gap keeps its place."""
        kind = self.values.type
        if kind == TEXT and not self.values.null_count:
            return self.values
        if pa.types.is_dictionary(kind):
            return Column(self.values.dictionary_decode()).text
        if pa.types.is_duration(kind):
            counts = self.values.cast(pa.int64()).to_pylist()
            return from_texts(["" if count is None else _duration_text(count, kind.unit) for count in counts])
        if isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
            names = iter(pc.replace_substring(Column(self.values.flatten()).text, ">", r"\>").to_pylist())
            paths = (list(islice(names, size or 0)) for size in pc.list_value_length(self.values).to_pylist())
            return from_texts([" > ".join(path) if any(path) else "" for path in paths])
        is_number = self.holds_numbers and kind not in (pa.bool_(), pa.float16())
        if not (is_number or kind in arrow.TEXT_TYPES or is_temporal(kind)):
            return from_texts(list(map(value_text, self.values.to_pylist())))
        text = self.values.cast(TEXT)  # Unlike Python, Arrow has nanoseconds and years past 9999.
        if text.null_count or is_floating(kind):
            text = pc.if_else(self.values.is_null(nan_is_null=True), from_texts([""])[0], text)
        if is_temporal(kind):
            for pattern, replacement in _TIME_SPELLING.items():
                text = pc.replace_substring_regex(text, pattern, replacement)
        if is_number and b"e" in joined(text).lower():
            return rewritten(text, ".*[eE].*", lambda numeral: format(Decimal(numeral), "f"))
        return text

    @cached_property
    def cells(self) -> Texts:
        """The trimmed text, in which an error such as ``#N/A`` is a blank."""
        text = self.text
        if not contains(text, b" ") and not joined(text).translate(None, b"0123456789-."):
            return text  # Numerals need no trimming.
        trimmed = pc.utf8_trim_whitespace(text)
        trimmed = text if trimmed.equals(text) else trimmed  # One copy is enough to keep.
        return rewritten(trimmed, _ERROR_VALUE, lambda _: "") if contains(trimmed, b"#") else trimmed

    @cached_property
    def labels(self) -> tuple[list[str], Array]:
        """The different ``cells``, with plain spaces for no-break ones, and which of them each row has."""
        if contains(self.cells, b"\xa0"):
            return arrow.distinct(pc.replace_substring(self.cells, "\xa0", " "))
        return arrow.distinct(self.cells)

    @cached_property
    def sample(self) -> "Column":
        """Filled rows from all over the column, enough to tell what it holds."""
        rows = np.flatnonzero(~self.blanks)
        return self.take(rows[:: len(rows) // _SAMPLE_ROWS + 1])

    @property
    def holds_numbers(self) -> bool:
        """Whether the column's type is one of numbers or booleans."""
        kind = self.values.type
        return kind == pa.bool_() or is_integer(kind) or is_floating(kind) or is_decimal(kind)

    @property
    def blanks(self) -> Array:
        """A mask of the rows without a value."""
        if self.holds_numbers:
            return to_numpy(self.values.is_null(nan_is_null=True))
        return to_numpy(pc.binary_length(self.cells)) == 0

    @cached_property
    def stored(self) -> Array:
        """A mask of the rows that the file holds as numbers, not as text."""
        if self.sheet_cells is not None:
            return np.array([isinstance(cell.value, int | float) for cell in self.sheet_cells], bool)
        return ~self.blanks if self.holds_numbers else np.zeros(len(self), bool)

    @property
    def numbers(self) -> Array | pa.Decimal128Array:
        """The values of a column in which every row is ``stored``."""
        if self.sheet_cells is not None:
            return np.array([cell.value for cell in self.sheet_cells], float)
        return self.values if is_decimal(self.values.type) else to_numpy(self.values)

    def typed_values(self) -> pa.Array:
        """Return the column in the type that all its cells have, or as text if a type would respell one."""
        if self.typed and self.sheet_cells is None:
            return self.values
        text = self.text
        saved = [] if self.sheet_cells is None else [cell.value for cell in self.sheet_cells]
        kinds = set(map(type, saved)) - {type(None)}
        if len(kinds) == 1 and kinds <= {bool, datetime, time, timedelta}:
            values = pa.array(saved)
            return values.cast(pa.date32()) if datetime in kinds and not contains(text, b":") else values
        lengths = to_numpy(pc.binary_length(text))
        filled = pc.if_else(from_numpy(lengths == 0), pa.nulls(len(text), TEXT), text)
        if kinds <= {int, float} and all(arrow.matches(part, _NUMERAL).all() for part in (text[:100], text)):
            points = to_numpy(pc.find_substring(text, "."))
            places = set((lengths - points - 1)[points >= 0].tolist())
            if self.typed or places != {3}:  # As text, 1.234 may mean 1234.
                for kind in (pa.decimal128(38, max(places)), pa.float64()) if places else (pa.int64(),):
                    if Column(filled.cast(kind)).text.equals(text):
                        return filled.cast(kind)
        return filled.cast(pa.string())


class Sheet(NamedTuple):
    """Where a table stands in its workbook, and what else is there."""

    title: str
    extras: list[str]  # What a plain table lacks, such as "comments".
    hidden_lines: set[int]
    hidden_places: set[int]
    package: bytes = b""  # The xlsx file, if columns can be added to it. That takes a header.
    book_part: str = ""  # The names of the workbook and the sheet within that zip file.
    part: str = ""
    header_line: int = 1
    width: int = 0


@dataclass(frozen=True, eq=False)
class Grid:
    """What a reader finds in a file."""

    source: str
    names: list[str]  # A column without a name has "".
    columns: list[Column]
    lines: Array  # Where each row starts in the file, from 1.
    line_word: str = "line"  # What a message calls that place.
    left_out: int = 0  # The lines of titles and comments above the table.
    separator: str = ""  # Of a text file with several columns.
    sheet: Sheet | None = None
    metadata: dict[bytes, bytes] = field(default_factory=dict)  # Of a Parquet file.

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Array | Sequence[int] | slice) -> Self:
        """Return some rows, given as positions, a mask or a slice."""
        chosen = np.arange(len(self))[rows]
        if np.array_equal(chosen, np.arange(len(self))):
            return self
        return replace(self, columns=[c.take(chosen) for c in self.columns], lines=self.lines[chosen])


def check_size(source: str, rows: int, columns: int, cells: int | None = None) -> None:
    """Refuse a table that is too large, or in which the ``cells`` that are there need too much padding."""
    check_limit(f"the number of rows in {source}", rows, MAX_ROWS)
    check_limit(f"the number of columns in {source}", columns, MAX_COLUMNS)
    check_limit(f"the number of cells in {source}", rows * columns, MAX_TABLE_CELLS)
    missing = 0 if cells is None else rows * columns - cells
    check_limit(f"the number of cells missing from short rows in {source}", missing, MAX_MISSING_CELLS)


def _duration_text(count: int, unit: str) -> str:
    digits = {"s": 0, "ms": 3, "us": 6, "ns": 9}[unit]
    seconds, rest = divmod(count, 10**digits)
    return f"{timedelta(seconds=seconds)}.{rest:0{digits}}" if rest else str(timedelta(seconds=seconds))


def value_text(value: object) -> str:
    """Write any value, with an exact number in full."""
    if isinstance(value, bytes):  # Some programs store text so.
        return value.decode(errors="backslashreplace")
    if type(value) is not str and isinstance(value, Rational) and not isinstance(value, bool):
        return number_text(value)
    return "" if value is None or value != value else str(value)
