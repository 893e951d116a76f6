import json
import math
import random
import time
from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn_checks import TIED_OPTIMA, Rounding

from padicfit import MahlerRegression, interleave, load, mahler_basis, mahler_interpolant, norm, save
from padicfit.mahler import fit as mahler_module
from padicfit.solver.runtime import watch


def planted_series(p, degree, precision, rows, wrong_every=None, seed=0):
    rng, modulus = random.Random(seed), p**precision
    weights = [rng.randrange(1, modulus) for _ in range(degree + 1)]
    X = [[rng.randrange(p**8), rng.randrange(p**8)] for _ in range(rows)]
    y = [sum(w * math.comb(z, k) for k, w in enumerate(weights)) % modulus for z in interleave(X, p)]
    for row in range(0, rows, wrong_every) if wrong_every else ():
        y[row] = rng.randrange(modulus)
    return X, y, weights


def residue_norm(value, p, modulus):
    return Fraction(1, math.gcd(value, modulus)) if value % modulus else 0


@settings(max_examples=150)
@given(
    st.lists(st.tuples(st.integers(-9, 9), st.integers(0, 2), st.integers(0, 8)), min_size=1, max_size=6),
    st.sampled_from([(2, 2, 3), (2, 3, 2), (3, 1, 4), (3, 2, 2), (2, 1, 6)]),
    st.sampled_from(["auto", "digits"]),
)
def test_all_three_regimes_match_trying_every_weight(rows, size, solver):
    (p, precision, degree), X, y = size, [row[:2] for row in rows], [row[2] for row in rows]
    modulus, design = p**precision, mahler_basis(interleave(X, p), degree, p, precision).tolist()

    def loss_and_norms(weights):
        errors = [
            value - sum(map(math.prod, zip(row, weights, strict=True)))
            for row, value in zip(design, y, strict=True)
        ]
        return tuple(sum(residue_norm(x, p, modulus) for x in part) for part in (errors, weights))

    least = min(map(loss_and_norms, product(range(modulus), repeat=degree + 1)))
    model = MahlerRegression(p, degree=degree, precision=precision, solver=solver).fit(X, y)
    assert model.optimal_ and (model.loss_, model.norm_sum_) == loss_and_norms(model.coef_.tolist())
    assert model.loss_ == least[0] and all(0 <= w < modulus for w in model.coef_)
    if least[0] == 0 and degree + 1 > len(set(X)):
        assert model.norm_sum_ == model.norm_bound_ == least[1]


@settings(max_examples=40)
@given(
    st.dictionaries(st.integers(-6, 9), st.integers(-4, 4), min_size=1, max_size=3), st.sampled_from([2, 3])
)
def test_exact_weights_of_least_norm_match_trying_every_support(rows, p):
    from flint import fmpq_mat, fmpz_mat

    design, y, sums = mahler_basis(list(rows), 4, p), list(rows.values()), []
    for support in product(range(5), repeat=len(rows)):
        if (square := fmpz_mat(design[:, support].tolist())).det():
            weights = [
                Fraction(int(w.p), int(w.q))
                for w in fmpq_mat(square).solve(fmpq_mat([[v] for v in y])).entries()
            ]
            sums += [sum(norm(weights, p))] * all(w.denominator % p for w in weights)
    model = MahlerRegression(p, degree=4).fit([[x] for x in rows], y)
    assert all(w.denominator % p for w in model.coef_) and (model.loss_ == 0) == bool(sums)
    if sums:
        assert model.norm_sum_ == model.norm_bound_ == min(sums)
        assert model.predict([[x] for x in rows]).tolist() == y


def test_the_fit_stays_in_z_p_where_the_interpolant_does_not():
    model = MahlerRegression(2, degree=1).fit([[0], [2]], [0, 1])
    assert not mahler_interpolant([0, 2], [0, 1], 2).integral
    assert model.loss_ == 1 and model.optimal_ and all(w.denominator % 2 for w in model.coef_)


def test_an_unproven_sum_of_norms_is_said_to_be_so(monkeypatch):
    def solve(problem, *rest, solve=mahler_module.solve):
        is_norms = len(problem.target) == 121  # That problem has a row for each weight.
        return problem.solution([1] * problem.width, 0) if is_norms else solve(problem, *rest)

    monkeypatch.setattr(mahler_module, "solve", solve)
    X, y, weights = planted_series(3, 4, 6, 30)
    with pytest.warns(ConvergenceWarning, match="norms"):
        model = MahlerRegression(3, degree=120, precision=6).fit(X, y)
    assert model.loss_ == 0 and model.norm_bound_ < model.norm_sum_ <= sum(norm(weights, 3))


@pytest.mark.parametrize("p, degree, precision", [(3, 8, 10), (3, 26, 5), (2, 31, 70)])
def test_planted_weights_are_found_among_outliers(p, degree, precision):
    X, y, weights = planted_series(p, degree, precision, 1200, wrong_every=7)
    model = MahlerRegression(p, degree=degree, precision=precision).fit(X, y)
    assert model.coef_.tolist() == weights and model.intercept_ == 0
    assert np.flatnonzero(model.predict(X) == y).tolist() == model.support_.tolist()


@pytest.mark.parametrize("precision", [None, 6])
def test_the_tensor_basis_fits_polynomials_of_negative_and_fractional_inputs(precision):
    X = pd.DataFrame([[a, Fraction(b, 2)] for a in range(-4, 4) for b in range(-3, 4)], columns=["a", "b"])
    model = MahlerRegression(3, degree=2, basis="tensor", precision=precision).fit(X, X.a * X.b + X.a**2 + 5)
    assert model.equation() == "y = 5 + C(a,1) + 2*C(a,2) + C(a,1)*C(b,1)" + " (mod 3^6)" * bool(precision)
    assert model.loss_ == 0 and model.sup_norm_ == 1
    assert model.predict(pd.DataFrame({"b": ["1/2"], "a": [10]})).tolist() == [110]


@pytest.mark.parametrize("options", [{}, {"alpha": "1/9"}, {"loss": "max"}, {"solver": "walk"}])
@pytest.mark.filterwarnings("ignore:the fit is not proven")
def test_several_targets_are_each_fitted_as_if_alone(options):
    X, first, _ = planted_series(3, 2, 3, 40, wrong_every=9)
    Y = np.column_stack([first, planted_series(3, 2, 3, 40, seed=1)[1]])
    model = MahlerRegression(3, degree=2, precision=3, **options)
    alone = [MahlerRegression(**model.get_params()).fit(X, column) for column in Y.T]
    model.fit(X, Y)
    assert model.coef_.tolist() == [one.coef_.tolist() for one in alone]
    assert model.loss_ == (max if model.loss == "max" else sum)(one.loss_ for one in alone)
    assert model.predict(X).T.tolist() == [one.predict(X).tolist() for one in alone]
    assert set(model.support_) == set(alone[0].support_) & set(alone[1].support_)
    assert model.score(X, Y) == pytest.approx(
        np.mean([one.score(X, y) for one, y in zip(alone, Y.T, strict=True)])
    )
    assert model.equation(["u", "v"]) == f"{alone[0].equation('u')}\n{alone[1].equation('v')}"


@pytest.mark.filterwarnings("ignore:the fit is not proven")
@pytest.mark.parametrize("degree, chosen", [([9, 2, 8, 0], 8), (range(5, 8), 6), ("auto", 6)])
def test_the_degree_is_chosen_on_held_out_rows(degree, chosen):
    X, y, weights = planted_series(3, 6, 3, 300, wrong_every=20 * (degree != "auto"))
    model = MahlerRegression(3, degree=degree, precision=3).fit(X, y)
    assert model.degree_ == chosen and model.coef_.tolist() == weights + [0] * (chosen - 6)
    assert model.validation_losses_[chosen] == min(model.validation_losses_.values())


@pytest.mark.parametrize("shape", [(-1,), (-1, 1), (-1, 2)])
def test_a_saved_model_comes_back_whole(tmp_path, shape):
    X = [[x, -x] for x in range(-6, 6)]
    y = np.array([[Fraction(x * x, 5), x][: math.prod(shape[1:])] for x, _ in X]).reshape(shape)
    model = MahlerRegression(3, degree=[1, 2], basis="tensor").fit(X, y)
    save(model, tmp_path / "model.json")
    back = load(tmp_path / "model.json")
    assert back.get_params() == model.get_params() and back.fit_.state() == model.fit_.state()
    assert back.predict(X).tolist() == y.tolist() and back.validation_losses_ == model.validation_losses_
    document = json.loads((tmp_path / "model.json").read_text())
    document["state"]["degree"] = 5
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match="damaged"):
        load(tmp_path / "model.json")


def test_the_miss_probabilities_of_the_targets_add_up(monkeypatch):
    def solve(problem, settings, _):
        return problem.solution([0], Fraction(0), miss_probability=settings.miss_probability)

    monkeypatch.setattr(mahler_module, "solve", solve)
    model = MahlerRegression(3, degree=0).fit([[0], [1]], [[0, 1, 1, 1], [0, 2, 2, 2]])
    assert model.miss_probability_ == pytest.approx(1e-9) and not model.optimal_


@pytest.mark.filterwarnings("ignore:the fit is not proven")
def test_the_speed_of_the_clock_decides_nothing(monkeypatch):
    X, y, _ = planted_series(3, 4, 3, 60, wrong_every=3)
    Y, states = np.column_stack([y, y[::-1]]), []
    for pace in (1, 20):
        monkeypatch.setattr(watch, "monotonic", lambda pace=pace: pace * time.monotonic())
        model = MahlerRegression(3, degree=[1, 4, 5], precision=3, time_limit=600 * pace).fit(X, Y)
        states.append(model.fit_.state())
    assert states[0] == states[1]


def test_optima_lists_every_tied_series():
    model = MahlerRegression(5, degree=0).fit([[0], [1]], [1, 2])
    assert sorted(coef.tolist() for coef, _ in model.optima()) == [[1], [2]]


@pytest.mark.parametrize("degree", [2, [0, 2, 5]])
def test_ctrl_c_keeps_the_best_weights_so_far(monkeypatch, degree):
    def solve(problem, _, part):
        """Ctrl-C comes during the first search for three weights, and later searches find nothing."""
        coef = [int(not part.interrupted)] * problem.width
        with part.stoppable():
            if problem.width == 3:
                raise KeyboardInterrupt
        return problem.solution(coef, Fraction(0), interrupted=part.interrupted)

    monkeypatch.setattr(mahler_module, "solve", solve)
    model = MahlerRegression(3, degree=degree)
    with pytest.raises(KeyboardInterrupt):
        model.fit([[x] for x in range(12)], [1 + x + math.comb(x, 2) + (x == 5) for x in range(12)])
    assert model.coef_.tolist() == [1, 1, 1] and model.loss_ == 1 and not model.optimal_


@pytest.mark.parametrize(
    "options, X, y, message",
    [
        ({}, [[1], ["1/2"]], [1, 2], "X, row 1, column 0: 1/2 is not in Z_2"),
        ({}, [[1], [2]], [1, 0.25], "y, row 1: 1/4 is not in Z_2"),
        ({"degree": -1}, [[1]], [1], "degree"),
        ({"degree": 2.0}, [[1]], [1], "degree"),
        ({"degree": "best"}, [[1]], [1], "degree"),
        ({"degree": []}, [[1]], [1], "degree"),
        ({"degree": "auto"}, [[1]], [1], "at least 2 rows"),
        ({"basis": "power"}, [[1]], [1], "basis"),
        ({"validation_fraction": 1}, [[1]], [1], "validation_fraction"),
        ({"solver": "walk"}, [[1]], [1], "precision"),
        ({"degree": 9999, "precision": 5}, np.zeros((10**5, 1), int), np.zeros(10**5, int), "memory"),
        ({"degree": [1, 9999]}, [[10**99]] * 1000, [0] * 1000, "memory"),
        ({"degree": 400, "basis": "tensor", "precision": 5}, [[1, 2]], [0], "memory"),
        ({"degree": 50, "basis": "tensor"}, [[1] * 50], [0], "number of terms"),
    ],
)
def test_bad_input_is_refused_by_name(options, X, y, message):
    with pytest.raises(ValueError, match=message):
        MahlerRegression(2, **options).fit(X, y)


class RoundingMahler(Rounding, MahlerRegression):
    pass


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [RoundingMahler(degree=1), RoundingMahler(3, degree=[0, 2], precision=2)],
    expected_failed_checks=lambda _: {"check_sample_weight_equivalence_on_dense_data": TIED_OPTIMA},
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
