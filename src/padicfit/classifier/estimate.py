"""How well a fit does on rows that it did not learn from."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.classifier.targets import Targets
from padicfit.metrics import Comparison
from padicfit.taxonomy.codebook import Codebook

_GRAIN = 2**40  # Comparisons take whole weights.


@dataclass(frozen=True)
class HeldOut:
    """Estimates for new inputs, from training rows that were each predicted by a model without them.

    The classifier holds out the rows with the same input together, and counts them once.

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
        nodes, position = np.unique(true, return_inverse=True)
        shares = np.bincount(position, weight)[None] / weight.sum()
        constant = nodes[Targets(tree, nodes).medoids(np.arange(len(nodes))[None], shares, 2)]
        whole = np.ceil(weight / weight.sum() * _GRAIN).astype(np.int64)
        figures: list[Any] = []
        for guess in (predicted, constant.repeat(len(true))):
            found = Comparison.of_nodes(tree, true, guess, whole)
            figures += [
                float(found.loss(2)),
                float(found.accuracy()),
                [*map(float, found.accuracy_by_level())],
            ]
        return cls(len(true), *figures)
