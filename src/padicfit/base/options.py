"""A model's options, written once as a dataclass that is also its estimator's constructor."""

import os
from collections.abc import Callable
from dataclasses import dataclass, fields
from decimal import Decimal
from fractions import Fraction
from importlib import import_module
from numbers import Integral
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

from padicfit.arithmetic.exact import quoted

# For each kind of model: the module that has its ``MODEL``, and the public name of its estimator.
KINDS = {
    "linear": ("linear.fit", "PadicLinearRegression"),
    "polynomial": ("linear.polynomial", "PadicPolynomialRegression"),
    "neighbours": ("linear.neighbours", "NeighboursRegression"),
    "mahler": ("mahler.fit", "MahlerRegression"),
    "van_der_put": ("van_der_put.fit", "VanDerPutRegression"),
    "taxonomy_regressor": ("label_rules.fit", "TaxonomyRegressor"),
    "inflector": ("inflection.fit", "Inflector"),
    "taxonomy_classifier": ("classifier.fit", "TaxonomyClassifier"),
    "kmedoids": ("kmedoids.fit", "PadicKMedoids"),
    "audit": ("auditing.fit", None),
}

Number = int | Fraction | Decimal | float | str  # An option that is read exactly.
Seed: TypeAlias = "int | np.random.RandomState | np.random.Generator | None"


@dataclass(eq=False, repr=False)
class Options:
    """The options of a model that is not fitted yet. They are checked when it is fitted."""

    kind: ClassVar[str]  # Names the model in a saved file.


class Model(NamedTuple):
    """The parts of one kind of model."""

    options: type[Any]
    function: Callable[..., Any]  # Takes the data, and the options as keywords.
    fit: type[Any]


def model_of(kind: str) -> Model:
    """Import one kind of model, without scikit-learn."""
    if kind not in KINDS:
        raise ValueError(f"the kind {quoted(str(kind))} is unknown to this release")
    return import_module(f"padicfit.{KINDS[kind][0]}").MODEL


def option_values(options: Options) -> dict[str, Any]:
    """Return the options of an estimator, or of a fit, by name."""
    return {field.name: getattr(options, field.name) for field in fields(options)}


def fit_model(options: Options, *data: object, **changes: object) -> Any:
    """Fit the model that some options describe, with any changes to them, and return the frozen fit."""
    return model_of(options.kind).function(*data, **option_values(options) | changes)


def estimator_of(model: Any) -> Any:
    """Wrap a fit, or the options of a model that is not fitted, in its estimator, if it has one."""
    if (name := KINDS[model.kind][1]) is None:
        return model
    values = option_values(getattr(model, "options", model))
    values |= {key: estimator_of(value) for key, value in values.items() if isinstance(value, Options)}
    estimator = getattr(import_module("padicfit"), name)(**values)
    if not isinstance(model, Options):
        estimator.fit_ = model
    return estimator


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
