"""Learn from a corpus. Coded rows are held out in turn, to weigh the evidence and to estimate the loss."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import vstack

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import Exact
from padicfit.classifier import matrices
from padicfit.classifier.blend import Blend, fit_weights, prior_rows, softmax
from padicfit.classifier.ensemble import Ensemble, Evidence
from padicfit.classifier.evidence.source import Pool
from padicfit.classifier.examples import Corpus
from padicfit.classifier.matrices import Sparse, normalised, of_lists, row_totals, with_values
from padicfit.metrics import HeldOut

BATCH = 8000  # The rows that are decided at once.
_ENOUGH_HELD = 3000  # More held-out rows than this hardly change the weights.
_MANY_ROWS = 100 * _ENOUGH_HELD  # Among so many, the held-out rows do not repay learning a second time.
_MOST_RELEARNT = 60_000  # The examples of all folds but the first.


def folds_of(rows: Array, corpus: Corpus, seed: int, whole: bool = False) -> list[Array]:
    """Return the rows to hold out in each turn: all, unless they are many and need not be ``whole``."""
    affordable = 1 + _MOST_RELEARNT // (len(corpus.coded) + len(corpus.names) + len(corpus.descriptions) + 1)
    parts = min(10 if len(rows) < 300 else 7 if whole else 5, max(affordable, 3), len(rows))
    if len(rows) > _ENOUGH_HELD and not whole:
        parts = max(5, len(rows) // _ENOUGH_HELD)
    folds = np.array_split(np.random.default_rng(seed).permutation(rows), parts) if parts else []
    return folds if whole else folds[: max(round(parts * _ENOUGH_HELD / max(len(rows), 1)), 1)]


class Trained(NamedTuple):
    """The outcome of training."""

    ensemble: Ensemble
    blend: Blend
    held_out: HeldOut | None
    outcomes: Array  # For each held-out row, its confidence and whether it was right.


def train(corpus: Corpus, tallies: Sparse, is_listed: bool, seed: int, base: Exact, pool: Pool) -> Trained:
    """Learn from the list and all rows. ``tallies`` has the weight of each coded row in each class."""
    ensemble = guessing_ensemble(corpus, pool) if is_listed else None
    corpus = ensemble.corpus if ensemble else corpus
    full = np.flatnonzero(np.diff(tallies.indptr))  # A partial code cannot say whether a class is right.
    folds = folds_of(full, corpus, seed) if len(full) > 1 else []
    parts = []
    for fold in folds:
        ensemble = Ensemble.learn(corpus.without(fold, is_listed), pool)
        parts.append(ensemble.gather(corpus.rows.take(fold)))
    if ensemble is None or (len(corpus.coded) and len(full) < _MANY_ROWS):
        ensemble = Ensemble.learn(corpus, pool)
    else:
        ensemble = ensemble.with_corpus(corpus)
    if not folds:
        names = ensemble.gather(corpus.rows.take(np.arange(1))).values
        return Trained(ensemble, Blend.prior(names, corpus), None, np.zeros((0, 2)))
    held = np.concatenate(folds)
    return _weighed(ensemble, Evidence.joined(parts), tallies[held], corpus.coded.costs[held], base)


def _weighed(ensemble: Ensemble, evidence: Evidence, own: Sparse, costs: Array, base: Exact) -> Trained:
    """Fit and calibrate the blend on held-out rows, which have these ``own`` tallies, and score it."""
    corpus, classes = ensemble.corpus, ensemble.corpus.classes
    costs = np.minimum(costs, 1)
    truths = normalised(own, np.maximum)
    truths = with_values(truths, truths.data >= 0.5)  # A code that few of an input's rows have is not true.
    levels = evidence.levels(truths, classes)
    right, every = levels == classes.balls.shape[1], np.arange(len(costs))
    blend = Blend.prior(evidence.values, corpus)
    values = np.stack([*evidence.values.values()], axis=2)
    prior = np.array([*blend.weights.values()])
    weights, scores = fit_weights(values, levels, costs, prior, prior_rows(corpus))
    blend = replace(blend, weights=dict(zip(blend.weights, weights.tolist(), strict=True)))
    chosen = blend.chances(evidence, scores).medoids(classes, base)
    blend = blend.calibrated(evidence, scores, chosen, right[every, chosen], costs)
    chances = blend.chances(evidence, scores)
    chosen = chances.medoids(classes, base)
    chances = chances.limited(blend.limits(evidence, scores), len(classes))
    predicted = classes.nodes[evidence.candidates[every, chosen]]

    # A code or a path may truly have several targets, so the nearest counts. A text has its commonest.
    true, owners = classes.nodes[own.indices], matrices.entry_rows(own)
    if corpus.is_crosswalk:
        shared = classes.tree.shared_depths(true, predicted[owners])
        order = np.lexsort((true != predicted[owners], -shared, -truths.data, owners))
    else:
        order = np.lexsort((-own.data, owners))
        blend = replace(blend, model_rows=_model_rows(own, of_lists(*chances, len(classes))))
    if blend.model_rows > Blend.model_rows:
        blend = replace(blend, foretold=float((chances.values * right).sum() + 1) / (len(costs) + 2))
    held_out = HeldOut.of(classes.tree, true[order[own.indptr[:-1]]], predicted, np.ones(len(costs)))
    return Trained(ensemble, blend, held_out, np.stack([chances.values, right], axis=2)[every, chosen])


def guessing_ensemble(corpus: Corpus, pool: Pool) -> Ensemble | None:
    """Give the blank rows their chances by the list alone, so that no held-out code reaches them.

    In a crosswalk, near sources then support each other for two more rounds.
    """
    blank, classes = corpus.uncoded, corpus.classes
    if not len(blank) or corpus.is_rich:
        return None
    no_guesses = replace(blank, shares=Sparse(blank.shares.shape, dtype=np.float32))
    alone = replace(corpus, coded=corpus.coded.take(np.arange(0)), uncoded=no_guesses)
    ensemble = Ensemble.learn(alone, pool)

    def guess(rows: Array) -> Sparse:
        evidence = ensemble.gather(blank.rows.take(rows))
        blend = Blend.prior(evidence.values, ensemble.corpus)
        chances = softmax(blend.scores(evidence), evidence.listed) * evidence.is_proposed[:, None]
        return of_lists(evidence.candidates, chances * (chances > 0.01), len(classes))

    for _ in range(3 if any(corpus.layout.placed) else 1):
        guesses = pool.map(guess, np.array_split(np.arange(len(blank)), 1 + len(blank) // BATCH))
        blank = replace(blank, shares=vstack(guesses, "csr") @ classes.around)
        ensemble = ensemble.with_corpus(replace(alone, uncoded=blank))
    return ensemble.with_corpus(replace(corpus, uncoded=blank))


def _model_rows(tallies: Sparse, chances: Sparse) -> float:
    """Return the weight of the model with which the other rows of an input best foretell each one."""
    cells = tallies.tocoo()
    one = np.minimum(cells.data, 1)
    trials = Blend.model_rows * 2.0 ** np.arange(7)[:, None]
    others = row_totals(tallies)[cells.row] - one
    own = chances[cells.row, cells.col] + 1e-4
    fits = np.log((cells.data - one + trials * own) / (others + trials)) @ np.minimum(cells.data, 100)
    return trials.item((fits - np.arange(len(trials)) / 2).argmax())  # Without evidence, the least.
