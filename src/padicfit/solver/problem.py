"""What the solvers take and return. They know nothing of estimators, files or words."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from padicfit.arithmetic.arrays import Array, integer_product, objects, over_common_denominator
from padicfit.arithmetic.exact import Exact
from padicfit.arithmetic.valuation import (
    INFINITE,
    cost,
    difference,
    scalar_valuation,
    total_cost,
    valuations,
)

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

    def residual_valuations(self, coef: Any) -> Array:
        """Return the valuation of each residual, with ``INFINITE`` where the row is fitted."""
        numerators, denominator = over_common_denominator(objects(coef))
        scaled_target = integer_product(self.target[:, None], [denominator])
        levels = valuations(
            difference(scaled_target, integer_product(self.design, numerators.tolist())), self.p
        )
        levels[levels != INFINITE] -= scalar_valuation(denominator, self.p)
        if self.precision is not None:
            levels[levels >= self.precision] = INFINITE
        return levels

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
