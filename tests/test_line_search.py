import random
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from residue_problems import all_losses, plain_loss, residue_problems
from scipy.sparse import csr_array

from padicfit.arithmetic.arrays import exact_array
from padicfit.arithmetic.valuation import inverses, multiply_residues, residue_type
from padicfit.linalg.solution_set import solution_set
from padicfit.solver.local.line_search import CoordinateSearch, best_steps, image, residuals_of
from padicfit.solver.problem import Problem
from padicfit.solver.runtime.watch import Watch

NASTY = st.sampled_from([0, 0, 1, -1, 2, 3, 4, 12, Fraction(1, 2), Fraction(-5, 9), 2**70, 3**50 + 1])


def polish(problem, coef, time_limit=None):
    return CoordinateSearch(problem.sparse()).polish(coef, Watch(time_limit))


def search_line(problem, coef, direction):
    slopes = image(problem, direction)
    rows = np.arange(len(slopes))
    (step,) = best_steps(problem, rows, residuals_of(problem, coef), slopes, np.zeros_like(rows)).tolist()
    return problem.coefficients(c + u * step for c, u in zip(coef, direction, strict=True))


@pytest.mark.parametrize("p, digits", [(2, 62), (2, 63), (3, 19), (71, 7), (3, 35), (3, 39), (3, 40), (7, 1)])
def test_products_and_inverses_of_residues(p, digits):
    modulus, draw = p**digits, random.Random(0).randrange
    units = [modulus - 1, 1, *(x for x in (draw(modulus) for _ in range(500)) if x % p)]
    array = np.array(units, residue_type(modulus))
    assert multiply_residues(array, array[::-1], modulus).tolist() == [
        a * b % modulus for a, b in zip(units, units[::-1], strict=True)
    ]
    assert inverses(array, modulus).tolist() == [pow(a, -1, modulus) for a in units]


@given(residue_problems(3, ("sum", "count")), st.data())
def test_a_line_search_matches_trying_every_step(problem, data):
    modulus, width = problem.p**problem.precision, problem.design.shape[1]
    start, direction = (data.draw(st.tuples(*[st.integers(0, modulus - 1)] * width)) for _ in range(2))
    line = [
        tuple((c + t * u) % modulus for c, u in zip(start, direction, strict=True)) for t in range(modulus)
    ]
    found = search_line(problem, start, direction)
    assert found in line
    assert plain_loss(problem, found) == min(plain_loss(problem, coef) for coef in line)


@given(residue_problems(4, ("sum", "count")))
def test_no_single_coefficient_can_improve_a_polished_fit(problem):
    start = (1,) * problem.design.shape[1]
    found = polish(problem, start)
    assert plain_loss(problem, found) <= plain_loss(problem, start)
    for j in range(len(found)):
        values = range(problem.p**problem.precision)
        losses = [plain_loss(problem, (*found[:j], t, *found[j + 1 :])) for t in values]
        assert min(losses) == plain_loss(problem, found)


@given(st.lists(st.tuples(NASTY, NASTY), min_size=1, max_size=8), st.sampled_from([2, 3]), st.booleans())
def test_one_exact_coefficient_is_solved_outright(rows, p, integral):
    table = exact_array(rows)
    problem = Problem(table[:, :1], table[:, 1], p, p, integral=integral)
    roots = [0, *(Fraction(y) / a for a, y in rows if a)]
    least = min(plain_loss(problem, [t]) for t in roots if not integral or t.denominator % p)
    for (found,) in (search_line(problem, [start], [1]) for start in (5, 0, 1)):
        assert type(found) in (int, Fraction) and (not integral or found.denominator % p)
        assert plain_loss(problem, [found]) == least


def test_polishing_repairs_a_sparse_fit_and_stops_when_told():
    rng = np.random.default_rng(0)
    columns = np.array([rng.choice(200, 2, replace=False) for _ in range(3000)])
    design = csr_array((np.ones(6000, np.int64), (np.arange(6000) // 2, columns.ravel())))
    planted = rng.integers(1, 10**6, 200)
    start = tuple(np.where(rng.random(200) < 0.3, 0, planted).tolist())
    for precision in (None, 30):
        problem = Problem(design, design @ planted, 5, 5, precision=precision)
        assert polish(problem, start) == tuple(planted)
        assert polish(problem, start, time_limit=0) == start


@settings(max_examples=60)
@given(residue_problems(3))
def test_the_solution_set_holds_every_solution(problem):
    modulus = problem.p**problem.precision
    exact_fits = {state for state, loss in all_losses(replace(problem, weights=None)).items() if not loss}
    found = solution_set(problem.design, problem.target, problem.p, problem.precision)
    reached = {tuple(found.point.tolist())}
    for direction in found.kernel.T:
        reached = {tuple((c + t * direction) % modulus) for c in reached for t in range(modulus)}
    assert reached == exact_fits if exact_fits else plain_loss(replace(problem, weights=None), found.point)
