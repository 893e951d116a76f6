"""Binomial coefficients modulo a prime power, in words."""

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.modular import Modulus, multiply_mod
from padicfit.compiled import kernel, trailing_zeros

_BLOCK = 2048  # Rows whose state stays in the cache.


@kernel
def fill_binomials(
    z: Array, p: int, modulus: Modulus, inverses: Array, drops: Array, powers: Array, columns: Array
) -> None:
    """Set ``columns[k, i]`` to ``binom(z[i], k)``, for k from 1 and z not negative.

    Each step multiplies by ``(z - k + 1) / k``, with the unit and the power of p kept apart. The unit of k
    has the inverse ``inverses[k]``, and its valuation is ``drops[k]``.
    """
    for start in range(0, len(z), _BLOCK):
        block = z[start : start + _BLOCK]
        units, levels = np.ones(len(block), np.int64), np.zeros(len(block), np.int64)
        for k in range(1, len(columns)):
            column, inverse, drop = columns[k, start : start + _BLOCK], inverses[k], drops[k]
            for i in range(len(block)):
                factor, level = block[i] - k + 1, levels[i] - drop
                if factor <= 0:
                    column[i] = 0
                elif p == 2:  # Products may wrap, since the modulus divides 2**64.
                    zeros = trailing_zeros(factor)
                    units[i] *= (factor >> zeros) * inverse
                    levels[i] = level + zeros
                    column[i] = units[i] * powers[level + zeros] & (modulus[0] - 1)
                else:
                    while factor % p == 0:
                        factor, level = factor // p, level + 1
                    unit = multiply_mod(
                        units[i], multiply_mod(factor % modulus[0], inverse, modulus), modulus
                    )
                    units[i], levels[i] = unit, level
                    column[i] = multiply_mod(unit, powers[level], modulus)
