"""Arithmetic in F_p for kernels.

Small primes reduce by Barrett's method, and word-sized ones by Montgomery's. The same functions also run
uncompiled on Python integers, which serves primes of any size.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numba.extending import overload

from padicfit.arithmetic.arrays import Array
from padicfit.compiled import helper, high_word

SMALL = 2**16  # Below this, a product fits in 32 bits and inverses come from a table.
WORD = 2**62
ALWAYS, NEVER = 0, 1  # The bins of the rows that the unknown cannot change.

Modulus = tuple[int, int, int]  # p and two constants of the reduction


@dataclass(frozen=True, eq=False)
class Field:
    """F_p, with what kernels need to compute in it."""

    p: int
    modulus: Modulus
    inverses: Array
    dtype: Any

    def run(self, function: Any, *arguments: Any) -> Any:
        """Call a kernel whose last arguments are the modulus and the inverses."""
        return (function if self.p < WORD else function.py_func)(*arguments, self.modulus, self.inverses)


def word_inverse(odd: int) -> int:
    """Return the inverse modulo 2**64, as a signed word."""
    return (pow(odd, -1, 2**64) + 2**63) % 2**64 - 2**63


@lru_cache(maxsize=16)
def field_of(p: int) -> Field:
    """Prepare the field with p elements."""
    if p < SMALL:
        inverses = np.array([0, *(pow(a, -1, p) for a in range(1, p))], np.int64)
        return Field(p, (p, 2**32 // p, 0), inverses, np.int64)
    if p < WORD:
        return Field(p, (p, word_inverse(p), 2**128 % p), np.zeros(1, np.int64), np.int64)
    return Field(p, (p, 0, 1), np.zeros(1, np.int64), object)


def word_modulus(size: int) -> Modulus:
    """Prepare a prime power below ``WORD``. Kernels must reduce by a power of 2 with a mask instead."""
    return field_of(size).modulus if size >= SMALL and size % 2 else (size, 2**32 // size, 0)


def _montgomery(a: Any, b: Any, modulus: Any) -> Any:
    """Return ``a * b / R`` mod p, where R is 2**64 in compiled code and 1 here."""
    return a * b % modulus[0]


@overload(_montgomery)
def _compiled_montgomery(a: Any, b: Any, modulus: Any) -> Any:
    def product(a: Any, b: Any, modulus: Any) -> Any:
        value = high_word(a, b) - high_word(a * b * modulus[1], modulus[0])
        return value + modulus[0] if value < 0 else value

    return product


@helper
def barrett(value: int, modulus: Modulus) -> int:
    """Reduce a value below 2**32 by a small prime."""
    rest = value - ((value * modulus[1]) >> 32) * modulus[0]
    return rest - modulus[0] if rest >= modulus[0] else rest


@helper
def multiply_mod(a: int, b: int, modulus: Modulus) -> int:
    """Return the product of two residues."""
    if modulus[0] < SMALL:
        return barrett(a * b, modulus)
    return _montgomery(_montgomery(a, b, modulus), modulus[2], modulus)


@helper
def inverse(a: int, modulus: Modulus, inverses: Array) -> int:
    """Return the inverse of a residue that is not 0."""
    if modulus[0] < SMALL:
        return inverses[a]
    b, x, y = modulus[0], 1, 0
    while b:
        quotient = a // b
        a, b, x, y = b, a - quotient * b, y, x - quotient * y
    return x + modulus[0] if x < 0 else x


@helper
def add_multiple(total: Array, vector: Array, factor: int, modulus: Modulus) -> None:
    """Add ``factor * vector`` to ``total``."""
    p = modulus[0]
    if factor == 0:
        return
    if p < SMALL:
        for i in range(len(total)):
            total[i] = barrett(total[i] + factor * vector[i], modulus)
    else:
        scaled = _montgomery(factor, modulus[2], modulus)
        for i in range(len(total)):
            value = total[i] + _montgomery(vector[i], scaled, modulus)
            total[i] = value - p if value >= p else value


@helper
def dot(a: Array, b: Array, modulus: Modulus) -> int:
    """Return the inner product, over the length of a."""
    p, total = modulus[0], 0
    if p < SMALL:
        for i in range(len(a)):
            total += a[i] * b[i]
        return total % p
    for i in range(len(a)):
        total += _montgomery(a[i], b[i], modulus)
        total = total - p if total >= p else total
    return _montgomery(total, modulus[2], modulus)


def vote_space(rows: int, field: Field) -> tuple[Array, Array, Array]:
    """Allocate the bin of each row, the empty tally, and scratch space for ``vote``."""
    size = 2 + (field.p if field.p < SMALL else 4 * rows + 4)
    return np.empty(rows, np.int64), np.zeros(size, np.int64), np.empty(size + rows, field.dtype)


@helper
def vote(
    slopes: Array, residual: Array, weights: Array, tallies: Any, modulus: Modulus, inverses: Array
) -> int:
    """Let rows vote on t in ``slope * t + residual = 0``, and return the weight of the winning value.

    Rows that want the same t share a bin. The caller reads the tally, then calls ``clear_votes``.
    """
    bins, tally, scratch = tallies
    rows = len(slopes)
    if modulus[0] < SMALL:
        for i in range(rows):  # Apart from this loop, the next one vectorises.
            bins[i] = residual[i] * inverses[np.uint64(slopes[i])]
        for i in range(rows):
            bins[i] = 2 + barrett(bins[i], modulus) if slopes[i] else (NEVER if residual[i] else ALWAYS)
    else:
        _hash_ratios(slopes, residual, bins, scratch, modulus, inverses)
    for i in range(rows):
        tally[np.uint64(bins[i])] += weights[i]
    most = 0
    if len(tally) < 4 * rows:
        for value in range(len(tally) - 2):
            most = max(most, tally[value + 2])
    else:
        for i in range(rows):
            most = max(most, tally[np.uint64(bins[i])] * (bins[i] > NEVER))
    return most


@helper
def clear_votes(tallies: Any, rows: int) -> None:
    """Empty the tally after a vote of so many rows."""
    bins, tally, _ = tallies
    if len(tally) < 8 * rows:
        for slot in range(len(tally)):
            tally[slot] = 0
    else:
        for i in range(rows):
            tally[np.uint64(bins[i])] = 0


@helper
def _hash_ratios(
    slopes: Array, residual: Array, bins: Array, scratch: Array, modulus: Modulus, inverses: Array
) -> None:
    """Give equal ratios ``residual / slope`` one bin. A single inversion serves all the rows."""
    rows, size, product = len(slopes), 2, 1
    while size < 2 * rows:
        size *= 2
    for slot in range(size):
        scratch[rows + slot] = -1
    for i in range(rows):
        scratch[i] = product
        if slopes[i]:
            product = _montgomery(product, slopes[i], modulus)
    product = inverse(product, modulus, inverses)
    for i in range(rows - 1, -1, -1):
        if slopes[i]:
            ratio = _montgomery(residual[i], _montgomery(product, scratch[i], modulus), modulus)
            product = _montgomery(product, slopes[i], modulus)
            slot = (ratio ^ (ratio >> 15) ^ (ratio >> 37)) & (size - 1)
            while scratch[rows + slot] >= 0 and scratch[rows + slot] != ratio:
                slot = (slot + 1) & (size - 1)
            scratch[rows + slot] = ratio
            bins[i] = 2 + slot
        else:
            bins[i] = NEVER if residual[i] else ALWAYS
