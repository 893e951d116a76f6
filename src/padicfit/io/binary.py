"""Workbooks and Parquet files, as a grid of cells."""

import io
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from itertools import chain, islice
from typing import Any

import numpy as np

from padicfit.arithmetic.exact import exact
from padicfit.io.grid import Column, Grid, check_size, grid_of_rows
from padicfit.io.layout import SAMPLE_ROWS, first_row, name_key, row_naming
from padicfit.io.numerals import Rounded, Stored
from padicfit.io.text import import_extra
from padicfit.limits import MAX_FILE_BYTES, check_limit

_WORKBOOK_LIMIT = 10**15  # A spreadsheet keeps 15 digits.


def read_workbook(data: bytes, source: str, wanted: Sequence[str], header: bool, sheet: str | None) -> Grid:
    """Read the named sheet, or else the only one that has the wanted columns or has anything at all."""
    openpyxl = import_extra("openpyxl", "xlsx", "reading a workbook")
    with _reading(source, "an xlsx workbook"):
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
    check_limit(f"the unpacked size in bytes of {source}", unpacked, MAX_FILE_BYTES)
    with _reading(source, "an xlsx workbook"):
        pages = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets
    titles = [page.title for page in pages]
    if sheet is None:
        pages = [page for page in pages if page.sheet_state == "visible"]
    elif not (pages := [page for page in pages if name_key(page.title) == name_key(sheet)]):
        raise ValueError(f"{source} has no sheet {sheet!r}; its sheets are {titles}")
    tops = {page: list(islice(_sheet_rows(page, source), SAMPLE_ROWS)) for page in pages}
    samples = {page: [cells for _, cells in top] for page, top in tops.items() if top}
    pages = [page for page in samples if row_naming(samples[page], wanted) is not None] or list(samples)
    if not pages:
        raise ValueError(f"{source} is empty")
    if len(pages) > 1:
        raise ValueError(f"{source} has the sheets {[page.title for page in pages]}; choose one with --sheet")
    sample = samples[pages[0]]
    start = first_row(sample, wanted, header)
    names = sample[start] if header else []
    names = list(chain(names, [""] * (max(map(len, sample[start:])) - len(names))))
    return grid_of_rows(names, islice(_sheet_rows(pages[0], source), start + header, None), source)


def read_parquet(data: bytes, source: str) -> Grid:
    """Read a Parquet file, without the index that pandas may have stored in it."""
    parquet = import_extra("pyarrow.parquet", "parquet", "reading Parquet")
    import pyarrow

    with _reading(source, "a Parquet file"):
        file = parquet.ParquetFile(pyarrow.BufferReader(data))
    check_size(source, file.metadata.num_rows, file.metadata.num_columns)
    with _reading(source, "a Parquet file"):
        table = file.read()
        kept = [j for j, name in enumerate(table.column_names) if not name.startswith("__index_level_")]
        columns = [_parquet_column(table.column(j)) for j in kept]
    return Grid([table.column_names[j].strip() for j in kept], columns, np.arange(table.num_rows) + 1)


@contextmanager
def _reading(source: str, kind: str) -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into one message."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"{source} cannot be read as {kind}: {error}") from None


def _sheet_rows(page: Any, source: str) -> Iterator[tuple[int, list[str]]]:
    page.reset_dimensions()  # Some programs declare a wrong size.
    rows = enumerate(page.iter_rows(values_only=True), 1)
    while True:
        with _reading(source, "an xlsx workbook"):
            batch = list(islice(rows, SAMPLE_ROWS))
        if not batch:
            return
        for line, row in batch:
            if any(cells := list(map(_workbook_text, row))):
                yield line, cells


def _workbook_text(value: Any) -> str:
    if isinstance(value, int | float) and abs(value) >= _WORKBOOK_LIMIT:
        return Rounded(value)
    return _cell_text(value)


def _parquet_column(column: Any) -> Column:
    kind = str(column.type)
    if kind.startswith(("int", "uint")) and kind != "uint64" and not column.null_count:
        return column.to_numpy().astype(np.int64, copy=False)
    floats = kind in ("halffloat", "float", "double")  # NumPy's scalars remember their precision.
    return list(map(_cell_text, column.to_numpy() if floats else column.to_pylist()))


def _cell_text(value: Any) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, float | np.floating):
        try:
            exact(value)
        except ValueError:
            return Rounded(value)
        return Stored(np.format_float_positional(value, unique=True, trim="-"))
    return Stored(format(value, "f")) if isinstance(value, Decimal) else str(value).strip()
