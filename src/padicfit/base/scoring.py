"""The score of a model: minus its mean p-adic loss."""

import math
import sys
from fractions import Fraction

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import Exact
from padicfit.arithmetic.valuation import INFINITE, total_cost, valuations


def mean_loss(
    errors: Array, p: int, base: Exact, weights: Array | None = None, precision: int | None = None
) -> Fraction:
    """Return the weighted mean of ``base**-v`` over exact errors. Digits past the precision are free."""
    levels = valuations(errors, p)
    if precision is not None:
        levels[levels >= precision] = INFINITE
    return total_cost(levels, base, weights) / (len(levels) if weights is None else sum(weights.tolist()))


def as_score(loss: Fraction) -> float:
    """Negate a loss as the float that scikit-learn wants. Only a loss of 0 scores 0."""
    return -max(float(min(loss, Fraction(sys.float_info.max))), math.ulp(0)) if loss else 0.0


def mean_loss_score(
    errors: Array, p: int, base: Exact, weights: Array | None = None, precision: int | None = None
) -> float:
    """Return minus the mean loss, as a float."""
    return as_score(mean_loss(errors, p, base, weights, precision))
