"""``padicfit encode``: labels to p-adic codes, or a taxonomy's whole codebook."""

import argparse
import os

from padicfit.cli.main import note
from padicfit.cli.output import check_output
from padicfit.cli.taxonomy_options import add_taxonomy_arguments, chosen_taxonomy, convert
from padicfit.columns.labels import Style
from padicfit.io.writing import write_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_taxonomy_arguments(parser, "LABEL", "a path such as 'A > B', an id or a name (default: every node)")
    parser.add_argument("--save", metavar="CODEBOOK.json", help="save the codebook, to use as a TAXONOMY")


def run(args: argparse.Namespace) -> None:
    check_output(args.save, args.taxonomy, args.data, kind="model")
    if args.save and args.output and os.path.realpath(args.save) == os.path.realpath(args.output):
        raise ValueError("-o and --save name the same file")
    taxonomy = chosen_taxonomy(args)
    if args.save:
        taxonomy.save(args.save)
    if args.data or args.values:
        convert(args, taxonomy.encode, ["label", "code"])
    elif args.output or not args.save:
        columns = {"code": taxonomy.codes, "id": taxonomy.ids, "path": taxonomy.paths()}
        given = {name: cells for name, cells in columns.items() if cells is not None}
        write_table(args.output, list(given), list(given.values()))
    if not args.values:
        style = Style(taxonomy.form, taxonomy.codebook.nodes.separator)
        reading = style.describe(taxonomy.codebook).partition(", ")[0]
        note(f"{len(taxonomy):,} nodes, depth {taxonomy.height}, p = {taxonomy.p}, read as {reading}")
        if taxonomy.codebook.columns_note:
            note(taxonomy.codebook.columns_note)
