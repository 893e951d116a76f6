"""The scikit-learn estimators of linear, polynomial and neighbour-wise models."""

from sklearn.utils import Tags

from padicfit.base.estimator import CoefficientRegressor, Regressor, forwarded
from padicfit.linear.fit import LinearOptions, PolynomialFit, PolynomialOptions
from padicfit.linear.neighbours import NeighboursFit, NeighboursOptions


class PadicLinearRegression(LinearOptions, CoefficientRegressor):
    """The affine model of least p-adic loss, found exactly and with proof.

    Minimises ``sum_i w_i |y_i - x_i . coef - intercept|_p`` over Q_p. Inputs are integers, fractions,
    decimals or numerals of any size; a float that may have been rounded is refused.

    Parameters
    ----------
    p : int, default=2
        The prime.
    fit_intercept : bool, default=True
    loss : {"sum", "max", "count"}, default="sum"
        The sum or the largest of the rows' costs, or the weight of the rows not fitted exactly.
    base : rational above 1, optional
        A residual of valuation v costs ``base**-v``. The default is p.
    alpha : rational, default=0
        Charges each coefficient, but not the intercept, as a residual of this weight.
    integral : bool, default=False
        Keep the coefficients and the intercept in Z_p.
    precision : int, optional
        Work modulo ``p**precision``. The data must lie in Z_p.
    solver : {"auto", "enumerate", "digits", "walk"}, default="auto"
        ``"digits"`` is refused with ``loss="max"``, and ``"walk"`` needs a precision.
    time_limit : float or None, default=60
        Seconds after which the best model so far is returned, unproven.
    n_jobs : int, optional
        Threads; -1 is every core. A fit that finishes does not depend on it.
    random_state : int, default=0
        Seeds the walk and the sampling of rows. It may decide between tied optima.
    verbose : bool, default=False
        Show a progress bar on standard error.
    beta : optional
        The schedule of ``solver="walk"``.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers share a hard search.

    Attributes
    ----------
    coef_ : object array of shape (n_features,)
    intercept_ : int or Fraction
    loss_ : Fraction
        The objective on the training rows, with the penalty.
    lower_bound_ : Fraction
        ``lower_bound_ <= optimum <= loss_``.
    optimal_ : bool
        Whether the loss is least for certain.
    miss_probability_ : float
        A bound on the chance that a better model exists and that the solver's random draws missed it:
        0 when the fit is proven, and 1 when nothing is known. Above 1e-9, ``fit`` warns.
    residual_valuations_ : object array of shape (n_samples,)
        The valuation of each training row's residual, which is ``math.inf`` where it is fitted exactly.
    coef_precision_ : int array of shape (n_features,)
        With a ``precision``, how many digits of each coefficient the rows fix.
    intercept_precision_ : int
    support_ : array of int
        The rows that are fitted exactly.
    rank_ : int or None
        The rank of the design, intercept included, where the solver found it.

    Examples
    --------
    >>> model = PadicLinearRegression(p=2).fit([[7], [3], [1], [7]], [6, 4, 3, 0])
    >>> model.equation(), model.loss_, model.optimal_
    ('y = 1/2*x0 + 5/2', Fraction(1, 2), True)
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class PadicPolynomialRegression(PolynomialOptions, CoefficientRegressor):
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
    loss_, lower_bound_, optimal_, miss_probability_, residual_valuations_, support_, rank_
        As in ``PadicLinearRegression``.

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

    neighbours = forwarded(NeighboursFit.neighbours)
    local_models = forwarded(NeighboursFit.local_models)
