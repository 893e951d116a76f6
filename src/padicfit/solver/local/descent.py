"""The step in the proof of Theorem 1: move a model onto one more row, and make no residual larger.

Take a direction that leaves the fitted rows fitted and changes residual r_i at the rate u_i. Of the
steps r_i / u_i, each of which fits one more row, take the p-adically shortest. Every residual then changes
by no more than its own norm, so by the strong triangle inequality no norm grows. That holds row by row,
so it serves any weights, base and loss.
"""

from collections.abc import Callable, Sequence

import numpy as np
from gmpy2 import gcd, mpz

from padicfit.arithmetic.arrays import (
    Array,
    integer_product,
    is_sparse,
    narrowed,
    objects,
    over_common_denominator,
    over_row_denominators,
)
from padicfit.arithmetic.exact import Exact, ratio
from padicfit.arithmetic.valuation import INFINITE, residues, valuations
from padicfit.limits import MAX_DENSE_CELLS, check_limit
from padicfit.solver.problem import Problem

_RANK_PRIME = 2**31 - 1
_FIRST_LOOK = 32  # Rows per column among which an easy answer is sought.


def descend(
    problem: Problem, coef: Sequence[Exact], stopped: Callable[[], bool] = lambda: False
) -> tuple[Exact, ...]:
    """Return a model through rank-many independent rows, with no residual of greater norm.

    Rows of weight zero are ignored, and a model that already passes through such rows is returned as it
    is. Theorem 1 fails over Z_p, so there ``coef[j] = 0`` counts as a row too, which keeps every coefficient
    integral. A sparse design is made dense. Once ``stopped()`` is true, the steps so far are returned.
    """
    rows, width = problem.design.shape
    live = np.arange(rows) if problem.weights is None else np.flatnonzero(problem.weights)
    numerators, denominator = over_common_denominator(objects(coef))
    model = objects([*(-mpz(c) for c in numerators.tolist()), mpz(denominator)])
    if len(live) > 4 * _FIRST_LOOK * width:
        sample = _Table(problem, _spread(live, _FIRST_LOOK * width), model)
        if sample.has_full_rank(sample.levels(model) == INFINITE):
            return tuple(coef)
    table = _Table(problem, live, model)
    levels = table.levels(model)
    if table.has_full_rank(levels == INFINITE):
        return tuple(coef)

    # The directions still open, then the model. Fraction-free elimination keeps them all whole.
    vectors = np.vstack([np.eye(width, width + 1, dtype=np.int64).astype(object) * mpz(1), model])
    divisor = mpz(1)
    for _ in range(width):
        if stopped():
            break
        direction, vectors = vectors[0], vectors[1:]
        rates = table.levels(direction)
        moved = np.flatnonzero(rates != INFINITE)
        if not len(moved):  # This column depends on earlier ones.
            continue
        pivot = moved[np.argmax(levels[moved] - rates[moved])]
        row = table.rows[pivot].astype(object)
        rate = direction @ row
        vectors, divisor = (vectors * rate - np.outer(vectors @ row, direction)) // divisor, rate
        if levels[pivot] != INFINITE:
            wrong = levels != INFINITE
            levels[wrong] = table.levels(vectors[-1], wrong)
    return problem.coefficients(ratio(-c, vectors[-1, -1]) for c in vectors[-1, :-1])


def whole_rows(design: Array, target: Array) -> Array:
    """Return the rows ``[a | y]``, each scaled to integers, which changes no hyperplane through them."""
    return narrowed(over_row_denominators(np.column_stack([design, target]))[0])


def _spread(indices: Array, count: int) -> Array:
    return indices[:: max(len(indices) // count, 1)]


class _Table:
    """Some rows of a problem as integers ``[a | y]``, so that ``rows @ [-coef | 1]`` are the residuals."""

    def __init__(self, problem: Problem, chosen: Array, model: Array) -> None:
        self.p, width = problem.p, problem.design.shape[1]
        design = problem.design[chosen]
        if is_sparse(design):
            check_limit("the number of cells in the design", len(chosen) * width, MAX_DENSE_CELLS)
            design = design.toarray()
        rows = whole_rows(design, problem.target[chosen])
        if problem.precision is not None:  # Make exact the rows that are fitted to this precision.
            errors = integer_product(rows, [int(c) for c in model])
            fitted = valuations(errors, self.p) >= problem.precision
            rows = rows.astype(object) * int(model[-1])
            rows[fitted, -1] -= errors[fitted].astype(object)
        if problem.integral or problem.precision is not None:
            rows = np.vstack([rows, np.eye(width, width + 1, dtype=np.int64)])
        self.rows = narrowed(rows)
        self.modulus = 1
        while (self.modulus * self.p) ** 2 * (width + 1) < 2**63:
            self.modulus *= self.p
        self.words = residues(self.rows, self.modulus)

    def levels(self, vector: Array, chosen: Array | slice = slice(None)) -> Array:
        """Return the valuations of ``rows @ vector``, but for a common shift. Words settle most rows."""
        vector = vector // gcd(*vector)
        low_digits = (self.words @ (vector % self.modulus).astype(np.int64))[chosen] % self.modulus
        found = valuations(low_digits, self.p)
        if len(deep := np.flatnonzero(low_digits == 0)):
            rows = self.rows[np.arange(len(self.rows))[chosen][deep]]
            found[deep] = valuations(integer_product(rows, [int(c) for c in vector]), self.p)
        return found

    def has_full_rank(self, chosen: Array) -> bool:
        """Try, on a sample and modulo one prime, to show that the chosen rows determine the model."""
        width = self.rows.shape[1] - 1
        rest = residues(self.rows[_spread(np.flatnonzero(chosen), 2 * width + 8), :-1], _RANK_PRIME)
        for _ in range(width):
            if not rest[:, 0].any():
                return False
            pivot = rest[np.argmax(rest[:, 0])]
            rest = (rest[:, 1:] * pivot[0] - np.outer(rest[:, 0], pivot[1:])) % _RANK_PRIME
        return True
