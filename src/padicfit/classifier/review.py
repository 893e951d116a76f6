"""Review a half-coded table: which codes are likely wrong, and which blanks need no check."""

from dataclasses import dataclass, field
from numbers import Real

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.base.options import seed_of
from padicfit.classifier import matrices
from padicfit.classifier.decision import Chances
from padicfit.classifier.ensemble import Ensemble
from padicfit.classifier.features import row_hashes
from padicfit.classifier.predictor import Decisions, Explain, Fold, Predictor
from padicfit.classifier.preparation import row_weights
from padicfit.classifier.training import folds_of
from padicfit.columns.schema import Inputs
from padicfit.columns.target import Target
from padicfit.trees.forest import NO_NODE

_SLIPS = 0.05  # The share of codes that is assumed to be wrong before the model is asked.
_STRAYS = 0.1  # The part of its doubt that the model spreads over the classes around its candidates.
_SURE = 1.3  # The standard errors by which held-out rows must bear out an accuracy.


@dataclass(frozen=True, eq=False)
class Review:
    """What ``TaxonomyClassifier.review`` finds. Each array has an item for each row.

    Attributes
    ----------
    suspicion : array of float
        For a coded row, the chance that its code is wrong times the p-adic cost if it is. NaN for a blank.
    suspect : array of bool
        Whether the code seems likelier wrong than right, however near the miss.
    confidence : array of float
        The chance that the model's prediction is right. A coded row is judged by a model that lacks it.
    expected_accuracy : float or None
        The share of the blank rows that is expected to be right. ``None`` if there are none.
    accepted : array of bool, or None
        The blanks that need no check at the accuracy asked for. ``None`` if too few rows are coded to tell.
    """

    suspicion: Array
    suspect: Array
    confidence: Array
    expected_accuracy: float | None
    accepted: Array | None
    decisions: Decisions = field(repr=False)


def review(
    fit: Predictor,
    inputs: Inputs,
    target: Target,
    weights: object,
    accept: float | None,
    explain: Explain | None,
) -> Review:
    """Review rows that have these labels."""
    if accept is not None and not (isinstance(accept, Real) and 0 < accept < 1):
        raise ValueError(f"accept must be a share between 0 and 1, such as 0.95; got {accept!r}")
    is_coded = target.nodes != NO_NODE
    own = np.where(target.partial, -1, fit.classes.number_of(target.nodes))
    votes = row_weights(weights, len(inputs)) / fit.ledger.unit * (own >= 0)
    tallies = matrices.of_lists(own[:, None], votes[:, None], len(fit.classes))
    decisions = _unseen_decisions(fit, inputs, is_coded, tallies, explain)
    judged = is_coded & (decisions.outlook > 0)
    waiting = ~is_coded & ~inputs.blank
    wrong, cost = np.where(is_coded, 0, np.full((2, len(inputs)), np.nan))
    chances = Chances(decisions.choices, decisions.chances).take(judged)
    wrong[judged], cost[judged] = _slips(chances, target.nodes[judged], own[judged] < 0, fit)
    exact = decisions.exact_chance
    expected = float(decisions.outlook[waiting].mean()) if waiting.any() else None
    accepted = None if accept is None else accepted_rows(exact * waiting, fit.trained.outcomes, accept)
    return Review(wrong * cost, wrong > 0.5, decisions.confidence, expected, accepted, decisions)


def _unseen_decisions(
    fit: Predictor, inputs: Inputs, is_coded: Array, tallies: matrices.Sparse, explain: Explain | None
) -> Decisions:
    """Decide blank and new rows by the model, and each other row by an ensemble that has not learnt it."""
    numbers = np.where(is_coded, fit.ledger.find(row_hashes(inputs, fit.schema)), -1)
    corpus = fit.corpus
    options = fit.options
    groups = [np.flatnonzero(numbers < 0)]
    found = [fit.decisions(inputs.take(groups[0]), None, explain)] if len(groups[0]) else []
    learnt = fit.ledger.find(corpus.coded.rows.hashes)
    for fold in folds_of(np.unique(numbers[numbers >= 0]), corpus, seed_of(options.random_state), whole=True):
        others = corpus.without(np.flatnonzero(np.isin(learnt, fold)), options.has_list)
        rows = np.flatnonzero(np.isin(numbers, fold))
        groups.append(rows)
        held_out = Fold(Ensemble.learn(others, options.pool), tallies[rows])
        found.append(fit.decisions(inputs.take(rows), None, explain, held_out))
    return Decisions.joined(found).take(np.argsort(np.concatenate(groups)))


def accepted_rows(confidence: Array, outcomes: Array, accuracy: float) -> Array | None:
    """Mask the surest rows of which this share is expected to be right, or return None if that is unknown.

    Their mean confidence must reach the share, and so must that of the held-out rows that were as sure,
    with a margin for chance.
    """
    if len(outcomes) < 5 / (1 - accuracy):
        return None
    sure, right = outcomes[np.argsort(-outcomes[:, 0], kind="stable")].T
    ranked = np.sort(confidence[confidence > 0])[::-1]
    counts = np.maximum(np.searchsorted(-sure, -ranked, "right"), 1)
    # The held-out rows show how far the confidence is off. Their own mix may be harder than the blanks'.
    excess = np.cumsum(sure - right)[counts - 1] / counts
    error = np.sqrt(accuracy * (1 - accuracy) / counts)
    means = np.cumsum(ranked) / np.arange(1, len(ranked) + 1)
    is_safe = (means - np.maximum(excess + _SURE * error, 0) >= accuracy) & (np.diff(ranked, append=0) < 0)
    return confidence >= ranked[is_safe].min(initial=2)


def _slips(chances: Chances, nodes: Array, is_partial: Array, fit: Predictor) -> tuple[Array, Array]:
    """Return the chance that each row's code is wrong, and its expected p-adic cost if so.

    Half of all slips are taken to land anywhere, and the others within some ball around the true class.
    """
    classes, tree = fit.classes, fit.classes.tree
    shared = chances.shared_depths(classes, nodes)
    depths = tree.depths[nodes]
    is_own = classes.nodes[chances.candidates] == nodes[:, None]
    agrees = np.where(is_partial[:, None], shared == depths[:, None], is_own)
    # The model has learnt from slips too, which makes its chances flatter than those of the true classes.
    values = np.square(chances.values) / np.square(chances.values).sum(axis=1, keepdims=True)
    size = np.where(is_partial, np.diff(classes.under(nodes), axis=0)[0], 1)
    nearby = np.zeros(len(nodes))
    for depth in range(depths.max(initial=0)):
        start, stop = classes.under(tree.ancestors(nodes, np.minimum(depth, depths)))
        within = (values * (shared >= depth)).sum(axis=1)
        nearby += (depth < depths) * within * size / np.maximum(stop - start, 1) / depths
    slip = _SLIPS * (0.4 * size / len(classes) + 0.6 * nearby)
    least_doubt = 0.02 + 2 / (len(fit.corpus.coded) + 1)  # A model of a few rows may be sure and yet wrong.
    doubt = least_doubt + 1 - values.max(axis=1, initial=0)
    right = (values * agrees).sum(axis=1) + _STRAYS * doubt * nearby
    others = values * ~agrees
    cost = (others * float(fit.base_) ** -shared).sum(axis=1) / (others.sum(axis=1) + 1e-30)
    return slip / (slip + right), cost
