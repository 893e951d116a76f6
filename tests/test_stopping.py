"""Only the time limit reads the clock, and a fit that stops without a proof still has a useful bound."""

import os
import random
import subprocess
import sys
import time
from itertools import count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba.core.event import trigger_event
from oracle import loss_of, nasty_problem, optima
from sklearn.datasets import load_diabetes

from padicfit.solver.counting import most_rows
from padicfit.solver.digits import subtrees
from padicfit.solver.digits.fit import search_digits
from padicfit.solver.digits.tree import Tree
from padicfit.solver.dispatch import solve
from padicfit.solver.problem import Problem, Settings
from padicfit.solver.runtime import watch, workers
from padicfit.solver.runtime.watch import StoppedError, Watch


def table(p, rows, width, outliers=1.0, **options):
    rng = np.random.default_rng(rows + width)
    X = rng.integers(0, 2**20, (rows, width))
    y = np.where(rng.random(rows) < outliers, rng.integers(0, 2**20, rows), X @ rng.integers(-99, 99, width))
    return Problem(X, y, p, p, **options)


FITS = {
    "proven": (table(409, 40, 4), True),
    "proven with tables": (table(3, 300, 5), True),
    "settled by trials": (table(7, 1500, 24, 0.3), True),
    "out of reach": (table(409, 500, 14), False),
    "out of reach, counted": (table(2, 500, 14, loss="count"), False),
    "too long with tables": (table(2, 2000, 15), False),
}


@pytest.mark.parametrize("name", FITS)
def test_a_fit_that_the_limit_does_not_cut_is_the_same_on_any_machine(name, monkeypatch):
    problem, is_settled = FITS[name]
    monkeypatch.setattr(watch, "PATIENCE", 1e8)
    monkeypatch.setattr(watch, "HORIZON", 2e8 if "tables" in name else 1e10)
    monkeypatch.setattr(watch, "MOST_STRETCH", 1)
    usual = solve(problem, Settings("digits", time_limit=600))

    compiling, pose = [0], Tree.pose

    def compile_slowly(*arguments):
        with trigger_event("numba:compiler_lock"):
            compiling[0] += 10**5
        return pose(*arguments)

    monkeypatch.setattr(Tree, "pose", compile_slowly)
    monkeypatch.setattr(watch, "monotonic", lambda: 20 * time.monotonic() + compiling[0])
    monkeypatch.setattr(workers, "THREADS_FROM", 0)
    other = solve(problem, Settings("digits", time_limit=20 * 600, threads=3))
    assert usual.certificate.settled == is_settled
    assert (usual.coef, usual.certificate) == (other.coef, other.certificate)


def test_limits_of_up_to_twenty_minutes_give_a_search_the_same_reach():
    short, long, longer = Watch(1), Watch(1200), Watch(6000)
    assert (short.horizon, short.patience) == (long.horizon, long.patience)
    assert (longer.horizon, longer.patience) == (5 * long.horizon, 5 * long.patience)


def test_a_first_fit_proves_its_optimum_with_an_empty_cache(tmp_path):
    script = """
import numpy as np
import padicfit.solver.digits.fit
from padicfit.solver.dispatch import Problem, Settings, solve
table = np.random.default_rng(0).integers(0, 10**6, (40, 4))
print(solve(Problem(table[:, :3], table[:, 3], 409, 409), Settings("digits", time_limit=8)).optimal)
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=environment)
    assert done.stdout == "True\n", done.stderr


def test_solves_take_turns_until_each_ends_by_itself():
    needs, parts, whole = [1e6, 3e9, 1e10], [], Watch(None)
    for index, part in whole.turns(3):
        parts.append((index, part.allowed))
        part.spend(min(needs[index], part.allowed + 1))
    assert [index for index, _ in parts] == [0, 1, 2, 1, 2, 1, 2]
    assert parts[-1][1] == float("inf")
    assert whole.work > sum(needs)
    assert [index for index, _ in Watch(0).turns(3)] == [0, 1, 2]


@settings(max_examples=60)
@given(
    st.integers(0, 2**32),
    st.sampled_from([2, 3, 37, 409]),
    st.sampled_from(["sum", "count"]),
    st.integers(1, 25),
)
def test_the_bounds_that_follow_a_stop_are_true(seed, p, loss, checks):
    rng, calls, check = random.Random(seed), count(), Watch.check
    problem = nasty_problem(
        rng, p, rng.randint(6, 12), rng.randint(1, 3), loss, loss == "sum" and seed % 3 == 0
    )

    def stop_once(self, work=0):
        if self.work and next(calls) == checks:
            raise StoppedError
        check(self, work)

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(Watch, "check", stop_once)
        monkeypatch.setattr(subtrees, "LARGEST_PRIME", 31 if seed % 2 else 0)
        found = (most_rows if loss == "count" else search_digits)(problem, Settings(), Watch(None))
    assert found.lower_bound <= optima(problem)[0] <= found.loss == loss_of(problem, found.coef)


def test_a_counted_fit_of_real_data_that_is_cut_short_has_a_useful_bound():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    design = np.column_stack([np.rint(X[:, :5]), np.ones(len(y))]).astype(int)
    found = solve(Problem(design, y.astype(int), 2, 2, loss="count"), Settings(), Watch(None).part(1e9))
    assert not found.optimal
    assert found.lower_bound > found.loss / 2


@pytest.mark.parametrize("problem", [table(2, 1000, 15), table(7, 1000, 30), table(409, 300, 8)])
def test_a_summed_fit_of_noise_that_is_cut_short_has_a_useful_bound(problem):
    found = solve(problem, Settings(), Watch(None).part(5e8))
    assert not found.optimal
    assert found.lower_bound > 20
