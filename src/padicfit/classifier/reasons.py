"""Why a class was predicted: the words, and the training rows, that speak for it."""

from typing import Any, NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.classifier.columns import Inputs
from padicfit.classifier.encoding import Encoder
from padicfit.classifier.evidence import Knowledge
from padicfit.classifier.matrices import Sparse, pairing, products
from padicfit.classifier.targets import Targets
from padicfit.classifier.words import words_of

_MOST = 3  # words, and rows
_LEAST_GAIN, _LEAST_LIKENESS = 0.1, 0.08  # Below these, a word or a row is no reason.
_LEAST_SHARE = 0.25  # of what the strongest word gives


class Explanation(NamedTuple):
    """One prediction, and what speaks for it. ``str`` gives the reason."""

    prediction: Any
    confidence: float
    words: list[str]  # Those that raise the prediction most.
    rows: list[int]  # Positions of the most alike training rows that went to it, or else nearest to it.
    reason: str

    def __str__(self) -> str:
        return self.reason


def deciding_words(
    inputs: Inputs, features: Sparse, classes: Array, encoder: Encoder, knowledge: Knowledge
) -> list[list[str]]:
    """Return for each row the words that add most to the scores of the balls around its class."""
    found: list[dict[str, float]] = [{} for _ in classes]
    start = 0
    for view, texts in enumerate(encoder.texts(inputs)):
        numbers: dict[str, int] = {}
        lines = [dict.fromkeys(line) for line in words_of(texts)]
        words = np.array(
            [numbers.setdefault(word, len(numbers)) for line in lines for word in line], np.int64
        )
        rows, names = np.repeat(np.arange(len(lines)), list(map(len, lines))), list(numbers)
        vocabulary = encoder.vocabularies[view]
        if names:
            alone = vocabulary.features(names)
            alone.resize(len(names), features.shape[1])
            alone.indices += start
            on_paths = pairing(encoder.targets.balls[classes[rows]], words[:, None])
            scores = on_paths(knowledge.weights, alone).sum(axis=1)
            gains = scores * products(features, alone, rows, words)
            for row, word, gain in zip(rows.tolist(), words.tolist(), gains.tolist(), strict=True):
                found[row][names[word]] = found[row].get(names[word], 0) + gain
        start += len(vocabulary.terms)
    ranked = [sorted(gains, key=gains.__getitem__, reverse=True)[:_MOST] for gains in found]
    return [
        [word for word in best if gains[word] > max(_LEAST_SHARE * gains[best[0]], _LEAST_GAIN)]
        for best, gains in zip(ranked, found, strict=True)
    ]


def deciding_examples(
    neighbours: Sparse, classes: Array, targets: Targets, went: Sparse
) -> list[list[tuple[int, int]]]:
    """Return for each row its most alike examples that went nearest to its class, and where each went.

    ``went`` has the classes of the examples that are training rows, and not titles.
    """
    neighbours, balls = neighbours[:, : went.shape[0]], targets.balls
    rows = np.repeat(np.arange(len(classes)), np.diff(neighbours.indptr))
    pairs = went[neighbours.indices].tocoo()
    rows, examples, alike = rows[pairs.row], neighbours.indices[pairs.row], neighbours.data[pairs.row]
    levels, nearest = (balls[pairs.col] == balls[classes[rows]]).sum(axis=1), np.ones(len(classes), int)
    levels[alike < _LEAST_LIKENESS] = 0
    np.maximum.at(nearest, rows, levels)
    kept = np.flatnonzero(levels == nearest[rows])
    found: list[dict[int, int]] = [{} for _ in classes]
    for k in kept[np.argsort(-alike[kept], kind="stable")].tolist():
        found[rows[k]].setdefault(int(examples[k]), int(pairs.col[k]))
    return [list(chosen.items())[:_MOST] for chosen in found]
