"""Bound the next digit's cost for 32 sibling nodes at once, at p = 2.

Each sibling has one lane. There a row counts as its weight if its next digit is 0, as minus that if it
is 1, and not at all if the sibling drops it. The Walsh-Hadamard transform then gives each candidate's lead:
its right weight less its wrong weight.
"""

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.compiled import count_ones, helper, helper_for
from padicfit.solver.digits.kernels import tables, vectors
from padicfit.solver.digits.kernels.tables import INDEX_MASK, ROW_SHIFT, Table, weight_of
from padicfit.solver.digits.kernels.vectors import (
    add_lanes,
    in_lanes,
    larger_lanes,
    load,
    store,
    subtract_lanes,
)

MOST_WEIGHT = 2**15 - 1
MOST_DIGITS = 12  # that are transformed; the others are tried in turn


Triple = tuple[Array, Array, Array]


def _plain_leads(window: Array, weights: Array, family: Triple, table: Table, _: object, leads: Array) -> int:
    tags, residual, keys = family
    columns = window[:, tags >> ROW_SHIFT]
    values = tables.base_p_digits(keys & INDEX_MASK, 2, table.k) @ columns + residual
    signs = np.where(values % 2, 0, 1 - values % 4) * (weights[tags >> ROW_SHIFT] if len(weights) else 1)
    even = tables.right_weights(columns % 2, 0 * values, signs, 2)
    leads[: len(keys)] = abs(2 * even - even[:, :1]).max(axis=1)
    return _shape(len(tags), table)[2]


@helper
def _shape(rows: int, table: Table) -> tuple[int, int, int]:
    """Return how many digits to transform and to try, and the work. An intercept only changes the sign."""
    digits = table.k - table.has_intercept
    inner = min(max(digits & ~1, 2), 8 if rows < 1024 else 10 if rows < 4096 else MOST_DIGITS)
    outer = max(digits - inner, 0)
    return inner, outer, rows * table.k // 3 + ((rows + ((inner + 2) << inner) // 5) << outer)


@helper_for(_plain_leads)
def largest_leads(
    window: Array, weights: Array, family: Triple, table: Table, space: Triple, leads: Array
) -> int:
    """For each key's child, bound the right less the wrong weight of its candidates. Return the work.

    ``family`` has the tags and residuals of the parent's rows, and the keys. ``space`` has lanes for each
    column, a vector for each row, and cells, which are 0 before and after.
    """
    tags, residual, keys = family
    (digits, signs, cells), k, zero = space, table.k, in_lanes(0)
    for j in range(k):
        for lane in range(len(keys)):
            digits[j * vectors.LANES + lane] = (keys[lane] >> k - 1 - j & 1) << 14  # Lanes wrap mod 4.
    for i in range(len(tags)):
        row, value = np.uint64(tags[i] >> ROW_SHIFT), in_lanes(residual[i] << 14)
        for j in range(k):
            value = add_lanes(value, vectors.multiply_lanes(load(digits, j), in_lanes(window[j, row])))
        is_two = vectors.lanes_at_most(add_lanes(value, in_lanes(1 << 15)), zero)
        sign = subtract_lanes(is_two, vectors.lanes_at_most(value, zero))
        store(signs, i, vectors.multiply_lanes(sign, in_lanes(weight_of(tags[i], weights))))

    inner, outer, work = _shape(len(tags), table)
    size, largest = 1 << inner, zero
    for first_digits in range(1 << outer):
        for i in range(len(tags)):
            index = (tags[i] & INDEX_MASK) >> table.has_intercept
            sign = vectors.broadcast(-(count_ones(index >> inner & first_digits) & 1) | vectors.EACH_LANE)
            cell = index & size - 1
            store(cells, cell, add_lanes(load(cells, cell), vectors.multiply_lanes(load(signs, i), sign)))
        for axis in range(2, inner, 2):
            for quarter in range(size >> 2):
                first, step = quarter + 3 * (quarter >> axis << axis), 1 << axis
                a, b, c, d = _butterflies(cells, first, step)
                store(cells, first, add_lanes(a, c))
                store(cells, first + step, add_lanes(b, d))
                store(cells, first + 2 * step, subtract_lanes(a, c))
                store(cells, first + 3 * step, subtract_lanes(b, d))
        for first in range(0, size, 4):  # The last pass is spared: max(|a + c|, |a - c|) = |a| + |c|.
            a, b, c, d = _butterflies(cells, first, 1)
            lead = larger_lanes(add_lanes(_size(a), _size(c)), add_lanes(_size(b), _size(d)))
            largest = larger_lanes(largest, lead)
            for cell in range(4):
                store(cells, first + cell, zero)
    store(leads, 0, largest)
    return work


@helper
def _butterflies(cells: Array, first: int, step: int) -> tuple[object, object, object, object]:
    """Return the sum and the difference of each of two pairs of cells."""
    a, b = load(cells, first), load(cells, first + step)
    c, d = load(cells, first + 2 * step), load(cells, first + 3 * step)
    return add_lanes(a, b), subtract_lanes(a, b), add_lanes(c, d), subtract_lanes(c, d)


@helper
def _size(lanes: object) -> object:
    return larger_lanes(lanes, subtract_lanes(in_lanes(0), lanes))
