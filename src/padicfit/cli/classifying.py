"""What ``padicfit fit`` and ``predict`` do with the classifier."""

import argparse
from collections.abc import Sequence
from typing import Any

import numpy as np

from padicfit.arithmetic.exact import number_text
from padicfit.classifier.columns import NUMBERS, numerals_are_codes, text_of
from padicfit.classifier.fit import ClassifierFit, fit_classifier
from padicfit.cli.options import shows_progress
from padicfit.io.table import Key, Table
from padicfit.taxonomy.columns import reading_of
from padicfit.trees.forest import NO_NODE

DOUBTFUL = 0.8  # A confidence below this.
_MOST_COLUMNS = 12  # whose readings are listed


def fit(
    args: argparse.Namespace,
    table: Table,
    features: list[str],
    target: str,
    weights: Any,
    x_taxonomy: list[Any],
    y_taxonomy: Any,
) -> tuple[ClassifierFit, Any]:
    """Return the fit, and its estimates on held-out rows."""
    X = {}
    for name, given in zip(features, x_taxonomy, strict=True):
        is_numbers = given == NUMBERS or (given is None and _holds_numbers(table, name, len(features)))
        X[name] = table.floats(name) if is_numbers else table.text(name)
    given = {"base": args.base, "random_state": args.seed, "min_confidence": args.min_confidence}
    model = fit_classifier(
        X,
        table.text(target),
        weights,
        x_taxonomy=x_taxonomy if any(x is not None for x in x_taxonomy) else None,
        y_taxonomy=y_taxonomy,
        n_jobs=args.jobs,
        verbose=shows_progress(args),
        **{key: value for key, value in given.items() if value is not None},
    )
    return model, model.held_out_


def inputs(model: ClassifierFit, table: Table, columns: Sequence[Key]) -> dict[str, Any]:
    """Return X for a fitted model."""
    parts = zip(model.features.names, columns, model.readings_, strict=True)
    return {name: table.floats(j) if reading == NUMBERS else table.text(j) for name, j, reading in parts}


def added_columns(model: ClassifierFit, X: Any) -> dict[str, Any]:
    """Return the prediction, its title and confidence, the next two choices, and the reason."""
    found, targets = model.judge(X, 3, explain=True), model.encoder.targets
    choices, chances = (np.pad(part, [(0, 0), (0, 2)]) for part in (found.choices, found.chances))
    nodes = np.where(chances > 0, targets.nodes[choices], NO_NODE)
    # Where the prediction has backed off to an ancestor, the best classes are the next choices.
    places = np.arange(2) + (found.nodes == nodes[:, 0])[:, None]
    nodes, chances = (np.take_along_axis(part, places, 1).T for part in (nodes, chances))

    def written(nodes: Any) -> list[str | None]:
        return [None if label is None else text_of(label) for label in model.labels(nodes).tolist()]

    added: dict[str, Any] = {"prediction": written(found.nodes)}
    if any(titles := targets.tree.titles) and (targets.tree.ids or targets.tree.height > 1):
        added["prediction_title"] = [
            None if node == NO_NODE else titles[node] for node in found.nodes.tolist()
        ]
    added["confidence"] = _shown(found.confidence)
    for name, choice, chance in zip(("second", "third"), nodes, chances, strict=True):
        added[f"{name}_choice"] = written(choice)
        added[f"{name}_confidence"] = np.where(choice == NO_NODE, np.nan, _shown(chance))
    return added | {"reason": list(map(str, found.reasons))}


def report(
    model: ClassifierFit, held_out: Any, waiting: Table
) -> tuple[dict[str, Any], list[str], list[str]]:
    """Return the fit as JSON values, and as lines and facts. ``waiting`` has the rows to be filled in."""
    repeats = 0
    names, least, doubtful, lines = model.features.names, model.options.min_confidence or DOUBTFUL, 0, []
    if len(waiting):
        found = model.with_confidence(None).judge(inputs(model, waiting, names), 1)
        doubtful, repeats = int((found.confidence < least).sum()), int(found.seen.sum())
        lines = [f"Doubtful blank rows (confidence below {least:g}): {doubtful:,} of {len(waiting):,}"]
        if repeats:
            lines.append(f"Blank rows that repeat a coded row's input, and so are easier: {repeats:,}")
    readings = dict(
        zip([*(model.target_names or ()), *names], [model.y_reading_, *model.readings_], strict=True)
    )
    facts = [f"{name}: {reading}" for name, reading in readings.items()]
    if len(facts) > _MOST_COLUMNS:
        facts[_MOST_COLUMNS:] = [f"and {len(facts) - _MOST_COLUMNS:,} more columns (--json has all)"]
    facts.append(
        "(to read one otherwise, give --x-taxonomy COLUMN=READING or --y-taxonomy READING; see --help)"
    )
    classes = len(model.encoder.targets)
    fields = {
        "model": model.kind,
        "base": number_text(model.options.base),
        "doubtful": doubtful,
        "repeats": repeats,
    }
    return fields | {"columns": readings, "classes": classes}, lines, [*facts, "", f"classes: {classes:,}"]


def _holds_numbers(table: Table, column: str, columns: int) -> bool:
    """Tell a column of numbers from one of text or of codes, even if most of those are numerals."""
    if not table.is_numeric(column) or table.blanks(column).all():
        return False
    if numerals_are_codes(cells := list(filter(None, table.labels(column)[0])), columns):
        return False
    try:
        table.floats(column)
    except ValueError:  # Either a typo, or codes such as V01 beside 250.
        return reading_of(cells) != "codes"
    return True


def _shown(chances: Any) -> Any:
    """Round down to three places, so that no estimate reads as certain."""
    return np.minimum(np.floor(chances * 1000 + 1e-6), 999) / 1000
