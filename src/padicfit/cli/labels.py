"""``padicfit fit`` on a target of labels. Every fit imports this, so the models load late."""

import argparse

import numpy as np

from padicfit.arithmetic.exact import quoted
from padicfit.base.fit import Fit
from padicfit.base.options import fit_model, model_of
from padicfit.base.report import Training
from padicfit.base.tables import naming_cells
from padicfit.cli.main import note
from padicfit.cli.options import (
    PREDICTION_OPTIONS,
    SEARCH_OPTIONS,
    add_prediction_options,
    given_options,
    model_options,
    share,
)
from padicfit.cli.taxonomy_options import taxonomy_or_reading
from padicfit.io.table import Table
from padicfit.taxonomy.tree import Taxonomy


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("labels")
    add = group.add_argument
    readings = "codes, outline, paths, names, or a separator such as /"
    add("--y-taxonomy", metavar="FILE", help=f"the list of all targets; or how to read them: {readings}")
    about = "the same for the inputs, or for one, where text and numbers are readings too"
    add("--x-taxonomy", action="append", default=[], metavar="[COLUMN=]FILE", help=about)
    add("--unlisted", choices=("keep", "blank"), help="codes that the list lacks become classes, or blanks")
    add("--accept", type=share, metavar="SHARE", help="mark the blanks that need no check at this accuracy")
    add_prediction_options(group)
    add("--no-carry-over", action="store_true", help="fit rules that do not follow names")


def are_asked(args: argparse.Namespace) -> bool:
    """Tell whether an option says that the target is labels."""
    given = given_options(args, (*PREDICTION_OPTIONS, "y_taxonomy", "unlisted", "accept"))
    return bool(given or args.labels or args.x_taxonomy or args.no_carry_over)


def fit(
    args: argparse.Namespace, table: Table, features: list[str], targets: list[str]
) -> tuple[Fit, Training]:
    """Fit the classifier to the whole table or, if an option asks, rules to the rows that have a target."""
    if args.all or args.importance:
        raise ValueError("--all and --importance need columns of numbers, not of labels")
    if len(targets) > 1:
        raise ValueError("a fit on labels takes one --target")
    (target,), taxonomies = targets, _taxonomies(args, table, features)
    wants_rules = args.model or args.no_carry_over or given_options(args, SEARCH_OPTIONS)
    if wants_rules or not isinstance(taxonomies["y_taxonomy"], Taxonomy):
        if table.blanks(target).all():
            raise ValueError(
                f"{table.source}: the column {quoted(target)} is blank in every row; the classifier can "
                "code it from a list alone, given as --y-taxonomy FILE"
            )
    elif not table.has(target):
        note(f"{table.source} has no column {quoted(target)}, so every row is coded from the list alone")
    coded = ~table.blanks(target) if table.has(target) else np.zeros(len(table), bool)
    if wants_rules:
        if args.accept is not None:
            raise ValueError("--accept needs the classifier, the default model for labels")
        inner, kept = model_options(args, "van-der-put", base=2), coded
        rules = model_of("taxonomy_regressor")
        options = rules.options(inner, carry_over=not args.no_carry_over, **taxonomies)
    else:
        options, kept = model_options(args, "taxonomy_classifier", **taxonomies), np.ones(len(table), bool)

    rows, weights = table.take(kept), None
    if args.weights is not None:  # A row with a blank target teaches nothing, and so needs no weight.
        given = table.take(coded).numbers(args.weights)
        weights = np.ones(len(rows), given.dtype)
        weights[coded[kept]] = given
    y = rows.select(targets) if table.has(target) else None
    with naming_cells(rows, X=features, y=targets, sample_weight=[args.weights]):
        model = fit_model(options, rows.select(features), y, weights).named(features, targets)
    if wants_rules and args.p not in (None, model.p_):
        raise ValueError(f"p={args.p} is too small for these labels; try -p {model.p_}, or leave -p out")
    if not (coded.all() or args.predictions):
        note("to fill in the rows with a blank target, add --predictions FILE")
    return model, Training(table, kept, weights)


def _taxonomies(args: argparse.Namespace, table: Table, features: list[str]) -> dict[str, object]:
    """Return ``x_taxonomy`` and ``y_taxonomy``: the taxonomy or the reading that each column is given."""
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
        file: file if file in ("text", "numbers") else taxonomy_or_reading(file, args.encoding)
        for file in sorted(filter(None, {*files.values(), args.y_taxonomy}))
    }
    inputs = list(map(opened.get, files.values())) if args.x_taxonomy else None
    return {"x_taxonomy": inputs, "y_taxonomy": opened.get(args.y_taxonomy)}
