"""Decide rows: from their inputs to evidence, from that to chances, and from those to a prediction."""

import os
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real
from typing import NamedTuple, Self

import numpy as np

from padicfit.arithmetic.arrays import Array, objects
from padicfit.arithmetic.exact import Exact, check_base
from padicfit.base.fit import Fit
from padicfit.base.options import Number, Options, Seed, thread_count
from padicfit.classifier import matrices
from padicfit.classifier.classes import Classes
from padicfit.classifier.decision import Chances
from padicfit.classifier.encoder import Encoder
from padicfit.classifier.ensemble import Ensemble, Evidence
from padicfit.classifier.evidence.source import Pool
from padicfit.classifier.examples import Corpus
from padicfit.classifier.features import Rows, find, row_hashes
from padicfit.classifier.matrices import Sparse
from padicfit.classifier.preparation import Ledger
from padicfit.classifier.training import BATCH, Trained
from padicfit.classifier.words import batches
from padicfit.columns.labels import Style
from padicfit.columns.schema import Inputs, Schema
from padicfit.taxonomy.tree import Taxonomy
from padicfit.trees.forest import NO_NODE

_ROW_SIZE = 50  # A batch is bounded in characters, and each row counts as at least so many.


@dataclass(eq=False, repr=False)
class ClassifierOptions(Options):
    """See ``TaxonomyClassifier``."""

    kind = "taxonomy_classifier"
    _: KW_ONLY
    y_taxonomy: Taxonomy | str | None = None
    x_taxonomy: object = None
    encoder: str | os.PathLike[str] | Callable[[list[str]], object] | None = None
    unlisted: str | None = None
    base: Number = 2
    min_confidence: float | None = None
    quote_rows: bool = False
    n_jobs: int | None = None
    random_state: Seed = 0
    verbose: bool = False

    @property
    def has_list(self) -> bool:
        return not (self.y_taxonomy is None or isinstance(self.y_taxonomy, str))

    @property
    def pool(self) -> Pool:
        return Pool(thread_count(self.n_jobs), self.verbose)

    def check(self) -> None:
        if check_base(self.base, 2) > 10**100:
            raise ValueError("base must be at most 10**100")
        thread_count(self.n_jobs)
        least, encoder = self.min_confidence, self.encoder
        if least is not None and not (isinstance(least, Real) and 0 <= least <= 1):
            raise ValueError(f"min_confidence must be None or a number from 0 to 1, got {least!r}")
        if not (encoder is None or isinstance(encoder, str | os.PathLike) or callable(encoder)):
            raise ValueError(f"encoder must be a model's name, a folder or a function, got {encoder!r}")


class Decisions(NamedTuple):
    """What is decided for each row."""

    nodes: Array  # The prediction. It is NO_NODE without evidence, or if no root has ``min_confidence``.
    confidence: Array
    choices: Array  # The class of least expected loss, and then others by falling chance.
    chances: Array
    outlook: Array  # The chance of the best answer before any sign of doubt, or 0 without evidence.
    seen: Array  # The number of the coded input that the row repeats, or -1.
    unchanged: Array  # The row's own code, where that is the prediction though it is no class; else None.
    explanations: Array  # Where they were asked for.

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """Put batches together."""
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    @property
    def shown_chances(self) -> Array:
        """The chances of the choices: none without evidence, and only what an unchanged code leaves."""
        shares = np.where(self.unchanged.astype(bool), 1 - self.confidence, self.outlook > 0)
        return self.chances * shares[:, None]

    @property
    def exact_chance(self) -> Array:
        """The chance that the best answer is exactly right, whether or not the prediction has backed off."""
        return np.where(self.unchanged.astype(bool), self.confidence, self.shown_chances[:, 0])

    def take(self, rows: Array) -> Self:
        """Select rows."""
        return type(self)(*(part[rows] for part in self))


class Fold(NamedTuple):
    """Coded rows are decided by an ensemble that has not learnt them, and without their own votes."""

    ensemble: Ensemble
    tallies: Sparse  # The weight of each row in its class.


Explain = Callable[[Inputs, Rows, Ensemble, Evidence, Decisions], Sequence[object]]  # Of one batch.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Predictor(Fit):
    """The part of a fitted classifier that decides rows."""

    options: ClassifierOptions
    schema: Schema
    style: Style  # Of the labels.
    ledger: Ledger
    trained: Trained
    encoder: Encoder | None

    @property
    def corpus(self) -> Corpus:
        return self.trained.ensemble.corpus

    @property
    def classes(self) -> Classes:
        return self.corpus.classes

    @property
    def base_(self) -> Exact:
        return check_base(self.options.base, 2)

    @property
    def y_taxonomy_(self) -> Taxonomy:
        return Taxonomy(self.classes.tree)

    @property
    def scoring_tree(self) -> Taxonomy | None:
        """The hierarchy in which to compare labels. Unchanged codes lie outside the classes' own."""
        return None if self.ledger.unchanged else self.y_taxonomy_

    def labels(self, nodes: Array) -> Array:
        """Write nodes as y was written, and ``NO_NODE`` as ``None``."""
        return self.style.write(self.classes.tree, nodes)

    def predictions(self, found: Decisions) -> Array:
        """Write the predictions as y was written."""
        labels = self.labels(found.nodes)
        for row in np.flatnonzero(found.unchanged).tolist():
            code = found.unchanged[row]
            labels[row] = int(code) if self.style.integers and code.isdecimal() else code
        return labels

    def decisions(
        self, inputs: Inputs, places: int | None, explain: Explain | None = None, fold: Fold | None = None
    ) -> Decisions:
        """Decide rows, and keep so many of their choices. Outside a fold, equal inputs are decided once."""
        hashes = row_hashes(inputs, self.schema)
        position = np.arange(len(inputs))
        if fold is None:
            hashes, firsts, position = np.unique(hashes, return_index=True, return_inverse=True)
            inputs = inputs.take(firsts)
        vectors = self.vectors(inputs, hashes)

        def decide(part: slice) -> Decisions:
            batch = inputs.take(np.arange(part.start, part.stop))
            rows = self.corpus.layout.rows(batch, self.classes)
            rows = replace(rows, vectors=vectors[part], hashes=hashes[part])
            found = self._decide(batch, rows, explain, fold and fold._replace(tallies=fold.tallies[part]))
            choices = found.choices[:, :places].copy()
            chances = found.chances[:, :places].copy()
            return found._replace(choices=choices, chances=chances)

        lengths = sum(np.fromiter(map(len, texts), np.int64, len(texts)) for texts in inputs.texts)
        parts = batches(np.maximum(lengths, np.full(len(inputs), _ROW_SIZE)), BATCH * _ROW_SIZE)
        quiet = replace(self.options.pool, verbose=False)
        return Decisions.joined(quiet.map(decide, parts)).take(position)

    def vectors(self, inputs: Inputs, hashes: Array) -> Array:
        """Return the encoder's vectors. Those of the training rows are known already."""
        corpus, is_new = self.corpus, np.ones(len(inputs), bool)
        vectors = np.zeros((len(inputs), corpus.coded.rows.vectors.shape[1]), np.float16)
        if self.encoder is None:
            return vectors
        for known in (corpus.coded.rows, corpus.uncoded.rows):
            places = find(hashes, known.hashes)
            vectors[places >= 0] = known.vectors[places[places >= 0]]
            is_new &= places < 0
        if is_new.any():
            new = inputs.take(is_new)
            vectors[is_new] = corpus.layout.vectors(new, [], self.encoder, self.options.verbose)
        return vectors

    def _decide(self, inputs: Inputs, rows: Rows, explain: Explain | None, fold: Fold | None) -> Decisions:
        ensemble = fold.ensemble if fold else self.trained.ensemble
        blend = self.trained.blend
        evidence = ensemble.gather(rows, fold and fold.tallies)
        seen = self.ledger.find(rows.hashes)
        scores = blend.scores(evidence)
        chances = self._with_votes(blend.chances(evidence, scores), seen, fold)
        informed = ~inputs.blank & (evidence.is_proposed | (seen >= 0) | bool(self.corpus.layout.scale))
        seen = np.full(len(rows), -1) if fold else seen
        ranked = chances.ranked(self.classes, self.base_)
        outlook = ranked.values[:, 0] * informed
        ranked = ranked.limited(np.where(seen < 0, blend.limits(evidence, scores), 1), len(self.classes))
        nodes = np.where(informed, self.classes.nodes[ranked.candidates[:, 0]], NO_NODE)
        confidence = ranked.values[:, 0] * informed
        least = self.options.min_confidence or 0
        if (unsure := informed & (confidence < least)).any():
            nodes[unsure], confidence[unsure] = ranked.take(unsure).backed_off(self.classes, least)
        unchanged, explanations = np.empty((2, len(rows)), object)
        if self.ledger.unchanged and self.ledger.unchanged[1] >= least:
            column, share = self.ledger.unchanged
            labels, places = inputs.labels[column], rows.places[column]
            is_new = ~places.is_class & (self.ledger.find(rows.hashes) < 0) & (places.order != "")
            unchanged[is_new] = objects(labels.spellings)[labels.position[is_new]]
            nodes[is_new] = NO_NODE
            confidence[is_new] = outlook[is_new] = share
        found = Decisions(nodes, confidence, *ranked, outlook, seen, unchanged, explanations)
        if explain:
            explanations[:] = objects(explain(inputs, rows, ensemble, evidence, found))
        return found

    def _with_votes(self, chances: Chances, seen: Array, fold: Fold | None) -> Chances:
        """Add the codes of the rows that have the very same input."""
        repeats, blend = np.flatnonzero(seen >= 0), self.trained.blend
        if not len(repeats) or (fold and self.corpus.is_crosswalk):
            return chances
        tallies = self.ledger.tallies[seen[repeats]]
        candidates, values = chances.take(repeats)
        if fold:
            tallies = tallies - fold.tallies[repeats]
            tallies = matrices.pruned(tallies, tallies.data > 1e-3)
        else:  # The model has learnt those codes, and must not confirm them more than it foretells others.
            is_voted = tallies[np.arange(len(values))[:, None], candidates].toarray() > 0
            voted = (values * is_voted).sum(axis=1, keepdims=True) + 1e-300
            others = (values * ~is_voted).sum(axis=1, keepdims=True) + 1e-300
            fair = np.minimum(voted, blend.foretold)
            values = values * np.where(is_voted, fair / voted, (1 - fair) / others)
        modelled = matrices.of_lists(candidates, blend.model_rows * values, len(self.classes))
        candidates, weights = matrices.largest_sums([modelled, tallies], self.corpus.known, values.shape[1])
        chances = Chances(chances.candidates.copy(), chances.values)
        chances.candidates[repeats] = candidates
        chances.values[repeats] = weights / weights.sum(1, float)[:, None]
        return chances
