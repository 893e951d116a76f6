"""The whole regularisation path (the linear paper, section 8).

Each model's objective ``loss + alpha * penalty`` is a line in alpha, so the least objective is concave and
piecewise linear. A fit at the alpha where two known lines cross either finds a line below them or proves
that there is none. This is Eisner and Severance's method, and takes about two fits for each piece.
"""

import math
import time
from collections.abc import Sized
from dataclasses import replace
from fractions import Fraction
from numbers import Integral
from typing import NamedTuple

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import check_base, digits_needed
from padicfit.arithmetic.valuation import total_cost, valuations
from padicfit.base.coefficients import SearchOptions
from padicfit.base.fit import Fit
from padicfit.base.inputs import check_weights, scaled_target
from padicfit.base.options import NumberOptions, check_seconds, estimator_of, fit_model
from padicfit.certificate import NEGLIGIBLE, Certificate
from padicfit.errors import warn
from padicfit.van_der_put.fit import VanDerPutOptions


class AlphaRange(NamedTuple):
    """A range of alpha with the model that is best throughout it, at the cost ``loss + alpha * penalty``."""

    low: Fraction
    high: Fraction | float  # The last range ends at ``math.inf``.
    model: object
    loss: Fraction
    penalty: Fraction
    optimal: bool
    miss_probability: float


class _Line(NamedTuple):
    loss: Fraction
    penalty: Fraction
    fit: Fit


def alpha_path(
    model: object, X: object, y: Sized, sample_weight: object = None, *, time_limit: float | None = None
) -> list[AlphaRange]:
    """Find every range of ``alpha`` with its optimal model, exactly.

    Parameters
    ----------
    model : PadicLinearRegression, PadicPolynomialRegression, MahlerRegression or VanDerPutRegression
        Gives every other option. It is left as it is, fitted or not.
    X : array-like or frame of shape (n_samples, n_features)
    y : array-like of shape (n_samples,)
    sample_weight : array-like of shape (n_samples,), optional
    time_limit : float, optional
        Seconds for the whole path, or ``math.inf``. The default is the model's own, or 60 if it has none.

    Returns
    -------
    list of AlphaRange
        They run from 0 to infinity, and neighbours tie at their common end. Each has ``low`` and ``high``; a
        fitted ``model``; its ``loss`` without the penalty; and its ``penalty``, which alpha multiplies.
        ``optimal`` and ``miss_probability`` speak of the whole range. If one is unproven, as when the time
        has run out, it holds the best model that any of the fits found, and there is a warning.

    Examples
    --------
    >>> from padicfit import PadicLinearRegression
    >>> for one in alpha_path(PadicLinearRegression(p=3), [[0], [1], [2], [3], [4]], [0, 1, 2, 3, 4]):
    ...     print(one.low, one.high, one.model.equation(), one.loss, one.optimal)
    0 10/3 y = x0 0 True
    10/3 inf y = 0 10/3 True
    """
    if not isinstance(model, SearchOptions | VanDerPutOptions):
        name = type(model).__name__
        raise ValueError(f"alpha_path needs a linear, polynomial, Mahler or van der Put model, not {name}")
    options = model.checked(alpha=1)  # This refuses a loss that takes no penalty.
    if not isinstance(getattr(options, "degree", 0), Integral):
        raise ValueError("alpha_path needs one degree, since another could be chosen at each alpha")
    time_limit = getattr(options, "time_limit", 60) if time_limit is None else time_limit
    check_seconds(time_limit)
    deadline = math.inf if time_limit is None else time.monotonic() + time_limit
    proofs: dict[Fraction | float, Certificate] = {}

    def line_at(alpha: Fraction) -> _Line:
        if isinstance(options, VanDerPutOptions):
            fit = fit_model(options, X, y, sample_weight, alpha=alpha)
            penalty = Fraction(fit.n_rules_ - 1)
        else:  # A search gets half of the time that is left, so that a hard one cannot starve the rest.
            seconds = max(deadline - time.monotonic(), 0) / 2
            fit = fit_model(options, X, y, sample_weight, alpha=alpha, time_limit=seconds)
            penalty = _costs(fit.coef_, options)
        if fit.interrupted:
            raise KeyboardInterrupt
        proofs[alpha] = fit.certificate
        return _Line(fit.loss_ - alpha * penalty, penalty, replace(fit, options=options.checked(alpha=alpha)))

    lines = [line_at(Fraction(0))]
    target = scaled_target(y, len(y), digits_needed(options), several=True).exact()
    weights = check_weights(sample_weight, len(target))
    ceiling = _costs(target, options) * (1 if weights is None else max(weights.tolist())) + 1
    while lines[-1].penalty and ceiling / lines[-1].penalty not in proofs:
        lines.append(line_at(ceiling / lines[-1].penalty))  # There the last model costs more than y = 0.
    while True:
        lines, starts = _lower_envelope(lines)
        found = [line_at(alpha) for alpha in starts if alpha not in proofs and time.monotonic() < deadline]
        if not found:
            break
        lines += found

    def chance(line: _Line, alpha: Fraction | float) -> float:
        """Bound the chance that this line is not least here. A line that is least at two ends is between."""
        if alpha not in proofs:
            return 0.0 if alpha == math.inf and not line.penalty else 1.0
        proof = proofs[alpha]
        return 0.0 if proof.lower_bound == line.loss + alpha * line.penalty else proof.miss_probability

    path = []
    ends: list[Fraction | float] = [*starts[1:], math.inf]
    for line, low, high in zip(lines, starts, ends, strict=True):
        miss = min(2 * max(chance(line, low), chance(line, high)), 1.0)
        path.append(AlphaRange(low, high, estimator_of(line.fit), line.loss, line.penalty, not miss, miss))
    if unproven := sum(one.miss_probability > 2 * NEGLIGIBLE for one in path):
        warn(f"{unproven} of the {len(path)} ranges of alpha are not proven; they hold the best models found")
    return path


def _costs(values: Array, options: NumberOptions) -> Fraction:
    base = 1 if getattr(options, "loss", None) == "count" else check_base(options.base, options.p)
    return total_cost(valuations(values, options.p), base)


def _lower_envelope(lines: list[_Line]) -> tuple[list[_Line], list[Fraction]]:
    """Keep the lines that are lowest on some range of alpha from 0 up, with the start of each range."""
    kept: list[_Line] = []
    starts: list[Fraction] = []
    for line in sorted(lines, key=lambda line: (-line.penalty, line.loss)):
        if kept and line.penalty == kept[-1].penalty:
            continue
        start = Fraction(0)
        while kept:
            crossing = (line.loss - kept[-1].loss) / (kept[-1].penalty - line.penalty)
            if crossing > starts[-1]:
                start = crossing
                break
            del kept[-1], starts[-1]
        kept.append(line)
        starts.append(start)
    return kept, starts
