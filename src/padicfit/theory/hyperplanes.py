"""Theorems 1 and 7: optimal models pass through rows, and at large primes through the most rows."""

import math
from heapq import nlargest

from padicfit.arithmetic.arrays import Array, all_whole, exact_array
from padicfit.arithmetic.exact import Exact, exact_option, prime_above
from padicfit.base.coefficients import split_intercept
from padicfit.base.inputs import training_matrix
from padicfit.limits import MAX_PRIME_BITS
from padicfit.linear.fit import LinearOptions, linear_problem
from padicfit.solver.local import descent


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
    found = descent.descend(problem, [*start.tolist(), constant][: problem.width])
    return split_intercept(found, start.shape)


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
    rows = descent.whole_rows(problem.design, problem.target)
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
