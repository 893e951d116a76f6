"""What ``encode`` and ``decode`` share: opening a taxonomy, and converting values or columns of a table."""

import argparse
import os
from collections.abc import Callable
from typing import Any

from padicfit.base.inputs import naming_cells
from padicfit.cli.main import note, show
from padicfit.cli.options import add_table_options, given_options, number, open_table, table_options
from padicfit.cli.output import check_output
from padicfit.columns.cells import picked
from padicfit.io.column import value_text
from padicfit.io.table import Table
from padicfit.io.writing import write_table
from padicfit.taxonomy.labels import for_each, is_reading
from padicfit.taxonomy.tree import Taxonomy


def add_taxonomy_arguments(parser: argparse.ArgumentParser, value: str, explanation: str) -> None:
    """Add the taxonomy, how to read it, and the values to convert."""
    add = parser.add_argument
    add("taxonomy", metavar="TAXONOMY", help="a file, a saved codebook, or 'wordnet' (or its folder)")
    # With nargs="*", argparse would miss the values that come after an option.
    add("values", nargs="+", default=[], metavar=value, help=explanation).required = False
    add("--data", metavar="TABLE", help="convert the columns of a table; - for standard input")
    add("--columns", nargs="+", default=[], metavar="COLUMN", help="of --data (default: all)")
    add("-o", "--output", metavar="FILE", help=".csv, .tsv, .xlsx or .parquet (default: print)")
    add = parser.add_argument_group("reading the taxonomy").add_argument
    add("--id", metavar="COLUMN", help="each node's id or prefix code")
    add("--parent", metavar="COLUMN", help="its parent's id")
    add("--name", metavar="COLUMN", help="its name, or its whole path")
    add("--ranks", nargs="+", metavar="COLUMN", help="one column for each rank, from the root down")
    formats = "paths, codes, outline, names, a separator, json, turtle, xml, newick, obo or ncbi"
    add("--format", help=f"{formats} (default: found from the file)")
    add("--tree", type=int, metavar="N", help="which of several Newick trees, from 1")
    add("-p", "--prime", dest="p", type=number, help="default: the smallest safe prime")
    add_table_options(parser)


def open_taxonomy(source: str, p: int | None = None, **options: Any) -> Taxonomy:
    """Read a taxonomy, and say how many nodes lost a parent."""
    if source.casefold() == "wordnet" and not os.path.exists(source):
        return Taxonomy.wordnet(p=p)
    if any(os.path.exists(os.path.join(source, name)) for name in ("data.noun", "dict")):
        return Taxonomy.wordnet(source, p=p)
    taxonomy = Taxonomy.read(source, p=p, **options)
    if count := taxonomy.several_parents:
        note(f"nodes with several parents: {count:,}; each keeps its longest path, then the first by name")
    return taxonomy


def taxonomy_or_reading(text: str, args: argparse.Namespace) -> Taxonomy | str:
    """Open a taxonomy, unless the text only says how to read a column, as ``codes`` and ``/`` do."""
    if is_reading(text) and text != "." and not os.path.isfile(text):
        return text
    return _beside_table(text, args)


def _beside_table(source: str, args: argparse.Namespace, **options: Any) -> Taxonomy:
    """Open a taxonomy that goes with a table. It gets the table's encoding or sheet only if it asks."""
    try:
        return open_taxonomy(source, **options)
    except ValueError as error:
        asked = given_options(args, [name for name in ("encoding", "sheet") if f"--{name}" in str(error)])
        if not asked:
            raise
    return open_taxonomy(source, **options | asked)


def chosen_taxonomy(args: argparse.Namespace) -> Taxonomy:
    """Check the arguments, and open the taxonomy that they describe."""
    if args.data and args.values:
        raise ValueError("give values or --data, not both")
    if args.columns and not args.data:
        raise ValueError("--columns needs --data")
    check_output(args.output, args.taxonomy, args.data)
    options = {name: getattr(args, name) for name in ("id", "parent", "name", "ranks", "format", "tree", "p")}
    if args.data:  # The options for a table then describe that one.
        return _beside_table(args.taxonomy, args, **options)
    return open_taxonomy(args.taxonomy, **options, **table_options(args))


def convert(args: argparse.Namespace, function: Callable[[str], object], names: list[str]) -> None:
    """Print each value converted, or the table with its columns converted. Blank cells stay blank."""
    if args.data:
        table = open_table(args.data, args, args.columns)
        check_output(args.output, table=table)
        chosen = set(map(table.find, args.columns)) or range(len(table.names))
        columns = [_converted(table, j, function) if j in chosen else c for j, c in enumerate(table.columns)]
        write_table(args.output, [*table.index, *table.names], [*table.index.values(), *columns], like=table)
    elif args.output:
        write_table(args.output, names, [args.values, list(map(function, args.values))])
    else:
        show(*(value_text(function(value)) for value in args.values))


def _converted(table: Table, column: int, function: Callable[[str], object]) -> list[object]:
    labels, position = table.labels(column)
    with naming_cells(table):
        results = for_each(lambda label: function(label) if label else None, labels, position, "X", column)
    return picked(results, position)
