"""A linear model for each ball, which tells its examples from those most easily mistaken for them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import vstack

from padicfit.arithmetic.arrays import Array
from padicfit.classifier import kernels, matrices
from padicfit.classifier.evidence.source import Pool, Proposals, Scores, Source
from padicfit.classifier.examples import WIDE_SEARCH, Corpus, Examples
from padicfit.classifier.features import Rows
from padicfit.classifier.matrices import Index, Sparse, parts, pruned, sparse, with_values
from padicfit.classifier.shortlist import Shortlist
from padicfit.trees.forest import spans

_RIVALS = 24  # For each example, the classes that learn to reject it.
_COST = 8.0  # Of an example inside the margin.
_FAVOUR = 2.0  # A ball's own examples cost so much more.
_COUSINS = 15  # A ball also rejects up to so many of its parent's examples for each of its own.
_LEAST_WEIGHT = 0.04
_MOST_WEIGHTS = 20_000_000  # Past its share of these, a ball keeps only its largest weights.
_JOB = 200_000  # Entries of the features for each job, so that Ctrl-C and the progress bar have their turns.


@dataclass(frozen=True, eq=False)
class Linear(Source):
    """Support vector machines, trained on the coded rows and on all that the list says."""

    name = "linear"
    weights: Sparse  # Of shape (balls, features).
    intercepts: Array

    @classmethod
    def learn(cls, corpus: Corpus, pool: Pool) -> Self:
        examples = Examples.joined(corpus.coded, corpus.listed)
        count = len(corpus.classes.ranges)
        features = examples.rows.features
        # Learning happens once, so it can afford a wide search for rivals even in a large table.
        postings = (Index(corpus.centres.items, WIDE_SEARCH) if corpus.is_large else corpus.centres).postings
        jobs = 1 + features.nnz // _JOB
        batches = np.array_split(np.arange(len(examples)), jobs)
        rivals = pool.map(lambda rows: matrices.best_matches(features[rows], postings, _RIVALS), batches)
        resembling = vstack(rivals).T.tocsr()
        # The last row stands for the whole tree, which is the parent of the top balls.
        members = vstack([examples.shares.T.tocsr(), Sparse(np.ones((1, len(examples)), np.float32))], "csr")
        room = np.sqrt(1 + np.diff(members.indptr)[:-1])
        room = (1 + _MOST_WEIGHTS * room / room.sum()).astype(int)
        tolerance = 1e-4 if features.nnz > 0.1 * np.prod(features.shape) else 4e-3  # Dense rows need more.
        rows, squares = parts(features), matrices.row_totals(features, power=2)
        work = 120 * features.nnz * min(count, _RIVALS) ** 0.5

        def fit(balls: Array) -> tuple[Sparse, Array]:
            costs = _costs(balls, examples, members, resembling, corpus)
            duals = np.zeros(costs.nnz)
            scratch = np.zeros(features.shape[1], np.float32)
            problems = parts(costs), duals, np.arange(costs.nnz)
            kernels.run(kernels.separate, work, rows, squares, *problems, scratch, tolerance)
            support = pruned(with_values(costs, np.copysign(duals, costs.data)), duals > 0)
            weights = support @ features
            weights = pruned(weights, abs(weights.data) > _LEAST_WEIGHT)
            intercepts = np.where(np.diff(costs.indptr), matrices.row_totals(support), np.float32(-1))
            return matrices.largest_in_rows(weights, room[balls]), intercepts

        dealt = [np.arange(job, count, jobs) for job in range(min(jobs, count))]
        weights, intercepts = zip(*pool.map(fit, dealt), strict=True)
        order = np.argsort(np.concatenate(dealt))
        return cls(corpus, matrices.rounded(vstack(weights, "csr")[order]), np.concatenate(intercepts)[order])

    def score(self, rows: Rows, proposals: Proposals, shortlist: Shortlist) -> Scores:
        margins = shortlist.products(self.weights, rows.features)[0] + self.intercepts[shortlist.balls]
        evidence = {"margin": margins}
        if self.corpus.size > len(self.corpus.classes):  # Curves pay only where classes have rows.
            evidence["shortfall"] = np.square(1 - np.clip(margins, -2, 1))
            evidence["accepted"] = np.maximum(margins, -0.5)
            odds = np.exp(4 * np.clip(margins[-1], -3, 3))
            evidence["best margin"] = np.log(shortlist.ball_sums(odds) + 1e-6) / 4
        return evidence


def _costs(balls: Array, examples: Examples, members: Sparse, rivals: Sparse, corpus: Corpus) -> Sparse:
    """Return a matrix of these balls by examples: the cost of each, negative if it is to be rejected.

    ``members`` has the examples of each ball, and ``rivals`` those that resemble each class's centre.
    """
    classes = corpus.classes
    own = members[balls]
    sizes = np.diff(members.indptr)
    parents = classes.parents[balls]
    strides = 1 + sizes[parents] // (_COUSINS * (sizes[balls] + 1))
    lengths = -(-sizes[parents] // strides)
    steps = spans(np.zeros_like(lengths), lengths)
    places = np.repeat(members.indptr[parents], lengths) + steps * np.repeat(strides, lengths)
    cousins = sparse(lengths, members.indices[places], 1, len(examples))
    everyone = matrices.raised(own + cousins + classes.members[balls] @ rivals, 0)
    marks = with_values(own, 1 + _FAVOUR * own.data) - everyone
    marks.sort_indices()
    # A partial code may belong to any ball below its own, so none of those rejects it.
    deepest = examples.deepest[marks.indices]
    start, stop = np.vstack([classes.ranges, [0, len(classes)]])[deepest].T
    first, last = classes.ranges[balls[matrices.entry_rows(marks)]].T
    marks = pruned(marks, (marks.data > 0) | (first < start) | (stop < last))
    return with_values(marks, _COST * examples.costs[marks.indices] * marks.data)


SOURCE = Linear
