"""The score of a model: minus its mean p-adic loss."""

import math
import sys
from fractions import Fraction

import numpy as np

from padicfit.arithmetic.arrays import Array, narrowed
from padicfit.arithmetic.exact import check_base, digits_needed
from padicfit.arithmetic.valuation import INFINITE, difference, total_cost, valuations
from padicfit.base.inputs import check_weights, scaled_target
from padicfit.base.options import NumberOptions


def residual_valuations(options: NumberOptions, predicted: Array, y: object) -> Array:
    """Return the valuation of each error, or ``INFINITE``. Digits past a model's precision are not errors."""
    needed = digits_needed(options)
    target = scaled_target(y, len(predicted), needed, several=options.several_targets).exact()
    if target.size != predicted.size:
        raise ValueError(f"y has {target[:1].size} targets, but the model has {predicted[:1].size}")
    levels = valuations(difference(target.reshape(predicted.shape), narrowed(predicted)), options.p)
    return levels if needed is None else np.where(levels < needed.precision, levels, INFINITE)


def mean_cost(options: NumberOptions, levels: Array, sample_weight: object = None) -> Fraction:
    """Return the weighted mean of ``base**-v`` over errors of these valuations."""
    base = check_base(options.base, options.p)
    weights = check_weights(sample_weight, len(levels))
    if weights is None:
        return total_cost(levels, base) / levels.size
    weights = np.repeat(weights, levels[:1].size)
    return total_cost(levels, base, weights) / sum(weights.tolist())


def as_score(loss: Fraction) -> float:
    """Negate a loss as the float that scikit-learn wants. Only a loss of 0 scores 0."""
    return -max(float(min(loss, Fraction(sys.float_info.max))), math.ulp(0)) if loss else 0.0
