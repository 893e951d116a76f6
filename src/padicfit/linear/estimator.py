"""The scikit-learn estimators of linear, polynomial and neighbour-wise models."""

from padicfit.base.estimator import CoefficientRegressor, Regressor, forwarded
from padicfit.linear.fit import LinearOptions, PolynomialFit, PolynomialOptions
from padicfit.linear.neighbours import NeighboursFit, NeighboursOptions


class PadicLinearRegression(LinearOptions, CoefficientRegressor):
    """The affine model of least p-adic loss, found exactly and with proof.

    Minimises ``sum_i w_i |y_i - x_i . coef - intercept|_p`` over Q_p. Inputs are integers, fractions,
    decimals or numerals of any size; a float that may have been rounded is refused.

    Parameters
    ----------
    p, fit_intercept, loss, base, alpha, integral, precision
    solver, time_limit, n_jobs, random_state, verbose, beta, scheduler

    Attributes
    ----------
    coef_ : object array of shape (n_features,)
    intercept_, loss_, lower_bound_, optimal_, miss_probability_, residual_valuations_, support_, rank_
    coef_precision_, intercept_precision_, loss_history_

    Examples
    --------
    >>> model = PadicLinearRegression(p=2).fit([[7], [3], [1], [7]], [6, 4, 3, 0])
    >>> model.equation(), model.loss_, model.optimal_
    ('y = 1/2*x0 + 5/2', Fraction(1, 2), True)
    """


class PadicPolynomialRegression(PolynomialOptions, CoefficientRegressor):
    """The polynomial of least p-adic loss, in one or several variables, found exactly and with proof.

    The monomials are computed exactly, however large they grow. scikit-learn's ``PolynomialFeatures``
    is no substitute, since it rounds them to floats.

    Parameters
    ----------
    p
    degree : int, default=2
        The largest total degree of a term.
    fit_intercept, loss, base, alpha, integral, precision
    solver, time_limit, n_jobs, random_state, verbose, beta, scheduler

    Attributes
    ----------
    coef_ : object array of shape (n_terms,)
        By rising degree: for two features, x0, x1, x0^2, x0*x1, x1^2 and so on. ``term_names()`` and
        ``term_powers()`` list them.
    intercept_, loss_, lower_bound_, optimal_, miss_probability_, residual_valuations_, support_, rank_
    coef_precision_, intercept_precision_, loss_history_

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3], [4], [5]], [1, 3, 11, 0, 45, 71]
    >>> model = PadicPolynomialRegression(p=7, degree=2).fit(X, y)
    >>> model.equation(), model.support_.tolist()
    ('y = 3*x0^2 - x0 + 1', [0, 1, 2, 4, 5])
    """

    term_powers = forwarded(PolynomialFit.term_powers)


class NeighboursRegression(NeighboursOptions, Regressor):
    """For each query, the affine model of least p-adic loss on the training rows nearest to it.

    The distance between two rows is the largest p-adic distance over the columns. Ties go to the row whose
    first column is nearest in the ordinary sense. Rows of weight zero are never taken. The options hold for
    each local fit, and ``predict`` warns if one is not proven optimal.

    Parameters
    ----------
    p
    n_neighbors : int, default=20
        If there are fewer rows, all are used.
    fit_intercept, loss, base, integral, time_limit

    Attributes
    ----------
    inputs_, targets_, weights_ : exact arrays
        The training rows.
    rows_ : array of int
        Those of them that have weight.

    Examples
    --------
    >>> X = [[x] for x in range(1, 21)]
    >>> collatz = [3 * x + 1 if x % 2 else x // 2 for [x] in X]
    >>> NeighboursRegression(p=2, n_neighbors=5).fit(X, collatz).predict([[27], [82]]).tolist()
    [82, 41]
    """

    neighbours = forwarded(NeighboursFit.neighbours)
    local_models = forwarded(NeighboursFit.local_models)
