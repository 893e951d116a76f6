"""Turn a table of fractions into integers, at no cost in p-adic size but a known power of p."""

from typing import NamedTuple

import numpy as np
from gmpy2 import lcm, mpz

from padicfit.arithmetic.arrays import Array, multiply_integers, narrowed, objects, parts, row_multiples
from padicfit.arithmetic.valuation import valuations

MAX_WEIGHT_BITS = 2**33  # of all the weights, over their common denominator


class IntegerSystem(NamedTuple):
    """Each row is the given one times a unit, and then column j times ``p**powers[j]``, the target last."""

    design: Array
    target: Array
    powers: list[int]


def check_weight_denominators(weights: Array | None) -> None:
    """Refuse weights that would fill the memory as whole numbers."""
    if weights is not None and weights.dtype == object:
        common = mpz(1)
        for denominator in {weight.denominator for weight in weights}:
            if (common := lcm(common, denominator)).bit_length() * len(weights) > MAX_WEIGHT_BITS:
                raise ValueError(
                    f"over their common denominator the weights take more than the limit of "
                    f"{MAX_WEIGHT_BITS:,} bits; round them, for example to floats"
                )


def clear_denominators(design: Array, target: Array, p: int, alike: bool) -> IntegerSystem:
    """Clear the denominators. Over Z_p the powers must be ``alike``, to keep the same coefficients."""
    table = np.vstack([design.T, target])
    tops, bottoms = parts(table)
    levels = valuations(bottoms, p)
    powers = levels.max(axis=1)
    powers = np.full_like(powers, powers.max()) if alike else powers
    distinct, position = np.unique(np.stack([levels, powers[:, None] - levels]), return_inverse=True)
    in_bottoms, missing = narrowed(objects([p**k for k in distinct.tolist()]))[position]
    units = bottoms // in_bottoms
    whole = multiply_integers(multiply_integers(row_multiples(units.T) // units, missing), tops)
    return IntegerSystem(narrowed(whole[:-1]).T, narrowed(whole[-1]), powers.tolist())
