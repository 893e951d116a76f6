"""2-adic regression modulo 2**precision as a model for OR-Tools CP-SAT, which needs ``pip install ortools``.

Coefficients and residuals are written in bits, and each low digit of a row has its own congruence, so
that the solver can propagate from the lowest bits up, as the digit search does.
"""

import math
from fractions import Fraction

from ortools.sat.python import cp_model


def least_loss(design, target, precision, seconds):
    """Return the best loss that CP-SAT finds in this time, and its lower bound."""
    model, unit, costs = cp_model.CpModel(), 2 ** (precision - 1), []
    bits = [[model.new_bool_var("") for _ in range(precision)] for _ in design[0]]
    for row, y in zip(design, target, strict=True):
        divisible = [model.new_bool_var("") for _ in range(precision)]
        for level, is_divisible in enumerate(divisible):
            modulus = 2 ** (level + 1)
            terms = [
                (a << j) % modulus * bit for a, c in zip(row, bits, strict=True) for j, bit in enumerate(c)
            ]
            quotient = model.new_int_var(0, len(row) * (level + 1), "")
            model.add(sum(terms) == y % modulus + modulus * quotient).only_enforce_if(is_divisible)
            if level:
                model.add_implication(is_divisible, divisible[level - 1])
            # Each factor of 2 halves the cost, and the last one removes it.
            costs.append(-max(unit // modulus, 1) * is_divisible)
    model.minimize(unit * len(target) + sum(costs))
    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds = seconds
    solver.parameters.num_workers = 8  # Fewer would leave out some of its methods.
    assert solver.solve(model) in (cp_model.OPTIMAL, cp_model.FEASIBLE)
    return Fraction(round(solver.objective_value), unit), Fraction(
        math.ceil(solver.best_objective_bound - 1e-6), unit
    )
