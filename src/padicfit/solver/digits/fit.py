"""The digit search from end to end: prepare the root, search, and turn leaves into coefficients."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np
from gmpy2 import mpq

from padicfit.arithmetic.exact import Exact
from padicfit.certificate import NEGLIGIBLE
from padicfit.linalg.null_space import null_space
from padicfit.linalg.rational import dependencies
from padicfit.solver.digits.bounds import group_bound, raise_bounds
from padicfit.solver.digits.exact_fit import (
    at_full_precision,
    leaf_model,
    without_dependent_columns,
)
from padicfit.solver.digits.incumbent import AFTER_ALL, Incumbent
from padicfit.solver.digits.lattice import lifted_columns, origin
from padicfit.solver.digits.node import root_node, saturated
from padicfit.solver.digits.search import NODE_COST, Search, has_cheap_tables
from padicfit.solver.digits.subtrees import Branch
from padicfit.solver.digits.system import system_of
from padicfit.solver.local.descent import descend
from padicfit.solver.minimax import least_maximum
from padicfit.solver.optima import InfinitelyManyError, residue_class
from padicfit.solver.problem import Problem, Settings, Solution
from padicfit.solver.runtime.watch import StoppedError, Watch
from padicfit.solver.runtime.workers import Workers, workers_for

SAMPLE_FROM = 30_000  # rows
SAMPLE_ROWS = 1000
SKEWED = 1000  # mean weight
NARROW, WIDE = 12, 500  # columns


def search_digits(
    problem: Problem, settings: Settings, watch: Watch, starts: Callable[[], Solution] | None = None
) -> Solution:
    """Return the best model found, with a proven bound. A long search asks ``starts`` for a cheap model."""
    with watch.excusing_compilation(), workers_for(settings, watch) as workers:
        search, rank = _prepared(problem, settings, workers)
        search.starts, bound, interrupted = starts, Fraction(0), False
        try:
            _run(problem, search)
            bound = _raised_bound(problem, search)
        except KeyboardInterrupt:
            interrupted = True
        found = _best_model(problem, search, watch.overtime(0 if interrupted else math.inf))
    # The trials speak of the incumbent, which there may have been no time to solve for.
    has_figure = found.loss <= search.system.to_problem_loss(search.best.loss)
    return replace(
        found,
        lower_bound=max(bound, search.lower_bound()),
        rank=rank,
        interrupted=interrupted,
        miss_probability=search.miss_probability() if has_figure else 1.0,
    )


def tied_optima(
    problem: Problem, settings: Settings, loss: Fraction, watch: Watch
) -> Iterator[tuple[Exact, ...]]:
    """Yield every model with this loss, which must be the least, perhaps more than once."""
    search, _ = _prepared(problem, settings, Workers(1, watch), keep_columns=True)
    system = search.system
    search.best = Incumbent(mpq(loss) / system.unit, AFTER_ALL)
    for leaf in search.leaves():
        if system.precision is not None:
            columns = lifted_columns(
                system.width, at_full_precision(system, leaf, watch.check).steps, system.p
            )
            yield from residue_class(columns[-1, :-1], columns[:-1, :-1], system.p**system.precision)
        elif len(dependencies(system.design[leaf.system_rows])[0]) < system.width:
            raise InfinitelyManyError("the rows that an optimum fits exactly do not determine it")
        else:
            yield system.coefficients(leaf_model(system, leaf, watch.check))
    if search.open_frames():
        raise ValueError("the problem is too hard to rule out further optima")


def _prepared(
    problem: Problem, settings: Settings, workers: Workers, keep_columns: bool = False
) -> tuple[Search, int | None]:
    """Return a search that has not begun, and the rank over Q unless there is a precision."""
    system, watch = system_of(problem), workers.watch
    root = root_node(system)
    watch.spend(NODE_COST + 10 * system.design.size)
    if system.width > WIDE:
        root.known_span = null_space(root.basis.digits, root.rows, root.basis.field, check=watch.check)
    rank = None if problem.precision is not None else root.span.rank
    if rank not in (None, system.width) and not (problem.integral and rank == len(root.rows)):
        reduced, rank = without_dependent_columns(system, problem.integral, watch.check)
        if rank < system.width and keep_columns:
            raise InfinitelyManyError("the columns are dependent")
        root = root if reduced is system else root_node(reduced)
        system, root = reduced, root if problem.integral else saturated(reduced, root)
    return Search(system, root, not problem.is_integral, workers, settings), rank


def _run(problem: Problem, search: Search) -> None:
    with suppress(StoppedError):
        if (first := _first_model(problem, search)) is not None:
            search.offer(first)
        for _ in search.leaves():
            pass


def _raised_bound(problem: Problem, search: Search) -> Fraction:
    """Spend a little overtime, in proportion to the search, on the bound of one that has no proof."""
    watch, alone = search.watch, Settings(seed=search.settings.seed)
    elimination = 4 * problem.design.size * problem.width
    work = min(max(min(watch.work / 4, 1e9), 2e8, elimination), 4e9, watch.allowed / 8)

    def bound_of(group: Problem, part: Watch) -> Fraction:
        inner, _ = _prepared(group, alone, Workers(1, part))
        _run(group, inner)
        return inner.lower_bound()

    bound, close = Fraction(0), search.system.to_problem_loss(search.best.loss) * Fraction(9, 10)
    for effort in (work / 16, work):  # The clock may not leave room for the second.
        raise_bounds(search, watch.overtime(effort))
        if search.miss_probability() > NEGLIGIBLE and search.lower_bound() < close:
            bound = max(bound, group_bound(problem, bound_of, watch.overtime(effort), alone.seed))
    return bound


def _best_model(problem: Problem, search: Search, watch: Watch) -> Solution:
    """Solve the rows of the best leaf or, if time runs out, settle for its digits so far."""
    system, leaf = search.system, search.best.leaf
    if leaf is None and search.start is not None:
        return search.start
    node = leaf or (search.stack[-1].node if search.stack else search.root)
    vector = origin(system.width, node.steps, system.p)
    if leaf is not None or system.precision is None:
        with suppress(StoppedError):
            vector = leaf_model(system, node, watch.check)
    found = problem.solution(system.coefficients(vector), Fraction(0))
    return search.start if search.start is not None and search.start.loss < found.loss else found


def _first_model(problem: Problem, search: Search) -> Solution | None:
    """Find an incumbent where the search's own first dive would be slow or poor."""
    system, rows = search.system, len(search.root.rows)
    if rows >= SAMPLE_FROM and has_cheap_tables(system, rows):
        return _from_sample(problem, search)
    is_skewed = system.total_weight > SKEWED * rows
    if is_skewed and system.width <= NARROW and rows < SAMPLE_FROM and problem.loss == "sum":
        # A heavy row may show only at a deep digit. The least maximum is within a factor n of the least sum.
        found = least_maximum(replace(problem, loss="max"), search.watch)
        if found.interrupted:
            raise KeyboardInterrupt
        return problem.solution(descend(problem, found.coef, search.watch), Fraction(0))
    return None


def _from_sample(problem: Problem, search: Search) -> Solution:
    """Dive on a sample. Where most rows obey one model, this finds it and leaves only its proof to do."""
    root, best = search.root, search.best
    rows = np.sort(
        np.random.default_rng(search.settings.seed).choice(len(root.rows), SAMPLE_ROWS, replace=False)
    )
    branches = [Branch(replace(root, rows=rows, residual=root.residual[rows], known_span=None), (), 0.0)]
    while best.leaf is None:
        search.watch.check()
        branches, best, _, _ = search.explorer.explore(branches, best, 0)
    return problem.solution(search.system.coefficients(leaf_model(search.system, best.leaf)), Fraction(0))
