"""What a command writes: the check of an output, and a user's table with our block of columns added."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.cli.main import note
from padicfit.io.layout import unused_names
from padicfit.io.table import Key, Table
from padicfit.io.text import check_writable
from padicfit.io.writing import Cells, as_column, check_ending, check_table, write_table

Block = Sequence[str]  # The names of the columns that a command adds, in order. "[name]" may be absent.

_NUMBER = r"(_\d\d?)?"  # What we append to a name that is taken.
_BLOCKS = (
    ("prediction", "[fits]", "[residual]"),
    ("prediction", "rule", "support", "agreement"),
    ("group", "group_branch", "group_medoid"),
    ("broken_formulas", "expected_values", "likely_wrong_cell", "likely_value"),
    (
        *("prediction", "[prediction_title]", "confidence", "[accept]", "[suspicion]", "[suspect]"),
        *("second_choice", "[second_title]", "second_confidence"),
        *("third_choice", "[third_title]", "third_confidence", "reason"),
    ),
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
    if path is not None and path != "-":
        check_writable(path)
        if kind != "plot":
            check_ending(path, kind)
        for source in (Path(name) for name in inputs if name and os.path.exists(name)):
            if os.path.isfile(path) and source.samefile(path):
                raise ValueError(f"{path} is an input, and would be replaced; choose another name")
            if source.resolve() in Path(path).resolve().parents:
                raise ValueError(f"{path} is inside the input {source}, and would become part of it")
    if table is not None:
        check_table(path, table)


def write_back(
    path: str | None,
    table: Table,
    added: Mapping[str, Cells],
    used: Collection[str] = (),
    bare: bool = False,
    *,
    block: Block = (),
    marks: Mapping[Key, Array] | None = None,
    code_columns: Collection[str] = (),
) -> None:
    """Write a table with the ``added`` columns, which replace the whole block of an earlier run.

    Parameters
    ----------
    used
        The columns that the model read. A block with one of them stays.
    bare
        Write the added columns alone.
    block
        Every column that this command may add. By default it is those that it adds now.
    marks
        For columns of the table, the rows whose cells a workbook highlights, as a mask or as positions.
    code_columns
        Columns of the table, or added ones, that a workbook formats as text.
    """
    own, codes = _positions(table, used), _positions(table, code_columns)
    found = _whole_blocks(table.names, block or list(added))
    replaced = {j: table.names[j] for positions in found if own.isdisjoint(positions) for j in positions}
    if replaced and not bare:
        note(f"the new columns replace those of an earlier run: {', '.join(replaced.values())}")
    marked = {table.find(key): np.arange(len(table))[rows].tolist() for key, rows in (marks or {}).items()}
    names, columns = ([], []) if bare else (list(table.index), list(table.index.values()))
    for j, column in enumerate(table.columns):
        if not bare and j not in replaced:
            highlighted = None if marks is None else set(marked.get(j, ()))
            names.append(table.names[j])
            columns.append(replace(column, is_code=j in codes, marked=highlighted))
    columns += [replace(as_column(cells), is_code=name in code_columns) for name, cells in added.items()]
    write_table(path, names + unused_names(list(added), names), columns, like=None if bare else table)


def added_columns(table: Table, used: Collection[str]) -> list[str]:
    """Return the columns that earlier runs added, which are no inputs, but for any that are ``used``.

    A reviewer may have moved or deleted some, so most of a block is enough, if its first column is there.
    """
    found: set[int] = set()
    for block in _BLOCKS:
        whole = [j for positions in _whole_blocks(table.names, block) for j in positions]
        needed = [name for name in block if not name.startswith("[")]
        present = {name.strip("[]") for name in block}.intersection(table.names)
        is_most = block[0] in present and len(present) > max(len(needed) / 2, 1)
        found.update(whole or (map(table.names.index, present) if is_most else ()))
    return [table.names[j] for j in sorted(found - _positions(table, used))]


def _positions(table: Table, names: Collection[str]) -> set[int]:
    return {table.find(name) for name in names if table.has(name)}


def _whole_blocks(names: list[str], block: Block) -> list[range]:
    """Find each run of columns that is this block. One column alone may well be the user's own."""
    pattern, header = "(?<![^\0])", "".join(name.replace("\0", " ") + "\0" for name in names)
    for name in block:
        step = re.escape(name.strip("[]")) + _NUMBER + "\0"
        pattern += f"(?:{step})?" if name.startswith("[") else step
    runs = ([header.count("\0", 0, end) for end in match.span()] for match in re.finditer(pattern, header))
    return [range(start, stop) for start, stop in runs if stop - start > 1]
