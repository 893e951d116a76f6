"""An audit as a fit, which can be saved and then checks other tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from padicfit.arithmetic.exact import quoted
from padicfit.auditing.formulas import Family, Formula, listed
from padicfit.auditing.report import BLOCK, Finding, added_cells, finding_lines, findings
from padicfit.auditing.search import find_formulas
from padicfit.auditing.sheet import Sheet, column_kinds, read_sheet
from padicfit.base.fit import Fit
from padicfit.base.inputs import Features
from padicfit.base.options import Model, Options
from padicfit.base.report import Report, counted
from padicfit.columns.cells import Cells, TableCells, split_columns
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
    time_limit: float | None = 60


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Audit(Fit):
    """The formulas of a table. Printing it gives the summary."""

    families: list[Family]
    kinds: dict[str, str]  # How each column that they need is read.
    sheet: Sheet = field(default_factory=lambda: Sheet(0, {}, {}))  # The table that was audited or checked.
    formulas: list[Finding] = field(default_factory=list)  # How that table fares.
    unsearched: list[str] = field(default_factory=list)

    def check(self, table: Any) -> Self:
        """Return the audit of another table against these same formulas."""
        columns = _named_columns(table)
        by_key = {name_key(name): cells for name, cells in columns.items()}
        if missing := [name for name in self.kinds if name_key(name) not in by_key]:
            raise ValueError(f"the table has no column {quoted(missing[0])}, which the formulas need")
        sheet = read_sheet(columns | {n: columns.get(n, by_key[name_key(n)]) for n in self.kinds}, self.kinds)
        families = [[replace(formula, optimal=False) for formula in family] for family in self.families]
        return replace(self, sheet=sheet, formulas=findings(families, sheet), unsearched=[])

    def cautions(self) -> list[str]:
        return [f"not searched: {what}" for what in self.unsearched]

    def report(self, table: Table | None = None, annotated: bool = False) -> Report:
        """Describe the findings, with the lines of the ``table`` if it is a file's, and add columns if asked."""
        word, places = (table.line_word, table.lines.tolist()) if table else ("row", range(self.sheet.rows))
        broken = len(np.unique(np.concatenate([[], *(finding.broken_rows for finding in self.formulas)])))
        lines = [self._verdict(broken)]
        for formula, finding in zip(
            (f for family in self.families for f in family), self.formulas, strict=False
        ):
            lines += ["", *finding_lines(formula, finding, word, places)]
        if self.unsearched:
            lines += ["", f"Not searched: {'; '.join(self.unsearched)}."]
        formulas = [
            {name: getattr(finding, name) for name in _FIELDS}
            | {"rows_broken": len(finding.broken_rows)}
            | {"first_broken": [item._asdict() | {"line": places[item.row]} for item in finding.first_broken]}
            for finding in self.formulas
        ]
        fields = {
            "rows": self.sheet.rows,
            "rows_broken": broken,
            "formulas": formulas,
            "unsearched": self.unsearched,
        }
        report = Report(lines, fields, block=BLOCK)
        if table and annotated:
            report.columns = dict(added := added_cells(self.families, self.formulas, self.sheet))
            positions = {name_key(name): cells.name for name, cells in _named_columns(table).items()}
            named = added["likely_wrong_cell"]
            report.marks = {positions[name_key(name)]: named == name for name in set(named) - {""}}
        return report

    def evaluate(self, table: Table) -> Report:
        return self.check(table).report(table)

    def annotate(self, table: Table) -> Report:
        return self.check(table).report(table, annotated=True)

    def __repr__(self) -> str:
        return "\n".join(self.report().lines)

    def _verdict(self, broken: int) -> str:
        rows, count = counted(self.sheet.rows, "row"), sum(map(len, self.families))
        if count and not self.formulas:
            return f"{counted(count, 'saved formula')}: " + "; ".join(
                str(f) for fs in self.families for f in fs
            )
        if count:
            ending = {0: "No row breaks one.", 1: "1 row breaks one."}.get(
                broken, f"{broken:,} rows break one."
            )
            return f"{counted(count, 'formula')} in {rows}. {ending}"
        names, what = list(self.sheet.numbers), f" for {self.options.target}" if self.options.target else ""
        if len(names) < 2:
            return f"No formula{what}: one needs two columns of numbers, and there {'is 1' if names else 'are none'}."
        columns = listed(names) if len(names) < 13 else f"{len(names):,} columns of numbers"
        return (
            f"No formula{what} in {rows}. Tried sums, products and ratios of {columns}, exact and rounded, for "
            "all rows and for groups. None fits more rows than chance would."
        )

    def state(self) -> State:
        return {"families": self.families, "kinds": self.kinds}

    @classmethod
    def from_state(cls, state: State, options: Any, **common: Any) -> Self:
        kinds = {str(name): str(kind) for name, kind in state["kinds"].items()}
        families = [list(map(Formula.from_state, family)) for family in state["families"]]
        for formula in (formula for family in families for formula in family):
            if {kinds[name] for name in formula.columns} != {NUMBERS} or (
                formula.condition and not kinds[formula.condition.column]
            ):
                raise ValueError(f"the formula for {formula.target} does not agree with its columns")
        return cls(options=options, families=list(filter(None, families)), kinds=kinds, **common)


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
    1 formula in 8 rows. 1 row breaks one.
    <BLANKLINE>
    total = net + tax
      fits 7 of 8 rows
      row 4: total is 131, expected 113
    """
    if time_limit is not None and not time_limit >= 0:
        raise ValueError(f"time_limit must be a number of seconds or None, got {time_limit!r}")
    columns = _named_columns(table)
    kinds = column_kinds(columns)
    if target is not None:
        alike = [name for name in columns if name_key(name) == name_key(str(target))]
        if kinds.get(target := alike[0] if alike and target not in alike else target) != NUMBERS:
            raise ValueError(f"the table has no column of numbers named {quoted(str(target))}")
    sheet = read_sheet(columns, kinds)
    families, unsearched = find_formulas(sheet, target, Watch(time_limit))
    formulas = [formula for family in families for formula in family]
    used = {name for f in formulas for name in f.columns} | {
        f.condition.column for f in formulas if f.condition
    }
    kinds = {name: kind for name, kind in kinds.items() if name in used}
    return Audit(
        options=AuditOptions(target=target, time_limit=time_limit),
        features=Features(None, tuple(kinds) or None),
        families=families,
        kinds=kinds,
        sheet=sheet,
        formulas=findings(families, sheet),
        unsearched=unsearched,
    )


def _named_columns(table: Any) -> dict[str, Cells]:
    """Give each column a name of its own, and leave out those that an earlier report added."""
    columns: Sequence[Cells]
    if isinstance(table, Table):
        columns, given = [TableCells(table, j) for j in range(len(table.names))], table.names
    else:
        columns, features = split_columns(table)
        given = list(map(str, table.columns)) if hasattr(table, "iloc") else features.names
    named: dict[str, Cells] = {}
    for j, (name, cells) in enumerate(zip(given, columns, strict=True)):
        name = name or f"column {j + 1}"
        named[unused_names([name], list(named))[0] if name in named else name] = cells
    return {name: cells for name, cells in named.items() if name not in BLOCK or not set(BLOCK) <= set(named)}


MODEL = Model(AuditOptions, audit, Audit)
