"""A formula, how it is written, and its check on every row in exact arithmetic."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from padicfit.arithmetic.arrays import Array, magnitude
from padicfit.arithmetic.display import decimal_text
from padicfit.arithmetic.exact import Exact, exact, whole_option
from padicfit.auditing.sheet import Precision, Sheet
from padicfit.base.chance import number_cost
from padicfit.io.serialiser import State

Term = tuple[str, ...]  # A product of columns. The empty one is 1.
Polynomial = dict[Term, Exact]
Estimate = Mapping[Term, Exact | float]  # A polynomial whose coefficients may be floats.
ONE: Polynomial = {(): 1}
WHOLE = 0.8  # A formula that fits this share of the rows counts as one for the whole table.


class Condition(NamedTuple):
    """The rows in which a column has one of some labels, or else lies in a range."""

    column: str
    labels: Sequence[str] = ()
    low: str | None = None  # A number or an ISO date, which the range includes.
    high: str | None = None

    def holds(self, sheet: Sheet) -> Array:
        """Return a mask of those rows."""
        if column := sheet.categories.get(self.column):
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
    """How each row fares under a formula."""

    checked: Array  # A mask of the rows on which it can be checked.
    fitted: Array  # A mask of those that it fits.
    residual: Array  # The value of the relation, less the nearest constant, as a float.
    allowed: Array  # How much of that rounding excuses.

    @property
    def broken(self) -> Array:
        return self.checked & ~self.fitted

    @property
    def share(self) -> float:
        return float(self.fitted.sum() / max(self.checked.sum(), 1))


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
    def relation(self) -> Polynomial:
        """The polynomial that is 0 where the formula holds, but for its constants."""
        left = {(self.target, *term): c for term, c in self.denominator.items()}
        return left | {term: -c for term, c in self.numerator.items()}

    @cached_property
    def columns(self) -> Term:
        """The target, and then the other columns in the formula."""
        terms = [(self.target,), *self.numerator, *self.denominator]
        return tuple(dict.fromkeys(name for term in terms for name in term))

    @property
    def numbers(self) -> list[Exact]:
        """Those that it takes to state the formula."""
        return [*list(self.relation.values())[1:], *self.constants]

    @property
    def cost(self) -> float:
        return sum(map(number_cost, self.numbers))

    @property
    def is_linear(self) -> bool:
        return all(len(term) < 2 for term in self.relation)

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

    def check(self, sheet: Sheet) -> Check:
        """Check every row in integers: each column is scaled to whole numbers, and then the relation is."""
        scales, factors, halves, bounds = {}, {}, {}, {}
        for name in self.columns:
            column = sheet.numbers[name]
            precision = self.rounded.get(name, Precision(Fraction(0)))
            scale = math.lcm(column.scale, (precision.unit / 2).denominator) * precision.relative.denominator
            scales[name] = scale
            factors[name] = scale // column.scale
            halves[name] = int(precision.unit / 2 * scale)
            bounds[name] = 2 * (magnitude(column.digits) + 1) * factors[name] + halves[name]
        scaled = {term: Fraction(c, math.prod(scales[n] for n in term)) for term, c in self.relation.items()}
        common = math.lcm(*(c.denominator for c in [*scaled.values(), *self.constants]))
        relation = {term: int(c * common) for term, c in scaled.items()}
        positive = {term: abs(c) for term, c in relation.items()}
        constants = [int(c * common) for c in self.constants]
        kind = np.int64 if evaluate(positive, bounds) + sum(map(abs, constants)) < 2**62 else object
        values = {name: sheet.numbers[name].digits.astype(kind) * factor for name, factor in factors.items()}

        residual = _nearest(evaluate(relation, values), constants)
        # Rounding moves no term further than it moves the product of the sizes of its factors.
        sizes = {name: abs(x) for name, x in values.items()}
        widened = sizes | {
            name: sizes[name] + halves[name] + sizes[name] // p.relative.denominator * p.relative.numerator
            for name, p in self.rounded.items()
        }
        allowed = evaluate(positive, widened) - evaluate(positive, sizes)
        checked = sheet.filled(self.columns) & (slope(relation, self.target, values) != 0)
        if self.condition:
            checked &= self.condition.holds(sheet)
        floats = (np.asarray(x / common, float) for x in (residual, allowed))
        return Check(checked, checked & (abs(residual) <= allowed), *floats)

    def solved(self, name: str, sheet: Sheet) -> Array:
        """Return for each row the exact value of one cell that makes the formula hold, or else its own."""
        values = {column: sheet.numbers[column].exact() for column in self.columns}
        residual = _nearest(evaluate(self.relation, values), self.constants)
        divisor = slope(self.relation, name, values)
        return values[name] - np.where(divisor != 0, residual / np.where(divisor != 0, divisor, 1), 0)

    def __str__(self) -> str:
        right = _written(self.numerator)
        common = math.lcm(*(c.denominator for c in self.numerator.values()))
        is_mean = len(self.numerator) == common > 1 and set(self.numerator.values()) == {Fraction(1, common)}
        if common < 1000 and (is_mean or 1000**3 % common):
            right = f"{_factored({term: c * common for term, c in self.numerator.items()})}/{common}"
        if self.denominator != ONE:
            right = _factored(self.numerator)
            below = _written(self.denominator)
            right += f"/({below})" if len(self.denominator) > 1 or "*" in below else f"/{below}"
        if self.constants:
            right += f" + one of {listed(list(map(decimal_text, self.constants)), 'or')}"
        return f"{_name(self.target)} = {right}"


Family = list[Formula]  # Formulas for one column, of which a row must fit one.


def evaluate(polynomial: Estimate, values: Mapping[str, Array | int]) -> Array:
    """Return the value of a polynomial, given the values of its columns."""
    products = (math.prod((values[name] for name in term), start=c) for term, c in polynomial.items())
    return cast(Array, sum(products))


def slope(polynomial: Estimate, name: str, values: Mapping[str, Array]) -> Array:
    """Return the derivative of a polynomial by one column, which is exact only if the values are."""
    total = np.zeros_like(values[name])
    for term, c in polynomial.items():
        if name in term:
            k = term.index(name)
            total += evaluate({term[:k] + term[k + 1 :]: total.dtype.type(c * term.count(name))}, values)
    return total


def listed(words: list[str], conjunction: str = "and") -> str:
    """Write ``a, b and c``."""
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else words[0]


def _nearest(residual: Array, constants: Sequence[Exact]) -> Array:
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
    text = ""
    terms = sorted(polynomial.items(), key=lambda item: not item[0])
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
