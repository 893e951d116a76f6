"""What ``padicfit cluster`` reports: each group with its share of the rows."""

from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from padicfit.arithmetic.display import approximate_text
from padicfit.arithmetic.exact import number_text
from padicfit.base.report import Training, aligned, counted, loss_fields, loss_text, proof_text
from padicfit.io.writing import cell_texts

if TYPE_CHECKING:
    from padicfit.kmedoids.fit import KMedoidsFit

_MOST_GROUPS = 100  # In the lines.


def summary(fit: "KMedoidsFit", training: Training) -> tuple[dict[str, object], list[str]]:
    """Return the fields and the lines of the report."""
    X, count = fit.inputs(training.table).take(training.rows), len(fit.points)
    cells = X.labels(0)[1] if fit.codebook else X.numbers(0)
    categories = np.bincount(fit.labels_[np.unique(cells, return_index=True)[1]]).tolist()
    rows, weights = np.bincount(fit.labels_).tolist(), np.zeros(count, object)
    np.add.at(weights, fit.labels_, 1 if training.weights is None else training.weights.astype(object))
    names = "group", "branch", "medoid", "categories", "rows", "weight"
    branches, medoids = fit.branches_, cell_texts(fit.medoids_.tolist())
    groups = zip(range(count), branches, medoids, categories, rows, map(number_text, weights), strict=True)
    reading = (
        fit.style.describe(fit.codebook) if fit.codebook and fit.style else f"{fit.options.p}-adic numbers"
    )
    base, blanks = number_text(fit.options.base or fit.options.p), len(training.table) - len(X)
    fields = {
        "model": fit.kind,
        "column": X.names[0],
        "read_as": reading,
        "base": base,
        "groups": [dict(zip(names, group, strict=True)) for group in groups],
        **loss_fields(fit.certificate),
        "losses": list(map(number_text, fit.losses_)),
        "rows": len(X),
        "blank_rows": blanks,
    }

    total = Fraction(weights.sum())
    shown = [
        (k, f"{float(weights[k] / total):6.1%}", f"{categories[k]:10,}", branches[k], medoids[k])
        for k in range(min(count, _MOST_GROUPS))
    ]
    lines = [
        f"{sum(categories):,} categories in {counted(count, 'group')}. "
        "A category belongs to the narrowest branch that holds it.",
        "",
        *aligned([("group", " share", "categories", "branch", "medoid"), *shown]),
    ]
    if count > _MOST_GROUPS:
        lines.append(f"and {count - _MOST_GROUPS:,} more (--json has all)")
    mean, single = (approximate_text(loss / total) for loss in (fit.loss_, fit.losses_[0]))
    facts = [
        ("loss", f"{loss_text(fit.loss_)} at base {base}, {proof_text(fit.certificate)}"),
        ("mean", f"{mean}, against {single} with one group"),
        ("column", f"{X.names[0]}, read as {reading}"),
        ("rows", f"{len(X):,}, and {blanks:,} blank that have no group" if blanks else f"{len(X):,}"),
    ]
    return fields, [*lines, "", *aligned(facts)]
