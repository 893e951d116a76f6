"""``padicfit fit``: a table goes in, and the model of least loss comes out."""

import argparse
import os
from collections import Counter
from typing import Any

from padicfit.arithmetic.exact import quoted
from padicfit.arithmetic.primes import check_prime
from padicfit.cli import labels, numbers
from padicfit.cli.columns import worded_columns
from padicfit.cli.main import note
from padicfit.cli.options import add_model_options, add_table_options, check_output, open_table
from padicfit.cli.output import added_columns
from padicfit.io.numerals import is_date, looks_numeric
from padicfit.io.table import Table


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
    targets = _named(table, args.target)
    features = _features(table, targets, args)
    worded = worded_columns(table, features)
    if not _has_labels(table, targets, features, worded, args):
        omitted = [] if args.features else worded  # Remarks and dates.
        remark = f"columns that are not numbers: {', '.join(map(quoted, omitted))}"
        return numbers.fit(
            args, table, [n for n in features if n not in omitted], targets, [remark] * bool(omitted)
        )
    for flag, given in (("--all", args.all), ("--importance", args.importance)):
        if given:
            raise ValueError(f"{flag} needs columns of numbers, not of labels")
    if len(targets) > 1:
        raise ValueError("a fit on labels takes one --target")
    labels.fit(args, table, features, targets[0])
    return 0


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
        if added := added_columns(table, reserved):
            note(f"not using the columns that an earlier run added: {', '.join(added)}")
        chosen = _named(table, [name for name in table.names if name and name not in (*reserved, *added)])
    if not (features := [name for name in chosen if name not in ignored]):
        raise ValueError(f"{table.source} has no column left to predict {quoted(targets[0])} from")
    return features


def _has_labels(
    table: Table, targets: list[str], features: list[str], worded: list[str], args: argparse.Namespace
) -> bool:
    """Tell a fit on labels from one on numbers."""
    if labels.wants_labels(args) or not all(map(table.is_numeric, targets)):
        return True
    if worded == features:
        _refuse_typo(table, targets[0])
        return True
    if args.p or args.loss or args.degree or args.model not in (None, "van-der-put"):
        return False
    if all(is_date(cell) for name in worded for cell in table.labels(name)[0][:20] if cell):
        return False
    widths = Counter(map(len, filter(None, table.text(targets[0]))))  # Unlike amounts, codes have one width.
    return max(widths.values(), default=0) > 0.9 * widths.total()


def _refuse_typo(table: Table, column: str) -> None:
    """Refuse a word or two among numbers. More of them are codes, such as V01 beside 250."""
    cells = table.text(column)
    if 0 < len(words := {cell for cell in set(cells) if cell and not looks_numeric(cell)}) <= 2:
        row = min(map(cells.index, words))
        raise ValueError(
            f"{table.place(row, column)}: {quoted(cells[row])} is not a number. Most of the column is "
            "numbers, so correct the cell, or read all columns as labels with --labels"
        )
