"""Why a class was predicted: the words, and the training rows, that speak for it."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.classifier import matrices
from padicfit.classifier.evidence.linear import Linear
from padicfit.classifier.evidence.neighbours import NEAREST
from padicfit.classifier.examples import Lesson
from padicfit.classifier.features import Rows, cells_of, texts_of
from padicfit.classifier.matrices import products, sparse
from padicfit.classifier.panel import Panel
from padicfit.classifier.words import words_of
from padicfit.columns.cells import text_of
from padicfit.columns.schema import Inputs, Schema

if TYPE_CHECKING:
    from padicfit.classifier.fit import ClassifierFit
    from padicfit.classifier.judge import Verdicts

_MOST = 3  # The words that are given, and the rows.
_LEAST_GAIN, _LEAST_LIKENESS = 0.1, 0.08  # Below these, a word or a row is no reason.
_LEAST_SHARE = 0.25  # A word must give this share of what the strongest gives.
_LIKE_NAME = 0.3  # A likeness to a title or a synonym that is worth giving as a reason.
_QUOTED = 80  # The characters of a row that a reason quotes.
_LONGEST = 2000  # The characters of a text whose words are weighed.


class Explanation(NamedTuple):
    """One prediction, and what speaks for it. ``str`` gives the reason."""

    prediction: object
    confidence: float
    words: list[str]  # Those that raise the prediction most.
    rows: list[int]  # Positions of the most alike training rows that went to it, or else nearest to it.
    reason: str

    def __str__(self) -> str:
        return self.reason


class Grounds(NamedTuple):
    """What speaks for one row's class."""

    words: list[str]
    is_like_name: bool
    examples: list[tuple[int, int]]  # The hash of each like input, and its class.

    @classmethod
    def of(cls, inputs: Inputs, rows: Rows, chosen: Array, name_likeness: Array, panel: Panel) -> list[Self]:
        """Find the grounds for each row's chosen class."""
        linear = next(source for source in panel.sources.values() if isinstance(source, Linear))
        words, examples = (
            _deciding_words(inputs, rows, chosen, linear),
            _like_rows(rows, chosen, panel.lesson),
        )
        return list(map(cls, words, (name_likeness > _LIKE_NAME).tolist(), examples))


def explanations(
    fit: "ClassifierFit", found: "Verdicts", quotes: Sequence[str] | None, on_trial: Array | None = None
) -> Iterator[Explanation]:
    """Put the grounds of verdicts into words, quoting the coded inputs if their texts are given."""
    hashes = np.array([key for grounds in found.grounds for key, _ in grounds.examples], np.uint64)
    numbers = dict(zip(hashes.tolist(), fit.ledger.find(hashes).tolist(), strict=True))
    places = (fit.ledger.firsts if fit.lines is None else fit.lines).tolist()
    repeats = found.seen if on_trial is None else np.where(on_trial, -1, found.seen)
    columns = fit.predictions(found), found.confidence, found.choices[:, 0], repeats, found.unchanged
    for grounds, label, sure, chosen, same, unchanged in zip(
        found.grounds, *(x.tolist() for x in columns), strict=True
    ):
        examples, parts = [(numbers[key], other) for key, other in grounds.examples], []
        if grounds.words:
            parts.append(f"words: {', '.join(grounds.words)}")
        if grounds.is_like_name:
            parts.append("like its title")
        if same >= 0:
            examples, parts = [(same, chosen), *examples], [f"the same input as training row {places[same]}"]
        elif examples and (examples[0][1] == chosen or not grounds.is_like_name):
            example, other = examples[0]
            is_quoted = quotes and example < len(quotes) and quotes[example]
            parts.append(f"like '{quotes[example]}'" if is_quoted else f"like training row {places[example]}")
            if other != chosen:
                parts[-1] += (
                    f", which went to {text_of(fit.style.label(fit.classes.tree, fit.classes.nodes.item(other)))}"
                )
        if unchanged:
            parts = ["most codes stay as they were"]
        elif not parts:
            by_meaning = fit.encoder is not None and sure > 0
            parts = ["like it in meaning" if by_meaning else "no word or training row speaks for it"]
        rows = fit.ledger.firsts[list(dict.fromkeys(example for example, _ in examples))].tolist()
        yield Explanation(label, sure, grounds.words, rows, "; ".join(parts))


def quotes_of(inputs: Inputs, schema: Schema) -> list[str]:
    """Return the start and the end of each row as text. Numbers are left out."""
    texts = (" ".join(filter(None, cells)) for cells in zip(*cells_of(inputs, schema), strict=True))
    return [
        text if len(text) <= _QUOTED else f"{text[: _QUOTED // 2]}…{text[-_QUOTED // 2 :]}" for text in texts
    ]


def _deciding_words(inputs: Inputs, rows: Rows, chosen: Array, linear: Linear) -> list[list[str]]:
    """Return for each row the words that add most to the margins of the balls around its class."""
    layout, found = linear.lesson.layout, [dict[str, float]() for _ in chosen]
    for view, texts in enumerate(texts_of(inputs, layout.titled)):
        numbers: dict[str, int] = {}
        lines = [dict.fromkeys(line) for line in words_of([text[:_LONGEST] for text in texts])]
        words = [numbers.setdefault(word, len(numbers)) for line in lines for word in line]
        if not (spellings := list(numbers)):
            continue
        alone = layout.vocabularies[view].features(spellings)
        alone.resize(len(spellings), rows.features.shape[1])
        alone.indices += layout.edges[view]
        used = sparse(list(map(len, lines)), words, 1, len(spellings))
        owners = matrices.entry_rows(used)
        balls = linear.lesson.classes.around[chosen[owners]]
        pairs = matrices.tally(
            balls.indices, used.indices[matrices.entry_rows(balls)], (balls.shape[1], len(spellings))
        )
        margins = matrices.with_values(pairs, products(linear.weights, alone, pairs))
        margins = matrices.with_values(
            balls, margins[balls.indices, used.indices[matrices.entry_rows(balls)]]
        )
        gains = matrices.row_totals(margins) * products(rows.features, alone, used)
        for row, word, gain in zip(owners.tolist(), words, gains.tolist(), strict=True):
            found[row][spellings[word]] = found[row].get(spellings[word], 0) + gain
    ranked = [sorted(gains, key=gains.__getitem__, reverse=True)[:_MOST] for gains in found]
    return [
        [word for word in best if gains[word] > max(_LEAST_SHARE * gains[best[0]], _LEAST_GAIN)]
        for best, gains in zip(ranked, found, strict=True)
    ]


def _like_rows(rows: Rows, chosen: Array, lesson: Lesson) -> list[list[tuple[int, int]]]:
    """Return for each row the most alike coded inputs that went nearest to its class, and where each went."""
    found: list[dict[int, int]] = [{} for _ in chosen]
    if len(coded := lesson.searched):
        alike, balls = coded.index.nearest(rows.unit, NEAREST), lesson.classes.balls
        pairs = coded.shares[:, : len(lesson.classes)][alike.indices].tocoo()
        owners, hashes = matrices.entry_rows(alike)[pairs.row], coded.rows.hashes[alike.indices[pairs.row]]
        levels = (balls[pairs.col] == balls[chosen[owners]]).sum(axis=1) * (
            alike.data[pairs.row] >= _LEAST_LIKENESS
        )
        nearest = np.ones(len(chosen), int)
        np.maximum.at(nearest, owners, levels)
        kept = np.flatnonzero(levels == nearest[owners])
        kept = kept[np.argsort(-alike.data[pairs.row[kept]], kind="stable")]
        for row, key, other in zip(
            owners[kept].tolist(), hashes[kept].tolist(), pairs.col[kept].tolist(), strict=True
        ):
            found[row].setdefault(key, other)
    return [list(examples.items())[:_MOST] for examples in found]
