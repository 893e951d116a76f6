"""Regression over any ultrametric field (the linear paper, Remark 2), and one such field: Q(t) by degree."""

import warnings
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from numbers import Integral
from operator import add, mul, sub, truediv
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq_poly

from padicfit.arithmetic.arrays import error_at
from padicfit.arithmetic.exact import check_base, exact
from padicfit.arithmetic.valuation import cost
from padicfit.base.inputs import check_weights
from padicfit.solver.enumeration import contenders
from padicfit.solver.runtime.watch import StoppedError, Watch
from padicfit.theory.polynomials import Polynomial

_ONE = fmpq_poly([1])


class FieldFit(NamedTuple):
    """A best model, its loss, whether that is proven least, and every ``(coef, intercept)`` that ties."""

    coef: tuple[Any, ...]
    intercept: Any
    loss: Fraction
    optimal: bool
    optima: list[tuple[tuple[Any, ...], Any]]


def _on_values(operation: Callable[[Any, Any], Any]) -> Callable[["_Element", "_Element"], "_Element"]:
    return lambda a, b: _Element(operation(a.value, b.value), a.zero)


@dataclass(slots=True)
class _Element:
    """An element of the user's field, with the truth value and the hash that enumeration needs."""

    value: Any
    zero: Any
    __add__, __sub__, __mul__, __truediv__ = map(_on_values, (add, sub, mul, truediv))

    def __bool__(self) -> bool:
        return bool(self.value != self.zero)

    def __hash__(self) -> int:
        return hash(self.value) if isinstance(self.value, Hashable) else 0


def rational(value: Any) -> Fraction:
    """Return a number as an element of the field Q."""
    return Fraction(exact(value))


def fit_ultrametric(
    X: Any,
    y: Any,
    valuation: Callable[[Any], int],
    *,
    field: Callable[[Any], Any] = rational,
    base: Any = 2,
    fit_intercept: bool = True,
    sample_weight: Any = None,
    time_limit: float | None = 60,
) -> FieldFit:
    """Minimise ``sum w_i * base**-valuation(residual_i)`` over a field, by the paper's enumeration.

    It tries the model through every set of d independent rows, so it suits small tables only.

    Parameters
    ----------
    X : sequence or frame of shape (n_samples, n_features)
    y : sequence of shape (n_samples,)
    valuation : callable
        Gives an integer for a nonzero element, with ``v(ab) = v(a) + v(b)`` and
        ``v(a + b) >= min(v(a), v(b))``. The proof of optimality rests on these two laws.
    field : callable, default: exact rationals
        Makes an element of each cell, and of 0 and 1. Elements need exact ``+ - * /`` and ``==``. A field
        that is seen to round, as ``float`` does, is refused.
    base : rational above 1, default=2
    fit_intercept, sample_weight, time_limit
        As for ``PadicLinearRegression``.

    Returns
    -------
    FieldFit
        It has ``coef`` (a tuple of n_features elements), ``intercept``, ``loss``, ``optimal`` and ``optima``.
        With dependent columns there are infinitely many optima, and those that give the dependent columns
        the coefficient zero are listed.

    Examples
    --------
    >>> X, y = [["1"], ["t"], ["t^2"], ["t^3"]], ["t", "t^2", "t^3 + 1", "t^4"]
    >>> fit = fit_ultrametric(X, y, degree_valuation, field=RationalFunction)
    >>> fit.coef, fit.intercept, fit.loss
    ((RationalFunction('t'),), RationalFunction('0'), Fraction(1, 1))
    """
    base, zero, watch = check_base(base, 2), field(0), Watch(time_limit)
    rows = _rows(X, y, field, bool(fit_intercept))
    weights = check_weights(sample_weight, len(rows))
    weighed = zip(rows, [1] * len(rows) if weights is None else weights.tolist(), strict=True)
    kept_rows, kept_weights = zip(*((row, weight) for row, weight in weighed if weight), strict=True)
    optima: list[tuple[tuple[Any, ...], Any]] = []
    least, finished = Fraction(0), False

    def size(residual: Any) -> Fraction:
        if not isinstance(level := valuation(residual.value), Integral):
            raise ValueError(f"valuation must give an integer, but gave {level!r} for {residual.value}")
        return cost(int(level), base)

    def check(_work: float) -> None:
        if optima:  # The clock counts only once there is a model.
            watch.check()

    with suppress(StoppedError):
        for loss, model in contenders(kept_rows, kept_weights, size, _Element(zero, zero), check):
            if loss != least:
                least, optima = Fraction(loss), []
            coef = tuple(c.value for c in model)
            optima.append((coef[:-1], coef[-1]) if fit_intercept else (coef, zero))
        finished = True
    if not (proven := finished or not least):
        warnings.warn("the fit is not proven optimal: its time ran out", stacklevel=2)
    return FieldFit(*optima[0], least, proven, optima)


def _is_exact(value: Any, zero: Any, one: Any) -> bool:
    """Try laws that hold in every field, and that rounding or a comparison of mere formulas breaks."""
    with suppress(ArithmeticError), np.errstate(all="ignore"):
        huge = one + one + one
        for _ in range(10):
            huge = huge * huge
        divisor = one if huge + one == zero else huge + one
        part = value / divisor
        keeps_digits = part * divisor == value and (part + huge) - huge == part
        return bool(keeps_digits and (value + one) * (value - one) == value * value - one)
    return False


def _rows(X: Any, y: Any, field: Callable[[Any], Any], intercept: bool) -> list[list[_Element]]:
    zero, one = field(0), field(1)

    def element(cell: Any, name: str, *index: int) -> _Element:
        try:
            value = field(cell)
        except (TypeError, ValueError) as error:
            raise error_at(name, index, str(error)) from None
        if not _is_exact(value, zero, one):
            raise error_at(name, index, "the field's arithmetic or its == is not exact, so it proves nothing")
        return _Element(value, zero)

    ones = [element(1, "the intercept")] if intercept else []
    table = list(zip(*(X[name] for name in X.columns), strict=True) if hasattr(X, "columns") else X)
    if not table or len(table) != len(y):
        raise ValueError(f"X and y must have the same number of rows, above 0; got {len(table)} and {len(y)}")
    rows: list[list[Any]] = []
    for i, (cells, target) in enumerate(zip(table, y, strict=True)):
        if isinstance(cells, str) or not isinstance(cells, Iterable):
            raise ValueError(f"X, row {i}: a row must be a list of cells")
        row = [element(cell, "X", i, j) for j, cell in enumerate(cells)]
        rows.append([*row, *ones, element(target, "y", i)])
        if len(rows[i]) != len(rows[0]):
            raise ValueError(f"X, row {i}: the rows must all have the same length")
    return rows


class RationalFunction:
    """An element of the field Q(t): a quotient of polynomials, kept in lowest terms.

    Parameters
    ----------
    numerator, denominator : a number, or anything that ``Polynomial`` takes
        Whatever their letter, it stands for t. The denominator is 1 by default.

    Attributes
    ----------
    numerator, denominator : Polynomial

    Examples
    --------
    >>> RationalFunction("t^2 - 1", "2t + 2") + 1
    RationalFunction('1/2*t + 1/2')
    """

    def __init__(self, numerator: Any, denominator: Any = _ONE) -> None:
        top, bottom = _parts(numerator)
        if not (bottom := bottom * Polynomial(denominator).flint):
            raise ZeroDivisionError("the denominator is the zero polynomial")
        common = top.gcd(bottom) * bottom.leading_coefficient()
        self.numerator, self.denominator = Polynomial(top // common, "t"), Polynomial(bottom // common, "t")

    def __add__(self, other: Any) -> "RationalFunction":
        (a, b), (c, d) = _parts(self), _parts(other)
        return RationalFunction(a * d + c * b, b * d)

    def __mul__(self, other: Any) -> "RationalFunction":
        (a, b), (c, d) = _parts(self), _parts(other)
        return RationalFunction(a * c, b * d)

    def __truediv__(self, other: Any) -> "RationalFunction":
        return self * RationalFunction(*reversed(_parts(other)))

    def __neg__(self) -> "RationalFunction":
        return RationalFunction(-self.numerator.flint, self.denominator)

    def __sub__(self, other: Any) -> "RationalFunction":
        return self + -RationalFunction(other)

    def __rsub__(self, other: Any) -> "RationalFunction":
        return -self + other

    def __rtruediv__(self, other: Any) -> "RationalFunction":
        return RationalFunction(other) / self

    __radd__, __rmul__ = __add__, __mul__

    def __bool__(self) -> bool:
        return bool(self.numerator.flint)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RationalFunction | int | Fraction) and not self - other

    def __hash__(self) -> int:
        constant = self.numerator.degree < 1 and not self.denominator.degree
        return hash(self.numerator(0) if constant else (self.numerator, self.denominator))

    def __str__(self) -> str:
        return f"({self.numerator})/({self.denominator})" if self.denominator.degree else f"{self.numerator}"

    def __repr__(self) -> str:
        below = f", '{self.denominator}'" if self.denominator.degree else ""
        return f"RationalFunction('{self.numerator}'{below})"


def _parts(value: Any) -> tuple[fmpq_poly, fmpq_poly]:
    if isinstance(value, RationalFunction):
        return value.numerator.flint, value.denominator.flint
    return Polynomial(value).flint, _ONE


def degree_valuation(residual: Any) -> int:
    """Return minus the degree of a nonzero rational function, so that it costs ``base**degree``.

    Parameters
    ----------
    residual : RationalFunction, or anything that makes one

    Returns
    -------
    int

    Examples
    --------
    >>> degree_valuation("t^2 + 1"), degree_valuation(RationalFunction(1, "t"))
    (-2, 1)
    """
    if not (value := RationalFunction(residual)):
        raise ValueError("zero has no degree")
    return value.denominator.degree - value.numerator.degree
