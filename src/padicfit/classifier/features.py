"""Rows as features: a sparse block for each text, each hierarchy and the numbers. They hold no text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import blake2b
from itertools import accumulate, pairwise
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np
from scipy.sparse import csr_array, hstack

from padicfit.arithmetic.arrays import Array, objects
from padicfit.classifier import matrices
from padicfit.classifier.classes import Classes
from padicfit.classifier.encoder import Encoder, unit
from padicfit.classifier.matrices import Sparse, normalised, sparse
from padicfit.classifier.relevance import is_serial, relevance, use_of_list
from padicfit.classifier.scale import Scale
from padicfit.classifier.words import Vocabulary, words_of
from padicfit.columns.guess import CODES_AND_NUMBERS, LABELS, TEXT
from padicfit.columns.schema import Inputs, Labels, Path, Schema
from padicfit.io.serialiser import State
from padicfit.trees.forest import NO_NODE

LAST_TITLES = 8  # The titles at the end of a path that are read.
_MOST_LISTED = 3  # The most texts in a row that are compared with the list.
_JOINT = re.compile(r"[,;/&+，、]| (?:and|AND|or|also|y|e|et|ou|und|oder|en|og|och|ja|i|и|και|dan|ve) ")
_MANY_ROWS = 50_000  # Among more, a term that only one has is dropped.
_LEAST_COMPARED, _MOST_COMPARED = 100, 1200  # The coded rows that show whether a block matters.


class Places(NamedTuple):
    """Where the rows of one hierarchical column lie."""

    order: Array  # Text that sorts as the hierarchy does. Names are hashed in it, and codes are not.
    ancestors: Sparse  # Marks those of a label's ancestors that training rows have too.
    same_code: Array  # The deepest node of the classes' tree that is spelt as the label begins.
    is_class: Array  # Whether that node is a class, and is the whole label.
    is_code: Array  # Codes have an order across their branches too, and names have none.
    same_title: Sparse  # For each class, 2**-k if its title is the label's, k steps from the end.

    @classmethod
    def of(cls, labels: Labels, known: Array, classes: Classes) -> Self:
        """Place a column's labels, given the hashes of the ancestors that are ``known``."""
        if len(known) == 1:  # The column was blank, or only numbered the rows.
            labels = labels.blanked()
        keys = labels.paths
        if not labels.are_codes:
            keys = [tuple(f"{_hash(key):x}" for key in path) for path in keys]
        hashes = np.array([step for path in labels.paths for step in ancestor_hashes(path)], np.uint32)
        order = np.argsort(known)
        columns = order[np.searchsorted(known[order], hashes) % len(known)]
        ancestors = sparse(list(map(len, labels.paths)), columns, 1, len(known))
        nodes, whole = np.array([same_code(spelling, classes) for spelling in labels.spellings]).T
        found = cls(
            objects(list(map("\1".join, keys))),
            matrices.pruned(ancestors, known[columns] == hashes),
            nodes,
            (classes.number_of(nodes) >= 0) & (whole > 0),
            np.full(len(nodes), labels.are_codes),
            _same_titles([list(filter(None, path[-LAST_TITLES:])) for path in labels.titles], classes),
        )
        return found.take(labels.position)

    def take(self, rows: Array) -> Self:
        """Select rows."""
        return type(self)(*(part[rows] for part in self))


@dataclass(frozen=True, eq=False)
class Rows:
    """All that the sources of evidence are told of some rows."""

    features: Sparse
    vectors: Array  # From the encoder. Without one they have no columns.
    is_joined: Array  # Whether a text has parts that a comma, a stroke or a word such as "and" joins.
    places: Sequence[Places] = ()
    hashes: Array = field(default_factory=lambda: np.zeros(0, np.uint64))  # The list's names have none.

    @classmethod
    def plain(cls, features: Sparse) -> Self:
        """Make rows that have nothing but features."""
        return cls(features, np.zeros((features.shape[0], 0), np.float16), np.zeros(features.shape[0], bool))

    def __len__(self) -> int:
        return len(self.vectors)

    @cached_property
    def unit(self) -> Sparse:
        """The features, with each row scaled to length 1."""
        return normalised(self.features, power=2)

    def take(self, rows: Array) -> "Rows":
        """Select rows."""
        hashes = self.hashes[rows] if len(self.hashes) else self.hashes
        places = [part.take(rows) for part in self.places]
        return Rows(self.features[rows], self.vectors[rows], self.is_joined[rows], places, hashes)

    @classmethod
    def from_state(cls, state: State) -> Self:
        state["places"] = [Places(objects(order), *rest) for order, *rest in state["places"]]
        return cls(**state)


@dataclass(frozen=True, eq=False)
class Layout:
    """The blocks are the texts, then the ancestors in each hierarchy, then the numbers."""

    titled: list[bool]  # Whether each hierarchy has titles, which give two texts: its own, and its path's.
    vocabularies: list[Vocabulary]
    listed: list[int]  # The texts that are compared with the list.
    ancestors: list[Array]  # For each hierarchy, the hash of each column of its block.
    scale: Scale | None
    weights: Array  # Of the blocks.

    @classmethod
    def of(
        cls, inputs: Inputs, names: list[str], classes: Classes, nodes: Array
    ) -> tuple[Self, Rows, Sparse]:
        """Learn the features of distinct rows, which have these nodes, and of the list's names."""
        titled = [any(map(any, labels.titles)) for labels in inputs.labels]
        texts = texts_of(inputs, titled)
        count, columns = inputs.numbers.shape
        variety = [len(set(cells)) for cells in texts]
        listed = sorted(range(len(texts)), key=lambda view: -variety[view])[:_MOST_LISTED]
        least = 2 if count > _MANY_ROWS else 1
        learnt = [
            Vocabulary.of(cells + names if view in listed else cells, least)
            for view, cells in enumerate(texts)
        ]
        coded = np.flatnonzero(nodes != NO_NODE)[:_MOST_COMPARED]
        worded = [block for _, block in learnt] if names or len(coded) >= _LEAST_COMPARED else []
        ancestors = []
        quantities = columns  # The columns of numbers, less any serial ones.
        for labels in inputs.labels:
            paths = labels.paths
            if worded and is_serial(labels, worded, nodes, classes):
                paths = [()]
                quantities -= all(label.isdigit() and label[0] != "0" for label in labels.spellings)
            ancestors.append(np.array(sorted({0}.union(*map(ancestor_hashes, paths))), np.uint32))
            variety.append(len(paths))
        # A column with few values must not drown out the others in a search for like rows.
        shares = [np.log(1 + n) / np.log(1 + count) for n in variety]
        # Only coded rows can tell what numbers mean.
        scale = Scale.of(inputs.numbers) if quantities > 0 and (len(coded) or not shares) else None
        if scale:
            shares.append(min(columns / 8, 1))
        weights = np.sqrt(np.array(shares) / max(shares))
        layout = cls(titled, [vocabulary for vocabulary, _ in learnt], listed, ancestors, scale, weights)
        blocks, places = layout._blocks([block for _, block in learnt], inputs, classes)
        if len(weights) > 1 and len(coded) >= _LEAST_COMPARED:
            compared = [normalised(block[coded], power=2) for block in blocks]
            weights *= relevance(compared, nodes[coded], classes)
        elif len(listed) > 1 and names:
            weights[listed] *= use_of_list([learnt[view] for view in listed], count)
        features = layout.joined(blocks, count + len(names))
        return layout, layout._rows(features[:count], texts, places), features[count:]

    @classmethod
    def from_state(cls, state: State) -> Self:
        state["vocabularies"] = [Vocabulary(**fields) for fields in state["vocabularies"]]
        state["scale"] = state["scale"] and Scale(**state["scale"])
        return cls(**state)

    @property
    def placed(self) -> list[bool]:
        """Whether each hierarchy tells rows apart by more than a serial number."""
        return [len(known) > 1 for known in self.ancestors]

    @cached_property
    def edges(self) -> list[int]:
        """Where the block of each text and each hierarchy starts, and where the last ends."""
        widths = [len(vocabulary.terms) for vocabulary in self.vocabularies] + list(map(len, self.ancestors))
        return [0, *accumulate(widths)]

    def rows(self, inputs: Inputs, classes: Classes) -> Rows:
        """Return the features of new rows."""
        pairs = zip(self.vocabularies, texts := texts_of(inputs, self.titled), strict=True)
        blocks, places = self._blocks([known.features(cells) for known, cells in pairs], inputs, classes)
        return self._rows(self.joined(blocks, len(inputs)), texts, places)

    def vectors(self, inputs: Inputs, names: list[str], encoder: Encoder, verbose: bool) -> Array:
        """Return for each row the weighted mean of its texts' vectors, and then the vector of each name."""
        texts = texts_of(inputs, self.titled)
        encoded = encoder.encode([*(text for view in self.listed for text in texts[view]), *names], verbose)
        by_view, of_names = np.split(encoded, [len(self.listed) * len(inputs)])
        shares = np.square(self.weights[self.listed], dtype=np.float32)
        means = np.tensordot(shares, by_view.reshape(len(shares), len(inputs), -1), 1)
        return np.vstack([unit(means), of_names], dtype=np.float16)

    def terms(self, features: Sparse, letters: bool) -> Sparse:
        """Keep the letter groups of the listed texts, or else their words and pairs, at about length 1."""
        kept = matrices.pruned(features, (self._parities == letters)[features.indices])
        kept.data *= np.float32(2 / (np.square(self.weights[self.listed]).sum() or 1)) ** 0.5
        return kept

    @cached_property
    def _parities(self) -> Array:
        numbers = len(self.scale.centres) + self.scale.knots.size if self.scale else 0
        parities = np.full(self.edges[-1] + numbers, -1, np.int8)
        for view in self.listed:
            parities[self.edges[view] : self.edges[view + 1]] = self.vocabularies[view].terms & 1
        return parities

    def _rows(self, features: Sparse, texts: list[list[str]], places: list[Places]) -> Rows:
        rows = replace(Rows.plain(features), places=places)
        for view in self.listed[:1]:
            rows.is_joined[:] = list(map(bool, map(_JOINT.search, texts[view])))
        return rows

    def _blocks(
        self, texts: list[Sparse], inputs: Inputs, classes: Classes
    ) -> tuple[list[Sparse], list[Places]]:
        places = [Places.of(*pair, classes) for pair in zip(inputs.labels, self.ancestors, strict=True)]
        blocks = texts + [normalised(part.ancestors, power=2) for part in places]
        return [*blocks, self.scale.features(inputs.numbers)] if self.scale else blocks, places

    def joined(self, blocks: list[Sparse], rows: int) -> Sparse:
        """Weigh the blocks and set them side by side. A short block is filled up with empty rows."""
        for block, weight in zip(blocks, self.weights, strict=True):
            block.resize(rows, block.shape[1])
            block.data *= np.float32(weight)
        return matrices.rounded(hstack(blocks, "csr") if len(blocks) > 1 else blocks[0])


def texts_of(inputs: Inputs, titled: list[bool]) -> list[list[str]]:
    """Return the texts of rows, one list for each vocabulary."""
    texts = list(inputs.texts)
    for labels, has_titles in zip(inputs.labels, titled, strict=True):
        if has_titles:
            paths = [list(filter(None, path[-LAST_TITLES:])) or [""] for path in labels.titles]
            texts.append(objects([path[-1] for path in paths])[labels.position].tolist())
            texts.append(objects(list(map(", ".join, paths)))[labels.position].tolist())
    return texts


def cells_of(inputs: Inputs, schema: Schema) -> list[list[str]]:
    """Return the columns of text and of labels as text, in the order that X has them."""
    texts = iter(inputs.texts)
    labels = (objects(part.spellings)[part.position].tolist() for part in inputs.labels)
    worded = (reading for reading in schema.columns if reading.kind in (TEXT, LABELS, CODES_AND_NUMBERS))
    return [next(texts if reading.kind == TEXT else labels) for reading in worded]


def row_hashes(inputs: Inputs, schema: Schema) -> Array:
    """Return 64 bits for each row, the same for rows that differ only in letter case."""
    cells, numbers = cells_of(inputs, schema), inputs.numbers
    if isinstance(numbers, csr_array):
        entries = np.stack([numbers.indices, numbers.data], axis=1)
        values = [entries[start:stop].tobytes() for start, stop in pairwise(numbers.indptr)]
    else:
        values = list(map(np.ndarray.tobytes, numbers)) if numbers.size else [b""] * len(inputs)
    texts = map("\0".join, zip(*cells, strict=True)) if cells else [""] * len(inputs)
    digests = [
        blake2b(text.casefold().encode(errors="replace") + value).digest()[:8]
        for text, value in zip(texts, values, strict=True)
    ]
    return np.frombuffer(b"".join(digests), "<u8")


def find(hashes: Array, known: Array) -> Array:
    """Return the place of each hash among sorted ones, or -1."""
    if not len(known):
        return np.full(len(hashes), -1)
    places = np.searchsorted(known, hashes) % len(known)
    return np.where(known[places] == hashes, places, -1)


def ancestor_hashes(path: Path) -> list[int]:
    """Return a hash for each node from a root down to a label."""
    return list(accumulate(path, lambda before, key: _hash(key, before), initial=0))[1:]


def _hash(key: str, before: int = 0) -> int:
    return crc32(f"{key}\1".encode(errors="replace"), before)


def same_code(label: str, classes: Classes) -> tuple[int, bool]:
    """Return the deepest node of the classes' tree that a label spells, and whether it spells no more."""
    try:
        node, unknown, _ = classes.tree.find(label, False) if label else (NO_NODE, (), "")
    except ValueError:  # Several nodes have the name.
        return NO_NODE, False
    return node, not unknown


def _same_titles(paths: list[list[str]], classes: Classes) -> Sparse:
    titles = list({title for path in paths for title in path})
    named = {
        title: classes.by_title.get(tuple(words), [])
        for title, words in zip(titles, words_of(titles), strict=True)
    }
    rows = [
        {c: 0.5 ** (len(path) - 1 - k) for k, title in enumerate(path) for c in named[title]}
        for path in paths
    ]
    values = [value for row in rows for value in row.values()]
    return sparse(list(map(len, rows)), [c for row in rows for c in row], values, len(classes.ranges))
