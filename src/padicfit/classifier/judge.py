"""Decide rows: from their inputs to evidence, from that to chances, and from those to a prediction."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from padicfit.arithmetic.arrays import Array, objects
from padicfit.arithmetic.exact import Exact, check_base
from padicfit.base.fit import Fit
from padicfit.base.options import Options, thread_count
from padicfit.classifier import matrices
from padicfit.classifier.classes import Classes
from padicfit.classifier.decision import Chances
from padicfit.classifier.encoder import Encoder
from padicfit.classifier.examples import Lesson
from padicfit.classifier.features import Rows, find, row_hashes
from padicfit.classifier.grounds import Grounds
from padicfit.classifier.lessons import Ledger
from padicfit.classifier.matrices import Sparse
from padicfit.classifier.panel import Panel
from padicfit.classifier.training import BATCH, Trained, spreading
from padicfit.classifier.words import batches
from padicfit.columns.labels import Style
from padicfit.columns.schema import Inputs, Schema
from padicfit.taxonomy.tree import Taxonomy
from padicfit.trees.forest import NO_NODE

_ROW_SIZE = 100  # A batch is bounded in characters, and each row counts as at least so many.


@dataclass(eq=False, repr=False)
class ClassifierOptions(Options):
    """See ``TaxonomyClassifier``."""

    kind = "taxonomy_classifier"
    _: KW_ONLY
    y_taxonomy: Any = None
    x_taxonomy: Any = None
    encoder: Any = None
    unlisted: str | None = None
    base: Any = 2
    min_confidence: float | None = None
    quote_rows: bool = False
    n_jobs: int | None = None
    random_state: Any = 0
    verbose: bool = False

    @property
    def has_list(self) -> bool:
        return not (self.y_taxonomy is None or isinstance(self.y_taxonomy, str))


class Verdicts(NamedTuple):
    """What is decided for each row."""

    nodes: Array  # The prediction. It is NO_NODE without evidence, or if no root has ``min_confidence``.
    confidence: Array
    choices: Array  # The class of least expected loss, and then others by falling chance.
    chances: Array
    outlook: Array  # The chance of the best answer before any sign of doubt, or 0 without evidence.
    seen: Array  # The number of the coded input that the row repeats, or -1.
    unchanged: Array  # The row's own code, where that is the prediction though it is no class; else None.
    grounds: Array  # The ``Grounds`` of each, where they were asked for.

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


class Trial(NamedTuple):
    """Coded rows are judged by a panel that has not learnt them, and without their own votes."""

    panel: Panel
    tallies: Sparse  # The weight of each row in its class.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Judge(Fit):
    """The part of a fitted classifier that decides rows."""

    options: ClassifierOptions
    schema: Schema
    style: Style  # Of the labels.
    ledger: Ledger
    trained: Trained
    encoder: Encoder | None

    @property
    def lesson(self) -> Lesson:
        return self.trained.panel.lesson

    @property
    def classes(self) -> Classes:
        return self.lesson.classes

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

    def predictions(self, found: Verdicts) -> Array:
        """Write the predictions as y was written."""
        labels = self.labels(found.nodes)
        for row in np.flatnonzero(found.unchanged).tolist():
            code = found.unchanged[row]
            labels[row] = int(code) if self.style.integers and code.isdecimal() else code
        return labels

    def judge(self, X: object, places: int | None = None, explain: bool = False) -> Verdicts:
        """Decide each row of X, and keep so many of its choices."""
        return self.verdicts(self.schema.read(X), places, explain)

    def verdicts(
        self, inputs: Inputs, places: int | None, explain: bool, trial: Trial | None = None
    ) -> Verdicts:
        """Decide rows in batches. Unless they are on trial, each distinct input is decided once."""
        hashes, position = row_hashes(inputs, self.schema), np.arange(len(inputs))
        if trial is None:
            hashes, firsts, position = np.unique(hashes, return_index=True, return_inverse=True)
            inputs = inputs.take(firsts)
        vectors = self.vectors(inputs, hashes)

        def decide(part: slice) -> Verdicts:
            batch = inputs.take(np.arange(part.start, part.stop))
            rows = self.lesson.layout.rows(batch, self.classes)
            rows = replace(rows, vectors=vectors[part], hashes=hashes[part])
            found = self._decide(batch, rows, explain, trial and trial._replace(tallies=trial.tallies[part]))
            return found._replace(
                choices=found.choices[:, :places].copy(), chances=found.chances[:, :places].copy()
            )

        lengths = sum(np.fromiter(map(len, texts), np.int64, len(texts)) for texts in inputs.texts)
        sizes = np.maximum(lengths, np.full(len(inputs), _ROW_SIZE))
        with spreading(thread_count(self.options.n_jobs)) as spread:
            return Verdicts.joined(spread(decide, batches(sizes, BATCH * _ROW_SIZE))).take(position)

    def vectors(self, inputs: Inputs, hashes: Array) -> Array:
        """Return the encoder's vectors. Those of the training rows are known already."""
        lesson, is_new = self.lesson, np.ones(len(inputs), bool)
        vectors = np.zeros((len(inputs), lesson.coded.rows.vectors.shape[1]), np.float16)
        if self.encoder is None:
            return vectors
        for known in (lesson.coded.rows, lesson.uncoded.rows):
            places = find(hashes, known.hashes)
            vectors[places >= 0] = known.vectors[places[places >= 0]]
            is_new &= places < 0
        if is_new.any():
            vectors[is_new] = lesson.layout.vectors(
                inputs.take(is_new), [], self.encoder, self.options.verbose
            )
        return vectors

    def _decide(self, inputs: Inputs, rows: Rows, explain: bool, trial: Trial | None) -> Verdicts:
        panel, blend = trial.panel if trial else self.trained.panel, self.trained.blend
        hearing, seen = panel.hear(rows, trial and trial.tallies), self.ledger.find(rows.hashes)
        scores = blend.scores(hearing)
        chances = self._with_votes(blend.chances(hearing, scores), seen, trial)
        limits = np.where((seen < 0) | bool(trial), blend.limits(hearing, scores), 1)
        ranked = chances.ranked(self.classes, self.base_)
        best, outlook = ranked.candidates[:, 0], ranked.values[:, 0]
        ranked = ranked.limited(limits, len(self.classes))
        informed = ~inputs.blank & (hearing.is_proposed | (seen >= 0) | bool(self.lesson.layout.scale))
        nodes, confidence = (
            np.where(informed, self.classes.nodes[best], NO_NODE),
            ranked.values[:, 0] * informed,
        )
        least = self.options.min_confidence or 0
        if (unsure := informed & (confidence < least)).any():
            nodes[unsure], confidence[unsure] = ranked.take(unsure).backed_off(self.classes, least)
        unchanged, grounds = np.empty((2, len(rows)), object)
        if self.ledger.unchanged and self.ledger.unchanged[1] >= least:
            column, share = self.ledger.unchanged
            labels, places = inputs.labels[column], rows.places[column]
            is_new = ~places.is_class & (seen < 0) & (places.order != "")
            unchanged[is_new] = objects(labels.spellings)[labels.position[is_new]]
            nodes[is_new], confidence[is_new], outlook[is_new], informed[is_new] = NO_NODE, share, share, True
        if explain:
            grounds = objects(Grounds.of(inputs, rows, best, hearing, panel))
        return Verdicts(nodes, confidence, *ranked, outlook * informed, seen, unchanged, grounds)

    def _with_votes(self, chances: Chances, seen: Array, trial: Trial | None) -> Chances:
        """Add the codes of the rows that have the very same input."""
        repeats, blend = np.flatnonzero(seen >= 0), self.trained.blend
        if not len(repeats) or (trial and self.lesson.is_crosswalk):
            return chances
        tallies, (candidates, values) = self.ledger.tallies[seen[repeats]], chances.take(repeats)
        if trial:
            tallies = tallies - trial.tallies[repeats]
            tallies = matrices.pruned(tallies, tallies.data > 1e-3)
        else:  # The model has learnt those codes, and must not confirm them more than it foretells others.
            is_voted = tallies[np.arange(len(values))[:, None], candidates].toarray() > 0
            voted, others = (
                (values * mask).sum(axis=1, keepdims=True) + 1e-300 for mask in (is_voted, ~is_voted)
            )
            fair = np.minimum(voted, blend.foretold)
            values = values * np.where(is_voted, fair / voted, (1 - fair) / others)
        total = matrices.of_lists(candidates, blend.model_rows * values, len(self.classes)) + tallies
        classes, weights = matrices.largest(total, candidates.shape[1], len(self.classes))
        order, chances = np.argsort(classes), Chances(chances.candidates.copy(), chances.values)
        chances.candidates[repeats] = np.take_along_axis(classes, order, 1)
        chances.values[repeats] = np.take_along_axis(weights, order, 1) / weights.sum(1, float)[:, None]
        return chances
