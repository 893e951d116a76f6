"""Depth-first search through nodes whose columns stay fixed and whose digits a table can list.

The kernel only discards. Its budgets are integers that are rounded up, and it hands each node that might
be a leaf back to Python, where losses are exact.
"""

from typing import NamedTuple, Self

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.compiled import count_ones, helper, helper_for, lean_kernel
from padicfit.solver.digits.kernels import siblings, tables
from padicfit.solver.digits.kernels.siblings import Triple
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
    rows: Array  # Tags, and residuals.
    keys: Array  # A line for each depth.
    lanes: Triple
    leads: Array

    @classmethod
    def of(cls, rows: int, k: int) -> Self:
        """Allocate the space for nodes of up to so many rows."""
        sizes = k, min(rows, siblings.MOST_WEIGHT), 2 ** min(k + 1, siblings.MOST_DIGITS)
        digits, signs, cells = (empty_vectors(size).view(np.int16) for size in sizes)
        cells[:] = 0
        frames, keys = (np.empty((DEEPEST, size), np.int64) for size in (BOUNDED + 1, LISTED))
        stacks = np.empty((2, 2 * rows + 4096), np.int64)
        return cls(frames, stacks, keys, (digits, signs, cells), np.empty((DEEPEST, LANES), np.int16))


@lean_kernel()
def sweep(
    window: Array, weights: Array, root: Triple, space: Space, table: Table, limits: tuple[int, ...]
) -> tuple[int, bool, int]:
    """Search below frame 0. Return the depth reached, whether that node is handed back, and the work.

    ``root`` holds tags, residuals and keys. ``limits`` are the budget of one unit of weight, the numerator
    and denominator of the base, the digits left, the clean levels after which to suspect an exact fit, and
    the work to do.
    """
    frames, stacks, listed, lanes, leads = space
    unit, numerator, denominator, digits_left, patience, most_work = limits
    depth = work = 0
    while True:
        frame = frames[depth]
        position = frame[NEXT]
        if position == frame[END] and depth:
            depth -= 1
            continue
        first, last = frame[START], frame[START] + frame[COUNT]
        # A last child takes its parent's place.
        start = 0 if depth == 0 else first if position + 1 == frame[END] else last
        if position == frame[END] or work > most_work or start + frame[COUNT] > stacks.shape[1]:
            return depth, False, work
        frame[NEXT] += 1
        tags, residual, keys = (
            (stacks[0, first:last], stacks[1, first:last], listed[depth]) if depth else root
        )
        wrong = keys[position] >> INDEX_BITS
        total = frame[TOTAL] - wrong
        slack = frame[BUDGET] - wrong * unit
        budget = total * unit + 1
        if slack < SATURATED // numerator:
            budget = min(budget, (slack * numerator + denominator - 1) // denominator)
        allowed = (budget - 1) // unit

        # Where the budget is wide, as on the first dive, no bound would help.
        may_bound = table.p == 2 and frame[TOTAL] <= siblings.MOST_WEIGHT and 2 * allowed < total
        if may_bound and depth + 1 < digits_left and frame[BOUNDED] <= position <= frame[END] - FAMILY:
            family = tags, residual, keys[position : min(position + LANES, frame[END])]
            siblings.largest_leads(window, weights, family, table, lanes, leads[depth])
            work += siblings.transform_shape(len(tags), table)[2]
            frame[BOUNDED] = position + LANES
        if position < frame[BOUNDED] and total - leads[depth, position - frame[BOUNDED]] > 2 * allowed:
            continue

        kept = stacks[0, start:], stacks[1, start:]
        count = _descend(window, (tags, residual), kept, keys[position] & INDEX_MASK, table)
        work += frame[COUNT] // 2 + count * (table.k + 4) // 4
        clean = 0 if wrong else frame[CLEAN] + 1
        child = frames[depth + 1]
        child[START], child[COUNT], child[NEXT], child[BOUNDED] = start, count, 0, 0
        child[TOTAL], child[BUDGET], child[CLEAN] = total, budget, clean
        if count <= table.k or depth + 1 == digits_left or (clean >= patience and clean & (clean - 1) == 0):
            return depth + 1, True, work
        child[END], done = tables.list_keys(
            table, kept[0][:count], weights, total, allowed, listed[depth + 1]
        )
        work += done
        if child[END] > LISTED:
            return depth + 1, True, work
        if child[END]:
            depth += 1
            keys = listed[depth, : child[END]]
            _sort(keys)
            if _lost_rank(kept[0][:count], keys, table.p):
                return depth, True, work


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


def _plain_descend(window: Array, rows: Rows, kept: Rows, index: int, table: Table) -> int:
    tags, residual = rows
    values = residual + tables.base_p_digits(index, table.p, table.k) @ window.take(tags >> ROW_SHIFT, axis=1)
    agreeing = np.flatnonzero(values % table.p == 0)
    quotients = kept[1][: len(agreeing)] = values[agreeing] // table.p
    kept[0][: len(agreeing)] = tables.with_residual(
        tags[agreeing] & ~(DIGIT_MASK << INDEX_BITS), quotients, table.p
    )
    return len(agreeing)


@helper_for(_plain_descend)
def _descend(window: Array, rows: Rows, kept: Rows, index: int, table: Table) -> int:
    """Keep the rows that agree with a candidate, take them one digit down, and count them."""
    p, k = table.p, table.k
    count = _keep(rows, kept, index, table)
    tags, residual = kept[0][:count], kept[1][:count]
    digits = table.products[0]
    for j in range(k - 1, -1, -1):
        index, digits[j] = divmod(index, p)
    add_columns(window, tags, np.int64(ROW_SHIFT), digits[: k - table.has_intercept], residual)
    intercept = digits[k - 1] if table.has_intercept else 0
    for i in range(count):
        residual[i] = residual[i] + intercept >> 1 if p == 2 else (residual[i] + intercept) * table.reciprocal
        digit = residual[i] & 1 if p == 2 else np.int64(split(residual[i], p)[1])
        tags[i] = tags[i] & ~(DIGIT_MASK << INDEX_BITS) | digit << INDEX_BITS
    return count


@helper
def _keep(rows: Rows, kept: Rows, index: int, table: Table) -> int:
    """Copy the rows that agree with a candidate, and count them."""
    tags, residual = rows
    lows, highs = table.products[0], table.products[1]
    size = tables.power(table.p, table.k)
    is_whole = size < min(len(tags), len(lows))  # One look-up beats two.
    if table.p > 2:
        length = table.k if is_whole else table.k // 2
        size = tables.power(table.p, length)
        _tabulate_products(index, length, table.p, lows)
        _tabulate_products(index // size, table.k - length, table.p, highs)
    count = np.uint64(0)
    for i in range(len(tags)):
        tag = tags[i]
        kept[0][count], kept[1][count] = tag, residual[i]
        if table.p == 2:
            count += np.uint64(~count_ones(tag & (1 << INDEX_BITS | index)) & 1)
            continue
        high, low = split(tag & INDEX_MASK, size)
        product = lows[np.uint64(tag & INDEX_MASK)] if is_whole else highs[high] + lows[low]
        # Times 1/p mod 2**64, only the multiples of p stay small.
        count += np.uint64((product + (tag >> INDEX_BITS & DIGIT_MASK)) * table.reciprocal >> 32 == 0)
    return np.int64(count)  # type: ignore[return-value]


@helper
def _tabulate_products(index: int, count: int, p: int, values: Array) -> None:
    """Tabulate ``a . t`` for every a, where t is so many last digits of an index."""
    values[0] = 0
    for place in range(count):
        index, digit = divmod(index, p)
        size = tables.power(p, place)
        for i in range(size * (p - 1)):
            values[np.uint64(i + size)] = values[i] + digit


@helper_for(np.ndarray.sort)
def _sort(keys: Array) -> None:
    """Shell's sort."""
    gap = len(keys)
    while gap > 1:
        gap = gap // 3 + 1
        for place in range(gap, len(keys)):
            while place >= gap and keys[place - gap] > keys[place]:
                keys[place], keys[place - gap] = keys[place - gap], keys[place]
                place -= gap


@helper
def _lost_rank(tags: Array, keys: Array, p: int) -> bool:
    """Tell whether the rows cannot tell the best candidate from one that ties with it."""
    for other in range(1, len(keys)):
        if keys[other] >> INDEX_BITS > keys[0] >> INDEX_BITS:
            break
        difference = i = 0
        while i < len(tags) and difference % p == 0:
            entries, a, b = tags[i] & INDEX_MASK, keys[0] & INDEX_MASK, keys[other] & INDEX_MASK
            while entries:
                difference += entries % p * (a - b)
                entries, a, b = entries // p, a // p, b // p
            i += 1
        if difference % p == 0:
            return True
    return False
