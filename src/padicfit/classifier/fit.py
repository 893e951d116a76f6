"""The classifier as a function and a frozen fit."""

import os
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import Exact, whole_option
from padicfit.arithmetic.primes import check_base
from padicfit.base.fit import Fit
from padicfit.base.inputs import check_flag
from padicfit.base.options import Model, Options, option_values, seed_of, thread_count
from padicfit.base.report import Answers, Report, Training
from padicfit.base.scoring import as_score
from padicfit.classifier import migration, report
from padicfit.classifier.blend import Blend
from padicfit.classifier.classes import Classes
from padicfit.classifier.encoder import PROBE, Encoder
from padicfit.classifier.evidence import SOURCES
from padicfit.classifier.examples import Lesson
from padicfit.classifier.features import Rows, row_hashes
from padicfit.classifier.judge import Judge, Verdicts
from padicfit.classifier.lessons import Ledger, prepare, unchanged_column
from padicfit.classifier.matrices import Sparse
from padicfit.classifier.panel import Panel
from padicfit.classifier.reasons import Explanation, explanations, quotes_of
from padicfit.classifier.review import Review, row_weights
from padicfit.classifier.training import BATCH, Trained, spreading, train
from padicfit.classifier.words import batches
from padicfit.columns.labels import Style
from padicfit.columns.schema import Inputs, Schema
from padicfit.columns.target import read_target
from padicfit.io.serialiser import State
from padicfit.io.table import Table
from padicfit.label_scores import HeldOut
from padicfit.limits import MAX_ROWS
from padicfit.metrics import Comparison
from padicfit.taxonomy.tree import Taxonomy
from padicfit.trees.forest import NO_NODE

_ROW_SIZE = 250  # A batch is bounded in characters, and each row counts as at least so many.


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


def _checked(options: ClassifierOptions) -> ClassifierOptions:
    """Refuse a bad value among the options that prediction uses."""
    check_base(options.base, 2)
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
class ClassifierFit(Fit):
    """How the columns are read, what the list and the rows teach, and the weight of each piece of evidence."""

    schema: Schema
    style: Style  # Of the labels.
    y_reading_: str
    notes_: list[str]  # What was assumed about the labels.
    ledger: Ledger
    trained: Trained
    encoder: Encoder | None
    lines: Array | None  # Where each coded input first stood in the training file, if there was one.
    quotes: list[str] | None  # The text of each coded input, if that was asked for.

    @property
    def lesson(self) -> Lesson:
        return self.trained.panel.lesson

    @property
    def classes(self) -> Classes:
        return self.lesson.classes

    @property
    def readings_(self) -> list[str]:
        return self.schema.readings

    @property
    def held_out_(self) -> HeldOut | None:
        return self.trained.held_out

    @property
    def base_(self) -> Exact:
        return check_base(self.options.base, 2)

    @property
    def y_taxonomy_(self) -> Taxonomy:
        return Taxonomy(self.classes.tree)

    @cached_property
    def classes_(self) -> Array:
        return self.labels(self.classes.nodes[self._order])

    @cached_property
    def _order(self) -> Array:
        """The classes in the order of their labels, which scikit-learn expects."""
        labels = self.labels(self.classes.nodes).tolist()
        keys = labels if len(set(map(type, labels))) == 1 and not self.style.ranks else list(map(str, labels))
        return np.array(sorted(range(len(keys)), key=keys.__getitem__))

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

    def predict(self, X: object) -> Array:
        """Return the node of least expected loss for each row."""
        return self.predictions(self.judge(X, 1))

    def predict_proba(self, X: object) -> Array:
        """Return the chance of each of ``classes_`` for each row."""
        found = self.judge(X)
        chances, (rows, places) = np.zeros((len(found.nodes), len(self._order))), np.nonzero(found.chances)
        chances[rows, np.argsort(self._order)[found.choices[rows, places]]] = found.chances[rows, places]
        return chances

    def alternatives(self, X: object, count: int = 3) -> list[list[tuple[object, float]]]:
        """Return for each row its best class and the likeliest others, each with its chance."""
        count = whole_option("count", count, 1, MAX_ROWS)
        found, labels = (
            self.with_options(min_confidence=None).judge(X, count),
            self.labels(self.classes.nodes).tolist(),
        )
        rows = map(zip, found.choices.tolist(), found.shown_chances.tolist())
        ranked = [[(labels[choice], chance) for choice, chance in row if chance] for row in rows]
        for row, code in zip(
            unchanged := np.flatnonzero(found.unchanged), self.predictions(found)[unchanged], strict=True
        ):
            ranked[row] = [(code, found.confidence.item(row)), *ranked[row]][:count]
        return ranked

    def explain(self, X: object) -> list[Explanation]:
        """Return each row's prediction with the words and the training rows that speak for it."""
        return list(explanations(self, self.judge(X, 1, explain=True), self.shown_quotes))

    @property
    def shown_quotes(self) -> list[str] | None:
        """The texts of the coded inputs, if they may be shown and saved."""
        return self.quotes if self.options.quote_rows else None

    def score(self, X: object, y: object, sample_weight: object = None) -> float:
        """Return minus the mean p-adic loss, at base 2 whatever the model's own."""
        return as_score(Comparison.of(y, self.predict(X), self.scoring_tree, sample_weight).loss(2))

    @property
    def scoring_tree(self) -> Taxonomy | None:
        """The hierarchy in which to compare labels. Unchanged codes lie outside the classes' own."""
        return None if self.ledger.unchanged else self.y_taxonomy_

    def judge(self, X: object, places: int | None = None, explain: bool = False) -> Verdicts:
        """Decide each row of X, and keep so many of its choices."""
        return self.verdicts(self.schema.read(X), places, explain)

    def verdicts(
        self,
        inputs: Inputs,
        places: int | None,
        explain: bool,
        panel: Panel | None = None,
        own: Sparse | None = None,
    ) -> Verdicts:
        """Decide rows. Those that are on trial come with a ``panel`` that lacks them, and their ``own`` tallies."""
        hashes, position = row_hashes(inputs, self.schema), np.arange(len(inputs))
        if own is None:
            hashes, firsts, position = np.unique(hashes, return_index=True, return_inverse=True)
            inputs = inputs.take(firsts)
        judge = Judge(
            panel or self.trained.panel,
            self.trained.blend,
            self.ledger,
            self.base_,
            self.options.min_confidence,
        )
        vectors = self._vectors(inputs, hashes)

        def decide(part: slice) -> Verdicts:
            batch = inputs.take(np.arange(part.start, part.stop))
            rows = replace(
                self.lesson.layout.rows(batch, self.classes), vectors=vectors[part], hashes=hashes[part]
            )
            return judge.decide(batch, rows, places, explain, None if own is None else own[part])

        lengths = sum(np.fromiter(map(len, texts), np.int64, len(texts)) for texts in inputs.texts)
        sizes = np.maximum(lengths, np.full(len(inputs), _ROW_SIZE))
        with spreading(thread_count(self.options.n_jobs)) as spread:
            return Verdicts.joined(spread(decide, batches(sizes, BATCH * _ROW_SIZE))).take(position)

    def rows(self, inputs: Inputs) -> Rows:
        hashes = row_hashes(inputs, self.schema)
        return replace(
            self.lesson.layout.rows(inputs, self.classes),
            vectors=self._vectors(inputs, hashes),
            hashes=hashes,
        )

    def _vectors(self, inputs: Inputs, hashes: Array) -> Array:
        """Return the encoder's vectors. Those of the training rows are known already."""
        lesson, is_new = self.lesson, np.ones(len(inputs), bool)
        vectors = np.zeros((len(inputs), lesson.coded.rows.vectors.shape[1]), np.float16)
        if self.encoder is None:
            return vectors
        for known in (lesson.coded.rows, lesson.uncoded.rows):
            is_known = np.isin(hashes, known.hashes)
            vectors[is_known] = known.vectors[np.searchsorted(known.hashes, hashes[is_known])]
            is_new &= ~is_known
        if is_new.any():
            new = inputs.take(is_new)
            texts = (text for texts in lesson.layout.listed_texts(new) for text in texts)
            vectors[is_new] = lesson.layout.vectors(new, self.encoder.encode(texts, self.options.verbose))
        return vectors

    def coded_rows(self, y: object, rows: int) -> Array:
        return read_target(y, self.classes.tree, "blank", rows=rows).nodes != NO_NODE

    def review(
        self, X: object, y: object, sample_weight: object = None, accept: float | None = None
    ) -> Review:
        """Judge each coded row by a model that has not seen it, and say which blank rows need no check."""
        return Review.of(self, self.schema.read(X), y, sample_weight, accept)

    def with_options(self, **changes: object) -> Self:
        fit = replace(self, options=_checked(replace(self.options, **changes)))
        if changes.get("quote_rows") and self.quotes is None:
            raise ValueError(
                "the model holds no text of its training rows; to quote them, fit it with --quote-rows"
            )
        if "encoder" not in changes:
            return fit
        if self.encoder is None:
            raise ValueError("the model was fitted without an encoder, so it cannot use one; fit it again")
        encoder = Encoder(fit.options.encoder, self.encoder.probe)
        encoder.encode([PROBE], verbose=False)  # This refuses a different one.
        return replace(fit, encoder=encoder)

    def inputs(self, table: Table) -> Table:
        return table.select(self.schema.used) if self.schema.features.given_names else super().inputs(table)

    def summarise(self, training: Training) -> Report:
        return report.summarise(self, training)

    def annotate(self, table: Table) -> Report:
        return report.annotate(self, table)

    def evaluate(self, table: Table) -> Report:
        return report.evaluate(self, table)

    def answers(self, table: Table) -> Answers:
        return report.answers(self, table)[0]

    def saved_options(self) -> State:
        options, encoder = option_values(self.options), self.options.encoder
        options["encoder"] = os.fspath(encoder) if isinstance(encoder, str | os.PathLike) else None
        if self.options.has_list and self.options.y_taxonomy.codebook is self.classes.tree:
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
            "lines": self.lines,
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
            parts = migration.from_format_2(state, common["features"])
        else:
            parts = {"schema": Schema.from_state(state["schema"]), "ledger": Ledger(**state["ledger"])}
            parts = state | parts | {"lesson": Lesson.from_state(state["lesson"])}
        lesson, ledger, saved = parts["lesson"], parts["ledger"], parts["sources"]
        if options.y_taxonomy == "listed":
            options.y_taxonomy = Taxonomy(lesson.classes.tree)
        sources = {kind.name: kind(lesson, **saved[kind.name]) for kind in SOURCES if kind.name in saved}
        if len(sources) == len(saved) == len(SOURCES):
            held_out = parts["held_out"] and HeldOut(**parts["held_out"])
            trained = Trained(Panel(lesson, sources), Blend(**parts["blend"]), held_out, parts["outcomes"])
        else:  # The file is from a release with other evidence. The sources that are the same are kept.
            trained = _trained(lesson, ledger, _checked(options))
            sources = trained.panel.sources | {
                name: replace(source, lesson=trained.panel.lesson) for name, source in sources.items()
            }
            trained = trained._replace(panel=replace(trained.panel, sources=sources))
        fit = cls(
            options=_checked(options),
            **common,
            schema=parts["schema"],
            style=Style(*parts["style"]).checked(),
            y_reading_=parts["y_reading"],
            notes_=parts["notes"],
            ledger=ledger,
            trained=trained,
            encoder=None
            if parts["probe"] is None
            else Encoder(options.encoder, parts["probe"], may_download=False),
            lines=parts["lines"],
            quotes=parts["quotes"],
        )
        fit.features.check((1, len(fit.readings_)))
        trained.blend.scores(trained.panel.hear(lesson.any_row)[1])  # Parts that do not agree fail here.
        return fit


def _trained(lesson: Lesson, ledger: Ledger, options: ClassifierOptions) -> Trained:
    tallies, seed = ledger.tallies[ledger.find(lesson.coded.rows.hashes)], seed_of(options.random_state)
    with spreading(thread_count(options.n_jobs), options.verbose) as spread:
        return train(lesson, tallies, options.has_list, seed, check_base(options.base, 2), spread)


def fit_classifier(
    X: object, y: object = None, sample_weight: object = None, **options: Any
) -> ClassifierFit:
    """Learn to predict the labels y from the rows of X. The options are ``TaxonomyClassifier``'s."""
    checked = _checked(ClassifierOptions(**options))
    target = read_target(y, checked.y_taxonomy, checked.unlisted)
    schema = Schema.infer(X, checked.x_taxonomy, blank_targets=None if y is None else target.nodes == NO_NODE)
    inputs = schema.read(X)
    if y is None or len(target.nodes) != len(inputs):
        target = read_target(y, checked.y_taxonomy, checked.unlisted, rows=len(inputs))
    weights = row_weights(sample_weight, len(inputs))
    encoder = None if checked.encoder is None else Encoder(checked.encoder)
    lesson, ledger = prepare(inputs, row_hashes(inputs, schema), target, weights, encoder, checked.verbose)
    if not checked.has_list:
        ledger = replace(ledger, unchanged=unchanged_column(lesson, ledger.tallies))
    return ClassifierFit(
        options=checked,
        features=schema.features,
        schema=schema,
        style=target.style,
        y_reading_=target.reading,
        notes_=target.notes,
        ledger=ledger,
        trained=_trained(lesson, ledger, checked),
        encoder=encoder,
        lines=X.lines[ledger.firsts] if isinstance(X, Table) else None,
        quotes=quotes_of(inputs.take(ledger.firsts), schema) if checked.quote_rows else None,
    )


MODEL = Model(ClassifierOptions, fit_classifier, ClassifierFit)
