"""How many digits of each coefficient the rows fix, in a fit modulo ``p**precision``.

The changes to a model that raise no row's cost form a lattice. A coefficient is known up to the first digit
that one of them alters. For example, if 25 divides every x, the two top digits of the slope do nothing.
"""

from bisect import bisect
from fractions import Fraction
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from padicfit.arithmetic.arrays import Array, elementwise, is_sparse, objects
from padicfit.arithmetic.valuation import INFINITE, cost, multiply_residues, residues, valuations
from padicfit.linalg.solution_set import solution_set
from padicfit.solver.local.line_search import image
from padicfit.solver.problem import Problem

if TYPE_CHECKING:
    from padicfit.base.coefficients import CoefficientFit

MAX_WORK = 256**3  # The cube of the number of coefficients, times the square of the words in the modulus.


def known_digits(fit: "CoefficientFit", problem: Problem, levels: Array) -> Array | None:
    """Count the known digits for each target, given the residuals' valuations, unless that is too slow."""
    if problem.width**3 * ((problem.modulus or 0).bit_length() // 57 + 1) ** 2 > MAX_WORK:
        return None
    rows, targets = len(levels), np.atleast_2d(fit.coef_)
    data, penalised = problem.on_rows(slice(rows)), len(problem.target) > rows
    found = np.full((len(targets), targets.shape[1] + 1), data.precision)
    for digits, coef, own in zip(found, targets, levels.reshape(rows, -1).T, strict=True):
        held = np.zeros(data.width, np.int64)  # The digits that a penalty or the least norm keeps at 0.
        if penalised and data.loss == "count":
            held[: len(coef)] = np.where(coef == 0, INFINITE, 0)
        elif penalised or getattr(fit, "norm_bound_", None) is not None:
            held[: len(coef)] = valuations(coef, data.p)
        digits[: data.width] = _shared_digits(data, _costly_digits(data, own, fit.loss_), held)
    return found


def _costly_digits(problem: Problem, levels: Array, loss: Fraction) -> Array:
    """Given the valuations of the residuals, count the digits that each row must keep right at this loss."""
    precision, weights = problem.precision or 0, 1 if problem.weights is None else problem.weights

    @cache
    def within_loss(weight: Fraction) -> int:
        return bisect(range(precision), False, key=lambda level: weight * cost(level, problem.base) <= loss)

    if problem.loss == "max":
        return np.broadcast_to(elementwise(within_loss, weights).astype(np.int64), len(levels))
    return np.where(levels == INFINITE, precision, levels if problem.loss == "sum" else 0) * (weights != 0)


def _shared_digits(problem: Problem, kept: Array, held: Array) -> Array:
    """Count the digits of each coefficient that are the same in all models near this one.

    Those are the models that share ``kept[i]`` digits of the value at row i, and ``held[j]`` digits of
    coefficient j. A sample of the rows decides them, and grows until the other rows agree.
    """
    p, precision, width = problem.p, problem.precision or 0, problem.width
    modulus, draw = p**precision, np.random.default_rng(0)
    rows = draw.permutation(np.flatnonzero(kept == kept.max()))[: 2 * width]
    while True:
        sample = problem.design[rows].toarray() if is_sparse(problem.design) else problem.design[rows]
        table = np.vstack([residues(sample, modulus), np.eye(width, dtype=np.int64)])
        levels = np.concatenate([kept[rows], np.minimum(held, precision)]).tolist()
        scales = objects([pow(p, precision - level, modulus) for level in levels])
        table = multiply_residues(table, scales[:, None], modulus)
        found = solution_set(table, np.zeros(len(table), np.int64), p, precision)
        assert found is not None
        missed = set()
        for change in found.kernel.T.tolist():
            if (lost := kept - valuations(image(problem, change), p)).max() > 0:
                missed.add(draw.choice(np.flatnonzero(lost == lost.max())))
        if not missed:
            return valuations(found.kernel, p).min(axis=1, initial=precision)
        rows = np.append(rows, sorted(missed))
