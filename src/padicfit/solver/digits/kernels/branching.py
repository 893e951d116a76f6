"""Decode a group of rows by branching on each being right or wrong. The work does not depend on p."""

from typing import NamedTuple

import numpy as np

from padicfit.arithmetic import modular
from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.modular import Field, Tallies, add_multiple, dot, inverse, multiply_mod
from padicfit.arithmetic.valuation import inverses, multiply_residues
from padicfit.compiled import helper, lean_kernel

# For each depth: the next row, the weight found wrong, the row and the column of its pivot, and the row
# from which an interrupted search goes on.
POSITION, SPENT, ROW, COLUMN, RESUME = range(5)
PLAIN_CELLS = 4 * 10**6  # that the plain form holds at once

Job = tuple[int, int, int, int, int]  # A range of groups, an offset and a stride for first pivots, and work.
Counts = tuple[int, int, int, int]  # The group to resume at, the points, the flats, and the work done.


class Layout(NamedTuple):
    """A code's rows in the order of their groups, and on round the circle to the end of the last window."""

    matrix: Array
    weights: Array
    limits: Array  # The most that may be wrong before each row.
    windows: Array  # For each group: its first row, the end of its window, and its starting wrong weight.


class Space(NamedTuple):
    """The work space of a job, and its results."""

    state: Array
    columns: Array  # The window's columns at each depth.
    equations: Array  # How the pivot at each depth depends on the unknowns that remain.
    tallies: Tallies
    points: Array
    flats: Array  # The rows that span each flat of higher dimension, padded with -1.


def _plain_branch(layout: Layout, job: Job, space: Space, field: Field) -> Counts:
    """Take all the branches of a depth at once. A job that is long or would pause is left to the loops."""
    (group, last_group, offset, stride, work_limit), k, p = job, len(layout.matrix) - 1, field.p
    loops = branch.compiled if p < modular.WORD else branch.loops
    start, end, spent = layout.windows[group:last_group].T
    places = np.arange((end - start).max())
    rows = np.minimum(start[:, None] + places, end[:, None] - 1)
    ahead = start[:, None] + places < end[:, None]
    # The unknowns themselves stand before the rows, so that a point can be read off.
    unknowns = np.tile(np.eye(k + 1, k, dtype=np.int64), (len(rows), 1, 1))
    columns = np.concatenate([unknowns, layout.matrix[:, rows].swapaxes(0, 1)], axis=2)
    spanning, flats, work = np.full((len(rows), k), -1), [], 0
    for free in range(k, 0, -1):
        live = ahead & (columns[:, :-1, k:] != 0).any(axis=1)
        wrong = layout.weights[rows] * (live | ahead & (columns[:, -1, k:] != 0))
        before, spent = spent[:, None] + wrong.cumsum(axis=1) - wrong, spent + wrong.sum(axis=1)
        is_over = ahead & (before > layout.limits[rows]) & (places > 0) & (free > 1)
        flats.append(spanning[~is_over.any(axis=1) & (spent <= layout.limits[end])])
        if free == 1:
            break
        is_ours = (places % stride == offset) | (free < k)
        parent, place = np.nonzero(live & is_ours & (is_over.cumsum(axis=1) == 0))
        if len(parent) * (free + 1) * columns.shape[2] > PLAIN_CELLS or space.state[RESUME].any():
            return loops(layout, job, space, field)
        rows, end, spent, spanning = rows[parent], end[parent], before[parent, place], spanning[parent]
        ahead, each = ahead[parent] & (places > place[:, None]), np.arange(len(parent))
        spanning[:, k - free], entries = rows[each, place], columns[parent, :, k + place]
        pivot = free - 1 - (entries[:, -2::-1] != 0).argmax(axis=1)
        others = np.arange(free) + (np.arange(free) >= pivot[:, None])
        scales = p - inverses(entries[each, pivot], p)
        factors = multiply_residues(entries[each[:, None], others], scales[:, None], p)
        multiples = multiply_residues(factors[:, :, None], columns[parent, pivot][:, None], p)
        columns = (columns[parent[:, None], others] + multiples) % p
        work += free * ((end - spanning[:, k - free]) // 6 + 8).sum()
    leaf, place = np.nonzero(live)
    values = multiply_residues(columns[leaf, 1, k + place], p - inverses(columns[leaf, 0, k + place], p), p)
    ballots = leaf * len(leaf) + np.unique(values, return_inverse=True)[1]
    _, first, bins = np.unique(ballots, return_index=True, return_inverse=True)
    np.add.at(tally := np.zeros(len(first), np.int64), bins, wrong[leaf, place])
    won = np.sort(first[tally >= (spent - layout.limits[end])[leaf[first]]])
    slopes, origins = columns[leaf[won], :, :k].swapaxes(0, 1)
    points = (multiply_residues(values[won, None], slopes, p) + origins) % p
    points = np.vstack([points[:1], points[1:][(points[1:] != points[:-1]).any(axis=1)]])
    spanning, work = np.vstack(flats), work + ahead.sum() + 32 * len(ahead)
    if work > work_limit or max(len(points), len(spanning)) + len(places) + k >= len(space.points):
        return loops(layout, job, space, field)
    space.points[: len(points), :k], space.points[:, k], space.flats[: len(spanning)] = points, 1, spanning
    return last_group, len(points), len(spanning), work


@lean_kernel(_plain_branch)
def branch(layout: Layout, job: Job, space: Space, field: Field) -> Counts:
    """List the solutions that keep within the limits all along the window of some group."""
    matrix, weights, limits, windows = layout
    group, last_group, offset, stride, work_limit = job
    state, columns, k = space.state, space.columns, len(matrix) - 1
    points = flats = work = 0
    while group < last_group:
        start, end = windows[group, 0], windows[group, 1]
        size, allowed = end - start, limits[end]
        if work > work_limit or max(points, flats) + size + k >= len(space.points):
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
                most = modular.vote(slopes, residual, rest, space.tallies, field)
                for row in range(len(rest)):
                    spent += rest[row]
                spent -= space.tallies[1][modular.ALWAYS]
                if spent - most <= allowed:
                    points = _collect(slopes, residual, spent - allowed, space, points, field)
                modular.clear_votes(space.tallies, size - i)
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
                        space.flats[flats, j] = start + state[ROW, j] if j < depth else -1
                    flats += 1
                state[RESUME, depth] = 0
                depth -= 1
                continue
            state[POSITION, depth], state[SPENT, depth] = i + 1, spent + weights[start + i]
            state[ROW, depth], state[COLUMN, depth] = i, pivot
            if i < state[RESUME, depth] or (depth == 0 and i % stride != offset):
                continue
            if work > work_limit or max(points, flats) + size + k >= len(space.points):
                _copy(state[ROW, : depth + 1], state[RESUME])
                return group, points, flats, work
            scale = field.p - inverse(columns[top + pivot, i], field)
            for j in range(free):
                source, target = top + j + (j >= pivot), columns[top + free + 1 + j, i + 1 : size]
                space.equations[depth, j] = factor = multiply_mod(columns[source, i], scale, field)
                _copy(columns[source, i + 1 : size], target)
                add_multiple(target, columns[top + pivot, i + 1 :], factor, field)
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
def _collect(slopes: Array, residual: Array, needed: int, space: Space, count: int, field: Field) -> int:
    """Substitute back each value of the last unknown that won the needed weight of votes."""
    state, _, equations, (bins, tally, _), points, _ = space
    k = points.shape[1] - 1
    for i in range(len(slopes)):
        if bins[i] > modular.NEVER and tally[bins[i]] >= max(needed, 0):
            tally[bins[i]] = -1
            point = points[count]
            point[0], point[1] = multiply_mod(residual[i], field.p - inverse(slopes[i], field), field), 1
            for depth in range(k - 2, -1, -1):
                value = dot(point[: k - depth], equations[depth], field)
                for j in range(k - depth, state[COLUMN, depth], -1):
                    point[j] = point[j - 1]
                point[state[COLUMN, depth]] = value
            is_new = count == 0
            for j in range(k):
                is_new = is_new or point[j] != points[count - 1, j]
            count += is_new
    return count
