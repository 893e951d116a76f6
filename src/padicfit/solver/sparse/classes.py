"""Rows of a sparse design that belong together: equal ones, and those that columns connect."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from padicfit.arithmetic.arrays import Array, narrowed, objects
from padicfit.arithmetic.valuation import difference, valuations
from padicfit.solver.local.line_search import best_steps, residuals_of
from padicfit.solver.problem import Problem
from padicfit.trees.medoid import whole_weights


def components(design: csr_array) -> tuple[Array, Array]:
    """Label the rows and the columns by their connected component."""
    height, width = design.shape
    cells = design.tocoo()
    graph = csr_array((np.ones(cells.nnz), (cells.row, height + cells.col)), shape=(height + width,) * 2)
    labels = connected_components(graph, directed=False)[1]
    return labels[:height], labels[height:]


def merged_rows(problem: Problem) -> tuple[Problem, Fraction]:
    """Let each class of equal rows vote on its target. What the votes cost is a lower bound on the loss.

    Each merged row is one of the given rows, with the whole weight of its class. Rows whose cost no model
    changes are left out: empty ones, and over Z_p those with a target outside it.
    """
    movable = np.diff(problem.design.indptr) > 0
    if problem.integral:
        movable &= valuations(problem.target, problem.p) >= 0
    bound = problem.on_rows(np.flatnonzero(~movable)).loss_of([0] * problem.width)
    problem = problem.on_rows(np.flatnonzero(movable))
    if not movable.any() or problem.loss == "max":
        return problem, bound
    first, classes = np.unique(_first_equal_rows(problem), return_inverse=True)
    if len(first) == len(classes):
        return problem, bound
    rows = np.arange(len(classes))
    votes = best_steps(problem, rows, residuals_of(problem, [0] * problem.width), np.ones_like(rows), classes)
    votes = narrowed(objects(problem.coefficients(votes.tolist())))
    bound += problem.loss_of_valuations(valuations(difference(problem.target, votes[classes]), problem.p))
    weights = whole_weights(problem.weights, len(rows))[0]
    totals = np.zeros(len(first), weights.dtype)
    np.add.at(totals, classes, weights)
    return replace(problem, design=problem.design[first], target=votes, weights=totals), bound


def _first_equal_rows(problem: Problem) -> Array:
    """Match rows by a hash, and then compare them, so that a collision only leaves a row by itself."""
    design = problem.design
    keys = design @ np.random.default_rng(0).integers(2**63, size=design.shape[1])
    _, first, position = np.unique(keys, return_index=True, return_inverse=True)
    differs = np.diff((design != design[first[position]]).indptr) > 0
    return np.where(differs, np.arange(len(keys)), first[position])
