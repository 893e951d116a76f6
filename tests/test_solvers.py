"""Every solver path against plain enumeration."""

import random
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import loss_of, nasty_problem, optima

from padicfit import MahlerRegression
from padicfit.solver import counting, dispatch
from padicfit.solver.digits import fit, node, schedule, subtrees, tree
from padicfit.solver.digits.decoders import code, groups
from padicfit.solver.dispatch import all_optima, solve
from padicfit.solver.problem import InfinitelyManyError, Problem, Settings
from padicfit.solver.runtime import workers
from padicfit.solver.runtime.watch import Watch

SMALL_PRIMES = [2, 2, 3, 5, 7, 31]
LARGE_PRIMES = [409, 65537, 1000003, 2**61 - 1, 2**89 - 1]
# Hypothesis mixes the constants of the source into integers, so those would change with every edit.
seeds = st.binary(min_size=4, max_size=4).map(int.from_bytes)

# Small problems reach the paths of large ones when these are patched.
NO_SUBTREES = [(subtrees, "LARGEST_PRIME", 0), (groups, "TRIVIAL_COST", 0)]
PATHS = {
    "as chosen": [],
    "one-digit window": [(node, "window_digits", lambda system: 1)],
    "sampled start": [(fit, "SAMPLE_FROM", 3), (fit, "SAMPLE_ROWS", 3)],
    "one group": [*NO_SUBTREES, (groups, "_cost", lambda code, plan, share: plan.groups)],
    "many groups": [*NO_SUBTREES, (groups, "_cost", lambda code, plan, share: 1e4 / plan.groups)],
    "tables and guesses": [*NO_SUBTREES, (groups, "_cost", lambda *_: 2e6), (schedule, "QUICK_LISTING", 0)],
    "colliding hashes": [*NO_SUBTREES, (code, "_SCRAMBLE", 0)],
    "tiny jobs": [*NO_SUBTREES, (groups, "JOB_COST", 10), (tree, "MOST_CANDIDATES", 2)],
}


@pytest.fixture(params=PATHS)
def path(request, monkeypatch):
    for change in PATHS[request.param]:
        monkeypatch.setattr(*change)


def check(problem):
    least, models = optima(problem)
    solution = solve(problem, Settings("auto" if problem.loss == "max" else "digits", threads=2))
    assert solution.loss == solution.lower_bound == loss_of(problem, solution.coef) == least
    assert not problem.integral or all(c.denominator % problem.p for c in solution.coef)
    try:
        listed = list(islice(all_optima(problem, Settings(), solution), 2000))
    except InfinitelyManyError:
        rank = solve(problem, Settings("enumerate")).rank
        assert problem.integral or problem.loss == "max" or rank < problem.design.shape[1]
    else:
        assert sorted(listed) == sorted(models)


@settings(max_examples=60)
@given(seeds, st.sampled_from(SMALL_PRIMES * 2 + LARGE_PRIMES), st.booleans())
def test_summed_loss(path, seed, p, integral):
    rng = random.Random(seed)
    check(nasty_problem(rng, p, rng.randint(1, 10), rng.randint(1, 3), integral=integral))


@settings(max_examples=25)
@given(
    seeds,
    st.sampled_from([(2, 3, 2), (2, 2, 3), (3, 2, 2), (5, 3, 1)]),
    st.sampled_from(["sum", "max", "count"]),
)
def test_precision(path, seed, shape, loss):
    p, precision, width = shape
    rng = random.Random(seed)
    check(nasty_problem(rng, p, rng.randint(1, 14), width, loss, precision=precision))


@settings(max_examples=120)
@given(seeds, st.sampled_from(SMALL_PRIMES + LARGE_PRIMES), st.sampled_from(["max", "count"]))
def test_other_losses(seed, p, loss):
    rng = random.Random(seed)
    integral = loss == "max" and rng.random() < 0.5
    check(nasty_problem(rng, p, rng.randint(1, 10), rng.randint(1, 3), loss, integral))


@settings(max_examples=40)
@given(seeds, st.sampled_from([2, 3, 409]))
def test_count_over_the_p_adic_integers(seed, p):
    table = np.random.default_rng(seed).integers(-9, 10, (8, 3))
    check(Problem(table[:, :2], table[:, 2], p, p, loss="count", integral=True))


@settings(max_examples=100)
@given(seeds, st.sampled_from(SMALL_PRIMES), st.sampled_from(["sum", "max", "count"]), st.booleans())
def test_enumeration(seed, p, loss, integral):
    rng = random.Random(seed)
    problem = nasty_problem(rng, p, rng.randint(1, 8), rng.randint(1, 3), loss, integral)
    solution = solve(problem, Settings("enumerate"))
    assert solution.loss == solution.lower_bound == optima(problem)[0]


def noise(seed, p, rows, width, high=2**20):
    table = np.random.default_rng(seed).integers(0, high, (rows, width + 1))
    return Problem(table[:, :-1], table[:, -1], p, p)


@pytest.mark.parametrize(
    ("p", "rows", "width"), [(2, 15, 10), (2, 40, 3), (3, 14, 7), (5, 30, 3), (13, 60, 2)]
)
def test_larger_problems_match_enumeration(path, p, rows, width):
    problem = noise(p + rows, p, rows, width)
    solution = solve(problem, Settings("digits"))
    assert solution.loss == solution.lower_bound == enumerated(p, rows, width)


def enumerated(p, rows, width, known={}):  # noqa: B006
    if (p, rows, width) not in known:
        known[p, rows, width] = solve(noise(p + rows, p, rows, width), Settings("enumerate")).loss
    return known[p, rows, width]


@pytest.mark.parametrize(
    ("p", "rows", "width", "high"),
    [(2, 3000, 3, 2**30), (3, 2000, 3, 40), (7, 500, 3, 9), (17, 900, 2, 2**30)],
)
def test_subtrees_and_decoders_agree_on_many_rows(p, rows, width, high):
    problem = noise(rows, p, rows, width, high)
    swept = solve(problem, Settings())
    with patch.object(subtrees, "LARGEST_PRIME", 0):
        decoded = solve(problem, Settings())
    assert swept.optimal
    assert decoded.optimal
    assert swept.loss == decoded.loss == loss_of(problem, swept.coef)


@settings(max_examples=20)
@given(seeds)
def test_bounds_on_siblings_lose_no_optimum(seed):
    rng = np.random.default_rng(seed)
    problem = noise(
        seed, 2, int(rng.integers(20, 60)), int(rng.integers(4, 7)), int(rng.choice([4, 64, 2**20]))
    )
    problem.design[:, -1] **= rng.integers(2)  # Perhaps an intercept.
    weights = rng.integers(1, rng.choice([2, 9, 1500]), len(problem.target))
    problem = replace(problem, weights=weights, precision=[None, 2, 5][seed % 3], integral=True)
    swept = solve(problem, Settings("digits"))
    with patch.object(subtrees, "LARGEST_PRIME", 0):
        assert swept.lower_bound == swept.loss == solve(problem, Settings("digits")).lower_bound


@pytest.mark.parametrize(("p", "rows", "width"), [(2, 400, 12), (3, 300, 10), (101, 3000, 3), (409, 400, 4)])
def test_counted_work_stops_at_the_same_state_on_any_number_of_threads(p, rows, width):
    problem = noise(p, p, rows, width)
    solutions = [
        fit.search_digits(problem, Settings(threads=count), Watch(None).part(2e7)) for count in (1, 3)
    ]
    assert len({(solution.coef, solution.loss, solution.lower_bound) for solution in solutions}) == 1
    assert not solutions[0].optimal


@pytest.mark.parametrize("seed", range(12))
def test_ties_break_alike_on_any_number_of_threads(seed, monkeypatch):
    monkeypatch.setattr(workers, "THREADS_FROM", 0)
    monkeypatch.setattr(subtrees, "SHORTEST_TURN", 1e4)
    problem = noise(seed, [2, 3, 101][seed % 3], 40, 3, high=4 + seed)
    assert len({solve(problem, Settings("digits", threads=count)).coef for count in (1, 2, 5)}) == 1


@pytest.mark.parametrize(("p", "rows", "width"), [(2, 200, 5), (3, 30, 3), (409, 60, 3)])
@pytest.mark.parametrize("checks", [0, 1, 3, 10, 30, 100])
def test_a_search_cut_short_has_a_true_bound(p, rows, width, checks):
    problem = replace(noise(checks, p, rows, width), integral=checks % 2 == 1)
    least = solve(problem, Settings("digits")).loss
    clock = iter(range(10**9))
    with (
        patch("padicfit.solver.runtime.watch.monotonic", lambda: next(clock)),
        patch.object(subtrees, "SHORTEST_TURN", 1e4),
    ):
        solution = solve(problem, Settings("digits", time_limit=checks))
    assert solution.lower_bound <= least <= solution.loss == loss_of(problem, solution.coef)


def test_count_changes_a_prime_that_divides_a_denominator():
    prime = next(counting._at_large_primes(noise(0, 2, 1, 1))).p
    x = [[prime * k, 1] for k in range(1, 7)] + [[1, 1], [2, 1], [3, 1]]
    problem = Problem(np.array(x), np.array([1, 2, 3, 4, 5, 6, 9, 40, 17]), 2, 2, loss="count")
    check(problem)
    assert solve(problem, Settings("digits")).loss == 3


def test_an_optimum_may_have_a_residual_far_outside_the_integers():
    problem = Problem(np.array([[64]] * 65 + [[1]]), np.array([1] * 65 + [0]), 2, 2)
    assert solve(problem, Settings("digits")).loss == 64


def test_auto_falls_back_on_enumeration_where_rows_share_many_digits():
    rng = random.Random(1)
    table = np.array(
        [[rng.randint(1, 9) * 3 ** rng.choice([0, 1, 40, 70]) for _ in range(4)] for _ in range(22)], object
    )
    problem = Problem(table[:, :3], table[:, 3], 3, 3, loss="count", integral=True)
    solution = solve(problem, Settings())
    assert solution.optimal
    assert solution.loss == solve(problem, Settings("enumerate")).loss


@settings(max_examples=40)
@given(seeds, st.sampled_from([(2, 3, 2), (2, 4, 1), (3, 2, 2), (3, 3, 1)]), st.booleans())
def test_costs_that_are_foreseen_lose_no_optimum(path, seed, shape, is_weighted):
    p, precision, width = shape
    rng = np.random.default_rng(seed)
    design = rng.integers(0, p**precision, (5, width))[rng.integers(0, 5, 24)]
    weights = rng.integers(1, 9, 24) if is_weighted else None
    base = [p, Fraction(5, 4)][seed % 2]
    check(Problem(design, rng.integers(0, p**precision, 24), p, base, weights, precision=precision))


@pytest.mark.parametrize("degree", [40, 80])
def test_a_mahler_series_with_outliers_is_proven_outright(degree):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 3**9, (8000, 1))
    y = np.where(rng.random(8000) < 0.3, rng.integers(0, 3**8, 8000), 5 * x[:, 0] ** 3 + 1)
    assert MahlerRegression(3, degree=degree, precision=8, time_limit=None).fit(x, y).optimal_


def test_a_later_proof_brings_its_own_coefficients(monkeypatch):
    """Where a search stalls depends on the clock, so its tied model must not outlast a finished method's."""
    problem = Problem(np.array([[0, 1]] + [[1, 1]] * 4), np.array([0, 0, 1, 2, 3]), 2, 2)
    monkeypatch.setattr(dispatch, "ENUMERATE_BELOW", 0)
    for slope in range(4):
        stalled = problem.solution((slope, 0), 0)
        monkeypatch.setattr(dispatch, "_by_digits", lambda *_, stalled=stalled, **__: stalled)
        assert solve(problem, Settings()).coef == solve(problem, Settings("enumerate")).coef


@pytest.mark.parametrize(("p", "rows", "width", "heavy"), [(1009, 150, 8, 5), (1009, 300, 7, 3)])
def test_a_few_heavy_rows_make_a_proof_no_harder(p, rows, width, heavy):
    problem = noise(1, p, rows, width)
    problem.target[: rows * 2 // 3] = problem.design[: rows * 2 // 3].sum(axis=1)
    work = []
    for weight in 1, 1000:
        watch, weights = Watch(None), np.where(np.arange(rows) < heavy, weight, 1)
        solution = fit.search_digits(replace(problem, weights=weights), Settings(), watch)
        assert solution.optimal
        assert solution.coef == (1,) * width
        work.append(watch.work)
    assert work[1] < 2 * work[0]


@settings(max_examples=40)
@given(seeds, st.sampled_from(SMALL_PRIMES), st.booleans())
def test_a_constant_in_the_first_column(seed, p, integral):
    table = np.random.default_rng(seed).integers(-20, 20, (9, 4))
    table[:, 0] = 1
    check(Problem(table[:, :3], table[:, 3], p, p, integral=integral))
