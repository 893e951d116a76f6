"""The target of a classifier, as real tables have it: with blanks, unlisted codes and partial codes."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from padicfit.arithmetic.arrays import Array, is_frame, objects
from padicfit.arithmetic.exact import quoted
from padicfit.columns.cells import Cells, text_of
from padicfit.columns.guess import shape_of
from padicfit.columns.labels import (
    LabelColumn,
    Style,
    all_integers,
    as_spelt,
    listed_column,
    locate,
    read_column,
    spellings_of,
)
from padicfit.errors import CellError, warn
from padicfit.io.table import Table
from padicfit.taxonomy.codebook import Codebook
from padicfit.taxonomy.columns import reading_of, target_column
from padicfit.taxonomy.labels import Key, distinct_keys
from padicfit.trees.forest import NO_NODE

_WILDCARD = re.compile(r"(.*\d)[.-]?(?:x[x.]*|\*[*.]*)|([\d.-]*\d)[.-]?X[X.]*")
_ADVICE = "Give --unlisted keep (unlisted='keep') to make them classes, or blank to take them as blanks"
_MOST_NAMED = 200  # unlisted codes in a message
_MOST_NOTED = 5  # labels in a note


@dataclass(frozen=True, eq=False)
class Target:
    """The labels of y as nodes of a tree."""

    codebook: Codebook  # With any unlisted labels that are kept, as further roots.
    nodes: Array  # NO_NODE for a blank.
    partial: Array  # A mask of the rows whose node means "somewhere under here".
    outside: Array  # The nodes that are classes outside the tree, such as -9 for "no answer".
    notes: list[str]  # Whatever was assumed, for the summary.
    style: Style

    @property
    def reading(self) -> str:
        """How the labels were read, as in ``codes, 4 levels``."""
        return self.style.describe(self.codebook)


def read_target(y: Any, given: Any = None, unlisted: str | None = None, *, rows: int | None = None) -> Target:
    """Read y, which may be a file's table of one column, in a ``given`` taxonomy or reading.

    Without y, all the ``rows`` are blank. The labels that a taxonomy lacks are refused, unless ``unlisted``
    is ``"keep"`` or ``"blank"``.

    >>> target = read_target(["1311", "1312", "2111", "13xx", None])
    >>> target.style.write(target.codebook, target.nodes).tolist(), target.partial.tolist()
    (['1311', '1312', '2111', '13xx', None], [False, False, False, True, False])
    """
    if unlisted not in (None, "keep", "blank"):
        raise ValueError(f"unlisted must be 'keep', 'blank' or None, got {unlisted!r}")
    if isinstance(y, Table):
        try:
            return read_target(_table_cells(y), given, unlisted, rows=rows)
        except CellError as error:
            raise ValueError(f"{y.place(error.row, 0)}: {error.problem}") from None
    codebook = getattr(given, "codebook", given)
    if y is None and not isinstance(codebook, Codebook):
        raise ValueError("the model requires y to be passed, but the target y is None")
    cells, ranks = ([None] * (rows or 0), 0) if y is None else _python_cells(y)
    if rows is not None and len(cells) != rows:
        raise ValueError(f"y must have one label for each of the {rows} rows, got {len(cells)}")
    filled = np.flatnonzero(~Cells(cells, "y").blanks)
    if not len(filled) and not isinstance(codebook, Codebook):
        raise ValueError("the target is blank or NaN in every row, so it needs a list of codes")
    try:
        labels, dtype = _exact_labels([cells[row] for row in filled.tolist()], getattr(y, "dtype", None))
        if isinstance(codebook, Codebook):
            found, marked, notes = _read_listed(labels, codebook, unlisted)
        else:
            found, marked, notes = _read_unlisted(labels, given)
    except CellError as error:
        raise CellError("y", int(filled[error.row]), error.problem) from None
    tree, style = found.codebook, found.style._replace(ranks=ranks, dtype=dtype)
    nodes, partial = np.full(len(cells), NO_NODE), np.zeros(len(cells), bool)
    nodes[filled], partial[filled] = found.nodes, _partial(tree, found.nodes, marked, style)
    outside = np.arange(len(codebook), len(tree)) if isinstance(codebook, Codebook) else _strays(tree)
    notes += _note("Classes outside the tree", labels, np.isin(found.nodes, outside))
    notes += _note("Partial codes, which mean some code under them", labels, partial[filled])
    notes += _spelling_notes(labels, found)
    return Target(tree, nodes, partial, outside, notes, as_spelt(found._replace(style=style), labels))


def _table_cells(table: Table) -> list[Any]:
    """Return the cells as text, but for whole numbers that a workbook stores among text cells."""
    cells: list[Any] = table.text(0)
    if not ((stored := table.columns[0].stored) | table.blanks(0)).all():
        for row in np.flatnonzero(stored).tolist():
            cells[row] = int(cells[row]) if re.fullmatch("[1-9][0-9]*", cells[row]) else cells[row]
    return cells


def _python_cells(y: Any) -> tuple[list[Any], int]:
    is_series = hasattr(y, "to_list") or hasattr(y, "to_pylist")
    y = np.asarray(y) if hasattr(y, "__array__") and not (is_frame(y) or is_series) else y
    if getattr(y, "shape", ())[1:] == (1,):
        warn("A column-vector y was passed when a 1d array was expected.", "DataConversionWarning")
    return target_column(y)


def _exact_labels(labels: list[Any], own_type: object) -> tuple[list[Any], str]:
    """Make integers of whole floats; also return NumPy's type for the labels, if it has one."""
    kinds = set(map(type, labels))
    if not kinds or not all(issubclass(kind, int | float | np.number | np.bool_) for kind in kinds):
        return labels, "O"
    dtype = own_type if isinstance(own_type, np.dtype) and own_type.kind != "O" else np.array(labels).dtype
    if not any(issubclass(kind, float | np.floating) for kind in kinds):
        return labels, "O" if dtype.kind == "f" else dtype.str
    for row, label in enumerate(labels):
        if not float(label).is_integer():
            problem = f"Unknown label type: {label} is continuous, NaN or infinity"
            raise CellError("y", row, f"{problem}; give a code such as 10.11 as text")
    return list(map(int, labels)), dtype.str


def _read_listed(
    labels: list[Any], codebook: Codebook, unlisted: str | None
) -> tuple[LabelColumn, Array, list[str]]:
    """Read labels in a list. Also return a mask of those that are written as partial codes, and notes."""
    found = locate(labels, codebook, "y")
    column = listed_column(labels, found, codebook, "y")
    unknown = [k for k, place in enumerate(found.places) if place.unknown]
    groups = np.full(len(found.keys), NO_NODE)
    groups[unknown] = [_group_of(found.keys[k], codebook) for k in unknown]
    marked = groups[found.position] != NO_NODE
    nodes = np.where(marked, groups[found.position], column.nodes)
    lacking = nodes == NO_NODE
    if lacking.any() and unlisted is None:
        first = found.position[row := int(lacking.argmax())]
        refusal = codebook.lookup.refusal(found.keys[first], found.places[first])
        [counts] = _note("All that it lacks", labels, lacking, _MOST_NAMED)
        raise CellError("y", row, f"{refusal}. {counts}. {_ADVICE}")
    if lacking.any() and unlisted == "keep":
        texts = [text_of(found.keys[k]) for k in found.position[lacking]]
        names, place = np.unique(objects(texts), return_inverse=True)
        nodes[lacking] = len(codebook) + place
        codebook = codebook.with_roots(names.tolist())
    notes = _note("Labels that the list lacks, taken as blanks", labels, nodes == NO_NODE)
    return LabelColumn(codebook, nodes, column.style), marked, notes


def _group_of(key: Key, codebook: Codebook) -> int:
    """Return the group that an unlisted code such as 13xx or 1300 stands for, or else ``NO_NODE``."""
    if not isinstance(key, str) or not codebook.ids:
        return NO_NODE
    if match := _WILDCARD.fullmatch(key):
        place = codebook.lookup.find(match[1] or match[2], bare_names=False)
        return NO_NODE if place.unknown else place.node
    if not (stem := key.rstrip("0.")):  # Zeros alone usually mean that there is no code.
        return NO_NODE
    for end in reversed(range(len(stem), len(key))):
        node, unknown, _ = codebook.lookup.find(key[:end], bare_names=False)
        if not unknown and shape_of(key) in map(shape_of, codebook.ids[node + 1 : codebook.ends[node]]):
            return node
    return NO_NODE


def _read_unlisted(labels: list[Any], given: Any) -> tuple[LabelColumn, Array, list[str]]:
    """Read labels that make their own tree, as ``_read_listed`` does."""
    keys, position = distinct_keys(labels, "y")
    texts = [key for key in keys if isinstance(key, str)]
    stems = {key: match[1] or match[2] for key in texts if (match := _WILDCARD.fullmatch(key))}
    plain = [key for key in texts if key not in stems]
    if given not in (None, "codes") or texts != keys or not plain or reading_of(plain) != "codes":
        return read_column(labels, given), np.zeros(len(labels), bool), []
    width = max(map(len, filter(str.isdigit, plain)), default=0)
    is_full = np.array([len(key) == width and key.isdigit() for key in texts])
    full = list(compress(texts, is_full)) if 2 * is_full[position].sum() > len(labels) else []
    members = {code[:end]: code for code in full for end in range(2, len(code.rstrip("0")))}
    # Zeros are padding only at a place where no code goes on after a zero.
    inner_zeros = {end for code in full for end, digit in enumerate(code.rstrip("0")) if digit == "0"}
    for code in full:
        if code.endswith("00") and (stem := code.rstrip("0")) in members and len(stem) not in inner_zeros:
            stems[code] = stem
    codes = [stems.get(key, key) for key in texts]
    # A short code would change the levels, so a full code under it takes its place while the tree is made.
    tree, nodes, style = read_column([members.get(code, code) for code in codes], given)
    for k, code in enumerate(codes):
        if code in members:
            nodes[k], unknown, _ = tree.lookup.find(code)
            if unknown:  # Not every digit is a level, so the labels are read as they stand.
                return read_column(labels, given), np.zeros(len(labels), bool), []
    column = LabelColumn(tree, nodes[position], style._replace(integers=all_integers(labels)))
    return column, np.array([key in stems for key in texts])[position], []


def _partial(tree: Codebook, nodes: Array, marked: Array, style: Style) -> Array:
    """Mask the rows at a group that are marked as partial, or whose code is shorter than most are."""
    coded = nodes != NO_NODE
    inner, depths = coded & (tree.ends[nodes] > nodes + 1), tree.depths[nodes]
    plain = coded & ~marked
    if not inner.any() or not plain.any() or style.form != "id" or not tree.nodes.scheme:
        return inner & marked
    leaves, counts = depths[plain & ~inner], np.bincount(depths[plain])
    if 2 * len(leaves) > plain.sum():
        usual = np.quantile(leaves, 0.25, method="lower")
    else:  # The table stops above the leaves, and may do so at one level.
        usual = counts.argmax() if 2 * counts.max() > plain.sum() else 0
    return inner & (marked | (depths < usual))


def _strays(tree: Codebook) -> Array:
    """Return the nodes among codes that are signed numbers or words, such as -9 and "unknown"."""
    if not tree.ids or not tree.nodes.scheme or tree.height == 1:
        return np.empty(0, np.int64)
    alone = [root for root in tree.child_nodes(NO_NODE).tolist() if tree.ends[root] == root + 1]
    return np.array([root for root in alone if re.fullmatch(r"[-+]\d+|\D+", tree.ids[root])], np.int64)


def _note(heading: str, labels: list[Any], chosen: Array, most: int = _MOST_NOTED) -> list[str]:
    """Return a line that counts the rows of each chosen label, if there are any."""
    counts = Counter(text_of(labels[row]) for row in np.flatnonzero(chosen).tolist())
    named = [f"{quoted(label)} ({count:,})" for label, count in counts.most_common()]
    rows = "1 row" if counts.total() == 1 else f"{counts.total():,} rows"
    return [f"{heading}, in {rows}: {_listing(named, most)}"] if named else []


def _spelling_notes(labels: list[Any], column: LabelColumn) -> list[str]:
    """Name the labels that were taken as one, and those that were given a leading zero."""
    merged, padded, ids = [], [], column.codebook.ids
    for node, cells in spellings_of(labels, column.nodes).items():
        texts = list(dict.fromkeys(map(text_of, cells)))
        if len(texts) > 1:
            merged.append(" and ".join(map(quoted, texts[:_MOST_NOTED])))
        elif ids and ids[node].replace(".", "") == "0" + texts[0].removesuffix(".0"):
            padded.append(f"{texts[0].removesuffix('.0')} as {ids[node]}")
    found = {
        "Spellings that are taken as one label": merged,
        "Codes that are read with a leading zero": padded,
    }
    return [f"{heading}: {_listing(named, _MOST_NOTED)}" for heading, named in found.items() if named]


def _listing(items: list[str], most: int) -> str:
    return ", ".join(items[:most]) + (f", and {len(items) - most:,} more" if len(items) > most else "")
