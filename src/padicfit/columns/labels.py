"""Columns of labels, as a model meets them: to nodes on the way in, and back in the same form."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import count
from numbers import Integral
from statistics import mode
from typing import NamedTuple, Self

import numpy as np

from padicfit.arithmetic.arrays import Array, objects
from padicfit.arithmetic.exact import exact, quoted
from padicfit.columns.guess import are_dates
from padicfit.errors import CellError
from padicfit.taxonomy import build, labels
from padicfit.taxonomy.codebook import FORMS, Codebook, Place
from padicfit.taxonomy.labels import READINGS, SPACED, UNRANKED, Key, Name, distinct_keys, separator_of
from padicfit.taxonomy.prefixes import code_and_title
from padicfit.trees.forest import NO_NODE

_INTEGER = re.compile("0|-?[1-9][0-9]*")
_NUMERAL = re.compile(r"[0-9]+(\.0)?")

Spelling = str | int | tuple[str | int | None, ...]


class Style(NamedTuple):
    """How a column writes its labels."""

    form: str
    separator: str = SPACED
    integers: bool = False
    ranks: int = 0  # The number of columns, if there is one for each rank.
    bare: bool = False  # Whether codes lack the separators, or integers the leading zero, of the list's.
    dtype: str = "O"  # NumPy's name for the type of numbers or booleans.
    before_title: str = ""  # What stands between a code and its title, if labels have both.
    spellings: Mapping[int, Spelling] = {}  # Of the nodes that the column has.

    def label(self, codebook: Codebook, node: int) -> Spelling | None:
        """Write one node, or ``NO_NODE`` as ``None``."""
        spelt = self.spellings.get(node)
        if self.ranks:
            path = spelt if isinstance(spelt, tuple) else codebook.path(node)
            names = [None if name == UNRANKED else name for name in path]
            return (*names, *[None] * (max(self.ranks, codebook.height) - len(names)))
        if spelt is not None or node == NO_NODE:
            return spelt
        label = codebook.label(node, self.form, self.separator)
        if self.bare and isinstance(label, str) and codebook.scheme:
            key = codebook.scheme.key(label)
            label = label if "-" in key or "–" in key else key  # A range or a sign stays as it is listed.
            if self.integers and codebook.ends[node] == node + 1:
                label = label.removeprefix("0")
        if self.before_title and codebook.titles[node]:
            return f"{label}{self.before_title}{codebook.titles[node]}"
        if self.dtype == "|b1":
            return label == "True"
        return int(exact(label)) if self.integers and _INTEGER.fullmatch(str(label)) else label

    def write(self, codebook: Codebook, nodes: Array) -> Array:
        """Return the labels of nodes, in the column's own type if that can hold them all."""
        distinct, position = np.unique(nodes, return_inverse=True)
        cells = [self.label(codebook, node) for node in distinct.tolist()]
        written = np.array(cells, dtype=object) if self.ranks else objects(cells)
        if self.dtype != "O" and set(map(type, cells)) <= {int, bool}:
            typed = np.array(cells).astype(self.dtype)
            written = typed if typed.tolist() == cells else written
        return written[position]

    def describe(self, codebook: Codebook) -> str:
        """Say how the column was read, as in ``codes, 4 levels``."""
        levels = f", {codebook.height:,} levels" if codebook.height > 1 else ""
        if self.form == "id" and codebook.scheme:
            return ("outline numbers" if codebook.scheme.kind == "outline" else "codes") + levels
        if self.form in ("id", "name") or not levels:
            return ("ids" if self.form == "id" else "names") + levels
        return ("paths" if ">" in self.separator else f"paths split at {self.separator.strip()!r}") + levels

    def checked(self) -> Self:
        """Take back a style from a file, in which a path is a list. Refuse a damaged one."""
        is_known = self.form in FORMS and (self.separator == "" or labels.is_reading(self.separator))
        is_typed = np.dtype(self.dtype).kind in "Obiuf" and isinstance(self.before_title, str)
        if not (is_known and is_typed and 0 <= self.ranks <= 10**5):
            raise ValueError("its style of labels is unknown")
        saved = dict(self.spellings).items()
        return self._replace(
            spellings={k: tuple(cell) if isinstance(cell, list) else cell for k, cell in saved}
        )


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
    nodes: Array  # Each row's deepest known node.
    known: Array  # Whether each row's label is a node.


def read_column(
    cells: Sequence[object], given: object = None, argument: str = "y", column: Name = None
) -> LabelColumn:
    """Find each label's node, in a given taxonomy or in the tree that the labels themselves make.

    In place of a taxonomy, ``given`` may be one of ``READINGS`` or a separator. Errors name the ``argument``
    and its ``column``. A label that a taxonomy lacks is an error.

    >>> codebook, nodes, style = read_column(["A00.1", "A00.2", "B11.1"])
    >>> style.describe(codebook), codebook.path(nodes[0])
    ('codes, 4 levels', ('A', 'A0', 'A00', 'A00.1'))
    """
    codebook = getattr(given, "codebook", given)
    if isinstance(codebook, Codebook):
        found = listed_column(cells, codebook, argument, column)
        if NO_NODE in found.nodes:
            row = int(found.nodes.argmin())
            raise CellError(argument, row, codebook.refusal(labels.key_of(cells[row])), column)
        return found
    if given is not None and not (isinstance(given, str) and labels.is_reading(given)):
        raise ValueError(
            f"a taxonomy must be a Taxonomy (see Taxonomy.read), one of {READINGS}, or a separator "
            f"such as '/'; got {given if isinstance(given, str) else type(given).__name__!r}"
        )
    keys, position = distinct_keys(cells, argument, column)
    texts = [key for key in keys if isinstance(key, str)]
    if given is None and len(texts) == len(keys) and are_dates(texts):
        given = "names"
    if (given or labels.reading_of(keys)) in ("codes", "outline"):
        if len(texts) < len(keys):
            raise ValueError(f"{argument} holds tuples of names, so it cannot be read as codes")
        nodes, ends = build.nodes_of_code_column(texts, None if given is None else given == "outline")
        return LabelColumn(Codebook(nodes), ends[position], Style("id", SPACED, _all_integers(cells)))
    separator = separator_of(keys, given)
    try:
        nodes, ends = build.nodes_of_paths(keys, separator)
    except CellError as error:
        raise CellError(argument, int(np.argmax(position == error.row)), error.problem, column) from None
    return LabelColumn(Codebook(nodes), ends[position], Style(nodes.form, separator, _all_integers(cells)))


def locate(
    cells: Sequence[object],
    codebook: Codebook,
    argument: str,
    bare_names: bool = True,
    column: Name = None,
    asks: bool = False,
) -> Located:
    """Follow each label as far as the taxonomy goes. A doubt over a lost zero is an error if it ``asks``."""
    different, position = labels.distinct(cells)
    keys = labels.for_each(labels.key_of, different, position, argument, column)
    numbers = {k for k, cell in enumerate(different) if not isinstance(cell, str)}
    restored, doubtful = with_lost_zeros(keys, numbers, codebook)
    if asks and doubtful:
        key, row = keys[doubtful[0]], int(np.argmax(position == doubtful[0]))
        group, full = (quoted(codebook.caption(codebook.node_of(code))) for code in (key, f"0{key}"))
        doubt = f"{key} may be {group}, or {full} without its leading zero"
        raise CellError(argument, row, f"{doubt}; write 0{key}, or for the group its title or {key}x", column)
    places = labels.for_each(lambda key: codebook.find(key, bare_names), restored, position, argument, column)
    nodes = np.array([place.node for place in places], np.int64)
    known = np.array([not place.unknown for place in places], bool)
    return Located(keys, places, position, nodes[position], known[position])


def listed_column(
    cells: Sequence[object], codebook: Codebook, argument: str, column: Name = None
) -> LabelColumn:
    """Find each label's node in a taxonomy, or else ``NO_NODE``, and how the column writes those it has."""
    found = locate(cells, codebook, argument, column=column, asks=True)
    known = [(key, place) for key, place in zip(found.keys, found.places, strict=True) if not place.unknown]
    # A root's name is also its path, so it says nothing of the form.
    telling = [(key, way) for key, (node, _, way) in known if way != "text" or codebook.depths[node] > 1]
    form = codebook.form if not known or codebook.form == "name" else "text"
    if telling:
        form = telling[0][1]
    paths = [key for key, way in telling if way == "text"]
    separator = separator_of(paths, "paths") if paths else codebook.nodes.separator
    ids = {str(key): codebook.label(place.node, "id") for key, place in known if form == "id"}
    integers = _all_integers(cells)
    bare = any(key != id for key, id in ids.items()) and all(map(str.isalnum, ids))
    bare |= integers and all(map(str.isdigit, codebook.ids or [""]))
    titled = ((key, *code_and_title(key)) for key in ids)
    joints = [key[len(code) : -len(title)] if title else "" for key, code, title in titled]
    style = Style(form, separator, integers, bare=bare, before_title=mode(joints or [""]))
    return LabelColumn(codebook, np.where(found.known, found.nodes, NO_NODE), style)


def spellings_of(cells: Sequence[object], nodes: Array) -> dict[int, list[object]]:
    """Return the ways in which a column writes each node, the commonest first."""
    different, position = labels.distinct(cells)
    own = np.empty(len(different), np.int64)
    own[position] = nodes
    spellings: dict[int, list[object]] = {}
    for node, _, _, k in sorted(zip(own.data, (-np.bincount(position)).data, map(str, different), count())):
        if node != NO_NODE:
            spellings.setdefault(node, []).append(different[k])
    return spellings


def as_spelt(column: LabelColumn, cells: Sequence[object]) -> Style:
    """Return a style that writes each node as most of a column's cells did, to the last space and accent."""
    codebook, nodes, style = column
    spellings: dict[int, Spelling] = {}
    for node, (cell, *_) in spellings_of(cells, nodes).items():
        if isinstance(cell, str):
            is_numeral = codebook.ids and _NUMERAL.fullmatch(cell)
            # A code that a spreadsheet has damaged comes back whole.
            if not (is_numeral and str(style.label(codebook, node)).lstrip("0") == cell.removesuffix(".0")):
                spellings[node] = cell
        elif labels.is_path(cell):
            spellings[node] = tuple(x if isinstance(x, str | int) and x != "" else None for x in cell)
        elif style.integers:
            spellings[node] = int(exact(cell))
    return style._replace(spellings=spellings)


def with_lost_zeros(
    keys: list[Key], numbers: Collection[int], codebook: Codebook
) -> tuple[list[Key], list[int]]:
    """Undo what storing ids as numbers does, 0111 to 111 or 111.0, where the column and the list show it.

    The keys at the places ``numbers`` were not text. Also return the places of the keys that are left in
    doubt, such as 141 among codes of four digits if both 141 and 0141 are listed.
    """
    numerals = {k: key for k, key in enumerate(keys) if isinstance(key, str) and _NUMERAL.fullmatch(key)}
    if not codebook.ids or not numerals:
        return keys, []

    def is_node(id: str) -> bool:
        return not codebook.find(id, bare_names=False).unknown

    def is_listed(id: str) -> bool:
        return is_node(id) and not codebook.implied[codebook.node_of(id)]

    if any(key.endswith(".0") and not is_node(key) for key in numerals.values()):
        for k, key in numerals.items():
            whole = key.removesuffix(".0")
            if key not in codebook.by_id and (is_node(whole) or is_listed("0" + whole)):
                numerals[k] = whole
    found = {k: key for k, key in numerals.items() if is_node(key)}
    width = max(map(len, found.values()), default=0)
    short = {k: key for k, key in numerals.items() if len(key) + 1 >= width and is_listed("0" + key)}
    zeros_kept = any(key[0] == "0" for key in found.values())
    zeros_lost = not zeros_kept and any(k not in found for k in short)
    group_widths = {len(key) for k, key in found.items() if k not in short}
    doubtful = []
    for k, key in short.items():
        # If the key is a group as it stands, the rest of the column must show which is meant.
        is_shorter = len(key) < width
        seems_lost = zeros_lost or sum([is_shorter, k in numbers, not is_listed(key)]) > 1
        seems_group = len(key) in group_widths
        if k not in found or (k in numbers and zeros_kept) or (seems_lost and not seems_group):
            numerals[k] = "0" + key
        elif is_shorter and seems_lost == seems_group:  # The signs conflict, or there are none.
            doubtful.append(k)
    return [numerals.get(k, key) for k, key in enumerate(keys)], doubtful


def _all_integers(cells: Sequence[object]) -> bool:
    """Tell a column of integers, whose labels then come back as integers."""
    kinds = set(map(type, cells))
    return bool(kinds) and all(issubclass(kind, Integral) and kind is not bool for kind in kinds)
