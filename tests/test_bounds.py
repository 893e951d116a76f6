"""Searches that are cut short, at many points, against the independent oracle."""

import random
from dataclasses import replace
from itertools import count, islice
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import loss_of, nasty_problem, optima
from scipy.sparse import csr_array

from padicfit import PadicLinearRegression
from padicfit.arithmetic.arrays import exact_array
from padicfit.solver import dispatch, starts
from padicfit.solver.digits import fit as digit_fit
from padicfit.solver.dispatch import solve
from padicfit.solver.problem import Problem, Settings
from padicfit.solver.runtime.watch import Watch
from padicfit.solver.sparse import fit as sparse_fit

pytestmark = pytest.mark.filterwarnings("ignore:the fit is not proven")

seeds = st.integers(0, 2**32)
EVERY_LOSS = ["sum", "max", "count"]
CASES = [
    *[("enumerate", loss, False) for loss in EVERY_LOSS],
    *[("digits", loss, is_sparse) for loss in ("sum", "count") for is_sparse in (False, True)],
    *[("auto", loss, is_sparse) for loss in EVERY_LOSS for is_sparse in (False, True)],
    ("enumerate", "sum", True),
    ("walk", "sum", False),
    ("walk", "sum", True),
]


@pytest.fixture(autouse=True)
def small_problems_go_the_way_of_large_ones(monkeypatch):
    for name in ("ENUMERATE_BELOW", "FALL_BACK_BELOW", "SMALL_CELLS", "NARROW"):
        monkeypatch.setattr(dispatch, name, 0)
    monkeypatch.setattr(sparse_fit, "_PATIENCE", 2)


def ticking_clock():
    """Let a second pass whenever the clock is read."""
    return patch("padicfit.solver.runtime.watch.monotonic", count().__next__)


def drawn_problem(rng, loss, is_sparse, needs_precision=False):
    p, precision = rng.choice([2, 3, 5, 409]), None
    if needs_precision or rng.random() < 0.25:
        p, precision = rng.choice([(2, 2), (3, 1)])
    rows, width, integral = rng.randint(2, 9), rng.randint(1, 3), rng.random() < 0.3
    problem = nasty_problem(rng, p, rows, width, loss, integral and not precision, precision)
    if not is_sparse:
        return problem
    design = np.array([rng.choices([0, 0, 0, 1, 1, 2, p, -1], k=width) for _ in range(rows)])
    return replace(problem, design=design % p**precision if precision else design)


def least_constant_loss(problem):
    if (problem.design[:, -1] == 1).all():
        return optima(replace(problem, design=problem.design[:, -1:]))[0]
    return loss_of(problem, [0] * problem.width)


@pytest.mark.parametrize(("solver", "loss", "is_sparse"), CASES)
@settings(max_examples=12)
@given(seed=seeds)
def test_a_cut_search_encloses_the_optimum_and_beats_the_constants(solver, loss, is_sparse, seed):
    rng = random.Random(seed)
    problem = drawn_problem(rng, loss, is_sparse, solver == "walk")
    posed = replace(problem, design=csr_array(problem.design)) if is_sparse else problem
    least, constant = optima(problem)[0], least_constant_loss(problem)
    methods = dispatch._methods(posed, Settings(solver))
    if is_sparse and solver == "auto":  # However full it is.
        methods = [dispatch._by_peeling, *methods[-1:]][: rng.randint(1, 2)]
    with ticking_clock(), patch.object(dispatch, "_methods", keeping(posed, methods)):
        found = [solve(posed, Settings(solver, int(2 ** rng.uniform(0, 4) * k))) for k in (0, 1, 2, 8)]
        found.append(solve(posed, Settings(solver), Watch(None).part(10 ** rng.uniform(3, 7))))
    for solution in found:
        assert solution.lower_bound <= least <= solution.loss == loss_of(problem, solution.coef) <= constant
        assert not problem.is_integral or all(c.denominator % problem.p for c in solution.coef)
        assert solution.loss == least or not solution.certificate.settled


def keeping(posed, methods, choose=dispatch._methods):
    return lambda problem, settings: methods if problem is posed else choose(problem, settings)


@settings(max_examples=120)
@given(seeds, st.booleans())
def test_the_least_maximum_is_proven(seed, is_sparse):
    problem = drawn_problem(random.Random(seed), "max", is_sparse)
    found = solve(replace(problem, design=csr_array(problem.design)) if is_sparse else problem, Settings())
    assert found.lower_bound == found.loss == loss_of(problem, found.coef) == optima(problem)[0]


@settings(max_examples=100)
@given(seeds, st.sampled_from(EVERY_LOSS))
def test_the_best_constant_is_exactly_that(seed, loss):
    problem = drawn_problem(random.Random(seed), loss, False)
    problem = replace(problem, design=np.ones((len(problem.target), 1), np.int64))
    assert starts.best_constant(problem).loss == optima(problem)[0]


@pytest.mark.parametrize("options", [{}, {"loss": "max"}, {"loss": "count"}, {"solver": "enumerate"}])
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_no_time_at_all_gives_the_best_constant(options, form):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 9, (300, 8)), 1 + 3**5 * rng.integers(0, 4, 300)
    constant = PadicLinearRegression(3, fit_intercept=False, **options).fit(np.ones((300, 1), int), y)
    assert PadicLinearRegression(3, time_limit=0, **options).fit(form(X), y).loss_ <= constant.loss_


def test_a_better_start_keeps_the_chance_of_a_miss(monkeypatch):
    problem = Problem(np.array([[0, 1], [1, 1], [2, 1], [3, 1]]), np.array([5, 5, 5, 6]), 7, 7)
    for chance, loss in [(1e-3, 1), (1e-12, 4)]:  # A settled fit is left as it is.
        poor = problem.solution((0, 0), 0, miss_probability=chance)
        monkeypatch.setattr(digit_fit, "search_digits", lambda *_, poor=poor: poor)
        found = solve(problem, Settings("digits"))
        assert (found.loss, found.miss_probability) == (loss, chance)


def test_the_digit_search_is_used_or_refused():
    X, y = csr_array(np.eye(40, dtype=int)), np.arange(40)
    with patch.object(digit_fit, "search_digits", wraps=digit_fit.search_digits) as search:
        assert PadicLinearRegression(solver="digits", fit_intercept=False).fit(X, y).loss_ == 0
    assert search.call_args.args[0].design.shape == (40, 40)
    with pytest.raises(ValueError, match=r"solver='digits'.*loss='max'"):
        PadicLinearRegression(solver="digits", loss="max").fit(X, y)


def test_listing_optima_keeps_to_the_time_limit():
    model = PadicLinearRegression(precision=40, time_limit=1000).fit([[0], [0]], [1, 1])
    with ticking_clock():
        assert len(list(islice(model.optima(), 5))) == 5
        with pytest.raises(ValueError, match=r"time_limit=1000 ran out after [\d,]+ optima"):
            list(model.optima())


@pytest.mark.parametrize(("p", "precision"), [(2, 63), (2, 64), (3, 50), (71, 11)])
@pytest.mark.parametrize("options", [{}, {"loss": "max"}, {"loss": "count"}, {"solver": "walk"}])
def test_negative_sparse_entries_under_a_long_precision(p, precision, options):
    rng = np.random.default_rng(p)
    X = rng.choice([0] * 12 + [1, -1, -p], (30, 5))
    y = X.astype(object) @ exact_array([3, -(5**40), 7, 11, -2]) + (np.arange(30) < 2)
    model = PadicLinearRegression(p, precision=precision, **options)
    model.set_params(beta=[1, 10**6] if "solver" in options else None).fit(csr_array(X), y)
    problem = Problem(np.c_[X, np.ones(30, int)], y, p, p, loss=model.loss, precision=precision)
    assert model.loss_ == loss_of(problem, [*model.coef_, model.intercept_])
    assert "solver" in options or model.loss_ == solve(problem, Settings()).loss
    expected = (X.astype(object) @ model.coef_ + model.intercept_) % p**precision
    assert model.predict(csr_array(X)).tolist() == expected.tolist()
