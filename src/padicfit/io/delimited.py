"""CSV, TSV and their kin. Arrow splits the text; this module finds the separator and checks the quotes."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from padicfit.arithmetic.arrays import Array
from padicfit.io import arrow
from padicfit.io.arrow import TEXT, Texts, contains, from_numpy, from_texts, rewritten, to_numpy
from padicfit.io.column import Column, Grid, check_size
from padicfit.io.layout import SAMPLE_ROWS, Rows, first_row, row_naming
from padicfit.io.text import reading
from padicfit.limits import MAX_COLUMNS, MAX_ROWS, MAX_TABLE_CELLS, check_limit

SEPARATORS = "\t;,|"  # In order of preference.
MAX_ROW_BYTES = 2**24  # Arrow reads blocks of this size, and a row must fit in one.

_ONE_COLUMN = "\x1f"  # Stands for no separator.
_SAMPLE_BYTES = 1 << 16
_KEPT_AS_TEXT = r"'+ *[=+\-@\t\r].*"  # The apostrophe stops a spreadsheet from running the cell as a formula.


def read_delimited(
    text: bytes, source: str, wanted: Sequence[str], header: bool, separator: str | None
) -> Grid:
    """Read a table in UTF-8."""
    if b"\0" in text:
        raise ValueError(
            f"{_place(source, text, text.find(0))}: a NUL byte; save the table as CSV, TSV, xlsx or Parquet, "
            "or if it is UTF-16 without a byte-order mark, try --encoding utf-16le"
        )
    if len(text) > MAX_ROWS:
        check_limit(f"the number of lines in {source}", text.count(b"\n") - 1, MAX_ROWS)
    if text.startswith((b"```", b"|")):  # Markdown has a fence around a table, or a rule below its header.
        text = re.sub(rb"(?m)^```.*|^(?:\| *:?---+:? *)+\|$", b"", text)
    if declared := re.match(rb'"?sep=(.)"?\n', text):  # Excel's own convention.
        separator = separator or declared[1].decode()
        text = text[declared.end() - 1 :]
    sample = _sample(text, separator or SEPARATORS, source)
    marks = separator or "".join(mark for mark in SEPARATORS if mark.encode() in sample) + _ONE_COLUMN
    tops = {mark: _sample_rows(sample, mark, source) for mark in marks}
    separator = max(marks, key=lambda mark: _merit(tops[mark], mark, wanted if header else ()))
    top = tops[separator]
    start = first_row(top, wanted, header, source)
    line, first = top[start]
    if line > 1:  # Titles become empty lines, so the others keep their numbers.
        text = b"\n" * (line - 1) + re.split(b"\r\n?|\n", text, maxsplit=line - 1)[-1]
    usual = Counter(len(row) for _, row in top[start:]).most_common(1)[0][0]
    cells, lines, _ = _split(text, separator, usual, source, strict=separator not in "\t" + _ONE_COLUMN)
    if b"'" in text:
        cells = [rewritten(column, _KEPT_AS_TEXT, lambda cell: cell[1:]) for column in cells]
    names = [column[line - 1].as_py() if header else "" for column in cells]
    body = slice(line if header else line - 1, None)
    columns = [Column(column[body], typed=False) for column in cells]
    grid = Grid(source, names, columns, lines[body], "line", start, separator.strip(_ONE_COLUMN))
    for j, column in enumerate(columns):
        if header and j >= len(first) and not column.blanks.all():
            raise ValueError(
                f"{source}, line {grid.lines[column.blanks.argmin()]}: the row has {j + 1} cells, but the "
                f"header has {len(first)}; a cell that holds the separator, such as 1,234, is ambiguous "
                "without quotation marks"
            )
    empty = np.ones(len(grid), bool)
    for values in (column.values for column in columns if empty.any()):
        empty &= (to_numpy(pc.binary_length(values)) == 0) | to_numpy(pc.utf8_is_space(values))
    return grid.take(~empty)


def _place(source: str, text: bytes, position: int) -> str:
    line = text.count(b"\n", 0, position) + 1
    return f"{source}, line {line}"


def _sample(text: bytes, separators: str, source: str) -> bytes:
    """Return the first lines, unless one is too large to be split once for each separator."""
    end = text.find(b"\n", _SAMPLE_BYTES) + 1 or len(text)
    for count, line in enumerate(islice(re.finditer(rb"^(?!#).*?[\w\x80-\xff].*", text, re.M), SAMPLE_ROWS)):
        width = max(map(line[0].count, separators.encode())) + 1
        check_limit(f"the number of columns in {source}", width, MAX_COLUMNS)
        check_limit(f"the length of a row in {source}", len(line[0]), MAX_ROW_BYTES)
        end = line.end()
        if end > _SAMPLE_BYTES and count >= 5:
            break
    return text[:end]


def _sample_rows(sample: bytes, separator: str, source: str) -> Rows:
    width = sample.rpartition(b"\n")[2].count(separator.encode()) + 1
    columns, lines, widths = _split(sample, separator, width, source, strict=False)
    rows = zip(*(column.to_pylist() for column in columns), strict=True)
    trimmed = ([cell.strip() for cell in row[:width]] for row, width in zip(rows, widths, strict=True))
    return [(line, row) for line, row in zip(lines.tolist(), trimmed, strict=True) if any(row)]


def _merit(top: Rows, separator: str, wanted: Sequence[str]) -> tuple[bool, float]:
    """Prefer the separator that shows the wanted names, and then the one with most rows of one width."""
    named = row_naming(top, wanted)
    if separator == _ONE_COLUMN:
        return named is not None, 0.5
    if named is not None:
        width = len(top[named][1])
        return width > 1, sum(len(row) == width for _, row in top)
    # The semicolons of a lineage, as in k__Bacteria; p__Firmicutes, do not end its cell.
    rows = [row for _, row in top if not row[0].startswith("# ")]
    sizes = [1 if separator == ";" and re.match("[a-z]__", row[-1]) else len(row) for row in rows]
    widths = Counter(size for size in sizes if size > 1)
    return False, max(widths.values()) if widths and 2 * widths.total() >= len(sizes) else 0


def _split(
    text: bytes, separator: str, width: int, source: str, strict: bool
) -> tuple[list[Texts], Array, Array]:
    """Return the columns of a text, and each row's line and number of cells.

    Rows of the given ``width`` are quickest. Shorter rows than the longest end in blanks.
    """
    if not separator.isascii():  # Arrow splits at a byte.
        text = text.replace(separator.encode(), _ONE_COLUMN.encode())
        columns, lines, widths = _split(text, _ONE_COLUMN, width, source, strict)
        return [pc.replace_substring(column, _ONE_COLUMN, separator) for column in columns], lines, widths
    if b'"' in text or separator == " ":
        text = _with_standard_quotes(text, separator, source, strict)
    if len(text) * width > MAX_TABLE_CELLS:  # Even an empty line takes a cell in each column.
        check_size(source, text.count(b"\n", 0, -1), width)
    columns, others = _parse(text, separator, width, source)
    widths = np.full(len(columns[0]) + len(others), width)
    if others:
        rows = np.array([row.number - 1 for row in others])
        widths[rows] = [row.actual_columns for row in others]
        widest = int(widths.max())
        check_size(source, len(widths), widest, int(widths.sum()))
        padded = "".join(row.text + separator * (widest - row.actual_columns) + "\n" for row in others)
        columns += [from_texts([""] * len(columns[0]))] * (widest - width)
        order = from_numpy(np.argsort(np.append(np.flatnonzero(widths == width), rows), kind="stable"))
        pairs = zip(columns, _parse(padded.encode(), separator, widest, source)[0], strict=False)
        columns = [pa.concat_arrays(pair).take(order) for pair in pairs]
    lines = np.arange(len(widths)) + 1
    if b'"' in text and any(contains(column, b"\n") for column in columns):
        lines[1:] += np.cumsum(sum(to_numpy(pc.count_substring(c, "\n")) for c in columns))[:-1]
    return columns, lines, widths


def _parse(text: bytes, separator: str, width: int, source: str) -> tuple[list[Texts], list[csv.InvalidRow]]:
    """Return the columns of the rows that have this width, and the other rows."""
    others: list[csv.InvalidRow] = []

    def set_aside(row: csv.InvalidRow) -> str:
        others.append(row)
        return "skip"

    # Arrow's reading thread may outlive the call, so it gets a copy that Python does not own.
    last_break = b"" if text.endswith(b"\n") else b"\n"
    copy = pa.allocate_buffer(len(text) + len(last_break))
    pa.FixedSizeBufferWriter(copy).writelines([text, last_break])
    names = list(map(str, range(width)))
    blocks = csv.ReadOptions(use_threads=False, block_size=MAX_ROW_BYTES, column_names=names)
    rows = csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False)
    rows.invalid_row_handler = set_aside
    cells = csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, TEXT))
    with reading(source, f"a table whose rows have at most {MAX_ROW_BYTES:,} bytes"):
        table = csv.read_csv(pa.BufferReader(copy), blocks, rows, cells)
    if len(text) > MAX_ROW_BYTES:  # Joining the blocks takes as much memory again.
        del copy
        pa.default_memory_pool().release_unused()
    return [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns], others


def _with_standard_quotes(text: bytes, separator: str, source: str, strict: bool) -> bytes:
    """Remove spaces before quoted cells. Refuse a stray quotation mark if ``strict``, or else make it text.

    Arrow would silently drop such a mark, or join all the rows that follow it.
    """
    end = rf"\x{ord(separator):02x}\r\n"
    quoted = '"[^"]*(?:""[^"]*)*"'
    if separator == "\t":  # Such files often have no quoting at all, so two marks must not join whole rows.
        quoted = "|".join(quoted.replace("[^", f"[^{barred}") for barred in (r"\t", r"\n"))
    cell = f'(?:{quoted}| *(?:[^" {end}][^{end}]*)?)'
    if separator != " " and arrow.matches(arrow.of_bytes(text, [len(text)]), f"(?:{cell}[{end}])*{cell}")[0]:
        return text

    def standard(match: re.Match[bytes]) -> bytes:
        if not match[2]:
            return match[1] or b""
        if strict:
            place = _place(source, text, match.start())
            raise ValueError(f"{place}: a quotation mark is out of place, or is never closed")
        return b'"%b"' % match[2].replace(b'"', b'""')

    start = f'(?<![^{end}])(?=[ "]) *+'
    return re.sub(rf'{start}(?:({quoted})(?= *(?:[{end}]|\Z))|("[^{end}]*))?'.encode(), standard, text)
