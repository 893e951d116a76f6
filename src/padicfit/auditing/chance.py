"""What is worth a line: a formula that neither chance, nor a loose likeness, nor other formulas explain."""

import math
from collections.abc import Mapping

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.auditing.formulas import WHOLE, Check, Formula, slope
from padicfit.auditing.sheet import Sheet, mode
from padicfit.base.chance import MARGIN, saving, surprises


def sharpness_of(formula: Formula, check: Check, sheet: Sheet) -> float:
    """Return the mean surprise of the fitted rows, or 0 if chance or a loose likeness explains them."""
    _, fitted, residual, allowed = (x[check.checked] for x in check)
    values = {name: x[check.checked] for name, x in sheet.floats(formula.columns).items()}
    # Repeated rows are no new evidence that a formula ties the columns, rather than what the rows are about.
    hashes = sum(x * math.sqrt(k + math.pi) for k, x in enumerate(values.values()))
    distinct = np.isin(np.arange(len(fitted)), np.unique(hashes, return_index=True)[1])
    if (distinct & fitted).sum() < len(formula.numbers) + 3 or _is_contrived(formula, check, sheet):
        return 0
    options = []  # For each column, the surprise of its fitted values, given the others, and their window.
    for name, x in values.items():
        size = abs(slope(formula.relation, name, values))
        varied = (size > 0) & (x != mode(x[fitted & (size > 0)]))
        if (varied & fitted).sum() < max(2, 0.5 * fitted.mean() * varied.sum()):
            return 0  # The formula holds only where this column has its commonest value.
        size += 1e-100
        window = 2 * np.maximum(allowed, size * sheet.numbers[name].margins[check.checked])
        surprise = surprises(x, x[fitted], (window / size)[fitted]) - math.log(len(formula.constants) or 1)
        options.append((surprise, window))
    *_, (second, _), (surprise, window) = sorted(options, key=lambda option: option[0].sum())
    if saving(second[distinct[fitted]], distinct.sum(), formula.numbers) < 3:
        return 0  # Only one of the columns varies much in these rows.
    search = sum(map(len, formula.relation)) * math.log(len(sheet.numbers)) - math.log(len(formula.relation))
    if saving(surprise, len(fitted), formula.numbers) < MARGIN + search:
        return 0
    sharpness = surprise[distinct[fitted]].mean()
    # Where columns are only alike, rows just outside the formula are nearly as common as rows on it.
    near = distinct & ~fitted & (abs(residual) <= allowed + 2 * window)
    if near.sum() > min(0.03 * sharpness, 0.15) * (fitted & distinct).sum():
        return 0
    if not formula.rounded:
        return sharpness
    # With awkward numbers or rounded inputs, some formula comes within rounding of any smooth curve.
    near = ~fitted & (abs(residual) <= 8 * window)
    is_pliable = formula.cost > (6 if len(formula.rounded) == 1 else 4)
    if is_pliable and near.sum() > 0.06 / len(formula.rounded) * fitted.sum():
        return 0
    return sharpness if sharpness > 2 + formula.cost / (8 if formula.is_linear else 2) else 0


def _is_contrived(formula: Formula, check: Check, sheet: Sheet) -> bool:
    """Tell a formula that only follows the order of the rows, or passes through a few groups of like rows."""
    is_partial = check.share < WHOLE
    columns = [sheet.numbers[name] for name in formula.columns]
    if any(x.counts_rows for x in columns) and (is_partial or formula.rounded or formula.constants):
        return True
    has_few_values = min(len(np.unique(x.floats[check.fitted])) for x in columns) < 4
    return sum([is_partial, has_few_values, not formula.is_linear, formula.cost > 8]) > 2


def is_implied(formula: Formula, check: Check, known: Mapping[Formula, Check], sheet: Sheet) -> bool:
    """Tell whether a formula follows from others: in rows that fit them, its gradient lies in their span."""
    formulas = [formula, *known]
    rows = np.flatnonzero(check.fitted)
    values = sheet.floats(dict.fromkeys(name for other in formulas for name in other.columns))
    # Each column is measured in its own spread. One that is constant in these rows cannot move at all.
    spreads = [_spread(x[rows], 0 if name in formula.columns else 0.1) for name, x in values.items()]
    rows = rows[:: len(rows) // 7 + 1]
    points = {name: np.nan_to_num(x[rows]) for name, x in values.items()}
    gradients = np.array([[slope(other.relation, name, points) for name in points] for other in formulas])
    tolerance = 0.02 if any(other.rounded for other in formulas) else 1e-7
    implied = 0
    for row, (own, *others) in zip(rows, gradients.transpose(2, 0, 1) * spreads, strict=True):
        holding = [x for x, other in zip(others, known.values(), strict=True) if other.fitted[row]]
        span = np.array([0 * own, *(x / (np.linalg.norm(x) or 1) for x in holding)]).T
        distance = np.linalg.norm(own - span @ np.linalg.lstsq(span, own, rcond=1e-9)[0])
        implied += distance <= tolerance * np.linalg.norm(own) + 2 * check.allowed[row]
    return implied > len(rows) / 2


def _spread(values: Array, ignored: float) -> float:
    """Return the range of the middle values. If they are all alike, ignore only this share at each end."""
    values = values[~np.isnan(values)] if np.isfinite(values).any() else np.zeros(1)
    return np.ptp(np.quantile(values, [0.1, 0.9])) or np.ptp(np.quantile(values, [ignored, 1 - ignored]))
