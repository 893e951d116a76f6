"""What the classifier reads from a table, adds to it and reports."""

from typing import Any

import numpy as np

from padicfit.arithmetic.arrays import objects
from padicfit.arithmetic.exact import number_text
from padicfit.base.report import Answers, Report, Training, aligned
from padicfit.base.tables import blank_rows, naming_cells, positions
from padicfit.classifier.columns import NUMBERS, numerals_are_codes, text_of
from padicfit.io.table import Table
from padicfit.io.writing import spread
from padicfit.label_scores import held_out_lines, score_labels
from padicfit.metrics import Comparison
from padicfit.taxonomy.columns import reading_of
from padicfit.trees.forest import NO_NODE

DOUBTFUL = 0.8  # A confidence below this.
_MOST_COLUMNS = 12  # whose readings are listed
_THRESHOLDS = (0.5, 0.8, 0.9, 0.95)


def coded_rows(table: Table, y: list[str], weights: Any, x_taxonomy: Any) -> tuple[Any, Any, Any]:
    """Return X, y and the weights of the rows that have a target."""
    coded, X = objects(y) != "", {}
    table = table.take(coded)
    for name, given in zip(table.names, x_taxonomy or [None] * len(table.names), strict=True):
        is_numbers = given == NUMBERS or (given is None and _holds_numbers(table, name, len(table.names)))
        X[name] = table.floats(name) if is_numbers else table.text(name)
    return X, list(filter(None, y)), None if weights is None else weights[coded]


def inputs(model: Any, table: Table) -> dict[str, Any]:
    """Return X for a fitted model."""
    parts = zip(model.features.names, positions(table), model.readings_, strict=True)
    return {name: table.floats(j) if reading == NUMBERS else table.text(j) for name, j, reading in parts}


def annotate(model: Any, table: Table) -> Report:
    """Return the columns to add."""
    X, found = model.inputs(table), Report()
    if not (filled := ~blank_rows(X, every=True)).any():
        raise ValueError(f"no row of {table.source} has an input")
    if not filled.all():
        found.notes.append(f"rows with no input, and so no prediction: {len(table) - filled.sum():,}")
    with naming_cells(X := X.take(filled), X=positions(X)):
        added = added_columns(model, inputs(model, X))
    found.columns = {name: spread(column, filled) for name, column in added.items()}
    return found


def summarise(model: Any, training: Training) -> Report:
    """Report on the table that was fitted."""
    table, (target,), held_out = training.table, model.target_names, model.held_out_
    found = annotate(model, table) if training.predictions else Report()
    X, blank = model.inputs(table), table.blanks(target)
    fields, lines, facts = report(model, X.take(blank & ~blank_rows(X, every=True)))
    rows, blanks = int((~blank).sum()), int(blank.sum())
    found.fields = {"target": target, "held_out": held_out and vars(held_out)} | fields
    found.fields |= {"rows": rows, "blank_targets": blanks, "lines_above_header": table.left_out}
    facts.append(f"rows: {rows:,}" + (f" fitted, {blanks:,} left out for a blank {target}" if blanks else ""))
    found.lines = [
        *held_out_lines(held_out),
        "",
        *([*lines, ""] if lines else []),
        *facts,
        *training.left_out,
    ]
    return found


def answers(model: Any, table: Table) -> tuple[Answers, Any]:
    """Return the answers, and the verdicts behind them."""
    X, y, notes = model.answered(table, every=True)
    with naming_cells(X, X=positions(X)):
        found = model.judge(inputs(model, X), 1)
    predicted = model.labels(found.nodes)
    return Answers(X, objects(y.text(0)), predicted, found.confidence, model.y_taxonomy_, notes=notes), found


def evaluate(model: Any, table: Table) -> Report:
    """Score the model on a table that has the targets."""
    given, found = answers(model, table)
    rows = Comparison.of(given.true, given.predicted, given.taxonomy)
    scores = score_labels(given, rows)
    scores.fields["seen"] = seen = int(found.seen.sum())
    if seen:
        warning = (
            f"Rows with an input that the model learnt from, which flatter it: {seen:,} of {len(given.X):,}"
        )
        scores.lines += ["", warning]
    right = rows.shared >= np.append(model.encoder.targets.tree.depths, 1)[found.nodes]
    right = right if model.options.min_confidence else rows.same
    accepted = [(least, sure) for least in _THRESHOLDS if (sure := found.confidence >= least).any()]
    shares = [(least, sure.mean(), right[sure].mean()) for least, sure in accepted]
    scores.fields["by_confidence"] = [
        dict(zip(("at_least", "share", "right"), x, strict=True)) for x in shares
    ]
    if shown := [(least, f"{share:.1%}", f"{good:.1%}") for least, share, good in shares]:
        scores.lines += ["", *aligned([("confidence at least", "rows", "right"), *shown])]
    return scores


def added_columns(model: Any, X: Any) -> dict[str, Any]:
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


def report(model: Any, waiting: Table) -> tuple[dict[str, Any], list[str], list[str]]:
    """Return the fit as JSON values, and as lines and facts. ``waiting`` has the rows to be filled in."""
    repeats = 0
    names, least, doubtful, lines = model.features.names, model.options.min_confidence or DOUBTFUL, 0, []
    if len(waiting):
        found = model.with_confidence(None).judge(inputs(model, waiting), 1)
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
