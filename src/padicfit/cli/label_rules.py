"""What ``padicfit fit`` and ``predict`` do with the exact models of labels, which ``--model`` asks for."""

import argparse
from collections.abc import Sequence
from typing import Any

import numpy as np

from padicfit.arithmetic.exact import number_text
from padicfit.classifier.estimate import HeldOut
from padicfit.classifier.training import folds_of
from padicfit.cli.options import model_options
from padicfit.cli.summary import loss_fields, loss_text, proof_text
from padicfit.io.table import Key, Table
from padicfit.label_rules.fit import fit_label_rules
from padicfit.taxonomy.columns import locate
from padicfit.taxonomy.labels import join
from padicfit.taxonomy.tree import Taxonomy

BLANK = "(blank)"  # Stands for an empty cell in a row whose other inputs are filled.
_MOST_RULES = 10


class _Frame:
    """Named columns, with as much of a data frame's interface as a model reads."""

    dtypes = None

    def __init__(self, names: list[str], cells: Any) -> None:
        self.columns, self._cells = names, cells

    def get_columns(self) -> list[list[str]]:
        return self._cells.T.tolist()


def fit(
    args: argparse.Namespace,
    table: Table,
    features: list[str],
    target: str,
    weights: Any,
    x_taxonomy: list[Any],
    y_taxonomy: Any,
) -> tuple[Any, HeldOut | None]:
    """Return the fit and, for rules, which are quick to fit again, its estimates on held-out rows."""
    inner = model_options(args, "van-der-put", base=2)
    options = {"x_taxonomy": x_taxonomy, "y_taxonomy": y_taxonomy, "carry_over": not args.no_carry_over}
    X, y = _cells(table, features, x_taxonomy), np.array(table.text(target), object)
    model = fit_label_rules(_Frame(features, X), y, weights, estimator=inner, **options)
    model.announce()
    if args.p not in (None, model.p_):
        raise ValueError(f"p={args.p} is too small for these labels; try -p {model.p_}, or leave -p out")
    used = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
    folds = [used[fold] for fold in folds_of(len(used), 0, args.seed or 0)]
    if inner.kind != "van_der_put" or not folds:
        return model, None
    predicted = []
    for held in folds:
        kept = np.setdiff1d(used, held)
        part = fit_label_rules(
            X[kept], y[kept], None if weights is None else weights[kept], estimator=inner, **options
        )
        predicted += part.predict(X[held]).tolist()
    held, tree = np.concatenate(folds), model.y_taxonomy_.codebook
    true, guessed = (locate(labels, tree, "y").nodes for labels in (y[held].tolist(), predicted))
    weight = np.ones(len(held)) if weights is None else weights[held].astype(float)
    return model, HeldOut.of(tree, true, guessed, weight)


def inputs(model: Any, table: Table, columns: Sequence[Key]) -> Any:
    """Return X for a fitted model."""
    return _cells(table, columns, [None] * len(columns))


def added_columns(model: Any, X: Any) -> dict[str, Any]:
    """Return the prediction, its rule, the rule's support and their agreement."""
    explanations, position = model.distinct_explanations(X)
    cells = [
        (
            join(filter(None, found.prediction)) if isinstance(found.prediction, tuple) else found.prediction,
            found.rule,
            found.support,
            f"{int(1000 * found.agreement) / 1000:g}",
        )
        for found in explanations
    ]
    return dict(
        zip(("prediction", "rule", "support", "agreement"), np.array(cells, object)[position].T, strict=True)
    )


def report(model: Any, held_out: Any, waiting: Table) -> tuple[dict[str, Any], list[str], list[str]]:
    """Return the fit as JSON values, and as lines and facts."""
    inner, target, base = model.estimator_, model.target_names[0], number_text(model.base_)
    fields = {"model": inner.kind, "p": model.p_, "base": base} | loss_fields(model.certificate)
    if inner.kind == "van_der_put":
        fields |= {"coef": {}, "intercept": "0", "rules": list(map(str, model.rules()))}
        count = inner.n_rules_
        part = f", the {_MOST_RULES} with most agreeing rows shown (--json has all)" * (count > _MOST_RULES)
        heading = f"{count:,} rule{'s' * (count != 1)} for {target}{part}; the narrowest applies:"
        lines = [heading, *(f"  {rule}" for rule in model.rules(limit=_MOST_RULES))]
    else:
        coef = dict(zip(inner.term_names(), map(number_text, inner.coef_), strict=True))
        fields |= {"coef": coef, "intercept": number_text(inner.intercept_)}
        lines = [inner.equation(target)]
    proof = proof_text(model.certificate)
    if inner.kind != "van_der_put" and not model.optimal_:
        proof = f"where the best mapping of these inputs has {loss_text(model.lower_bound_)}"
    loss = f"{loss_text(model.loss_)} at base {base}, {proof}"
    readings = dict(zip([*model.features.names, target], model.readings, strict=True))
    facts = [*(f"{name}: {reading}" for name, reading in readings.items()), ""]
    return fields | {"columns": readings}, lines, [*facts, f"training loss: {loss}", f"prime: {model.p_}"]


def _cells(table: Table, columns: Sequence[Key], taxonomies: list[Any]) -> Any:
    """Return the inputs as a matrix. Beside other inputs a blank is a value too, as in ragged ranks."""
    texts = [
        [cell or BLANK for cell in table.text(j)]
        if len(columns) > 1 and not isinstance(given, Taxonomy)
        else table.text(j)
        for j, given in zip(columns, taxonomies, strict=True)
    ]
    return np.array(texts, object).T
