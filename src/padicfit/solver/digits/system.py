"""A problem in the form that the digit search works on: integer columns and positive integer weights."""

import hashlib
import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
from gmpy2 import mpq

from padicfit.arithmetic.arrays import Array, integer_product, magnitude, narrowed, over_common_denominator
from padicfit.arithmetic.exact import Exact, exact, ratio
from padicfit.arithmetic.valuation import residue
from padicfit.solver.problem import Problem

WORD_WEIGHT = 2**35  # Kernels add up weights whose total is below this.


@dataclass(frozen=True, eq=False)
class System:
    """Minimise ``sum(weights * base**-v(design @ t - target))``."""

    design: Array
    target: Array
    weights: Array | None  # Objects, unless their sum fits in a word.
    p: int
    base: mpq  # 1 counts the wrong rows.
    precision: int | None
    is_integral: bool
    unit: mpq  # The problem's loss for a loss of 1 here.
    columns: Array  # Which of the problem's columns are kept.
    scales: list[Exact]  # The problem's coefficient for t = 1, in each of its columns.

    @property
    def width(self) -> int:
        return self.design.shape[1]

    @cached_property
    def total_weight(self) -> int:
        return len(self.target) if self.weights is None else int(self.weights.sum())

    def residuals(self, vector: Sequence[int], rows: Array | slice) -> Array:
        """Return ``design @ vector[:-1] - target * vector[-1]`` on these rows, exactly."""
        used = [j for j in range(self.width) if vector[j]]
        cells = self.design[:, used][rows] if len(used) == 1 else self.design[rows][:, used]
        parts = [cells, self.target[rows, None]] if vector[-1] else [cells]
        factors = [*(vector[j] for j in used), -vector[-1]]
        return integer_product(np.hstack(parts), factors if vector[-1] else factors[:-1])

    def coefficients(self, vector: Sequence[int]) -> tuple[Exact, ...]:
        """Turn a homogeneous vector into the problem's coefficients."""
        coef: list[Exact] = [0] * len(self.scales)
        for j, numerator in zip(self.columns.tolist(), vector, strict=False):
            coef[j] = exact(ratio(numerator, vector[-1]) * self.scales[j])
        if self.precision is not None:
            return tuple(residue(value, self.p**self.precision) for value in coef)
        return tuple(coef)

    def digest(self, seed: int) -> int:
        """Hash a seed with everything that decides which models are best, by SHA-256."""
        base = int(self.base.numerator), int(self.base.denominator)
        options = seed, self.design.shape, self.p, base, self.precision, self.is_integral
        hashed = hashlib.sha256(pickle.dumps(options, protocol=5))
        for column in (*self.design.T, self.target, *([] if self.weights is None else [self.weights])):
            if (column := narrowed(column)).dtype == object:
                hashed.update(b"integers" + pickle.dumps(column.tolist(), protocol=5))
            else:
                hashed.update(b"words")
                hashed.update(np.ascontiguousarray(column, "<i8").data)
        return int.from_bytes(hashed.digest())

    def to_problem_loss(self, loss: mpq) -> Fraction:
        return Fraction(exact(loss * self.unit))


def system_of(problem: Problem) -> System:
    """Drop the rows of weight zero, and clear denominators."""
    design, target, weights, scales, _ = problem.whole
    p, base, unit = problem.p, mpq(problem.cost_base), mpq(1)
    if weights is not None:
        if not weights.all():
            kept = np.flatnonzero(weights)
            design, target, weights = design[kept], target[kept], weights[kept]
        numerators = np.array([w.numerator for w in weights], object) if weights.dtype == object else weights
        common = int(np.gcd.reduce(numerators))  # Those are far shorter than over one denominator.
        weights, denominator = over_common_denominator(weights)
        weights = narrowed(weights // common if common > 1 else weights)
        unit *= mpq(common, denominator)
        if magnitude(weights) == 1:
            weights = None
        elif magnitude(weights) * len(weights) >= 2**63:
            weights = weights.astype(object)
    precision, columns = problem.precision, np.arange(design.shape[1])
    return System(design, target, weights, p, base, precision, problem.is_integral, unit, columns, scales)
