"""What the solvers take and return. They know nothing of estimators, files or words."""

from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

import numpy as np

from padicfit.arithmetic.arrays import (
    Array,
    integer_product,
    is_sparse,
    magnitude,
    objects,
    over_common_denominator,
)
from padicfit.arithmetic.exact import Exact
from padicfit.arithmetic.valuation import (
    INFINITE,
    cost,
    difference,
    residues,
    scalar_valuation,
    total_cost,
    valuations,
)

BLOCK_ROWS = 2**15  # Temporary arrays of this length stay in the cache.
LOSSES = ("sum", "max", "count")
SOLVERS = ("auto", "enumerate", "digits", "walk")


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise the loss of the residuals ``target - design @ coef``.

    A residual of valuation v costs ``weight * base**-v``. The loss is the ``"sum"`` or the ``"max"`` of
    the costs, or the weight of the rows with any residual (``"count"``).
    """

    design: Any  # An exact array of shape (rows, columns), or a SciPy CSR array of int64.
    target: Array
    p: int
    base: Exact
    weights: Array | None = None  # Exact and not negative; None means ones.
    loss: str = "sum"
    integral: bool = False  # Coefficients lie in Z_p.
    precision: int | None = None  # Work in Z/p**precision; the data must be reduced to residues.

    @property
    def is_integral(self) -> bool:
        return self.integral or self.precision is not None

    def on_rows(self, rows: Array | slice) -> "Problem":
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, design=self.design[rows], target=self.target[rows], weights=weights)

    def residual_valuations(self, coef: Any) -> Array:
        """Return the valuation of each residual, with ``INFINITE`` where the row is fitted."""
        if (rows := len(self.target)) > BLOCK_ROWS and not is_sparse(self.design):
            blocks = (self.on_rows(slice(start, start + BLOCK_ROWS)) for start in range(0, rows, BLOCK_ROWS))
            return np.concatenate([block.residual_valuations(coef) for block in blocks])
        numerators, denominator = over_common_denominator(objects(coef))
        factors = numerators.tolist()
        levels, unknown = self._low_valuations(factors, denominator)
        if unknown is None or len(unknown):
            design, target = (
                (self.design, self.target)
                if unknown is None
                else (self.design[unknown], self.target[unknown])
            )
            residuals = difference(
                integer_product(target[:, None], [denominator]), integer_product(design, factors)
            )
            levels[slice(None) if unknown is None else unknown] = valuations(residuals, self.p)
        if shift := scalar_valuation(denominator, self.p):
            levels[levels != INFINITE] -= shift
        if self.precision is not None:
            levels[levels >= self.precision] = INFINITE
        return levels

    def _low_valuations(self, factors: list[int], denominator: int) -> tuple[Array, Array | None]:
        """Where residuals would overflow words, read most valuations from their low digits.

        Also return the rows that this leaves unknown, or ``None`` for all.
        """
        levels, size = np.empty(len(self.target), np.int64), sum(map(abs, factors)) + denominator
        if self.p >= 2**15 or len(levels) < 256 or is_sparse(self.design):
            return levels, None
        if (
            object in (self.design.dtype, self.target.dtype)
            or max(map(magnitude, (self.design, self.target))) * size < 2**62
        ):
            return levels, None
        digits = max(k for k in range(31) if self.p**k < 2**31)
        modulus, total = self.p**digits, np.zeros(len(levels), np.int64)
        for column, factor in zip([*self.design.T, self.target], [*factors, -denominator], strict=True):
            total = residues(total + residues(column, modulus) * (factor % modulus), modulus)
        is_known = self.precision is not None and self.precision <= digits and denominator == 1
        return valuations(total, self.p), np.flatnonzero(total == 0)[: 0 if is_known else None]

    def loss_of_valuations(self, levels: Array) -> Fraction:
        """Return the loss of residuals with these valuations."""
        if self.loss != "max":
            return total_cost(levels, 1 if self.loss == "count" else self.base, self.weights)
        if self.weights is None:
            return cost(int(levels.min(initial=INFINITE)), self.base)
        cases = set(zip(levels.tolist(), self.weights.tolist(), strict=True))
        return max((weight * cost(level, self.base) for level, weight in cases), default=Fraction(0))

    def loss_of(self, coef: Any) -> Fraction:
        """Return the loss of these coefficients."""
        return self.loss_of_valuations(self.residual_valuations(coef))

    def solution(self, coef: Any, lower_bound: Fraction | None, **details: Any) -> "Solution":
        """Score coefficients on every row. A lower bound of ``None`` says that they are proven optimal."""
        levels = self.residual_valuations(coef)
        loss = self.loss_of_valuations(levels)
        return Solution(tuple(coef), loss, loss if lower_bound is None else lower_bound, levels, **details)


@dataclass(frozen=True)
class Settings:
    """How to search. A search that finishes gives the same loss under any settings."""

    solver: str = "auto"
    time_limit: float | None = 60
    threads: int = 1
    seed: int = 0
    verbose: bool = False
    scheduler: str | None = None  # The address of a Dask scheduler.
    beta: Any = None  # The walk's schedule.


@dataclass(frozen=True, eq=False)
class Solution:
    """Coefficients with their exact loss, and a proven bound on the least loss."""

    coef: tuple[Exact, ...]
    loss: Fraction
    lower_bound: Fraction
    valuations: Array  # Of the residuals, with INFINITE for rows that are fitted.
    rank: int | None = None  # Of the design, where the solver found it.
    interrupted: bool = False  # By Ctrl-C.
    history: list[Fraction] = field(default_factory=list)  # The walk's mean loss at each step.

    @property
    def optimal(self) -> bool:
        """Whether the loss is proven least."""
        return self.lower_bound == self.loss

    @property
    def support(self) -> Array:
        """The indices of the rows that are fitted exactly."""
        return np.flatnonzero(self.valuations == INFINITE)
