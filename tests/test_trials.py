"""Proofs by random trials: the misses are counted, as a statistician would count them."""

import math
import random
from dataclasses import replace
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kernel_forms import kernels
from oracle import loss_of, nasty_problem
from scipy.stats import binom

from padicfit import MahlerRegression, PadicLinearRegression
from padicfit.arithmetic.arrays import exact_array
from padicfit.arithmetic.modular import field_of
from padicfit.solver.counting import most_rows
from padicfit.solver.digits import fit, subtrees
from padicfit.solver.digits.decoders import trials
from padicfit.solver.digits.decoders.code import Code, row_classes
from padicfit.solver.digits.decoders.trials import Evidence, RowPool, Trial
from padicfit.solver.digits.kernels.trials import run_trials
from padicfit.solver.digits.schedule import Schedule, Task
from padicfit.solver.digits.system import System, system_of
from padicfit.solver.dispatch import solve
from padicfit.solver.problem import Problem, Settings
from padicfit.solver.runtime.watch import Watch
from padicfit.solver.runtime.workers import Workers


def code_of(design, target, weights, p):
    equations = np.ascontiguousarray(np.vstack([design.T, -target]) % p)
    return Code(equations, row_classes(equations[:-1]), weights, field_of(p))


def design_of(kind, rng, p, rows, width):
    design = rng.integers(0, p, (rows, width))
    if kind == "dependent":  # A third of the rows lie in a plane.
        design[::3] = design[::3, :2] @ design[[1, 2]] % p
    if kind == "dummies":
        design[:, :2] = rng.random((rows, 2)) < [0.2, 0.3]
    return design


def weights_of(kind, rng, rows):
    return rng.choice([1, 2, 3000], rows, p=[0.3, 0.3, 0.4]) if kind == "weights" else np.ones(rows, int)


@pytest.mark.parametrize(("p", "narrow_from"), [(2, 0), (2, 99), (3, 0), (3, 99), (5, 0)])
def test_a_searched_trial_finds_every_point_with_few_wrong_rows(p, narrow_from, monkeypatch):
    monkeypatch.setattr(trials, "NARROW_FROM", narrow_from)
    monkeypatch.setattr("padicfit.solver.digits.kernels.trials.MOST_POINTS", 10**4)
    for seed in range(40):
        rng, k = np.random.default_rng(seed), 5 if p == 2 else 3
        design = rng.integers(0, p, (k + seed % 3, k)) * (rng.random((k + seed % 3, k)) < 0.7)
        rows = np.column_stack([design, rng.integers(0, p, len(design))])
        dtype = trials._narrow_type(p, k) or np.int64
        tickets, centre = np.arange(len(rows), dtype=np.int32), np.append(np.zeros(k, int), 1)
        pool = RowPool(np.vstack([rows, 0 * rows[0]]).astype(dtype), tickets, centre, field_of(p))
        trial = Trial(p, k, len(rows), 128, 1)
        outcome = trial._run(1, seed, pool)
        points = np.array([(*point, 1) for point in product(range(p), repeat=k)])
        wanted = points[np.count_nonzero(points @ rows.T % p, axis=1) <= trial.errors]
        assert not outcome.unsearched
        assert set(map(tuple, wanted.tolist())) <= set(
            map(tuple, [*outcome.points.tolist(), centre.tolist()])
        )


@pytest.mark.parametrize(
    ("kind", "p", "width", "wrong"),
    [
        ("plain", 2, 24, 0.28),
        ("plain", 7, 20, 0.28),
        ("plain", 409, 6, 0.65),
        ("weights", 11, 8, 0.5),
        ("dependent", 5, 8, 0.5),
        ("dependent", 2**31 + 11, 6, 0.5),
        ("dummies", 7, 9, 0.45),
    ],
)
def test_a_rival_at_the_edge_of_the_budget_is_missed_no_more_often_than_stated(kind, p, width, wrong):
    rng, rows, runs, chance = np.random.default_rng(width), 600, 400, 0.3
    design, rival = design_of(kind, rng, min(p, 2**15), rows, width), rng.integers(1, p, width)
    errors = rng.integers(1, p, rows) * (rng.random(rows) < wrong)
    code = code_of(design, design @ rival + errors, weights_of(kind, rng, rows), p)
    allowed, workers, misses = code.candidate(np.append(rival, 1)[None]).wrong, Workers(1, Watch(None)), 0
    for _ in range(runs):
        proof, found = Evidence(chance, 2), []  # The first attempt has half of this share.
        while 0 < proof.cost(code, allowed) < math.inf and rival.tolist() not in found:
            found += [
                c.vectors[0, :-1].tolist()
                for batch in proof.batches(code, allowed, None, rng, workers)
                for c in batch
            ]
        misses += proof.is_complete and rival.tolist() not in found
    assert misses <= binom.isf(1e-4, runs, chance)
    assert misses > 0 or p > 2**31  # The test can see a miss.


def force_trials(monkeypatch):
    """Neither guess nor list wherever trials can do the job."""

    def next_task(schedule, visit, code, allowed, listing):
        evidence = visit.frame.evidence
        cost = evidence.cost(code, allowed)
        return Task.ABANDON if evidence.is_complete else Task.TRIALS if cost < 1e8 else Task.LIST, 0

    monkeypatch.setattr(Schedule, "_next_task", next_task)
    monkeypatch.setattr(Schedule, "_quick_guess", lambda self, code, allowed, best: best)
    monkeypatch.setattr(subtrees, "LARGEST_PRIME", 0)
    monkeypatch.setattr(fit, "tighten", lambda tree: None)


@pytest.mark.parametrize(
    "kind", ["plain", "dependent", "dummies", "weights", "fractions", "denominator", "count"]
)
def test_a_fit_misses_a_slightly_better_model_no_more_often_than_it_says(kind, monkeypatch):
    force_trials(monkeypatch)
    rng, p, rows, width, runs = np.random.default_rng(5), 101, 200, 6, 60
    design = design_of(kind, rng, p, rows, width).astype(object)
    first, rival = rng.integers(-99, 99, (2, width)).astype(object)
    weights, obeying_first, base = (
        weights_of(kind, rng, rows),
        99,
        p,
    )  # The search starts from the first rows.
    if kind == "dummies":
        design[:2, :2] = np.eye(2, dtype=int)
    if kind == "weights":
        weights[100:] = weights[:100]
    if kind == "fractions":
        design, rival = design * [Fraction(1, 3), Fraction(1, p), 1, 1, 1, 1], rival * Fraction(2, 7)
        first[1], rival[1] = first[1] * p, rival[1] * p
    if kind == "denominator":  # The rival pays 3/2 for each of the first 40 rows.
        design[40:, 0] *= p
        rival[0], obeying_first, base = Fraction(1, p), 88, Fraction(3, 2)
    target = np.where(np.arange(rows) < obeying_first, design @ first, design @ rival)
    loss, solver = ("count", most_rows) if kind == "count" else ("sum", fit.search_digits)
    problem = Problem(exact_array(design), exact_array(target), p, base, exact_array(weights), loss)
    better = loss_of(problem, rival)
    assert better < loss_of(problem, first)
    fits = [solver(problem, Settings(seed=seed, miss_probability=0.9), Watch(None)) for seed in range(runs)]
    missed = [found.miss_probability for found in fits if found.loss > better]
    assert all(found.lower_bound <= better for found in fits)
    for chance in (0.05, 0.3, 0.9):
        assert sum(stated <= chance for stated in missed) <= binom.isf(1e-4, runs, chance / 2)


@settings(max_examples=20)
@given(
    st.integers(0, 2**32), st.sampled_from([2, 3, 7, 409, 2**61 - 1, 2**89 - 1]), st.booleans(), st.booleans()
)
def test_trials_reach_the_loss_that_listings_prove(seed, p, integral, counts):
    rng = random.Random(seed)
    problem = nasty_problem(
        rng, p, rng.randint(15, 30), rng.randint(1, 3), "count" if counts else "sum", integral and not counts
    )
    listed = solve(problem, Settings("digits"), Watch(None).part(3e8))
    with pytest.MonkeyPatch.context() as monkeypatch:
        force_trials(monkeypatch)
        found = solve(problem, Settings("digits"), Watch(None).part(3e8))
    assert found.lower_bound <= listed.loss
    assert listed.lower_bound <= found.loss == loss_of(problem, found.coef)
    assert found.loss <= listed.loss or not found.certificate.settled


def test_a_table_that_is_built_against_the_draws_changes_them(monkeypatch):
    """Log the rows that trials draw, and put a better formula wherever no draw would find it."""
    monkeypatch.setattr("padicfit.solver.runtime.watch.PATIENCE", 1e6)  # No listing repeats the proof.
    monkeypatch.setattr(Schedule, "_quick_guess", lambda self, code, allowed, best: best)
    rng, p, rows, width, draws = np.random.default_rng(1), 101, 1000, 13, []
    design, (first, better) = rng.integers(0, 10**6, (2 * rows, width)), rng.integers(1, p, (2, width))
    design = design[design @ (first - better) % p > 1][:rows]  # No row agrees with a formula by chance.
    obeys_first = np.arange(rows) < 450

    def fitted(obeys_better):
        target = np.where(obeys_first, design @ first, design @ better + ~obeys_better)
        return fit.search_digits(Problem(design, target, p, p, integral=True), Settings(), Watch(None))

    def logged(pool_rows, drawn, space, *others, **options):
        draws.extend(list(dict.fromkeys(line))[:width] for line in drawn[:, space.witnesses :].tolist())
        return run_trials(pool_rows, drawn, space, *others, **options)

    def forged():
        draws.clear()
        with monkeypatch.context() as patch:
            patch.setattr(trials, "run_trials", logged)
            assert fitted(np.zeros(rows, bool)).loss == 550
        dangerous = [draw for draw in draws if obeys_first[draw].sum() <= 1]
        obeys_better = ~obeys_first
        while found := [row for draw in dangerous if (~obeys_better[draw]).sum() <= 1 for row in draw]:
            obeys_better[(np.bincount(found, minlength=rows) * obeys_better).argmax()] = False
        assert obeys_better.sum() > 450
        return fitted(obeys_better), rows - obeys_better.sum()

    found, least = forged()
    assert found.loss <= least
    monkeypatch.setattr(System, "digest", lambda system, seed: seed)  # Without the hash the forgery works.
    found, least = forged()
    assert found.certificate.settled
    assert found.loss > least


def test_the_digest_covers_the_whole_problem_and_the_seed():
    table = np.arange(12).reshape(4, 3)
    problem = Problem(table[:, :2], table[:, 2], 3, 3)
    huge = exact_array([2, 5, 8, 11 + 10**5000])
    changes = [{}, {"p": 5}, {"base": 2}, {"loss": "count"}, {"integral": True}, {"precision": 9}]
    changes += [{"design": table[:, 1:]}, {"target": huge}, {"target": huge * 2}, {"weights": table[:, 1]}]
    digests = {
        system_of(replace(problem, **change)).digest(seed) for change in changes for seed in (0, 2**70)
    }
    assert len(digests) == 2 * len(changes)
    assert (
        system_of(replace(problem, design=np.asfortranarray(table[:, :2]).astype(object))).digest(0)
        in digests
    )


def outliers(seed, rows, width, share):
    rng = np.random.default_rng(seed)
    X, planted = rng.integers(0, 2**30, (rows, width)), rng.integers(-999, 999, width)
    return X, np.where(rng.random(rows) < share, rng.integers(0, 2**30, rows), X @ planted), planted


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{"p": 2}, {"p": 7}, {"p": 7, "precision": 5}, {"loss": "count"}])
def test_a_wide_fit_is_settled_without_a_warning(options, monkeypatch):
    monkeypatch.setattr("padicfit.solver.runtime.watch.PATIENCE", 1e8)
    X, y, planted = outliers(1, 1500, 36, 0.15)
    model = PadicLinearRegression(**options, time_limit=None).fit(X, y)
    assert not model.optimal_
    assert 0 < model.miss_probability_ <= 1e-9
    assert not ((model.coef_ - planted) % 7**5).any()


@pytest.mark.filterwarnings("error")
def test_a_mahler_fit_of_two_targets_is_settled(monkeypatch):
    monkeypatch.setattr("padicfit.solver.runtime.watch.PATIENCE", 1e8)
    rng = np.random.default_rng(2)
    x = rng.integers(0, 10007**2, (1200, 1))
    y = np.where(rng.random((1200, 2)) < 0.2, rng.integers(0, 10007**2, (1200, 2)), np.hstack([x**2, 3 * x]))
    model = MahlerRegression(10007, degree=26, precision=2, time_limit=None).fit(x, y)
    assert 0 < model.miss_probability_ <= 1e-9


def test_rare_columns_at_a_large_prime_get_no_figure(monkeypatch):
    """No draw of a few dozen rows sees them, so a rival could differ there unnoticed."""
    monkeypatch.setattr("padicfit.solver.runtime.watch.PATIENCE", 1e8)
    monkeypatch.setattr("padicfit.solver.runtime.watch.HORIZON", 1e9)
    X, y, planted = outliers(3, 2000, 20, 0.25)
    X = np.column_stack([X, np.arange(2000) % 400 == 0])
    found = solve(Problem(X, y, 1000003, 1000003, integral=True), Settings("digits", time_limit=None))
    assert found.coef == (*planted, 0)
    assert found.miss_probability == 1


@pytest.mark.parametrize("p", [2, 7])
def test_narrow_trials_find_the_same_points_in_both_forms(p):
    rng = np.random.default_rng(p)
    design, model = rng.integers(0, p, (300, trials.NARROW_FROM)), rng.integers(0, p, trials.NARROW_FROM)
    code = code_of(design, design @ model + (rng.random(300) < 0.05), np.ones(300, np.int64), p)
    found = []
    for form in ("plain", "compiled"):
        with kernels(form):
            workers = Workers(1, Watch(None))
            batches = Evidence(0.01, 1).batches(code, 40, None, np.random.default_rng(0), workers)
            found.append([c.vectors[0, :-1].tolist() for batch in batches for c in batch])
    assert found[0] == found[1] and model.tolist() in found[0]
