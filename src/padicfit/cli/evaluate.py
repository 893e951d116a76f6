"""``padicfit evaluate``: score a saved model on a table that has the answers."""

import argparse
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import number_text, quoted
from padicfit.arithmetic.expansions import needed_by
from padicfit.arithmetic.valuation import INFINITE
from padicfit.base.model_file import load_fit
from padicfit.base.scoring import as_score, mean_cost, residual_valuations
from padicfit.cli import labels
from padicfit.cli.columns import blank_rows, feature_columns, naming_cells, numeric_inputs
from padicfit.cli.main import note, show
from padicfit.cli.options import add_table_options, open_table
from padicfit.cli.summary import aligned, loss_text
from padicfit.io.table import Table
from padicfit.metrics import Comparison

_THRESHOLDS = (0.5, 0.8, 0.9, 0.95)

Scores = tuple[dict[str, Any], list[str]]  # As JSON values, and as lines.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL.json", help="a saved model")
    add("data", metavar="DATA", help="a table with the inputs and the target; - for standard input")
    add("-t", "--target", metavar="COLUMN", help="the target's column (default: the one that was fitted)")
    add(
        "--inputs", metavar="TABLE", help="take the inputs that DATA lacks from this table, by shared columns"
    )
    add("--json", action="store_true", help="print one JSON object")
    labels.add_confidence_option(parser)
    add_table_options(parser)


def run(args: argparse.Namespace) -> None:
    model = labels.with_confidence(load_fit(args.model), args)
    if model.kind == "taxonomy":
        raise ValueError(f"{args.model} is a codebook, not a model")
    if model.kind in ("inflector", "kmedoids"):
        fields, lines = (_of_words if model.kind == "inflector" else _of_groups)(model, args)
    else:
        with answered_rows(model, args) as (X, y):
            fields, lines = (_of_labels if labels.predicts_labels(model) else _of_numbers)(model, X, y)
    if args.json:
        print(json.dumps({"model": model.kind} | fields, indent=2))
    else:
        show(*lines)


@contextmanager
def answered_rows(model: Any, args: argparse.Namespace) -> Iterator[tuple[Any, Array]]:
    """Give X and y for the rows of ``args.data`` that have a target, and name any bad cell among them."""
    targets = [args.target] if args.target else list(model.target_names or ())
    table = open_table(args.data, args, [*(model.features.given_names or ()), *targets])
    if "inputs" in args:
        table = _with_inputs(table, model.features.given_names or (), args)
    if not targets:
        if model.features.given_names:  # A model saved from Python: the target is the one other column.
            used = feature_columns(model, table)
            targets = [name for j, name in enumerate(table.names) if j not in used]
        if len(targets) != 1:
            raise ValueError("the model does not name its target; give the column with --target")
    wanted = list(map(table.find, targets))
    if (blank := blank_rows(table, wanted)).all():
        raise ValueError(f"no row of {table.source} has a target")
    if blank.any():
        note(f"rows left out for a blank target: {blank.sum():,}")
        table = table.take(~blank)
    others = [j for j in range(len(table.names)) if j not in wanted]
    by_position = not model.features.given_names and len(others) == model.n_features_in_
    features = others if by_position and not table.has("x0") else feature_columns(model, table)
    if (blank := blank_rows(table, features, every=labels.predicts_labels(model))).any():
        if blank.all():
            raise ValueError(f"no row of {table.source} has both its inputs and a target")
        note(f"rows left out for a blank input: {blank.sum():,}")
        table = table.take(~blank)
    if labels.predicts_labels(model):
        with labels.naming_labels(table, model.features.names, features, wanted[0]):
            yield labels.inputs(model, table, features), np.array(table.text(wanted[0]), object)
    else:
        with naming_cells(table, X=features, y=wanted, y_true=wanted):
            X = numeric_inputs(table, features, model.options).exact()
            with needed_by(model.options):
                y = table.matrix(wanted)
            yield X, y


def _with_inputs(table: Table, names: Sequence[str], args: argparse.Namespace) -> Table:
    """Add the inputs that a table of answers lacks, from the rows of ``--inputs`` that share its others."""
    shared, missing = ([name for name in names if table.has(name) == flag] for flag in (True, False))
    if not (shared and missing):
        return table
    if not args.inputs:
        raise ValueError(
            f"{table.source} has no column {quoted(missing[0])}; to look it up by {quoted(shared[0])} in "
            "another table, give --inputs TABLE"
        )
    other = open_table(args.inputs, args, names)
    known = {key: row for row, key in enumerate(zip(*map(other.text, shared), strict=True))}
    rows = [known.get(key, -1) for key in zip(*map(table.text, shared), strict=True)]
    if -1 in rows:
        raise ValueError(f"{table.place(rows.index(-1), shared[0])}: {other.source} has no such row")
    added = [other.take(np.array(rows)).columns[other.find(name)] for name in missing]
    return replace(table, names=[*table.names, *missing], columns=[*table.columns, *added])


def _of_labels(model: Any, X: Any, y: Array) -> Scores:
    is_classifier = model.kind == "taxonomy_classifier"
    found = model.judge(X, 1) if is_classifier else None
    rows = Comparison.of(y, model.labels(found.nodes) if found else model.predict(X), model.y_taxonomy_)
    scores = {"this model": rows}

    # Of the targets that one input is mapped to, any is a right answer.
    numbers: dict[Any, int] = {}
    cells = zip(*X.values(), strict=True) if is_classifier else map(tuple, X)
    source = np.array([numbers.setdefault(row, len(numbers)) for row in cells])
    if len(set(zip(source.tolist(), y.tolist(), strict=True))) > len(numbers):
        order = np.lexsort((-rows.shared, ~rows.same, source))
        nearest = order[np.diff(source[order], prepend=-1) > 0]
        scores["by input, to its nearest target"] = Comparison(*(part[nearest] for part in rows))
    figures = {
        name: (float(part.loss(2)), float(part.accuracy()), list(map(float, part.accuracy_by_level())))
        for name, part in scores.items()
    }
    own, *by_input = (
        dict(zip(("loss", "accuracy", "accuracy_by_level"), x, strict=True)) for x in figures.values()
    )
    fields = {"rows": len(y), **own, "by_input": by_input[0] if by_input else None}
    lines = labels.scores_table(f"On {len(y):,} rows", figures)
    if found:
        fields["seen"] = seen = int(found.seen.sum())
        if seen:
            warning = (
                f"Rows with an input that the model learnt from, which flatter it: {seen:,} of {len(y):,}"
            )
            lines += ["", warning]
        right = rows.shared >= np.append(model.encoder.targets.tree.depths, 1)[found.nodes]
        right = right if model.options.min_confidence else rows.same
        accepted = [(least, sure) for least in _THRESHOLDS if (sure := found.confidence >= least).any()]
        table = [(least, sure.mean(), right[sure].mean()) for least, sure in accepted]
        fields["by_confidence"] = [
            dict(zip(("at_least", "share", "right"), row, strict=True)) for row in table
        ]
        shown = [(least, f"{share:.1%}", f"{good:.1%}") for least, share, good in table]
        lines += ["", *aligned([("confidence at least", "rows", "right"), *shown])] * bool(shown)
    return fields, lines


def _of_numbers(model: Any, X: Array, y: Array) -> Scores:
    predicted = model.predict(X)
    levels = residual_valuations(model.options, predicted, y[:, 0] if predicted.ndim == 1 else y)
    loss = mean_cost(model.options, levels)
    right = int((levels.reshape(len(y), -1) == INFINITE).all(axis=1).sum())
    fields = {
        "rows": len(y),
        "loss": abs(as_score(loss)),
        "exact_loss": number_text(loss),
        "accuracy": right / len(y),
    }
    return fields, [_count_line(right, len(y)), f"mean loss: {loss_text(loss)}"]


def _of_words(model: Any, args: argparse.Namespace) -> Scores:
    from padicfit.cli.word_tables import read_words, usable_examples

    named = {"form_column": args.target, "language": None}
    options = argparse.Namespace(
        **vars(args), **named, lemma_column=None, tags_column=None, language_column=None
    )
    examples = [
        example for part in usable_examples(read_words(args.data, options)).values() for example in part
    ]
    forms = model.predict([(example.lemma, example.tags) for example in examples])
    right, rows = sum(example.form == form for example, form in zip(examples, forms, strict=True)), len(forms)
    return {"rows": rows, "loss": 1 - right / rows, "accuracy": right / rows}, [_count_line(right, rows)]


def _of_groups(model: Any, args: argparse.Namespace) -> Scores:
    """Score a clustering, in which each row's medoid stands for the row."""
    table = open_table(args.data, args, model.features.given_names or ())
    (column,) = feature_columns(model, table)
    table = table.take(~table.blanks(column))
    with naming_cells(table, X=[column]):
        X = table.text(column) if model.codebook else table.numbers(column)
        loss, medoids = abs(model.score(X)), model.medoids_[model.predict(X)]
    right = int((Comparison.of(X, medoids, model.codebook).same if model.codebook else medoids == X).sum())
    fields = {"rows": len(X), "loss": loss, "accuracy": right / len(X)}
    return fields, [_count_line(right, len(X)), f"mean distance to the medoid: {loss:.4g}"]


def _count_line(right: int, rows: int) -> str:
    return f"exactly right: {right:,} of {rows:,} rows ({right / rows:.1%})"
