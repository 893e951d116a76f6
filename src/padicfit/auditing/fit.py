"""The audit of a table: its formulas, the rows that break them, and the likely wrong cells."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from padicfit.arithmetic.arrays import Array, column_names, is_frame, over_common_denominator
from padicfit.arithmetic.display import decimal_text
from padicfit.arithmetic.exact import quoted
from padicfit.auditing.formulas import Check, Family, Formula, listed
from padicfit.auditing.search import find_formulas
from padicfit.auditing.sheet import Numbers, Sheet, read_sheet
from padicfit.base.fit import Fit
from padicfit.base.inputs import Features
from padicfit.base.options import Options, check_seconds
from padicfit.base.report import AUDIT_BLOCK, Report, counted
from padicfit.columns.cells import Cells, split_columns
from padicfit.columns.guess import NUMBERS, rough_kind
from padicfit.io.layout import name_key, unused_names
from padicfit.io.serialiser import State
from padicfit.io.table import Table
from padicfit.solver.runtime.watch import Watch

_SHOWN = 5  # Broken rows for each formula.
_FIELDS = "target", "formula", "columns", "rows", "rows_fitted", "rounding", "where", "optimal"


class Break(NamedTuple):
    """A row that breaks a formula."""

    row: int  # Counted from 0.
    found: str
    expected: str
    wrong_cell: str = ""  # The column of the one cell that would mend the row, if there is just one.
    likely_value: str = ""


class Finding:
    """A formula, and how a table fares under it."""

    def __init__(self, rule: Formula, check: Check, broken_rows: Array, first_broken: list[Break]) -> None:
        self.rule = rule
        self.target = rule.target
        self.formula = str(rule)
        self.columns = list(rule.columns)
        self.rows = int(check.checked.sum())
        self.rows_fitted = int(check.fitted.sum())
        self.rounding = decimal_text(rule.rounded[rule.target].unit) if rule.rounded else None
        self.where = str(rule.condition) if rule.condition else None
        self.optimal = rule.optimal
        self.broken_rows = broken_rows  # The positions of those that fit no other formula in its place.
        self.first_broken = first_broken

    def __repr__(self) -> str:
        return f"<{self.formula}, in {self.rows_fitted:,} of {counted(self.rows, 'row')}>"

    def lines(self, word: str, places: Sequence[int]) -> list[str]:
        """Describe the finding. Rows are called ``word``, and numbered by ``places``."""
        heading = self.formula
        if self.rounding:
            figures = self.rule.rounded[self.target].figures
            heading += f", to {figures} digits" if figures else f", rounded to {self.rounding}"
        if len(self.rule.rounded) > 1:
            heading += ", from inputs that are rounded too"
        if self.where:
            heading += f", where {self.where}"
        lines = [heading, f"  fits {self.rows_fitted:,} of {counted(self.rows, 'row')}"]
        if others := self.rows - self.rows_fitted - len(self.broken_rows):
            lines[1] += f"; {others:,} come under another formula for {self.target}"
        for row, found, expected, cell, value in self.first_broken:
            lines.append(f"  {word} {places[row]}: {self.target} is {found}, expected {expected}")
            if cell not in ("", self.target):
                lines[-1] += f"; the wrong cell is probably {cell}, which should be {value}"
        more = len(self.broken_rows) - _SHOWN
        return [*lines, f"  and {counted(more, 'more row')}"] if more > 0 else lines


@dataclass(eq=False, repr=False, kw_only=True)
class AuditOptions(Options):
    """See ``audit``."""

    kind = "audit"
    target: str | None = None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Audit(Fit):
    """The formulas of a table. Printing it gives the summary."""

    options: AuditOptions
    families: list[Family]
    kinds: dict[str, str]  # How each column that they need is read.
    sheet: Sheet  # The table that was audited or checked. A saved audit keeps none of its rows.
    unsearched: Sequence[str] = ()

    @cached_property
    def formulas(self) -> list[Finding]:
        """Each formula, with how the table fares under it."""
        checks = [(rule, check, np.flatnonzero(broken)) for rule, check, broken in self._checks(self.sheet)]
        mends = self._mends({row for *_, rows in checks for row in rows[:_SHOWN]})
        return [Finding(rule, x, rows, self._breaks(rule, rows[:_SHOWN], mends)) for rule, x, rows in checks]

    def check(self, table: object) -> Self:
        """Return the audit of another table against these same formulas."""
        columns = _named_columns(table)
        columns |= {name: columns[_found(name, columns)] for name in self.kinds}
        families = [[replace(formula, optimal=False) for formula in family] for family in self.families]
        return replace(self, families=families, sheet=read_sheet(columns, self.kinds), unsearched=())

    def report(self, table: Table | None = None, annotated: bool = False) -> Report:
        """Describe the findings, by the lines of the file's ``table``, and add columns to that if asked."""
        places = table.lines.tolist() if table else range(self.sheet.rows)
        broken = {row for finding in self.formulas for row in finding.broken_rows.tolist()}
        lines = [self._verdict(len(broken))]
        formulas = []
        for finding in self.formulas:
            lines += ["", *finding.lines(table.line_word if table else "row", places)]
            first = [item._asdict() | {"line": places[item.row]} for item in finding.first_broken]
            formulas.append({name: getattr(finding, name) for name in _FIELDS} | {"first_broken": first})
        numbers = self.sheet.only(self.kinds).numbers
        if unread := [f"{x.unread:,} in {name}" for name, x in numbers.items() if x.unread]:
            lines += ["", f"Cells passed over, since they are not numbers: {listed(unread)}."]
        if self.unsearched:
            lines += ["", f"Not searched: {'; '.join(self.unsearched)}."]
        fields = {"rows": self.sheet.rows, "rows_broken": len(broken), "unsearched": list(self.unsearched)}
        report = Report(lines, fields | {"formulas": formulas})
        if table and annotated:
            report.columns = dict(zip(AUDIT_BLOCK, self._added_cells(broken), strict=True))
            named = np.asarray(report.columns["likely_wrong_cell"])
            columns = _named_columns(table)
            report.marks = {columns[_found(name, columns)].name: named == name for name in set(named) - {""}}
        return report

    def evaluate(self, table: Table) -> Report:
        return self.check(table).report(table)

    def annotate(self, table: Table) -> Report:
        return self.check(table).report(table, annotated=True)

    def state(self) -> State:
        return {"families": self.families, "kinds": self.kinds}

    @classmethod
    def from_state(cls, state: State, options: AuditOptions, **common: Any) -> Self:
        families = [list(map(Formula.from_state, family)) for family in state["families"]]
        kinds = {str(name): str(kind) for name, kind in state["kinds"].items()}
        empty = read_sheet(dict.fromkeys([*kinds, ""], Cells([""], "")), kinds).take(np.arange(0))
        result = cls(options=options, families=families, kinds=kinds, sheet=empty, **common)
        result.report()  # A formula that does not agree with its columns fails here.
        return result

    def __repr__(self) -> str:
        return "\n".join(self.report().lines)

    def _verdict(self, broken: int) -> str:
        rows = counted(self.sheet.rows, "row")
        names = list(self.sheet.numbers)
        if self.formulas:
            ending = "No row breaks a formula." if not broken else f"{counted(broken, 'row')} to look at."
            return f"{counted(len(self.formulas), 'formula')} in {rows}. {ending}"
        if len(names) < 2:
            return f"No formula in {rows}, with {counted(len(names), 'column')} of numbers to try."
        what = f" for {self.options.target}" if self.options.target else ""
        columns = listed(names) if len(names) < 13 else f"{len(names):,} columns of numbers"
        return (
            f"No formula{what} in {rows}. Tried sums, products and ratios of {columns}, exact and rounded, "
            "for all rows and for groups."
        )

    def _checks(self, sheet: Sheet) -> Iterator[tuple[Formula, Check, Array]]:
        """Yield each formula with its check and its broken rows. A row that fits none breaks the nearest."""
        for family in self.families:
            checks = [formula.check(sheet) for formula in family]
            nearest = np.argmin([np.where(x.checked, abs(x.residual), np.inf) for x in checks], axis=0)
            unfitted = ~np.any([check.fitted for check in checks], axis=0)
            for k, check in enumerate(checks):
                yield family[k], check, check.checked & unfitted & (nearest == k)

    def _mends(self, rows: Collection[int]) -> dict[int, tuple[str, str]]:
        """Find the rows in which just one cell can satisfy every formula. Give its column and its value."""
        positions = np.array(list(rows), int)
        sheet = self.sheet.only(self.kinds).take(positions)
        options: dict[int, dict[str, str]] = {row: {} for row in rows}
        # Of the formulas that a cell breaks, the most exact gives its value.
        for rule, _, broken in sorted(self._checks(sheet), key=lambda item: len(item[0].rounded)):
            for name in rule.columns if broken.any() else ():
                part = sheet.take(np.flatnonzero(broken))
                precision = part.numbers[name].precision
                values = precision.nearest(rule.solved(name, part))
                digits, scale = over_common_denominator(values)
                part.numbers[name] = Numbers(values.astype(float), digits, scale, precision)
                works = rule.check(part).fitted & ~np.any([mask for *_, mask in self._checks(part)], axis=0)
                for row, value in zip(positions[broken][works], values[works], strict=True):
                    options[row].setdefault(name, precision.text(value))
        return {row: cells.popitem() for row, cells in options.items() if len(cells) == 1}

    def _breaks(self, rule: Formula, rows: Array, mends: dict[int, tuple[str, str]]) -> list[Break]:
        """Describe some rows that break a formula."""
        part = self.sheet.only(rule.columns).take(rows)
        column = part.numbers[rule.target]
        values = rule.solved(rule.target, part)
        precision = rule.rounded.get(rule.target, column.precision)
        expected = precision.nearest(values) if rule.rounded else values
        cells = zip(rows.tolist(), column.exact(), expected, strict=True)
        return [Break(row, precision.text(x), precision.text(y), *mends.get(row, ())) for row, x, y in cells]

    def _added_cells(self, broken: Collection[int]) -> Array:
        """Return the columns of the ``AUDIT_BLOCK``, with empty text in the rows that break nothing."""
        added = np.full((len(AUDIT_BLOCK), self.sheet.rows), "", object)
        mends = self._mends(broken)
        for finding in self.formulas:
            for row, _, expected, *mend in self._breaks(finding.rule, finding.broken_rows, mends):
                separator = "; " if added[0, row] else ""
                added[0, row] += separator + finding.formula
                added[1, row] += f"{separator}{finding.target} = {expected}"
                added[2:, row] = mend
        return added


def audit(table: object, *, target: str | None = None, time_limit: float | None = 60) -> Audit:
    """Find the formulas that a table's columns obey, and the rows that break them.

    Parameters
    ----------
    table : frame, or dict of columns
        Blanks, and cells that are not numbers, are passed over.
    target : str, optional
        Look only for formulas for this column.
    time_limit : float or None, default=60
        Seconds for the search. The result's ``unsearched`` says what was left.

    Returns
    -------
    Audit
        Each of its ``formulas`` has ``target``, ``formula``, ``columns``, ``rows``, ``rows_fitted``,
        ``rounding``, ``where``, ``optimal``, ``broken_rows`` and ``first_broken``. ``check(other)`` applies
        them to another table.

    Examples
    --------
    >>> audit({"net": [12, 45, 78, 31, 96, 54, 27, 83], "tax": [3, 9, 20, 4, 17, 11, 8, 14],
    ...        "total": [15, 54, 98, 35, 131, 65, 35, 97]})
    1 formula in 8 rows. 1 row to look at.
    <BLANKLINE>
    total = net + tax
      fits 7 of 8 rows
      row 4: total is 131, expected 113
    """
    check_seconds(time_limit)
    columns = _named_columns(table)
    kinds = {name: rough_kind(cells) for name, cells in columns.items()}
    target = None if target is None else _found(str(target), columns)
    if target is not None and kinds[target] != NUMBERS:
        raise ValueError(f"the column {quoted(target)} does not hold numbers, so it has no formula")
    sheet = read_sheet(columns, kinds)
    families, unsearched = find_formulas(sheet, target, Watch(time_limit))
    used = {name for family in families for formula in family for name in formula.columns}
    used |= {formula.condition.column for family in families for formula in family if formula.condition}
    kinds = {name: kind for name, kind in kinds.items() if name in used}
    common: State = {"options": AuditOptions(target=target), "features": Features(None, tuple(kinds) or None)}
    return Audit(families=families, kinds=kinds, sheet=sheet, unsearched=unsearched, **common)


def _found(name: str, columns: Collection[str]) -> str:
    """Return the column that has this name, or else has it but for case and spaces."""
    alike = [name] if name in columns else [other for other in columns if name_key(other) == name_key(name)]
    if not alike:
        raise ValueError(f"the table has no column {quoted(name)}")
    return alike[0]


def _named_columns(table: object) -> dict[str, Cells]:
    """Give each column a name of its own, and leave out those that an earlier report added."""
    columns, features = split_columns(table)
    given = list(map(str, column_names(table))) if is_frame(table) else features.names
    names = unused_names([name or f"column {j}" for j, name in enumerate(given, 1)], [])
    earlier = AUDIT_BLOCK if set(AUDIT_BLOCK) < set(names) else ()
    return {name: cells for name, cells in zip(names, columns, strict=True) if name not in earlier}
