"""Spread a subtree over workers, in rounds that depend on the work done and never on who does it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from padicfit.solver.digits.incumbent import Incumbent
from padicfit.solver.digits.node import Node
from padicfit.solver.digits.subtrees import ROW_WORK, Branch, Explorer, Turn
from padicfit.solver.runtime.workers import Workers

SHORTEST_TURN, LONGEST_TURN = 2e6, 2.5e8
MOST_TURNS = 256  # in a round
GROWTH = 1 / 3  # A round adds this share to the work done. A better incumbent must wait for the next one.


class Progress(NamedTuple):
    """The state of a subtree's search."""

    best: Incumbent
    ties: list[Node]
    pending: list[Branch]


def spread(explorer: Explorer, root: Branch, best: Incumbent, workers: Workers) -> Iterator[Progress]:
    """Search below a branch, and report after every turn."""
    stacks, done = [[root]], 0.0
    while stacks:
        shortest = max(SHORTEST_TURN, ROW_WORK * len(root.node.rows) if done else 0)
        pairs = math.ceil(math.sqrt(done * GROWTH / shortest) / 2)
        if best.loss <= explorer.system.total_weight:  # The first dive is not shared.
            _divide(stacks, min(2 * pairs, MOST_TURNS))
        work = min((pairs + 1 if len(stacks) == 1 else pairs) * shortest, LONGEST_TURN)
        jobs = [partial(_turn, stack, best._replace(leaf=None), work) for stack in stacks]
        for index, turn in enumerate(workers.map(jobs, explorer, len(jobs) * work * (len(jobs) > 1))):
            best = turn.best if best.admits(turn.best.loss, turn.best.path) else best
            stacks[index], done = turn.branches, done + turn.work
            workers.watch.spend(turn.work)
            yield Progress(best, turn.ties, [branch for stack in stacks for branch in stack])
        stacks = [stack for stack in stacks if stack]


def _turn(branches: list[Branch], best: Incumbent, work: float, explorer: Explorer) -> Turn:
    return explorer.explore(branches, best, work)


def _divide(stacks: list[list[Branch]], count: int) -> None:
    """Split stacks of branches until there are so many, first those with the most keys nearest the root."""
    whole: list[list[Branch]] = []
    while stacks and len(stacks) + len(whole) < count:
        stacks.sort(
            key=lambda stack: (-stack[0].node.level, 0 if stack[0].keys is None else len(stack[0].keys))
        )
        if all(halves := _halves(stacks[-1])):
            stacks[-1:] = halves
        else:
            whole.append(stacks.pop())
    stacks += whole


def _halves(branches: list[Branch]) -> tuple[list[Branch], list[Branch]]:
    """Deal out the keys of a stack of branches alternately."""
    dealt: tuple[list[Branch], list[Branch]] = [], []
    turn = 0
    for branch in branches:
        if branch.keys is None:
            dealt[0].append(branch)
            continue
        for hand in (0, 1):
            if len(keys := branch.keys[(hand + turn + 1) % 2 :: 2].copy()):
                dealt[hand].append(replace(branch, keys=keys, share=branch.share / min(len(branch.keys), 2)))
        turn += len(branch.keys)
    return dealt
