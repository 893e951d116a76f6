"""What the classifier adds to a table, and what it reports, on the command line."""

from dataclasses import dataclass

import numpy as np

from padicfit.arithmetic.arrays import Array, objects
from padicfit.arithmetic.exact import number_text
from padicfit.base.report import CLASSIFIER_BLOCK, Answers, Report, Training, aligned, counted
from padicfit.classifier.predictor import Decisions, Predictor
from padicfit.classifier.reasons import Explainer, quotes_of
from padicfit.classifier.review import Review, accepted_rows, review
from padicfit.columns.cells import text_of
from padicfit.columns.target import Target
from padicfit.io.table import Table
from padicfit.io.writing import Cells
from padicfit.metrics import Comparison, HeldOut, held_out_lines, score_labels
from padicfit.trees.forest import NO_NODE

_DOUBTFUL = 0.8  # A confidence below this is doubtful.
_MOST_COLUMNS = 12  # The columns whose readings are listed.
_THRESHOLDS = (0.5, 0.8, 0.9, 0.95)
_BATCH_BYTES = 16_000_000  # So much of a table is turned into Python's text at once.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Reporter(Predictor):
    """A fitted classifier, as the commands see it."""

    y_reading_: str
    notes_: list[str]  # What was assumed about the labels.
    quotes: list[str] | None  # The text of each coded input, if that was asked for.
    target: Target | None = None  # The labels that were fitted. A model file does not hold them.

    @property
    def readings_(self) -> list[str]:
        return self.schema.readings

    @property
    def held_out_(self) -> HeldOut | None:
        return self.trained.held_out

    @property
    def shown_quotes(self) -> list[str] | None:
        """The texts of the coded inputs, if they may be shown and saved."""
        return self.quotes if self.options.quote_rows else None

    def inputs(self, table: Table) -> Table:
        return table.select(self.schema.used) if self.schema.features.given_names else super().inputs(table)

    def annotate(self, table: Table) -> Report:
        X, decisions, blanks = self.inputs(table), [], []
        count = 1 + sum(column.values.nbytes for column in X.columns) // _BATCH_BYTES
        for rows in np.array_split(np.arange(len(X)), min(count, len(X))):
            inputs = self.schema.read(X.take(rows))
            decisions.append(self.decisions(inputs, 3, Explainer(self, self.shown_quotes)))
            blanks.append(inputs.blank)
        no_input = np.concatenate(blanks)
        if no_input.all():
            raise ValueError(f"no row of {table.source} has an input")
        return self._columns(Decisions.joined(decisions), no_input, {})

    def summarise(self, training: Training) -> Report:
        assert self.target and self.target_names
        table, (name,) = training.table, self.target_names
        inputs = self.schema.read(self.inputs(table))
        is_blank = self.target.nodes == NO_NODE
        waiting, rows = is_blank & ~inputs.blank, int((~is_blank).sum())
        report = Report()
        if training.predictions:
            explain = Explainer(self, quotes_of(inputs.take(self.ledger.firsts), self.schema))
            reviewed = review(self, inputs, self.target, training.weights, training.accept, explain)
            report = self._review_columns(reviewed, inputs.blank, is_blank, training)
            found = reviewed.decisions.take(waiting)
        elif waiting.any():
            found = self.decisions(inputs.take(waiting), 1)
        report.fields = {"expected_accuracy": None, "doubtful": 0, "repeats": 0}
        if waiting.any():
            self._describe_blanks(found, training.accept, report)
        if training.predictions and rows:
            report.fields["suspects"] = suspects = int(reviewed.suspect.sum())
            report.lines += [f"Suspect codes among the coded rows: {suspects:,} of {rows:,}", ""]
        if rows:
            report.lines += [*held_out_lines(self.held_out_), ""]
        readings = {name: self.y_reading_} | dict(zip(self.features.names, self.readings_, strict=True))
        report.lines += [*self._reading_lines(readings), "", f"classes: {len(self.classes):,}"]
        report.lines += [f"rows: {rows:,} coded, {len(table) - rows:,} blank", *training.left_out]
        report.fields |= {
            "model": self.kind,
            "target": name,
            "held_out": self.held_out_ and vars(self.held_out_),
            "base": number_text(self.options.base),
            "columns": readings,
            "list_columns": dict(self.classes.tree.nodes.columns_used),
            "notes": self.notes_,
            "classes": len(self.classes),
            "rows": rows,
            "blank_targets": len(table) - rows,
            "lines_above_header": table.left_out,
        }
        return report

    def answers(self, table: Table) -> Answers:
        return self._answers(table)[0]

    def evaluate(self, table: Table) -> Report:
        given, found = self._answers(table)
        rows = Comparison.of(given.true, given.predicted, given.taxonomy)
        report, right = score_labels(given, rows), rows.same
        report.fields["seen"] = seen = int((found.seen >= 0).sum())
        if seen:
            warning = "Rows with an input that the model learnt from, which flatter it"
            report.lines += ["", f"{warning}: {seen:,} of {len(right):,}"]
        if self.options.min_confidence:
            right = right | (rows.shared >= np.append(self.classes.tree.depths, np.inf)[found.nodes])
        accepted = [(least, sure) for least in _THRESHOLDS if (sure := found.confidence >= least).any()]
        shares = [(least, sure.mean(), right[sure].mean()) for least, sure in accepted]
        keys = ("at_least", "share", "right")
        report.fields["by_confidence"] = [dict(zip(keys, row, strict=True)) for row in shares]
        if shown := [(least, f"{share:.1%}", f"{good:.1%}") for least, share, good in shares]:
            report.lines += ["", *aligned([("confidence at least", "rows", "right"), *shown])]
        return report

    def _answers(self, table: Table) -> tuple[Answers, Decisions]:
        X, y, notes = self.answered(table, every=True)
        found = self.decisions(self.schema.read(X), 1)
        true = objects(y.text(0))
        given = Answers(X, true, self.predictions(found), found.confidence, self.scoring_tree, notes=notes)
        return given, found

    def _describe_blanks(self, found: Decisions, accept: float | None, report: Report) -> None:
        """Add to a report what to expect of the blank rows."""
        exact = found.exact_chance
        least = self.options.min_confidence or _DOUBTFUL
        count = len(found.nodes)
        doubtful = int((exact < least).sum())
        repeats = int((found.seen >= 0).sum())
        lines = report.lines
        expected = float(found.outlook.mean())
        report.fields |= {"expected_accuracy": expected, "doubtful": doubtful, "repeats": repeats}
        share = f"{round(expected * count):,} of {counted(count, 'blank row')} ({expected:.0%})"
        lines.append(f"Expected to be exactly right: about {share}")
        if (held := len(self.trained.outcomes)) < 100:
            few = "so few" if held else "no"
            lines.append(f"With {few} coded rows to hold out, the confidence is a rough guide.")
        if accept is not None:
            accepted = accepted_rows(exact, self.trained.outcomes, accept)
            report.fields["accepted"] = taken = 0 if accepted is None else int(accepted.sum())
            lines.append(f"Accepted unchecked at an accuracy of {100 * accept:g}%: {taken:,} of {count:,}")
            if accepted is None:
                lines[-1] += ", since too few rows are coded to tell"
        lines.append(f"Doubtful blank rows (confidence below {least:g}): {doubtful:,} of {count:,}")
        if held_down := int(((exact < least) & (found.outlook >= least)).sum()):
            lines.append(f"  {held_down:,} of them only for matching by about one word, or naming two things")
        if repeats:
            lines.append(f"Blank rows that repeat a coded row's input, and so are easier: {repeats:,}")
        lines.append("")

    def _reading_lines(self, readings: dict[str, str]) -> list[str]:
        """Say how the columns, the list and the labels were read."""
        lines = [f"{name}: {reading}" for name, reading in readings.items()]
        if len(lines) > _MOST_COLUMNS:
            lines[_MOST_COLUMNS:] = [f"and {len(lines) - _MOST_COLUMNS:,} more columns (--json has all)"]
        lines.append("(to read one otherwise, give --x-taxonomy COLUMN=READING or --y-taxonomy READING)")
        if self.options.has_list and self.classes.tree.columns_note:
            lines.append(f"Columns of the list, by their use: {self.classes.tree.columns_note}")
        return lines + self.notes_

    def _review_columns(self, review: Review, no_input: Array, is_blank: Array, training: Training) -> Report:
        """Lay out the predictions for the fitted table."""
        added: dict[str, Cells] = {}
        if training.accept is not None:
            added["accept"] = _yes_or_no(review.accepted is not None and review.accepted, is_blank)
        if not is_blank.all():
            added["suspicion"] = review.suspicion.round(5)
            added["suspect"] = _yes_or_no(review.suspect, ~is_blank)
        report = self._columns(review.decisions, no_input, added)
        for name in self.target_names or ():
            report.code_columns = [*report.code_columns, name]
            if training.table.has(name):
                report.marks = {name: review.suspect}
            else:  # The reviewer needs somewhere to type.
                report.columns = {name: [None] * len(is_blank), **report.columns}
        return report

    def _columns(self, found: Decisions, no_input: Array, review: dict[str, Cells]) -> Report:
        """Lay out the prediction, the columns of a review, the next two choices and the reason."""
        choices, chances = (np.pad(x[:, :3], [(0, 0), (0, 2)]) for x in (found.choices, found.shown_chances))
        nodes = np.where(chances > 0, self.classes.nodes[choices], NO_NODE)
        # Where the prediction has backed off to an ancestor, the best class is the next choice.
        places = np.arange(2) + (found.nodes == nodes[:, 0])[:, None]
        nodes, chances = (np.take_along_axis(part, places, 1).T for part in (nodes, chances))
        columns = self._choice("prediction", "prediction_title", self.predictions(found), found.nodes)
        columns |= {"confidence": _rounded(found.confidence, no_input), **review}
        for name, choice, chance in zip(("second", "third"), nodes, chances, strict=True):
            columns |= self._choice(f"{name}_choice", f"{name}_title", self.labels(choice), choice)
            columns[f"{name}_confidence"] = _rounded(chance, choice == NO_NODE)
        columns["reason"] = [
            None if blank else str(why) for blank, why in zip(no_input, found.explanations, strict=True)
        ]
        codes = ["prediction", "second_choice", "third_choice"]
        report = Report(columns=columns, block=CLASSIFIER_BLOCK, code_columns=codes)
        if no_input.any():
            report.notes.append(f"rows with no input, and so no prediction: {no_input.sum():,}")
        return report

    def _choice(self, name: str, title_name: str, labels: Array, nodes: Array) -> dict[str, Cells]:
        """Return a column of labels and, unless they are their own titles, one of titles."""
        tree = self.classes.tree
        texts = [None if label is None else text_of(label) for label in labels.tolist()]
        if any(tree.titles) and (tree.ids or tree.height > 1):
            return {name: texts, title_name: objects([*tree.titles, None])[nodes].tolist()}
        return {name: texts}


def _rounded(chances: Array, blank: Array) -> Array:
    """Round down to three places, so that no estimate reads as certain."""
    return np.where(blank, np.nan, np.minimum(np.floor(chances * 1000 + 1e-6), 999) / 1000)


def _yes_or_no(flags: Array | bool, asked: Array) -> list[str | None]:
    return objects([None, "no", "yes"])[asked * (1 + flags)].tolist()
