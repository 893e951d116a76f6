"""Depth-first search through nodes whose columns stay fixed and whose digits a table can list.

The kernel only discards. Its budgets are integers that are rounded up, and it hands each node that might
be a leaf back to Python, where losses are exact. A candidate is a key: its wrong weight, then its index.
"""

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.compiled import count_ones, helper, lean_kernel
from padicfit.solver.digits.kernels.tables import (
    DIGIT_MASK,
    DIGIT_SHIFT,
    HIGH_MASK,
    HIGH_SHIFT,
    LOW_MASK,
    ROW_SHIFT,
    count_agreements,
    power,
)

KEY_SHIFT = 24
INDEX_MASK = 2**KEY_SHIFT - 1
LISTED = 256  # A node with more candidates lists only its best, and leaves the rest to Python.
SATURATED = 2**61

# A frame: its rows and keys on the stacks, its budget, its best key and the one being tried, whether keys
# are left unlisted, and the number of levels since a row was dropped.
START, COUNT, NEXT, END, BUDGET, FIRST, TRIED, UNLISTED, CLEAN = range(9)
FRAME_SIZE = 9


@lean_kernel
def add_columns(window: Array, rows: Array, shift: int, factors: Array, total: Array) -> None:
    """Add ``factors @ window`` to ``total``, on the rows with the indices ``rows >> shift``."""
    for j in range(len(factors)):
        factor, column = factors[j], window[j]
        if factor:
            for i in range(len(total)):
                total[i] += factor * column[np.uint64(rows[i] >> shift)]


@lean_kernel
def sweep(
    window: Array,
    weights: Array,
    root: tuple[Array, Array, Array],
    frames: Array,
    stacks: tuple[Array, Array, Array],
    tables: tuple[Array, Array, Array],
    scratch: Array,
    p: int,
    inverses: Array,
    scale: tuple[int, int, int, int],
    limits: tuple[int, int, int],
) -> tuple[int, bool]:
    """Search below frame 0. Return the depth reached, and whether that node is handed back.

    ``root`` and ``stacks`` hold tags, residuals and keys. ``scale`` is the budget of one unit of weight,
    the numerator and denominator of the base, and 1/p mod 2**64. ``limits`` are the digits left, the
    clean levels after which to suspect an exact fit, and the work to do.
    """
    k, depth = len(window), 0
    unit, numerator, denominator, reciprocal = scale
    digits_left, patience, work = limits
    table = tables[0][: power(p, k)]
    for value in range(3 * p):
        scratch[3, value] = value % p == 0
    while True:
        frame = frames[depth]
        tags, residual, keys = stacks if depth else root
        if frame[NEXT] == frame[END]:
            if depth == 0 or frame[UNLISTED]:
                return depth, False
            depth -= 1
            continue
        key, child = keys[frame[NEXT]], frames[depth + 1]
        first, last = frame[START], frame[START] + frame[COUNT]
        # A last child takes its parent's place.
        start = 0 if depth == 0 else first if frame[NEXT] + 1 == frame[END] and not frame[UNLISTED] else last
        if work < 0 or start + frame[COUNT] > len(stacks[0]):
            return depth, False
        frame[NEXT] += 1
        frame[TRIED] = key

        _spell(key, p, scratch[0, :k])
        count = _keep(
            tags[first:last], residual[first:last], stacks[0][start:], stacks[1][start:], p, k, scratch
        )
        child_tags, child_residual = stacks[0][start : start + count], stacks[1][start : start + count]
        add_columns(window, child_tags, np.int64(ROW_SHIFT), scratch[0, :k], child_residual)
        _next_digit(child_tags, child_residual, p, reciprocal)
        clean = 0 if key >> KEY_SHIFT else frame[CLEAN] + 1
        child[START], child[COUNT], child[CLEAN], child[UNLISTED] = start, count, clean, 0
        if count <= k or depth + 1 == digits_left or (clean >= patience and clean & (clean - 1) == 0):
            return depth + 1, True

        total = count_agreements(child_tags, weights, p, k, inverses, tables[0], tables[1], tables[2])
        work -= frame[COUNT] + count * k + len(table) * (1 if p == 2 else k * p) + 64
        slack = frame[BUDGET] - (key >> KEY_SHIFT) * unit
        budget = total * unit + 1
        if slack < SATURATED // numerator:
            budget = min(budget, (slack * numerator + denominator - 1) // denominator)
        needed, most = total - (budget - 1) // unit, table[0]
        for index in range(len(table)):
            most = max(most, table[index])
        if most < needed:
            continue
        child[BUDGET] = budget
        child[NEXT] = (depth + 1) * LISTED
        if _list(table, needed, most, total, stacks[2], child) % p == 0 and _lost_rank(
            window, child_tags, table, child[FIRST] & INDEX_MASK, p, scratch
        ):
            return depth + 1, True
        depth += 1


@helper
def _spell(key: int, p: int, digits: Array) -> None:
    index = key & INDEX_MASK
    for j in range(len(digits) - 1, -1, -1):
        digits[j] = index % p
        index //= p


@helper
def _products(digits: Array, p: int, values: Array) -> None:
    """Tabulate ``a . digits`` mod p for every a."""
    values[0], size = 0, 1
    for j in range(len(digits) - 1, -1, -1):
        for i in range(size * (p - 1)):
            value = values[i] + digits[j]
            values[np.uint64(i + size)] = value - p if value >= p else value
        size *= p


@helper
def _keep(
    tags: Array, residual: Array, kept_tags: Array, kept_residual: Array, p: int, k: int, scratch: Array
) -> int:
    """Copy the rows that agree with the digits in ``scratch[0]``, and count them."""
    high, low, count = scratch[1], scratch[2], 0
    if p == 2:
        index = 0
        for j in range(k):
            index = 2 * index + scratch[0, j]
        mask = 1 << DIGIT_SHIFT | (index >> k // 2) << HIGH_SHIFT | index & (1 << k // 2) - 1
        for i in range(len(tags)):
            tag = tags[i]
            kept_tags[np.uint64(count)], kept_residual[np.uint64(count)] = tag, residual[i]
            count += ~count_ones(tag & mask) & 1
        return count
    _products(scratch[0, : k - k // 2], p, high)
    _products(scratch[0, k - k // 2 : k], p, low)
    for i in range(len(tags)):
        tag = tags[i]
        value = (
            high[(tag >> HIGH_SHIFT) & HIGH_MASK] + low[tag & LOW_MASK] + ((tag >> DIGIT_SHIFT) & DIGIT_MASK)
        )
        kept_tags[np.uint64(count)], kept_residual[np.uint64(count)] = tag, residual[i]
        count += scratch[3, np.uint64(value)]
    return count


@helper
def _next_digit(tags: Array, residual: Array, p: int, reciprocal: int) -> None:
    """Divide the residuals by p, and put their new lowest digits in the tags."""
    others = ~(DIGIT_MASK << DIGIT_SHIFT)
    if p == 2:
        for i in range(len(tags)):
            residual[i] >>= 1
            tags[i] = tags[i] & others | (residual[i] & 1) << DIGIT_SHIFT
    else:
        for i in range(len(tags)):
            residual[i] *= reciprocal
            tags[i] = tags[i] & others | np.int64(np.uint64(residual[i]) % np.uint64(p)) << DIGIT_SHIFT


@helper
def _list(table: Array, needed: int, most: int, total: int, keys: Array, frame: Array) -> int:
    """Sort the candidates within budget into the frame's keys, and count those that tie for best."""
    start = end = frame[NEXT]
    ties = 0
    for index in range(len(table)):
        if table[index] >= needed:
            key = (total - table[index]) << KEY_SHIFT | index
            if table[index] == most:
                frame[FIRST] = frame[FIRST] if ties else key
                ties += 1
            if end - start == LISTED:
                frame[UNLISTED] = 1
                continue
            place = end
            while place > start and keys[place - 1] > key:
                keys[place] = keys[place - 1]
                place -= 1
            keys[place] = key
            end += 1
    keys[start] = frame[FIRST]
    frame[END] = start + 1 if frame[UNLISTED] else end
    return ties


@helper
def _lost_rank(window: Array, tags: Array, table: Array, best: int, p: int, scratch: Array) -> bool:
    """Tell whether the rows cannot tell the best candidate from one that ties with it."""
    k = len(window)
    _spell(best, p, scratch[1, :k])
    for index in range(best + 1, len(table)):
        if table[index] == table[best]:
            _spell(index, p, scratch[2, :k])
            value = i = 0
            while i < len(tags) and value == 0:
                for j in range(k):
                    value += window[j, tags[i] >> ROW_SHIFT] * (scratch[1, j] - scratch[2, j])
                value %= p
                i += 1
            if value == 0:
                return True
    return False
