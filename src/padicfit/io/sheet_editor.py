"""Changes to one sheet of an xlsx file, which leave all the rest as it was.

An xlsx file is a zip file of XML parts (ECMA-376). A library that loads and saves it whole drops what it does
not know, such as shapes, and the saved result of every formula, without which no table can be read again.
So only the parts that change are parsed, and the others are copied.
"""

import io
import re
import warnings
from collections.abc import Iterable, Iterator
from copy import copy
from itertools import chain
from typing import IO, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

from lxml import etree
from lxml.etree import _Element as Element
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.styles.numbers import BUILTIN_FORMATS_REVERSE
from openpyxl.utils import absolute_coordinate, column_index_from_string, quote_sheetname, range_boundaries
from openpyxl.utils import get_column_letter as letters
from openpyxl.xml.constants import ARC_CONTENT_TYPES, ARC_STYLE, SHEET_MAIN_NS, XLSX, XML_NS

from padicfit.io.column import Sheet

_MAIN = f"{{{SHEET_MAIN_NS}}}"
_ROWS = re.compile(rb"(?s)<(?:\w+:)?row[\s>/].*(?=</(?:\w+:)?sheetData>)")
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9a-fA-F]{4}_)")
_DROPPED = re.compile(
    "calcChain|vbaProject"
)  # A spreadsheet rebuilds the first, and xlsx cannot hold macros.
_HIGHLIGHT = "FFFFE98F"  # An unusual yellow, by which the marks of an earlier run are known.
_MOST_FROZEN = 10  # More rows would fill the window.
_BEFORE = {  # The format fixes the order of elements. These may come before each one that we add.
    "sheetViews": "sheetPr dimension",
    "cols": "sheetPr dimension sheetViews sheetFormatPr",
    "autoFilter": "sheetData sheetCalcPr sheetProtection protectedRanges scenarios",
    "definedNames": "sheets functionGroups externalReferences",
    "fills": "numFmts fonts",
}


class Entry(NamedTuple):
    """What to write in a cell."""

    text: str
    kind: str = "inlineStr"  # Or "n" for a number, or "b" for a boolean.
    number_format: str = "@"


class SheetEditor:
    """Collects changes to the table whose rows are on these ``lines`` of a sheet, and saves them."""

    def __init__(self, sheet: Sheet, lines: list[int]) -> None:
        self.sheet, self.lines = sheet, [sheet.header_line, *lines]
        self.archive = ZipFile(io.BytesIO(sheet.package))
        self.xml = self.archive.read(sheet.part)
        self.parts = {sheet.part: etree.fromstring(_ROWS.sub(b"", self.xml))}
        self.root = self.parts[sheet.part]
        self.styles = _Styles(self._part(ARC_STYLE))
        self.entries: dict[int, Iterator[Entry | None]] = {}
        self.names: dict[int, str] = {}
        self.widths: dict[int, int] = {}
        self.text_places: list[int] = []
        self.marks: set[tuple[int, int]] | None = None

    def put_column(self, place: int, name: str, entries: Iterable[Entry | None]) -> None:
        """Write a column, from 1, in place of what is there."""
        if not name and self.root.find(_MAIN + "tableParts") is not None:
            name = f"Column{place}"  # Each column of an Excel table needs a name.
        self.names[place], self.entries[place] = name, chain([Entry(name) if name else None], entries)

    def format_column(self, place: int, width: int, as_text: bool) -> None:
        """Give a column a width, unless the user has, and perhaps the format that keeps what is typed."""
        self.widths[place] = width
        if as_text:
            self.text_places.append(place)

    def mark(self, cells: set[tuple[int, int]]) -> None:
        """Highlight the cells with these lines and places, and no longer those of an earlier run."""
        self.marks = cells

    def save(self, stream: IO[bytes]) -> None:
        """Write the workbook, with a frozen header and a filter."""
        end = max(self.sheet.width, *self.widths)
        self._freeze_header()
        self._format_columns(end)
        self._filter(end)
        self._drop_parts()
        for size in self.root.findall(_MAIN + "dimension"):
            size.set(
                "ref", f"A1:{letters(end)}{max(self.lines[-1], range_boundaries(size.get('ref'))[3] or 0)}"
            )
        for calculation in self._part(self.sheet.book_part).findall(_MAIN + "calcPr"):
            calculation.set("calcId", "0")  # Excel then recalculates, in case a formula reads our columns.
        self.root.find(_MAIN + "sheetData").text = "\ufdd0"  # This non-character stands for the rows.
        head, tail = _serialised(self.root).split("\ufdd0".encode(), 1)
        is_large = len(self.xml) + 200 * len(self.lines) * len(self.entries) > 2**31
        with ZipFile(stream, "w", ZIP_DEFLATED) as archive:
            with archive.open(self.sheet.part, "w", force_zip64=is_large) as part:
                part.writelines(chain([head], self._rows(), [tail]))
            for name in self.archive.namelist():
                if name != self.sheet.part and not _DROPPED.search(name):
                    archive.writestr(
                        name, _serialised(self.parts[name]) if name in self.parts else self.archive.read(name)
                    )

    def _part(self, name: str) -> Element:
        if name not in self.parts:
            self.parts[name] = etree.fromstring(self.archive.read(name))
        return self.parts[name]

    def _rows(self) -> Iterator[bytes]:
        """Yield the XML of each row that the sheet has, and then of those that it lacks."""
        waiting, line = set(self.lines), 0
        for _, parsed in etree.iterparse(io.BytesIO(self.xml), tag=_MAIN + "row"):
            row, line = copy(parsed), int(float(parsed.get("r", line + 1)))
            parsed.clear()
            yield self._edited(row, line) if line in waiting else etree.tostring(row, encoding="utf-8")
            waiting.discard(line)
        for line in sorted(waiting):
            row = etree.Element(_MAIN + "row", r=str(line), nsmap={None: SHEET_MAIN_NS})
            if line in self.sheet.hidden_lines:
                row.set("hidden", "1")
            yield self._edited(row, line)

    def _edited(self, row: Element, line: int) -> bytes:
        cells, place = {}, 0
        for cell in row.iterchildren(_MAIN + "c"):
            name = cell.get("r")
            place = column_index_from_string(name.rstrip("0123456789")) if name else place + 1
            cells[place] = cell
            if not name:  # Such a cell follows the one before it, which may go.
                cell.set("r", f"{letters(place)}{line}")
        is_header = line == self.sheet.header_line
        if is_header:  # New names look like the last one that is there.
            last = max((place for place in cells if place <= self.sheet.width), default=1)
            header_style = cells[last].get("s", "0") if last in cells else "0"

        def cell_at(place: int) -> Element:
            if place not in cells:
                cells[place] = etree.SubElement(row, _MAIN + "c", r=f"{letters(place)}{line}")
            return cells[place]

        for place, entries in self.entries.items():
            cells.pop(place, None)
            if (entry := next(entries)) is not None:
                style = header_style if is_header else self.styles.changed("0", entry.number_format)
                _fill(cell_at(place), entry, style)
        for place in () if is_header else self.text_places:
            self.styles.keep_as_typed(cell_at(place))
        if self.marks is not None:
            for place in self.widths:
                if (line, place) in self.marks or place in cells:
                    self.styles.highlight(cell_at(place), (line, place) in self.marks)
        row.attrib.pop("spans", None)
        row[:] = [cells[place] for place in sorted(cells)]
        return etree.tostring(row, encoding="utf-8")

    def _freeze_header(self) -> None:
        view = _child(_child(self.root, "sheetViews"), "sheetView", workbookViewId="0")
        if view.find(_MAIN + "pane") is None and (line := self.sheet.header_line) <= _MOST_FROZEN:
            view.attrib.pop("topLeftCell", None)  # The frozen rows are counted from that cell.
            _child(
                view,
                "pane",
                ySplit=str(line),
                topLeftCell=f"A{line + 1}",
                activePane="bottomLeft",
                state="frozen",
            )

    def _format_columns(self, end: int) -> None:
        """Describe each column up to ``end`` by itself. One element may have described several."""
        parent = _child(self.root, "cols")
        given: dict[int, dict[str, str]] = {}
        for old in list(parent):
            first, last = int(old.get("min")), int(old.get("max"))
            given |= {place: dict(old.attrib) for place in range(first, min(last, end) + 1)}
            old.set("min", str(max(first, end + 1)))
            if last <= end:
                parent.remove(old)
        for place in sorted({*given, *self.widths}, reverse=True):
            own = given.get(place, {}) if place <= self.sheet.width else {}
            column = parent.makeelement(_MAIN + "col", own, min=str(place), max=str(place))
            if place in self.widths and (
                place in self.entries or own.get("customWidth") not in ("1", "true")
            ):
                column.attrib.update({"width": str(self.widths[place]), "customWidth": "1"})
            if place in self.sheet.hidden_places and not self.sheet.width:
                column.set("hidden", "1")
            if place in self.text_places:
                column.set("style", self.styles.changed(own.get("style", "0"), "@"))
            parent.insert(0, column)

    def _filter(self, end: int) -> None:
        """Let the filter cover the new columns, so that sorting keeps each row together."""
        if self.root.find(_MAIN + "tableParts") is not None:  # A second filter must not overlap a table's.
            for link in get_dependents(self.archive, get_rels_path(self.sheet.part)):
                if link.Type.endswith("/table"):
                    self._widen_table(self._part(link.target))
            return
        found = _child(self.root, "autoFilter", ref=f"{letters(min(self.widths))}{self.lines[0]}")
        left, top, _, _ = range_boundaries(found.get("ref"))
        found.set("ref", area := f"{letters(left or 1)}{top or 1}:{letters(end)}{self.lines[-1]}")
        book, title = self._part(self.sheet.book_part), self.sheet.title
        position = [entry.get("name") for entry in book.find(_MAIN + "sheets")].index(title)
        name = {"name": "_xlnm._FilterDatabase", "localSheetId": str(position)}
        names = _child(book, "definedNames")
        names[:] = [old for old in names if any(old.get(key) != value for key, value in name.items())]
        defined = etree.SubElement(names, _MAIN + "definedName", name, hidden="1")
        defined.text = f"{quote_sheetname(title)}!{absolute_coordinate(area)}"

    def _widen_table(self, table: Element) -> None:
        """Take the new columns into an Excel table beside or around them. It has a copy of the names."""
        left, top, right, _ = range_boundaries(table.get("ref"))
        if top != self.sheet.header_line or table.get("tableType", "worksheet") != "worksheet":
            return
        columns = table.find(_MAIN + "tableColumns")
        for place, name in sorted(self.names.items()):
            if left <= place <= right + 1:
                number = str(max(int(column.get("id")) for column in columns) + 1)
                columns[place - left : place - left + 1] = [
                    table.makeelement(_MAIN + "tableColumn", id=number, name=name)
                ]
                right = max(right, place)
        columns.set("count", str(len(columns)))
        for element in (table, *table.findall(_MAIN + "autoFilter")):
            element.set("ref", re.sub(":[A-Z]+", f":{letters(right)}", element.get("ref")))

    def _drop_parts(self) -> None:
        if any("vbaProject" in name for name in self.archive.namelist()):
            warnings.warn("an xlsx file cannot hold macros, so the output has none", stacklevel=2)
        for listing in map(self._part, (ARC_CONTENT_TYPES, get_rels_path(self.sheet.book_part))):
            listing[:] = [
                e for e in listing if not _DROPPED.search(e.get("PartName") or e.get("Target") or "")
            ]
        for entry in self._part(ARC_CONTENT_TYPES):
            if entry.get("PartName") == f"/{self.sheet.book_part}":
                entry.set("ContentType", XLSX)


class _Styles:
    """The workbook's list of cell formats. A cell names one by its position, so new ones go at the end."""

    def __init__(self, root: Element) -> None:
        self.root, self.formats = root, root.find(_MAIN + "cellXfs")
        self.made: dict[tuple[str, str | None, str | None], str] = {}
        custom = root.iterfind(f"{_MAIN}numFmts/*[@formatCode='General']")  # LibreOffice defines its own.
        self.plain = ["0", "1", *(entry.get("numFmtId") for entry in custom)]  # These add no zeros.
        self.fills = _child(root, "fills")
        colours = [fill.find(f".//{_MAIN}fgColor[@rgb='{_HIGHLIGHT}']") for fill in self.fills]
        self.ours = [str(k) for k, colour in enumerate(colours) if colour is not None]

    def changed(self, style: str, number_format: str | None = None, fill: str | None = None) -> str:
        """Return the position of a format like this one, with another format of numbers or another fill."""
        if (key := (style, number_format, fill)) not in self.made:
            made = copy(self.formats[int(style)])
            if number_format is not None:
                made.attrib.update({"numFmtId": self._number_format(number_format), "applyNumberFormat": "1"})
            if fill is not None:
                made.attrib.update({"fillId": fill, "applyFill": "1"})
            self.made[key] = _appended(self.formats, made)
        return self.made[key]

    def keep_as_typed(self, cell: Element) -> None:
        """Format a cell as text, unless it has a formula, or a number that its own format spells."""
        style = cell.get("s", "0")
        is_number = cell.get("t", "n") == "n" and cell.findtext(_MAIN + "v")
        is_spelt = is_number and self.formats[int(style)].get("numFmtId", "0") not in self.plain
        if not is_spelt and cell.find(_MAIN + "f") is None:
            cell.set("s", self.changed(style, "@"))

    def highlight(self, cell: Element, is_marked: bool) -> None:
        """Give a cell our colour, or take that away."""
        style = cell.get("s", "0")
        if is_marked:
            if not self.ours:
                fill = self.fills.makeelement(_MAIN + "fill")
                _child(_child(fill, "patternFill", patternType="solid"), "fgColor", rgb=_HIGHLIGHT)
                self.ours.append(_appended(self.fills, fill))
            cell.set("s", self.changed(style, fill=self.ours[0]))
        elif self.formats[int(style)].get("fillId") in self.ours:
            cell.set("s", self.changed(style, fill="0"))

    def _number_format(self, code: str) -> str:
        if code in BUILTIN_FORMATS_REVERSE:
            return str(BUILTIN_FORMATS_REVERSE[code])
        taken = [int(entry.get("numFmtId")) for entry in self.root.iter(_MAIN + "numFmt")]
        number = str(max([163, *taken]) + 1)  # Lower numbers are built in.
        _appended(
            _child(self.root, "numFmts"),
            self.root.makeelement(_MAIN + "numFmt", numFmtId=number, formatCode=code),
        )
        return number


def _child(parent: Element, name: str, /, **attributes: str) -> Element:
    """Return the child of this name. If there is none, make one with these attributes."""
    if (child := parent.find(_MAIN + name)) is None:
        earlier = [_MAIN + tag for tag in _BEFORE.get(name, "").split()]
        position = max((k + 1 for k, other in enumerate(parent) if other.tag in earlier), default=0)
        parent.insert(position, child := parent.makeelement(_MAIN + name, attributes))
    return child


def _appended(parent: Element, child: Element) -> str:
    """Add to a counted list, and return the position."""
    parent.append(child)
    parent.set("count", str(len(parent)))
    return str(len(parent) - 1)


def _fill(cell: Element, entry: Entry, style: str) -> None:
    cell.set("s", style)
    if entry.kind != "inlineStr":
        cell.set("t", entry.kind)
        etree.SubElement(cell, _MAIN + "v").text = entry.text
    elif entry.text:
        cell.set("t", entry.kind)
        text = etree.SubElement(etree.SubElement(cell, _MAIN + "is"), _MAIN + "t")
        text.text = _NOT_IN_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", entry.text)
        if entry.text != entry.text.strip():
            text.set(f"{{{XML_NS}}}space", "preserve")


def _serialised(root: Element) -> bytes:
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True, standalone=True)
