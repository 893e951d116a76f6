"""Affine models: minimise ``sum_i w_i |y_i - x_i . coef - intercept|_p`` (the linear paper, Problem A)."""

from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np

from padicfit.arithmetic.arrays import Array, exact_product, is_sparse
from padicfit.base.coefficients import CoefficientFit, saved_fields, solved_fields
from padicfit.base.inputs import check_flag, check_weights, exact_target, training_matrix
from padicfit.base.options import Model
from padicfit.base.search import SearchOptions, check_search, pose, reduced, settings_of
from padicfit.solver.dispatch import solve
from padicfit.solver.problem import Problem


@dataclass(eq=False, repr=False, kw_only=True)
class LinearOptions(SearchOptions):
    """See ``PadicLinearRegression``."""

    kind = "linear"
    fit_intercept: bool = True
    integral: bool = False


class LinearFit(CoefficientFit):
    """A fitted affine model."""

    def predict(self, X: Any) -> Array:
        """Return exact predictions, as an object array."""
        return self.values(self.features.matrix(X, sparse=True))

    def values(self, terms: Any) -> Array:
        """Return the model's values, given those of its terms."""
        coef = [*self.coef_, *[self.intercept_] * self.options.fit_intercept]
        return reduced(exact_product(_design(terms, self.options), coef), self.options, "X").astype(object)

    def term_powers(self) -> list[dict[int, int]]:
        return [{j: 1} for j in range(self.n_features_in_)]

    def term_names(self) -> list[str]:
        names = self.features.names
        return [
            "*".join(names[j] if power == 1 else f"{names[j]}^{power}" for j, power in powers.items())
            for powers in self.term_powers()
        ]

    @classmethod
    def from_state(cls, state: dict[str, Any], options: Any, **common: Any) -> Self:
        return cls(options=check_linear(options), **common, **saved_fields(state))


def fit_linear(X: Any, y: Any, sample_weight: Any = None, **options: Any) -> LinearFit:
    """Find the affine model of least loss. The options are those of ``PadicLinearRegression``."""
    checked = check_linear(LinearOptions(**options))
    X, features = training_matrix(X, sparse=True)
    return LinearFit(options=checked, features=features, **fit_terms(X, y, sample_weight, checked))


Checked = TypeVar("Checked", bound=LinearOptions)


def check_linear(options: Checked) -> Checked:
    """Return a checked copy of the options."""
    flags: Any = {name: check_flag(name, getattr(options, name)) for name in ("fit_intercept", "integral")}
    return replace(check_search(options), **flags)


def linear_problem(terms: Any, y: Any, sample_weight: Any, options: LinearOptions) -> Problem:
    """Pose the fit of y to the columns of an exact matrix, and to an intercept if the options have one."""
    rows, width = terms.shape
    target, weights = exact_target(y, rows), check_weights(sample_weight, rows)
    return pose(_design(terms, options), target, weights, options, options.integral, width)


def fit_terms(terms: Any, y: Any, sample_weight: Any, options: LinearOptions) -> dict[str, Any]:
    """Solve ``linear_problem``, and return the fields of its fit."""
    settings, problem = settings_of(options), linear_problem(terms, y, sample_weight, options)
    return solved_fields(problem, solve(problem, settings), terms.shape[0], terms.shape[1:])


def _design(terms: Any, options: LinearOptions) -> Any:
    """Return a new design matrix: the terms, then ones for the intercept."""
    rows, width = terms.shape
    if is_sparse(terms):
        from scipy.sparse import csr_array, hstack

        design = hstack([terms, csr_array(np.ones((rows, int(options.fit_intercept)), np.int64))], "csr")
        if (data := reduced(design.data, options, "X")).dtype != object:  # SciPy holds words alone.
            design.data = data
        return design
    design = np.ones((rows, width + options.fit_intercept), terms.dtype, order="F")
    design[:, :width] = terms
    return reduced(design, options, "X")


MODEL = Model(LinearOptions, fit_linear, LinearFit)
