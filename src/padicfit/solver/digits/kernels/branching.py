"""Decode a group of rows by branching on each being right or wrong. The work does not depend on p."""

from typing import Any

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.modular import (
    ALWAYS,
    NEVER,
    Modulus,
    add_multiple,
    clear_votes,
    dot,
    helper,
    inverse,
    multiply_mod,
    vote,
)
from padicfit.compiled import lean_kernel

# For each depth: the next row, the weight found wrong, the row and the column of its pivot, and the row
# from which an interrupted search goes on.
POSITION, SPENT, ROW, COLUMN, RESUME = range(5)


@lean_kernel
def branch(
    code: tuple[Array, Array, Array],
    windows: Array,
    job: tuple[int, int, int, int, int],
    state: Array,
    space: tuple[Array, Array],
    tallies: Any,
    found: tuple[Array, Array],
    modulus: Modulus,
    inverses: Array,
) -> tuple[int, int, int, int]:
    """List the solutions that keep within the limits all along the window of some group.

    ``code`` is the matrix, the weights, and the most that may be wrong before each row.
    For each group, ``windows`` has its first row, the end of its window, and the wrong weight to start
    from. ``job`` is a range of groups, an offset and a stride that pick first pivots, and the work to do.
    ``found`` receives points, and the rows that span each flat of higher dimension. Returns the group to
    resume at, the points, the flats, and the work done.
    """
    matrix, weights, limits = code
    group, last_group, offset, stride, work_limit = job
    columns, equations = space
    k, p = len(matrix) - 1, modulus[0]
    points = flats = work = 0
    while group < last_group:
        start, end = windows[group, 0], windows[group, 1]
        size, allowed = end - start, limits[end]
        if work > work_limit or max(points, flats) + size + k >= len(found[0]):
            break
        for j in range(k + 1):
            _copy(matrix[j, start:end], columns[j])
        depth = state[POSITION, 0] = 0
        state[SPENT, 0] = windows[group, 2]
        while depth >= 0:
            free = k - depth
            top = depth * (2 * k + 3 - depth) // 2
            i, spent, pivot = state[POSITION, depth], state[SPENT, depth], -1
            if free == 1:
                slopes, residual = columns[top, i:size], columns[top + 1, i:size]
                rest = weights[start + i : end]
                most = vote(slopes, residual, rest, tallies, modulus, inverses)
                for row in range(len(rest)):
                    spent += rest[row]
                spent -= tallies[1][ALWAYS]
                if spent - most <= allowed:
                    before = points
                    points = _collect(
                        slopes,
                        residual,
                        spent - allowed,
                        tallies,
                        state,
                        equations,
                        found[0],
                        points,
                        modulus,
                        inverses,
                    )
                    work += (1 + points - before) * k * k
                clear_votes(tallies, size - i)
                work += size - i + 32
                i = size
            while i < size and (spent <= limits[start + i] or not i):
                for j in range(free):
                    pivot = j if columns[top + j, i] else pivot
                if pivot >= 0:
                    break
                spent += weights[start + i] if columns[top + free, i] else 0
                i += 1
            if pivot < 0:
                if i == size and spent <= allowed:
                    for j in range(k):
                        found[1][flats, j] = start + state[ROW, j] if j < depth else -1
                    flats += 1
                state[RESUME, depth] = 0
                depth -= 1
                continue
            state[POSITION, depth], state[SPENT, depth] = i + 1, spent + weights[start + i]
            state[ROW, depth], state[COLUMN, depth] = i, pivot
            if i < state[RESUME, depth] or (depth == 0 and i % stride != offset):
                continue
            if work > work_limit or max(points, flats) + size + k >= len(found[0]):
                _copy(state[ROW, : depth + 1], state[RESUME])
                return group, points, flats, work
            scale = p - inverse(columns[top + pivot, i], modulus, inverses)
            for j in range(free):
                source, target = top + j + (j >= pivot), columns[top + free + 1 + j, i + 1 : size]
                equations[depth, j] = factor = multiply_mod(columns[source, i], scale, modulus)
                _copy(columns[source, i + 1 : size], target)
                add_multiple(target, columns[top + pivot, i + 1 :], factor, modulus)
            work += free * ((size - i) // 6 + 8)
            depth += 1
            state[POSITION, depth], state[SPENT, depth] = i + 1, spent
        group += 1
    return group, points, flats, work


@helper
def _copy(source: Array, target: Array) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@helper
def _collect(
    slopes: Array,
    residual: Array,
    needed: int,
    tallies: Any,
    state: Array,
    equations: Array,
    points: Array,
    count: int,
    modulus: Modulus,
    inverses: Array,
) -> int:
    """Substitute back each value of the last unknown that won the needed weight of votes."""
    bins, tally, _ = tallies
    k = points.shape[1] - 1
    for i in range(len(slopes)):
        if bins[i] > NEVER and tally[bins[i]] >= max(needed, 0):
            tally[bins[i]] = -1
            point = points[count]
            point[0] = multiply_mod(residual[i], modulus[0] - inverse(slopes[i], modulus, inverses), modulus)
            point[1] = 1
            for depth in range(k - 2, -1, -1):
                value = dot(point[: k - depth], equations[depth], modulus)
                for j in range(k - depth, state[COLUMN, depth], -1):
                    point[j] = point[j - 1]
                point[state[COLUMN, depth]] = value
            is_new = count == 0
            for j in range(k):
                is_new = is_new or point[j] != points[count - 1, j]
            count += is_new
    return count
