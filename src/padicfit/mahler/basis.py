"""The Mahler basis ``binom(z, k)`` (the Mahler paper, (3)), and the design matrices made of it.

Modulo ``p**E``, ``binom(z, k)`` depends only on z modulo ``p**(E + floor(log_p k))``. So with a precision,
negative inputs and fractions become small whole numbers first.
"""

import operator
from functools import partial, reduce
from typing import NamedTuple

import gmpy2
import numpy as np

from padicfit.arithmetic.arrays import (
    Array,
    all_whole,
    elementwise,
    exact_array,
    exact_product,
    magnitude,
    narrowed,
)
from padicfit.arithmetic.exact import check_prime, exact, whole_option
from padicfit.arithmetic.valuation import multiply_residues, residue_type, residues
from padicfit.limits import MAX_DEGREE, OBJECT_BYTES, check_memory
from padicfit.linear.fit import monomial_count, monomial_powers
from padicfit.mahler.interleaving import digit_count, integral_array, interleaved, optional_precision

_BLOCK_BYTES = 2**25  # Of the terms that are held at once while a series is summed.


def mahler_basis(x: object, degree: int, p: int, precision: int | None = None) -> Array:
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
    check_memory(f"a table of {values.size:,} rows to degree {degree:,}", values.size * degree * OBJECT_BYTES)
    table = Basis(degree, p, optional_precision(precision)).design(values.reshape(-1, 1))
    return table.astype(object).reshape(*values.shape, degree + 1)


class Basis(NamedTuple):
    """The terms of a series: the binomials of the interleaved inputs, or products of each input's own."""

    degree: int
    p: int
    precision: int | None
    is_tensor: bool = False

    def size(self, features: int) -> int:
        """Return the number of weights in a model of so many inputs."""
        return 1 + monomial_count(features if self.is_tensor else 1, self.degree)

    def inputs(self, X: Array) -> Array:
        """Return the columns whose binomials make the terms: z or every input, cut to the digits read."""
        degree, p, precision, is_tensor = self
        digits = None if precision is None else precision + digit_count(degree // p, p)
        if not is_tensor:
            return interleaved(X, p, digits)[:, None]
        return X if digits is None else residues(X, p**digits)

    def checked_inputs(self, X: Array) -> Array:
        """Return ``inputs``, unless their terms and the square that a solver eliminates are too large."""
        count = self.size(X.shape[1])
        inputs = self.inputs(X)
        size = len(X) * count * self._cell_bytes(inputs) + 8 * count**2
        check_memory(f"a matrix of {len(X):,} rows by {count:,} terms", size)
        return inputs

    def design(self, X: Array) -> Array:
        """Return the terms at each row of an exact matrix over Z_p, by columns, in words if they fit."""
        return self._terms(self.checked_inputs(X))

    def values(self, X: Array, weights: Array) -> Array:
        """Sum one series for each row of weights, at each row of X, a block of rows at a time."""
        inputs = self.inputs(X)
        row_bytes = weights.shape[1] * self._cell_bytes(inputs)
        check_memory(f"a row of {weights.shape[1]:,} terms", row_bytes)
        step = max(_BLOCK_BYTES // row_bytes, 1)
        values = np.empty((len(X), len(weights)), object)
        for start in range(0, len(X), step):
            terms = self._terms(inputs[start : start + step])
            for target, series in enumerate(weights.tolist()):
                values[start : start + step, target] = exact_product(terms, series)
        return values if self.precision is None else values % self.p**self.precision

    def _cell_bytes(self, inputs: Array) -> int:
        """Estimate the mean size of an entry in the design matrix."""
        degree, p, precision, _ = self
        if precision is not None:
            bits = (p**precision).bit_length()
            return 8 if bits < 64 and inputs.dtype != object else OBJECT_BYTES + bits // 7
        if inputs.dtype != object:  # A binomial is at most (e n / k)**k.
            return OBJECT_BYTES + degree * (3 * (magnitude(inputs) // max(degree, 1) + 1)).bit_length() // 14
        bits = sum(x.numerator.bit_length() + 3 * (x.denominator - 1).bit_length() for x in inputs.flat)
        return 3 * OBJECT_BYTES + degree * bits // (14 * inputs.size)

    def _terms(self, inputs: Array) -> Array:
        """Return the products of the binomials of what ``inputs`` gave."""
        degree, p, precision, _ = self
        tables = [_binomials(z, degree, p, precision) if precision else _exact(z, degree) for z in inputs.T]
        if len(tables) == 1:
            return narrowed(tables[0])
        multiply = partial(multiply_residues, modulus=p**precision) if precision else operator.mul
        terms = [{0: 0}, *monomial_powers(len(tables), degree)]
        columns = [reduce(multiply, (tables[j][:, k] for j, k in term.items())) for term in terms]
        return exact_array(np.stack(columns).T)


def _binomials(z: Array, degree: int, p: int, precision: int) -> Array:
    """Each step multiplies by ``(z - k + 1) / k``, with the unit and the power of p kept apart."""
    modulus = p**precision
    table: Array = np.ones((len(z), degree + 1), residue_type(modulus), order="F")
    z = narrowed(z).astype(np.result_type(narrowed(z), table))
    if p == 2 and z.dtype == np.int64:
        return _binary_binomials(z, table, modulus)
    units = table[:, 0]  # Of the numerators.
    inverse = 1  # Of the unit of k factorial.
    levels = np.zeros(len(z), np.int64)
    lowest = residues(z, p)
    by_digit = [np.flatnonzero(lowest == digit) for digit in range(min(p, degree))]
    for k in range(1, degree + 1):
        factors = z - (k - 1)
        rows = by_digit[(k - 1) % p]  # Only these factors are multiples of p.
        rows = rows[factors[rows] != 0]
        while len(rows):
            factors[rows] = rest = factors[rows] // p
            levels[rows] += 1
            rows = rows[rest // p * p == rest]
        unit, drop = gmpy2.remove(k, p)
        inverse = inverse * pow(int(unit), -1, modulus) % modulus
        levels -= drop
        units = multiply_residues(units, residues(factors, modulus), modulus)
        scales = np.array([inverse * p**v % modulus for v in range(levels.max(initial=0) + 1)], table.dtype)
        table[:, k] = multiply_residues(units, scales.take(levels, mode="clip"), modulus)
    return table


def _binary_binomials(z: Array, table: Array, modulus: int) -> Array:
    """Take the same steps at p = 2, where shifts divide and products may wrap around."""
    factors = z.astype(np.min_scalar_type(max(magnitude(z), modulus - 1)))
    units = np.ones_like(factors)
    levels = np.zeros(len(z), np.uint8)
    for k in range(1, table.shape[1]):
        unit, drop = gmpy2.remove(k, 2)
        zeros = np.bitwise_count(factors ^ (factors - 1)) - 1
        units *= (factors >> zeros) * pow(int(unit), -1, modulus)
        levels += zeros - drop
        table[:, k] = (units << levels) & (modulus - 1)
        factors -= 1
    return table


def _exact(z: Array, degree: int) -> Array:
    """Return the binomials of z as exact numbers."""
    table = np.ones((len(z), degree + 1), object, order="F")
    whole = all_whole(z)
    top = z.astype(object) if whole else elementwise(gmpy2.mpq, z)
    for k in range(1, degree + 1):
        product = table[:, k - 1] * (top - (k - 1))
        table[:, k] = product // k if whole else product / k
    return table if whole else elementwise(exact, table)
