"""Workbooks in the xlsx and xls formats, read as their cells are shown."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from itertools import islice, zip_longest
from operator import eq, ge, gt, le, lt, ne
from typing import NamedTuple
from xml.etree.ElementTree import iterparse

import numpy as np
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import is_timedelta_format
from openpyxl.utils import range_boundaries
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel
from openpyxl.xml.constants import ARC_STYLE

from padicfit.arithmetic.arrays import objects
from padicfit.io.arrow import from_texts
from padicfit.io.column import Column, Grid, Sheet, check_size
from padicfit.io.layout import SAMPLE_ROWS, first_row, name_key, row_naming
from padicfit.io.text import reading
from padicfit.limits import MAX_FILE_BYTES, check_limit

_XLSX = "an xlsx workbook"
_ESCAPE = re.compile("_x(00[01][0-9A-F]|005F|FFF[EF])_", re.I)  # Of a character that XML cannot hold.
_EXTRAS = {"formulas": b"f", "comments": b"legacyDrawing", "links": b"hyperlink", "drawings": b"drawing"}
_COMPARISONS = {"<": lt, "<=": le, ">": gt, ">=": ge, "=": eq, "<>": ne}


class Cell(NamedTuple):
    """What we use of a cell. Those of openpyxl have the same fields."""

    value: str | float | date | time | timedelta | None = None
    number_format: str = "General"
    data_type: str = "n"


Row = list[Cell]
_EMPTY = Cell()  # Pads a short row.


def read_xlsx(data: bytes, source: str, wanted: Sequence[str], header: bool, title: str | None) -> Grid:
    """Read the sheet with this title, or else the only one that has the wanted columns or anything at all."""
    with reading(source, _XLSX):
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
    check_limit(f"the unpacked size in bytes of {source}", unpacked, MAX_FILE_BYTES)
    with warnings.catch_warnings(action="ignore"):
        with reading(source, _XLSX):
            (book := ExcelReader(io.BytesIO(data), read_only=True, data_only=True)).read()
            settings = book.archive.read(book.parser.workbook_part_name)
        if b"purl.oclc.org/ooxml/spreadsheetml" in settings:
            raise ValueError(
                f"{source} is in the format Strict Open XML; save it as an Excel Workbook (xlsx)"
            )
        for page in book.wb.worksheets:
            page.reset_dimensions()  # Some programs declare a wrong size.
        with reading(source, _XLSX):
            tops = {page.title: _top(page.iter_rows()) for page in book.wb if page.sheet_state == "visible"}
        title = _chosen_title([page.title for page in book.wb], tops, source, wanted, title)
        with reading(source, _XLSX):
            part = next(link.target for entry, link in book.parser.find_sheets() if entry.name == title)
            xml, rows = book.archive.read(part), dict(_filled(book.wb[title].iter_rows()))
    extras = [name for name, tag in _EXTRAS.items() if re.search(rb"<(?:\w+:)?%b[\s>/]" % tag, xml)]
    if "formulas" in extras:
        _check_formulas(xml, settings, source)
    if len(book.wb.sheetnames) > 1:
        extras.append("other sheets")
    areas = re.findall(rb'mergeCell ref="([A-Z]{1,3}[0-9]+:[A-Z]{1,3}[0-9]+)"', xml)
    sheet = Sheet(title, extras, _hidden(xml, b"row"), _hidden(xml, b"col"))
    if ARC_STYLE in book.valid_files and re.search(rb"(?s)fills>.*cellXfs>", book.archive.read(ARC_STYLE)):
        sheet = sheet._replace(package=data, book_part=book.parser.workbook_part_name, part=part)
    return _grid(rows, [range_boundaries(area.decode()) for area in areas], sheet, source, wanted, header)


def read_xls(data: bytes, source: str, wanted: Sequence[str], header: bool, title: str | None) -> Grid:
    """Read a workbook of Excel 97 to 2003, as ``read_xlsx`` does."""
    import xlrd

    def converted(cell: xlrd.sheet.Cell) -> Cell:
        value, layout = cell.value, book.format_map[book.xf_list[cell.xf_index].format_key].format_str
        if cell.ctype == xlrd.XL_CELL_DATE:
            value = from_excel(
                value, MAC_EPOCH if book.datemode else WINDOWS_EPOCH, is_timedelta_format(layout)
            )
        elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
            value = bool(value)
        elif cell.ctype == xlrd.XL_CELL_ERROR:
            value = xlrd.error_text_from_code[value]
        return _EMPTY if value == "" else Cell(value, layout or "General")

    def cells(page: xlrd.sheet.Sheet) -> Iterator[Iterable[Cell]]:
        return (map(converted, row) for row in page.get_rows())

    kind = "an xls workbook without a password"
    with reading(source, kind):
        book = xlrd.open_workbook(
            None, io.StringIO(), file_contents=data, formatting_info=True, ragged_rows=True
        )
        tops = {page.name: _top(cells(page)) for page in book if not page.visibility}
    page = book.sheet_by_name(_chosen_title(book.sheet_names(), tops, source, wanted, title))
    with reading(source, kind):
        rows = dict(_filled(cells(page)))
    extras = {"comments": page.cell_note_map, "links": page.hyperlink_list, "other sheets": book.nsheets > 1}
    lines, places = (
        {k + 1 for k in found if found[k].hidden} for found in (page.rowinfo_map, page.colinfo_map)
    )
    sheet = Sheet(page.name, [*filter(extras.get, extras), "any formulas"], lines, places)
    merged = [(left + 1, top + 1, right, bottom) for top, bottom, left, right in page.merged_cells]
    return _grid(rows, merged, sheet, source, wanted, header)


def _grid(
    rows: dict[int, Row],
    merged: list[tuple[int, int, int, int]],
    sheet: Sheet,
    source: str,
    wanted: Sequence[str],
    header: bool,
) -> Grid:
    """Find the table in a sheet's rows. A ``merged`` cell gives its value to each row that it covers."""
    if not (top := [(line, _texts(row)) for line, row in islice(rows.items(), SAMPLE_ROWS)]):
        raise ValueError(f"{source} is empty")
    start = first_row(top, wanted, header)
    names = list(map(_shown, rows[top[start][0]])) if header else []
    body = dict(islice(rows.items(), start + header, None))
    for column, first, _, last in merged:
        if len(body.get(first, ())) >= column:
            for row in filter(None, map(body.get, range(first + 1, min(last, next(reversed(rows))) + 1))):
                row += [_EMPTY] * (column - len(row))
                row[column - 1] = body[first][column - 1]
    width = max([len(names), *map(len, body.values())])
    check_size(source, len(body), width, sum(map(len, body.values())))
    columns = [
        Column(from_texts(list(map(_shown, cells))), sheet_cells=objects(cells))
        for _, *cells in zip_longest([_EMPTY] * width, *body.values(), fillvalue=_EMPTY)
    ]
    sheet = sheet._replace(header_line=top[start][0] if header else 0, width=width)
    return Grid(
        names + [""] * (width - len(names)), columns, np.array(list(body), np.int64), start, sheet=sheet
    )


def _chosen_title(
    titles: list[str],
    tops: dict[str, list[tuple[int, list[str]]]],
    source: str,
    wanted: Sequence[str],
    given: str | None,
) -> str:
    """Choose a sheet by its title, or else by ``tops``, the first rows of each that is visible."""
    if given is not None:
        if not (named := [title for title in titles if name_key(title) == name_key(given)]):
            raise ValueError(f"{source} has no sheet {given!r}; its sheets are {titles}")
        return given if given in named else named[0]
    filled = [title for title, top in tops.items() if top] or list(tops)[:1]
    titles = [title for title in filled if row_naming(tops[title], wanted) is not None] or filled or titles
    if len(titles) != 1:
        raise ValueError(f"{source} has the sheets {titles}; choose one with --sheet")
    return titles[0]


def _top(rows: Iterable[Iterable[Cell]]) -> list[tuple[int, list[str]]]:
    return [(line, _texts(row)) for line, row in islice(_filled(rows), SAMPLE_ROWS)]


def _filled(rows: Iterable[Iterable[Cell]]) -> Iterator[tuple[int, Row]]:
    """Yield the rows that show something, without the empty cells at their ends."""
    for line, cells in enumerate(rows, 1):
        row = list(cells)
        while row and row[-1].value is None and row[-1].data_type == "n":  # A formula may give no text.
            row.pop()
        if any(cell.value is not None and str(cell.value).strip() for cell in row):
            yield line, row


def _hidden(xml: bytes, tag: bytes) -> set[int]:
    """Return the numbers of the hidden rows or columns."""
    found: set[int] = set()
    for element in (
        re.findall(rb'<(?:\w+:)?%b( [^>]*hidden="[1t][^>]*)' % tag, xml) if b"hidden" in xml else ()
    ):
        if numbers := list(map(int, re.findall(rb' (?:r|min|max)="(\d{1,7})"', element))):
            found.update(range(min(numbers), max(numbers) + 1))
    return found


def _check_formulas(xml: bytes, settings: bytes, source: str) -> None:
    """Refuse formulas that were never calculated. Programs save no result for them, or 0 for all."""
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


def _texts(row: Row) -> list[str]:
    return [_shown(cell).strip() for cell in row]


def _shown(cell: Cell) -> str:
    """Return a cell's text, unrounded, with what a format of codes such as ``0000`` or ``00.00`` adds."""
    value = cell.value
    if isinstance(value, str):
        is_escaped = "_x" in value and not isinstance(cell, Cell)  # Only xlsx has escapes.
        return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value) if is_escaped else value
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    if isinstance(value, datetime | time):
        return str(value).removesuffix("000")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    text = str(value) if isinstance(value, int) else np.format_float_positional(value, trim="-")
    for sign, bound, layout, places in _sections(cell.number_format):
        if not sign or _COMPARISONS[sign](value, float(bound)):
            return _laid_out(text, layout, places) if layout else text
    return text


@lru_cache
def _sections(number_format: str) -> list[tuple[str, str, str, int]]:
    """Return each section's comparison and bound, its layout if that is of zeros, and its places."""
    found = []
    for section in number_format.split(";"):
        condition = re.search(r"\[(<>|[<>]=?|=)(-?\d+(?:\.\d+)?)\]", section)
        bare = re.sub(r"\[.*?\]|[_*].", "", section)  # Colours and padding show no text.
        whole, decimals = re.findall(r"(?s)^(.*?)(?:(?<=0)\.(0+))?$", bare)[0]
        layout = re.sub(r'["\\]', "", whole).strip()
        is_code = re.fullmatch(r"(?:[A-Z]+-?0)?0+(?:[-. /]0+)*", layout)
        sign, bound = condition.groups() if condition else ("", "")
        found.append((sign, bound, layout if is_code else "", len(decimals)))
    return found


def _laid_out(numeral: str, layout: str, places: int) -> str:
    """Put a numeral's digits in place of a layout's zeros.

    >>> _laid_out("111", "00.00", 0), _laid_out("12345", "00-00", 0), _laid_out("-1.5", "0", 2)
    ('01.11', '123-45', '-1.50')
    """
    sign = "-" if numeral.startswith("-") else ""
    whole, _, decimals = numeral.removeprefix(sign).partition(".")
    if decimals and not layout.isdigit():
        return numeral
    digits = whole.zfill(zeros := layout.count("0"))
    first = len(digits) - zeros + 1  # The first zero stands for any further digits too.
    shown = layout.replace("0", "{}").format(digits[:first], *digits[first:])
    return f"{sign}{shown}.{decimals.ljust(places, '0')}".rstrip(".")
