"""How many digits of each coefficient the rows fix, in a fit modulo ``p**precision``.

The changes to a model that raise no row's cost form a lattice. A coefficient is known up to the first digit
that one of them alters. For example, if 25 divides every x, the two top digits of the slope do nothing.
"""

from bisect import bisect
from fractions import Fraction
from functools import cache

import numpy as np

from padicfit.arithmetic.arrays import Array, elementwise, objects
from padicfit.arithmetic.valuation import INFINITE, cost, multiply_residues, residues, valuations
from padicfit.linalg.solution_set import solution_set
from padicfit.solver.local.line_search import image
from padicfit.solver.problem import Problem


def known_digits(problem: Problem, levels: Array, loss: Fraction, held: Array | list[int]) -> Array:
    """Count the digits of each coefficient that are the same in all models near a fit of this loss.

    Those are the models that raise the cost of none of its residuals, whose valuations are ``levels``, and
    share ``held[j]`` digits of coefficient j. A sample of the rows decides, and grows until the others agree.
    """
    p, precision, width = problem.p, problem.precision or 0, problem.width
    kept = _costly_digits(problem, levels, loss)
    draw = np.random.default_rng(0)
    rows = draw.permutation(np.flatnonzero(kept == kept.max()))[: 2 * width]
    while True:
        table = np.vstack([problem.on_rows(rows).dense().design, np.eye(width, dtype=np.int64)])
        scales = objects([p ** max(precision - level, 0) for level in np.append(kept[rows], held).tolist()])
        table = multiply_residues(residues(table, p**precision), scales[:, None], p**precision)
        found = solution_set(table, np.zeros(len(table), np.int64), p, precision)
        assert found is not None
        missed = set()
        for change in found.kernel.T.tolist():
            lost = kept - valuations(image(problem, change), p)
            if lost.max() > 0:
                missed.add(draw.choice(np.flatnonzero(lost == lost.max())))
        if not missed:
            return valuations(found.kernel, p).min(axis=1, initial=precision)
        rows = np.append(rows, sorted(missed))


def _costly_digits(problem: Problem, levels: Array, loss: Fraction) -> Array:
    """Given the valuations of the residuals, count the digits that each row must keep right at this loss."""
    precision = problem.precision or 0
    weights = np.ones(len(levels), np.int64) if problem.weights is None else problem.weights

    @cache
    def within_loss(weight: Fraction) -> int:
        return bisect(range(precision), False, key=lambda level: weight * cost(level, problem.base) <= loss)

    if problem.loss == "max":
        return elementwise(within_loss, weights).astype(np.int64)
    kept = np.where(levels == INFINITE, precision, levels if problem.loss == "sum" else 0)
    return np.where(weights == 0, 0, kept)
