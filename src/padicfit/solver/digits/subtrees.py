"""Search whole subtrees with tables, where ``p**d`` is small.

Threads and cluster workers alike call ``explore`` with some branches and the incumbent, and get back a
better incumbent and the branches that are left. They do so in rounds, which depend on the work done and never
on who does it, so timing never breaks a tie.
"""

import math
import random
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from operator import methodcaller
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.valuation import residues
from padicfit.solver.digits.decoders.table import new_table, row_tags, sorted_keys, table_cost, with_residual
from padicfit.solver.digits.exact_fit import is_leaf
from padicfit.solver.digits.kernels import sweep, tables
from padicfit.solver.digits.kernels.tables import INDEX_BITS, INDEX_MASK, ROW_SHIFT, Table, list_keys
from padicfit.solver.digits.node import Node, Step, child_node, refilled
from padicfit.solver.digits.system import WORD_WEIGHT, System

LARGEST_PRIME = 31  # Beyond it, trying p values of a direction that no row sees costs too much.
MOST_CANDIDATES = 2**22  # A larger table costs more than a node in Python, which has a choice of decoders.
SUSPECT_EXACT_FIT = 2  # clean levels
STEP_COST = 5e4  # of Python, around a call of a kernel
ROW_WORK = 20  # A pause copies the rows, so it must be earned by this much work for each.
CHEAP_TABLE = 3e5
SHORTEST_TURN, LONGEST_TURN = 2e6, 2.5e8
MOST_TURNS = 256  # in a round


class Incumbent(NamedTuple):
    """The best model so far."""

    loss: mpq
    leaf: Node | None = None
    keeps_ties: bool = (
        False  # Whether the loss is known to be least, and every leaf that reaches it is wanted.
    )

    def admits(self, loss: mpq) -> bool:
        return loss <= self.loss if self.keeps_ties else loss < self.loss

    def budget(self, system: System, node: Node, unit: int = 1) -> int:
        """Return the least wrong weight, times ``unit``, that the node cannot afford."""
        room = (self.loss - node.spent) * system.base**node.level * unit
        budget = math.floor(room) + 1 if self.keeps_ties else math.ceil(room)
        return int(min(max(budget, 0), system.total_weight * unit + 1))


def suits_tables(system: System) -> bool:
    """Tell whether whole subtrees can be searched with tables."""
    p = system.p
    return p <= LARGEST_PRIME and p**system.width <= MOST_CANDIDATES and system.total_weight < WORD_WEIGHT


def has_cheap_tables(system: System, rows: int) -> bool:
    """Tell whether counting every candidate costs little more than reading the rows."""
    reading = 8 * rows * system.width
    return suits_tables(system) and table_cost(system.p, system.width, rows) < CHEAP_TABLE + reading


def lightest_codeword(system: System, root: Node) -> int:
    """Bound from below the weight of rows that a change of the first digits affects."""
    if not has_cheap_tables(system, len(root.rows)):
        return 1
    p, total = system.p, system.total_weight
    heaviest = int(total * (p - 1) / (p * system.base - 1))  # Any heavier costs more than a random model.
    table = new_table(p, system.width, len(root.rows), total)
    keys, _ = sorted_keys(table, root.basis.tags, root.basis.table_weights, total, heaviest, tables.WHOLE)
    return int(keys[1] >> INDEX_BITS) if len(keys) > 1 else heaviest + 1


@dataclass(eq=False, slots=True)
class Branch:
    """A node with the keys of the children still to try."""

    node: Node
    share: float  # The node's part of the whole search, as a guess for the progress bar.
    tried: int = 0  # How many children came before these.
    keys: Array | None = None  # None until they are listed.
    tags: Array | None = None  # Of the rows, if they have full rank.
    least_key: int = 0  # A bound on the keys that are not listed yet.

    def least_loss(self, system: System) -> mpq:
        """Bound the loss of the children that are left."""
        key = self.least_key if self.keys is None else int(self.keys[0])
        return self.node.cost(system, key >> INDEX_BITS)

    def rest(self, keys: Array, count: int) -> list["Branch"]:
        """Return what is left, if anything, once so many of these keys are tried."""
        return [replace(self, tried=self.tried + count, keys=keys[count:])] if count < len(keys) else []

    def share_left(self) -> float:
        """Guess their part of the whole search."""
        return self.share / (self.tried + 1)


def _part_of_child(rank: int) -> float:
    """Guess a child's part of its parent's search. On noise the work falls off quickly from the best."""
    return 1 / ((rank + 1) * (rank + 2))


class Turn(NamedTuple):
    """What some work on a stack of branches leaves."""

    branches: list[Branch]
    best: Incumbent
    ties: list[Node]
    work: float


class Explorer(threading.local):
    """Searches subtrees of one system. Each thread has its own work space."""

    def __init__(self, system: System) -> None:
        self.system, self._work, self._most_rows = system, 0.0, 0
        self._tables: dict[int, Table] = {}

    def __reduce__(self) -> tuple[type, tuple[System]]:
        return Explorer, (self.system,)

    def explore(self, branches: list[Branch], best: Incumbent, work: float) -> Turn:
        """Search depth first from the last branch, until a step takes it past this much work."""
        stack, system, self._work = list(branches), self.system, 0
        while stack and self._work <= work:
            branch = stack.pop()
            if not best.admits(branch.least_loss(system)):
                continue
            self._work += STEP_COST + len(branch.node.rows)
            if branch.keys is not None:
                stack += self._descend(branch, branch.keys, best, int(work - self._work))
            elif branch.tried:
                stack += self._listed(branch, best)
            else:
                self._work += STEP_COST + 2 * len(branch.node.rows) * system.width
                node = refilled(system, branch.node)
                if not is_leaf(system, node, node.clean >= SUSPECT_EXACT_FIT and node.clean.bit_count() == 1):
                    stack += self._listed(replace(branch, node=node), best)
                elif best.keeps_ties:
                    return Turn(stack, best, [node], self._work)
                else:
                    best = Incumbent(node.spent, node)
        return Turn(stack, best, [], self._work)

    def _listed(self, branch: Branch, best: Incumbent) -> list[Branch]:
        """Give a branch the keys within its budget. At first that is the best alone, if they are many."""
        node, system, basis = branch.node, self.system, branch.node.basis
        if is_full := node.span.rank == system.width:
            tags = basis.tags if len(node.rows) == len(basis.rows) else basis.tags[node.rows]
        else:
            tags = row_tags(basis.window[np.ix_(node.span.pivots, node.rows)], system.p)
            tags = tags % 2**ROW_SHIFT | node.rows << ROW_SHIFT
        tags = with_residual(tags, node.residual, system.p)
        branch = replace(branch, tags=tags if is_full else None)
        table = self._table(node.span.rank, basis.has_intercept and is_full)
        allowed = best.budget(system, node) - 1
        arguments = table, tags, basis.table_weights, basis.weight_of(node.rows), allowed, tables.WHOLE
        if branch.tried:
            keys, work = sorted_keys(*arguments)
            self._work += work
            return branch.rest(keys[branch.tried :], 0)
        keys = np.empty(sweep.LISTED, np.int64)
        found, first, _, work = list_keys(*arguments, keys)
        self._work += work
        if found > len(keys):
            return [replace(branch, tried=1, least_key=first), replace(branch, keys=np.array([first]))]
        return branch.rest(np.sort(keys[:found]), 0)

    def _descend(self, branch: Branch, keys: Array, best: Incumbent, work: int) -> list[Branch]:
        node, system, unit = branch.node, self.system, self._scale[0]
        budget = best.budget(system, node, unit)
        keys = keys[: np.searchsorted(keys, -(-budget // unit) << INDEX_BITS)]
        if branch.tags is not None:
            return self._sweep(branch, keys, budget, work)
        span = node.span
        point = tables.base_p_digits(int(keys[0]) & INDEX_MASK, system.p, span.rank)
        values = point @ node.basis.digits[np.ix_(span.pivots, node.rows)] + node.residual
        solution = span._replace(factors=np.vstack([span.factors[:-1], point]))
        child = child_node(system, node, residues(values, system.p) == 0, solution)
        return [*branch.rest(keys, 1), Branch(child, branch.share * _part_of_child(branch.tried))]

    def _sweep(self, branch: Branch, keys: Array, budget: int, work: int) -> list[Branch]:
        """Run the kernel below a node of full rank."""
        root, system, basis, rows = branch.node, self.system, branch.node.basis, len(branch.node.rows)
        if rows > self._most_rows:
            self._space, self._most_rows = sweep.Space.of(rows, system.width), rows
        space, table = self._space, self._table(system.width, basis.has_intercept)
        space.frames[0] = 0, rows, 0, len(keys), basis.weight_of(root.rows), budget, root.clean, 0
        # The last outliers of a long table drop out several levels apart.
        patience = 2**62 if system.precision else SUSPECT_EXACT_FIT * (1 if rows < 4096 else 4)
        limits = *self._scale, root.digits_left, patience, max(work, ROW_WORK * rows // 4)
        arrays = basis.window, basis.table_weights, (branch.tags, root.residual, keys)
        deepest, is_handed_back, done = sweep.sweep(*arrays, space, table, limits, work=work)
        self._work += int(done)
        return self._unfinished(branch, keys, deepest, is_handed_back)

    def _unfinished(self, branch: Branch, keys: Array, deepest: int, is_handed_back: bool) -> list[Branch]:
        """Turn the frames that a sweep has left below a branch into branches."""
        system, root, (frames, rows, listed, _, _) = self.system, branch.node, self._space
        position, share, spent, indices = int(frames[0, sweep.NEXT]), branch.share, root.spent, []
        left, rank = branch.rest(keys, position), branch.tried + position
        for depth in range(1, deepest + 1):
            key, level = int(keys[position - 1]), root.level + depth
            spent += (key >> INDEX_BITS) * system.base ** (1 - level)
            share *= _part_of_child(rank - 1)
            indices.append(key & INDEX_MASK)
            start, count, position, end, _, _, clean, _ = frames[depth].tolist()
            keys, rank = listed[depth, :end].copy(), position
            is_unlisted = is_handed_back and depth == deepest
            if is_unlisted or position < end:
                tags, residual = (stack[start : start + count].copy() for stack in rows)
                steps, digits_left = (*root.steps, self._step(indices)), root.digits_left - depth
                node = Node(steps, level, spent, root.basis, tags >> ROW_SHIFT, residual, digits_left, clean)
                child = Branch(node, share, tags=tags)
                left += [child] if is_unlisted else child.rest(keys, position)
        return left

    def _step(self, indices: list[int]) -> Step:
        p, width = self.system.p, self.system.width
        point = p ** np.arange(len(indices)) @ tables.base_p_digits(np.array(indices), p, width)
        return Step(np.arange(width), np.array([width]), point[None], len(indices), len(indices))

    @cached_property
    def _scale(self) -> tuple[int, int, int]:
        """Count budgets in powers of the base's numerator, in which the usual ones are whole."""
        base = self.system.base
        numerator, denominator = int(base.numerator), int(base.denominator)
        if denominator > 2**16:
            numerator, denominator = -(-numerator * 2**16 // denominator), 2**16
        unit = 1
        while numerator > 1 and (self.system.total_weight + 1) * unit * numerator * denominator < 2**60:
            unit *= numerator
        return unit, min(numerator, sweep.SATURATED), denominator

    def _table(self, rank: int, has_intercept: bool) -> Table:
        if rank not in self._tables:
            system = self.system
            self._tables[rank] = new_table(system.p, rank, len(system.target), system.total_weight)
        return self._tables[rank]._replace(has_intercept=has_intercept)


def next_round(
    system: System, stacks: list[list[Branch]], best: Incumbent, done: float
) -> tuple[list[Callable[[Explorer], Turn]], float]:
    """Return the jobs that follow so much work, and the work that could be shared out."""
    count, work = round_shape(done, max(SHORTEST_TURN, ROW_WORK * len(system.target) if done else 0))
    if best.loss <= system.total_weight:  # The first dive is not shared.
        _divide(stacks, count)
    jobs = [methodcaller("explore", stack, best._replace(leaf=None), work) for stack in stacks]
    return [*jobs], len(jobs) * work if len(jobs) > 1 else 0


def round_shape(done: float, shortest: float) -> tuple[int, float]:
    """Return the number of turns in the next round, and the work of each.

    A round adds a share to the work done, since a better incumbent must wait for the next one. The share
    grows to 1, because late incumbents gain little and each round costs a cluster a message to every worker.
    """
    work = done * min(1 / 8 + done / 2e9, 1)
    count = min(2 ** math.ceil(math.log2(max(work / shortest, 1)) / 2 + 1), MOST_TURNS) if done else 1
    return count, min(max(work / count, shortest), LONGEST_TURN)


def _divide(stacks: list[list[Branch]], count: int) -> None:
    """Split stacks of branches until there are so many, first those with the most left nearest the root."""
    whole: list[list[Branch]] = []
    while stacks and len(stacks) + len(whole) < count:
        stacks.sort(key=lambda stack: (-stack[0].node.level, stack[0].share_left()))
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
