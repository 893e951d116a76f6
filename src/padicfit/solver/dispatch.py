"""Choose the methods for a problem. Those with kernels are imported on demand, to spare a tiny fit Numba."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial

from gmpy2 import lcm, mpz

from padicfit.arithmetic.arrays import Array, is_sparse
from padicfit.arithmetic.exact import Exact
from padicfit.solver.enumeration import enumeration_size, try_row_subsets
from padicfit.solver.local.walk import walk
from padicfit.solver.minimax import as_exact_fit, least_maximum
from padicfit.solver.problem import InfinitelyManyError, Problem, Settings, Solution, Starts
from padicfit.solver.runtime.watch import StoppedError, Watch
from padicfit.solver.starts import best_constant, cheap_start

ENUMERATE_BELOW = 3e4  # operations, which take less time than importing Numba
FALL_BACK_BELOW = 1e8
OPERATION_WORK = 150
FEW_ROWS = 12  # These are enumerated even if that takes thirty times as long.
NARROW = 32  # columns, up to which the digit search does well on a mostly empty design too
SMALL_CELLS = 10**6
UNDERDETERMINED_REACH = 1e-3  # of the usual horizon and patience
MAX_WEIGHT_BITS = 2**33  # of all the weights, over their common denominator

Method = Callable[[Problem, Settings, Watch, Starts], Solution]


def solve(problem: Problem, settings: Settings, watch: Watch | None = None) -> Solution:
    """Return the best coefficients found, with a proven lower bound.

    A ``watch`` replaces the time limit of the settings, so that several solves can share one.
    """
    if settings.solver == "digits" and problem.loss == "max":
        raise ValueError("solver='digits' adds up costs, so it cannot minimise loss='max'; use solver='auto'")
    _check_weight_denominators(problem.weights)
    with closing(watch.part() if watch else Watch(settings.time_limit, settings.verbose)) as watch:
        best = None
        cheap = cache(partial(cheap_start, problem, settings, watch, solve))

        def starts() -> Solution:
            return cheap() if best is None else best.combined(cheap())

        with watch.stoppable():  # Time may run out before a method has a model.
            for method in _methods(problem, settings):
                found = method(problem, settings, watch.part(), starts)
                best = found if best is None or found.optimal else best.combined(found)
                if best.certificate.settled or watch.expired():
                    break
        if best is None or not best.certificate.settled:  # The walk gets no help but from the constants.
            best = best.combined(best_constant(problem)) if best and settings.solver == "walk" else starts()
        return replace(best, interrupted=watch.interrupted)


def all_optima(problem: Problem, settings: Settings, solution: Solution) -> Iterator[tuple[Exact, ...]]:
    """Yield every optimum once, or raise ``ValueError`` to say why they cannot be listed.

    The time limit holds for the whole listing, less the time that the caller takes between optima.
    """
    from padicfit.solver.counting import tied_counts
    from padicfit.solver.digits.fit import tied_optima

    if not solution.optimal:
        raise ValueError("the optima cannot be listed, since the least loss is not proven; raise time_limit")
    problem, loss = problem.dense(), solution.loss
    watch = Watch(settings.time_limit)
    seen = set()
    if problem.loss == "max":
        if loss and problem.precision is None:
            raise InfinitelyManyError("a small enough change to a model keeps its largest cost")
        problem, loss = as_exact_fit(problem, loss), Fraction(0)
    tied = tied_counts if problem.loss == "count" else tied_optima
    try:
        with watch.excusing_compilation():
            for model in tied(problem, settings, loss, watch):
                watch.check()
                if model not in seen:
                    seen.add(model)
                    with watch.paused():
                        yield model
    except StoppedError:
        raise ValueError(
            f"time_limit={settings.time_limit:g} ran out after {len(seen):,} optima, and there may be more; "
            "fit again with a longer limit"
        ) from None


def _check_weight_denominators(weights: Array | None) -> None:
    """Refuse weights that would fill the memory as whole numbers."""
    if weights is not None and weights.dtype == object:
        common = mpz(1)
        for denominator in {weight.denominator for weight in weights}:
            if (common := lcm(common, denominator)).bit_length() * len(weights) > MAX_WEIGHT_BITS:
                raise ValueError(
                    f"over their common denominator the weights take more than the limit of "
                    f"{MAX_WEIGHT_BITS:,} bits; round them, for example to floats"
                )


def _methods(problem: Problem, settings: Settings) -> list[Method]:
    """Return the methods to try in turn, until one has a proof."""
    if settings.solver == "walk":
        return [lambda problem, settings, watch, starts: walk(problem, settings, watch)]
    rows, width = problem.design.shape
    size = enumeration_size(problem)
    if settings.solver == "digits":  # A few rows that share many digits can make its tree vast.
        is_small = size < 30 * ENUMERATE_BELOW
        return [partial(_by_digits, work=1e9), _by_enumeration] if is_small else [_by_digits]
    is_short = rows <= FEW_ROWS + (0 if problem.weights is None else width)  # A penalty's rows do not count.
    if settings.solver == "enumerate" or size < ENUMERATE_BELOW * (30 if is_short else 1):
        return [_by_enumeration]
    is_large = is_sparse(problem.design) and rows * width > SMALL_CELLS
    peeling = [_by_peeling] if (is_large or width > NARROW) and problem.is_mostly_empty() else []
    if problem.loss == "max":
        return [*peeling, lambda problem, settings, watch, starts: least_maximum(problem, watch)]
    if size < FALL_BACK_BELOW:  # Enumeration does not mind rows that share digits.
        return [partial(_by_digits, work=6e7 + size * OPERATION_WORK), _by_enumeration]
    if peeling:
        return [*peeling] if is_large and width > NARROW else [*peeling, _by_digits]
    is_underdetermined = width > NARROW and rows < 2 * width and problem.is_penalised()
    return [_by_few_terms if is_underdetermined and problem.loss == "count" else _by_digits]


def _by_enumeration(problem: Problem, settings: Settings, watch: Watch, starts: Starts) -> Solution:
    return try_row_subsets(problem.dense(), watch)


def _by_peeling(problem: Problem, settings: Settings, watch: Watch, starts: Starts) -> Solution:
    from padicfit.solver.sparse.fit import solve_sparse

    return solve_sparse(problem, settings, watch, starts)


def _by_digits(
    problem: Problem, settings: Settings, watch: Watch, starts: Starts | Solution, work: float = math.inf
) -> Solution:
    from padicfit.solver.counting import most_rows
    from padicfit.solver.digits.fit import search_digits

    search = most_rows if problem.loss == "count" else search_digits
    return search(problem.dense(), settings, watch.part(work), starts)


def _by_few_terms(problem: Problem, settings: Settings, watch: Watch, starts: Starts) -> Solution:
    """With more columns than rows, guessing seldom beats pursuit, so only a quick proof is tried."""
    watch.horizon *= UNDERDETERMINED_REACH
    watch.patience *= UNDERDETERMINED_REACH
    return _by_digits(problem, settings, watch, starts())
