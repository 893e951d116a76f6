"""Theorem 1's step, onto further rows."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from theory_cases import numbers, primes, rank, residuals, size, tables

from padicfit.arithmetic.arrays import exact_array
from padicfit.arithmetic.valuation import INFINITE
from padicfit.solver.problem import Problem
from padicfit.theory.hyperplanes import _descended as descend


def posed(design, y, p, weights=None):
    weights = None if weights is None else exact_array(weights)
    return Problem(exact_array(design), exact_array(y), p, p, weights)


@settings(max_examples=250)
@given(st.data(), primes)
def test_reaches_independent_rows_and_worsens_none(data, p):
    design, y = data.draw(tables(numbers(p), features=4))
    weights = [data.draw(st.sampled_from([1, 1, 5, "1/3", 0])) for _ in y]
    start = exact_array([data.draw(numbers(p)) for _ in design[0]]).tolist()
    problem = posed(design, y, p, weights)
    found = descend(problem, start)
    live = [i for i, weight in enumerate(weights) if weight]
    before, after = residuals(design, y, start), residuals(design, y, found)
    assert all(size(after[i], p) <= size(before[i], p) for i in live)
    assert rank([design[i] for i in live if not after[i]]) == rank([design[i] for i in live])
    assert descend(problem, found) == found


@pytest.mark.parametrize("p", [2, 409])
def test_many_rows(p):
    rng = np.random.default_rng(0)
    design = rng.integers(2**32, size=(20_000, 4))
    design[:, 3] = design[:, 0] + design[:, 1]
    y = np.where(rng.random(20_000) < 0.3, 7, design @ [3, -5, 11, 0])
    for columns in (3, 4):
        problem, planted = posed(design[:, :columns], y, p), (3, -5, 11, 0)[:columns]
        assert descend(problem, planted) == planted
        near = [c + p**20 for c in planted]
        assert problem.loss_of(descend(problem, near)) == problem.loss_of(planted)
        assert (problem.residual_valuations(descend(problem, [1] * columns)) == INFINITE).sum() >= 3


def test_sparse_design():
    design, y = np.array([[1, 0], [0, 2], [3, 0], [0, 0]]), np.array([5, 1, 2, 9])
    assert descend(Problem(csr_array(design), y, 3, 3), [0, 0]) == descend(posed(design, y, 3), [0, 0])
