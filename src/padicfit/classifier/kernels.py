"""The classifier's inner loops. A sparse matrix comes as three arrays: starts, columns and values.

They allocate nothing, so that they compile quickly. Those that prediction uses keep to float32 and to SciPy's
order of sums, so that small jobs can go to SciPy and get the same bits.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.sparse import csr_array

from padicfit.arithmetic.arrays import Array

Parts = tuple[Array, Array, Array]
Pattern = tuple[Array, Array]  # A matrix without its values.
Loop = Callable[..., None]

LOW_HALF = 2**32 - 1
_LEAST_COMPILED = 300_000  # Less work than this is done before Numba would have loaded.
_PASSES = 100


def run(loop: Loop, work: float, *arguments: object) -> None:
    """Run a loop in its plain form, or compiled if the work is worth loading Numba for."""
    if work < _LEAST_COMPILED:
        _PLAIN.get(loop, loop)(*arguments)
    else:
        _compiled(loop)(*arguments, work=work)


@cache
def _compiled(loop: Loop) -> Loop:
    from padicfit.compiled import LEAN, Kernel

    return Kernel(loop, _PLAIN.get(loop), fastmath=loop is separate, **LEAN)


def largest_products(
    rows: Parts, postings: Parts, sums: Array, bits: Array, touched: Array, best: Array
) -> None:
    """Multiply two matrices, and write the largest positive entries of each row to ``best``, in order.

    An entry is written as the bits of its value and then the complement of its column. ``sums`` is scratch
    space that ``bits`` views as integers, and ``touched`` has a cell for each product that a row may need.
    """
    starts, columns, values = rows
    posting_starts, items, posting_values = postings
    last = best.shape[1] - 1
    for row in range(len(best)):
        size = 0
        for j in range(starts[row], starts[row + 1]):
            value = values[j]
            for k in range(posting_starts[columns[j]], posting_starts[columns[j] + 1]):
                item = touched[size] = items[k]
                size += bits[item] == 0
                sums[item] += value * posting_values[k]
        for j in range(size):
            item, place = touched[j], last
            key, bits[item] = bits[item] * (LOW_HALF + 1) + (LOW_HALF - item), 0
            if key > best[row, last]:
                while place and key > best[row, place - 1]:
                    best[row, place] = best[row, place - 1]
                    place -= 1
                best[row, place] = key


def paired_products(left: Parts, right: Parts, pairs: Pattern, found: Array, dense: Array) -> None:
    """For each entry (i, j) of ``pairs``, multiply ``left[i]`` by ``right[j]`` and count what both have.

    The results go to the two rows of ``found``, and ``dense`` is scratch space.
    """
    starts, columns, values = left
    right_starts, right_columns, right_values = right
    pair_starts, partners = pairs
    for first in range(len(starts) - 1):
        if pair_starts[first] == pair_starts[first + 1] or starts[first] == starts[first + 1]:
            continue
        for j in range(starts[first], starts[first + 1]):
            dense[columns[j]] = values[j]
        for pair in range(pair_starts[first], pair_starts[first + 1]):
            total, shared = np.float32(0), 0
            for j in range(right_starts[partners[pair]], right_starts[partners[pair] + 1]):
                total += dense[right_columns[j]] * right_values[j]
                shared += dense[right_columns[j]] != 0
            found[0, pair], found[1, pair] = total, shared
        for j in range(starts[first], starts[first + 1]):
            dense[columns[j]] = 0


def separate(
    rows: Parts, squares: Array, members: Parts, duals: Array, active: Array, weights: Array, tolerance: float
) -> None:
    """Fit linear support vector machines by dual coordinate descent (Hsieh and others, 2008).

    Each row of ``members`` is a problem: to tell the rows with a positive cost from those with a negative
    one, under squared hinge loss. The last pass adds less than the share ``tolerance`` to the objective.
    ``duals`` gets a value for each member. ``active`` starts as 0, 1, 2, ..., and ``weights`` as zeros.
    """
    starts, columns, values = rows
    edges, member_rows, costs = members
    for problem in range(len(edges) - 1):
        first, last = np.int64(edges[problem]), np.int64(edges[problem + 1])
        intercept, total, seed, stop = 0.0, 0.0, 1, last
        for sweep in range(_PASSES):
            if sweep % 16 == 0:
                stop = last  # Rows that have dropped out get another look.
            kept, gain = first, 0.0
            for a in range(first, stop):
                seed = seed * 48271 % 2147483647  # A fixed sequence shuffles, so threads share no generator.
                b = a + (seed * (stop - a) >> 31)
                m, active[b] = active[b], active[a]
                row = member_rows[m]
                sign = 1 if costs[m] > 0 else -1
                softness = 0.5 / abs(costs[m])
                score = np.float32(0)
                for j in range(starts[row], starts[row + 1]):
                    score += weights[columns[j]] * values[j]
                slope = sign * (score + intercept) - 1 + duals[m] * softness
                step = -slope / (squares[row] + 1 + softness)
                if step < -duals[m]:
                    step = -duals[m]
                if step:
                    duals[m] += step
                    intercept += sign * step
                    gain -= slope * step
                    change = np.float32(sign * step)
                    for j in range(starts[row], starts[row + 1]):
                        weights[columns[j]] += change * values[j]
                active[a] = m
                if duals[m] > 0 or slope < 0.15:  # Rows well past the margin drop out.
                    active[a], active[kept] = active[kept], m
                    kept += 1
            stop, total = kept, total + gain
            if gain <= tolerance * total:
                break
        for m in range(first, last):
            for j in range(starts[member_rows[m]], starts[member_rows[m] + 1]):
                weights[columns[j]] = 0


def _plain_largest(
    rows: Parts, postings: Parts, sums: Array, bits: Array, touched: Array, best: Array
) -> None:
    products = (_matrix(rows, len(postings[0]) - 1) @ _matrix(postings, len(sums))).toarray()
    keys = np.maximum(products, 0).view(np.int32) * np.int64(LOW_HALF + 1) + LOW_HALF - np.arange(len(sums))
    count = best.shape[1]
    best[:] = np.sort(np.partition(np.hstack([keys, best]), -count)[:, -count:])[:, ::-1]


def _plain_paired(left: Parts, right: Parts, pairs: Pattern, found: Array, dense: Array) -> None:
    firsts = np.repeat(np.arange(len(left[0]) - 1), np.diff(pairs[0]).astype(int))
    one, other = _matrix(left, len(dense)).T, _matrix(right, len(dense))
    found[0] = (other @ one).toarray()[pairs[1], firsts]
    one.data = np.float32(one.data != 0)
    other.data = np.ones_like(other.data)
    found[1] = (other @ one).toarray()[pairs[1], firsts]


def _matrix(parts: Parts, width: int) -> csr_array:
    starts, columns, values = parts
    return csr_array((values, columns.view(np.int32), starts.astype(np.int32)), (len(starts) - 1, width))


_PLAIN: dict[Loop, Loop] = {largest_products: _plain_largest, paired_products: _plain_paired}
