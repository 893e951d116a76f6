"""The least maximum cost, in polynomial time.

Take the entry with the largest ``w_i |a_ij|``. Changing c_j to fit row i exactly moves no other row by
more than row i's own cost, so some optimum fits it. Eliminate c_j and repeat. Over Z_p, stop once a
residual outweighs every entry, since no integral change can reduce it.
"""

from dataclasses import replace
from fractions import Fraction
from functools import cache

import numpy as np
from gmpy2 import mpq, mpz

from padicfit.arithmetic.arrays import Array, elementwise
from padicfit.arithmetic.exact import Exact, exact
from padicfit.arithmetic.valuation import INFINITE, cost, residues, scalar_valuation
from padicfit.linalg.echelon import Echelon, back_substituted, bareiss_step
from padicfit.solver.problem import Problem, Solution
from padicfit.solver.runtime.watch import Watch

FIRST_ROWS = 256  # More columns than this get their rows in batches that double.
MOST_CELLS = 2**22  # in one elimination, which would take hours


def least_maximum(problem: Problem, watch: Watch) -> Solution:
    """Solve a few rows, add the worst of the others, and repeat. The few give a lower bound."""
    best = solution = problem.solution((0,) * problem.width)
    rows = np.zeros(0, np.int64)
    with watch.stoppable():
        while not best.optimal:
            watch.check(20 * problem.design.size)
            count = min(problem.width + 1, max(len(rows), FIRST_ROWS))
            rows = np.union1d(rows, _worst_rows(problem, solution, count))
            few = problem.on_rows(rows)
            columns = few.used_columns()
            if len(rows) * len(columns) > MOST_CELLS:
                break
            coef = np.zeros(problem.width, object)
            if len(columns):
                coef[columns] = _eliminate(few.on_columns(columns).dense(), watch)
            solution = problem.solution(coef.tolist(), few.loss_of(coef.tolist()))
            best = solution.combined(best)
    return best


def as_exact_fit(problem: Problem, loss: Fraction) -> Problem:
    """Return a summed problem whose models of loss 0 are those with no cost above this one."""
    if problem.precision is None:
        return replace(problem, loss="sum")
    levels, modulus = range(problem.precision), problem.p**problem.precision

    def spare_digits(weight: Exact) -> int:
        return problem.p ** sum(weight * cost(level, problem.base) <= loss for level in levels)

    scales = elementwise(cache(spare_digits), problem.row_weights)
    design = residues(problem.design * scales[:, None], modulus)
    target = residues(problem.target * scales, modulus)
    return replace(problem, design=design, target=target, loss="sum")


def _worst_rows(problem: Problem, solution: Solution, count: int) -> Array:
    """Return some of the rows of greatest cost, spread over the table."""
    levels = solution.valuations
    is_worst = levels == levels.min()
    if problem.weights is not None:
        for level in np.unique(levels[levels != INFINITE]).tolist():
            rows = np.flatnonzero(levels == level)
            is_worst[rows] = problem.weights[rows] == exact(solution.loss / cost(level, problem.base))
    worst = np.flatnonzero(is_worst)
    return worst[:: -(-len(worst) // count)]


def _eliminate(problem: Problem, watch: Watch) -> tuple[Exact, ...]:
    p, base = problem.p, mpq(problem.base)
    design, target, weights, _, _ = replace(problem, integral=True).whole  # This scales no column.
    count, width = design.shape
    if problem.precision is not None and weights is not None:
        # Each row gets an unknown multiple of the modulus, so that its weight cannot make that matter.
        design = np.hstack([design, np.eye(count, dtype=object) * p**problem.precision])
    rows = np.column_stack([design, target]).astype(object) * mpz(1)

    def size(row: int, entry: mpz) -> mpq:
        weight = 1 if weights is None else weights.item(row)
        return weight * base ** -scalar_valuation(entry, p) if entry else 0

    def least_divisible(entries: Array) -> int:
        watch.check(500 * len(entries))
        return min(range(len(entries)), key=lambda j: scalar_valuation(entries[j], p))

    echelon: Echelon = []
    previous = mpz(1)
    while True:  # Fraction-free elimination scales all rows alike, so sizes still compare.
        lowest = [least_divisible(row[:-1]) for row in rows]
        i = max(range(count), key=lambda row: size(row, rows[row, lowest[row]]))
        j, pivot_row = lowest[i], rows[i].copy()
        largest = size(i, pivot_row[j])
        if not largest or (problem.is_integral and max(map(size, range(count), rows[:, -1])) > largest):
            break
        echelon.append((j, [mpq(x, pivot_row[j]) for x in pivot_row]))
        bareiss_step(rows, rows[:, j], pivot_row, pivot_row[j], previous, watch.check)
        previous = pivot_row[j]
    return problem.coefficients(back_substituted(echelon, design.shape[1], mpq(0))[:width])
