"""What is worth a line: a formula that neither chance, nor a loose likeness, nor other formulas explain."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.auditing.formulas import Formula, evaluate
from padicfit.auditing.sheet import Sheet, mode
from padicfit.base.chance import MARGIN, number_cost, saving, surprises


def sharpness_of(formula: Formula, sheet: Sheet) -> float:
    """Return the mean surprise of the fitted rows, or 0 if chance or a loose likeness explains them."""
    search = sum(map(len, formula.relation)) * math.log(len(sheet.numbers)) - math.log(len(formula.relation))
    sheet = sheet.only(formula.columns).take(np.flatnonzero(formula.check(sheet, exactly=False).checked))
    values = sheet.floats(formula.columns)
    residual, allowed, divisor = formula.misses(sheet)
    fitted, numbers = abs(residual) <= allowed, [*list(formula.relation.values())[1:], *formula.constants]
    # Repeated rows are no new evidence that a formula ties the columns, rather than what the rows are about.
    hashes = sum(x * math.sqrt(k + math.pi) for k, x in enumerate(values.values()))
    distinct = np.isin(np.arange(sheet.rows), np.unique(hashes, return_index=True)[1])
    if (distinct & fitted).sum() < len(numbers) + 3 or not _needs_each_term(formula, values, fitted, allowed):
        return 0
    is_sure = not (formula.rounded or formula.constants) and fitted.mean() > 0.8
    if not is_sure and any(column.counts_rows for column in sheet.numbers.values()):
        return 0  # Whatever the rows are sorted by rises with their number.
    *_, (second, _), (surprise, window) = sorted(_surprises(formula, sheet, fitted), key=lambda x: x[0].sum())
    is_varied = saving(second[distinct[fitted]], distinct.sum(), numbers) > 3
    if not is_varied or saving(surprise, sheet.rows, numbers) < MARGIN + search:
        return 0
    # Where columns are only alike, rows just outside the formula are nearly as common as rows on it.
    near, sharpness = ~fitted & (abs(residual) <= allowed + 2 * window), surprise[distinct[fitted]].mean()
    if (near & distinct).sum() > min(0.03 * sharpness, 0.15) * (fitted & distinct).sum():
        return 0
    if formula.constants and min(np.diff(np.array(formula.constants, float))) <= 2 * np.median(
        window[fitted]
    ):
        return 0
    cost = sum(map(number_cost, numbers))
    has_few_values = min(len(np.unique(x[fitted])) for x in values.values()) < 4
    if fitted.mean() < 0.8 and not formula.is_linear and (cost > 12 or has_few_values):
        return 0  # A few groups of like rows lie on some curve.
    if not formula.rounded:
        return sharpness
    # With several columns, or with awkward numbers, some formula comes within rounding of any smooth curve.
    y, *inputs = (x[fitted] for x in values.values())
    unexplained = min(y.std() * math.sqrt(max(1 - np.corrcoef(x, y)[0, 1] ** 2, 0)) for x in inputs)
    if len(inputs) > 1 and unexplained < 3 * np.median(abs(allowed / divisor)[fitted]):
        return 0
    if (
        cost > 6
        and (~fitted & (abs(residual) <= 8 * window)).sum() > 0.06 / len(formula.rounded) * fitted.sum()
    ):
        return 0
    return sharpness if sharpness > 2 + cost / (8 if formula.is_linear else 2) else 0


def _needs_each_term(formula: Formula, values: dict[str, Array], fitted: Array, allowed: Array) -> bool:
    """Tell whether no fewer terms are tied, and the formula also fits where each term or odd value counts."""
    terms = np.array([evaluate({t: float(c)}, values) + 0 * allowed for t, c in formula.relation.items()])
    scaled = terms[:, fitted] / (abs(terms[:, fitted]).max(axis=1)[:, None] + 1e-300)
    if np.linalg.matrix_rank(scaled, rtol=1e-12) < len(terms) - 1:
        return False
    masks = list(abs(terms[list(map(bool, formula.relation))]) > allowed / 4)
    for name, slope in formula.slopes(values).items():
        counting = fitted & (slope != 0)
        masks.append(
            (slope != 0) & (values[name] != mode(values[name][counting]) if counting.any() else False)
        )
    return all((rows & fitted).sum() >= max(2, 0.5 * fitted.mean() * rows.sum()) for rows in masks)


def _surprises(formula: Formula, sheet: Sheet, fitted: Array) -> Iterator[tuple[Array, Array]]:
    """Yield for each column the surprise of its fitted values, given the others, and the window that fits."""
    values = sheet.floats(formula.columns)
    allowed, choice = formula.misses(sheet).allowed, math.log(len(formula.constants) or 1)
    for name, slope in formula.slopes(values).items():
        x, slope = values[name], abs(slope) + 1e-100
        window = 2 * np.maximum(allowed, slope * sheet.numbers[name].margins)
        yield surprises(x, x[fitted], (window / slope)[fitted]) - choice, window


def is_recoding(formula: Formula, sheet: Sheet) -> bool:
    """Tell an exact tie among columns of a few values, as of flags that add up to 1. It needs no line."""
    if (
        formula.rounded
        or formula.check(sheet, exactly=False).share < 1
        or sheet.filled(formula.columns).sum() < 30
    ):
        return False
    return all(len(np.unique(sheet.numbers[name].floats)) < 5 for name in formula.columns)


def complexity(formula: Formula) -> float:
    """Rank formulas that say the same: exact before rounded, and few plain terms before many."""
    factors = sum(max(len(term), 1) for term in formula.relation) + 2 * len(formula.constants)
    numbers = sum(min(cost, 14) for cost in set(map(number_cost, formula.relation.values()))) / 5
    numbers += sum(c < 0 for c in formula.numerator.values()) / 100
    return factors + numbers + (0, 1.6, 2.4)[min(len(formula.rounded), 2)]


def is_implied(formula: Formula, known: Sequence[Formula], sheet: Sheet) -> bool:
    """Tell whether a formula follows from others: in rows that fit them, its gradient lies in their span."""
    fitted, *masks = (other.check(sheet, exactly=False).fitted for other in [formula, *known])
    values = sheet.floats(dict.fromkeys(name for other in [formula, *known] for name in other.columns))
    # Each column is measured in its own spread. One that is constant in these rows cannot move at all.
    spreads = np.array([_spread(x[fitted & ~np.isnan(x)]) for x in values.values()])
    allowed, rows, verdicts = formula.misses(sheet).allowed, np.flatnonzero(fitted), [False]
    is_rounded = any(other.rounded for other in [formula, *known])
    for row in rows[:: len(rows) // 7 + 1]:
        point = {name: np.nan_to_num(x[row]) for name, x in values.items()}
        holding = [other for other, mask in zip(known, masks, strict=True) if mask[row]]
        own, *others = (spreads * list(other.slopes(point).values()) for other in [formula, *holding])
        span = np.array([0 * own, *(other / (np.linalg.norm(other) or 1) for other in others)]).T
        distance = np.linalg.norm(own - span @ np.linalg.lstsq(span, own, rcond=1e-9)[0])
        verdicts.append(distance <= np.linalg.norm(own) * (0.02 if is_rounded else 1e-7) + 2 * allowed[row])
    return bool(np.mean(verdicts) > 0.5)


def _spread(values: Array) -> float:
    return float(np.ptp(np.quantile(values, [0.1, 0.9])) or np.ptp(values)) if len(values) else 0
