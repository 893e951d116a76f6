"""Columns to the cells of a workbook: the user's own where there is one, and else an empty one."""

import io
import re
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import partial
from itertools import repeat
from typing import IO

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.compute as pc
from openpyxl.utils.datetime import to_excel

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import quoted
from padicfit.io.arrow import to_numpy
from padicfit.io.column import SHEET_DIGITS, Column, Sheet, check_cell_lengths, check_sheet_size
from padicfit.io.sheet_editor import Entry, SheetEditor
from padicfit.io.table import Table

_SHORT_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,10}")  # A spreadsheet shows these in full.
_TIME_FORMATS = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd h:mm:ss", time: "h:mm:ss", timedelta: "[h]:mm:ss"}
_FIRST_DAY = 61  # Before 1 March 1900, spreadsheets disagree on which day a number means.
_WIDEST = 60  # In characters.


def write_workbook(
    stream: IO[bytes],
    columns: dict[int, tuple[str, Column]],
    like: Table | None,
    marks: Mapping[int, Array] | None,
    code_columns: Collection[int],
) -> None:
    """Write named columns, ready for review. ``marks`` and ``code_columns`` refer to their keys."""
    if like is not None and like.sheet is not None and like.sheet.is_editable:
        sheet, lines = like.sheet, like.lines
        kept = {column.place for _, column in columns.values()}
        freed = [column.place for column in like.columns if column.place not in kept]
        new = [key for key, (_, column) in columns.items() if not column.place]
        places = {key: column.place for key, (_, column) in columns.items()}
        places.update(zip(new, _free_places(freed, len(new), sheet.width), strict=True))
        before = {column.place: column.heading for column in like.columns if column.place in freed}
        if "formulas" in sheet.extras and not before.items() <= {(places[k], columns[k][0]) for k in new}:
            warnings.warn("the added columns have moved, so check any formula that reads them", stacklevel=2)
    else:
        lines = np.arange(max(len(column) for _, column in columns.values())) + 2
        places = {key: place for place, key in enumerate(columns, 1)}
        sheet, freed, new = _empty_sheet(), [], list(columns)
        if like is not None and like.sheet is not None:
            hidden = {
                places[k] for k, (_, column) in columns.items() if column.place in like.sheet.hidden_places
            }
            is_hidden = np.isin(like.lines, list(like.sheet.hidden_lines))
            sheet = sheet._replace(hidden_lines=set(lines[is_hidden].tolist()), hidden_places=hidden)
    check_sheet_size(int(lines.max(initial=1)), max(places.values()))
    editor = SheetEditor(sheet, lines.tolist())
    for place in set(freed) - set(places.values()):
        editor.put_column(place, "", repeat(None))
    for key, (name, column) in columns.items():
        if key in new:
            check_cell_lengths(column.text, partial("row {1} of column {0}, from 0".format, quoted(name)))
            editor.put_column(places[key], name, _entries(column, key in code_columns))
        lengths = to_numpy(pc.utf8_length(column.sample.text)).tolist()
        width = (
            max(len(name) + 2, np.percentile(lengths or [0], 95), 7) + 2
        )  # The filter's button needs room.
        editor.format_column(places[key], min(int(width), _WIDEST), as_text=key in code_columns)
    if marks is not None:
        editor.mark({(line, places[key]) for key, rows in marks.items() for line in lines[rows].tolist()})
    editor.save(stream)


def _free_places(freed: list[int], count: int, width: int) -> list[int]:
    """Put new columns where the replaced ones stood, or else at the end. No other column may move."""
    if count <= len(freed):
        return freed[:count]
    while width in freed:
        width -= 1
    return list(range(width + 1, width + 1 + count))


def _empty_sheet() -> Sheet:
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"].font = openpyxl.styles.Font(
        name="Calibri", size=11, bold=True
    )  # The header follows it.
    book.save(stream)
    return Sheet(
        book.active.title, [], set(), set(), 1, 0, stream.getvalue(), book.path[1:], book.active.path[1:]
    )


def _entries(column: Column, as_text: bool) -> Iterator[Entry | None]:
    """Give each cell the type of its column, unless a spreadsheet would then show or keep something else."""
    texts = column.text.to_pylist()
    if as_text:
        return (Entry(text) for text in texts)
    if column.sheet_cells is not None:
        return map(_copied, column.sheet_cells, texts)
    kind = column.typed_values().type
    is_computed = not (column.typed or column.place)  # Exact numbers, of which some may be fractions.
    return map(partial(_entry, kind, is_computed), texts)


def _entry(kind: pa.DataType, is_computed: bool, text: str) -> Entry | None:
    if not text:
        return None
    if (is_computed or pa.types.is_integer(kind)) and _SHORT_INTEGER.fullmatch(text):
        return Entry(text, "n", "General")
    if pa.types.is_floating(kind) and text not in ("inf", "-inf", "-0"):
        return Entry(text, "n", "General")
    if pa.types.is_decimal(kind) and len(text.replace(".", "").lstrip("-0")) <= SHEET_DIGITS:
        return Entry(text, "n", f"0.{'0' * kind.scale}".rstrip("."))
    if pa.types.is_boolean(kind):
        return Entry(str(int(text == "True")), "b", "General")
    if pa.types.is_temporal(kind) and not re.search(
        r"\.\d{3}0*[1-9]|:.*[+-]", text
    ):  # No zone or microseconds.
        with suppress(ValueError):  # The year is past 9999.
            return _timed(_parsed_time(kind, text), text)
    return Entry(text)


def _parsed_time(kind: pa.DataType, text: str) -> date | time | timedelta:
    if pa.types.is_duration(kind):
        *days, clock = text.split()
        hours, minutes, seconds = map(float, clock.split(":"))
        return timedelta(int(days[0]) if days else 0, seconds, minutes=minutes, hours=hours)
    return (date if pa.types.is_date(kind) else time if pa.types.is_time(kind) else datetime).fromisoformat(
        text
    )


def _timed(value: date | time | timedelta | None, text: str, number_format: str = "") -> Entry | None:
    if value is None:
        return None
    if to_excel(value) < (_FIRST_DAY if isinstance(value, date) else 0):
        return Entry(text)
    return Entry(repr(to_excel(value)), "n", number_format or _TIME_FORMATS[type(value)])


def _copied(cell: openpyxl.cell.Cell, text: str) -> Entry | None:
    if isinstance(cell.value, str):
        return Entry(text)
    if isinstance(cell.value, int | float):
        return Entry(repr(cell.value + 0), "b" if isinstance(cell.value, bool) else "n", cell.number_format)
    return _timed(cell.value, text, cell.number_format)
