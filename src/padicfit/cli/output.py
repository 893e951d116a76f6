"""A user's table, written back with the columns that a model adds."""

import re
from collections.abc import Collection
from itertools import takewhile
from typing import Any

from padicfit.cli.main import note
from padicfit.io.layout import name_key
from padicfit.io.table import Table
from padicfit.io.writing import write_table

# The columns that each kind of model adds: the first, and those that may follow it.
_OF_NUMBERS = "prediction", "fits|residual"
_OF_LABELS = (
    "prediction",
    "prediction_title|rule|support|agreement|reason|confidence|(second|third)_(choice|confidence)",
)
_OF_GROUPS = "group", "group_branch|group_medoid"


def added_columns(table: Table, used: Collection[str], kinds: Any = (_OF_NUMBERS, _OF_LABELS)) -> list[str]:
    """Return the columns that an earlier run added after a model's own, but for any that it ``used``."""
    names, own = table.names, {table.find(name) for name in used if table.has(name)}
    end = "(_({}))?".format("|".join([r"\d+", *map(re.escape, used)]))  # A number, or one of several targets.
    is_ours = re.compile(f"({'|'.join(map('|'.join, kinds))}){end}").fullmatch
    last = max((j for j in own if not is_ours(names[j])), default=0)
    starts = [j for j in range(last + 1, len(names)) if re.fullmatch(kinds[0][0] + end, names[j])]
    found = dict.fromkeys(name for j in starts for name in takewhile(is_ours, names[j:]))
    return [name for name in found if names.index(name) not in own]


def write_back(
    path: str | None, table: Table, added: dict[str, Any], used: Collection[str] = (), bare: bool = False
) -> None:
    """Write a table with new columns, in place of an earlier run's unless the model ``used`` those."""
    kind = _OF_GROUPS if "group" in added else _OF_LABELS if {"rule", "reason"} & set(added) else _OF_NUMBERS
    replaced = [] if bare else added_columns(table, used, [kind])
    if replaced == ["group"]:  # Alone, that name is the user's own.
        replaced = []
    if replaced:
        note(f"the new columns replace those of an earlier run: {', '.join(replaced)}")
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
