"""What ``padicfit fit`` prints about a fit on numbers: a summary, or the same facts as JSON."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from textwrap import wrap
from typing import Any

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.display import LONG, approximate_text
from padicfit.arithmetic.exact import Exact, number_text
from padicfit.arithmetic.valuation import INFINITE
from padicfit.base.coefficients import CoefficientFit
from padicfit.base.equation import equations
from padicfit.base.scoring import residual_valuations
from padicfit.certificate import Certificate

_WIDTH = 100
_MOST_LINES = 20  # Of rules, or of valuations.
_MOST_CHARACTERS = 2000  # Of an equation.


@dataclass
class Report:
    """A fitted model with its training rows, and whatever else was asked for."""

    model: Any
    X: Any
    y: Any
    omitted: list[str]  # What the fit left out of the table.
    optima: list[tuple[Array, Exact]] | None = None
    optima_complete: bool = False
    optima_note: str = "the list was interrupted"
    importance: dict[str, Certificate] | None = None

    def fields(self) -> dict[str, Any]:
        """Return the facts as JSON values, with exact numbers as strings."""
        model, targets = self.model, self.model.target_names
        fields = {
            "model": model.kind,
            "p": model.options.p,
            "target": list(targets) if len(targets) > 1 else targets[0],
        }
        if isinstance(model, CoefficientFit):
            fields |= self._coefficients(model.coef_, model.intercept_) | {"rank": model.rank_}
        else:
            fields |= {"coef": {}, "intercept": "0", "rules": list(map(str, model.rules()))}
        fields |= loss_fields(model.certificate) | {"rows": len(self.X)}
        fields |= {"rows_fitted": self._rows_fitted, "left_out": self.omitted}
        counts = self._valuation_counts()
        fields["residual_valuations"] = {"exact" if v == INFINITE else str(v): n for v, n in counts}
        if hasattr(model.options, "degree"):
            fields["degree"] = getattr(model, "degree_", model.options.degree)
        if precision := getattr(model.options, "precision", None):
            fields |= {"precision": precision, "equation": model.equation(targets)}
        if hasattr(model, "coef_precision_"):
            fields["coef_precision"] = self._by_term(model.coef_precision_, int)
            fields["intercept_precision"] = int(model.intercept_precision_)
        if self.optima is not None:
            fields["optima"] = [self._coefficients(*optimum) for optimum in self.optima]
            fields["optima_complete"] = self.optima_complete
            if not self.optima_complete:
                fields["optima_note"] = self.optima_note
        if self.importance is not None:
            fields["importance"] = {name: loss_fields(found) for name, found in self.importance.items()}
        return fields

    def lines(self) -> list[str]:
        """Return the summary."""
        model = self.model
        lines = self._equations(model) if isinstance(model, CoefficientFit) else _rule_lines(model)
        if any(", norm " in line for line in lines):
            lines.append("(long coefficients are shown by leading digits and norm; --json has them whole)")
        if (
            known := getattr(model, "known_digits", None)
        ) is not None and known.min() < model.options.precision:
            lines.append("(O(p^k): the rows fix only k digits of that coefficient)")
        facts = [("loss", f"{loss_text(model.loss_)}, {proof_text(model.certificate)}")]
        facts += [("prime", str(model.options.p)), ("rows", f"{len(self.X):,}")]
        if hasattr(model, "validation_losses_"):
            facts.append(("degree", f"{model.degree_}, chosen on a validation split"))
        if (rank := getattr(model, "rank_", None)) is not None:
            unknowns = len(model.term_names()) + bool(getattr(model.options, "fit_intercept", False))
            if rank < unknowns:
                facts.append(("rank", f"{rank} of {unknowns}, so other coefficients fit just as well"))
        facts += [("left out", text) for text in self.omitted]
        lines = [*self._agreement_lines(), "", *lines, "", *aligned(facts), "", *self._valuation_lines()]
        if self.optima is not None:
            lines += ["", *self._optima_lines(self.optima)]
        if self.importance is not None:
            rows = [
                (name, loss_text(found.loss), proof_text(found)) for name, found in self.importance.items()
            ]
            lines += ["", *aligned([("without", "least loss", ""), *rows])]
        return lines

    def _coefficients(self, coef: Array, intercept: Exact) -> dict[str, Any]:
        return {"coef": self._by_term(coef, number_text), "intercept": number_text(intercept)}

    def _by_term(self, values: Array, write: Callable[[Any], Any]) -> dict[str, Any]:
        terms = self.model.term_names()
        named = [dict(zip(terms, map(write, row), strict=True)) for row in np.atleast_2d(values)]
        return named[0] if values.ndim == 1 else dict(zip(self.model.target_names, named, strict=True))

    def _equations(self, model: Any) -> list[str]:
        return [
            text[:_MOST_CHARACTERS].rpartition(" ")[0] + " ... (--json has all)"
            if len(text) > _MOST_CHARACTERS
            else text
            for text in equations(model, model.target_names)
        ]

    @cached_property
    def _valuations(self) -> Array:
        if (levels := getattr(self.model, "valuations", None)) is None:
            return residual_valuations(self.model.options, self.model.predict(self.X), self.y)
        return levels

    @property
    def _rows_fitted(self) -> int:
        return int((self._valuations.reshape(len(self.X), -1) == INFINITE).all(axis=1).sum())

    def _agreement_lines(self) -> list[str]:
        """Say how many rows fit, since the best formula may still be a useless one."""
        fitted, rows, unknowns = self._rows_fitted, len(self.X), getattr(self.model, "rank_", None) or 0
        subject = "The formula fits" if isinstance(self.model, CoefficientFit) else "The rules fit"
        text = f"{subject} {fitted:,} of {rows:,} rows exactly ({100 * fitted // rows}%)."
        if fitted <= unknowns:
            text += f" That shows no law: a formula of this kind can be made to fit {unknowns:,} rows."
        elif 2 * fitted < rows:
            text += (
                " That is few: it is wrong for most rows, even if no other has less loss. Values that were"
                " rounded or measured obey no exact formula, and least squares suits them better."
            )
        return wrap(text, _WIDTH)

    def _valuation_counts(self) -> list[tuple[int, int]]:
        distinct, counts = np.unique(self._valuations, return_counts=True)
        return list(zip(distinct.tolist(), counts.tolist(), strict=True))[::-1]

    def _valuation_lines(self) -> list[str]:
        counts = self._valuation_counts()
        rows = [("exact" if level == INFINITE else str(level), count) for level, count in counts]
        if len(rows) > _MOST_LINES:  # The high valuations cost next to nothing, so they share a line.
            first, last = int(counts[0][0] == INFINITE), len(rows) - _MOST_LINES + 2
            rows[first:last] = [(f"{rows[last - 1][0]} or more", sum(n for _, n in rows[first:last]))]
        width = max(len(f"{count:,}") for _, count in rows)
        unit = "rows" if self.y.ndim == 1 else "cells"
        return aligned(
            [("residual valuation", unit), *((level, f"{n:>{max(width, 4)},}") for level, n in rows)]
        )

    def _optima_lines(self, optima: list[tuple[Array, Exact]]) -> list[str]:
        count = f"{len(optima):,} optimal model{'s' * (len(optima) != 1)}"
        if not optima:
            return [f"The optima are not listed: {self.optima_note}"]
        lines = [f"{count} in all:" if self.optima_complete else f"{count} ({self.optima_note}):"]
        for coef, intercept in optima:
            lines += [
                f"  {line}"
                for line in self._equations(
                    replace(self.model, coef_=coef, intercept_=intercept, problem=None)
                )
            ]
        return lines


def loss_fields(certificate: Certificate) -> dict[str, Any]:
    """Return a loss and its proof as JSON values."""
    return {
        "loss": number_text(certificate.loss),
        "lower_bound": number_text(certificate.lower_bound),
        "optimal": certificate.optimal,
        "miss_probability": certificate.miss_probability,
    }


def loss_text(loss: Fraction) -> str:
    """Write a loss exactly if that is short, and roughly if it is not whole."""
    text = number_text(loss)
    if len(text) > 2 * LONG:
        return f"about {approximate_text(loss)}"
    return text if loss.denominator == 1 else f"{text} (about {approximate_text(loss)})"


def proof_text(certificate: Certificate) -> str:
    """Say whether a loss is proven least, or else give the bound."""
    if certificate.settled:
        return "proven optimal" if certificate.optimal else "optimal, with a chance of error below 1e-9"
    return f"unproven: the least loss is at least {loss_text(certificate.lower_bound)}"


def _rule_lines(model: Any) -> list[str]:
    rules = model.rules(limit=_MOST_LINES)
    lines = [f"{model.target_names[0]}, by the last rule that matches:", *(f"  {rule}" for rule in rules)]
    more = model.n_rules_ - len(rules)
    return lines + [f"  and {more:,} rules with less support (--json has all)"] * (more > 0)


def aligned(rows: Sequence[Sequence[Any]]) -> list[str]:
    """Lay out rows in columns."""
    rows = [list(map(str, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
