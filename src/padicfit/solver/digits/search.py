"""Branch and bound over the digits of the coefficients.

Fix the coefficients mod p. The rows that then disagree cost one unit each, whatever the later digits are,
so drop them, divide by p, and go on with the others. Only digits that keep within the incumbent's budget
need trying, and listing those is the decoders' job.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.linalg.null_space import NullSpace
from padicfit.solver.digits.decoders.code import Candidate, Code
from padicfit.solver.digits.decoders.groups import best_plan, plan_groups
from padicfit.solver.digits.decoders.guess import clearest_guess, improved, stands_out
from padicfit.solver.digits.decoders.table import table_cost
from padicfit.solver.digits.exact_fit import dependencies, fits_exactly
from padicfit.solver.digits.incumbent import Incumbent
from padicfit.solver.digits.lookahead import posed
from padicfit.solver.digits.node import Node, child_node, enlarged, refilled
from padicfit.solver.digits.spreading import spread
from padicfit.solver.digits.subtrees import Branch, Explorer, lightest_codeword, suits_tables
from padicfit.solver.digits.system import WORD_WEIGHT, System
from padicfit.solver.runtime.watch import StoppedError
from padicfit.solver.runtime.workers import Workers

# Costs are estimates in nanoseconds. They steer the search, and no result depends on their accuracy.
NODE_COST = 3e5  # of a node in Python
SLOW_COST = 1e8  # Slower listings wait until the nodes above are known to be within reach.
BOUND_COST = 3e8  # for the bound of a node that is out of reach
MOST_CANDIDATES = 20_000  # sorted at a time


class UnluckyPrimeError(Exception):
    """Counting rows modulo this prime cannot rule out a model with it in a denominator."""


@dataclass(eq=False)
class Frame:
    """A node on the stack. No model that is still to be tried below it loses less than ``bound``."""

    node: Node
    bound: Any
    share: float  # of the whole tree
    is_rim: bool = False  # It stands for the models outside the root's lattice.
    moves: Iterator["Frame | Node | None"] | None = None  # Children, leaves, or None to be put off.
    tried: set[bytes] = field(default_factory=set)


class Search:
    """A depth-first search on an explicit stack. Over Q_p it also looks ``beyond_root``, on the rim."""

    def __init__(
        self, system: System, root: Node, beyond_root: bool, best: Incumbent, workers: Workers, seed: int
    ) -> None:
        self.system, self.root, self.best = system, root, best
        self.workers, self.watch, self.seed = workers, workers.watch, seed
        self.explorer, self.beyond_root = Explorer(system), beyond_root
        self.stack = [Frame(root, root.spent, 1.0)]
        self.postponed: list[Frame] = []
        lightest = 1
        if beyond_root and system.width and has_cheap_tables(system, len(root.rows)):
            lightest = lightest_codeword(system, root)
        self.rim = Frame(root, system.base * lightest, 0.0, is_rim=True)
        self.stack[:0] = [self.rim] if beyond_root and system.width else []
        self.abandoned: list[Frame] = []
        self.guess_effort = self.watch.patience / 2

    def leaves(self) -> Iterator[Node]:
        """Search, and yield the leaves that tie with an incumbent that keeps ties."""
        while self.stack or self.postponed:
            # A frame joins one list before it leaves another, so that Ctrl-C never hides its bound.
            if not self.stack:
                self.stack.append(self.postponed[-1])
                self.postponed.pop()
            frame = self.stack[-1]
            self.watch.check()
            if self.abandoned and self.watch.stalled:
                raise StoppedError
            frame.moves = frame.moves or (self._listing(frame) if frame.is_rim else self._expansion(frame))
            move = next(frame.moves, frame) if self.best.admits(frame.bound) else frame
            if move is frame:
                self.stack.pop()
                frame.moves = None  # They refer to the frame, which would outlive the fit.
            elif move is None:
                self.postponed.append(frame)
                self.stack.pop()
            elif isinstance(move, Frame):
                self.stack.append(move)
                self.watch.nodes_left -= 1
                self.watch.spend(NODE_COST + 20 * len(move.node.rows) * self.system.width)
            elif self.best.keeps_ties:
                yield move
            else:
                self._improve(move.spent, move)

    def open_frames(self) -> list[Frame]:
        return [*self.stack, *self.postponed, *self.abandoned]

    def lower_bound(self) -> Any:
        return min([self.best.loss, *(frame.bound for frame in self.open_frames())])

    def bound_rim(self, workers: Workers) -> None:
        """Raise the bound of the models outside the lattice, if the search stopped before it got there."""
        if self.rim in self.open_frames() and self.rim.bound == self.lower_bound() < self.best.loss:
            node = enlarged(self.system, self.root, 1)
            code, allowed, worth = posed(self.system, node, self.best)
            allowed = _affordable(code, allowed, SLOW_COST)
            batches = best_plan(code, allowed).batches(code, allowed, workers) if allowed >= 0 else []
            wrong = (c.wrong for batch in batches for c in batch if not code.agreeing_rows(c).all())
            lightest = min(wrong, default=allowed + 1)
            self.rim.bound = max(self.rim.bound, node.cost(self.system, lightest * worth))

    def _improve(self, loss: Any, leaf: Node | None) -> None:
        self.best = Incumbent(loss, (), leaf)
        self.watch.improved(self.system.to_problem_loss(loss))

    def _expansion(self, frame: Frame) -> Iterator[Frame | Node | None]:
        """Dive along a good guess, then list the other children within the budget that is left."""
        system, node = self.system, frame.node
        if node.level != system.precision:
            frame.node = node = refilled(system, node)
        if node.level == system.precision or len(node.rows) == node.span.rank:
            yield node
            return
        if has_cheap_tables(system, len(node.rows)):
            yield from self._subtree(frame)
            return
        code, allowed, worth = posed(self.system, node, self.best)
        frame.bound = node.cost(system, code.floor * worth)
        if code.floor > allowed:
            return
        guess = clearest_guess(code)
        candidate, effort = improved(
            code, guess, partial(self._effort, code, allowed), self.seed, self.workers
        )
        self.watch.spend(effort)
        if not stands_out(code, candidate):
            self.guess_effort -= effort
            listing = plan_groups(code, min(allowed, candidate.wrong)).cost
            if (
                suits_tables(system)
                and table_cost(system.p, system.width, len(node.rows)) < listing + 3 * NODE_COST
            ):
                yield from self._subtree(frame)
                return
        agreeing = code.agreeing_rows(candidate)
        suspect = system.precision is None and (node.clean + 1).bit_count() == 1
        if suspect and agreeing.all() and fits_exactly(system, node):
            yield node
            return
        # Any other candidate overrules the vote of one of the classes that determine this one.
        weakest = (
            int(code.margins[guess.clearest].min(initial=WORD_WEIGHT)) if candidate is guess.candidate else 0
        )
        others = node.cost(system, (code.floor + weakest) * worth)
        solution = None
        if candidate is guess.candidate and code.rank == system.width:
            chosen = np.cumsum(agreeing)[code.sources[code.starts[guess.clearest]]] - 1
            solution = guess.span._replace(chosen=chosen)
        share = frame.share * (0.99 if stands_out(code, candidate) else 0.5)
        del code, guess  # A dive may be deep.
        yield from self._children(frame, agreeing, share, solution)
        frame.bound = others
        if node.span.rank and self.best.admits(others):
            yield from self._listing(frame)

    def _effort(self, code: Code, allowed: int, candidate: Candidate) -> float:
        """Guess for a small part of what the complete listing would take."""
        listing = best_plan(code, min(allowed, candidate.wrong - 1)).cost
        return 0 if listing < 4 * NODE_COST else min(listing / 10, max(self.guess_effort, SLOW_COST / 2))

    def _listing(self, frame: Frame) -> Iterator[Frame | None]:
        """Yield every child within the budget, best first, or give up on the node and leave its bound."""
        if frame.is_rim:
            frame.node = enlarged(self.system, self.root, 1)
        node, has_waited = frame.node, False
        while True:
            code, wanted, worth = posed(self.system, node, self.best, not frame.is_rim)
            if wanted < code.floor:
                return
            frame.bound = max(frame.bound, node.cost(self.system, code.floor * worth))
            if not has_waited and best_plan(code, wanted).cost > SLOW_COST:
                has_waited = True
                del code
                yield None
                continue
            allowed = wanted
            if best_plan(code, wanted).cost > (SLOW_COST if self.abandoned else self.watch.horizon):
                matters = all(frame.bound < other.bound for other in self.abandoned)
                allowed = _affordable(code, wanted, BOUND_COST if matters else 0)
            unlisted = node.cost(self.system, (allowed + 1) * worth)
            batches = (
                best_plan(code, allowed).batches(code, allowed, self.workers)
                if allowed >= code.floor
                else iter(())
            )
            for candidates, is_last in _sorted_runs(batches, 1 if self.best.keeps_ties else MOST_CANDIDATES):
                for index, candidate in enumerate(candidates):
                    cost = node.cost(self.system, candidate.wrong * worth)
                    if is_last:
                        frame.bound = max(frame.bound, min(cost, unlisted))
                    if not self.best.admits(cost):
                        break
                    yield from self._children(
                        frame, code.agreeing_rows(candidate), frame.share / (len(candidates) - index + 1)
                    )
                may_replan = not is_last and not self.best.keeps_ties
                if may_replan and posed(self.system, node, self.best, not frame.is_rim)[1:] != (
                    wanted,
                    worth,
                ):
                    break  # A smaller budget has a cheaper plan.
            else:
                if allowed < wanted:
                    self.abandoned.append(Frame(node, max(frame.bound, unlisted), 0.0, frame.is_rim))
                return

    def _children(
        self, frame: Frame, agreeing: Array, share: float, solution: NullSpace | None = None
    ) -> Iterator[Frame]:
        """Yield the child that keeps these rows. On the rim there is one for each power of p."""
        system, key = self.system, np.packbits(agreeing).tobytes()
        self.watch.check()
        if key in frame.tried or (frame.is_rim and agreeing.all()):
            return
        frame.tried.add(key)
        # Over Q_p every optimum passes through d independent rows. The first child is needed for a dive.
        if (
            self.beyond_root
            and (frame.is_rim or len(frame.tried) > 1)
            and not self._spans(frame.node, agreeing)
        ):
            return
        if frame.is_rim and system.base == 1:
            raise UnluckyPrimeError
        self._report_progress()
        frame.share -= share
        parent = frame.node
        while self.best.admits((child := child_node(system, parent, agreeing, solution)).spent):
            yield Frame(child, child.spent, share)
            if not frame.is_rim:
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
            self._report_progress()

    def _report_progress(self) -> None:
        self.watch.progress(sum(frame.share for frame in self.open_frames()[:64]))  # Deeper ones hold little.


def has_cheap_tables(system: System, rows: int) -> bool:
    """Tell whether counting every candidate costs little more than reading the rows."""
    return (
        suits_tables(system)
        and table_cost(system.p, system.width, rows) < NODE_COST + 8 * rows * system.width
    )


def _affordable(code: Code, wanted: int, cost: float) -> int:
    """Return about the largest wrong weight, up to the wanted one, that can be listed at this cost."""
    low, high = code.floor - 1, wanted + 1
    while cost and high - low > max(1, (low - code.floor) // 100):
        middle = (low + high) // 2
        low, high = (middle, high) if best_plan(code, middle).cost <= cost else (low, middle)
    return low


def _sorted_runs(batches: Iterator[list[Candidate]], size: int) -> Iterator[tuple[list[Candidate], bool]]:
    """Gather candidates into sorted runs of at least this size, and mark the last run."""
    run: list[Candidate] = []
    for batch in batches:
        run += batch
        if len(run) >= size:
            yield sorted(run, key=lambda candidate: candidate.wrong), False
            run = []
    yield sorted(run, key=lambda candidate: candidate.wrong), True
