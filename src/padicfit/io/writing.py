"""The one writer of tables. Users' text stays text, in a spreadsheet and on a terminal."""

import codecs
import gzip
import os
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pkgutil import resolve_name

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from padicfit.arithmetic import arrays
from padicfit.arithmetic.arrays import Array, Scaled, all_whole, narrowed, objects
from padicfit.arithmetic.display import decimal_text
from padicfit.arithmetic.exact import Exact, number_text, quoted
from padicfit.io.arrow import Texts, from_numpy, from_texts, joined, rewritten, to_numpy
from padicfit.io.column import SHEET_DIGITS, UNNAMED_INDEX, Column, value_text
from padicfit.io.table import Table
from padicfit.io.text import Source, printable, replacing

Cells = Column | Scaled | Array | Sequence[object]  # A column to write, with None for a blank.

# What a spreadsheet would run, with any apostrophes that guard it already. A signed number is harmless.
_FORMULA = r"(?:'* *[=@\t\r]|'+ *[+-]).+| *[+-].*[^0-9.,].*"
_SIGNED_NUMBER = r" *[+-][0-9.,]+(?:/[0-9]+|[eE][+-]?[0-9]+)? *"
_BLOCK_BYTES = 1 << 20  # Of an average column, written at once.
_SHEET_ROWS = 1_048_576
_SHEET_COLUMNS = 16_384
_CELL_SIZE = 32_767
_WRITERS = {".xlsx": "sheet_writing:write_workbook", ".parquet": "parquet:write_parquet"}  # Slow to load.


def write_table(
    path: Source | None,
    names: Sequence[str],
    columns: Sequence[Cells],
    *,
    separator: str | None = None,
    like: Table | None = None,
) -> None:
    """Write columns of text or numbers, with ``None`` for a blank, or the columns of a table that was read.

    The path's ending chooses ``.xlsx``, ``.parquet``, ``.tsv`` or else CSV, and the file is replaced
    atomically. ``None`` and ``-`` mean standard output, where the ``separator`` is a comma unless given.
    If the rows are those of the table ``like``, its separator or workbook is kept, and a warning names what
    cannot be.
    """
    ending = _ending(path)
    made = []
    for name, column in zip(names, map(as_column, columns), strict=True):
        # Row numbers that pandas stored are of use to pandas alone.
        if ending == ".parquet" or not (name.startswith(UNNAMED_INDEX) and column.holds_numbers):
            made.append(column if column.heading.strip() == name else replace(column, heading=name))
    headings = [column.heading for column in made]
    check_table(path, Table("the output", headings, made, np.arange(len(made[0])) + 1, "row"), room=0)
    # The input's separator stays, unless the output's name rules it out. Spaces would lose blank cells.
    separator = "\t" if ending in (".tsv", ".tab") else (like and like.separator) or separator or ","
    if separator == " " or (separator == "\t" and ending == ".csv"):
        separator = ","
    if path is None or path == "-":
        sys.stdout.writelines(map(bytes.decode, _delimited(made, separator, sys.stdout.isatty(), like)))
        sys.stdout.flush()
    elif ending in _WRITERS:
        with replacing(path) as stream:
            resolve_name(f"padicfit.io.{_WRITERS[ending]}")(stream, made, like)
    else:
        blocks = _delimited(made, separator, False, like)
        texts = (from_texts(headings), *(column.text for column in made if not column.holds_numbers))
        if not all(to_numpy(pc.string_is_ascii(text)).all() for text in texts):
            blocks = chain([codecs.BOM_UTF8], blocks)  # Only so does Excel take a file for UTF-8.
        with replacing(path) as stream:
            stream.writelines(map(gzip.compress, blocks) if str(path).lower().endswith(".gz") else blocks)
    if like and not (ending == ".xlsx" and like.sheet and like.sheet.package):
        _name_losses(like, shows_hidden=ending != ".xlsx")


def check_table(path: Source | None, table: Table, room: int = 16) -> None:
    """Refuse a table that is to go into a workbook and does not fit, with ``room`` for the columns we add."""
    if _ending(path) != ".xlsx":
        return
    cure = "write CSV or Parquet"
    width = table.sheet.width if table.sheet else len(table.names)
    if len(table) >= _SHEET_ROWS or width + room > _SHEET_COLUMNS:
        raise ValueError(f"a sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns; {cure}")
    for j, text in enumerate(column.text for column in table.columns):
        for row in np.flatnonzero(to_numpy(pc.binary_length(text)) > _CELL_SIZE).tolist():
            if len(text[row].as_py().encode("utf-16-le")) > 2 * _CELL_SIZE:  # An emoji counts twice.
                place = table.place(row, j)
                raise ValueError(f"{place}: a sheet's cell holds {_CELL_SIZE:,} characters; {cure}")


def _ending(path: Source | None) -> str:
    return os.path.splitext(os.fspath(path or "").lower().removesuffix(".gz"))[1]


def _name_losses(table: Table, shows_hidden: bool) -> None:
    """Say what the input had that a plain table of its cells has not."""
    lost = ["lines above the header"] if table.left_out else []
    if sheet := table.sheet:
        lost += sheet.extras
        hidden = [f"column {quoted(c.heading)}" for c in table.columns if c.place in sheet.hidden_places]
        if rows := len(sheet.hidden_lines.intersection(table.lines.tolist())):
            hidden.append(f"{rows:,} of the rows")
        if hidden and shows_hidden:
            warnings.warn(f"only xlsx can hide cells, so the output shows {', '.join(hidden)}", stacklevel=2)
    if lost:
        warnings.warn(f"these parts of {table.source} are not in the output: {', '.join(lost)}", stacklevel=2)


def spread(column: Cells, filled: Array) -> Column:
    """Place a column's values in the rows of a mask, and leave the other rows blank."""
    column = as_column(column)
    return Column(column.values.take(from_numpy(np.cumsum(filled) - 1, filled)), column.typed)


def as_column(column: Cells) -> Column:
    """Convert any column that can be written."""
    if isinstance(column, Column):
        return column
    if isinstance(column, Scaled):
        return _decimals(column)
    array = narrowed(column if isinstance(column, np.ndarray) else objects(column))
    if array.dtype.kind in "iufb":
        return Column(from_numpy(array, array == array))
    cells = array.tolist()
    kinds = set(map(type, cells))
    if kinds - {type(None)} in ({float}, {np.float64}):
        return as_column(array.astype(float))
    is_text = all(issubclass(kind, str | None) for kind in kinds)
    return Column(from_texts(cells if kinds <= {str} else list(map(value_text, cells))), typed=is_text)


def _decimals(column: Scaled) -> Column:
    """Give the numbers one count of decimal places if 18 digits hold them, and else as many as each needs."""
    if not all_whole(column.numerators) and all(10**17 % x.denominator == 0 for x in column.numerators):
        column = Scaled(*arrays.over_common_denominator(column.numerators))
    column = column.reduced()
    places = next((k for k in range(18) if 10**k % column.denominator == 0), 0)
    if places:
        digits = arrays.multiply_integers(narrowed(column.numerators), 10**places // column.denominator)
        if digits.dtype != object:
            values = from_numpy(digits).cast(pa.decimal128(38, 0)).view(pa.decimal128(38, places))
            # A final 0 tells a long decimal from a printed float, which would be refused on reading.
            is_long = arrays.magnitude(digits) >= 10**SHEET_DIGITS
            return Column(values.cast(pa.decimal128(38, places + 1)) if is_long else values)
    cells = column.exact()
    if all_whole(cells):
        return as_column(cells)
    return Column(from_texts(list(map(_decimal, cells))), typed=False)


def _decimal(number: Exact) -> str:
    """Write a number as a decimal if that ends within 18 places, and else as a fraction."""
    if number.denominator == 1 or 10**18 % number.denominator:
        return number_text(number)
    text = decimal_text(number)
    return text + "0" if len(text.lstrip("-0.").replace(".", "")) > SHEET_DIGITS else text


def _delimited(columns: list[Column], separator: str, terminal: bool, like: Table | None) -> Iterator[bytes]:
    """Yield the header and then blocks of rows."""
    # A spreadsheet may split at another separator than ours, and must then find no formula.
    to_quote = rf'.*(?:[\x{{{ord(separator):x}}}"\r\n]|[,;\t] *[=+\-@]).*'
    if len(columns) == 1:  # A reader would skip an empty line, and might take these for the separator.
        to_quote += r"||.*[;|\t].*"
    has_commas = separator != "," and like is not None and like.has_decimal_commas

    def fields(column: Column, rows: slice) -> Texts:
        text = Column(column.values[rows]).text
        if has_commas and column.holds_numbers and not column.place:
            return pc.replace_substring(text, ".", ",")
        whole = joined(text)  # A search for a few bytes is far quicker than one for a pattern.
        if terminal:
            text = rewritten(text, ".*[^ -~].*", printable)
        elif any(byte in whole for byte in b"=+-@\t\r"):
            text = rewritten(text, _FORMULA, _guarded)
        if len(columns) == 1 or any(byte in whole for byte in f'{separator}",;\t\r\n'.encode()):
            text = rewritten(text, to_quote, lambda cell: '"' + cell.replace('"', '""') + '"')
        return text

    headings = fields(Column(from_texts([column.heading for column in columns])), slice(None))
    yield (separator.join(headings.to_pylist()) + "\n").encode()
    between, end, nothing = from_texts([separator, "\n", ""])
    blocks = sum(column.values.nbytes for column in columns) // (_BLOCK_BYTES * len(columns)) + 1
    step = len(columns[0]) // blocks + 1
    for start in range(0, len(columns[0]), step):
        cells = (fields(column, slice(start, start + step)) for column in columns)
        yield joined(pc.binary_join_element_wise(pc.binary_join_element_wise(*cells, between), end, nothing))


def _guarded(cell: str) -> str:
    return cell if re.fullmatch(_SIGNED_NUMBER, cell) else "'" + cell
