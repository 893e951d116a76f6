"""``padicfit fit`` and ``predict`` on columns of labels. Every fit imports this, so the rest loads late."""

import argparse
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from padicfit.arithmetic.exact import number_text, quoted
from padicfit.base.inputs import Features
from padicfit.base.model_file import save
from padicfit.cli.columns import feature_columns, naming_cells
from padicfit.cli.main import note, show
from padicfit.cli.options import check_output, model_options
from padicfit.cli.summary import loss_fields, loss_text, proof_text
from padicfit.io.table import Table

BLANK = "(blank)"  # Stands for an empty cell in a row whose other inputs are filled.
_MOST_RULES = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("labels").add_argument
    add(
        "--x-taxonomy",
        action="append",
        default=[],
        metavar="[COLUMN=]FILE",
        help="the taxonomy of the inputs, or of one: a file, a saved codebook, or 'wordnet'",
    )
    add("--y-taxonomy", metavar="FILE", help="the whole target taxonomy, to predict nodes that no row has")
    add("--no-carry-over", action="store_true", help="do not follow the input's names into the target")


def wants_labels(args: argparse.Namespace) -> bool:
    """Tell whether an option says that the columns are labels."""
    return bool(args.x_taxonomy or args.y_taxonomy or args.no_carry_over)


def fit(args: argparse.Namespace, table: Table, features: list[str], target: str) -> None:
    """Fit the rows that have a target, and report."""
    from padicfit.cli.predict import write_predictions
    from padicfit.label_rules.fit import fit_label_rules

    blank = table.blanks(target)
    if blank.all():
        raise ValueError(f"{table.source}: the column {quoted(target)} is blank in every row")
    known = table.take(~blank) if blank.any() else table
    x_taxonomy, y_taxonomy = _taxonomies(args, table, features)
    options = {"x_taxonomy": x_taxonomy, "y_taxonomy": y_taxonomy, "carry_over": not args.no_carry_over}
    inner = model_options(args, "van-der-put", base=2)
    weights = None if args.weights is None else known.numbers(args.weights)
    X, named = (
        _Frame(features, _inputs(known, features, x_taxonomy)),
        Features(len(features), tuple(features)),
    )
    with naming_cells(known, sample_weight=[args.weights]), _naming_labels(named, known, features, target):
        model = fit_label_rules(X, known.text(target), weights, estimator=inner, **options)
    model.announce()
    if args.p not in (None, model.p_):
        raise ValueError(f"p={args.p} is too small for these labels; try -p {model.p_}, or leave -p out")
    model = model.named(features, [target])
    if args.output:
        save(model, args.output)
    if args.predictions:
        write_predictions(args.predictions, args, model, table)
    if args.json:
        print(json.dumps(_fields(model, len(known), int(blank.sum())), indent=2))
    else:
        show(*_summary(model, len(known), int(blank.sum())))
    if blank.any() and not args.predictions:
        note("to fill in the rows with a blank target, add --predictions FILE")


def predict(args: argparse.Namespace, model: Any, table: Table) -> tuple[list[str], list[Any]]:
    """Return the columns to add: the prediction, its rule, its support and their agreement."""
    from padicfit.taxonomy.labels import join

    features = feature_columns(model, table)
    filled = ~np.logical_and.reduce([table.blanks(column) for column in features])
    if not filled.all():
        note(f"rows with no input, and so no prediction: {len(table) - filled.sum():,}")
    cells = np.full((4, len(table)), None, object)
    if filled.any():
        rows = table if filled.all() else table.take(filled)
        with _naming_labels(model.features, rows, features, None):
            explanations, position = model.distinct_explanations(features_of(model, rows))
        texts = [
            (
                join(filter(None, found.prediction))
                if isinstance(found.prediction, tuple)
                else found.prediction,
                found.rule,
                found.support,
                f"{int(1000 * found.agreement) / 1000:g}",
            )
            for found in explanations
        ]
        cells[:, filled] = np.array(texts, dtype=object)[position].T
    return ["prediction", "rule", "support", "agreement"], list(cells)


def features_of(model: Any, table: Table) -> Any:
    """Return X for a fitted model of labels."""
    columns = feature_columns(model, table)
    return np.array(_inputs(table, columns, [None] * len(columns)), dtype=object).T


class _Frame:
    """Named columns, with as much of a data frame's interface as a model reads."""

    dtypes = None

    def __init__(self, names: list[str], columns: list[list[str]]) -> None:
        self.columns, self._cells = names, columns

    def get_columns(self) -> list[list[str]]:
        return self._cells


def _inputs(table: Table, features: list[Any], taxonomies: list[Any]) -> list[list[str]]:
    """Return the input columns. Beside other inputs a blank is a value too, as in ragged ranks."""
    return [
        [cell or BLANK for cell in table.text(column)]
        if len(features) > 1 and given is None
        else table.text(column)
        for column, given in zip(features, taxonomies, strict=True)
    ]


def _taxonomies(args: argparse.Namespace, table: Table, features: list[str]) -> tuple[list[Any], Any]:
    from padicfit.cli.taxonomy_options import open_taxonomy

    files: dict[str, str | None] = dict.fromkeys(features)
    for option in args.x_taxonomy:
        column, _, file = option.partition("=")
        if not (file and table.has(column)):
            files = {name: chosen or option for name, chosen in files.items()}
        elif (name := table.names[table.find(column)]) in features:
            files[name] = file
        else:
            raise ValueError(f"--x-taxonomy names {quoted(column)}, which is not an input")
    sources = [file for file in {*files.values(), args.y_taxonomy} if file]
    for output in (args.output, args.predictions):
        check_output(output, *sources)
    opened = {file: open_taxonomy(file) for file in sorted(sources)}
    return [opened.get(file or "") for file in files.values()], opened.get(args.y_taxonomy)


@contextmanager
def _naming_labels(named: Features, table: Table, features: list[Any], target: str | None) -> Iterator[None]:
    """Name a bad label by its line and column in the file."""
    from padicfit.label_rules.fit import input_places
    from padicfit.taxonomy.labels import CellError

    try:
        yield
    except CellError as error:
        column = dict(zip(input_places(named), features, strict=True)).get(error.column, target)
        raise ValueError(f"{table.place(error.row, column)}: {error.problem}") from None


def _fields(model: Any, rows: int, blanks: int) -> dict[str, Any]:
    inner = model.estimator_
    fields = {
        "model": inner.kind,
        "p": model.p_,
        "base": number_text(model.base_),
        "target": model.target_names[0],
    }
    if inner.kind == "van_der_put":
        fields |= {"coef": {}, "intercept": "0", "rules": list(map(str, model.rules()))}
    else:
        coef = dict(zip(inner.term_names(), map(number_text, inner.coef_), strict=True))
        fields |= {"coef": coef, "intercept": number_text(inner.intercept_)}
    return fields | loss_fields(model.certificate) | {"rows": rows, "blank_targets": blanks}


def _summary(model: Any, rows: int, blanks: int) -> list[str]:
    inner, target = model.estimator_, model.target_names[0]
    if inner.kind == "van_der_put":
        count = inner.n_rules_
        part = f", the {_MOST_RULES} with most agreeing rows shown (--json has all)" * (count > _MOST_RULES)
        heading = f"{count:,} rule{'s' * (count != 1)} for {target}{part}; the narrowest applies:"
        lines = [heading, *(f"  {rule}" for rule in model.rules(limit=_MOST_RULES))]
    else:
        lines = [inner.equation(target)]
    loss, proof = loss_text(model.loss_), proof_text(model.certificate)
    return [
        *lines,
        "",
        f"loss   {loss} at base {number_text(model.base_)}, {proof}",
        f"prime  {model.p_}",
        f"rows   {rows:,}" + f" fitted, {blanks:,} left out for a blank {target}" * (blanks > 0),
    ]
