"""A linear model for each ball, which tells its examples from those most easily mistaken for them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import vstack

from padicfit.arithmetic.arrays import Array
from padicfit.classifier import kernels, matrices
from padicfit.classifier.evidence.source import Evidence, Proposals, Source
from padicfit.classifier.examples import Examples, Lesson, Spread
from padicfit.classifier.features import Rows
from padicfit.classifier.matrices import Sparse, parts, raised, sparse, with_values
from padicfit.classifier.shortlist import Shortlist

_RIVALS = 24  # For each example, the classes that learn to reject it.
_COST, _FAVOUR = (
    8.0,
    2.0,
)  # The cost of an example inside the margin, and how much more if it is the ball's own.
_COUSINS = 15  # A ball also rejects up to so many of its parent's examples for each of its own.
_LEAST_WEIGHT = 0.04
_MOST_WEIGHTS = 20_000_000  # Past its share of these, a ball keeps only its largest weights.
_JOB = 200_000  # Entries of the features for each job, so that Ctrl-C and the progress bar have their turns.
_LEAST_COMPILED = 2500  # With less work, plain Python finishes before Numba would have loaded.


@dataclass(frozen=True, eq=False)
class Linear(Source):
    """Support vector machines, trained on the coded rows and on all that the list says."""

    name = "linear"
    weights: Sparse  # Of shape (balls, features).
    intercepts: Array

    @classmethod
    def learn(cls, lesson: Lesson, spread: Spread) -> Self:
        examples, count = Examples.joined(lesson.coded, lesson.listed), len(lesson.classes.ranges)
        features = examples.rows.features
        if not len(examples):
            return cls(
                lesson, Sparse((count, features.shape[1]), dtype=np.float32), np.zeros(count, np.float32)
            )
        jobs = 2 + features.nnz // _JOB
        problems = _Problems.of(examples, lesson, spread, jobs)
        room = np.sqrt(1 + np.diff(problems.own.indptr)[:-1])
        room = (1 + _MOST_WEIGHTS * room / room.sum()).astype(int)
        tolerance = 1e-4 if features.nnz > 0.1 * np.prod(features.shape) else 4e-3  # Dense rows need more.
        rows, squares = parts(features), matrices.row_totals(features, power=2)
        is_small = features.nnz * min(count, _RIVALS) ** 0.5 < _LEAST_COMPILED
        separate = kernels.separate if is_small else kernels.compiled(kernels.separate)

        def fit(balls: Array) -> tuple[Sparse, Array]:
            costs = problems.costs(balls)
            duals, scratch = np.zeros(costs.nnz), np.zeros(features.shape[1], np.float32)
            separate(rows, squares, parts(costs), duals, np.arange(costs.nnz), scratch, tolerance)
            support = matrices.pruned(with_values(costs, np.copysign(duals, costs.data)), duals > 0)
            weights = support @ features
            weights = matrices.largest_in_rows(
                matrices.pruned(weights, abs(weights.data) > _LEAST_WEIGHT), room[balls]
            )
            return weights, np.where(np.diff(costs.indptr), matrices.row_totals(support), np.float32(-1))

        dealt = [np.arange(job, count, jobs) for job in range(min(jobs, count))]
        (weights, intercepts), order = (
            zip(*spread(fit, dealt), strict=True),
            np.argsort(np.concatenate(dealt)),
        )
        return cls(lesson, matrices.rounded(vstack(weights, "csr")[order]), np.concatenate(intercepts)[order])

    def score(self, rows: Rows, proposals: Proposals, shortlist: Shortlist) -> Evidence:
        margins = shortlist.products(self.weights, rows.features) + self.intercepts[shortlist.balls]
        return {
            "margin": margins,
            
            "shortfall": np.square(1 - np.clip(margins, -2, 1)),
        }


@dataclass(frozen=True, eq=False)
class _Problems:
    """Which examples each ball accepts and rejects."""

    own: Sparse  # The share of each example in each ball.
    rivals: Sparse  # For each class, the examples that resemble its centre.
    members: Sparse  # The classes of each ball.
    parents: Array  # Of each ball. The number of balls stands for the whole tree.
    open_ranges: Array  # For each example with a partial code, the classes that it may be.
    ranges: Array
    weights: Array  # Of the examples.

    @classmethod
    def of(cls, examples: Examples, lesson: Lesson, spread: Spread, jobs: int) -> Self:
        classes, features, postings = lesson.classes, examples.rows.features, lesson.centres.postings
        batches = np.array_split(np.arange(len(examples)), min(jobs, len(examples)))
        rivals = spread(lambda rows: matrices.best_matches(features[rows], postings, _RIVALS), batches)
        balls, count = classes.balls, len(classes.ranges)
        parents = np.full(count, count)
        for level in range(1, balls.shape[1]):
            parted = balls[:, level] != balls[:, level - 1]
            parents[balls[parted, level]] = balls[parted, level - 1]
        everything = sparse([len(examples)], np.arange(len(examples)), 1, len(examples))
        own = vstack([examples.shares.T.tocsr(), everything], "csr")
        # Balls are numbered from the smallest up, so an example's least is its deepest.
        deepest, filled = np.full(len(examples), count), np.diff(examples.shares.indptr) > 0
        deepest[filled] = np.minimum.reduceat(examples.shares.indices, examples.shares.indptr[:-1][filled])
        open_ranges = (
            np.vstack([classes.ranges, [0, len(classes)]])[deepest] * (deepest >= len(classes))[:, None]
        )
        members = classes.around.T.tocsr()
        return cls(
            own,
            vstack(rivals, "csr").T.tocsr(),
            members,
            parents,
            open_ranges,
            classes.ranges,
            examples.costs,
        )

    def costs(self, balls: Array) -> Sparse:
        """Return a matrix of these balls by examples: the cost of each, negative if it is to be rejected."""
        own, sizes, parents = self.own[balls], np.diff(self.own.indptr), self.parents[balls]
        strides = 1 + sizes[parents] // (_COUSINS * (sizes[balls] + 1))
        lengths = -(-sizes[parents] // strides)
        steps = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        places = np.repeat(self.own.indptr[parents], lengths) + steps * np.repeat(strides, lengths)
        others = (
            sparse(lengths, self.own.indices[places], 1, own.shape[1]) + self.members[balls] @ self.rivals
        )
        others = raised(others + own, 0)
        marks = with_values(own, 1 + _FAVOUR * own.data) - others
        marks.sort_indices()
        (start, stop), (first, last) = (
            self.open_ranges[marks.indices].T,
            self.ranges[balls][matrices.entry_rows(marks)].T,
        )
        marks = matrices.pruned(marks, (marks.data > 0) | (first < start) | (stop < last))
        return with_values(marks, _COST * self.weights[marks.indices] * marks.data)


SOURCE = Linear
