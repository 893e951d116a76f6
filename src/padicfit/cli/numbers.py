"""``padicfit fit`` and ``predict`` on columns of numbers."""

import argparse
import json
import os
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from padicfit.arithmetic.arrays import Array, narrowed
from padicfit.arithmetic.exact import quoted
from padicfit.arithmetic.expansions import needed_by
from padicfit.arithmetic.scaled import Scaled, over_one_denominator
from padicfit.arithmetic.valuation import difference, residues
from padicfit.base.options import fit_model
from padicfit.base.search import SearchOptions
from padicfit.cli.columns import blank_rows, feature_columns, naming_cells, numeric_inputs
from padicfit.cli.main import INTERRUPTED, note, show
from padicfit.cli.options import model_options
from padicfit.cli.output import write_back
from padicfit.cli.summary import Report
from padicfit.io.table import Table
from padicfit.io.writing import spread
from padicfit.linear.fit import LinearFit


def fit(
    args: argparse.Namespace, table: Table, features: list[str], targets: list[str], omitted: list[str]
) -> int:
    """Fit, write what is asked for, and report, with a line for each thing that was ``omitted``."""
    rows = _complete_rows(table, [*features, *targets, *filter(None, [args.weights])], args.skip_blanks)
    if len(rows) < len(table):
        omitted = [*omitted, f"rows with a blank cell: {len(table) - len(rows):,}"]
    if table.left_out:
        omitted = [f"lines above the header: {table.left_out:,}", *omitted]
    options = model_options(args)
    X = numeric_inputs(rows, features, options)
    with needed_by(options):
        y = rows.scaled(targets[0] if len(targets) == 1 else list(targets))
    weights = None if args.weights is None else rows.numbers(args.weights)
    _check_options(options, args, len(targets))
    with naming_cells(rows, X=features, y=targets, sample_weight=[args.weights]):
        model = fit_model(options, X, y, weights).named(features, targets)
    model = replace(model, decimal_target=y.denominator > 1)
    report, status = Report(model, X, y, omitted), 0
    if args.output and model.interrupted and os.path.exists(args.output):
        note(f"{args.output} is left as it was")
    elif args.output:
        model.save(args.output)
    try:
        model.announce()
        if args.all:
            _list_optima(report, args.limit)
        if args.importance:
            from padicfit.linear.importance import feature_importance  # It is slow to load.

            report.importance = feature_importance(model, X, y, weights, scheduler=args.scheduler)
    except KeyboardInterrupt:
        note("interrupted; this is the best fit so far" if model.interrupted else "interrupted after the fit")
        status = INTERRUPTED
    if args.predictions and not status:
        write_back(args.predictions, table, predict(model, table, targets), [*features, *targets])
    if args.json:
        print(json.dumps(report.fields(), indent=2))
    else:
        show(*report.lines())
    return status


def predict(model: Any, table: Table, targets: list[str] | None = None) -> dict[str, Any]:
    """Return the columns to add: the predictions and, given the targets, which rows fit and how far off."""
    features = feature_columns(model, table)
    filled = ~blank_rows(table, features)
    if not filled.all():
        note(f"rows with a blank input, and so no prediction: {len(table) - filled.sum():,}")
    count = len(np.atleast_2d(getattr(model, "coef_", 0)))
    ends = (
        [f"_{name}" for name in model.target_names or [f"y{j}" for j in range(count)]] if count > 1 else [""]
    )
    rows, values = table.take(filled), Scaled(np.empty((0, count), np.int64))
    X = numeric_inputs(rows, features, model.options)
    with naming_cells(rows, X=features):
        if len(rows):
            found = model.predict_scaled(X) if isinstance(model, LinearFit) else Scaled(model.predict(X))
            values = Scaled(narrowed(found.numerators).reshape(-1, count), found.denominator)

    def columns(name: str, numbers: Scaled, rows: Array) -> dict[str, Any]:
        shown = numbers if model.decimal_target or X.denominator > 1 else numbers.exact()
        return {name + end: spread(shown[:, k], rows) for k, end in enumerate(ends)}

    added = columns("prediction", values, filled)
    if targets is None:
        return added
    known = filled & ~blank_rows(table, targets)
    with needed_by(model.options):
        given = table.take(known).scaled(list(targets))
    (y, predicted), denominator = over_one_denominator([given, values[known[filled]]])
    errors = Scaled(difference(y, predicted), denominator)
    if precision := getattr(model.options, "precision", None):
        errors = Scaled(residues(errors.exact(), model.options.p**precision))
    fits = spread(np.where((errors.numerators != 0).any(axis=1), "no", "yes"), known)
    return added | {"fits": fits} | columns("residual", errors, known)


def _check_options(options: Any, args: argparse.Namespace, targets: int) -> None:
    counts_rows = args.loss == "count" and not (args.integral or args.precision or options.kind == "mahler")
    if args.p is None and not counts_rows:
        raise ValueError("columns of numbers need a prime, such as -p 2; if they are codes, use --labels")
    if targets > 1 and options.kind != "mahler":
        raise ValueError("only --model mahler takes several targets")
    if (args.all or args.importance) and not isinstance(options, SearchOptions):
        raise ValueError("--all and --importance need a linear, polynomial or Mahler model")


def _complete_rows(table: Table, columns: list[Any], skip: bool) -> Table:
    """Return the rows that have no blank in these columns, if the others may be skipped."""
    if not (blank := blank_rows(table, columns)).any():
        return table
    if blank.all():
        raise ValueError(
            f"every row of {table.source} has a blank in one of {', '.join(map(quoted, columns))}"
        )
    if skip:
        return table.take(~blank)
    row = int(blank.argmax())
    column = next(column for column in columns if table.blanks(column)[row])
    raise ValueError(
        f"{table.place(row, column)}: the cell has no value. Fill it in, or leave out the rows with "
        f"a blank cell ({blank.sum():,} of {len(table):,}) with --skip-blanks"
    )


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
