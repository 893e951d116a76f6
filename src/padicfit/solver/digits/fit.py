"""The digit search from end to end: prepare the root, search, and turn leaves into coefficients."""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np
from gmpy2 import mpq

from padicfit.linalg.rational import dependencies
from padicfit.solver.digits.exact_fit import at_full_precision, leaf_model, origin, without_dependent_columns
from padicfit.solver.digits.node import Node, lifted, root_node, saturated, with_first_column_last
from padicfit.solver.digits.schedule import Schedule, tighten
from padicfit.solver.digits.subtrees import Branch, Incumbent, has_cheap_tables
from padicfit.solver.digits.system import System, system_of
from padicfit.solver.digits.tree import NODE_COST, Tree
from padicfit.solver.problem import InfinitelyManyError, Model, Problem, Settings, Solution, Starts
from padicfit.solver.runtime.watch import StoppedError, Watch
from padicfit.solver.runtime.workers import Workers

SAMPLE_FROM = 30_000  # rows
SAMPLE_ROWS = 1000


def search_digits(
    problem: Problem, settings: Settings, watch: Watch, starts: Starts | Solution | None = None
) -> Solution:
    """Return the best model found. ``starts`` is a first model, or gives one once the search looks long."""
    offered: list[Solution] = []

    def offer(model: Solution) -> None:
        if (loss := mpq(model.loss) / tree.system.unit) < tree.best.loss:
            offered.append(model)
            tree.improve(loss)

    workers = Workers(settings.threads, watch, settings.scheduler)
    with watch.excusing_compilation(), closing(workers):
        tree, rank = _rooted(problem, settings, workers)
        schedule = Schedule(tree, (lambda: offer(starts())) if callable(starts) else None)
        with watch.stoppable():
            with suppress(StoppedError):
                if isinstance(starts, Solution):
                    offer(starts)
                elif (rows := len(tree.root.rows)) >= SAMPLE_FROM and has_cheap_tables(tree.system, rows):
                    offer(_from_sample(problem, tree))
                list(schedule.run())
            elimination = 4 * problem.design.size * problem.width
            work = min(max(min(watch.work / 4, 1e9), 2e8, elimination), 4e9, watch.allowed / 8)
            for effort in (work / 16, work):  # The clock may not leave room for the second.
                tree.workers = Workers(1, watch.overtime(effort))
                tighten(tree)
        found = _best_model(problem, tree, offered, watch.overtime(math.inf))
    # The trials speak of the incumbent, which there may have been no time to solve for.
    has_figure = found.loss <= tree.system.to_problem_loss(tree.best.loss)
    bound, chance = tree.lower_bound(), tree.miss_probability() if has_figure else 1.0
    return replace(found, lower_bound=bound, rank=rank, miss_probability=chance)


def tied_optima(problem: Problem, settings: Settings, loss: Fraction, watch: Watch) -> Iterator[Model]:
    """Yield every model with this loss, which must be the least, perhaps more than once."""
    tree, rank = _rooted(problem, settings, Workers(1, watch))
    if rank not in (None, problem.width):
        raise InfinitelyManyError("the columns are dependent")
    system = tree.system
    tree.best = Incumbent(mpq(loss) / system.unit, keeps_ties=True)
    for leaf in Schedule(tree).run():
        if system.precision is not None:
            yield from _residue_class(system, at_full_precision(system, leaf, watch.check))
        elif len(dependencies(system.design[leaf.system_rows])[0]) < system.width:
            raise InfinitelyManyError("the rows that an optimum fits exactly do not determine it")
        else:
            yield system.coefficients(leaf_model(system, leaf, watch.check))
    if tree.open_frames():
        raise ValueError("the problem is too hard to rule out further optima")


def _residue_class(system: System, leaf: Node) -> Iterator[Model]:
    """Lazily yield each model of a leaf at its last digit: the origin plus any sum of the open directions."""
    modulus = system.p**leaf.level
    vectors = lifted(leaf.steps, np.eye(system.width + 1, dtype=np.int64), system.p)[:, :-1] % modulus
    *directions, start = map(tuple, vectors.tolist())
    queue, seen = deque([start]), {start}
    while queue:
        yield (point := queue.popleft())
        for direction in sorted(directions):
            neighbour = tuple((x + y) % modulus for x, y in zip(point, direction, strict=True))
            if neighbour not in seen:
                seen.add(neighbour)
                queue.append(neighbour)


def _rooted(problem: Problem, settings: Settings, workers: Workers) -> tuple[Tree, int | None]:
    """Return a tree that has only its root, and the rank over Q unless there is a precision."""
    system, watch = system_of(problem), workers.watch
    root = root_node(system)
    watch.spend(NODE_COST + 10 * system.design.size)
    root.known_span = root.eliminated(watch.check)
    rank = None if problem.precision is not None else root.span.rank
    if rank not in (None, system.width) and not (problem.integral and rank == len(root.rows)):
        reduced, rank = without_dependent_columns(system, watch.check)
        root = root if reduced is system else root_node(reduced)
        system, root = reduced, root if problem.integral else saturated(reduced, root)
    elif root.span.rank == system.width > 1 and (system.design[:, 0] == 1).all():
        system, root = with_first_column_last(system, root)  # That halves the tables, and changes only ties.
    return Tree(system, root, settings, workers), rank


def _best_model(problem: Problem, tree: Tree, offered: list[Solution], watch: Watch) -> Solution:
    """Solve the rows of the best leaf or, if time runs out, settle for the digits of the newest frame."""
    system, leaf = tree.system, tree.best.leaf
    if leaf is None and offered:
        return offered[-1]
    node = leaf or next((frame.node for frame in reversed(tree.frames) if not frame.is_outer), tree.root)
    vector = origin(system, node)
    if leaf is not None or system.precision is None:
        with suppress(StoppedError):
            vector = leaf_model(system, node, watch.check)
    found = problem.solution(system.coefficients(vector), Fraction(0))
    return min([found, *offered], key=lambda model: model.loss)


def _from_sample(problem: Problem, tree: Tree) -> Solution:
    """Dive on a sample. Where most rows obey one model, this finds it and leaves only its proof to do."""
    root, best, generator = tree.root, tree.best, np.random.default_rng(tree.settings.seed)
    rows = np.sort(generator.choice(len(root.rows), SAMPLE_ROWS, replace=False))
    branches = [Branch(replace(root, rows=rows, residual=root.residual[rows], known_span=None), 0.0)]
    while best.leaf is None:
        tree.workers.watch.check()
        branches, best, *_ = tree.explorer.explore(branches, best, 0)
    return problem.solution(tree.system.coefficients(leaf_model(tree.system, best.leaf)), Fraction(0))
