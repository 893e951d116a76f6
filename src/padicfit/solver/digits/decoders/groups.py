"""Decode by the pigeonhole principle, for any p.

Share out the allowed wrong weight, plus one, among disjoint groups of rows. A candidate within the
budget then stays under its share in some group, and a small group is cheap to decode. For a wide fit the
groups are its block certificate: none of them admits a second candidate.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.modular import SMALL, WORD, Field, ballot
from padicfit.solver.digits.decoders.code import Candidate, Code, row_classes
from padicfit.solver.digits.decoders.table import TablePlan, plan_table
from padicfit.solver.digits.kernels.branching import RESUME, branch
from padicfit.solver.runtime.workers import JOB_COST, Workers

MOST_SPACE = 5e7  # words of elimination
MOST_JOBS = 64
FLAT_COST = 3e5  # nanoseconds of Python for each flat
TRIVIAL_COST = 1e5
MOST_RECURRING = 16


class Layout(NamedTuple):
    """A code's rows in the order of their groups."""

    rows: Array
    code: tuple[Array, Array, Array]
    groups: tuple[Array, Array]
    field: Field


class Flat(NamedTuple):
    """The solutions of some independent rows, fewer than the unknowns."""

    rank: int
    agreeing: Array  # Marks the rows that hold all over it.
    restricted: Array  # The code's matrix in coordinates on it.

    def is_spanned_by(self, spanning: Array) -> Array:
        """Tell which sets of independent rows, padded with -1, give this flat."""
        return ((spanning >= 0).sum(axis=1) == self.rank) & (self.agreeing[spanning] | (spanning < 0)).all(
            axis=1
        )


class Job(NamedTuple):
    group: int
    last_group: int
    offset: int
    stride: int
    resume: Array | None = None


@dataclass(frozen=True)
class GroupPlan:
    """Decode this many groups, each of ``size`` classes."""

    cost: float
    groups: int
    size: int

    def batches(self, code: Code, allowed: int, workers: Workers) -> Iterator[list[Candidate]]:
        """Yield every candidate within ``allowed``, some of them more than once."""
        seen: set[object] = set()
        recurring: list[Flat] = []
        work = 0.0
        for points, spanning, done in self._findings(code, allowed, workers):
            points = _unseen(points, seen)
            work += done + len(points) * code.matrix.size / 2
            if not self._overruns(work):
                yield from _verified(code, points, allowed, workers)
            for flat in _distinct_flats(code, spanning, recurring, seen):
                workers.watch.check()
                is_everything = self.groups > 1 and not flat.rank
                work += math.inf if is_everything else FLAT_COST + code.rank**3 / 8 + code.matrix.size
                if self._overruns(work):
                    break
                yield from self._on_flat(code, flat, allowed, workers)
            if self._overruns(work):
                yield from best_plan(code, allowed, self.groups // 3).batches(code, allowed, workers)
                return
            if work > 2 * self.cost + 1e9:
                workers.watch.doubt()

    def _findings(self, code: Code, allowed: int, workers: Workers) -> Iterator[tuple[Array, Array, int]]:
        """Run the jobs in waves, until none has anything left."""
        layout, jobs = self._layout(code, allowed), self._jobs()
        while jobs:
            wave, jobs = [partial(_run, job) for job in jobs[:MOST_JOBS]], jobs[MOST_JOBS:]
            for rest, points, spanning, work in workers.map(wave, layout, self.cost):
                jobs += [rest] if rest else []
                yield points, spanning, work

    def _overruns(self, work: float) -> bool:
        """Dependent rows can let far more through than the plan expects. Larger groups filter better."""
        return self.groups > 1 and work > 8 * self.cost + 100 * FLAT_COST

    def _on_flat(self, code: Code, flat: Flat, allowed: int, workers: Workers) -> Iterator[list[Candidate]]:
        """Decode all the rows on a flat that one group left open."""
        if self.groups == 1:
            yield [Candidate(code.fixed + int(code.weights[~flat.agreeing].sum()), None, flat.agreeing)]
            return
        digits, rows = flat.restricted[:-1], np.arange(len(flat.agreeing))
        inner = Code(
            digits, rows, row_classes(digits), flat.restricted[-1], code.weights, code.field, code.fixed
        )
        if inner.floor <= allowed:
            for batch in best_plan(inner, allowed).batches(inner, allowed, workers):
                yield [Candidate(c.wrong, None, inner.agreeing_rows(c)) for c in batch]

    def _layout(self, code: Code, allowed: int) -> Layout:
        slack = allowed - code.floor
        if self.groups == 1:
            classes = np.argsort(-code.margins, kind="stable")
        else:
            classes = np.random.default_rng(0).permutation(len(code.margins))[: self.groups * self.size]
        counts = np.diff(code.starts)[classes]
        ends = np.cumsum(counts)
        rows = np.arange(ends[-1]) + np.repeat(code.starts[classes] - ends + counts, counts)
        weights = code.weights[rows]
        # From a row on, only that row and the first row of each later class can be right.
        later_tops = np.cumsum(weights[ends - counts][::-1])[::-1] - weights[ends - counts]
        floor = np.append(np.cumsum(weights[::-1])[::-1] - weights - np.repeat(later_tops, counts), 0)
        bounds = np.append(0, ends[self.size - 1 :: self.size])
        strength = np.cumsum(np.minimum(code.margins[classes], slack + 1))[self.size - 1 :: self.size]
        if not strength[-1]:
            strength = np.arange(1, self.groups + 1)
        cuts = (strength.astype(object) * (slack + 1) // int(strength[-1])).astype(np.int64)
        allowances = floor[bounds[:-1]] - floor[bounds[1:]] + np.diff(cuts, prepend=0) - 1
        matrix = np.take(code.matrix, rows, axis=1)
        return Layout(rows, (matrix, weights, floor), (bounds, allowances), code.field)

    def _jobs(self) -> list[Job]:
        count = int(min(max(self.cost / JOB_COST * 4, 1), MOST_JOBS))
        if count <= self.groups:
            cuts = [self.groups * i // count for i in range(count + 1)]
            return [Job(cuts[i], cuts[i + 1], 0, 1) for i in range(count)]
        stride = -(-count // self.groups)
        return [
            Job(group, group + 1, offset, stride) for offset in range(stride) for group in range(self.groups)
        ]


def best_plan(code: Code, allowed: int, most_groups: float = math.inf) -> GroupPlan | TablePlan:
    """Choose the cheapest way to list every candidate within ``allowed``."""
    plan = plan_groups(code, allowed, most_groups)
    table = plan_table(code) if plan.cost > TRIVIAL_COST else None
    return table if table and table.cost < plan.cost else plan


def plan_groups(code: Code, allowed: int, most_groups: float = math.inf) -> GroupPlan:
    """Choose the number of groups, supposing that the rows are in general position."""
    classes, k, slack = len(code.margins), code.rank, allowed - code.floor
    strength = int(np.minimum(code.margins, slack + 1).sum())
    payable = min(slack * classes // strength, classes) if strength else classes  # classes that may be wrong
    best = GroupPlan(_cost(code, classes, payable, 1), 1, classes)
    if best.cost < TRIVIAL_COST:
        return best
    shares = [*range(1, 12), *(int(12 * 1.25**i) for i in range(20))]
    for groups in {*range(2, 9), *(-(-(payable + 1) // share) for share in shares)}:
        wrong = -(-(payable + 1) // groups) - 1
        size = min(classes // groups, wrong + 2 * k + 32 + (code.field.p < 8) * 2 * wrong)
        if 1 < groups <= most_groups and size - wrong >= k:
            best = min(
                best, GroupPlan(_cost(code, size, wrong, groups), groups, size), key=lambda plan: plan.cost
            )
    return best


def _log_choose(n: float, k: float) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _cost(code: Code, size: int, wrong: int, groups: int) -> float:
    """Estimate the nanoseconds to decode groups of ``size`` classes, ``wrong`` of which may be wrong."""
    k, p = code.rank, code.field.p
    spread = len(code.weights) / len(code.margins)  # rows in a class
    if k * k * size * spread / 2 > MOST_SPACE:
        return math.inf
    wrong = min(wrong, size - k + 1)
    right = size - wrong
    leaves = _log_choose(wrong + k - 1, k - 1) + min(wrong, k - 1) * math.log(spread)
    chance = min(_log_choose(size, right) - max(right - k, 0) * math.log(p), k * math.log(p))
    if max(leaves, chance) > 200:
        return math.inf
    product, vote, inversion = (0.5, 1.5, 5) if p < SMALL else (2, 10, 8 * p.bit_length())
    reach = min(
        (wrong + k - 1) / max(wrong, 1e-9), k
    )  # pivots that a leaf does not share with the one before
    length = (right - k + 1 + wrong / k) * spread
    elimination = reach * (reach + 1) * ((length + reach) * product + 8) / (2 if reach == k else 1)
    leaf = 30 + length * vote + elimination + (reach + 1) * inversion
    # For every p candidates that pass by chance, about one set of rows is dependent and leaves a flat.
    check = (
        code.matrix.size * product + 1000 + (FLAT_COST + 50 * len(code.weights)) / min(p, WORD) * (groups > 1)
    )
    cost = groups * (math.exp(leaves) * leaf + math.exp(chance) * check + size * k * 4)
    return cost if p < WORD else 100 * cost


def _run(job: Job, layout: Layout) -> tuple[Job | None, Array, Array, int]:
    """Decode for a bounded time. Return what is left of the job, the points, the flats and the work."""
    field, k = layout.field, len(layout.code[0]) - 1
    size = int(np.diff(layout.groups[0][job.group : job.last_group + 1]).max())
    state = np.zeros((RESUME + 1, k), np.int64)
    if job.resume is not None:
        state[RESUME] = job.resume
    space = np.empty((k * (k + 3) // 2, size), field.dtype), np.empty((k, k + 1), field.dtype)
    capacity = size + k + 2048
    points, flats = np.empty((capacity, k + 1), field.dtype), np.empty((capacity, k), np.int64)
    slowness = 1 if field.p < SMALL else 8 if field.p < WORD else 1000
    limit = int(JOB_COST) // slowness + k * k * (size + 16)  # Resuming repeats the path to a leaf.
    arguments = (
        layout.code,
        layout.groups,
        (*job[:4], limit),
        state,
        space,
        ballot(size, field),
        (points, flats),
    )
    group, point_count, flat_count, work = field.run(branch, *arguments)
    rest = job._replace(group=group, resume=state[RESUME]) if group < job.last_group else None
    spanning = flats[:flat_count]
    return rest, points[:point_count], np.where(spanning < 0, -1, layout.rows[spanning]), int(work) * slowness


def _unseen(vectors: Array, seen: set[object]) -> Array:
    fresh = []
    for index, key in enumerate(map(tuple, vectors.tolist())):
        if key not in seen:
            seen.add(key)
            fresh.append(index)
    return vectors[fresh]


def _distinct_flats(code: Code, spanning: Array, recurring: list[Flat], seen: set[object]) -> Iterator[Flat]:
    """Yield each new flat. A rare column makes most groups find the same few, so those are remembered."""
    for flat in recurring:
        spanning = spanning[~flat.is_spanned_by(spanning)]
    while len(spanning):
        span = code.span_of(spanning[0][spanning[0] >= 0])
        vectors = span.vectors()
        restricted = np.array([code.products(vector) for vector in vectors], code.field.dtype)
        flat = Flat(span.rank, ~(restricted != 0).any(axis=0), restricted)
        spanning = spanning[1:]
        if (key := tuple(vectors.ravel().tolist())) not in seen:
            seen.add(key)
            yield flat
        elif len(recurring) < MOST_RECURRING:
            recurring.append(flat)
            spanning = spanning[~flat.is_spanned_by(spanning)]


def _verified(code: Code, points: Array, allowed: int, workers: Workers) -> Iterator[list[Candidate]]:
    """Check points against all the rows."""
    stride = max(1, int(JOB_COST / code.matrix.size / (1 if code.field.p < WORD else 500)))
    for start in range(0, len(points), stride):
        workers.watch.check()
        part = points[start : start + stride]
        wrong = code.wrong_weights(part, allowed)
        yield [Candidate(int(wrong[i]), part[i]) for i in np.flatnonzero(wrong <= allowed)]
