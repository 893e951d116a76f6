"""Arithmetic on whole arrays agrees with ``Fraction``, cell by cell."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from padicfit.arithmetic.arrays import exact_array, exact_product
from padicfit.arithmetic.exact import exact
from padicfit.arithmetic.valuation import difference, scalar_valuation, valuations

INTEGERS = st.integers(-9, 9) | st.sampled_from([-(2**63), 2**63 - 1, 2**62, 2**32, 3**39, 3**700 + 1])
NUMBERS = INTEGERS | st.builds(Fraction, INTEGERS, INTEGERS.filter(bool))
SHORT = st.builds(lambda m, e: float(f"{m}e{e}"), st.integers(-(10**16), 10**16), st.integers(-22, 2))


def assert_same(array, expected):
    """Compare types and parts, since ``Fraction`` assumes lowest terms."""

    def base_p_digits(values):
        return [(type(x), type(x.numerator), x.numerator, x.denominator) for x in values]

    assert base_p_digits(array.ravel().tolist()) == base_p_digits(map(exact, expected))


@given(st.lists(st.tuples(NUMBERS, NUMBERS), min_size=1, max_size=4), NUMBERS, NUMBERS)
def test_products_differences_and_valuations(rows, a, b):
    matrix = exact_array(rows)
    assert_same(exact_product(matrix, [exact(a), exact(b)]), [x * a + y * b for x, y in rows])
    assert_same(difference(matrix, exact_array([a, b])), [d for x, y in rows for d in (x - a, y - b)])
    assert_same(difference(exact_array(a), exact_array(b)), [a - b])
    assert valuations(matrix, 3).tolist() == [[scalar_valuation(x, 3) for x in row] for row in rows]


@given(st.lists(SHORT | st.floats(), min_size=1, max_size=3))
@example([0.1, 0.1 + 0.2])
@example([-0.0, 1e-18, 99999999999999.9, 0.999999999999999])
def test_floats_are_read_or_refused_as_they_are_alone(floats):
    for given_as in (floats, np.array(floats)):
        try:
            expected = list(map(exact, floats))
        except ValueError:
            with pytest.raises(ValueError, match="x, row"):
                exact_array(given_as)
        else:
            assert_same(exact_array(given_as), expected)


def test_decimals_and_fractions_of_numpy_integers_become_plain():
    given_as = [Decimal("-1.250"), Decimal("3.00"), Decimal("1e-700"), Fraction(np.int64(6), np.int64(4))]
    assert_same(exact_array(given_as), [Fraction(-5, 4), 3, Fraction(1, 10**700), Fraction(3, 2)])
