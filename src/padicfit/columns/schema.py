"""The schema: how each column of X is read. It is decided once, shown, and saved with the model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import TYPE_CHECKING, Self, cast

import numpy as np

from padicfit.arithmetic.arrays import Array, is_sparse
from padicfit.arithmetic.exact import quoted
from padicfit.base.inputs import Features
from padicfit.columns import guess, values
from padicfit.columns.cells import Cells, picked, split_columns, text_of
from padicfit.columns.guess import CODES_AND_NUMBERS, DATES, LABELS, LEFT_OUT, NUMBERS, TEXT, VECTORS
from padicfit.columns.labels import read_column, with_lost_zeros
from padicfit.errors import CellError
from padicfit.io.numerals import is_missing
from padicfit.io.serialiser import State
from padicfit.taxonomy.codebook import Codebook
from padicfit.taxonomy.labels import Key, split
from padicfit.taxonomy.prefixes import code_and_title, shapes_of

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Path = tuple[str, ...]
_WORD = re.compile(r"[A-Za-z]{4}|[a-z]{2}|[^ -~–]")
_GIVEN_KINDS = {"names": TEXT, TEXT: TEXT, NUMBERS: NUMBERS, DATES: DATES, VECTORS: VECTORS}
_LARGEST = 1e150  # The square of a number must be a float too.


@dataclass(frozen=True, eq=False)
class Labels:
    """A column of labels from a hierarchy. The lists have an item for each distinct label."""

    paths: list[Path]  # Keys from the root down, which go on past the known nodes. A blank has none.
    titles: list[Path]  # The words for each key, or the empty text.
    spellings: list[str]
    position: Array  # Which label each row has.
    are_codes: bool

    def take(self, rows: Array) -> "Labels":
        """Select rows, and keep only their labels."""
        kept, position = np.unique(self.position[rows], return_inverse=True)
        paths, titles = picked(self.paths, kept), picked(self.titles, kept)
        return Labels(paths, titles, picked(self.spellings, kept), position, self.are_codes)

    def blanked(self) -> "Labels":
        """Return as many rows with no label."""
        return Labels([()], [()], [""], np.zeros_like(self.position), self.are_codes)


@dataclass(frozen=True, eq=False)
class Inputs:
    """Rows of X, with the columns of each kind in their order."""

    texts: list[list[str]]
    labels: list[Labels]
    numbers: "Array | csr_array"  # Floats, with NaN for a blank.
    blank: Array  # A mask of the rows that have no input.

    def __len__(self) -> int:
        return len(self.blank)

    def take(self, rows: Array) -> "Inputs":
        """Select rows, by their positions or by a mask."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        texts = [picked(part, rows) for part in self.texts]
        return Inputs(texts, [part.take(rows) for part in self.labels], self.numbers[rows], self.blank[rows])


@dataclass(frozen=True, eq=False)
class Reading:
    """How one column is read."""

    kind: str
    phrase: str  # For the summary.
    width: int = 0  # How many numbers a cell gives.
    codebook: Codebook | None = None  # Of codes or of a given list. The names on paths are not kept.
    separator: str = ""  # Of paths.
    shape: str = ""  # Of the codes, where the cells are numbers too.
    decimal_mark: str = "."
    day_first: bool = True
    skips_words: bool = False  # Whether a cell that is no number or date is a blank, and not an error.

    @classmethod
    def infer(cls, column: Cells, given: object, columns: int, coded: Array | None = None) -> "Reading":
        """Decide on a column of a table of so many, unless a reading or a taxonomy is ``given``.

        A taxonomy must have the labels of the ``coded`` rows.
        """
        kind = guess.kind_of(column, columns) if given is None else _GIVEN_KINDS.get(str(given), LABELS)
        if kind in (TEXT, VECTORS):
            return cls(kind, kind, guess.vector_width(column, is_given=True) if kind == VECTORS else 0)
        if kind == LABELS:
            return cls(kind, kind)._with_tree(column, given, coded)
        if kind == CODES_AND_NUMBERS:
            shape = guess.code_shape(values.sample_texts(column))
            return cls(kind, kind, 1, shape=shape, skips_words=True)._with_tree(column, "codes", coded)
        if kind == DATES:
            order = values.dates(column)[1]
            phrase = "dates, day first" if order is None else kind
            reading = cls(kind, phrase, values.DATE_PARTS, day_first=order is not False)
        else:
            mark = values.decimal_mark(column) if column.numbers is None else "."
            reading = cls(kind, kind, 1, decimal_mark=mark)
        odd = reading._parsed(column)[1] if given is None else []
        phrase = f"{reading.phrase} (odd cells taken as blank: {len(odd):,})"
        return replace(reading, phrase=phrase, skips_words=True) if odd else reading

    def __post_init__(self) -> None:
        is_typed = all(map(isinstance, vars(self).values(), Reading.__annotations__.values()))
        if not is_typed or self.kind not in guess.KINDS or self.decimal_mark not in (".", ","):
            raise ValueError("its reading of a column is unknown")

    def numbers(self, column: Cells) -> Array:
        """Return the floats of a column."""
        if self.kind == VECTORS:
            numbers = values.vectors(column, self.width or guess.vector_width(column, is_given=True))
        else:
            numbers, odd = self._parsed(column)
            if odd and not self.skips_words:
                noun = "a date" if self.kind == DATES else "a number"
                raise column.error(odd[0], f"{quoted(text_of(column.keys[odd[0]]))} is not {noun}")
        if len(cells := np.argwhere(np.abs(numbers) > _LARGEST)):
            raise column.error(int(cells[0, 0]), f"{numbers[tuple(cells[0])]} is too large")
        return np.where(np.isnan(numbers), np.nan, numbers + 0.0)  # Equal rows then have equal bytes.

    def labels(self, column: Cells) -> Labels:
        """Return the paths of a column."""
        keys, position = column.distinct
        tree = self.codebook
        restored = with_lost_zeros(keys, set(), tree)[0] if tree and not self.shape else keys
        paths, titles = zip(*map(self._steps, restored), strict=True)
        return Labels(list(paths), list(titles), list(map(text_of, keys)), position, bool(tree and tree.ids))

    def _with_tree(self, column: Cells, given: object, coded: Array | None) -> "Reading":
        is_list = given is not None and not isinstance(given, str)
        keys, position = column.distinct
        used = np.unique(position[coded]).tolist() if is_list and coded is not None else range(len(keys))
        used = [k for k in used if keys[k] and not self._is_only_a_number(keys[k])]
        labels = [keys[k] for k in used]
        try:
            codebook, _, style = read_column(labels, given, "X")
        except CellError as error:
            raise column.error(int(np.argmax(position == used[error.row])), error.problem) from None
        phrase = style.describe(codebook) + (", and numbers" if self.shape else "")
        if not is_list:
            if not codebook.scheme:
                return replace(self, phrase=phrase, separator=style.separator)
            # The tree is saved, so it must hold no words of the rows: no titles, and no remarks among codes.
            codes = [code_and_title(str(label))[0] for label in labels]
            codes = [code for code in codes if given or not _WORD.search(code)]
            if codes != labels:
                codebook = read_column(codes, "outline" if codebook.scheme.kind == "outline" else "codes")[0]
        return replace(self, phrase=phrase, codebook=codebook)

    def _parsed(self, column: Cells) -> tuple[Array, list[int]]:
        """Read numbers or dates. Also return the rows that hold neither those nor a mark such as ``NA``."""
        if self.kind == DATES:
            numbers = values.dates(column, self.day_first)[0]
        else:
            numbers = values.amounts(column, self.decimal_mark)[:, None]
        rows = np.flatnonzero(np.isnan(numbers[:, 0]) & ~column.blanks).tolist()
        return numbers, [row for row in rows if not is_missing(text_of(column.keys[row]))]

    def _is_only_a_number(self, key: Key) -> bool:
        """Tell 120.00 among codes such as 12.05, which does not lie under 12."""
        return bool(self.shape) and shapes_of([text_of(key)]) != [self.shape]

    def _steps(self, key: Key) -> tuple[Path, Path]:
        """Return the keys and the titles along the path of a label."""
        if not key:
            return (), ()
        if self._is_only_a_number(key):
            return (text_of(key),), ("",)
        if self.codebook is None:
            names = tuple(filter(None, split(key, self.separator)))
            return tuple(map(str.casefold, names)), names
        try:
            node, unknown, _ = self.codebook.find(key)
        except ValueError:  # Several nodes have the name, which is then evidence as a text only.
            return (text_of(key).casefold(),), (text_of(key),)
        keys, titles = steps(self.codebook, node)
        if not self.codebook.scheme or not isinstance(key, str):
            return (*keys, *map(str.casefold, unknown)), (*titles, *unknown)
        code, title = code_and_title(key)
        return ((*keys, code), (*titles, title)) if unknown else (keys, (*titles[:-1], titles[-1] or title))


@dataclass(frozen=True, eq=False)
class Schema:
    """What each column of X is. It holds codes, but none of the rows' text and none of their paths.

    >>> X = {"old": ["A00.1", "B11.2"], "paid": ["-$75.40", "$1,200"], "on": ["13/01/2025", None]}
    >>> schema = Schema.infer(X)
    >>> schema.readings, schema.read(X).labels[0].paths[0]
    (['codes, 4 levels', 'numbers', 'dates'], ('A', 'A0', 'A00', 'A00.1'))
    """

    features: Features
    columns: list[Reading]  # Empty if X was sparse, and so all numbers.

    @classmethod
    def infer(cls, X: object, x_taxonomy: object = None, *, blank_targets: Array | None = None) -> Self:
        """Decide how to read each column of X for which ``x_taxonomy`` does not say."""
        if is_sparse(X):
            return cls(Features.of(X, cast("csr_array", X).shape), [])
        cells, features = split_columns(X)
        filled = ~np.logical_and.reduce([column.blanks for column in cells])
        if not filled.any():
            raise ValueError("X has no input: every one of its cells is blank")
        blank = np.zeros(len(filled), bool) if blank_targets is None else blank_targets
        if len(blank) != len(filled):
            raise ValueError(f"y must have one label for each of the {len(filled)} rows, got {len(blank)}")
        coded, waiting, readings = filled & ~blank, filled & blank, []
        for column, given in zip(cells, features.taxonomies(x_taxonomy), strict=True):
            if column.blanks.all():
                readings.append(Reading(LEFT_OUT, "left out: it is blank in every row"))
            elif given is None and guess.follows_target(column.blanks, coded, waiting):
                readings.append(Reading(LEFT_OUT, "left out: it is blank where the target is"))
            else:
                readings.append(Reading.infer(column, given, len(cells), coded))
        return cls(features, readings)

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Take back the fields that were saved."""
        count, names = state["features"]["count"], state["features"]["given_names"]
        readings = [Reading(**part) for part in state["columns"]]
        if len(readings) not in (0, count):
            raise ValueError("its schema needs one reading for each column")
        return cls(Features(count, names and tuple(names)), readings)

    @classmethod
    def from_format_2(
        cls, features: Features, phrases: Sequence[str], trees: Sequence[Codebook | None], width: int
    ) -> Self:
        """Take a classifier's readings, the trees of its texts and labels, and its count of numbers."""
        if set(phrases) == {NUMBERS} and features.given_names is None:
            return cls(features, [])
        # Only the total width was saved, so several columns of vectors must show their own.
        share = width - phrases.count(NUMBERS) if phrases.count(VECTORS) == 1 else 0
        readings, remaining = [], iter(trees)
        for phrase in phrases:
            if phrase in (NUMBERS, VECTORS):
                readings.append(Reading(phrase, phrase, 1 if phrase == NUMBERS else share))
            else:
                tree = next(remaining)
                readings.append(Reading(TEXT if tree is None else LABELS, phrase, codebook=tree))
        return cls(features, readings)

    @property
    def readings(self) -> list[str]:
        """A phrase for each column of X."""
        return [reading.phrase for reading in self._all]

    @property
    def used(self) -> list[str]:
        """The names of the columns that are read."""
        return list(compress(self.features.names, (reading.kind != LEFT_OUT for reading in self._all)))

    @property
    def _all(self) -> list[Reading]:
        return self.columns or [Reading(NUMBERS, NUMBERS, 1)] * (self.features.count or 0)

    def read(self, X: object) -> Inputs:
        """Read rows. Their columns are found by name, if both they and the schema have names."""
        if is_sparse(X):
            return self._read_sparse(X)
        names, readings = self.used if self.features.given_names else None, self._all
        cells, found = split_columns(X, names, self.features.count)
        if names and found.given_names:
            readings = [reading for reading in readings if reading.kind != LEFT_OUT]
        else:
            self.features.check((len(cells[0]), len(cells)))
        texts, labels, blocks, blank = [], [], [np.empty((len(cells[0]), 0))], np.ones(len(cells[0]), bool)
        for column, reading in zip(cells, readings, strict=True):
            if reading.kind == TEXT:
                texts.append([key if type(key) is str else text_of(key) for key in column.keys])
            if reading.kind in (LABELS, CODES_AND_NUMBERS):
                labels.append(reading.labels(column))
            if reading.kind in (TEXT, LABELS, CODES_AND_NUMBERS):
                blank &= column.blanks
            if reading.width or reading.kind == VECTORS:
                blocks.append(reading.numbers(column))
        numbers = np.hstack(blocks)
        return Inputs(texts, labels, numbers, blank & np.isnan(numbers).all(axis=1))

    def _read_sparse(self, X: "csr_array") -> Inputs:
        from scipy.sparse import csr_array

        self.features.check(X.shape)
        kinds = {reading.kind for reading in self.columns}
        if kinds - {NUMBERS, CODES_AND_NUMBERS, LEFT_OUT}:
            raise ValueError("X is a sparse matrix, but the model was fitted on text or labels")
        if kinds - {NUMBERS}:
            return self.read(X.toarray())
        numbers = csr_array(X, dtype=np.float64, copy=True)
        numbers.sum_duplicates()
        numbers.eliminate_zeros()
        if not np.isfinite(numbers.data).all():
            raise ValueError("a sparse X must not hold NaN or infinity")
        return Inputs([], [], numbers, np.zeros(X.shape[0], bool))


def steps(codebook: Codebook, node: int) -> tuple[Path, Path]:
    """Return the keys and the titles from a root down to a node. A key is an id, or a name in lower case."""
    lineage, ids, names = codebook.lineage(node), codebook.ids, codebook.names
    keys = tuple((ids and ids[step]) or names[step].casefold() for step in lineage)
    return keys, tuple(map(codebook.titles.__getitem__, lineage))
