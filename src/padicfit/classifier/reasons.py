"""The grounds of a prediction, in words."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from padicfit.classifier.features import cells_of
from padicfit.classifier.judge import Judge, Verdicts
from padicfit.columns.cells import text_of
from padicfit.columns.schema import Inputs, Schema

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


def explanations(fit: Judge, found: Verdicts, quotes: Sequence[str] | None) -> Iterator[Explanation]:
    """Explain verdicts, and quote the coded inputs if their texts are given."""
    hashes = np.array([key for grounds in found.grounds for key, _ in grounds.examples], np.uint64)
    numbers = dict(zip(hashes.tolist(), fit.ledger.find(hashes).tolist(), strict=True))
    columns = fit.predictions(found), found.confidence, found.choices[:, 0], found.seen, found.unchanged
    for grounds, *row in zip(found.grounds, *(column.tolist() for column in columns), strict=True):
        label, confidence, chosen, same, unchanged = row
        examples, parts = [numbers[key] for key, _ in grounds.examples], []
        if grounds.words:
            parts.append(f"words: {', '.join(grounds.words)}")
        if grounds.is_like_name:
            parts.append("like its title")
        if unchanged:
            parts = ["most codes stay as they were"]
        elif same >= 0:
            examples, parts = [same, *examples], [f"the same input as training row {fit.ledger.lines[same]}"]
        elif examples and ((other := grounds.examples[0][1]) == chosen or not grounds.is_like_name):
            quote = "".join((quotes or ())[examples[0] : examples[0] + 1])
            parts.append(f"like '{quote}'" if quote else f"like training row {fit.ledger.lines[examples[0]]}")
            if other != chosen:
                node = fit.classes.nodes.item(other)
                parts[-1] += f", which went to {text_of(fit.style.label(fit.classes.tree, node))}"
        elif not parts:
            parts = [
                "alike in meaning" if fit.encoder and confidence else "no word or training row speaks for it"
            ]
        rows = [fit.ledger.firsts.item(example) for example in dict.fromkeys(examples)]
        yield Explanation(label, confidence, grounds.words, rows, "; ".join(parts))


def quotes_of(inputs: Inputs, schema: Schema) -> list[str]:
    """Return the start and the end of each row as text. Numbers are left out."""
    texts, half = (
        (" ".join(filter(None, row)) for row in zip(*cells_of(inputs, schema), strict=True)),
        _QUOTED // 2,
    )
    return [text if len(text) <= _QUOTED else f"{text[:half]}…{text[-half:]}" for text in texts]
