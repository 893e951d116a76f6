"""What the rows that a formula fits say about it, since the best formula may still be a useless one."""

from textwrap import wrap
from typing import TYPE_CHECKING

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.base.chance import beats_chance, decimal_text
from padicfit.base.number_fit import share_text
from padicfit.base.report import aligned
from padicfit.base.search import depends_on_prime
from padicfit.io.table import Table

if TYPE_CHECKING:
    from padicfit.base.coefficients import CoefficientFit

_WIDTH = 100
_SAMPLE = 1000  # Of the wrong rows, to tell rounding.
_SHOWN = 5  # Of the wrong rows.
_AUDIT = "padicfit audit finds formulas that are rounded, and several for one column."


def verdict(fit: "CoefficientFit", rows: Table, fitted: Array) -> list[str]:
    """Say how many of the training rows are ``fitted`` exactly, and what follows from that."""
    count, is_few = int(fitted.sum()), 2 * fitted.sum() < len(fitted)
    is_padic, text = depends_on_prime(fit.options), f"The formula fits {share_text(fitted)}."
    if count <= (fit.rank_ or 0):
        text += f" That shows no law: a formula of this kind can be made to fit {fit.rank_ or 0:,} rows."
    elif is_few and is_padic:
        text += " That is few: it is wrong for most rows, even if no other has less loss."
    is_plain = fit.options.precision is None and fit.target_count == 1
    if is_plain and (is_few or not is_padic):
        text += f" {_explanation(fit, rows, fitted)}"
    return wrap(text, _WIDTH)


def wrong_rows(fit: "CoefficientFit", rows: Table, fitted: Array) -> list[str]:
    """List the first rows that break a formula which most rows obey, with the values found and expected."""
    if depends_on_prime(fit.options) or not 0.5 < fitted.mean() < 1:
        return []
    found = fit.answers(shown := rows.take(np.flatnonzero(~fitted)[:_SHOWN]))
    values = (map(decimal_text, part.tolist()) for part in (found.true, found.predicted))
    heading = (f"wrong {rows.line_word}", "found", "expected")
    return ["", *aligned([heading, *zip(shown.lines, *values, strict=True)])]


def _explanation(fit: "CoefficientFit", rows: Table, fitted: Array) -> str:
    y, wrong = rows.scaled((fit.target_names or ())[0]).reduced(), np.flatnonzero(~fitted)
    are_many = len(wrong) > max(_SHOWN, len(fitted) / 20)
    if are_many:
        sample = fit.answers(rows.take(wrong[:: len(wrong) // _SAMPLE + 1]))
        if np.mean(abs(sample.predicted - sample.true) * y.denominator < 1) > 0.5:
            return (
                "Most others miss by less than their last digit, so the column was probably rounded, and "
                f"no exact formula describes it. {_AUDIT}"
            )
    if not beats_chance(y.numerators, fitted, filter(None, [*fit.coef_.flat, fit.intercept_])):
        if fitted.mean() > 0.5:
            return "The rows are too few, or their values too alike, to rule out chance."
        return f"Chance could explain that many. {_AUDIT} Measured values suit least squares better."
    if are_many:
        return f"Chance cannot explain that many, but the others may follow another formula. {_AUDIT}"
    return "Chance cannot explain that many."
