"""Parquet files, and folders of them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from padicfit.io.arrow import from_texts
from padicfit.io.column import Column, Grid, check_size
from padicfit.io.layout import name_key
from padicfit.io.text import Source, reading


def read_parquet(data: bytes | Source, source: str, wanted: Sequence[str]) -> tuple[Grid, dict[str, Column]]:
    """Return the columns, and apart from them those of pandas' index that have a name and are not wanted."""
    parts: dict[Any, dict[str, str]] = (
        {pa.BufferReader(data): {}} if isinstance(data, bytes) else _parts(data)
    )
    if not parts:
        raise ValueError(f"{source} is a folder without Parquet files")
    tables: list[Any] = []
    for part, shared in parts.items():
        kind = "a Parquet file" if isinstance(data, bytes) else f"a folder of Parquet files, at {part.name}"
        with reading(source, kind), ParquetFile(part) as file:
            check_size("it", sum(map(len, tables)) + file.metadata.num_rows, file.metadata.num_columns)
            table = file.read()
        for name in (name for name in shared if name not in table.column_names):
            table = table.append_column(name, pa.repeat(from_texts([shared[name]])[0], len(table)))
        tables.append(table)
    with reading(source, "one table"):
        table = pa.concat_tables(tables, promote_options="default") if len(tables) > 1 else tables[0]
        stored = (table.schema.pandas_metadata or {}).get("index_columns", [])
    names, columns, index = [], [], {}
    for name, chunks in zip(table.column_names, table.columns, strict=True):
        values = chunks.combine_chunks()
        column = Column(values.dictionary_decode() if pa.types.is_dictionary(values.type) else values)
        if name.startswith("__index_level_"):
            continue
        if name in stored and name_key(name) not in map(name_key, wanted):
            index[name] = column
        else:
            names.append(name.strip())
            columns.append(column)
    return Grid(names, columns, np.arange(len(table)) + 1), index


def _parts(folder: Source) -> dict[Any, dict[str, str]]:
    """Return a folder's files, each with the cells that subfolders such as ``year=2024`` give to its rows."""
    parts = {}
    for path in sorted(Path(folder).rglob("*")):
        steps = path.relative_to(folder).parts
        if path.is_file() and not any(step.startswith((".", "_")) for step in steps):
            pairs = (map(unquote, step.split("=", 1)) for step in steps[:-1] if "=" in step)
            parts[path] = {name: cell.replace("__HIVE_DEFAULT_PARTITION__", "") for name, cell in pairs}
    return parts
