"""Choose a solver for a problem. Each is imported on demand, so that a tiny fit never loads Numba."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from functools import partial

from padicfit.arithmetic.arrays import is_sparse
from padicfit.arithmetic.exact import Exact
from padicfit.limits import MAX_DENSE_CELLS, check_limit
from padicfit.solver.optima import InfinitelyManyError, each_once
from padicfit.solver.problem import Problem, Settings, Solution
from padicfit.solver.row_subsets import enumeration_size, try_row_subsets
from padicfit.solver.runtime.watch import Watch

ENUMERATE_BELOW = 3e4  # operations, which take less time than importing Numba
FALL_BACK_BELOW = 1e8
OPERATIONS_PER_NODE = 2000
FEW_ROWS = 12  # These are enumerated even if that takes thirty times as long.
NARROW = 32  # columns, up to which the digit search does well on a mostly empty design too
SMALL_CELLS = 10**6
POLISH_SECONDS = 0.5


def solve(problem: Problem, settings: Settings) -> Solution:
    """Return the best coefficients found, with a proven lower bound."""
    if settings.solver == "walk":
        from padicfit.solver.local.walk import walk

        return walk(problem, settings)
    clock, (method, *others) = Watch(settings.time_limit), _methods(problem, settings)
    best = method(problem, settings)
    for method in others:
        if best.optimal or best.interrupted or clock.expired():
            break
        found = method(problem, replace(settings, time_limit=clock.left()))
        best = replace(
            found if found.optimal or found.loss < best.loss else best,
            lower_bound=max(found.lower_bound, best.lower_bound),
            rank=best.rank or found.rank,
            interrupted=found.interrupted,
        )
    return best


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


def _methods(problem: Problem, settings: Settings) -> list[Callable[[Problem, Settings], Solution]]:
    """Return the methods to try in turn, until one has a proof."""
    design, (rows, width) = problem.design, problem.design.shape
    size = enumeration_size(problem) if settings.solver == "auto" else math.inf
    penalty_rows = 0 if problem.weights is None else width
    is_tiny = size < ENUMERATE_BELOW * (30 if rows <= FEW_ROWS + penalty_rows else 1)
    if is_tiny or settings.solver == "enumerate":
        return [_by_enumeration]
    if problem.loss == "max":
        return [_by_elimination]
    if size < FALL_BACK_BELOW:  # Enumeration does not care how many digits the rows share.
        return [partial(_by_digits, nodes=200 + size / OPERATIONS_PER_NODE), _by_enumeration]
    if is_sparse(design) and rows * width > max(SMALL_CELLS, 4 * design.nnz):
        return [_by_peeling] if width > NARROW else [_by_peeling, _by_digits]
    if width > NARROW and design.dtype != object and rows * width > 4 * (design != 0).sum():
        return [_by_peeling, _by_digits]
    return [_by_digits]


def _by_enumeration(problem: Problem, settings: Settings) -> Solution:
    with closing(Watch(settings.time_limit, settings.verbose)) as watch:
        return try_row_subsets(_dense(problem), watch)


def _by_elimination(problem: Problem, settings: Settings) -> Solution:
    from padicfit.solver.minimax import least_maximum

    with closing(Watch(settings.time_limit, settings.verbose)) as watch:
        return least_maximum(problem, watch)


def _by_peeling(problem: Problem, settings: Settings) -> Solution:
    from scipy.sparse import csr_array

    from padicfit.solver.sparse.fit import solve_sparse

    return solve_sparse(replace(problem, design=csr_array(problem.design)), settings)


def _by_digits(problem: Problem, settings: Settings, nodes: float = math.inf) -> Solution:
    with closing(Watch(settings.time_limit, settings.verbose)) as watch:
        from padicfit.solver.counting import most_rows
        from padicfit.solver.digits.fit import search_digits

        problem, watch.nodes_left = _dense(problem), nodes
        solution = (most_rows if problem.loss == "count" else search_digits)(problem, settings, watch)
        return solution if solution.optimal or solution.interrupted else _polished(problem, solution, watch)


def _dense(problem: Problem) -> Problem:
    if not is_sparse(problem.design):
        return problem
    rows, width = problem.design.shape
    check_limit("the number of cells in a design that must be made dense", rows * width, MAX_DENSE_CELLS)
    return replace(problem, design=problem.design.toarray(order="F"))


def _polished(problem: Problem, solution: Solution, watch: Watch) -> Solution:
    """Improve an unproven model by Theorem 1's step or, modulo a power of p, by line searches."""
    from padicfit.solver.local.descent import descend
    from padicfit.solver.local.line_search import polish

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
