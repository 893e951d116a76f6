"""Small versions of problems whose easy answers were missed, or whose steps outlasted the time limit."""

from fractions import Fraction
from unittest.mock import patch

import numpy as np
import pytest
from oracle import optima
from scipy.sparse import block_diag, csr_array

from padicfit import PadicLinearRegression
from padicfit.base.coefficients import pose
from padicfit.linear.fit import LinearOptions
from padicfit.solver import dispatch, minimax
from padicfit.solver.digits import exact_fit
from padicfit.solver.dispatch import solve
from padicfit.solver.local.line_search import CoordinateSearch
from padicfit.solver.problem import Problem, Settings
from padicfit.solver.runtime.watch import Watch
from padicfit.solver.sparse import fit as sparse_fit

pytestmark = pytest.mark.filterwarnings("ignore:the fit is not proven")


def within(work, problem, solver="auto"):
    return solve(problem, Settings(solver), Watch(None).part(work))


def tagged(rng, rows, columns, tags):
    places = np.arange(rows * tags) // tags, rng.integers(0, columns, rows * tags)
    return csr_array((np.ones(rows * tags, np.int64), places), shape=(rows, columns))


@pytest.mark.parametrize(("p", "loss"), [(2, "count"), (1000003, "sum")])
def test_a_formula_of_small_integers_is_found_among_noise(p, loss):
    rng = np.random.default_rng(3)
    design, formula = np.c_[rng.integers(0, 5, (900, 7)), np.ones(900, int)], rng.integers(100, 2000, 8)
    y = np.where(rng.random(900) < 0.3, design @ formula, rng.integers(0, 10**5, 900))
    assert within(6e8, Problem(design, y, p, p, loss=loss)).coef == tuple(formula)


def blocks(rng, count):
    shapes = zip(rng.integers(1, 9, count), rng.integers(1, 4, count), strict=True)
    return [rng.integers(0, 3, shape) for shape in shapes]


@pytest.mark.parametrize("seed", range(4))
def test_a_row_that_asks_for_zero_is_no_penalty(seed):
    rng = np.random.default_rng(seed)
    X = csr_array(block_diag(blocks(rng, 600)))
    weights = rng.integers(1, 5, X.shape[0]) if seed % 2 else None
    model = PadicLinearRegression(37, fit_intercept=False, time_limit=None)
    assert model.fit(X, X @ rng.integers(-9, 10, X.shape[1]), weights).loss_ == 0


def test_noisy_blocks_are_proven_one_by_one():
    rng = np.random.default_rng(0)
    parts = [Problem(X, rng.integers(0, 50, len(X)), 3, 3) for X in blocks(rng, 40)]
    whole = csr_array(block_diag([part.design for part in parts]))
    found = within(1e10, Problem(whole, np.concatenate([part.target for part in parts]), 3, 3))
    assert found.lower_bound == found.loss == sum(optima(part)[0] for part in parts)


def test_tags_end_below_line_searches(monkeypatch):
    monkeypatch.setattr(sparse_fit, "_PATIENCE", 4)
    rng = np.random.default_rng(0)
    kinds, X = rng.integers(0, 40, 600), np.zeros((600, 260), int)
    X[np.arange(600)[:, None], np.c_[6 * kinds[:, None] + rng.integers(0, 6, (600, 3)), 240 + kinds % 20]] = 1
    problem = Problem(csr_array(X), rng.integers(1, 71**2, 40)[kinds], 71, 71, precision=2)
    searched = problem.loss_of(CoordinateSearch(problem).polish([0] * 260, Watch(None)))
    found = sparse_fit.solve_sparse(problem, Settings(), Watch(None).part(1e9), lambda: within(1e8, problem))
    assert found.loss < searched


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_a_small_table_of_tags_is_peeled_in_either_form(form):
    rng = np.random.default_rng(0)
    X = rng.permuted(np.tile(np.arange(200) < 4, (2500, 1)), axis=1).astype(int)
    y = (X @ rng.integers(625, size=200) + (np.arange(2500) < 40)) % 625
    assert within(3e9, Problem(form(X), y, 5, 5, precision=4)).loss <= 40


def test_a_sparse_maximum_is_never_made_dense(monkeypatch):
    rng = np.random.default_rng(0)
    X = tagged(rng, 2000, 1000, 5)
    y = X @ rng.integers(0, 1000, 1000)
    assert within(np.inf, Problem(X, y, 71, 71, loss="max")).loss == 0
    monkeypatch.setattr(minimax, "MOST_CELLS", 1000)
    assert minimax.least_maximum(Problem(X, y, 71, 71, loss="max"), Watch(None)).loss == 1


def test_a_leaf_is_solved_at_a_long_precision_without_following_its_digits():
    table = np.random.default_rng(0).integers(0, 1000, (60, 4))
    with patch.object(exact_fit, "child_node", side_effect=AssertionError):
        model = PadicLinearRegression(3, precision=10_000, time_limit=None).fit(table[:, 1:], table[:, 0])
    assert model.optimal_
    assert model.loss_ == PadicLinearRegression(3, integral=True).fit(table[:, 1:], table[:, 0]).loss_


@pytest.mark.parametrize(("solver", "loss"), [("enumerate", "sum"), ("auto", "max")])
def test_a_wide_elimination_stops_when_its_work_is_done(solver, loss):
    table = np.random.default_rng(0).integers(0, 1000, (400, 301))
    watch = Watch(None).part(2e8)
    found = solve(Problem(table[:, 1:], table[:, 0], 3, 3, loss=loss), Settings(solver), watch)
    assert not found.optimal
    assert 2e8 < watch.work < 1e9


def test_weights_with_too_many_denominators_are_refused():
    weights = [Fraction(1, 10**6 + k) for k in range(50_000)]
    with pytest.raises(ValueError, match="common denominator the weights take more than the limit"):
        PadicLinearRegression().fit(np.arange(50_000)[:, None], np.arange(50_000), weights)


def penalised(X, y, integral=False, form=np.asarray):
    design = form(np.column_stack([X, np.ones(len(X), int)]))
    return pose(design, y, None, LinearOptions(loss="count", alpha=1), X.shape[1], integral)


@pytest.mark.parametrize(("form", "scale"), [(np.asarray, 1), (csr_array, 1), (np.asarray, Fraction(1, 100))])
def test_a_few_terms_among_many_columns_take_little_work_and_claim_no_proof(form, scale):
    rng = np.random.default_rng(0)
    X, planted = rng.integers(0, 1000, (60, 200)), np.zeros(201, int)
    planted[[5, 77, 140, 200]] = 3, -7, 2, 11
    y = X @ planted[:-1] + 11 + (np.arange(60) % 20 == 1) * rng.integers(5, 900, 60)
    problem = penalised(X * scale, y * scale, form=form)
    found = solve(problem, Settings(time_limit=1000), watch := Watch(1000))
    assert found.coef == (*planted[:-1], 11 * scale)
    assert found.loss == 6
    assert not found.certificate.settled
    assert watch.work < 5e8


@pytest.mark.parametrize("seed", range(8))
def test_the_search_for_a_few_terms_agrees_with_enumeration(seed, monkeypatch):
    for name in ("ENUMERATE_BELOW", "FALL_BACK_BELOW", "NARROW"):
        monkeypatch.setattr(dispatch, name, 0)
    X = np.random.default_rng(seed).integers(1, 9, (4, 4))
    y = 2 * X[:, 1] + (np.arange(4) < seed % 3)
    problem = penalised(X, y, integral=seed % 2 == 0)
    assert dispatch._methods(problem, Settings()) == [dispatch._by_few_terms]
    found = solve(problem, Settings())
    assert found.lower_bound == found.loss == optima(problem)[0]
