"""Theorem 1's step, onto further rows."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from theory_cases import numbers, primes, rank, residuals, size, tables

from padicfit import descend
from padicfit.arithmetic.arrays import exact_array
from padicfit.arithmetic.valuation import INFINITE
from padicfit.solver.problem import Problem


def descended(design, y, start, p, weights=None):
    return tuple(descend(design, y, start, p=p, fit_intercept=False, sample_weight=weights)[0])


@settings(max_examples=250)
@given(st.data(), primes)
def test_reaches_independent_rows_and_worsens_none(data, p):
    design, y = data.draw(tables(numbers(p), features=4))
    weights = [data.draw(st.sampled_from([1, 1, 5, "1/3", 0])) for _ in y]
    weights[0] = weights[0] if any(weights) else 1
    start = exact_array([data.draw(numbers(p)) for _ in design[0]]).tolist()
    found = descended(design, y, start, p, weights)
    live = [i for i, weight in enumerate(weights) if weight]
    before, after = residuals(design, y, start), residuals(design, y, found)
    assert all(size(after[i], p) <= size(before[i], p) for i in live)
    assert rank([design[i] for i in live if not after[i]]) == rank([design[i] for i in live])
    assert descended(design, y, found, p, weights) == found


@pytest.mark.parametrize("p", [2, 409])
def test_many_rows(p):
    rng = np.random.default_rng(0)
    design = rng.integers(2**32, size=(20_000, 4))
    design[:, 3] = design[:, 0] + design[:, 1]
    y = np.where(rng.random(20_000) < 0.3, 7, design @ [3, -5, 11, 0])
    for columns in (3, 4):
        X, planted = design[:, :columns], (3, -5, 11, 0)[:columns]
        problem = Problem(X, y, p, p)
        assert descended(X, y, planted, p) == planted
        near = [c + p**20 for c in planted]
        assert problem.loss_of(descended(X, y, near, p)) == problem.loss_of(planted)
        assert (problem.residual_valuations(descended(X, y, [1] * columns, p)) == INFINITE).sum() >= 3
