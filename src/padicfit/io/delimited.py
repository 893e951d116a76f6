"""CSV, TSV and their kin, as a grid of cells."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.io.grid import Column, Grid, grid_of_rows
from padicfit.io.layout import SAMPLE_ROWS, first_row, row_naming
from padicfit.limits import MAX_COLUMNS, MAX_DIGITS, MAX_ROWS, check_limit

SEPARATORS = "\t;,|"  # In order of preference.
_ONE_COLUMN = "\x1f"  # Stands for no separator.
_SAMPLE_CHARACTERS = 1 << 16
_ESCAPED = re.compile(r"'+[=+\-@]")


def read_delimited(
    text: str, source: str, wanted: Sequence[str], header: bool, separator: str | None
) -> tuple[Grid, str]:
    """Return the cells of a text table, and its separator."""
    check_limit(f"the number of lines in {source}", text.count("\n") - 1, MAX_ROWS)
    if "\0" in text[:_SAMPLE_CHARACTERS]:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"{source}, line {line}: a NUL byte; save the table as CSV, TSV, xlsx or Parquet")
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_DIGITS))
    if declared := re.match(r'"?sep=(.)"?\n', text):  # Excel's own convention.
        separator, text = separator or declared[1], text[declared.end() - 1 :]
    sample = text[: _end_of_sample(text)]
    widest = max(line.count(mark) for line in sample.split("\n") for mark in separator or SEPARATORS)
    check_limit(f"the number of columns in {source}", widest + 1, MAX_COLUMNS)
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
    body = "".join(text.split("\n", skipped)[skipped:])
    columns = _regular_columns(body.rstrip("\n"), separator, len(names))
    if columns is not None:
        grid = Grid(names, columns, np.arange(len(columns[0])) + skipped + 1)
    else:
        grid = _quoted_grid(body, separator, names, skipped, source)
    if "'" in body and _ESCAPED.search(body):
        grid.columns = [list(map(_unescaped, column)) for column in grid.columns]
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
            if any(cells := list(map(str.strip, row))):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(line, error) from None


def _sample_rows(sample: str, separator: str) -> list[tuple[int, list[str]]]:
    for quoting in (True, False):
        try:
            return list(_rows(sample, separator, quoting, strict=separator == "\t"))
        except csv.Error:
            continue
    return [(1, [sample])]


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


def _regular_columns(body: str, separator: str, width: int) -> list[Column] | None:
    """Split a body in which every line is a full row without quotes, or else return ``None``."""
    if not body or '"' in body or not separator.isascii():
        return None
    data = body.encode()
    codes = np.frombuffer(data, np.uint8)
    breaks = np.flatnonzero((codes == ord(separator)) | (codes == ord("\n")))
    rows = body.count("\n") + 1
    if len(breaks) + 1 != rows * width or (codes[breaks[width - 1 :: width]] != ord("\n")).any():
        return None
    if (integers := _plain_integers(data, breaks, separator)) is not None:
        return list(integers.reshape(rows, width).T)
    del data, codes, breaks
    cells = body.replace("\n", separator).split(separator)
    columns: list[Column] = [list(map(str.strip, cells[j::width])) for j in range(width)]
    if all("" in column for column in columns) and not all(map(any, zip(*columns, strict=True))):
        return None  # Some row is empty.
    return columns


def _plain_integers(data: bytes, breaks: Array, separator: str) -> Array | None:
    """Parse cells that are all integers of up to 18 digits, written as Python would write them."""
    if data.translate(None, b"0123456789-\n" + separator.encode()):
        return None
    codes = np.frombuffer(data + b"\n", np.uint8)
    starts = np.concatenate([[0], breaks + 1])
    negative = codes[starts] == ord("-")
    starts += negative
    lengths = np.append(breaks, len(data)) - starts
    if lengths.min() < 1 or lengths.max() > 18 or np.count_nonzero(negative) != data.count(b"-"):
        return None
    if ((codes[starts] == ord("0")) & (negative | (lengths > 1))).any():
        return None  # As a label, 007 must keep its zeros.
    with warnings.catch_warnings(action="error"):
        return np.fromstring(data.replace(separator.encode(), b"\n"), np.int64, sep="\n")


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
        problem = "a cell is too long" if "field limit" in str(cause) else "a quotation mark is out of place"
        raise ValueError(f"{source}, line {line + skipped}: {problem} ({cause})") from None
