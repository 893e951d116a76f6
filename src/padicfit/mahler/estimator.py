"""p-adic polynomial regression in the Mahler basis (the Mahler paper, (12))."""

from padicfit.base.estimator import CoefficientRegressor
from padicfit.mahler.fit import MahlerOptions


class MahlerRegression(MahlerOptions, CoefficientRegressor):
    """The Mahler series ``sum_k w_k binom(z, k)`` of least p-adic loss, with every weight in Z_p.

    z takes the digits of a row's inputs in turn. Inputs and targets must lie in Z_p: integers of either
    sign, or fractions whose denominator is prime to p. Where the terms outnumber the distinct inputs and
    the loss is 0, the fit is the exact one with the least sum of the weights' norms.
    The loss and the time limit cover all targets.

    Parameters
    ----------
    p
    degree : int, list of int or "auto", default=8
        The paper's K. From a list, or from a ladder of degrees for ``"auto"``, the lowest degree with the
        least mean loss on a validation split is chosen, and then fitted on all rows.
    basis : {"interleaved", "tensor"}, default="interleaved"
        ``"tensor"`` takes the products of each input's own binomials, up to a total of ``degree``.
    validation_fraction : float, default=0.25
        The share of the rows that is held out to choose the degree.
    loss, base, alpha, precision, solver, time_limit, n_jobs, random_state, verbose, beta, scheduler

    Attributes
    ----------
    coef_ : object array of shape (n_terms,) or (n_targets, n_terms)
        The weights, in the order of ``term_names()``. ``intercept_`` is 0, since w_0 is the constant.
    degree_ : int
    loss_, lower_bound_, optimal_, miss_probability_, support_, coef_precision_, loss_history_
    sup_norm_ : Fraction, or object array of shape (n_targets,)
        The largest p-adic norm of a prediction for any input, which is the largest norm of a weight.
    norm_sum_ : Fraction
        The sum of the weights' norms.
    norm_bound_ : Fraction or None
        A proven bound on that sum among exact fits, where it was minimised. If they differ, ``fit`` warns.
    validation_losses_ : dict
        The mean validation loss of each degree tried. It is empty if one degree was given.

    Examples
    --------
    >>> X, y = [[x] for x in range(6)], [0, 1, 4, 9, 16, 100]
    >>> model = MahlerRegression(p=7, degree=2).fit(X, y)
    >>> model.equation(), model.loss_, model.optimal_
    ('y = C(x0,1) + 2*C(x0,2)', Fraction(1, 1), True)
    """
