"""The frozen result of fitting a model. It predicts and saves itself, and needs no scikit-learn.

A name that ends in an underscore is a fitted attribute, which the model's estimator shows as its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Self

from padicfit.arithmetic.arrays import Array, objects
from padicfit.arithmetic.display import approximate_text
from padicfit.arithmetic.exact import exact, number_text
from padicfit.base.inputs import Features, warn
from padicfit.base.model_file import save
from padicfit.certificate import Certificate
from padicfit.io.text import Source


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit:
    """What every fit has."""

    options: Any  # A private copy, which has been checked.
    features: Features
    target_names: tuple[str, ...] | None = None  # Known where the data came from a file.
    decimal_target: bool = False  # The file had decimals there, so predictions are written as decimals.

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

    def announce(self) -> None:
        """Tell the caller, who now holds the fit, of anything that it lacks."""

    def save(self, path: Source) -> None:
        """Write a model file."""
        save(self, path)

    def state(self) -> dict[str, Any]:
        """Return what was fitted as JSON values, with exact numbers as text, or as fits and taxonomies."""
        raise NotImplementedError

    @classmethod
    def from_state(cls, state: dict[str, Any], options: Any, **common: Any) -> Self:
        """Check what ``state`` returned, with the file's ``"version"`` added, and make the fit again."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CertifiedFit(Fit):
    """A fit that minimises an exact loss, and knows how near to the least loss it is."""

    certificate: Certificate
    interrupted: bool = False  # By Ctrl-C.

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

    def announce(self) -> None:
        if self.interrupted:
            raise KeyboardInterrupt
        if not self.certificate.settled:
            chance = self.miss_probability_
            warn(
                f"the fit is not proven optimal: its loss is {approximate_text(self.loss_)}, and the "
                f"least loss is at least {approximate_text(self.lower_bound_)}"
                + f"; the chance that a better model was missed is at most {chance:.2g}"
                * (chance < 0.5)
            )

    def state(self) -> dict[str, Any]:
        losses = {"loss": number_text(self.loss_), "lower_bound": number_text(self.lower_bound_)}
        return losses | {"miss_probability": self.miss_probability_}


def saved_certificate(state: dict[str, Any]) -> Certificate:
    """Read what ``CertifiedFit.state`` wrote."""
    loss, lower_bound = (Fraction(exact(state[name])) for name in ("loss", "lower_bound"))
    return Certificate(loss, lower_bound, float(state.get("miss_probability", 1)))


def present(value: Any) -> Any:
    """Return a fitted attribute that not every fit has, so that ``hasattr`` tells."""
    if value is None:
        raise AttributeError("this fit has no such attribute")
    return value


def fit_of(model: Any) -> Any:
    """Return the frozen fit of an estimator. A fit stands for itself."""
    if not isinstance(fit := getattr(model, "fit_", model), Fit):
        raise ValueError(f"this {type(model).__name__} is not fitted, or is not one of padicfit's models")
    return fit
