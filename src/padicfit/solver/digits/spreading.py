"""Spread a subtree over workers, in rounds that depend on the work done and never on who does it."""

import math
import random
from collections.abc import Iterator
from dataclasses import replace
from operator import methodcaller

from padicfit.solver.digits.node import Node
from padicfit.solver.digits.subtrees import ROW_WORK, Branch, Explorer, Incumbent, Turn
from padicfit.solver.runtime.workers import Workers

SHORTEST_TURN, LONGEST_TURN = 2e6, 2.5e8
MOST_TURNS = 256  # in a round


def search_in_rounds(explorer: Explorer, root: Node, best: Incumbent, workers: Workers) -> Iterator[Turn]:
    """Search below a node. Yield each turn, with the best model so far and what the last round left."""
    stacks, done, bound, share = [[Branch(root, (), 1.0)]], 0.0, root.spent, 1.0
    while stacks:
        count, work = round_shape(done, max(SHORTEST_TURN, ROW_WORK * len(root.rows) if done else 0))
        if best.loss <= explorer.system.total_weight:  # The first dive is not shared.
            _divide(stacks, count)
        jobs = [methodcaller("explore", stack, best._replace(leaf=None), work) for stack in stacks]
        turns = []
        for turn in workers.map(jobs, explorer, len(jobs) * work if len(jobs) > 1 else 0):
            best = turn.best if best.admits(turn.best.loss, turn.best.path) else best
            turns.append(turn)
            workers.watch.spend(turn.work)
            if len(turns) == len(jobs):
                bound, share = min(turn.bound for turn in turns), sum(turn.share for turn in turns)
            yield turn._replace(best=best, bound=bound, share=share)
        stacks = [turn.branches for turn in turns if turn.branches]
        done += sum(turn.work for turn in turns)


def round_shape(done: float, shortest: float) -> tuple[int, float]:
    """Return the number of turns in the next round, and the work of each.

    A round adds a share to the work done, since a better incumbent must wait for the next one. The share
    grows to 1, because late incumbents gain little and each round costs a cluster a message to every worker.
    """
    work = done * min(1 / 8 + done / 2e9, 1)
    count = min(2 ** math.ceil(math.log2(max(work / shortest, 1)) / 2 + 1), MOST_TURNS) if done else 1
    return count, min(max(work / count, shortest), LONGEST_TURN)


def _divide(stacks: list[list[Branch]], count: int) -> None:
    """Split stacks of branches until there are so many, first those with the most keys nearest the root."""
    whole: list[list[Branch]] = []
    while stacks and len(stacks) + len(whole) < count:
        stacks.sort(key=lambda stack: (-stack[0].node.level, stack[0].key_count))
        if all(halves := _halves(stacks[-1])):
            stacks[-1:] = halves
        else:
            whole.append(stacks.pop())
    stacks += whole
    random.Random(0).shuffle(stacks)  # Neighbours are bundled, and should not all be long or all short.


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
