"""Polynomial regression under p-adic loss (the linear paper, Corollary 3)."""

from padicfit.base.estimator import Regressor
from padicfit.linear.polynomial import PolynomialModel


class PadicPolynomialRegression(PolynomialModel, Regressor):
    """The polynomial of least p-adic loss, in one or several variables, found exactly and with proof.

    The monomials are computed exactly, however large they grow. scikit-learn's ``PolynomialFeatures``
    is no substitute, since it rounds them to floats.

    Parameters
    ----------
    p : int, default=2
        The prime.
    degree : int, default=2
        The largest total degree of a term.
    fit_intercept, loss, base, alpha, integral, precision
        What is minimised, as in ``PadicLinearRegression``.
    solver, time_limit, n_jobs, random_state, verbose, beta, scheduler
        How it is sought, likewise.

    Attributes
    ----------
    coef_ : object array of shape (n_terms,)
        By rising degree: for two features, x0, x1, x0^2, x0*x1, x1^2 and so on. ``term_names()`` and
        ``term_powers()`` list them.
    intercept_ : int or Fraction
        The constant term.
    loss_, lower_bound_, optimal_, support_, rank_
        As in ``PadicLinearRegression``.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3], [4], [5]], [1, 3, 11, 0, 45, 71]
    >>> model = PadicPolynomialRegression(p=7, degree=2).fit(X, y)
    >>> model.equation(), model.support_.tolist()
    ('y = 3*x0^2 - x0 + 1', [0, 1, 2, 4, 5])
    """
