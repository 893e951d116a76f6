"""A formula, how it is written, and its check on every row in exact arithmetic."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array, magnitude
from padicfit.arithmetic.exact import Exact, exact, whole_option
from padicfit.auditing.sheet import Precision, Sheet
from padicfit.base.chance import decimal_text
from padicfit.io.serialiser import State

Term = tuple[str, ...]  # A product of columns. The empty one is 1.
Polynomial = dict[Term, Exact]
ONE: Polynomial = {(): 1}


class Condition(NamedTuple):
    """The rows in which a column has one of some labels, or else lies in a range."""

    column: str
    labels: Sequence[str] = ()
    low: str | None = None  # A number or an ISO date, which the range includes.
    high: str | None = None

    def holds(self, sheet: Sheet) -> Array:
        """Return a mask of those rows."""
        if self.column in sheet.categories:
            column = sheet.categories[self.column]
            return np.array(list(map(self._admits, column.labels)))[column.position]
        floats = sheet.numbers[self.column].floats
        if self.labels:
            return np.isin(floats, list(map(float, self.labels)))
        return (floats >= float(self.low or "-inf")) & (floats <= float(self.high or "inf"))

    def _admits(self, label: str) -> bool:
        if self.labels:
            return label in self.labels
        return label != "" and (self.low or label) <= label <= (self.high or label)

    def __str__(self) -> str:
        if self.labels:
            return f"{self.column} is {listed([label or 'blank' for label in self.labels], 'or')}"
        if self.low and self.high:
            return f"{self.column} is from {self.low} to {self.high}"
        return f"{self.column} >= {self.low}" if self.low else f"{self.column} <= {self.high}"


class Check(NamedTuple):
    """Masks of the rows on which a formula can be checked, and of those that it fits."""

    checked: Array
    fitted: Array

    @property
    def broken(self) -> Array:
        return self.checked & ~self.fitted

    @property
    def share(self) -> float:
        return float(self.fitted.sum() / max(self.checked.sum(), 1))


class Misses(NamedTuple):
    """How far each row is from a formula."""

    residual: Array  # The value of the relation.
    allowed: Array  # How much of that rounding excuses.
    divisor: Array


@dataclass(frozen=True, eq=False)
class Formula:
    """``target = numerator / denominator``, plus one of some constants if it has any."""

    target: str
    numerator: Polynomial
    denominator: Polynomial = field(default_factory=ONE.copy)
    constants: tuple[Exact, ...] = ()  # Only where the denominator is 1.
    rounded: Mapping[str, Precision] = field(default_factory=dict)  # The columns whose rounding is excused.
    condition: Condition | None = None
    optimal: bool = False  # Whether no linear formula in these columns fits more of the audited rows.

    @cached_property
    def columns(self) -> Term:
        """The target, and then the other columns in the formula."""
        terms = [(self.target,), *self.numerator, *self.denominator]
        return tuple(dict.fromkeys(name for term in terms for name in term))

    @cached_property
    def relation(self) -> Polynomial:
        """The polynomial that is 0 where the formula holds, but for its constants."""
        left = {(self.target, *term): c for term, c in self.denominator.items()}
        return left | {term: -c for term, c in self.numerator.items()}

    @property
    def is_linear(self) -> bool:
        return all(len(term) < 2 for term in self.relation)

    def with_constants(self, constants: Iterable[Exact]) -> "Formula":
        """Return the formula with these constants in place of its own."""
        numerator = {term: c for term, c in self.numerator.items() if term}
        return replace(self, numerator=numerator, constants=tuple(sorted(constants)))

    def state(self) -> State:
        """Return the formula in values that the serialiser writes."""
        sides = [list(self.numerator.items()), list(self.denominator.items())]
        others = "target", "constants", "rounded", "condition"
        return {"sides": sides} | {name: getattr(self, name) for name in others}

    @classmethod
    def from_state(cls, state: State) -> "Formula":
        """Read what ``state`` returned."""
        top, bottom = ({tuple(term): exact(c) for term, c in side} for side in state["sides"])
        rounded = {
            name: Precision(abs(Fraction(exact(unit))), figures and whole_option("figures", figures, 1, 17))
            for name, (unit, figures) in state["rounded"].items()
        }
        condition = Condition(*state["condition"]) if state["condition"] else None
        return cls(state["target"], top, bottom, tuple(map(exact, state["constants"])), rounded, condition)

    def check(self, sheet: Sheet, exactly: bool = True) -> Check:
        """Check every row. Floats are quicker, and serve while the formula is only a proposal."""
        residual, allowed, divisor = self._exact_misses(sheet) if exactly else self.misses(sheet)
        checked = sheet.filled(self.columns) & (divisor != 0)
        if self.condition:
            checked &= self.condition.holds(sheet)
        return Check(checked, checked & (abs(residual) <= allowed))

    def misses(self, sheet: Sheet) -> Misses:
        """Return the misses in floats, from the nearest constant, with an allowance for the floats' error."""
        values = sheet.floats(self.columns)
        margins = {name: p.margins(values[name]) for name, p in self.rounded.items()}
        relation = {term: float(c) for term, c in self.relation.items()}
        size, widened = _sizes(relation, values, margins)
        residual = _nearest(evaluate(relation, values), list(map(float, self.constants)))
        divisor = evaluate({term: float(c) for term, c in self.denominator.items()}, values)
        return Misses(residual, widened - size + 4e-15 * size, divisor + np.zeros(sheet.rows))

    def _exact_misses(self, sheet: Sheet) -> Misses:
        """Return the misses as integers, each times some positive number."""
        scales, factors, halves, bounds = {}, {}, {}, {}
        for name in self.columns:
            column, precision = sheet.numbers[name], self.rounded.get(name, Precision(Fraction(0)))
            scales[name] = (
                math.lcm(column.scale, (precision.unit / 2).denominator) * precision.relative.denominator
            )
            factors[name], halves[name] = scales[name] // column.scale, int(precision.unit / 2 * scales[name])
            bounds[name] = 2 * (magnitude(column.digits) + 1) * factors[name] + halves[name]
        relation, constants = _whole(self.relation, self.constants, scales)
        largest = evaluate({term: abs(c) for term, c in relation.items()}, bounds) + sum(map(abs, constants))
        kind = np.int64 if largest < 2**62 else object
        values = {name: sheet.numbers[name].digits.astype(kind) * factor for name, factor in factors.items()}
        margins = {
            name: halves[name] + abs(values[name]) // p.relative.denominator * p.relative.numerator
            for name, p in self.rounded.items()
        }
        size, widened = _sizes(relation, values, margins)
        divisor = evaluate(_whole(self.denominator, (), scales)[0], values)
        return Misses(_nearest(evaluate(relation, values), constants), widened - size, divisor)

    def solved(self, name: str, sheet: Sheet) -> Array:
        """Return for each row the exact value of one cell that makes the formula hold, or else its own."""
        values = {column: sheet.numbers[column].exact() for column in self.columns}
        slope, residual = self.slopes(values)[name], _nearest(evaluate(self.relation, values), self.constants)
        return values[name] - np.where(slope != 0, residual / np.where(slope != 0, slope, 1), 0)

    def slopes(self, values: Mapping[str, Array]) -> dict[str, Array]:
        """Return the derivative of the relation by each column, exactly if the values are exact."""
        slopes = {name: 0 * value for name, value in values.items()}
        for term, c in self.relation.items():
            for k, name in enumerate(term):
                factor = c if values[name].dtype == object else float(c)
                slopes[name] = slopes[name] + evaluate({term[:k] + term[k + 1 :]: factor}, values)
        return slopes

    def __str__(self) -> str:
        right = _written(self.numerator)
        common = math.lcm(*(c.denominator for c in self.numerator.values()))
        is_mean = len(self.numerator) == common > 1 and set(self.numerator.values()) == {Fraction(1, common)}
        if common < 1000 and (is_mean or 1000**3 % common):
            right = f"{_factored({term: c * common for term, c in self.numerator.items()})}/{common}"
        if self.denominator != ONE:
            right, below = _factored(self.numerator), _written(self.denominator)
            right += f"/({below})" if len(self.denominator) > 1 or "*" in below else f"/{below}"
        if self.constants:
            right += f" + one of {listed(list(map(decimal_text, self.constants)), 'or')}"
        return f"{_name(self.target)} = {right}"


Family = list[Formula]  # Formulas for one column, of which a row must fit one.


def evaluate(polynomial: Mapping[Term, Any], values: Mapping[str, Any]) -> Any:
    """Return the value of a polynomial, given numbers or arrays for its columns."""
    return sum(math.prod((values[name] for name in term), start=c) for term, c in polynomial.items())


def listed(words: list[str], conjunction: str = "and") -> str:
    """Write ``a, b and c``."""
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else words[0]


def _whole(
    polynomial: Polynomial, constants: Sequence[Exact], scales: dict[str, int]
) -> tuple[Polynomial, list[int]]:
    """Scale a polynomial and its constants to integers, for columns that are times their ``scales``."""
    scaled = {term: Fraction(c, math.prod(scales[name] for name in term)) for term, c in polynomial.items()}
    common = math.lcm(*(c.denominator for c in [*scaled.values(), *constants]))
    return {term: int(c * common) for term, c in scaled.items()}, [int(c * common) for c in constants]


def _sizes(
    polynomial: Mapping[Term, Exact | float], values: dict[str, Array], margins: dict[str, Array]
) -> tuple[Array, Array]:
    """Add up the sizes of the terms, without and with the margins. The difference bounds their effect."""
    positive, sizes = {term: abs(c) for term, c in polynomial.items()}, {n: abs(x) for n, x in values.items()}
    widened = sizes | {name: sizes[name] + extra for name, extra in margins.items()}
    return evaluate(positive, sizes), evaluate(positive, widened)


def _nearest(residual: Array, constants: Sequence[Exact | float]) -> Array:
    """Subtract from each residual the constant that is nearest to it."""
    best = residual - constants[0] if constants else residual
    for constant in constants[1:]:
        best = np.where(abs(residual - constant) < abs(best), residual - constant, best)
    return best


def _name(column: str) -> str:
    """Bracket a name that could be mistaken for arithmetic."""
    return column if column.replace(".", "_").isidentifier() else f"[{column}]"


def _written(polynomial: Polynomial) -> str:
    """Write a sum, with the constant last, but starting with something that is added."""
    text, terms = "", sorted(polynomial.items(), key=lambda item: not item[0])
    first = next((item for item in terms if item[1] > 0), None)
    for term, c in sorted(terms, key=lambda item: item != first):
        factors = [_name(n) + (f"^{term.count(n)}" if term.count(n) > 1 else "") for n in dict.fromkeys(term)]
        if abs(c) != 1 or not term:
            factors.insert(0, decimal_text(max(c, -c)))
        text += (" - " if c < 0 else " + ") + "*".join(factors)
    return ("-" if text.startswith(" -") else "") + text[3:] or "0"


def _factored(polynomial: Polynomial) -> str:
    """Write a sum as one factor, such as ``100*(new - old)``."""
    if len(polynomial) == 1:
        return _written(polynomial)
    size, *others = {max(c, -c) for c in polynomial.values()}
    if others or size == 1:
        return f"({_written(polynomial)})"
    return f"{decimal_text(size)}*({_written({term: Fraction(c, size) for term, c in polynomial.items()})})"
