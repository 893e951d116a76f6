"""How close predicted labels are to the true ones in a hierarchy. Results are exact fractions.

Labels take any form that ``TaxonomyRegressor`` takes. Ids and bare names need their ``taxonomy``; paths do
not, and may go beyond it.
"""

from dataclasses import dataclass
from fractions import Fraction
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import whole_option
from padicfit.arithmetic.primes import check_base
from padicfit.arithmetic.valuation import INFINITE, total_cost
from padicfit.base.inputs import check_weights
from padicfit.base.scoring import as_score
from padicfit.limits import MAX_DEPTH
from padicfit.taxonomy.columns import locate, nodes_of, target_column
from padicfit.taxonomy.labels import CellError
from padicfit.taxonomy.tree import Taxonomy
from padicfit.trees.medoid import whole_weights

__all__ = ["Scorer", "accuracy_by_level", "mean_padic_loss", "mean_shared_depth"]


class _Comparison(NamedTuple):
    shared: Array  # Nodes on both paths.
    depth: Array  # Of the true label.
    same: Array
    weight: Array


def mean_padic_loss(
    y_true: Any, y_pred: Any, *, taxonomy: Taxonomy | None = None, base: Any = 2, sample_weight: Any = None
) -> Fraction:
    """Return the mean of ``base**-shared_depth``, where a right label costs 0.

    >>> mean_padic_loss(["a > b", "a > b", "c"], ["a > b", "a > x", "a"])
    Fraction(1, 2)
    """
    rows = _compare(y_true, y_pred, taxonomy, sample_weight)
    levels = np.where(rows.same, INFINITE, rows.shared)
    return total_cost(levels, check_base(base, taxonomy.p if taxonomy else 2), rows.weight) / int(
        rows.weight.sum()
    )


def accuracy_by_level(
    y_true: Any, y_pred: Any, *, taxonomy: Taxonomy | None = None, sample_weight: Any = None
) -> list[Fraction]:
    """Return, for levels 1, 2, ..., the share predicted right so far of the rows whose truth is that deep.

    >>> [str(share) for share in accuracy_by_level(["a > b", "a > b", "c"], ["a > b", "a > x", "a"])]
    ['2/3', '1/2']
    """
    rows = _compare(y_true, y_pred, taxonomy, sample_weight)
    reached = np.zeros((2, rows.depth.max() + 1), rows.weight.dtype)
    np.add.at(reached[0], rows.shared, rows.weight)
    np.add.at(reached[1], rows.depth, rows.weight)
    right, asked = np.cumsum(reached[:, ::-1], axis=1)[:, -2::-1].tolist()
    return [Fraction(part, whole) for part, whole in zip(right, asked, strict=True) if whole]


def mean_shared_depth(
    y_true: Any, y_pred: Any, *, taxonomy: Taxonomy | None = None, sample_weight: Any = None
) -> Fraction:
    """Return the mean number of nodes that the true and the predicted path have in common.

    >>> mean_shared_depth(["a > b", "a > b", "c"], ["a > b", "a > x", "a"])
    Fraction(1, 1)
    """
    rows = _compare(y_true, y_pred, taxonomy, sample_weight)
    return Fraction(int(rows.weight.astype(object) @ rows.shared.astype(object)), int(rows.weight.sum()))


@dataclass(frozen=True)
class Scorer:
    """A metric as scikit-learn's ``scoring``, greater being better. It uses the estimator's target taxonomy.

    Parameters
    ----------
    metric : {"loss", "accuracy", "shared_depth"}, default="loss"
        Minus the mean loss at ``base``, the accuracy at ``level``, or the mean shared depth.
    """

    metric: str = "loss"
    base: Any = 2
    level: int = 1

    def __post_init__(self) -> None:
        if self.metric not in ("loss", "accuracy", "shared_depth"):
            raise ValueError(f"metric must be 'loss', 'accuracy' or 'shared_depth', got {self.metric!r}")
        whole_option("level", self.level, 1, MAX_DEPTH)
        check_base(self.base, 2)

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        final = getattr(estimator, "best_estimator_", estimator)
        final = final[-1] if hasattr(final, "steps") else final
        options = {"taxonomy": getattr(final, "y_taxonomy", None), "sample_weight": sample_weight}
        predicted = estimator.predict(X)
        if self.metric == "loss":
            return as_score(mean_padic_loss(y, predicted, base=self.base, **options))
        if self.metric == "shared_depth":
            return float(mean_shared_depth(y, predicted, **options))
        shares = accuracy_by_level(y, predicted, **options)
        if self.level > len(shares):
            raise ValueError(f"no true label reaches level {self.level}")
        return float(shares[self.level - 1])


def _compare(y_true: Any, y_pred: Any, taxonomy: Taxonomy | None, sample_weight: Any) -> _Comparison:
    true, predicted = target_column(y_true, "y_true")[0], target_column(y_pred, "y_pred")[0]
    if len(true) != len(predicted) or not true:
        raise ValueError(
            f"y_true and y_pred must have the same rows, at least one; got {len(true)} and {len(predicted)}"
        )
    weight = whole_weights(check_weights(sample_weight, len(true)), len(true))[0]
    if taxonomy is None:
        try:
            taxonomy, nodes, _ = nodes_of(true + predicted, None, "y_true")
        except CellError as error:
            side, row = divmod(error.row, len(true))
            raise CellError(("y_true", "y_pred")[side], row, error.problem) from None
        a, b = np.split(nodes, 2)
        return _Comparison(taxonomy.shared_depths(a, b), taxonomy.depths[a], a == b, weight)
    left, right = locate(true, taxonomy, "y_true"), locate(predicted, taxonomy, "y_pred")
    a, b = left.nodes, right.nodes
    shared, same = taxonomy.shared_depths(a, b), (a == b) & left.known & right.known
    for row in np.flatnonzero((a == b) & ~left.known & ~right.known).tolist():
        ours, theirs = (list(side.places[side.position[row]].unknown) for side in (left, right))
        shared[row] += sum(takewhile(bool, map(str.__eq__, ours, theirs)))
        same[row] = ours == theirs
    beyond = np.array([len(place.unknown) for place in left.places])[left.position]
    return _Comparison(shared, np.append(taxonomy.depths, 0)[a] + beyond, same, weight)
