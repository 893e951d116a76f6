"""A node on the search's stack, and the choice of what to do with it next."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.certificate import NEGLIGIBLE
from padicfit.solver.digits.decoders.code import Code
from padicfit.solver.digits.decoders.groups import best_plan
from padicfit.solver.digits.decoders.guess import stands_out
from padicfit.solver.digits.decoders.trials import Proof
from padicfit.solver.digits.node import Node
from padicfit.solver.runtime.watch import Watch

# Costs are estimates of work. They steer the search, and no proof depends on their accuracy.
SLOW_COST = 1e8  # Slower tasks wait until the quick ones are done.
CHEAPER = 20  # Guesses, and trials that a listing will repeat, get this many times less work than it.


class Task(IntEnum):
    """What a node needs next. Slow tasks are taken in this order, across the whole tree."""

    GUESS = 0
    TRIALS = 1
    LIST = 2
    ABANDON = 3


@dataclass(eq=False)
class Frame:
    """No model that is still to be tried below this node loses less than ``bound``."""

    node: Node
    bound: Any
    share: float  # of the whole tree, as a guess
    depth: int = 0
    is_outer: bool = False  # It stands for the models outside the root's lattice.
    moves: Iterator["Frame | Node | None"] | None = None  # Children, leaves, or None to wait for its turn.
    turn: tuple[int, float] = (Task.GUESS, 0)  # Its task, and its rank among the frames with that task.
    tried: set[bytes] = field(default_factory=set)  # The children so far, each as the rows that it keeps.
    centre: Array | None = None  # The best guess at its digits.
    guessed: float = 0  # The work spent on that.
    proof: Proof | None = None

    @property
    def is_ruled_out(self) -> bool:
        """Whether trials have made the chance of another good child negligible."""
        return self.proof is not None and self.proof.is_complete

    def has_tried(self, agreeing: Array) -> bool:
        return np.packbits(agreeing).tobytes() in self.tried

    def next_task(
        self, code: Code, allowed: int, watch: Watch, guessing_left: float, abandoned: list["Frame"]
    ) -> tuple[Task, float]:
        """Choose a task and estimate its work. Without a ``proof`` to gather, only a listing will do."""
        listing = best_plan(code, allowed).cost
        if listing <= SLOW_COST or self.proof is None:
            return Task.LIST if listing <= watch.horizon else Task.ABANDON, listing
        if self.is_ruled_out:  # Certainty is worth a short wait, unless another node has given it up.
            return Task.LIST if listing <= watch.patience and not abandoned else Task.ABANDON, listing
        trials = self.proof.cost(code, allowed)
        cost = min(listing, trials)
        prefers_trials = trials * CHEAPER < listing or listing > watch.horizon
        if self.centre is not None:
            # After this much, a better candidate would have turned up if the rows were independent.
            enough = Proof(NEGLIGIBLE, 1).cost(code, allowed)
            guessing = min(min(cost / CHEAPER, enough) - self.guessed, guessing_left)
            # A guess that stands out goes straight to a short listing, or to trials, which guess too.
            is_ready = cost <= (watch.horizon if prefers_trials else watch.patience)
            if guessing > SLOW_COST / 2 and not (
                is_ready and stands_out(code, code.candidate_at(self.centre))
            ):
                return Task.GUESS, guessing
        if cost > watch.horizon or not all(frame.is_ruled_out for frame in abandoned):
            return Task.ABANDON, listing
        return (Task.TRIALS, trials) if prefers_trials else (Task.LIST, listing)
