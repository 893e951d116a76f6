"""The words, and the training rows, that speak for a class."""

from typing import NamedTuple, Self

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.classifier import matrices
from padicfit.classifier.evidence.linear import Linear
from padicfit.classifier.examples import Lesson
from padicfit.classifier.features import Rows, texts_of
from padicfit.classifier.matrices import entry_rows, products, with_values
from padicfit.classifier.panel import Hearing, Panel
from padicfit.classifier.words import words_of
from padicfit.columns.schema import Inputs

_MOST = 3  # The words that are given, and the rows.
_NEAREST = 16  # The like rows among which those are chosen.
_LEAST_GAIN, _LEAST_LIKENESS = 0.1, 0.15  # Below these, a word or a row is no reason.
_LEAST_KNOWN = 0.2  # A word with less of its features known only has a few letters in common.
_LEAST_SHARE = 0.25  # A word must give this share of what the strongest gives.
_LIKE_NAME = 0.3  # A likeness to a title or a synonym that is worth giving as a reason.
_LONGEST = 2000  # The characters of a text whose words are weighed.


class Grounds(NamedTuple):
    """What speaks for one row's class."""

    words: list[str]
    is_like_name: bool
    examples: list[tuple[int, int]]  # The hash of each like input, and its class.

    @classmethod
    def of(cls, inputs: Inputs, rows: Rows, chosen: Array, hearing: Hearing, panel: Panel) -> list[Self]:
        """Find the grounds for each row's chosen class."""
        linear = next(source for source in panel.sources.values() if isinstance(source, Linear))
        is_like = (hearing.evidence.get("name", 0) > _LIKE_NAME) & (hearing.candidates == chosen[:, None])
        words = _deciding_words(inputs, rows, chosen, linear)
        return list(map(cls, words, is_like.any(axis=1).tolist(), _like_rows(rows, chosen, panel.lesson)))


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
        alone = matrices.scaled(alone, matrices.raised(alone, 2) @ linear.lesson.is_met > _LEAST_KNOWN)
        used = matrices.sparse(list(map(len, lines)), words, 1, len(spellings))
        balls = linear.lesson.classes.around[chosen[entry_rows(used)]]
        cells = balls.indices, used.indices[entry_rows(balls)]
        pairs = matrices.tally(*cells, (balls.shape[1], len(spellings)))
        margins = with_values(pairs, products(linear.weights, alone, pairs))[cells]
        gains = matrices.row_totals(with_values(balls, margins)) * products(rows.features, alone, used)
        for row, word, gain in zip(entry_rows(used).tolist(), words, gains.tolist(), strict=True):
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
        alike, balls = coded.index.nearest(rows.unit, _NEAREST), lesson.classes.balls
        pairs = coded.shares[alike.indices][:, : len(balls)].tocoo()
        owners, likeness = entry_rows(alike)[pairs.row], alike.data[pairs.row]
        levels = (balls[pairs.col] == balls[chosen[owners]]).sum(axis=1) * (likeness >= _LEAST_LIKENESS)
        nearest = np.ones(len(chosen), int)
        np.maximum.at(nearest, owners, levels)
        order = np.argsort(-likeness, kind="stable")
        kept = order[(levels == nearest[owners])[order]]
        columns = owners[kept], coded.rows.hashes[alike.indices[pairs.row[kept]]], pairs.col[kept]
        for row, key, other in zip(*(column.tolist() for column in columns), strict=True):
            found[row].setdefault(key, other)
    return [list(examples.items())[:_MOST] for examples in found]
