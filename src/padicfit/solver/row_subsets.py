"""``solver="enumerate"``: the paper's enumeration, on a p-adic problem."""

import math
import operator
from fractions import Fraction
from typing import Any

from gmpy2 import mpq

from padicfit.arithmetic.exact import exact
from padicfit.arithmetic.valuation import scalar_valuation
from padicfit.solver.enumeration import echelon_form, enumerate_optima
from padicfit.solver.problem import Problem, Solution
from padicfit.solver.runtime.watch import Watch


def enumeration_size(problem: Problem) -> float:
    """Estimate the arithmetic operations of enumeration."""
    rows, width = problem.design.shape
    rows += width * problem.is_integral
    if min(width, rows - width) > 30:
        return math.inf
    return (
        math.comb(rows, min(width, rows)) * (rows + min(width, rows) ** 2 // 4) * width
        + min(width, rows) ** 2 * width
    )


def try_row_subsets(problem: Problem, watch: Watch) -> Solution:
    """Return the first optimum among the models through rows.

    Over Z_p an optimum may instead hold coefficients at 0, so rows ``(e_j, 0)`` of weight zero join in.
    """
    live = problem if problem.weights is None else problem.on_rows(problem.weights.nonzero()[0])
    p, precision, (count, width) = problem.p, problem.precision, live.design.shape
    table = [[*map(mpq, a), mpq(y)] for a, y in zip(live.design.tolist(), live.target.tolist(), strict=True)]
    weights = [1] * count if live.weights is None else live.weights.tolist()
    rank = len(echelon_form(table, width))
    if problem.is_integral:
        table += [[mpq(i == j) for j in range(width + 1)] for i in range(width)]
        weights += [0] * width
    base, interrupted = mpq(problem.cost_base), False

    def size(residual: Any) -> Any:
        level = scalar_valuation(residual, p)
        return 0 if precision is not None and level >= precision else base**-level

    progress: list[tuple[Any, ...]] = [(0,) * width]

    def note(loss: Any, coef: tuple[Any, ...]) -> None:
        progress.append(coef)
        watch.improved(Fraction(exact(loss)))

    try:
        _, _, finished = enumerate_optima(
            table,
            weights,
            size,
            mpq(0),
            combine=max if problem.loss == "max" else operator.add,
            allowed=lambda coef: not problem.is_integral or all(c.denominator % p for c in coef),
            stopped=watch.expired,
            on_improvement=note,
        )
    except KeyboardInterrupt:
        finished, interrupted = False, True
    coef = problem.coefficients(progress[-1])
    bound = None if finished else Fraction(0)
    return problem.solution(coef, bound, rank=None if precision else rank, interrupted=interrupted)
