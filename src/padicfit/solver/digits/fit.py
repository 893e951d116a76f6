"""The digit search from end to end: prepare the root, search, and turn leaves into coefficients."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np
from gmpy2 import mpq

from padicfit.arithmetic.arrays import magnitude
from padicfit.arithmetic.exact import Exact
from padicfit.solver.digits.exact_fit import (
    at_full_precision,
    dependencies,
    leaf_model,
    without_dependent_columns,
)
from padicfit.solver.digits.incumbent import AFTER_ALL, Incumbent
from padicfit.solver.digits.lattice import lifted_columns, origin
from padicfit.solver.digits.node import Node, refilled, root_node, saturated
from padicfit.solver.digits.search import Search, has_cheap_tables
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
SOLVING_PACE = 4e11  # unknowns cubed times bits squared, in a second
NARROW = 12  # columns


def search_digits(
    problem: Problem, settings: Settings, watch: Watch, starts: Callable[[], Solution] | None = None
) -> Solution:
    """Return the best model found, with a proven bound. A long search asks ``starts`` for a model."""
    with watch.excusing_compilation(), workers_for(settings, watch) as workers:
        system, root, rank = _prepare(problem)
        search = Search(
            system,
            root,
            not problem.is_integral,
            Incumbent(mpq(system.total_weight + 1)),
            workers,
            settings.seed,
        )
        start, interrupted = None, False
        try:
            start = _first_model(problem, search)
            if start is not None:
                search.best = Incumbent(min(mpq(start.loss) / system.unit, search.best.loss))
                watch.improved(start.loss)
            for _ in search.leaves():
                pass
        except StoppedError:
            with suppress(StoppedError):
                search.bound_rim(Workers(1, Watch(0.3)))
        except KeyboardInterrupt:
            interrupted = True
    bound = system.to_problem_loss(search.lower_bound())
    seconds = (
        math.inf if search.lower_bound() == search.best.loss else 0 if interrupted else watch.seconds_left
    )
    if starts and search.lower_bound() < search.best.loss and not interrupted:
        start = min(filter(None, [start, starts()]), key=lambda solution: solution.loss)
    if search.best.leaf is not None or start is None or search.best.loss > system.total_weight:
        node = search.best.leaf or (search.stack[-1].node if search.stack else root)
        found = problem.solution(
            system.coefficients(_model_of(system, node, node is search.best.leaf, seconds)), bound
        )
        start = found if start is None or found.loss < start.loss else start
    return replace(start, lower_bound=bound, rank=rank, interrupted=interrupted)


def tied_optima(
    problem: Problem, settings: Settings, loss: Fraction, watch: Watch | None = None
) -> Iterator[tuple[Exact, ...]]:
    """Yield every model with this loss, which must be the least, perhaps more than once."""
    system, root, _ = _prepare(problem, keep_columns=True)
    best = Incumbent(mpq(loss) / system.unit, AFTER_ALL)
    search = Search(
        system, root, not problem.is_integral, best, Workers(1, watch or Watch(None)), settings.seed
    )
    for leaf in search.leaves():
        if system.precision is not None:
            columns = lifted_columns(system.width, at_full_precision(system, leaf).steps, system.p)
            yield from residue_class(columns[-1, :-1], columns[:-1, :-1], system.p**system.precision)
        elif len(dependencies(system.design[leaf.system_rows])[0]) < system.width:
            raise InfinitelyManyError("the rows that an optimum fits exactly do not determine it")
        else:
            yield system.coefficients(leaf_model(system, leaf))
    if any(best.admits(frame.bound) for frame in search.open_frames()):
        raise ValueError("the problem is too hard to rule out further optima")


def _prepare(problem: Problem, keep_columns: bool = False) -> tuple[System, Node, int | None]:
    """Return the system, its root, and the rank over Q unless there is a precision."""
    system = system_of(problem)
    root = root_node(system)
    if problem.precision is not None:
        return system, root, None
    if root.span.rank == system.width or (problem.integral and root.span.rank == len(root.rows)):
        return system, root, root.span.rank
    reduced, rank = without_dependent_columns(system, problem.integral)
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
        return problem.solution(descend(problem, found.coef), Fraction(0))
    return None


def _from_sample(problem: Problem, search: Search) -> Solution:
    """Dive on a sample. Where most rows obey one model, this finds it and leaves only its proof to do."""
    root, best = search.root, search.best
    rows = np.sort(np.random.default_rng(search.seed).choice(len(root.rows), SAMPLE_ROWS, replace=False))
    branches = [Branch(replace(root, rows=rows, residual=root.residual[rows], known_span=None), (), 0.0)]
    while best.leaf is None:
        search.watch.check()
        branches, best, _ = search.explorer.explore(branches, best, 0)
    return problem.solution(search.system.coefficients(leaf_model(search.system, best.leaf)), Fraction(0))


def _model_of(system: System, node: Node, is_leaf: bool, seconds: float) -> list[int]:
    """Solve a node's rows or, if that would overrun the time that is left, settle for its digits so far."""
    if system.precision is not None:
        return leaf_model(system, node) if is_leaf else origin(system.width, node.steps, system.p)
    node = refilled(system, node)
    bits = magnitude(system.design[node.system_rows[node.span.chosen]]).bit_length() + 64
    if node.span.rank**3 * bits**2 > SOLVING_PACE * (seconds + 0.3):
        return origin(system.width, node.steps, system.p)
    return leaf_model(system, node)
