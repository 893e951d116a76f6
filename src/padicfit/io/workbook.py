"""Workbooks in the xlsx format, read as their cells are shown."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from datetime import datetime, time
from itertools import islice, zip_longest
from types import SimpleNamespace
from typing import Any
from xml.etree.ElementTree import iterparse

import numpy as np

from padicfit.arithmetic.arrays import objects
from padicfit.io.arrow import from_texts
from padicfit.io.column import Column, Grid, check_size
from padicfit.io.layout import SAMPLE_ROWS, first_row, name_key, row_naming
from padicfit.io.text import import_extra, reading
from padicfit.limits import MAX_FILE_BYTES, check_limit

_KIND = "an xlsx workbook"
_EMPTY = SimpleNamespace(value=None)  # Pads a short row.
_ESCAPE = re.compile("_x(00[01][0-9A-F]|005F|FFF[EF])_", re.I)  # Of a character that XML cannot hold.


def read_workbook(data: bytes, source: str, wanted: Sequence[str], header: bool, sheet: str | None) -> Grid:
    """Read the named sheet, or else the only one that has the wanted columns or has anything at all."""
    excel = import_extra("openpyxl", "xlsx", "reading a workbook").reader.excel
    with reading(source, _KIND):
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
    check_limit(f"the unpacked size in bytes of {source}", unpacked, MAX_FILE_BYTES)
    with warnings.catch_warnings(action="ignore"):
        with reading(source, _KIND):
            (book := excel.ExcelReader(io.BytesIO(data), read_only=True, data_only=True)).read()
        page = _chosen_page(book.wb.worksheets, source, wanted, sheet)
        with reading(source, _KIND):
            parts = {entry.name: link.target for entry, link in book.parser.find_sheets()}
            xml, settings = map(book.archive.read, (parts[page.title], book.parser.workbook_part_name))
            rows = dict(_rows(page))
    _check_formulas(xml, settings, source)
    if not (top := [(line, _texts(row)) for line, row in islice(rows.items(), SAMPLE_ROWS)]):
        raise ValueError(f"{source} is empty")
    start = first_row(top, wanted, header)
    lines = list(rows)[start + header :]
    _fill_merged(xml, {line: rows[line] for line in lines})
    names = top[start][1] if header else []
    body = [rows[line] for line in lines]
    width = max([len(names), *map(len, body)])
    check_size(source, len(body), width, sum(map(len, body)))
    columns = [
        Column(from_texts(list(map(_shown, cells))), sheet_cells=objects(cells))
        for _, *cells in zip_longest(range(width), *body, fillvalue=_EMPTY)
    ]
    return Grid(names + [""] * (width - len(names)), columns, np.array(lines, np.int64), start)


def _chosen_page(pages: list[Any], source: str, wanted: Sequence[str], sheet: str | None) -> Any:
    if sheet is not None:
        if not (named := [page for page in pages if name_key(page.title) == name_key(sheet)]):
            raise ValueError(
                f"{source} has no sheet {sheet!r}; its sheets are {[page.title for page in pages]}"
            )
        return next((page for page in named if page.title == sheet), named[0])
    visible = [page for page in pages if page.sheet_state == "visible"]
    with reading(source, _KIND):
        tops = {page: [(k, _texts(row)) for k, row in islice(_rows(page), SAMPLE_ROWS)] for page in visible}
    filled = [page for page in visible if tops[page]] or visible[:1]
    pages = [page for page in filled if row_naming(tops[page], wanted) is not None] or filled
    if len(pages) != 1:
        raise ValueError(f"{source} has the sheets {[page.title for page in pages]}; choose one with --sheet")
    return pages[0]


def _rows(page: Any) -> Iterator[tuple[int, list[Any]]]:
    """Yield the rows that are not empty, without the empty cells at their ends."""
    page.reset_dimensions()  # Some programs declare a wrong size.
    for line, cells in enumerate(page.iter_rows(), 1):
        row = list(cells)
        while row and (row[-1].value is None or (row[-1].data_type != "n" and not _shown(row[-1]).strip())):
            row.pop()
        if row:
            yield line, row


def _check_formulas(xml: bytes, settings: bytes, source: str) -> None:
    """Refuse formulas that were never calculated. Programs save no result for them, or 0 for all."""
    if not re.search(rb"<(?:\w+:)?f[\s>/]", xml):
        return
    results = {}
    for _, cell in iterparse(io.BytesIO(xml)):
        if cell.tag.endswith("}c") and cell.find("{*}f") is not None:
            is_text = cell.get("t") == "str" and cell.find("{*}v") is not None
            results[cell.get("r")] = cell.findtext("{*}v") or ("" if is_text else None)
        elif cell.tag.endswith("}row"):
            cell.clear()
    all_zero = set(results.values()) == {"0"} and re.search(rb'fullCalcOnLoad="(1|true)"', settings)
    for name, result in results.items():
        if result is None or all_zero:
            raise ValueError(
                f"{source}, cell {name}: the formula has never been calculated; open the workbook in a "
                "spreadsheet program, recalculate it and save it"
            )


def _fill_merged(xml: bytes, rows: dict[int, list[Any]]) -> None:
    """Give the value of a merged cell to each row that it covers."""
    from openpyxl.utils import range_boundaries

    last = max(rows, default=0)
    for area in re.findall(rb'mergeCell ref="([A-Z]{1,3}[0-9]+:[A-Z]{1,3}[0-9]+)"', xml):
        column, top, _, bottom = range_boundaries(area.decode())
        if len(rows.get(top, ())) >= column:
            for row in filter(None, map(rows.get, range(top + 1, min(bottom, last) + 1))):
                row += [_EMPTY] * (column - len(row))
                row[column - 1] = rows[top][column - 1]


def _texts(row: list[Any]) -> list[str]:
    return [_shown(cell).strip() for cell in row]


def _shown(cell: Any) -> str:
    """Return a cell's text, unrounded, with the zeros that a format like ``0000`` or ``00.00`` adds."""
    value = cell.value
    if isinstance(value, str):
        return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value) if "_x" in value else value
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    if type(value) not in (int, float):
        return "" if value is None else str(value)
    text = str(value) if type(value) is int else np.format_float_positional(value, trim="-")
    layout = cell.number_format.partition(";")[0]  # The section for positive numbers.
    if value >= 0 and (zeros := re.fullmatch(r"(0+)(?:\.(0+))?", layout)):
        whole, _, decimals = text.partition(".")
        return f"{whole.zfill(len(zeros[1]))}.{decimals.ljust(len(zeros[2] or ''), '0')}".rstrip(".")
    if text.isdigit() and re.fullmatch(r"0+(?:\\?-0+)+", layout):  # A code such as 01-1011.
        return text.zfill(layout.count("0"))
    return text
