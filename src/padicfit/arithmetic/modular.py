"""Arithmetic in F_p for kernels.

Small primes reduce by Barrett's method, and word-sized ones by Montgomery's. The plain forms use Python's
integers where words would overflow, which also serves primes of any size.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.valuation import multiply_residues, residues
from padicfit.compiled import Kernel, helper, helper_for, high_word

SMALL = 2**16  # Below this, a product fits in 32 bits and inverses come from a table.
WORD = 2**62
_HALF = 2**32 - 1  # This mask changes no small residue, but lets the compiler multiply several at once.
ALWAYS, NEVER = 0, 1  # The bins of the rows that the unknown cannot change.

Tallies = tuple[Array, Array, Array]  # The bin of each row, the weight in each bin, and scratch space.


class Field(NamedTuple):
    """F_p, with what kernels need to compute in it."""

    p: int
    reciprocal: int  # 2**32 // p for Barrett's method, or 1/p mod 2**64 for Montgomery's.
    radix_squared: int  # 2**128 mod p
    inverses: Array

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.int64 if self.p < WORD else object)

    def run(self, function: Kernel, *arguments: object, work: float = 0) -> Any:
        """Call a kernel whose last argument is the field."""
        if self.p < WORD:
            return function(*arguments, self, work=work)
        return (function.plain or function.loops)(*arguments, self)


def word_inverse(odd: int) -> int:
    """Return the inverse modulo 2**64, as a signed word."""
    return (pow(odd, -1, 2**64) + 2**63) % 2**64 - 2**63


@lru_cache(maxsize=16)
def field_of(p: int) -> Field:
    """Prepare the field with p elements."""
    if p < SMALL:
        return word_modulus(p)._replace(inverses=np.array([0, *(pow(a, -1, p) for a in range(1, p))]))
    return word_modulus(p)


def word_modulus(size: int) -> Field:
    """Prepare a prime power, without inverses. Kernels must reduce by a power of 2 with a mask instead."""
    reciprocal = word_inverse(size) if size >= SMALL and size % 2 else 2**32 // size
    return Field(size, reciprocal, 2**128 % size, np.zeros(1, np.int64))


def matrix_product(a: Array, b: Array, field: Field) -> Array:
    """Return ``a @ b`` mod p."""
    wide = np.int64 if (field.p - 1) ** 2 * max(len(b), 1) < 2**63 else object
    return np.asarray(residues(np.einsum("ij,jk", a.astype(wide), b.astype(wide)), field.p), field.dtype)


def _plain_product(a: int, b: int, field: Field) -> int:
    return int(a) * int(b) % field.p


@helper_for(_plain_product)
def _montgomery(a: int, b: int, field: Field) -> int:
    """Return ``a * b / R`` mod p, where R is 2**64 in compiled code and 1 in the plain form."""
    value = high_word(a, b) - high_word(a * b * field.reciprocal, field.p)
    return value + field.p if value < 0 else value


@helper
def barrett(value: int, field: Field) -> int:
    """Reduce a value below 2**32 by a small prime."""
    rest = value - (((np.int64(value) & _HALF) * (field.reciprocal & _HALF)) >> 32) * (field.p & _HALF)
    return rest - field.p if rest >= field.p else rest  # type: ignore[return-value]


@helper_for(_plain_product)
def multiply_mod(a: int, b: int, field: Field) -> int:
    """Return the product of two residues."""
    if field.p < SMALL:
        return barrett(a * b, field)
    return _montgomery(_montgomery(a, b, field), field.radix_squared, field)


@helper
def inverse(a: int, field: Field) -> int:
    """Return the inverse of a residue that is not 0."""
    if field.p < SMALL:
        return field.inverses[a]
    b, x, y = field.p, 1, 0
    while b:
        quotient = a // b
        a, b, x, y = b, a - quotient * b, y, x - quotient * y
    return x + field.p if x < 0 else x


def _plain_add_multiple(total: Array, vector: Array, factor: int, field: Field) -> None:
    total[:] = (total + multiply_residues(vector[: len(total)], factor, field.p)) % field.p


@helper_for(_plain_add_multiple)
def add_multiple(total: Array, vector: Array, factor: int, field: Field) -> None:
    """Add ``factor * vector`` to ``total``."""
    p = field.p
    if factor == 0:
        return
    if p < SMALL:
        for i in range(len(total)):
            total[i] = barrett(total[i] + (factor & _HALF) * (vector[i] & _HALF), field)
    else:
        scaled = _montgomery(factor, field.radix_squared, field)
        for i in range(len(total)):
            value = total[i] + _montgomery(vector[i], scaled, field)
            total[i] = value - p if value >= p else value


@helper_for(lambda a, b, field: sum(int(x) * int(y) for x, y in zip(a, b, strict=False)) % field.p)
def dot(a: Array, b: Array, field: Field) -> int:
    """Return the inner product, over the length of a."""
    p, total = field.p, 0
    if p < SMALL:
        for i in range(len(a)):
            total += a[i] * b[i]
        return total % p
    for i in range(len(a)):
        total += _montgomery(a[i], b[i], field)
        total = total - p if total >= p else total
    return _montgomery(total, field.radix_squared, field)


def vote_space(rows: int, field: Field) -> Tallies:
    """Allocate the bin of each row, the empty tally, and scratch space for ``vote``."""
    size = 2 + (field.p if field.p < SMALL else 4 * rows + 4)
    return np.empty(rows, np.int64), np.zeros(size, np.int64), np.empty(size + rows, field.dtype)


@helper
def vote(slopes: Array, residual: Array, weights: Array, tallies: Tallies, field: Field) -> int:
    """Let rows vote on t in ``slope * t + residual = 0``, and return the weight of the winning value.

    Rows that want the same t share a bin. The caller reads the tally, then calls ``clear_votes``.
    """
    bins, tally, scratch = tallies
    rows = len(slopes)
    if field.p < SMALL:
        for i in range(rows):  # Apart from this loop, the next one vectorises.
            bins[i] = residual[i] * field.inverses[np.uint64(slopes[i])]
        for i in range(rows):
            bins[i] = 2 + barrett(bins[i], field) if slopes[i] else (NEVER if residual[i] else ALWAYS)
    else:
        _hash_ratios(slopes, residual, bins, scratch, field)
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
def clear_votes(tallies: Tallies, rows: int) -> None:
    """Empty the tally after a vote of so many rows."""
    bins, tally, _ = tallies
    if len(tally) < 8 * rows:
        for slot in range(len(tally)):
            tally[slot] = 0
    else:
        for i in range(rows):
            tally[np.uint64(bins[i])] = 0


@helper
def _hash_ratios(slopes: Array, residual: Array, bins: Array, scratch: Array, field: Field) -> None:
    """Give equal ratios ``residual / slope`` one bin. A single inversion serves all the rows."""
    rows, size, product = len(slopes), 2, 1
    while size < 2 * rows:
        size *= 2
    for slot in range(size):
        scratch[rows + slot] = -1
    for i in range(rows):
        scratch[i] = product
        if slopes[i]:
            product = _montgomery(product, slopes[i], field)
    product = inverse(product, field)
    for i in range(rows - 1, -1, -1):
        if slopes[i]:
            ratio = _montgomery(residual[i], _montgomery(product, scratch[i], field), field)
            product = _montgomery(product, slopes[i], field)
            slot = (ratio ^ (ratio >> 15) ^ (ratio >> 37)) & (size - 1)
            while scratch[rows + slot] >= 0 and scratch[rows + slot] != ratio:
                slot = (slot + 1) & (size - 1)
            scratch[rows + slot] = ratio
            bins[i] = 2 + slot
        else:
            bins[i] = NEVER if residual[i] else ALWAYS
