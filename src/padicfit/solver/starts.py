"""Cheap models and bounds, which a hard search starts from and no fit ends below."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np

from padicfit.arithmetic.exact import Exact
from padicfit.arithmetic.valuation import INFINITE
from padicfit.linalg.pursuit import greedy_terms
from padicfit.solver.local.line_search import CoordinateSearch, best_steps, residuals_of
from padicfit.solver.problem import Problem, Settings, Solution
from padicfit.solver.runtime.watch import Watch

START_WORK = 3e8  # for each kind of start, beyond some passes over the data
CELL_WORK = 100
SMALL_PRIMES = (2, 3)
LARGE_PRIME_FROM = 32
PURSUED_ROWS = 500
WIDEST_GROUP = 12  # columns

Solve = Callable[[Problem, Settings, Watch], Solution]
Solved = Callable[[Problem, Watch], Solution]


def best_constant(problem: Problem) -> Solution:
    """Return the best of zero and the constant models. A column of ones stands first or last."""
    zero: list[Exact] = [0] * problem.width
    best, residuals = problem.solution(zero), residuals_of(problem, zero)
    for j in {0, problem.width - 1} if problem.width else ():
        column = problem.on_columns(np.array([j])).dense().design[:, 0]
        rows = np.flatnonzero(column)
        if len(rows) and (column[rows] == column[rows[0]]).all():
            step = best_steps(problem, rows, residuals[rows], column[rows], np.zeros_like(rows))[0]
            coef = problem.coefficients([*zero[:j], step, *zero[j + 1 :]])
            best = best.combined(problem.solution(coef))
    return best


def cheap_start(problem: Problem, settings: Settings, watch: Watch, solve: Solve) -> Solution:
    """Return the best constant, or what line searches and short solves of easier problems find."""
    best, work = best_constant(problem), START_WORK + CELL_WORK * problem.design.size

    def solved(easier: Problem, within: Watch) -> Solution:
        within.check(1e6)
        return solve(easier, replace(settings, solver="auto", scheduler=None), within.part(work, quiet=True))

    with watch.stoppable():
        watch.check()
        if best.optimal:
            return best
        if problem.is_mostly_empty():
            sparse = problem.sparse()
            coef = CoordinateSearch(sparse).polish([0] * problem.width, watch)
            best = best.combined(problem.solution(coef))
            best = _by_components(sparse, best, solved, watch.part(10 * work))
        elif problem.loss == "count" and (found := _by_pursuit(problem, solved, watch)) is not None:
            return best.combined(found)
        # An exact formula is optimal at most primes, and small ones cope best with many wrong rows.
        is_large = problem.loss == "count" or (problem.loss == "sum" and problem.p >= LARGE_PRIME_FROM)
        for p in SMALL_PRIMES if is_large and problem.precision is None and not best.optimal else ():
            coef = solved(replace(problem, p=p, base=p, loss="sum", integral=False), watch).coef
            if not problem.integral or all(c.denominator % problem.p for c in coef):
                best = best.combined(problem.solution(coef))
    return best


def _by_pursuit(problem: Problem, solved: Solved, watch: Watch) -> Solution | None:
    """Look for a formula of a few terms, which a penalty favours. Floats only propose its columns.

    A wrong row is one more term, whose column is 1 in that row alone, so only a few rows are read.
    """
    if problem.precision is not None or not problem.is_penalised():
        return None
    data = problem.on_rows(np.flatnonzero(~problem.penalty_rows())[:PURSUED_ROWS]).dense()
    height, width = data.design.shape
    order = np.roll(np.arange(width), 1)  # An intercept stands last, and pursuit takes the first.
    with suppress(OverflowError), np.errstate(all="ignore"):
        terms = np.vstack([data.design[:, order].T.astype(float), np.eye(height)])
        chosen = greedy_terms(terms[None], data.target[None], height // 2 + 1)[0]
        if chosen[-1] < 0 and len(columns := order[chosen[(chosen >= 0) & (chosen < width)]]):
            coef, right = np.zeros(width, object), np.setdiff1d(np.arange(height), chosen - width)
            coef[columns] = solved(data.on_rows(right).on_columns(columns), watch).coef
            return problem.solution(coef.tolist())
    return None


def _by_components(problem: Problem, start: Solution, solved: Solved, watch: Watch) -> Solution:
    """Solve each group of rows that few columns connect and the start gets wrong. Their bounds add up.

    Columns as full as an intercept's connect nothing.
    """
    from padicfit.solver.sparse.classes import components

    height, pattern = len(problem.target), problem.design != 0
    of_rows, of_columns = components(pattern[:, np.flatnonzero(2 * pattern.sum(axis=0) < height)])
    widths = np.bincount(of_columns, minlength=height + problem.width)[of_rows]
    rows, of_rows = np.flatnonzero(widths <= WIDEST_GROUP), np.where(widths, of_rows, -1)
    rows = rows[np.argsort(of_rows[rows], kind="stable")]
    groups = np.split(rows, np.flatnonzero(np.diff(of_rows[rows])) + 1)
    coef, bounds = np.array(start.coef, object), [Fraction(0)]
    wrong = (start.valuations != INFINITE) & (problem.row_weights != 0)
    with watch.stoppable():
        for group in (problem.on_rows(rows) for rows in groups if wrong[rows].any() and len(groups) > 1):
            columns = group.used_columns()
            found = solved(group.on_columns(columns).dense(), watch)
            coef[columns] = found.coef
            bounds.append(found.lower_bound)
    bound = max(bounds) if problem.loss == "max" else sum(bounds, Fraction(0))
    return start.combined(problem.solution(coef.tolist(), bound))
