"""The Mahler basis ``binom(z, k)`` (the Mahler paper, (3)), and the design matrices made of it.

Modulo ``p**E``, ``binom(z, k)`` depends only on z modulo ``p**(E + floor(log_p k))``. So with a precision,
negative inputs and fractions become small whole numbers first.
"""

import math
from typing import Any

import gmpy2
import numpy as np

from padicfit.arithmetic.arrays import Array, all_whole, elementwise, exact_product, magnitude, narrowed
from padicfit.arithmetic.exact import exact, whole_option
from padicfit.arithmetic.primes import check_prime
from padicfit.arithmetic.residue_ring import multiply_residues
from padicfit.arithmetic.valuation import residues
from padicfit.limits import MAX_COLUMNS, MAX_DEGREE, check_limit
from padicfit.mahler.interleaving import digit_count, integral_array, interleaved, optional_precision
from padicfit.mahler.memory import OBJECT_BYTES, check_memory

BASES = ("interleaved", "tensor")
_FEW_CELLS = 20_000  # Below this, Python's integers beat loading a kernel.
_BLOCK_BYTES = 2**25  # Of the terms that are held at once while a series is summed.


def mahler_basis(x: Any, degree: int, p: int, precision: int | None = None) -> Array:
    """Find the binomials ``binom(x, k)`` of formula (3), for k from 0 to ``degree``.

    Parameters
    ----------
    x : number in Z_p, or array-like of any shape
    degree, p : int
    precision : int, optional
        Give residues modulo ``p**precision``, and not exact values.

    Returns
    -------
    object array of shape (*x.shape, degree + 1)

    Examples
    --------
    >>> mahler_basis("1/2", 2, 3)
    array([1, Fraction(1, 2), Fraction(-1, 8)], dtype=object)
    >>> mahler_basis([5, -1], 3, 2, precision=3).tolist()
    [[1, 5, 2, 2], [1, 7, 1, 7]]
    """
    p = check_prime(p)
    values = integral_array(x, p, "x")
    degree = whole_option("degree", degree, 0, MAX_DEGREE)
    table = design_matrix(values.reshape(-1, 1), degree, p, optional_precision(precision), as_objects=True)
    return table.reshape(*values.shape, degree + 1)


def term_count(features: int, degree: int, basis: str) -> int:
    """Return the number of weights in a model."""
    if basis == "interleaved":
        return degree + 1
    count = math.comb(features + degree, degree)
    check_limit(
        f"the number of tensor terms of degree up to {degree} in {features} inputs", count, MAX_COLUMNS
    )
    return count


def tensor_terms(features: int, degree: int) -> list[dict[int, int]]:
    """List the products of total degree up to ``degree``, lowest first, as maps from an input to its k.

    >>> tensor_terms(2, 2)
    [{}, {0: 1}, {1: 1}, {0: 2}, {0: 1, 1: 1}, {1: 2}]
    """
    count = term_count(features, degree, "tensor")
    terms: list[dict[int, int]] = [{}]
    for term in terms:  # The list grows as it is read.
        if len(terms) == count:
            break
        terms += [term | {j: term.get(j, 0) + 1} for j in range(max(term, default=0), features)]
    return terms


def basis_inputs(X: Array, degree: int, p: int, precision: int | None, basis: str) -> Array:
    """Return the columns whose binomials make the terms: z alone, or every input, cut to the digits read."""
    digits = None if precision is None else precision + digit_count(degree // p, p)
    if basis == "interleaved":
        return interleaved(X, p, digits)[:, None]
    return X if digits is None else residues(X, p**digits)


def cell_bytes(inputs: Array, degree: int, p: int, precision: int | None) -> int:
    """Estimate the mean size of an entry in the design matrix."""
    if precision is not None:
        bits = (p**precision).bit_length()
        return 8 if bits < 64 and inputs.dtype != object else OBJECT_BYTES + bits // 7
    if not all_whole(inputs):
        bits = sum(x.numerator.bit_length() + 3 * x.denominator.bit_length() for x in inputs.flat)
        return 3 * OBJECT_BYTES + degree * bits // (14 * inputs.size)
    largest = magnitude(inputs)
    if inputs.dtype == object:
        bits = degree * sum(x.bit_length() for x in inputs.flat) // inputs.size
    else:  # The bound (e n / k)**k on a binomial.
        bits = degree * (3 * (largest // max(degree, 1) + 1)).bit_length()
    return OBJECT_BYTES + bits // 14


def design_matrix(
    X: Array,
    degree: int,
    p: int,
    precision: int | None = None,
    basis: str = "interleaved",
    *,
    as_objects: bool = False,
) -> Array:
    """Return the terms at each row of an exact matrix over Z_p, in Fortran order and in words if they fit."""
    count, inputs = term_count(X.shape[1], degree, basis), basis_inputs(X, degree, p, precision, basis)
    cell = max(cell_bytes(inputs, degree, p, precision), OBJECT_BYTES * as_objects)
    check_memory(f"a matrix of {len(X):,} rows by {count:,} terms", len(X) * count * cell)
    design = terms_at(inputs, degree, p, precision)
    return design.astype(object) if as_objects else design


def terms_at(inputs: Array, degree: int, p: int, precision: int | None) -> Array:
    """Return the products of the binomials of what ``basis_inputs`` gave."""
    tables = [_binomials(narrowed(column), degree, p, precision) for column in inputs.T]
    if len(tables) == 1:
        return tables[0]
    terms = tensor_terms(len(tables), degree)
    if precision is None:
        tables = [table.astype(object) for table in tables]
    in_words = all(table.dtype != object for table in tables) and p ** (precision or 0) < 2**63
    design = np.ones((len(inputs), len(terms)), np.int64 if in_words else object, order="F")
    position: dict[tuple[tuple[int, int], ...], int] = {(): 0}
    for column, term in enumerate(terms[1:], 1):
        *others, (last, k) = factors = tuple(term.items())
        position[factors] = column
        left, right = design[:, position[tuple(others)]], tables[last][:, k]
        design[:, column] = (
            left * right if precision is None else multiply_residues(left, right, p**precision)
        )
    if precision is None and not all_whole(inputs):
        design = elementwise(exact, design)
    return narrowed(design)


def series_values(
    X: Array, weights: Array, degree: int, p: int, precision: int | None, basis: str = "interleaved"
) -> Array:
    """Sum one series for each row of weights, at each row of X, a block of rows at a time."""
    inputs = basis_inputs(X, degree, p, precision, basis)
    row_bytes = weights.shape[1] * cell_bytes(inputs, degree, p, precision)
    check_memory(f"a row of {weights.shape[1]:,} terms", row_bytes)
    step = max(_BLOCK_BYTES // row_bytes, 1)
    values = np.empty((len(X), len(weights)), object)
    for start in range(0, len(X), step):
        terms = terms_at(inputs[start : start + step], degree, p, precision)
        for target, series in enumerate(weights.tolist()):
            values[start : start + step, target] = exact_product(terms, series)
    return values if precision is None else values % p**precision


def _binomials(z: Array, degree: int, p: int, precision: int | None) -> Array:
    table = np.zeros((len(z), degree + 1), np.int64, order="F")
    table[:, 0] = 1
    if precision is None:
        return _exact_binomials(z, table.astype(object))
    modulus = p**precision
    splits = [gmpy2.remove(max(k, 1), p) for k in range(degree + 1)]
    inverses, drops = [pow(int(unit), -1, modulus) for unit, _ in splits], [drop for _, drop in splits]
    if table.size > _FEW_CELLS and z.dtype != object and modulus < 2**62:
        from padicfit.arithmetic.modular import word_modulus
        from padicfit.mahler.basis_kernel import fill_binomials

        powers = [pow(p, level, modulus) for level in range(64)]
        fill_binomials(
            np.ascontiguousarray(z),
            p,
            word_modulus(modulus),
            *map(np.array, (inverses, drops, powers)),
            table.T,
        )
        return table
    # Dividing by k costs as many digits as it has factors of p, so start with that many more.
    working, table, z = modulus * p ** sum(drops), table.astype(object), z.astype(object)
    column = table[:, 0]
    for k in range(1, degree + 1):
        working //= p ** drops[k]
        column = column * (z - (k - 1)) // p ** drops[k] * inverses[k] % working
        table[:, k] = column % modulus
    return narrowed(table)


def _exact_binomials(z: Array, table: Array) -> Array:
    whole = all_whole(z)
    top = z.astype(object) if whole else elementwise(gmpy2.mpq, z)
    column = table[:, 0]
    for k in range(1, table.shape[1]):
        column = column * (top - (k - 1))
        column = column // k if whole else column / k
        table[:, k] = column if whole else elementwise(exact, column)
    return narrowed(table)


def check_fit_size(X: Array, degree: int, p: int, precision: int | None, basis: str) -> None:
    """Refuse a fit whose design matrix, with the square matrix that a solver eliminates, is too large."""
    count, inputs = term_count(X.shape[1], degree, basis), basis_inputs(X, degree, p, precision, basis)
    size = len(X) * count * cell_bytes(inputs, degree, p, precision) + 8 * count**2
    check_memory(f"a fit of {len(X):,} rows by {count:,} terms", size)


def degree_ladder(X: Array, rows: int, p: int, precision: int | None, basis: str) -> list[int]:
    """List degrees that about double and meet each ``p**m - 1``, while there are two rows a term."""
    most = min(rows // 2, 64 if precision is None else 1024)
    ladder, degree = [0], 1
    while degree < most:
        try:
            check_fit_size(X, degree, p, precision, basis)
        except ValueError:
            break
        if term_count(X.shape[1], degree, basis) > most:
            break
        ladder.append(degree)
        whole_digit = p ** digit_count(degree + 1, p) - 1
        doubled = 2 * degree if basis == "interleaved" else degree + 1 + degree // 3
        degree = whole_digit if 2 * whole_digit <= 2 * doubled + degree and degree > 1 else doubled
    return ladder
