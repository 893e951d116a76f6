"""Regression on p-adic neighbourhoods (the linear paper, section 7.2)."""

from padicfit.base.estimator import Regressor
from padicfit.linear.neighbours import NeighboursModel


class NeighboursRegression(NeighboursModel, Regressor):
    """For each query, the affine model of least p-adic loss on the training rows nearest to it.

    The distance between two rows is the largest p-adic distance over the columns. Ties go to the row whose
    first column is nearest in the ordinary sense. Rows of weight zero are never taken.

    Parameters
    ----------
    p : int, default=2
        The prime.
    n_neighbors : int, default=20
        If there are fewer rows, all are used.
    fit_intercept, loss, base, integral, time_limit
        As in ``PadicLinearRegression``, for each local fit. ``predict`` warns if one is not proven optimal.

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
