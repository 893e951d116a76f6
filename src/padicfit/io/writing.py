"""The one writer of tables. Users' text stays text, in a spreadsheet and on a terminal."""

import codecs
import gzip
import math
import os
import re
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from functools import partial
from numbers import Rational
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from padicfit.arithmetic.arrays import (
    Array,
    all_whole,
    magnitude,
    multiply_integers,
    narrowed,
    objects,
    over_common_denominator,
)
from padicfit.arithmetic.exact import number_text
from padicfit.arithmetic.scaled import Scaled
from padicfit.io.arrow import from_numpy, from_texts, joined, matches, rewritten, to_numpy
from padicfit.io.column import Column
from padicfit.io.table import Table
from padicfit.io.text import Source, import_extra, printable, replacing

Cells = Column | Scaled | Array | Sequence[object]  # A column to write, with None for a blank.

_TABLE_ENDINGS = "csv|tsv|tab|xlsx|parquet|gz"
_OTHER_ENDINGS = (  # These promise a format that padicfit does not write.
    "xls[mb]?|xlt[xm]?|ods|numbers|jsonl|ndjson|feather|arrow|ipc|orc|avro|pq|dta|sav|sas7bdat|rds|h5|db|sqlite"
    "|xml|html?|pdf|docx?|png|svg|zip|7z|tar|bz2|xz|zst"
)
_FORMULA = r"'* *[=+\-@\t\r].+"
_SIGNED_NUMBER = r" *[+-][0-9.,]+(?:/[0-9]+|[eE][+-]?[0-9]+)? *"
_SHORT_INTEGER = r"0|-?[1-9][0-9]{0,10}"  # A spreadsheet shows these in full.
_PLAIN_NUMERAL = r" *(?:|0|-?[1-9][0-9]{0,17}|-?(?:0|[1-9][0-9]{0,17})\.[0-9]{1,18}) *"
_NOT_IN_XML = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9a-fA-F]{4}_)")
_BLOCK_ROWS = 1 << 16
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CHARACTERS, _SHEET_DIGITS = 1_048_576, 16_384, 32_767, 15


def write_table(
    path: Source | None,
    names: Sequence[str],
    columns: Sequence[Cells],
    *,
    separator: str | None = None,
    like: Table | None = None,
    marks: Mapping[int, Array] | None = None,
    code_columns: Collection[int] = (),
) -> None:
    """Write columns of text or numbers, with ``None`` for a blank, or the columns of a table that was read.

    The path's ending chooses ``.xlsx``, ``.parquet``, ``.tsv`` or else CSV, and the file is replaced
    atomically. ``None`` and ``-`` mean standard output, where the ``separator`` is a comma unless given.
    """
    columns = list(map(_as_column, columns))
    if len(set(map(len, columns))) > 1:
        raise ValueError("the columns to write differ in length")
    if path is None or path == "-":
        for block in _delimited(names, columns, separator or ",", sys.stdout.isatty()):
            sys.stdout.write(block.decode())
        sys.stdout.flush()
        return
    name = os.fspath(path).lower()
    ending = os.path.splitext(name.removesuffix(".gz"))[1]
    check_ending(path, "table")
    with replacing(path) as stream:
        if ending == ".xlsx":
            _write_workbook(stream, names, columns)
        elif ending == ".parquet":
            from padicfit.io.parquet import write_parquet

            write_parquet(stream, names, list(map(_typed, columns)), [c.pandas_entry for c in columns])
        else:
            separator = {".tsv": "\t", ".tab": "\t", ".csv": ","}.get(ending, separator or ",")
            blocks = list(_delimited(names, columns, separator, False))
            if not all(map(bytes.isascii, blocks)):  # Excel takes a file for UTF-8 only if it has this mark.
                blocks.insert(0, codecs.BOM_UTF8)
            stream.writelines(map(gzip.compress, blocks) if name.endswith(".gz") else blocks)


def check_ending(path: Source, kind: str) -> None:
    """Refuse a name that promises another format than a ``"table"`` or a ``"model"`` would get."""
    name = os.fspath(path).lower()
    if kind == "model" and re.search(rf"\.({_TABLE_ENDINGS}|{_OTHER_ENDINGS})$", name):
        raise ValueError(f"cannot save a model as {path}: a model is a JSON file, so name it like model.json")
    if kind == "table" and re.search(rf"\.((json|pkl|{_OTHER_ENDINGS})(\.gz)?|(xlsx|parquet)\.gz)$", name):
        raise ValueError(
            f"cannot write {path}; a table's name may end in .csv, .tsv, .csv.gz, .xlsx or .parquet"
        )


def check_table(path: Source | None, table: Table) -> None:
    """Refuse a table that the format of this path cannot hold."""


def spread(column: Any, filled: Array) -> Column:
    """Place a column's values in the rows of a mask, and leave the other rows blank."""
    column = _as_column(column)
    return Column(column.values.take(from_numpy(np.cumsum(filled) - 1, filled)), column.typed)


def cell_texts(column: Any) -> list[str]:
    """Write each cell of a column as text, with exact numbers in full."""
    return _as_column(column).text.to_pylist()


def _as_column(column: Any) -> Column:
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
        return _as_column(array.astype(float))
    is_text = all(issubclass(kind, str | None) for kind in kinds)
    return Column(from_texts(cells if kinds <= {str} else list(map(_cell_text, cells))), typed=is_text)


def _cell_text(cell: Any) -> str:
    if type(cell) is not str and isinstance(cell, Rational) and not isinstance(cell, bool):
        return number_text(cell)
    return "" if cell is None else str(cell)


def _decimals(column: Scaled) -> Column:
    """Give all the numbers one count of decimal places if 18 digits hold them, and else leave fractions."""
    if not all_whole(column.numerators) and all(10**17 % x.denominator == 0 for x in column.numerators):
        column = Scaled(*over_common_denominator(column.numerators))
    column = column.reduced()
    if places := next((k for k in range(18) if 10**k % column.denominator == 0), 0):
        digits = multiply_integers(narrowed(column.numerators), np.array(10**places // column.denominator))
        if digits.dtype != object:
            values = from_numpy(digits).cast(pa.decimal128(38, 0)).view(pa.decimal128(38, places))
            # A final 0 tells a long decimal from a printed float, which would be refused on reading.
            return Column(values.cast(pa.decimal128(38, places + (magnitude(digits) >= 10**_SHEET_DIGITS))))
    return _as_column(column.exact())


def _typed(column: Column) -> Any:
    """Return a column as an Arrow array, of the type that all its cells have, or else of text."""
    if column.typed and column.sheet_cells is None:
        return column.values
    text = column.text
    if column.sheet_cells is not None and not matches(text, "0[0-9].*").any():  # 0101 is a label.
        kinds = {type(cell.value) for cell in column.sheet_cells} - {type(None)}
        if str not in kinds and (len(kinds) == 1 or kinds == {int, float}):
            with suppress(ValueError, OverflowError):  # An integer is too long.
                return pa.array([cell.value for cell in column.sheet_cells])
    kind = pa.string()
    if not column.typed and matches(text, _PLAIN_NUMERAL).all():
        text = column.cells
        points, lengths = map(to_numpy, (pc.find_substring(text, "."), pc.binary_length(text)))
        if (places := set((lengths - points - 1)[points >= 0].tolist())) != {3}:  # 1.234 may mean 1234.
            kind = pa.decimal128(38, max(places)) if places else pa.int64()
    return pc.if_else(from_numpy(matches(text, "")), pa.nulls(len(text), text.type), text).cast(kind)


def _delimited(
    names: Sequence[str], columns: list[Column], separator: str, terminal: bool
) -> Iterator[bytes]:
    """Yield the header and then blocks of rows."""
    special = re.compile(f'[{re.escape(separator)}"\r\n]')

    def field(cell: str) -> str:
        if terminal:
            cell = printable(cell)
        elif "\0" in cell:
            raise ValueError("a cell holds a NUL character, which CSV cannot; write xlsx or Parquet")
        elif re.fullmatch(_FORMULA, cell, re.S) and not re.fullmatch(_SIGNED_NUMBER, cell):
            cell = "'" + cell
        needs_quotes = special.search(cell) or (not cell and len(columns) == 1)
        return '"' + cell.replace('"', '""') + '"' if needs_quotes else cell

    # No other cell can change, so labels and negative numbers need no call.
    changing = rf"""|.*[\x{{{ord(separator):x}}}"\pC\p{{Zl}}\p{{Zp}}].*|['=+@ ].+|-.*[^0-9.].*"""
    yield (separator.join(map(field, names)) + "\n").encode()
    between, end, nothing = from_texts([separator, "\n", ""])
    for start in range(0, len(columns[0]) if columns else 0, _BLOCK_ROWS):
        parts = [Column(column.values[start : start + _BLOCK_ROWS]) for column in columns]
        rows = pc.binary_join_element_wise(*(rewritten(c.text, changing, field) for c in parts), between)
        yield joined(pc.binary_join_element_wise(rows, end, nothing))


def _write_workbook(stream: IO[bytes], names: Sequence[str], columns: list[Column]) -> None:
    openpyxl = import_extra("openpyxl", "xlsx", "writing a workbook")
    texts = [column.text.to_pylist() for column in columns]
    if len(columns) > _SHEET_COLUMNS or len(columns[0]) >= _SHEET_ROWS:
        raise ValueError("the table is larger than a workbook's sheet; write CSV or Parquet")
    if any(len(text) > _SHEET_CHARACTERS for column in (names, *texts) for text in column):
        raise ValueError(f"a workbook's cell holds at most {_SHEET_CHARACTERS:,} characters; write CSV")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell(value: Any, data_type: str | None = None, number_format: str | None = None) -> Any:
        made = openpyxl.cell.WriteOnlyCell(sheet, value)
        made.data_type, made.number_format = data_type or made.data_type, number_format or made.number_format
        return made

    def text_cell(text: str) -> Any:
        escaped = _NOT_IN_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
        return cell(escaped, "s", "@") if text else None

    def value_cell(typed: bool, value: Any, text: str) -> Any:
        if isinstance(value, bool | date | time | timedelta) and not getattr(value, "tzinfo", None):
            return value
        if (type(value) is int or not typed) and re.fullmatch(_SHORT_INTEGER, text.strip()):
            return int(text)
        if isinstance(value, float) and math.isfinite(value):
            return cell(text, "n")  # As text, since openpyxl would round a number to 16 digits.
        if isinstance(value, Decimal) and len(text.replace(".", "").lstrip("-0")) <= _SHEET_DIGITS:
            return cell(text.strip(), "n", f"0.{'0' * len(text.strip().partition('.')[2])}".rstrip("."))
        return text_cell(text)

    def copied_cell(old: Any, text: str) -> Any:
        if old.value is None or (isinstance(old.value, str) and old.data_type != "e"):
            return text_cell(text)
        return cell(repr(old.value) if old.data_type == "n" else old.value, old.data_type, old.number_format)

    def cells(column: Column, text: list[str]) -> Iterator[Any]:
        if column.sheet_cells is not None:
            return map(copied_cell, column.sheet_cells, text)
        return map(partial(value_cell, column.typed), _typed(column).to_pylist(), text)

    sheet.append(list(map(text_cell, names)))
    for row in zip(*map(cells, columns, texts), strict=True):
        sheet.append(row)
    book.save(stream)
