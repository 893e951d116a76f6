"""``padicfit predict``: a table goes in, and comes out with the model's predictions added."""

import argparse
from dataclasses import replace

from padicfit.cli.main import note
from padicfit.cli.options import add_prediction_options, add_table_options, open_model, table_options
from padicfit.cli.output import check_output, write_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL.json", help="a saved model")
    add("data", metavar="DATA", help="a table with the model's columns; - for standard input")
    add("-o", "--output", metavar="FILE", help=".csv, .tsv, .xlsx or .parquet (default: print CSV)")
    add("--bare", action="store_true", help="leave out the input columns")
    add_prediction_options(parser.add_argument_group("for the classifier"))
    add_table_options(parser)


def run(args: argparse.Namespace) -> None:
    model = open_model(args.model, args)
    table = replace(model, target_names=None).read_table(args.data, **table_options(args))
    check_output(args.output, args.model, args.data, table=None if args.bare else table)
    report = model.annotate(table)
    for text in report.notes:
        note(text)
    write_report(args.output, table, model, report, args.bare)
