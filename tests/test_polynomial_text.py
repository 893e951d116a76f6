"""Polynomials from text and lists, and their rational roots."""

import pickle
from collections import Counter
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from padicfit.theory.polynomials import Polynomial

rationals = st.one_of(st.integers(-3, 3), st.fractions(max_denominator=50), st.integers(-(2**90), 2**90))


@pytest.mark.parametrize(
    ("text", "coef"),
    [
        ("x**3", (0, 0, 0, 1)),
        ("3x^2 - x/2 + 0.1", (Fraction(1, 10), Fraction(-1, 2), 3)),
        ("-x^2", (0, 0, -1)),
        ("-2^2", (-4,)),
        ("2^3^2", (512,)),
        ("2^-1 t", (0, Fraction(1, 2))),
        ("1/2 x", (0, Fraction(1, 2))),
        ("(z - 1)(z + 1)", (-1, 0, 1)),
        ("x(x + 1)", (0, 1, 1)),
        ("(-2x)^3", (0, 0, 0, -8)),
        ("1e3x - -1", (1, 1000)),
        ("x - x", ()),
        ("0^0 + 0^2", (1,)),
        ("9007199254740993", (2**53 + 1,)),
    ],
)
def test_reads(text, coef):
    assert Polynomial(text).coef == coef


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "at its end: expected a number"),
        ("x +", "at its end"),
        ("(x + 1", r"expected '\)'"),
        ("x + 1)", "character 6: expected an operator"),
        ("1 2", "expected an operator"),
        ("x2", "expected an operator"),
        ("x²", "character 2: expected an operator"),
        ("1,5x", "expected an operator"),
        ("0x10", "expected an operator"),
        ("x + y", "one variable"),
        ("xx", "one variable"),
        ("sin(x)", "one variable"),
        ("__import__('os')", "expected a number"),
        ("1/x", "a divisor must be a number"),
        ("x/0", "other than 0"),
        ("x^-1", "exponent"),
        ("0^-1", "exponent"),
        ("x^0.5", "exponent"),
        ("2^x", "exponent"),
        ("x^10001", "degree"),
        ("x^6000 * x^6000", "degree"),
        ("9^9^9", "limit"),
        ("(9^99999)^99999", "limit"),
        ("(x + 9^999)^9999", "limit"),
        ("1e999999999", "exponent"),
        ("(" * 5000 + "x" + ")" * 5000, "nesting"),
        ("1^" * 5000 + "1", "nesting"),
        ("x+" * 600_000, "length"),
    ],
    ids=lambda value: value[:20],
)
def test_refuses(text, message):
    with pytest.raises(ValueError, match=message):
        Polynomial(text)


@settings(max_examples=400)
@given(st.text("x0129+-*/^(). e²", max_size=14))
def test_any_text_is_read_or_refused(text):
    try:
        found = Polynomial(text)
    except ValueError as error:
        assert str(error)
    else:
        assert Polynomial(f"({text})") == found


@given(st.lists(rationals, max_size=6))
def test_prints_and_pickles_faithfully(coef):
    polynomial = Polynomial(coef, "t")
    assert Polynomial(str(polynomial)) == polynomial == pickle.loads(pickle.dumps(polynomial))
    assert polynomial("1/3") == sum(c * Fraction(1, 3) ** k for k, c in enumerate(coef))


@given(st.lists(rationals, max_size=5))
def test_rational_roots_come_with_their_multiplicities(roots):
    product = Polynomial("3x^2 - 2").flint
    for root in [*roots, *roots[:1]]:
        product *= Polynomial([-root, 1]).flint
    assert Polynomial(product).rational_roots() == Counter([*roots, *roots[:1]])


@pytest.mark.parametrize(
    "text, roots",
    [
        ("x^3000 - 1", {-1: 1, 1: 1}),
        ("x (x - 10^300) (7x + 3^400)^2 (x^50 + x + 1)", {Fraction(-(3**400), 7): 2, 0: 1, 10**300: 1}),
        # 1073741827 is the first prime that is tried. Here it divides the lead, or merges two roots.
        ("(1073741827x - 1) (x^2 - 2)", {Fraction(1, 1073741827): 1}),
        ("(x - 1) (x - 1073741828)", {1: 1, 1073741828: 1}),
        ("5", {}),
    ],
)
def test_rational_roots_of_high_degree_or_many_digits(text, roots):
    assert list(Polynomial(text).rational_roots().items()) == list(roots.items())


def test_a_very_long_coefficient():
    polynomial = Polynomial([Fraction(1, 7**6000), 1])
    assert Polynomial(str(polynomial)) == polynomial == Polynomial("x + 7^-6000")


def test_a_dense_polynomial_of_high_degree():
    coef = [(-1) ** k * k for k in range(2001)]
    assert Polynomial(str(Polynomial(coef))).coef == tuple(coef)


def test_lists_are_exact():
    with pytest.raises(ValueError, match="row 1: the float"):
        Polynomial([0, 1 / 3])
