"""``solver="enumerate"``: the paper's enumeration, on a p-adic problem."""

import math
import operator
from fractions import Fraction

from gmpy2 import mpq

from padicfit.arithmetic.exact import exact
from padicfit.arithmetic.valuation import scalar_valuation
from padicfit.linalg.echelon import echelon_form
from padicfit.solver.enumeration import enumerate_optima
from padicfit.solver.problem import Problem, Solution
from padicfit.solver.runtime.watch import StoppedError, Watch


def enumeration_size(problem: Problem) -> float:
    """Estimate the arithmetic operations of enumeration."""
    rows, width = problem.design.shape
    rows += width * problem.is_integral
    if min(width, rows - width) > 30:
        return math.inf
    rank = min(width, rows)
    return (math.comb(rows, rank) * (rows + rank**2 // 4) + rank**2) * width


def try_row_subsets(problem: Problem, watch: Watch) -> Solution:
    """Return the first optimum among the models through rows.

    Over Z_p an optimum may instead hold coefficients at 0, so rows ``(e_j, 0)`` of weight zero join in.
    """
    live = problem if problem.weights is None else problem.on_rows(problem.weights.nonzero()[0])
    p, precision, (count, width) = problem.p, problem.precision, live.design.shape
    weights = [1] * count if live.weights is None else [*map(mpq, live.weights.tolist())]
    base, table, rank = mpq(problem.cost_base), [], None
    best: tuple[mpq, ...] = (0,) * width

    def size(residual: mpq) -> mpq:
        level = scalar_valuation(residual, p)
        return 0 if precision is not None and level >= precision else base**-level

    def note(loss: mpq, coef: tuple[mpq, ...]) -> None:
        nonlocal best
        best = coef
        watch.improved(Fraction(exact(loss)))
        if not loss:
            raise StoppedError

    def stopped() -> bool:
        watch.spend(2000 * width + 200 * width**2)
        return watch.expired()

    finished = interrupted = False
    try:
        for row, y in zip(live.design, live.target.tolist(), strict=True):
            watch.check(300 * width)
            table.append([*map(mpq, row.tolist()), mpq(y)])
        rank = None if precision else len(echelon_form(table, width, watch.check))
        if problem.is_integral:
            table += [[mpq(i == j) for j in range(width + 1)] for i in range(width)]
            weights += [0] * width
        _, _, finished = enumerate_optima(
            table,
            weights,
            size,
            mpq(0),
            combine=max if problem.loss == "max" else operator.add,
            allowed=lambda coef: not problem.is_integral or all(c.denominator % p for c in coef),
            stopped=stopped,
            on_improvement=note,
        )
    except StoppedError:
        pass
    except KeyboardInterrupt:
        interrupted = True
    bound = None if finished else Fraction(0)
    return problem.solution(problem.coefficients(best), bound, rank=rank, interrupted=interrupted)
