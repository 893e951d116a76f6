"""``padicfit fit``: a table goes in, and the model of least loss comes out."""

import argparse
import json
import os
from itertools import islice
from typing import Any

from padicfit.arithmetic.exact import quoted
from padicfit.arithmetic.primes import check_prime
from padicfit.base.model_file import save
from padicfit.base.options import fit_model
from padicfit.base.search import SearchOptions
from padicfit.cli import labels
from padicfit.cli.columns import naming_cells
from padicfit.cli.main import INTERRUPTED, note, show
from padicfit.cli.options import add_model_options, add_table_options, check_output, model_options, open_table
from padicfit.cli.predict import write_predictions
from padicfit.cli.summary import Report
from padicfit.io.table import Table
from padicfit.linear.importance import feature_importance


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", metavar="DATA", help="a CSV, TSV, xlsx or Parquet table; - for standard input"
    )
    add = parser.add_argument_group("columns").add_argument
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "COLUMN"}
    add("-t", "--target", action="append", required=True, metavar="COLUMN", help="the column to predict")
    add("--features", **several, help="the inputs (default: every other column)")
    add("--ignore", **several, help="columns that are not inputs")
    add("--weights", metavar="COLUMN", help="the weight of each row")
    add("--labels", action="store_true", help="read numerals too, such as 0101, as labels")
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
    table = open_table(args.data, args, args.target)
    targets = _named(table, args.target)
    features = _features(table, targets, args)
    if _has_labels(table, features, targets, args):
        for flag, given in (("--all", args.all), ("--importance", args.importance)):
            if given:
                raise ValueError(f"{flag} needs columns of numbers, not of labels")
        if len(targets) > 1:
            raise ValueError("a fit on labels takes one --target")
        labels.fit(args, table, features, targets[0])
        return 0
    return _fit_numbers(table, features, targets, args)


def _check_options(args: argparse.Namespace) -> None:
    if args.p is not None:
        check_prime(args.p)
    if args.limit < 1:
        raise ValueError(f"--limit must be at least 1, got {args.limit}")
    if "-" in (args.output, args.predictions):
        raise ValueError("the summary goes to standard output, so -o and --predictions need a file's name")
    if (
        args.output
        and args.predictions
        and os.path.realpath(args.output) == os.path.realpath(args.predictions)
    ):
        raise ValueError("-o and --predictions name the same file")
    check_output(args.output, args.data)
    check_output(args.predictions, args.data)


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
        chosen = _named(table, [name for name in table.names if name and name not in reserved])
    if not (features := [name for name in chosen if name not in ignored]):
        raise ValueError(f"{table.source} has no column left to predict {quoted(targets[0])} from")
    return features


def _has_labels(table: Table, features: list[str], targets: list[str], args: argparse.Namespace) -> bool:
    """Tell a fit on labels from one on numbers, and refuse a table that could be a slip of either."""
    if args.labels or labels.wants_labels(args):
        return True
    used = [*features, *targets]
    if not (worded := [name for name in used if not table.is_numeric(name)]):
        return False
    if set(worded).isdisjoint(targets) and len(worded) < len(features):  # Probably notes beside numbers.
        _refuse_words(table, worded[0], "Leave the column out with --ignore or --features")
    for name in used:
        if name not in worded:
            _refuse_words(table, name, "Most of the column is numbers, so correct the cell")
    return True


def _refuse_words(table: Table, column: str, advice: str) -> None:
    if (row := table.first_word(column)) is not None:
        raise ValueError(
            f"{table.place(row, column)}: {quoted(table.text(column)[row])} is not a number. {advice}, "
            "or read all columns as labels with --labels"
        )


def _fit_numbers(table: Table, features: list[str], targets: list[str], args: argparse.Namespace) -> int:
    try:
        X = table.matrix(features)
        y = table.numbers(targets[0]) if len(targets) == 1 else table.matrix(targets)
    except ValueError as error:
        hint = " (if the cells are codes, use --labels)" * (args.p is None and "not a number" in str(error))
        raise ValueError(f"{error}{hint}") from None
    weights = None if args.weights is None else table.numbers(args.weights)
    needs_prime = (
        args.loss != "count" or args.integral or args.precision or args.model == "mahler" or args.basis
    )
    if args.p is None and needs_prime:
        raise ValueError("columns of numbers need a prime, such as -p 2; if they are codes, use --labels")
    options = model_options(args)
    if len(targets) > 1 and options.kind != "mahler":
        raise ValueError("only --model mahler takes several targets")
    if (args.all or args.importance) and not isinstance(options, SearchOptions):
        raise ValueError("--all and --importance need a linear, polynomial or Mahler model")
    with naming_cells(table, X=features, y=targets, sample_weight=[args.weights]):
        model, status = fit_model(options, X, y, weights).named(features, targets), 0
    try:
        model.announce()
    except KeyboardInterrupt:
        note("interrupted; this is the best fit so far")
        status = INTERRUPTED
    if args.output and status and os.path.exists(args.output):
        note(f"{args.output} is left as it was")
    elif args.output:
        save(model, args.output)
    report = Report(model, X, y)
    try:
        if args.all and not status:
            _list_optima(report, args.limit)
        if args.importance and not status:
            report.importance = feature_importance(model, X, y, weights, scheduler=args.scheduler)
    except KeyboardInterrupt:
        note("interrupted after the fit")
        status = INTERRUPTED
    if args.predictions and not status:
        write_predictions(args.predictions, args, model, table)
    if args.json:
        print(json.dumps(report.fields(), indent=2))
    else:
        show(*report.lines())
    return status


def _list_optima(report: Report, limit: int) -> None:
    """Gather optima one by one, so that those found before Ctrl-C are still reported."""
    report.optima = []
    try:
        optima = report.model.optima()
        for optimum in islice(optima, limit):
            report.optima.append(optimum)
        report.optima_complete = next(optima, None) is None
        if not report.optima_complete:
            report.optima_note = "there are more; raise --limit to see them"
    except ValueError as error:
        report.optima_note = str(error)
