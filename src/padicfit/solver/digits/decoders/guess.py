"""Guess the best candidate from information sets: k independent rows that are, with luck, all right."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.modular import SMALL, WORD, ballot
from padicfit.linalg.null_space import NullSpace
from padicfit.solver.digits.decoders.code import Candidate, Code
from padicfit.solver.digits.kernels.swaps import swap_pivots
from padicfit.solver.runtime.workers import JOB_COST, Workers

FIRST_ROUND = 2e5  # nanoseconds
LONGEST_ROUND = 16 * JOB_COST


class Guess(NamedTuple):
    candidate: Candidate
    clearest: Array  # Independent classes, those with the clearest votes first.
    span: NullSpace  # Their solution.


def clearest_guess(code: Code) -> Guess:
    """Let each class vote, and solve the first independent ones in the order of their margins."""
    order = np.argsort(-code.margins, kind="stable")
    span = code.span_of(code.starts[order])
    return Guess(code.candidate_at(span.vectors()[-1]), order[span.chosen], span)


def stands_out(code: Code, candidate: Candidate) -> bool:
    """Tell whether too many rows agree for chance. This steers effort and proves nothing."""
    if candidate.wrong == code.floor:
        return True
    share, p = 1 - (candidate.wrong - code.fixed) / code.total, code.field.p
    if share <= 1 / p:
        return False
    surprise = share * (math.log(share) + math.log(p)) + (1 - share) * math.log((1 - share) / (1 - 1 / p))
    return code.observations * surprise > code.rank * math.log(p) + 12


def improved(
    code: Code, guess: Guess, effort_for: Callable[[Candidate], float], seed: int, workers: Workers
) -> tuple[Candidate, float]:
    """Try ever longer rounds, until the best guess stands out and stalls or its effort is used up."""
    best, effort, round_cost, stalled = guess.candidate, 0.0, FIRST_ROUND, False
    seeds = np.random.default_rng(seed)
    while best.wrong > code.floor and effort < effort_for(best) and not (stalled and stands_out(code, best)):
        size, swaps, cost = _restart(code, round_cost)
        jobs = [
            partial(_try_sample, guess.clearest, size, swaps, restart_seed)
            for restart_seed in seeds.integers(2**62, size=max(1, int(round_cost / cost))).tolist()
        ]
        found = min(workers.map(jobs, code, len(jobs) * cost), key=lambda candidate: candidate.wrong)
        stalled = found.wrong >= best.wrong
        best = best if stalled else found
        effort += len(jobs) * cost
        round_cost = min(2 * len(jobs) * cost + round_cost / 2, LONGEST_ROUND)
        if stands_out(code, best):  # A short round is enough to confirm it.
            round_cost = max(effort / 8, FIRST_ROUND)
    return best, effort


def _restart(code: Code, round_cost: float) -> tuple[int, int, float]:
    """Choose the rows and swaps of one restart: enough rows to notice what the round could find."""
    k, p = code.rank, code.field.p
    per_cell = 1 if p < SMALL else 6 if p < WORD else 500
    findable = max(round_cost / (200 * k * per_cell), 2) ** (-1 / max(k - 1, 1))
    witnesses = max(48, 12 / findable, 30 / p / max(findable - 1 / p, 0.1) ** 2 if p < SMALL else 0)
    size = min(len(code.margins), k + int(witnesses))
    swap_cost = (size + 16) * (k + 4) * per_cell
    swaps = int(min(max(min(round_cost / 4, JOB_COST / 2) / swap_cost, 4), 200 * k))
    return size, swaps, (swaps + k) * swap_cost + code.matrix.size * per_cell / 2 + 5e4


def _try_sample(clearest: Array, size: int, swaps: int, seed: int, code: Code) -> Candidate:
    generator = np.random.default_rng(seed)
    rows = code.starts[generator.choice(len(code.margins), size, replace=False)]
    if size < len(code.margins) and code.span_of(rows).rank < code.rank:
        rows = np.append(rows, np.setdiff1d(code.starts[clearest], rows))
    pivots, best = np.empty((2, code.rank), np.int64)
    tableau, draws = np.take(code.matrix, rows, axis=1), generator.integers(2**62, size=swaps)
    code.field.run(
        swap_pivots, tableau, code.weights[rows], draws, pivots, best, ballot(len(rows), code.field)
    )
    point = code.span_of(rows[best]).vectors()[-1]
    return Candidate(int(code.wrong_weights(point[None])[0]), point)
