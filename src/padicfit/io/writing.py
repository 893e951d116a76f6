"""The one writer of tables. Users' text stays text, in a spreadsheet and on a terminal."""

import contextlib
import csv
import io
import os
import re
import sys
from collections.abc import Sequence
from fractions import Fraction
from numbers import Rational
from typing import IO, Any

import numpy as np

from padicfit.arithmetic.arrays import narrowed
from padicfit.arithmetic.exact import number_text
from padicfit.io.text import Source, import_extra, printable, replacing

_FORMULA = re.compile(r"'*[=+\-@\t\r].", re.S)
_SIGNED_NUMBER = re.compile(r"[+-][0-9.,]+(?:/[0-9]+|[eE][+-]?[0-9]+)?")
_SHORT_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,10}")  # A spreadsheet shows these in full.
_BLOCK_ROWS = 1 << 14
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CHARACTERS = 1_048_576, 16_384, 32_767


def write_table(
    path: Source | None, names: Sequence[str], columns: Sequence[Any], *, separator: str | None = None
) -> None:
    """Write columns of text or numbers, with ``None`` for a blank.

    The path's ending chooses ``.xlsx``, ``.parquet``, ``.tsv`` or else CSV, and the file is replaced
    atomically. ``None`` and ``-`` mean standard output, where the ``separator`` is a comma unless given.
    """
    if path is None or path == "-":
        _write_delimited(sys.stdout, names, columns, separator or ",", sys.stdout.isatty())
        return
    ending = os.path.splitext(path)[1].lower()
    with replacing(path) as stream:
        if ending == ".xlsx":
            _write_workbook(stream, names, columns)
        elif ending == ".parquet":
            _write_parquet(stream, names, columns)
        else:
            text = io.TextIOWrapper(stream, "utf-8", newline="")
            usual = {".tsv": "\t", ".tab": "\t", ".csv": ","}.get(ending, separator or ",")
            _write_delimited(text, names, columns, usual, False)
            text.detach()


def cell_texts(column: Any) -> list[str]:
    """Write each cell of a column as text, with exact numbers in full."""
    cells = column.tolist() if isinstance(column, np.ndarray) else column
    kinds = set(map(type, cells))
    if kinds <= {str}:
        return list(cells)
    if kinds <= {int, Fraction}:
        with contextlib.suppress(ValueError):  # Python refuses to write very long integers.
            return list(map(str, cells))
    return [_cell_text(cell) for cell in cells]


def _cell_text(cell: Any) -> str:
    if isinstance(cell, Rational) and not isinstance(cell, bool):
        return number_text(
            cell if hasattr(cell, "bit_length") or cell.denominator != 1 else int(cell.numerator)
        )
    return "" if cell is None else str(cell)


def _kept_as_text(cells: list[str], terminal: bool) -> list[str]:
    if terminal:
        return list(map(printable, cells))
    return [
        "'" + c if c[:1] in "'=+-@\t\r" and _FORMULA.match(c) and not _SIGNED_NUMBER.fullmatch(c) else c
        for c in cells
    ]


def _write_delimited(
    stream: IO[str], names: Sequence[str], columns: Sequence[Any], separator: str, terminal: bool
) -> None:
    writer = csv.writer(stream, delimiter=separator, lineterminator="\n")
    writer.writerow(_kept_as_text(list(names), terminal))
    row_of_integers = separator.replace("%", "%%").join(["%d"] * len(columns)) + "\n"
    for start in range(0, max(map(len, columns), default=0), _BLOCK_ROWS):
        block = [column[start : start + _BLOCK_ROWS] for column in columns]
        words = list(map(_as_words, block))
        if all(part is not None for part in words):
            stream.write(row_of_integers * len(block[0]) % tuple(np.stack(words, axis=1).ravel().tolist()))
            continue
        texts = [
            _kept_as_text(cell_texts(part), terminal) if integers is None else integers.tolist()
            for part, integers in zip(block, words, strict=True)
        ]
        writer.writerows(zip(*texts, strict=True))
    stream.flush()


def _as_words(column: Any) -> Any:
    """Return an array of integers as ``int64``, or ``None`` for any other column."""
    words = narrowed(column) if isinstance(column, np.ndarray) else None
    return words if words is not None and words.dtype == np.int64 else None


def _write_workbook(stream: IO[bytes], names: Sequence[str], columns: Sequence[Any]) -> None:
    openpyxl = import_extra("openpyxl", "xlsx", "writing a workbook")
    texts = [[name, *cell_texts(column)] for name, column in zip(names, columns, strict=True)]
    if len(texts) > _SHEET_COLUMNS or len(texts[0]) > _SHEET_ROWS:
        raise ValueError("the table is larger than a workbook's sheet; write CSV or Parquet")
    if any(len(text) > _SHEET_CHARACTERS for column in texts for text in column):
        raise ValueError(f"a workbook's cell holds at most {_SHEET_CHARACTERS:,} characters; write CSV")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell(text: str) -> Any:
        if _SHORT_INTEGER.fullmatch(text):
            return int(text)
        allowed = openpyxl.cell.cell.ILLEGAL_CHARACTERS_RE.sub(lambda match: printable(match[0]), text)
        made = openpyxl.cell.WriteOnlyCell(sheet, allowed)
        made.data_type, made.number_format = "s", "@"
        return made if text else None

    for row in zip(*texts, strict=True):
        sheet.append(list(map(cell, row)))
    book.save(stream)


def _write_parquet(stream: IO[bytes], names: Sequence[str], columns: Sequence[Any]) -> None:
    parquet = import_extra("pyarrow.parquet", "parquet", "writing Parquet")
    import pyarrow

    def array(column: Any) -> Any:
        if (words := _as_words(column)) is not None:
            return pyarrow.array(words)
        texts = cell_texts(column)
        if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) for text in texts):
            return pyarrow.array(map(int, texts), pyarrow.int64())
        return pyarrow.array([text or None for text in texts], pyarrow.string())

    parquet.write_table(pyarrow.table(list(map(array, columns)), names=list(names)), stream)
