"""What ``padicfit fit`` reports of exact rules for labels."""

from typing import TYPE_CHECKING

import numpy as np

from padicfit.arithmetic.exact import number_text
from padicfit.base.options import fit_model
from padicfit.base.report import Training, counted, loss_fields, loss_text, proof_text
from padicfit.columns.labels import locate
from padicfit.label_rules.mapping import folds
from padicfit.label_scores import HeldOut, held_out_lines
from padicfit.van_der_put.fit import VanDerPutFit

if TYPE_CHECKING:
    from padicfit.label_rules.fit import LabelRulesFit

_MOST_RULES = 10


def summary(fit: "LabelRulesFit", training: Training) -> tuple[dict[str, object], list[str]]:
    """Return the fields and the lines of the report."""
    inner, (target,), base = fit.estimator_, fit.target_names or ("y",), number_text(fit.base_)
    held_out = _held_out(fit, training) if isinstance(inner, VanDerPutFit) else None  # Others are too slow.
    readings = dict(zip([*fit.features.names, target], fit.readings, strict=True))
    rows, blanks = int(training.rows.sum()), int((~training.rows).sum())
    fields = {"target": target, "held_out": held_out and vars(held_out), "model": inner.kind, "p": fit.p_}
    fields |= {"base": base, **loss_fields(fit.certificate), "columns": readings, "rows": rows}
    fields |= {"blank_targets": blanks, "lines_above_header": training.table.left_out}
    proof = proof_text(fit.certificate)
    if isinstance(inner, VanDerPutFit):
        fields |= {"coef": {}, "intercept": "0", "rules": list(map(str, fit.rules()))}
        heading = f"{counted(inner.n_rules_, 'rule')} for {target}"
        if inner.n_rules_ > _MOST_RULES:
            heading += f", the {_MOST_RULES} with most agreeing rows shown (--json has all)"
        model = [f"{heading}; the narrowest applies:", *(f"  {x}" for x in fit.rules(limit=_MOST_RULES))]
    else:
        fields |= inner.formula().fields
        model = [inner.equation(target)]
        if not fit.optimal_:
            proof = f"where the best mapping of these inputs has {loss_text(fit.lower_bound_)}"
    return fields, [
        *held_out_lines(held_out),
        "",
        *model,
        "",
        *(f"{name}: {reading}" for name, reading in readings.items()),
        "",
        f"training loss: {loss_text(fit.loss_)} at base {base}, {proof}",
        f"prime: {fit.p_}",
        f"rows: {rows:,} fitted, {blanks:,} left out for a blank {target}" if blanks else f"rows: {rows:,}",
        *training.left_out,
    ]


def _held_out(fit: "LabelRulesFit", training: Training) -> HeldOut | None:
    """Fit the rules again without each fold of rows, and predict those."""
    rows, table = fit.mapping.rows, training.table.take(training.rows)
    if len(rows.used) < 2:
        return None
    X, y, predicted = fit.inputs(table), table.select(fit.target_names or ()), []
    for held in (parts := folds(rows.used, training.seed)):
        kept = np.setdiff1d(rows.used, held)
        weights = None if training.weights is None else training.weights[kept]
        predicted += (
            fit_model(fit.options, X.take(kept), y.take(kept), weights).predict(X.take(held)).tolist()
        )
    held, nodes = np.concatenate(parts), locate(predicted, rows.target, "y").nodes
    return HeldOut.of(rows.target, rows.y[held], nodes, rows.weight[held])
