"""Products and inverses of arrays of residues, which lie in [0, modulus). No kernel is loaded."""

import numpy as np
from numpy.typing import ArrayLike

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.valuation import residues


def residue_type(modulus: int | None) -> type:
    """Return the type of array that holds residues; exact numbers, for no modulus, are objects."""
    return np.int64 if modulus is not None and modulus < 2**63 else object


def multiply_residues(a: ArrayLike, b: ArrayLike, modulus: int) -> Array:
    """Multiply residues, with broadcasting.

    >>> multiply_residues(np.array([71**7 - 1]), np.array([71**7 - 2]), 71**7)
    array([2])
    """
    a, b = np.asarray(a, residue_type(modulus)), np.asarray(b, residue_type(modulus))
    if a.dtype != object and modulus & (modulus - 1) == 0:
        return a * b & (modulus - 1)  # Wrapping is harmless, since the modulus divides 2**64.
    if a.dtype == object or modulus**2 < 2**63:
        return residues(a * b, modulus) if a.dtype != object else a * b % modulus
    if modulus < 2**56:  # Any guess at the quotient within 2**6 leaves an exact remainder in one word.
        return (a * b - (a * (b / modulus)).astype(np.int64) * modulus) % modulus
    return (a.astype(object) * b.astype(object) % modulus).astype(np.int64)


def inverses(units: Array, modulus: int) -> Array:
    """Invert residues prime to the modulus, with one true inversion and three products for each.

    >>> inverses(np.array([1, 2, 4]), 9)
    array([1, 5, 7])
    """
    if len(units) <= 32:
        return np.array([pow(unit, -1, modulus) for unit in units.tolist()], residue_type(modulus))
    half = (len(units) + 1) // 2
    left, right = units[:half], np.append(units[half:], [1])[:half]
    both = inverses(multiply_residues(left, right, modulus), modulus)
    halves = multiply_residues(both, right, modulus), multiply_residues(both, left, modulus)
    return np.concatenate(halves)[: len(units)]
