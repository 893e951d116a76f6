"""Count the agreeing rows of all p**k candidates, and list those with enough.

The last digits of a candidate index the cells of a table. Each cell is a vector of counters, one for each
of up to 32 values of the first digits, so one table serves a whole batch of those. A row is entered as a
vote on the last digit, and a Radon transform then turns the other entries of the rows into digits of the
candidates. Rows whose last entry is 0 have a second block of cells, where they vote on a digit that must
come out as 0. Counters have 16, 32 or 64 bits and never carry, so words of them add at once.

A row is packed into one word, its tag: its index, its residual mod p, and its k entries mod p as a number
in base p. A candidate is packed into a key: its wrong weight, then its digits as a number in base p.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.modular import field_of, word_inverse
from padicfit.arithmetic.valuation import residues
from padicfit.compiled import helper, high_word, lean_kernel
from padicfit.solver.digits.kernels import vectors
from padicfit.solver.digits.kernels.vectors import add_lanes, add_words, broadcast, in_lanes, load, store

INDEX_BITS, ROW_SHIFT = 27, 36
INDEX_MASK = 2**INDEX_BITS - 1
DIGIT_MASK = 2 ** (ROW_SHIFT - INDEX_BITS) - 1
CACHED_ROWS = 2**15  # Temporary arrays of this length stay in the cache.
MOST_CELLS = 2**17
LARGEST_PRIME = 61  # for which residuals fit in lanes of 16 bits
# For counters of 16, 32 and 64 bits, the counter that each lane belongs to.
COUNTER_OF_LANE = (np.arange(32) // np.array([[1], [2], [4]])).astype(np.int16).view(np.int64).ravel()


class Table(NamedTuple):
    """The shape of a table, and its work space."""

    p: int
    k: int
    reciprocal: int  # 1/p mod 2**64, or 2**15 if p is 2
    most_digits: int  # that index the cells
    has_intercept: bool  # Whether every row's last entry is 1, so that one block is enough.
    places: Array  # For each value of a row's last entries: its first cell, and the factor of its vote.
    lines: Array  # For each t and s, the cells (a, s - a t) of a p by p square.
    cells: Array  # Two buffers, of two blocks each.
    products: Array  # Those of a row's entries with a candidate's digits, in two halves.
    merged: Array  # The tags and the weights of the distinct rows, if they are few.


def new_table(p: int, k: int, rows: int, total: int, has_intercept: bool = False) -> Table:
    """Allocate a table for up to this many rows, of up to this total weight."""
    digits = max(cheapest_shape(p, k, rows, total, k)[1], 1)
    cells = vectors.empty_vectors(4 * p**digits).reshape(2, 2, -1)
    products = vectors.empty_vectors(2 * (p ** (k // 2) * (1 + p // 8) + 512)).reshape(2, -1)
    merged = np.empty((2, p ** (k + 1) if p ** (k + 1) < min(2 * rows, INDEX_MASK) else 0), np.int64)
    reciprocal = 2**15 if p == 2 else word_inverse(p)
    return Table(p, k, reciprocal, digits, has_intercept, *_indices(p, digits), cells, products, merged)


@lru_cache(maxsize=16)
def _indices(p: int, digits: int) -> tuple[Array, Array]:
    """Tabulate the places and the lines. A row votes as if it were scaled to end in -1."""
    factors = np.maximum(np.arange(p), 1)
    scaled = (
        base_p_digits(np.arange(p ** (digits - 1)), p, digits - 1)[:, None]
        * -field_of(p).inverses[factors, None]
    )
    starts = scaled % p @ p ** np.arange(digits - 1, 0, -1)
    starts[:, 0] += p**digits
    t, s, a = np.ogrid[:p, :p, :p]
    return np.dstack(np.broadcast_arrays(starts, factors)).reshape(-1, 2), (a * p + (s - a * t) % p).astype(
        np.int16
    )


def row_tags(columns: Array, rows: Array, p: int) -> Array:
    """Pack the indices of rows with their entries mod p."""
    tags = rows << ROW_SHIFT
    for start in range(0, len(rows), CACHED_ROWS):
        for place, column in enumerate(columns[::-1, start : start + CACHED_ROWS]):
            tags[start : start + CACHED_ROWS] += residues(column, p) * p**place
    return tags


def with_residual(tags: Array, residual: Array, p: int) -> Array:
    """Return tags that hold the residual mod p as well."""
    return residues(residual, p) << INDEX_BITS | tags


def base_p_digits(indices: Array | int, p: int, k: int) -> Array:
    """Return the k digits of each index, the highest first."""
    return np.asarray(indices)[..., None] // p ** np.arange(k - 1, -1, -1) % p


@helper
def power(p: int, exponent: int) -> int:
    """Return ``p**exponent``, with less to compile."""
    value = 1
    for _ in range(exponent):
        value *= p
    return value


@helper
def split(index: int, size: int) -> tuple[np.uint64, np.uint64]:
    """Return ``divmod(index, size)``, unsigned to index quickly. A loop divides once, and then multiplies."""
    quotient = high_word(4 * index, np.uint64(2**62) // np.uint64(max(size, 1)) + np.uint64(1))
    return np.uint64(quotient), np.uint64(index - quotient * size)


@helper
def weight_of(tag: int, weights: Array) -> int:
    """Return a row's weight. No weights mean ones."""
    return weights[np.uint64(tag >> ROW_SHIFT)] if len(weights) else 1


@helper
def counter_bits(total: int) -> int:
    """Return the width of counters that reach this total with their top bit to spare."""
    return 16 if total < 2**15 else 32 if total < 2**31 else 64


@helper
def cheapest_shape(p: int, k: int, rows: int, total: int, most_digits: int) -> tuple[int, int]:
    """Return the least work to count all the candidates, and how many digits then index the cells."""
    entering = min(rows, power(p, k + 1)) * (2 * p + 10)
    least, best = entering + 200, 0
    for digits in range(1, min(k, most_digits) + 1):
        cells = power(p, digits)
        transform = cells * (4 + (digits - 1) * (p - 1 if p < 5 else p + 3)) * (2 if cells < 400 else 3) // 2
        batches = -(-power(p, k - digits) * counter_bits(total) // vectors.BITS)
        cycles = batches * (entering + transform + 4 * power(p, (k - digits + 1) // 2) + 200)
        if digits == 1 or (cycles < least and cells <= MOST_CELLS):
            least, best = cycles, digits
    return least // 4 + rows // 2, best


def right_weights(table: Table, k: int, entries: Array, residual: Array, weights: Array) -> Array:
    """Add up the weights of the rows with ``a . t + r = 0``, for each t. This is the table in NumPy."""
    p = table.p
    if p ** (k + 1) > 8 * MOST_CELLS:
        first, rest = np.divmod(entries, p ** (k - 1))
        return np.concatenate(
            [right_weights(table, k - 1, rest, residual + first * t, weights) for t in range(p)]
        )
    counts = np.zeros(p ** (k + 1 - table.has_intercept), np.int64)
    np.add.at(counts, entries // p**table.has_intercept * p + residues(residual, p), weights)
    for _ in range(k - table.has_intercept):
        counts = counts.reshape(-1, p * p)[:, table.lines].sum(axis=-1).swapaxes(0, 1)
    return counts.reshape(-1, p)[:, -np.arange(p) if table.has_intercept else 0].ravel()


def _plain_list_keys(
    table: Table, tags: Array, weights: Array, total: int, allowed: int, keys: Array
) -> tuple[int, int]:
    p, k = table.p, table.k
    wrong = total - right_weights(
        table, k, tags & INDEX_MASK, tags >> INDEX_BITS & DIGIT_MASK, weight_of(tags, weights)
    )
    within = np.flatnonzero(wrong <= allowed)
    stored = np.sort(wrong[within] << INDEX_BITS | within)[: len(keys)]
    keys[: len(stored)] = stored
    return len(within), cheapest_shape(p, k, len(tags), total, table.most_digits)[0] + 4 * len(stored)


@lean_kernel(_plain_list_keys)
def list_keys(
    table: Table, tags: Array, weights: Array, total: int, allowed: int, keys: Array
) -> tuple[int, int]:
    """List the candidates t for which the rows with ``a . t + r != 0`` weigh at most ``allowed``.

    No weights mean ones, and ``total`` is their sum. Returns how many were found, and the work. If more are
    found than ``keys`` holds, that count is too low, and the best candidate is among those that it holds.
    """
    work, digits = cheapest_shape(table.p, table.k, len(tags), total, table.most_digits)
    if 2 * len(tags) > table.merged.shape[1] > 0:
        tags, weights = table.merged[0, : _merge(table, tags, weights)], table.merged[1]
    cells, first_values = power(table.p, digits), power(table.p, table.k - digits)
    counts = table.cells[max(digits - 1, 0) % 2, 0]
    bits = counter_bits(total)
    each = vectors.EACH_LANE if bits == 16 else 2**32 + 1 if bits == 32 else 1  # 1 in each counter of a word
    top = 1 << min(bits - 1, 62)
    needed = max(total - allowed, 0)
    found = first = 0
    while first < first_values:
        _enter(table, tags, weights, digits, first, bits, each)
        _transform(table, digits)
        for cell in range(cells):
            raised = add_words(load(counts, cell), broadcast((top - needed) * each))
            if vectors.is_zero(vectors.and_words(raised, broadcast(top * each))):
                continue
            for counter in range(min(vectors.BITS // bits, first_values - first)):
                word = counts[cell * vectors.WORDS + (counter * bits >> 6)]
                right = word >> (counter * bits & 63) & top - 1
                if right >= needed:
                    key = (total - right) << INDEX_BITS | (first + counter) * cells + cell
                    if found < len(keys):
                        keys[found] = key
                    else:
                        keys[0] = min(keys[0], key)
                        needed = total - (keys[0] >> INDEX_BITS)
                    found += 1
        first += vectors.BITS // bits
    return found, work + 4 * min(found, len(keys))


@helper
def _merge(table: Table, tags: Array, weights: Array) -> int:
    """Add up the weights of equal rows, and count the distinct ones."""
    distinct, sums = table.merged[0], table.merged[1]
    size = len(sums) // table.p
    for row in range(len(sums)):
        sums[row] = 0
    for i in range(len(tags)):
        row = (tags[i] >> INDEX_BITS & DIGIT_MASK) * size + (tags[i] & INDEX_MASK)
        sums[np.uint64(row)] += weight_of(tags[i], weights)
    count = 0
    for digit in range(table.p):
        for index in range(size):
            distinct[count] = (digit * size + index) << ROW_SHIFT | digit << INDEX_BITS | index
            count += sums[digit * size + index] > 0
    return count


@helper
def _enter(table: Table, tags: Array, weights: Array, digits: int, first: int, bits: int, each: int) -> None:
    """Clear the cells, and let each row vote for a batch of the first digits, from ``first`` on.

    The lanes hold residuals over p mod 2**16, which are small exactly where p divides the residual. The
    candidates' digits may keep their carries, which are multiples of p.
    """
    p, count = table.p, table.k - digits
    for block in range(2 - table.has_intercept):
        for cell in range(power(p, max(digits, 1))):
            store(table.cells[0, block], cell, broadcast(0))
    carry = load(COUNTER_OF_LANE, bits >> 5)
    shift = 11 if p < 5 else 13
    over_p = in_lanes(-((-1 << shift) // p))  # This is 1/p times 2**shift, rounded up.
    for half in range(2):
        products = table.products[half]
        store(products, 0, broadcast(0))
        for place in range((count + half) // 2):
            digit = add_lanes(carry, in_lanes(first % p))
            first //= p
            carry = vectors.shift_lanes(vectors.multiply_lanes(digit, over_p), in_lanes(shift))
            step = vectors.multiply_lanes(digit, in_lanes(table.reciprocal))
            size = power(p, place)
            for i in range(size * (p - 1)):
                store(products, i + size, add_lanes(load(products, i), step))
    small = in_lanes(0xFFFF // p if p > 2 else 0)
    cells, lows = power(p, digits), power(p, count // 2)
    for i in range(len(tags)):
        entries, last_entries = split(tags[i] & INDEX_MASK, cells)
        high, low = split(np.int64(entries), lows)
        residual = add_lanes(load(table.products[0], low), load(table.products[1], high))
        residual = add_lanes(residual, in_lanes((tags[i] >> INDEX_BITS & DIGIT_MASK) * table.reciprocal))
        start = table.places[last_entries, 0]
        step = in_lanes(table.places[last_entries, 1] * table.reciprocal)
        weight = broadcast(weight_of(tags[i], weights) * each)
        for cell in range(start, start + p):
            right = vectors.and_words(vectors.lanes_at_most(residual, small), weight)
            store(table.cells, cell, add_words(load(table.cells, cell), right))
            residual = add_lanes(residual, step)


@helper
def _transform(table: Table, digits: int) -> None:
    """Transform each block, and add the second to the first. Each pass changes buffers."""
    p, cells = table.p, power(table.p, digits)
    source, target = table.cells[0], table.cells[1]
    for _ in range(digits - 1):
        for block in range(2 - table.has_intercept):
            if p == 3:
                _ternary_pass(source[block], target[block], cells // 9)
            else:
                _radon_pass(source[block], target[block], cells // (p * p), table.lines)
        source, target = target, source
    if not table.has_intercept:
        for run in range(-(-cells // p)):
            for cell in range(run * p, run * p + p):
                store(source, cell, add_words(load(source, cell), load(source[1], run * p)))


@helper
def _radon_pass(source: Array, target: Array, runs: int, lines: Array) -> None:
    """Set ``target[t, run, s]`` to the sum over a of ``source[run, a, s - a t]``."""
    p = len(lines)
    for run in range(runs):
        for t in range(p):
            for s in range(p):
                total = broadcast(0)
                for a in range(p):
                    total = add_words(total, load(source, run * p * p + lines[t, s, a]))
                store(target, (t * runs + run) * p + s, total)


@helper
def _ternary_pass(source: Array, target: Array, runs: int) -> None:
    """The same for p = 3, with the sums written out."""
    for run in range(runs):
        for cell in range(9):
            t, s = divmod(cell, 3)
            total = add_words(load(source, 9 * run + s), load(source, 9 * run + 3 + (s + 2 * t) % 3))
            store(target, 3 * (t * runs + run) + s, add_words(total, load(source, 9 * run + 6 + (s + t) % 3)))
