"""What the solvers take and return. They know nothing of estimators, files or words."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from gmpy2 import mpq

from padicfit.arithmetic import arrays
from padicfit.arithmetic.arrays import Array, Matrix, all_whole, is_sparse, narrowed, objects
from padicfit.arithmetic.exact import Exact, exact
from padicfit.arithmetic.valuation import INFINITE, cost, residue, scalar_valuation, total_cost, valuations
from padicfit.certificate import NEGLIGIBLE, Certificate
from padicfit.limits import MAX_DENSE_CELLS, check_limit
from padicfit.linalg.residuals import residual_valuations

LOSSES = ("sum", "max", "count")
SOLVERS = ("auto", "enumerate", "digits", "walk")

Model = tuple[Exact, ...]  # Its coefficients.


class InfinitelyManyError(ValueError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"there are infinitely many optima, because {reason}")


class IntegerSystem(NamedTuple):
    """A problem with its denominators cleared. Each model has the same loss in both."""

    design: Matrix
    target: Array
    weights: Array | None
    scales: list[Exact]  # The problem's coefficient for 1 here, in each column.
    shifts: Array | int  # What each residual's valuation has gained, for which its weight makes up.


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise the loss of the residuals ``target - design @ coef``.

    A residual of valuation v costs ``weight * base**-v``. The loss is the ``"sum"`` or the ``"max"`` of
    the costs, or the weight of the rows with any residual (``"count"``).
    """

    design: Matrix
    target: Array
    p: int
    base: Exact
    weights: Array | None = None  # Exact and not negative; None means ones.
    loss: str = "sum"
    integral: bool = False  # Coefficients lie in Z_p.
    precision: int | None = None  # Work in Z/p**precision; the data must be reduced to residues.

    @property
    def width(self) -> int:
        return self.design.shape[1]

    @property
    def is_integral(self) -> bool:
        return self.integral or self.precision is not None

    @property
    def cost_base(self) -> Exact:
        """The base of the costs. Counting wrong rows is the case of base 1."""
        return 1 if self.loss == "count" else self.base

    @property
    def modulus(self) -> int | None:
        return None if self.precision is None else self.p**self.precision

    @property
    def row_weights(self) -> Array:
        return np.ones(len(self.target), np.int64) if self.weights is None else self.weights

    def coefficients(self, values: Iterable[Exact | mpq]) -> Model:
        """Return rationals as this problem's coefficients: exact numbers, or residues under a precision."""
        modulus = self.modulus
        return tuple(exact(value) if modulus is None else residue(value, modulus) for value in values)

    def on_rows(self, rows: Array | slice) -> "Problem":
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, design=self.design[rows], target=self.target[rows], weights=weights)

    def weighted_rows(self) -> "Problem":
        """Return this problem without its rows of weight 0."""
        return self.on_rows(np.flatnonzero(self.row_weights))

    def on_columns(self, columns: Array) -> "Problem":
        return replace(self, design=self.design[:, columns])

    def used_columns(self) -> Array:
        """Return the columns that are not all zero."""
        return np.flatnonzero((self.design != 0).sum(axis=0))

    def penalty_rows(self) -> Array:
        """Mark the rows that are like those of a penalty, with one entry and the target 0."""
        return ((self.design != 0).sum(axis=1) == 1) & (self.target == 0)

    def is_penalised(self) -> bool:
        """Tell whether every column but an intercept's has such a row."""
        return len(self.on_rows(np.flatnonzero(self.penalty_rows())).used_columns()) >= self.width - 1

    def is_mostly_empty(self) -> bool:
        """Tell whether the design holds words, and under a quarter of them are filled, a penalty apart."""
        filled = (self.design != 0).sum(axis=1)[~(self.penalty_rows() & self.is_penalised())]
        return self.design.dtype != object and len(filled) * self.width > 4 * filled.sum()

    def sparse(self) -> "Problem":
        from scipy.sparse import csr_array

        return replace(self, design=csr_array(self.design))

    def dense(self) -> "Problem":
        """Return this problem with an array as its design."""
        if not is_sparse(self.design):
            return self
        rows, width = self.design.shape
        check_limit("the number of cells in a design that must be made dense", rows * width, MAX_DENSE_CELLS)
        return replace(self, design=self.design.toarray(order="F"))

    @cached_property
    def whole(self) -> IntegerSystem:
        """The rows of a dense problem as integers.

        Scaling a column by p hides the first digit of the rows that did not need it. So it is scaled for
        most rows, and the others are scaled by themselves. The target is scaled for every row, or the optimum
        would have p in a denominator. Over Z_p the coefficients must keep their scale.
        """
        if is_sparse(self.design) or (all_whole(self.design) and all_whole(self.target)):
            return IntegerSystem(self.design, self.target, self.weights, [1] * self.width, 0)
        tops, bottoms = arrays.parts(np.vstack([self.design.T, self.target]).T)
        powers = np.zeros(self.width + 1, np.int64)
        if not self.integral:
            levels = valuations(bottoms, self.p)
            powers = np.quantile(levels, 0.8, axis=0, method="higher")
            powers[-1] = (levels[:, -1] - (levels - powers)[:, :-1].max(axis=1, initial=0)).max(initial=0)
        factors = narrowed(self.p ** powers.astype(object))
        shared = np.gcd(bottoms, factors)
        tops = arrays.multiply_integers(tops, factors // shared)
        table, multipliers = arrays.over_row_denominators(tops, bottoms // shared)
        shifts = valuations(multipliers, self.p) + powers[-1]
        gains = narrowed(arrays.elementwise(cache(lambda shift: self.cost_base**shift), shifts))
        weights = arrays.multiply_integers(self.row_weights, gains)
        scales = arrays.ratios(factors[:-1], factors[-1:]).tolist()
        design = narrowed(np.asfortranarray(table[:, :-1]))
        return IntegerSystem(design, narrowed(table[:, -1]), weights, scales, shifts)

    def residual_valuations(self, coef: Sequence[Exact]) -> Array:
        """Return the valuation of each residual, with ``INFINITE`` where the row is fitted."""
        design, target, _, scales, shifts = self.whole
        if set(scales) != {1}:
            coef = [exact(Fraction(c) / scale) for c, scale in zip(coef, scales, strict=True)]
        numerators, denominator = arrays.over_common_denominator(objects(coef))
        shifts = shifts + scalar_valuation(denominator, self.p)
        digits = None if np.any(shifts) else self.precision
        levels = residual_valuations(design, target, [*numerators.tolist(), denominator], self.p, digits)
        if self.precision is None and not np.any(shifts):
            return levels
        is_fitted = levels == INFINITE if self.precision is None else levels >= self.precision + shifts
        return np.where(is_fitted, INFINITE, levels - shifts)

    def loss_of_valuations(self, levels: Array) -> Fraction:
        """Return the loss of residuals with these valuations."""
        if self.loss != "max":
            return total_cost(levels, self.cost_base, self.weights)
        if self.weights is None:
            return cost(int(levels.min(initial=INFINITE)), self.base)
        distinct = np.unique(levels).tolist()
        costs = (max(self.weights[levels == level].tolist()) * cost(level, self.base) for level in distinct)
        return max(costs, default=Fraction(0))

    def loss_of(self, coef: Sequence[Exact]) -> Fraction:
        """Return the loss of these coefficients."""
        return self.loss_of_valuations(self.residual_valuations(coef))

    def solution(
        self, coef: Sequence[Exact], bound: Fraction | None = Fraction(0), **details: Any
    ) -> "Solution":
        """Score coefficients on every row. A lower bound of ``None`` says that they are proven optimal."""
        levels = self.residual_valuations(coef)
        loss = self.loss_of_valuations(levels)
        return Solution(tuple(coef), loss, loss if bound is None else bound, levels, **details)


@dataclass(frozen=True)
class Settings:
    """How to search. A search that finishes gives the same loss under any settings."""

    solver: str = "auto"
    time_limit: float | None = 60
    threads: int = 1
    seed: int = 0
    verbose: bool = False
    scheduler: str | None = None  # The address of a Dask scheduler.
    beta: object = None  # The walk's schedule.
    miss_probability: float = NEGLIGIBLE  # What random trials work toward.


@dataclass(frozen=True, eq=False)
class Solution:
    """Coefficients with their exact loss, and a proven bound on the least loss."""

    coef: Model
    loss: Fraction
    lower_bound: Fraction
    valuations: Array  # Of the residuals, with INFINITE for rows that are fitted.
    rank: int | None = None  # Of the design, where the solver found it.
    interrupted: bool = False  # By Ctrl-C.
    history: list[Fraction] = field(default_factory=list)  # The walk's mean loss at each step.
    miss_probability: float = 1.0  # From random trials; see ``Certificate``.

    @property
    def certificate(self) -> Certificate:
        """The loss and what is proven about it."""
        return Certificate(self.loss, self.lower_bound, self.miss_probability)

    def combined(self, other: "Solution") -> "Solution":
        """Keep the better model of one problem, this one on a tie, with all that is known of both."""
        return replace(
            other if other.loss < self.loss else self,
            lower_bound=max(self.lower_bound, other.lower_bound),
            rank=other.rank if self.rank is None else self.rank,
            interrupted=self.interrupted or other.interrupted,
            history=self.history or other.history,
            miss_probability=min(self.miss_probability, other.miss_probability),
        )

    @property
    def optimal(self) -> bool:
        """Whether the loss is proven least."""
        return self.lower_bound == self.loss

    @property
    def support(self) -> Array:
        """The indices of the rows that are fitted exactly."""
        return np.flatnonzero(self.valuations == INFINITE)


Starts = Callable[[], Solution]  # The best cheap model, which a method asks for once its task looks hard.
