"""Affine models: minimise ``sum_i w_i |y_i - x_i . coef - intercept|_p`` (the linear paper, Problem A).

A polynomial in one or several variables is an affine model of its monomials (Corollary 3).
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from padicfit.arithmetic import arrays
from padicfit.arithmetic.arrays import Array, Scaled, exact_product, is_sparse, narrowed
from padicfit.arithmetic.exact import check_base, digits_needed, whole_option
from padicfit.arithmetic.valuation import INFINITE, scalar_valuation
from padicfit.base.coefficients import CoefficientFit, SearchOptions, pose, settings_of
from padicfit.base.inputs import Features, check_weights, reduced, scaled_matrix, scaled_target
from padicfit.base.report import Report, Training
from padicfit.limits import MAX_COLUMNS, MAX_DEGREE, OBJECT_BYTES, check_limit, check_memory


@dataclass(eq=False, repr=False, kw_only=True)
class LinearOptions(SearchOptions):
    """See ``PadicLinearRegression``."""

    kind = "linear"
    takes_sparse = True
    fit_intercept: bool = True
    integral: bool = False

    @property
    def needs_prime(self) -> bool:
        return self.loss != "count" or self.integral or self.precision is not None


@dataclass(eq=False, repr=False, kw_only=True)
class PolynomialOptions(LinearOptions):
    """See ``PadicPolynomialRegression``."""

    kind = "polynomial"
    takes_sparse = False
    degree: int = 2

    def check(self) -> None:
        super().check()
        self.degree = whole_option("degree", self.degree, 0, MAX_DEGREE)
        if self.degree == 0 and not self.fit_intercept:
            raise ValueError("degree=0 with fit_intercept=False leaves nothing to fit")


class LinearFit(CoefficientFit):
    """A fitted affine model."""

    options: LinearOptions

    @classmethod
    def train(cls, options: LinearOptions, X: object, y: object, sample_weight: object = None) -> Self:
        """Multiply each row by the denominator that the table's decimals share, and solve.

        That adds a ``shift`` to the valuation of every residual. Heavier weights make up for it, so all
        coefficients keep their loss.
        """
        from padicfit.solver.dispatch import solve  # A saved model predicts without the solver.

        inputs = scaled_matrix(X, digits_needed(options), sparse=options.takes_sparse)
        terms = cls.terms(inputs, options)
        rows, width = terms.shape
        target = scaled_target(y, rows, digits_needed(options))
        weights = check_weights(sample_weight, rows)
        if is_sparse(X) or (options.precision and terms.denominator * target.denominator % options.p == 0):
            terms, target = Scaled(terms.exact()), Scaled(target.exact())  # These rows cannot be scaled.
        (columns, values), denominator = arrays.over_one_denominator([terms.reduced(), target.reduced()])
        shift = scalar_valuation(denominator, options.p)
        if shift and options.loss != "count":
            factor = check_base(options.base, options.p) ** shift
            alike = np.repeat(arrays.exact_array([factor]), rows)
            weights = alike if weights is None else narrowed(exact_product(weights[:, None], [factor]))
        design = _design(columns, options, denominator)
        problem = pose(design, values, weights, options, width, options.integral)
        solution = solve(problem, settings_of(options))
        levels = solution.valuations[:rows]
        if shift:
            levels = np.where(levels == INFINITE, INFINITE, levels - shift)
        features = Features.of(X, inputs.shape)
        return cls.of(problem, [solution], width, levels, options=options, features=features)

    @staticmethod
    def terms(X: Scaled, options: LinearOptions) -> Scaled:
        """Return what the coefficients multiply."""
        return X

    def predict(self, X: object) -> Array:
        """Return exact predictions, as an object array."""
        return self.predict_scaled(X).exact().astype(object)

    def predict_scaled(self, X: object) -> Scaled:
        """Return the predictions over one denominator, which takes no ``Fraction`` for each row."""
        options = self.options
        inputs = scaled_matrix(self.features.select(X), digits_needed(options), sparse=options.takes_sparse)
        self.features.check(inputs.shape)
        terms = self.terms(inputs, options)
        if options.precision is None and not is_sparse(X):
            return terms.product(self.coef_.tolist(), self.intercept_)
        coef = [*self.coef_, self.intercept_] if options.fit_intercept else list(self.coef_)
        return Scaled(reduced(exact_product(_design(terms.exact(), options), coef), options, "X"))

    def term_powers(self) -> list[dict[int, int]]:
        return [{j: 1} for j in range(self.n_features_in_)]

    def loss_words(self, training: Training) -> str:
        counts_rows = not self.options.needs_prime and training.weights is None and not self.options.alpha
        if not (counts_rows and self.certificate.settled):
            return super().loss_words(training)
        doubt = "" if self.optimal_ else ", with a chance of error below 1e-9"
        return f"{self.loss_} wrong; no exact formula of this kind has fewer{doubt}"


class PolynomialFit(LinearFit):
    """A fitted polynomial."""

    options: PolynomialOptions

    @staticmethod
    def terms(X: Scaled, options: PolynomialOptions) -> Scaled:  # type: ignore[override]
        """Return the monomials of the columns, in the order of ``monomial_powers``."""
        values = reduced(X.exact(), options, "X")
        if arrays.all_whole(values):
            return Scaled(_monomials(values, options))
        tops, bottoms = arrays.parts(values)
        return Scaled(arrays.ratios(_monomials(tops, options), _monomials(bottoms, options)))

    def describe(self, training: Training, fitted: Array) -> Report:
        report = super().describe(training, fitted)
        report.fields["degree"] = self.options.degree
        return report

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


def _design(terms: Array, options: LinearOptions, one: int = 1) -> Array:
    """Return a new design matrix: the terms, then a column of ``one`` for the intercept."""
    rows, width = terms.shape
    if is_sparse(terms):
        from scipy.sparse import csr_array, hstack

        design = hstack([terms, csr_array(np.ones((rows, int(options.fit_intercept)), np.int64))], "csr")
        data = reduced(design.data, options, "X")
        if data.dtype != object:  # SciPy holds words alone.
            design.data = data
        return design
    design = np.full((rows, width + options.fit_intercept), one, terms.dtype if one < 2**63 else object, "F")
    design[:, :width] = terms
    return reduced(design, options, "X")


def _monomials(X: Array, options: PolynomialOptions) -> Array:
    """Return the monomials of integers, unless they would not fit in memory."""
    rows, width = X.shape
    count = monomial_count(width, options.degree)
    bits = options.degree * arrays.magnitude(X).bit_length()
    if options.precision:
        bits = 2 * (options.p**options.precision).bit_length()
    cell = 8 if bits < 64 else OBJECT_BYTES + bits // 12  # The mean term is shorter than the longest.
    check_memory(f"a matrix of {rows:,} rows by {count:,} monomials", rows * count * cell)
    X = X if bits < 64 else X.astype(object)
    terms = [(0, np.ones(rows, X.dtype))]  # Each comes after the last feature in it.
    for last, term in terms:  # The list grows as it is read.
        if len(terms) <= count:
            terms += [(j, reduced(term * X[:, j], options, "X")) for j in range(last, width)]
    return np.stack([term for _, term in terms]).T[:, 1:]


def monomial_powers(features: int, degree: int) -> list[dict[int, int]]:
    """Return every monomial by rising degree from 1, as a map from the position of a feature to its power."""
    count = monomial_count(features, degree)
    powers: list[dict[int, int]] = [{}]
    for term in powers:  # The list grows as it is read.
        if len(powers) <= count:
            powers += [term | {j: term.get(j, 0) + 1} for j in range(max(term, default=0), features)]
    return powers[1:]


def monomial_count(features: int, degree: int) -> int:
    """Count the monomials from degree 1, and refuse too many."""
    count = math.comb(features + degree, degree) - 1
    check_limit(f"the number of terms of degree up to {degree} in {features} features", count, MAX_COLUMNS)
    return count
