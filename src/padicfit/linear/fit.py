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


def linear_problem(terms: Any, y: object, weights: object, options: LinearOptions, one: int = 1) -> Problem:
    """Pose the fit of y to an exact matrix, and to a column of ``one`` if the options have an intercept."""
    rows, width = terms.shape
    target, design = exact_target(y, rows, needed=digits_needed(options)), _design(terms, options, one)
    return pose(design, target, check_weights(weights, rows), options, options.integral, width)


def fit_terms(terms: Any, y: object, sample_weight: object, options: LinearOptions) -> dict[str, Any]:
    """Solve ``linear_problem`` for terms that may be ``Scaled``, and return the fields of its fit.

    Each row is multiplied by the denominator that the table's decimals share. That adds a ``shift`` to the
    valuation of every residual. Heavier weights make up for it, so all coefficients keep their loss.
    """
    settings, (rows, width), denominator = settings_of(options), terms.shape, 1
    weights = check_weights(sample_weight, rows)
    if not is_sparse(terms):
        target = exact_target(y, rows, scaled=True, needed=digits_needed(options))
        parts = scaled_array(terms).reduced(), target.reduced()
        (terms, y), denominator = over_one_denominator(parts)
        if options.precision is not None and denominator % options.p == 0:  # A value is not in Z_p.
            terms, y = (reduced(part.exact(), options, name) for part, name in zip(parts, "Xy", strict=True))
    if (shift := scalar_valuation(denominator, options.p)) and options.loss != "count":
        factor = check_base(options.base, options.p) ** shift
        if weights is None:
            weights = np.repeat(narrowed(objects([factor])), rows)
        else:
            weights = narrowed(exact_product(weights[:, None], [factor]))
    problem = linear_problem(terms, y, weights, options, denominator)
    fields = solved_fields(problem, solve(problem, settings), rows, (width,))
    if shift:
        levels = fields["valuations"]
        fields["valuations"] = np.where(levels == INFINITE, INFINITE, levels - shift)
    return fields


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
