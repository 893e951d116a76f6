"""The checker beside plain enumeration, on one seeded nasty problem."""

import random
from dataclasses import replace
from fractions import Fraction
from itertools import combinations, product
from types import SimpleNamespace

import numpy as np
from oracle import loss_of, nasty_problem, through

from padicfit import verify
from padicfit.linear.fit import LinearOptions


def claim(problem, coef, alpha):
    """A stand-in for a fit with these coefficients, so that the solver plays no part."""
    base = None if problem.loss == "count" else problem.base
    settings = {"loss": problem.loss, "integral": problem.integral, "precision": problem.precision}
    return SimpleNamespace(
        options=LinearOptions(problem.p, base=base, alpha=alpha, fit_intercept=False, **settings),
        kind="linear",
        coef_=np.array(coef, object),
        intercept_=0,
        loss_=loss_of(problem, coef),
        n_features_in_=problem.width,
        term_powers=lambda: [{j: 1} for j in range(problem.width)],
    )


def every_model(problem):
    """All residues, or else the models through rows and with coefficients held at 0."""
    if problem.precision is not None:
        return set(product(range(problem.modulus), repeat=problem.width))
    rows = np.column_stack([problem.design.astype(object), problem.target.astype(object)]).tolist()
    rows += np.eye(problem.width, problem.width + 1, dtype=int).tolist()
    models = {through(subset) for subset in combinations(rows, problem.width)} - {None}
    return {c for c in models if not problem.integral or all(x.denominator % problem.p for x in c)}


def check_small_problem(seed):
    """Assert that the best model is not refuted, nor the second best confirmed. Return the verdicts."""
    rng = random.Random(seed)
    loss, precision = rng.choice(["sum", "sum", "sum", "count"]), rng.choice([None, None, None, 1, 2])
    p = rng.choice([2, 3] if precision else [2, 2, 3, 5, 409, 2**61 - 1])
    rows, width = rng.randint(1, 9), rng.randint(1, 3)
    data = problem = nasty_problem(rng, p, rows, width, loss, rng.random() < 0.3, precision)
    if alpha := rng.choice([0, 0, 0, 1, Fraction(2, 7)]):
        problem = replace(
            data,
            design=np.vstack([data.design, np.eye(width, dtype=int)]),
            target=np.append(data.target, [0] * width),
            weights=np.array(
                [*([1] * rows if data.weights is None else data.weights.tolist()), *[alpha] * width], object
            ),
        )
    ranked = {loss_of(problem, coef): coef for coef in sorted(every_model(problem))}
    verdicts = []
    for rank, value in zip(("best", "second best"), sorted(ranked), strict=False):
        model = claim(problem, ranked[value], alpha)
        found = verify(model, data.design, data.target, data.weights, seed, time_limit=None)
        assert found.loss == value, seed
        assert found.verdict == ("confirmed" if rank == "best" else "refuted"), seed
        if found.better:
            assert found.better.loss == loss_of(problem, found.better.coef) < value, seed
            assert not problem.is_integral or all(c.denominator % p for c in found.better.coef), seed
        verdicts.append(f"{rank}: {found.verdict}")
    return verdicts
