"""Feature importance: the least loss that a model can reach without each feature.

Optimal p-adic coefficients are often huge fractions whose size says nothing. The loss does.
"""

import warnings
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from padicfit.cluster import parallel_jobs
from padicfit.linear.fit import LinearModel, thread_count


class LossWithout(NamedTuple):
    """The best fit that leaves out one feature: ``lower_bound <= least loss <= loss``."""

    loss: Fraction
    lower_bound: Fraction
    optimal: bool


def feature_importance(
    model: LinearModel,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    n_jobs: int | None = None,
    scheduler: str | None = None,
) -> dict[str, LossWithout]:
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
        For each feature's name, in column order, its ``LossWithout(loss, lower_bound, optimal)``.

    Examples
    --------
    >>> X, y = [[0, 5], [1, 3], [2, 8], [3, 2]], [1, 3, 5, 7]
    >>> found = feature_importance(LinearModel(p=3), X, y)
    >>> found["x0"].loss, found["x1"].loss
    (Fraction(4, 3), Fraction(0, 1))
    """
    if not isinstance(model, LinearModel):
        raise ValueError(
            f"feature importance needs a linear, polynomial or Mahler model, not {type(model).__name__}"
        )
    options, threads = model.parameters(), thread_count(n_jobs)
    reader = model if model.__sklearn_is_fitted__() else type(model)(**options)
    X = reader._features(X, fitting=reader is not model)
    names = reader.feature_names()
    if side_by_side := threads > 1 or scheduler is not None:
        options |= {"n_jobs": None, "scheduler": None, "verbose": False}
    jobs = [(type(model), options, X, y, sample_weight, column) for column in range(len(names))]
    with warnings.catch_warnings(), parallel_jobs(scheduler):
        warnings.filterwarnings("ignore", "the fit is not proven")
        if side_by_side:
            from joblib import Parallel, delayed

            parallel = Parallel(threads if scheduler is None else -1, prefer="threads")
            results = parallel(delayed(_fit_without)(*job) for job in jobs)
        else:
            results = [_fit_without(*job) for job in jobs]
    found = dict(zip(names, results, strict=True))
    if unproven := [name for name in names if not found[name].optimal]:
        message = f"the losses without {unproven} are not proven least; see their lower bounds"
        warnings.warn(message, model._unproven_warning, stacklevel=2)
    return found


def _fit_without(
    kind: type[LinearModel], options: dict[str, Any], X: Any, y: Any, sample_weight: Any, column: int
) -> LossWithout:
    rows, width = X.shape
    # A model needs one column, and a column of zeros carries nothing.
    rest = X[:, np.delete(np.arange(width), column)] if width > 1 else np.zeros((rows, 1), np.int64)
    fitted = kind(**options).fit(rest, y, sample_weight)
    return LossWithout(fitted.loss_, fitted.lower_bound_, fitted.optimal_)
