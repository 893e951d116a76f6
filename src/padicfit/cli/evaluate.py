"""``padicfit evaluate``: score a saved model on a table that has the answers."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from padicfit.arithmetic.exact import quoted
from padicfit.base.report import Report
from padicfit.cli.options import add_prediction_options, add_table_options, open_model, open_table
from padicfit.cli.output import print_report
from padicfit.io.table import Table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL.json", help="a saved model")
    add("data", metavar="DATA", help="a table with the inputs and the target; - for standard input")
    add("-t", "--target", metavar="COLUMN", help="the target's column (default: the one that was fitted)")
    add("--inputs", metavar="TABLE", help="take the inputs that DATA lacks from here, by shared columns")
    add("--json", action="store_true", help="print one JSON object")
    add_prediction_options(parser.add_argument_group("for the classifier"))
    add_table_options(parser)


def run(args: argparse.Namespace) -> None:
    model = open_model(args.model, args)
    if model.kind == "inflector":  # Lists of words have a reader of their own, since many have no header.
        report = _of_words(model, args)
    else:
        names = model.features.given_names or ()
        table = open_table(args.data, args, [*names, *(model.target_names or ())])
        report = model.evaluate(_with_inputs(table, names, args))
    report.fields = {"model": model.kind} | report.fields
    print_report(report, args.json)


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


def _of_words(model: Any, args: argparse.Namespace) -> Report:
    from padicfit.cli.word_tables import read_words, usable_examples

    unnamed = dict.fromkeys(("language", "lemma_column", "tags_column", "language_column"))
    words = read_words(args.data, argparse.Namespace(**vars(args), **unnamed, form_column=args.target))
    examples = [example for part in usable_examples(words).values() for example in part]
    forms = model.predict([(example.lemma, example.tags) for example in examples])
    right = sum(example.form == form for example, form in zip(examples, forms, strict=True))
    return Report.of_accuracy(right, len(forms), 1 - right / len(forms))
