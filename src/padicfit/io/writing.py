"""The one writer of tables. Users' text stays text, in a spreadsheet and on a terminal."""

import codecs
import gzip
import os
import re
import sys
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import partial
from itertools import chain
from numbers import Rational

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
from padicfit.arithmetic.exact import Exact, number_text, quoted
from padicfit.arithmetic.scaled import Scaled
from padicfit.io.arrow import Texts, contains, from_numpy, from_texts, joined, rewritten, to_numpy
from padicfit.io.column import SHEET_DIGITS, UNNAMED_INDEX, Column, check_cell_lengths, check_sheet_size
from padicfit.io.layout import unused_names
from padicfit.io.table import Table
from padicfit.io.text import Source, printable, reading, replacing

Cells = Column | Scaled | Array | Sequence[object]  # A column to write, with None for a blank.

_TABLE_ENDINGS = "csv|tsv|tab|xlsx|parquet|gz"
_OTHER_ENDINGS = (  # These promise a format that padicfit does not write.
    "xls[mb]?|xlt[xm]?|ods|numbers|jsonl|ndjson|feather|arrow|ipc|orc|avro|pq|dta|sav|sas7bdat|rds|h5|db|sqlite"
    "|xml|html?|pdf|docx?|png|svg|zip|7z|tar|bz2|xz|zst"
)
_FORMULA = r"'* *[=+\-@\t\r].+"
_SIGNED_NUMBER = r" *[+-][0-9.,]+(?:/[0-9]+|[eE][+-]?[0-9]+)? *"
_NUL = "holds a NUL character, which CSV cannot; write xlsx or Parquet"
_BLOCK_BYTES = 1 << 20  # Of an average column, written at once.
_ADDED = 16  # No command adds more columns than this to a table with one target.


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

    Parameters
    ----------
    like
        The table whose rows these are. Its separator or workbook is kept, and a warning names what cannot be.
    marks, code_columns
        The rows that a workbook highlights in each column, and the columns that it formats as text.
    """
    made = list(map(_as_column, columns))
    if len(set(map(len, made))) > 1:
        raise ValueError("the columns to write differ in length")
    ending = _ending(path)
    found = {  # Row numbers that pandas stored are of use to pandas alone.
        k: (column.heading if column.heading.strip() == name else name, column)
        for k, (name, column) in enumerate(zip(names, made, strict=True))
        if ending == ".parquet" or not (name.startswith(UNNAMED_INDEX) and column.holds_numbers)
    }
    names, made = [name for name, _ in found.values()], [column for _, column in found.values()]
    separator = _separator(ending, separator, like)
    if path is None or path == "-":
        for block in _delimited(names, made, separator, sys.stdout.isatty(), like):
            sys.stdout.write(block.decode())
        sys.stdout.flush()
    else:
        check_ending(path, "table")
        with replacing(path) as stream:
            if ending == ".xlsx":
                from padicfit.io.sheet_writing import write_workbook

                write_workbook(stream, found, like, marks, code_columns)
            elif ending == ".parquet":
                from padicfit.io.parquet import write_parquet

                write_parquet(stream, _different(names), made, (like and like.metadata) or {})
            else:
                blocks = _delimited(names, made, separator, False, like)
                texts = (from_texts(names), *(column.text for column in made if not column.holds_numbers))
                if not all(to_numpy(pc.string_is_ascii(text)).all() for text in texts):
                    blocks = chain([codecs.BOM_UTF8], blocks)  # Only so does Excel take a file for UTF-8.
                stream.writelines(map(gzip.compress, blocks) if str(path).lower().endswith(".gz") else blocks)
    if like is not None and not (ending == ".xlsx" and like.sheet and like.sheet.is_editable):
        _name_losses(like, shows_hidden=ending != ".xlsx")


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
    """Refuse a table that the format of this path cannot hold, with some columns added."""
    if (ending := _ending(path)) == ".parquet":
        return
    if ending == ".xlsx":
        check_sheet_size(
            len(table) + 1, max(len(table.names), table.sheet.width if table.sheet else 0) + _ADDED
        )
    table = table.including(list(table.index))
    for j, column in enumerate(table.columns):
        with reading(f"{table.source}, column {quoted(table.names[j])}", "text, so write Parquet"):
            text = from_texts([]) if column.holds_numbers else column.text
        if ending == ".xlsx":
            check_cell_lengths(text, partial(table.place, column=j))
        elif contains(text, b"\0"):
            row = int(to_numpy(pc.match_substring(text, "\0")).argmax())
            raise ValueError(f"{table.place(row, j)}: the cell {_NUL}")


def _ending(path: Source | None) -> str:
    return os.path.splitext(os.fspath(path or "").lower().removesuffix(".gz"))[1]


def _separator(ending: str, given: str | None, like: Table | None) -> str:
    """Keep the input's separator, unless the output's name rules it out. Spaces would lose blank cells."""
    if ending in (".tsv", ".tab"):
        return "\t"
    separator = (like and like.separator) or given or ","
    return "," if separator == " " or (separator == "\t" and ending == ".csv") else separator


def _different(names: Sequence[str]) -> list[str]:
    """Number the names that repeat, since Arrow cannot open a Parquet file with those."""
    found: dict[str, None] = {}
    for name in names:
        if name in found:
            name = unused_names([old := name], [*names, *found])[0]
            warnings.warn(
                f"Parquet needs different names, so {quoted(old)} is now {quoted(name)}", stacklevel=2
            )
        found[name] = None
    return list(found)


def _name_losses(table: Table, shows_hidden: bool) -> None:
    """Say what the input had that a plain table of its cells has not."""
    lost = ["lines above the header"] if table.left_out else []
    if (sheet := table.sheet) is not None:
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
    column = _as_column(column)
    return Column(column.values.take(from_numpy(np.cumsum(filled) - 1, filled)), column.typed)


def cell_texts(column: Cells) -> list[str]:
    """Write each cell of a column as text, with exact numbers in full."""
    return _as_column(column).text.to_pylist()


def _as_column(column: Cells) -> Column:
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


def _cell_text(cell: object) -> str:
    if type(cell) is not str and isinstance(cell, Rational) and not isinstance(cell, bool):
        return number_text(cell)
    return "" if cell is None else str(cell)


def _decimals(column: Scaled) -> Column:
    """Give the numbers one count of decimal places if 18 digits hold them, and else as many as each needs."""
    if not all_whole(column.numerators) and all(10**17 % x.denominator == 0 for x in column.numerators):
        column = Scaled(*over_common_denominator(column.numerators))
    column = column.reduced()
    if places := next((k for k in range(18) if 10**k % column.denominator == 0), 0):
        digits = multiply_integers(narrowed(column.numerators), np.array(10**places // column.denominator))
        if digits.dtype != object:
            values = from_numpy(digits).cast(pa.decimal128(38, 0)).view(pa.decimal128(38, places))
            # A final 0 tells a long decimal from a printed float, which would be refused on reading.
            return Column(values.cast(pa.decimal128(38, places + (magnitude(digits) >= 10**SHEET_DIGITS))))
    if all_whole(exact := column.exact()):
        return _as_column(exact)
    return Column(from_texts(list(map(_decimal, exact))), typed=False)


def _decimal(number: Exact) -> str:
    """Write a number as a decimal if that ends within 18 places, and else as a fraction."""
    if number.denominator == 1 or 10**18 % number.denominator:
        return number_text(number)
    text = format(Decimal(number_text(number * 10**18) + "e-18"), "f").rstrip("0")
    return text + "0" if len(text.lstrip("-0.").replace(".", "")) > SHEET_DIGITS else text


def _delimited(
    names: Sequence[str], columns: list[Column], separator: str, terminal: bool, like: Table | None
) -> Iterator[bytes]:
    """Yield the header and then blocks of rows."""
    # A spreadsheet may split at another separator than ours, and must then find no formula.
    special = re.compile(rf'[{re.escape(separator)}"\r\n]|[,;\t] *[=+\-@]')
    has_commas = separator != "," and like is not None and like.has_decimal_commas

    def field(cell: str) -> str:
        if terminal:
            cell = printable(cell)
        elif "\0" in cell:
            raise ValueError(f"a cell {_NUL}")
        elif re.fullmatch(_FORMULA, cell, re.S) and not re.fullmatch(_SIGNED_NUMBER, cell):
            cell = "'" + cell
        needs_quotes = special.search(cell) or (len(columns) == 1 and not re.fullmatch("[^;|\t]+", cell))
        return '"' + cell.replace('"', '""') + '"' if needs_quotes else cell

    def fields(column: Column, start: int) -> Texts:
        text = Column(column.values[start : start + block_rows]).text
        if has_commas and column.holds_numbers and not column.place:
            text = pc.replace_substring(text, ".", ",")
        return rewritten(text, changing, field)

    # No other cell can change, so labels and negative numbers need no call.
    changing = (
        rf"""|.*(?:[\x{{{ord(separator):x}}}";|\pC\p{{Zl}}\p{{Zp}}]|, *[=+\-@]).*|['=+@ ].+|-.*[^0-9.,].*"""
    )
    yield (separator.join(map(field, names)) + "\n").encode()
    between, end, nothing = from_texts([separator, "\n", ""])
    count = len(columns[0]) if columns else 0
    blocks = sum(column.values.nbytes for column in columns) // (_BLOCK_BYTES * len(columns) or 1) + 1
    block_rows = count // blocks + 1
    for start in range(0, count, block_rows):
        rows = pc.binary_join_element_wise(*(fields(column, start) for column in columns), between)
        yield joined(pc.binary_join_element_wise(rows, end, nothing))
