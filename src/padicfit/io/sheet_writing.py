"""Columns written into a workbook: the user's own where there is one, and else an empty one.

An xlsx file is a zip file of XML parts (ECMA-376). A library that loads and saves it whole drops what it does
not know, such as shapes, and the saved result of every formula, without which no table can be read again.
So only the parts that change are parsed, and the others are copied.
"""

import io
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from html import escape
from itertools import chain, count, repeat, starmap
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pyarrow as pa
from lxml import etree
from lxml.etree import _Element as Element
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils import absolute_coordinate, column_index_from_string, quote_sheetname, range_boundaries
from openpyxl.utils import get_column_letter as letters
from openpyxl.utils.datetime import to_excel
from openpyxl.xml.constants import ARC_CONTENT_TYPES, ARC_STYLE, SHEET_MAIN_NS, XLSM, XLSX

from padicfit.io.arrow import from_texts
from padicfit.io.column import SHEET_DIGITS, Column, Grid, Sheet

Placed = dict[int, Column]  # By their places in the sheet, from 1.

_MAIN = f"{{{SHEET_MAIN_NS}}}"
_ROWS = re.compile(rb"(?s)<(?:\w+:)?row[\s>/].*(?=</(?:\w+:)?sheetData>)")
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9a-fA-F]{4}_)")
_DROPPED = re.compile("calcChain|vbaProject")  # Excel rebuilds the first, and xlsx cannot hold macros.
_SHORT_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,10}")  # A spreadsheet shows these in full.
_TIME_FORMATS = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd h:mm:ss", time: "h:mm:ss", timedelta: "[h]:mm:ss"}
_FIRST_DAY = 61  # Before 1 March 1900, spreadsheets disagree on which day a number means.
_HIGHLIGHT = "FFFFE98F"  # An unusual yellow, by which the marks of an earlier run are known.
_MOST_FROZEN = 10  # More rows would fill the window.
_BEFORE = {  # The format fixes the order of elements. Each one that we add goes after these.
    "dimension": "sheetPr",
    "sheetViews": "dimension",
    "cols": "sheetViews sheetFormatPr",
    "autoFilter": "sheetData sheetCalcPr sheetProtection protectedRanges scenarios",
    "definedNames": "sheets functionGroups externalReferences",
}


def write_workbook(stream: IO[bytes], columns: list[Column], like: Grid | None) -> None:
    """Write the columns of the table ``like``, and any new ones, ready for review."""
    sheet = like.sheet if like else None
    if like and sheet and sheet.package:
        kept = {column.place: column for column in columns if column.place}
        freed = {column.place: column.heading for column in like.columns if column.place not in kept}
        new = [column for column in columns if not column.place]
        # New columns stand where the replaced ones did, or else at the end. No other column may move.
        end = max(set(range(sheet.width + 1)) - set(freed))
        written = dict.fromkeys(freed, Column(from_texts([""] * len(like))))
        written.update(zip(freed if len(new) <= len(freed) else count(end + 1), new, strict=False))
        if "formulas" in sheet.extras and any(written[place].heading != freed[place] for place in freed):
            warnings.warn("the added columns have moved, so check any formula that reads them", stacklevel=2)
        return _Editor(sheet, like.lines.tolist(), kept, written).save(stream)
    book = openpyxl.Workbook()
    book.active["A1"].font = openpyxl.styles.Font("Calibri", 11, bold=True)  # The header follows it.
    hidden = set()
    if like and sheet:
        hidden = {line for line, old in enumerate(like.lines, 2) if old in sheet.hidden_lines}
        for place, column in enumerate(columns, 1):
            book.active.column_dimensions[letters(place)].hidden = column.place in sheet.hidden_places
    package = io.BytesIO()
    book.save(package)
    sheet = Sheet("Sheet", [], hidden, set(), package.getvalue(), book.path[1:], book.active.path[1:])
    lines = range(2, len(columns[0]) + 2)
    _Editor(sheet._replace(width=len(columns)), lines, {}, dict(enumerate(columns, 1))).save(stream)


class _Editor:
    """A table on some ``lines`` of a sheet, whose columns are ``kept`` or ``written``, each by its place."""

    def __init__(self, sheet: Sheet, lines: Iterable[int], kept: Placed, written: Placed) -> None:
        self.sheet = sheet
        self.written = written
        self.columns = kept | written
        self.rows = {line: row for row, line in enumerate([sheet.header_line, *lines], -1)}
        self.end = max(sheet.width, *self.columns)
        self.archive = ZipFile(io.BytesIO(sheet.package))
        self.parts: dict[str, Element] = {}
        self.root = self._part(sheet.part)
        self.formats = _child(self._part(ARC_STYLE), "cellXfs")
        self.restyled = cache(self._restyled)
        fills = _child(self._part(ARC_STYLE), "fills")
        if (colour := fills.find(f".//{_MAIN}fgColor[@rgb='{_HIGHLIGHT}']/../..")) is None:
            colour = _element("fill")
            _child(_child(colour, "patternFill", patternType="solid"), "fgColor", rgb=_HIGHLIGHT)
            _appended(fills, colour)
        self.highlight = str(fills.index(colour))

    def save(self, stream: IO[bytes]) -> None:
        """Write the workbook, with a frozen header and a filter."""
        _child(self.root, "dimension").set("ref", f"A1:{letters(self.end)}{max(self.rows)}")
        view = _child(_child(self.root, "sheetViews"), "sheetView", workbookViewId="0")
        top = self.sheet.header_line
        if view.find(_MAIN + "pane") is None and top <= _MOST_FROZEN:
            view.attrib.pop("topLeftCell", None)  # The frozen rows are counted from that cell.
            pane = _child(view, "pane", state="frozen", activePane="bottomLeft")
            pane.attrib.update({"ySplit": str(top), "topLeftCell": f"A{top + 1}"})
        self._format_columns()
        self._filter()
        for calculation in self._part(self.sheet.book_part).findall(_MAIN + "calcPr"):
            calculation.set("calcId", "0")  # Excel then recalculates, in case a formula reads our columns.
        for listing in map(self._part, (ARC_CONTENT_TYPES, get_rels_path(self.sheet.book_part))):
            listing[:] = [entry for entry in listing if not _DROPPED.search(" ".join(entry.values()))]
            for entry in listing.findall(f"*[@ContentType='{XLSM}']"):
                entry.set("ContentType", XLSX)
                warnings.warn("an xlsx file cannot hold macros, so the output has none", stacklevel=2)
        _child(self.root, "sheetData").text = chr(64976)  # This non-character stands for the rows.
        head, tail = etree.tostring(self.parts.pop(self.sheet.part)).split(b"&#64976;", 1)
        size = self.archive.getinfo(self.sheet.part).file_size + 200 * len(self.rows) * len(self.written)
        with ZipFile(stream, "w", ZIP_DEFLATED) as archive:
            with archive.open(self.sheet.part, "w", force_zip64=size > 2**31) as part:
                part.writelines(chain([head], self._edited_rows(), [tail]))
            for name in self.archive.namelist():
                if name != self.sheet.part and not _DROPPED.search(name):
                    data = etree.tostring(self.parts[name]) if name in self.parts else self.archive.read(name)
                    archive.writestr(name, data)

    def _part(self, name: str) -> Element:
        """Parse a part, which is then saved with its changes. Rows are left out, since they may be many."""
        if name not in self.parts:
            self.parts[name] = etree.fromstring(_ROWS.sub(b"", self.archive.read(name)))
        return self.parts[name]

    def _edited_rows(self) -> Iterator[bytes]:
        """Yield each row that the sheet has, and then those that it lacks."""
        new_cells = map("".join, zip(*starmap(self._cells, self.written.items()), repeat(""), strict=False))
        line = 0
        for _, row in etree.iterparse(self.archive.open(self.sheet.part), tag=_MAIN + "row"):
            line = int(float(row.get("r", line + 1)))
            yield etree.tostring(self._edited(copy(row), line, next(new_cells)) if line in self.rows else row)
            row.clear()
        for later in range(line + 1, max(self.rows) + 1):
            hidden = int(later in self.sheet.hidden_lines)
            yield f'<row r="{later}" hidden="{hidden}">{next(new_cells)}</row>'.encode()

    def _edited(self, row: Element, line: int, new_cells: str) -> Element:
        row.extend(etree.fromstring(f'<row xmlns="{SHEET_MAIN_NS}">{new_cells}</row>'))
        cells = {}
        place = 0
        for cell in row.iterchildren(_MAIN + "c"):  # A new cell comes later than the one that it replaces.
            if cell.get("r") is None:
                cell.set("r", f"{letters(place + 1)}{line}")
            place = column_index_from_string(cell.get("r").rstrip("0123456789"))
            cells[place] = cell
        for place, column in sorted(self.columns.items()):
            if line == self.sheet.header_line:
                if place in self.written:  # A new name looks like the one before it.
                    cells[place].set("s", cells.get(place - 1, row[0]).get("s", "0"))
            elif place not in self.written and (column.is_code or column.marked is not None):
                blank = row.makeelement(_MAIN + "c", r=f"{letters(place)}{line}")
                self._restyle(cells.setdefault(place, blank), column, self.rows[line])
        row.attrib.pop("spans", None)
        row[:] = [cells[place] for place in sorted(cells)]
        return row

    def _cells(self, place: int, column: Column) -> Iterator[str]:
        """Write a column's name and then its cells. Making an element of each would take twice as long."""
        pairs = chain([(column.heading, None)], zip(column.text.to_pylist(), _values(column), strict=False))
        for (line, row), (text, value) in zip(self.rows.items(), pairs, strict=True):
            number, layout = _number(value, text)
            if column.sheet_cells is not None and (number or isinstance(value, int | float)):
                number = repr(value) if type(value) in (int, float) else number
                layout = column.sheet_cells[row].number_format  # It may spell a code.
            fill = self.highlight if row in (column.marked or ()) else ""
            style = self.restyled("0", layout if text or column.is_code else "", fill)
            start = f'<c r="{letters(place)}{line}" s="{style}"'
            if number:
                yield f'{start} t="{"b" if isinstance(value, bool) else "n"}"><v>{number}</v></c>'
            elif text:
                text = _NOT_IN_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
                text = escape(text, quote=False).replace("\r", "&#13;")
                yield f'{start} t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'
            else:
                yield f"{start}/>"

    def _restyle(self, cell: Element, column: Column, row: int) -> None:
        """Format a code as text, unless it is a formula or its own format spells it. Renew the highlight."""
        style = cell.get("s", "0")
        number = cell.get("t", "n") == "n" and cell.findtext(_MAIN + "v")
        is_spelt = number and number != column.values[row].as_py()
        if column.is_code and not is_spelt and cell.find(_MAIN + "f") is None:
            style = self.restyled(style, "@")
        if column.marked and row in column.marked:
            style = self.restyled(style, fill=self.highlight)
        elif column.marked is not None and self.formats[int(style)].get("fillId") == self.highlight:
            style = self.restyled(style, fill="0")
        cell.set("s", style)

    def _restyled(self, style: str, number_format: str = "", fill: str = "") -> str:
        """Add a copy of a style, with another format of numbers or another fill, and return its position."""
        made = copy(self.formats[int(style)])
        if number_format:
            if (number := openpyxl.styles.numbers.builtin_format_id(number_format)) is None:
                custom = _child(self._part(ARC_STYLE), "numFmts")  # Numbers up to 163 are built in.
                number = max([163, *map(int, custom.xpath("//@numFmtId"))]) + 1
                _appended(custom, _element("numFmt", numFmtId=str(number), formatCode=number_format))
            made.attrib.update({"numFmtId": str(number), "applyNumberFormat": "1"})
        if fill:
            made.attrib.update({"fillId": fill, "applyFill": "1"})
        return _appended(self.formats, made)

    def _format_columns(self) -> None:
        """Fit unset widths to 19 cells in 20. One element may have described several columns."""
        parent = _child(self.root, "cols")
        found: dict[int, dict[str, str]] = {}
        for old in parent:
            first, last = int(old.get("min")), int(old.get("max"))
            found |= {place: dict(old.attrib) for place in range(first, min(last, self.sheet.width) + 1)}
            old.set("min", str(max(first, self.end + 1)))
        for place, column in self.columns.items():
            layout = found.setdefault(place, {})
            if place in self.written or layout.get("customWidth") not in ("1", "true"):
                lengths = sorted([0, *map(len, column.sample.text.to_pylist())])
                width = max(len(column.heading) + 2, lengths[len(lengths) * 19 // 20], 7) + 2
                layout |= {"width": str(min(width, 60)), "customWidth": "1"}
            if column.is_code:
                layout["style"] = self.restyled(layout.get("style", "0"), "@")
        within = [_element("col", **found[k] | {"min": str(k), "max": str(k)}) for k in sorted(found)]
        parent[:] = within + [old for old in parent if int(old.get("max")) > self.end]

    def _filter(self) -> None:
        """Let the filter cover the new columns, so that sorting keeps each row together."""
        if self.root.find(_MAIN + "tableParts") is not None:  # A second filter must not overlap a table's.
            for link in get_dependents(self.archive, get_rels_path(self.sheet.part)):
                if link.Type.endswith("/table"):
                    self._widen_table(self._part(link.target))
            return
        found = _child(self.root, "autoFilter", ref=f"{letters(min(self.columns))}{self.sheet.header_line}")
        left, top, _, _ = range_boundaries(found.get("ref"))
        found.set("ref", f"{letters(left or 1)}{top or 1}:{letters(self.end)}{max(self.rows)}")
        book = self._part(self.sheet.book_part)
        position = str([entry.get("name") for entry in _child(book, "sheets")].index(self.sheet.title))
        names = _child(book, "definedNames")
        key = {"name": "_xlnm._FilterDatabase", "localSheetId": position}
        names[:] = [old for old in names if not key.items() <= set(old.items())]
        names.append(_element("definedName", hidden="1", **key))
        names[-1].text = f"{quote_sheetname(self.sheet.title)}!{absolute_coordinate(found.get('ref'))}"

    def _widen_table(self, table: Element) -> None:
        """Take the new columns into an Excel table beside or around them. It has a copy of the names."""
        left, top, right, _ = range_boundaries(table.get("ref"))
        if top != self.sheet.header_line or table.get("tableType", "worksheet") != "worksheet":
            return
        columns = _child(table, "tableColumns")
        for place, column in sorted(self.written.items()):
            if left <= place <= right + 1:
                right = max(right, place)
                self.written[place] = replace(column, heading=column.heading or f"Column{place}")
                number = max(map(int, columns.xpath("*/@id"))) + 1
                entry = _element("tableColumn", id=str(number), name=self.written[place].heading)
                columns[place - left : place - left + 1] = [entry]
        columns.set("count", str(len(columns)))
        for element in (table, *table.findall(_MAIN + "autoFilter")):
            element.set("ref", re.sub(":[A-Z]+", f":{letters(right)}", element.get("ref")))


def _values(column: Column) -> Iterable[object]:
    """Return the values that a sheet may store as numbers, with ``None`` for text."""
    if column.is_code:
        return repeat(None)
    if column.sheet_cells is not None:
        return (cell.value for cell in column.sheet_cells)
    values = column.typed_values()
    if Column(values).holds_numbers:
        return values.to_pylist()
    if pa.types.is_temporal(values.type):
        milliseconds = re.sub(r"\[[un]s]", "[ms]", str(values.type)).replace("time64", "time32")
        with suppress(ValueError, OverflowError):  # A sheet has no zone, microseconds or year past 9999.
            return values.cast(milliseconds).to_pylist()
    return repeat(None if column.typed or column.place else 0)  # Our own exact numbers may be short integers.


def _number(value: object, text: str) -> tuple[str, str]:
    """Return a value as a sheet's number, or nothing if that would change it, and the cell's format."""
    if isinstance(value, bool):
        return str(int(value)), "General"
    if isinstance(value, int) and _SHORT_INTEGER.fullmatch(text):
        return text, "General"
    if isinstance(value, float) and text not in ("inf", "-inf", "-0"):
        return text, "General"
    if isinstance(value, Decimal) and len(text.replace(".", "").lstrip("-0")) <= SHEET_DIGITS:
        return text, f"0.{'0' * len(text.partition('.')[2])}".rstrip(".")
    if type(value) in _TIME_FORMATS and to_excel(value) >= (_FIRST_DAY if isinstance(value, date) else 0):
        return repr(to_excel(value)), _TIME_FORMATS[type(value)]
    return "", "@"


def _element(name: str, /, **attributes: str) -> Element:
    return etree.Element(_MAIN + name, attributes, {None: SHEET_MAIN_NS})


def _child(parent: Element, name: str, /, **attributes: str) -> Element:
    """Return the child of this name. If there is none, make one with these attributes."""
    if (child := parent.find(_MAIN + name)) is None:
        earlier = [_MAIN + tag for tag in _BEFORE.get(name, "").split()]
        position = max((k + 1 for k, other in enumerate(parent) if other.tag in earlier), default=0)
        child = _element(name, **attributes)
        parent.insert(position, child)
    return child


def _appended(parent: Element, child: Element) -> str:
    """Add to a counted list, and return the position."""
    parent.append(child)
    parent.set("count", str(len(parent)))
    return str(len(parent) - 1)
