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
from padicfit.solver.digits.kernels.vectors import add_lanes, in_lanes, load, store, subtract_lanes

MOST_WEIGHT = 2**15 - 1
MOST_DIGITS = 12  # that are transformed; the others are tried in turn

Triple = tuple[Array, Array, Array]


@helper
def transform_shape(rows: int, table: Table) -> tuple[int, int, int]:
    """Return how many digits to transform and to try, and the work. An intercept only changes the sign."""
    digits = table.k - table.has_intercept
    inner = min(max(digits & ~1, 2), 8 if rows < 1024 else 10 if rows < 4096 else MOST_DIGITS)
    outer = max(digits - inner, 0)
    return inner, outer, rows * table.k // 3 + ((rows + ((inner + 2) << inner) // 5) << outer)


def _plain_leads(
    window: Array, weights: Array, family: Triple, table: Table, _: object, leads: Array
) -> None:
    tags, residual, keys = family
    entries = tags & INDEX_MASK
    for lane, point in enumerate(tables.base_p_digits(keys & INDEX_MASK, 2, table.k)):
        values = point @ window[:, tags >> ROW_SHIFT] + residual
        kept = np.where(values % 2, 0, weight_of(tags, weights))
        leads[lane] = abs(
            2 * tables.right_weights(table, table.k, entries, values // 2, kept) - kept.sum()
        ).max()


@helper_for(_plain_leads)
def largest_leads(
    window: Array, weights: Array, family: Triple, table: Table, space: Triple, leads: Array
) -> None:
    """For each key's child, bound the right less the wrong weight of its candidates.

    ``family`` has the tags and residuals of the parent's rows, and the keys. ``space`` has lanes for each
    column, a vector for each row, and cells, which are 0 before and after.
    """
    tags, residual, keys = family
    digits, signs, cells = space
    largest = zero = in_lanes(0)
    for j in range(table.k):
        for lane in range(len(keys)):
            digits[j * vectors.LANES + lane] = (keys[lane] >> table.k - 1 - j & 1) << 14  # Lanes wrap mod 4.
    for i in range(len(tags)):
        row = np.uint64(tags[i] >> ROW_SHIFT)
        value = in_lanes(residual[i] << 14)
        for j in range(table.k):
            value = add_lanes(value, vectors.multiply_lanes(load(digits, j), in_lanes(window[j, row])))
        is_two = vectors.lanes_at_most(add_lanes(value, in_lanes(1 << 15)), zero)
        sign = subtract_lanes(is_two, vectors.lanes_at_most(value, zero))
        store(signs, i, vectors.multiply_lanes(sign, in_lanes(weight_of(tags[i], weights))))

    inner, outer, _ = transform_shape(len(tags), table)
    for first_digits in range(1 << outer):
        for i in range(len(tags)):
            index = (tags[i] & INDEX_MASK) >> table.has_intercept
            sign = vectors.broadcast(-(count_ones(index >> inner & first_digits) & 1) | vectors.EACH_LANE)
            cell = index & (1 << inner) - 1
            store(cells, cell, add_lanes(load(cells, cell), vectors.multiply_lanes(load(signs, i), sign)))
        for axis in range(2, inner, 2):
            for quarter in range(1 << inner - 2):
                first = quarter + 3 * (quarter >> axis << axis)
                a, b, c, d = _butterflies(cells, first, 1 << axis)
                store(cells, first, add_lanes(a, c))
                store(cells, first + (1 << axis), add_lanes(b, d))
                store(cells, first + (2 << axis), subtract_lanes(a, c))
                store(cells, first + (3 << axis), subtract_lanes(b, d))
        for first in range(0, 1 << inner, 4):  # The last pass is spared: max(|a + c|, |a - c|) = |a| + |c|.
            a, b, c, d = _butterflies(cells, first, 1)
            lead = vectors.larger_lanes(add_lanes(_size(a), _size(c)), add_lanes(_size(b), _size(d)))
            largest = vectors.larger_lanes(largest, lead)
            for cell in range(4):
                store(cells, first + cell, zero)
    store(leads, 0, largest)


@helper
def _butterflies(cells: Array, first: int, step: int) -> tuple[object, object, object, object]:
    """Return the sum and the difference of each of two pairs of cells."""
    a, b = load(cells, first), load(cells, first + step)
    c, d = load(cells, first + 2 * step), load(cells, first + 3 * step)
    return add_lanes(a, b), subtract_lanes(a, b), add_lanes(c, d), subtract_lanes(c, d)


@helper
def _size(lanes: object) -> object:
    return vectors.larger_lanes(lanes, subtract_lanes(in_lanes(0), lanes))
