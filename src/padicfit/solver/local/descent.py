"""The step in the proof of Theorem 1: move a model onto one more row, and make no residual larger.

Take a direction that leaves the fitted rows fitted and changes residual r_i at the rate u_i. Of the
steps r_i / u_i, each of which fits one more row, take the p-adically shortest. Every residual then changes
by no more than its own norm, so by the strong triangle inequality no norm grows. That holds row by row,
so it serves any weights, base and loss.
"""

from collections.abc import Sequence

import numpy as np
from gmpy2 import gcd, mpz

from padicfit.arithmetic.arrays import Array, narrowed, objects, over_row_denominators
from padicfit.arithmetic.exact import Exact, ratio
from padicfit.arithmetic.valuation import INFINITE
from padicfit.linalg.echelon import bareiss_step
from padicfit.linalg.residuals import residual_valuations
from padicfit.solver.problem import Problem


def descend(problem: Problem, coef: Sequence[Exact]) -> tuple[Exact, ...]:
    """Return a model through rank-many independent rows, with no residual of greater norm.

    Rows of weight zero are ignored, and a model that already passes through such rows is returned as it
    is. The coefficients range over Q_p, since Theorem 1 fails over Z_p. A sparse design is made dense.
    """
    p, width = problem.p, problem.design.shape[1]
    live = (problem if problem.weights is None else problem.on_rows(np.flatnonzero(problem.weights))).dense()
    rows = whole_rows(live.design, live.target)

    def levels_of(vector: Array, chosen: Array) -> Array:
        """Return the valuations of the rows ``chosen`` at this vector, but for a common shift."""
        return residual_valuations(chosen[:, :-1], chosen[:, -1], [*map(int, vector // gcd(*vector))], p)

    model, previous = whole_rows(objects(coef)[None], objects([1]))[0].astype(object) * mpz(1), mpz(1)
    levels = levels_of(model, rows)
    vectors = np.vstack([np.eye(width, width + 1, dtype=object), model])  # The directions still open.
    for _ in range(width):
        direction, vectors = vectors[0], vectors[1:]
        rates = levels_of(direction, rows)
        if not len(moved := np.flatnonzero(rates != INFINITE)):  # This column depends on earlier ones.
            continue
        pivot = moved[np.argmax(levels[moved] - rates[moved])]
        row = objects([*map(mpz, rows[pivot, :-1].tolist()), -mpz(rows.item(pivot, -1))])
        bareiss_step(vectors, vectors @ row, direction, direction @ row, previous)
        model, previous = vectors[-1].copy(), direction @ row
        if levels[pivot] != INFINITE:
            levels[levels != INFINITE] = levels_of(model, rows[levels != INFINITE])
    return tuple(ratio(c, model[-1]) for c in model[:-1])


def whole_rows(design: Array, target: Array) -> Array:
    """Return the rows ``[a | y]``, each scaled to integers, which changes no hyperplane through them."""
    return narrowed(over_row_denominators(np.column_stack([design, target]))[0])
