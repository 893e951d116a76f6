"""What a model of numbers reads from a table, adds to it and reports."""

import numpy as np

from padicfit.arithmetic.arrays import Array, Scaled, narrowed, over_one_denominator
from padicfit.arithmetic.exact import digits_needed, number_text
from padicfit.arithmetic.valuation import INFINITE, difference
from padicfit.base.fit import CertifiedFit, Fit
from padicfit.base.inputs import blank_rows, has_decimals, naming_cells, positions, reduced
from padicfit.base.options import NumberOptions
from padicfit.base.report import (
    Answers,
    Report,
    Training,
    aligned,
    loss_fields,
    loss_text,
    number_block,
    proof_text,
)
from padicfit.base.scoring import as_score, mean_cost, residual_valuations
from padicfit.io.table import Table
from padicfit.io.writing import Cells, spread


class NumberPredictor(Fit):
    """A model that predicts exact numbers."""

    options: NumberOptions

    @property
    def target_count(self) -> int:
        return 1

    def predict(self, X: object) -> Array:
        """Return exact predictions, as an object array."""
        raise NotImplementedError

    def predict_scaled(self, X: object) -> Scaled:
        """Return the predictions over one denominator, where that is quicker."""
        return Scaled(narrowed(self.predict(X)))

    def evaluate(self, table: Table) -> Report:
        found = self.answers(table)
        levels = residual_valuations(self.options, found.predicted, found.true)
        loss = mean_cost(self.options, levels)
        report = Report.of_accuracy(int(exact_rows(levels).sum()), len(levels), abs(as_score(loss)))
        report.lines.append(f"mean loss: {loss_text(loss)}")
        report.fields["exact_loss"] = number_text(loss)
        report.notes += found.notes
        return report

    def answers(self, table: Table) -> Answers:
        X, y, notes = self.answered(table)
        with naming_cells(X):
            predicted = self.predict(X)
        with naming_cells(y):
            true = reduced(y.scaled(positions(y), digits_needed(self.options)).exact(), self.options, "y")
        true = true if predicted.ndim == 2 else true[:, 0]
        return Answers(X, true, predicted, p=self.options.p, notes=notes)

    def annotate(self, table: Table, with_residuals: bool = False) -> Report:
        """Add the predictions and, from the table's targets, which rows fit and how far off they are."""
        X, filled, report = self.filled_inputs(table)
        count = self.target_count
        with naming_cells(X):
            found = self.predict_scaled(X) if len(X) else Scaled(np.empty(0, np.int64))
        values = Scaled(narrowed(found.numerators).reshape(-1, count), found.denominator)
        in_decimals = self.decimal_target or _suit_decimals(values.reduced(), X)

        def columns(numbers: Scaled, rows: Array) -> list[Cells]:
            shown = numbers if in_decimals else numbers.exact()
            return [spread(shown[:, k], rows) for k in range(count)]

        names = self.target_names or [f"y{j}" for j in range(count)]
        added = columns(values, filled)
        if with_residuals:
            known = filled & ~blank_rows(table, names)
            y = table.take(known).scaled(list(names), digits_needed(self.options))
            (true, predicted), denominator = over_one_denominator([y, values[known[filled]]])
            errors = Scaled(difference(true, predicted), denominator)
            if digits_needed(self.options):
                errors = Scaled(reduced(errors.exact(), self.options, "the residuals"))
            added.append(spread(np.where(errors.numerators.any(axis=1), "no", "yes"), known))
            added += columns(errors, known)
        report.block = number_block(names)
        report.columns = {name.strip("[]"): cells for name, cells in zip(report.block, added, strict=False)}
        return report


class NumberFit(NumberPredictor, CertifiedFit):
    """A model of numbers that has a loss with its proof."""

    valuations: Array | None = None  # Of the training residuals, where the fit has kept them.

    def describe(self, training: Training, fitted: Array) -> Report:
        """Write the model, after a verdict on the mask of the rows that it has ``fitted`` exactly."""
        raise NotImplementedError

    def loss_words(self, training: Training) -> str:
        """Say what the loss is, and whether it is least."""
        return f"{loss_text(self.loss_)}, {proof_text(self.certificate)}"

    def summarise(self, training: Training) -> Report:
        levels = self.valuations
        if levels is None:
            found = self.answers(training.table.take(training.rows))
            levels = residual_valuations(self.options, found.predicted, found.true)
        fitted = exact_rows(levels)
        distinct, counts = (part.tolist()[::-1] for part in np.unique(levels, return_counts=True))
        tally = {"exact" if v == INFINITE else str(v): n for v, n in zip(distinct, counts, strict=True)}
        facts = [("loss", self.loss_words(training)), ("rows", f"{len(fitted):,}")]
        facts += [("left out", text) for text in training.left_out]
        model = self.describe(training, fitted)
        report = self.annotate(training.table, with_residuals=True) if training.predictions else Report()
        if self.options.needs_prime:
            facts.insert(1, ("prime", str(self.options.p)))
            width = max(4, len(f"{max(counts):,}"))
            heading = ("residual valuation", "rows" if levels.ndim == 1 else "cells")
            report.lines = ["", *aligned([heading, *((v, f"{n:>{width},}") for v, n in tally.items())])]
        report.lines = [*model.lines, "", *aligned(facts), *report.lines]
        targets = list(self.target_names or ())
        report.fields = {
            "model": self.kind,
            "p": self.options.p,
            "target": targets if len(targets) > 1 else targets[0],
            **model.fields,
            **loss_fields(self.certificate),
            "rows": len(fitted),
            "rows_fitted": int(fitted.sum()),
            "left_out": training.left_out,
            "residual_valuations": tally,
        }
        return report


def exact_rows(levels: Array) -> Array:
    """Given the valuations of the residuals, mask the rows that are fitted exactly in every target."""
    return (levels.reshape(len(levels), -1) == INFINITE).all(axis=1)


def share_text(fitted: Array) -> str:
    """Write how many rows of a mask are fitted. Only all of them show as 100%."""
    return f"{fitted.sum():,} of {len(fitted):,} rows exactly ({100 * fitted.sum() // len(fitted)}%)"


def _suit_decimals(values: Scaled, X: Table) -> bool:
    """Tell predictions that come from decimals, or that all end in tenths, hundredths and so on."""
    cells = values.numerators.flat if values.numerators.dtype == object else ()
    denominators = {values.denominator, *(cell.denominator for cell in cells)}
    is_decimal = all(10**17 % d == 0 for d in denominators) and any(d % 5 == 0 for d in denominators)
    return denominators != {1} and (is_decimal or has_decimals(X))
