"""The linear paper's algorithm (section 6.1): try the model through every set of d independent rows.

It works over any ultrametric field (Remark 2): the entries need only field arithmetic, and the caller
gives the size of a residual.
"""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction

from gmpy2 import mpq

from padicfit.arithmetic.exact import Exact, exact
from padicfit.arithmetic.valuation import scalar_valuation
from padicfit.linalg.echelon import Check, Echelon, Row, back_substituted, extended
from padicfit.solver.problem import Problem, Solution
from padicfit.solver.runtime.watch import Watch

ROWS_PER_CHECK = 32


def contenders(
    rows: Sequence[Row],
    weights: Sequence[Exact | mpq],
    size: Callable[..., Exact | mpq],
    zero: object,
    check: Check,
    combine: Callable[[mpq, mpq], mpq] = operator.add,
    allowed: Callable[[Row], bool] = lambda coef: True,
) -> Iterator[tuple[mpq, Row]]:
    """Yield each model through rows that loses no more than those before it, after its loss.

    Each row is ``[a | y]`` over a field with this ``zero``; a residual r costs ``weight * size(r)``.
    """
    width, least, seen = len(rows[0]) - 1, None, set()
    work = 2000 * width + 200 * width**2
    for coef in _models_through_rows(rows, zero, lambda: check(work)):
        if coef in seen or not allowed(coef):
            continue
        loss = 0
        for index, (row, weight) in enumerate(zip(rows, weights, strict=True), 1):
            if not index % ROWS_PER_CHECK:
                check(work)
            residual = row[-1]
            for entry, factor in zip(row, coef, strict=False):
                residual = residual - entry * factor
            if residual and weight:
                loss = combine(loss, weight * size(residual))
                if least is not None and loss > least:
                    break
        else:
            seen.add(coef)
            least = loss
            yield loss, coef


def _models_through_rows(rows: Sequence[Row], zero: object, step: Callable[[], object]) -> Iterator[Row]:
    """Yield the model through each largest independent set of rows. Each ``step`` may raise to stop."""
    width = len(rows[0]) - 1
    rank: int | None = None  # The first set takes every independent row, and so shows it.
    stack: list[tuple[int, Echelon]] = [(0, [])]
    while stack:
        index, echelon = stack.pop()
        if len(echelon) in (rank, width) or (rank is None and index == len(rows)):
            step()
            rank = len(echelon)
            yield back_substituted(echelon, width, zero)
        elif len(rows) - index >= (rank or 0) - len(echelon):
            step()
            stack.append((index + 1, echelon))
            if grown := extended(echelon, rows[index], width):
                stack.append((index + 1, grown))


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
    live = problem.weighted_rows()
    p, precision, width = problem.p, problem.precision, problem.width
    base = mpq(problem.cost_base)
    weights = [*map(mpq, live.row_weights.tolist())]
    table: list[Row] = []
    rank = least = None
    best: Row = (0,) * width

    def size(residual: mpq) -> mpq:
        level = scalar_valuation(residual, p)
        return 0 if precision is not None and level >= precision else base**-level

    def allowed(coef: Row) -> bool:
        return not problem.is_integral or all(c.denominator % p for c in coef)

    with watch.stoppable():
        echelon: Echelon = []
        for row, y in zip(live.design, live.target.tolist(), strict=True):
            watch.check(300 * width)
            table.append([*map(mpq, row.tolist()), mpq(y)])
            if len(echelon) < width and not precision:
                watch.check(500 * width * len(echelon))
                echelon = extended(echelon, table[-1], width) or echelon
        rank = None if precision else len(echelon)
        if problem.is_integral:
            table += [[mpq(i == j) for j in range(width + 1)] for i in range(width)]
            weights += [0] * width
        combine = max if problem.loss == "max" else operator.add
        for loss, coef in contenders(table, weights, size, mpq(0), watch.check, combine, allowed):
            if loss != least:
                least, best = loss, coef
                watch.improved(Fraction(exact(loss)))
            if not loss:
                break
        return problem.solution(problem.coefficients(best), None, rank=rank)
    return problem.solution(problem.coefficients(best), rank=rank)
