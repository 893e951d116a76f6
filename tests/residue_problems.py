"""Small nasty problems modulo a prime power, and their losses by trying every state."""

from fractions import Fraction
from itertools import product

import numpy as np
from hypothesis import strategies as st

from padicfit.solver.problem import Problem


def plain_loss(problem, coef):
    """The loss by the definition, sharing no code with the solvers."""
    design = problem.design.toarray() if hasattr(problem.design, "toarray") else problem.design
    weights = [1] * len(design) if problem.weights is None else problem.weights.tolist()
    costs = []
    for row, y, weight in zip(design.tolist(), problem.target.tolist(), weights, strict=True):
        error, level = Fraction(y - sum(a * c for a, c in zip(row, coef, strict=True))), 0
        while error and error.numerator % problem.p == 0:
            error, level = error / problem.p, level + 1
        while error.denominator % problem.p == 0:
            error, level = error * problem.p, level - 1
        if error and (problem.precision is None or level < problem.precision):
            costs.append(weight * Fraction(1 if problem.loss == "count" else problem.base) ** -level)
    return max(costs, default=0) if problem.loss == "max" else sum(costs)


def all_losses(problem):
    states = product(range(problem.p**problem.precision), repeat=problem.design.shape[1])
    return {state: plain_loss(problem, state) for state in states}


@st.composite
def residue_problems(draw, most_columns=2, losses=("sum",)):
    p, precision = draw(st.sampled_from([(2, 1), (2, 3), (3, 2), (5, 1)]))
    rows, columns = draw(st.integers(1, 7)), draw(st.integers(1, most_columns))
    cell = st.one_of(st.integers(0, 1), st.integers(0, p**precision - 1))
    table = np.array(draw(st.lists(cell, min_size=rows * (columns + 1), max_size=rows * (columns + 1))))
    table = table.reshape(rows, columns + 1)
    shares = st.lists(st.sampled_from([0, 1, 2, Fraction(1, 3)]), min_size=rows, max_size=rows).filter(any)
    weights = draw(st.one_of(st.none(), shares.map(lambda values: np.array(values, dtype=object))))
    base, loss = draw(st.sampled_from([p, Fraction(3, 2)])), draw(st.sampled_from(losses))
    return Problem(table[:, :-1], table[:, -1], p, base, weights, loss, precision=precision)
