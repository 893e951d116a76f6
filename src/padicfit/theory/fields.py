"""Regression over any ultrametric field (the linear paper, Remark 2), and one such field: Q(t) by degree."""

import warnings
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import compress
from numbers import Integral
from operator import add, mul, sub, truediv
from typing import NamedTuple, Protocol, Self

import numpy as np
from flint import fmpq_poly

from padicfit.arithmetic.arrays import error_at, frame_columns, is_frame
from padicfit.arithmetic.exact import check_base, exact
from padicfit.arithmetic.valuation import cost
from padicfit.base.inputs import check_weights
from padicfit.solver.enumeration import contenders
from padicfit.solver.runtime.watch import StoppedError, Watch
from padicfit.theory.polynomials import Polynomial

_ONE = fmpq_poly([1])
_Operator = Callable[[object, object], "RationalFunction"]


class Element(Protocol):
    """An element of a field, whose arithmetic is exact."""

    def __add__(self, other: Self, /) -> Self: ...
    def __sub__(self, other: Self, /) -> Self: ...
    def __mul__(self, other: Self, /) -> Self: ...
    def __truediv__(self, other: Self, /) -> Self: ...


class FieldFit(NamedTuple):
    """A best model, its loss, whether that is proven least, and every ``(coef, intercept)`` that ties."""

    coef: tuple[Element, ...]
    intercept: Element
    loss: Fraction
    optimal: bool
    optima: list[tuple[tuple[Element, ...], Element]]


def _on_values(operation: Callable[..., Element]) -> Callable[["_Entry", "_Entry"], "_Entry"]:
    return lambda a, b: _Entry(operation(a.value, b.value), a.zero)


@dataclass(slots=True)
class _Entry:
    """An element of the user's field, with the truth value and the hash that enumeration needs."""

    value: Element
    zero: Element
    __add__, __sub__, __mul__, __truediv__ = map(_on_values, (add, sub, mul, truediv))

    def __bool__(self) -> bool:
        return bool(self.value != self.zero)

    def __hash__(self) -> int:
        return hash(self.value) if isinstance(self.value, Hashable) else 0


def fit_ultrametric(
    X: Iterable[object],
    y: Sequence[object],
    valuation: Callable[..., int],
    *,
    field: Callable[..., Element] = lambda cell: Fraction(exact(cell)),
    base: object = 2,
    fit_intercept: bool = True,
    sample_weight: object = None,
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
    price = check_base(base, 2)
    watch = Watch(time_limit)
    zero = field(0)
    rows = _rows(X, y, field, bool(fit_intercept))
    given = check_weights(sample_weight, len(rows))
    weights = [1] * len(rows) if given is None else given.tolist()
    rows = list(compress(rows, weights))
    optima: list[tuple[tuple[Element, ...], Element]] = []

    def size(residual: _Entry) -> Fraction:
        level = valuation(residual.value)
        if not isinstance(level, Integral):
            raise ValueError(f"valuation must give an integer, but gave {level!r} for {residual.value}")
        return cost(int(level), price)

    def check(_work: float) -> None:
        if optima:  # The clock counts only once there is a model.
            watch.check()

    least = Fraction(0)
    try:
        for loss, model in contenders(rows, list(filter(None, weights)), size, _Entry(zero, zero), check):
            if loss != least:
                least = Fraction(loss)
                optima.clear()
            coef = tuple(c.value for c in model)
            optima.append((coef[:-1], coef[-1]) if fit_intercept else (coef, zero))
    except StoppedError:
        if least:
            warnings.warn("the fit is not proven optimal: its time ran out", stacklevel=2)
            return FieldFit(*optima[0], least, False, optima)
    return FieldFit(*optima[0], least, True, optima)


def _is_exact(value: Element, zero: Element, one: Element) -> bool:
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


def _rows(
    X: Iterable[object], y: Sequence[object], field: Callable[..., Element], intercept: bool
) -> list[list[_Entry]]:
    """Return the rows ``[x | 1 | y]`` over a field."""
    zero, one = field(0), field(1)

    def entry(cell: object, name: str, *index: int) -> _Entry:
        try:
            value = field(cell)
        except (TypeError, ValueError) as error:
            raise error_at(name, index, str(error)) from None
        if not _is_exact(value, zero, one):
            raise error_at(name, index, "the field's arithmetic or its == is not exact, so it proves nothing")
        return _Entry(value, zero)

    ones = [entry(1, "the intercept")] if intercept else []
    table = list(zip(*frame_columns(X), strict=True) if is_frame(X) else X)
    if not table or len(table) != len(y):
        raise ValueError(f"X and y must have the same number of rows, above 0; got {len(table)} and {len(y)}")
    rows = []
    for i, (cells, target) in enumerate(zip(table, y, strict=True)):
        if isinstance(cells, str) or not isinstance(cells, Iterable):
            raise ValueError(f"X, row {i}: a row must be a list of cells")
        rows.append([*(entry(cell, "X", i, j) for j, cell in enumerate(cells)), *ones, entry(target, "y", i)])
        if len(rows[i]) != len(rows[0]):
            raise ValueError(f"X, row {i}: the rows must all have the same length")
    return rows


def _operators(rule: Callable[..., tuple[fmpq_poly, fmpq_poly]]) -> tuple[_Operator, _Operator]:
    """Make an operator and its reflection from a rule that gives the result for a/b and c/d."""

    def forward(x: object, y: object) -> "RationalFunction":
        return RationalFunction(*rule(*_parts(x), *_parts(y)))

    return forward, lambda x, y: forward(y, x)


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

    def __init__(self, numerator: object, denominator: object = _ONE) -> None:
        top, bottom = _parts(numerator)
        bottom *= Polynomial(denominator).flint
        if not bottom:
            raise ZeroDivisionError("the denominator is the zero polynomial")
        common = top.gcd(bottom) * bottom.leading_coefficient()
        self.numerator = Polynomial(top // common, "t")
        self.denominator = Polynomial(bottom // common, "t")

    __add__, __radd__ = _operators(lambda a, b, c, d: (a * d + c * b, b * d))
    __sub__, __rsub__ = _operators(lambda a, b, c, d: (a * d - c * b, b * d))
    __mul__, __rmul__ = _operators(lambda a, b, c, d: (a * c, b * d))
    __truediv__, __rtruediv__ = _operators(lambda a, b, c, d: (a * d, b * c))

    def __neg__(self) -> "RationalFunction":
        return 0 - self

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


def _parts(value: object) -> tuple[fmpq_poly, fmpq_poly]:
    if isinstance(value, RationalFunction):
        return value.numerator.flint, value.denominator.flint
    return Polynomial(value).flint, _ONE


def degree_valuation(residual: object) -> int:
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
    value = RationalFunction(residual)
    if not value:
        raise ValueError("zero has no degree")
    return value.denominator.degree - value.numerator.degree
