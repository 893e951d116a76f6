"""How well a model of labels does on rows that it did not learn from, and how that is shown."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.base.report import Answers, Report, aligned
from padicfit.base.tables import positions
from padicfit.metrics import Comparison
from padicfit.taxonomy.codebook import Codebook
from padicfit.trees.forest import path_sums

_GRAIN = 2**40  # Comparisons take whole weights.
_MOST_LEVELS = 8  # In a table.
_FIGURES = ("loss", "accuracy", "accuracy_by_level")

Scores = tuple[float, float, list[float]]  # Those figures, for one way to predict.


@dataclass(frozen=True)
class HeldOut:
    """Estimates for new inputs, from training rows that were each predicted by a model without them.

    Attributes
    ----------
    rows : int
        How many rows the estimates rest on.
    loss, accuracy : float
        The mean p-adic loss at base 2, and the share of predictions that are exactly right.
    accuracy_by_level : list of float
        The share that is right down to each level.
    constant_loss, constant_accuracy, constant_accuracy_by_level
        The same for the best constant prediction.
    """

    rows: int
    loss: float
    accuracy: float
    accuracy_by_level: list[float]
    constant_loss: float
    constant_accuracy: float
    constant_accuracy_by_level: list[float]

    @classmethod
    def of(cls, tree: Codebook, true: Array, predicted: Array, weight: Array) -> Self:
        """Sum up the true and the predicted nodes of held-out rows."""
        shares = (weight / weight.max()).astype(float)
        shares /= shares.sum()
        # A constant saves 2**-depth on each row under each node of its path, and as much on its own rows.
        own, saved = np.bincount(true, shares, len(tree)), 0.5**tree.depths
        before = np.append(0, np.cumsum(own))
        gains = path_sums(tree.parents, saved * (before[tree.ends[:-1]] - before[:-1])) + saved * own
        constant, whole = np.full(len(true), gains.argmax()), np.ceil(shares * _GRAIN).astype(np.int64)
        model, rival = (_scores(Comparison.of_nodes(tree, true, x, whole)) for x in (predicted, constant))
        return cls(len(true), *model, *rival)


def held_out_lines(found: HeldOut | None) -> list[str]:
    """Show the estimates beside those of the best constant."""
    if found is None:
        return ["No rows were held out, so nothing here says how good the model is; see padicfit evaluate."]
    model = found.loss, found.accuracy, found.accuracy_by_level
    constant = found.constant_loss, found.constant_accuracy, found.constant_accuracy_by_level
    lines = _table(f"On {found.rows:,} held-out rows", {"this model": model, "a constant": constant})
    if found.rows < 100:
        lines.append("So few rows give only a rough estimate.")
    return lines


def score_labels(found: Answers, rows: Comparison) -> Report:
    """Report the comparison of a model's answers with the truth, for ``padicfit evaluate``."""
    scores = {"this model": _scores(rows)}
    inputs = equal_rows([found.X.labels(j)[1] for j in positions(found.X)])[1]
    fields = {"rows": len(inputs), **dict(zip(_FIGURES, scores["this model"], strict=True)), "by_input": None}
    # Of the targets that one input is mapped to, any is a right answer.
    if len(set(zip(inputs.tolist(), found.true.tolist(), strict=True))) > inputs.max() + 1:
        order = np.lexsort((-rows.shared, ~rows.same, inputs))
        nearest = order[np.diff(inputs[order], prepend=-1) > 0]
        scores["by input, to its nearest target"] = by_input = _scores(
            Comparison(*(x[nearest] for x in rows))
        )
        fields["by_input"] = dict(zip(_FIGURES, by_input, strict=True))
    return Report(_table(f"On {len(inputs):,} rows", scores), fields, list(found.notes))


def equal_rows(columns: list[Array]) -> tuple[Array, Array]:
    """Return the first of each set of equal rows, and which of those each row equals."""
    position = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        key = position * (column.max() + 1) + column
        _, firsts, position = np.unique(key, return_index=True, return_inverse=True)
    return firsts, position


def _scores(rows: Comparison) -> Scores:
    return float(rows.loss(2)), float(rows.accuracy()), list(map(float, rows.accuracy_by_level()))


def _table(heading: str, rows: dict[str, Scores]) -> list[str]:
    depth = max(len(levels) for *_, levels in rows.values())
    shown = range(min(depth, _MOST_LEVELS) if depth > 1 else 0)
    cells = [
        [name, f"{loss:.4f}", f"{right:.1%}", *(f"{levels[k]:.1%}" for k in shown)]
        for name, (loss, right, levels) in rows.items()
    ]
    return aligned([[heading, "loss", "exact", *(f"level {k + 1}" for k in shown)], *cells])
