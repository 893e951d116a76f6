"""What formulas say about a table: the rows that break them, the values expected, and the likely wrong cells."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.auditing.formulas import Family, Formula
from padicfit.auditing.sheet import Sheet
from padicfit.base.chance import decimal_text
from padicfit.base.report import counted

BLOCK = ("broken_formulas", "expected_values", "likely_wrong_cell", "likely_value")
SHOWN = 5  # Broken rows for each formula.


class Break(NamedTuple):
    """A row that breaks a formula."""

    row: int  # Counted from 0.
    found: str
    expected: str
    wrong_cell: str | None  # The column of the one cell that would mend the row, if there is just one.
    likely_value: str | None


@dataclass(frozen=True, eq=False)
class Finding:
    """A formula, and how a table fares under it."""

    target: str
    formula: str
    columns: list[str]
    rows: int  # Those that it could be checked on.
    rows_fitted: int
    rounding: str | None  # The unit that the target is rounded to.
    where: str | None
    optimal: bool  # Whether it is proven that no linear formula in these columns fits more of those rows.
    first_broken: list[Break] = field(repr=False)
    broken_rows: Array = field(repr=False)  # Positions of the rows that fit no other formula of its family.


def findings(families: Sequence[Family], sheet: Sheet) -> list[Finding]:
    """Check every row against every formula."""
    found = []
    for family in families:
        for formula, (checked, fitted, broken) in zip(family, _checks(family, sheet), strict=True):
            rows, precision = np.flatnonzero(broken), formula.rounded.get(formula.target)
            found.append(
                Finding(
                    target=formula.target,
                    formula=str(formula),
                    columns=list(formula.columns),
                    rows=int(checked.sum()),
                    rows_fitted=int(fitted.sum()),
                    rounding=decimal_text(precision.unit) if precision else None,
                    where=str(formula.condition) if formula.condition else None,
                    optimal=formula.optimal,
                    first_broken=_breaks(formula, rows[:SHOWN], families, sheet),
                    broken_rows=rows,
                )
            )
    return found


def finding_lines(formula: Formula, finding: Finding, word: str, places: Sequence[int]) -> list[str]:
    """Describe a finding. Its rows are called ``word`` and numbered by ``places``."""
    heading = finding.formula
    if precision := formula.rounded.get(formula.target):
        unit = f"{precision.figures} digits" if precision.figures else finding.rounding
        heading += f", rounded {formula.direction}".rstrip() + f" to {unit}"
        if len(formula.rounded) > 1:
            heading += ", from inputs that are rounded too"
    if finding.where:
        heading += f", where {finding.where}"
    if not finding.rows:
        return [heading, "  no row can be checked against it"]
    if finding.rows_fitted == finding.rows:
        return [heading, f"  fits all {finding.rows:,} rows" if finding.rows > 1 else "  fits the 1 row"]
    count, broken = (
        f"  fits {finding.rows_fitted:,} of {counted(finding.rows, 'row')}",
        len(finding.broken_rows),
    )
    if broken < finding.rows - finding.rows_fitted:
        count += f"; the others come under another formula for {finding.target}"
        count += f", but for {broken:,}" if broken else ""
    lines = [heading, count]
    for row, found, expected, cell, value in finding.first_broken:
        lines.append(f"  {word} {places[row]}: {finding.target} is {found}, expected {expected}")
        if cell not in (None, finding.target):
            lines[-1] += f"; but {cell} is the likely wrong cell, and should be {value}"
    if broken > SHOWN:
        lines.append(f"  and {counted(broken - SHOWN, 'more row')}")
    return lines


def added_cells(families: Sequence[Family], found: Sequence[Finding], sheet: Sheet) -> dict[str, Array]:
    """Return the columns of the ``BLOCK``, with empty text in the rows that break nothing."""
    broken, expected, cells, values = columns = [np.full(sheet.rows, "", object) for _ in BLOCK]
    for formula, finding in zip((formula for family in families for formula in family), found, strict=True):
        for row, text in zip(
            finding.broken_rows, _expected(formula, sheet.take(finding.broken_rows)), strict=True
        ):
            separator = "; " if broken[row] else ""
            broken[row] += separator + finding.formula
            expected[row] += f"{separator}{finding.target} = {text}"
    rows = np.flatnonzero(broken != "")
    cells[rows], values[rows] = _mends(rows, families, sheet)
    return dict(zip(BLOCK, columns, strict=True))


def _checks(family: Family, sheet: Sheet) -> list[tuple[Array, Array, Array]]:
    """Return each formula's checked, fitted and broken rows. A row that fits none breaks the nearest."""
    checks = [formula.check(sheet) for formula in family]
    if len(family) == 1:
        return [(*checks[0], checks[0].broken)]
    distances = [
        np.where(c.checked, abs(f.misses(sheet).residual), np.inf)
        for f, c in zip(family, checks, strict=True)
    ]
    nearest, unfitted = np.argmin(distances, axis=0), ~np.any([check.fitted for check in checks], axis=0)
    return [(*check, check.checked & unfitted & (nearest == k)) for k, check in enumerate(checks)]


def _expected(formula: Formula, part: Sheet) -> list[str]:
    column, values = part.numbers[formula.target], formula.solved(formula.target, part)
    if not formula.rounded:  # An exact value is shown in full, if it has an end.
        unit = column.precision.unit
        while unit > 1e-9 and any(x % unit and "/" not in decimal_text(x) for x in values):
            unit /= 10
        column = replace(column, precision=column.precision._replace(unit=unit))
    return list(map(column.holding(values).text, range(part.rows)))


def _breaks(formula: Formula, rows: Array, families: Sequence[Family], sheet: Sheet) -> list[Break]:
    part = sheet.take(rows)
    found = map(part.numbers[formula.target].text, range(len(rows)))
    cells, values = ([text or None for text in texts] for texts in _mends(rows, families, sheet))
    return list(map(Break, rows.tolist(), found, _expected(formula, part), cells, values))


def _mends(rows: Array, families: Sequence[Family], sheet: Sheet) -> tuple[Array, Array]:
    """For each of some broken rows, name the cell of which a new value mends it, and give that value.

    Where several cells would do, one is named only if it alone lies outside its column's usual range, or
    if it alone would come to lie inside.
    """
    part = sheet.take(rows)
    formulas = [formula for family in families for formula in family]
    broken = [mask for family in families for _, _, mask in _checks(family, part)]
    names = list(
        dict.fromkeys(
            name for f, mask in zip(formulas, broken, strict=True) if mask.any() for name in f.columns
        )
    )
    ranks, texts = (
        np.zeros((len(names) + 1, len(rows)), int),
        np.full((len(names) + 1, len(rows)), "", object),
    )
    for k, name in enumerate(names, 1):
        # Every formula that a row breaks must hold the cell. The most exact of them gives its value.
        elsewhere = [mask for f, mask in zip(formulas, broken, strict=True) if name not in f.columns]
        waiting = ~np.any([np.zeros(len(rows), bool), *elsewhere], axis=0)
        usual = np.delete(sheet.numbers[name].floats, rows)
        for formula, mask in sorted(
            zip(formulas, broken, strict=True), key=lambda pair: len(pair[0].rounded)
        ):
            if not len(chosen := np.flatnonzero(mask & waiting)):
                continue
            waiting[chosen], some = False, part.take(chosen)
            old, new = some.numbers[name], some.numbers[name].holding(formula.solved(name, some))
            mended = replace(some, numbers=some.numbers | {name: new})
            still = [mask for family in families for _, _, mask in _checks(family, mended)]
            works = ~np.any(still, axis=0) & formula.check(mended).fitted
            ranks[k, chosen] = works * (
                2 + _is_within(new.floats, usual) * (2 - _is_within(old.floats, usual))
            )
            texts[k, chosen] = list(map(new.text, range(len(chosen))))
    best = np.where((ranks == ranks.max(axis=0)).sum(axis=0) == 1, ranks.argmax(axis=0), 0)
    return np.array(["", *names], object)[best], texts[best, np.arange(len(rows))]


def _is_within(values: Array, usual: Array) -> Array:
    """Tell which values lie in the range of others, widened by what a few more rows might add to it."""
    low, high = np.fmin.reduce(usual, initial=np.inf), np.fmax.reduce(usual, initial=-np.inf)
    extra = (high - low) * 10 / (len(usual) + 1)
    return (
        (values >= (low - extra if low < 0 else max(low - extra, 0))) & (values <= high + extra)
        if low <= high
        else values == values
    )
