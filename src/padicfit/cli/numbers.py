"""``padicfit fit`` on columns of numbers."""

import argparse
from dataclasses import replace
from itertools import islice

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import quoted
from padicfit.arithmetic.expansions import digits_needed
from padicfit.base.coefficients import CoefficientFit
from padicfit.base.fit import Fit
from padicfit.base.options import fit_model
from padicfit.base.report import Report, Training, aligned, counted, loss_fields, loss_text, proof_text
from padicfit.base.search import SearchOptions, depends_on_prime
from padicfit.base.tables import blank_rows, has_decimals, naming_cells
from padicfit.cli.options import model_options
from padicfit.columns.guess import worded_columns
from padicfit.io.table import Table


def fit(
    args: argparse.Namespace, table: Table, features: list[str], targets: list[str]
) -> tuple[Fit, Training]:
    """Fit the complete rows of the columns that hold numbers."""
    options, left_out = model_options(args), []
    if not args.features and (worded := worded_columns(table, features)):  # Remarks and dates.
        features = [name for name in features if name not in worded]
        left_out.append(f"columns that are not numbers: {', '.join(map(quoted, worded))}")
    complete = _complete_rows(table, [*features, *targets, *filter(None, [args.weights])], args.skip_blanks)
    if not complete.all():
        left_out.append(f"rows with a blank cell: {(~complete).sum():,}")
    rows = table.take(complete)
    y = rows.scaled(targets[0] if len(targets) == 1 else list(targets), digits_needed(options))
    if args.p is None and depends_on_prime(options):
        rows.scaled(list(features))  # A typo is the likelier fault, so it is named first.
        raise ValueError("columns of numbers need a prime, such as -p 2; if they are codes, use --labels")
    if len(targets) > 1 and args.model != "mahler" and not args.basis:
        raise ValueError("only --model mahler takes several targets")
    if (args.all or args.importance) and not isinstance(options, SearchOptions):
        raise ValueError("--all and --importance need a linear, polynomial or Mahler model")
    weights = None if args.weights is None else rows.numbers(args.weights)
    with naming_cells(rows, X=features, y=targets, sample_weight=[args.weights]):
        model = fit_model(options, rows.select(features), y, weights).named(features, targets)
    training = Training(table, complete, weights, left_out=left_out)
    return replace(model, decimal_target=has_decimals(rows.select(targets))), training


def add_extras(report: Report, model: Fit, training: Training, args: argparse.Namespace) -> None:
    """Add what ``--all`` and ``--importance`` ask for."""
    if args.all and isinstance(model, CoefficientFit):
        _add_optima(report, model, args.limit)
    if args.importance:
        from padicfit.linear.importance import losses_without  # It is slow to load.

        answers = model.answers(training.table.take(training.rows))
        found = losses_without(model, answers.X, answers.true, training.weights, None, args.scheduler)
        rows = [(name, loss_text(least.loss), proof_text(least)) for name, least in found.items()]
        report.lines += ["", *aligned([("without", "least loss", ""), *rows])]
        report.fields["importance"] = {name: loss_fields(least) for name, least in found.items()}


def _complete_rows(table: Table, columns: list[str], skip: bool) -> Array:
    """Mask the rows that have no blank in these columns, if the others may be skipped."""
    if (blank := blank_rows(table, columns)).all():
        names = ", ".join(map(quoted, columns))
        raise ValueError(f"every row of {table.source} has a blank in one of {names}")
    if blank.any() and not skip:
        row = int(blank.argmax())
        column = next(column for column in columns if table.blanks(column)[row])
        raise ValueError(
            f"{table.place(row, column)}: the cell has no value. Fill it in, or leave out the rows with "
            f"a blank cell ({blank.sum():,} of {len(table):,}) with --skip-blanks"
        )
    return ~blank


def _add_optima(report: Report, model: CoefficientFit, limit: int) -> None:
    """Gather optima one by one, so that those found before Ctrl-C are still reported."""
    found, reason = [], "the list was interrupted"  # Why the list is not complete.
    try:
        optima = model.optima()
        for coef, intercept in islice(optima, limit):
            found.append(replace(model, coef_=coef, intercept_=intercept, problem=None).formula())
        reason = "there are more; raise --limit to see them" if next(optima, None) else ""
    except ValueError as error:
        reason = str(error)
    finally:
        report.fields |= {"optima": [optimum.fields for optimum in found], "optima_complete": not reason}
        heading = f"{counted(len(found), 'optimal model')} {f'({reason})' if reason else 'in all'}:"
        report.lines += ["", heading if found else f"The optima are not listed: {reason}"]
        report.lines += [f"  {line}" for optimum in found for line in optimum.lines]
        if reason:
            report.fields["optima_note"] = reason
