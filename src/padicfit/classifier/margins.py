"""A linear model for each ball, which tells its rows from those most easily mistaken for them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.classifier import kernels
from padicfit.classifier.matrices import Sparse, best_matches, of_lists, parts, row_totals, sparse
from padicfit.classifier.targets import Targets

RIVALS = 24  # For each row, the classes that learn to reject it.
_COST, _FAVOUR = 8.0, 2.0  # Of a row inside the margin; and how much more if the row is the ball's own.
_COUSINS = 15  # A ball also rejects up to so many of its parent's rows for each of its own.
_LEAST_WEIGHT = 0.04
MAX_WEIGHTS = 20_000_000  # Past its share of these, a ball keeps only its largest weights.
_JOB = 200_000  # Entries of the features for each job, so that Ctrl-C and the progress bar have their turns.


def fit_margins(
    features: Sparse,
    went: Sparse,
    costs: Array,
    centres: Sparse,
    targets: Targets,
    spread: Callable[..., Any],
) -> tuple[Sparse, Array]:
    """Return the weights, of shape (balls, features), and the intercepts.

    ``went`` gives the share of each row that went to each class. ``spread`` maps a function over jobs.
    """
    jobs = 2 + features.nnz // _JOB
    used = np.flatnonzero(np.diff(went.indptr))
    found = spread(lambda rows: best_matches(features[rows], centres, RIVALS), np.array_split(used, jobs))
    classes, likeness = map(np.concatenate, zip(*found, strict=True))
    rivals = of_lists(classes, likeness, len(targets)).T.tocsr()
    rivals, own = sparse(np.diff(rivals.indptr), used[rivals.indices], 1, len(costs)), went.T.tocsr()

    ranges, balls = targets.ranges, targets.balls
    around = np.tile([0, len(targets)], (len(ranges), 1))  # The range of each ball's parent.
    for level in range(1, balls.shape[1]):
        parted = balls[:, level] != balls[:, level - 1]
        around[balls[parted, level]] = ranges[balls[parted, level - 1]]
    room = np.sqrt(1 + np.diff(own.indptr[ranges])[:, 0])
    room = (1 + MAX_WEIGHTS * room / room.sum()).astype(int)
    steps = 20 * features.nnz * min(len(ranges), RIVALS) ** 0.5
    tolerance = 1e-4 if features.nnz > 0.1 * len(costs) * features.shape[1] else 4e-3  # Dense rows need more.
    rows, squares = parts(features), row_totals(features, power=2)
    separate = partial(kernels.for_work(kernels.separate, steps), rows, squares)

    def fit_balls(chosen: Array) -> list[tuple[Array, Array, float]]:
        scratch, fitted = np.zeros(features.shape[1], np.float32), []
        for ball in chosen.tolist():
            inside, near = (slice(*own.indptr[edges[ball]]) for edges in (ranges, around))
            stride = 1 + (near.stop - near.start) // (_COUSINS * (inside.stop - inside.start + 1))
            confused = rivals.indices[slice(*rivals.indptr[ranges[ball]])]
            listed = np.concatenate([own.indices[inside], own.indices[near][::stride], confused])
            members = np.sort(listed)
            members = members[np.diff(members, prepend=-1) != 0]
            shares = np.bincount(members.searchsorted(own.indices[inside]), own.data[inside], len(members))
            signed = _COST * costs[members] * np.where(shares > 0, _FAVOUR * shares, -1)
            columns, values, intercept = separate(members, signed, scratch, _LEAST_WEIGHT, tolerance)
            if len(values) > room[ball]:
                kept = np.argpartition(-np.abs(values), room[ball])[: room[ball]]
                columns, values = columns[kept], values[kept]
            fitted.append((columns, values.astype(np.float16), intercept if len(members) else -1.0))
        return fitted

    dealt = [np.arange(job, len(ranges), jobs) for job in range(jobs)]
    fitted = [ball for job in spread(fit_balls, dealt) for ball in job]
    columns, values, intercepts = zip(*(fitted[k] for k in np.argsort(np.concatenate(dealt))), strict=True)
    weights = sparse(
        list(map(len, columns)), np.concatenate(columns), np.concatenate(values), features.shape[1]
    )
    return weights, np.array(intercepts, np.float32)
