"""The words of a table, for ``padicfit evaluate``."""

import argparse

from padicfit.cli.options import table_options
from padicfit.inflection import tables

usable_examples = tables.WordTable.examples


def read_words(path: str, args: argparse.Namespace) -> tables.WordTable:
    """Read examples."""
    given = {"form": args.form_column} if args.form_column else {}
    return tables.WordTable(tables.read_words(path, given, **table_options(args)), given)
