"""A list in JSON, as a table with a row for each record."""

import json
from collections import Counter
from collections.abc import Iterator

import numpy as np

from padicfit.io.arrow import from_texts
from padicfit.io.column import Column, check_size
from padicfit.io.table import Table
from padicfit.io.text import reading

Json = dict[str, "Json"] | list["Json"] | str | bool | None  # Numbers stay text, as they were written.


def json_table(text: str, source: str) -> Table:
    """Make a row of each record in the longest list of them, and of the records nested within those."""
    with reading(source, "JSON"):
        document = json.loads(text, parse_int=str, parse_float=str, parse_constant=lambda _: None)
        rows = [row for record in _records(document) for row in _rows(record, None)]
        filled = Counter(name for row in rows for name in row)
        check_size(source, len(rows), len(filled), filled.total())
        columns = [Column(from_texts([row.get(name, "") for row in rows]), typed=False) for name in filled]
    if not filled:
        raise ValueError(f"{source} holds no list of records, and is no padicfit codebook")
    return Table(source, list(filled), columns, np.arange(1, len(rows) + 1), metadata={})  # It has no lines.


def _records(value: Json) -> list[dict[str, Json]]:
    """Find the records: a list of objects, an object whose keys are codes, or the root of nested objects."""
    if isinstance(value, list):
        return [item if isinstance(item, dict) else {"path": item} for item in value]
    if not isinstance(value, dict):
        return []
    if 2 * sum(any(map(str.isdigit, key)) for key in value) > len(value):
        fields = (item if isinstance(item, dict) else {"title": item} for item in value.values())
        return [{"code": key, **record} for key, record in zip(value, fields, strict=True)]
    if "children" in value:
        return [value]
    return max(map(_records, value.values()), key=len, default=[])


def _rows(record: dict[str, Json], parent: str | None) -> Iterator[dict[str, str]]:
    """Flatten a record. Records in a list within it are its children, if they have its first field too."""
    row: dict[str, str] = {}
    children = []
    for name, value in record.items():
        first = value[0] if isinstance(value, list) and value else None
        if isinstance(value, list) and isinstance(first, dict) and next(iter(record)) in first:
            children += _records(value)
        elif isinstance(value, dict):  # It may have a title for each language.
            row |= {f"{name} {key}": _cell(item) for key, item in value.items()}
        else:
            row[name] = _cell(value)
    yield row if parent is None else {"parent": parent} | row
    for child in children:
        yield from _rows(child, row.get("id") or row.get("code") or next(iter(row.values()), ""))


def _cell(value: Json) -> str:
    if isinstance(value, list | dict):
        return "\n".join(map(_cell, value.values() if isinstance(value, dict) else value))
    return "" if value is None else str(value)
