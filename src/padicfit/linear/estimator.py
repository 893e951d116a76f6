"""Linear regression under p-adic loss (the linear paper, Problem A)."""

from padicfit.base.estimator import Regressor
from padicfit.linear.fit import LinearModel


class PadicLinearRegression(LinearModel, Regressor):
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
        Whether the loss is proven least. If not, ``fit`` warns.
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
