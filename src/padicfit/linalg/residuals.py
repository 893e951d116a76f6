"""The valuations of a model's residuals, of which most show in their lowest digits."""

import math
from collections.abc import Sequence

import numpy as np
from gmpy2 import mpz

from padicfit.arithmetic.arrays import Array, Matrix, elementwise, integer_product, is_sparse, objects
from padicfit.arithmetic.valuation import difference, residues, valuations

WINDOWS = (28, 1024)  # Longer coefficients are first cut to so many bits. The first keeps sums in words.


def residual_valuations(
    design: Matrix,
    target: Array,
    model: Sequence[int],
    p: int,
    precision: int | None = None,
    windows: Sequence[int] = WINDOWS,
) -> Array:
    """Return the valuations of ``design @ model[:-1] - target * model[-1]``, all of which are integers.

    Any from the ``precision`` up may be given as ``INFINITE``.
    """
    bits = 0 if is_sparse(design) else max(map(abs, model)).bit_length()
    if windows and bits > windows[0]:
        digits = int(windows[0] / math.log2(p))
        modulus = p**digits
        low = _residuals(residues(design, modulus), residues(target, modulus), [c % modulus for c in model])
        levels = valuations(low, p)
        deep = np.flatnonzero(levels >= digits)
        levels[deep] = residual_valuations(design[deep], target[deep], model, p, precision, windows[1:])
        return levels
    if bits > WINDOWS[-1]:  # GMP multiplies long integers far faster than Python does.
        vector = objects([*map(mpz, model)])
        return valuations(elementwise(int, design @ vector[:-1] - target.astype(object) * vector[-1]), p)
    found = _residuals(design, target, model)
    return valuations(residues(found, p**precision) if precision and precision < 64 else found, p)


def _residuals(design: Matrix, target: Array, model: Sequence[int]) -> Array:
    return difference(integer_product(design, model[:-1]), integer_product(target[:, None], model[-1:]))
