"""How well a fit does on rows that it did not learn from."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import Exact
from padicfit.classifier.matrices import Sparse, row_totals
from padicfit.classifier.targets import Targets
from padicfit.classifier.training import Trial
from padicfit.metrics import Comparison
from padicfit.taxonomy.codebook import Codebook

_GRAIN = 2**40  # Comparisons take whole weights.


@dataclass(frozen=True)
class HeldOut:
    """Estimates from training rows, each predicted by a model that had not seen it.

    An input that is mapped to several targets counts once, and the nearest of them counts as its truth.

    Attributes
    ----------
    rows : int
        How many rows the estimates rest on.
    loss, accuracy : float
        The mean p-adic loss, and the share of predictions that are exactly right.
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
    def of(cls, tree: Codebook, true: Array, predicted: Array, weight: Array, rows: int, base: Exact) -> Self:
        """Sum up the true and the predicted nodes of held-out rows."""
        nodes, position = np.unique(true, return_inverse=True)
        shares = np.bincount(position, weight)[None] / weight.sum()
        constant = nodes[Targets(tree, nodes).medoids(np.arange(len(nodes))[None], shares, base)]
        whole = np.ceil(weight / weight.sum() * _GRAIN).astype(np.int64)
        figures: list[Any] = []
        for guess in (predicted, constant.repeat(len(true))):
            found = Comparison.of_nodes(tree, true, guess, whole)
            figures += [
                float(found.loss(base)),
                float(found.accuracy()),
                [*map(float, found.accuracy_by_level())],
            ]
        return cls(rows, *figures)


def estimate(trial: Trial, tallies: Sparse, counts: Sparse, targets: Targets, base: Exact) -> HeldOut:
    """Combine the trial on new inputs with the inputs that repeat, each row predicted by its repeats.

    ``tallies`` and ``counts`` have the weight and the number of rows of each input and class.
    """
    repeats = row_totals(counts, np.maximum) > 1
    typical, new = row_totals(tallies, np.maximum).astype(float), ~repeats[trial.rows]
    weight = typical[trial.rows[new]]
    weight *= typical[~repeats].sum() / max(weight.sum(), 1e-30)  # The trial may be on a sample.
    parts = zip(
        (trial.true[new], trial.predicted[new], weight),
        _left_out(tallies[repeats], counts[repeats]),
        strict=True,
    )
    true, predicted, weight = map(np.concatenate, parts)
    rows = int(new.sum() + counts[repeats].sum())
    return HeldOut.of(targets.tree, targets.nodes[true], targets.nodes[predicted], weight, rows, base)


def _left_out(tallies: Sparse, counts: Sparse) -> tuple[Array, Array, Array]:
    """For each input and class: the class, the input's commonest without one such row, and the weight."""
    owners = np.repeat(np.arange(tallies.shape[0]), np.diff(tallies.indptr))
    ranked = np.lexsort((-tallies.data, owners))
    first = ranked[tallies.indptr[owners]]
    second = ranked[np.minimum(tallies.indptr[owners] + 1, tallies.indptr[owners + 1] - 1)]
    beaten = (first == np.arange(len(owners))) & (tallies.data * (1 - 1 / counts.data) < tallies.data[second])
    return tallies.indices, tallies.indices[np.where(beaten, second, first)], tallies.data
