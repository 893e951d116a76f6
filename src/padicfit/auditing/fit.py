"""An audit as a fit, which can be saved and then checks other tables."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from padicfit.arithmetic.exact import quoted
from padicfit.auditing.formulas import Family, Formula, listed
from padicfit.auditing.reading import column_kinds, read_sheet
from padicfit.auditing.report import BLOCK, Finding, added_cells, findings
from padicfit.auditing.search import find_formulas
from padicfit.auditing.sheet import Sheet
from padicfit.base.fit import Fit
from padicfit.base.inputs import Features
from padicfit.base.options import Options
from padicfit.base.report import Report, counted
from padicfit.columns.cells import Cells, split_columns
from padicfit.columns.guess import NUMBERS
from padicfit.io.layout import name_key, unused_names
from padicfit.io.serialiser import State
from padicfit.io.table import Table
from padicfit.solver.runtime.watch import Watch

_FIELDS = "target", "formula", "columns", "rows", "rows_fitted", "rounding", "where", "optimal"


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
        return findings(self.families, self.sheet)

    def check(self, table: Any) -> Self:
        """Return the audit of another table against these same formulas."""
        columns = _named_columns(table)
        sheet = read_sheet(
            columns | {name: columns[_found(name, columns)] for name in self.kinds}, self.kinds
        )
        families = [[replace(formula, optimal=False) for formula in family] for family in self.families]
        return replace(self, families=families, sheet=sheet, unsearched=())

    def report(self, table: Table | None = None, annotated: bool = False) -> Report:
        """Describe the findings, by the lines of the file's ``table``, and add columns to that if asked."""
        word, places = (table.line_word, table.lines.tolist()) if table else ("row", range(self.sheet.rows))
        broken = len(np.unique(np.concatenate([[], *(finding.broken_rows for finding in self.formulas)])))
        lines, formulas = [self._verdict(broken)], []
        for finding in self.formulas:
            lines += ["", *finding.lines(word, places)]
            first = [item._asdict() | {"line": places[item.row]} for item in finding.first_broken]
            formulas.append({name: getattr(finding, name) for name in _FIELDS} | {"first_broken": first})
        numbers = self.sheet.only(self.kinds).numbers
        if unread := [f"{x.unread:,} in {name}" for name, x in numbers.items() if x.unread]:
            lines += ["", f"Cells passed over, since they are not numbers: {listed(unread)}."]
        if self.unsearched:
            lines += ["", f"Not searched: {'; '.join(self.unsearched)}."]
        fields = {"rows": self.sheet.rows, "rows_broken": broken, "unsearched": list(self.unsearched)}
        report = Report(lines, fields | {"formulas": formulas}, block=BLOCK)
        if table and annotated:
            report.columns = dict(added := added_cells(self.families, self.formulas, self.sheet))
            columns, named = _named_columns(table), added["likely_wrong_cell"]
            report.marks = {columns[_found(name, columns)].name: named == name for name in set(named) - {""}}
        return report

    def evaluate(self, table: Table) -> Report:
        return self.check(table).report(table)

    def annotate(self, table: Table) -> Report:
        return self.check(table).report(table, annotated=True)

    def __repr__(self) -> str:
        return "\n".join(self.report().lines)

    def _verdict(self, broken: int) -> str:
        rows, names = counted(self.sheet.rows, "row"), list(self.sheet.numbers)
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

    def state(self) -> State:
        return {"families": self.families, "kinds": self.kinds}

    @classmethod
    def from_state(cls, state: State, options: Any, **common: Any) -> Self:
        families = [list(map(Formula.from_state, family)) for family in state["families"]]
        kinds = {str(name): str(kind) for name, kind in state["kinds"].items()}
        blank = read_sheet(dict.fromkeys([*kinds, ""], Cells([""], "")), kinds)
        findings(families, blank)  # A formula that does not agree with its columns fails here.
        return cls(options=options, families=families, kinds=kinds, sheet=blank.take(np.arange(0)), **common)


def audit(table: Any, *, target: str | None = None, time_limit: float | None = 60) -> Audit:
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
    if time_limit is not None and not time_limit >= 0:
        raise ValueError(f"time_limit must be a number of seconds or None, got {time_limit!r}")
    columns = _named_columns(table)
    kinds = column_kinds(columns)
    if target is not None and kinds.get(target := _found(str(target), columns)) != NUMBERS:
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


def _named_columns(table: Any) -> dict[str, Cells]:
    """Give each column a name of its own, and leave out those that an earlier report added."""
    columns, features = split_columns(table)
    given = list(map(str, table.columns)) if hasattr(table, "iloc") else features.names
    names = unused_names([name or f"column {j}" for j, name in enumerate(given, 1)], [])
    earlier = BLOCK if set(BLOCK) < set(names) else ()
    return {name: cells for name, cells in zip(names, columns, strict=True) if name not in earlier}
