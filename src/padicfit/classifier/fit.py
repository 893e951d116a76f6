"""The classifier as a function and a frozen fit."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import check_base, quoted
from padicfit.base.options import option_values, seed_of
from padicfit.classifier.blend import Blend
from padicfit.classifier.decision import Chances
from padicfit.classifier.encoder import Encoder
from padicfit.classifier.ensemble import Ensemble
from padicfit.classifier.evidence import SOURCES
from padicfit.classifier.examples import Corpus
from padicfit.classifier.features import row_hashes
from padicfit.classifier.migration import from_format_2
from padicfit.classifier.predictor import ClassifierOptions, Decisions, Explain
from padicfit.classifier.preparation import Ledger, prepare, row_weights, unchanged_column
from padicfit.classifier.reasons import Explainer, quotes_of
from padicfit.classifier.report import Reporter
from padicfit.classifier.training import Trained, train
from padicfit.columns.guess import CODES_AND_NUMBERS, LABELS, TEXT, VECTORS
from padicfit.columns.labels import Style
from padicfit.columns.schema import Inputs, Labels, Schema
from padicfit.columns.target import read_target
from padicfit.io.serialiser import State
from padicfit.io.table import Table
from padicfit.metrics import HeldOut
from padicfit.taxonomy.tree import Taxonomy
from padicfit.trees.forest import NO_NODE


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ClassifierFit(Reporter):
    """A fitted classifier, as Python and model files see it."""

    @classmethod
    def train(cls, options: ClassifierOptions, X: object, y: object = None, weights: object = None) -> Self:
        target = read_target(y, options.y_taxonomy, options.unlisted)
        schema = Schema.infer(
            X, options.x_taxonomy, blank_targets=None if y is None else target.nodes == NO_NODE
        )
        inputs = schema.read(X)
        if len(target.nodes) != len(inputs):  # Without y all rows are blank. Another length is refused.
            target = read_target(y, options.y_taxonomy, options.unlisted, rows=len(inputs))
        encoder = None if options.encoder is None else Encoder(options.encoder)
        hashes = row_hashes(inputs, schema)
        counts = row_weights(weights, len(inputs))
        corpus, ledger = prepare(inputs, hashes, target, counts, encoder, options.verbose)
        if not options.has_list:
            ledger = replace(ledger, unchanged=unchanged_column(corpus, ledger.tallies))
        return cls(
            options=options,
            features=schema.features,
            schema=schema,
            style=target.style,
            y_reading_=target.reading,
            notes_=[*target.notes, *_serial_notes(schema, corpus)],
            ledger=replace(ledger, lines=X.lines[ledger.firsts]) if isinstance(X, Table) else ledger,
            trained=_trained(corpus, ledger, options),
            encoder=encoder,
            quotes=quotes_of(inputs.take(ledger.firsts), schema) if options.quote_rows else None,
            target=target,
        )

    @cached_property
    def classes_(self) -> Array:
        return self.labels(self.classes.nodes[self.label_order])

    @cached_property
    def label_order(self) -> Array:
        """The classes in the order of their labels, which scikit-learn expects."""
        labels = self.labels(self.classes.nodes).tolist()
        keys = labels if len(set(map(type, labels))) == 1 and not self.style.ranks else list(map(str, labels))
        return np.array(sorted(range(len(keys)), key=keys.__getitem__))

    def decide(self, X: object, places: int | None = 1, explain: Explain | None = None) -> Decisions:
        """Decide each row of X, and keep so many of its choices."""
        return self.decisions(self.schema.read(X), places, explain)

    def predict(self, X: object) -> Array:
        """Return the node of least expected loss for each row."""
        return self.predictions(self.decide(X))

    def with_options(self, **changes: object) -> Self:
        fit = replace(self, options=self.options.checked(**changes))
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
        ensemble, blend, held_out, outcomes = self.trained
        return {
            "schema": self.schema,
            "style": self.style,
            "y_reading": self.y_reading_,
            "notes": self.notes_,
            "ledger": self.ledger,
            "lesson": ensemble.corpus,
            "probe": self.encoder and self.encoder.probe,
            "quotes": self.shown_quotes,
            # All that follows can be learnt again from the above.
            "sources": ensemble.sources,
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
            state["lesson"] = Corpus.from_state(state["lesson"])
        if options.y_taxonomy == "listed":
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
        kinds = [reading.kind for reading in self.schema.columns]
        label = Labels([()], [()], [""], np.zeros(1, int), False)
        labels = [label] * (kinds.count(LABELS) + kinds.count(CODES_AND_NUMBERS))
        scale = self.corpus.layout.scale
        widths = [reading.width for reading in self.schema.columns]
        # A sparse X has no readings, and vectors from format 2 may have no stated width.
        width = sum(widths) if widths and VECTORS not in kinds else len(scale.centres) if scale else 0
        inputs = Inputs([["a"]] * kinds.count(TEXT), labels, np.zeros((1, width)), np.zeros(1, bool))
        found = self.decisions(inputs, 1, Explainer(self, None))
        ledger = self.ledger
        if len({len(ledger.hashes), ledger.tallies.shape[0], len(ledger.firsts), len(ledger.lines)}) > 1:
            raise ValueError("its ledger's parts differ in size")
        self._with_votes(Chances(found.choices, found.chances), np.array([len(ledger.hashes) - 1]), None)
        self.corpus.coded.take(np.arange(len(self.corpus.coded))[-1:])


def _serial_notes(schema: Schema, corpus: Corpus) -> list[str]:
    """Name the columns whose codes are not used."""
    readings = zip(schema.features.names, schema.columns, strict=False)
    names = [name for name, reading in readings if reading.kind in (LABELS, CODES_AND_NUMBERS)]
    unused = [name for name, is_placed in zip(names, corpus.layout.placed, strict=True) if not is_placed]
    return [f"{quoted(name)} seems only to number the rows, so it is not used as codes" for name in unused]


def _restored(state: State, options: ClassifierOptions) -> Trained:
    """Take what a file has learnt. If its sources are not today's, learn again, and keep those that are."""
    corpus, saved = state["lesson"], state["sources"]
    sources = {kind.name: kind(corpus, **saved[kind.name]) for kind in SOURCES if kind.name in saved}
    if len(sources) == len(saved) == len(SOURCES):
        held_out = state["held_out"] and HeldOut(**state["held_out"])
        return Trained(Ensemble(corpus, sources), Blend(**state["blend"]), held_out, state["outcomes"])
    trained = _trained(corpus, state["ledger"], options)
    ensemble = Ensemble(corpus, trained.ensemble.sources | sources)
    return trained._replace(ensemble=ensemble.with_corpus(trained.ensemble.corpus))


def _trained(corpus: Corpus, ledger: Ledger, options: ClassifierOptions) -> Trained:
    tallies = ledger.tallies[ledger.find(corpus.coded.rows.hashes)]
    seed = seed_of(options.random_state)
    return train(corpus, tallies, options.has_list, seed, check_base(options.base, 2), options.pool)
