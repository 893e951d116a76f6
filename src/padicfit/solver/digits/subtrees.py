"""The work item of the search where ``p**d`` is small: a subtree whose order no budget can change.

Threads and cluster workers alike call ``explore`` with some branches and the incumbent, and get back a
better incumbent and the branches that are left.
"""

import threading
from dataclasses import dataclass, replace
from functools import cached_property, partial
from time import monotonic
from typing import Any

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.modular import word_inverse
from padicfit.solver.digits.decoders.table import (
    base_p_digits,
    fits_table,
    row_tags,
    table_space,
    with_residual,
    wrong_table,
)
from padicfit.solver.digits.exact_fit import fits_exactly
from padicfit.solver.digits.incumbent import Incumbent, Path
from padicfit.solver.digits.kernels import sweep as kernel
from padicfit.solver.digits.kernels.sweep import INDEX_MASK, KEY_SHIFT
from padicfit.solver.digits.kernels.tables import HIGH_MASK, ROW_SHIFT
from padicfit.solver.digits.lattice import Step
from padicfit.solver.digits.node import Node, child_node, refilled
from padicfit.solver.digits.system import WORD_WEIGHT, System

LARGEST_PRIME = 31  # Beyond it, trying p values of a direction that no row sees costs too much.
SUSPECT_EXACT_FIT = 2  # clean levels
KERNEL_WORK = 2 * 10**7
CHAIN_WORK = 150  # for each row
DEEPEST = 64


def suits_tables(system: System) -> bool:
    return (
        system.p <= LARGEST_PRIME and fits_table(system.p, system.width) and system.total_weight < WORD_WEIGHT
    )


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

    def path_to(self, key: int) -> Path:
        return self.path if key == self.first else (*self.path, (-self.node.level, key))

    def least_loss(self, system: System) -> Any:
        key = (self.first or 0) if self.keys is None else int(self.keys[0])
        return self.node.cost(system, key >> KEY_SHIFT)

    def share_left(self, system: System) -> float:
        part = partial(_part_left, system, len(self.node.rows), self.first or 0)
        return self.share * (
            part(self.tried) - (0 if self.keys is None else part(self.tried + len(self.keys)))
        )


def _part_left(system: System, rows: int, first: int, tried: int) -> float:
    """Guess how much of a node's search is left. On noise the work falls off quickly from the best child."""
    wrong_by_chance = rows * system.total_weight / len(system.target) * (1 - 1 / system.p)
    return (0.01 if first >> KEY_SHIFT < 0.6 * wrong_by_chance else 0.5) / tried if tried else 1


def _part_of_child(system: System, rows: int, first: int, rank: int) -> float:
    return _part_left(system, rows, first, rank) - _part_left(system, rows, first, rank + 1)


def lightest_codeword(system: System, root: Node) -> int:
    """Return the least weight of rows that a change of the first digits affects."""
    basis = root.basis
    space = table_space(system.p, system.width, len(root.rows), basis.table_weights.dtype)
    return int(wrong_table(basis.tags, basis.table_weights, basis.field, system.width, space)[1:].min())


class Explorer:
    """Searches subtrees of one system. Each thread keeps its own work space."""

    def __init__(self, system: System) -> None:
        self.system = system
        self._local = threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        return Explorer, (self.system,)

    def explore(
        self, branches: list[Branch], best: Incumbent, seconds: float
    ) -> tuple[list[Branch], Incumbent, list[Node]]:
        """Search depth first from the last branch. Return what is left, the incumbent, and tied leaves."""
        stack, deadline = list(branches), monotonic() + seconds
        while stack:
            branch = stack.pop()
            if branch.first is not None:
                stack += self._descend(branch, best)
            elif best.admits(branch.node.spent, branch.path):
                node, is_leaf = self._inspect(branch.node)
                if not is_leaf:
                    stack += self._listed(replace(branch, node=node), best)
                elif best.keeps_ties:
                    return stack, best, [node]
                else:
                    best = Incumbent(node.spent, branch.path, node)
            if monotonic() > deadline:
                break
        return stack, best, []

    def _inspect(self, node: Node) -> tuple[Node, bool]:
        system = self.system
        if node.level == system.precision:
            return node, True
        node = refilled(system, node)
        if len(node.rows) == node.span.rank:
            return node, True
        suspect = node.clean >= SUSPECT_EXACT_FIT and node.clean.bit_count() == 1 and system.precision is None
        return node, suspect and fits_exactly(system, node)

    def _listed(self, branch: Branch, best: Incumbent) -> list[Branch]:
        """Give a branch the keys within its budget. At first that is the best alone, if they are many."""
        node, system, tags = branch.node, self.system, branch.tags
        basis, rank = node.basis, system.width if tags is not None else node.span.rank
        if rank < system.width:
            seen = row_tags(basis.window[np.ix_(node.span.pivots, node.rows)], system.p)
            counted = with_residual(seen % 2**ROW_SHIFT | node.rows << ROW_SHIFT, node.residual, system.p)
        elif tags is None:
            is_whole = len(node.rows) == len(basis.rows)
            counted = tags = with_residual(
                basis.tags if is_whole else basis.tags[node.rows], node.residual, system.p
            )
        else:
            counted = tags
        space = table_space(system.p, rank, len(counted), basis.table_weights.dtype)
        wrong = wrong_table(counted, basis.table_weights, basis.field, rank, space)
        budget = best.budget(system, node, branch.path)
        within = np.flatnonzero(wrong < min(budget, np.iinfo(wrong.dtype).max))
        keys = wrong[within].astype(np.int64) << KEY_SHIFT | within
        if branch.first is None and len(keys) > kernel.LISTED:
            listed = replace(branch, first=int(keys.min()), tags=tags)
            return [replace(listed, tried=1), replace(listed, keys=keys.min(keepdims=True))]
        keys.sort()
        remaining = keys[branch.tried :]
        return [replace(branch, first=int(keys[0]), keys=remaining, tags=tags)] if len(remaining) else []

    def _descend(self, branch: Branch, best: Incumbent) -> list[Branch]:
        if branch.keys is None:
            return (
                self._listed(branch, best) if best.admits(branch.least_loss(self.system), branch.path) else []
            )
        unit = self._scale[0]
        budget = best.budget(self.system, branch.node, branch.path_to(int(branch.keys[0])), unit)
        keys = branch.keys[: np.searchsorted(branch.keys, -(-budget // unit) << KEY_SHIFT)]
        if not len(keys):
            return []
        if branch.tags is not None:
            return self._sweep(branch, keys, budget)
        node, p, span = branch.node, self.system.p, branch.node.span
        point = base_p_digits(int(keys[0]) & INDEX_MASK, p, span.rank)
        agreeing = (point @ node.basis.digits[np.ix_(span.pivots, node.rows)] + node.residual) % p == 0
        solution = span._replace(factors=np.vstack([span.factors[:-1], point]))
        share = branch.share * _part_of_child(self.system, len(node.rows), branch.first or 0, branch.tried)
        child = Branch(child_node(self.system, node, agreeing, solution), branch.path_to(int(keys[0])), share)
        return [replace(branch, keys=keys[1:], tried=branch.tried + 1), child] if len(keys) > 1 else [child]

    def _sweep(self, branch: Branch, keys: Array, budget: int) -> list[Branch]:
        """Run the kernel below a node of full rank, and turn its stack into branches."""
        node, system, basis = branch.node, self.system, branch.node.basis
        frames, stacks, tables, scratch = self._space(len(node.rows), basis.table_weights.dtype)
        frames[0] = 0, len(node.rows), 0, len(keys), budget, branch.first, 0, 0, node.clean
        # The last outliers of a long table drop out several levels apart.
        patience = (
            SUSPECT_EXACT_FIT * (1 if len(node.rows) < 4096 else 4) if system.precision is None else 2**62
        )
        # A lone child usually starts a chain, which a pause would only have to copy.
        work = max(KERNEL_WORK, min(CHAIN_WORK * len(node.rows), 10 * KERNEL_WORK) * (len(keys) == 1))
        depth, handed_back = kernel.sweep(
            basis.window,
            basis.table_weights,
            (branch.tags, node.residual, keys),
            frames,
            stacks,
            tables,
            scratch,
            system.p,
            basis.field.inverses,
            self._scale,
            (node.digits_left, patience, work),
        )
        (_, count, position, _, _, first, tried, _, _), *below = frames[: depth + 1].tolist()
        rank = branch.tried + position
        left = [replace(branch, keys=keys[position:], tried=rank)] if position < len(keys) else []
        path, share, spent = branch.path, branch.share, node.spent
        indices = []
        for level, frame in enumerate(below, node.level):
            path = path if tried == first else (*path, (-level, tried))
            spent += (tried >> KEY_SHIFT) * system.base**-level
            share *= _part_of_child(system, count, first, rank - 1)
            indices.append(tried & INDEX_MASK)
            start, count, position, end, _, first, tried, unlisted, clean = frame
            rank = position - len(indices) * kernel.LISTED
            is_handed_back = handed_back and len(indices) == depth
            if is_handed_back or unlisted or position < end:
                tags, residual = (stack[start : start + count].copy() for stack in stacks[:2])
                steps = (*node.steps, self._step(indices))
                digits_left = node.digits_left - len(indices)
                child = Node(steps, level + 1, spent, basis, tags >> ROW_SHIFT, residual, digits_left, clean)
                if is_handed_back:
                    return [*left, Branch(child, path, share)]
                if unlisted:
                    left.append(Branch(child, path, share, first, None, tags, 1))
                if position < end:
                    left.append(Branch(child, path, share, first, stacks[2][position:end].copy(), tags, rank))
        return left

    def _step(self, indices: list[int]) -> Step:
        p, width = self.system.p, self.system.width
        point = p ** np.arange(len(indices)) @ base_p_digits(np.array(indices), p, width)
        return Step(np.arange(width), np.array([width]), point[None], len(indices), len(indices))

    @cached_property
    def _scale(self) -> tuple[int, int, int, int]:
        """Count budgets in powers of the base's numerator, in which the usual ones are whole."""
        base, p = self.system.base, self.system.p
        numerator, denominator = int(base.numerator), int(base.denominator)
        if denominator > 2**16:
            numerator, denominator = int((base * 2**16).__ceil__()), 2**16
        unit = 1
        while numerator > 1 and (self.system.total_weight + 1) * unit * numerator * denominator < 2**60:
            unit *= numerator
        reciprocal = 0 if p == 2 else word_inverse(p)
        return unit, min(numerator, kernel.SATURATED), denominator, reciprocal

    def _space(self, rows: int, dtype: np.dtype) -> tuple[Any, ...]:
        most_rows, known_dtype = getattr(self._local, "fits", (0, None))
        if rows > most_rows or dtype != known_dtype:
            size = 2 * rows + 4096
            self._local.fits = rows, dtype
            self._local.space = (
                np.zeros((DEEPEST + 1, kernel.FRAME_SIZE), np.int64),
                tuple(np.empty(length, np.int64) for length in (size, size, (DEEPEST + 1) * kernel.LISTED)),
                table_space(self.system.p, self.system.width, rows, dtype),
                np.empty((4, HIGH_MASK + 1), np.int64),
            )
        return self._local.space


def explore(
    branches: list[Branch], best: Incumbent, seconds: float, explorer: Explorer
) -> tuple[list[Branch], Incumbent, list[Node]]:
    """One turn of work, as a job for ``Workers``."""
    return explorer.explore(branches, best, seconds)
