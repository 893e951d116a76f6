"""What the classifier adds to a table, and what it reports, on the command line."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from padicfit.arithmetic.arrays import Array, objects
from padicfit.arithmetic.exact import number_text
from padicfit.base.report import Answers, Report, Training, aligned, counted
from padicfit.classifier.judge import Verdicts
from padicfit.classifier.reasons import explanations, quotes_of
from padicfit.classifier.review import Review, accepted_rows
from padicfit.columns.cells import text_of
from padicfit.io.table import Table
from padicfit.io.writing import Cells
from padicfit.label_scores import held_out_lines, score_labels
from padicfit.metrics import Comparison
from padicfit.trees.forest import NO_NODE

if TYPE_CHECKING:
    from padicfit.classifier.fit import ClassifierFit

BLOCK = (
    *("prediction", "[prediction_title]", "confidence", "[accept]", "[suspicion]", "[suspect]"),
    *(
        "second_choice",
        "[second_title]",
        "second_confidence",
        "third_choice",
        "[third_title]",
        "third_confidence",
    ),
    "reason",
)
_DOUBTFUL = 0.8  # A confidence below this is doubtful.
_MOST_COLUMNS = 12  # The columns whose readings are listed.
_THRESHOLDS = (0.5, 0.8, 0.9, 0.95)


def annotate(fit: "ClassifierFit", table: Table) -> Report:
    """Return the columns to add to a new table."""
    inputs = fit.schema.read(fit.inputs(table))
    if inputs.blank.all():
        raise ValueError(f"no row of {table.source} has an input")
    found = fit.verdicts(inputs, 3, explain=True)
    reasons = [str(reason) for reason in explanations(fit, found, fit.shown_quotes)]
    return _columns(fit, found, reasons, inputs.blank, {})


def summarise(fit: "ClassifierFit", training: Training) -> Report:
    """Report on the table that was fitted, leading with what to expect of its blanks."""
    table, (target,) = training.table, fit.target_names or ("",)
    y = table.select([target]) if table.has(target) else None
    inputs, is_blank = fit.schema.read(fit.inputs(table)), np.ones(len(table), bool)
    is_blank[fit.coded_rows(y, len(table))] = False
    waiting, report, fields = is_blank & ~inputs.blank, Report(), {}
    if training.predictions:
        review = Review.of(fit, inputs, y, training.weights, training.accept, explain=True)
        found, added = review.verdicts.take(waiting), {}
        if training.accept is not None:
            added["accept"] = _yes_or_no(
                waiting & (review.accepted is not None and review.accepted), is_blank
            )
        if not is_blank.all():
            added |= {
                "suspicion": review.suspicion.round(4),
                "suspect": _yes_or_no(review.suspect, ~is_blank),
            }
            fields["suspects"] = int(review.suspect.sum())
        quotes = quotes_of(inputs.take(fit.ledger.firsts), fit.schema)
        reasons = [str(reason) for reason in explanations(fit, review.verdicts, quotes, ~is_blank)]
        report = _columns(fit, review.verdicts, reasons, inputs.blank, added)
        report.code_columns, report.marks = (
            [*report.code_columns, target],
            {target: review.suspect} if y else None,
        )
        if y is None:  # The reviewer needs somewhere to type.
            report.columns = {target: [None] * len(table)} | report.columns
    elif waiting.any():
        found = fit.verdicts(inputs.take(waiting), 1, explain=False)
    lines, fields = [], {"expected_accuracy": None, "doubtful": 0, "repeats": 0} | fields
    if waiting.any():
        lines = _blank_lines(fit, found, training.accept, fields)
    if "suspects" in fields:
        lines.append(
            f"Suspect codes, likelier wrong than right: {fields['suspects']:,} of {(~is_blank).sum():,}; sort by suspicion"
        )
    if lines:
        lines.append("")
    if not is_blank.all():
        lines += [*held_out_lines(fit.held_out_), ""]

    readings = {target: fit.y_reading_} | dict(zip(fit.features.names, fit.readings_, strict=True))
    lines += [f"{name}: {reading}" for name, reading in readings.items()][:_MOST_COLUMNS]
    if len(readings) > _MOST_COLUMNS:
        lines.append(f"and {len(readings) - _MOST_COLUMNS:,} more columns (--json has all)")
    lines.append(
        "(to read one otherwise, give --x-taxonomy COLUMN=READING or --y-taxonomy READING; see --help)"
    )
    if fit.options.has_list and (note := fit.classes.tree.columns_note):
        lines.append(f"the list: {note}")
    rows, blanks = int((~is_blank).sum()), int(is_blank.sum())
    lines += [*fit.notes_, "", f"classes: {len(fit.classes):,}", f"rows: {rows:,} coded, {blanks:,} blank"]
    report.lines = [*lines, *training.left_out]
    report.fields = fields | {
        "model": fit.kind,
        "target": target,
        "held_out": fit.held_out_ and vars(fit.held_out_),
        "base": number_text(fit.options.base),
        "columns": readings,
        "list_columns": fit.classes.tree.columns_used,
        "notes": fit.notes_,
        "classes": len(fit.classes),
        "rows": rows,
        "blank_targets": blanks,
        "lines_above_header": table.left_out,
    }
    return report


def answers(fit: "ClassifierFit", table: Table) -> tuple[Answers, Verdicts]:
    """Return the answers for a table that has the targets, and the verdicts behind them."""
    X, y, notes = fit.answered(table, every=True)
    found = fit.judge(X, 1)
    return Answers(
        X, objects(y.text(0)), fit.predictions(found), found.confidence, fit.scoring_tree, notes=notes
    ), found


def evaluate(fit: "ClassifierFit", table: Table) -> Report:
    """Score the model on a table that has the targets."""
    given, found = answers(fit, table)
    rows = Comparison.of(given.true, given.predicted, given.taxonomy)
    report = score_labels(given, rows)
    report.fields["seen"] = seen = int((found.seen >= 0).sum())
    if seen:
        report.lines += [
            "",
            f"Rows with an input that the model learnt from, which flatter it: {seen:,} of {len(given.X):,}",
        ]
    right = rows.same
    if fit.options.min_confidence:
        right = right | (rows.shared >= np.append(fit.classes.tree.depths, np.inf)[found.nodes])
    accepted = [(least, sure) for least in _THRESHOLDS if (sure := found.confidence >= least).any()]
    shares = [
        {"at_least": least, "share": sure.mean(), "right": right[sure].mean()} for least, sure in accepted
    ]
    report.fields["by_confidence"] = shares
    if shown := [(row["at_least"], f"{row['share']:.1%}", f"{row['right']:.1%}") for row in shares]:
        report.lines += ["", *aligned([("confidence at least", "rows", "right"), *shown])]
    return report


def _blank_lines(
    fit: "ClassifierFit", found: Verdicts, accept: float | None, fields: dict[str, object]
) -> list[str]:
    """Say what to expect of the blank rows, and put the same figures in ``fields``."""
    exact, least, count = found.exact_chance, fit.options.min_confidence or _DOUBTFUL, len(found.nodes)
    doubtful, repeats = int((exact < least).sum()), int((found.seen >= 0).sum())
    fields |= {"expected_accuracy": float(exact.mean()), "doubtful": doubtful, "repeats": repeats}
    lines = [
        f"Expected to be exactly right: {round(exact.sum()):,} of {counted(count, 'blank row')} ({exact.mean():.0%})"
    ]
    if len(fit.trained.outcomes) < 100:
        cause = (
            "So few rows are coded"
            if len(fit.trained.outcomes)
            else "There are no coded rows to hold out, so"
        )
        lines.append(
            f"{cause}{' that' if len(fit.trained.outcomes) else ''} the confidence is only a rough guide."
        )
    if accept is not None:
        accepted = accepted_rows(exact, fit.trained.outcomes, accept)
        fields["accepted"] = taken = 0 if accepted is None else int(accepted.sum())
        reason = "; too few rows are coded to tell" if accepted is None else ""
        lines.append(
            f"Accepted unchecked at an accuracy of {100 * accept:g}%: {taken:,} of {count:,}{reason}"
        )
    lines.append(f"Doubtful blank rows (confidence below {least:g}): {doubtful:,} of {count:,}")
    if repeats:
        lines.append(f"Blank rows that repeat a coded row's input, and so are easier: {repeats:,}")
    return lines


def _columns(
    fit: "ClassifierFit", found: Verdicts, reasons: Sequence[str], no_input: Array, review: dict[str, Cells]
) -> Report:
    """Lay out the prediction, the columns of a review, the next two choices and the reason."""
    tree, chances = fit.classes.tree, found.shown_chances
    choices, chances = (np.pad(part[:, :3], [(0, 0), (0, 2)]) for part in (found.choices, chances))
    nodes = np.where(chances > 0, fit.classes.nodes[choices], NO_NODE)
    # Where the prediction is not the best class, as when it has backed off, that class is the next choice.
    places = np.arange(2) + (found.nodes == nodes[:, 0])[:, None]
    nodes, chances = (np.take_along_axis(part, places, 1).T for part in (nodes, chances))
    has_titles = any(tree.titles) and (tree.ids or tree.height > 1)
    titles, columns = objects([*tree.titles, None]), {}

    def add(names: tuple[str, str, str], labels: Array, nodes: Array, chances: Array) -> None:
        columns[names[0]] = texts = [None if label is None else text_of(label) for label in labels.tolist()]
        if has_titles:
            columns[names[1]] = titles[nodes].tolist()
        # Chances are rounded down to three places, so that no estimate reads as certain.
        shown = np.minimum(np.floor(chances * 1000 + 1e-6), 999) / 1000
        columns[names[2]] = np.where(
            no_input if names[0] == "prediction" else np.equal(texts, None), np.nan, shown
        )

    add(
        ("prediction", "prediction_title", "confidence"),
        fit.predictions(found),
        found.nodes,
        found.confidence,
    )
    columns |= review
    for name, choice, chance in zip(("second", "third"), nodes, chances, strict=True):
        add((f"{name}_choice", f"{name}_title", f"{name}_confidence"), fit.labels(choice), choice, chance)
    columns["reason"] = np.where(no_input, None, objects(reasons)).tolist()
    notes = [f"rows with no input, and so no prediction: {no_input.sum():,}"] if no_input.any() else []
    return Report(
        notes=notes,
        columns=columns,
        block=BLOCK,
        code_columns=["prediction", "second_choice", "third_choice"],
    )


def _yes_or_no(flags: Array, asked: Array) -> list[str | None]:
    return np.where(asked, np.where(flags, "yes", "no"), None).tolist()
