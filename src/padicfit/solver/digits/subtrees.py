"""The work item of the search where ``p**d`` is small: a subtree whose order no budget can change.

Threads and cluster workers alike call ``explore`` with some branches and the incumbent, and get back a
better incumbent and the branches that are left.
"""

import math
import threading
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from padicfit.arithmetic.arrays import Array
from padicfit.solver.digits.decoders.table import new_table, row_tags, sorted_keys, table_cost, with_residual
from padicfit.solver.digits.exact_fit import is_leaf
from padicfit.solver.digits.kernels import sweep, tables
from padicfit.solver.digits.kernels.tables import INDEX_BITS, INDEX_MASK, ROW_SHIFT, Table, list_keys
from padicfit.solver.digits.lattice import Step
from padicfit.solver.digits.node import Node, child_node, refilled
from padicfit.solver.digits.system import WORD_WEIGHT, System

LARGEST_PRIME = 31  # Beyond it, trying p values of a direction that no row sees costs too much.
MOST_CANDIDATES = 2**22  # A larger table costs more than a node in Python, which has a choice of decoders.
SUSPECT_EXACT_FIT = 2  # clean levels
STEP_COST = 5e4  # of Python, around a call of a kernel
ROW_WORK = 20  # A pause copies the rows, so it must be earned by this much work for each.
CHEAP_TABLE = 3e5

# A place in the fixed order of a subtree: (-level, key) wherever it leaves the best candidate.
Path = tuple[tuple[int, int], ...]
AFTER_ALL: Path = ((2**62, 0),)


class Incumbent(NamedTuple):
    """A leaf replaces this one if its ``(loss, path)`` is less, so timing never breaks a tie."""

    loss: mpq
    path: Path = ()
    leaf: Node | None = None

    @property
    def keeps_ties(self) -> bool:
        """Whether the loss is known to be least, and every leaf that reaches it is wanted."""
        return self.path == AFTER_ALL

    def admits(self, loss: mpq, path: Path = ()) -> bool:
        return (loss, path) < (self.loss, self.path)

    def budget(self, system: System, node: Node, path: Path = (), unit: int = 1) -> int:
        """Return the least wrong weight, times ``unit``, that the node cannot afford."""
        room = (self.loss - node.spent) * system.base**node.level * unit
        budget = room.__floor__() + 1 if path < self.path else room.__ceil__()
        return int(min(max(budget, 0), system.total_weight * unit + 1))


def suits_tables(system: System) -> bool:
    """Tell whether whole subtrees can be searched with tables."""
    p = system.p
    return p <= LARGEST_PRIME and p**system.width <= MOST_CANDIDATES and system.total_weight < WORD_WEIGHT


def has_cheap_tables(system: System, rows: int) -> bool:
    """Tell whether counting every candidate costs little more than reading the rows."""
    reading = 8 * rows * system.width
    return suits_tables(system) and table_cost(system.p, system.width, rows) < CHEAP_TABLE + reading


@dataclass(eq=False, slots=True)
class Branch:
    """A node with the keys of the children still to try. Without ``first`` it has not been looked at."""

    node: Node
    path: Path
    share: float  # The node's part of the whole search, as a guess for the progress bar.
    first: int | None = None  # The node's best key.
    keys: Array | None = None  # None stands for all but the first.
    tags: Array | None = None
    tried: int = 0  # How many keys came before these.

    @property
    def key_count(self) -> float:
        return math.inf if self.keys is None else len(self.keys)

    def path_to(self, key: int) -> Path:
        """Return the place of a child in the order of the tree."""
        return self.path if key == self.first else (*self.path, (-self.node.level, key))

    def least_loss(self, system: System) -> mpq:
        """Bound the loss of the children that are left."""
        key = (self.first or 0) if self.keys is None else int(self.keys[0])
        return self.node.cost(system, key >> INDEX_BITS)

    def share_left(self) -> float:
        """Guess their part of the whole search."""
        return self.share * (1 / (self.tried + 1) - 1 / (self.tried + self.key_count + 1))


def _part_of_child(rank: int) -> float:
    """Guess a child's part of its parent's search. On noise the work falls off quickly from the best."""
    return 1 / ((rank + 1) * (rank + 2))


class Turn(NamedTuple):
    """What some work on a stack of branches leaves."""

    branches: list[Branch]
    best: Incumbent
    ties: list[Node]
    work: float
    bound: mpq  # of the loss below the branches
    share: float


def lightest_codeword(system: System, root: Node) -> int:
    """Bound from below the weight of rows that a change of the first digits affects."""
    if not has_cheap_tables(system, len(root.rows)):
        return 1
    basis, total = root.basis, system.total_weight
    table = new_table(system.p, system.width, len(root.rows), total)
    _, best, _, _ = list_keys(table, basis.tags, basis.table_weights, total, total, (0, 1, 1), basis.tags[:0])
    return best >> INDEX_BITS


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
        ties: list[Node] = []
        while stack and self._work <= work and not ties:
            branch = stack.pop()
            self._work += STEP_COST + len(branch.node.rows)
            if not best.admits(branch.least_loss(system), branch.path):
                continue
            if branch.keys is not None:
                stack += self._descend(branch, branch.keys, best, int(work - self._work))
            elif branch.first is not None:
                stack += self._listed(branch, best)
            else:
                self._work += STEP_COST + 2 * len(branch.node.rows) * system.width
                node = refilled(system, branch.node)
                if not is_leaf(system, node, node.clean >= SUSPECT_EXACT_FIT and node.clean.bit_count() == 1):
                    stack += self._listed(replace(branch, node=node), best)
                elif best.keeps_ties:
                    ties.append(node)
                else:
                    best = Incumbent(node.spent, branch.path, node)
        bound = min((branch.least_loss(system) for branch in stack), default=math.inf)
        return Turn(stack, best, ties, self._work, bound, sum(branch.share_left() for branch in stack))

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
        allowed = best.budget(system, node, branch.path) - 1
        arguments = tags, basis.table_weights, node.weight, allowed, tables.WHOLE
        if branch.first is not None:
            keys, work = sorted_keys(table, *arguments)
            self._work += work
            return [replace(branch, keys=keys[1:])] if len(keys) > 1 else []
        found, first, _, work = list_keys(table, *arguments, keys := np.empty(sweep.LISTED, np.int64))
        self._work, branch = self._work + work, replace(branch, first=first)
        if found > len(keys):
            return [replace(branch, tried=1), replace(branch, keys=np.array([first]))]
        return [replace(branch, keys=np.sort(keys[:found]))] if found else []

    def _descend(self, branch: Branch, keys: Array, best: Incumbent, work: int) -> list[Branch]:
        node, system, unit = branch.node, self.system, self._scale[0]
        budget = best.budget(system, node, path := branch.path_to(int(keys[0])), unit)
        if not len(keys := keys[: np.searchsorted(keys, -(-budget // unit) << INDEX_BITS)]):
            return []
        if branch.tags is not None:
            return self._sweep(branch, keys, budget, work)
        point = tables.base_p_digits(int(keys[0]) & INDEX_MASK, system.p, node.span.rank)
        values = point @ node.basis.digits[np.ix_(node.span.pivots, node.rows)] + node.residual
        share = branch.share * _part_of_child(branch.tried)
        child = Branch(child_node(system, node, values % system.p == 0), path, share)
        return [replace(branch, keys=keys[1:], tried=branch.tried + 1), child] if len(keys) > 1 else [child]

    def _sweep(self, branch: Branch, keys: Array, budget: int, work: int) -> list[Branch]:
        """Run the kernel below a node of full rank, and turn its stack into branches."""
        node, system, basis, rows = branch.node, self.system, branch.node.basis, len(branch.node.rows)
        if rows > self._most_rows:
            self._space, self._most_rows = sweep.Space.of(rows, system.width), rows
        (frames, stacks, _, _), table = self._space, self._table(system.width, basis.has_intercept)
        frames[0] = 0, rows, 0, len(keys), node.weight, budget, branch.first, 0, node.clean, 0
        # The last outliers of a long table drop out several levels apart.
        patience = 2**62 if system.precision else SUSPECT_EXACT_FIT * (1 if rows < 4096 else 4)
        limits = *self._scale, node.digits_left, patience, max(work, ROW_WORK * rows // 4)
        arrays = basis.window, basis.table_weights, (branch.tags, node.residual, keys)
        depth, handed_back, done = sweep.sweep(*arrays, self._space, table, limits, work=work)
        self._work += int(done)
        (_, _, position, _, _, _, first, tried, *_), *below = frames[: depth + 1].tolist()
        rank = branch.tried + position
        left = [replace(branch, keys=keys[position:], tried=rank)] if position < len(keys) else []
        path, share, spent, indices = branch.path, branch.share, node.spent, []
        for level, frame in enumerate(below, node.level):
            path = path if tried == first else (*path, (-level, tried))
            spent += (tried >> INDEX_BITS) * system.base**-level
            share *= _part_of_child(rank - 1)
            indices.append(tried & INDEX_MASK)
            start, count, position, end, _, _, first, tried, clean, _ = frame
            rank = position - len(indices) * sweep.LISTED
            if (is_handed_back := handed_back and len(indices) == depth) or position < end:
                tags, residual = (stack[start : start + count].copy() for stack in stacks[:2])
                steps, digits_left = (*node.steps, self._step(indices)), node.digits_left - len(indices)
                child = Node(steps, level + 1, spent, basis, tags >> ROW_SHIFT, residual, digits_left, clean)
                if is_handed_back:
                    return [*left, Branch(child, path, share)]
                left.append(Branch(child, path, share, first, stacks[2][position:end].copy(), tags, rank))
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
            numerator, denominator = int((base * 2**16).__ceil__()), 2**16
        unit = 1
        while numerator > 1 and (self.system.total_weight + 1) * unit * numerator * denominator < 2**60:
            unit *= numerator
        return unit, min(numerator, sweep.SATURATED), denominator

    def _table(self, rank: int, has_intercept: bool) -> Table:
        if rank not in self._tables:
            system = self.system
            self._tables[rank] = new_table(system.p, rank, len(system.target), system.total_weight)
        return self._tables[rank]._replace(has_intercept=has_intercept)
