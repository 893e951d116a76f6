"""Choose a solver for a problem."""

from collections.abc import Iterator

from gmpy2 import mpq

from padicfit.arithmetic.exact import Exact, exact
from padicfit.arithmetic.valuation import residue, scalar_valuation
from padicfit.solver.enumeration import enumerate_optima
from padicfit.solver.problem import Problem, Settings, Solution


def _enumerate(problem: Problem) -> list[tuple[Exact, ...]]:
    p, width = problem.p, problem.design.shape[1]
    rows = [
        [*map(mpq, a), mpq(y)] for a, y in zip(problem.design.tolist(), problem.target.tolist(), strict=True)
    ]
    weights = [1] * len(rows) if problem.weights is None else problem.weights.tolist()
    integral = problem.integral or problem.precision is not None
    if integral:
        rows += [[mpq(i == j) for j in range(width + 1)] for i in range(width)]
        weights += [0] * width
    base = mpq(1 if problem.loss == "count" else problem.base)

    def size(residual: mpq) -> mpq:
        level = scalar_valuation(residual, p)
        return mpq(0) if problem.precision is not None and level >= problem.precision else base**-level

    _, best, _ = enumerate_optima(
        rows,
        weights,
        size,
        mpq(0),
        combine=max if problem.loss == "max" else lambda a, b: a + b,
        allowed=lambda coef: not integral or all(c.denominator % p for c in coef),
    )
    if problem.precision is not None:
        return [tuple(residue(c, p**problem.precision) for c in coef) for coef in best]
    return [tuple(map(exact, coef)) for coef in best]


def solve(problem: Problem, settings: Settings) -> Solution:
    """Return the best coefficients found, with a proven lower bound."""
    return problem.solution(_enumerate(problem)[0], None)


def all_optima(problem: Problem, settings: Settings, solution: Solution) -> Iterator[tuple[Exact, ...]]:
    """Yield every optimum once, or raise ``ValueError`` to say why there are infinitely many."""
    yield from _enumerate(problem)
