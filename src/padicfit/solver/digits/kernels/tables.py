"""Count the agreeing rows of all p**k candidates, and list those with enough.

The last digits of a candidate index the cells of a table. Each cell is a vector of counters, one for each
of up to 32 values of the first digits, so one table serves a whole batch of those. A row is entered as a
vote on the last digit that it depends on, and a Radon transform then turns the other entries of the rows
into digits of the candidates. Counters have 16, 32 or 64 bits and never carry, so words of them add at once.

A row is packed into one word, its tag: its index, its residual mod p, and its k entries mod p as a number
in base p. A candidate is packed into a key: its wrong weight, then its digits as a number in base p.
"""

from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.modular import field_of
from padicfit.arithmetic.valuation import residues
from padicfit.compiled import helper, high_word, lean_kernel
from padicfit.solver.digits.kernels import vectors
from padicfit.solver.digits.kernels.vectors import add_lanes, add_words, broadcast, in_lanes, load, store

INDEX_BITS, ROW_SHIFT = 27, 36
INDEX_MASK, DIGIT_MASK = 2**INDEX_BITS - 1, 2 ** (ROW_SHIFT - INDEX_BITS) - 1
NO_KEY = 2**63 - 1
WHOLE = tuple(np.array([0, 1]))  # The part with all the candidates. Literals would be compiled apart.
MOST_CELLS = 2**18
LARGEST_PRIME = 61  # for which residuals fit in lanes of 16 bits
# For counters of 16, 32 and 64 bits, the counter that each lane belongs to.
COUNTER_OF_LANE = (
    (np.arange(vectors.LANES) // np.array([[1], [2], [4]])).astype(np.int16).view(np.int64).ravel()
)

Part = tuple[int, int]  # Which of how many shares of the candidates to count.


class Table(NamedTuple):
    """The shape of a table, and its work space.

    Rows whose last z entries are 0 have a block of cells to themselves, where they vote on the digit
    before those.
    """

    p: int
    k: int
    reciprocal: int  # 1/p mod 2**64, or 2**15 if p is 2
    most_digits: int  # that index the cells
    has_intercept: bool  # Whether every row's last entry is 1, so that one block is enough.
    remainders: Array  # mod p, of the numbers below 3 p
    places: Array  # For each value of those entries: its first cell, and its last entry that is not 0.
    cells: tuple[Array, Array]
    products: tuple[Array, Array]  # of a row's first entries, in two halves, with the candidate's digits
    merged: tuple[Array, Array]  # Tags and weights of the distinct rows, if they are few.


@helper
def power(p: int, exponent: int) -> int:
    """Return ``p**exponent``, with less to compile."""
    value = 1
    for _ in range(exponent):
        value *= p
    return value


@helper
def divisor(size: int) -> tuple[int, int]:
    """Prepare to ``split`` numbers below ``2**62 / size``."""
    return size, 2**62 // size + 1


@helper
def split(index: int, by: tuple[int, int]) -> tuple[np.uint64, np.uint64]:
    """Return the quotient and the remainder by a multiplication, unsigned so that they index quickly."""
    quotient = high_word(4 * index, by[1])
    return np.uint64(quotient), np.uint64(index - quotient * by[0])


@helper
def counter_bits(total: int) -> int:
    """Return the width of counters that reach this total with their top bit to spare."""
    return 16 if total < 2**15 else 32 if total < 2**31 else 64


@helper
def cheapest_shape(p: int, k: int, rows: int, total: int, most_digits: int) -> tuple[int, int]:
    """Return the least work for all the candidates, and how many digits then index the cells."""
    counters, first_values = vectors.BITS // counter_bits(total), power(p, k)
    entering = rows * (2 * p + 10)
    least, best, cells = entering * first_values + 200, 0, 1
    for digits in range(1, min(k, most_digits) + 1):
        cells, first_values = cells * p, first_values // p
        if cells > MOST_CELLS:
            break
        transform = cells * (4 + (digits - 1) * (p - 1 if p < 5 else p + 3)) * (2 if cells < 400 else 3) // 2
        products = 4 * power(p, (k - digits + 1) // 2)
        cycles = -(-first_values // counters) * (entering + transform + products + 200)
        if cycles < least or digits == 1:
            least, best = cycles, digits
    return least // 4, best


def base_p_digits(indices: Array | int, p: int, k: int) -> Array:
    """Return the k digits of each index, the highest first."""
    return np.asarray(indices)[..., None] // p ** np.arange(k - 1, -1, -1) % p


def right_weights(columns: Array, residuals: Array, weights: Array, p: int) -> Array:
    """For each line of residuals and each t, add up the weights of the rows with ``t @ columns + r = 0``.

    This is the table in NumPy, for the plain forms. Each line may have weights of its own.
    """
    if not len(columns):
        return (weights * (residuals % p == 0)).sum(axis=1, keepdims=True)
    voters, lines, cells = columns[-1] != 0, len(residuals), p ** len(columns)
    scales, t = p - field_of(p).inverses[columns[-1, voters]], np.arange(p)
    places = p ** np.arange(len(columns) - 1, 0, -1) @ (columns[:-1, voters] * scales % p)
    places = np.arange(lines)[:, None] * cells + places + residues(residuals[:, voters] * scales, p)
    counts = np.zeros(lines * cells, np.int64)
    np.add.at(counts, places.ravel(), np.broadcast_to(weights[..., voters], places.shape).ravel())
    for _ in range(len(columns) - 1):  # As in ``_radon_pass``.
        source = counts.reshape(lines, cells // p**2, p, p)
        counts = np.swapaxes(sum(source[:, :, a, (t - a * t[:, None]) % p] for a in range(p)), 1, 2)
    if voters.all():
        return counts.reshape(lines, cells)
    others = right_weights(columns[:-1, ~voters], residuals[:, ~voters], weights[..., ~voters], p)
    return counts.reshape(lines, cells) + others.repeat(p, axis=1)


def keys_within(wrong: Array, allowed: int, first: int, keys: Array) -> Array:
    """Return the keys within ``allowed`` of the candidates from index ``first`` on, and store what fits."""
    within = np.flatnonzero(wrong <= allowed)
    found = wrong.ravel()[within] << INDEX_BITS | first + within
    keys[: len(found)] = found[: len(keys)]
    return found


def _plain_list_keys(
    table: Table, tags: Array, weights: Array, total: int, allowed: int, part: Part, keys: Array
) -> tuple[int, int, int, int]:
    p, k = table.p, table.k
    rows = (tags >> INDEX_BITS & DIGIT_MASK) * p**k + (tags & INDEX_MASK)
    weights = weights[tags >> ROW_SHIFT] if len(weights) else np.ones(len(tags), np.int64)
    if 2 * len(tags) > len(table.merged[0]) > 0:
        np.add.at(sums := np.zeros(p ** (k + 1), np.int64), rows, weights)
        rows, weights = np.flatnonzero(sums), sums[sums != 0]
    cost, digits = cheapest_shape(p, k, len(rows), total, table.most_digits)
    counters, columns = vectors.BITS // counter_bits(total), base_p_digits(rows, p, k + 1).T
    first, last = (-(-(p ** (k - digits)) // counters) * (part[0] + i) // part[1] * counters for i in (0, 1))
    outer = base_p_digits(np.arange(first, min(last, p ** (k - digits))), p, k - digits)
    residuals = np.einsum("ij,jk", outer, columns[1 : k - digits + 1]) + columns[0]
    wrong = total - right_weights(columns[k - digits + 1 :], residuals, weights, p).ravel()
    found = keys_within(wrong, allowed, first * p**digits, keys)
    best = int(found.min(initial=NO_KEY))
    ties = int(np.count_nonzero(found >> INDEX_BITS == best >> INDEX_BITS))
    return len(found), best, ties, int(len(tags) // 2 + cost // part[1] + 4 * min(len(found), len(keys)))


@lean_kernel(_plain_list_keys)
def list_keys(
    table: Table, tags: Array, weights: Array, total: int, allowed: int, part: Part, keys: Array
) -> tuple[int, int, int, int]:
    """List the candidates t for which the rows with ``a . t + r != 0`` weigh at most ``allowed``.

    No weights mean ones, and ``total`` is their sum. Returns how many were found, the best key, how many tie
    with it, and the work. If more are found than ``keys`` holds, that count is too low.
    """
    p, k, work = table.p, table.k, len(tags) // 2
    if 2 * len(tags) > len(table.merged[0]) > 0:
        tags, weights = table.merged[0][: _merge(table, tags, weights)], table.merged[1]
    cost, digits = cheapest_shape(p, k, len(tags), total, table.most_digits)
    bits, cells, first_values = counter_bits(total), power(p, digits), power(p, k - digits)
    counters, each = vectors.BITS // bits, vectors.EACH_LANE if bits == 16 else 2**32 + 1 if bits == 32 else 1
    batches, top = -(-first_values // counters), 1 << min(bits - 1, 62)
    counts = table.cells[max(digits - 1, 0) % 2]
    found, best, ties, needed = 0, NO_KEY, 0, max(total - allowed, 0)
    for batch in range(batches * part[0] // part[1], batches * (part[0] + 1) // part[1]):
        first, count = batch * counters, min(counters, first_values - batch * counters)
        _clear(table, cells)
        _enter(table, tags, weights, digits, first, bits, each)
        _transform(table, digits)
        tops, shortfall = broadcast(top * each), broadcast((top - needed) * each)
        for cell in range(cells):
            if vectors.is_zero(vectors.and_words(add_words(load(counts, cell), shortfall), tops)):
                continue
            for counter in range(count):
                right = (
                    counts[cell * vectors.WORDS + (counter * bits >> 6)] >> (counter * bits & 63) & top - 1
                )
                if right >= needed:
                    key = (total - right) << INDEX_BITS | (first + counter) * cells + cell
                    ties = 0 if total - right < best >> INDEX_BITS else ties
                    best = min(best, key)
                    ties += total - right == best >> INDEX_BITS
                    if found < len(keys):
                        keys[found] = key
                    else:
                        needed = total - (best >> INDEX_BITS)
                        shortfall = broadcast((top - needed) * each)
                    found += 1
    return found, best, ties, work + cost // part[1] + 4 * min(found, len(keys))


@helper
def _merge(table: Table, tags: Array, weights: Array) -> int:
    """Add up the weights of equal rows, and count the distinct ones."""
    distinct, sums = table.merged
    size, count = len(sums) // table.p, 0
    for i in range(len(sums)):
        sums[i] = 0
    for i in range(len(tags)):
        tag = tags[i]
        row = (tag >> INDEX_BITS & DIGIT_MASK) * size + (tag & INDEX_MASK)
        sums[np.uint64(row)] += weight_of(tag, weights)
    for digit in range(table.p):
        for index in range(size):
            distinct[count] = (digit * size + index) << ROW_SHIFT | digit << INDEX_BITS | index
            count += sums[digit * size + index] > 0
    return count


@helper
def weight_of(tag: int, weights: Array) -> int:
    """Return a row's weight. No weights mean ones."""
    return weights[np.uint64(tag >> ROW_SHIFT)] if len(weights) else 1


@helper
def _clear(table: Table, cells: int) -> None:
    start, room = 0, power(table.p, table.most_digits)
    for _ in range(1 if table.has_intercept else table.most_digits + 1):
        for cell in range(start, start + max(cells, table.p)):
            store(table.cells[0], cell, broadcast(0))
        start, room, cells = start + room, room // table.p, cells // table.p


@helper
def _enter(table: Table, tags: Array, weights: Array, digits: int, first: int, bits: int, each: int) -> None:
    """Let each row vote for a whole batch.

    The lanes hold residuals over p mod 2**16, which are small exactly where p divides the residual. The
    candidates' digits may keep their carries, which are multiples of p.
    """
    p, cells, count = table.p, table.cells[0], table.k - digits
    scale, small = in_lanes(table.reciprocal), in_lanes(0xFFFF // p if p > 2 else 0)
    carry, rest, shift = load(COUNTER_OF_LANE, bits >> 5), first, 11 if p < 5 else 13
    over_p = in_lanes(-((-1 << shift) // p))  # Rounded up, and times 2**shift.
    for half in range(2):
        products, size = table.products[half], 1
        store(products, 0, broadcast(0))
        for _ in range((count + half) // 2):
            digit, rest = add_lanes(carry, in_lanes(rest % p)), rest // p
            carry = vectors.shift_lanes(vectors.multiply_lanes(digit, over_p), in_lanes(shift))
            for i in range(size * (p - 1)):
                store(products, i + size, add_lanes(load(products, i), vectors.multiply_lanes(digit, scale)))
            size *= p
    by_cells, by_half = divisor(power(p, digits)), divisor(power(p, count // 2))
    for i in range(len(tags)):
        tag = tags[i]
        entries, last_entries = split(tag & INDEX_MASK, by_cells)
        high, low = split(np.int64(entries), by_half)
        residual = add_lanes(load(table.products[0], low), load(table.products[1], high))
        residual = add_lanes(residual, in_lanes((tag >> INDEX_BITS & DIGIT_MASK) * table.reciprocal))
        start, step = table.places[last_entries, 0], table.places[last_entries, 1] * table.reciprocal
        weight = broadcast(weight_of(tag, weights) * each)
        for cell in range(start, start + p):
            right = vectors.and_words(vectors.lanes_at_most(residual, small), weight)
            store(cells, cell, add_words(load(cells, cell), right))
            residual = add_lanes(residual, in_lanes(step))


@helper
def _transform(table: Table, digits: int) -> None:
    """Transform each block, the smallest first, and add it to the next. Each pass changes buffers."""
    p, room = table.p, power(table.p, table.most_digits)
    smaller = table.cells[0][(room * p - p) // (p - 1) * vectors.WORDS :]  # The rows that vote on no digit.
    for length in range(digits if table.has_intercept else 1, digits + 1):
        start, runs = (room * p - room * p // power(p, digits - length)) // (p - 1), power(p, length - 1)
        source, target = table.cells[0][start * vectors.WORDS :], table.cells[1][start * vectors.WORDS :]
        for _ in range(length - 1):
            if p == 3:
                _ternary_pass(source, target, runs // 3)
            else:
                _radon_pass(source, target, p, runs // p, table.remainders)
            source, target = target, source
        for run in range(0 if table.has_intercept else runs):
            for cell in range(run * p, run * p + p):
                store(source, cell, add_words(load(source, cell), load(smaller, run)))
        smaller = source


@helper
def _radon_pass(source: Array, target: Array, p: int, runs: int, remainders: Array) -> None:
    """Set ``target[t, run, s]`` to the sum over a of ``source[run, a, s - a t]``, for two s at a time."""
    for run in range(runs):
        for t in range(p):
            for pair in range((p + 1) // 2):
                s, at = min(2 * pair, p - 2), run * p * p
                before, this, following = s, broadcast(0), broadcast(0)
                while at < (run + 1) * p * p:
                    this = add_words(this, load(source, at + before))
                    following = add_words(following, load(source, at + remainders[np.uint64(before + 1)]))
                    at, before = at + p, before - t if before >= t else before - t + p
                store(target, (t * runs + run) * p + s, this)
                store(target, (t * runs + run) * p + s + 1, following)


@helper
def _ternary_pass(source: Array, target: Array, runs: int) -> None:
    """The same for p = 3, with the sums written out."""
    for run in range(runs):
        for cell in range(9):
            t, s = cell // 3, cell % 3
            one, two = load(source, 9 * run + 3 + (s + 2 * t) % 3), load(source, 9 * run + 6 + (s + t) % 3)
            store(target, 3 * (t * runs + run) + s, add_words(load(source, 9 * run + s), add_words(one, two)))
