"""What formulas say of a table: the rows that break them, the values expected, and the likely wrong cells."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.auditing.formulas import Check, Family, Formula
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
    wrong_cell: str  # The column of the one cell that would mend the row, or empty unless there is just one.
    likely_value: str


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
    broken_rows: Array = field(repr=False)  # The positions of those that fit no other formula in its place.
    rule: Formula = field(repr=False)

    def lines(self, word: str, places: Sequence[int]) -> list[str]:
        """Describe the finding. Rows are called ``word``, and numbered by ``places``."""
        heading, broken = self.formula, len(self.broken_rows)
        if precision := self.rule.rounded.get(self.target):
            heading += (
                f", to {precision.figures} digits" if precision.figures else f", rounded to {self.rounding}"
            )
        if len(self.rule.rounded) > 1:
            heading += ", from inputs that are rounded too"
        if self.where:
            heading += f", where {self.where}"
        lines = [heading, f"  fits {self.rows_fitted:,} of {counted(self.rows, 'row')}"]
        if others := self.rows - self.rows_fitted - broken:
            lines[1] += f"; {others:,} come under another formula for {self.target}"
        for row, found, expected, cell, value in self.first_broken:
            lines.append(f"  {word} {places[row]}: {self.target} is {found}, expected {expected}")
            if cell not in ("", self.target):
                lines[-1] += f"; the wrong cell is probably {cell}, which should be {value}"
        return [*lines, f"  and {counted(broken - SHOWN, 'more row')}"] if broken > SHOWN else lines


def findings(families: Sequence[Family], sheet: Sheet) -> list[Finding]:
    """Check every row against every formula."""
    found = []
    for rule, (checked, fitted), broken in _checks(families, sheet):
        rows, precision = np.flatnonzero(broken), rule.rounded.get(rule.target)
        first = sheet.take(rows[:SHOWN])
        cells = map(first.numbers[rule.target].precision.text, first.numbers[rule.target].exact())
        finding = Finding(
            target=rule.target,
            formula=str(rule),
            columns=list(rule.columns),
            rows=int(checked.sum()),
            rows_fitted=int(fitted.sum()),
            rounding=decimal_text(precision.unit) if precision else None,
            where=str(rule.condition) if rule.condition else None,
            optimal=rule.optimal,
            first_broken=list(
                map(Break, rows.tolist(), cells, _expected(rule, first), *_mends(families, first))
            ),
            broken_rows=rows,
            rule=rule,
        )
        found.append(finding)
    return found


def added_cells(families: Sequence[Family], found: Sequence[Finding], sheet: Sheet) -> dict[str, Array]:
    """Return the columns of the ``BLOCK``, with empty text in the rows that break nothing."""
    broken, expected, cells, values = columns = [np.full(sheet.rows, "", object) for _ in BLOCK]
    for finding in found:
        rows = finding.broken_rows
        for row, text in zip(rows, _expected(finding.rule, sheet.take(rows)), strict=True):
            separator = "; " if broken[row] else ""
            broken[row] += separator + finding.formula
            expected[row] += f"{separator}{finding.target} = {text}"
    rows = np.flatnonzero(broken != "")
    cells[rows], values[rows] = _mends(families, sheet.take(rows))
    return dict(zip(BLOCK, columns, strict=True))


def _checks(families: Sequence[Family], sheet: Sheet) -> list[tuple[Formula, Check, Array]]:
    """Return each formula with its check and its broken rows. A row that fits none breaks the nearest."""
    results = []
    for family in families:
        checks = [formula.check(sheet) for formula in family]
        misses = [abs(formula.misses(sheet).residual) for formula in family]
        nearest = np.where([check.checked for check in checks], misses, np.inf).argmin(axis=0)
        unfitted = ~np.any([check.fitted for check in checks], axis=0)
        results += [
            (family[k], check, check.checked & unfitted & (nearest == k)) for k, check in enumerate(checks)
        ]
    return results


def _expected(formula: Formula, sheet: Sheet) -> list[str]:
    precision, values = sheet.numbers[formula.target].precision, formula.solved(formula.target, sheet)
    return list(map(precision.text, map(precision.nearest, values) if formula.rounded else values))


def _mends(families: Sequence[Family], sheet: Sheet) -> tuple[Array, Array]:
    """For each row, name the one cell of which a new value satisfies every formula, and give that value."""
    cells, values = np.full((2, sheet.rows), "", object)
    count, checks = (
        np.zeros(sheet.rows, int),
        sorted(_checks(families, sheet), key=lambda x: len(x[0].rounded)),
    )
    for name in sheet.numbers:
        # Every formula that a row breaks must hold the cell. The most exact of them gives its value.
        waiting = ~np.any([broken & (name not in rule.columns) for rule, _, broken in checks], axis=0)
        for rule, _, broken in checks:
            if len(rows := np.flatnonzero(broken & waiting)):
                waiting[rows], part = False, sheet.take(rows)
                part.numbers[name] = new = part.numbers[name].holding(rule.solved(name, part))
                works = rule.check(part).fitted & ~np.any(
                    [mask for *_, mask in _checks(families, part)], axis=0
                )
                count[rows[works]] += 1
                cells[rows[works]], values[rows[works]] = (
                    name,
                    list(map(new.precision.text, new.exact()[works])),
                )
    return np.where(count == 1, cells, ""), np.where(count == 1, values, "")
