"""Exact linear algebra over Q, by way of a large prime."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from gmpy2 import isqrt, mpq, mpz

from padicfit.arithmetic.arrays import Array, integer_product, magnitude
from padicfit.arithmetic.exact import prime_above
from padicfit.arithmetic.modular import field_of
from padicfit.arithmetic.valuation import residues
from padicfit.linalg.echelon import Check, back_substituted, echelon_form, unchecked
from padicfit.linalg.null_space import NullSpace, negated_inverse, null_space

LARGE_PRIME = prime_above(2**61)
SAMPLE = 64  # rows tried before all the others
LIFTING_FROM = 7  # unknowns; smaller systems are not worth importing FLINT
BRIEF_WORK = 2e8  # A solve is not stopped before it has done this much.


def span_modulo(matrix: Array, prime: int = LARGE_PRIME, check: Check = unchecked) -> NullSpace:
    """Eliminate integers modulo a prime. Rows or columns that are independent there are so over Q."""
    digits = np.require(residues(matrix.T, prime), np.int64, ["C", "W"])
    return null_space(digits, np.arange(len(matrix)), field_of(prime), check=check)


def dependencies(design: Array, check: Check = unchecked) -> tuple[Array, Array]:
    """Return independent columns of an integer matrix that span it over Q, and its null vectors.

    With independent rows the vectors are left out, since they would be long and nothing needs them.
    """
    (rows, width), prime = design.shape, LARGE_PRIME
    while True:
        for part in (design[: SAMPLE + width], design):
            if (span := span_modulo(part, prime, check)).rank in (width, rows):
                return np.sort(span.pivots), np.zeros((0, width), object)
        chosen, free = design[span.chosen], span.free[:-1]
        vectors = np.zeros((len(free), width), object)
        numerators, denominator = solve_exact(chosen[:, span.pivots], chosen[:, free], check)
        vectors[:, span.pivots], vectors[np.arange(len(free)), free] = numerators.T, -denominator
        vectors //= np.gcd.reduce(vectors, axis=1, keepdims=True)
        if not any(integer_product(design, vector.tolist()).any() for vector in vectors):
            return np.sort(span.pivots), vectors
        prime = prime_above(prime)


def minor_bound(design: Array) -> int:
    """Bound the minors of an integer design (Hadamard). No larger prime divides an optimum's denominators."""
    return math.isqrt(math.prod(design.shape[1] * max(magnitude(column), 1) ** 2 for column in design.T))


def solve_exact(square: Array, right: Array, check: Check = unchecked) -> tuple[Array, int]:
    """Return integers x and s > 0 with ``square @ x = s * right``, for an invertible integer matrix."""
    if (size := len(square)) >= LIFTING_FROM:
        numerators, denominator = _dixon_lifting(square, right, check)
        return np.array(numerators, object).reshape(right.shape), denominator
    echelon = echelon_form([[*map(mpq, row)] for row in np.hstack([square, right]).tolist()], size)
    columns = [
        back_substituted([(pivot, [*row[:size], row[k]]) for pivot, row in echelon], size, mpq(0))
        for k in range(size, size + right.shape[1])
    ]
    denominator = math.lcm(*(int(x.denominator) for column in columns for x in column))
    return np.array([[int(x * denominator) for x in column] for column in columns], object).T, denominator


def _dixon_lifting(square: Array, right: Array, check: Check) -> tuple[list[int], int]:
    """Find the solution's digits at a large prime one by one, until they spell fractions that solve it."""
    from flint import fmpz_mat, nmod_mat

    (size, count), prime, done = right.shape, LARGE_PRIME, 0.0

    def spend(work: float) -> None:
        nonlocal done
        if (done := done + work) > BRIEF_WORK:
            check(work)

    while (negated := negated_inverse(residues(square, prime), field_of(prime), spend)) is None:
        prime = prime_above(prime)
    matrix: Any = fmpz_mat(square.tolist())
    wanted = rest = fmpz_mat(right.tolist())
    inverse, total, modulus, step, next_try = -nmod_mat(negated.tolist(), prime), wanted * 0, 1, 0, 1
    work = right.size * (1000 + size * (20 + int(abs(square).max()).bit_length() / 16))
    while True:
        spend(work)
        digits = fmpz_mat(size, count, [*map(int, (inverse * nmod_mat(rest, prime)).entries())])
        total, rest, modulus = total + digits * modulus, (rest - matrix * digits) / prime, modulus * prime
        if (step := step + 1) == next_try:
            next_try, found = step + step // 2 + 1, reconstructed(map(int, total.entries()), modulus)
            if found and matrix * fmpz_mat(size, count, found[0]) == wanted * found[1]:
                return found


def reconstructed(values: Iterable[int], modulus: int) -> tuple[list[int], int] | None:
    """Guess the fractions behind residues, as numerators over one denominator, if all can be short."""
    bound, half, denominator = isqrt(modulus // 2), modulus // 2, mpz(1)
    for value in (values := list(values)):
        before, top, bottom_before, bottom = modulus, value * denominator % modulus, 0, 1
        while top > bound:
            quotient, rest = divmod(before, top)
            before, top, bottom_before, bottom = top, rest, bottom, bottom_before - quotient * bottom
        if (denominator := denominator * abs(bottom)) > bound:
            return None
    return [int((value * denominator + half) % modulus - half) for value in values], int(denominator)
