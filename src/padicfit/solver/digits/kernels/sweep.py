"""Depth-first search through nodes whose columns stay fixed and whose digits a table can list.

The kernel only discards. Its budgets are integers that are rounded up, and it hands each node that might
be a leaf back to Python, where losses are exact.
"""

from typing import NamedTuple, Self

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.compiled import count_ones, helper, helper_for, lean_kernel
from padicfit.solver.digits.kernels import tables
from padicfit.solver.digits.kernels.siblings import MOST_DIGITS, MOST_WEIGHT, Triple, largest_leads
from padicfit.solver.digits.kernels.tables import DIGIT_MASK, INDEX_BITS, INDEX_MASK, ROW_SHIFT, Table, split
from padicfit.solver.digits.kernels.vectors import LANES, empty_vectors

FAMILY = 6  # siblings, from which on they are bounded together
LISTED = 4096  # A node with more candidates is handed back.
DEEPEST = 64
SATURATED = 2**61

# A frame: where its rows are, its range of keys, its weight and its budget, the levels since a row was
# dropped, and the end of the keys whose children have been bounded.
START, COUNT, NEXT, END, TOTAL, BUDGET, CLEAN, BOUNDED = range(8)

Rows = tuple[Array, Array]  # Their tags and their residuals.


class Space(NamedTuple):
    """The stacks of a sweep, and the space and results of ``largest_leads``."""

    frames: Array
    rows: Rows
    keys: Array  # A line for each depth.
    siblings: Triple
    leads: Array

    @classmethod
    def of(cls, rows: int, k: int) -> Self:
        """Allocate the space for nodes of up to so many rows."""
        stacks = np.empty(2 * rows + 4096, np.int64), np.empty(2 * rows + 4096, np.int64)
        sizes = k, min(rows, MOST_WEIGHT), 2 ** min(k + 1, MOST_DIGITS)
        digits, signs, cells = (empty_vectors(size).view(np.int16) for size in sizes)
        cells[:] = 0
        frames, leads = np.zeros((DEEPEST, BOUNDED + 1), np.int64), np.empty((DEEPEST, LANES), np.int16)
        return cls(frames, stacks, np.empty((DEEPEST, LISTED), np.int64), (digits, signs, cells), leads)


def _plain_add_columns(window: Array, rows: Array, shift: int, factors: Array, total: Array) -> None:
    total += factors @ np.take(window[: len(factors)], rows >> shift, axis=1)


@lean_kernel(_plain_add_columns)
def add_columns(window: Array, rows: Array, shift: int, factors: Array, total: Array) -> None:
    """Add ``factors @ window`` to ``total``, on the rows with the indices ``rows >> shift``."""
    for j in range(len(factors)):
        factor, column = factors[j], window[j]
        if factor:
            for i in range(len(total)):
                total[i] += factor * column[np.uint64(rows[i] >> shift)]


@lean_kernel()
def sweep(
    window: Array, weights: Array, root: Triple, space: Space, table: Table, limits: tuple[int, ...]
) -> tuple[int, bool, int]:
    """Search below frame 0. Return the depth reached, whether that node is handed back, and the work.

    ``root`` holds tags, residuals and keys. ``limits`` are the budget of one unit of weight, the numerator
    and denominator of the base, the digits left, the clean levels after which to suspect an exact fit, and
    the work to do.
    """
    (frames, stacks, listed, siblings, leads), p, k, depth, work = space, table.p, table.k, 0, 0
    unit, numerator, denominator, digits_left, patience, most_work = limits
    while True:
        frame = frames[depth]
        tags, residual, keys = (stacks[0], stacks[1], listed[depth]) if depth else root
        if frame[NEXT] == frame[END]:
            if depth == 0:
                return depth, False, work
            depth -= 1
            continue
        key, child = keys[frame[NEXT]], frames[depth + 1]
        first, last = frame[START], frame[START] + frame[COUNT]
        tags, residual = tags[first:last], residual[first:last]
        # A last child takes its parent's place.
        start = 0 if depth == 0 else first if frame[NEXT] + 1 == frame[END] else last
        if work > most_work or start + frame[COUNT] > len(stacks[0]):
            return depth, False, work
        position, wrong = frame[NEXT], key >> INDEX_BITS
        frame[NEXT] += 1
        total, slack = frame[TOTAL] - wrong, frame[BUDGET] - wrong * unit
        budget = total * unit + 1
        if slack < SATURATED // numerator:
            budget = min(budget, (slack * numerator + denominator - 1) // denominator)
        allowed = (budget - 1) // unit
        # Where the budget is wide, as on the first dive, no bound would help.
        is_binary = p == 2 and frame[TOTAL] <= MOST_WEIGHT and depth + 1 < digits_left and 2 * allowed < total
        if is_binary and frame[BOUNDED] <= position <= frame[END] - FAMILY:
            family = tags, residual, keys[position : min(position + LANES, frame[END])]
            work += largest_leads(window, weights, family, table, siblings, leads[depth])
            frame[BOUNDED] = position + LANES
        if position < frame[BOUNDED] and total - leads[depth, position - frame[BOUNDED]] > 2 * allowed:
            continue

        count = _descend(window, (tags, residual), (stacks[0][start:], stacks[1][start:]), key, table)
        kept = stacks[0][start : start + count]
        work += frame[COUNT] // 2 + count * (k + 4) // 4
        clean = 0 if wrong else frame[CLEAN] + 1
        child[START], child[COUNT], child[NEXT], child[BOUNDED] = start, count, 0, 0
        child[TOTAL], child[BUDGET], child[CLEAN] = total, budget, clean
        if count <= k or depth + 1 == digits_left or (clean >= patience and clean & (clean - 1) == 0):
            return depth + 1, True, work

        keys = listed[depth + 1]
        child[END], _, ties, done = tables.list_keys(table, kept, weights, total, allowed, tables.WHOLE, keys)
        work += done
        if child[END] > LISTED:
            return depth + 1, True, work
        if child[END]:
            _sort(keys[: child[END]])
            depth += 1
            if ties % p == 0 and _lost_rank(kept, keys[:ties], table):
                return depth, True, work


def _plain_descend(window: Array, rows: Rows, kept: Rows, key: int, table: Table) -> int:
    (tags, residual), p = rows, table.p
    point = tables.base_p_digits(key & INDEX_MASK, p, table.k)
    values = residual + point @ window.take(tags >> ROW_SHIFT, axis=1)
    agreeing = np.flatnonzero(values % p == 0)
    count, quotients = len(agreeing), values[agreeing] // p
    kept[0][:count] = tags[agreeing] & ~(DIGIT_MASK << INDEX_BITS) | quotients % p << INDEX_BITS
    kept[1][:count] = quotients
    return count


@helper_for(_plain_descend)
def _descend(window: Array, rows: Rows, kept: Rows, key: int, table: Table) -> int:
    """Keep the rows that agree with a candidate, take them one digit down, and count them."""
    p, k, count = table.p, table.k, _keep(rows, kept, key, table)
    tags, residual, digits, index = kept[0][:count], kept[1][:count], table.products[0], key & INDEX_MASK
    for j in range(k - 1, -1, -1):
        index, digits[j] = index // p, index % p
    add_columns(window, tags, np.int64(ROW_SHIFT), digits[: k - table.has_intercept], residual)
    intercept, others = digits[k - 1] if table.has_intercept else 0, ~(DIGIT_MASK << INDEX_BITS)
    if p == 2:
        for i in range(count):
            residual[i] = residual[i] + intercept >> 1
            tags[i] = tags[i] & others | (residual[i] & 1) << INDEX_BITS
    else:
        by_p = tables.divisor(p)
        for i in range(count):
            residual[i] = (residual[i] + intercept) * table.reciprocal
            tags[i] = tags[i] & others | np.int64(split(residual[i], by_p)[1]) << INDEX_BITS
    return count


@helper
def _tabulate_products(index: int, count: int, p: int, values: Array) -> int:
    """Tabulate ``a . t`` mod p for every a, where t is the last digits of an index. Return the others."""
    values[0], size = 0, 1
    for _ in range(count):
        index, digit = index // p, index % p
        for i in range(size * (p - 1)):
            value = values[i] + digit
            values[np.uint64(i + size)] = value - p if value >= p else value
        size *= p
    return index


@helper
def _keep(rows: Rows, kept: Rows, key: int, table: Table) -> int:
    """Copy the rows that agree with a candidate, and count them."""
    (tags, residual), (kept_tags, kept_residual) = rows, kept
    p, k, (lows, highs), count = table.p, table.k, table.products, 0
    if p == 2:
        mask = 1 << INDEX_BITS | key & INDEX_MASK
        for i in range(len(tags)):
            tag = tags[i]
            kept_tags[np.uint64(count)], kept_residual[np.uint64(count)] = tag, residual[i]
            count += ~count_ones(tag & mask) & 1
        return count
    length = k if tables.power(p, k) < min(len(tags), len(lows)) else k // 2  # One look-up beats two.
    _tabulate_products(_tabulate_products(key & INDEX_MASK, length, p, lows), k - length, p, highs)
    by_length = tables.divisor(tables.power(p, length))
    for i in range(len(tags)):
        tag = tags[i]
        if length == k:
            product = lows[np.uint64(tag & INDEX_MASK)]
        else:
            high, low = split(tag & INDEX_MASK, by_length)
            product = highs[high] + lows[low]
        kept_tags[np.uint64(count)], kept_residual[np.uint64(count)] = tag, residual[i]
        count += table.remainders[np.uint64(product + (tag >> INDEX_BITS & DIGIT_MASK))] == 0
    return count


@helper_for(np.ndarray.sort)
def _sort(keys: Array) -> None:
    """Shell's sort."""
    gap = len(keys)
    while gap > 1:
        gap = gap // 3 + 1
        for end in range(gap, len(keys)):
            key, place = keys[end], end
            while place >= gap and keys[place - gap] > key:
                keys[place] = keys[place - gap]
                place -= gap
            keys[place] = key


@helper
def _lost_rank(tags: Array, ties: Array, table: Table) -> bool:
    """Tell whether the rows cannot tell the best candidate from one that ties with it."""
    p = table.p
    for other in range(1, len(ties)):
        value = i = 0
        while i < len(tags) and value % p == 0:
            entries, a, b = tags[i] & INDEX_MASK, ties[0] & INDEX_MASK, ties[other] & INDEX_MASK
            while entries:
                value += entries * (a - b)
                entries, a, b = entries // p, a // p, b // p
            value, i = value % p, i + 1
        if value == 0:
            return True
    return False
