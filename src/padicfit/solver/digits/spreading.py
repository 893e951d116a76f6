"""Spread a subtree over as many workers as it can keep busy, and pass the incumbent among them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from padicfit.solver.digits.incumbent import Incumbent
from padicfit.solver.digits.node import Node
from padicfit.solver.digits.subtrees import Branch, Explorer, explore
from padicfit.solver.runtime.workers import Workers

TURN_GROWTH = 1.25  # Early turns are short, since the incumbent then changes often.


class Progress(NamedTuple):
    best: Incumbent
    ties: list[Node]
    pending: list[Branch]


def spread(explorer: Explorer, root: Branch, best: Incumbent, workers: Workers) -> Iterator[Progress]:
    """Search below a branch, and report after every turn. It stays on the calling thread until it forks."""
    waiting, shared = [[root]], None
    running: dict[Any, list[Branch]] = {}
    turn = min(workers.first_turn_seconds, workers.turn_seconds)
    while waiting or running:
        workers.watch.check()
        if shared is None:
            results = [explore(waiting.pop(), best, turn, explorer)]
        else:
            _deal(waiting, workers.count - len(running))
            bound, seconds = best._replace(leaf=None), min(turn, workers.watch.seconds_left)
            running |= {
                workers.submit(partial(explore, stack, bound, seconds), shared): stack for stack in waiting
            }
            waiting, done = [], workers.finished(running)
            results = [future.result() for future in done]
            running = {future: stack for future, stack in running.items() if future not in done}
        for left, found, _ in results:
            best = found if best.admits(found.loss, found.path) else best
            waiting += [left] if left else []
            turn = min(turn * TURN_GROWTH, workers.turn_seconds)
        if shared is None and waiting and workers.count > 1 and all(_halves(waiting[0])):
            shared = workers.share(explorer)
        pending = [branch for stack in (*waiting, *running.values()) for branch in stack]
        yield Progress(best, [leaf for _, _, ties in results for leaf in ties], pending)


def _deal(waiting: list[list[Branch]], hands: int) -> None:
    """Split stacks of branches, those nearest the root first, until each idle worker has one."""
    while 0 < len(waiting) < hands:
        waiting.sort(key=lambda stack: (-stack[0].node.level, len(stack)))
        if not all(dealt := _halves(waiting[-1])):
            return
        waiting[-1:] = dealt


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
