"""Rule out rivals by random trials, with a chance of error that holds for any data.

A rival is a candidate within the budget, so most rows are right for it. A trial draws a few rows, solves
them, and keeps the solutions that enough further rows, the witnesses, agree with. That finds any given rival
with a chance of at least q, so T trials miss it with a chance of at most ``(1 - q)**T``. docs/solver.md has
the whole proof.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.modular import SMALL, WORD, Field, vote_space
from padicfit.solver.digits.decoders.code import Candidate, Code, product, unseen
from padicfit.solver.digits.kernels.trials import FOUND, Space, run_trials
from padicfit.solver.runtime.workers import JOB_COST, Workers

PENALTY = 3.0  # The evidence that an unsearched trial takes away.
MOST_SOLUTIONS = 4096  # of dependent rows, that a trial goes through
MOST_WITNESSES = 2048
PASS_CHANCE = 0.8  # The least chance that a rival passes the witnesses.
RARITY = 16  # A random point passes them with a chance of about exp(-RARITY).
NARROW_FROM = 18  # unknowns; with fewer, narrow integers gain too little to be worth compiling
MOST_JOBS = 4096  # in a round
LONGEST_TRIAL = 3e8  # Nothing can cut a trial short.


class RowPool(NamedTuple):
    """Rows to draw from. A row's index is in ``tickets`` once for each unit of its weight."""

    rows: Array  # With their residuals at the centre, and a last row of zeros.
    tickets: Array
    centre: Array  # Directions that a draw leaves open keep its values.
    field: Field

    @classmethod
    def of(cls, code: Code, classes: Array, weights: Array, centre: Array) -> "RowPool":
        """Hold the heaviest row of these classes, in the narrowest integers that a trial can use."""
        dtype = _narrow_type(code.field.p, code.rank) or code.field.dtype
        rows = np.zeros((len(classes) + 1, code.rank + 1), dtype)
        rows[:-1] = np.take(code.matrix, code.starts[classes], axis=1).T
        rows[:-1, -1] = product(centre[None], code.matrix, code.field)[0, code.starts[classes]]
        return cls(rows, np.repeat(np.arange(len(classes), dtype=np.int32), weights), centre, code.field)


class Outcome(NamedTuple):
    points: Array
    trials: int
    unsearched: int
    work: float


@dataclass(frozen=True)
class Trial:
    """Solve ``size`` distinct rows for k unknowns, and keep what ``needed`` witnesses agree with.

    Without ``needed`` it keeps each solution that beats all before it, which guesses and proves nothing.
    """

    p: int
    k: int
    size: int
    witnesses: int
    needed: int | None = None

    @property
    def errors(self) -> int:
        """How many of the drawn rows may be wrong."""
        return 2 if _narrow_type(self.p, self.k) is np.int8 else 1

    def work(self, trials: float, scans: float) -> float:
        p, k, places = self.p, self.k + 1, self.size + self.witnesses
        product, vote = (0.2, 1.5) if p < SMALL else (2, 10) if p < WORD else (400, 2000)
        if _narrow_type(p, self.k):
            product = 0.012 if p == 2 else 0.025
        scan = k * k * self.witnesses / 400 if self.errors == 2 else k * (self.witnesses * vote + 20)
        return trials * (k * k * (places * product + 3) + places * (k / 2 + 10)) + scans * (scan + 200)

    def outcomes(
        self, pool: RowPool, work: float, generator: np.random.Generator, workers: Workers
    ) -> Iterator[Outcome]:
        """Run trials for about this much work."""
        each = self.work(1, 2)
        trials = math.ceil(min(work / 2, JOB_COST) / each)
        seeds = generator.integers(2**62, size=math.ceil(work / (trials * each))).tolist()
        jobs = [partial(self._run, trials, seed) for seed in seeds]
        for outcome in workers.map(jobs, pool, work):
            workers.watch.check(outcome.work)
            yield outcome

    def _run(self, trials: int, seed: int, pool: RowPool) -> Outcome:
        field, k, size, witnesses = pool.field, self.k, self.size, self.witnesses
        supply = size + 4 + min(2 * size * size // len(pool.rows), 2 * size)  # Some draws repeat.
        tickets = np.random.default_rng(seed).integers(len(pool.tickets), size=(trials, witnesses + supply))
        most_solutions = min(MOST_SOLUTIONS if self.needed else 8, LONGEST_TRIAL / self.work(0, 1))
        space = Space.of(
            pool.rows, witnesses, size, int(math.log(most_solutions, self.p)), self.needed, field
        )
        bits = votes = None
        if self.errors == 2:
            bits = (
                space.tableau.view(np.int64),
                np.zeros((witnesses // 64, k + 2), np.int64),
                np.empty(k, np.int64),
            )
        else:
            votes = np.ones(witnesses, np.int64), vote_space(witnesses, field)
        arguments = pool.rows, pool.tickets[tickets], space, pool.rows.itemsize < 8 or None, bits, votes
        done, unsearched, scans = field.run(run_trials, *arguments, work=10 * self.work(trials, 2 * trials))
        found = (space.points[: min(space.state[FOUND], len(space.points) - 1)] + pool.centre) % field.p
        return Outcome(
            found if self.needed else found[-4:], done, int(unsearched), self.work(done, scans) + 5e4
        )


def _narrow_type(p: int, k: int) -> type | None:
    """Return a small integer type that can add up k products mod p, if that pays. At p = 2 they may wrap."""
    if k < NARROW_FROM:
        return None
    return np.int8 if p == 2 else np.int16 if (k + 1) * p * p < 2**15 else None


def surprise(right: float, p: int) -> float:
    """Return minus the log of the chance, for each row, that this share of many random rows is right."""
    if right <= 1 / p:
        return 0
    wrong = max(1 - right, 1e-12)
    return right * (math.log(right) + math.log(p)) + wrong * math.log(wrong / (1 - 1 / p))


def witnesses_for(p: int, right: float, rarity: float, most: int = MOST_WITNESSES) -> int:
    """Return so many witnesses that a random point has this share right with a chance of ``exp(-rarity)``."""
    count = min(max(rarity / max(surprise(right, p), 1e-9), 8 / right), most, MOST_WITNESSES)
    step = 64 if p == 2 else 8
    return math.ceil(count / step) * step


def in_tickets(weights: Array) -> tuple[Array, int]:
    """Round weights down to a unit in which they add up to at most 256 a row, and return the unit too."""
    unit = int(weights.sum()) // min(256 * len(weights), max(2**22, 4 * len(weights))) + 1
    return weights // unit, unit


class Evidence:
    """The evidence, in nats, that trials have gathered against the rivals at one node.

    Too many unsearched trials spoil an attempt, and the next one draws more rows. Attempt i has the share
    ``1 / ((i + 1) (i + 2))`` of the chance of error.
    """

    def __init__(self, wanted: float, share: float) -> None:
        """Work toward the miss probability ``wanted``, of which this node has a share."""
        self._wanted = wanted
        self._share = share
        self._attempt = self._extra_rows = self._unsearched = 0
        self._gained = 0.0
        self._slowdown = 1.0  # How much longer than planned the trials take, as on dependent rows.

    @property
    def miss_probability(self) -> float:
        """This node's chance of having missed a given rival, divided by its share."""
        return math.exp(min(max(-self._evidence, -690), 0))

    @property
    def is_complete(self) -> bool:
        return self.miss_probability <= self._wanted

    def cost(self, code: Code, allowed: int) -> float:
        """Estimate the work that remains."""
        trial, gain, _ = self._plan(code, allowed)
        return max(self._evidence_to_go, 0) / gain * trial.work(1, 2) * self._slowdown if gain else math.inf

    def batches(
        self, code: Code, allowed: int, centre: Array | None, generator: np.random.Generator, workers: Workers
    ) -> Iterator[list[Candidate]]:
        """Yield what trials find within ``allowed``, until the proof is complete or needs a new plan.

        The caller may stop between batches, but must take up the whole of each.
        """
        trial, gain, weights = self._plan(code, allowed)
        seen: set[tuple[int, ...]] = set()
        if centre is None:
            centre = np.append(np.zeros(code.rank, code.field.dtype), 1)
        pool = RowPool.of(code, np.flatnonzero(weights), weights[weights > 0], centre)
        yield code.within(centre[None], allowed, workers.watch.check)
        work = JOB_COST / 4
        while not self.is_complete:
            work = min(2 * work, MOST_JOBS * JOB_COST, (self._evidence_to_go / gain + 1) * trial.work(1, 2))
            planned = done = 0.0
            for outcome in trial.outcomes(pool, work, generator, workers):
                fresh = unseen(outcome.points, seen)
                self._unsearched += outcome.unsearched
                yield code.within(fresh, allowed, workers.watch.check)
                self._gained += outcome.trials * gain  # Only now has the caller taken up what they found.
                if PENALTY * self._unsearched > 10 + self._gained / 2:
                    self._attempt += 1
                    self._extra_rows = self._extra_rows * 3 // 2 + 2
                    self._gained = self._unsearched = 0
                    return
                planned += trial.work(1, 2) * outcome.trials
                done += outcome.work + len(fresh) * code.matrix.size / 4
            if done > 2 * self._slowdown * planned:
                self._slowdown = done / planned
                return

    @property
    def _evidence(self) -> float:
        share = self._share / ((self._attempt + 1) * (self._attempt + 2))
        return self._gained - PENALTY * self._unsearched + math.log(share)

    @property
    def _evidence_to_go(self) -> float:
        return -math.log(self._wanted) - self._evidence

    def _plan(self, code: Code, allowed: int) -> tuple[Trial, float, Array]:
        """Return a trial, the evidence that it gains, and the weight by which each class is drawn."""
        # A rival pays at least the margin of each class whose heaviest row it gets wrong.
        slack = allowed - code.floor
        size = code.rank + self._extra_rows
        weights, unit = in_tickets(np.minimum(code.margins, slack + 1))
        wrong, total = slack // unit, int(weights.sum())
        heaviest = -np.sort(np.partition(-weights, min(size, len(weights)) - 1)[:size])
        left = total - np.cumsum(heaviest) + heaviest  # The least weight from which each row is drawn.
        if len(left) < size or left[-1] <= wrong or self._extra_rows > 8 * code.rank + 64:
            return Trial(code.field.p, code.rank, size, 0), 0, weights
        witnesses = witnesses_for(code.field.p, 1 - wrong / total, RARITY)
        needed, passes = _threshold(witnesses, wrong / total)
        trial = Trial(code.field.p, code.rank, size, witnesses, needed)
        chance = _chance_of_at_most(trial.errors, wrong / left) * passes * (1 - 1e-6)  # Rounded down.
        is_usable = needed > 0 and witnesses < MOST_WITNESSES and trial.work(1, 1) < LONGEST_TRIAL
        return trial, -math.log1p(chance * math.expm1(-PENALTY)) if is_usable else 0, weights


def _chance_of_at_most(count: int, chances: Array) -> float:
    """Return the chance that at most one, or two, of some independent events happen."""
    odds = chances / (1 - chances)
    pairs = odds[1:] @ np.cumsum(odds[:-1]) if count == 2 else 0
    return float(np.prod(1 - chances) * (1 + odds.sum() + pairs))


def _threshold(witnesses: int, wrong_share: float) -> tuple[int, float]:
    """Return the most agreeing witnesses that a rival is likely to have, and the chance that it has them."""
    if not wrong_share:
        return witnesses, 1.0
    wrong = np.arange(witnesses)
    ratios = np.log((witnesses - wrong) / (wrong + 1) * wrong_share / (1 - wrong_share))
    at_most = np.cumsum(np.exp(witnesses * math.log1p(-wrong_share) + np.append(0, np.cumsum(ratios))))
    most = int(np.searchsorted(at_most, PASS_CHANCE))
    return witnesses - most, float(at_most[most])
