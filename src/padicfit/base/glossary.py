"""The parameters and attributes that several estimators share, each documented once."""

import re
from inspect import cleandoc

_TEXT = """
p : int, default=2
    The prime.
fit_intercept : bool, default=True
loss : {"sum", "max", "count"}, default="sum"
    The sum or the largest of the rows' costs, or the weight of the rows not fitted exactly.
base : rational above 1, optional
    A residual of valuation v costs ``base**-v``. The default is p.
alpha : rational, default=0
    Charges each of ``coef_``, but not the intercept, as a residual of this weight.
integral : bool, default=False
    Keep the coefficients and the intercept in Z_p.
precision : int, optional
    Work modulo ``p**precision``, which is far faster at a high degree. The data must lie in Z_p.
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
residual_valuations_ : object array of the shape of y
    The valuation of each training residual, which is ``math.inf`` where it is fitted exactly.
support_ : array of int
    The rows that are fitted exactly, in every target.
rank_ : int or None
    The rank of the design, intercept included, where the solver found it.
coef_precision_ : int array of the shape of ``coef_``
    With a ``precision``, how many digits of each coefficient the rows fix.
intercept_precision_ : int
loss_history_ : list of Fraction
    The mean loss after each step of ``solver="walk"``.
"""
_ENTRIES = {entry.split()[0]: entry for entry in re.findall(r"(?m)^\S.*(?:\n .*)*", _TEXT)}


def expanded(docstring: str) -> str:
    """Replace each line that only lists shared names, such as ``loss, base``, by their entries."""
    lines = []
    for line in cleandoc(docstring).splitlines():
        names = line.split(", ")
        lines += [_ENTRIES[name] for name in names] if set(names) <= set(_ENTRIES) else [line]
    return "\n".join(lines)
