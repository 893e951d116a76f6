"""The classifier as a function and a frozen fit."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import check_base, whole_option
from padicfit.base.inputs import check_flag
from padicfit.base.options import Model, option_values, seed_of, thread_count
from padicfit.base.scoring import as_score
from padicfit.classifier.blend import Blend
from padicfit.classifier.decision import Chances
from padicfit.classifier.encoder import Encoder
from padicfit.classifier.evidence import SOURCES
from padicfit.classifier.examples import Lesson
from padicfit.classifier.features import row_hashes
from padicfit.classifier.judge import ClassifierOptions
from padicfit.classifier.lessons import Ledger, prepare, row_weights, unchanged_column
from padicfit.classifier.migration import from_format_2
from padicfit.classifier.panel import Panel
from padicfit.classifier.reasons import Explanation, explanations, quotes_of
from padicfit.classifier.report import Reporter
from padicfit.classifier.review import Review
from padicfit.classifier.training import Trained, spreading, train
from padicfit.columns.guess import CODES_AND_NUMBERS, LABELS, TEXT, VECTORS
from padicfit.columns.labels import Style
from padicfit.columns.schema import Inputs, Labels, Schema
from padicfit.columns.target import read_target
from padicfit.io.serialiser import State
from padicfit.io.table import Table
from padicfit.label_scores import HeldOut
from padicfit.limits import MAX_ROWS
from padicfit.metrics import Comparison
from padicfit.taxonomy.tree import Taxonomy
from padicfit.trees.forest import NO_NODE


def _checked(options: ClassifierOptions) -> ClassifierOptions:
    """Refuse a bad value among the options that prediction uses."""
    if check_base(options.base, 2) > 10**100:
        raise ValueError("base must be at most 10**100")
    thread_count(options.n_jobs)
    check_flag("verbose", options.verbose)
    check_flag("quote_rows", options.quote_rows)
    least, encoder = options.min_confidence, options.encoder
    if least is not None and not (isinstance(least, Real) and 0 <= least <= 1):
        raise ValueError(f"min_confidence must be None or a number from 0 to 1, got {least!r}")
    if not (encoder is None or isinstance(encoder, str | os.PathLike) or callable(encoder)):
        raise ValueError(f"encoder must be a model's name, a folder or a function, got {encoder!r}")
    return options


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ClassifierFit(Reporter):
    """A fitted classifier, as Python and model files see it."""

    @cached_property
    def classes_(self) -> Array:
        return self.labels(self.classes.nodes[self._order])

    @cached_property
    def _order(self) -> Array:
        """The classes in the order of their labels, which scikit-learn expects."""
        labels = self.labels(self.classes.nodes).tolist()
        keys = labels if len(set(map(type, labels))) == 1 and not self.style.ranks else list(map(str, labels))
        return np.array(sorted(range(len(keys)), key=keys.__getitem__))

    def predict(self, X: object) -> Array:
        """Return the node of least expected loss for each row."""
        return self.predictions(self.judge(X, 1))

    def predict_proba(self, X: object) -> Array:
        """Return the chance of each of ``classes_`` for each row."""
        found = self.judge(X)
        others = len(self._order) - np.count_nonzero(found.chances, axis=1)
        rest = np.maximum(1 - found.chances.sum(axis=1), 0) / np.maximum(others, 1)
        chances, (rows, places) = rest[:, None].repeat(len(self._order), axis=1), np.nonzero(found.chances)
        chances[rows, np.argsort(self._order)[found.choices[rows, places]]] = found.chances[rows, places]
        return chances

    def alternatives(self, X: object, count: int = 3) -> list[list[tuple[object, float]]]:
        """Return for each row its best class and the likeliest others, each with its chance."""
        found = self.with_options(min_confidence=None).judge(X, whole_option("count", count, 1, MAX_ROWS))
        labels, predictions = self.labels(self.classes.nodes).tolist(), self.predictions(found)
        rows = map(zip, found.choices.tolist(), found.shown_chances.tolist())
        ranked = [[(labels[choice], chance) for choice, chance in row if chance] for row in rows]
        for row in np.flatnonzero(found.unchanged).tolist():
            ranked[row] = [(predictions[row], found.confidence.item(row)), *ranked[row]][:count]
        return ranked

    def explain(self, X: object) -> list[Explanation]:
        """Return each row's prediction with the words and the training rows that speak for it."""
        return list(explanations(self, self.judge(X, 1, explain=True), self.shown_quotes))

    def review(self, X: object, y: object, sample_weight: object, accept: float | None) -> Review:
        """Judge each coded row by a model that has not seen it, and say which blank rows need no check."""
        inputs = self.schema.read(X)
        target = read_target(y, self.classes.tree, self.options.unlisted and "blank", rows=len(inputs))
        return Review.of(self, inputs, target, sample_weight, accept)

    def score(self, X: object, y: object, sample_weight: object = None) -> float:
        """Return minus the mean p-adic loss, at base 2 whatever the model's own."""
        return as_score(Comparison.of(y, self.predict(X), self.scoring_tree, sample_weight).loss(2))

    def with_options(self, **changes: Any) -> Self:
        fit = replace(self, options=_checked(replace(self.options, **changes)))
        if changes.get("quote_rows") and self.quotes is None:
            raise ValueError("the model holds no text of its rows; to quote them, fit it with --quote-rows")
        if "encoder" not in changes:
            return fit
        if self.encoder is None:
            raise ValueError("the model was fitted without an encoder, so it cannot use one; fit it again")
        encoder = Encoder(fit.options.encoder, self.encoder.probe)
        encoder.encode([], verbose=False)  # This refuses a different one.
        return replace(fit, encoder=encoder)

    def saved_options(self) -> State:
        options, encoder = option_values(self.options), self.options.encoder
        options["encoder"] = os.fspath(encoder) if isinstance(encoder, str | os.PathLike) else None
        if getattr(self.options.y_taxonomy, "codebook", None) is self.classes.tree:
            options["y_taxonomy"] = "listed"  # The state holds the list.
        return options

    def state(self) -> State:
        panel, blend, held_out, outcomes = self.trained
        return {
            "schema": self.schema,
            "style": self.style,
            "y_reading": self.y_reading_,
            "notes": self.notes_,
            "ledger": self.ledger,
            "lesson": panel.lesson,
            "probe": self.encoder and self.encoder.probe,
            "quotes": self.shown_quotes,
            # All that follows can be learnt again from the above.
            "sources": panel.sources,
            "blend": blend,
            "held_out": held_out,
            "outcomes": outcomes,
        }

    @classmethod
    def from_state(cls, state: State, options: ClassifierOptions, **common: Any) -> Self:
        if state["version"] == 2:
            state = from_format_2(state, common["features"])
        else:
            state["schema"], state["ledger"] = Schema.from_state(state["schema"]), Ledger(**state["ledger"])
            state["lesson"] = Lesson.from_state(state["lesson"])
        if _checked(options).y_taxonomy == "listed":
            options.y_taxonomy = Taxonomy(state["lesson"].classes.tree)
        fit = cls(
            options=options,
            **common,
            schema=replace(state["schema"], features=common["features"]),
            style=Style(*state["style"]).checked(),
            y_reading_=state["y_reading"],
            notes_=state["notes"],
            ledger=state["ledger"],
            trained=_restored(state, options),
            encoder=None,
            quotes=state["quotes"] and list(map(str, state["quotes"])),
        )
        fit.check_parts()
        if state["probe"] is None:
            return fit
        return replace(fit, encoder=Encoder(options.encoder, np.asarray(state["probe"]), may_download=False))

    def check_parts(self) -> None:
        """Explain a made-up row as if it were the last coded one. The parts of a damaged file fail here."""
        kinds, label = (
            [reading.kind for reading in self.schema.columns],
            Labels([()], [()], [""], np.zeros(1, int), False),
        )
        labels = [label] * (kinds.count(LABELS) + kinds.count(CODES_AND_NUMBERS))
        scale, widths = self.lesson.layout.scale, [reading.width for reading in self.schema.columns]
        # A sparse X has no readings, and vectors from format 2 may have no stated width.
        width = sum(widths) if widths and VECTORS not in kinds else len(scale.centres) if scale else 0
        inputs = Inputs([["a"]] * kinds.count(TEXT), labels, np.zeros((1, width)), np.zeros(1, bool))
        found = self.verdicts(inputs, 1, explain=True)
        last = np.array([len(self.ledger.hashes) - 1])
        list(explanations(self, found._replace(seen=last), None))
        self._with_votes(Chances(found.choices, found.chances), last, None)
        self.lesson.coded.take(np.arange(len(self.lesson.coded))[-1:])


def _restored(state: State, options: ClassifierOptions) -> Trained:
    """Take what a file has learnt. If its sources are not today's, learn again, and keep those that are."""
    lesson, saved = state["lesson"], state["sources"]
    sources = {kind.name: kind(lesson, **saved[kind.name]) for kind in SOURCES if kind.name in saved}
    if len(sources) == len(saved) == len(SOURCES):
        held_out = state["held_out"] and HeldOut(**state["held_out"])
        return Trained(Panel(lesson, sources), Blend(**state["blend"]), held_out, state["outcomes"])
    trained = _trained(lesson, state["ledger"], options)
    panel = Panel(lesson, trained.panel.sources | sources)
    return trained._replace(panel=panel.with_lesson(trained.panel.lesson))


def _trained(lesson: Lesson, ledger: Ledger, options: ClassifierOptions) -> Trained:
    tallies, seed = ledger.tallies[ledger.find(lesson.coded.rows.hashes)], seed_of(options.random_state)
    with spreading(thread_count(options.n_jobs), options.verbose) as spread:
        return train(lesson, tallies, options.has_list, seed, check_base(options.base, 2), spread)


def fit_classifier(X: object, y: object = None, sample_weight: object = None, **given: Any) -> ClassifierFit:
    """Learn to predict the labels y from the rows of X. The options are ``TaxonomyClassifier``'s."""
    options = _checked(ClassifierOptions(**given))
    target = read_target(y, options.y_taxonomy, options.unlisted)
    schema = Schema.infer(X, options.x_taxonomy, blank_targets=None if y is None else target.nodes == NO_NODE)
    inputs = schema.read(X)
    if len(target.nodes) != len(
        inputs
    ):  # Without y all rows are blank, and a y of another length is refused.
        target = read_target(y, options.y_taxonomy, options.unlisted, rows=len(inputs))
    weights = row_weights(sample_weight, len(inputs))
    encoder = None if options.encoder is None else Encoder(options.encoder)
    lesson, ledger = prepare(inputs, row_hashes(inputs, schema), target, weights, encoder, options.verbose)
    if not options.has_list:
        ledger = replace(ledger, unchanged=unchanged_column(lesson, ledger.tallies))
    return ClassifierFit(
        options=options,
        features=schema.features,
        schema=schema,
        style=target.style,
        y_reading_=target.reading,
        notes_=target.notes,
        ledger=replace(ledger, lines=X.lines[ledger.firsts]) if isinstance(X, Table) else ledger,
        trained=_trained(lesson, ledger, options),
        encoder=encoder,
        quotes=quotes_of(inputs.take(ledger.firsts), schema) if options.quote_rows else None,
        target=target,
    )


MODEL = Model(ClassifierOptions, fit_classifier, ClassifierFit)
