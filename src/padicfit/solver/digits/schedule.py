"""Which step of the digit search to take next. This goes by estimates of work, on which no proof depends."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.certificate import NEGLIGIBLE
from padicfit.solver.digits.decoders.code import Candidate, Code
from padicfit.solver.digits.decoders.groups import Plan, best_plan, plan_groups
from padicfit.solver.digits.decoders.guess import better_guesses, stands_out
from padicfit.solver.digits.decoders.trials import Evidence
from padicfit.solver.digits.node import Node
from padicfit.solver.digits.subtrees import has_cheap_tables, table_cost
from padicfit.solver.digits.tree import NODE_COST, Decoding, Frame, Tree, UnluckyPrimeError
from padicfit.solver.runtime.watch import StoppedError

QUICK_LISTING = 1e7  # No guess would shorten it enough.
SLOW_COST = 1e8  # Slower tasks wait until the quick ones are done.
CHEAPER = 20  # Guesses, and trials that a listing will repeat, get this many times less work than it.


class Task(IntEnum):
    """What a frame needs next. Slow tasks are taken in this order, across the whole tree."""

    GUESS = 0
    TRIALS = 1
    LIST = 2
    ABANDON = 3


Steps = Iterator[Frame | Task | None]  # A child to visit, a task that must wait, or a moment to look up.


@dataclass(eq=False)
class Visit:
    """The schedule's notes on a frame."""

    frame: Frame
    share: float  # Its part of the work that is left, as a guess.
    steps: Steps | None = None
    turn: tuple[Task, float] = (Task.GUESS, 0)  # Its task, and its rank among the frames with that task.
    centre: Array | None = None  # The best guess at its digits, as a point.
    is_clear: bool = False  # Whether its first guess stood out from chance.
    guessed: float = 0  # The work spent on later guesses.


class Schedule:
    """Goes depth first, and puts off slow tasks. It calls ``before_long_task`` before the first long one."""

    def __init__(self, tree: Tree, before_long_task: Callable[[], None] | None = None) -> None:
        self.tree = tree
        self.watch = tree.workers.watch
        self.before_long_task = before_long_task
        self.generator = np.random.default_rng(tree.settings.seed)
        self.stack = [Visit(frame, 0.0 if frame.is_outer else 1.0) for frame in tree.frames]
        self.waiting: list[Visit] = []
        self.abandoned: list[Visit] = []
        self.guessing_left = self.watch.patience
        self.longest_task = 0.0

    def run(self) -> Iterator[Node]:
        """Search until every open frame is abandoned. Yield the ties of an incumbent that keeps them."""
        tree = self.tree
        while self.stack or self.waiting:
            if not self.stack:
                self.stack.append(min(self.waiting, key=lambda visit: visit.turn))
                self.waiting.remove(self.stack[-1])
            self.watch.check()
            visit, loss = self.stack[-1], tree.best.loss
            visit.steps = visit.steps or self._expand(visit)
            step = next(visit.steps, None) if tree.is_open(visit.frame) else None
            if isinstance(step, Frame):
                children = len(visit.frame.tried)
                share = visit.share * (0.99 if visit.is_clear and children == 1 else 1 / (children + 1))
                visit.share -= share
                self.stack.append(Visit(step, share))
            elif isinstance(step, Task):
                (self.abandoned if step == Task.ABANDON else self.waiting).append(self.stack.pop())
            else:
                if not tree.is_open(visit.frame):
                    self.stack.pop().steps = None  # They refer to the visit, which would outlive the fit.
                self._take_stock()
            if tree.best.loss < loss:  # The smaller budget may bring abandoned frames within reach.
                for other in self.abandoned:
                    other.turn = Task.GUESS, other.frame.depth
                self.waiting, self.abandoned = self.waiting + self.abandoned, []
            while tree.ties:
                yield tree.ties.pop()

    def _expand(self, visit: Visit) -> Steps:
        """Dive along a good guess and then turn to its rivals, or else search the subtree with tables."""
        if self.tree.close_if_leaf(visit.frame):
            return
        dive = [] if visit.frame.is_outer else self._dive(visit)
        if dive is None:
            whole = visit.share
            for share in self.tree.subtree(visit.frame):
                visit.share = whole * share
                yield None
        else:
            yield from dive
            yield from self._rivals(visit)

    def _dive(self, visit: Visit) -> list[Frame] | None:
        """Return the child of a good guess, if it has one, or ``None`` where tables would do better."""
        tree, frame = self.tree, visit.frame
        if has_cheap_tables(tree.system, len(frame.node.rows)):
            return None
        code, allowed, _ = decoding = tree.pose(frame)
        if allowed < code.floor:
            return []
        votes = code.votes()
        guess = self._quick_guess(code, allowed, votes[0])
        visit.centre = guess.vectors[-1]
        visit.is_clear = stands_out(code, guess)
        tables = table_cost(tree.system, len(frame.node.rows)) - 3 * NODE_COST
        if (
            not visit.is_clear
            and tables < math.inf
            and tables < plan_groups(code, min(allowed, guess.wrong)).cost
        ):
            return None
        may_fit = (frame.node.clean + 1).bit_count() == 1 and code.agreeing_rows(guess).all()
        if may_fit and tree.close_if_leaf(frame, solves=True):
            return []
        if guess is votes[0]:
            return [tree.follow_votes(frame, decoding, votes)]
        return list(tree.try_candidate(frame, decoding, guess))

    def _quick_guess(self, code: Code, allowed: int, best: Candidate) -> Candidate:
        """Guess for a small part of what a listing would take, or until a guess that stands out lasts."""
        started, guesses = self.watch.work, better_guesses(code, best, self.generator, self.tree.workers)
        listing = best_plan(code, min(allowed, best.wrong - 1)).cost if best.wrong > code.floor else 0
        while listing > QUICK_LISTING and self.watch.work - started < min(listing / CHEAPER, SLOW_COST / 2):
            found = next(guesses, None)
            if found is None or (found is best and stands_out(code, best)):
                break
            if found is not best:
                best, listing = found, best_plan(code, min(allowed, found.wrong - 1)).cost
        return best

    def _rivals(self, visit: Visit) -> Steps:
        """Yield every other child within the budget, or rule them out by trials, or abandon the frame."""
        frame = visit.frame
        while self.tree.is_open(frame) and (decoding := self.tree.pose(frame)).allowed >= decoding.code.floor:
            plan = best_plan(decoding.code, decoding.allowed)
            task, cost = self._next_task(visit, decoding.code, decoding.allowed, plan.cost)
            visit.turn = task, cost if task == Task.TRIALS else frame.depth + frame.is_outer / 2
            is_next = len(self.stack) == 1 and all(visit.turn <= other.turn for other in self.waiting)
            if task == Task.ABANDON or (cost > SLOW_COST and not is_next):
                del decoding, plan
                yield task
                continue
            self.longest_task = max(self.longest_task, cost)
            if cost > 10 * SLOW_COST and self.before_long_task:
                self.before_long_task()
                self.before_long_task = None
            elif task == Task.GUESS:
                yield from self._guess(visit, decoding, cost)
            elif task == Task.TRIALS:
                yield from self._trials(visit, decoding)
            else:
                yield from self._list(frame, decoding, plan)

    def _next_task(self, visit: Visit, code: Code, allowed: int, listing: float) -> tuple[Task, float]:
        """Choose a task and estimate its work. Only a listing finds every tie."""
        watch, evidence = self.watch, visit.frame.evidence
        if listing <= SLOW_COST or self.tree.best.keeps_ties:
            return Task.LIST if listing <= watch.horizon else Task.ABANDON, listing
        if evidence.is_complete:  # Certainty is worth a short wait, unless another frame has given it up.
            return Task.LIST if listing <= watch.patience and not self.abandoned else Task.ABANDON, listing
        trials = evidence.cost(code, allowed)
        cost = min(listing, trials)
        prefers_trials = trials * CHEAPER < listing or listing > watch.horizon
        if visit.centre is not None:
            # After this much, a better candidate would have turned up if the rows were independent.
            enough = Evidence(NEGLIGIBLE, 1).cost(code, allowed)
            guessing = min(min(cost / CHEAPER, enough) - visit.guessed, self.guessing_left)
            # A guess that stands out goes straight to a short listing, or to trials, which guess too.
            is_ready = cost <= (watch.horizon if prefers_trials else watch.patience)
            is_clear = is_ready and stands_out(code, code.candidate(visit.centre[None]))
            if guessing > SLOW_COST / 2 and not is_clear:
                return Task.GUESS, guessing
        if cost > watch.horizon or self._has_given_up():
            return Task.ABANDON, listing
        return (Task.TRIALS, trials) if prefers_trials else (Task.LIST, listing)

    def _guess(self, visit: Visit, decoding: Decoding, work: float) -> Steps:
        """Guess for this long, or until a better guess stands out, and dive along it."""
        assert visit.centre is not None
        code, started = decoding.code, self.watch.work
        best = first = code.candidate(visit.centre[None])
        for best in better_guesses(code, first, self.generator, self.tree.workers):
            if self.watch.work - started > work or (best is not first and stands_out(code, best)):
                break
        else:
            visit.guessed = math.inf
        self.guessing_left -= self.watch.work - started
        visit.guessed += self.watch.work - started
        visit.centre = best.vectors[-1]
        yield from self.tree.try_candidate(visit.frame, decoding, best)

    def _trials(self, visit: Visit, decoding: Decoding) -> Steps:
        """Run trials until they need a new plan, the budget falls, or a child has to wait."""
        before = self.tree.best.loss, len(self.waiting), len(self.abandoned)
        for child in self.tree.trials(visit.frame, decoding, visit.centre):
            if child is not None:
                yield child
            elif before != (self.tree.best.loss, len(self.waiting), len(self.abandoned)):
                return

    def _list(self, frame: Frame, decoding: Decoding, plan: Plan) -> Steps:
        """Run a listing, and dive along each record. Leave it if the new budget has a cheaper plan."""
        tree, watch = self.tree, self.watch
        end = watch.work + plan.cost
        deadline = end + watch.patience + (0 if frame.evidence.is_complete else 9 * plan.cost)
        record = math.inf
        for step in tree.listing(frame, decoding, plan):
            if isinstance(step, Frame):
                yield step
            elif step and step[0].wrong < record:
                record, loss = step[0].wrong, tree.best.loss
                yield from tree.try_candidate(frame, decoding, step[0])
                if tree.best.loss < loss:
                    code, allowed, _ = tree.pose(frame)
                    if allowed < code.floor or best_plan(code, allowed).cost < abs(end - watch.work):
                        return
            elif watch.work > deadline and watch.stalled and not tree.best.keeps_ties:
                yield Task.ABANDON  # Dependent rows let far more through than the plan expects.
                return

    def _has_given_up(self) -> bool:
        """Tell whether some abandoned frame leaves even a proof by trials out of reach."""
        return not all(visit.frame.evidence.is_complete for visit in self.abandoned)

    def _take_stock(self) -> None:
        """Show the progress, and stop a search that has stalled with no proof in reach."""
        watch = self.watch
        left = sum(visit.share for visit in (self.stack[:64] + self.waiting[:64]))  # The others hold little.
        watch.progress(left)
        if watch.stalled and not self.tree.best.keeps_ties:
            # Each halving of the share that is done makes the whole search several times as long.
            is_too_long = watch.work > max(watch.horizon * (1 - left) ** 2, 4 * self.longest_task)
            if is_too_long or self._has_given_up():
                raise StoppedError


def tighten(tree: Tree) -> None:
    """Raise the lowest bounds of a search that has no proof, with the listings that its watch can afford."""
    listed = set()
    with suppress(StoppedError, UnluckyPrimeError):
        while (frames := tree.open_frames()) and (frame := min(frames, key=lambda f: f.bound)) not in listed:
            listed.add(frame)
            if tree.close_if_leaf(frame):
                continue
            code, allowed, unit = tree.pose(frame)
            allowed = _affordable(code, allowed, tree.workers.watch.allowed / 4)
            if allowed >= code.floor:
                steps = tree.listing(frame, Decoding(code, allowed, unit), best_plan(code, allowed))
                next((step for step in steps if isinstance(step, Frame)), None)  # A child caps the bound.


def _affordable(code: Code, wanted: int, cost: float) -> int:
    """Return about the largest wrong weight, up to the wanted one, that can be listed at this cost."""
    low, high = code.floor - 1, wanted + 1
    while high - low > max(1, (low - code.floor) // 100):
        middle = (low + high) // 2
        low, high = (middle, high) if best_plan(code, middle).cost <= cost else (low, middle)
    return low
