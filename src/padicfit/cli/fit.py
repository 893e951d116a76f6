"""``padicfit fit``: a table goes in, and the model of least loss comes out."""

import argparse
import os
from dataclasses import replace
from difflib import get_close_matches
from itertools import islice

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import check_prime, quoted
from padicfit.base.fit import Fit
from padicfit.base.inputs import blank_rows, has_decimals, naming_cells
from padicfit.base.model_file import save
from padicfit.base.options import Options, fit_model, options_class
from padicfit.base.report import Report, Training, aligned, counted, loss_fields, loss_text, proof_text
from padicfit.cli import options as shared
from padicfit.cli.main import INTERRUPTED, note
from padicfit.cli.options import PREDICTION_OPTIONS, SEARCH_OPTIONS, given_options, model_options, share
from padicfit.cli.output import added_columns, check_output, print_report, write_report
from padicfit.columns.guess import target_is_labels, worded_columns
from padicfit.io.table import Table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a CSV, xlsx or Parquet table; - for standard input")
    group = parser.add_argument_group("columns")
    add = group.add_argument
    add("-t", "--target", action="append", required=True, metavar="COLUMN", help="the column to predict")
    add_column_options(group)
    add("--labels", action="store_true", help="read a target of numerals, such as 0101, as labels")
    add("--skip-blanks", action="store_true", help="leave out rows of numbers that have a blank cell")
    add = parser.add_argument_group("results").add_argument
    add("--json", action="store_true", help="print one JSON object, with every number in full")
    add("-o", "--output", metavar="MODEL.json", help="save the model")
    add("--predictions", metavar="FILE", help="write the table with the model's predictions added")
    add("--all", action="store_true", help="list every optimal model")
    add("--limit", type=int, default=100, metavar="N", help="the most models that --all lists (default: 100)")
    add("--importance", action="store_true", help="show the least loss without each feature")
    shared.add_model_options(parser)
    group = parser.add_argument_group("labels")
    add = group.add_argument
    readings = "codes, outline, paths, names, or a separator such as /"
    add("--y-taxonomy", metavar="FILE", help=f"the list of all targets; or how to read them: {readings}")
    about = "the same for the inputs, or for one, where text and numbers are readings too"
    add("--x-taxonomy", action="append", default=[], metavar="[COLUMN=]FILE", help=about)
    add("--unlisted", choices=("keep", "blank"), help="codes that the list lacks become classes, or blanks")
    add("--accept", type=share, metavar="SHARE", help="mark the blanks that need no check at this accuracy")
    shared.add_prediction_options(group)
    add("--no-carry-over", action="store_true", help="fit rules that do not follow names")
    shared.add_table_options(parser)


def add_column_options(parser: argparse._ActionsContainer) -> None:
    """Add the options that ``chosen_features`` reads."""
    for flag, about in (("--features", "the inputs (default: all others)"), ("--ignore", "not inputs")):
        parser.add_argument(flag, nargs="+", action="extend", default=[], metavar="COLUMN", help=about)
    parser.add_argument("--weights", metavar="COLUMN", help="the weight of each row")


def run(args: argparse.Namespace) -> int:
    _check_options(args)
    named = [*args.features, *args.ignore, *filter(None, [args.weights])]
    table = shared.open_table(args.data, args, args.target).including([*named, *",".join(named).split(",")])
    sources = [args.data, args.y_taxonomy, *args.x_taxonomy, *(x.partition("=")[2] for x in args.x_taxonomy)]
    check_output(args.output, *sources, kind="model")
    check_output(args.predictions, args.output, *sources, table=table)
    model, training = _fitted(args, table)
    report = model.summarise(training)
    if args.p and (least := report.fields.get("p", args.p)) != args.p:
        raise ValueError(f"p={args.p} is too small for these labels; try -p {least}, or leave -p out")
    if args.output and model.interrupted and os.path.exists(args.output):
        note(f"{args.output} is left as it was")
    elif args.output:
        save(model, args.output)
    if model.interrupted:
        note("interrupted; this is the best fit so far")
        print_report(report, args.json)
        return INTERRUPTED
    report.notes += [f"warning: {caution}" for caution in model.cautions()]
    if args.predictions:
        write_report(args.predictions, table, model, report)
    try:
        if args.all:
            _add_optima(report, model, args.limit)
        if args.importance:
            _add_importance(report, model, training, args.scheduler)
    finally:  # After Ctrl-C too.
        print_report(report, args.json)
    return 0


def _fitted(args: argparse.Namespace, table: Table) -> tuple[Fit, Training]:
    """Choose the columns, the model and the rows, and fit."""
    is_absent = args.y_taxonomy and _is_new(table, args.target[0])
    targets = args.target if is_absent else _named(table, args.target)
    features = chosen_features(table, targets, args)
    left_out = [f"lines above the header: {table.left_out:,}"] if table.left_out else []
    are_labels = _has_labels(table, targets, features, args)
    if are_labels:
        coded = np.zeros(len(table), bool) if is_absent else ~table.blanks(targets[0])
        options, kept = _label_options(args, table, features, coded)
    else:
        if not args.features and (worded := worded_columns(table, features)):  # Remarks and dates.
            features = [name for name in features if name not in worded]
            left_out.append(f"columns that are not numbers: {', '.join(map(quoted, worded))}")
        options, kept = _number_options(args, table, [*features, *targets, *filter(None, [args.weights])])
        coded = kept
        if not kept.all():
            left_out.append(f"rows with a blank cell: {(~kept).sum():,}")
    if len(targets) > 1 and not options.several_targets:
        raise ValueError("only --model mahler takes several targets, which must be numbers")
    if (args.all or args.importance) and not options.has_terms:
        raise ValueError("--all and --importance need a linear, polynomial or Mahler model of numbers")
    rows = table.take(kept)
    weights = None
    if args.weights is not None:  # A row with a blank target teaches nothing, and so needs no weight.
        given = table.take(coded).numbers(args.weights)
        weights = np.ones(len(rows), given.dtype)
        weights[coded[kept]] = given
    y = None if is_absent else rows.select(targets)
    with naming_cells(rows, X=features, y=targets, sample_weight=[args.weights]):
        model = fit_model(options, rows.select(features), y, weights).named(features, targets)
    if is_absent:
        note(f"{table.source} has no column {quoted(targets[0])}, so every row is coded from the list alone")
    if are_labels and not (coded.all() or args.predictions):
        note("to fill in the rows with a blank target, add --predictions FILE")
    in_decimals = not are_labels and has_decimals(rows.select(targets))
    training = Training(table, kept, weights, bool(args.predictions), args.accept, args.seed, left_out)
    return replace(model, weights_name=args.weights, decimal_target=in_decimals), training


def _is_new(table: Table, name: str) -> bool:
    """Tell a target that the table lacks from a misspelling of one of its half-filled columns."""
    unfinished = [own.casefold() for j, own in enumerate(table.names) if table.blanks(j).any()]
    return not (table.has(name) or get_close_matches(name.casefold()[:100], unfinished, cutoff=0.75))


def _check_options(args: argparse.Namespace) -> None:
    if args.p is not None:
        check_prime(args.p)
    if args.limit < 1:
        raise ValueError(f"--limit must be at least 1, got {args.limit}")
    if "-" in (args.output, args.predictions):
        raise ValueError("the summary goes to standard output, so -o and --predictions need a file's name")


def _named(table: Table, given: list[str]) -> list[str]:
    """Return columns as the table spells them. ``a,b`` is two names, unless one column is called that."""
    names = [part for name in given for part in ([name] if table.has(name) else name.split(","))]
    return list(dict.fromkeys(table.names[table.find(name)] for name in names))


def chosen_features(table: Table, targets: list[str], args: argparse.Namespace) -> list[str]:
    """Return the inputs that ``--features`` and ``--ignore`` leave."""
    weights = _named(table, [args.weights]) if args.weights else []
    if set(weights) & set(targets):
        raise ValueError(f"{quoted(weights[0])} cannot be both the target and the weights")
    chosen = _named(table, args.features)
    if clashes := [name for name in chosen if name in (*targets, *weights)]:
        raise ValueError(f"{quoted(clashes[0])} cannot be both a feature and the target or the weights")
    if not chosen:
        if "" in table.names:
            note(f"column {table.names.index('') + 1} has no name, so it is not used")
        if added := [name for name in added_columns(table, targets) if name not in (*targets, *weights)]:
            note(f"not using the columns that an earlier run added: {', '.join(added)}")
        chosen = _named(table, [name for name in table.names if name not in ("", *targets, *weights, *added)])
    ignored = set(_named(table, args.ignore))
    if ignored.issuperset(chosen):
        raise ValueError(f"{table.source} has no column left to predict {quoted(targets[0])} from")
    return [name for name in chosen if name not in ignored]


def _has_labels(table: Table, targets: list[str], features: list[str], args: argparse.Namespace) -> bool:
    """Tell a fit on labels from one on numbers."""
    if args.labels or args.x_taxonomy or args.no_carry_over:
        return True
    if given_options(args, (*PREDICTION_OPTIONS, "y_taxonomy", "unlisted", "accept")):
        return True
    asks_numbers = bool(args.p or args.loss or args.degree) or args.model not in (None, "van-der-put")
    return any(target_is_labels(table, target, features, asks_numbers) for target in targets)


def _number_options(args: argparse.Namespace, table: Table, columns: list[str]) -> tuple[Options, Array]:
    """Return a model of numbers, and a mask of the rows that have no blank in the columns that it uses."""
    blank = blank_rows(table, columns)
    if blank.all():
        raise ValueError(f"every row of {table.source} has a blank in one of {columns}")
    if blank.any() and not args.skip_blanks:
        row = int(blank.argmax())
        column = next(column for column in columns if table.blanks(column)[row])
        raise ValueError(
            f"{table.place(row, column)}: the cell has no value. Fill it in, or leave out the rows with "
            f"a blank cell ({blank.sum():,} of {len(table):,}) with --skip-blanks"
        )
    options = model_options(args)
    if options.needs_prime and args.p is None:
        table.take(~blank).scaled(list(columns))  # A typo is the likelier fault, so it is named first.
        raise ValueError(
            "columns of numbers need a prime, such as -p 2, or --loss count for an exact formula (which "
            "padicfit audit finds by itself); if they are codes, use --labels"
        )
    return options, ~blank


def _label_options(
    args: argparse.Namespace, table: Table, features: list[str], coded: Array
) -> tuple[Options, Array]:
    """Return the classifier, which takes every row; or, if an option asks, rules for the ``coded`` rows."""
    taxonomies = _taxonomies(args, table, features)
    wants_rules = args.model or args.no_carry_over or given_options(args, SEARCH_OPTIONS)
    if not coded.any() and (wants_rules or isinstance(taxonomies["y_taxonomy"], str | None)):
        raise ValueError(
            f"{table.source}: the column {quoted(_named(table, args.target)[0])} is blank in every row; "
            "the classifier can code it from a list alone, given as --y-taxonomy FILE"
        )
    if not wants_rules:
        return model_options(args, "taxonomy_classifier", **taxonomies), np.ones(len(table), bool)
    if args.accept is not None:
        raise ValueError("--accept needs the classifier, the default model for labels")
    inner = model_options(args, "van-der-put", base=2)
    return options_class("taxonomy_regressor")(inner, carry_over=not args.no_carry_over, **taxonomies), coded


def _taxonomies(args: argparse.Namespace, table: Table, features: list[str]) -> dict[str, object]:
    """Return ``x_taxonomy`` and ``y_taxonomy``: the taxonomy or the reading that each column is given."""
    from padicfit.cli.taxonomy_options import taxonomy_or_reading  # A fit on numbers need not load it.

    files: dict[str, str | None] = dict.fromkeys(features)
    for option in args.x_taxonomy:
        column, _, file = option.partition("=")
        if not (file and table.has(column)):
            files = {name: chosen or option for name, chosen in files.items()}
        elif (name := table.names[table.find(column)]) in features:
            files[name] = file
        else:
            raise ValueError(f"--x-taxonomy names {quoted(column)}, which is not an input")
    opened: dict[str | None, object] = {
        file: file if file in ("text", "numbers") else taxonomy_or_reading(file, args)
        for file in sorted(filter(None, {*files.values(), args.y_taxonomy}))
    }
    inputs = list(map(opened.get, files.values())) if args.x_taxonomy else None
    return {"x_taxonomy": inputs, "y_taxonomy": opened.get(args.y_taxonomy)}


def _add_optima(report: Report, model: Fit, limit: int) -> None:
    """Gather optima one by one, so that those found before Ctrl-C are still reported."""
    found: list[Report] = []
    reason = "the list was interrupted"  # Why the list is not complete.
    try:
        optima = model.optimal_formulas()
        found += islice(optima, limit)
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


def _add_importance(report: Report, model: Fit, training: Training, scheduler: str | None) -> None:
    from padicfit.linear.importance import feature_importance  # It is slow to load.

    rows = model.answers(training.table.take(training.rows))
    found = feature_importance(model, rows.X, rows.true, training.weights, scheduler=scheduler)
    losses = [(name, loss_text(least.loss), proof_text(least)) for name, least in found.items()]
    report.lines += ["", *aligned([("without", "least loss", ""), *losses])]
    report.fields["importance"] = {name: loss_fields(least) for name, least in found.items()}
