"""The classifier's inner loops. A sparse matrix comes as three arrays: starts, columns and values.

Each is plain Python until the work is worth loading Numba for. Those that prediction uses keep to float32
and to one order of sums, so that both ways give the same bits.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from padicfit.arithmetic.arrays import Array

Parts = tuple[Array, Array, Array]

_LEAST_COMPILED = 50_000  # steps
_PASSES = 100
_compiled: dict[Callable[..., Any], Any] = {}


def for_work(loop: Callable[..., Any], steps: float) -> Callable[..., Any]:
    """Return a loop as it is, or compiled if it may take many steps or is loaded already."""
    if steps < _LEAST_COMPILED and (loop is separate or loop not in _compiled):
        return loop
    if loop not in _compiled:
        from padicfit.compiled import kernel

        _compiled.setdefault(loop, kernel(loop, fastmath=loop is separate))
    return _compiled[loop]


def largest_products(rows: Parts, postings: Parts, width: int, count: int) -> tuple[Array, Array]:
    """Multiply two matrices, and keep the largest positive entries of each row, in order."""
    starts, columns, values = rows
    posting_starts, items, posting_values = postings
    found = np.zeros((len(starts) - 1, count), np.int32)
    products = np.zeros(found.shape, np.float32)
    sums, touched = np.zeros(width, np.float32), np.zeros(width + 1, np.uint32)
    fresh = np.ones(width, np.uint8)
    for row in range(len(found)):
        size = 0
        for j in range(starts[row], starts[row + 1]):
            value = values[j]
            for k in range(posting_starts[columns[j]], posting_starts[columns[j] + 1]):
                item = touched[size] = items[k]
                size += int(fresh[item])
                fresh[item] = 0
                sums[item] += value * posting_values[k]
        best, top = found[row], products[row]
        for item in touched[:size]:
            total, place = sums[item], count - 1
            sums[item], fresh[item] = 0, 1
            if total > top[place]:
                while place and total > top[place - 1]:
                    best[place], top[place] = best[place - 1], top[place - 1]
                    place -= 1
                best[place], top[place] = item, total
    return found, products


def paired_products(left: Parts, right: Parts, width: int, firsts: Array, seconds: Array) -> Array:
    """Return the products of the rows ``left[firsts]`` and ``right[seconds]``. Equal firsts are adjacent."""
    starts, columns, values = left
    right_starts, right_columns, right_values = right
    products, dense = np.zeros(len(firsts), np.float32), np.zeros(width, np.float32)
    for pair, first in enumerate(firsts):
        if pair == 0 or first != firsts[pair - 1]:
            for j in range(starts[first], starts[first + 1]):
                dense[columns[j]] = values[j]
        total = np.float32(0)
        for j in range(right_starts[seconds[pair]], right_starts[seconds[pair] + 1]):
            total += dense[right_columns[j]] * right_values[j]
        products[pair] = total
        if pair + 1 < len(firsts) and first != firsts[pair + 1]:
            for j in range(starts[first], starts[first + 1]):
                dense[columns[j]] = 0
    return products


def pool(votes: Parts, candidates: Array, balls: Array, count: int, largest: bool) -> Array:
    """Return the sum, or the largest, of each row's votes within each ball around each of its candidates."""
    starts, classes, values = votes
    pooled = np.zeros((len(candidates), candidates.shape[1], balls.shape[1]), np.float32)
    totals = np.zeros(count, np.float32)
    for row in range(len(candidates)):
        for j in range(starts[row], starts[row + 1]):
            last = -1
            for ball in balls[classes[j]]:
                if ball != last:
                    totals[ball] = max(totals[ball], values[j]) if largest else totals[ball] + values[j]
                last = ball
        for k in range(candidates.shape[1]):
            for level in range(balls.shape[1]):
                pooled[row, k, level] = totals[balls[candidates[row, k], level]]
        for j in range(starts[row], starts[row + 1]):
            for ball in balls[classes[j]]:
                totals[ball] = 0
    return pooled


def separate(
    rows: Parts, squares: Array, members: Array, costs: Array, weights: Array, least: float, tolerance: float
) -> tuple[Array, Array, float]:
    """Fit a linear support vector machine by dual coordinate descent (Hsieh and others, 2008).

    The members with a positive cost are told from those with a negative one, under squared hinge loss.
    The last pass adds less than the share ``tolerance`` to the objective. ``weights`` is scratch space, all
    zero before and after. Return the columns whose weight exceeds ``least``, those weights and the intercept.
    """
    starts, columns, values = rows
    duals, moved, active = np.zeros(len(members)), np.zeros(len(members), np.bool_), np.arange(len(members))
    intercept, total, seed = 0.0, 0.0, 1
    for sweep in range(_PASSES):
        if sweep % 16 == 0:
            size = len(members)  # Rows that have dropped out get another look.
        for a in range(size - 1):  # Shuffle by a fixed sequence, so that threads share no generator.
            seed = seed * 48271 % 2147483647
            b = a + (seed * (size - a) >> 31)
            active[a], active[b] = active[b], active[a]
        kept, gain = 0, 0.0
        for a in range(size):
            m = active[a]
            row, sign, softness = members[m], np.sign(costs[m]), 0.5 / abs(costs[m])
            score = np.float32(0)
            for j in range(starts[row], starts[row + 1]):
                score += weights[columns[j]] * values[j]
            slope = sign * (score + intercept) - 1 + duals[m] * softness
            step = max(-slope / (squares[row] + 1 + softness), -duals[m])
            if step:
                duals[m] += step
                moved[m] = True
                intercept += sign * step
                gain -= slope * step
                change = np.float32(sign * step)
                for j in range(starts[row], starts[row + 1]):
                    weights[columns[j]] += change * values[j]
            if duals[m] > 0 or slope < 0.15:  # Rows well past the margin drop out.
                active[kept], active[a] = m, active[kept]
                kept += 1
        size, total = kept, total + gain
        if gain <= tolerance * total:
            break
    size = 0
    for row in members[moved]:
        size += int(starts[row + 1]) - int(starts[row])
    found, result, size = np.empty(size, np.int32), np.empty(size, np.float32), 0
    for row in members[moved]:
        for j in range(starts[row], starts[row + 1]):
            found[size], result[size] = columns[j], weights[columns[j]]
            size += abs(result[size]) > least
            weights[columns[j]] = 0
    return found[:size].copy(), result[:size].copy(), intercept
