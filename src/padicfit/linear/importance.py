"""Feature importance: the least loss that a model can reach without each feature.

Optimal p-adic coefficients are often huge fractions whose size says nothing. The loss does.
"""

import numpy as np
from joblib import Parallel, delayed

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import digits_needed
from padicfit.base.coefficients import SearchOptions
from padicfit.base.inputs import Features, scaled_matrix
from padicfit.base.options import fit_model, thread_count
from padicfit.certificate import Certificate
from padicfit.cluster import parallel_jobs
from padicfit.errors import warn


def feature_importance(
    model: object,
    X: object,
    y: object,
    sample_weight: object = None,
    *,
    n_jobs: int | None = None,
    scheduler: str | None = None,
) -> dict[str, Certificate]:
    """Refit a model without each feature in turn. A feature matters if the loss rises above ``loss_``.

    Parameters
    ----------
    model : PadicLinearRegression, PadicPolynomialRegression or MahlerRegression
        Gives the options of every fit, the time limit included. It is left as it is, fitted or not.
        A polynomial loses every term in which the feature occurs.
    X, y, sample_weight
        The training rows, as for ``fit``.
    n_jobs : int, optional
        How many fits run at once, each on one thread. By default they run in turn, each with the
        model's own ``n_jobs``.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers share the fits.

    Returns
    -------
    dict
        For each feature's name, in column order, the best fit without it, with its ``loss``,
        ``lower_bound``, ``optimal`` and ``miss_probability``.

    Examples
    --------
    >>> from padicfit import PadicLinearRegression
    >>> X, y = [[0, 5], [1, 3], [2, 8], [3, 2]], [1, 3, 5, 7]
    >>> found = feature_importance(PadicLinearRegression(p=3), X, y)
    >>> found["x0"].loss, found["x1"].loss
    (Fraction(4, 3), Fraction(0, 1))
    """
    options = getattr(model, "options", model)
    if not isinstance(options, SearchOptions):
        name = type(model).__name__
        raise ValueError(f"feature importance needs a linear, polynomial or Mahler model, not {name}")
    fitted = getattr(getattr(model, "fit_", model), "features", Features(None))
    needed = None if options.kind == "mahler" else digits_needed(options)  # Binomials read every digit.
    inputs = scaled_matrix(fitted.select(X), needed, sparse=True).exact()
    features = fitted if fitted.count else Features.of(X, inputs.shape)
    features.check(inputs.shape)
    threads = thread_count(n_jobs)
    side_by_side = {"n_jobs": 1, "scheduler": None, "verbose": False} if threads > 1 or scheduler else {}
    options = options.checked(**side_by_side)
    jobs = (delayed(_fit_without)(options, inputs, y, sample_weight, j) for j in range(inputs.shape[1]))
    with parallel_jobs(scheduler):
        results = Parallel(threads if scheduler is None else -1, prefer="threads")(jobs)
    found = dict(zip(features.names, results, strict=True))
    if unproven := [name for name, certificate in found.items() if not certificate.settled]:
        warn(f"the losses without {unproven} are not proven least; see their lower bounds")
    return found


def _fit_without(options: SearchOptions, X: Array, y: object, weights: object, column: int) -> Certificate:
    rows, width = X.shape
    # A model needs one column, and a column of zeros carries nothing.
    rest = X[:, np.delete(np.arange(width), column)] if width > 1 else np.zeros((rows, 1), np.int64)
    fit = fit_model(options, rest, y, weights)
    if fit.interrupted:
        raise KeyboardInterrupt
    return fit.certificate
