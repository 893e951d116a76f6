"""Plain enumeration in Fractions that shares no code with the package, and nasty problems to put to it."""

from fractions import Fraction
from itertools import combinations, product

import numpy as np

from padicfit.arithmetic.arrays import exact_array
from padicfit.solver.problem import Problem


def level(x, p):
    x, found = Fraction(x), 0
    while x.numerator % p == 0:
        x, found = x / p, found + 1
    while x.denominator % p == 0:
        x, found = x * p, found - 1
    return found


def loss_of(problem, coef):
    weights = [1] * len(problem.target) if problem.weights is None else problem.weights.tolist()
    costs = [Fraction(0)]
    for row, y, weight in zip(problem.design.tolist(), problem.target.tolist(), weights, strict=True):
        residual = y - sum(a * c for a, c in zip(row, coef, strict=True))
        if problem.precision is not None:
            residual %= problem.p**problem.precision
        if residual:
            base = Fraction(1 if problem.loss == "count" else problem.base)
            costs.append(weight * base ** -level(residual, problem.p))
    return max(costs) if problem.loss == "max" else sum(costs)


def through(rows):
    rows = [[Fraction(x) for x in row] for row in rows]
    for j in range(len(rows)):
        rows[j:] = sorted(rows[j:], key=lambda row: row[j] == 0)
        if rows[j][j] == 0:
            return None
        pivot = [x / rows[j][j] for x in rows[j]]
        rows = [[x - row[j] * y for x, y in zip(row, pivot, strict=True)] for row in rows]
        rows[j] = pivot
    return tuple(row[-1] for row in rows)


def optima(problem):
    """The least loss, and the models that reach it through rows or with coefficients held at 0."""
    width, p = problem.design.shape[1], problem.p
    if problem.precision is not None:
        models = set(product(range(p**problem.precision), repeat=width))
    else:
        rows = [[*a, y] for a, y in zip(problem.design.tolist(), problem.target.tolist(), strict=True)]
        rows += np.eye(width, width + 1, dtype=int).tolist()
        models = {through(subset) for subset in combinations(rows, width)} - {None}
        models = {coef for coef in models if not problem.integral or all(c.denominator % p for c in coef)}
    losses = {coef: loss_of(problem, coef) for coef in models}
    least = min(losses.values())
    return least, {coef for coef, loss in losses.items() if loss == least}


def nasty_problem(rng, p, rows, width, loss="sum", integral=False, precision=None):
    """Ties, repeats, dependent columns, fractions, high powers of p, huge integers and skewed weights."""
    kinds = [
        lambda: rng.randint(-2, 2),
        lambda: rng.randint(-30, 30),
        lambda: rng.randint(-3, 3) * p ** rng.randint(0, 4) + rng.randint(0, 1),
        lambda: rng.randint(-9, 9) * p ** rng.choice([0, 1, 40, 70]),
        lambda: rng.getrandbits(rng.choice([31, 62, 63, 64, 130])) - 2**30,
        lambda: Fraction(
            rng.randint(-9, 9),
            rng.choice([1, 2, 3, 7] if precision is None else [1])
            * p ** (rng.randint(0, 2) * (precision is None)),
        ),
    ]
    usual = rng.choice(kinds)

    def number():
        return usual() if rng.random() < 0.9 else rng.choice(kinds)()

    design = [[number() for _ in range(width)] for _ in range(rows)]
    if rng.random() < 0.5:
        design = [[*row[:-1], 1] for row in design]
    if width > 1 and rng.random() < 0.25:
        factor, deep = number(), rng.choice([0, 0, p, p**30])
        design = [[row[-1] * factor + deep * rng.randint(0, 3), *row[1:]] for row in design]
    if rng.random() < 0.3:
        design = [rng.choice(design) for _ in design]
    planted, share = [number() for _ in range(width)], rng.choice([0, 0.5, 0.8, 1])
    depth = p ** rng.choice([0, 0, 1, 3])
    target = [
        sum(a * c for a, c in zip(row, planted, strict=True)) * (share > 0)
        + number() * depth * (rng.random() >= share)
        for row in design
    ]
    if precision is not None:
        design, target = (
            [[a % p**precision for a in row] for row in design],
            [y % p**precision for y in target],
        )
    choices = rng.choice([None, None, [0, 1, 2, 5], [1, Fraction(1, 3), 1000], [1, 2**33], [1, 3, 10**30]])
    weights = choices and exact_array([1, *(rng.choice(choices) for _ in range(rows - 1))])
    base = rng.choice([p, p, p, 2, Fraction(3, 2), Fraction(10**6 + 1, 10**6) + 1, 10**25])
    return Problem(exact_array(design), exact_array(target), p, base, weights, loss, integral, precision)
