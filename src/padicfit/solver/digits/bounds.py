"""Lower bounds for a search that ends without a proof."""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction

import numpy as np

from padicfit.solver.digits.decoders.code import Code
from padicfit.solver.digits.decoders.groups import best_plan
from padicfit.solver.digits.frame import Frame
from padicfit.solver.digits.search import Search, UnluckyPrimeError
from padicfit.solver.problem import Problem
from padicfit.solver.runtime.watch import StoppedError, Watch
from padicfit.solver.runtime.workers import Workers

QUICK_GROUP = 1e7  # Work below which a larger group costs little more.


def group_bound(
    problem: Problem, bound_of: Callable[[Problem, Watch], Fraction], watch: Watch, seed: int
) -> Fraction:
    """Add up the least losses of disjoint groups of rows, which are as large as the work allows."""
    rows = np.arange(len(problem.target)) if problem.weights is None else np.flatnonzero(problem.weights)
    rows, total, spare = np.random.default_rng(seed).permutation(rows), Fraction(0), 4
    with suppress(StoppedError):
        while len(rows) > problem.width:
            watch.check()
            size = problem.width + spare
            fair = max((watch.allowed - watch.work) * size / len(rows), QUICK_GROUP)
            part = watch.part(max(2 * fair, watch.allowed / 4))
            group, rows = problem.on_rows(np.sort(rows[:size])), rows[size:]
            with suppress(StoppedError, UnluckyPrimeError):
                total += bound_of(group, part)
            spare = (
                spare * 3 // 2 + 1 if part.work < fair / 2 else spare // 2 + 1 if part.expired() else spare
            )
    return total


def raise_bounds(search: Search, watch: Watch) -> None:
    """Raise the least bounds of the open frames, by listing what a smaller budget would let through."""
    search.watch, done = watch, set()
    with suppress(StoppedError):
        while frames := search.open_frames():
            frame = min(frames, key=lambda frame: frame.bound)
            if frame in done or not (frame.is_outer or frame.moves):
                return
            done.add(frame)
            _raise_bound(search, frame, watch)


def _raise_bound(search: Search, frame: Frame, watch: Watch) -> None:
    code, wanted, worth = search.pose(frame)
    if not code.rank:  # There is only one child.
        frame.bound = search.best.loss if frame.tried else frame.bound
        return
    allowed = _affordable(code, wanted, watch.allowed / 4)
    lightest = allowed + 1
    if allowed >= code.floor:
        for batch in best_plan(code, allowed).batches(code, allowed, Workers(1, watch)):
            for candidate in batch:
                if candidate.wrong < lightest:
                    agreeing = code.agreeing_rows(candidate)
                    # A child that was tried has its own frames, but an outer one may have more powers to go.
                    is_covered = agreeing.all() if frame.is_outer else frame.has_tried(agreeing)
                    lightest = lightest if is_covered else candidate.wrong
    frame.bound = max(frame.bound, frame.node.cost(search.system, lightest * worth))


def _affordable(code: Code, wanted: int, cost: float) -> int:
    """Return about the largest wrong weight, up to the wanted one, that can be listed at this cost."""
    low, high = code.floor - 1, wanted + 1
    while high - low > max(1, (low - code.floor) // 100):
        middle = (low + high) // 2
        low, high = (middle, high) if best_plan(code, middle).cost <= cost else (low, middle)
    return low
