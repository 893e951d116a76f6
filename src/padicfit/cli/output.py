"""What a command gives back: a fit's report, and a user's table with our block of columns added."""

import json
import os
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from padicfit.base.fit import Fit
from padicfit.base.report import BLOCKS, Report, number_block
from padicfit.cli.main import note, show
from padicfit.io.layout import unused_names
from padicfit.io.table import Table
from padicfit.io.text import check_writable
from padicfit.io.writing import as_column, check_table, write_table

_OTHER = (  # These endings promise a format that padicfit does not write.
    "xls[mb]?|xlt[xm]?|ods|numbers|jsonl|ndjson|feather|arrow|ipc|orc|avro|pq|dta|sav|sas7bdat|rds|h5|db|sqlite"
    "|xml|html?|pdf|docx?|png|svg|zip|7z|tar|bz2|xz|zst"
)


def check_output(
    path: str | None,
    *inputs: str | None,
    kind: Literal["table", "model", "plot"] = "table",
    table: Table | None = None,
) -> None:
    """Refuse, before any work, an output that cannot be written or that would harm one of the ``inputs``.

    Given the ``table`` that is to be written back, also refuse a format that cannot hold it.
    """
    if path is None or path == "-":
        return
    check_writable(path)
    if kind == "model" and re.search(rf"(?i)\.(csv|tsv|tab|xlsx|parquet|gz|{_OTHER})$", path):
        raise ValueError(f"cannot save a model as {path}: a model is a JSON file, so name it like model.json")
    if kind == "table" and re.search(rf"(?i)\.((json|pkl|{_OTHER})(\.gz)?|(xlsx|parquet)\.gz)$", path):
        raise ValueError(f"cannot write {path}; its name may end in .csv, .tsv, .csv.gz, .xlsx or .parquet")
    target = Path(os.path.realpath(path))
    for name in filter(None, inputs):
        source = Path(os.path.realpath(name))
        if source == target or (source.is_file() and target.is_file() and source.samefile(target)):
            raise ValueError(f"{path} is an input, or the same file as another output; choose another name")
        if source in target.parents[:-1]:  # A lone slash names a separator.
            raise ValueError(f"{path} is inside the input {name}, and would become part of it")
    if table is not None:
        check_table(path, table)


def print_report(report: Report, as_json: bool = False) -> None:
    """Print the notes, and then the summary or the fields."""
    for text in report.notes:
        note(text)
    if as_json:
        print(json.dumps(report.fields, indent=2, default=list))  # A long field may be a lazy iterable.
    elif report.lines:
        show(*report.lines)


def write_report(path: str | None, table: Table, model: Fit, report: Report, bare: bool = False) -> None:
    """Write a table with the report's columns added, or those alone if ``bare``.

    They replace the whole block of an earlier run, unless the model read one of its columns.
    """
    codes = report.code_columns
    added = [replace(as_column(cells), is_code=name in codes) for name, cells in report.columns.items()]
    if bare:
        return write_table(path, list(report.columns), added)
    used = _positions(table, [*model.features.names, *(model.target_names or ())])
    earlier = _whole_blocks(table.names, report.block or list(report.columns))
    if replaced := {j: table.names[j] for block in earlier if used.isdisjoint(block) for j in block}:
        note(f"the new columns replace those of an earlier run: {', '.join(replaced.values())}")
    marks = {table.find(key): np.arange(len(table))[rows] for key, rows in (report.marks or {}).items()}
    coded = _positions(table, codes)
    names = [*table.index, *(name for j, name in enumerate(table.names) if j not in replaced)]
    columns = list(table.index.values())
    for j, column in enumerate(table.columns):
        if j not in replaced:
            marked = None if report.marks is None else set(marks.get(j, ()))
            columns.append(replace(column, is_code=j in coded, marked=marked))
    write_table(path, names + unused_names(list(report.columns), names), columns + added, like=table)


def added_columns(table: Table, targets: Sequence[str]) -> list[str]:
    """Return the columns that earlier runs added, which are no inputs to a model of these targets.

    A reviewer may have moved or deleted some, so most of a block is enough, if its first column is there.
    """
    found: set[int] = set()
    for block in (*BLOCKS, number_block(targets)):
        needed = [name for name in block if not name.startswith("[")]
        present = {name.strip("[]") for name in block}.intersection(table.names)
        if whole := _whole_blocks(table.names, block):
            found.update(*whole)
        elif block[0] in present and len(present) > max(len(needed) / 2, 1):
            found.update(map(table.names.index, present))
    return [table.names[j] for j in sorted(found)]


def _positions(table: Table, names: Collection[str]) -> set[int]:
    return {table.find(name) for name in names if table.has(name)}


def _whole_blocks(names: list[str], block: Sequence[str]) -> list[range]:
    """Find each run of columns that is this block. One column alone may well be the user's own."""
    header = "".join(name.replace("\n", " ") + "\n" for name in names)
    pattern = "(?m)^"
    for name in block:
        line = re.escape(name.strip("[]")) + r"(_\d\d?)?\n"  # A name that was taken has a number.
        pattern += f"(?:{line})?" if name.startswith("[") else line
    runs = ([header.count("\n", 0, end) for end in match.span()] for match in re.finditer(pattern, header))
    return [range(start, stop) for start, stop in runs if stop - start > 1]
