"""Fit a sparse design without making it dense.

An attempt peels the rows, solves the dense core that is left, and substitutes back. That finds an exact fit
if there is one. Where some rows are wrong, line searches mend what they can, and further attempts choose
other pivot rows at random. Between them, parts of the best model are peeled afresh.
"""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from padicfit.arithmetic.arrays import Array, objects
from padicfit.arithmetic.exact import Exact
from padicfit.arithmetic.valuation import INFINITE
from padicfit.solver.local.line_search import CoordinateSearch
from padicfit.solver.problem import Problem, Settings, Solution, Starts
from padicfit.solver.runtime.watch import StoppedError, Watch
from padicfit.solver.sparse.classes import components, merged_rows
from padicfit.solver.sparse.core import solve_core, split_core
from padicfit.solver.sparse.peeling import peeled

_PATIENCE = 1000  # attempts without a gain
_CONFIRMED_PATIENCE = 3  # The same, once an attempt has fitted plenty of rows.
_GAIN = Fraction(9999, 10000)  # A loss must fall below this share of the last one to count as a gain.
_REWORKED = 0.3  # of the columns, at a time


def solve_sparse(problem: Problem, settings: Settings, watch: Watch, starts: Starts) -> Solution:
    """Return the best coefficients found, with a proven lower bound. The ``"max"`` loss gets one attempt."""
    search = _Search(problem, settings, watch)
    with watch.excusing_compilation(), watch.stoppable():
        search.run(starts)
    return problem.solution(search.best.coef, search.bound)


class _Search:
    def __init__(self, problem: Problem, settings: Settings, watch: Watch) -> None:
        self.settings, self.watch, self.width = settings, watch, problem.width
        self.rng = np.random.default_rng(settings.seed)
        self.problem = problem.sparse().weighted_rows()
        self.problem.design.sum_duplicates()  # It is a copy.
        self.problem.design.eliminate_zeros()
        self.lightest = min(self.problem.row_weights.tolist(), default=0)
        self.is_penalised = self.problem.is_penalised()
        self.best = self.problem.solution((0,) * self.width)
        self.bound, self.attempt = Fraction(0), 0

    def run(self, starts: Starts) -> None:
        self.merged, self.bound = merged_rows(self.problem)
        self._offer(self.best.coef)
        idle, patience, plenty = 0, _PATIENCE, min(4 * self.width, len(self.problem.target) / 2)
        while idle < patience and not self.watch.stalled:
            before = self.best.loss
            found = self._offer(self._decoded())
            if self.problem.loss == "max":
                return
            if self.attempt == 0 or self._is_promising(found):
                found = self._offer(self.lines.polish(found.coef, self.watch))
                if self._is_promising(found) and len(found.support) > plenty:
                    patience = _CONFIRMED_PATIENCE
            if self.attempt == 0:
                start = starts()
                self.bound = max(self.bound, start.lower_bound)
                self._offer(start.coef)
            while self._is_promising(self.best) and self._rework():
                pass
            idle = 0 if self.best.loss < before * _GAIN else idle + 1
            self.attempt += 1
        self._offer(self.lines.polish(self.best.coef, self.watch))

    @cached_property
    def lines(self) -> CoordinateSearch:
        return CoordinateSearch(self.problem)

    def _is_promising(self, found: Solution) -> bool:
        """Tell whether a model fits more rows than its terms could be made to fit. Targets of 0 need none."""
        fitted = int(np.count_nonzero(self.problem.target[found.support]))
        return fitted > 1.1 * sum(map(bool, found.coef)) + 20

    def _rework(self) -> bool:
        """Peel some columns of the best model afresh, and keep each connected set of changes that pays."""
        peeling = peeled(self.merged, self.rng.random(self.width) < _REWORKED, self._risks(), self.watch)
        coef = objects(self.best.coef)
        moved = replace(peeling, spare=peeling.spare[:0]).settled(coef, self.merged.target)[0]
        rival = self.problem.solution(self.lines.polish(moved.tolist(), self.watch))
        changed = np.flatnonzero(coef != objects(rival.coef))
        of_rows, of_columns = components(self.problem.design[:, changed])
        # Floats only choose the changes, which are then scored exactly.
        levels = np.stack([self.best.valuations, rival.valuations])
        shares = (self.problem.row_weights / self.problem.row_weights.max()).astype(float)
        shrink = float(1 / Fraction(self.problem.cost_base))
        before, after = np.where(levels == INFINITE, 0, shares * shrink ** (levels - levels.min()))
        kept = changed[np.bincount(of_rows, before - after)[of_columns] >= 0]
        coef[kept] = objects(rival.coef)[kept]
        loss = self.best.loss
        return self._offer(coef.tolist()).loss < loss * _GAIN

    def _offer(self, coef: Sequence[Exact]) -> Solution:
        """Score a candidate and keep the best. Stop once that is proven, or time is up."""
        found = self.problem.solution(coef)
        if found.loss < self.best.loss:
            self.best = found
            self.watch.improved(found.loss)
        if self.best.loss == self.bound:
            raise StoppedError
        self.watch.check(5e5 + 200 * self.width + 100 * self.problem.design.nnz)
        return found

    def _risks(self) -> Array:
        """Give each merged row a random risk: lower if it is heavy, and infinite to leave it out."""
        merged, height = self.merged, len(self.merged.target)
        risk = 1 + self.rng.random(height)
        if merged.weights is not None:
            risk /= 1 + np.unique(merged.weights, return_inverse=True)[1]
        if self.is_penalised and self.attempt % 4 != 3:  # Those rows would set every column to 0.
            risk[merged.penalty_rows()] = np.inf
        if self.attempt % 2:  # Otherwise a wrong row that peels early would do so every time.
            risk[self.rng.random(height) < self.rng.random() / 4] = np.inf
        return risk

    def _decoded(self) -> tuple[Exact, ...]:
        """Peel all the columns, and solve for those set aside."""
        peeling = peeled(self.merged, np.ones(self.width, bool), self._risks(), self.watch)
        coef, errors = peeling.settled(np.zeros(self.width, np.int64), self.merged.target)
        coef = coef.astype(object)
        for core, rest in split_core(peeling, errors, self.rng):
            settings = Settings(threads=self.settings.threads, seed=int(self.rng.integers(2**32)))
            steps, least = solve_core(self.merged, core, rest, settings)
            coef[core.aside] = self.problem.coefficients(-step for step in steps)
            self.bound = max(self.bound, self.lightest * least)
        if coef[peeling.aside].any():
            coef = peeling.settled(coef, self.merged.target)[0]
        return tuple(coef.tolist())
