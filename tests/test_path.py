import math
import random
from dataclasses import replace
from fractions import Fraction
from itertools import combinations, count, pairwise, product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import loss_of, nasty_problem, through
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from padicfit import (
    Inflector,
    MahlerRegression,
    PadicLinearRegression,
    PadicPolynomialRegression,
    VanDerPutRegression,
    alpha_path,
)
from padicfit.linear import path as path_module


def plain_path(problem, charged):
    """Each (low, loss, penalty), from the line of every model through rows or with coefficients at 0."""
    width = problem.design.shape[1]
    if problem.precision:
        models = set(product(range(problem.modulus), repeat=width))
    else:
        rows = (
            np.column_stack([problem.design, problem.target]).tolist()
            + np.eye(width, width + 1, dtype=int).tolist()
        )
        models = {through(subset) for subset in combinations(rows, width)} - {None}
        models = {
            coef for coef in models if not problem.integral or all(c.denominator % problem.p for c in coef)
        }
    norms = replace(
        problem, design=np.eye(charged, width, dtype=int), target=np.zeros(charged, int), weights=None
    )
    lines = {(loss_of(problem, coef), loss_of(norms, coef)) for coef in models}
    found = [(0, *min(lines))]
    while (last := found[-1])[2]:
        low, penalty, loss = min(((a - last[1]) / (last[2] - b), b, a) for a, b in lines if b < last[2])
        found.append((low, loss, penalty))
    return found


@settings(max_examples=100)
@given(
    st.integers(0, 10**9),
    st.sampled_from(["sum", "sum", "count"]),
    st.sampled_from([(False, None), (False, None), (True, None), (False, 2)]),
    st.booleans(),
)
def test_the_path_matches_enumeration(seed, loss, ring, intercept):
    rng = random.Random(seed)
    p = 2 if ring[1] else rng.choice([2, 3, 5])
    problem = nasty_problem(rng, p, rng.randint(1, 7), width := rng.randint(1, 3 - intercept), loss, *ring)
    options = {"integral": ring[0], "precision": ring[1], "base": None if loss == "count" else problem.base}
    model, fits = PadicLinearRegression(p, loss=loss, fit_intercept=intercept, **options), []
    with pytest.MonkeyPatch.context() as patch:
        fit = path_module.fit_model
        patch.setattr(path_module, "fit_model", lambda *a, **k: fits.append(k) or fit(*a, **k))
        path = alpha_path(model, problem.design, problem.target, problem.weights)
    problem = replace(
        problem, design=np.hstack([problem.design, np.ones((len(problem.target), int(intercept)), int)])
    )
    assert [(one.low, one.loss, one.penalty) for one in path] == plain_path(problem, width)
    assert [one.high for one in path] == [*(one.low for one in path[1:]), math.inf]
    for one in path:
        coef = [*one.model.coef_, *[one.model.intercept_] * intercept]
        assert one.optimal and loss_of(problem, coef) == one.loss
    assert len(fits) <= 2 * len(path) + 3


@pytest.mark.parametrize(
    "model, targets",
    [
        (PadicPolynomialRegression(3, degree=2), 1),
        (MahlerRegression(2, degree=3), 1),
        (MahlerRegression(3, degree=2, precision=3), 2),
        (VanDerPutRegression(2), 1),
    ],
)
def test_every_model_is_the_best_inside_its_range(model, targets):
    rng = np.random.default_rng(1)
    X, y = pd.DataFrame({"x": range(9)}), rng.integers(0, 27, (9, targets)).squeeze()
    path = alpha_path(model, X, y)
    assert len(path) > 1 and not hasattr(model, "fit_")
    assert all(a.loss < b.loss and a.penalty > b.penalty for a, b in pairwise(path))
    for one in path:
        assert (
            type(one.model) is type(model) and one.model.feature_names_in_.tolist() == ["x"] and one.optimal
        )
        for alpha in (one.low, (one.low + min(one.high, one.low + 99)) / 2):
            assert clone(model).set_params(alpha=alpha).fit(X, y).loss_ == one.loss + alpha * one.penalty


def test_an_unproven_fit_leaves_its_two_ranges_unproven(monkeypatch):
    X, y, model = (
        [[x] for x in range(9)],
        [0, 1, 2, 3, 4, 14, 6, 16, 8],
        PadicPolynomialRegression(3, degree=2),
    )
    whole, fit_model = alpha_path(model, X, y), path_module.fit_model

    def doubtful(*data, alpha, time_limit):
        fit = fit_model(*data, alpha=alpha, time_limit=time_limit)
        unproven = replace(fit.certificate, lower_bound=Fraction(0), miss_probability=1.0)
        return replace(fit, certificate=unproven) if alpha == whole[-1].low else fit

    monkeypatch.setattr(path_module, "fit_model", doubtful)
    with pytest.warns(ConvergenceWarning, match="2 of the"):
        path = alpha_path(model, X, y)
    assert [one.optimal for one in path] == [True] * (len(whole) - 2) + [False] * 2


@pytest.mark.parametrize("model", [VanDerPutRegression(3), PadicPolynomialRegression(3, degree=2)])
def test_the_time_limit_holds_for_the_whole_path(model, monkeypatch):
    rng = np.random.default_rng(0)
    data = rng.integers(10**4, size=(30, 1)), rng.integers(99, size=30), rng.integers(1, 99, 30)
    whole, ticks = alpha_path(model, *data, time_limit=math.inf), count(step=1000)
    monkeypatch.setattr(path_module, "time", SimpleNamespace(monotonic=lambda: next(ticks)))
    with pytest.warns(ConvergenceWarning, match="not proven"):
        cut = alpha_path(model, *data, time_limit=2500)
    assert len(cut) < len(whole) and (cut[0].low, cut[-1].high, cut[-1].penalty) == (0, math.inf, 0)
    assert all(one.optimal for one in whole)
    assert {(one.low, one.high) for one in cut if one.optimal} <= {(one.low, one.high) for one in whole}


@pytest.mark.parametrize(
    "model, message",
    [
        (PadicLinearRegression(loss="max"), "does not combine"),
        (MahlerRegression(degree="auto"), "one degree"),
        (MahlerRegression(degree=[1, 2]), "one degree"),
        (Inflector(), "not Inflector"),
    ],
)
def test_a_model_without_a_path_is_refused(model, message):
    with pytest.raises(ValueError, match=message):
        alpha_path(model, [[0], [1]], [0, 1])
