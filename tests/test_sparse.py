from dataclasses import replace
from fractions import Fraction
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from residue_problems import all_losses, plain_loss, residue_problems
from scipy.sparse import block_diag, csr_array

from padicfit import PadicLinearRegression
from padicfit.arithmetic.arrays import exact_array, exact_product
from padicfit.solver.dispatch import solve
from padicfit.solver.problem import Problem, Settings
from padicfit.solver.runtime.watch import Watch
from padicfit.solver.sparse import fit as sparse
from padicfit.solver.starts import cheap_start

pytestmark = pytest.mark.filterwarnings("ignore:the fit is not proven")


def solve_sparse(problem, settings):
    watch = Watch(settings.time_limit)
    return sparse.solve_sparse(problem, settings, watch, lambda: cheap_start(problem, settings, watch, solve))


def tags(columns, rows, ones, seed=0, largest=1):
    """Return a design with so many entries in each row, planted coefficients, and their sums."""
    rng = np.random.default_rng(seed)
    places = np.array([rng.choice(columns, ones, replace=False) for _ in range(rows)]).ravel()
    entries = rng.integers(1, largest + 1, rows * ones)
    design = csr_array((entries, (np.arange(rows * ones) // ones, places)), shape=(rows, columns))
    planted = rng.integers(-(10**12), 10**12, columns)
    return design, planted, design @ planted


@pytest.fixture
def never_dense(monkeypatch):
    toarray = csr_array.toarray

    def only_small(matrix, *arguments, **options):
        assert np.prod(matrix.shape) < 10**5, "the design was made dense"
        return toarray(matrix, *arguments, **options)

    monkeypatch.setattr(csr_array, "toarray", only_small)


def check_against(problem, least):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sparse, "_PATIENCE", 4)
        found = solve_sparse(replace(problem, design=csr_array(problem.design)), Settings())
    assert found.lower_bound <= least <= found.loss == plain_loss(problem, found.coef)
    assert found.loss == 0 or least > 0
    assert all(type(c) in (int, Fraction) for c in found.coef)
    assert not problem.is_integral or all(c.denominator % problem.p for c in found.coef)


@settings(max_examples=150)
@given(residue_problems(3, ("sum", "count")))
def test_bounds_enclose_the_optimum_modulo_a_power(problem):
    check_against(problem, min(all_losses(problem).values()))


@settings(max_examples=150)
@given(st.data(), st.sampled_from([2, 3, 2**89 - 1]), st.booleans(), st.sampled_from(["sum", "count"]))
def test_bounds_enclose_the_exact_optimum(data, p, integral, loss):
    entry = st.sampled_from([0, 0, 0, 1, 1, -1, 2, 3, 6, 2**62])
    design = data.draw(st.lists(st.tuples(entry, entry, entry), min_size=1, max_size=7))
    value = st.sampled_from([0, 1, 2, -3, 4, Fraction(1, 2), Fraction(2, 9), 6**40])
    target = exact_array([data.draw(value) for _ in design])
    problem = Problem(np.array(design), target, p, p, loss=loss, integral=integral)
    check_against(problem, solve(problem, Settings("enumerate")).loss)


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("p, precision", [(71, 7), (5, 7), (2, 62), (3, 45), (71, None), (2, None)])
def test_a_sum_of_tags_is_fitted_exactly(never_dense, p, precision, fit_intercept):
    X, _, y = tags(1000, 2000, 5)
    model = PadicLinearRegression(p, precision=precision, fit_intercept=fit_intercept).fit(
        X, y + 15 * fit_intercept
    )
    assert model.loss_ == 0 and model.optimal_ and model.score(X, y + 15 * fit_intercept) == 0


@pytest.mark.parametrize("rows, ones, largest", [(1500, 4, 1), (1500, 5, 9), (600, 5, 1), (1300, 2, 1)])
@pytest.mark.parametrize("precision", [20, None])
def test_hidden_and_free_directions_are_solved(never_dense, rows, ones, largest, precision):
    X, _, y = tags(900, rows, ones, largest=largest)
    assert (
        solve_sparse(Problem(X, y % 2**20 if precision else y, 2, 2, precision=precision), Settings()).loss
        == 0
    )


@pytest.mark.parametrize("scale", [Fraction(1, 7), Fraction(1, 3), 10**30])
def test_exact_coefficients_may_be_fractions_or_huge(scale):
    X, planted, _ = tags(200, 700, 4)
    planted = [int(c) % 1000 * scale for c in planted]
    assert list(solve_sparse(Problem(X, exact_product(X, planted), 3, 3), Settings()).coef) == planted


@pytest.mark.parametrize(
    "columns, rows, ones, wrong", [(600, 1200, 5, 2), (300, 5000, 3, 400), (400, 4000, 2, 800)]
)
def test_wrong_rows_are_left_out(never_dense, columns, rows, ones, wrong):
    X, planted, y = tags(columns, rows, ones)
    y[:wrong] = np.random.default_rng(1).integers(10**12, size=wrong)
    problem = Problem(X, y % 71**7, 71, 71, precision=7)
    found = solve_sparse(problem, Settings(time_limit=None))
    assert 0 < found.lower_bound <= found.loss <= problem.loss_of(planted.tolist())


@pytest.mark.parametrize(
    "options", [{}, {"integral": True}, {"loss": "count"}, {"precision": 50}, {"base": 10**400}]
)
def test_reworking_keeps_a_valid_model(options, monkeypatch):
    monkeypatch.setattr(sparse, "_PATIENCE", 3)
    X, _, y = tags(60, 500, 2, largest=4)
    y = exact_array(
        [v + Fraction(k, 3 if "precision" in options else 2) * (k % 9 == 0) for k, v in enumerate(y.tolist())]
    )
    weights = exact_array([[1, Fraction(1, 3), 2, 0][k % 4] for k in range(500)])
    problem = replace(Problem(X, y, 2, 2, weights), **options)
    problem = replace(problem, target=y % 2**50) if problem.precision else problem
    with patch.object(sparse._Search, "_rework", autospec=True, side_effect=sparse._Search._rework) as rework:
        found = solve_sparse(problem, Settings(time_limit=None))
    assert rework.called or found.optimal
    assert found.lower_bound <= found.loss == plain_loss(problem, found.coef)
    assert not problem.is_integral or all(c.denominator % 2 for c in found.coef)


def test_a_penalty_and_weights_do_not_hide_the_exact_fit(never_dense):
    X, _, y = tags(700, 2000, 5)
    weights, y[:100] = np.arange(2000) % 3 + 1, 0
    weights[:100] = 0
    model = PadicLinearRegression(71, precision=7, alpha="1/100").fit(X, y, weights)
    assert set(model.support_) >= set(range(100, 2000)) and model.lower_bound_ <= model.loss_ <= 7


def test_one_tag_a_row_is_a_vote_with_proof(never_dense):
    X, planted, y = tags(500, 10_000, 1)
    y[::10] += 1
    model = PadicLinearRegression(3).fit(X, y)
    assert model.optimal_ and model.loss_ == 1000
    assert (model.coef_ + model.intercept_).tolist() == planted.tolist()


def test_independent_components_take_turns():
    X = csr_array(block_diag([np.array([[1, 1, 0], [0, 1, 1], [1, 0, 1]])] * 700), dtype=np.int64)
    assert solve_sparse(Problem(X, X @ np.arange(2100) % 5**6, 5, 5, precision=6), Settings()).loss == 0


def test_a_hard_problem_stalls_or_runs_out_of_time_with_an_honest_bound(monkeypatch):
    X, _, y = tags(1000, 2000, 5)
    problem = Problem(X, np.random.default_rng(0).permutation(y) % 71**2, 71, 71, precision=2)
    hurried = solve_sparse(problem, Settings(time_limit=0))
    monkeypatch.setattr(sparse, "_PATIENCE", 3)
    stalled = solve_sparse(problem, Settings(time_limit=None))
    assert hurried.lower_bound <= stalled.lower_bound == 1 < stalled.loss < hurried.loss


def test_ctrl_c_keeps_the_best_so_far(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    X, _, y = tags(300, 3000, 2)
    y[:50] = 1
    monkeypatch.setattr(sparse.CoordinateSearch, "polish", interrupt)
    problem = Problem(X, y, 5, 5)
    found = solve(problem, Settings())
    assert found.interrupted and found.loss < problem.loss_of([0] * 300)
