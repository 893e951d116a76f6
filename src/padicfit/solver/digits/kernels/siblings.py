"""Bound the next digit's cost for 32 sibling nodes at once, at p = 2.

Each sibling has one lane. There a row counts as its weight if its next digit is 0, as minus that if it
is 1, and not at all if the sibling drops it. The Walsh-Hadamard transform then gives each candidate's lead:
its right weight less its wrong weight.
"""

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.compiled import count_ones, helper
from padicfit.solver.digits.kernels.tables import INDEX_MASK, ROW_SHIFT, Table, weight_of
from padicfit.solver.digits.kernels.vectors import (
    EACH_LANE,
    LANES,
    add_lanes,
    broadcast,
    in_lanes,
    lanes_at_most,
    larger_lanes,
    load,
    multiply_lanes,
    store,
    subtract_lanes,
)

MOST_WEIGHT = 2**15 - 1
MOST_DIGITS = 12  # that are transformed; the others are tried in turn


@helper
def largest_leads(
    window: Array,
    weights: Array,
    tags: Array,
    residual: Array,
    keys: Array,
    table: Table,
    space: tuple[Array, Array, Array],
    leads: Array,
) -> int:
    """For each key's child, bound the right less the wrong weight of its candidates. Return the work.

    ``space`` has lanes for each column, a vector for each row, and cells, which are 0 before and after.
    """
    (digits, signs, cells), k, zero = space, table.k, broadcast(0)
    for j in range(k):
        for lane in range(len(keys)):
            digits[j * LANES + lane] = (keys[lane] >> k - 1 - j & 1) << 14  # Lanes wrap round mod 4.
    for i in range(len(tags)):
        row, value = np.uint64(tags[i] >> ROW_SHIFT), in_lanes(residual[i] << 14)
        for j in range(k):
            value = add_lanes(value, multiply_lanes(load(digits, j), in_lanes(window[j, row])))
        sign = subtract_lanes(
            lanes_at_most(add_lanes(value, in_lanes(1 << 15)), zero), lanes_at_most(value, zero)
        )
        store(signs, i, multiply_lanes(sign, in_lanes(weight_of(tags[i], weights))))

    skipped = 1 if table.has_intercept else 0  # An intercept's digit only changes the sign.
    inner = min((k - skipped) & ~1, 8 if len(tags) < 1024 else 10 if len(tags) < 4096 else MOST_DIGITS)
    size, largest = 1 << inner, zero
    for outer in range(1 << k - skipped - inner):
        for i in range(len(tags)):
            index = (tags[i] & INDEX_MASK) >> skipped
            sign = broadcast(-(count_ones(index >> inner & outer) & 1) | EACH_LANE)
            store(
                cells,
                index & size - 1,
                add_lanes(load(cells, index & size - 1), multiply_lanes(load(signs, i), sign)),
            )
        for axis in range(0, inner, 2):
            for quarter in range(size >> 2):
                _transform_four(cells, quarter + 3 * (quarter >> axis << axis), 1 << axis)
        for cell in range(size):
            largest = larger_lanes(
                largest, larger_lanes(load(cells, cell), subtract_lanes(zero, load(cells, cell)))
            )
            store(cells, cell, zero)
    store(leads, 0, largest)
    return len(tags) * k // 3 + ((len(tags) + size * (inner + 4) // 5) << k - skipped - inner)


@helper
def _transform_four(cells: Array, first: int, step: int) -> None:
    a, b, c, d = (
        load(cells, first),
        load(cells, first + step),
        load(cells, first + 2 * step),
        load(cells, first + 3 * step),
    )
    a, b, c, d = add_lanes(a, b), subtract_lanes(a, b), add_lanes(c, d), subtract_lanes(c, d)
    store(cells, first, add_lanes(a, c))
    store(cells, first + step, add_lanes(b, d))
    store(cells, first + 2 * step, subtract_lanes(a, c))
    store(cells, first + 3 * step, subtract_lanes(b, d))
