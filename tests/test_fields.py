"""Regression over other ultrametric fields (Remark 2)."""

import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy
from flint import nmod
from gmpy2 import mpfr, mpq
from hypothesis import given, settings
from hypothesis import strategies as st
from theory_cases import numbers, optima, primes, tables, with_ones

from padicfit import valuation
from padicfit.theory.fields import RationalFunction, degree_valuation, fit_ultrametric

polynomials = st.lists(st.integers(-2, 2), max_size=3).map(RationalFunction)
functions = st.builds(lambda a, b: a / b, polynomials, polynomials.filter(bool))


def by_degree(X, y, **options):
    return fit_ultrametric(X, y, degree_valuation, field=RationalFunction, **options)


@given(st.data(), primes)
def test_the_p_adic_valuation_gives_the_p_adic_optima(data, p):
    X, y = data.draw(tables(numbers(p), rows=5))
    fit = fit_ultrametric(X, y, lambda x: valuation(x, p), base=p)
    assert fit.optimal
    assert (fit.loss, {(*coef, intercept) for coef, intercept in fit.optima}) == optima(with_ones(X), y, p)


@given(functions, functions.filter(bool), functions)
def test_field_and_valuation_laws(a, b, c):
    assert (a + c) * b == a * b + c * b
    assert a / b * b == a == 1 - (1 - a) == pickle.loads(pickle.dumps(a))
    assert hash(a / b * b) == hash(a)
    assert degree_valuation(1 / b) == -degree_valuation(b)
    if a and a + b:
        assert degree_valuation(a * b) == degree_valuation(a) + degree_valuation(b)
        assert degree_valuation(a + b) >= min(degree_valuation(a), degree_valuation(b))


@settings(max_examples=40)
@given(st.lists(st.tuples(polynomials, polynomials), min_size=1, max_size=4), functions, functions)
def test_no_line_beats_the_fit(rows, slope, intercept):
    def loss(a, b):
        return sum(Fraction(2) ** -degree_valuation(r) for x, y in rows if (r := y - a * x - b))

    fit = by_degree([[x] for x, _ in rows], [y for _, y in rows])
    assert fit.loss == loss(*fit.coef, fit.intercept)
    assert fit.loss <= loss(slope, intercept)
    assert fit.loss <= loss(fit.coef[0] + slope / "t^5", fit.intercept + intercept / "t^3")


def test_the_papers_introduction():
    """Where x^2 is right, x^2 + 1 is a better answer than x."""
    assert degree_valuation("x^2 - (x^2 + 1)") > degree_valuation("x^2 - x")
    fit = by_degree([[1]] * 3, ["x^2", "x^2 + 1", "x"], fit_intercept=False)
    assert ([str(coef[0]) for coef, _ in fit.optima], fit.loss) == (["t^2", "t^2 + 1"], 5)


def test_weights_and_frames():
    fit = by_degree(pd.DataFrame({"a": [1, 1, 1]}), ["t", 3, 4], fit_intercept=False, sample_weight=[9, 1, 0])
    assert fit.optima == [((RationalFunction("t"),), 0)]
    assert fit.loss == 2


def test_out_of_time_is_not_called_optimal():
    with pytest.warns(UserWarning, match="not proven"):
        fit = by_degree([[k] for k in range(9)], [f"t^{k}" for k in range(9)], time_limit=0)
    assert not fit.optimal


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([["t"], ["t +"]], [1, 2], "X, row 1, column 0"),
        ([[1], [1, 2]], [1, 2], "same length"),
        (["t", "t^2"], [1, 2], "list of cells"),
        ([[1]], [1, 2], "same number of rows"),
    ],
)
def test_refusals(X, y, message):
    with pytest.raises(ValueError, match=message):
        by_degree(X, y)


class Bare:
    """Rationals with arithmetic and ==, but with no truth value or hash."""

    def __init__(self, value):
        self.value = Fraction(value)

    def __eq__(self, other):
        return self.value == other.value


for name in ("__add__", "__sub__", "__mul__", "__truediv__"):
    setattr(Bare, name, lambda a, b, name=name: Bare(getattr(a.value, name)(b.value)))


@given(st.data(), primes)
def test_a_field_needs_no_truth_value(data, p):
    X, y = data.draw(tables(numbers(p), rows=4))
    fit = fit_ultrametric(X, y, lambda x: valuation(x.value, p), field=Bare, base=p)
    found = {tuple(c.value for c in (*coef, intercept)) for coef, intercept in fit.optima}
    assert (fit.loss, found) == optima(with_ones(X), y, p)


@pytest.mark.parametrize("field", [mpq, sympy.Rational, *(lambda x, q=q: nmod(x, q) for q in (2, 3, 5))])
def test_other_exact_fields_are_taken(field):
    assert fit_ultrametric([[0], [1], [2], [3]], [1, 2, 3, 5], lambda _: 0, field=field).loss == 1


@pytest.mark.parametrize("field", [float, complex, Decimal, mpfr, int, np.int64, np.float32, sympy.Float])
def test_a_field_that_rounds_is_refused(field):
    with pytest.raises(ValueError, match="not exact"):
        fit_ultrametric([[0], [1], [3]], [1, 2, 5], lambda _: 0, field=field)


@pytest.mark.parametrize("cell", ["t", 0.1])
def test_formulas_that_are_compared_by_their_form_are_refused(cell):
    with pytest.raises(ValueError, match=r"X, row 1, column 0: .* not exact"):
        fit_ultrametric([[0], [cell]], [1, 2], lambda _: 0, field=sympy.sympify)


def test_a_valuation_must_be_whole():
    with pytest.raises(ValueError, match="must give an integer"):
        fit_ultrametric([[1], [1]], [1, 2], lambda x: 0.5)
