"""``padicfit predict``: a table goes in, and comes out with the model's predictions added."""

import argparse
from importlib import import_module

from padicfit.base.model_file import load_fit
from padicfit.cli import labels
from padicfit.cli.options import add_table_options, check_output, open_table
from padicfit.cli.output import write_back

_OTHER_COMMANDS = {
    "taxonomy": "is a codebook, not a model; use it with padicfit encode or decode",
    "inflector": "is a model of word inflection; apply it with padicfit inflect",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL.json", help="a saved model")
    parser.add_argument("data", metavar="DATA", help="a table with the model's columns; - for standard input")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help=".csv, .tsv, .xlsx or .parquet (default: print CSV)"
    )
    parser.add_argument("--bare", action="store_true", help="leave out the input columns")
    labels.add_confidence_option(parser)
    add_table_options(parser)


def run(args: argparse.Namespace) -> None:
    check_output(args.output, args.model, args.data)
    model = labels.with_confidence(load_fit(args.model), args)
    if model.kind in _OTHER_COMMANDS:
        raise ValueError(f"{args.model} {_OTHER_COMMANDS[model.kind]}")
    table = open_table(args.data, args, model.features.given_names or ())
    module = (
        "labels" if labels.predicts_labels(model) else "cluster" if model.kind == "kmedoids" else "numbers"
    )
    added = import_module(f"padicfit.cli.{module}").predict(model, table)
    write_back(args.output, table, added, [*model.features.names, *(model.target_names or ())], args.bare)
