"""The target of a classifier, as real tables have it: with blanks, unlisted codes and partial codes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, filterfalse
from typing import cast

import numpy as np

from padicfit.arithmetic.arrays import Array, objects
from padicfit.arithmetic.exact import quoted
from padicfit.base.inputs import naming_cells
from padicfit.base.report import counted
from padicfit.columns.cells import Cells, picked, plain_array, text_of
from padicfit.columns.labels import LabelColumn, Style, as_spelt, listed_column, read_column, spellings_of
from padicfit.errors import CellError, warn
from padicfit.io.table import Table
from padicfit.taxonomy.codebook import Codebook
from padicfit.taxonomy.labels import Key, distinct, distinct_keys, reading_of, target_column
from padicfit.taxonomy.prefixes import shapes_of
from padicfit.trees.forest import NO_NODE

_WILDCARD = re.compile(r"(.*\d)[.-]?(?:x[x.]*|\*[*.]*)|([\d.-]*\d)[.-]?X[X.]*")
_SIGNED = re.compile(r"[-+]\d+")
_ADVICE = "Give --unlisted keep (unlisted='keep') to make them classes, or blank to take them as blanks"
_MOST_NAMED = 200  # unlisted codes in a message
_MOST_NOTED = 5  # labels in a note


@dataclass(frozen=True, eq=False)
class Target:
    """The labels of y as nodes of a tree."""

    codebook: Codebook  # With any unlisted labels that are kept, as further roots.
    nodes: Array  # NO_NODE for a blank.
    partial: Array  # A mask of the rows whose node means "somewhere under here".
    notes: list[str]  # Whatever was assumed, for the summary.
    style: Style
    reading: str  # How the labels were read, as in ``codes, 4 levels``.


def read_target(
    y: object, given: object = None, unlisted: str | None = None, *, rows: int | None = None
) -> Target:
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
        with naming_cells(y):
            return read_target(_table_cells(y), given, unlisted, rows=rows)
    given = getattr(given, "codebook", given)
    is_listed = isinstance(given, Codebook)
    if y is None and not is_listed:
        raise ValueError("the model requires y to be passed, but the target y is None")
    if getattr(y := plain_array(y), "shape", ())[1:] == (1,):
        warn("A column-vector y was passed when a 1d array was expected.", "DataConversionWarning")
    cells, ranks = ([None] * (rows or 0), 0) if y is None else target_column(y)
    if rows is not None and len(cells) != rows:
        raise ValueError(f"y must have one label for each of the {rows} rows, got {len(cells)}")
    filled = np.flatnonzero(~Cells(cells, "y").blanks)
    if not len(filled) and not is_listed:
        raise ValueError("the target is blank or NaN in every row, so it needs a list of codes")
    try:
        labels, dtype = _exact_labels(picked(cells, filled), getattr(y, "dtype", None))
        column = (
            listed_column(labels, given, "y") if isinstance(given, Codebook) else _own_tree(labels, given)
        )
    except CellError as error:
        raise CellError("y", int(filled[error.row]), error.problem) from None
    tree, found, style = column
    marked = found == NO_NODE
    keys, position = distinct_keys(picked(labels, np.flatnonzero(marked)), "y")
    found[marked] = np.array([_group_of(key, tree, is_listed) for key in keys], np.int64)[position]
    lacking = found == NO_NODE
    keys = picked(keys, position[lacking[marked]])
    if keys and is_listed and unlisted is None:
        [counts] = _note("All that it lacks", labels, lacking, _MOST_NAMED)
        raise CellError("y", int(filled[lacking][0]), f"{tree.refusal(keys[0])}. {counts}. {_ADVICE}")
    if is_listed and unlisted == "blank":
        notes = _note("Labels that the list lacks, taken as blanks", labels, lacking)
    elif notes := _note("Classes outside the tree", labels, lacking):
        names, place = np.unique(objects(list(map(text_of, keys))), return_inverse=True)
        found[lacking] = len(tree) + place
        tree = tree.with_roots(names.tolist())
    column = LabelColumn(tree, found, style._replace(ranks=ranks, dtype=dtype))
    nodes, partial = np.full(len(cells), NO_NODE), np.zeros(len(cells), bool)
    nodes[filled], partial[filled] = found, _partial(column, marked & ~lacking)
    notes += _note("Partial codes, which mean some code under them", labels, partial[filled])
    notes += _spelling_notes(labels, column)
    return Target(tree, nodes, partial, notes, as_spelt(column, labels), style.describe(tree))


def _table_cells(table: Table) -> list[object]:
    """Return the cells as text, but for whole numbers that a workbook stores among text cells."""
    stored = table.columns[0].stored
    if (stored | table.blanks(0)).all():
        return list(table.text(0))
    cells = zip(table.text(0), stored.tolist(), strict=True)
    return [
        int(cell) if is_number and re.fullmatch("[1-9][0-9]*", cell) else cell for cell, is_number in cells
    ]


def _exact_labels(labels: Sequence[object], own_type: object) -> tuple[Sequence[object], str]:
    """Make integers of whole floats; also return NumPy's type for the labels, if it has one."""
    kinds = set(map(type, labels))
    if not kinds or not all(issubclass(kind, int | float | np.number | np.bool_) for kind in kinds):
        return labels, "O"
    dtype = own_type if isinstance(own_type, np.dtype) and own_type.kind != "O" else np.array(labels).dtype
    if not any(issubclass(kind, float | np.floating) for kind in kinds):
        return labels, "O" if dtype.kind == "f" else dtype.str
    numbers = cast(list[float], labels)
    for row, label in enumerate(numbers):
        if not float(label).is_integer():
            problem = f"Unknown label type: {label} is continuous, NaN or infinity"
            raise CellError("y", row, f"{problem}; give a code such as 10.11 as text")
    return list(map(int, numbers)), dtype.str


def _own_tree(labels: Sequence[object], given: object) -> LabelColumn:
    """Make the labels' tree. Partial and signed codes would change its levels, so they get ``NO_NODE``."""
    keys, position = distinct_keys(labels, "y")
    if given not in (None, "codes") or tuple in map(type, keys):
        return read_column(labels, given)
    texts = cast(list[str], keys)
    plain = list(filterfalse(_WILDCARD.fullmatch, texts))
    whole = set(filterfalse(_SIGNED.fullmatch, plain)) - _groups_among(texts, position)
    if 0 < len(whole) < len(texts) and reading_of(plain) == "codes":
        is_whole, nodes = np.array([text in whole for text in texts]), np.full(len(texts), NO_NODE)
        tree, nodes[is_whole], style = read_column(list(compress(distinct(labels)[0], is_whole)), given)
        if tree.scheme and not tree.scheme.levels:
            return LabelColumn(tree, nodes[position], style)
    return read_column(labels, given)


def _groups_among(codes: list[str], position: Array) -> set[str]:
    """Return codes such as 13 and 1300 that stand for groups, if most rows have digits of the full width."""
    width = max(map(len, filter(str.isdigit, codes)), default=0)
    stems = {code: code.rstrip("0") for code in codes if len(code) == width and code.isdigit()}
    if 2 * np.array([code in stems for code in codes])[position].sum() <= len(position):
        return set()
    groups = {stem[:end] for stem in stems.values() for end in range(2, len(stem))}
    # Zeros are padding only at a place where no code goes on after a zero.
    ends = set(range(width - 1)) - {k for stem in stems.values() for k, c in enumerate(stem) if c == "0"}
    return groups | {code for code, stem in stems.items() if stem in groups and len(stem) in ends}


def _group_of(key: Key, codebook: Codebook, is_listed: bool) -> int:
    """Return the group that a code such as 13, 13xx or 1300 stands for, or else ``NO_NODE``."""
    if not isinstance(key, str) or not (ids := codebook.ids):
        return NO_NODE
    match = _WILDCARD.fullmatch(key)
    node, unknown, _ = codebook.find(match[1] or match[2] if match else key, bare_names=False)
    stem = key.rstrip("0.")  # Zeros alone usually mean that there is no code.
    if unknown and node != NO_NODE and stem and ids[node].startswith(stem):
        return node if shapes_of([key])[0] in shapes_of(ids[node + 1 : codebook.ends[node]]) else NO_NODE
    return NO_NODE if unknown and is_listed else node  # Without a list, the nearest known group will do.


def _partial(column: LabelColumn, marked: Array) -> Array:
    """Mask the rows at a group that are marked as partial, or whose code is shorter than most are."""
    tree, nodes, style = column
    coded = nodes != NO_NODE
    inner, depths = coded & (tree.ends[nodes] > nodes + 1), tree.depths[nodes]
    plain = coded & ~marked
    if not inner.any() or not plain.any() or style.form != "id" or not tree.scheme:
        return inner & marked
    leaves, counts = depths[plain & ~inner], np.bincount(depths[plain])
    if 2 * len(leaves) > plain.sum():
        usual = np.quantile(leaves, 0.25, method="lower")
    else:  # The table stops above the leaves, and may do so at one level.
        usual = counts.argmax() if 2 * counts.max() > plain.sum() else 0
    return inner & (marked | (depths < usual))


def _note(heading: str, labels: Sequence[object], chosen: Array, most: int = _MOST_NOTED) -> list[str]:
    """Return a line that counts the rows of each chosen label, if there are any."""
    counts = Counter(text_of(labels[row]) for row in np.flatnonzero(chosen).tolist())
    named = [f"{quoted(label)} ({count:,})" for label, count in counts.most_common()]
    return _line(f"{heading}, in {counted(counts.total(), 'row')}", named, most)


def _spelling_notes(labels: Sequence[object], column: LabelColumn) -> list[str]:
    """Name the labels that were taken as one, and those that were given a leading zero."""
    merged, padded, ids = [], [], column.codebook.ids
    for node, cells in spellings_of(labels, column.nodes).items():
        texts = list(dict.fromkeys(map(text_of, cells)))
        if len(texts) > 1:
            merged.append(" and ".join(map(quoted, texts[:_MOST_NOTED])))
        elif ids and ids[node].replace(".", "") == "0" + texts[0].removesuffix(".0"):
            padded.append(f"{texts[0].removesuffix('.0')} as {ids[node]}")
    notes = _line("Spellings that are taken as one label", merged)
    return notes + _line("Codes that are read with a leading zero", padded)


def _line(heading: str, items: list[str], most: int = _MOST_NOTED) -> list[str]:
    more = f", and {len(items) - most:,} more" if len(items) > most else ""
    return [f"{heading}: {', '.join(items[:most])}{more}"] if items else []
