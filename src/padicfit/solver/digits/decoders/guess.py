"""Guess the best candidate from information sets: k independent rows that are, with luck, all right."""

import math
from collections.abc import Iterator

import numpy as np

from padicfit.solver.digits.decoders import trials
from padicfit.solver.digits.decoders.code import Candidate, Code
from padicfit.solver.digits.decoders.trials import RowPool, Trial, surprise
from padicfit.solver.runtime.workers import JOB_COST, Workers

FIRST_ROUND = 2e5  # of work
LONGEST_ROUND = 16 * JOB_COST
MOST_CLASSES = 4096  # that a round draws from


def stands_out(code: Code, candidate: Candidate) -> bool:
    """Tell whether too many rows agree for chance. This steers effort and proves nothing."""
    if candidate.wrong == code.floor:
        return True
    right = 1 - (candidate.wrong - code.fixed) / code.total
    return code.equations.shape[1] * surprise(right, code.field.p) > code.rank * math.log(code.field.p) + 12


def better_guesses(
    code: Code, best: Candidate, generator: np.random.Generator, workers: Workers
) -> Iterator[Candidate]:
    """Run ever longer rounds of trials, and yield the best candidate so far after each."""
    p, k = code.field.p, code.rank
    size, work = k, FIRST_ROUND
    while best.wrong > code.floor and (each := Trial(p, k, size, 64).work(1, 1)) < trials.LONGEST_TRIAL:
        classes = generator.choice(len(code.margins), min(len(code.margins), MOST_CLASSES), replace=False)
        weights = np.minimum(code.margins[classes], best.wrong - code.floor)
        pool = RowPool.of(code, classes, np.maximum(trials.in_tickets(weights)[0], 1), best.vectors[-1])
        # The witnesses must notice a candidate that has just enough right rows for this round to find it.
        findable = max(8 * k * work / each, 2) ** (-1 / max(k - 1, 1))
        witnesses = trials.witnesses_for(p, findable, 12, len(classes))
        outcomes = list(Trial(p, k, size, witnesses).outcomes(pool, work, generator, workers))
        points = np.concatenate([outcome.points for outcome in outcomes])
        best = [*code.within(points, best.wrong - 1, workers.watch.check), best][0]
        if sum(2 * outcome.unsearched - outcome.trials for outcome in outcomes) > 0:  # Dependent rows.
            size = min(size * 3 // 2 + 1, 8 * k + 64)
        workers.watch.spend(FIRST_ROUND + 4 * pool.rows.size + code.matrix.size / 4)
        yield best
        work = min(2 * work, LONGEST_ROUND)
