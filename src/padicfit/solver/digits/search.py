"""Branch and bound over the digits of the coefficients.

Fix the coefficients mod p. The rows that then disagree cost one unit each, whatever the later digits are,
so drop them, divide by p, and go on with the others. Only digits that keep within the incumbent's budget
need trying, and listing those is the decoders' job.
"""

import math
from collections.abc import Callable, Generator, Iterator
from fractions import Fraction
from itertools import chain
from typing import Any

import numpy as np
from gmpy2 import mpq

from padicfit.arithmetic.arrays import Array, magnitude
from padicfit.arithmetic.modular import SMALL
from padicfit.linalg.null_space import NullSpace
from padicfit.linalg.rational import dependencies
from padicfit.solver.digits.decoders.code import Candidate, Code
from padicfit.solver.digits.decoders.groups import best_plan, plan_groups
from padicfit.solver.digits.decoders.guess import better_guesses, clearest_guess, stands_out
from padicfit.solver.digits.decoders.table import table_cost
from padicfit.solver.digits.decoders.trials import Proof
from padicfit.solver.digits.exact_fit import fits_exactly
from padicfit.solver.digits.frame import CHEAPER, SLOW_COST, Frame, Task
from padicfit.solver.digits.incumbent import Incumbent
from padicfit.solver.digits.lookahead import posed
from padicfit.solver.digits.node import Node, child_node, enlarged, refilled
from padicfit.solver.digits.spreading import spread
from padicfit.solver.digits.subtrees import Branch, Explorer, lightest_codeword, suits_tables
from padicfit.solver.digits.system import WORD_WEIGHT, System
from padicfit.solver.problem import Settings, Solution
from padicfit.solver.runtime.watch import StoppedError
from padicfit.solver.runtime.workers import Workers

NODE_COST = 3e5  # The work of a node in Python.
QUICK_LISTING = 1e7  # No guess would shorten it enough.
MOST_CANDIDATES = 20_000  # sorted at a time


class UnluckyPrimeError(Exception):
    """Counting rows modulo this prime cannot rule out a model with it in a denominator."""


class Search:
    """A depth-first search on an explicit stack. Over Q_p it also looks ``beyond_root``."""

    def __init__(
        self, system: System, root: Node, beyond_root: bool, workers: Workers, settings: Settings
    ) -> None:
        self.system, self.root, self.beyond_root = system, root, beyond_root
        self.best = Incumbent(mpq(system.total_weight + 1))
        self.workers, self.watch, self.settings = workers, workers.watch, settings
        self.explorer, self.generator = Explorer(system), np.random.default_rng(settings.seed)
        self.stack = [Frame(root, root.spent, 1.0)]
        self.waiting: list[Frame] = []
        self.abandoned: list[Frame] = []
        if beyond_root and system.width and (system.p < SMALL or system.p <= minor_bound(system.design)):
            lightest = lightest_codeword(system, root) if has_cheap_tables(system, len(root.rows)) else 1
            self.stack.insert(0, Frame(root, system.base * lightest, 0.0, is_outer=True))
        self.starts: Callable[[], Solution] | None = None  # Gives a cheap model, before the first slow task.
        self.start: Solution | None = None  # The best model that came from outside.
        self._guessing_left, self._longest_task = self.watch.patience, 0.0

    def leaves(self) -> Iterator[Node]:
        """Search, and yield the leaves that tie with an incumbent that keeps ties."""
        while self.stack or self.waiting:
            # A frame joins one list before it leaves another, so that Ctrl-C never hides its bound.
            if not self.stack:
                self.stack.append(min(self.waiting, key=lambda frame: frame.turn))
                self.waiting.remove(self.stack[-1])
            frame = self.stack[-1]
            self.watch.check()
            frame.moves = frame.moves or (self._rivals(frame) if frame.is_outer else self._expansion(frame))
            move = next(frame.moves, frame) if self.best.admits(frame.bound) else frame
            if move is frame:
                self.stack.pop()
                frame.moves = None  # They refer to the frame, which would outlive the fit.
                self._take_stock()
            elif move is None:
                (self.abandoned if frame.turn[0] == Task.ABANDON else self.waiting).append(frame)
                self.stack.pop()
            elif isinstance(move, Frame):
                self.stack.append(move)
            elif self.best.keeps_ties:
                yield move
            else:
                self._improve(move.spent, move)

    def open_frames(self) -> list[Frame]:
        """Return the frames below which a better model may still lie."""
        return [
            frame for frame in (*self.stack, *self.waiting, *self.abandoned) if self.best.admits(frame.bound)
        ]

    def lower_bound(self) -> Fraction:
        """Return the least loss that any model can have, in the problem's units."""
        bounds = (frame.bound for frame in self.open_frames())
        return self.system.to_problem_loss(min(bounds, default=self.best.loss))

    def miss_probability(self) -> float:
        """Bound the chance that a better model exists, and that the trials on its path missed it."""
        proofs = (frame.proof for frame in self.open_frames())
        return max((proof.miss_probability if proof else 1.0 for proof in proofs), default=1.0)

    def offer(self, model: Solution) -> None:
        """Take a model from outside, if it is better than the incumbent."""
        if (loss := mpq(model.loss) / self.system.unit) < self.best.loss:
            self.start = model
            self._improve(loss, None)

    def _improve(self, loss: Any, leaf: Node | None) -> None:
        """Take a better model. The smaller budget may bring abandoned nodes within reach."""
        self.best = Incumbent(loss, (), leaf)
        self.watch.improved(self.system.to_problem_loss(loss))
        for frame in self.abandoned:
            frame.turn = Task.GUESS, frame.depth
        self.waiting += self.abandoned
        self.abandoned = []

    def _expansion(self, frame: Frame) -> Iterator[Frame | Node | None]:
        """Dive along a good guess, and then turn to the other children within the budget that is left."""
        system, node = self.system, frame.node
        if node.level != system.precision:
            frame.node = node = refilled(system, node)
        if node.level == system.precision or len(node.rows) == node.span.rank:
            yield node
            return
        if has_cheap_tables(system, len(node.rows)):
            yield from self._subtree(frame)
            return
        code, allowed, worth = self.pose(frame, look_ahead=False)
        if code.floor > allowed:
            return
        guess = clearest_guess(code)
        candidate = self._quick_guess(code, allowed, guess.candidate)
        if not stands_out(code, candidate) and suits_tables(system):
            listing = plan_groups(code, min(allowed, candidate.wrong)).cost
            if table_cost(system.p, system.width, len(node.rows)) < listing + 3 * NODE_COST:
                yield from self._subtree(frame)
                return
        agreeing = code.agreeing_rows(candidate)
        suspect = system.precision is None and (node.clean + 1).bit_count() == 1
        if suspect and agreeing.all() and fits_exactly(system, node, self.watch.check):
            yield node
            return
        others, solution = frame.bound, None
        if candidate is guess.candidate:
            # Any other candidate overrules the vote of one of the classes that determine this one.
            weakest = int(code.margins[guess.clearest].min(initial=WORD_WEIGHT))
            others = node.cost(system, (code.floor + weakest) * worth)
            if code.rank == system.width:
                chosen = np.cumsum(agreeing)[code.sources[code.starts[guess.clearest]]] - 1
                solution = guess.span._replace(chosen=chosen)
        share = frame.share * (0.99 if stands_out(code, candidate) else 0.5)
        del code, guess  # A dive may be deep.
        yield from self._children(frame, agreeing, share, solution)
        frame.bound, frame.centre = others, candidate.point
        if node.span.rank and self.best.admits(others):
            yield from self._rivals(frame)

    def pose(self, frame: Frame, look_ahead: bool = True) -> tuple[Code, int, Any]:
        """Return a frame's decoding problem under the present budget."""
        if frame.is_outer and frame.node is self.root:
            frame.node = enlarged(self.system, self.root, 1)
        self.watch.check(NODE_COST + 10 * len(frame.node.rows) * self.system.width)
        code, allowed, worth = posed(self.system, frame.node, self.best, look_ahead and not frame.is_outer)
        frame.bound = max(frame.bound, frame.node.cost(self.system, code.floor * worth))
        return code, allowed, worth

    def _quick_guess(self, code: Code, allowed: int, best: Candidate) -> Candidate:
        """Guess for a small part of what a listing would take, or until a guess that stands out lasts."""
        started, guesses = self.watch.work, better_guesses(code, best, self.generator, self.workers)
        listing = best_plan(code, min(allowed, best.wrong - 1)).cost if best.wrong > code.floor else 0
        while listing > QUICK_LISTING and self.watch.work - started < min(listing / CHEAPER, SLOW_COST / 2):
            found = next(guesses, None)
            if found is None or (found is best and stands_out(code, best)):
                break
            if found is not best:
                best, listing = found, best_plan(code, min(allowed, found.wrong - 1)).cost
        return best

    def _rivals(self, frame: Frame) -> Iterator[Frame | None]:
        """Yield every other child within the budget, or rule them out by trials, or abandon the node."""
        if not self.best.keeps_ties:  # The shares of the frames on a path add up to less than 1.
            frame.proof = Proof(self.settings.miss_probability, 1 / ((frame.depth + 1) * (frame.depth + 2)))
        while True:
            code, allowed, worth = self.pose(frame)
            if allowed < code.floor:
                return
            task, cost = frame.next_task(code, allowed, self.watch, self._guessing_left, self.abandoned)
            frame.turn = task, cost if task == Task.TRIALS else frame.depth + frame.is_outer / 2
            is_next = len(self.stack) == 1 and all(frame.turn <= other.turn for other in self.waiting)
            if task == Task.ABANDON or (cost > SLOW_COST and not is_next):
                del code
                yield None
                continue
            self._longest_task = max(self._longest_task, cost)
            if cost > 10 * SLOW_COST and self.starts:
                self.offer(self.starts())
                self.starts = None
            elif task == Task.GUESS:
                yield from self._guessing(frame, code, cost)
            elif task == Task.TRIALS:
                yield from self._trials(frame, code, allowed)
            elif (yield from self._listing(frame, code, allowed, worth)):
                return

    def _guessing(self, frame: Frame, code: Code, work: float) -> Iterator[Frame]:
        """Guess for this long, or until a better guess stands out, and dive along it."""
        assert frame.centre is not None
        started, first = self.watch.work, code.candidate_at(frame.centre)
        best = first
        for best in better_guesses(code, first, self.generator, self.workers):
            if self.watch.work - started > work or (best is not first and stands_out(code, best)):
                break
        else:
            frame.guessed = math.inf
        self._guessing_left -= self.watch.work - started
        frame.guessed += self.watch.work - started
        frame.centre = best.point
        yield from self._children(frame, code.agreeing_rows(best), frame.share / 2)

    def _trials(self, frame: Frame, code: Code, allowed: int) -> Iterator[Frame]:
        """Run trials until they need a new plan, the budget falls, or a child has to wait."""
        assert frame.proof is not None
        before = self.best.loss, len(self.waiting), len(self.abandoned)
        for batch in frame.proof.batches(code, allowed, frame.centre, self.generator, self.workers):
            for candidate in batch:
                yield from self._children(frame, code.agreeing_rows(candidate), frame.share / 2)
            if before != (self.best.loss, len(self.waiting), len(self.abandoned)):
                return

    def _listing(
        self, frame: Frame, code: Code, allowed: int, worth: Any
    ) -> Generator[Frame | None, None, bool]:
        """Yield every child within the budget, best first. Return False if the node needs a new plan."""
        plan, loss, started = best_plan(code, allowed), self.best.loss, self.watch.work
        most_work = self.watch.patience + plan.cost * (1 if frame.is_ruled_out else 10)
        run: list[Candidate] = []
        record = math.inf if frame.centre is None else code.candidate_at(frame.centre).wrong
        for batch in chain(plan.batches(code, allowed, self.workers), [None]):
            run += batch or []
            if batch and (top := min(batch, key=lambda candidate: candidate.wrong)).wrong < record:
                record = top.wrong  # Dive at once, since a smaller budget may have a far cheaper plan.
                yield from self._children(frame, code.agreeing_rows(top), frame.share / 2)
            if batch is None or self.best.keeps_ties or len(run) >= MOST_CANDIDATES:
                run.sort(key=lambda candidate: -candidate.wrong)
                while run and self.best.admits(cost := frame.node.cost(self.system, run[-1].wrong * worth)):
                    frame.bound = max(frame.bound, cost) if batch is None else frame.bound
                    share = frame.share / (len(run) + 1)
                    yield from self._children(frame, code.agreeing_rows(run.pop()), share)
                run.clear()
                if batch is None:
                    break
            if self.best.loss < loss:
                loss, (again, wanted, _) = self.best.loss, self.pose(frame)
                left = abs(plan.cost - (self.watch.work - started))
                if wanted < again.floor or best_plan(again, wanted).cost < left:
                    return False
            if self.watch.work - started > most_work and self.watch.stalled and not self.best.keeps_ties:
                frame.turn = Task.ABANDON, 0  # Dependent rows let far more through than the plan expects.
                yield None
                return False
        return True

    def _children(
        self, frame: Frame, agreeing: Array, share: float, solution: NullSpace | None = None
    ) -> Iterator[Frame]:
        """Yield the child that keeps these rows. An outer frame has one for each power of p."""
        system = self.system
        self.watch.check(2e4 + 2 * len(agreeing))
        if frame.has_tried(agreeing) or (frame.is_outer and agreeing.all()):
            return
        self.watch.check(NODE_COST + 4 * len(agreeing) * system.width)
        frame.tried.add(np.packbits(agreeing).tobytes())
        # Over Q_p every optimum passes through d independent rows. The first child is needed for a dive.
        if (
            self.beyond_root
            and (frame.is_outer or len(frame.tried) > 1)
            and not self._spans(frame.node, agreeing)
        ):
            return
        if frame.is_outer and system.base == 1:
            raise UnluckyPrimeError
        frame.share -= share
        parent = frame.node
        while self.best.admits((child := child_node(system, parent, agreeing, solution)).spent):
            yield Frame(child, child.spent, share, frame.depth + 1)
            if not frame.is_outer:
                return
            parent = enlarged(system, self.root, 1 - parent.level)

    def _spans(self, node: Node, agreeing: Array) -> bool:
        rows, width = node.basis.rows[node.rows[agreeing]], self.system.width
        return len(rows) >= width and len(dependencies(self.system.design[rows])[0]) == width

    def _subtree(self, frame: Frame) -> Iterator[Node]:
        """Search the whole of a frame with tables."""
        root = Branch(frame.node, (), frame.share)
        for found, ties, pending in spread(self.explorer, root, self.best, self.workers):
            if not found.keeps_ties and found.leaf is not self.best.leaf:
                self._improve(found.loss, found.leaf)
            yield from ties
            frame.share = sum(branch.share_left(self.system) for branch in pending)
            frame.bound = min((branch.least_loss(self.system) for branch in pending), default=frame.bound)
            self._take_stock()

    def _take_stock(self) -> None:
        """Show the progress, and stop a search that has stalled with no proof in reach."""
        watch = self.watch
        left = sum(frame.share for frame in (self.stack + self.waiting[:64])[:64])  # Deeper ones hold little.
        watch.progress(left)
        watch.check()
        if watch.stalled and not self.best.keeps_ties:
            # Each halving of the share that is done makes the whole search several times as long.
            is_too_long = watch.work > max(watch.horizon * (1 - left) ** 2, 4 * self._longest_task)
            if is_too_long or not all(frame.is_ruled_out for frame in self.abandoned):
                raise StoppedError


def minor_bound(design: Array) -> int:
    """Bound the minors of an integer design (Hadamard). No larger prime divides an optimum's denominators."""
    return math.isqrt(math.prod(design.shape[1] * max(magnitude(column), 1) ** 2 for column in design.T))


def has_cheap_tables(system: System, rows: int) -> bool:
    """Tell whether counting every candidate costs little more than reading the rows."""
    return (
        suits_tables(system)
        and table_cost(system.p, system.width, rows) < NODE_COST + 8 * rows * system.width
    )
