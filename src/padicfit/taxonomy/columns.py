"""Columns of labels, as an estimator meets them: to nodes on the way in, and back in the same form."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array, frame_columns, is_frame, is_sparse, objects
from padicfit.arithmetic.exact import exact
from padicfit.taxonomy.build import nodes_of_paths
from padicfit.taxonomy.labels import (
    SPACED,
    CellError,
    Key,
    all_integers,
    distinct_keys,
    is_path,
    separator_of,
)
from padicfit.taxonomy.lookup import FORMS, Place
from padicfit.taxonomy.tree import Taxonomy


class Style(NamedTuple):
    """How a column writes its labels."""

    form: str
    separator: str = SPACED
    integers: bool = False
    ranks: int = 0  # The number of columns, if there is one for each rank.

    def label(self, taxonomy: Taxonomy, node: int) -> Any:
        """Write one node."""
        if self.ranks:
            path = taxonomy.lookup.path(node)
            return (*path, *[None] * (max(self.ranks, taxonomy.height) - len(path)))
        label = taxonomy.lookup.label(node, self.form, self.separator)
        return _as_integer(label) if self.integers else label

    def write(self, taxonomy: Taxonomy, nodes: Array) -> Array:
        """Return the labels of nodes, as an object array."""
        distinct, position = np.unique(nodes, return_inverse=True)
        labels = [self.label(taxonomy, node) for node in distinct.tolist()]
        return (np.array(labels, dtype=object) if self.ranks else objects(labels))[position]

    def checked(self) -> "Style":
        """Refuse a style from a damaged file."""
        if self.form not in FORMS or self.separator.strip() != ">" or not 0 <= self.ranks <= 10**5:
            raise ValueError("its style of labels is unknown")
        return self


class Located(NamedTuple):
    """Where the labels of a column lead in a taxonomy."""

    keys: list[Key]  # The distinct labels...
    places: list[Place]  # ...where each leads...
    position: Array  # ...and which of them each row has.

    @property
    def nodes(self) -> Array:
        """Each row's deepest known node."""
        return np.array([place.node for place in self.places], np.int64)[self.position]

    @property
    def known(self) -> Array:
        """Whether each row's label is a node."""
        return np.array([not place.unknown for place in self.places], bool)[self.position]

    def first_row(self, index: int) -> int:
        """Return the first row that has one of the distinct labels."""
        return int(np.argmax(self.position == index))


def input_columns(X: Any, expected: int | None) -> list[list[Any]]:
    """Split X into columns of labels. A list is a row and a tuple is a path, unless it can only be a row."""
    if is_frame(X):
        return [cells_of(column, "X") for column in frame_columns(X)]
    if isinstance(X, np.ndarray) and X.ndim == 2:
        return X.T.tolist()
    rows = cells_of(X, "X")
    if not rows or not is_path(first := rows[0]):
        return [rows]
    if not all(is_path(row) and len(row) == len(first) for row in rows):
        if (expected or 1) > 1 or any(map(is_path, first)):
            raise ValueError("the rows of X must all have the same length")
        return [rows]
    if isinstance(first, tuple) and not any(map(is_path, first)):
        of_texts = len(first) > 1 and all(any(SPACED in str(cell) for cell in row) for row in rows)
        if not (of_texts if expected is None else expected > 1):
            return [rows]
    elif expected == 1 and len(first) > 1 and not any(map(is_path, first)):
        return [rows]
    return [list(column) for column in zip(*rows, strict=True)]


def target_column(y: Any, name: str = "y") -> tuple[list[Any], int]:
    """Return the labels of y, and its number of columns if it has one for each rank."""
    if not is_frame(y) and np.ndim(y if isinstance(y, np.ndarray) else 0) < 2:
        return cells_of(y, name), 0
    columns = input_columns(y, None)
    return (columns[0], 0) if len(columns) == 1 else (list(zip(*columns, strict=True)), len(columns))


def cells_of(values: Any, name: str) -> list[Any]:
    """Return a list, array or series as a list."""
    if values is None or isinstance(values, str | dict | set) or is_sparse(values) or not np.iterable(values):
        raise ValueError(
            f"{name} must be a list, array, series or frame of labels, got {type(values).__name__}"
        )
    if hasattr(values, "to_list"):
        return values.to_list()
    return values.tolist() if isinstance(values, np.ndarray) else list(values)


def locate(cells: Sequence[Any], taxonomy: Taxonomy, column: str, bare_names: bool = True) -> Located:
    """Follow each label as far as the taxonomy goes."""
    keys, position = distinct_keys(cells, column)
    found = Located(keys, [], position)
    try:
        for key in keys:
            found.places.append(taxonomy.lookup.find(key, bare_names))
    except ValueError as error:
        raise CellError(column, found.first_row(len(found.places)), str(error)) from None
    return found


def nodes_of(cells: Sequence[Any], taxonomy: Taxonomy | None, column: str) -> tuple[Taxonomy, Array, Style]:
    """Find each label's node, in the given taxonomy or else in the one that the labels themselves make."""
    integers = all_integers(cells)
    if taxonomy is None:
        keys, position = distinct_keys(cells, column)
        form, separator = "text" if isinstance(keys[0], str) else "tuple", separator_of(keys)
        try:
            nodes, ends = nodes_of_paths(keys, separator)
        except CellError as error:
            raise CellError(column, int(np.argmax(position == error.row)), error.problem) from None
        taxonomy, place = Taxonomy.placing(nodes, form)
        return taxonomy, place[ends][position], Style(form, separator, integers)
    found = locate(cells, taxonomy, column)
    for index, spot in enumerate(found.places):
        if spot.unknown:
            raise CellError(
                column, found.first_row(index), str(taxonomy.lookup.refusal(found.keys[index], spot))
            )
    # A root's name is also its path, so it says nothing of the form.
    telling = (spot.form for spot in found.places if spot.form != "text" or taxonomy.depths[spot.node] > 1)
    form = next(telling, "name" if taxonomy.form == "name" else "text")
    return (
        taxonomy,
        found.nodes,
        Style(form, separator_of(found.keys) if form == "text" else SPACED, integers),
    )


def _as_integer(label: Any) -> Any:
    plain = isinstance(label, str) and label.isascii() and label.removeprefix("-").isdigit()
    return exact(label) if plain and (label == "0" or label.lstrip("-")[0] != "0") else label
