"""Learn from distinct rows. Rows are held out in turn, to weigh the evidence and to estimate the loss."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import vstack

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import Exact
from padicfit.classifier.blend import Blend, fit_weights, prior_of, softmax
from padicfit.classifier.encoding import Encoder, Rows
from padicfit.classifier.estimate import HeldOut
from padicfit.classifier.evidence import Knowledge
from padicfit.classifier.matrices import Sparse, normalised, of_lists, row_totals, scaled, sparse, with_values

_FOLDS = 10
_ENOUGH_HELD = 3000  # rows
_MOST_RELEARNT = 50_000  # rows, over all folds but the first
_TITLE_COSTS = (1.0, 0.5)  # of a class's own title, and of the titles on its path, beside a row's 1

Spread = Callable[..., list[Any]]


@contextmanager
def spreading(threads: int, calls: int = 0) -> Iterator[Spread]:
    """Give a ``map`` that runs on threads. If it is to be called a known number of times, show progress."""
    bar = None
    if calls:
        from tqdm import tqdm

        bar = tqdm(total=calls + 1e-6, bar_format="learning {percentage:3.0f}%|{bar}| {elapsed}", leave=False)
    pool = ThreadPoolExecutor(threads, "padicfit") if threads > 1 else None

    def spread(function: Callable[[Any], Any], jobs: list[Any]) -> list[Any]:
        results = []
        for result in (pool.map if pool and len(jobs) > 1 else map)(function, jobs):
            results.append(result)
            if bar is not None:
                bar.update(1 / len(jobs))
        return results

    try:
        yield spread
    finally:
        if bar is not None:
            bar.close()
        if pool:
            pool.shutdown(wait=False, cancel_futures=True)


def folds_of(count: int, titles: int, seed: int) -> list[Array]:
    """Return the rows to hold out in each turn: all of a small table, and a sample of a large one."""
    if count < 2:
        return []
    most = 1 + _MOST_RELEARNT // (count + titles)
    parts = min(count, max(_FOLDS if count < _ENOUGH_HELD and most >= _FOLDS else 5, count // _ENOUGH_HELD))
    folds = np.array_split(np.random.default_rng(seed).permutation(count), parts)
    return folds[: min(most, max(round(parts * _ENOUGH_HELD / count), 1))]


def train(
    rows: Rows,
    tallies: Sparse,
    encoder: Encoder,
    is_listed: bool,
    folds: list[Array],
    base: Exact,
    spread: Spread,
) -> tuple[Knowledge, Blend, HeldOut | None]:
    """Return what all rows teach, the weights of the evidence, and the figures of held-out rows.

    ``tallies`` has the weight with which each row went to each class. Unless the classes are ``is_listed``,
    a fold knows only those that its own rows reveal.
    """
    targets, count = encoder.targets, tallies.shape[0]
    shares, costs = normalised(tallies), row_totals(tallies, np.maximum)
    costs = np.minimum(costs / np.median(costs), 100)
    title_costs = np.repeat(_TITLE_COSTS, len(targets))[: rows.features.shape[0] - count]
    title_classes = np.arange(len(title_costs)) % len(targets)
    titles = sparse(np.ones(len(title_classes)), title_classes, 1, len(targets))
    has_title = np.diff(rows.features.indptr)[count:] > 0
    everything, all_costs = vstack([shares, titles], "csr"), np.append(costs, title_costs)

    def learn(held: Array) -> Knowledge:
        used = np.ones(count, bool)
        used[held] = False
        counts = (used * costs) @ shares
        if not is_listed:
            counts[~targets.tree.holding(targets.nodes[counts > 0])[targets.nodes]] = -1
        went = scaled(everything, np.append(used, has_title & (counts >= 0)[title_classes])).copy()
        went.eliminate_zeros()
        return Knowledge.of(rows, went, all_costs, counts, encoder, spread)

    seen = [learn(held).evidence(rows.take(held), encoder) for held in folds]
    knowledge = learn(np.arange(0))
    if not folds:
        return knowledge, Blend(prior_of(knowledge.evidence(rows.take(np.arange(1)), encoder).kinds)), None

    held = np.concatenate(folds)
    candidates, listed, values = (np.concatenate([fold[k] for fold in seen]) for k in range(3))
    truths = normalised(tallies[held], np.maximum)
    truths = with_values(truths, truths.data >= 0.5)  # A rare dissent is no second target.
    levels = np.where(listed, (targets.pool(truths, candidates) > 0).sum(axis=2), -1)
    right, nearest = levels == targets.balls.shape[1], levels == levels.max(axis=1, keepdims=True)
    weight, every = np.minimum(costs[held], 1), np.arange(len(held))
    prior = prior_of(seen[0].kinds)
    weights, scores = fit_weights(values, listed, nearest, right.any(axis=1), weight, prior)
    chosen = targets.medoids(candidates, softmax(scores, listed), base)
    blend = Blend(weights).calibrated(scores, listed, chosen, right[every, chosen], weight)
    chances = blend.chances(scores, listed)
    predicted = targets.nodes[candidates[every, targets.medoids(candidates, chances, base)]]

    # A code or a path may truly have several targets, so the nearest counts. A text has its commonest.
    own, owners = tallies[held], np.repeat(every, np.diff(truths.indptr))
    true = targets.nodes[own.indices]
    if any(encoder.trees):
        shared = targets.tree.shared_depths(true, predicted[owners])
        order = np.lexsort((true != predicted[owners], -shared, -truths.data, owners))
    else:
        order = np.lexsort((-own.data, owners))
        blend = replace(blend, model_rows=_model_rows(own, of_lists(candidates, chances, len(targets))))
    return (
        knowledge,
        blend,
        HeldOut.of(targets.tree, true[order[own.indptr[:-1]]], predicted, np.ones(len(held))),
    )


def _model_rows(tallies: Sparse, chances: Sparse) -> float:
    """Return the weight of the model with which the other rows of an input best foretell each one."""
    cells = tallies.tocoo()
    one, trials = np.minimum(cells.data, 1), 0.5 * 2.0 ** np.arange(7)[:, None]
    others, own = row_totals(tallies)[cells.row] - one, chances[cells.row, cells.col] + 1e-4
    fits = np.log((cells.data - one + trials * own) / (others + trials)) @ np.minimum(cells.data, 100)
    return trials.item((fits - np.arange(len(trials)) / 2).argmax())  # Without evidence, the least.
