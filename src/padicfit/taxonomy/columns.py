"""Columns of labels, as a model meets them: to nodes on the way in, and back in the same form."""

import re
from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array, frame_columns, is_frame, is_sparse, objects
from padicfit.arithmetic.exact import exact
from padicfit.taxonomy.build import Nodes, arranged, nodes_of_codes, nodes_of_paths
from padicfit.taxonomy.codebook import Codebook
from padicfit.taxonomy.labels import (
    SPACED,
    UNRANKED,
    CellError,
    Key,
    are_paths,
    clean,
    distinct_keys,
    is_path,
    rank_paths,
    separator_of,
)
from padicfit.taxonomy.lookup import FORMS, Place
from padicfit.taxonomy.prefixes import Scheme, are_codes, are_decimals, code_and_title

READINGS = ("codes", "outline", "paths", "names")
_NUMERAL = re.compile(r"[0-9]+(\.0)?")
_SEPARATOR = re.compile(r" ?[^\w\s\\]{1,3} ?")


class Style(NamedTuple):
    """How a column writes its labels."""

    form: str
    separator: str = SPACED
    integers: bool = False
    ranks: int = 0  # The number of columns, if there is one for each rank.
    bare: bool = False  # Whether codes lack the separators, or integers the leading zero, of the list's.

    def label(self, codebook: Codebook, node: int) -> Any:
        """Write one node."""
        if self.ranks:
            path = [None if name == UNRANKED else name for name in codebook.lookup.path(node)]
            return (*path, *[None] * (max(self.ranks, codebook.height) - len(path)))
        label = codebook.lookup.label(node, self.form, self.separator)
        if self.bare and isinstance(label, str) and codebook.nodes.scheme:
            label = label if "-" in (key := codebook.nodes.scheme.key(label)) else key
            if self.integers and codebook.ends[node] == node + 1:
                label = label.removeprefix("0")
        return _as_integer(label) if self.integers else label

    def write(self, codebook: Codebook, nodes: Array) -> Array:
        """Return the labels of nodes, as an object array."""
        distinct, position = np.unique(nodes, return_inverse=True)
        labels = [self.label(codebook, node) for node in distinct.tolist()]
        return (np.array(labels, dtype=object) if self.ranks else objects(labels))[position]

    def describe(self, codebook: Codebook) -> str:
        """Say how the column was read, as in ``codes, 4 levels``."""
        scheme, levels = codebook.nodes.scheme, f", {codebook.height:,} levels" * (codebook.height > 1)
        if self.form == "id" and scheme:
            return ("outline numbers" if scheme.kind == "outline" else "codes") + levels
        if self.form in ("id", "name") or not levels:
            return ("ids" if self.form == "id" else "names") + levels
        return "paths" + f" split at {self.separator.strip()!r}" * (">" not in self.separator) + levels

    def checked(self) -> "Style":
        """Refuse a style from a damaged file."""
        known_separator = not self.separator or _SEPARATOR.fullmatch(self.separator)
        if self.form not in FORMS or not known_separator or not 0 <= self.ranks <= 10**5:
            raise ValueError("its style of labels is unknown")
        return self


class LabelColumn(NamedTuple):
    """A column's tree, the node of each row, and how the column writes a node."""

    codebook: Codebook
    nodes: Array
    style: Style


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
        cells = cells_of(y, name)
        is_outline = all(map(is_path, cells)) and any(len(row) and not clean(row[0]) for row in cells)
        return rank_paths(cells) if is_outline else cells, 0
    columns = input_columns(y, None)
    return (columns[0], 0) if len(columns) == 1 else (rank_paths(zip(*columns, strict=True)), len(columns))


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
    texts = sorted(set(map(clean, set(cells))) - {""})
    if texts and are_codes(texts):
        return "codes"
    texts = texts[:: len(texts) // 5000 + 1]
    return "paths" if are_paths(texts, separator_of(texts)) else "names"


def separator_for(keys: Sequence[Key], reading: str | None) -> str:
    """Return the separator of labels that are read as paths or names. Names have none."""
    if reading is None or reading == "paths":
        return separator_of(keys, known_paths=bool(reading))
    return "" if reading == "names" else reading


def read_column(cells: Sequence[Any], given: Any = None, column: str = "y") -> LabelColumn:
    """Find each label's node, in a given taxonomy or in the tree that the labels themselves make.

    In place of a taxonomy, ``given`` may say how to read the labels; see ``is_reading``.

    >>> codebook, nodes, style = read_column(["A00.1", "A00.2", "B11.1"])
    >>> style.describe(codebook), codebook.lookup.path(nodes[0])
    ('codes, 4 levels', ('A', 'A0', 'A00', 'A00.1'))
    """
    integers = _all_integers(cells)
    if isinstance(codebook := getattr(given, "codebook", given), Codebook):
        return _read_in(codebook, cells, column, integers)
    if given is not None and not (isinstance(given, str) and is_reading(given)):
        raise ValueError(
            f"a taxonomy must be a Taxonomy (see Taxonomy.read), one of {READINGS}, or a separator "
            f"such as '/'; got {given if isinstance(given, str) else type(given).__name__!r}"
        )
    keys, position = distinct_keys(cells, column)
    texts = [key for key in keys if isinstance(key, str)]
    if given in ("codes", "outline") and len(texts) < len(keys):
        raise ValueError(f"{column} holds tuples of names, so it cannot be read as codes")
    if given in ("codes", "outline") or (given is None and texts == keys and are_codes(sorted(set(texts)))):
        nodes, ends = _nodes_of_code_labels(texts, None if given is None else given == "outline")
        separator = SPACED
    else:
        separator = separator_for(keys, given)
        try:
            nodes, ends = nodes_of_paths(keys, separator)
        except CellError as error:
            raise CellError(column, int(np.argmax(position == error.row)), error.problem) from None
    ordered, place = arranged(nodes)
    return LabelColumn(Codebook(ordered), place[ends][position], Style(nodes.form, separator, integers))


def locate(cells: Sequence[Any], codebook: Codebook, column: str, bare_names: bool = True) -> Located:
    """Follow each label as far as the taxonomy goes."""
    keys, position = distinct_keys(cells, column)
    found = Located(keys, [], position)
    try:
        for key in _as_listed(keys, codebook, _all_integers(cells[:1])):
            found.places.append(codebook.lookup.find(key, bare_names))
    except ValueError as error:
        raise CellError(column, found.first_row(len(found.places)), str(error)) from None
    return found


def _nodes_of_code_labels(labels: list[str], outline: bool | None) -> tuple[Nodes, list[int]]:
    """Make the tree of labels such as ``311`` or ``311 Food``; also return the node of each."""
    codes, titles = zip(*map(code_and_title, labels), strict=True)
    if outline is None and are_decimals(codes):
        outline = True
    nodes = nodes_of_codes(codes, dict(sorted(zip(codes, titles, strict=True))), outline, whole_list=False)
    key = (nodes.scheme or Scheme()).key
    places = {key(id): node for node, id in enumerate(nodes.ids or ())}
    ends = [places[key(code)] for code in codes]
    titled = sorted((end, label) for end, label, title in zip(ends, labels, titles, strict=True) if title)
    return nodes._replace(spellings=titled), ends


def _read_in(codebook: Codebook, cells: Sequence[Any], column: str, integers: bool) -> LabelColumn:
    found = locate(cells, codebook, column)
    for index, place in enumerate(found.places):
        if place.unknown:
            refusal = codebook.lookup.refusal(found.keys[index], place)
            raise CellError(column, found.first_row(index), str(refusal))
    # A root's name is also its path, so it says nothing of the form.
    telling = [
        (key, place.form)
        for key, place in zip(found.keys, found.places, strict=True)
        if place.form != "text" or codebook.depths[place.node] > 1
    ]
    form = telling[0][1] if telling else "name" if codebook.form == "name" else "text"
    paths = [key for key, written in telling if written == "text"]
    separator = separator_of(paths, known_paths=True) if paths else codebook.nodes.separator
    ids = [codebook.lookup.label(place.node, "id") for place in found.places] if form == "id" else found.keys
    bare = ids != found.keys and all(str(key).isalnum() for key in found.keys)
    return LabelColumn(codebook, found.nodes, Style(form, separator, integers, bare=bare))


def _as_listed(keys: list[Key], codebook: Codebook, integers: bool) -> Sequence[Key]:
    """Undo what storing ids as numbers does, 0111 to 111 or 111.0, if every label is then a listed id."""
    if not codebook.ids or not all(isinstance(key, str) and _NUMERAL.fullmatch(key) for key in keys):
        return keys

    def is_listed(id: str) -> bool:
        place = codebook.lookup.find(id, bare_names=False)
        return not place.unknown and not codebook.implied[place.node]

    # Text that is a node as it stands, such as the group 141, has lost nothing.
    if not integers and not any(codebook.lookup.find(key, bare_names=False).unknown for key in keys):
        return keys
    whole = [str(key).removesuffix(".0") for key in keys]
    padded = [id if is_listed(id) else "0" + id for id in whole]
    is_even = padded == whole or len(set(map(len, padded))) == 1
    return padded if is_even and all(map(is_listed, padded)) else keys


def _all_integers(cells: Sequence[Any]) -> bool:
    return all(isinstance(cell, Integral) and not isinstance(cell, bool) for cell in cells)


def _as_integer(label: Any) -> Any:
    plain = isinstance(label, str) and label.isascii() and label.removeprefix("-").isdigit()
    return exact(label) if plain and (label == "0" or label.lstrip("-")[0] != "0") else label
