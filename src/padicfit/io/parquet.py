"""Parquet files, and folders of them."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import IO
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile, write_table

from padicfit.io.arrow import TEXT, from_numpy, from_texts
from padicfit.io.column import UNNAMED_INDEX, Column, Grid, check_size
from padicfit.io.text import Source, reading

_VIEWS = {"string_view": TEXT, "binary_view": pa.large_binary()}  # Arrow cannot take rows from a view.
_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}  # Such a folder says which of the files still count.
_RANGE_ENTRY = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}


def read_parquet(data: bytes | Source, source: str) -> Grid:
    """Read the bytes of a file, or a folder."""
    if isinstance(data, bytes):
        if not data.endswith(b"PAR1"):
            raise ValueError(f"{source} is a damaged Parquet file: its end is missing")
        table = _read_part(pa.BufferReader(data), source, "a Parquet file", 0)
    else:
        table = _read_folder(Path(data), source)
    with reading(source, "one table"):
        pandas = table.schema.pandas_metadata or {"columns": [], "index_columns": []}
        index = [
            _range_name(entry) if isinstance(entry, dict) else entry for entry in pandas["index_columns"]
        ]
        entries = {name: _RANGE_ENTRY | {"name": name, "field_name": name} for name in index}
        entries |= {entry["field_name"]: entry for entry in pandas["columns"]}
        entries = {name: entry | {"is_index": name in index} for name, entry in entries.items()}
        columns = [
            Column(_array(chunks), pandas_entry=entries.get(name, {}))
            for name, chunks in zip(table.column_names, table.columns, strict=True)
        ]
    return Grid(table.column_names, columns, np.arange(len(table)) + 1, metadata=table.schema.metadata or {})


def write_parquet(
    stream: IO[bytes], names: Sequence[str], columns: list[Column], metadata: dict[bytes, bytes]
) -> None:
    """Write columns with what their file noted of them, so that pandas restores their types and its index."""
    entries = (column.pandas_entry for column in columns)
    kept = [entry for name, entry in zip(names, entries, strict=True) if entry.get("field_name") == name]
    index = [entry["field_name"] for entry in kept if entry["is_index"]]
    if b"pandas" in metadata or kept:
        pandas = json.dumps({"columns": kept, "index_columns": index, "column_indexes": []})
        metadata = metadata | {b"pandas": pandas.encode()}
    write_table(
        pa.Table.from_arrays([c.typed_values() for c in columns], list(names), metadata=metadata), stream
    )


def _read_part(part: Path | pa.BufferReader, source: str, kind: str, rows_before: int) -> pa.Table:
    """Read one file. An index that pandas noted as a range becomes a column, unless it is the default."""
    with reading(source, kind), ParquetFile(part) as file:
        check_size("it", rows_before + file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
        for entry in (table.schema.pandas_metadata or {}).get("index_columns", ()):
            if isinstance(entry, dict) and _range_name(entry) not in table.column_names:
                ids = range(entry["start"], entry["stop"], entry["step"])
                if len(ids) == len(table) and (entry["name"] is not None or ids != range(len(table))):
                    table = table.append_column(
                        _range_name(entry), from_numpy(np.arange(ids.start, ids.stop, ids.step))
                    )
    return table


def _array(chunks: pa.ChunkedArray) -> pa.Array:
    return chunks.cast(_VIEWS.get(str(chunks.type), chunks.type)).combine_chunks()


def _range_name(entry: dict[str, object]) -> str:
    return UNNAMED_INDEX + "0__" if entry["name"] is None else str(entry["name"])


def _read_folder(folder: Path, source: str) -> pa.Table:
    for log, kind in _LOGS.items():
        if (folder / log).is_dir():
            raise ValueError(
                f"{source} is a {kind} table, whose files hold overwritten rows too; export it as Parquet"
            )
    tables: list[pa.Table] = []
    for part, shared in _parts(folder).items():
        table = _read_part(part, source, f"a folder of Parquet files, at {part.name}", sum(map(len, tables)))
        for name in (name for name in shared if name not in table.column_names):
            table = table.append_column(name, pa.repeat(from_texts([shared[name]])[0], len(table)))
        tables.append(table)
    if not tables:
        raise ValueError(f"{source} is a folder without Parquet files")
    common = {  # The categories of all the parts may be too many for the type of any one.
        field.name: pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered)
        for table in tables
        for field in table.schema
        if pa.types.is_dictionary(field.type)
    }
    with reading(source, "one table"):
        for k, table in enumerate(tables):
            fields = [f.with_type(common.get(f.name, _VIEWS.get(str(f.type), f.type))) for f in table.schema]
            tables[k] = table.cast(pa.schema(fields, table.schema.metadata))
        return pa.concat_tables(tables, promote_options="permissive")


def _parts(folder: Path) -> dict[Path, dict[str, str]]:
    """Return a folder's files, each with the cells that subfolders such as ``year=2024`` give to its rows."""
    parts = {}
    for path in sorted(folder.rglob("*")):
        steps = path.relative_to(folder).parts
        if path.is_file() and not any(step.startswith((".", "_")) for step in steps):
            pairs = (map(unquote, step.split("=", 1)) for step in steps[:-1] if "=" in step)
            parts[path] = {name: cell.replace("__HIVE_DEFAULT_PARTITION__", "") for name, cell in pairs}
    return parts
