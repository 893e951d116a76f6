"""The digit search from end to end: prepare the root, search, and turn leaves into coefficients."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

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
from padicfit.solver.digits.node import Node, root_node, saturated
from padicfit.solver.digits.search import NODE_COST, Search, has_cheap_tables
from padicfit.solver.digits.subtrees import Branch
from padicfit.solver.digits.system import System, system_of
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
    with watch.excusing_compilation():
        found, search = _searched(problem, settings, watch, starts)
        if found.optimal or found.interrupted:
            return found
        # A bound is worth a little overtime, in proportion to the search.
        work, bound = min(max(watch.work / 4, 2e8), 1e9, watch.allowed / 8), found.lower_bound
        try:
            raise_bounds(search, watch.overtime(work))
            bound = search.system.to_problem_loss(search.lower_bound())
            if not found.certificate.settled and bound < found.loss * Fraction(9, 10):
                alone = Settings(seed=settings.seed)
                solve = lambda group, part: _searched(group, alone, part)[0]  # noqa: E731
                bound = max(bound, group_bound(problem, solve, watch.overtime(work), settings.seed))
        except KeyboardInterrupt:
            return replace(found, lower_bound=bound, interrupted=True)
        return replace(found, lower_bound=bound)


def _searched(
    problem: Problem, settings: Settings, watch: Watch, starts: Callable[[], Solution] | None = None
) -> tuple[Solution, Search]:
    system, root, rank = _prepare(problem, watch)
    models: list[Solution] = []

    def loss_of(model: Solution) -> Any:
        models.append(model)
        return mpq(model.loss) / system.unit

    with workers_for(settings, watch) as workers:
        best, interrupted = Incumbent(mpq(system.total_weight + 1)), False
        search = Search(system, root, not problem.is_integral, best, workers, settings)
        search.starts = starts and (lambda: loss_of(starts()))
        try:
            if (first := _first_model(problem, search)) is not None:
                search.improve(min(loss_of(first), best.loss))
            for _ in search.leaves():
                pass
        except StoppedError:
            pass
        except KeyboardInterrupt:
            interrupted = True
    miss = search.miss_probability() if search.open_frames() else 0
    if search.best.leaf is not None or not models:
        # A proven model is always solved. Another may have to settle for its digits so far.
        overtime = Watch(None) if miss <= NEGLIGIBLE else watch.overtime(0 if interrupted else 1e10)
        node = search.best.leaf or (search.stack[-1].node if search.stack else root)
        vector = origin(system.width, node.steps, system.p)
        if node is search.best.leaf or system.precision is None:
            with suppress(StoppedError):
                vector = leaf_model(system, node, overtime.check)
        models.insert(0, problem.solution(system.coefficients(vector), Fraction(0)))
    found = min(models, key=lambda model: model.loss)
    return replace(
        found,
        lower_bound=system.to_problem_loss(search.lower_bound()),
        rank=rank,
        interrupted=interrupted,
        miss_probability=miss if miss and found.loss <= system.to_problem_loss(search.best.loss) else 1.0,
    ), search


def tied_optima(
    problem: Problem, settings: Settings, loss: Fraction, watch: Watch
) -> Iterator[tuple[Exact, ...]]:
    """Yield every model with this loss, which must be the least, perhaps more than once."""
    system, root, _ = _prepare(problem, watch, keep_columns=True)
    best = Incumbent(mpq(loss) / system.unit, AFTER_ALL)
    search = Search(system, root, not problem.is_integral, best, Workers(1, watch), settings)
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


def _prepare(problem: Problem, watch: Watch, keep_columns: bool = False) -> tuple[System, Node, int | None]:
    """Return the system, its root, and the rank over Q unless there is a precision."""
    system = system_of(problem)
    root = root_node(system)
    watch.spend(NODE_COST + 10 * system.design.size)
    if system.width > WIDE:
        root.known_span = null_space(root.basis.digits, root.rows, root.basis.field, check=watch.check)
    if problem.precision is not None:
        return system, root, None
    if root.span.rank == system.width or (problem.integral and root.span.rank == len(root.rows)):
        return system, root, root.span.rank
    reduced, rank = without_dependent_columns(system, problem.integral, watch.check)
    if rank < system.width and keep_columns:
        raise InfinitelyManyError("the columns are dependent")
    root = root if reduced is system else root_node(reduced)
    return reduced, root if problem.integral else saturated(reduced, root), rank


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
