"""How close predicted labels are to the true ones in a hierarchy. Results are exact fractions.

The predictions may come from any classifier. Paths and prefix codes show their own hierarchy. Ids and bare
names need a ``taxonomy``.
"""

from dataclasses import astuple, dataclass
from fractions import Fraction
from functools import reduce
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import Exact, check_base, whole_option
from padicfit.arithmetic.valuation import INFINITE, total_cost
from padicfit.base.inputs import check_weights
from padicfit.base.report import Answers, Report, aligned
from padicfit.base.scoring import as_score
from padicfit.columns.labels import Located, locate, read_column
from padicfit.errors import CellError
from padicfit.limits import MAX_DEPTH
from padicfit.taxonomy.build import Nodes, arranged
from padicfit.taxonomy.codebook import Codebook
from padicfit.taxonomy.labels import target_column
from padicfit.trees.forest import NO_NODE, path_sums, row_keys, run_starts
from padicfit.trees.medoid import whole_weights

__all__ = ["Scorer", "accuracy_by_level", "mean_padic_loss", "mean_shared_depth"]

_GRAIN = 2**40  # Comparisons take whole weights.
_MOST_LEVELS = 8  # In a table.
_FIGURES = ("loss", "accuracy", "accuracy_by_level")

Scores = tuple[float, float, list[float]]  # Those figures, for one way to predict.


class Comparison(NamedTuple):
    """True and predicted labels, row by row."""

    shared: Array  # Nodes on both paths.
    depth: Array  # Of the true label.
    same: Array
    weight: Array  # Integers.

    @classmethod
    def of_nodes(cls, tree: Codebook, true: Array, predicted: Array, weight: Array) -> Self:
        """Compare nodes of one tree."""
        return cls(tree.shared_depths(true, predicted), tree.depths[true], true == predicted, weight)

    @classmethod
    def of(
        cls, y_true: object, y_pred: object, taxonomy: object = None, sample_weight: object = None
    ) -> Self:
        """Compare labels. A prediction of ``None`` shares nothing with the truth."""
        tree, true, predicted = paired_nodes(y_true, y_pred, taxonomy)
        weight = whole_weights(check_weights(sample_weight, len(true)), len(true))[0]
        return cls.of_nodes(tree, true, predicted, weight)

    def loss(self, base: Exact) -> Fraction:
        """Return the mean of ``base**-shared``, where a right label costs 0."""
        levels = np.where(self.same, INFINITE, self.shared)
        return total_cost(levels, base, self.weight) / int(self.weight.sum())

    def accuracy(self) -> Fraction:
        """Return the share that is exactly right."""
        return Fraction(int(self.weight[self.same].sum()), int(self.weight.sum()))

    def accuracy_by_level(self) -> list[Fraction]:
        """Return the share that is right down to each level, of the rows whose truth is that deep."""
        reached = np.zeros((2, self.depth.max() + 1), self.weight.dtype)
        np.add.at(reached[0], self.shared, self.weight)
        np.add.at(reached[1], self.depth, self.weight)
        right, asked = np.cumsum(reached[:, ::-1], axis=1)[:, -2::-1].tolist()
        return [Fraction(part, whole) for part, whole in zip(right, asked, strict=True) if whole]

    def mean_shared(self) -> Fraction:
        """Return the mean number of nodes on both paths."""
        return Fraction(int(self.weight.astype(object) @ self.shared.astype(object)), int(self.weight.sum()))

    def scores(self) -> Scores:
        """Return the figures to show, with the loss at base 2."""
        return float(self.loss(2)), float(self.accuracy()), list(map(float, self.accuracy_by_level()))


def paired_nodes(y_true: object, y_pred: object, taxonomy: object) -> tuple[Codebook, Array, Array]:
    """Return a tree that has all the labels, and their nodes. A prediction of ``None`` gets ``NO_NODE``."""
    true, predicted = target_column(y_true, "y_true")[0], target_column(y_pred, "y_pred")[0]
    if len(true) != len(predicted) or not true:
        raise ValueError(f"y_true has {len(true)} rows and y_pred {len(predicted)}; they must pair up")
    unsure = [label is None or (isinstance(label, tuple) and not any(label)) for label in predicted]
    predicted = [true[row] if unsure[row] else label for row, label in enumerate(predicted)]
    if isinstance(tree := getattr(taxonomy, "codebook", taxonomy), Codebook):
        if isinstance(true[0], Real) and isinstance(predicted[0], Real):
            sides = [locate([*true, *predicted], tree, "y_true")]  # Both then get the same lost zeros back.
        else:
            sides = [locate(true, tree, "y_true", asks=True), locate(predicted, tree, "y_pred")]
        tree, nodes = _grown(tree, sides)
    else:
        try:
            tree, nodes, _ = read_column([*true, *predicted], taxonomy, "y_true")
        except CellError as error:
            side, row = divmod(error.row, len(true))
            raise CellError(("y_true", "y_pred")[side], row, error.problem) from None
    return tree, nodes[: len(true)], np.where(unsure, NO_NODE, nodes[len(true) :])


def mean_padic_loss(
    y_true: object, y_pred: object, *, taxonomy: object = None, base: object = 2, sample_weight: object = None
) -> Fraction:
    """Return the mean p-adic loss: ``base**-k`` for a wrong label that shares k nodes with the true one.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        Labels: codes, paths, ids or names. A prediction of ``None`` costs 1.
    taxonomy : Taxonomy or str, optional
        The hierarchy, which the labels may go beyond; or how to read one from the labels, such as
        ``"codes"``, ``"names"`` or a separator. By default the labels decide.
    base : rational above 1, default=2
    sample_weight : array-like of shape (n_samples,), optional

    Returns
    -------
    Fraction
        From 0, where every label is right, to 1, where every label is wrong from the top.

    Examples
    --------
    >>> mean_padic_loss(["a > b", "a > b", "c"], ["a > b", "a > x", "a"])
    Fraction(1, 2)
    """
    scale = check_base(base, getattr(taxonomy, "p", 2))
    return Comparison.of(y_true, y_pred, taxonomy, sample_weight).loss(scale)


def accuracy_by_level(
    y_true: object, y_pred: object, *, taxonomy: object = None, sample_weight: object = None
) -> list[Fraction]:
    """Return the share of predictions that are right down to each level of the hierarchy.

    Parameters
    ----------
    y_true, y_pred, taxonomy, sample_weight
        As in ``mean_padic_loss``.

    Returns
    -------
    list of Fraction
        For levels 1, 2 and so on. Each counts only the rows whose true label is that deep.

    Examples
    --------
    >>> [str(share) for share in accuracy_by_level(["a > b", "a > b", "c"], ["a > b", "a > x", "a"])]
    ['2/3', '1/2']
    """
    return Comparison.of(y_true, y_pred, taxonomy, sample_weight).accuracy_by_level()


def mean_shared_depth(
    y_true: object, y_pred: object, *, taxonomy: object = None, sample_weight: object = None
) -> Fraction:
    """Return the mean number of nodes that the true and the predicted path have in common.

    Parameters
    ----------
    y_true, y_pred, taxonomy, sample_weight
        As in ``mean_padic_loss``.

    Returns
    -------
    Fraction

    Examples
    --------
    >>> mean_shared_depth(["a > b", "a > b", "c"], ["a > b", "a > x", "a"])
    Fraction(1, 1)
    """
    return Comparison.of(y_true, y_pred, taxonomy, sample_weight).mean_shared()


@dataclass(frozen=True)
class Scorer:
    """A metric as scikit-learn's ``scoring``, for any classifier. Greater is better.

    It takes ``sample_weight`` wherever scikit-learn passes it, and asks for it under metadata routing.

    Parameters
    ----------
    metric : {"loss", "accuracy", "shared_depth"}, default="loss"
        Minus the mean loss at ``base``, the accuracy at ``level``, or the mean shared depth.
    base : rational above 1, default=2
    level : int, default=1
    taxonomy : Taxonomy or str, optional
        As in ``mean_padic_loss``. The default is the estimator's own ``y_taxonomy``, if it has one.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> X, y = [[0], [1], [2], [3]], ["A00.1", "A00.1", "A00.2", "B11.1"]
    >>> Scorer("accuracy", taxonomy="codes")(DummyClassifier().fit(X, y), X, y)
    0.75
    """

    metric: str = "loss"
    base: object = 2
    level: int = 1
    taxonomy: object = None

    def __post_init__(self) -> None:
        if self.metric not in ("loss", "accuracy", "shared_depth"):
            raise ValueError(f"metric must be 'loss', 'accuracy' or 'shared_depth', got {self.metric!r}")
        whole_option("level", self.level, 1, MAX_DEPTH)
        check_base(self.base, 2)

    def __call__(self, estimator: Any, X: object, y: object, sample_weight: object = None) -> float:
        """Score a fitted estimator's predictions for X against y."""
        final = getattr(estimator, "best_estimator_", estimator)
        final = final[-1] if hasattr(final, "steps") else final
        taxonomy = getattr(final, "y_taxonomy", None) if self.taxonomy is None else self.taxonomy
        rows = Comparison.of(y, estimator.predict(X), taxonomy, sample_weight)
        if self.metric == "loss":
            return as_score(rows.loss(check_base(self.base, 2)))
        if self.metric == "shared_depth":
            return float(rows.mean_shared())
        if self.level > len(shares := rows.accuracy_by_level()):
            raise ValueError(f"no true label reaches level {self.level}")
        return float(shares[self.level - 1])

    def get_metadata_routing(self) -> object:
        """Ask scikit-learn's metadata routing for ``sample_weight``."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def _accept_sample_weight(self) -> bool:
        """Without routing, scikit-learn calls this on every scorer in a dict, and has no public way."""
        return True


def _grown(tree: Codebook, sides: list[Located]) -> tuple[Codebook, Array]:
    """Add to a tree the names by which labels go beyond it; also return the node of every row."""
    added: dict[tuple[int, str], int] = {}

    def child(node: int, name: str) -> int:
        return added.setdefault((node, name), len(tree) + len(added))

    ends = [np.array([reduce(child, names, node) for node, names, _ in side.places]) for side in sides]
    nodes = np.concatenate([end[side.position] for end, side in zip(ends, sides, strict=True)])
    if not added:
        return tree, nodes
    parents, names = zip(*added, strict=True)
    grown, places = arranged(Nodes([*tree.parents, *parents], [*tree.names, *names]))
    return Codebook(grown), places[nodes]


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
        model, rival = (Comparison.of_nodes(tree, true, x, whole).scores() for x in (predicted, constant))
        return cls(len(true), *model, *rival)


def held_out_lines(found: HeldOut | None) -> list[str]:
    """Show the estimates beside those of the best constant."""
    if found is None:
        return ["No rows were held out, so nothing here says how good the model is; see padicfit evaluate."]
    figures = astuple(found)
    scores = {"this model": figures[1:4], "a constant": figures[4:]}
    lines = _table(f"On {found.rows:,} held-out rows", scores)
    return lines if found.rows >= 100 else [*lines, "So few rows give only a rough estimate."]


def score_labels(found: Answers, rows: Comparison) -> Report:
    """Report the comparison of a model's answers with the truth, for ``padicfit evaluate``."""
    scores = {"this model": rows.scores()}
    inputs = np.unique(row_keys([column.labels[1] for column in found.X.columns]), return_inverse=True)[1]
    fields = {"rows": len(inputs), **dict(zip(_FIGURES, scores["this model"], strict=True)), "by_input": None}
    # Of the targets that one input is mapped to, any is a right answer.
    if len(set(zip(inputs.tolist(), found.true.tolist(), strict=True))) > inputs.max() + 1:
        order = np.lexsort((-rows.shared, ~rows.same, inputs))
        nearest = order[run_starts(inputs[order])]
        by_input = Comparison(*(part[nearest] for part in rows)).scores()
        scores["by input, to its nearest target"] = by_input
        fields["by_input"] = dict(zip(_FIGURES, by_input, strict=True))
    return Report(_table(f"On {len(inputs):,} rows", scores), fields, list(found.notes))


def _table(heading: str, rows: dict[str, Scores]) -> list[str]:
    depth = max(len(levels) for *_, levels in rows.values())
    shown = range(min(depth, _MOST_LEVELS) if depth > 1 else 0)
    cells = [
        [name, f"{loss:.4f}", f"{right:.1%}", *(f"{levels[k]:.1%}" for k in shown)]
        for name, (loss, right, levels) in rows.items()
    ]
    return aligned([[heading, "loss", "exact", *(f"level {k + 1}" for k in shown)], *cells])
