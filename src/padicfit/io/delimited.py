"""CSV, TSV and their kin, as a grid of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.io.grid import Column, Grid, check_size, grid_of_rows
from padicfit.io.layout import SAMPLE_ROWS, first_row, row_naming
from padicfit.limits import MAX_COLUMNS, MAX_DIGITS, check_limit

SEPARATORS = "\t;,|"  # In order of preference.
_ONE_COLUMN = "\x1f"  # Stands for no separator.
_SAMPLE_CHARACTERS = 1 << 16
_BLOCK_CHARACTERS = 1 << 18  # Small enough for the cache.
_BLOCK_ROWS = 256
_ESCAPED = re.compile(r"'+[=+\-@]")


def read_delimited(
    text: str, source: str, wanted: Sequence[str], header: bool, separator: str | None
) -> tuple[Grid, str]:
    """Return the cells of a text table, and its separator."""
    if "\0" in text[:_SAMPLE_CHARACTERS]:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"{source}, line {line}: a NUL byte; save the table as CSV, TSV, xlsx or Parquet")
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
    if declared := re.match(r'"?sep=(.)"?\n', text):  # Excel's own convention.
        separator, text = separator or declared[1], text[declared.end() - 1 :]
    sample = text[: _end_of_sample(text)]
    _check_sample(sample, separator or SEPARATORS, source)
    separator = separator or _find_separator(sample, wanted, header)
    top = _sample_rows(sample, separator)
    if not top:
        raise ValueError(f"{source} is empty")
    start = first_row([cells for _, cells in top], wanted, header)
    line, names = top[start]
    if not header:
        names = [""] * max(len(cells) for _, cells in top[start:])
    elif any("\n" in name for name in names):
        line += sum(name.count("\n") for name in names)
    skipped = line - (not header)
    offset = 0
    for _ in range(skipped):
        offset = text.find("\n", offset) + 1 or len(text)
    columns = _regular_columns(text, offset, separator, len(names), source)
    columns = columns or _regular_quoted_columns(text, offset, separator, len(names), source)
    if columns is not None:
        grid = Grid(names, columns, np.arange(len(columns[0])) + skipped + 1)
    else:
        grid = _quoted_grid(text[offset:], separator, names, skipped, source)
    if "'" in text and _ESCAPED.search(text):
        grid.columns = [list(map(_unescaped, c)) if isinstance(c, list) else c for c in grid.columns]
    grid.names = list(map(_unescaped, grid.names))
    return grid, separator


def _unescaped(cell: str) -> str:
    """Remove the apostrophe that keeps a formula-like label as text in a spreadsheet."""
    return cell[1:] if _ESCAPED.match(cell) else cell


def _end_of_sample(text: str) -> int:
    end = 0
    for count, line in enumerate(islice(re.finditer(r"^(?!#).*\w.*", text, re.M), SAMPLE_ROWS)):
        end = line.end()
        if end > _SAMPLE_CHARACTERS and count >= 5:
            break
    return end or _SAMPLE_CHARACTERS


def _check_sample(sample: str, separators: str, source: str) -> None:
    """Refuse huge rows and cells before they are parsed once for each separator."""
    for number, line in enumerate(sample.split("\n"), 1):
        if len(line) >= MAX_COLUMNS:
            check_limit(
                f"the number of columns in {source}", max(map(line.count, separators)) + 1, MAX_COLUMNS
            )
            longest = max(map(len, re.split(f"[{re.escape(separators)}]", line)))
            check_limit(f"{source}, line {number}: the length of a cell", longest, MAX_DIGITS)


def _rows(text: str, separator: str, quoting: bool, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    """Yield each row that is not empty, with its first line."""
    reader = csv.reader(
        io.StringIO(text),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=strict,
    )
    line = 1
    try:
        for row in reader:
            if reader.line_num > line and separator == "\t" and any("\t" in c and "\n" in c for c in row):
                raise csv.Error("it would join whole rows into one cell")
            if any(cells := list(map(str.strip, row))):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(line, error) from None


def _sample_rows(sample: str, separator: str) -> list[tuple[int, list[str]]]:
    try:
        return list(_rows(sample, separator, True, strict=separator == "\t"))
    except csv.Error:
        return list(_rows(sample, separator, False))


def _find_separator(sample: str, wanted: Sequence[str], header: bool) -> str:
    """Choose the separator that shows the wanted names, and then the one with most rows of one width."""

    def merit(separator: str) -> tuple[bool, float]:
        rows = [cells for _, cells in _sample_rows(sample, separator)]
        named = row_naming(rows, wanted) if header else None
        if separator == _ONE_COLUMN:
            return named is not None, 0.5
        if named is not None:
            return len(rows[named]) > 1, sum(len(row) == len(rows[named]) for row in rows)
        rows = [row for row in rows if not row[0].startswith("# ")]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        split = widths.total()
        return False, max(widths.values()) if split and 2 * split >= len(rows) else 0

    return max([*(mark for mark in SEPARATORS if mark in sample), _ONE_COLUMN], key=merit)


def _regular_columns(text: str, start: int, separator: str, width: int, source: str) -> list[Column] | None:
    """Split text in which every line is a full row without quotes, or else return ``None``."""
    stop = len(text)
    while stop > start and text[stop - 1] == "\n":
        stop -= 1
    if stop == start or text.find('"', start) >= 0 or not separator.isascii():
        return None
    blocks: list[Array] = []  # While all cells are plain integers.
    columns: list[list[str]] = []
    rows = 0
    while start < stop:
        found = text.find("\n", start + _BLOCK_CHARACTERS, stop)
        block = text[start : stop if found < 0 else found]
        start += len(block) + 1
        codes = np.frombuffer(block.encode() + b"\n", np.uint8)
        block = block.replace(separator, "\n")
        breaks = np.flatnonzero((codes == ord(separator)) | (codes == ord("\n")))
        line_ends = np.flatnonzero(codes[breaks] == ord("\n"))
        if len(breaks) != len(line_ends) * width or (line_ends % width != width - 1).any():
            return None
        rows += len(line_ends)
        check_size(source, rows, width)
        if not columns and (integers := _plain_integers(block, codes, breaks)) is not None:
            blocks.append(integers.reshape(-1, width).T)
            continue
        columns = columns or [[str(x) for b in blocks for x in b[j].tolist()] for j in range(width)]
        cells = block.split("\n")
        for j, column in enumerate(columns):
            column += map(str.strip, cells[j::width])
    if not columns:
        return list(np.concatenate(blocks, axis=1, out=np.empty((width, rows), np.int64)))
    return _unless_a_row_is_empty(columns)


def _regular_quoted_columns(
    text: str, start: int, separator: str, width: int, source: str
) -> list[Column] | None:
    """Split text with quotes in which every line is a full row, or else return ``None``."""
    if text.find('"', start) < 0:
        return None
    reader = csv.reader(io.StringIO(text[start:]), delimiter=separator, skipinitialspace=True, strict=True)
    columns: list[list[str]] = [[] for _ in range(width)]
    try:
        while rows := list(islice(reader, _BLOCK_ROWS)):
            check_size(source, len(columns[0]) + len(rows), width)
            if set(map(len, rows)) != {width}:
                return None
            for column, cells in zip(columns, zip(*rows, strict=True), strict=True):
                column += map(str.strip, cells)
    except csv.Error:  # The general reader explains what is wrong.
        return None
    return _unless_a_row_is_empty(columns) if reader.line_num == len(columns[0]) else None


def _unless_a_row_is_empty(columns: list[list[str]]) -> list[Column] | None:
    has_empty_row = all("" in c for c in columns) and not all(map(any, zip(*columns, strict=True)))
    return None if has_empty_row else list(columns)


def _plain_integers(lines: str, codes: Array, breaks: Array) -> Array | None:
    """Parse lines that are all integers of up to 18 digits, written as Python would write them."""
    starts = np.concatenate([[0], breaks[:-1] + 1])
    negative = codes[starts] == ord("-")
    starts += negative
    lengths = breaks - starts
    if lengths.min() < 1 or lengths.max() > 18 or np.count_nonzero(codes - ord("0") < 10) != lengths.sum():
        return None
    if ((codes[starts] == ord("0")) & (negative | (lengths > 1))).any():
        return None  # As a label, 007 must keep its zeros.
    return np.fromstring(lines, np.int64, sep="\n")


def _quoted_grid(body: str, separator: str, names: list[str], skipped: int, source: str) -> Grid:
    def grid(text: str, quoting: bool) -> Grid:
        rows = ((line + skipped, cells) for line, cells in _rows(text, separator, quoting))
        return grid_of_rows(names, rows, source)

    try:
        return grid(body, True)
    except csv.Error as error:
        line, cause = error.args
    # Spaces may follow a closing quote, and tab-separated files often have no quoting at all.
    padded = re.sub(rf'" +(?=[{re.escape(separator)}\n]|\Z)', '"', body)
    try:
        return grid(body, False) if separator in ("\t", _ONE_COLUMN) else grid(padded, True)
    except csv.Error:
        raise ValueError(
            f"{source}, line {line + skipped}: a quotation mark is out of place ({cause})"
        ) from None
