"""Decimals carried as scaled integers give the fits and predictions that fractions give."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import loss_of, optima
from scipy.sparse import coo_array

from padicfit import PadicLinearRegression
from padicfit.arithmetic.arrays import exact_array, scaled_array
from padicfit.io.table import parse_table
from padicfit.solver.dispatch import solve
from padicfit.solver.minimax import least_maximum
from padicfit.solver.problem import Problem, Settings
from padicfit.solver.runtime.watch import Watch

CENTS = st.integers(-12, 12) | st.integers(-8, 8).map(lambda k: 25 * k) | st.integers(-(10**14), 10**14)
OPTIONS = [
    {},
    {"integral": True},
    {"fit_intercept": False, "base": Fraction(3, 2)},
    {"alpha": Fraction(1, 3)},
    {"loss": "max"},
    {"loss": "count"},
    {"solver": "digits"},
    {"p": 3, "precision": 4},
]


@given(
    st.lists(st.tuples(CENTS, CENTS, st.integers(1, 3)), min_size=1, max_size=6),
    st.sampled_from([2, 3, 5]),
    st.sampled_from(OPTIONS),
    st.sampled_from([1, 100, 1000]),
    st.booleans(),
)
def test_floats_give_the_fit_of_their_fractions(rows, p, options, scale, weighted):
    x, y, weights = map(np.array, zip(*rows, strict=True))
    X, targets = [[Fraction(int(k), scale)] for k in x], [Fraction(int(k), 100) for k in y]
    weights, options = weights if weighted else None, {"p": p} | options
    quick = PadicLinearRegression(**options).fit(x[:, None] / scale, y / 100, weights)
    plain = PadicLinearRegression(**options).fit(X, targets, weights)
    assert quick.optimal_
    assert quick.loss_ == plain.loss_ == plain.fit_.problem.loss_of(quick.fit_.solutions[0].coef)
    levels = plain.fit_.problem.residual_valuations(quick.fit_.solutions[0].coef)
    assert quick.fit_.valuations.tolist() == levels[: len(rows)].tolist()
    assert quick.predict(x[:, None] / scale).tolist() == quick.predict(X).tolist()


def test_a_decimal_outside_the_p_adic_integers_is_named():
    with pytest.raises(ValueError, match="y, row 1: 1/2 is not in Z_2"):
        PadicLinearRegression(2, precision=3).fit([[0], [1]], np.array([0.2, 0.5]))


PRICES = [Decimal("497.56"), Decimal("-0.5"), Decimal(3)]


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"a": PRICES}),
        pd.DataFrame({"a": PRICES}, dtype=float),
        pd.DataFrame({"a": PRICES}, dtype=pd.ArrowDtype(pa.decimal128(9, 2))),
        pl.DataFrame({"a": PRICES}),
        pa.table({"a": PRICES}),
    ],
)
def test_a_frame_of_decimals_makes_no_fractions(frame):
    found = scaled_array(frame)
    assert (found.numerators.tolist(), found.denominator) == ([[49756], [-50], [300]], 100)


@pytest.mark.parametrize("odd", [Decimal(3**60), Decimal("1e-50"), Decimal("1e3"), 0.1, "1/3", 7])
def test_other_values_among_decimals_stay_exact(odd):
    found = scaled_array(pd.DataFrame({"a": [*PRICES, odd], "b": 0.25})).exact()
    assert found.tolist() == [[Fraction(str(x)), Fraction(1, 4)] for x in [*PRICES, odd]]


def test_the_columns_of_an_arrow_table_are_matched_by_name():
    model = PadicLinearRegression().fit(pa.table({"a": [0, 1, 0], "b": [0, 0, 1]}), [0, 1, 10])
    assert model.predict(pa.table({"b": [2], "a": [3]})).tolist() == [23]
    with pytest.raises(TypeError, match=r"\.collect\(\)"):
        model.predict(pl.LazyFrame({"a": [3], "b": [2]}))


def test_entries_for_one_sparse_cell_do_not_wrap():
    model = PadicLinearRegression().fit([[0], [1]], [0, 1])
    assert model.predict(coo_array(([2**62, 2**62, -5], ([0] * 3, [0] * 3)))).tolist() == [2**63 - 5]
    with pytest.raises(ValueError, match="row 1, column 0: sparse X must hold 64-bit"):
        model.predict(coo_array(([2**62, 2**62], ([1, 1], [0, 0]))))


@pytest.mark.parametrize("long", [[], [f"1/{10**18}"]])
def test_a_column_of_fractions_is_read_exactly_at_any_length(long):
    cells = ["-7/2", "6/4", "8/2", "5", "0/3", f"-{10**18 - 1}/{10**18 - 2}", *long]
    table = parse_table("\n".join(["x", *cells]).encode(), "t.csv")
    assert table.numbers("x").tolist() == list(map(Fraction, cells))


@pytest.mark.parametrize(
    "options", [{}, {"base": Fraction(3, 2)}, {"integral": True}, {"loss": "count"}, {"loss": "max"}]
)
@pytest.mark.parametrize("seed", range(3))
def test_a_few_rows_with_p_in_a_denominator_change_no_optimum(options, seed):
    rng = np.random.default_rng(seed)
    bottoms = rng.choice([1, 2, 3, 8, 64], (16, 3), p=[0.4, 0.3, 0.15, 0.1, 0.05])
    table = np.frompyfunc(Fraction, 2, 1)(rng.integers(-20, 20, (16, 3)), bottoms)
    X, y, weights = table[:, :2], table[:, 2], rng.integers(1, 4, 16)
    design = np.column_stack([X, np.ones(16, int)])
    problem = Problem(exact_array(design), exact_array(y), 2, weights=weights, **{"base": 2} | options)
    found = (
        least_maximum(problem, Watch(None)) if problem.loss == "max" else solve(problem, Settings("digits"))
    )
    assert found.loss == found.lower_bound == loss_of(problem, found.coef) == optima(problem)[0]
