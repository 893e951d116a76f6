"""``padicfit cluster``: roll the categories in one column of a table up into a few groups."""

import argparse
import json
from fractions import Fraction
from typing import Any

import numpy as np

from padicfit.arithmetic.arrays import Array, objects
from padicfit.arithmetic.display import approximate_text
from padicfit.arithmetic.exact import exact, number_text, quoted
from padicfit.cli.columns import feature_columns, naming_cells
from padicfit.cli.main import note, show
from padicfit.cli.options import add_table_options, check_output, number, open_table
from padicfit.cli.output import write_back
from padicfit.cli.summary import aligned, loss_fields, loss_text, proof_text
from padicfit.cli.taxonomy_options import taxonomy_or_reading
from padicfit.io.table import Table
from padicfit.io.writing import cell_texts
from padicfit.kmedoids.fit import KMedoidsFit, fit_kmedoids
from padicfit.taxonomy.columns import reading_of

_MOST_GROUPS = 100  # In the summary.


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
    add(
        "-o",
        "--output",
        "--predictions",
        action="append",
        default=[],
        metavar="FILE",
        help="write the table with each row's group or, to a .json file, the model; may be repeated",
    )
    add_table_options(parser)


def run(args: argparse.Namespace) -> None:
    for path in args.output:
        check_output(path, args.data, args.taxonomy)
    table = open_table(args.data, args, list(filter(None, [args.column, args.weights])))
    column = _column(args, table)
    if (blank := table.blanks(column)).all():
        raise ValueError(f"{table.source}: the column {quoted(column)} is blank in every row")
    known = table.take(~blank) if blank.any() else table
    X: Any = known.numbers(column) if args.p is not None and not args.taxonomy else known.text(column)
    reading = reading_of(X) if args.p is None and not args.taxonomy else None
    taxonomy = taxonomy_or_reading(args.taxonomy, args.encoding) if args.taxonomy else reading
    weights = known.numbers(args.weights) if args.weights else np.ones(len(known), np.int64)
    options = {"p": 2 if args.p is None else args.p, "n_clusters": args.clusters, "base": args.base}
    with naming_cells(known, X=[column], sample_weight=[args.weights]):
        model = fit_kmedoids(X, weights, taxonomy=taxonomy, **options).named([column])
    if reading == "names":
        note(f"{quoted(column)} shows no hierarchy; --taxonomy gives it one, and -p reads numbers")
    for path in args.output:
        if path.lower().endswith(".json"):
            model.save(path)
        else:
            write_back(path, table, _added(model, model.labels_, blank), [column])
    if "-" not in args.output:
        fields = _fields(model, known, weights) | {"blank_rows": int(blank.sum())}
        print(json.dumps(fields, indent=2)) if args.json else show(*_summary(model, fields))


def predict(model: KMedoidsFit, table: Table) -> dict[str, Any]:
    """Return the columns that a saved model adds to a table."""
    (column,) = feature_columns(model, table)
    known, groups = table.take(~(blank := table.blanks(column))), np.zeros(0, np.int64)
    if len(known):
        with naming_cells(known, X=[column]):
            groups = model.predict(known.text(column) if model.codebook else known.numbers(column))
    return _added(model, groups, blank)


def _column(args: argparse.Namespace, table: Table) -> str:
    if args.column:
        return table.names[table.find(args.column)]
    others = [name for j, name in enumerate(table.names) if not args.weights or j != table.find(args.weights)]
    if len(others) != 1:
        names = quoted(", ".join(table.names), 200)
        raise ValueError(f"say which column to cluster, with --column; {table.source} has {names}")
    return others[0]


def _added(model: KMedoidsFit, groups: Array, blank: Array) -> dict[str, Any]:
    position = np.full(len(blank), -1)
    position[~blank] = groups
    columns = {
        "group": range(len(model.points)),
        "group_branch": model.branches_,
        "group_medoid": model.medoids_,
    }
    return {name: objects([*cells, None])[position] for name, cells in columns.items()}


def _fields(model: KMedoidsFit, table: Table, weights: Array) -> dict[str, Any]:
    column, count = model.features.names[0], len(model.points)
    cells = table.labels(column)[1] if model.codebook else table.numbers(column)
    categories = np.bincount(model.labels_[np.unique(cells, return_index=True)[1]])
    totals = np.zeros(count, object)
    np.add.at(totals, model.labels_, weights.astype(object))
    facts = {
        "group": range(count),
        "branch": model.branches_,
        "medoid": cell_texts(model.medoids_.tolist()),
        "categories": categories.tolist(),
        "rows": np.bincount(model.labels_).tolist(),
        "weight": map(number_text, totals),
    }
    reading = (
        model.style.describe(model.codebook)
        if model.codebook and model.style
        else f"{model.options.p}-adic numbers"
    )
    return {
        "model": model.kind,
        "column": column,
        "read_as": reading,
        "base": number_text(model.options.base or model.options.p),
        "groups": [dict(zip(facts, group, strict=True)) for group in zip(*facts.values(), strict=True)],
        **loss_fields(model.certificate),
        "losses": list(map(number_text, model.losses_)),
        "rows": len(table),
    }


def _summary(model: KMedoidsFit, fields: dict[str, Any]) -> list[str]:
    groups = fields["groups"]
    total, categories = (
        sum(Fraction(exact(group["weight"])) for group in groups),
        sum(group["categories"] for group in groups),
    )
    rows = [
        (
            group["group"],
            f"{float(exact(group['weight']) / total):6.1%}",
            f"{group['categories']:10,}",
            group["branch"],
            group["medoid"],
        )
        for group in groups[:_MOST_GROUPS]
    ]
    mean, single = (approximate_text(loss / total) for loss in (model.loss_, model.losses_[0]))
    blanks = f", and {fields['blank_rows']:,} blank that have no group" * (fields["blank_rows"] > 0)
    facts = [
        ("loss", f"{loss_text(model.loss_)} at base {fields['base']}, {proof_text(model.certificate)}"),
        ("mean", f"{mean}, against {single} with one group"),
        ("column", f"{fields['column']}, read as {fields['read_as']}"),
        ("rows", f"{fields['rows']:,}{blanks}"),
    ]
    return [
        f"{categories:,} categories in {len(groups):,} group{'s' * (len(groups) != 1)}. "
        "A category belongs to the narrowest branch that holds it.",
        "",
        *aligned([("group", " share", "categories", "branch", "medoid"), *rows]),
        *[f"and {len(groups) - _MOST_GROUPS:,} more (--json has all)"] * (len(groups) > _MOST_GROUPS),
        "",
        *aligned(facts),
    ]
