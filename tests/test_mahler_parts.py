import math
import random
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from padicfit import (
    deinterleave,
    interleave,
    mahler_approximation,
    mahler_basis,
    mahler_coefficients,
    mahler_interpolant,
    norm,
)
from padicfit.arithmetic.arrays import exact_array
from padicfit.linear.fit import monomial_powers
from padicfit.mahler import spread
from padicfit.mahler.basis import Basis

PRIMES = st.sampled_from([2, 3, 5, 409, 2**61 - 1, 2**89 - 1])
WHOLE = st.one_of(st.integers(-30, 30), st.integers(-(2**70), 2**70), st.sampled_from([2**63 - 1, -(2**63)]))
POINTS = st.builds(Fraction, WHOLE, st.sampled_from([1, 1, 7, 11]))


def binomial(x, k):
    return Fraction(math.prod(x - j for j in range(k)), math.factorial(k))


def residue(x, modulus):
    return x.numerator * pow(x.denominator, -1, modulus) % modulus


def plain_interleaving(point, p, digits):
    whole = [residue(x, p**digits) for x in point]
    return sum(whole[k % len(point)] // p ** (k // len(point)) % p * p**k for k in range(digits))


@given(st.lists(POINTS, min_size=1, max_size=3), PRIMES, st.integers(1, 90))
def test_interleaving_takes_digits_in_turn_and_can_be_undone(point, p, digits):
    z = interleave(point, p)
    assert type(z) is (int if z.denominator == 1 else Fraction)
    assert residue(z, p**digits) == interleave(point, p, digits) == plain_interleaving(point, p, digits)
    assert z == sum(p**i * spread(x, p, len(point)) for i, x in enumerate(point))
    assert deinterleave(z, p, len(point)).tolist() == point


@given(st.lists(POINTS, min_size=1, max_size=4), PRIMES, st.integers(1, 3))
def test_every_rational_in_z_p_is_an_interleaving(values, p, count):
    assert interleave(deinterleave(values, p, count), p).tolist() == values


@given(st.lists(POINTS, min_size=1, max_size=3), PRIMES, st.integers(0, 12), st.integers(1, 70))
def test_the_basis_is_the_binomials(values, p, degree, precision):
    expected = [[binomial(x, k) for k in range(degree + 1)] for x in values]
    assert mahler_basis(values, degree, p).tolist() == expected
    reduced = [[residue(value, p**precision) for value in row] for row in expected]
    assert mahler_basis(values, degree, p, precision).tolist() == reduced


@pytest.mark.parametrize("bits", [3, 8, 16, 32, 62])
@pytest.mark.parametrize("precision", [1, 8, 9, 16, 32, 33, 62])
def test_binary_binomials_are_right_at_the_ends_of_each_word(bits, precision):
    points = [0, 1, 2 ** (bits - 1), 2**bits - 2, 2**bits - 1]
    expected = [[math.comb(z, k) % 2**precision for k in range(301)] for z in points]
    assert mahler_basis(points, 300, 2, precision).tolist() == expected


@pytest.mark.parametrize(
    "p, precision", [(2, 10), (2, 55), (2, 62), (3, 10), (3, 1), (3, 34), (71, 7), (409, 3)]
)
def test_large_designs_are_words_in_fortran_order(p, precision):
    rng = random.Random(0)
    X = [[rng.randrange(-(10**12), 10**12) if i > 20 else i, i // 5] for i in range(2100)]
    design = Basis(82, p, precision).design(np.array(X))
    assert design.dtype == np.int64 and design.flags.f_contiguous
    for i in [*range(22), 2047, 2048, 2099]:
        z = plain_interleaving(X[i], p, precision + 20)
        assert design[i].tolist() == [math.comb(z, k) % p**precision for k in range(83)]


@given(
    st.lists(st.tuples(POINTS, POINTS, POINTS), min_size=1, max_size=3), st.sampled_from([None, 3, 30, 50])
)
def test_the_tensor_basis_is_every_product_up_to_the_degree(rows, precision):
    terms = [{}, *monomial_powers(3, 4)]
    assert len({tuple(term.items()) for term in terms}) == 35
    assert [sum(term.values()) for term in terms] == sorted(sum(term.values()) for term in terms)
    expected = [[math.prod(binomial(row[j], k) for j, k in term.items()) for term in terms] for row in rows]
    if precision:
        expected = [[residue(value, 3**precision) for value in row] for row in expected]
    assert Basis(4, 3, precision, True).design(exact_array(rows)).tolist() == expected


def test_coefficients_follow_formula_2():
    assert mahler_coefficients(lambda x: 3**x, 70).tolist() == [2**k for k in range(71)]
    assert mahler_coefficients(lambda x: 3**x, 5, 2, 3).tolist() == [1, 2, 4, 0, 0, 0]
    assert mahler_coefficients(lambda x: Fraction(1, x + 1), 2).tolist() == [
        1,
        Fraction(-1, 2),
        Fraction(1, 3),
    ]


@pytest.mark.parametrize(
    "function, count, p, digits",
    [
        (lambda a, b: a * b + 1, 2, 2, 3),
        (lambda a, b, c: a * b - c, 3, 3, 1),
        (lambda x: Fraction(1, 1 + 5 * x), 1, 5, 12),
        (lambda a, b: 0, 2, 7, 2),
    ],
)
def test_theorem_3_holds_on_points_that_were_not_sampled(function, count, p, digits):
    series = mahler_approximation(function, count, p, Fraction(1, p ** (digits - 1)), samples=200)
    assert series.sampled_error <= Fraction(1, p**digits) and series.error == 1
    rng = random.Random(5)
    points = [[Fraction(rng.randrange(-(10**30), 10**30), 11) for _ in range(count)] for _ in range(50)]
    assert series(points).tolist() == [residue(function(*point), p**digits) for point in points]


def test_only_a_modulus_of_continuity_gives_a_small_error():
    def spike(x):
        return int(x % 4096 == 4000)

    guess = mahler_approximation(spike, 1, 2, "1/2")
    assert (guess.degree, guess.sampled_error, guess.error) == (0, 0, 1)
    series = mahler_approximation(spike, 1, 2, "1/2", modulus_of_continuity=12, samples=3)
    assert series.error == Fraction(1, 4) and series([4000, 4001, -96, 4000 + 2048]).tolist() == [1, 0, 1, 0]


@settings(max_examples=40)
@given(
    st.randoms(use_true_random=True), st.sampled_from([(2, 1, 3), (2, 2, 2), (3, 1, 2), (3, 2, 1), (5, 1, 0)])
)
def test_the_proven_error_holds_at_every_point(rng, size):
    (p, count, digits), precision, table = size, rng.choice([1, 2, 3, 70]), {}

    def function(*point):
        return table.setdefault(
            tuple(x % p**digits for x in point), rng.choice([0, 0, 1, rng.getrandbits(90)])
        )

    epsilon = Fraction(p, p**precision)
    series = mahler_approximation(function, count, p, epsilon, modulus_of_continuity=digits, samples=2)
    assert series.sampled_error <= series.error < epsilon
    # The series has a period of its own, so at a low precision these are all the cases.
    points = deinterleave(range(min(p ** (count * digits + 2 * precision), 750)), p, count).tolist()
    assert series(points).tolist() == [function(*point) % p**precision for point in points]


@given(st.lists(POINTS, min_size=1, max_size=6), st.sampled_from([2, 3, 7]))
def test_the_sup_norm_is_the_largest_norm_of_a_value(y, p):
    series = mahler_interpolant(range(0, 2 * len(y), 2), y, p)
    assert series.sup_norm == max(norm(series(range(-20, 20)), p))


def test_a_function_that_is_flat_on_the_first_points_is_caught_by_the_samples():
    assert mahler_approximation(lambda x: x >> 7 & 1, 1, 2, 1).degree == 128
    with pytest.raises(ValueError, match="at degree 100 the error is still"):
        mahler_approximation(lambda x: x.bit_length(), 1, 2, "1/8", max_degree=100)


@given(
    st.dictionaries(
        st.tuples(POINTS, st.integers(-3, 3)), POINTS | st.just(Fraction(1, 3)), min_size=1, max_size=5
    )
)
def test_the_interpolant_passes_through_every_row(rows):
    X, y = [*rows, *rows], [*rows.values()] * 2
    series = mahler_interpolant(X, y, 3)
    assert series.degree == len(rows) - 1 and series(X).tolist() == y
    for point, value in rows.items():
        assert sum(w * binomial(interleave(point, 3), k) for k, w in enumerate(series.coef)) == value
    assert series.integral == all(w.denominator % 3 for w in series.coef)


def test_the_interpolant_on_the_first_integers_is_integral():
    series = mahler_interpolant(range(40), [x**x for x in range(40)], 2)
    assert series.integral and series.coef.tolist() == mahler_coefficients(lambda x: x**x, 39).tolist()


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: interleave([[1, 2], [3, "1/6"]], 3), "X, row 1, column 1: 1/6 is not in Z_3"),
        (lambda: mahler_basis("1/2", 3, 2), "x: 1/2 is not in Z_2"),
        (lambda: deinterleave([1, 0.2], 5, 2), "z, row 1: 1/5 is not in Z_5"),
        (lambda: interleave([1, "1/1000003"], 2), "give a precision"),
        (lambda: interleave([], 2), "one point or rows"),
        (lambda: mahler_basis(1, 3, 4), "prime"),
        (lambda: mahler_basis(1, 10**9, 2), "degree"),
        (lambda: mahler_basis([10**500] * 1000, 5000, 2), "memory"),
        (lambda: mahler_coefficients(lambda x: x / 3, 3), r"value at \(1\).*rounded"),
        (lambda: mahler_approximation(lambda x: Fraction(1, 2), 1, 2, 1), "1/2 is not in Z_2"),
        (lambda: mahler_approximation(abs, 1, 2, 0), "epsilon"),
        (lambda: mahler_approximation(abs, 1, 2, "1/4", modulus_of_continuity=2), "is wrong"),
        (lambda: mahler_approximation(abs, 1, 2, 1, modulus_of_continuity=21), "above the limit"),
        (lambda: mahler_approximation(abs, 1, 2, 1, modulus_of_continuity=lambda k: 0.5), "an integer"),
        (
            lambda: mahler_approximation(lambda x: x >> 5, 1, 2, 1, modulus_of_continuity=6, max_degree=9),
            "above 9",
        ),
        (lambda: mahler_interpolant([[1, 2], [0, 0], [1, 2]], [1, 2, 3], 2), "rows 0 and 2"),
        (lambda: mahler_interpolant(range(0, 10**13, 2 * 10**9), [0] * 5000, 2), "memory"),
    ],
)
def test_bad_input_is_refused_by_name(call, message):
    with pytest.raises(ValueError, match=message):
        call()
