"""Affine models: minimise ``sum_i w_i |y_i - x_i . coef - intercept|_p`` (the linear paper, Problem A).

A polynomial in one or several variables is an affine model of its monomials (Corollary 3).
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from padicfit.arithmetic.arrays import (
    Array,
    Scaled,
    all_whole,
    exact_product,
    is_sparse,
    magnitude,
    narrowed,
    objects,
    over_one_denominator,
    parts,
    ratios,
)
from padicfit.arithmetic.exact import check_base, digits_needed, whole_option
from padicfit.arithmetic.valuation import INFINITE, scalar_valuation
from padicfit.base.coefficients import CoefficientFit, SearchOptions, pose, settings_of
from padicfit.base.inputs import check_weights, exact_target, reduced, training_matrix
from padicfit.base.options import fit_model
from padicfit.limits import MAX_COLUMNS, MAX_DEGREE, OBJECT_BYTES, check_limit, check_memory
from padicfit.solver.dispatch import solve
from padicfit.solver.problem import Problem


@dataclass(eq=False, repr=False, kw_only=True)
class LinearOptions(SearchOptions):
    """See ``PadicLinearRegression``."""

    kind = "linear"
    fit_intercept: bool = True
    integral: bool = False


@dataclass(eq=False, repr=False, kw_only=True)
class PolynomialOptions(LinearOptions):
    """See ``PadicPolynomialRegression``."""

    kind = "polynomial"
    degree: int = 2

    def check(self) -> None:
        super().check()
        self.degree = whole_option("degree", self.degree, 0, MAX_DEGREE)
        if self.degree == 0 and not self.fit_intercept:
            raise ValueError("degree=0 with fit_intercept=False leaves nothing to fit")


class LinearFit(CoefficientFit):
    """A fitted affine model."""

    takes_sparse: ClassVar[bool] = True

    options: LinearOptions

    @classmethod
    def train(cls, options: LinearOptions, X: object, y: object, sample_weight: object = None) -> Self:
        """Multiply each row by the denominator that the table's decimals share, and solve.

        That adds a ``shift`` to the valuation of every residual. Heavier weights make up for it, so all
        coefficients keep their loss.
        """
        settings, needed = settings_of(options), digits_needed(options)
        X, features = training_matrix(X, cls.takes_sparse, scaled=True, needed=needed)
        rows, width = (terms := cls.terms(X, options)).shape
        y, weights = exact_target(y, rows, scaled=True, needed=needed), check_weights(sample_weight, rows)
        if is_sparse(terms):
            target, denominator = y.exact(), 1
        else:
            (numerators, target), denominator = over_one_denominator([terms.reduced(), y.reduced()])
            if needed and denominator % options.p == 0:  # A value is not in Z_p, so one of these names it.
                reduced(terms.exact(), options, "X")
                reduced(y.exact(), options, "y")
            terms = numerators
        if (shift := scalar_valuation(denominator, options.p)) and options.loss != "count":
            factor = check_base(options.base, options.p) ** shift
            if weights is None:
                weights = np.repeat(narrowed(objects([factor])), rows)
            else:
                weights = narrowed(exact_product(weights[:, None], [factor]))
        problem = pose(_design(terms, options, denominator), target, weights, options, width)
        levels = (solution := solve(problem, settings)).valuations[:rows]
        if shift:
            levels = np.where(levels == INFINITE, INFINITE, levels - shift)
        return cls.of(problem, [solution], (width,), options=options, features=features, valuations=levels)

    @staticmethod
    def terms(X: Any, options: Any) -> Any:
        """Return what the coefficients multiply. It is ``Scaled`` or sparse, as X is."""
        return X

    def predict(self, X: object) -> Array:
        """Return exact predictions, as an object array."""
        return self.predict_scaled(X).exact().astype(object)

    def predict_scaled(self, X: object) -> Scaled:
        """Return the predictions over one denominator, which takes no ``Fraction`` for each row."""
        X = self.features.matrix(X, self.takes_sparse, scaled=True, needed=digits_needed(self.options))
        if not is_sparse(terms := self.terms(X, self.options)):
            if self.options.precision is None:
                return terms.product(self.coef_.tolist(), self.intercept_)
            terms = terms.exact()
        coef = [*self.coef_, self.intercept_] if self.options.fit_intercept else list(self.coef_)
        return Scaled(reduced(exact_product(_design(terms, self.options), coef), self.options, "X"))

    def term_powers(self) -> list[dict[int, int]]:
        return [{j: 1} for j in range(self.n_features_in_)]


class PolynomialFit(LinearFit):
    """A fitted polynomial."""

    takes_sparse = False

    options: PolynomialOptions

    @staticmethod
    def terms(X: Scaled, options: PolynomialOptions) -> Scaled:
        """Return every monomial of the columns, by rising degree from 1."""
        if all_whole(values := reduced(X.exact(), options, "X")):
            return Scaled(_monomials(values, options))
        return Scaled(ratios(*(_monomials(part, options, copies=3) for part in parts(values))))

    def term_powers(self) -> list[dict[int, int]]:
        """List the monomial of each of ``coef_``.

        Returns
        -------
        list of n_terms dict
            Each maps the position of a feature to its power.

        Examples
        --------
        >>> from padicfit import PadicPolynomialRegression
        >>> PadicPolynomialRegression(degree=2).fit([[0, 1], [1, 2]], [0, 1]).term_powers()
        [{0: 1}, {1: 1}, {0: 2}, {0: 1, 1: 1}, {1: 2}]
        """
        return monomial_powers(self.n_features_in_, self.options.degree)


def fit_linear(X: object, y: object, sample_weight: object = None, **options: Any) -> LinearFit:
    """Find the affine model of least loss. The options are those of ``PadicLinearRegression``."""
    return fit_model(LinearOptions(**options), X, y, sample_weight)


def linear_problem(X: Any, y: object, weights: object, options: LinearOptions) -> Problem:
    """Pose the fit of y to an exact matrix, with no scaling of its rows."""
    rows, width = X.shape
    return pose(_design(X, options), exact_target(y, rows), check_weights(weights, rows), options, width)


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


def _monomials(X: Array, options: PolynomialOptions, copies: int = 1) -> Array:
    """Return the monomials of integers, unless so many copies of them are too large."""
    (rows, width), degree = X.shape, options.degree
    count = monomial_count(width, degree)
    if options.precision is None:
        bits, growth, mean_degree = magnitude(X).bit_length(), degree, degree * width // (width + 1) + 1
    else:
        bits, growth, mean_degree = (options.p**options.precision).bit_length(), 2, 1
    X = X if bits * growth < 64 else X.astype(object)
    cell = 8 if X.dtype != object and copies == 1 else OBJECT_BYTES + bits * mean_degree // 8
    check_memory(f"a matrix of {rows:,} rows by {count:,} monomials", copies * rows * count * cell)
    terms = np.ones((rows, 1 + count), X.dtype, order="F")
    for k, (parent, j) in enumerate(_recipes(width, degree), 1):
        terms[:, k] = reduced(terms[:, parent] * X[:, j], options, "X")
    return terms[:, 1:]


def monomial_powers(features: int, degree: int) -> list[dict[int, int]]:
    """Return every monomial by rising degree from 1, as a map from the position of a feature to its power."""
    powers: list[dict[int, int]] = [{}]
    for parent, j in _recipes(features, degree):
        powers.append(powers[parent] | {j: powers[parent].get(j, 0) + 1})
    return powers[1:]


def monomial_count(features: int, degree: int) -> int:
    """Count the monomials from degree 1, and refuse too many."""
    count = math.comb(features + degree, degree) - 1
    check_limit(f"the number of terms of degree up to {degree} in {features} features", count, MAX_COLUMNS)
    return count


def _recipes(features: int, degree: int) -> list[tuple[int, int]]:
    """Return each monomial as the number of an earlier one, where 0 is the constant, times a feature."""
    count, recipes = monomial_count(features, degree), [(0, 0)]
    for parent, (_, last) in enumerate(recipes):  # The list grows as it is read.
        if len(recipes) <= count:
            recipes += [(parent, j) for j in range(last, features)]
    return recipes[1:]
