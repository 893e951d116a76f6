"""``padicfit decode``: p-adic codes back to labels."""

import argparse
from functools import partial

from padicfit.cli.taxonomy_options import add_taxonomy_arguments, chosen_taxonomy, convert
from padicfit.columns.cells import text_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_taxonomy_arguments(parser, "CODE", "an integer, or with --nearest any exact number")
    add = parser.add_argument
    add("--nearest", action="store_true", help="for a number that is no node, its deepest valid ancestor")
    add("--form", choices=("path", "id", "name"), help="default: as the taxonomy writes its nodes")


def run(args: argparse.Namespace) -> None:
    if not (args.values or args.data):
        raise ValueError("give some codes, or a table of them with --data")
    taxonomy = chosen_taxonomy(args)
    form = "text" if args.form == "path" else args.form
    decode = partial(taxonomy.decode, nearest=args.nearest, form=form)
    convert(args, lambda code: text_of(decode(code)), ["code", "label"])
