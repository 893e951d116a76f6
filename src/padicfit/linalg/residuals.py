"""Rows as integers, and the valuations of a model's residuals, of which most show in their lowest digits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from gmpy2 import mpz

from padicfit.arithmetic.arrays import (
    Array,
    elementwise,
    integer_product,
    is_sparse,
    magnitude,
    multiply_integers,
    narrowed,
    objects,
    over_row_denominators,
    parts,
)
from padicfit.arithmetic.valuation import INFINITE, difference, residues, valuations

LONG_BITS = 1024  # Longer coefficients are first cut to this size.

Vector = Sequence[int]


class IntegerSystem(NamedTuple):
    """Each row is the given one times a unit, and then column j times ``p**powers[j]``, the target last."""

    design: Array
    target: Array
    powers: list[int]


def clear_denominators(design: Array, target: Array, p: int, alike: bool) -> IntegerSystem:
    """Clear the denominators. Over Z_p the powers must be ``alike``, to keep the same coefficients."""
    tops, bottoms = parts(np.vstack([design.T, target]).T)
    powers = valuations(bottoms, p).max(axis=0).tolist()
    powers = [max(powers)] * len(powers) if alike else powers
    shared = np.gcd(bottoms, scales := narrowed(objects([p**power for power in powers])))
    whole = over_row_denominators(multiply_integers(tops, scales // shared), bottoms // shared)[0]
    return IntegerSystem(narrowed(np.asfortranarray(whole[:, :-1])), narrowed(whole[:, -1]), powers)


def residual_valuations(
    design: Array, target: Array, model: Vector, p: int, cap: int = INFINITE, known: int = 0
) -> Array:
    """Return the valuations of ``design @ model[:-1] - target * model[-1]``, all of which are integers.

    A valuation of ``cap`` or more may come back as any such number. It tries a word of digits, then a longer
    window, and then all. So many digits are ``known`` to be 0.
    """
    if is_sparse(design):
        return valuations(_residuals(design, target, model), p)
    size, in_words = sum(map(abs, model)), object not in (design.dtype, target.dtype)
    overflows = in_words and len(target) >= 256 and max(magnitude(design), magnitude(target)) * size >= 2**62
    if overflows and p < 2**31 and not known:
        digits = max(k for k in range(31) if p**k < 2**31)
        modulus, low = p**digits, np.zeros(len(target), np.int64)
        for column, factor in zip([*design.T, target], [*model[:-1], -model[-1]], strict=True):
            low = residues(low + residues(column, modulus) * (factor % modulus), modulus)
    elif size.bit_length() <= LONG_BITS:
        return valuations(_residuals(design, target, model), p)
    elif known < (digits := LONG_BITS // p.bit_length()):
        low = residues(_residuals(design, target, [c % p**digits for c in model]), p**digits)
    else:
        vector = objects([*map(mpz, model)])
        return valuations(elementwise(int, design @ vector[:-1] - target.astype(object) * vector[-1]), p)
    levels = valuations(low, p)
    if digits < cap and len(deep := np.flatnonzero(low == 0)):
        levels[deep] = residual_valuations(design[deep], target[deep], model, p, cap, digits)
    return levels


def _residuals(design: Array, target: Array, model: Vector) -> Array:
    return difference(integer_product(design, model[:-1]), integer_product(target[:, None], model[-1:]))
