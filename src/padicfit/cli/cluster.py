"""``padicfit cluster``: roll the categories in one column of a table up into a few groups."""

import argparse

from padicfit.arithmetic.exact import quoted
from padicfit.base.inputs import naming_cells
from padicfit.base.model_file import save
from padicfit.base.options import fit_model
from padicfit.base.report import Training
from padicfit.cli.main import note
from padicfit.cli.options import add_table_options, given_options, number, open_table
from padicfit.cli.output import check_output, print_report, write_report
from padicfit.cli.taxonomy_options import taxonomy_or_reading
from padicfit.columns.guess import are_dates
from padicfit.kmedoids.fit import KMedoidsOptions
from padicfit.taxonomy.labels import reading_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="a table; - for standard input")
    add("-c", "--column", help="the codes, paths or numbers to cluster; optional if there is one column")
    add("-k", "--clusters", type=int, default=8, metavar="K", help="the number of groups (default: 8)")
    add("--weights", metavar="COLUMN", help="the weight of each row, such as a count")
    add("--taxonomy", metavar="FILE", help="or 'wordnet'; or codes, outline, paths, names, or a separator")
    add("-p", "--prime", dest="p", type=number, help="read the column as p-adic numbers, and not as labels")
    add("--base", type=number, help="values that share v levels are BASE**-v apart (default: p, or 2)")
    add("--json", action="store_true", help="print the result as JSON")
    about = "write the table with each row's group or, to a .json file, the model; may be repeated"
    add("-o", "--output", "--predictions", action="append", default=[], metavar="FILE", help=about)
    add_table_options(parser)


def run(args: argparse.Namespace) -> None:
    models = [path for path in args.output if path.lower().endswith(".json")]
    tables = [path for path in args.output if path not in models]
    for path in models:
        check_output(path, args.data, args.taxonomy, kind="model")
    table = open_table(args.data, args, list(filter(None, [args.column, args.weights])))
    for path in tables:
        check_output(path, args.data, args.taxonomy, table=table)
    others = [name for j, name in enumerate(table.names) if not args.weights or j != table.find(args.weights)]
    if not args.column and len(others) != 1:
        names = quoted(", ".join(table.names), 200)
        raise ValueError(f"say which column to cluster, with --column; {table.source} has {names}")
    column = table.names[table.find(args.column)] if args.column else others[0]
    if not (filled := ~table.blanks(column)).any():
        raise ValueError(f"{table.source}: the column {quoted(column)} is blank in every row")
    rows, are_labels = table.take(filled), args.p is None or args.taxonomy
    taxonomy = taxonomy_or_reading(args.taxonomy, args) if args.taxonomy else None
    if are_labels and not args.taxonomy:  # Here numerals are labels too.
        labels = rows.labels(column)[0]
        taxonomy = "names" if are_dates(labels) else reading_of(labels)
        if taxonomy == "names":
            note(f"{quoted(column)} shows no hierarchy; --taxonomy gives it one, and -p reads numbers")
    X = rows.text(column) if are_labels else rows.numbers(column)
    weights = rows.numbers(args.weights) if args.weights else None
    options = KMedoidsOptions(n_clusters=args.clusters, base=args.base, taxonomy=taxonomy)
    with naming_cells(rows, X=[column], sample_weight=[args.weights]):
        model = fit_model(options, X, weights, **given_options(args, ["p"])).named([column])
    report = model.summarise(Training(table, filled, weights, predictions=bool(tables)))
    for path in models:
        save(model, path)
    for path in tables:
        write_report(path, table, model, report)
    if "-" not in tables:
        print_report(report, args.json)
