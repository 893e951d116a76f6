"""A node of the digit search: the rows still in play, as a word-sized window of their next digits.

The columns of a node are those of the problem, combined by its steps. Vectors are homogeneous: the unknowns,
then the multiple of the residual column, so that a residual is ``vector @ columns``.
"""

import dataclasses
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple
from uuid import UUID, uuid4

import numpy as np
from gmpy2 import mpq, remove

from padicfit.arithmetic.arrays import Array, narrowed
from padicfit.arithmetic.modular import Field, field_of
from padicfit.arithmetic.valuation import residues
from padicfit.linalg.echelon import Check, unchecked
from padicfit.linalg.null_space import NullSpace, null_space
from padicfit.solver.digits.decoders.code import Code, row_classes
from padicfit.solver.digits.kernels.sweep import add_columns
from padicfit.solver.digits.kernels.tables import row_tags, with_residual
from padicfit.solver.digits.system import System


class Step(NamedTuple):
    """Scale the pivot columns by ``p**power``, add ``factors`` of them to the free columns, and divide all
    by ``p**shift``."""

    pivots: Array
    free: Array
    factors: Array
    power: int = 1
    shift: int = 1


@dataclass(eq=False)
class Basis:
    """Columns modulo a power of p. A node shares them with its children until the rank falls short."""

    rows: Array  # Indices in the system.
    window: Array
    field: Field
    weights: Array | None
    identity: UUID = dataclasses.field(default_factory=uuid4)  # Its copies share this.
    _classes: dict[int, Array] = dataclasses.field(default_factory=dict)

    @cached_property
    def digits(self) -> Array:
        return np.ascontiguousarray(_lowest_digits(self.window, self.field))

    def classes(self, depth: int = 1) -> Array:
        """Give each row the index of one that is equal in so many digits."""
        if depth not in self._classes:
            self._classes[depth] = row_classes(
                self.digits if depth == 1 else residues(self.window, self.field.p**depth)
            )
        return self._classes[depth]

    @cached_property
    def tags(self) -> Array:
        return row_tags(self.window, np.arange(len(self.rows)), self.field.p)

    @cached_property
    def table_weights(self) -> Array:
        """The weights as the table's kernels take them: empty if they are all 1."""
        return np.zeros(0, np.int64) if self.weights is None else self.weights.astype(np.int64)

    @cached_property
    def has_intercept(self) -> bool:
        """Whether the last column is all ones."""
        last = self.window[-1:]
        return bool(last.size and last.min() == last.max() == 1)

    def weight_of(self, rows: Array) -> int:
        return len(rows) if self.weights is None else int(self.weights[rows].sum())

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Basis, (self.rows, self.window, self.field, self.weights, self.identity)


@dataclass(eq=False, slots=True)
class Node:
    """All models that share some first digits. The rows that they get wrong have cost ``spent``."""

    steps: tuple[Step, ...]
    level: int  # A row that goes wrong here costs base**-level.
    spent: mpq
    basis: Basis
    rows: Array  # Indices in the basis.
    residual: Array
    digits_left: int  # In the window. At 0, only ``refilled`` can use the node.
    clean: int = 0  # Levels since a row was dropped.
    known_span: NullSpace | None = None

    @property
    def system_rows(self) -> Array:
        return self.basis.rows[self.rows]

    @property
    def tags(self) -> Array:
        """The rows as a table takes them, in the columns that are seen."""
        basis = self.basis
        if self.span.rank < len(basis.window):
            tags = row_tags(basis.digits[np.ix_(self.span.pivots, self.rows)], self.rows, basis.field.p)
        else:
            tags = basis.tags if len(self.rows) == len(basis.rows) else basis.tags[self.rows]
        return with_residual(tags, self.residual, basis.field.p)

    def code(self, weights: Array, fixed: int) -> Code:
        """Return the rows mod p, in the columns that are seen, in the order of the span's pivots."""
        basis = self.basis
        equations = np.empty((self.span.rank + 1, len(self.rows)), basis.field.dtype)
        for line, pivot in zip(equations, self.span.pivots, strict=False):
            basis.digits[pivot].take(self.rows, out=line, mode="clip")
        equations[-1] = residues(self.residual, basis.field.p)
        return Code(equations, basis.classes()[self.rows], weights, basis.field, fixed)

    @property
    def span(self) -> NullSpace:
        """The columns that are seen mod p, and how the hidden ones depend on them. It may be a parent's."""
        self.known_span = self.known_span or self.eliminated()
        return self.known_span

    def eliminated(self, check: Check = unchecked) -> NullSpace:
        """Find the span. The first rows usually have full rank, and spare the digits of the others."""
        basis = self.basis
        enough = 4 * len(basis.window) + 64
        if len(self.rows) > 8 * enough:
            first = _lowest_digits(np.take(basis.window, self.rows[:enough], axis=1), basis.field)
            span = null_space(first, np.arange(enough), basis.field, check=check)
            if span.rank == len(first):
                return span
        return null_space(basis.digits, self.rows, basis.field, check=check)

    def cost(self, system: System, weight: mpq | int) -> mpq:
        """Return the loss so far if rows of this weight go wrong here."""
        return self.spent + weight * system.base**-self.level


def lifted(steps: tuple[Step, ...], vectors: Array, p: int) -> Array:
    """Express a node's vectors, one in each row, in the problem's columns, times p to all the shifts."""
    vectors = vectors.astype(object)
    for step in reversed(steps):
        carried = vectors[:, step.free] @ step.factors.astype(object)
        vectors[:, step.pivots] = vectors[:, step.pivots] * p**step.power + carried
    return vectors


def window_digits(system: System) -> int:
    """Return how many digits a word can hold while a row is multiplied by digits and summed."""
    digits = 1
    while system.p ** (digits + 2) * 2 * (system.width + 1) < 2**63:
        digits += 1
    return digits


def root_node(system: System) -> Node:
    target, rows = system.target, np.arange(len(system.target))
    negated = -(target.astype(object) if target.min() == -(2**63) else target)
    basis, residual, digits = _window(system, 0, rows, system.design.T, negated)
    return Node((), 0, mpq(0), basis, rows, residual, digits)


def with_first_column_last(system: System, root: Node) -> tuple[System, Node]:
    """Rotate the columns of a system and of its root."""
    order = np.roll(np.arange(system.width), -1)
    system = replace(system, design=system.design[:, order], columns=system.columns[order])
    return system, replace(root, basis=_basis(system, root.rows, root.basis.window[order]), known_span=None)


def refilled(system: System, node: Node) -> Node:
    """Return the node with digits in its window, taking new ones from the exact integers if need be."""
    if node.digits_left or node.level == system.precision:
        return node
    rows = node.system_rows
    shift = sum(step.shift for step in node.steps)
    columns = []
    for vector in lifted(node.steps, np.eye(system.width + 1, dtype=np.int64), system.p):
        common = min(shift, remove(np.gcd.reduce(vector), system.p)[1])
        column = system.residuals((vector // system.p**common).tolist(), rows)
        divisor = system.p ** (shift - common)
        columns.append(narrowed((column if divisor < 2**63 else column.astype(object)) // divisor))
    design = np.array(columns[:-1]).reshape(system.width, len(rows))
    basis, residual, digits = _window(system, node.level, rows, design, columns[-1])
    return Node(node.steps, node.level, node.spent, basis, np.arange(len(rows)), residual, digits, node.clean)


def child_node(system: System, node: Node, agreeing: Array, point: Array | None = None) -> Node:
    """Drop the other rows, and go one digit down. Directions that these rows leave open stay hidden.

    A ``point`` gives the digits of all the columns that are seen. At full rank the rows must determine it.
    """
    basis, rows, residual = node.basis, node.rows[agreeing], node.residual[agreeing]
    if point is None:
        solution = null_space(basis.digits, rows, basis.field, _lowest_digits(residual, basis.field))
    else:
        solution = node.span._replace(factors=np.vstack([node.span.factors[:-1], point]))
    spent = node.cost(system, basis.weight_of(node.rows[~agreeing]))
    steps = *node.steps, Step(solution.pivots, solution.free, solution.factors)
    clean = node.clean + 1 if len(rows) == len(node.rows) else 0
    child = Node(steps, node.level + 1, spent, basis, rows, residual, node.digits_left - 1, clean)
    if child.digits_left:
        vectors = solution.vectors()[:, :-1].copy()
        add_columns(basis.window, rows, 0, vectors[-1], residual)
        residual //= system.p
        child.known_span = solution if solution.rank == system.width else None
        _reveal(system, child, solution.free[:-1], vectors)
    return child


def saturated(system: System, node: Node) -> Node:
    """Change the basis of independent columns over Q_p until they are independent mod p."""
    while (span := node.span).rank < system.width:
        factors = np.column_stack([span.factors[:-1], np.zeros(len(span.free) - 1, np.int64)])
        step = Step(np.append(span.pivots, system.width), span.free[:-1], factors)
        node = replace(node, steps=(*node.steps, step), digits_left=node.digits_left - 1, known_span=None)
        if node.digits_left:
            _reveal(system, node, span.free[:-1], span.vectors()[:, :-1].copy())
        node = refilled(system, node)
    return node


def enlarged(system: System, root: Node, power: int) -> Node:
    """Return the root for models with up to this power of p in their denominators."""
    width = system.width
    step = Step(np.array([width]), np.arange(width), np.zeros((width, 1), np.int64), power, 0)
    residual = np.zeros_like(root.residual)
    if power < root.digits_left:
        residual = root.residual % system.p ** (root.digits_left - power) * system.p**power
    return replace(root, steps=(*root.steps, step), level=-power, residual=residual)


def _reveal(system: System, node: Node, hidden: Array, vectors: Array) -> None:
    """Replace each hidden column by its null vector's column over p, which shows one more digit of it."""
    if len(hidden):
        old = node.basis
        window = np.ascontiguousarray(old.window[:, node.rows])
        for column, vector in zip(hidden, vectors, strict=False):
            total = np.zeros(len(node.rows), np.int64)
            add_columns(old.window, node.rows, 0, vector, total)
            window[column] = residues(total // system.p, system.p**node.digits_left)
        node.basis = _basis(system, node.system_rows, window)
        node.rows = np.arange(len(node.rows))


def _window(system: System, level: int, rows: Array, design: Array, rest: Array) -> tuple[Basis, Array, int]:
    """Cut exact columns and residuals to the digits that fit, and count those."""
    digits = window_digits(system)
    if system.precision is not None:
        digits = min(digits, system.precision - level)
    modulus, dtype = system.p**digits, field_of(system.p).dtype
    if design.dtype == object or design.min(initial=0) < 0 or int(design.max(initial=0)) >= modulus:
        design = residues(design, modulus)
    basis = _basis(system, rows, np.require(design, dtype, ["C", "W"]))
    return basis, residues(rest, modulus).astype(dtype, copy=False), digits


def _basis(system: System, rows: Array, window: Array) -> Basis:
    return Basis(rows, window, field_of(system.p), None if system.weights is None else system.weights[rows])


def _lowest_digits(window: Array, field: Field) -> Array:
    return residues(window, field.p).astype(field.dtype, copy=False)
