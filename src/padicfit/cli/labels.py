"""``padicfit fit`` and ``predict`` on a target of labels. Every fit imports this, so the models load late."""

import argparse
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from padicfit.arithmetic.exact import quoted
from padicfit.cli.columns import blank_rows, feature_columns, naming_cells
from padicfit.cli.main import note, show
from padicfit.cli.options import MODEL_FLAGS, check_output
from padicfit.cli.output import write_back
from padicfit.io.table import Key, Table
from padicfit.io.writing import spread

# The module of each kind has the functions ``fit``, ``inputs``, ``added_columns`` and ``report``.
_MODULES = {"taxonomy_classifier": "classifying", "taxonomy_regressor": "label_rules"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("labels")
    group.add_argument(
        "--y-taxonomy",
        metavar="FILE",
        help="the whole list of targets, with titles; or how to read the target: codes, outline, paths, "
        "names, or a separator such as /",
    )
    group.add_argument(
        "--x-taxonomy",
        action="append",
        default=[],
        metavar="[COLUMN=]FILE",
        help="the same for the inputs, or for one, where text and numbers are readings too",
    )
    add_confidence_option(group)
    group.add_argument("--no-carry-over", action="store_true", help="fit rules that do not follow names")


def add_confidence_option(parser: Any) -> None:
    """Add ``--min-confidence``."""
    parser.add_argument(
        "--min-confidence",
        type=float,
        metavar="SHARE",
        help="make the classifier back off to the deepest ancestor that is this sure, such as 0.9",
    )


def with_confidence(model: Any, args: argparse.Namespace) -> Any:
    """Apply ``--min-confidence`` to a saved model."""
    if args.min_confidence is None:
        return model
    if model.kind != "taxonomy_classifier":
        raise ValueError("--min-confidence needs the classifier, which is the default model for labels")
    return model.with_confidence(args.min_confidence)


def wants_labels(args: argparse.Namespace) -> bool:
    """Tell whether an option says that the target is labels."""
    return bool(
        args.labels or args.x_taxonomy or args.y_taxonomy or args.no_carry_over or args.min_confidence
    )


def predicts_labels(model: Any) -> bool:
    """Tell a model of labels from the others."""
    return model.kind in _MODULES


def fit(args: argparse.Namespace, table: Table, features: list[str], target: str) -> None:
    """Fit the rows that have a target, write what is asked for, and report."""
    if (blank := table.blanks(target)).all():
        raise ValueError(f"{table.source}: the column {quoted(target)} is blank in every row")
    known = table.take(~blank) if blank.any() else table
    flags = [getattr(args, key) for key in MODEL_FLAGS if key not in ("p", "base")]
    wants_rules = args.model or args.no_carry_over or any(flag is not None for flag in flags)
    module = _module("taxonomy_regressor" if wants_rules else "taxonomy_classifier")
    weights = None if args.weights is None else known.numbers(args.weights)
    with naming_cells(known, sample_weight=[args.weights]), naming_labels(known, features, features, target):
        model, held_out = module.fit(
            args, known, features, target, weights, *_taxonomies(args, table, features)
        )
    model = with_confidence(model.named(features, [target]), args)
    if args.output:
        model.save(args.output)
    if args.predictions:
        write_back(args.predictions, table, predict(model, table), [*features, target])
    waiting = table.take(blank & ~blank_rows(table, features, every=True))
    with naming_labels(waiting, features, features):
        fields, lines, facts = module.report(model, held_out, waiting)
    if args.json:
        counts = {"rows": len(known), "blank_targets": int(blank.sum()), "lines_above_header": table.left_out}
        print(
            json.dumps(
                {"target": target, "held_out": held_out and vars(held_out)} | fields | counts, indent=2
            )
        )
    else:
        facts += [
            f"rows: {len(known):,}"
            + f" fitted, {blank.sum():,} left out for a blank {target}" * bool(blank.any())
        ]
        facts += [f"lines above the header: {table.left_out:,}"] * bool(table.left_out)
        show(*_held_out_lines(held_out), "", *lines, *[""] * bool(lines), *facts)
    if blank.any() and not args.predictions:
        note("to fill in the rows with a blank target, add --predictions FILE")


def predict(model: Any, table: Table) -> dict[str, Any]:
    """Return the columns to add: the prediction, and how sure it is and why."""
    columns = feature_columns(model, table)
    if not (filled := ~blank_rows(table, columns, every=True)).any():
        raise ValueError(f"no row of {table.source} has an input")
    if not filled.all():
        note(f"rows with no input, and so no prediction: {len(table) - filled.sum():,}")
    rows = table if filled.all() else table.take(filled)
    with naming_labels(rows, model.features.names, columns):
        added = _module(model.kind).added_columns(model, inputs(model, rows, columns))
    return {name: spread(column, filled) for name, column in added.items()}


def inputs(model: Any, table: Table, columns: Sequence[Key]) -> Any:
    """Return these columns as the X of a fitted model of labels."""
    return _module(model.kind).inputs(model, table, columns)


def scores_table(heading: str, rows: dict[str, tuple[float, float, list[float]]]) -> list[str]:
    """Lay out the loss, the accuracy and the accuracy by level of each way to predict."""
    from padicfit.cli.summary import aligned

    depth = max(len(levels) for _, _, levels in rows.values())
    shown = range(min(depth, 8) if depth > 1 else 0)
    cells = [
        [name, f"{loss:.4f}", f"{right:.1%}", *(f"{levels[k]:.1%}" for k in shown)]
        for name, (loss, right, levels) in rows.items()
    ]
    return aligned([[heading, "loss", "exact", *(f"level {k + 1}" for k in shown)], *cells])


@contextmanager
def naming_labels(
    table: Table, names: Sequence[str], columns: Sequence[Key], target: Key | None = None
) -> Iterator[None]:
    """Name a bad label by its line and column in the file. The model knows the columns by these names."""
    from padicfit.taxonomy.labels import CellError

    try:
        yield
    except CellError as error:
        places = {f"X, column {name!r}": column for name, column in zip(names, columns, strict=True)}
        places |= {f"X, column {j}": column for j, column in enumerate(columns)} | {"X": columns[0]}
        raise ValueError(
            f"{table.place(error.row, places.get(error.column, target))}: {error.problem}"
        ) from None


def _module(kind: str) -> Any:
    return import_module(f"padicfit.cli.{_MODULES[kind]}")


def _held_out_lines(found: Any) -> list[str]:
    if found is None:
        return [
            "No rows were held out, so nothing here says how good the predictions are; see padicfit evaluate."
        ]
    rows = {
        "this model": (found.loss, found.accuracy, found.accuracy_by_level),
        "a constant": (found.constant_loss, found.constant_accuracy, found.constant_accuracy_by_level),
    }
    caution = ["So few rows give only a rough estimate."] * (found.rows < 100)
    return scores_table(f"On {found.rows:,} held-out rows", rows) + caution


def _taxonomies(args: argparse.Namespace, table: Table, features: list[str]) -> tuple[list[Any], Any]:
    """Return the taxonomy or the reading that is given for each input, and that for the target."""
    from padicfit.cli.taxonomy_options import taxonomy_or_reading

    files: dict[str, str | None] = dict.fromkeys(features)
    for option in args.x_taxonomy:
        column, _, file = option.partition("=")
        if not (file and table.has(column)):
            files = {name: chosen or option for name, chosen in files.items()}
        elif (name := table.names[table.find(column)]) in features:
            files[name] = file
        else:
            raise ValueError(f"--x-taxonomy names {quoted(column)}, which is not an input")
    sources = [file for file in {*files.values(), args.y_taxonomy} if file]
    for output in (args.output, args.predictions):
        check_output(output, *sources)
    opened = {
        file: file if file in ("text", "numbers") else taxonomy_or_reading(file, args.encoding)
        for file in sorted(sources)
    }
    return [opened.get(file or "") for file in files.values()], opened.get(args.y_taxonomy)
