"""Among the weights that fit every row, those with the least sum of norms (the Mahler paper, section 4).

The exact fits are ``point + kernel @ t``. The sum of their norms is the loss of a regression in t with one
row for each weight, so the same engine minimises it.
"""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from padicfit.arithmetic.arrays import Array, exact_product, objects
from padicfit.arithmetic.valuation import total_cost, valuations
from padicfit.linalg.solution_set import solution_set
from padicfit.solver.dispatch import solve
from padicfit.solver.problem import Problem, Settings, Solution
from padicfit.solver.runtime.watch import Watch


def norm_sum(problem: Problem, coef: Array) -> Fraction:
    """Return the sum of the weights' norms, in the base of the loss."""
    return total_cost(valuations(coef, problem.p), problem.base)


def least_norm(
    problem: Problem, fit: Solution, rows: Array, settings: Settings, watch: Watch
) -> tuple[Solution, Fraction]:
    """Improve a fit of loss 0, which these rows decide. Return it with a lower bound on the sum of norms."""
    # No row's value is larger than the largest weight.
    bound = norm_sum(problem, problem.target[rows][[valuations(problem.target[rows], problem.p).argmin()]])
    choices, found, interrupted = [objects(fit.coef)], None, False
    try:
        found = solution_set(
            problem.design[rows], problem.target[rows], problem.p, problem.precision, watch.expired
        )
        if found is not None:
            choices.insert(0, found.point.astype(object))
    except KeyboardInterrupt:
        interrupted = True
    if found is not None and not found.kernel.shape[1]:
        bound = norm_sum(problem, found.point)
    elif found is not None and norm_sum(problem, found.point) > bound:
        norms = replace(
            problem, design=np.asfortranarray(found.kernel), target=found.point, weights=None, loss="sum"
        )
        solver = "auto" if settings.solver == "walk" else settings.solver
        best = solve(norms, replace(settings, solver=solver, beta=None), watch.part(quiet=True))
        choices.append(objects(norms.coefficients(found.point - exact_product(found.kernel, best.coef))))
        bound, interrupted = max(bound, best.lower_bound), best.interrupted
    coef = min(choices, key=lambda choice: norm_sum(problem, choice))
    least = problem.solution(coef.tolist(), None, rank=fit.rank, history=fit.history, interrupted=interrupted)
    return least, bound
