"""The score of a model: minus its mean p-adic loss."""

import math
import sys
from fractions import Fraction
from typing import Any

import numpy as np

from padicfit.arithmetic.arrays import Array, narrowed
from padicfit.arithmetic.exact import check_base, digits_needed
from padicfit.arithmetic.valuation import INFINITE, difference, total_cost, valuations
from padicfit.base.inputs import check_weights, exact_target


def residual_valuations(options: Any, predicted: Array, y: object) -> Array:
    """Return the valuation of each error, or ``INFINITE``. Digits past a model's precision are not errors."""
    several = predicted.ndim > 1 or options.several_targets
    target = exact_target(y, len(predicted), several, needed=digits_needed(options))
    if target.size != predicted.size:
        raise ValueError(f"y has {target[:1].size} targets, but the model has {predicted[:1].size}")
    levels = valuations(difference(target.reshape(predicted.shape), narrowed(predicted)), options.p)
    if (precision := getattr(options, "precision", None)) is not None:
        levels[levels >= precision] = INFINITE
    return levels


def mean_loss(options: Any, predicted: Array, y: object, sample_weight: object = None) -> Fraction:
    """Return the weighted mean of ``base**-v`` over the errors of a model of numbers with these options."""
    return mean_cost(options, residual_valuations(options, predicted, y), sample_weight)


def mean_cost(options: Any, levels: Array, sample_weight: object = None) -> Fraction:
    """Return the same mean, given the valuations of the errors."""
    base = check_base(options.base, options.p)
    if (weights := check_weights(sample_weight, len(levels))) is None:
        return total_cost(levels, base) / levels.size
    weights = np.repeat(weights, levels[:1].size)
    return total_cost(levels, base, weights) / sum(weights.tolist())


def as_score(loss: Fraction) -> float:
    """Negate a loss as the float that scikit-learn wants. Only a loss of 0 scores 0."""
    return -max(float(min(loss, Fraction(sys.float_info.max))), math.ulp(0)) if loss else 0.0
