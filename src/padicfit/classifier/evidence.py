"""What some training rows say of new ones: a shortlist of classes, and the evidence for each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.classifier import matrices
from padicfit.classifier.encoding import Encoder, Places, Rows
from padicfit.classifier.margins import fit_margins
from padicfit.classifier.matrices import Index, Sparse, normalised, of_lists, raised, rounded, scaled, sparse
from padicfit.classifier.targets import Targets
from padicfit.taxonomy.codebook import Codebook
from padicfit.trees.forest import NO_NODE, nearest_marked

SHORTLIST = 32
_NEIGHBOURS = 24  # The training rows most like a new one, which vote.
_WINDOW = 16  # The labels on either side of a new one, in the order of their hierarchy, that vote.
MAX_EXAMPLES = 50_000  # The training rows that are kept as neighbours.
_SHARP = 4  # The power of its likeness with which a neighbour votes.
# How much each kind of vote or match counts towards the shortlist.
_SHORTLISTING = dict.fromkeys(["centre", "branch", "order", "region", "ancestor", "namesake"], 1.0)
_SHORTLISTING |= {"nearest": 0.5, "title": 0.4}

Named = tuple[str, Any]  # A kind of evidence, and its values.


class Evidence(NamedTuple):
    """The shortlists of some rows."""

    candidates: Array  # Of shape (rows, places).
    listed: Array  # False where a shortlist has ended.
    values: Array  # Of shape (rows, places, kinds of evidence).
    kinds: list[str]
    neighbours: Sparse  # How alike each row is to the examples most like it.


@dataclass(frozen=True, eq=False)
class Sources:
    """Where the labels of one hierarchical column went."""

    order: list[str]  # Sorted, as in ``Places``.
    nodes: Array
    went: Sparse  # Of shape (labels, classes).

    @classmethod
    def of(cls, places: Places, went: Sparse) -> Self:
        """Gather the training rows by their label. Those that went nowhere are held out."""
        rows = np.flatnonzero((np.diff(went.indptr)[: len(places.nodes)] > 0) & (places.nodes != NO_NODE))
        order, firsts, position = np.unique(places.order[rows], return_index=True, return_inverse=True)
        gathered = sparse(np.ones(len(rows)), position, 1, len(order)).T.tocsr() @ went[rows]
        return cls(order.tolist(), places.nodes[rows[firsts]], normalised(gathered))

    def votes(self, places: Places, tree: Codebook) -> Iterator[Named]:
        """Yield the votes of labels near in the tree, of those near in order, and of the nearest ancestor."""
        count, steps = len(self.order), np.arange(-_WINDOW, _WINDOW)
        near = np.searchsorted(np.array(self.order, object), places.order)[:, None] + steps
        present = (near >= 0) & (near < count) & (places.order != "")[:, None]
        others = np.append(self.nodes, NO_NODE)[np.where(present, near, count)]
        shared = tree.shared_depths(np.repeat(places.nodes, len(steps)), others.ravel()).reshape(near.shape)
        apart, gap = shared - shared.max(axis=1, keepdims=True), abs(steps + 0.5)
        for kind, say in (("branch", 8.0**apart), ("order", 0.5**gap), ("region", 2.0**apart * 0.85**gap)):
            yield kind, normalised(of_lists(near, present * say, count) @ self.went)
        # These are not shares, so they are few where no label is near.
        yield "kin", of_lists(near, present * 3.0 ** (shared + 1 - tree.depths[others]), count) @ self.went
        label = np.full(len(tree) + 1, -1)
        label[self.nodes] = np.arange(count)
        above = label[nearest_marked(tree.parents, label[:-1] >= 0)[places.nodes]][:, None]
        yield "ancestor", of_lists(above, above >= 0, count) @ self.went


@dataclass(frozen=True, eq=False)
class Knowledge:
    """All that is learnt from some of the training rows, but for the weight of each kind of evidence."""

    weights: Sparse  # Of each ball's linear model...
    intercepts: Array
    centres: Sparse  # Postings of the mean row of each class.
    examples: Sparse  # The features of some rows...
    went: Sparse  # ...their classes...
    members: Sparse  # ...and those of them that are in each ball.
    sources: list[Sources]
    counts: Array  # The rows of each class, or -1 for a class that only held-out rows would reveal.

    @classmethod
    def of(
        cls,
        rows: Rows,
        went: Sparse,
        costs: Array,
        counts: Array,
        encoder: Encoder,
        spread: Callable[..., Any],
    ) -> Self:
        """Learn from the rows, titles among them, that went to some class."""
        features, targets = rows.features, encoder.targets
        sums = scaled(went, np.sqrt(costs)).T.tocsr() @ features
        centres = rounded(matrices.postings_of(normalised(sums, power=2)))
        kept = np.arange(min(len(costs), MAX_EXAMPLES))
        examples = scaled(normalised(features[kept], power=2), np.diff(went[kept].indptr) > 0)
        examples = rounded(examples).copy()
        examples.eliminate_zeros()
        margins = fit_margins(features, went, costs, centres, targets, spread)
        sources = [Sources.of(places, went) for places in rows.places]
        members = raised(targets.members @ went[kept].T.tocsr(), 0)
        return cls(*margins, centres, examples, went[kept], members, sources, counts)

    @cached_property
    def _index(self) -> Index:
        return Index(self.examples)

    @cached_property
    def _present(self) -> Sparse:
        """For each ball, the features that any of its examples has."""
        return raised(self.members @ raised(self.examples, 0), 0)

    def evidence(self, rows: Rows, encoder: Encoder) -> Evidence:
        """Shortlist the classes of each row, and describe each candidate and the balls around it."""
        targets, unit = encoder.targets, normalised(rows.features, power=2)
        neighbours = self._index.nearest(unit, _NEIGHBOURS)
        alike = raised(neighbours, _SHARP) @ self.went
        texts = [(encoder.letters(rows.features, view), titles) for view, titles in encoder.titles.items()]
        # Both are matrices of rows by classes. A ball gets the sum of the votes in it, and its best match.
        votes = [("neighbours", normalised(alike))]
        matches = [
            ("centre", of_lists(*matrices.best_matches(unit, self.centres, SHORTLIST), len(targets))),
            ("nearest", raised(alike, 1 / _SHARP)),
            *(("title", self._known(titles.nearest(text, SHORTLIST))) for text, titles in texts),
        ]
        for places, sources, tree in zip(rows.places, self.sources, filter(None, encoder.trees), strict=True):
            votes += sources.votes(places, tree)
            matches.append(("namesake", normalised(self._known(places.namesakes), np.maximum)))
        candidates, listed = self._shortlist(votes + matches, rows.places, targets)

        found = [*self._of_classes(rows.features, candidates, listed, targets)]
        found += [(kind, np.log(targets.pool(shares, candidates) + 0.02)) for kind, shares in votes]
        found += [(kind, targets.pool(match, candidates, largest=True)) for kind, match in matches]
        found += [part for text, titles in texts for part in _of_titles(text, titles.items, candidates)]
        found += [part for places in rows.places for part in _of_names(places, candidates, targets)]
        kinds, columns = zip(*(column for part in found for column in _by_level(*part)), strict=True)
        return Evidence(candidates, listed, np.stack(columns, 2, dtype=np.float32), list(kinds), neighbours)

    def _known(self, matches: Sparse) -> Sparse:
        return matrices.with_values(matches, matches.data * (self.counts >= 0)[matches.indices])

    def _shortlist(self, lists: list[Named], places: list[Places], targets: Targets) -> tuple[Array, Array]:
        """Return each row's candidates, and which of them are real. The commonest classes fill up a list."""
        commonest = np.argsort(-self.counts, kind="stable")[:SHORTLIST]
        total = [of_lists(np.tile(commonest, (lists[0][1].shape[0], 1)), 1e-6, len(targets))]
        total += [_SHORTLISTING[kind] * found for kind, found in lists if kind in _SHORTLISTING]
        for column in places:
            first, stop = targets.under(column.twins[:, None])
            total.append(of_lists(first, (first < stop) & (column.twins[:, None] != NO_NODE), len(targets)))
        candidates, strength = matrices.largest([*map(self._known, total)], len(commonest))
        return candidates, strength > 0

    def _of_classes(
        self, features: Sparse, candidates: Array, listed: Array, targets: Targets
    ) -> Iterator[Named]:
        """Yield the scores of the linear models, how much of a row a ball has met, and how common it is."""
        balls, nodes = targets.balls[candidates], targets.nodes[candidates]
        products = matrices.pairing(balls, np.arange(len(balls))[:, None, None])
        margins = products(self.weights, features) + self.intercepts[balls]
        yield "margin", margins
        yield "accepted", np.maximum(margins, -0.5)
        yield "shortfall", np.square(1 - np.clip(margins, -2, 1))
        odds = of_lists(candidates, listed * np.exp(4 * np.clip(margins[..., -1], -3, 3)), len(targets))
        yield "best margin", np.log(targets.pool(odds, candidates) + 1e-6) / 4
        covered = products(self._present, normalised(raised(features, 0)))
        yield "covered", covered
        weighted = matrices.pairing(balls[..., -1], np.arange(len(balls))[:, None])
        for share in (covered[..., -1], weighted(self._present, normalised(raised(features, 2)))):
            yield "best covered", targets.pool(of_lists(candidates, share, len(targets)), candidates, True)
        yield "rows", np.log1p(np.maximum(self.counts, 0))[candidates]
        yield "seen", self.counts[candidates] > 0
        yield "size", np.log(np.diff(targets.ranges)[:, 0])[balls]
        yield "inner", targets.tree.ends[nodes] > nodes + 1


def _of_titles(texts: Sparse, titles: Sparse, candidates: Array) -> Iterator[Named]:
    """Yield how much of each text is in a candidate's title, and of the title in the text."""
    pairs = np.repeat(np.arange(len(candidates)), candidates.shape[1]), candidates.ravel()
    within = matrices.products(raised(texts, 2), raised(titles, 0), *pairs).reshape(candidates.shape)
    around = matrices.products(raised(texts, 0), raised(titles, 2), *pairs).reshape(candidates.shape)
    yield "within title", within
    yield "around title", around
    yield "best title", within * around == (within * around).max(axis=1, keepdims=True)


def _of_names(places: Places, candidates: Array, targets: Targets) -> Iterator[Named]:
    """Yield how far a label is spelt as a candidate is, and whether they share a name."""
    nodes = targets.nodes[candidates]
    shared = targets.tree.shared_depths(np.repeat(places.twins, nodes.shape[1]), nodes.ravel())
    reached = shared.reshape(nodes.shape)[..., None] >= targets.depths
    yield "spelling", np.dstack([reached, nodes == places.twins[:, None]])
    named = targets.pool(places.namesakes, candidates, largest=True)[..., -1]
    yield "own name", named == 1
    yield "any name", named > 0


def _by_level(kind: str, values: Array) -> Iterator[Named]:
    """Give evidence three weights whatever the depth: for the class, its top ball, and the balls between."""
    values = np.atleast_3d(values)
    yield kind, values[..., -1]
    if values.shape[2] > 1:
        yield f"{kind}, top", values[..., 0]
    if values.shape[2] > 2:
        yield f"{kind}, middle", values[..., 1:-1].mean(axis=2)
