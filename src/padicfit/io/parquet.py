"""Parquet files, and folders of them."""

import json
import warnings
from pathlib import Path
from typing import IO
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile, write_table

from padicfit.io.arrow import TEXT, from_numpy, from_texts
from padicfit.io.column import UNNAMED_INDEX, Column, Grid, check_size
from padicfit.io.layout import unused_names
from padicfit.io.text import Source, reading

_VIEWS = {"string_view": TEXT, "binary_view": pa.large_binary()}  # Arrow cannot take rows from a view.
_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}  # Such a folder says which of the files still count.
_RANGE_ENTRY = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}


def read_parquet(data: bytes | Source, source: str) -> Grid:
    """Read the bytes of a file, or a folder."""
    if not isinstance(data, bytes):
        table = _read_folder(Path(data), source)
    elif data.endswith(b"PAR1"):
        table = _read_part(pa.BufferReader(data), source, "a Parquet file", 0)
    else:
        raise ValueError(f"{source} is a damaged Parquet file: its end is missing")
    with reading(source, "one table"):
        index = (table.schema.pandas_metadata or {}).get("index_columns", ())
        pairs = zip(table.column_names, table.columns, strict=True)
        columns = [Column(chunks.combine_chunks(), is_index=name in index) for name, chunks in pairs]
    lines, metadata = np.arange(len(table)) + 1, table.schema.metadata or {}
    return Grid(source, table.column_names, columns, lines, "row", metadata=metadata)


def write_parquet(stream: IO[bytes], columns: list[Column], like: Grid | None) -> None:
    """Write columns with what their file noted of them, so that pandas restores their types and its index."""
    arrays: dict[str, pa.Array] = {}
    for column in columns:
        if (name := column.heading) in arrays:  # Arrow could not open the file.
            (name,) = unused_names([name], [*arrays, *(other.heading for other in columns)])
            warnings.warn(
                f"Parquet needs different names, so {column.heading!r} is now {name!r}", stacklevel=2
            )
        arrays[name] = column.typed_values()
    if b"pandas" in (metadata := dict(like.metadata if like else {})):
        pandas, own = json.loads(metadata[b"pandas"]), {column.heading for column in columns if column.place}
        pandas["columns"] = [entry for entry in pandas["columns"] if entry.get("field_name") in own]
        metadata[b"pandas"] = json.dumps(pandas | {"column_indexes": []}).encode()
    write_table(pa.table(list(arrays.values()), list(arrays), metadata=metadata), stream)


def _read_part(part: Path | pa.BufferReader, source: str, kind: str, rows_before: int) -> pa.Table:
    """Read one file. An index that pandas noted as a range becomes a column, unless it is the default."""
    with reading(source, kind), ParquetFile(part) as file:
        check_size("it", rows_before + file.metadata.num_rows, file.metadata.num_columns)
        table = _cast(file.read(), {})
        if not (pandas := table.schema.pandas_metadata):
            return table
        index = [entry for entry in pandas["index_columns"] if isinstance(entry, str)]
        for entry in (entry for entry in pandas["index_columns"] if isinstance(entry, dict)):
            ids, name = range(entry["start"], entry["stop"], entry["step"]), entry["name"]
            if len(ids) == len(table) and (name is not None or ids != range(len(table))):
                is_free = name is not None and str(name) not in table.column_names
                index.append(str(name) if is_free else UNNAMED_INDEX + "0__")
                pandas["columns"].append(_RANGE_ENTRY | {"name": name, "field_name": index[-1]})
                table = table.append_column(index[-1], from_numpy(np.arange(ids.start, ids.stop, ids.step)))
        noted = json.dumps(pandas | {"index_columns": index})
        return table.replace_schema_metadata(table.schema.metadata | {b"pandas": noted})


def _cast(table: pa.Table, types: dict[str, pa.DataType]) -> pa.Table:
    """Give the named columns these types, and make plain arrays of views."""
    fields = [f.with_type(types.get(f.name, _VIEWS.get(str(f.type), f.type))) for f in table.schema]
    return table.cast(pa.schema(fields, table.schema.metadata))


def _read_folder(folder: Path, source: str) -> pa.Table:
    """Join a folder's files. A subfolder such as ``year=2024`` gives a cell to each of its rows."""
    if kind := next((kind for log, kind in _LOGS.items() if (folder / log).is_dir()), None):
        raise ValueError(f"{source} is a {kind} table, which keeps overwritten rows; export it as Parquet")
    tables: list[pa.Table] = []
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        if any(step.startswith((".", "_")) for step in path.relative_to(folder).parts):
            continue
        table = _read_part(path, source, f"a folder of Parquet files, at {path.name}", sum(map(len, tables)))
        for step in (step for step in path.parent.relative_to(folder).parts if "=" in step):
            name, cell = map(unquote, step.replace("__HIVE_DEFAULT_PARTITION__", "").split("=", 1))
            if name not in table.column_names:
                table = table.append_column(name, pa.repeat(from_texts([cell])[0], len(table)))
        tables.append(table)
    if not tables:
        raise ValueError(f"{source} is a folder without Parquet files")
    # The categories of all the parts may be too many for the type of any one.
    kinds = {f.name: f.type for table in tables for f in table.schema if pa.types.is_dictionary(f.type)}
    common = {name: pa.dictionary(pa.int32(), kind.value_type, kind.ordered) for name, kind in kinds.items()}
    with reading(source, "one table"):
        return pa.concat_tables([_cast(table, common) for table in tables], promote_options="permissive")
