"""Valuations, norms, distances and digit expansions."""

import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from theory_cases import numbers, primes, size

from padicfit import digits, distance, expansion, norm, valuation

words = st.one_of(st.integers(-(2**63), 2**63 - 1), st.sampled_from([0, -(2**63), 2**62, 3**39, 409**7]))


@pytest.mark.parametrize(
    ("x", "p", "expected"),
    [
        (-18, 3, 2),
        (Fraction(-18), 3, 2),
        ("-36/2", 3, 2),
        ("2/9", 3, -2),
        (0, 3, math.inf),
        (0.1, 5, -1),
        (Decimal("0.25"), 2, -2),
        (np.int64(-(2**63)), 2, 63),
        (np.uint64(2**63), 2, 63),
        ("4052555153018976267", 3, 39),
        (Fraction(1, 7**6000), 7, -6000),
        ((2**127 - 1) ** 2, 2**127 - 1, 2),
    ],
    ids=range(12),
)
def test_known_valuations(x, p, expected):
    found = valuation(x, p)
    assert (found, type(found)) == (expected, type(expected))


def test_the_papers_distances():
    assert [distance(1, x, 3) for x in (4, 10, 28)] == [Fraction(1, 3), Fraction(1, 9), Fraction(1, 27)]
    assert distance(Fraction(2, 3**10), Fraction(1, 3**10), 3) == 3**10
    assert distance("3/2", 1, 2) == distance("3/2", 2, 2) == 2 * distance(1, 2, 2)


@given(st.data(), primes)
def test_the_norm_is_an_ultrametric_absolute_value(data, p):
    x, y = data.draw(numbers(p)), data.draw(numbers(p))
    assert norm(x, p) == size(x, p)
    assert norm(x * y, p) == norm(x, p) * norm(y, p)
    assert distance(x, y, p) == distance(y, x, p) <= max(norm(x, p), norm(y, p))


@given(st.lists(st.tuples(words, words), min_size=1, max_size=6), primes)
def test_arrays_of_words_do_not_overflow(pairs, p):
    x, y = np.array(pairs, dtype=np.int64).T
    assert norm(x, p).tolist() == [size(a, p) for a, _ in pairs]
    assert distance(x, y, p).tolist() == [size(a - b, p) for a, b in pairs]


def test_arrays_keep_shape_and_digits():
    assert valuation([2**63 + 1, 1], 2).tolist() == [0, 0]
    assert valuation([[0, "1/2"], [4, 2**70]], 2).tolist() == [[math.inf, -1], [2, 70]]
    assert distance([[0], [1]], [0, 3], 3).tolist() == [[0, Fraction(1, 3)], [1, 1]]


def test_base():
    assert norm([409**3, 0, Fraction(1, 409)], 409, base="3/2").tolist() == [
        Fraction(8, 27),
        0,
        Fraction(3, 2),
    ]
    with pytest.raises(ValueError, match="base must be above 1"):
        norm(1, 2, base=1)


@pytest.mark.parametrize("p", [0, 1, 4, -3, 2.5])
@pytest.mark.parametrize("function", [valuation, norm, digits, expansion])
def test_p_must_be_prime(function, p):
    with pytest.raises(ValueError, match="try p="):
        function(1, p)


@pytest.mark.parametrize("x", [1 / 3, 2.0**53, math.nan, math.inf, None, "0x10"])
def test_inexact_values_are_refused(x):
    with pytest.raises(ValueError, match="row 1"):
        valuation([1, x], 2)


@given(st.data(), primes, st.integers(1, 12))
def test_digits_add_up_to_the_number(data, p, count):
    x = data.draw(numbers(p).filter(bool))
    lowest, found = digits(x, p, count)
    assert lowest == valuation(x, p)
    assert len(found) == count
    assert found[0]
    assert all(0 <= digit < p for digit in found)
    total = sum(digit * Fraction(p) ** k for k, digit in enumerate(found, lowest))
    assert valuation(x - total, p) >= lowest + count


@pytest.mark.parametrize(
    ("x", "p", "text"),
    [(0, 5, "0"), (-1, 2, "1 + 2 + 2^2 + O(2^3)"), ("7/5", 5, "2*5^-1 + 1"), (409**11, 409, "409^11")],
)
def test_expansion(x, p, text):
    assert expansion(x, p, 3) == text
