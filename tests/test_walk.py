import math
import random
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from residue_problems import all_losses, plain_loss, residue_problems
from scipy.sparse import csr_array
from scipy.stats import chisquare

from padicfit.arithmetic.arrays import narrowed
from padicfit.mahler.basis import Basis
from padicfit.solver.dispatch import solve
from padicfit.solver.local import walk as walk_module
from padicfit.solver.problem import Problem, Settings
from padicfit.solver.runtime.watch import Watch

DESIGN = np.array([[1, 0], [1, 1], [2, 1], [0, 2], [3, 1]])
SMALL = Problem(DESIGN, np.array([1, 3, 0, 2, 2]), 2, 2, np.array([1, 2, 1, 1, 1]), precision=2)


def walk(problem, settings):
    return walk_module.walk(problem, settings, Watch(settings.time_limit))


@pytest.fixture
def along_lines(monkeypatch):
    monkeypatch.setattr(walk_module, "SMALL_SPACE", 0)


def exact_law(problem, beta):
    """The law (17) of the next state, with each state's mean loss."""
    total = len(problem.target) if problem.weights is None else sum(problem.weights.tolist())
    losses = {state: Fraction(loss) / total for state, loss in all_losses(problem).items()}
    masses = {state: math.exp(-beta * (loss - min(losses.values()))) for state, loss in losses.items()}
    return {state: mass / sum(masses.values()) for state, mass in masses.items()}, losses


def assert_follows(draws, law):
    counts = Counter(draws)
    assert set(counts) <= set(law)
    assert (
        chisquare([counts[key] for key in law], [share * len(draws) for share in law.values()]).pvalue > 1e-3
    )


def visited(problem, beta, steps, thinning=1):
    walker, states = walk_module._Walker(problem, 0, Watch(None)), []
    for _ in range(steps * thinning):
        walker.step(math.log(beta))
        states.append(tuple(walker.state))
    return states[thinning - 1 :: thinning]


def test_direct_draws_follow_the_exact_law():
    assert_follows(visited(SMALL, 4, 4000), exact_law(SMALL, 4)[0])


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_draws_along_lines_follow_the_exact_law(along_lines, form):
    states = visited(replace(SMALL, design=form(DESIGN)), 4, 400, thinning=2)
    assert_follows(states, exact_law(SMALL, 4)[0])


@pytest.mark.parametrize(
    "p, values, digits",
    [
        (3, [0, 9, 9, 4, 1], [3, 3, 2, 3, 1]),
        (2, [5], [3]),
        (2, [1, 9, 3, 1], [4, 4, 4, 1]),
        (5, [7, 2], [2, 2]),
    ],
)
def test_one_line_is_drawn_exactly(p, values, digits):
    precision, rng = max(digits) + (p == 2), random.Random(0)
    heat, weights = 1.5 * 0.6 ** np.arange(precision), np.linspace(1, 0.3, len(values))

    def energy(t):
        first_wrong = [
            next((j for j in range(e) if (t - c) % p ** (j + 1)), None)
            for c, e in zip(values, digits, strict=True)
        ]
        return sum(weight * heat[j] for weight, j in zip(weights, first_wrong, strict=True) if j is not None)

    masses = np.exp([-energy(t) for t in range(p**precision)])
    draws = [
        walk_module.draw_step(np.array(values), np.array(digits), weights, heat, p, rng) for _ in range(1500)
    ]
    assert_follows(draws, dict(enumerate(masses / masses.sum())))


@settings(max_examples=25)
@given(residue_problems())
def test_the_exact_mean_loss_falls_as_beta_rises(problem):
    laws = [exact_law(problem, beta) for beta in (0, 1, 3, 9)]
    means = [sum(law[state] * losses[state] for state in law) for law, losses in laws]
    if len(set(laws[0][1].values())) > 1:
        assert all(hotter > colder for hotter, colder in pairwise(means))
    found = walk(problem, Settings())
    assert found.optimal and plain_loss(problem, found.coef) == min(all_losses(problem).values())


@pytest.mark.parametrize("beta", [0, 3, 12])
def test_the_history_has_the_exact_mean(beta):
    law, losses = exact_law(SMALL, beta)
    history = walk(SMALL, Settings(beta=[beta] * 1500)).history
    assert len(history) == 1500 and set(history) <= set(losses.values())
    assert float(sum(history) / 1500) == pytest.approx(sum(law[s] * losses[s] for s in law), abs=0.02)


@pytest.mark.parametrize("p, degree, precision", [(3, 8, 5), (2, 3, 70)])
def test_the_default_schedule_finds_planted_weights(p, degree, precision):
    rng = random.Random(1)
    design = Basis(degree, p, precision).design(np.array([[rng.randrange(10**6)] for _ in range(150)]))
    planted = tuple(rng.randrange(p**precision) for _ in range(degree + 1))
    values = design.astype(object) @ np.array(planted, dtype=object) % p**precision
    values[::10] = 1
    found = walk(Problem(design, narrowed(values), p, p, precision=precision), Settings())
    assert found.coef == planted and found.lower_bound == 0 and not found.optimal
    assert min(found.history) * 150 == found.loss and found.history[0] > found.history[-1]


def test_the_seed_decides_the_walk(along_lines):
    histories = [walk(SMALL, Settings(seed=seed, beta=[1.0] * 20)).history for seed in (1, 1, 2)]
    assert histories[0] == histories[1] != histories[2]


def test_the_time_limit_and_ctrl_c_keep_the_best_state(along_lines, monkeypatch):
    assert walk(SMALL, Settings(time_limit=0)).history == []
    step = walk_module._Walker.step

    def interrupted(walker, log_beta):
        if walker.steps_taken == 5:
            raise KeyboardInterrupt
        step(walker, log_beta)

    monkeypatch.setattr(walk_module._Walker, "step", interrupted)
    found = solve(SMALL, Settings("walk", beta=30))
    assert found.interrupted and len(found.history) == 5 and found.loss <= min(found.history) * 6


@pytest.mark.parametrize("beta", [-1, math.inf, math.nan, [], [1, "hot"], [[1, 2]]])
def test_a_bad_schedule_is_refused(beta):
    with pytest.raises(ValueError, match="beta"):
        walk(SMALL, Settings(beta=beta))
