"""Polynomials in one or several variables, as linear models of their monomials (Corollary 3)."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from padicfit.arithmetic.arrays import Array, all_whole, magnitude, parts, ratios
from padicfit.arithmetic.exact import whole_option
from padicfit.arithmetic.expansions import digits_needed
from padicfit.arithmetic.scaled import Scaled
from padicfit.base.inputs import training_matrix
from padicfit.base.options import Model
from padicfit.base.search import reduced
from padicfit.io.serialiser import State
from padicfit.limits import MAX_COLUMNS, MAX_DEGREE, MAX_DENSE_CELLS, check_limit
from padicfit.linear.fit import LinearFit, LinearOptions, check_linear, fit_terms

_OBJECT_BYTES = 40  # A pointer and the header of an ``int``.

Recipes = list[tuple[int | None, int]]  # Each monomial as an earlier one, or as 1, times a feature.


@dataclass(eq=False, repr=False, kw_only=True)
class PolynomialOptions(LinearOptions):
    """See ``PadicPolynomialRegression``."""

    kind = "polynomial"
    degree: int = 2


class PolynomialFit(LinearFit):
    """A fitted polynomial."""

    options: PolynomialOptions

    def predict_scaled(self, X: object) -> Scaled:
        inputs = self.features.matrix(X, needed=digits_needed(self.options))
        return Scaled(self.values(monomials(inputs, self.options)))

    def term_powers(self) -> list[dict[int, int]]:
        return monomial_powers(self.n_features_in_, self.options.degree)

    @classmethod
    def from_state(cls, state: State, options: Any, **common: Any) -> Self:
        return super().from_state(state, check_polynomial(options), **common)


def fit_polynomial(X: object, y: object, sample_weight: object = None, **options: Any) -> PolynomialFit:
    """Find the polynomial of least loss. The options are those of ``PadicPolynomialRegression``."""
    checked = check_polynomial(PolynomialOptions(**options))
    X, features = training_matrix(X, needed=digits_needed(checked))
    fields = fit_terms(monomials(X, checked), y, sample_weight, checked)
    return PolynomialFit(options=checked, features=features, **fields)


def check_polynomial(options: PolynomialOptions) -> PolynomialOptions:
    """Return a checked copy of the options."""
    options = replace(check_linear(options), degree=whole_option("degree", options.degree, 0, MAX_DEGREE))
    if options.degree == 0 and not options.fit_intercept:
        raise ValueError("degree=0 with fit_intercept=False leaves nothing to fit")
    return options


def monomials(X: Array, options: PolynomialOptions) -> Array:
    """Return every monomial of an exact matrix's columns, by rising degree from 1."""
    X, recipes = reduced(X, options, "X"), _recipes(X.shape[1], options.degree)
    tops, bottoms = (X, None) if all_whole(X) else parts(X)
    if options.precision is None:
        bits = max(magnitude(tops), 0 if bottoms is None else magnitude(bottoms)).bit_length()
        growth, mean_degree = options.degree, options.degree * X.shape[1] // (X.shape[1] + 1) + 1
    else:
        bits, growth, mean_degree = (options.p**options.precision).bit_length(), 2, 1
    in_words = tops.dtype != object and bits * growth < 64
    cell = 8 if in_words else _OBJECT_BYTES + bits * mean_degree // 8
    cell = cell if bottoms is None else 3 * max(cell, _OBJECT_BYTES)
    check_limit("the memory for the monomials, in bytes,", len(X) * len(recipes) * cell, 8 * MAX_DENSE_CELLS)

    def products(factors: Array) -> Array:
        factors = factors if in_words else factors.astype(object)
        terms = np.empty((len(X), len(recipes)), factors.dtype, order="F")
        for k, (parent, j) in enumerate(recipes):
            lower = 1 if parent is None else terms[:, parent]
            terms[:, k] = reduced(lower * factors[:, j], options, "X")
        return terms

    return products(tops) if bottoms is None else ratios(products(tops), products(bottoms))


def monomial_powers(features: int, degree: int) -> list[dict[int, int]]:
    """Return every monomial by rising degree from 1, as a map from the position of a feature to its power."""
    powers: list[dict[int, int]] = []
    for parent, feature in _recipes(features, degree):
        lower = {} if parent is None else powers[parent]
        powers.append(lower | {feature: lower.get(feature, 0) + 1})
    return powers


def _recipes(features: int, degree: int) -> Recipes:
    count = math.comb(features + degree, degree) - 1
    check_limit(f"the number of terms of degree up to {degree} in {features} features", count, MAX_COLUMNS)
    recipes: Recipes = [(None, j) for j in range(min(features, count))]
    parent = 0
    while len(recipes) < count:
        recipes += [(parent, j) for j in range(recipes[parent][1], features)]
        parent += 1
    return recipes


MODEL = Model(PolynomialOptions, fit_polynomial, PolynomialFit)
