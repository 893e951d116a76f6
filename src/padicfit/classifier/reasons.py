"""The words, and the training rows, that speak for a prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.classifier import matrices
from padicfit.classifier.ensemble import Ensemble, Evidence
from padicfit.classifier.evidence.linear import Linear
from padicfit.classifier.examples import Corpus
from padicfit.classifier.features import Rows, cells_of, texts_of
from padicfit.classifier.matrices import entry_rows, products, with_values
from padicfit.classifier.predictor import Decisions, Predictor
from padicfit.classifier.preparation import Ledger
from padicfit.classifier.words import words_of
from padicfit.columns.cells import text_of
from padicfit.columns.schema import Inputs, Schema

_MOST = 3  # The words that are given, and the rows.
_NEAREST = 16  # The like rows among which those are chosen.
_LEAST_GAIN, _LEAST_LIKENESS = 0.1, 0.15  # Below these, a word or a row is no reason.
_LEAST_KNOWN = 0.2  # A word with less of its features known only has a few letters in common.
_LEAST_SHARE = 0.25  # A word must give this share of what the strongest gives.
_LIKE_NAME = 0.3  # A likeness to a title or a synonym that is worth giving as a reason.
_LONGEST = 2000  # The characters of a text whose words are weighed.
_QUOTED = 80  # The characters of a row that a reason quotes.


class Explanation(NamedTuple):
    """One prediction, and what speaks for it. ``str`` gives the reason."""

    prediction: object
    confidence: float
    words: list[str]  # Those that raise the prediction most.
    rows: list[int]  # Positions of the most alike training rows that went to it, or else nearest to it.
    reason: str

    def __str__(self) -> str:
        return self.reason


@dataclass(frozen=True)
class Explainer:
    """Explains the decisions of a fit, and quotes its coded inputs if their texts are given."""

    fit: Predictor
    quotes: Sequence[str] | None

    def __call__(
        self, inputs: Inputs, rows: Rows, ensemble: Ensemble, evidence: Evidence, found: Decisions
    ) -> list[Explanation]:
        chosen, ledger = found.choices[:, 0], self.fit.ledger
        linear = next(source for source in ensemble.sources.values() if isinstance(source, Linear))
        words = _deciding_words(inputs, rows, chosen, linear)
        like_rows = _like_rows(rows, chosen, ensemble.corpus, ledger)
        is_like = (evidence.values.get("name", 0) > _LIKE_NAME) & (evidence.candidates == chosen[:, None])
        facts = self.fit.predictions(found), found.confidence, chosen, found.seen, is_like.any(axis=1)
        explanations = []
        for row, (label, confidence, own, same, is_like_name) in enumerate(np.stack(facts, 1, dtype=object)):
            examples, parts = list(like_rows[row])[:_MOST], []
            if words[row]:
                parts.append(f"words: {', '.join(words[row])}")
            if is_like_name:
                parts.append("like its title")
            if found.unchanged[row]:
                parts = ["most codes stay as they were"]
            elif same >= 0:
                examples = [same, *examples]
                parts = [f"the same input as training row {ledger.lines[same]}"]
            elif examples and (like_rows[row][examples[0]] == own or not is_like_name):
                parts.append(self._cited(examples[0], like_rows[row][examples[0]], own))
            elif not parts and self.fit.encoder and confidence:
                parts = ["alike in meaning"]
            positions = [ledger.firsts.item(example) for example in dict.fromkeys(examples)]
            reason = "; ".join(parts) or "no word or training row speaks for it"
            explanations.append(Explanation(label, confidence, words[row], positions, reason))
        return explanations

    def _cited(self, example: int, coded_as: int, chosen: int) -> str:
        """Name a coded input, and its class too if that is not the chosen one."""
        fit = self.fit
        quote = "".join((self.quotes or ())[example : example + 1])
        cited = f"like '{quote}'" if quote else f"like training row {fit.ledger.lines[example]}"
        if coded_as == chosen:
            return cited
        label = fit.style.label(fit.classes.tree, fit.classes.nodes.item(coded_as))
        return f"{cited}, which went to {text_of(label)}"


def quotes_of(inputs: Inputs, schema: Schema) -> list[str]:
    """Return the start and the end of each row as text. Numbers are left out."""
    texts = (" ".join(filter(None, row)) for row in zip(*cells_of(inputs, schema), strict=True))
    half = _QUOTED // 2
    return [text if len(text) <= _QUOTED else f"{text[:half]}…{text[-half:]}" for text in texts]


def _deciding_words(inputs: Inputs, rows: Rows, chosen: Array, linear: Linear) -> list[list[str]]:
    """Return for each row the words that add most to the margins of the balls around its class."""
    layout = linear.corpus.layout
    found = [dict[str, float]() for _ in chosen]
    for view, texts in enumerate(texts_of(inputs, layout.titled)):
        numbers: dict[str, int] = {}
        lines = [dict.fromkeys(line) for line in words_of([text[:_LONGEST] for text in texts])]
        words = [numbers.setdefault(word, len(numbers)) for line in lines for word in line]
        if not (spellings := list(numbers)):
            continue
        alone = layout.vocabularies[view].features(spellings)
        alone.resize(len(spellings), rows.features.shape[1])
        alone.indices += layout.edges[view]
        alone = matrices.scaled(alone, matrices.raised(alone, 2) @ linear.corpus.is_met > _LEAST_KNOWN)
        used = matrices.sparse(list(map(len, lines)), words, 1, len(spellings))
        balls = linear.corpus.classes.around[chosen[entry_rows(used)]]
        cells = balls.indices, used.indices[entry_rows(balls)]
        pairs = matrices.tally(*cells, (balls.shape[1], len(spellings)))
        margins = with_values(pairs, products(linear.weights, alone, pairs)[0])[cells]
        gains = matrices.row_totals(with_values(balls, margins)) * products(rows.features, alone, used)[0]
        for row, word, gain in zip(entry_rows(used).tolist(), words, gains.tolist(), strict=True):
            found[row][spellings[word]] = found[row].get(spellings[word], 0) + gain
    ranked = [sorted(gains, key=gains.__getitem__, reverse=True)[:_MOST] for gains in found]
    return [
        [word for word in best if gains[word] > max(_LEAST_SHARE * gains[best[0]], _LEAST_GAIN)]
        for best, gains in zip(ranked, found, strict=True)
    ]


def _like_rows(rows: Rows, chosen: Array, corpus: Corpus, ledger: Ledger) -> list[dict[int, int]]:
    """Return for each row the most alike coded inputs that went nearest to its class, and where each went."""
    found: list[dict[int, int]] = [{} for _ in chosen]
    if len(coded := corpus.searched):
        alike = corpus.neighbours.nearest(rows.unit, _NEAREST)
        balls = corpus.classes.balls
        pairs = coded.shares[alike.indices][:, : len(balls)].tocoo()
        owners, likeness = entry_rows(alike)[pairs.row], alike.data[pairs.row]
        levels = (balls[pairs.col] == balls[chosen[owners]]).sum(axis=1) * (likeness >= _LEAST_LIKENESS)
        nearest = np.ones(len(chosen), int)
        np.maximum.at(nearest, owners, levels)
        order = np.argsort(-likeness, kind="stable")
        kept = order[(levels == nearest[owners])[order]]
        examples = ledger.find(coded.rows.hashes[alike.indices[pairs.row[kept]]])
        for row, example, coded_as in np.stack([owners[kept], examples, pairs.col[kept]], axis=1).tolist():
            found[row].setdefault(example, coded_as)
    return found
