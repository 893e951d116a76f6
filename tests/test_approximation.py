"""Polynomial approximation: Theorems 4 and 8, and Corollaries 5 and 6."""

import json
from fractions import Fraction

import flint
import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from theory_cases import numbers, optima, primes, size

from padicfit.cli.main import main
from padicfit.theory.approximation import approximate, check_residual
from padicfit.theory.polynomials import Polynomial


def polynomials(p, degree):
    return (
        st.lists(numbers(p), min_size=degree + 1, max_size=degree + 1).filter(lambda c: c[-1]).map(Polynomial)
    )


def point_sets(p, degree):
    return st.lists(numbers(p), min_size=degree + 1, max_size=degree + 4, unique=True)


def enumerated(target, degree, p, points):
    least, best = optima([[x**k for k in range(degree + 1)] for x in points], [target(x) for x in points], p)
    return least, {Polynomial(coef) for coef in best}


def test_the_cube_has_four_optimal_quadratics():
    best = approximate("x**3", 2, 5, {0, 1, 2, 3})
    assert [str(one.polynomial) for one in best] == [
        "3*x^2 - 2*x",
        "4*x^2 - 3*x",
        "5*x^2 - 6*x",
        "6*x^2 - 11*x + 6",
    ]
    assert [one.roots for one in best] == [(0, 1, 2), (0, 1, 3), (0, 2, 3), (1, 2, 3)]
    assert {one.loss for one in best} == {1}
    assert approximate([0, 0, 0, 1], 2, 5, [3, 2, 1, 0, "0/1"]) == best


@given(st.data(), primes, st.integers(0, 3), st.integers(1, 3))
def test_theorem_4_and_every_optimum_once(data, p, degree, excess):
    target, points = data.draw(polynomials(p, degree + excess)), data.draw(point_sets(p, degree))
    best = approximate(target, degree, p, points)
    least, expected = enumerated(target, degree, p, points)
    assert {one.polynomial for one in best} == expected
    assert len(best) == len(expected)
    for one in best:
        assert one.loss == least == sum(size(one.residual(x), p) for x in points)
        assert one.residual.flint == target.flint - one.polynomial.flint
        assert set(one.roots) == {Fraction(int(x.p), int(x.q)) for x, _ in one.residual.flint.roots()}
        assert len(set(one.roots) & set(points)) >= degree + 1
        assert check_residual(one.residual, degree)


@given(st.data(), primes, st.integers(0, 3))
def test_corollaries_5_and_6_roots_are_simple_and_rational(data, p, degree):
    for one in approximate(
        data.draw(polynomials(p, degree + 1)), degree, p, data.draw(point_sets(p, degree))
    ):
        assert [(factor.degree(), times) for factor, times in one.residual.flint.factor()[1]] == [(1, 1)] * (
            degree + 1
        )
        assert check_residual(one.residual)


@given(st.data(), st.sampled_from([5, 7, 409]), st.integers(1, 4), st.integers(-2, 2))
def test_theorem_8_equidistant_points_all_tie(data, p, n, level):
    points = [(k + p * data.draw(st.integers(-9, 9))) * Fraction(p) ** level + 1 for k in range(n + 1)]
    target = data.draw(polynomials(p, n))
    best = approximate(target, n - 1, p, points)
    assert len(best) == n + 1
    assert (best[0].loss, {one.polynomial for one in best}) == enumerated(target, n - 1, p, points)
    assert best[0].loss == size(target.coef[-1], p) * Fraction(p) ** (-level * n)


def test_closed_form_at_high_degree():
    best = approximate("x^100 + 1", 99, 101, range(101), limit=3)
    assert [(len(one.roots), one.loss) for one in best] == [(100, 1)] * 3


def test_exact_fit_and_base():
    (only,) = approximate("t + 1", 2, 3, range(5))
    assert (str(only.polynomial), only.residual.degree, only.roots, only.loss) == ("t + 1", -1, None, 0)
    assert approximate("x", 0, 3, [0, 9], base=2)[0].loss == Fraction(1, 4)
    assert approximate("x", 0, 3, [0, 9, 18], base=2)[0].loss == Fraction(1, 2)


@pytest.mark.parametrize(
    ("text", "degree", "possible", "reason"),
    [
        ("x^2 (x - 1)", None, False, "0 is a multiple root"),
        ("x^2 + 1", None, False, "2 of its roots are not rational"),
        ("x^2 (x - 1)", 1, True, "2 distinct"),  # The corollaries are silent two degrees up.
        ("x (x^2 - 2)", 1, False, "1 distinct"),
        ("5", None, False, "0 distinct"),
        ("0", 3, True, "exact fit"),
    ],
)
def test_necessary_conditions(text, degree, possible, reason):
    verdict = check_residual(text, degree)
    assert bool(verdict) is possible
    assert reason in verdict.reason


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("x^3", 2, 5, [0, 1, 1]), "infinitely many"),
        (("x^3", 2, 4, range(4)), "prime"),
        (("x^3", -1, 5, range(4)), "degree"),
        (("x^3", 1, 5, [0, 1, 1 / 3]), "points, row 2"),
        (("x^3", 1, 5, 7), "one list"),
        (("x^10000", 8999, 5, range(9001)), "memory"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        approximate(*arguments)


x = sympy.Symbol("x")


@pytest.mark.parametrize(
    "cube",
    [
        np.poly1d([1, 0, 0, 0]),
        np.polynomial.Polynomial([0, 0, 0, 1]),
        np.polynomial.Polynomial([1, 3, 3, 1], domain=[0, 2]),
        np.polynomial.Chebyshev([0, 0.75, 0, 0.25]),
        np.polynomial.Legendre([0, 0.6, 0, 0.4]),
        np.polynomial.Hermite([0, 0.75, 0, 0.125]),
        np.polynomial.HermiteE([0, 3, 0, 1]),
        np.polynomial.Laguerre([6, -18, 18, -6]),
        (x + 1) * (x**2 - x + 1) - 1,
        sympy.Poly(x**3),
        flint.fmpz_poly([0, 0, 0, 1]),
        flint.fmpq_poly([0, 0, 0, 2], 2),
    ],
    ids=lambda cube: type(cube).__name__,
)
def test_the_polynomials_of_other_libraries(cube):
    assert approximate(cube, 2, 5, range(4)) == approximate("x^3", 2, 5, range(4))


def test_no_coefficient_passes_through_a_float():
    assert Polynomial(np.polynomial.Laguerre([0, 0, 0, 1])) == Polynomial("1 - 3x + 3x^2/2 - x^3/6")
    assert Polynomial(x / 3 + 2**70 + 1).coef == (2**70 + 1, Fraction(1, 3))
    assert Polynomial(sympy.Rational(2, 3)).coef == (Fraction(2, 3),)


@pytest.mark.parametrize(
    "source",
    [
        1 / x,
        x * sympy.Symbol("y"),
        sympy.sqrt(2) * x,
        x / 3.0,
        sympy.Poly(x + 4, modulus=5),
        sympy.Poly(1 / x),
        flint.nmod_poly([1, 1], 5),
        np.poly1d([1 / 3, 0]),
    ],
    ids=str,
)
def test_other_functions_are_refused(source):
    with pytest.raises(ValueError, match=r"over the rationals|rounded"):
        Polynomial(source)


def test_no_proof_no_answer():
    with pytest.raises(TimeoutError, match="time limit"):
        approximate("x^40 + 3x^17", 12, 1009, range(200), time_limit=0)


def run(capsys, *arguments):
    status = main(["approximate", *arguments])
    return status, *capsys.readouterr()


@pytest.mark.parametrize("polynomial", ["x^3", "[0, 0, 0, 1]", "[0 0 0 1]"])
@pytest.mark.parametrize("points", ["0 1 2 3", "0,1,2,3", "0..3", "{0, 1, 2..3}"])
def test_command(capsys, polynomial, points):
    status, out, _ = run(capsys, polynomial, "--degree", "2", "-p", "5", "--points", *points.split())
    assert status == 0
    assert "points: 1, proven\noptimal Q of degree at most 2: 4\n" in out
    assert "Q = 3*x^2 - 2*x\n  P - Q = x^3 - 3*x^2 + 2*x\n  rational roots: 0, 1, 2\n" in out


def test_command_takes_minus_signs_and_says_when_it_cuts_the_list(capsys):
    _, out, err = run(
        capsys, "-x^2", "--degree=1", "-p5", "--points", "-1/2", "-1..0", "--limit", "2", "--json"
    )
    result = json.loads(out)
    assert (result["loss"], result["complete"], len(result["optima"])) == ("1", False, 2)
    assert result["optima"][0]["roots"] == ["-1", "-1/2"]
    assert result["optima"][0]["coef"] == ["1/2", "3/2"]
    assert "--limit" in err


def test_command_checks_a_residual(capsys):
    assert "cannot be a residual: 1 is a multiple root" in run(capsys, "(x-1)^2", "--check")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("x^3 --degree 2", "needs -p and --points"),
        ("x^3 --degree 2 -p 5 --points 0..99999999999999", "above the limit"),
        ("x^3 --degree 2 -p 5 --points 3..0", "backwards"),
        ("x^3 --degree 2 -p 5 --points 0,,1", "empty"),
        ("x^y --check", "character 3"),
        ("x --check -p 5", "drop -p"),
    ],
)
def test_command_refusals(capsys, arguments, message):
    status, out, err = run(capsys, *arguments.split())
    assert (status, out) == (1, "")
    assert message in err
