"""Workbooks in the xlsx and xls formats, read as their cells are shown."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from itertools import islice, zip_longest
from typing import NamedTuple

import numpy as np
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import is_timedelta_format
from openpyxl.utils import range_boundaries
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel
from openpyxl.xml.constants import ARC_STYLE

from padicfit.arithmetic.arrays import objects
from padicfit.errors import SeveralSheetsError
from padicfit.io.arrow import from_texts
from padicfit.io.column import Column, Grid, Sheet, check_size
from padicfit.io.layout import SAMPLE_ROWS, Rows, first_row, name_key, row_naming
from padicfit.io.text import reading
from padicfit.limits import MAX_FILE_BYTES, check_limit

_ESCAPE = re.compile("_x(00[01][0-9A-F]|005F|FFF[EF])_", re.I)  # Of a character that XML cannot hold.
_EXTRAS = {"formulas": b"f", "comments": b"legacyDrawing", "links": b"hyperlink", "drawings": b"drawing"}


class Cell(NamedTuple):
    """What we use of a cell. Those of openpyxl have the same fields."""

    value: str | float | date | time | timedelta | None = None
    number_format: str = "General"
    data_type: str = "n"


Lines = dict[int, list[Cell]]  # The rows that show something, by their numbers.
Pages = dict[str, Iterable[Iterable[Cell]]]  # The rows of each sheet, by its title.
Found = tuple[Sheet, Lines, Sequence[Sequence[int]]]  # Merged cells are (left, top, right, bottom).


def read_workbook(data: bytes, source: str, wanted: Sequence[str], header: bool, title: str | None) -> Grid:
    """Read the sheet with this title, or else the only one that has the wanted columns or anything at all."""
    with warnings.catch_warnings(action="ignore"):
        sheet, rows, merged = (_xlsx if data.startswith(b"PK") else _xls)(data, source, wanted, title)
    start = first_row(_top(rows), wanted, header, source)
    header_line = list(rows)[start]
    names = list(map(_shown, rows[header_line])) if header else []
    body = dict(islice(rows.items(), start + header, None))
    for column, first, _, last in merged:  # Such a cell gives its value to each row that it covers.
        if len(body.get(first, ())) >= column:
            for row in filter(None, map(body.get, range(first + 1, min(last, next(reversed(rows))) + 1))):
                row += [Cell()] * (column - len(row))
                row[column - 1] = body[first][column - 1]
    width = max([len(names), *map(len, body.values())])
    check_size(source, len(body), width, sum(map(len, body.values())))
    columns = [
        Column(from_texts(list(map(_shown, cells))), sheet_cells=objects(cells))
        for _, *cells in zip_longest([Cell()] * width, *body.values(), fillvalue=Cell())
    ]
    sheet = sheet._replace(header_line=header_line, width=width, package=sheet.package if header else b"")
    names += [""] * (width - len(names))
    return Grid(source, names, columns, np.fromiter(body, np.int64), "row", start, sheet=sheet)


def _xlsx(data: bytes, source: str, wanted: Sequence[str], title: str | None) -> Found:
    """Return the chosen sheet, its rows and its merged cells."""
    with reading(source, "an xlsx workbook"):
        book = ExcelReader(io.BytesIO(data), read_only=True, data_only=True)
        unpacked = sum(part.file_size for part in book.archive.infolist())
        check_limit("its unpacked size in bytes", unpacked, MAX_FILE_BYTES)
        book.read()
        settings = book.archive.read(book.parser.workbook_part_name)
        if b"purl.oclc.org/ooxml/sp" in settings:
            raise ValueError("it is in the format Strict Open XML; save it as an Excel Workbook (xlsx)")
    for page in book.wb:
        page.reset_dimensions()  # Some programs declare a wrong size.
    visible = [page.title for page in book.wb if page.sheet_state == "visible"]
    title, rows = _chosen({page.title: page.iter_rows() for page in book.wb}, visible, source, wanted, title)
    part = next(link.target for entry, link in book.parser.find_sheets() if entry.name == title)
    xml = re.sub(rb"<(/?)\w++:", rb"<\1", book.archive.read(part))  # Some programs give each tag a prefix.
    extras = [name for name, tag in _EXTRAS.items() if re.search(rb"<%b[\s>/]" % tag, xml)]
    if "formulas" in extras:
        _check_formulas(xml, settings, source)
    if len(book.wb.sheetnames) > 1:
        extras.append("other sheets")
    areas = re.findall(rb'mergeCell ref="([A-Z]{1,3}[0-9]+:[A-Z]{1,3}[0-9]+)"', xml)
    sheet = Sheet(title, extras, _hidden(xml, b"row"), _hidden(xml, b"col"))
    if ARC_STYLE in book.valid_files and re.search(rb"(?s)fills>.*cellXfs>", book.archive.read(ARC_STYLE)):
        sheet = sheet._replace(package=data, book_part=book.parser.workbook_part_name, part=part)
    return sheet, rows, [range_boundaries(area.decode()) for area in areas]


def _xls(data: bytes, source: str, wanted: Sequence[str], title: str | None) -> Found:
    """Do the same for a workbook of Excel 97 to 2003."""
    import xlrd

    def converted(cell: xlrd.sheet.Cell) -> Cell:
        layout = book.format_map[book.xf_list[cell.xf_index].format_key].format_str or "General"
        if cell.ctype == xlrd.XL_CELL_DATE:
            epoch = MAC_EPOCH if book.datemode else WINDOWS_EPOCH
            return Cell(from_excel(cell.value, epoch, is_timedelta_format(layout)), layout)
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return Cell(bool(cell.value))
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return Cell(xlrd.error_text_from_code[cell.value])
        return Cell(None if cell.value == "" else cell.value, layout)

    with reading(source, "an xls workbook without a password"):
        log = io.StringIO()  # It would otherwise go to standard output.
        book = xlrd.open_workbook(logfile=log, file_contents=data, formatting_info=True, ragged_rows=True)
    pages: Pages = {page.name: (map(converted, row) for row in page.get_rows()) for page in book}
    title, rows = _chosen(pages, [page.name for page in book if not page.visibility], source, wanted, title)
    page = book.sheet_by_name(title)
    lines, places = ({k + 1 for k in info if info[k].hidden} for info in (page.rowinfo_map, page.colinfo_map))
    merged = [(left + 1, top + 1, right, bottom) for top, bottom, left, right in page.merged_cells]
    return Sheet(title, ["any other sheets, formulas, comments and links"], lines, places), rows, merged


def _chosen(
    pages: Pages, visible: list[str], source: str, wanted: Sequence[str], given: str | None
) -> tuple[str, Lines]:
    """Choose a sheet by its title, or else by the first rows of each that is visible, and read it."""
    if given is not None:
        for title in sorted(pages, key=given.__ne__):  # The exact title comes first.
            if name_key(title) == name_key(given):
                return title, dict(_filled(pages[title], source))
        raise ValueError(f"{source} has no sheet {given!r}; its sheets are {list(pages)}")
    rows = {title: _filled(pages[title], source) for title in visible}
    tops = {title: dict(islice(rows[title], SAMPLE_ROWS)) for title in visible}
    filled = [title for title in tops if tops[title]] or visible[:1]
    titles = [title for title in filled if row_naming(_top(tops[title]), wanted) is not None] or filled
    if len(titles) != 1:
        raise SeveralSheetsError(source, titles or list(pages))
    return titles[0], tops[titles[0]] | dict(rows[titles[0]])


def _top(rows: Lines) -> Rows:
    return [(line, [_shown(cell).strip() for cell in rows[line]]) for line in islice(rows, SAMPLE_ROWS)]


def _filled(rows: Iterable[Iterable[Cell]], source: str) -> Iterator[tuple[int, list[Cell]]]:
    """Yield the rows that show something, without the empty cells at their ends."""
    with reading(source, "a workbook"):
        for line, row in enumerate(map(list, rows), 1):
            while row and row[-1].value is None and row[-1].data_type == "n":  # A formula may give no text.
                row.pop()
            if any(cell.value is not None and str(cell.value).strip() for cell in row):
                yield line, row


def _hidden(xml: bytes, tag: bytes) -> set[int]:
    """Return the numbers of the hidden rows or columns."""
    elements = re.findall(rb'<%b( [^>]*hidden="[1t][^>]*)' % tag, xml)
    bounds = (list(map(int, re.findall(rb' (?:r|min|max)="(\d{1,7})"', element))) for element in elements)
    return {number for ends in filter(None, bounds) for number in range(min(ends), max(ends) + 1)}


def _check_formulas(xml: bytes, settings: bytes, source: str) -> None:
    """Refuse formulas that were never calculated. Programs save no result for them, or 0 for all."""
    found = re.findall(rb"<c\b([^>]*+)>\s*<f\b[^>]*+>(?:[^<]*</f>)?\s*(<v\b[^>]*>)?([^<\s]*)", xml)
    all_zero = {result for *_, result in found} == {b"0"} and re.search(rb'fullCalcOnLoad="[1t]', settings)
    for attributes, saved, result in found:
        if all_zero or not (result or (saved and b'"str"' in attributes)):
            name = b"".join(re.findall(rb' r="(\w+)"', attributes)).decode()
            raise ValueError(
                f"{source}, cell {name}: the formula has never been calculated; open the workbook in a "
                "spreadsheet program, recalculate it and save it"
            )


def _shown(cell: Cell) -> str:
    """Return a cell's text, unrounded, with what a format of codes such as ``0000`` or ``00.00`` adds."""
    value = cell.value
    if isinstance(value, str):
        is_escaped = "_x" in value and not isinstance(cell, Cell)  # Only xlsx has escapes.
        return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value) if is_escaped else value
    if isinstance(value, datetime | time):
        return str(value).rstrip("0") if value.microsecond else str(value).removesuffix(" 00:00:00")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    text = str(value) if isinstance(value, int) else np.format_float_positional(value, trim="-")
    for signs, bound, layout, places in _sections(cell.number_format):
        if not signs or ("<" if value < bound else ">" if value > bound else "=") in signs:
            return _laid_out(text, layout, places) if layout else text
    return text


@lru_cache
def _sections(number_format: str) -> list[tuple[str, float, str, int]]:
    """Return each section's comparison and bound, its layout if that is of zeros, and its places."""
    found = []
    for section in number_format.split(";"):
        signs, bound = (re.findall(r"\[([<=>]+)(-?\d+(?:\.\d+)?)\]", section) or [("", 0)])[0]
        bare = re.sub(r"\[.*?\]|[_*].", "", section)  # Colours and padding show no text.
        whole, decimals = re.findall(r"(?s)^(.*?)(?:(?<=0)\.(0+))?$", bare)[0]
        layout = re.sub(r'["\\]', "", whole).strip()
        is_code = re.fullmatch(r"(?:[A-Z]+-?0)?0+(?:[-. /]0+)*", layout)
        found.append((signs, float(bound), layout if is_code else "", len(decimals)))
    return found


def _laid_out(numeral: str, layout: str, places: int) -> str:
    """Put a numeral's digits in place of a layout's zeros, so that 111 in ``00.00`` is ``01.11``."""
    sign, whole, decimals = re.findall(r"(-?)(\w+)\.?(.*)", numeral)[0]
    if decimals and not layout.isdigit():
        return numeral
    digits = whole.zfill(layout.count("0"))
    first = len(digits) - layout.count("0") + 1  # The first zero stands for any further digits too.
    shown = layout.replace("0", "{}").format(digits[:first], *digits[first:])
    return f"{sign}{shown}.{decimals.ljust(places, '0')}".rstrip(".")
