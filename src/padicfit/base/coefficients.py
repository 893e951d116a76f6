"""What the fits of linear, polynomial and Mahler models share: a coefficient for each term."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import starmap
from textwrap import wrap
from typing import Any, ClassVar

import numpy as np

from padicfit.arithmetic.arrays import Array, elementwise, objects
from padicfit.arithmetic.exact import Exact, exact, number_text
from padicfit.arithmetic.valuation import INFINITE
from padicfit.base.chance import beats_chance, decimal_text
from padicfit.base.equation import equations
from padicfit.base.fit import present, saved_certificate
from padicfit.base.number_fit import NumberFit, share_text
from padicfit.base.report import Report, Training, aligned
from padicfit.base.search import depends_on_prime, settings_of
from padicfit.io.serialiser import State
from padicfit.io.table import Table
from padicfit.solver.dispatch import all_optima
from padicfit.solver.problem import Problem, Solution

_MOST_CHARACTERS = 2000  # Of an equation in a summary.
_SHOWN, _SAMPLED = 5, 1000  # Of the wrong rows: those that are listed, and those that may show rounding.
_AUDIT = "padicfit audit finds formulas that are rounded, and several for one column."


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CoefficientFit(NumberFit):
    """A sum of terms, each with its coefficient."""

    binomial: ClassVar[bool] = False  # Whether a variable of degree k stands for binom(x, k), or for x**k.

    coef_: Array
    intercept_: Exact
    rank_: int | None
    support_: Array
    saved_digits: Array | None = None  # What ``known_digits`` was when the model was saved.
    # A saved model lacks the rest.
    problem: Problem | None = None
    solution: Solution | None = None
    valuations: Array | None = None  # Of the residuals, with INFINITE where they are 0.

    def __post_init__(self) -> None:
        if self.coef_.shape[-1] != (terms := len(self.term_powers())):
            raise ValueError(f"it has {self.coef_.shape[-1]} coefficients for {terms} terms")
        if (digits := self.saved_digits) is not None:
            most = self.options.precision or -1
            if digits.shape != (self.target_count, terms + 1) or digits.min() < 0 or digits.max() > most:
                raise ValueError("its known digits do not match its coefficients and its precision")

    @property
    def p(self) -> int:
        return self.options.p

    @property
    def target_count(self) -> int:
        return len(np.atleast_2d(self.coef_))

    @cached_property
    def residual_valuations_(self) -> Array:
        levels = present(self.valuations)
        return np.where(levels == INFINITE, math.inf, levels.astype(object))

    @property
    def loss_history_(self) -> list[Fraction]:
        return present(self.solution if self.options.solver == "walk" else None).history

    @property
    def coef_precision_(self) -> Array:
        return present(self.known_digits)[:, :-1].reshape(self.coef_.shape)

    @property
    def intercept_precision_(self) -> int:
        return int(present(self.known_digits)[0, -1])

    @cached_property
    def known_digits(self) -> Array | None:
        """For each target, how many digits of each coefficient, and then of the intercept, the fit fixes."""
        if self.problem is None or self.valuations is None or self.problem.modulus is None:
            return self.saved_digits
        from padicfit.base.known_digits import known_digits  # It is slow to load.

        return known_digits(self, self.problem, self.valuations)

    def variable_names(self) -> list[str]:
        """Return the names of the variables of the terms."""
        return self.features.names

    def term_powers(self) -> list[dict[int, int]]:
        """Return each term, as a map from the position of a variable to its degree."""
        raise NotImplementedError

    def term_names(self) -> list[str]:
        """Return each term as text, such as ``a*b^2`` or ``C(z,3)``."""
        names = self.variable_names()

        def power(j: int, degree: int) -> str:
            if self.binomial:
                return f"C({names[j]},{degree})"
            return f"{names[j]}^{degree}" if degree > 1 else names[j]

        return ["*".join(starmap(power, term.items())) or "1" for term in self.term_powers()]

    def equation(self, target: str | Sequence[str] = "y") -> str:
        """Write the model, with one line for each target."""
        return "\n".join(equations(self, target))

    def optima(self) -> Iterator[tuple[Array, Exact]]:
        """Lazily yield every optimal ``(coef, intercept)`` once, or say why there are infinitely many."""
        if self.problem is None or self.solution is None:
            raise ValueError("optima() needs the training rows, which a saved model lacks; fit it again")
        if self.target_count > 1:
            raise ValueError("optima() lists the fits of one target; fit each target by itself")
        found = all_optima(self.problem, settings_of(self.options), self.solution)
        return (split_intercept(coef, self.coef_.shape) for coef in found)

    def optimal_formulas(self) -> Iterator[Report]:
        for coef, intercept in self.optima():
            yield replace(self, coef_=coef, intercept_=intercept, problem=None).formula()

    def describe(self, training: Training, fitted: Array) -> Report:
        rows, formula = training.table.take(training.rows), self.formula()
        lines = [*wrap(self._verdict(rows, fitted), 100), "", *formula.lines]
        if any(", norm " in line for line in lines):
            lines.append("(long coefficients are shown by leading digits and norm; --json has them whole)")
        unknowns = self.coef_.shape[-1] + getattr(self.options, "fit_intercept", False)
        if self.rank_ is not None and self.rank_ < unknowns:
            lines.append(f"(the rank is {self.rank_} of {unknowns}, so other coefficients fit just as well)")
        fields = formula.fields | {"rank": self.rank_, "seed": self.options.random_state}
        if hasattr(self.options, "degree"):
            fields["degree"] = getattr(self, "degree_", self.options.degree)
        if hasattr(self, "validation_losses_"):
            lines.append(f"(the degree {fields['degree']} was chosen on a validation split)")
        if precision := self.options.precision:
            fields |= {"precision": precision, "equation": self.equation(self.target_names or "y")}
        if self.known_digits is not None:
            fields["coef_precision"] = self._by_term(self.coef_precision_, int)
            fields["intercept_precision"] = self.intercept_precision_
            if (self.known_digits != precision).any():
                lines.append("(O(p^k): the rows fix only k digits of that coefficient)")
        if not depends_on_prime(self.options) and 0.5 < fitted.mean() < 1:
            found = self.answers(wrong := rows.take(np.flatnonzero(~fitted)[:_SHOWN]))
            values = (map(decimal_text, part.tolist()) for part in (found.true, found.predicted))
            heading = (f"wrong {rows.line_word}", "found", "expected")
            lines += ["", *aligned([heading, *zip(wrong.lines, *values, strict=True)])]
        return Report(lines, fields)

    def _verdict(self, rows: Table, fitted: Array) -> str:
        """Say what the rows that are ``fitted`` exactly show, since the best formula may still be useless."""
        text, is_few = f"The formula fits {share_text(fitted)}.", fitted.mean() < 0.5
        if fitted.sum() <= (self.rank_ or 0):
            text += f" That shows no law: a formula of this kind can be made to fit {self.rank_ or 0:,} rows."
        elif is_few and depends_on_prime(self.options):
            text += " That is few: it is wrong for most rows, even if no other has less loss."
        if self.options.precision or self.target_count > 1 or (depends_on_prime(self.options) and not is_few):
            return text
        y, wrong = rows.scaled((self.target_names or ())[0]).reduced(), np.flatnonzero(~fitted)
        if are_many := len(wrong) > max(_SHOWN, len(fitted) / 20):
            sample = self.answers(rows.take(wrong[:: len(wrong) // _SAMPLED + 1]))
            if np.mean(abs(sample.predicted - sample.true) * y.denominator < 1) > 0.5:
                text += " Most others miss by less than their last digit, so the column was probably rounded,"
                return f"{text} and no exact formula describes it. {_AUDIT}"
        if beats_chance(y.numerators, fitted, filter(None, [*self.coef_.flat, self.intercept_])):
            others = f", but the others may follow another formula. {_AUDIT}" if are_many else "."
            return f"{text} Chance cannot explain that many{others}"
        if fitted.mean() > 0.5:
            return f"{text} The rows are too few, or their values too alike, to rule out chance."
        return f"{text} Chance could explain that many. {_AUDIT} Measured values suit least squares better."

    def formula(self) -> Report:
        """Write the equations, cut short if they are long, and the coefficients in full as fields."""
        lines = equations(self, self.target_names or "y", decimals=not depends_on_prime(self.options))
        for k, line in enumerate(lines):
            if len(line) > _MOST_CHARACTERS:
                lines[k] = line[:_MOST_CHARACTERS].rpartition(" ")[0] + " ... (--json has all)"
        coef = self._by_term(self.coef_, number_text)
        return Report(lines, {"coef": coef, "intercept": number_text(self.intercept_)})

    def _by_term(self, values: Array, write: Callable[[Exact], object]) -> object:
        named = [dict(zip(self.term_names(), map(write, row), strict=True)) for row in np.atleast_2d(values)]
        return named[0] if values.ndim == 1 else dict(zip(self.target_names or (), named, strict=True))

    def state(self) -> State:
        return super().state() | {
            "coef": elementwise(number_text, self.coef_).tolist(),
            "intercept": number_text(self.intercept_),
            "rank": self.rank_,
            "support": self.support_.tolist(),
            "known_digits": None if self.known_digits is None else self.known_digits.tolist(),
        }


def split_intercept(values: Sequence[Exact], shape: tuple[int, ...]) -> tuple[Array, Exact]:
    """Split the solver's unknowns into coefficients of this shape, and the intercept if one follows them."""
    count = math.prod(shape)
    return objects(values[:count]).reshape(shape), values[count] if len(values) > count else 0


def solved_fields(problem: Problem, solution: Solution, rows: int, shape: tuple[int, ...]) -> dict[str, Any]:
    """Return the fields of a ``CoefficientFit`` to so many rows, with coefficients of this shape."""
    (coef, intercept), support = split_intercept(solution.coef, shape), solution.support
    return {
        "coef_": coef,
        "intercept_": intercept,
        "rank_": solution.rank,
        "support_": support[: np.searchsorted(support, rows)],
        "certificate": solution.certificate,
        "interrupted": solution.interrupted,
        "problem": problem,
        "solution": solution,
        "valuations": solution.valuations[:rows],
    }


def saved_fields(state: State, several: bool = False) -> dict[str, Any]:
    """Return the fields of a ``CoefficientFit`` from its state. Only some models have ``several`` targets."""
    coef = elementwise(exact, np.array(state["coef"], object))
    if not 1 <= coef.ndim <= 1 + several:
        raise ValueError("its coefficients are not a list")
    digits, rank = state.get("known_digits"), state["rank"]
    return {
        "coef_": coef,
        "intercept_": exact(state["intercept"]),
        "rank_": None if rank is None else int(rank),
        "support_": np.array(state["support"], dtype=np.int64),
        "certificate": saved_certificate(state),
        "saved_digits": None if digits is None else np.array(digits, np.int64),
    }
