"""A user's table, written back with the columns that a model adds."""

import re
from collections.abc import Collection
from itertools import takewhile
from typing import Any

from padicfit.io.layout import name_key
from padicfit.io.table import Table
from padicfit.io.writing import write_table

_FIRST_ADDED = re.compile(r"prediction(_.+)?")
_ADDED = re.compile(
    r"(prediction|residual)(_.+)?"
    r"|(fits|rule|support|agreement|confidence|reason|(second|third)(_\w+)?)(_\d+)?"
)


def added_columns(table: Table, used: Collection[str]) -> list[str]:
    """Return the columns that an earlier run added, but for any that a model is told to use.

    They are ``prediction`` and those that we write right after it, and they follow the model's own columns.
    """
    names = table.names
    own = {table.find(name) for name in used if table.has(name)}
    last = max((j for j in own if not _ADDED.fullmatch(names[j])), default=0)
    starts = (j for j in range(last + 1, len(names)) if _FIRST_ADDED.fullmatch(names[j]))
    found = dict.fromkeys(name for j in starts for name in takewhile(_ADDED.fullmatch, names[j:]))
    return [name for name in found if names.index(name) not in own]


def write_back(
    path: str | None, table: Table, added: dict[str, Any], used: Collection[str] = (), bare: bool = False
) -> None:
    """Write a table with new columns, in place of an earlier run's unless the model ``used`` those."""
    replaced = added_columns(table, used) if any(map(_FIRST_ADDED.fullmatch, added)) else []
    kept = [] if bare else [j for j, name in enumerate(table.names) if name not in replaced]
    names, columns = [table.names[j] for j in kept], [table.columns[j] for j in kept]
    if not bare:
        names, columns = [*table.index, *names], [*table.index.values(), *columns]
    write_table(path, [*names, *unused_names(list(added), names)], [*columns, *added.values()])


def unused_names(names: list[str], taken: list[str]) -> list[str]:
    """Number the new names that the input already has."""
    keys = set(map(name_key, taken))
    suffixes = ["", *(f"_{n}" for n in range(2, len(keys) + 2))]
    return [next(name + end for end in suffixes if name_key(name + end) not in keys) for name in names]
