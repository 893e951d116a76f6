"""Several formulas for one column, and the labels or the range that says where each applies."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.auditing.chance import sharpness_of
from padicfit.auditing.formulas import ONE, Condition, Family, Formula
from padicfit.auditing.sheet import Sheet, mode
from padicfit.base.chance import decimal_text, number_cost, saving

MOST_LABELS, MOST_NUMBERS = 12, 6  # That one condition may list.


def worthwhile_cases(cases: Family, sharpness: float, sample: Sheet, sheet: Sheet) -> Family:
    """Give conditions to the formulas for one column, and return those that are worth a line.

    That takes a condition, or else that between them they fit nearly all the rows: the more nearly, the
    lower the first one's ``sharpness``.
    """
    first, checks = cases[0], [case.check(sample, exactly=False) for case in cases]
    is_alone = len(cases) == 1 and checks[0].share > 0.95
    conditions = [None if is_alone else condition_of(case, sample) for case in cases]
    # A few rows with a formula of their own, and nothing else in common, have the same mistake.
    own = [(check.fitted & checks[0].broken).sum() / checks[0].checked.sum() for check in checks]
    kept = [k for k in range(len(cases)) if not k or conditions[k] or own[k] > 0.08]
    for k, other in permutations(list(kept), 2):
        if k in kept and other in kept and checks[other].fitted[checks[k].fitted].mean() > 0.95:
            kept.remove(k)  # It is a special case of the other.
    # The rows with the target's commonest value, which is often 0, say little for a formula.
    y = sample.numbers[first.target].floats
    telling = checks[0].checked & (y != mode(y[checks[0].checked]))
    missed = 1 - np.any([checks[k].fitted for k in kept], axis=0)[telling].mean()
    is_copy = first.is_linear and len(first.columns) == 2 and first.numerator.get(first.columns[1:]) == 1
    is_complete = missed <= min(0.1 * sharpness, 0.01 if is_copy else 0.5 if len(kept) == 1 else 0.2)
    slopes = [{term: c for term, c in cases[k].relation.items() if term} for k in kept]
    if len(kept) > 1 and first.denominator == ONE and slopes.count(slopes[0]) == len(kept):
        merged = first.with_constants([cases[k].numerator.get((), 0) for k in kept])
        if missed < 0.1 and sharpness_of(merged, sample):
            return [merged]
    if is_copy and (not is_complete or len(first.rounded) > 1 or not all(conditions[k] for k in kept[1:])):
        return []  # Many columns often equal another, or nearly do.
    if first.rounded and not is_complete and sum(map(number_cost, first.relation.values())) > 10:
        return []  # A stretch of a smooth curve is straight, to within rounding.
    family = []
    for k in kept:
        if condition := conditions[k]:
            case = replace(cases[k], condition=condition_of(cases[k], sheet, [condition.column]))
            if k or sharpness_of(case, sample):
                family.append(case)
        elif is_complete:
            family.append(cases[k])
    return family if any(len(case.columns) > 1 for case in family) else []


def condition_of(formula: Formula, sheet: Sheet, among: list[str] | None = None) -> Condition | None:
    """Return the plainest condition that takes in nearly all the rows that fit, and few others."""
    checked, fitted = formula.check(sheet, exactly=False)
    inside, outside = fitted.sum(), (checked & ~fitted).sum()
    options = []
    for name in among or [name for name in sheet.keys if name != formula.target]:
        for condition, values in _conditions(name, sheet, checked, fitted):
            holds = condition.holds(sheet) & checked
            wrongly_in, wrongly_out = (holds & ~fitted).sum(), (fitted & ~holds).sum()
            if wrongly_in <= min(0.2 * holds.sum(), 0.3 * outside) and wrongly_out <= 0.3 * inside:
                errors, stated = wrongly_in + wrongly_out, len(condition.labels) or 1.5
                # Naming the rows by the condition and its exceptions must be briefer than listing them.
                saved = saving(np.zeros(errors), checked.sum(), []) - saving(
                    np.zeros(inside), checked.sum(), []
                )
                options.append((saved - (stated + 1) * np.log(values) - np.log(len(sheet.keys)), condition))
    saved, best = max(options, key=lambda option: option[0], default=(0, None))
    return best if saved > 2 or among else None


def _conditions(name: str, sheet: Sheet, checked: Array, fitted: Array) -> Iterator[tuple[Condition, int]]:
    """Yield the best set of labels and the best range of one column, each with the count of its values."""
    rows = np.flatnonzero(checked & ~np.isnan(sheet.keys[name]))
    values, first, position = np.unique(sheet.keys[name][rows], return_index=True, return_inverse=True)
    votes = np.bincount(position, np.where(fitted[rows], 1, -1))
    categories = sheet.categories.get(name)

    def label(k: int) -> str:
        if categories:
            return categories.labels[values[k]]
        return decimal_text(sheet.numbers[name].take(rows[first[k : k + 1]]).exact()[0])

    if 0 < len(chosen := np.flatnonzero(votes > 0)) <= (MOST_LABELS if categories else MOST_NUMBERS):
        yield Condition(name, tuple(map(label, chosen.tolist()))), len(values)
    if len(chosen) > 1 and (categories is None or categories.are_dates):
        totals = np.r_[0, np.cumsum(votes)]
        stop = int(np.argmax(totals - np.minimum.accumulate(totals)))
        start = int(np.argmin(totals[:stop]))
        # A few wrong rows at an end of the column are no reason to close the range there.
        low = label(start) if totals[start] < -2 else None
        high = label(stop - 1) if totals[stop] - totals[-1] > 2 else None
        if low or high:
            yield Condition(name, (), low, high), len(values)
