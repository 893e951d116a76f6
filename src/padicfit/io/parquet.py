"""Parquet files, and folders of them."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile, write_table

from padicfit.io.arrow import TEXT, from_texts
from padicfit.io.column import Column, Grid, check_size
from padicfit.io.text import Source, reading


def read_parquet(data: bytes | Source, source: str) -> Grid:
    """Read the bytes of a file, or a folder. Row numbers that pandas stored without a name are left out."""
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
        pandas = table.schema.pandas_metadata or {"columns": [], "index_columns": []}
        entries = {
            entry["field_name"]: entry | {"is_index": entry["field_name"] in pandas["index_columns"]}
            for entry in pandas["columns"]
        }
    numbering = [  # What filtering leaves of pandas' row numbers.
        field.name.startswith("__index_level_") and pa.types.is_integer(field.type) for field in table.schema
    ]
    kept = [(j, name) for j, name in enumerate(table.column_names) if not numbering[j]]
    columns = [Column(_array(table[j]), pandas_entry=entries.get(name, {})) for j, name in kept]
    return Grid([name.strip() for _, name in kept], columns, np.arange(len(table)) + 1)


def write_parquet(stream: IO[bytes], names: Sequence[str], arrays: list[Any], entries: list[Any]) -> None:
    """Write Arrow arrays, each with its ``Column.pandas_entry``, so that pandas restores types and index."""
    kept = [entry for name, entry in zip(names, entries, strict=True) if entry.get("field_name") == name]
    index = [entry["field_name"] for entry in kept if entry["is_index"]]
    pandas = {"pandas": json.dumps({"columns": kept, "index_columns": index, "column_indexes": []})}
    write_table(pa.Table.from_arrays(arrays, list(names), metadata=pandas if kept else None), stream)


def _array(chunks: Any) -> Any:
    """Join a column's chunks. Arrow cannot take rows from string views, so they become plain text."""
    return (chunks.cast(TEXT) if chunks.type == pa.string_view() else chunks).combine_chunks()


def _parts(folder: Source) -> dict[Any, dict[str, str]]:
    """Return a folder's files, each with the cells that subfolders such as ``year=2024`` give to its rows."""
    parts = {}
    for path in sorted(Path(folder).rglob("*")):
        steps = path.relative_to(folder).parts
        if path.is_file() and not any(step.startswith((".", "_")) for step in steps):
            pairs = (map(unquote, step.split("=", 1)) for step in steps[:-1] if "=" in step)
            parts[path] = {name: cell.replace("__HIVE_DEFAULT_PARTITION__", "") for name, cell in pairs}
    return parts
