"""Rows as one sparse matrix of features: a block for each text and hierarchy, and numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, hstack, issparse

from padicfit.arithmetic.arrays import Array
from padicfit.classifier.columns import Inputs, text_of
from padicfit.classifier.matrices import Index, Sparse, normalised, of_lists, sparse
from padicfit.classifier.targets import Targets
from padicfit.classifier.words import Vocabulary, words_of
from padicfit.taxonomy.codebook import Codebook
from padicfit.taxonomy.labels import Key
from padicfit.trees.forest import NO_NODE

_TITLED = 3  # The most texts in a row that are compared with titles.
_KNOTS, _MOST_BINNED = 9, 16  # In up to 16 columns, numbers are also placed between quantiles.
_LEAST_COMPARED, _MOST_COMPARED = 100, 1200  # The rows that show whether a block matters.
_NAMES_TRIED = 8  # from the end of a path


class Places(NamedTuple):
    """Where the rows of one hierarchical column lie."""

    nodes: Array  # The deepest known node.
    order: Array  # Text that sorts as the hierarchy does, even for a label that it lacks.
    twins: Array  # The deepest node of the targets' tree that is spelt as the label begins.
    namesakes: Sparse  # For each class, 2**-k if its title is the label's name k steps from the end.


class Rows(NamedTuple):
    """Encoded rows."""

    features: Sparse
    places: list[Places]

    def take(self, rows: Array) -> Self:
        """Select rows."""
        return type(self)(self.features[rows], [Places(*(x[rows] for x in place)) for place in self.places])


@dataclass(frozen=True, eq=False)
class Scale:
    """Standardises numbers. A few columns are also binned, so that a linear model can bend."""

    centres: Array
    spreads: Array
    knots: Array  # Of shape (columns, knots), or empty.

    @classmethod
    def of(cls, numbers: Any) -> Self:
        """Scale rows to a mean length of 1. A matrix that is mostly zeros keeps its zeros and its ratios."""
        (rows, count), knots = numbers.shape, np.zeros((0, _KNOTS))
        if issparse(numbers) or (count > _MOST_BINNED and np.count_nonzero(numbers) < numbers.size / 4):
            length = np.sqrt(np.nansum(np.square(csr_array(numbers).data)) / rows)
            return cls(np.zeros(count), np.full(count, length or 1), knots)
        filled = np.where(np.isnan(numbers).all(axis=0), 0, numbers)
        if count <= _MOST_BINNED:
            knots = np.nanquantile(filled, np.linspace(0, 1, _KNOTS), axis=0).T
        spreads = np.nanstd(filled, axis=0)
        return cls(np.nanmean(filled, axis=0), np.where(spreads > 0, spreads, 1) * count**0.5, knots)

    def features(self, numbers: Any) -> Sparse:
        """Return the features of a matrix. A blank has none."""
        if issparse(numbers) and (self.centres.any() or len(self.knots)):
            numbers = numbers.toarray()
        if len(self.knots):  # Nothing is known of values past the training range.
            numbers = np.clip(numbers, self.knots[:, 0], self.knots[:, -1])
        signed = csr_array(numbers if issparse(numbers) else np.nan_to_num(numbers - self.centres))
        values = np.clip(signed.data / self.spreads[signed.indices], -10, 10)
        blocks = [sparse(np.diff(signed.indptr), signed.indices, values, len(self.centres))]
        for j, knots in enumerate(map(np.unique, self.knots)):
            place = np.nan_to_num(np.interp(numbers[:, j], knots, np.arange(len(knots))))[:, None]
            sides = np.floor(place).astype(int) + np.arange(2)
            nearness = (1 - abs(sides - place)) * ~np.isnan(numbers[:, [j]]) / (5 * len(self.knots)) ** 0.5
            blocks.append(of_lists(sides, nearness, len(knots)))
        return hstack(blocks, "csr")


@dataclass(frozen=True, eq=False)
class Encoder:
    """The blocks are the texts, then the ancestors in each hierarchy, then the numbers."""

    targets: Targets
    trees: list[Codebook | None]  # For each column that is not numbers; None for text.
    vocabularies: list[Vocabulary]
    titled: list[int]  # The texts that are compared with the titles of classes.
    scale: Scale | None
    weights: Array  # Of the blocks.

    @classmethod
    def of(
        cls, inputs: Inputs, trees: list[Codebook | None], targets: Targets, nodes: Array
    ) -> tuple[Self, Rows]:
        """Learn the features of distinct rows, which went to these nodes, and encode them.

        The titles of the classes, and then those along their paths, follow as further rows.
        """
        texts, ancestors, places = _read(inputs, trees, targets)
        count, columns = inputs.numbers.shape
        variety = [len(set(cells)) for cells in (*texts, *(place.order.tolist() for place in places))]
        titled = sorted(range(len(texts)), key=lambda view: -variety[view])[:_TITLED]
        titles = _title_rows(targets) if titled else []
        learnt = [Vocabulary.of(cells + titles * (view in titled)) for view, cells in enumerate(texts)]
        scale = Scale.of(inputs.numbers) if columns else None
        # A column with few values must not drown out the others in a search for like rows.
        shares = [np.log(1 + n) / np.log(1 + count) for n in variety] + [min(columns / 8, 1)] * (columns > 0)
        weights = np.sqrt(np.array(shares) / max(shares))
        blocks = [block for _, block in learnt] + ancestors
        if len(weights) > 1 and count >= _LEAST_COMPARED:
            sample = np.arange(min(count, _MOST_COMPARED))
            samples = [block[sample] for block in blocks]
            samples += [normalised(scale.features(inputs.numbers[sample]), power=2)] if scale else []
            weights *= _relevance(samples, nodes[sample], targets.tree)
        encoder = cls(targets, trees, [vocabulary for vocabulary, _ in learnt], titled, scale, weights)
        return encoder, Rows(encoder._joined(blocks, inputs, count + len(titles)), places)

    @property
    def numbers(self) -> int:
        """How many numbers a row has."""
        return len(self.scale.centres) if self.scale else 0

    def encode(self, inputs: Inputs) -> Rows:
        """Encode new rows."""
        texts, ancestors, places = _read(inputs, self.trees, self.targets)
        blocks = [known.features(cells) for known, cells in zip(self.vocabularies, texts, strict=True)]
        return Rows(self._joined(blocks + ancestors, inputs, inputs.numbers.shape[0]), places)

    def texts(self, inputs: Inputs) -> list[list[str]]:
        """Return the texts of rows, one list for each vocabulary."""
        return _read(inputs, self.trees, self.targets)[0]

    def letters(self, features: Sparse, view: int) -> Sparse:
        """Return the letter groups of one text. Texts are compared with titles by these."""
        edges = np.cumsum([0, *(len(vocabulary.terms) for vocabulary in self.vocabularies)])
        block = features[:, edges[view] : edges[view + 1]] * np.float32(1 / self.weights[view])
        return self.vocabularies[view].letters(block)

    @cached_property
    def titles(self) -> dict[int, Index]:
        """For each text that is compared with titles, an index of their letter groups."""
        known = {view: self.vocabularies[view] for view in self.titled if any(self.targets.titles)}
        return {view: Index(own.letters(own.features(self.targets.titles))) for view, own in known.items()}

    def _joined(self, blocks: list[Sparse], inputs: Inputs, rows: int) -> Sparse:
        blocks += [self.scale.features(inputs.numbers)] if self.scale else []
        for block, weight in zip(blocks, self.weights, strict=True):
            block.resize(rows, block.shape[1])
            block.data *= np.float32(weight)
        return hstack(blocks, "csr") if len(blocks) > 1 else blocks[0]


def _relevance(blocks: list[Sparse], nodes: Array, tree: Codebook) -> Array:
    """Return factors that damp each block, such as a serial number's, whose like rows have unlike targets."""

    def distance(others: Array) -> float:
        return np.where(nodes == others, 0, 0.5 ** tree.shared_depths(nodes, others)).mean()

    nearest = [((block @ block.T).toarray() - 9 * np.eye(len(nodes))).argmax(axis=1) for block in blocks]
    gains = distance(np.roll(nodes, 1)) - np.array([distance(nodes[rows]) for rows in nearest])
    return np.clip(3 * gains / gains.max(), 0.1, 1) if gains.max() > 0.1 else np.ones(len(gains))


def _title_rows(targets: Targets) -> list[str]:
    """Return the classes' titles and then, if they say more, the titles along their paths."""
    own = targets.titles
    whole = [", ".join(_titles_along(targets.tree, node)) for node in targets.nodes.tolist()]
    return [] if not any(own) else own if whole == own else own + whole


def _titles_along(tree: Codebook, node: int) -> list[str]:
    return [tree.titles[step] for step in tree.lineage(node)[-_NAMES_TRIED:] if tree.titles[step]]


def _read(
    inputs: Inputs, trees: list[Codebook | None], targets: Targets
) -> tuple[list[list[str]], list[Sparse], list[Places]]:
    """Return the texts, each hierarchy's matrix of ancestors, and the places in each hierarchy.

    A hierarchy with titles gives two texts: a label's own name, and all the names on its path.
    """
    texts, ancestors, places = [], [], []
    for cells, tree in zip(inputs.cells, trees, strict=True):
        if tree is None:
            texts.append(list(map(text_of, cells)))
            continue
        numbers: dict[Key, int] = {}
        position = np.array([numbers.setdefault(cell, len(numbers)) for cell in cells])
        found = [_place(tree, key, True) for key in numbers]
        lineages = [tree.lineage(node) for node, _ in found]
        labels = tree.ids or tree.names
        order = [
            "\1".join([*(labels[n] for n in line), *rest])
            for line, (_, rest) in zip(lineages, found, strict=True)
        ]
        names = [_titles_along(tree, node) + list(rest) * (not tree.ids) for node, rest in found]
        if any(tree.titles):
            for view in ([path[-1] if path else "" for path in names], list(map(", ".join, names))):
                texts.append([view[k] for k in position.tolist()])
        nodes = [node for line in lineages for node in line]
        ancestors.append(normalised(sparse(list(map(len, lineages)), nodes, 1, len(tree)), power=2)[position])
        twins = [_place(targets.tree, key, False)[0] for key in numbers]
        columns = np.array([node for node, _ in found]), np.array(order, object), np.array(twins)
        places.append(Places(*(x[position] for x in (*columns, _namesakes(names, targets)))))
    return texts, ancestors, places


def _place(tree: Codebook, key: Key, bare_names: bool) -> tuple[int, Sequence[str]]:
    """Return a label's deepest known node, and the names past it."""
    try:
        return tree.lookup.find(key, bare_names)[:2] if key else (NO_NODE, ())
    except ValueError:  # Several nodes have the name, which is then evidence as a text only.
        return NO_NODE, (text_of(key),)


def _namesakes(paths: list[list[str]], targets: Targets) -> Sparse:
    names = list({name: 0 for path in paths for name in path})
    classes = {
        name: targets.by_title.get(tuple(words), [])
        for name, words in zip(names, words_of(names), strict=True)
    }
    rows = [
        {c: 0.5**k for k, name in reversed(list(enumerate(path[::-1]))) for c in classes[name]}
        for path in paths
    ]
    values = [value for row in rows for value in row.values()]
    return sparse(list(map(len, rows)), [c for row in rows for c in row], values, len(targets))
