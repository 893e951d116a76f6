"""Numbers stay exact on the way in and out, and anything that may have been rounded is refused."""

import sys
from decimal import Decimal
from fractions import Fraction

import flint
import gmpy2
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import padicfit
from padicfit import PadicLinearRegression, valuation
from padicfit.arithmetic.arrays import exact_array
from padicfit.arithmetic.exact import exact, number_text, parse_number, ratio


def test_a_list_that_numpy_would_make_float():
    assert valuation([2**63 + 1, 1], 2).tolist() == [0, 0]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_an_integer_column_beside_a_float_column(frame):
    X = frame({"a": [2**53 + 1, 0, 1], "b": [0.5, 0.0, 1.5]})
    assert exact_array(X).tolist() == [[2**53 + 1, Fraction(1, 2)], [0, 0], [1, Fraction(3, 2)]]
    assert PadicLinearRegression().fit(X, [2**53 + 1, 0, 1]).coef_.tolist() == [1, 0]


def test_numpy_integers_do_not_wrap():
    model = PadicLinearRegression().fit([[0], [1]], [0, 4])
    assert model.predict([[np.int64(2**62)]])[0] == model.predict(np.array([[2**62]]))[0] == 2**64
    assert exact(Fraction(np.int64(2**62))) * 4 == 2**64


@pytest.mark.parametrize(
    "tenth", [0.1, np.float32(0.1), "0.1", Decimal("0.1"), "1/10", "1e-1", " .10 ", gmpy2.mpq(1, 10)]
)
def test_one_tenth(tenth):
    assert exact_array([tenth]).tolist() == [Fraction(1, 10)]


@pytest.mark.parametrize("rounded", [2.0**53, -1e300, 1 / 3, 0.1 + 0.2])
@pytest.mark.parametrize("holder", [list, np.array])
def test_rounded_floats_are_refused(rounded, holder):
    with pytest.raises(ValueError, match=r"X, row 1, column 0.*probably been rounded.*Fraction"):
        PadicLinearRegression().fit(holder([[1], [rounded]]), [1, 2])


@pytest.mark.parametrize("missing", [float("nan"), float("inf"), None, "", pd.NA, Decimal("NaN")])
def test_missing_values_are_refused_by_place(missing):
    with pytest.raises(ValueError, match="row 1, column 0"):
        PadicLinearRegression().fit([[1, 2], [missing, 3]], [1, 2])
    with pytest.raises(ValueError, match="row 1, column 'b'"):
        PadicLinearRegression().fit(pd.DataFrame({"a": [1, 2], "b": [1, missing]}), [1, 2])


def test_valuations_of_signs_and_fractions():
    found = valuation([-18, Fraction(-18), "-36/2", Fraction(2, 9), 0], 3)
    assert found.tolist() == [2, 2, 2, -2, float("inf")]


@pytest.mark.parametrize("p", [0, 1, 4, -3, 2.5])
def test_a_bad_prime_is_refused_before_the_data_are_read(p):
    with pytest.raises(ValueError, match=r"must be a prime.*try p=[235]"):
        PadicLinearRegression(p).fit([["not a number"]], [1])


def test_a_coefficient_past_the_interpreters_limit(tmp_path):
    limit = sys.get_int_max_str_digits()
    model = PadicLinearRegression(7).fit([[0], [7**6000]], [0, 1])
    assert "norm 7^6000" in model.equation()
    padicfit.save(model, tmp_path / "model.json")
    assert padicfit.load(tmp_path / "model.json").coef_[0] == Fraction(1, 7**6000)
    assert sys.get_int_max_str_digits() == limit


def test_a_loss_too_small_for_a_float():
    assert PadicLinearRegression().fit([[1], [1]], [0, 2**1000]).loss_ == Fraction(1, 2**1000)


def test_predictions_off_by_one_score_badly():
    X = [[2**70 + k] for k in range(4)]
    model = PadicLinearRegression().fit(X, [x for (x,) in X])
    assert model.score(X, [x + 1 for (x,) in X]) == -1


@pytest.mark.parametrize(
    "text",
    ["1 2", "0x10", "0b1", "1_000", "1/0", "1/2/3", "1.5/2", "--1", ".", "-", "e5", "1e", "١٢", "1\n2", "²"],
)
def test_bad_numerals(text):
    with pytest.raises(ValueError, match=r"not a number|divides by zero"):
        parse_number(text)


@given(st.from_regex(r"[+-]?[0-9]{0,5}(\.[0-9]{0,4})?([eE]-?[0-9])?(/[0-9]{1,3})?", fullmatch=True))
def test_numerals_agree_with_the_standard_library(text):
    try:
        expected = Fraction(text)
    except (ValueError, ZeroDivisionError):
        with pytest.raises(ValueError):
            parse_number(text)
    else:
        assert parse_number(text) == expected
        assert isinstance(parse_number(text), int) == (expected.denominator == 1)


@given(st.integers(), st.integers().filter(bool), st.integers(0, 6000), st.integers(0, 6000))
def test_numbers_of_any_length_round_trip(top, bottom, up, down):
    value = ratio(top * 7**up, bottom * 14**down)
    assert value == Fraction(top * 7**up, bottom * 14**down) == parse_number(number_text(value))
    assert type(value.numerator) is type(value.denominator) is int


@given(st.decimals(allow_nan=False, allow_infinity=False, min_value=-(10**40), max_value=10**40, places=30))
def test_decimals(value):
    assert exact(value) == Fraction(value)


def held_as(value, kind):
    """Return one narrow float in each of the holders that could widen it."""
    array = np.array([value], kind)
    arrow = pa.array(array)
    holders = [array, list(array), [array], (array,), [pd.Series(array)], arrow, pl.Series(array)]
    holders += [pd.Series(arrow, dtype=pd.ArrowDtype(arrow.type)), pd.DataFrame({"a": array, "b": [0]})]
    return holders + ([pd.Series(array, dtype=d) for d in ("category", "Float32")] if kind == "f4" else [])


@pytest.mark.parametrize(("kind", "rounded"), [("f4", 16777217), ("f2", 2049)])
def test_narrow_floats_are_judged_by_their_own_precision(kind, rounded):
    for holder in held_as(0.1, kind):
        assert exact_array(holder).flat[0] == Fraction(1, 10), holder
    for holder in held_as(rounded, kind):
        with pytest.raises(ValueError, match="probably been rounded"):
            exact_array(holder)


@pytest.mark.parametrize(
    "column",
    [
        pa.array([2**53 + 1, None]),
        pl.Series([2**53 + 1, None]),
        pd.Series([2**53 + 1, None], dtype="Int64"),
        pd.Series([2**53 + 1, None], dtype="Int64").astype("category"),
    ],
)
def test_a_gap_does_not_turn_integers_into_floats(column):
    with pytest.raises(ValueError, match=r"row 1: (the value is missing|NaN)"):
        exact_array(column)


def test_primes_of_other_libraries_and_ten():
    assert valuation(12, flint.fmpz(2)) == valuation(12, gmpy2.mpz(2)) == valuation(12, np.int8(2)) == 2
    with pytest.raises(ValueError, match="decimal codes, read them as labels"):
        valuation(12, 10)


def test_the_norm_of_a_vector_is_that_of_its_largest_coordinate():
    assert padicfit.norm([[12, "1/2"], [0, 0]], 2, axis=1).tolist() == [2, 0]
    assert padicfit.distance([1, 2], [28, 11], 3, base=2, axis=-1) == Fraction(1, 4)
