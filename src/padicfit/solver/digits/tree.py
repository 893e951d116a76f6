"""What makes the digit search a proof. Nothing here chooses what to do next: ``schedule`` does that.

Fix the coefficients mod p. The rows that then disagree cost one unit each, whatever the later digits are,
so drop them, divide by p, and go on with the others. Every step of a ``Tree`` keeps this invariant:

    A model that beats the incumbent lies below an untried child of some frame, and its loss is at least
    that frame's bound.

So the incumbent is optimal once no frame has a bound below its loss. Steps may be taken in any order, and a
step that is a generator may be dropped wherever it yields.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.modular import SMALL
from padicfit.linalg.rational import dependencies, minor_bound
from padicfit.solver.digits.decoders.code import WRONG, Candidate, Code
from padicfit.solver.digits.decoders.groups import Plan
from padicfit.solver.digits.decoders.trials import Evidence
from padicfit.solver.digits.exact_fit import is_leaf
from padicfit.solver.digits.lookahead import set_savings
from padicfit.solver.digits.node import Node, child_node, enlarged, refilled
from padicfit.solver.digits.subtrees import Branch, Explorer, Incumbent, next_round
from padicfit.solver.digits.system import WORD_WEIGHT, System
from padicfit.solver.problem import Settings
from padicfit.solver.runtime.workers import Workers

NODE_COST = 3e5  # The work of a node in Python.
MOST_CANDIDATES = 20_000  # that a listing holds
CLOSED = math.inf  # The bound of a frame with no child left.


class UnluckyPrimeError(Exception):
    """Counting rows modulo this prime cannot rule out a model with it in a denominator."""


@dataclass(eq=False)
class Frame:
    """A node, with what is known of the children that are still untried."""

    node: Node
    bound: mpq
    depth: int
    evidence: Evidence  # That random trials have gathered against them.
    is_outer: bool  # The frame stands for the models outside the root's lattice.
    tried: set[bytes] = field(default_factory=set)  # Each child so far, as the rows that it keeps.


class Decoding(NamedTuple):
    """A frame's rows mod p. A candidate that gets more than ``allowed`` wrong cannot beat the incumbent."""

    code: Code
    allowed: int
    unit: mpq  # The weight that a weight of 1 in the code stands for.


class Tree:
    """The incumbent, and the frames that may hide a better model."""

    def __init__(self, system: System, root: Node, settings: Settings, workers: Workers) -> None:
        self.system = system
        self.root = root
        self.settings = settings
        self.workers = workers
        self.explorer = Explorer(system)
        self.best = Incumbent(mpq(system.total_weight + 1))
        self.ties: list[Node] = []  # The leaves that reach the loss of an incumbent that keeps ties.
        self.frames: dict[Frame, None] = {}  # A set that keeps its order.
        # A model outside the lattice makes the rows of some codeword cost at least the base each.
        is_large = system.p >= SMALL and system.p > minor_bound(system.design)
        if system.width and not (system.is_integral or is_large):
            self._open(root, system.base * self.explorer.lightest_codeword(root), 0, is_outer=True)
        self._open(root, root.spent, 0)

    def is_open(self, frame: Frame) -> bool:
        """Tell whether a frame may still hide a better model, and forget it if not."""
        if not self.best.admits(frame.bound):
            self.frames.pop(frame, None)
        return frame in self.frames

    def open_frames(self) -> list[Frame]:
        return [frame for frame in list(self.frames) if self.is_open(frame)]

    def lower_bound(self) -> Fraction:
        """Return the least loss that any model can have, in the problem's units."""
        return self.system.to_problem_loss(min((f.bound for f in self.open_frames()), default=self.best.loss))

    def miss_probability(self) -> float:
        """Bound the chance that a better model exists, and that the trials on its path missed it."""
        return max((frame.evidence.miss_probability for frame in self.open_frames()), default=1.0)

    def improve(self, loss: mpq, leaf: Node | None = None) -> None:
        """Make a model the incumbent. The caller keeps one that is no leaf."""
        self.best = Incumbent(loss, leaf)
        self.workers.watch.improved(self.system.to_problem_loss(loss))

    def close_if_leaf(self, frame: Frame, solves: bool = False) -> bool:
        """Take an open frame whose rows can all be fitted, since no model below it loses less."""
        if frame.is_outer:
            return False
        frame.node = node = refilled(self.system, frame.node)
        if not is_leaf(self.system, node, solves, self.workers.watch.check):
            return False
        if self.best.keeps_ties:
            self.ties.append(node)
        else:
            self.improve(node.spent, node)
        self._raise_bound(frame, CLOSED)
        return True

    def pose(self, frame: Frame) -> Decoding:
        """Return a frame's decoding problem. Weights are rounded down, which only admits more candidates.

        Once a frame has a child, what its rows must lose on later digits is charged in advance.
        """
        if frame.is_outer and frame.node is self.root:
            frame.node = enlarged(self.system, self.root, 1)
        system, node = self.system, frame.node
        self.workers.watch.check(NODE_COST + 10 * len(node.rows) * system.width)
        weights = (
            np.ones(len(node.rows), np.int64) if system.weights is None else system.weights[node.system_rows]
        )
        classes = node.basis.classes()[node.rows]
        unit, foreseen = mpq(1), 0
        if system.total_weight >= WORD_WEIGHT:
            weights = np.minimum(weights.astype(object), self.best.budget(system, node))
            unit *= 2 ** (weights.sum() // WORD_WEIGHT).bit_length()
            weights = (weights // int(unit)).astype(np.int64)
        elif (
            frame.tried and not frame.is_outer and 2 * np.count_nonzero(np.bincount(classes)) <= len(classes)
        ):
            parts = min(64, WORD_WEIGHT // system.total_weight)
            savings = set_savings(system, node, weights * parts, classes)
            unit, foreseen, weights = unit / parts, int(weights.sum() * parts - savings.sum()), savings
        code = node.code(weights, foreseen)
        allowed = self.best.budget(system, node, 1 / unit) - 1
        decoding = Decoding(code, min(allowed, code.fixed + code.total), unit)
        self._rule_out(frame, decoding, code.floor)
        return decoding

    def try_candidate(self, frame: Frame, decoding: Decoding, candidate: Candidate) -> Iterator[Frame]:
        """Yield a candidate's child, unless it was tried. An outer frame has one for each power of p."""
        if not self.best.admits(frame.node.cost(self.system, candidate.wrong * decoding.unit)):
            return
        system, agreeing = self.system, decoding.code.agreeing_rows(candidate)
        self.workers.watch.check(2e4 + 2 * len(agreeing))
        key = np.packbits(agreeing).tobytes()
        if key in frame.tried or (frame.is_outer and agreeing.all()):
            return
        # Over Q_p every optimum passes through d independent rows. A dive needs its first child regardless.
        if (frame.is_outer or frame.tried) and not system.is_integral and not self._spans(frame, agreeing):
            frame.tried.add(key)
        elif not frame.is_outer:
            yield self._child(frame, frame.node, agreeing)
        elif system.base == 1:
            raise UnluckyPrimeError
        else:
            parent = frame.node
            while self.is_open(child := self._child(frame, parent, agreeing)):
                yield child
                parent = enlarged(system, self.root, 1 - parent.level)
            frame.tried.add(key)

    def follow_votes(self, frame: Frame, decoding: Decoding, votes: tuple[Candidate, int]) -> Frame:
        """Return the child that the clearest votes give. Any other candidate overrules one of them."""
        candidate, weakest_margin = votes
        child = self._child(
            frame, frame.node, decoding.code.agreeing_rows(candidate), candidate.vectors[0, :-1]
        )
        self._rule_out(frame, decoding, decoding.code.floor + weakest_margin)
        return child

    def listing(self, frame: Frame, decoding: Decoding, plan: Plan) -> Iterator[Frame | list[Candidate]]:
        """Yield the batches of candidates that a decoder lists, and then their children, the best first."""
        held: list[Candidate] = []
        for batch in plan.batches(decoding.code, decoding.allowed, self.workers):
            yield batch
            held += batch
            if self.best.keeps_ties or len(held) > MOST_CANDIDATES:
                for candidate in sorted(held, key=WRONG):
                    yield from self.try_candidate(frame, decoding, candidate)
                held = []
        for candidate in sorted(held, key=WRONG):
            self._rule_out(frame, decoding, candidate.wrong)
            yield from self.try_candidate(frame, decoding, candidate)
            if not self.is_open(frame):
                return
        self._rule_out(frame, decoding, decoding.allowed + 1)

    def trials(self, frame: Frame, decoding: Decoding, centre: Array | None) -> Iterator[Frame | None]:
        """Yield the children that random trials find, and ``None`` after each batch. No bound rises."""
        code, allowed, _ = decoding
        for batch in frame.evidence.batches(code, allowed, centre, self._generator, self.workers):
            for candidate in batch:
                yield from self.try_candidate(frame, decoding, candidate)
            yield None

    def subtree(self, frame: Frame) -> Iterator[float]:
        """Search all that lies below a frame with tables. Yield guesses at the share that is left."""
        stacks, done, share = [[Branch(frame.node, 1.0)]], 0.0, 1.0
        while stacks:
            jobs, cost = next_round(self.system, stacks, self.best, done)
            stacks = []
            for turn in self.workers.map(jobs, self.explorer, cost):
                if turn.best.loss < self.best.loss:
                    self.improve(turn.best.loss, turn.best.leaf)
                if turn.branches:
                    stacks.append(turn.branches)
                self.ties += turn.ties
                self.workers.watch.spend(turn.work)
                done += turn.work
                yield share
            left = [branch for stack in stacks for branch in stack]
            self._raise_bound(frame, min((branch.least_loss(self.system) for branch in left), default=CLOSED))
            share = sum(branch.share_left() for branch in left)

    @cached_property
    def _generator(self) -> np.random.Generator:
        """The source of the trials. Whoever changes the table to suit its draws changes the draws."""
        return np.random.default_rng(self.system.digest(self.settings.seed))

    def _rule_out(self, frame: Frame, decoding: Decoding, wrong: int) -> None:
        """Record that every untried candidate gets at least this weight wrong."""
        loss = frame.node.cost(self.system, wrong * decoding.unit)
        self._raise_bound(frame, loss if wrong <= decoding.code.fixed + decoding.code.total else CLOSED)

    def _raise_bound(self, frame: Frame, loss: mpq) -> None:
        frame.bound = max(frame.bound, loss)

    def _open(self, node: Node, bound: mpq, depth: int, is_outer: bool = False) -> Frame:
        # The shares of the chance of error along a path add up to less than 1.
        evidence = Evidence(self.settings.miss_probability, 1 / ((depth + 1) * (depth + 2)))
        frame = Frame(node, bound, depth, evidence, is_outer)
        self.frames[frame] = None
        return frame

    def _child(self, frame: Frame, parent: Node, agreeing: Array, point: Array | None = None) -> Frame:
        """Open the child that keeps these rows, before it counts as tried, so that Ctrl-C loses nothing."""
        self.workers.watch.check(NODE_COST + 4 * len(agreeing) * self.system.width)
        node = child_node(self.system, parent, agreeing, point)
        child = self._open(node, max(node.spent, frame.bound), frame.depth + 1)
        if not frame.is_outer:
            frame.tried.add(np.packbits(agreeing).tobytes())
        return child

    def _spans(self, frame: Frame, agreeing: Array) -> bool:
        self.workers.watch.check(NODE_COST / 3)
        rows, width = frame.node.system_rows[agreeing], self.system.width
        return len(rows) >= width and len(dependencies(self.system.design[rows])[0]) == width
