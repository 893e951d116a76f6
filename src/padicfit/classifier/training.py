"""Learn a lesson. Coded rows are held out in turn, to weigh the evidence and to estimate the loss."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.sparse import vstack

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import Exact
from padicfit.classifier import matrices
from padicfit.classifier.blend import Blend, fit_weights, prior_rows, softmax
from padicfit.classifier.evidence.source import Spread
from padicfit.classifier.examples import Lesson
from padicfit.classifier.matrices import Sparse, normalised, of_lists, row_totals, with_values
from padicfit.classifier.panel import Hearing, Panel
from padicfit.metrics import HeldOut

BATCH = 8000  # The rows that are judged at once.
_ENOUGH_HELD = 3000  # rows
_MOST_RELEARNT = 60_000  # The examples of all folds but the first.

Job = TypeVar("Job")
Result = TypeVar("Result")


def on_threads(
    threads: int, shown: bool, function: Callable[[Job], Result], jobs: Sequence[Job]
) -> list[Result]:
    """Map a function over jobs, with a progress bar on standard error if that is to be ``shown``."""
    with ThreadPoolExecutor(threads, "padicfit") as pool:
        results: Iterable[Result] = (pool.map if threads > 1 and len(jobs) > 1 else map)(function, jobs)
        if shown:
            from tqdm import tqdm

            results = tqdm(results, "learning", len(jobs), leave=False)
        return list(results)


def folds_of(rows: Array, lesson: Lesson, seed: int, whole: bool = False) -> list[Array]:
    """Return the rows to hold out in each turn: all, unless they are many and need not be ``whole``."""
    affordable = 1 + _MOST_RELEARNT // (len(lesson.coded) + len(lesson.names) + len(lesson.descriptions) + 1)
    parts = min(10 if len(rows) < 300 else 7 if whole else 5, max(affordable, 3), len(rows))
    if len(rows) > _ENOUGH_HELD and not whole:
        parts = max(5, len(rows) // _ENOUGH_HELD)
    folds = np.array_split(np.random.default_rng(seed).permutation(rows), parts) if parts else []
    return folds if whole else folds[: max(round(parts * _ENOUGH_HELD / max(len(rows), 1)), 1)]


class Trained(NamedTuple):
    """The outcome of training."""

    panel: Panel
    blend: Blend
    held_out: HeldOut | None
    outcomes: Array  # For each held-out row, its confidence and whether it was right.


def train(
    lesson: Lesson, tallies: Sparse, is_listed: bool, seed: int, base: Exact, spread: Spread
) -> Trained:
    """Learn from the list and all rows. ``tallies`` has the weight of each coded row in each class."""
    panel = guessing_panel(lesson, spread) if is_listed else None
    lesson = panel.lesson if panel else lesson
    if panel is None or len(lesson.coded):
        panel = Panel.learn(lesson, spread)
    full = np.flatnonzero(np.diff(tallies.indptr))  # A partial code cannot say whether a class is right.
    folds = folds_of(full, lesson, seed) if len(full) > 1 else []
    if not folds:
        evidence = panel.hear(lesson.rows.take(np.arange(1))).evidence
        return Trained(panel, Blend.prior(evidence, lesson), None, np.zeros((0, 2)))
    panels = (Panel.learn(lesson.without(fold, is_listed), spread) for fold in folds)
    hearings = [lacking.hear(lesson.rows.take(fold)) for lacking, fold in zip(panels, folds, strict=True)]
    held = np.concatenate(folds)
    return _weighed(panel, Hearing.joined(hearings), tallies[held], lesson.coded.costs[held], base)


def _weighed(panel: Panel, hearing: Hearing, own: Sparse, costs: Array, base: Exact) -> Trained:
    """Fit and calibrate the blend on held-out rows, which have these ``own`` tallies, and score it."""
    lesson, classes, costs = panel.lesson, panel.lesson.classes, np.minimum(costs, 1)
    truths = normalised(own, np.maximum)
    truths = with_values(truths, truths.data >= 0.5)  # A code that few of an input's rows have is not true.
    levels = hearing.levels(truths, classes)
    right, every = levels == classes.balls.shape[1], np.arange(len(costs))
    blend, values = Blend.prior(hearing.evidence, lesson), np.stack([*hearing.evidence.values()], axis=2)
    prior = np.array([*blend.weights.values()])
    weights, scores = fit_weights(values, levels, costs, prior, prior_rows(lesson))
    blend = replace(blend, weights=dict(zip(blend.weights, weights.tolist(), strict=True)))
    chosen = blend.chances(hearing, scores).medoids(classes, base)
    blend = blend.calibrated(hearing, scores, chosen, right[every, chosen], costs)
    chances = blend.chances(hearing, scores)
    chosen = chances.medoids(classes, base)
    chances = chances.limited(blend.limits(hearing, scores), len(classes))
    predicted = classes.nodes[hearing.candidates[every, chosen]]

    # A code or a path may truly have several targets, so the nearest counts. A text has its commonest.
    true, owners = classes.nodes[own.indices], matrices.entry_rows(own)
    if lesson.is_crosswalk:
        shared = classes.tree.shared_depths(true, predicted[owners])
        order = np.lexsort((true != predicted[owners], -shared, -truths.data, owners))
    else:
        order = np.lexsort((-own.data, owners))
        blend = replace(blend, model_rows=_model_rows(own, of_lists(*chances, len(classes))))
    if blend.model_rows > Blend.model_rows:
        blend = replace(blend, foretold=float((chances.values * right).sum() + 1) / (len(costs) + 2))
    held_out = HeldOut.of(classes.tree, true[order[own.indptr[:-1]]], predicted, np.ones(len(costs)))
    return Trained(panel, blend, held_out, np.stack([chances.values, right], axis=2)[every, chosen])


def guessing_panel(lesson: Lesson, spread: Spread) -> Panel | None:
    """Give the blank rows their chances by the list alone, so that no held-out code reaches them.

    In a crosswalk, near sources then support each other for two more rounds.
    """
    blank, classes = lesson.uncoded, lesson.classes
    if not len(blank) or lesson.is_rich:
        return None
    no_guesses = replace(blank, shares=Sparse(blank.shares.shape, dtype=np.float32))
    alone = replace(lesson, coded=lesson.coded.take(np.arange(0)), uncoded=no_guesses)
    panel = Panel.learn(alone, spread)

    def guess(rows: Array) -> Sparse:
        hearing = panel.hear(blank.rows.take(rows))
        blend = Blend.prior(hearing.evidence, panel.lesson)
        chances = softmax(blend.scores(hearing), hearing.listed) * hearing.is_proposed[:, None]
        return of_lists(hearing.candidates, chances * (chances > 0.01), len(classes))

    for _ in range(3 if lesson.layout.ancestors else 1):
        guesses = spread(guess, np.array_split(np.arange(len(blank)), 1 + len(blank) // BATCH))
        blank = replace(blank, shares=vstack(guesses, "csr") @ classes.around)
        panel = panel.with_lesson(replace(alone, uncoded=blank))
    return panel.with_lesson(replace(lesson, uncoded=blank))


def _model_rows(tallies: Sparse, chances: Sparse) -> float:
    """Return the weight of the model with which the other rows of an input best foretell each one."""
    cells = tallies.tocoo()
    one, trials = np.minimum(cells.data, 1), Blend.model_rows * 2.0 ** np.arange(7)[:, None]
    others, own = row_totals(tallies)[cells.row] - one, chances[cells.row, cells.col] + 1e-4
    fits = np.log((cells.data - one + trials * own) / (others + trials)) @ np.minimum(cells.data, 100)
    return trials.item((fits - np.arange(len(trials)) / 2).argmax())  # Without evidence, the least.
