"""Learn a lesson. Coded rows are held out in turn, to weigh the evidence and to estimate the loss."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import vstack

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import Exact
from padicfit.classifier import matrices
from padicfit.classifier.blend import Blend, fit_weights, softmax
from padicfit.classifier.examples import Lesson, Spread
from padicfit.classifier.matrices import Sparse, normalised, of_lists, row_totals, with_values
from padicfit.classifier.panel import Hearing, Panel
from padicfit.label_scores import HeldOut

BATCH = 4000  # The rows that are judged at once.
_ENOUGH_HELD = 3000  # rows
_MOST_RELEARNT = 60_000  # The examples of all folds but the first.
_ROWS_PER_CLASS = 4  # With more coded rows than this, the guesses of blank rows add nothing.


@contextmanager
def spreading(threads: int, progress: bool = False) -> Iterator[Spread]:
    """Give a ``map`` that runs on threads, and may count its jobs on standard error."""
    pool, bar = ThreadPoolExecutor(threads, "padicfit"), None
    if progress:
        from tqdm import tqdm

        bar = tqdm(bar_format="learning: {n} steps, {elapsed}", leave=False)

    def spread(function: Callable[[Any], Any], jobs: Sequence[Any]) -> list[Any]:
        results = []
        for result in (pool.map if threads > 1 and len(jobs) > 1 else map)(function, jobs):
            results.append(result)
            if bar is not None:
                bar.update()
        return results

    try:
        yield spread
    finally:
        if bar is not None:
            bar.close()
        pool.shutdown(wait=False, cancel_futures=True)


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
        return Trained(
            panel, Blend.prior(panel.hear(lesson.any_row).evidence, lesson), None, np.zeros((0, 2))
        )

    held, classes, rows = np.concatenate(folds), lesson.classes, lesson.coded.rows
    hearing = Hearing.joined(
        [Panel.learn(lesson.without(fold, is_listed), spread).hear(rows.take(fold)) for fold in folds]
    )
    own = tallies[held]
    truths = normalised(own, np.maximum)
    truths = with_values(truths, truths.data >= 0.5)  # A code that few of an input's rows have is not true.
    levels, costs = hearing.levels(truths, classes), np.minimum(lesson.coded.costs[held], 1)
    right, every = levels == classes.balls.shape[1], np.arange(len(held))
    blend, values = Blend.prior(hearing.evidence, lesson), np.stack([*hearing.evidence.values()], axis=2)
    # The priors know text best, crosswalks less well, and numbers not at all.
    prior_rows = 10 if lesson.layout.scale else 40 if lesson.is_crosswalk else 150
    weights, scores = fit_weights(values, levels, costs, np.array([*blend.weights.values()]), prior_rows)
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
        blend = replace(blend, foretold=float((chances.values * right).sum() + 1) / (len(held) + 2))
    held_out = HeldOut.of(classes.tree, true[order[own.indptr[:-1]]], predicted, np.ones(len(held)))
    return Trained(
        panel, blend, held_out, np.stack([chances.values[every, chosen], right[every, chosen]], axis=1)
    )


def guessing_panel(lesson: Lesson, spread: Spread) -> Panel | None:
    """Give the blank rows their chances by the list alone, so that no held-out code reaches them.

    In a crosswalk, near sources then support each other for two more rounds.
    """
    blank, classes = lesson.uncoded, lesson.classes
    if not len(blank) or len(lesson.coded) > _ROWS_PER_CLASS * len(classes):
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
