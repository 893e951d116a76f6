"""``padicfit evaluate``: score a saved model on a table that has the answers."""

import argparse
from collections.abc import Sequence
from dataclasses import replace

from padicfit.arithmetic.exact import quoted
from padicfit.cli import options as shared
from padicfit.cli.output import print_report
from padicfit.io.table import Table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL.json", help="a saved model")
    add("data", metavar="DATA", help="a table with the inputs and the target; - for standard input")
    add("-t", "--target", metavar="COLUMN", help="the target's column (default: the one that was fitted)")
    add("--inputs", metavar="TABLE", help="take the inputs that DATA lacks from here, by shared columns")
    add("--json", action="store_true", help="print one JSON object")
    shared.add_prediction_options(parser.add_argument_group("for the classifier"))
    shared.add_table_options(parser)


def run(args: argparse.Namespace) -> None:
    model = shared.open_model(args.model, args)
    table = model.read_table(args.data, **shared.table_options(args))
    if args.inputs or model.target_names:
        table = _with_inputs(table, model.features.given_names or (), args)
    report = model.evaluate(table)
    report.fields = {"model": model.kind} | report.fields
    print_report(report, args.json)


def _with_inputs(table: Table, names: Sequence[str], args: argparse.Namespace) -> Table:
    """Add the inputs that a table of answers lacks, from the rows of ``--inputs`` that share its others."""
    keys, missing = ([name for name in names if table.has(name) == flag] for flag in (True, False))
    if not (keys and missing):
        return table
    if not args.inputs:
        raise ValueError(
            f"{table.source} has no column {quoted(missing[0])}; to look it up by {quoted(keys[0])} in "
            "another table, give --inputs TABLE"
        )
    other = shared.open_table(args.inputs, args, names)
    known = {key: row for row, key in enumerate(zip(*map(other.text, keys), strict=True))}
    rows = [known.get(key, -1) for key in zip(*map(table.text, keys), strict=True)]
    if -1 in rows:
        raise ValueError(f"{table.place(rows.index(-1), keys[0])}: {other.source} has no such row")
    added = other.select(missing).take(rows).columns
    return replace(table, names=[*table.names, *missing], columns=[*table.columns, *added])
