"""Several formulas for one column, and the labels or the range that says where each applies."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import permutations

import numpy as np

from padicfit.auditing.chance import sharpness_of
from padicfit.auditing.formulas import WHOLE, Check, Condition, Family
from padicfit.auditing.sheet import Sheet, mode
from padicfit.base.chance import saving

MOST_LABELS = 12  # That one condition may list, or half as many numbers.


def worthwhile_cases(cases: Family, sharpness: float, sample: Sheet, sheet: Sheet) -> Family:
    """Give conditions to the formulas for one column, and return those that are worth a line.

    That takes a condition, or else that between them they fit nearly all the rows: the more nearly, the
    lower the first one's ``sharpness``.
    """
    first = cases[0]
    checks = [case.check(sample) for case in cases]
    if len(cases) == 1 and checks[0].share > 0.95:
        conditions: list[Condition | None] = [None]
    else:  # One formula has no condition on its own columns, since that would only hide the wrong cells.
        barred = first.columns if len(cases) == 1 else [first.target]
        conditions = [_best_condition(check, sample, barred) for check in checks]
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
    if is_copy and (not is_complete or len(first.rounded) > 1 or not all(conditions[k] for k in kept[1:])):
        return []  # Many columns often equal another, or nearly do.
    if first.rounded and not is_complete and first.cost > 10:
        return []  # A stretch of a smooth curve is straight, to within rounding.
    if checks[0].share < WHOLE and not conditions[0] and sample.has_flag(first.columns):
        return []  # The flag only stands in for the condition that is lacking.
    family = []
    for k in kept:
        if condition := conditions[k]:
            others = sheet.keys.keys() - {condition.column}
            case = replace(
                cases[k], condition=_best_condition(cases[k].check(sheet), sheet, others) or condition
            )
            if k or sharpness_of(case, case.check(sample), sample):
                family.append(case)
        elif is_complete:
            family.append(cases[k])
    return family if any(len(case.columns) > 1 for case in family) else []


def _best_condition(check: Check, sheet: Sheet, barred: Collection[str]) -> Condition | None:
    """Return the plainest condition on a column that takes in the fitted rows and few others."""
    rows = check.checked.sum()
    inside = check.fitted.sum()
    savings: dict[Condition | None, float] = {None: 2}
    for condition, values in _conditions(check, sheet, barred):
        holds = condition.holds(sheet) & check.checked
        wrongly_in = (holds & ~check.fitted).sum()
        wrongly_out = (check.fitted & ~holds).sum()
        if wrongly_in <= min(0.2 * holds.sum(), 0.3 * (rows - inside)) and wrongly_out <= 0.3 * inside:
            # Naming the rows by the condition and its exceptions must be briefer than listing them.
            saved = saving(np.zeros(wrongly_in + wrongly_out), rows, []) - saving(np.zeros(inside), rows, [])
            cost = ((len(condition.labels) or 1.5) + 1) * np.log(values) + np.log(len(sheet.keys))
            savings[condition] = saved - cost
    return max(savings, key=savings.__getitem__)


def _conditions(check: Check, sheet: Sheet, barred: Collection[str]) -> Iterator[tuple[Condition, int]]:
    """Yield the best set of labels and the best range of each column, with the count of its values."""
    for name, key in sheet.keys.items():
        if name in barred:
            continue
        rows = check.checked & ~np.isnan(key)
        values, position = np.unique(key[rows], return_inverse=True)
        votes = np.bincount(position, np.where(check.fitted[rows], 1, -1))
        chosen = values[votes > 0]
        categories = sheet.categories.get(name)
        if 0 < len(chosen) <= (MOST_LABELS if categories else MOST_LABELS / 2):
            yield Condition(name, tuple(sheet.label(name, value) for value in chosen)), len(values)
        if len(chosen) > 1 and (categories is None or categories.are_dates):
            totals = np.r_[0, np.cumsum(votes)]
            stop = np.argmax(totals - np.minimum.accumulate(totals))
            start = np.argmin(totals[:stop])
            # A few wrong rows at an end of the column are no reason to close the range there.
            low = sheet.label(name, values[start]) if totals[start] < -2 else None
            high = sheet.label(name, values[stop - 1]) if totals[stop] - totals[-1] > 2 else None
            if low or high:
                yield Condition(name, (), low, high), len(values)
