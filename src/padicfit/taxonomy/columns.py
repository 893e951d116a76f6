"""What the readers of lists and of tables share: the cells of a column, and the way in which they nest."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from padicfit.arithmetic.arrays import frame_columns, is_frame, is_sparse
from padicfit.taxonomy.labels import Key, are_paths, clean, is_path, rank_paths, separator_of
from padicfit.taxonomy.prefixes import are_codes

READINGS = ("codes", "outline", "paths", "names")
_SEPARATOR = re.compile(r" ?[^\w\s\\]{1,3} ?")


def target_column(y: Any, name: str = "y") -> tuple[list[Any], int]:
    """Return the labels of y, and its number of columns if it has one for each rank."""
    if not is_frame(y) and np.ndim(y if isinstance(y, np.ndarray) else 0) < 2:
        cells = cells_of(y, name)
        is_outline = all(map(is_path, cells)) and any(len(row) and not clean(row[0]) for row in cells)
        return rank_paths(cells) if is_outline else cells, 0
    columns = [cells_of(column, name) for column in (frame_columns(y) if is_frame(y) else y.T)]
    if len(columns) == 1:
        return columns[0], 0
    rows = list(zip(*columns, strict=True))
    pairs = map(zip, rows, rank_paths(rows))
    # A name keeps its spelling here, so that it can come back in it.
    paths = [
        tuple(cell if name and type(cell) is str and cell.strip() else name for cell, name in row)
        for row in pairs
    ]
    return paths, len(columns)


def cells_of(values: Any, name: str) -> list[Any]:
    """Return a list, array or series as a list."""
    if values is None or isinstance(values, str | dict | set) or is_sparse(values) or not np.iterable(values):
        raise ValueError(
            f"{name} must be a list, array, series or frame of labels, got {type(values).__name__}"
        )
    for method in ("to_list", "to_pylist", "tolist"):  # Of pandas and polars, Arrow, and NumPy.
        if hasattr(values, method):
            return getattr(values, method)()
    return list(values)


def is_reading(text: str) -> bool:
    """Tell whether text says how to read a column: one of ``READINGS``, or a separator such as ``/``."""
    return text in READINGS or bool(_SEPARATOR.fullmatch(text))


def reading_of(cells: Sequence[Any]) -> str:
    """Tell whether a column holds "codes", "paths" or "names". Free text and tags count as names.

    >>> [reading_of(cells) for cells in (["A00.1", "B11"], ["Home/Pans", "Home/Pots"], ["A/V", "Toys"])]
    ['codes', 'paths', 'names']
    """
    if any(issubclass(kind, tuple | list | np.ndarray) for kind in set(map(type, cells))):
        return "paths"
    texts = list(filter(None, dict.fromkeys(map(clean, dict.fromkeys(cells)))))
    if texts and are_codes(texts):
        return "codes"
    texts = texts[:: len(texts) // 5000 + 1]
    return "paths" if are_paths(texts, separator_of(texts)) else "names"


def separator_for(keys: Sequence[Key], reading: str | None) -> str:
    """Return the separator of labels that are read as paths or names. Names have none."""
    if reading is None or reading == "paths":
        return separator_of(keys, known_paths=bool(reading))
    return "" if reading == "names" else reading
