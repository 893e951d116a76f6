"""The classifier as a function and a frozen fit."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from padicfit.arithmetic.arrays import Array, objects
from padicfit.arithmetic.exact import Exact, whole_option
from padicfit.arithmetic.primes import check_base
from padicfit.base.fit import Fit
from padicfit.base.inputs import check_flag, check_weights
from padicfit.base.options import Model, Options, seed_of, thread_count
from padicfit.base.report import Answers, Report, Training
from padicfit.base.scoring import as_score
from padicfit.classifier import matrices, reasons, report
from padicfit.classifier.blend import Blend
from padicfit.classifier.columns import (
    Inputs,
    read_inputs,
    read_targets,
    read_trees,
    readings_of,
    split_columns,
    text_of,
)
from padicfit.classifier.encoding import Encoder
from padicfit.classifier.estimate import HeldOut
from padicfit.classifier.evidence import MAX_EXAMPLES, Evidence, Knowledge
from padicfit.classifier.matrices import Sparse
from padicfit.classifier.reasons import Explanation
from padicfit.classifier.saving import packed, unpacked
from padicfit.classifier.targets import Targets
from padicfit.classifier.training import folds_of, spreading, train
from padicfit.io.table import Table
from padicfit.limits import MAX_ROWS
from padicfit.metrics import Comparison
from padicfit.taxonomy.columns import Style
from padicfit.taxonomy.tree import Taxonomy
from padicfit.trees.forest import NO_NODE

_BATCH = 2000  # rows
_LEAST_KNOWN = 0.4  # of the length of a row's features. With less, its chances are evened out.
_LIKE_TITLE = 0.3  # A likeness to the title that is worth giving as a reason.


@dataclass(eq=False, repr=False)
class ClassifierOptions(Options):
    """See ``TaxonomyClassifier``."""

    kind = "taxonomy_classifier"
    _: KW_ONLY
    y_taxonomy: Any = None
    x_taxonomy: Any = None
    base: Any = 2
    min_confidence: float | None = None
    n_jobs: int | None = None
    random_state: Any = 0
    verbose: bool = False


def _checked(options: ClassifierOptions) -> ClassifierOptions:
    """Refuse a bad value among the options that prediction uses."""
    check_base(options.base, 2)
    thread_count(options.n_jobs)
    least = options.min_confidence
    if least is not None and not (isinstance(least, Real) and 0 <= least <= 1):
        raise ValueError(f"min_confidence must be None or a number from 0 to 1, got {least!r}")
    return options


class Verdicts(NamedTuple):
    """What is decided for each row."""

    nodes: Array  # The prediction, or NO_NODE where not even a root has ``min_confidence``.
    confidence: Array
    choices: Array  # In each row, the class of least expected loss, and then others by falling chance.
    chances: Array
    seen: Array  # Whether a training row has the very same input.
    reasons: Array  # Explanations, where they were asked for.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ClassifierFit(Fit):
    """The encoder of rows, what the training rows teach, and the weight of each kind of evidence."""

    readings_: list[str]  # How each column of X was read...
    y_reading_: str  # ...and y.
    style: Style
    dtype: str  # Of the labels: "O" unless y was of numbers or booleans.
    encoder: Encoder
    knowledge: Knowledge
    blend: Blend
    hashes: Array  # Of the distinct training inputs, in order.
    tallies: Sparse  # For each of those, the weight of its rows in each class.
    firsts: Array  # Its first row.
    descriptions: list[str]  # Its text, if it is kept as an example.
    held_out_: HeldOut | None

    @property
    def base_(self) -> Exact:
        return check_base(self.options.base, 2)

    @property
    def y_taxonomy_(self) -> Taxonomy:
        return Taxonomy(self.encoder.targets.tree)

    @cached_property
    def classes_(self) -> Array:
        return self.labels(self.encoder.targets.nodes[self._order])

    @cached_property
    def _order(self) -> Array:
        """The classes in the order of their labels, which scikit-learn expects."""
        labels = self.labels(self.encoder.targets.nodes).tolist()
        keys = labels if len(set(map(type, labels))) == 1 and not self.style.ranks else list(map(str, labels))
        return np.array(sorted(range(len(keys)), key=keys.__getitem__))

    def labels(self, nodes: Array) -> Array:
        """Write nodes as y was written, and ``NO_NODE`` as ``None``."""
        labels = self.style.write(self.encoder.targets.tree, np.maximum(nodes, 0))
        labels[nodes == NO_NODE] = None
        if self.dtype == "|b1":
            labels[nodes != NO_NODE] = (labels[nodes != NO_NODE] == "True").tolist()
        return labels.astype(self.dtype) if set(map(type, labels.flat)) <= {int, bool} else labels

    def predict(self, X: Any) -> Array:
        """Return the node of least expected loss for each row."""
        return self.labels(self.judge(X, 1).nodes)

    def predict_proba(self, X: Any) -> Array:
        """Return the chance of each of ``classes_`` for each row."""
        found = self.judge(X)
        chances, (rows, places) = np.zeros((len(found.nodes), len(self._order))), np.nonzero(found.chances)
        chances[rows, np.argsort(self._order)[found.choices[rows, places]]] = found.chances[rows, places]
        return chances

    def alternatives(self, X: Any, count: int = 3) -> list[list[tuple[Any, float]]]:
        """Return for each row its best class and the likeliest others, each with its chance."""
        found = self.judge(X, whole_option("count", count, 1, MAX_ROWS))
        labels = self.labels(self.encoder.targets.nodes).tolist()
        rows = map(zip, found.choices.tolist(), found.chances.tolist())
        return [[(labels[choice], chance) for choice, chance in row if chance] for row in rows]

    def explain(self, X: Any) -> list[Explanation]:
        """Return each row's prediction with the words and the training rows that speak for it."""
        return self.judge(X, 1, explain=True).reasons.tolist()

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return minus the mean p-adic loss, at base 2 whatever the model's own."""
        rows = Comparison.of(y, self.predict(X), self.encoder.targets.tree, sample_weight)
        return as_score(rows.loss(2))

    def judge(self, X: Any, places: int | None = None, explain: bool = False) -> Verdicts:
        """Decide each row of X, and keep so many of its choices."""
        columns, features = split_columns(X, self.features)
        inputs = read_inputs(columns, self.readings_, features)
        count, width = inputs.numbers.shape
        if width != self.encoder.numbers:
            raise ValueError(
                f"a row of X has {width:,} numbers, but the model's had {self.encoder.numbers:,}"
            )
        batches = np.array_split(np.arange(count), -(-count // _BATCH))
        with spreading(thread_count(self.options.n_jobs)) as spread:
            found = spread(lambda rows: self._judge(inputs.take(rows), places, explain), batches)
        return Verdicts(*map(np.concatenate, zip(*found, strict=True)))

    def with_confidence(self, least: float | None) -> Self:
        """Return this fit with another ``min_confidence``."""
        return replace(self, options=_checked(replace(self.options, min_confidence=least)))

    def with_options(self, **changes: Any) -> Self:
        return self.with_confidence(changes.get("min_confidence"))

    def summarise(self, training: Training) -> Report:
        return report.summarise(self, training)

    def annotate(self, table: Table) -> Report:
        return report.annotate(self, table)

    def evaluate(self, table: Table) -> Report:
        return report.evaluate(self, table)

    def answers(self, table: Table) -> Answers:
        return report.answers(self, table)[0]

    def state(self) -> dict[str, Any]:
        return {name: packed(getattr(self, name)) for name in _SAVED}

    @classmethod
    def from_state(cls, state: dict[str, Any], options: Any, **common: Any) -> Self:
        parts = {name: unpacked(state[name]) for name in _SAVED}
        parts["style"] = Style(*parts["style"]).checked()
        fit = cls(options=_checked(options), **common, **parts)
        blank = Inputs([[""]] * len(fit.encoder.trees), np.full((1, fit.encoder.numbers), np.nan))
        fit.features.check((1, len(fit.readings_)))
        fit._judge(blank, 1, explain=True)  # Parts that do not agree fail here.
        return fit

    def _judge(self, inputs: Inputs, places: int | None, explain: bool) -> Verdicts:
        targets, rows = self.encoder.targets, self.encoder.encode(inputs)
        evidence = self.knowledge.evidence(rows, self.encoder)
        scores = np.einsum("rck,k->rc", evidence.values, self.blend.weights)
        if not self.encoder.scale:  # Held-out rows say little of an input that is all but unknown.
            known = np.sqrt(matrices.row_totals(rows.features, power=2))
            scores *= np.clip(known / _LEAST_KNOWN, 0.25, 1)[:, None]
        chances = self.blend.chances(scores, evidence.listed)
        hashes = inputs.hashes()
        source = np.searchsorted(self.hashes, hashes) % len(self.hashes)
        seen = self.hashes[source] == hashes
        votes = [
            matrices.of_lists(evidence.candidates, self.blend.model_rows * chances, len(targets)),
            matrices.scaled(self.tallies[source], seen),
        ]
        choices, chances = matrices.largest(votes, chances.shape[1])
        chances = chances / chances.sum(axis=1, keepdims=True, dtype=float)
        best = targets.medoids(choices, chances, self.base_)
        order = np.argsort(np.arange(chances.shape[1]) != best[:, None], axis=1, kind="stable")
        choices, chances = (np.take_along_axis(part, order, 1) for part in (choices, chances))
        nodes, confidence = targets.nodes[choices[:, 0]], chances[:, 0].copy()
        if (least := self.options.min_confidence) and (unsure := confidence < least).any():
            parts = nodes[unsure], choices[unsure], chances[unsure]
            nodes[unsure], confidence[unsure] = targets.backed_off(*parts, least)
        explained = []
        if explain:
            found = self._reasons(inputs, rows.features, evidence, choices[:, 0], np.where(seen, source, -1))
            pairs = zip(self.labels(nodes).tolist(), confidence.tolist(), found, strict=True)
            explained = [Explanation(label, sure, *reason) for label, sure, reason in pairs]
        kept = choices[:, :places].copy(), chances[:, :places].copy()
        return Verdicts(nodes, confidence, *kept, seen, objects(explained))

    def _reasons(
        self, inputs: Inputs, features: Sparse, evidence: Evidence, classes: Array, repeats: Array
    ) -> Iterator[tuple[list[str], list[int], str]]:
        """Yield the words, the training rows and the sentence that speak for each row's class."""
        targets, went = self.encoder.targets, self.knowledge.went[: len(self.descriptions)]
        titled = evidence.values[..., [kind == "title" for kind in evidence.kinds]].max(axis=2, initial=0)
        for words, examples, alike, own, same in zip(
            reasons.deciding_words(inputs, features, classes, self.encoder, self.knowledge),
            reasons.deciding_examples(evidence.neighbours, classes, targets, went),
            (titled * (evidence.candidates == classes[:, None])).max(axis=1).tolist(),
            classes.tolist(),
            repeats.tolist(),
            strict=True,
        ):
            parts = [f"words: {', '.join(words)}"] * bool(words) + ["like its title"] * (alike > _LIKE_TITLE)
            if same >= 0:
                parts = ["the same input as a training row"]
            elif examples and (examples[0][1] == own or alike <= _LIKE_TITLE):
                example, other = examples[0]
                text = self.descriptions[example]
                parts.append(f"like '{text}'" if text else f"like training row {self.firsts[example]}")
                if other != own:
                    label = self.style.label(targets.tree, targets.nodes.item(other))
                    parts[-1] += f", which went to {text_of(label)}"
            rows = dict.fromkeys([same] * (same >= 0) + [example for example, _ in examples])
            reason = "; ".join(parts) or "no word or training row speaks for it"
            yield words, self.firsts[list(rows)].tolist(), reason


_SAVED = [field.name for field in fields(ClassifierFit)][len(fields(Fit)) :]


def fit_classifier(X: Any, y: Any, sample_weight: Any = None, **options: Any) -> ClassifierFit:
    """Learn to predict the labels y from the rows of X. The options are ``TaxonomyClassifier``'s."""
    checked = _checked(ClassifierOptions(**options))
    seed, base = seed_of(checked.random_state), check_base(checked.base, 2)
    if isinstance(X, Table):
        X, y, sample_weight = report.coded_rows(X, y.text(0), sample_weight, checked.x_taxonomy)
    columns, features = split_columns(X)
    readings = readings_of(columns, checked.x_taxonomy, features)
    inputs = read_inputs(columns, readings, features)
    tree, nodes, style, dtype = read_targets(y, inputs.numbers.shape[0], checked.y_taxonomy)
    weights = check_weights(sample_weight, len(nodes))
    weights = np.ones(len(nodes)) if weights is None else weights.astype(float)

    # Rows with the same input are one source. Sorting by hash makes the order of the rows irrelevant.
    used = np.flatnonzero(weights)
    targets = Targets.like(tree, np.unique(nodes[used]))
    hashes, firsts, sources = np.unique(inputs.hashes()[used], return_index=True, return_inverse=True)
    cells, shape = (sources, np.searchsorted(targets.nodes, nodes[used])), (len(hashes), len(targets))
    tallies = matrices.tally(*cells, shape, weights[used])
    unit = min(np.median(tallies.data), 1)  # The weight that counts as one row.
    tallies = matrices.with_values(tallies, np.clip(tallies.data / unit, 1e-9, 1e15))
    inputs = inputs.take(used[firsts])

    trees, described = read_trees(inputs, readings, features, used[firsts])
    encoder, rows = Encoder.of(inputs, trees, targets, targets.nodes[tallies.indices[tallies.indptr[:-1]]])
    folds = folds_of(len(hashes), rows.features.shape[0] - len(hashes), seed)
    is_listed = not (checked.y_taxonomy is None or isinstance(checked.y_taxonomy, str))
    steps = 2 * (len(folds) + 1) * check_flag("verbose", checked.verbose)
    with spreading(thread_count(checked.n_jobs), steps) as spread:
        knowledge, blend, held_out = train(rows, tallies, encoder, is_listed, folds, base, spread)
    return ClassifierFit(
        options=checked,
        features=features,
        readings_=described,
        y_reading_=style.describe(tree),
        style=style,
        dtype=dtype,
        encoder=encoder,
        knowledge=knowledge,
        blend=blend,
        hashes=hashes,
        tallies=tallies,
        firsts=used[firsts],
        descriptions=inputs.take(np.arange(min(len(hashes), MAX_EXAMPLES))).descriptions(),
        held_out_=held_out,
    )


MODEL = Model(ClassifierOptions, fit_classifier, ClassifierFit)
