"""Choose a solver for a problem. Each is imported on demand, so that a tiny fit never loads Numba."""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from fractions import Fraction

from padicfit.arithmetic.arrays import is_sparse
from padicfit.arithmetic.exact import Exact
from padicfit.limits import MAX_DENSE_CELLS, check_limit
from padicfit.solver.optima import InfinitelyManyError, each_once
from padicfit.solver.problem import Problem, Settings, Solution
from padicfit.solver.row_subsets import enumeration_size, try_row_subsets
from padicfit.solver.watch import Watch

ENUMERATE_BELOW = 1e5  # operations, which take less time than importing Numba
FALL_BACK_BELOW = 1e8
OPERATIONS_PER_NODE = 2000
FEW_ROWS = 12  # These are enumerated even if that takes ten times as long.
SMALL_CELLS = 10**6
POLISH_SECONDS = 0.5


def solve(problem: Problem, settings: Settings) -> Solution:
    """Return the best coefficients found, with a proven lower bound."""
    if settings.solver == "walk":
        from padicfit.solver.walk import walk

        return walk(problem, settings)
    if _stays_sparse(problem) and settings.solver != "enumerate" and problem.loss != "max":
        from padicfit.solver.sparse.fit import solve_sparse

        return solve_sparse(problem, settings)
    with closing(Watch(settings.time_limit, settings.verbose)) as watch:
        if problem.loss == "max" and not _enumerates(problem, settings):
            from padicfit.solver.minimax import least_maximum

            return least_maximum(problem, watch)
        problem = _dense(problem)
        if _enumerates(problem, settings):
            return try_row_subsets(problem, watch)
        from padicfit.solver.counting import most_rows
        from padicfit.solver.digits.fit import search_digits

        size = enumeration_size(problem) if settings.solver == "auto" else math.inf
        if size < FALL_BACK_BELOW:  # Enumeration does not care how many digits the rows share.
            watch.nodes_left = 200 + size / OPERATIONS_PER_NODE
        solution = (most_rows if problem.loss == "count" else search_digits)(problem, settings, watch)
        if size < FALL_BACK_BELOW and not (solution.optimal or solution.interrupted):
            enumerated = try_row_subsets(problem, Watch(watch.seconds_left))
            solution = (
                enumerated if enumerated.optimal else replace(solution, interrupted=enumerated.interrupted)
            )
        return solution if solution.optimal or solution.interrupted else _polished(problem, solution, watch)


def all_optima(problem: Problem, settings: Settings, solution: Solution) -> Iterator[tuple[Exact, ...]]:
    """Yield every optimum once, or raise ``ValueError`` to say why there are infinitely many."""
    from padicfit.solver.counting import tied_counts
    from padicfit.solver.digits.fit import tied_optima
    from padicfit.solver.minimax import as_exact_fit

    if not solution.optimal:
        raise ValueError("the optima cannot be listed, since the least loss is not proven; raise time_limit")
    problem, loss = _dense(problem), solution.loss
    if problem.loss == "max":
        if loss and problem.precision is None:
            raise InfinitelyManyError("a small enough change to a model keeps its largest cost")
        problem, loss = as_exact_fit(problem, loss), Fraction(0)
    yield from each_once((tied_counts if problem.loss == "count" else tied_optima)(problem, settings, loss))


def _enumerates(problem: Problem, settings: Settings) -> bool:
    if settings.solver != "auto":
        return settings.solver == "enumerate"
    rows, width = problem.design.shape
    penalty_rows = 0 if problem.weights is None else width
    return enumeration_size(problem) < ENUMERATE_BELOW * (10 if rows <= FEW_ROWS + penalty_rows else 1)


def _stays_sparse(problem: Problem) -> bool:
    """Tell a sparse design that is neither small nor nearly full."""
    rows, width = problem.design.shape
    return is_sparse(problem.design) and rows * width > max(SMALL_CELLS, 4 * problem.design.nnz)


def _dense(problem: Problem) -> Problem:
    if not is_sparse(problem.design):
        return problem
    rows, width = problem.design.shape
    check_limit("the number of cells in a design that must be made dense", rows * width, MAX_DENSE_CELLS)
    return replace(problem, design=problem.design.toarray(order="F"))


def _polished(problem: Problem, solution: Solution, watch: Watch) -> Solution:
    """Improve an unproven model by Theorem 1's step or, modulo a power of p, by line searches."""
    from padicfit.solver.descent import descend
    from padicfit.solver.line_search import polish

    coef = solution.coef
    try:
        if problem.precision is None:
            coef = descend(problem, coef, Watch(POLISH_SECONDS).expired)
        else:
            coef = polish(problem, coef, Watch(min(watch.seconds_left, POLISH_SECONDS)).expired)
        if tuple(coef) == solution.coef:
            return solution
        return problem.solution(coef, solution.lower_bound, rank=solution.rank)
    except KeyboardInterrupt:
        return replace(solution, interrupted=True)
