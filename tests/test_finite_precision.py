import json
import random
from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import level, nasty_problem
from scipy.sparse import csr_array

from padicfit import MahlerRegression, PadicLinearRegression, digits, expansion, load, save
from padicfit.arithmetic.display import known_part
from padicfit.arithmetic.exact import Needed, exact


def line(x):
    return Fraction(x, 3) + Fraction(2, 7)


def fitted(xs, **options):
    return PadicLinearRegression(5, precision=8, **options).fit([[x] for x in xs], [line(x) for x in xs])


def test_the_equation_shows_the_modulus_and_the_fractions():
    model = fitted(range(9))
    assert model.equation() == "y = 1/3*x0 + 2/7 (mod 5^8)"
    assert (model.coef_.tolist(), model.intercept_) == ([260417], 167411)
    assert (model.coef_precision_.tolist(), model.intercept_precision_) == ([8], 8)
    assert not hasattr(PadicLinearRegression(5).fit([[0], [1]], [0, 1]), "coef_precision_")


def test_digits_that_the_rows_leave_open_are_not_shown():
    assert fitted(range(0, 200, 25)).equation() == "y = (1/3 + O(5^6))*x0 + 2/7 (mod 5^8)"
    assert fitted(range(1, 200, 25)).equation() == "y = (1/3 + O(5^6))*x0 + (2/7 + O(5^6)) (mod 5^8)"
    unused = PadicLinearRegression(5, precision=3).fit([[0, 1], [0, 2]], [1, 2])
    assert unused.coef_precision_.tolist() == [0, 3] and "O(5^0)" in unused.equation()


def test_an_outlier_fixes_no_digit():
    xs = [*range(0, 200, 25), 1]
    X, y, weights = [[x] for x in xs], [line(x) + (x == 1) for x in xs], [100] * 8 + [1]
    model = PadicLinearRegression(5, precision=8).fit(X, y, weights)
    assert model.equation() == "y = (1/3 + O(5^6))*x0 + 2/7 (mod 5^8)"


def plain_known_digits(problem, coef, alpha):
    """Try every change to the model, and keep those that raise no cost."""
    p, precision, modulus = problem.p, problem.precision, problem.modulus
    weights = [1] * len(problem.target) if problem.weights is None else problem.weights.tolist()
    base = Fraction(1 if problem.loss == "count" else problem.base)

    def costs(model):
        residuals = [*(problem.target.astype(object) - problem.design.astype(object) @ model), *model]
        pairs = zip(weights + [alpha] * len(model), residuals, strict=True)
        return [w * base ** -level(r % modulus, p) if r % modulus else 0 for w, r in pairs]

    limits = costs(coef) if problem.loss != "max" else [max(costs(coef))] * len(costs(coef))
    known = [precision] * len(coef)
    for change in product(range(modulus), repeat=len(coef)):
        if all(new <= old for new, old in zip(costs(coef + change), limits, strict=True)):
            known = [min(k, level(t, p)) if t else k for k, t in zip(known, change, strict=True)]
    return known


@settings(max_examples=120)
@given(
    st.integers(0, 10**9),
    st.sampled_from([(2, 3, 2), (2, 2, 3), (3, 2, 2), (2, 5, 1)]),
    st.sampled_from([("sum", 0), ("sum", Fraction(1, 4)), ("count", 0), ("count", 1), ("max", 0)]),
    st.sampled_from([np.asarray, csr_array]),
)
def test_known_digits_match_trying_every_change(seed, size, objective, form):
    rng, (p, precision, width), (loss, alpha) = random.Random(seed), size, objective
    problem = nasty_problem(rng, p, rng.randint(1, 12), width, loss, precision=precision)
    options = {"loss": loss, "alpha": alpha, "base": None if loss == "count" else problem.base}
    model = PadicLinearRegression(p, precision=precision, fit_intercept=False, **options)
    model.fit(form(problem.design), problem.target, problem.weights)
    assert model.coef_precision_.tolist() == plain_known_digits(problem, model.coef_, alpha)


def test_one_row_in_thousands_can_fix_a_digit():
    X = [[k, 2**100 * k + (k == 777)] for k in range(3000)]
    model = PadicLinearRegression(2, precision=70).fit(X, [3 * a - b for a, b in X])
    assert model.equation() == "y = 3*x0 - x1 (mod 2^70)"


def test_known_digits_are_saved_for_each_target(tmp_path):
    X, path = [[9 * k] for k in range(6)] + [[1]], tmp_path / "model.json"
    Y = [[x + (x == 1), 2 * x] for [x] in X]
    model = MahlerRegression(3, degree=1, precision=4).fit(X, Y, [100] * 6 + [1])
    assert model.equation() == "y0 = (1 + O(3^2))*C(x0,1) (mod 3^4)\ny1 = 2*C(x0,1) (mod 3^4)"
    save(model, path)
    assert load(path).equation() == model.equation()
    assert load(path).coef_precision_.tolist() == [[4, 2], [4, 4]]
    document = json.loads(path.read_text())
    document["state"]["known_digits"][0][0] = 10**9
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match="damaged: its known digits"):
        load(path)


@pytest.mark.parametrize("modulus", [2**3, 3**4, 2**10, 5**6, 101**2])
def test_few_residues_pass_for_fractions(modulus):
    shown = [known_part(x, modulus) for x in range(modulus)]
    assert all((value.numerator - x * value.denominator) % modulus == 0 for x, value in enumerate(shown))
    assert sum(value != x for x, value in enumerate(shown)) <= modulus / 20


def test_among_many_digits_no_random_residue_passes_for_a_fraction():
    rng, modulus = random.Random(0), 71**9
    assert all(known_part(x := rng.randrange(modulus), modulus) == x for _ in range(2000))
    assert known_part(Fraction(-35501, 11300), modulus) == Fraction(-35501, 11300)


NUMBERS = st.fractions(max_denominator=10**6) | st.integers(0, 10**4)


@given(NUMBERS, st.sampled_from([2, 3, 5, 409, 2**89 - 1]), st.integers(-4, 4), st.integers(1, 15))
def test_an_expansion_reads_back(x, p, shift, count):
    x *= Fraction(p) ** shift
    text = expansion(x, p, count)
    assert expansion(text, p, count) == text and digits(text, p, count) == digits(x, p, count)
    if "O" not in text:
        assert exact(text) == x
        return
    known = level(x, p) + count
    assert level(exact(text, Needed(p, known)) - x, p) >= known
    for needed in (None, Needed(p), Needed(p, known + 1), Needed(7, known)):
        with pytest.raises(ValueError, match="unknown digits"):
            exact(text, needed)


@pytest.mark.parametrize(
    "text", ["1 + 1", "3^2 + 3", "2^2 + 3^3", "10^3", "3 + O(5^2)3", "3^2 + O(5^3)", "1/0 + 3", "3^999999999"]
)
def test_other_sums_are_refused(text):
    with pytest.raises(ValueError):
        exact(text, Needed(5, 1))


def test_a_fit_takes_expansions_that_have_enough_digits():
    X, y = (
        pd.DataFrame({"x": [expansion(-k, 5, 8) for k in range(9)]}),
        [expansion(line(-k), 5, 8) for k in range(9)],
    )
    model = PadicLinearRegression(5, precision=8).fit(X, y)
    assert model.equation() == "y = 1/3*x + 2/7 (mod 5^8)" and model.score(X, y) == 0
    for other in (
        PadicLinearRegression(5),
        PadicLinearRegression(5, precision=9),
        MahlerRegression(5, precision=8),
    ):
        with pytest.raises(ValueError, match=r"X, row 1, column 'x': .*O\(5\^8\)"):
            other.fit(X, y)


def test_a_weight_has_no_unknown_digits():
    with pytest.raises(ValueError, match="sample_weight, row 0"):
        PadicLinearRegression(5, precision=2).fit([[0], [0]], [0, 1], [expansion("1/3", 5, 2), 1])
