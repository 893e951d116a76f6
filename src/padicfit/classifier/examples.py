"""What a classifier learns from: the words of the list, and the distinct rows of the table."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from math import log
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import vstack

from padicfit.arithmetic.arrays import Array, objects
from padicfit.classifier import matrices
from padicfit.classifier.classes import Classes
from padicfit.classifier.features import LAST_TITLES, Layout, Rows
from padicfit.classifier.matrices import Index, Sparse, normalised, scaled
from padicfit.io.serialiser import State
from padicfit.taxonomy.descriptions import by_node, without_exceptions

_MOST_SEARCHED = 50_000  # The coded rows that are kept as neighbours.
_ROWS_PER_CLASS = 4
_FEW_ROWS = 1000
WIDE_SEARCH = 128  # The items that are listed for each feature.
_DESCRIPTION_COST = 0.5  # Of a definition or of the titles on a path, where a coded row has 1.


@dataclass(frozen=True, eq=False)
class Examples:
    """Rows or names, and where each belongs."""

    rows: Rows
    shares: Sparse  # For each example, its share in each ball. A partial code has none in any class.
    costs: Array  # How much each counts.

    def __len__(self) -> int:
        return len(self.costs)

    @cached_property
    def deepest(self) -> Array:
        """The least ball of each example. The number of balls stands for the whole tree."""
        width = self.shares.shape[1]  # Balls are numbered from the smallest up.
        gaps = matrices.row_totals(matrices.with_values(self.shares, width - self.shares.indices), np.maximum)
        return width - gaps.astype(np.int32)

    def take(self, chosen: Array) -> "Examples":
        """Select examples."""
        return Examples(self.rows.take(chosen), self.shares[chosen], self.costs[chosen])

    def best_by_ball(self, likeness: Sparse) -> Sparse:
        """Given how alike some rows are to the examples, return about the best likeness within each ball."""
        return matrices.raised(matrices.raised(likeness, 8) @ self.shares, 1 / 8)

    @classmethod
    def joined(cls, *parts: "Examples") -> Self:
        """Put the features of several sets together."""
        costs = np.concatenate([part.costs for part in parts])
        rows = Rows.plain(vstack([part.rows.features for part in parts], "csr"))
        return cls(rows, vstack([part.shares for part in parts], "csr"), costs)

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(Rows.from_state(state["rows"]), state["shares"], state["costs"])


class ListWords(NamedTuple):
    """What a list says of its classes: first the names, and then the descriptions."""

    texts: list[str]
    names: int  # How many of them are names.
    shares: Sparse
    costs: Array

    @classmethod
    def of(cls, classes: Classes) -> Self:
        """Gather the titles, synonyms and definitions of all nodes, and the titles on each class's path."""
        tree, names, descriptions = classes.tree, [], []
        titles = list(map(without_exceptions, tree.titles))
        synonyms = by_node(tree.nodes.synonyms)
        definitions = by_node(tree.nodes.definitions)
        for node, title in enumerate(titles):
            # A definition stands in as a name only where there is no synonym, since it is slow to encode.
            own = [*filter(None, dict.fromkeys([title, *synonyms.get(node, definitions.get(node, []))]))]
            names += [(text, node, len(own) ** -0.5) for text in own]
            if node in synonyms:
                descriptions += [(text, node, _DESCRIPTION_COST) for text in definitions.get(node, [])]
        for node in classes.nodes.tolist():
            if len(path := [titles[step] for step in tree.lineage(node)[-LAST_TITLES:] if titles[step]]) > 1:
                descriptions.append((", ".join(path), node, _DESCRIPTION_COST))
        texts, nodes, costs = objects([*chain(*names, *descriptions)]).reshape(-1, 3).T
        return cls(texts.tolist(), len(names), classes.shares_of(nodes.astype(int)), costs.astype(np.float32))

    def examples(self, features: Sparse, vectors: Array) -> tuple[Examples, Examples]:
        """Return the names, which have these vectors, and the descriptions, which have none."""
        names, descriptions = (
            Examples(Rows.plain(features[part]), self.shares[part], self.costs[part])
            for part in (slice(self.names), slice(self.names, None))
        )
        return replace(names, rows=replace(names.rows, vectors=vectors)), descriptions


@dataclass(frozen=True, eq=False)
class Corpus:
    """All that the sources of evidence learn from. A model file holds it, so that they can learn again."""

    classes: Classes
    layout: Layout
    names: Examples
    descriptions: Examples
    coded: Examples
    uncoded: Examples  # Blank rows. Their shares are the chances that the list alone gives them.
    known: Array  # A mask of the classes. Without a list, it hides those that only held-out rows reveal.
    held: int = 0  # How many coded rows are held out.

    @property
    def size(self) -> int:
        """How many rows are coded. Those held out count too, so that all folds gather the same evidence."""
        return len(self.coded) + self.held

    @cached_property
    def counts(self) -> Array:
        """How many coded rows each ball has."""
        return self.coded.costs @ self.coded.shares

    @property
    def is_rich(self) -> bool:
        """Whether the classes have so many coded rows that narrow searches do, and blank rows add nothing."""
        return self.size > _ROWS_PER_CLASS * len(self.classes)

    @property
    def is_large(self) -> bool:
        """Whether the table is both rich and long, so that speed matters more than faint evidence."""
        return self.is_rich and self.size > _FEW_ROWS

    @property
    def breadth(self) -> int:
        """How many classes are shortlisted for a row, and how many like examples are sought."""
        return 15 if self.is_rich else 20

    def index(self, items: Sparse) -> Index:
        """Prepare to find the items that are most like a row."""
        return Index(items, 32 if self.is_large else WIDE_SEARCH if self.size else 64)

    @cached_property
    def is_crosswalk(self) -> bool:
        """Whether a column of labels tells the inputs apart. An input may then truly have several codes."""
        return any(len(set(places.order)) > 0.9 * len(self.rows) for places in self.rows.places)

    @property
    def is_mixed(self) -> bool:
        """Whether the table has numbers or labels, and yet is no crosswalk."""
        return bool(self.layout.scale or any(self.layout.placed)) and not self.is_crosswalk

    @property
    def rows(self) -> Rows:
        """The coded rows, or else the blank ones."""
        return (self.coded if len(self.coded) else self.uncoded).rows

    @cached_property
    def guessed(self) -> Array:
        """How many blank rows each ball is guessed to have."""
        return self.uncoded.shares.sum(axis=0)

    @cached_property
    def evenness(self) -> float:
        """From 1, if the blank rows spread evenly over the classes, down to 0.

        In an even table, a class that many other rows are guessed to have probably attracts them by mistake.
        """
        blank, count = self.uncoded, len(self.classes)
        pairs = np.square(self.guessed[:count]).sum() - np.square(blank.shares[:, :count].data).sum()
        unevenness = log(min(max(count * pairs / len(blank) ** 2, 1), 4), 4)
        return (1 - unevenness) * len(blank) / (len(blank) + 200)  # A few rows say little.

    @cached_property
    def is_met(self) -> Array:
        """A mask of the features that the list or a coded row has."""
        return np.bincount(self.centres.items.indices, minlength=self.totals.shape[1]) > 0

    @cached_property
    def familiarity(self) -> float:
        """The share of the blank rows' words and pairs that the list or a coded row has too."""
        words = self.layout.terms(self.uncoded.rows.features, letters=False)
        return float(self.is_met[words.indices].sum() + 10) / (words.nnz + 10)

    @cached_property
    def searched(self) -> Examples:
        """The coded rows that serve as neighbours. A large table keeps as many of each class as it can."""
        if len(self.coded) <= _MOST_SEARCHED:
            return self.coded
        order = np.argsort(own := self.coded.deepest, kind="stable")
        rank = np.arange(len(own)) - np.searchsorted(own[order], own[order])
        return self.coded.take(np.sort(order[np.argsort(rank, kind="stable")[:_MOST_SEARCHED]]))

    @cached_property
    def listed(self) -> Examples:
        """The names and the descriptions that have any features."""
        both = Examples.joined(self.names, self.descriptions)
        return both.take(np.flatnonzero(np.diff(both.rows.features.indptr)))

    @cached_property
    def totals(self) -> Sparse:
        """For each ball, the sum of the features of its examples, to which each class adds a length of 1."""
        examples = Examples.joined(self.searched, self.listed)
        classes = self.classes
        sums = scaled(examples.shares, np.sqrt(examples.costs)).T.tocsr() @ examples.rows.unit
        # A ball's own names, and the partial codes that stop at it, count as much as one class.
        members = classes.members.copy()
        members.resize(len(classes.ranges), len(classes.ranges))
        inner = np.arange(len(classes), len(classes.ranges))
        return (members + matrices.tally(inner, inner, members.shape)) @ normalised(sums, power=2)

    @cached_property
    def centres(self) -> Index:
        """Finds the classes whose mean example is most like a row."""
        return self.index(self.totals[: len(self.classes)])

    @cached_property
    def neighbours(self) -> Index:
        """Finds the searched rows that are most like a row."""
        return self.index(self.searched.rows.unit)

    def without(self, held: Array, is_listed: bool) -> Self:
        """Return the corpus of all but some coded rows. Without a list, what only they reveal goes too."""
        coded = self.coded.take(np.delete(np.arange(len(self.coded)), held))
        if is_listed:
            return replace(self, coded=coded, held=len(held))
        is_met = np.append(coded.costs @ coded.shares > 0, False)
        nodes = self.classes.nodes
        is_met[: len(nodes)] = known = self.classes.tree.holding(nodes[is_met[: len(nodes)]])[nodes]
        names, descriptions = (
            part.take(np.flatnonzero(is_met[part.deepest])) for part in (self.names, self.descriptions)
        )
        return replace(self, coded=coded, names=names, descriptions=descriptions, known=known, held=len(held))

    @classmethod
    def from_state(cls, state: State) -> Self:
        for name in ("names", "descriptions", "coded", "uncoded"):
            state[name] = Examples.from_state(state[name])
        state["classes"], state["layout"] = Classes(**state["classes"]), Layout.from_state(state["layout"])
        return cls(**state)
