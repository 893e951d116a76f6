"""Affine models: minimise ``sum_i w_i |y_i - x_i . coef - intercept|_p`` (the linear paper, Problem A)."""

from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np

from padicfit.arithmetic.arrays import Array, exact_product, is_sparse, narrowed, objects
from padicfit.arithmetic.expansions import digits_needed
from padicfit.arithmetic.primes import check_base
from padicfit.arithmetic.scaled import Scaled, over_one_denominator, scaled_array
from padicfit.arithmetic.valuation import INFINITE, scalar_valuation
from padicfit.base.coefficients import CoefficientFit, saved_fields, solved_fields
from padicfit.base.inputs import check_flag, check_weights, exact_target, training_matrix
from padicfit.base.options import Model
from padicfit.base.search import SearchOptions, check_search, pose, reduced, settings_of
from padicfit.io.serialiser import State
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

    options: LinearOptions

    def predict(self, X: object) -> Array:
        """Return exact predictions, as an object array."""
        return self.predict_scaled(X).exact().astype(object)

    def predict_scaled(self, X: object) -> Scaled:
        """Return the predictions over one denominator, which takes no ``Fraction`` for each row."""
        needed = digits_needed(self.options)
        terms = self.features.matrix(X, sparse=True, scaled=needed is None, needed=needed)
        if isinstance(terms, Scaled):
            return terms.product(self.coef_.tolist(), self.intercept_)
        return Scaled(self.values(terms))

    def values(self, terms: Any) -> Array:
        """Return the model's values, given those of its terms."""
        coef = [*self.coef_, self.intercept_] if self.options.fit_intercept else list(self.coef_)
        return reduced(exact_product(_design(terms, self.options), coef), self.options, "X").astype(object)

    def term_powers(self) -> list[dict[int, int]]:
        return [{j: 1} for j in range(self.n_features_in_)]

    @classmethod
    def from_state(cls, state: State, options: LinearOptions, **common: Any) -> Self:
        return cls(options=check_linear(options), **common, **saved_fields(state))


def fit_linear(X: object, y: object, sample_weight: object = None, **options: Any) -> LinearFit:
    """Find the affine model of least loss. The options are those of ``PadicLinearRegression``."""
    checked = check_linear(LinearOptions(**options))
    X, features = training_matrix(X, sparse=True, scaled=True, needed=digits_needed(checked))
    return LinearFit(options=checked, features=features, **fit_terms(X, y, sample_weight, checked))


Checked = TypeVar("Checked", bound=LinearOptions)


def check_linear(options: Checked) -> Checked:
    """Return a checked copy of the options."""
    flags: Any = {name: check_flag(name, getattr(options, name)) for name in ("fit_intercept", "integral")}
    return replace(check_search(options), **flags)


def linear_problem(terms: Any, y: object, sample_weight: object, options: LinearOptions) -> Problem:
    """Pose the fit of y to the columns of an exact matrix, and to an intercept if the options have one."""
    rows, width = terms.shape
    target, weights = exact_target(y, rows, needed=digits_needed(options)), check_weights(sample_weight, rows)
    return pose(_design(terms, options), target, weights, options, options.integral, width)


def fit_terms(terms: Any, y: object, sample_weight: object, options: LinearOptions) -> dict[str, Any]:
    """Solve ``linear_problem`` for terms that may be ``Scaled``, and return the fields of its fit."""
    settings, shift = settings_of(options), 0
    if is_sparse(terms):
        problem = linear_problem(terms, y, sample_weight, options)
    else:
        problem, shift = _integer_problem(scaled_array(terms), y, sample_weight, options)
    fields = solved_fields(problem, solve(problem, settings), terms.shape[0], terms.shape[1:])
    if shift:
        levels = fields["valuations"]
        fields["valuations"] = np.where(levels == INFINITE, INFINITE, levels - shift)
    return fields


def _integer_problem(
    terms: Scaled, y: object, sample_weight: object, options: LinearOptions
) -> tuple[Problem, int]:
    """Pose ``linear_problem`` with each row multiplied by the denominator that the table's decimals share.

    That adds the denominator's valuation, which is returned too, to that of every residual. Heavier
    weights make up for it, so all coefficients keep their loss.
    """
    rows, width = terms.shape
    target = exact_target(y, rows, scaled=True, needed=digits_needed(options))
    (X, y), denominator = over_one_denominator([terms.reduced(), target.reduced()])
    shift = scalar_valuation(denominator, options.p)
    if shift and options.precision is not None:  # This refuses the first value that is not in Z_p.
        return linear_problem(terms.exact(), target.exact(), sample_weight, options), 0
    weights = check_weights(sample_weight, rows)
    if shift and options.loss != "count":
        factor = check_base(options.base, options.p) ** shift
        if weights is None:
            weights = np.repeat(narrowed(objects([factor])), rows)
        else:
            weights = narrowed(exact_product(weights[:, None], [factor]))
    return pose(_design(X, options, denominator), y, weights, options, options.integral, width), shift


def _design(terms: Any, options: LinearOptions, one: int = 1) -> Any:
    """Return a new design matrix: the terms, then a column of ``one`` for the intercept."""
    rows, width = terms.shape
    if is_sparse(terms):
        from scipy.sparse import csr_array, hstack

        design = hstack([terms, csr_array(np.ones((rows, int(options.fit_intercept)), np.int64))], "csr")
        if (data := reduced(design.data, options, "X")).dtype != object:  # SciPy holds words alone.
            design.data = data
        return design
    design = np.full((rows, width + options.fit_intercept), one, terms.dtype if one < 2**63 else object, "F")
    design[:, :width] = terms
    return reduced(design, options, "X")


MODEL = Model(LinearOptions, fit_linear, LinearFit)
