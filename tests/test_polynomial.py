"""Polynomial regression, and Corollary 3."""

import math
from fractions import Fraction
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn_checks import TIED_OPTIMA, Rounding
from theory_cases import numbers, optima, primes, tables, with_ones

from padicfit import PadicPolynomialRegression
from padicfit.arithmetic.arrays import Scaled, exact_array
from padicfit.linear import fit as polynomial


def monomials(X, degree):
    return [
        [math.prod(c) for k in range(1, degree + 1) for c in combinations_with_replacement(row, k)]
        for row in X
    ]


@given(st.data(), primes, st.integers(0, 2))
def test_loss_is_least(data, p, degree):
    X, y = data.draw(tables(numbers(p), features=2))
    model = PadicPolynomialRegression(p, degree=degree).fit(X, y)
    assert model.optimal_
    assert model.loss_ == optima(with_ones(monomials(X, degree)), y, p)[0]


@given(st.data(), primes, st.integers(1, 3))
def test_corollary_3_every_optimum_passes_through_degree_plus_one_points(data, p, degree):
    xs = data.draw(st.lists(numbers(p), min_size=degree + 1, max_size=6, unique=True))
    y = [data.draw(numbers(p)) for _ in xs]
    found = list(PadicPolynomialRegression(p, degree=degree).fit([[x] for x in xs], y).optima())
    assert found
    for coef, intercept in found:
        values = [intercept + sum(c * x**k for k, c in enumerate(coef, 1)) for x in xs]
        assert sum(a == b for a, b in zip(values, y, strict=True)) >= degree + 1


@given(st.data(), st.integers(1, 5), st.sampled_from([None, 3, 19, 20, 90]))
def test_monomials_are_exact(data, degree, precision):
    near_overflow = st.builds(lambda k, s, d: s * (2**k + d), st.integers(10, 63), *[st.integers(-1, 1)] * 2)
    X, _ = data.draw(tables(st.one_of(near_overflow, st.sampled_from([0, 3, Fraction(-1, 2)]))))
    options = polynomial.PolynomialOptions(3, degree=degree, precision=precision)
    found, expected = (
        polynomial.PolynomialFit.terms(Scaled(exact_array(X)), options).exact().tolist(),
        monomials(X, degree),
    )
    if precision is not None:
        modulus = 3**precision
        expected = [
            [x.numerator * pow(x.denominator, -1, modulus) % modulus for x in row] for row in expected
        ]
    assert found == expected


def test_named_terms_and_equation():
    X = pd.DataFrame([(a, b) for a in range(3) for b in range(3)], columns=["a", "b"])
    model = PadicPolynomialRegression(5).fit(X, 4 + X.a * X.b - 2 * X.b**2 + X.a)
    assert model.term_names() == ["a", "b", "a^2", "a*b", "b^2"]
    assert model.term_powers()[3] == {0: 1, 1: 1}
    assert model.equation("z") == "z = a*b - 2*b^2 + a + 4"
    assert model.predict(pd.DataFrame({"b": [2**62], "a": [0]})).tolist() == [4 - 2**125]


@pytest.mark.parametrize("p", [2, 3, 409])
def test_recovers_a_quintic_among_outliers(p):
    rng = np.random.default_rng(p)
    planted, x = rng.integers(-999, 999, 6).tolist(), rng.integers(2**20, size=3000).astype(object)
    errors = (rng.integers(2**32, size=3000) * (rng.random(3000) < 0.3)).astype(object)
    model = PadicPolynomialRegression(p, degree=5).fit(
        x[:, None], sum(c * x**k for k, c in enumerate(planted)) + errors
    )
    assert [model.intercept_, *model.coef_] == planted
    assert model.optimal_


def test_grid_search_finds_the_degree():
    x = np.arange(9)
    search = GridSearchCV(PadicPolynomialRegression(3), {"degree": [0, 1, 2]}, cv=3).fit(
        x[:, None], x * x + x
    )
    assert search.best_params_ == {"degree": 2}


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"degree": -1}, [[1]], "degree must be an integer"),
        ({"degree": 2.0}, [[1]], "degree must be an integer"),
        ({"degree": 10**9}, [[1]], "degree is 1,000,000,000, above the limit"),
        ({"degree": 0, "fit_intercept": False}, [[1]], "nothing to fit"),
        ({"degree": 30}, [[1] * 30], "the number of terms"),
        ({"degree": 10_000}, [[2**4000]], "monomials needs about"),
        ({"precision": 3}, [[1, "1/2"]], "X, row 0, column 1: 1/2 is not in Z_2"),
    ],
)
def test_refusals(options, X, message):
    with pytest.raises(ValueError, match=message):
        PadicPolynomialRegression(**options).fit(X, [1])


class RoundingPolynomial(Rounding, PadicPolynomialRegression):
    pass


@pytest.mark.filterwarnings("ignore:the fit is not proven")
@parametrize_with_checks(
    [RoundingPolynomial(time_limit=0)],
    expected_failed_checks=lambda _: {"check_sample_weight_equivalence_on_dense_data": TIED_OPTIMA},
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
