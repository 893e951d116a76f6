"""What ``padicfit fit`` prints about a fit on numbers: a summary, or the same facts as JSON."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.display import LONG, approximate_text
from padicfit.arithmetic.exact import Exact, number_text
from padicfit.arithmetic.valuation import INFINITE, difference, valuations
from padicfit.linear.fit import LinearModel
from padicfit.linear.importance import LossWithout

_MOST_LINES = 20  # Of rules, or of valuations.
_MOST_CHARACTERS = 2000  # Of an equation.


@dataclass
class Report:
    """A fitted model with its training rows, and whatever else was asked for."""

    model: Any
    X: Array
    y: Array
    optima: list[tuple[Array, Exact]] | None = None
    optima_complete: bool = False
    optima_note: str = "the list was interrupted"
    importance: dict[str, LossWithout] | None = None

    def fields(self) -> dict[str, Any]:
        """Return the facts as JSON values, with exact numbers as strings."""
        model, targets = self.model, self.model.target_names_
        fields = {
            "model": model.kind,
            "p": int(model.p),
            "target": targets if len(targets) > 1 else targets[0],
        }
        if isinstance(model, LinearModel):
            fields |= self._coefficients(model.coef_, model.intercept_) | {"rank": model.rank_}
        else:
            fields |= {"coef": {}, "intercept": "0", "rules": list(map(str, model.rules()))}
        fields |= loss_fields(model.loss_, model.lower_bound_, model.optimal_) | {"rows": len(self.X)}
        counts = self._valuation_counts()
        fields["residual_valuations"] = {"exact" if v == INFINITE else str(v): n for v, n in counts}
        if hasattr(model, "degree"):
            fields["degree"] = getattr(model, "degree_", model.degree)
        if self.optima is not None:
            fields["optima"] = [self._coefficients(*optimum) for optimum in self.optima]
            fields["optima_complete"] = self.optima_complete
            if not self.optima_complete:
                fields["optima_note"] = self.optima_note
        if self.importance is not None:
            fields["importance"] = {name: loss_fields(*found) for name, found in self.importance.items()}
        return fields

    def lines(self) -> list[str]:
        """Return the summary."""
        model = self.model
        lines = self._equations(model) if isinstance(model, LinearModel) else _rule_lines(model)
        if any("O(" in line for line in lines):
            lines.append("(long coefficients are shown by leading digits and norm; --json has them whole)")
        facts = [("loss", f"{loss_text(model.loss_)}, {proof_text(model.lower_bound_, model.optimal_)}")]
        facts += [("prime", str(model.p)), ("rows", f"{len(self.X):,}")]
        if hasattr(model, "validation_losses_"):
            facts.append(("degree", f"{model.degree_}, chosen on a validation split"))
        if (rank := getattr(model, "rank_", None)) is not None:
            unknowns = len(model.term_names()) + bool(getattr(model, "fit_intercept", False))
            if rank < unknowns:
                facts.append(("rank", f"{rank} of {unknowns}, so other coefficients fit just as well"))
        lines += ["", *aligned(facts), "", *self._valuation_lines()]
        if self.optima is not None:
            lines += ["", *self._optima_lines(self.optima)]
        if self.importance is not None:
            rows = [
                (name, loss_text(found.loss), proof_text(found.lower_bound, found.optimal))
                for name, found in self.importance.items()
            ]
            lines += ["", *aligned([("without", "least loss", ""), *rows])]
        return lines

    def _coefficients(self, coef: Array, intercept: Exact) -> dict[str, Any]:
        terms = self.model.term_names()
        named = [dict(zip(terms, map(number_text, row), strict=True)) for row in np.atleast_2d(coef)]
        by_target = named[0] if coef.ndim == 1 else dict(zip(self.model.target_names_, named, strict=True))
        return {"coef": by_target, "intercept": number_text(intercept)}

    def _equations(self, model: Any) -> list[str]:
        targets = self.model.target_names_
        lines = []
        for k, target in enumerate(targets):
            one = copy(model)
            one.coef_ = np.atleast_2d(model.coef_)[k]
            text = one.equation(target)
            cut = len(text) > _MOST_CHARACTERS
            lines.append(
                text[:_MOST_CHARACTERS].rpartition(" ")[0] + " ... (--json has all)" if cut else text
            )
        return lines

    def _valuation_counts(self) -> list[tuple[int, int]]:
        levels = getattr(self.model, "residual_valuations_", None)
        if levels is None:
            inputs = self.model.predict(self.X)
            levels = valuations(difference(self.y, inputs), int(self.model.p))
        distinct, counts = np.unique(levels, return_counts=True)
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
        other = copy(self.model)
        for other.coef_, other.intercept_ in optima:
            lines += [f"  {line}" for line in self._equations(other)]
        return lines


def loss_fields(loss: Fraction, lower_bound: Fraction, optimal: bool) -> dict[str, Any]:
    """Return a loss and its proof as JSON values."""
    return {"loss": number_text(loss), "lower_bound": number_text(lower_bound), "optimal": bool(optimal)}


def loss_text(loss: Fraction) -> str:
    """Write a loss exactly if that is short, and roughly if it is not whole."""
    text = number_text(loss)
    if len(text) > 2 * LONG:
        return f"about {approximate_text(loss)}"
    return text if loss.denominator == 1 else f"{text} (about {approximate_text(loss)})"


def proof_text(lower_bound: Fraction, optimal: bool) -> str:
    """Say whether a loss is proven least, or else give the bound."""
    return "proven optimal" if optimal else f"unproven: the least loss is at least {loss_text(lower_bound)}"


def _rule_lines(model: Any) -> list[str]:
    rules = model.rules(limit=_MOST_LINES)
    lines = [f"{model.target_names_[0]}, by the last rule that matches:", *(f"  {rule}" for rule in rules)]
    more = model.n_rules_ - len(rules)
    return lines + [f"  and {more:,} rules with less support (--json has all)"] * (more > 0)


def aligned(rows: Sequence[Sequence[Any]]) -> list[str]:
    """Lay out rows in columns."""
    rows = [list(map(str, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
