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
from itertools import chain
from operator import methodcaller
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.valuation import residues
from padicfit.solver.digits.exact_fit import is_leaf
from padicfit.solver.digits.kernels import sweep, tables
from padicfit.solver.digits.kernels.tables import INDEX_BITS, INDEX_MASK, ROW_SHIFT, Table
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
    """The best model so far. One that keeps ties is known to be least, and wants every leaf as good."""

    loss: mpq
    leaf: Node | None = None
    keeps_ties: bool = False

    def admits(self, loss: mpq) -> bool:
        return loss <= self.loss if self.keeps_ties else loss < self.loss

    def budget(self, system: System, node: Node, scale: mpq | int = 1) -> int:
        """Return the least wrong weight, times ``scale``, that the node cannot afford."""
        room = (self.loss - node.spent) * system.base**node.level * scale
        budget = math.floor(room) + 1 if self.keeps_ties else math.ceil(room)
        return int(min(max(budget, 0), system.total_weight * scale + 1))


def table_cost(system: System, rows: int) -> float:
    """Estimate the work to count every candidate of a node. It is infinite unless subtrees suit tables."""
    p, width = system.p, system.width
    if p > LARGEST_PRIME or p**width > MOST_CANDIDATES or system.total_weight >= WORD_WEIGHT:
        return math.inf
    return tables.cheapest_shape(p, width, rows, rows, width)[0]


def has_cheap_tables(system: System, rows: int) -> bool:
    """Tell whether counting every candidate costs little more than reading the rows."""
    return table_cost(system, rows) < CHEAP_TABLE + 8 * rows * system.width


@dataclass(eq=False, slots=True)
class Branch:
    """A node with the keys of the children still to try."""

    node: Node
    share: float  # The node's part of the whole search, as a guess for the progress bar.
    tried: int = 0  # How many children came before these.
    keys: Array | None = None  # None until they are listed.
    least_key: int = 0  # A bound on the keys that are not listed yet.

    def least_loss(self, system: System) -> mpq:
        """Bound the loss of the children that are left."""
        key = self.least_key if self.keys is None else int(self.keys[0])
        return self.node.cost(system, key >> INDEX_BITS)

    def rest(self, keys: Array, count: int) -> list["Branch"]:
        """Return what is left, if anything, once so many of these keys are tried."""
        return [Branch(self.node, self.share, self.tried + count, keys[count:])] if count < len(keys) else []

    def share_left(self, count: int = 0) -> float:
        """Guess the part that is left after so many more keys. On noise the work falls off from the best."""
        return self.share / (self.tried + count + 1)


class Turn(NamedTuple):
    """What some work on a stack of branches leaves."""

    branches: list[Branch]
    best: Incumbent
    ties: list[Node]
    work: float


class Explorer(threading.local):
    """Searches subtrees of one system. Each thread has its own work space."""

    def __init__(self, system: System) -> None:
        self.system = system
        self._work = 0.0
        self._tables: dict[int, Table] = {}

    def __reduce__(self) -> tuple[type, tuple[System]]:
        return Explorer, (self.system,)

    def explore(self, branches: list[Branch], best: Incumbent, work: float) -> Turn:
        """Search depth first from the last branch, until a step takes it past this much work."""
        stack = list(branches)
        self._work = 0
        while stack and self._work <= work:
            branch = stack.pop()
            if not best.admits(branch.least_loss(self.system)):
                continue
            self._work += STEP_COST + len(branch.node.rows)
            if branch.keys is not None:
                stack += self._descend(branch, branch.keys, best, int(work - self._work))
                continue
            node = refilled(self.system, branch.node)
            may_fit = node.clean >= SUSPECT_EXACT_FIT and node.clean.bit_count() == 1
            if branch.tried or not is_leaf(self.system, node, may_fit):
                stack += self._listed(replace(branch, node=node), best)
            elif best.keeps_ties:
                return Turn(stack, best, [node], self._work)
            else:
                best = Incumbent(node.spent, node)
        return Turn(stack, best, [], self._work)

    def lightest_codeword(self, root: Node) -> int:
        """Bound from below the weight of rows that a change of the first digits affects."""
        system = self.system
        if not has_cheap_tables(system, len(root.rows)):
            return 1
        # Any heavier codeword costs more than a random model.
        heaviest = int(system.total_weight * (system.p - 1) / (system.p * system.base - 1))
        keys = self._keys(root, root.basis.tags, heaviest)
        return int(keys[1] >> INDEX_BITS) if len(keys) > 1 else heaviest + 1

    def _listed(self, branch: Branch, best: Incumbent) -> list[Branch]:
        """Give a branch the keys within its budget. At first that is the best alone, if they are many."""
        node = branch.node
        self._work += STEP_COST + 2 * len(node.rows) * self.system.width
        room = MOST_CANDIDATES if branch.tried else sweep.LISTED
        keys = self._keys(node, node.tags, best.budget(self.system, node) - 1, room)
        if len(keys) == room and not branch.tried:
            return [replace(branch, tried=1, least_key=int(keys[0])), replace(branch, keys=keys[:1])]
        return branch.rest(keys[branch.tried :], 0)

    def _keys(self, node: Node, tags: Array, allowed: int, room: int = MOST_CANDIDATES) -> Array:
        """Return the keys within ``allowed``, in order. If they fill the room, only the first is sure."""
        table = self._table(node)
        keys = np.empty(min(table.p**table.k, room), np.int64)
        weights = node.basis.table_weights, node.basis.weight_of(node.rows)
        found, work = tables.list_keys(table, tags, *weights, allowed, keys, work=table.p ** (table.k + 1))
        self._work += work
        return np.sort(keys[:found])

    def _descend(self, branch: Branch, keys: Array, best: Incumbent, work: int) -> list[Branch]:
        """Search below some keys with the kernel or, if some directions are hidden, open the first child."""
        node, system = branch.node, self.system
        unit = self._scale[0]
        budget = best.budget(system, node, unit)
        keys = keys[: np.searchsorted(keys, -(-budget // unit) << INDEX_BITS)]
        if node.span.rank < system.width:
            point = tables.base_p_digits(int(keys[0]) & INDEX_MASK, system.p, node.span.rank)
            values = point @ node.basis.digits[np.ix_(node.span.pivots, node.rows)] + node.residual
            child = child_node(system, node, residues(values, system.p) == 0, point)
            return [*branch.rest(keys, 1), Branch(child, branch.share_left() - branch.share_left(1))]
        rows, basis = len(node.rows), node.basis
        self._space.frames[0] = 0, rows, 0, len(keys), basis.weight_of(node.rows), budget, node.clean, 0
        # The last outliers of a long table drop out several levels apart.
        patience = 2**62 if system.precision else SUSPECT_EXACT_FIT * (1 if rows < 4096 else 4)
        limits = *self._scale, node.digits_left, patience, max(work, ROW_WORK * rows // 4)
        arrays = basis.window, basis.table_weights, (node.tags, node.residual, keys)
        deepest, is_handed_back, done = sweep.sweep(
            *arrays, self._space, self._table(node), limits, work=work
        )
        self._work += int(done)
        return self._unfinished(branch, keys, deepest, is_handed_back)

    def _unfinished(self, branch: Branch, keys: Array, deepest: int, is_handed_back: bool) -> list[Branch]:
        """Turn the frames that a sweep has left below a branch into branches."""
        system, root, space = self.system, branch.node, self._space
        position = int(space.frames[0, sweep.NEXT])
        left = branch.rest(keys, position)
        point = np.zeros((1, system.width), np.int64)
        for depth in range(1, deepest + 1):
            key = int(keys[position - 1])
            point = point + system.p ** (depth - 1) * tables.base_p_digits(
                key & INDEX_MASK, system.p, system.width
            )
            steps = *root.steps, Step(np.arange(system.width), np.array([system.width]), point, depth, depth)
            spent = branch.node.cost(system, key >> INDEX_BITS)
            share = branch.share_left(position - 1) - branch.share_left(position)
            start, count, position, end, _, _, clean, _ = space.frames[depth].tolist()
            is_unlisted = is_handed_back and depth == deepest
            # A frame with no keys left only leads to the next one, and needs no rows.
            tags, residual = space.rows[:, start : start + count if is_unlisted or position < end else start]
            rows = tags >> ROW_SHIFT, residual.copy()
            node = Node(steps, root.level + depth, spent, root.basis, *rows, root.digits_left - depth, clean)
            node.known_span = None if is_unlisted else root.span
            branch = Branch(node, share)
            keys = space.keys[depth, :end].copy()
            left += [branch] if is_unlisted else branch.rest(keys, position)
        return left

    @cached_property
    def _scale(self) -> tuple[int, int, int]:
        """Count budgets in powers of the base's numerator, in which the usual ones are whole."""
        numerator, denominator = map(int, self.system.base.as_integer_ratio())
        if denominator > 2**16:
            numerator, denominator = -(-numerator * 2**16 // denominator), 2**16
        unit = 1
        while numerator > 1 and (self.system.total_weight + 1) * unit * numerator * denominator < 2**60:
            unit *= numerator
        return unit, min(numerator, sweep.SATURATED), denominator

    @cached_property
    def _space(self) -> sweep.Space:
        return sweep.Space.of(len(self.system.target), self.system.width)

    def _table(self, node: Node) -> Table:
        system, rank = self.system, node.span.rank
        if rank not in self._tables:
            self._tables[rank] = tables.new_table(system.p, rank, len(system.target), system.total_weight)
        return self._tables[rank]._replace(has_intercept=rank == system.width and node.basis.has_intercept)


def next_round(
    system: System, stacks: list[list[Branch]], best: Incumbent, done: float
) -> tuple[list[Callable[[Explorer], Turn]], float]:
    """Return the jobs that follow so much work, and the work that could be shared out."""
    count, work = round_shape(done, max(SHORTEST_TURN, ROW_WORK * len(system.target) if done else 0))
    # Each answer from a cluster brings its own copy of a basis, and one copy is enough to send back.
    bases = {branch.node.basis.identity: branch.node.basis for branch in chain(*stacks)}
    for branch in chain(*stacks):
        branch.node.basis = bases[branch.node.basis.identity]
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
    count = min(2 ** math.ceil(math.log2(max(work / shortest, 2)) / 2), MOST_TURNS) if done else 1
    return count, min(max(work / count, shortest), LONGEST_TURN)


def _divide(stacks: list[list[Branch]], count: int) -> None:
    """Split stacks of branches until there are so many, first those with the most left nearest the root."""
    whole: list[list[Branch]] = []
    while stacks and len(stacks) + len(whole) < count:
        stacks.sort(key=lambda stack: (-stack[0].node.level, stack[0].share_left()))
        halves = _halves(stacks[-1])
        if all(halves):
            stacks[-1:] = halves
        else:
            whole.append(stacks.pop())
    stacks += whole
    random.Random(0).shuffle(stacks)  # Neighbours are bundled, and should not all be long or all short.


def _halves(branches: list[Branch]) -> tuple[list[Branch], list[Branch]]:
    """Deal out the keys of a stack of branches alternately."""
    this: list[Branch] = []
    other: list[Branch] = []
    for branch in branches:
        if branch.keys is None or len(branch.keys) == 1:
            this.append(branch)
            this, other = other, this
        else:
            this.append(replace(branch, keys=branch.keys[0::2].copy(), share=branch.share / 2))
            other.append(replace(branch, keys=branch.keys[1::2].copy(), share=branch.share / 2))
    return this, other
