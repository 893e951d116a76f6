"""The frozen result of fitting a model. It predicts, saves itself and reports, and needs no scikit-learn.

A name that ends in an underscore is a fitted attribute, which the model's estimator shows as its own.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Self, TypeVar

from padicfit.arithmetic.arrays import Array, objects
from padicfit.arithmetic.display import approximate_text
from padicfit.arithmetic.exact import exact
from padicfit.base.inputs import Features, blank_rows, positions
from padicfit.base.options import Options, option_values
from padicfit.base.report import Answers, Report, Training, loss_fields
from padicfit.certificate import Certificate
from padicfit.errors import warn
from padicfit.io.serialiser import State
from padicfit.io.table import Table, read_table

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit:
    """What every fit has."""

    options: Options  # A private copy, which has been checked.
    features: Features
    target_names: tuple[str, ...] | None = None  # Known where the data came from a file.
    weights_name: str | None = None  # Likewise.
    decimal_target: bool = False  # The file had decimals there, so predictions are written as decimals.
    interrupted: bool = False  # By Ctrl-C.

    @classmethod
    def train(cls, options: Any, *data: Any, **more: Any) -> Self:
        """Fit the model, given options that are checked. ``fit_model`` checks them and calls this."""
        raise NotImplementedError

    @property
    def kind(self) -> str:
        return self.options.kind

    @property
    def n_features_in_(self) -> int:
        return present(self.features.count)

    @property
    def feature_names_in_(self) -> Array:
        return objects(present(self.features.given_names))

    def named(self, features: Sequence[str], targets: Sequence[str] | None = None) -> Self:
        """Return this fit with names for its columns."""
        named = Features(self.features.count, tuple(features))
        return replace(self, features=named, target_names=tuple(targets) if targets else None)

    def cautions(self) -> list[str]:
        """Say in what the fit falls short, such as a proof."""
        return []

    def announce(self) -> None:
        """Warn a caller in Python, who now holds the fit, of its ``cautions``."""
        if self.interrupted:
            raise KeyboardInterrupt
        for caution in self.cautions():
            warn(caution)

    def saved_options(self) -> State:
        """Return the options that a model file holds."""
        return option_values(self.options)

    def state(self) -> State:
        """Return what was fitted, in values that the serialiser writes."""
        raise NotImplementedError

    @classmethod
    def from_state(cls, state: State, options: Any, **common: Any) -> Self:
        """Check what ``state`` returned, with the file's ``"version"`` added, and make the fit again."""
        raise NotImplementedError

    # The commands know a fit by the methods below.

    def with_options(self, **changes: object) -> Self:
        """Return this fit with other values for options that bear on prediction alone."""
        flag = next(iter(changes)).replace("_", "-")
        raise ValueError(f"--{flag} needs the classifier, the default model for labels")

    def read_table(self, path: str, **options: Any) -> Table:
        """Read a file that has this model's columns, with the options of ``read_table``."""
        return read_table(path, [*(self.features.given_names or ()), *(self.target_names or ())], **options)

    def summarise(self, training: Training) -> Report:
        """Report on the table that was fitted, for ``padicfit fit``."""
        raise NotImplementedError

    def annotate(self, table: Table) -> Report:
        """Return the columns to add to a new table, for ``padicfit predict``."""
        raise NotImplementedError

    def evaluate(self, table: Table) -> Report:
        """Score the predictions for a table that has the targets, for ``padicfit evaluate``."""
        raise NotImplementedError

    def answers(self, table: Table) -> Answers:
        """Set the predictions for such a table beside its targets, for ``padicfit plot``."""
        raise ValueError("the model predicts no target of numbers or labels, so it has no such plot")

    def optimal_formulas(self) -> Iterator[Report]:
        """Lazily write each optimal model, for ``padicfit fit --all``, if the options say ``has_terms``."""
        raise NotImplementedError

    def inputs(self, table: Table) -> Table:
        """Pick the columns that the model reads: by name, or by position if it was fitted without names."""
        names = self.features.names
        if self.features.given_names or all(map(table.has, names)):
            return table.select(names)
        targets = [table.find(name) for name in self.target_names or () if table.has(name)]
        others = [j for j in positions(table) if j not in targets]
        if len(others) != len(names):
            raise ValueError(
                f"the model was fitted without column names, so {table.source} must have exactly its "
                f"{len(names)} inputs, in order, or columns named x0, x1, ...; it has {len(others)} columns"
            )
        return table.select(others)

    def filled_inputs(self, table: Table, *, every: bool = False) -> tuple[Table, Array, Report]:
        """Return the inputs of the rows that have them, a mask of those rows, and a report on the others."""
        X = self.inputs(table)
        blank = blank_rows(X, every=every)
        notes = [f"rows with a blank input, and so no prediction: {blank.sum():,}"] if blank.any() else []
        return X.take(~blank), ~blank, Report(notes=notes)

    def answered(self, table: Table, *, every: bool = False) -> tuple[Table, Table, list[str]]:
        """Return the inputs and the targets of the rows that have both, and notes on the other rows.

        A row lacks its inputs if any is blank, or only if ``every`` one is.
        """
        targets = self.target_names
        if not targets:  # In a model saved from Python, the target is the one other column.
            used = self.inputs(table).names if self.features.given_names else table.names
            targets = tuple(name for name in table.names if name not in used)
            if len(targets) != 1:
                raise ValueError("the model does not name its target; give the column with --target")
        X = self.inputs(table)
        y = table.select(targets)
        no_target = blank_rows(y)
        no_input = blank_rows(X, every=every) & ~no_target
        kept = ~(no_input | no_target)
        if not kept.any():
            raise ValueError(f"no row of {table.source} has a target and its inputs")
        counts = {"target": no_target.sum(), "input": no_input.sum()}
        notes = [f"rows left out for a blank {what}: {count:,}" for what, count in counts.items() if count]
        return X.take(kept), y.take(kept), notes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CertifiedFit(Fit):
    """A fit that minimises an exact loss, and knows how near to the least loss it is."""

    certificate: Certificate

    @property
    def loss_(self) -> Fraction:
        return self.certificate.loss

    @property
    def lower_bound_(self) -> Fraction:
        return self.certificate.lower_bound

    @property
    def optimal_(self) -> bool:
        return self.certificate.optimal

    @property
    def miss_probability_(self) -> float:
        return self.certificate.miss_probability

    def cautions(self) -> list[str]:
        if self.certificate.settled:
            return []
        caution = (
            f"the fit is not proven optimal: its loss is {approximate_text(self.loss_)}, and the "
            f"least loss is at least {approximate_text(self.lower_bound_)}"
        )
        if self.miss_probability_ < 0.5:
            caution += f"; the chance that a better model was missed is at most {self.miss_probability_:.2g}"
        return [caution]

    def state(self) -> State:
        return loss_fields(self.certificate)


def saved_certificate(state: State) -> Certificate:
    """Read what ``CertifiedFit.state`` wrote."""
    loss, lower_bound = (Fraction(exact(state[name])) for name in ("loss", "lower_bound"))
    return Certificate(loss, lower_bound, float(state.get("miss_probability", 1)))


def present(value: Value | None) -> Value:
    """Return a fitted attribute that not every fit has, so that ``hasattr`` tells."""
    if value is None:
        raise AttributeError("this fit has no such attribute")
    return value


def fit_of(model: object) -> Any:
    """Return the frozen fit of an estimator. A fit stands for itself."""
    fit = getattr(model, "fit_", model)
    if not isinstance(fit, Fit):
        raise ValueError(f"this {type(model).__name__} is not fitted, or is not one of padicfit's models")
    return fit
