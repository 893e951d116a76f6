"""``padicfit fit``: a table goes in, and the model of least loss comes out."""

import argparse
import os
from dataclasses import replace
from typing import Any

from padicfit.arithmetic.exact import quoted
from padicfit.arithmetic.primes import check_prime
from padicfit.base.model_file import save
from padicfit.cli import labels, numbers
from padicfit.cli.main import INTERRUPTED, note
from padicfit.cli.options import add_model_options, add_table_options, open_table
from padicfit.cli.output import added_columns, check_output
from padicfit.cli.reporting import print_report, write_report
from padicfit.columns.guess import target_is_labels
from padicfit.io.table import Table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a CSV, xlsx or Parquet table; - for standard input")
    add = parser.add_argument_group("columns").add_argument
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "COLUMN"}
    add("-t", "--target", action="append", required=True, metavar="COLUMN", help="the column to predict")
    add("--features", **several, help="the inputs (default: every other column)")
    add("--ignore", **several, help="columns that are not inputs")
    add("--weights", metavar="COLUMN", help="the weight of each row")
    add("--labels", action="store_true", help="read a target of numerals, such as 0101, as labels")
    add("--skip-blanks", action="store_true", help="leave out rows of numbers that have a blank cell")
    add = parser.add_argument_group("results").add_argument
    add("--json", action="store_true", help="print one JSON object, with every number in full")
    add("-o", "--output", metavar="MODEL.json", help="save the model")
    add("--predictions", metavar="FILE", help="write the table with the model's predictions added")
    add("--all", action="store_true", help="list every optimal model")
    add("--limit", type=int, default=100, metavar="N", help="the most models that --all lists (default: 100)")
    add("--importance", action="store_true", help="show the least loss without each feature")
    add_model_options(parser)
    labels.add_arguments(parser)
    add_table_options(parser)


def run(args: argparse.Namespace) -> int:
    _check_options(args)
    named = [*args.features, *args.ignore, *filter(None, [args.weights])]
    table = open_table(args.data, args, args.target).including(named)
    if args.predictions:
        check_output(args.predictions, table=table)
    is_absent = args.y_taxonomy and not table.has(args.target[0]) and len(args.target) == 1
    targets = args.target if is_absent else _named(table, args.target)
    features = _features(table, targets, args)
    module = labels if _has_labels(table, targets, features, args) else numbers
    model, training = module.fit(args, table, features, targets)
    model = replace(model, weights_name=args.weights)
    if args.output and model.interrupted and os.path.exists(args.output):
        note(f"{args.output} is left as it was")
    elif args.output:
        save(model, args.output)
    above = [f"lines above the header: {table.left_out:,}"] if table.left_out else []
    asked = {"predictions": bool(args.predictions), "accept": args.accept, "seed": args.seed}
    report = model.summarise(training._replace(left_out=[*above, *training.left_out], **asked))
    if model.interrupted:
        note("interrupted; this is the best fit so far")
        print_report(report, args.json)
        return INTERRUPTED
    report.notes += [f"warning: {caution}" for caution in model.cautions()]
    if args.predictions:
        write_report(args.predictions, table, model, report)
    try:
        numbers.add_extras(report, model, training, args)
    finally:  # After Ctrl-C too.
        print_report(report, args.json)
    return 0


def _check_options(args: argparse.Namespace) -> None:
    if args.p is not None:
        check_prime(args.p)
    if args.limit < 1:
        raise ValueError(f"--limit must be at least 1, got {args.limit}")
    if "-" in (args.output, args.predictions):
        raise ValueError("the summary goes to standard output, so -o and --predictions need a file's name")
    if args.output and os.path.realpath(args.output) == os.path.realpath(args.predictions or os.curdir):
        raise ValueError("-o and --predictions name the same file")
    sources = [args.data, args.y_taxonomy, *args.x_taxonomy, *(x.partition("=")[2] for x in args.x_taxonomy)]
    check_output(args.output, *sources, kind="model")
    check_output(args.predictions, *sources)


def _named(table: Table, given: list[str]) -> list[str]:
    """Return columns as the table spells them. ``a,b`` is two names, unless one column is called that."""
    names = [part for name in given for part in ([name] if table.has(name) else name.split(","))]
    return list(dict.fromkeys(table.names[table.find(name)] for name in names))


def _features(table: Table, targets: list[str], args: argparse.Namespace) -> list[str]:
    reserved = dict.fromkeys(targets, "the target")
    if args.weights is not None:
        if (weights := table.names[table.find(args.weights)]) in targets:
            raise ValueError(f"{quoted(weights)} cannot be both the target and the weights")
        reserved[weights] = "the weights"
    chosen, ignored = _named(table, args.features), set(_named(table, args.ignore))
    if clash := next((name for name in chosen if name in reserved), None):
        raise ValueError(f"{quoted(clash)} cannot be both a feature and {reserved[clash]}")
    if not chosen:
        if "" in table.names:
            note(f"column {table.names.index('') + 1} has no name, so it is not used")
        if added := added_columns(table, reserved):
            note(f"not using the columns that an earlier run added: {', '.join(added)}")
        chosen = _named(table, [name for name in table.names if name and name not in (*reserved, *added)])
    if not (features := [name for name in chosen if name not in ignored]):
        raise ValueError(f"{table.source} has no column left to predict {quoted(targets[0])} from")
    return features


def _has_labels(table: Table, targets: list[str], features: list[str], args: argparse.Namespace) -> bool:
    """Tell a fit on labels from one on numbers."""
    asks_numbers = bool(args.p or args.loss or args.degree) or args.model not in (None, "van-der-put")
    return labels.are_asked(args) or any(target_is_labels(table, y, features, asks_numbers) for y in targets)
