"""Theorems 1 and 7: optimal models pass through rows, and at large primes through the most rows."""

import math
from fractions import Fraction
from heapq import nlargest

import numpy as np

from padicfit.arithmetic import arrays
from padicfit.arithmetic.arrays import Array, exact_array
from padicfit.arithmetic.exact import Exact, check_prime, exact, exact_option, prime_above
from padicfit.arithmetic.valuation import INFINITE, valuations
from padicfit.base.coefficients import split_intercept
from padicfit.base.inputs import check_flag, check_weights, exact_target, training_matrix
from padicfit.limits import MAX_PRIME_BITS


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
    p = check_prime(p)
    rows, _ = _whole_rows(X, y, fit_intercept)
    weights = check_weights(sample_weight, len(rows))
    start = exact_array(coef, "coef")
    constant = exact_option("intercept", intercept)
    if start.shape != (rows.shape[1] - 1 - fit_intercept,):
        raise ValueError(f"coef must have shape ({rows.shape[1] - 1 - fit_intercept},), got {start.shape}")
    if constant and not fit_intercept:
        raise ValueError("intercept must be 0 with fit_intercept=False")
    model = [*start.tolist(), constant] if fit_intercept else start.tolist()
    return split_intercept(_descended(rows if weights is None else rows[weights != 0], model, p), start.shape)


def _descended(rows: Array, coef: list[Exact], p: int) -> list[Exact]:
    """Take the step of Theorem 1's proof, which moves a model onto one more row, for each column.

    Take a direction that leaves the fitted rows fitted and changes residual r_i at the rate u_i. Of the
    steps r_i / u_i, each of which fits one more row, take the p-adically shortest. Every residual then
    changes by no more than its own norm, so by the strong triangle inequality no norm grows. That holds row
    by row, so it serves any weights, base and loss.
    """

    def levels(vector: Array) -> Array:
        """Return the valuations of ``rows @ vector``, but for a common shift."""
        whole, _ = arrays.over_common_denominator(vector)
        return valuations(arrays.integer_product(rows, list(map(int, whole))), p)

    # These are the directions that are still open, and then the model.
    vectors = [*np.eye(len(coef), len(coef) + 1, dtype=object), np.array([*coef, -1], object)]
    while len(vectors) > 1:
        direction = vectors.pop(0)
        rates = levels(direction)
        moved = np.flatnonzero(rates != INFINITE)
        if len(moved):  # Otherwise this column depends on earlier ones.
            row = rows[moved[np.argmax((levels(vectors[-1]) - rates)[moved])]].astype(object)
            vectors = [vector - direction * Fraction(row @ vector, row @ direction) for vector in vectors]
    return list(map(exact, vectors[0][:-1]))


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
    rows, denominators = _whole_rows(X, y, fit_intercept)
    order = min(rows.shape)
    squares = [max(sum(nlargest(order, (x * x for x in column))), 1) for column in rows.T.tolist()]
    bound = max(math.isqrt(math.prod(nlargest(order, squares))), arrays.magnitude(denominators))
    if bound.bit_length() >= MAX_PRIME_BITS:
        raise ValueError(
            f"the bound has {bound.bit_length():,} bits, and p is limited to {MAX_PRIME_BITS:,}; "
            "loss='count' finds the same fits without such a prime"
        )
    return prime_above(bound)


def _whole_rows(X: object, y: object, fit_intercept: bool) -> tuple[Array, Array]:
    """Return the rows ``[x | 1 | y]`` as integers over a denominator each, which changes no hyperplane."""
    X, _ = training_matrix(X)
    ones = np.ones((len(X), int(check_flag("fit_intercept", fit_intercept))), np.int64)
    return arrays.over_row_denominators(np.column_stack([X, ones, exact_target(y, len(X))]))
