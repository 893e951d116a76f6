"""Theorems 1 and 7: optimal models pass through rows, and at large primes through the most rows."""

import math
from heapq import nlargest

import numpy as np
from gmpy2 import gcd, mpz

from padicfit.arithmetic.arrays import Array, all_whole, exact_array, narrowed, objects, over_row_denominators
from padicfit.arithmetic.exact import Exact, exact_option, prime_above, ratio
from padicfit.arithmetic.valuation import INFINITE
from padicfit.base.coefficients import split_intercept
from padicfit.base.inputs import training_matrix
from padicfit.limits import MAX_PRIME_BITS
from padicfit.linalg.echelon import bareiss_step
from padicfit.linalg.residuals import residual_valuations
from padicfit.linear.fit import LinearOptions, linear_problem
from padicfit.solver.problem import Problem


def descend(
    X: object,
    y: object,
    coef: object,
    intercept: object = 0,
    *,
    p: int,
    fit_intercept: bool = True,
    sample_weight: object = None,
) -> tuple[Array, Exact]:
    """Move a model onto as many independent rows as the design's rank, at no greater loss (Theorem 1).

    No row's residual grows in norm, so the loss does not grow under any base, weights or ``loss``. The
    result need not be optimal. A model that already passes through such rows comes back unchanged.

    Parameters
    ----------
    X : array-like or frame of shape (n_samples, n_features)
    y : array-like of shape (n_samples,)
    coef : array-like of shape (n_features,)
    intercept : exact number, default=0
        These two are the model to start from.
    p, fit_intercept, sample_weight
        As for ``PadicLinearRegression``. Rows of weight zero are ignored.

    Returns
    -------
    coef : object array of shape (n_features,)
    intercept : int or Fraction

    Examples
    --------
    >>> descend([[0], [1], [2], [3], [4]], [0, 1, 2, 3, 4], [10], 27, p=3)
    (array([1], dtype=object), 0)
    """
    X = training_matrix(X, sparse=True)[0]
    problem = linear_problem(X, y, sample_weight, LinearOptions(p, fit_intercept=fit_intercept).checked())
    start, constant = exact_array(coef, "coef"), exact_option("intercept", intercept)
    if start.shape != X.shape[1:]:
        raise ValueError(f"coef must have shape ({X.shape[1]},), got {start.shape}")
    if constant and not fit_intercept:
        raise ValueError("intercept must be 0 with fit_intercept=False")
    return split_intercept(_descended(problem, [*start.tolist(), constant][: problem.width]), start.shape)


def _descended(problem: Problem, coef: list[Exact]) -> tuple[Exact, ...]:
    """Take the step of Theorem 1's proof, which moves a model onto one more row, for each column.

    Take a direction that leaves the fitted rows fitted and changes residual r_i at the rate u_i. Of the
    steps r_i / u_i, each of which fits one more row, take the p-adically shortest. Every residual then
    changes by no more than its own norm, so by the strong triangle inequality no norm grows. That holds row
    by row, so it serves any weights, base and loss.
    """
    p, width = problem.p, problem.design.shape[1]
    live = (problem if problem.weights is None else problem.on_rows(np.flatnonzero(problem.weights))).dense()
    rows = _whole_rows(live.design, live.target)

    def levels_of(vector: Array, chosen: Array) -> Array:
        """Return the valuations of the rows ``chosen`` at this vector, but for a common shift."""
        return residual_valuations(chosen[:, :-1], chosen[:, -1], [*map(int, vector // gcd(*vector))], p)

    model, previous = _whole_rows(objects(coef)[None], objects([1]))[0].astype(object) * mpz(1), mpz(1)
    levels = levels_of(model, rows)
    vectors = np.vstack([np.eye(width, width + 1, dtype=object), model])  # The directions still open.
    for _ in range(width):
        direction, vectors = vectors[0], vectors[1:]
        rates = levels_of(direction, rows)
        if not len(moved := np.flatnonzero(rates != INFINITE)):  # This column depends on earlier ones.
            continue
        pivot = moved[np.argmax(levels[moved] - rates[moved])]
        row = objects([*map(mpz, rows[pivot, :-1].tolist()), -mpz(rows.item(pivot, -1))])
        bareiss_step(vectors, vectors @ row, direction, direction @ row, previous)
        model, previous = vectors[-1].copy(), direction @ row
        if levels[pivot] != INFINITE:
            levels[levels != INFINITE] = levels_of(model, rows[levels != INFINITE])
    return tuple(ratio(c, model[-1]) for c in model[:-1])


def large_prime(X: object, y: object, *, fit_intercept: bool = True) -> int:
    """Return a prime q such that, at every p >= q, the optimal fits are those through the most rows.

    This is Theorem 7 with a bound. An optimal fit passes through rank-many independent rows, so by
    Cramer's rule each residual is a quotient of two minors of the table, once its rows are scaled to
    integers. A prime above every denominator, and above Hadamard's bound on the minors, divides neither,
    so every wrong row costs exactly 1. Smaller primes often serve too. With weights, read "the greatest
    weight" for "the most rows".

    Parameters
    ----------
    X : array-like or frame of shape (n_samples, n_features)
    y : array-like of shape (n_samples,)
    fit_intercept : bool, default=True

    Returns
    -------
    int
        The prime q.

    Examples
    --------
    >>> large_prime([[0], [1], [2], [3]], [0, 1, 2, 11])
    73
    """
    problem = linear_problem(
        training_matrix(X)[0], y, None, LinearOptions(fit_intercept=fit_intercept).checked()
    )
    rows = _whole_rows(problem.design, problem.target)
    order = min(rows.shape)
    squares = [max(sum(nlargest(order, (x * x for x in column))), 1) for column in rows.T.tolist()]
    bound = math.isqrt(math.prod(sorted(squares)[-order:]))
    for part in (problem.design, problem.target):
        if not all_whole(part):
            bound = max(bound, *(x.denominator for x in part.flat))
    if bound.bit_length() >= MAX_PRIME_BITS:
        raise ValueError(
            f"the bound has {bound.bit_length():,} bits, and p is limited to {MAX_PRIME_BITS:,}; "
            "loss='count' finds the same fits without such a prime"
        )
    return prime_above(bound)


def _whole_rows(design: Array, target: Array) -> Array:
    """Return the rows ``[a | y]``, each scaled to integers, which changes no hyperplane through them."""
    return narrowed(over_row_denominators(np.column_stack([design, target]))[0])
