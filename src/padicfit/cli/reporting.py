"""A fit's report, as a command prints and writes it."""

import json

from padicfit.base.fit import Fit
from padicfit.base.report import Report
from padicfit.cli.main import note, show
from padicfit.cli.output import write_back
from padicfit.io.table import Table


def print_report(report: Report, as_json: bool) -> None:
    """Print the notes, and then the summary or the fields."""
    for text in report.notes:
        note(text)
    if as_json:
        print(json.dumps(report.fields, indent=2))
    elif report.lines:
        show(*report.lines)


def write_report(path: str | None, table: Table, model: Fit, report: Report, bare: bool = False) -> None:
    """Write a table with the report's columns added."""
    used, codes = [*model.features.names, *(model.target_names or ())], report.code_columns
    write_back(
        path, table, report.columns, used, bare, block=report.block, marks=report.marks, code_columns=codes
    )
