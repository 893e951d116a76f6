"""Exact linear algebra over Q, by way of a large prime."""

import math
from typing import cast

import numpy as np
from gmpy2 import isqrt, lcm, mpq, mpz

from padicfit.arithmetic.arrays import Array, integer_product, magnitude
from padicfit.arithmetic.exact import prime_above
from padicfit.arithmetic.modular import field_of
from padicfit.arithmetic.valuation import residues
from padicfit.linalg.echelon import Check, Echelon, back_substituted, extended, unchecked
from padicfit.linalg.null_space import NullSpace, negated_inverse, null_space

LARGE_PRIME = prime_above(2**61)
SAMPLE = 64  # rows tried before all the others
FEW_UNKNOWNS = 6  # So few are solved in less time than FLINT takes to load.
BRIEF_WORK = 2e8  # A solve that cannot take more than this is never stopped.


def span_modulo(matrix: Array, prime: int = LARGE_PRIME, check: Check = unchecked) -> NullSpace:
    """Eliminate integers modulo a prime. Rows or columns that are independent there are so over Q."""
    digits = np.require(residues(matrix.T, prime), np.int64, ["C", "W"])
    return null_space(digits, np.arange(len(matrix)), field_of(prime), check=check)


def dependencies(design: Array, check: Check = unchecked) -> tuple[Array, Array]:
    """Return independent columns of an integer matrix that span it over Q, and its null vectors.

    With independent rows the vectors are left out, since they would be long and nothing needs them.
    """
    rows, width = design.shape
    prime = LARGE_PRIME
    while True:
        for part in (design[: SAMPLE + width], design):
            span = span_modulo(part, prime, check)
            if span.rank in (width, rows):
                return np.sort(span.pivots), np.zeros((0, width), object)
        chosen, free = design[span.chosen], span.free[:-1]
        vectors = np.zeros((len(free), width), object)
        numerators, denominator = solve_exact(chosen[:, span.pivots], chosen[:, free], check)
        vectors[:, span.pivots] = numerators.T
        vectors[np.arange(len(free)), free] = -denominator
        vectors //= np.gcd.reduce(vectors, axis=1, keepdims=True)
        if not any(integer_product(design, vector.tolist()).any() for vector in vectors):
            return np.sort(span.pivots), vectors
        prime = prime_above(prime)


def minor_bound(design: Array) -> int:
    """Bound the minors of an integer design (Hadamard). No larger prime divides an optimum's denominators."""
    return math.isqrt(math.prod(design.shape[1] * max(magnitude(column), 1) ** 2 for column in design.T))


def solve_exact(square: Array, right: Array, check: Check = unchecked) -> tuple[Array, int]:
    """Return integers x and s > 0 with ``square @ x = s * right``, for an invertible integer matrix.

    FLINT's solve cannot be stopped. So a long one finds the digits of x at a large prime one by one, until
    they spell fractions that solve the system (Dixon's lifting).
    """
    size, count = right.shape
    if count == 1 and 0 < size <= FEW_UNKNOWNS:
        return _solve_few(square, right)
    from flint import fmpq_mat, fmpz_mat, nmod_mat

    matrix, wanted = (fmpz_mat(size, side.shape[1], side.ravel().tolist()) for side in (square, right))
    words = max(magnitude(square), magnitude(right)).bit_length() / 64 + 1
    work = right.size * (1000 + size * (16 + 4 * words))  # This is for one digit.
    if 2 * size * words * work < BRIEF_WORK:
        numerators, denominator = cast(fmpq_mat, matrix.solve(wanted)).numer_denom()
        return np.array([*map(int, numerators.entries())], object).reshape(size, count), int(denominator)
    prime = LARGE_PRIME
    while (negated := negated_inverse(residues(square, prime), field_of(prime), check)) is None:
        prime = prime_above(prime)
    inverse = -nmod_mat(negated.tolist(), prime)
    total, rest, modulus = wanted * 0, wanted, 1
    while True:
        for _ in range(modulus.bit_length() // 128 + 1):  # Add half as many digits again.
            check(work)
            digits = fmpz_mat(size, count, [*map(int, (inverse * nmod_mat(rest, prime)).entries())])
            total += digits * modulus
            rest = (rest - matrix * digits) / prime
            modulus *= prime
        found = reconstructed([*map(int, total.entries())], modulus)
        if found and matrix * fmpz_mat(size, count, found[0]) == wanted * found[1]:
            return np.array(found[0], object).reshape(size, count), found[1]


def _solve_few(square: Array, right: Array) -> tuple[Array, int]:
    echelon: Echelon = []
    for row in np.hstack([square, right]).tolist():
        echelon = extended(echelon, list(map(mpq, row)), len(square)) or echelon
    solution = back_substituted(echelon, len(square), mpq(0))
    denominator = lcm(*(x.denominator for x in solution))
    return np.array([[int(x * denominator)] for x in solution], object), int(denominator)


def reconstructed(values: list[int], modulus: int) -> tuple[list[int], int] | None:
    """Guess the fractions behind residues, as numerators over one denominator, if all can be short."""
    bound, half = isqrt(modulus // 2), modulus // 2
    denominator = mpz(1)
    for value in values:
        before, top, bottom_before, bottom = modulus, value * denominator % modulus, 0, 1
        while top > bound:
            quotient, rest = divmod(before, top)
            before, top, bottom_before, bottom = top, rest, bottom, bottom_before - quotient * bottom
        denominator *= abs(bottom)
        if denominator > bound:
            return None
    return [int((value * denominator + half) % modulus - half) for value in values], int(denominator)
