"""A model's options, written once as a dataclass that is also its estimator's constructor."""

import os
from dataclasses import KW_ONLY, dataclass, fields
from decimal import Decimal
from fractions import Fraction
from functools import cache
from importlib import import_module
from numbers import Integral, Real
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias, get_type_hints

import numpy as np

from padicfit.arithmetic.exact import check_base, check_prime, quoted
from padicfit.base.inputs import check_alpha, check_flag

if TYPE_CHECKING:
    from padicfit.base.fit import Fit

# For each kind of model: the class of its fit, and the public name of its estimator.
KINDS = {
    "linear": ("linear.fit:LinearFit", "PadicLinearRegression"),
    "polynomial": ("linear.fit:PolynomialFit", "PadicPolynomialRegression"),
    "neighbours": ("linear.neighbours:NeighboursFit", "NeighboursRegression"),
    "mahler": ("mahler.fit:MahlerFit", "MahlerRegression"),
    "van_der_put": ("van_der_put.fit:VanDerPutFit", "VanDerPutRegression"),
    "taxonomy_regressor": ("label_rules.fit:LabelRulesFit", "TaxonomyRegressor"),
    "inflector": ("inflection.fit:InflectorFit", "Inflector"),
    "taxonomy_classifier": ("classifier.fit:ClassifierFit", "TaxonomyClassifier"),
    "kmedoids": ("kmedoids.fit:KMedoidsFit", "PadicKMedoids"),
    "audit": ("auditing.fit:Audit", None),
}

Number = int | Fraction | Decimal | float | str  # An option that is read exactly.
Seed: TypeAlias = "int | np.random.RandomState | np.random.Generator | None"


@dataclass(eq=False, repr=False)
class Options:
    """The options of a model that is not fitted yet. They are checked when it is fitted or loaded."""

    kind: ClassVar[str]  # Names the model in a saved file.
    several_targets: ClassVar[bool] = False
    takes_sparse: ClassVar[bool] = False
    has_terms: ClassVar[bool] = False  # It is a sum of terms, so it lists its optima and rates its features.

    @property
    def needs_prime(self) -> bool:
        """Whether the prime matters. It does not to the number of rows that a rational formula misses."""
        return True

    def checked(self, **changes: object) -> Self:
        """Return a checked copy, with any changes. It is plain options, even where this is an estimator."""
        values = option_values(self) | changes
        if "p" in values:
            values["p"] = check_prime(values["p"])
        check_base(values.get("base"), 2)
        check_alpha(values.get("alpha", 0))
        check_seconds(values.get("time_limit"))
        for field in fields(self):
            if field.type is bool and field.name != "verbose":  # scikit-learn's users give that a number.
                values[field.name] = check_flag(field.name, values[field.name])
        copy = options_class(self.kind)(**values)
        copy.check()
        return copy

    def check(self) -> None:
        """Refuse, or put in plain form, the options of a copy that are particular to this model."""


@dataclass(eq=False, repr=False)
class NumberOptions(Options):
    """The options of a model under which an error of valuation v costs ``base**-v``."""

    p: int = 2
    _: KW_ONLY
    base: Number | None = None


def fit_class(kind: str) -> "type[Fit]":
    """Import one kind of fit, without scikit-learn."""
    if kind not in KINDS:
        raise ValueError(f"the kind {quoted(str(kind))} is unknown to this release")
    return resolve_name(f"padicfit.{KINDS[kind][0]}")


@cache
def options_class(kind: str) -> type[Any]:
    """Return the options that one kind of fit declares."""
    return get_type_hints(fit_class(kind))["options"]


def option_values(options: Options) -> dict[str, Any]:
    """Return the options of an estimator, or of a fit, by name."""
    return {field.name: getattr(options, field.name) for field in fields(options)}


def fit_model(options: Options, *data: object, **changes: object) -> Any:
    """Fit the model that some options describe, with any changes to them, and return the frozen fit."""
    return fit_class(options.kind).train(options.checked(**changes), *data)


def estimator_of(model: "Fit | Options") -> Any:
    """Wrap a fit, or the options of a model that is not fitted, in its estimator, if it has one."""
    _, name = KINDS[model.kind]
    if name is None:
        return model
    values = option_values(model if isinstance(model, Options) else model.options)
    values |= {key: estimator_of(value) for key, value in values.items() if isinstance(value, Options)}
    estimator = getattr(import_module("padicfit"), name)(**values)
    if not isinstance(model, Options):
        estimator.fit_ = model
    return estimator


def check_seconds(limit: object) -> None:
    """Refuse a ``time_limit`` that is neither ``None`` nor a number of seconds."""
    if limit is not None and not (isinstance(limit, Real) and float(limit) >= 0):
        raise ValueError(f"time_limit must be a number of seconds or None, got {limit!r}")


def thread_count(n_jobs: object) -> int:
    """Read ``n_jobs`` as scikit-learn does: -1 is every core, and ``None`` is what joblib is set to, or 1."""
    if n_jobs is None:
        from joblib import effective_n_jobs  # It is slow to load, and commands always give a number.

        return effective_n_jobs(None)
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or an integer other than 0, got {n_jobs!r}")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(n_jobs) if int(n_jobs) > 0 else max(cores + 1 + int(n_jobs), 1)


def seed_of(random_state: object) -> int:
    """Read ``random_state``: an integer, a NumPy generator, or ``None`` for a fresh seed."""
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    if random_state is None or isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes((random_state or np.random.default_rng()).bytes(16))
    raise ValueError(f"random_state must be a whole number, a NumPy generator or None, got {random_state!r}")
