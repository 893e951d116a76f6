"""Decode by the pigeonhole principle, for any p.

Put disjoint groups of rows in a circle, and share out the allowed wrong weight, plus one, among them. By
the cycle lemma, a candidate within the budget has a group from which on every run of groups stays under
its shares. So it is enough to find k - 1 right rows in each small group, and to let a window of the
following groups vote on the last unknown. For a wide fit the windows are its certificate: none of them
admits a second candidate.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.modular import SMALL, WORD, Field
from padicfit.solver.digits.decoders.code import Candidate, Code, product, row_classes, slowness, unseen
from padicfit.solver.digits.decoders.table import TablePlan, plan_table
from padicfit.solver.digits.kernels.branching import RESUME, Job, Layout, Space, branch
from padicfit.solver.runtime.workers import JOB_COST, Workers

MOST_SPACE = 5e7  # words of elimination
MOST_JOBS = 64
FLAT_COST, POINT_COST = 3e5, 1000  # The work of Python for each that a kernel finds.
TRIVIAL_COST = 5e5  # Looking for a better plan would cost as much.
RAREST_CHANCE = 10_000  # However large p is, real rows agree by chance about once in so many.


@dataclass(frozen=True)
class GroupPlan:
    """Split some classes into groups, and decode each in a window of so many groups."""

    cost: float
    classes: int
    groups: int = 1
    window: int = 1

    def batches(self, code: Code, allowed: int, workers: Workers) -> Iterator[list[Candidate]]:
        """Yield every candidate within ``allowed``, some of them more than once."""
        seen: set[tuple[int, ...]] = set()
        solving = FLAT_COST + code.rank**3 / 8 + code.matrix.size
        checking_left = 8 * self.cost + 100 * FLAT_COST if self.groups > 1 else math.inf
        for points, flats in self._solutions(code, allowed, workers):
            points = unseen(points, seen)
            checking_left -= len(points) * (POINT_COST + code.matrix.size / 4)
            yield code.within(points, allowed, workers.watch.check)
            for rows in flats:
                workers.watch.check(solving / 10)
                flat = code.span_of(rows[rows >= 0]).vectors()
                if not len(unseen(flat.reshape(1, -1), seen)):
                    continue
                workers.watch.check(solving)
                if self.groups == 1:  # Its window held all the rows.
                    yield [code.candidate(flat)]
                    continue
                checking_left -= solving if len(flat) <= code.rank else math.inf
                if checking_left < 0:
                    break
                yield from FlatPlan.of(code, allowed, flat).batches(code, allowed, workers)
            if checking_left < 0:
                # Dependent rows let far more through than expected, and larger groups filter better.
                yield from best_plan(code, allowed, self.groups // 3).batches(code, allowed, workers)
                return

    def _solutions(self, code: Code, allowed: int, workers: Workers) -> Iterator[tuple[Array, Array]]:
        """Run jobs in ever longer waves, until all are done. Yield their points, and the rows of flats."""
        rows, layout = self._layout(code, allowed)
        count = int(min(max(self.cost / JOB_COST * 4, 1), MOST_JOBS))
        step = min(count, self.groups)
        stride = -(-count // step)
        jobs = [Job(group, step, offset, stride) for offset in range(stride) for group in range(step)]
        waiting, length = [(job, np.zeros(code.rank, np.int64)) for job in jobs], JOB_COST
        while waiting:
            cost = min(self.cost, len(waiting) * length)
            wave = [partial(_run, job, resume, length, cost / len(waiting)) for job, resume in waiting]
            waiting, length = [], min(2 * length, 16 * JOB_COST)
            for rest, points, flats, work in workers.map(wave, (layout, code.field), cost):
                workers.watch.check(work + POINT_COST * len(points))
                waiting += rest
                yield points, np.where(flats < 0, -1, rows[flats])

    def _layout(self, code: Code, allowed: int) -> tuple[Array, Layout]:
        """Arrange the classes round the circle. Return the index in the code of each row, and the layout."""
        slack, groups = allowed - code.floor, self.groups
        if groups == 1:
            classes = np.argsort(-code.margins, kind="stable")
        else:
            classes = np.random.default_rng(0).permutation(len(code.margins))[: self.classes]
        cuts = np.arange(groups + self.window) * self.classes // groups
        classes = np.resize(classes, cuts[-1])
        costs = _error_costs(code, slack)[classes]
        sums = np.append(0, np.cumsum(costs))[cuts] if costs.any() else np.arange(len(cuts))
        shares = (sums.astype(object) * (slack + 1) // int(sums[groups])).astype(np.int64)  # so far
        counts = np.diff(code.starts)[classes]
        ends = np.cumsum(counts)
        rows = np.arange(ends[-1]) + np.repeat(code.starts[classes] - ends + counts, counts)
        weights, bounds = code.weights[rows], np.append(0, ends)[cuts]
        # From a row on, only that row and the first row of each later class can be right.
        later_tops = np.cumsum(weights[ends - counts][::-1])[::-1] - weights[ends - counts]
        floor = np.append(np.cumsum(weights[::-1])[::-1] - weights - np.repeat(later_tops, counts), 0)
        limits = np.append(0, np.repeat(shares[1:], np.diff(bounds))) - floor - 1
        starts = bounds[:groups]
        windows = np.column_stack([starts, bounds[self.window :], shares[:groups] - floor[starts]])
        return rows, Layout(np.take(code.matrix, rows, axis=1), weights, limits, windows)


@dataclass(frozen=True)
class FlatPlan:
    """Decode all the rows on a flat: the solutions of some rows, given by their null vectors."""

    cost: float
    flat: Array
    inner: "tuple[Code, Plan] | None" = None  # None if no point but the flat's origin needs a look.

    @classmethod
    def of(cls, code: Code, allowed: int, flat: Array) -> "FlatPlan":
        if len(flat) > 1:
            equations = product(flat, code.matrix, code.field)
            inner = Code(equations, row_classes(equations[:-1]), code.weights, code.field, code.fixed)
            if inner.floor <= allowed:
                plan = best_plan(inner, allowed)
                return cls(plan.cost, flat, (inner, plan))
        return cls(0, flat)

    def batches(self, code: Code, allowed: int, workers: Workers) -> Iterator[list[Candidate]]:
        """Yield every candidate on the flat within ``allowed``."""
        if self.inner is None:
            yield code.within(self.flat[-1:], allowed, workers.watch.check)
            return
        inner, plan = self.inner
        for batch in plan.batches(inner, allowed, workers):
            yield [Candidate(wrong, product(vectors, self.flat, code.field)) for wrong, vectors in batch]


Plan = GroupPlan | TablePlan | FlatPlan


def best_plan(code: Code, allowed: int, most_groups: float = math.inf) -> Plan:
    """Choose the cheapest way to list every candidate within ``allowed``."""
    # Rows too heavy to get wrong would unbalance the groups, in a way that their estimate does not see.
    forced = code.starts[:-1][code.margins > allowed - code.floor]
    if len(forced) or not code.rank:
        return FlatPlan.of(code, allowed, code.span_of(forced).vectors())
    plan = plan_groups(code, allowed, most_groups)
    table = plan_table(code) if plan.cost > TRIVIAL_COST else None
    if table is None:
        return plan
    right = len(code.weights) * (1 - (allowed - code.fixed) / max(code.total, 1))
    passing = code.field.p**code.rank * math.exp(_log_tail(len(code.weights), right, code.field.p))
    table = replace(table, cost=table.cost + POINT_COST * passing)
    return table if table.cost < plan.cost else plan


def plan_groups(code: Code, allowed: int, most_groups: float = math.inf) -> GroupPlan:
    """Try one group, the most that each still have k - 1 right rows, and some numbers between."""
    classes, k = len(code.margins), code.rank
    slack = allowed - code.floor
    total = int(_error_costs(code, slack).sum())
    shares = 1 + (min(slack * classes // total, classes) if total else classes)  # One more than may be wrong.
    most = int(max(min(shares, (classes - shares) // max(k - 2, 1), most_groups), 1))
    share = -(-shares // most)
    counts = {1, most // 4, most // 2, most * 3 // 4, -(-shares // (share + 1)), -(-shares // share), most}
    best = GroupPlan(math.inf, classes)
    for groups in sorted(counts - {0}):
        enough = shares * (3 if code.field.p < 8 else 1) + groups * (2 * k + 32)
        for window in sorted({min(window, groups) for window in (1, 2, 3, 4, 6, 9, 14, 24)}):
            plan = GroupPlan(0, min(classes, enough) if groups > 1 else classes, groups, window)
            cost = _cost(code, plan, shares / groups)
            if cost < best.cost:
                best = replace(plan, cost=cost)
            if cost < TRIVIAL_COST:
                return best
    return best


def _error_costs(code: Code, slack: int) -> Array:
    """Return what it costs to get all the rows of each class wrong."""
    return np.minimum(code.weights[code.starts[:-1]], slack + 1)


def _log_choose(n: float, k: float) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _log_tail(n: float, right: float, p: float) -> float:
    """Estimate the log of the chance that at least so many of n random rows are right."""
    if right <= n / p + 0.5 or n <= 0:
        return 0
    right = min(right, n)
    ratio = (n - right) / (right + 1) / (p - 1)  # of each further term to the one before
    first = _log_choose(n, right) - right * math.log(p) + (n - right) * math.log1p(-1 / p)
    return min(first - math.log1p(-ratio), 0)


def _cost(code: Code, plan: GroupPlan, share: float) -> float:
    """Estimate the work of a plan, if fewer than ``share`` classes are wrong in a group of random rows."""
    k, p = code.rank, code.field.p
    groups, window = plan.groups, plan.window
    size = plan.classes / groups
    class_size = len(code.weights) / len(code.margins)
    wrong = max(min(share - 1, size - k + 1), 0)
    # Shares are whole, so some groups have one more than others.
    low, high = (_log_choose(w + k - 1, k - 1) for w in (math.floor(wrong), math.ceil(wrong)))
    choices = math.log(class_size) * (k - 1)
    if k * k * window * size * class_size / 2 > MOST_SPACE or high + choices > 200:
        return math.inf
    leaves = (1 - wrong % 1) * math.exp(low + choices) + wrong % 1 * math.exp(high + choices)
    voters = window * size - (k - 1) * (1 + wrong / k)
    right = window * (size - share) + 1
    chance = max(min(p, RAREST_CHANCE) / class_size, 1.01)
    tail = math.exp(_log_tail(voters, right - k + 1, chance))
    passing = leaves * min(chance * tail, voters * class_size + 1)
    passing = min(passing, math.exp(min(k * math.log(p) + _log_tail(window * size, right, chance), 300)))
    product, vote, inversion = (0.2, 1, 5) if p < SMALL else (1.5, 8, 8 * p.bit_length())
    reach = min((wrong + k - 1) / max(wrong, 1e-9), k)  # pivots that a leaf does not share with the last
    length = voters * class_size
    elimination = reach * (reach + 1) * ((length + reach) * product + 8) / (2 if reach == k else 1)
    leaf = 30 + length * vote + elimination + (reach + 1) * inversion
    # For every p candidates that pass by chance, about one set of rows is dependent and leaves a flat.
    flats = min(tail * leaves, passing / chance) if groups > 1 and p < RAREST_CHANCE else 0
    check = passing * (code.matrix.size * product + 2 * POINT_COST)
    check += flats * (FLAT_COST + 50 * len(code.weights))
    cost = groups * (leaves * leaf + check + window * size * k * 2)
    return cost if p < WORD else 100 * cost


def _run(
    job: Job, resume: Array, length: float, cost: float, shared: tuple[Layout, Field]
) -> tuple[list[tuple[Job, Array]], Array, Array, int]:
    """Do a bounded amount of work. Return what is left of the job, the points, the flats and the work."""
    layout, field = shared
    k, size = len(resume), int(np.diff(layout.windows[:, :2]).max())
    space = Space.of(size, resume, field)
    limit = int(length) // slowness(field) + k * k * (size + 16)  # Resuming repeats the path to a leaf.
    group, points, flats, work = field.run(branch, layout, job, limit, space, work=cost)
    rest = [(job._replace(group=group), space.state[RESUME])] if group < len(layout.windows) else []
    spanning = space.flats[:flats]
    return rest, space.points[:points], spanning[np.lexsort(spanning.T[::-1])], int(work) * slowness(field)
