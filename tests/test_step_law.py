"""Formulas (17) to (19) of the Mahler paper, against sums over every step."""

import math
import random
from decimal import Decimal, localcontext
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import loss_of, nasty_problem
from scipy.sparse import csr_array

from padicfit import MahlerRegression, PadicLinearRegression, VanDerPutRegression
from padicfit.theory.step_law import step_law


def decimal(x):
    return Decimal(x.numerator) / x.denominator


def direct_sums(problem, w, beta):
    """L(w), N(w, beta) and the left side of (18), each as the paper writes it."""
    total = len(problem.target) if problem.weights is None else sum(problem.weights.tolist())
    steps, here = list(product(range(problem.modulus), repeat=len(w))), loss_of(problem, w) / total
    losses = [loss_of(problem, [a + b for a, b in zip(w, xi, strict=True)]) / total for xi in steps]
    with localcontext(prec=150, Emax=10**15, Emin=-(10**15)):
        masses = [(-Decimal(beta) * decimal(loss - here)).exp() / len(steps) for loss in losses]
        expected = sum(decimal(loss) * mass for loss, mass in zip(losses, masses, strict=True)) / sum(masses)
    return here, sum(masses), expected


@settings(max_examples=60)
@given(
    st.integers(0, 10**9),
    st.sampled_from([(2, 2, 2), (2, 4, 1), (3, 1, 3), (3, 2, 1), (5, 1, 2)]),
    st.sampled_from([0, 0.5, 3, 40]),
    st.sampled_from([np.asarray, csr_array]),
)
def test_the_formulas_match_direct_summation(seed, size, beta, form):
    rng, (p, precision, width) = random.Random(seed), size
    problem = nasty_problem(rng, p, rng.randint(1, 6), width, precision=precision)
    model = PadicLinearRegression(p, precision=precision, base=problem.base, fit_intercept=False)
    law = step_law(model, form(problem.design), problem.target, problem.weights)
    w = [rng.randrange(-50, 50) for _ in range(width)]
    here, partition, expected = direct_sums(problem, w, beta)
    assert law.mean_loss(w) == here and sum(law.measure.values()) == 1
    assert law.partition_function(w, beta) == pytest.approx(float(partition), rel=1e-11)
    assert law.expected_loss(beta) == pytest.approx(float(expected), rel=1e-11, abs=0)
    # The right side of (18).
    rise = law.partition_function(w, beta + 1e-6, log=True) - law.partition_function(w, beta, log=True)
    assert here - rise / 1e-6 == pytest.approx(float(expected), abs=1e-5)

    critical = law.critical_beta(w)
    assert (critical == math.inf) == (here == min(law.measure))
    if critical < 1e12:
        with localcontext(prec=150):
            assert direct_sums(problem, w, critical * 1.000001 + 1e-12)[2] < decimal(here)
            assert critical < 1e-6 or direct_sums(problem, w, critical * 0.999999)[2] > decimal(here)


@pytest.mark.filterwarnings("ignore:the fit is not proven")
def test_the_walk_follows_the_law_of_a_penalised_series():
    X, y = [[0, 1], [1, 1], [2, 0], [3, 5], [-1, "1/3"]], [1, 3, 0, 2, 7]
    model = MahlerRegression(2, degree=2, precision=3, alpha="1/2", solver="walk", beta=[9] * 2000).fit(X, y)
    law = step_law(model, X, y)
    assert set(model.loss_history_) <= set(law.measure)
    assert float(np.mean(model.loss_history_)) == pytest.approx(law.expected_loss(9), abs=0.01)
    assert law.mean_loss(model.coef_) == model.loss_ / Fraction(13, 2) == min(law.measure)
    assert law.partition_function([0, 0, 0], 10**9) == math.inf


@pytest.mark.parametrize(
    "model, y, message",
    [
        (MahlerRegression(3, degree=8, precision=10), [0, 1], r"3\*\*90 states"),
        (MahlerRegression(3, degree=1), [0, 1], "precision"),
        (MahlerRegression(3, degree="auto", precision=1), [0, 1], "one degree"),
        (MahlerRegression(3, degree=0, precision=1), [[0, 1], [1, 1]], "each target"),
        (PadicLinearRegression(3, precision=1, loss="max"), [0, 1], "loss='sum'"),
        (VanDerPutRegression(3), [0, 1], "Mahler model"),
    ],
)
def test_refusals(model, y, message):
    with pytest.raises(ValueError, match=message):
        step_law(model, [[0], [1]], y)
