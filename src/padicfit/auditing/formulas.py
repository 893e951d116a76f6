"""A formula, how it is written, and its check on every row in exact arithmetic."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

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
    labels: tuple[str, ...] = ()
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
    """For each row: ``target * denominator - numerator``, how much of it rounding excuses, and the denominator."""

    residual: Array
    allowed: Array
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

    @property
    def direction(self) -> str:
        """``"down"`` or ``"up"`` if the target is rounded so, which is what a constant of half its unit means."""
        if list(self.rounded) != [self.target] or self.denominator != ONE:
            return ""
        return {-1: "down", 1: "up"}.get(
            2 * self.numerator.get((), 0) / Fraction(self.rounded[self.target].unit), ""
        )

    def with_constants(self, constants: Iterable[Exact]) -> "Formula":
        """Return the formula with these constants in place of its own."""
        numerator = {term: c for term, c in self.numerator.items() if term}
        return replace(self, numerator=numerator, constants=tuple(sorted(constants)))

    def state(self) -> State:
        """Return the formula in values that the serialiser writes."""
        sides = {"numerator": list(self.numerator.items()), "denominator": list(self.denominator.items())}
        return {item.name: getattr(self, item.name) for item in fields(self)} | sides

    @classmethod
    def from_state(cls, state: State) -> "Formula":
        """Read what ``state`` returned."""
        numerator, denominator = (
            {tuple(t): exact(c) for t, c in state[side]} for side in ("numerator", "denominator")
        )
        rounded = {
            name: Precision(abs(exact(unit)) or 1, figures and whole_option("figures", figures, 1, 17))
            for name, (unit, figures) in state["rounded"].items()
        }
        condition = None
        if state["condition"]:
            column, labels, *ends = state["condition"]
            condition = Condition(column, tuple(map(str, labels)), *(end and str(end) for end in ends))
        constants = tuple(map(exact, state["constants"]))
        formula = cls(state["target"], numerator, denominator, constants, rounded, condition)
        if not denominator or not set(rounded) <= set(formula.columns):
            raise ValueError(f"the formula for {formula.target} is incomplete")
        return formula

    def check(self, sheet: Sheet, exactly: bool = True) -> Check:
        """Check every row. Floats are quicker, and serve while the formula is only a proposal."""
        residual, allowed, divisor = self._exact_misses(sheet) if exactly else self.misses(sheet)
        checked = sheet.filled(self.columns) & (divisor != 0)
        if self.condition:
            checked &= self.condition.holds(sheet)
        return Check(checked, checked & (abs(residual) <= allowed))

    def misses(self, sheet: Sheet) -> Misses:
        """Return the misses in floats, from the nearest constant, with an allowance for the floats' error."""
        values = {name: sheet.numbers[name].floats for name in self.columns}
        margins = {name: margin(values[name], precision) for name, precision in self.rounded.items()}
        relation = {term: float(c) for term, c in self.relation.items()}
        size, widened = _sizes(relation, values, margins)
        residual = _nearest(evaluate(relation, values), list(map(float, self.constants)))
        divisor = evaluate({term: float(c) for term, c in self.denominator.items()}, values)
        return Misses(residual, widened - size + 4e-15 * size, divisor + np.zeros(sheet.rows))

    def _exact_misses(self, sheet: Sheet) -> Misses:
        """Return the misses as integers, each times some positive number."""
        columns = {name: sheet.numbers[name] for name in self.columns}
        scales = {name: column.scale for name, column in columns.items()}
        for name, precision in self.rounded.items():
            half = Fraction(precision.unit, 2)
            scales[name] = math.lcm(scales[name], half.denominator) * precision.relative.denominator

        def whole(polynomial: Polynomial, *constants: Exact) -> tuple[dict[Term, int], list[int]]:
            scaled = {
                term: Fraction(c, math.prod(map(scales.__getitem__, term))) for term, c in polynomial.items()
            }
            common = math.lcm(*(c.denominator for c in [*scaled.values(), *constants]))
            return {term: int(c * common) for term, c in scaled.items()}, [int(c * common) for c in constants]

        relation, constants = whole(self.relation, *self.constants)
        halves = {name: int(Fraction(p.unit, 2) * scales[name]) for name, p in self.rounded.items()}
        factors = {name: scales[name] // column.scale for name, column in columns.items()}
        bounds = {
            name: 2 * (magnitude(column.digits) + 1) * factors[name] + halves.get(name, 0)
            for name, column in columns.items()
        }
        largest = sum(abs(c) * math.prod(map(bounds.__getitem__, term)) for term, c in relation.items())
        kind = np.int64 if largest + sum(map(abs, constants)) < 2**62 else object
        values = {name: column.digits.astype(kind) * factors[name] for name, column in columns.items()}
        margins = {
            name: halves[name] + abs(values[name]) // p.relative.denominator * p.relative.numerator
            for name, p in self.rounded.items()
        }
        size, widened = _sizes(relation, values, margins) if margins else (0, 0)
        residual = _nearest(evaluate(relation, values), constants)
        return Misses(residual, np.asarray(widened - size), evaluate(whole(self.denominator)[0], values))

    def solved(self, name: str, sheet: Sheet) -> Array:
        """Return for each row the exact value of one cell that makes the formula hold, or else the cell's own."""
        values = {column: sheet.numbers[column].exact() for column in self.columns}
        own = values[name]
        at_zero, at_one = (evaluate(self.relation, values | {name: 0 * own + x}) for x in (0, 1))
        slope, residual = at_one - at_zero, _nearest(evaluate(self.relation, values), list(self.constants))
        solvable = (slope != 0) & all(term.count(name) < 2 for term in self.relation)
        return own - residual * solvable * Fraction(1) / np.where(solvable, slope, 1)

    def __str__(self) -> str:
        right = _written({term: c for term, c in self.numerator.items() if term or not self.direction})
        if len(self.numerator) > 1 and set(self.numerator.values()) == {Fraction(1, len(self.numerator))}:
            right = f"({_written(dict.fromkeys(self.numerator, 1))})/{len(self.numerator)}"
        if self.denominator != ONE:
            right, below = _factored(self.numerator), _written(self.denominator)
            right += f"/({below})" if len(self.denominator) > 1 or "*" in below else f"/{below}"
        if self.constants:
            right += f" + one of {listed(list(map(decimal_text, self.constants)), 'or')}"
        return f"{_name(self.target)} = {right}"


Family = list[Formula]  # Formulas for one column, of which a row must fit one.


def evaluate(polynomial: Mapping[Term, Exact | float], values: Mapping[str, Array | Exact]) -> Array:
    """Return the value of a polynomial, given numbers or arrays for its columns."""
    return sum(math.prod((values[name] for name in term), start=c) for term, c in polynomial.items())


def margin(floats: Array, precision: Precision) -> Array:
    """Return how far rounding may have moved each value."""
    return float(precision.unit) / 2 + abs(floats) * float(precision.relative)


def listed(words: list[str], conjunction: str = "and") -> str:
    """Write ``a, b and c``."""
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else words[0]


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
            factors.insert(0, decimal_text(abs(c)))
        text += (" - " if c < 0 else " + ") + "*".join(factors)
    return ("-" if text.startswith(" -") else "") + text[3:] or "0"


def _factored(polynomial: Polynomial) -> str:
    """Write a sum as one factor, such as ``100*(new - old)``."""
    if len(polynomial) == 1:
        return _written(polynomial)
    size, *others = set(map(abs, polynomial.values()))
    if others or size == 1:
        return f"({_written(polynomial)})"
    return f"{decimal_text(size)}*({_written({term: Fraction(c, size) for term, c in polynomial.items()})})"
