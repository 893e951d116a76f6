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
from itertools import chain, count, repeat
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import openpyxl
import pyarrow as pa
from lxml import etree
from lxml.etree import _Element as Element
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils import absolute_coordinate, column_index_from_string, quote_sheetname, range_boundaries
from openpyxl.utils import get_column_letter as letters
from openpyxl.utils.datetime import to_excel
from openpyxl.xml.constants import ARC_CONTENT_TYPES, ARC_STYLE, SHEET_MAIN_NS, XLSM, XLSX, XML_NS

from padicfit.io.arrow import from_texts
from padicfit.io.column import SHEET_DIGITS, Column, Grid, Sheet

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
    if like and (sheet := like.sheet) and sheet.package:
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
    page, package, hidden_lines = (book := openpyxl.Workbook()).active, io.BytesIO(), set()
    page["A1"].font = openpyxl.styles.Font("Calibri", 11, bold=True)  # The header follows it.
    if like and like.sheet:
        hidden_lines = {k for k, line in enumerate(like.lines, 2) if line in like.sheet.hidden_lines}
        for place, column in enumerate(columns, 1):
            page.column_dimensions[letters(place)].hidden = column.place in like.sheet.hidden_places
    book.save(package)
    parts = book.path[1:], page.path[1:]
    sheet = Sheet(page.title, [], hidden_lines, set(), 1, len(columns), package.getvalue(), *parts)
    _Editor(sheet, range(2, len(columns[0]) + 2), {}, dict(enumerate(columns, 1))).save(stream)


class _Editor:
    """A table on some ``lines`` of a sheet, whose columns are ``kept`` or ``written``, each by its place."""

    def __init__(
        self, sheet: Sheet, lines: Iterable[int], kept: dict[int, Column], written: dict[int, Column]
    ) -> None:
        self.sheet, self.columns, self.written = sheet, kept | written, written
        self.rows = {line: row for row, line in enumerate([sheet.header_line, *lines], -1)}
        self.end = max(sheet.width, *self.columns)
        self.archive, self.parts = ZipFile(io.BytesIO(sheet.package)), dict[str, Element]()
        self.root, self.styles = self._part(sheet.part), self._part(ARC_STYLE)
        self.formats, self.restyled = _child(self.styles, "cellXfs"), cache(self._restyled)
        fills = _child(self.styles, "fills")
        if (colour := fills.find(f".//{_MAIN}fgColor[@rgb='{_HIGHLIGHT}']/../..")) is None:
            _appended(fills, colour := _element("fill"))
            _child(_child(colour, "patternFill", patternType="solid"), "fgColor", rgb=_HIGHLIGHT)
        self.highlight = str(fills.index(colour))

    def save(self, stream: IO[bytes]) -> None:
        """Write the workbook, with a frozen header and a filter."""
        _child(self.root, "dimension").set("ref", f"A1:{letters(self.end)}{max(self.rows)}")
        view = _child(_child(self.root, "sheetViews"), "sheetView", workbookViewId="0")
        if view.find(_MAIN + "pane") is None and (top := self.sheet.header_line) <= _MOST_FROZEN:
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
                part.writelines(chain([head], map(etree.tostring, self._edited_rows()), [tail]))
            for name in self.archive.namelist():
                if name != self.sheet.part and not _DROPPED.search(name):
                    data = etree.tostring(self.parts[name]) if name in self.parts else self.archive.read(name)
                    archive.writestr(name, data)

    def _part(self, name: str) -> Element:
        """Parse a part, which is then saved with its changes. Rows are left out, since they may be many."""
        if name not in self.parts:
            self.parts[name] = etree.fromstring(_ROWS.sub(b"", self.archive.read(name)))
        return self.parts[name]

    def _edited_rows(self) -> Iterator[Element]:
        """Yield each row that the sheet has, and then those that it lacks."""
        new_cells, line = {place: self._cells(column) for place, column in self.written.items()}, 0
        for _, row in etree.iterparse(self.archive.open(self.sheet.part), tag=_MAIN + "row"):
            line = int(float(row.get("r", line + 1)))
            yield self._edited(copy(row), line, new_cells) if line in self.rows else copy(row)
            row.clear()
        for later in range(line + 1, max(self.rows) + 1):
            row = _element("row", r=str(later), hidden=str(int(later in self.sheet.hidden_lines)))
            yield self._edited(row, later, new_cells)

    def _edited(self, row: Element, line: int, new_cells: dict[int, Iterator[Element]]) -> Element:
        cells, place, position = {}, 0, self.rows[line]
        for cell in row.iterchildren(_MAIN + "c"):
            place = column_index_from_string(cell.get("r", letters(place + 1)).rstrip("0123456789"))
            cells[place] = cell
        for place, column_cells in new_cells.items():
            cells[place] = next(column_cells)
            if position < 0:  # A new name looks like the one before it.
                cells[place].set("s", cells.get(place - 1, row[0]).get("s", "0"))
        for place, column in self.columns.items():
            if position >= 0 and (column.is_code or column.marked is not None):
                self._restyle(cells.setdefault(place, _element("c")), column, position)
        for place, cell in cells.items():
            cell.set("r", f"{letters(place)}{line}")
        row.attrib.pop("spans", None)
        row[:] = [cells[place] for place in sorted(cells)]
        return row

    def _cells(self, column: Column) -> Iterator[Element]:
        """Yield a column's name and then its cells."""
        texts, values = [column.heading, *column.text.to_pylist()], chain([(None, "")], _values(column))
        for text, (value, given) in zip(texts, values, strict=False):
            number, usual = _number(value, text, is_stored=bool(given))
            cell = _element("c", s=self.restyled("0", (given or usual) if number else "@") if text else "0")
            if number:
                cell.set("t", "b" if isinstance(value, bool) else "n")
                etree.SubElement(cell, _MAIN + "v").text = number
            elif text:
                cell.set("t", "inlineStr")
                inner = etree.SubElement(etree.SubElement(cell, _MAIN + "is"), _MAIN + "t")
                inner.text = _NOT_IN_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
                if text != text.strip():
                    inner.set(f"{{{XML_NS}}}space", "preserve")
            yield cell

    def _restyle(self, cell: Element, column: Column, row: int) -> None:
        """Format a code as text, unless it is a formula or its own format spells it. Renew the highlight."""
        style, number = cell.get("s", "0"), cell.get("t", "n") == "n" and cell.findtext(_MAIN + "v")
        is_spelt = number and number != column.values[row].as_py()
        if column.is_code and not is_spelt and cell.find(_MAIN + "f") is None:
            style = self.restyled(style, "@")
        if column.marked is not None:
            if row in column.marked:
                style = self.restyled(style, fill=self.highlight)
            elif self.formats[int(style)].get("fillId") == self.highlight:
                style = self.restyled(style, fill="0")
        cell.set("s", style)

    def _restyled(self, style: str, number_format: str = "", fill: str = "") -> str:
        """Add a copy of a style, with another format of numbers or another fill, and return its position."""
        made = copy(self.formats[int(style)])
        if number_format:
            if (number := openpyxl.styles.numbers.builtin_format_id(number_format)) is None:
                custom = _child(self.styles, "numFmts")  # Numbers up to 163 are built in.
                number = max([163, *map(int, self.styles.xpath("//@numFmtId"))]) + 1
                _appended(custom, _element("numFmt", numFmtId=str(number), formatCode=number_format))
            made.attrib.update({"numFmtId": str(number), "applyNumberFormat": "1"})
        if fill:
            made.attrib.update({"fillId": fill, "applyFill": "1"})
        return _appended(self.formats, made)

    def _format_columns(self) -> None:
        """Fit the widths that the user has not set. One element may have described several columns."""
        parent, found = _child(self.root, "cols"), dict[int, dict[str, str]]()
        for old in parent:
            first, last = int(old.get("min")), int(old.get("max"))
            found |= {place: dict(old.attrib) for place in range(first, min(last, self.sheet.width) + 1)}
            old.set("min", str(max(first, self.end + 1)))
        for place, column in self.columns.items():
            layout = found.setdefault(place, {})
            if place in self.written or layout.get("customWidth") not in ("1", "true"):
                usual = np.percentile([0, *map(len, column.sample.text.to_pylist())], 95, method="higher")
                width = max(len(column.heading) + 2, usual, 7) + 2  # The filter's button needs room.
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
        found.set("ref", area := f"{letters(left or 1)}{top or 1}:{letters(self.end)}{max(self.rows)}")
        book = self._part(self.sheet.book_part)
        position = str([entry.get("name") for entry in _child(book, "sheets")].index(self.sheet.title))
        names, key = _child(book, "definedNames"), {"name": "_xlnm._FilterDatabase", "localSheetId": position}
        names[:] = [old for old in names if not key.items() <= set(old.items())]
        names.append(_element("definedName", hidden="1", **key))
        names[-1].text = f"{quote_sheetname(self.sheet.title)}!{absolute_coordinate(area)}"

    def _widen_table(self, table: Element) -> None:
        """Take the new columns into an Excel table beside or around them. It has a copy of the names."""
        left, top, right, _ = range_boundaries(table.get("ref"))
        if top != self.sheet.header_line or table.get("tableType", "worksheet") != "worksheet":
            return
        columns = _child(table, "tableColumns")
        for place, column in sorted(self.written.items()):
            if left <= place <= right + 1:
                self.written[place] = column = replace(column, heading=column.heading or f"Column{place}")
                number, right = max(map(int, columns.xpath("*/@id"))) + 1, max(right, place)
                entry = _element("tableColumn", id=str(number), name=column.heading)
                columns[place - left : place - left + 1] = [entry]
        columns.set("count", str(len(columns)))
        for element in (table, *table.findall(_MAIN + "autoFilter")):
            element.set("ref", re.sub(":[A-Z]+", f":{letters(right)}", element.get("ref")))


def _values(column: Column) -> Iterable[tuple[object, str]]:
    """Return the values that a sheet may store as numbers, each with its format if it has one."""
    if not column.is_code:
        if column.sheet_cells is not None:
            return ((cell.value, cell.number_format) for cell in column.sheet_cells)
        if Column(values := column.typed_values()).holds_numbers:
            return zip(values.to_pylist(), repeat(""))
        if not (column.typed or column.place):  # Our own exact numbers, of which the whole ones may be short.
            return repeat((0, ""))
        if pa.types.is_temporal(values.type):
            milliseconds = re.sub(r"\[[un]s]", "[ms]", str(values.type)).replace("time64", "time32")
            with suppress(ValueError, OverflowError):  # A sheet has no zone, microseconds or year past 9999.
                return zip(values.cast(milliseconds).to_pylist(), repeat(""))
    return repeat((None, ""))


def _number(value: object, text: str, is_stored: bool) -> tuple[str, str]:
    """Return a value as a sheet's number, with its usual format, or nothing if that would change it."""
    if isinstance(value, bool) or (is_stored and isinstance(value, int | float)):
        return repr(value + 0), "General"
    if isinstance(value, int) and _SHORT_INTEGER.fullmatch(text):
        return text, "General"
    if isinstance(value, float) and text not in ("inf", "-inf", "-0"):
        return text, "General"
    if isinstance(value, Decimal) and len(text.replace(".", "").lstrip("-0")) <= SHEET_DIGITS:
        return text, f"0.{'0' * len(text.partition('.')[2])}".rstrip(".")
    if type(value) in _TIME_FORMATS and to_excel(value) >= (_FIRST_DAY if isinstance(value, date) else 0):
        return repr(to_excel(value)), _TIME_FORMATS[type(value)]
    return "", ""


def _element(name: str, /, **attributes: str) -> Element:
    return etree.Element(_MAIN + name, attributes, {None: SHEET_MAIN_NS})


def _child(parent: Element, name: str, /, **attributes: str) -> Element:
    """Return the child of this name. If there is none, make one with these attributes."""
    if (child := parent.find(_MAIN + name)) is None:
        earlier = [_MAIN + tag for tag in _BEFORE.get(name, "").split()]
        position = max((k + 1 for k, other in enumerate(parent) if other.tag in earlier), default=0)
        parent.insert(position, child := _element(name, **attributes))
    return child


def _appended(parent: Element, child: Element) -> str:
    """Add to a counted list, and return the position."""
    parent.append(child)
    parent.set("count", str(len(parent)))
    return str(len(parent) - 1)
