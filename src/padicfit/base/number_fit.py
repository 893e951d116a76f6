"""What a model of numbers reads from a table, adds to it and reports."""

from dataclasses import replace

import numpy as np

from padicfit.arithmetic.arrays import Array, Scaled, narrowed, over_one_denominator
from padicfit.arithmetic.exact import digits_needed, number_text
from padicfit.arithmetic.valuation import INFINITE, difference
from padicfit.base.fit import CertifiedFit, Fit
from padicfit.base.inputs import blank_rows, exact_target, has_decimals, naming_cells, reduced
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

_MOST_VALUATIONS = 20  # That have a line in the summary.


class NumberPredictor(Fit):
    """A model that predicts exact numbers."""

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
        return replace(report, notes=list(found.notes))

    def answers(self, table: Table) -> Answers:
        X, y, notes = self.answered(table)
        with naming_cells(X):
            predicted = self.predict(X)
        with naming_cells(y):
            true = reduced(self._targets(y).exact(), self.options, "y")
        return Answers(X, true, predicted, p=self.options.p, notes=notes)

    def _targets(self, y: Table) -> Scaled:
        return exact_target(y, len(y), several=True, scaled=True, needed=digits_needed(self.options))

    def annotate(self, table: Table, with_residuals: bool = False) -> Report:
        """Add the predictions and, from the table's targets, which rows fit and how far off they are."""
        X, filled, report = self.filled_inputs(table)
        values = Scaled(np.empty((0, count := self.target_count), np.int64))
        if len(X):
            with naming_cells(X):
                found = self.predict_scaled(X)
            values = Scaled(narrowed(found.numerators).reshape(-1, count), found.denominator)
        names = self.target_names or [f"y{j}" for j in range(count)]
        in_decimals = self.decimal_target or _suit_decimals(values.reduced(), X)

        def columns(numbers: Scaled, rows: Array) -> list[Cells]:
            shown = numbers if in_decimals else numbers.exact()
            return [spread(shown[:, k], rows) for k in range(count)]

        added, report.block = columns(values, filled), number_block(names)
        if with_residuals:
            known = filled & ~blank_rows(table, names)
            y = table.select(names).take(known)
            (true, predicted), denominator = over_one_denominator([self._targets(y), values[known[filled]]])
            errors = Scaled(difference(true.reshape(-1, count), predicted), denominator)
            if digits_needed(self.options):
                errors = Scaled(reduced(errors.exact(), self.options, "the residuals"))
            added.append(spread(np.where(errors.numerators.any(axis=1), "no", "yes"), known))
            added += columns(errors, known)
        report.columns = {name.strip("[]"): cells for name, cells in zip(report.block, added, strict=False)}
        return report


class NumberFit(NumberPredictor, CertifiedFit):
    """A model of numbers that has a loss with its proof."""

    valuations: Array | None = None  # Of the training residuals, where the fit has kept them.

    def describe(self, training: Training, fitted: Array) -> Report:
        """Write the model, after a verdict on the mask of the rows that it has ``fitted`` exactly."""
        raise NotImplementedError

    def summarise(self, training: Training) -> Report:
        if (levels := self.valuations) is None:
            found = self.answers(training.table.take(training.rows))
            levels = residual_valuations(self.options, found.predicted, found.true)
        model = self.describe(training, fitted := exact_rows(levels))
        report = self.annotate(training.table, with_residuals=True) if training.predictions else Report()
        facts = {"loss": f"{loss_text(self.loss_)}, {proof_text(self.certificate)}"}
        if is_padic := self.options.needs_prime:
            facts["prime"] = str(self.options.p)
        elif self.certificate.settled and training.weights is None and not self.options.alpha:
            doubt = "" if self.optimal_ else ", with a chance of error below 1e-9"
            facts["loss"] = f"{self.loss_} wrong; no exact formula of this kind has fewer{doubt}"
        left_out = [("left out", text) for text in training.left_out]
        report.lines = [*model.lines, "", *aligned([*facts.items(), ("rows", f"{len(fitted):,}"), *left_out])]
        distinct, counts = (part.tolist()[::-1] for part in np.unique(levels, return_counts=True))
        tally = [("exact" if v == INFINITE else str(v), n) for v, n in zip(distinct, counts, strict=True)]
        if is_padic:
            report.lines += ["", *_valuation_lines(tally, "rows" if levels.ndim == 1 else "cells")]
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
            "residual_valuations": dict(tally),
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
    if denominators == {1}:
        return False
    is_decimal = all(10**17 % d == 0 for d in denominators) and any(d % 5 == 0 for d in denominators)
    return is_decimal or has_decimals(X)


def _valuation_lines(tally: list[tuple[str, int]], unit: str) -> list[str]:
    if len(tally) > _MOST_VALUATIONS:  # The high valuations cost next to nothing, so they share a line.
        first, last = int(tally[0][0] == "exact"), len(tally) - _MOST_VALUATIONS + 2
        shared = (f"{tally[last - 1][0]} or more", sum(count for _, count in tally[first:last]))
        tally = [*tally[:first], shared, *tally[last:]]
    width = max(4, *(len(f"{count:,}") for _, count in tally))
    return aligned([("residual valuation", unit), *((level, f"{n:>{width},}") for level, n in tally)])
