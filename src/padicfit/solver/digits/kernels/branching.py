"""Decode a group of rows by branching on each being right or wrong. The work does not depend on p."""

from typing import NamedTuple, Self

import numpy as np

from padicfit.arithmetic import modular
from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.modular import Field, Tallies, add_multiple, dot, inverse, multiply_mod
from padicfit.arithmetic.valuation import inverses, multiply_residues
from padicfit.compiled import helper, lean_kernel

# For each depth: the next row, the weight found wrong, the row and the column of its pivot, and the row
# from which an interrupted search goes on.
POSITION, SPENT, ROW, COLUMN, RESUME = range(5)
MOST_FOUND = 2048  # A job pauses after so many points or flats.
PLAIN_CELLS = 4 * 10**6  # that the plain form holds at once

Counts = tuple[int, int, int, int]  # The group to resume at, the points, the flats, and the work done.


class Job(NamedTuple):
    """Every so many groups from the first on, and every so many of their first pivots."""

    group: int
    step: int
    offset: int
    stride: int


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
    points: Array
    flats: Array  # The rows that span each flat of higher dimension, padded with -1.
    tallies: Tallies

    @classmethod
    def of(cls, size: int, resume: Array, field: Field) -> Self:
        """Allocate the space for windows of up to this size, and a search that goes on from these rows."""
        k = len(resume)
        shapes = (k * (k + 3) // 2, size), (k, k + 1), (MOST_FOUND + size, k + 1)
        columns, equations, points = (np.empty(shape, field.dtype) for shape in shapes)
        flats = np.empty((MOST_FOUND + k + 1, k), np.int64)
        return cls(
            np.tile(resume, (RESUME + 1, 1)),
            columns,
            equations,
            points,
            flats,
            modular.vote_space(size, field),
        )


def _plain_branch(layout: Layout, job: Job, most_work: int, space: Space, field: Field) -> Counts:
    """Take all the branches of a depth at once. A job that is long or would pause is left to the loops."""
    k, p = len(layout.matrix) - 1, field.p
    loops = branch.compiled if p < modular.WORD else branch.loops
    start, end, spent = layout.windows[job.group :: job.step].T
    places = np.arange((end - start).max())
    rows = np.minimum(start[:, None] + places, end[:, None] - 1)
    ahead = start[:, None] + places < end[:, None]
    # The unknowns themselves stand before the rows, so that a point can be read off.
    unknowns = np.tile(np.eye(k + 1, k, dtype=np.int64), (len(rows), 1, 1))
    columns = np.concatenate([unknowns, layout.matrix[:, rows].swapaxes(0, 1)], axis=2)
    spanning = np.full((len(rows), k), -1)
    flats, work = [], 0
    for free in range(k, 0, -1):
        live = ahead & (columns[:, :-1, k:] != 0).any(axis=1)
        wrong = layout.weights[rows] * (live | ahead & (columns[:, -1, k:] != 0))
        before = spent[:, None] + wrong.cumsum(axis=1) - wrong
        excess = spent + wrong.sum(axis=1) - layout.limits[end]
        is_over = ahead & (before > layout.limits[rows]) & (places > 0) & (free > 1)
        flats.append(spanning[~is_over.any(axis=1) & (excess <= 0)])
        if free == 1:
            break
        is_ours = (places % job.stride == job.offset) | (free < k)
        parent, place = np.nonzero(live & is_ours & (is_over.cumsum(axis=1) == 0))
        if len(parent) * (free + 1) * columns.shape[2] > PLAIN_CELLS or space.state[RESUME].any():
            return loops(layout, job, most_work, space, field)
        rows, end, spanning = rows[parent], end[parent], spanning[parent]
        spent = before[parent, place]
        ahead = ahead[parent] & (places > place[:, None])
        spanning[:, k - free] = rows[:, 0] + place
        columns = _eliminated(columns[parent], k + place, p)
        work += free * ((end - spanning[:, k - free]) // 6 + 8).sum()
    points = _voted(columns, wrong, live, excess, p)
    spanning = np.vstack(flats)
    work += ahead.sum() + 32 * len(ahead)
    if work > most_work or max(len(points), len(spanning)) >= MOST_FOUND:
        return loops(layout, job, most_work, space, field)
    space.points[: len(points)] = np.column_stack([points, np.ones(len(points), np.int64)])
    space.flats[: len(spanning)] = spanning
    return len(layout.windows), len(points), len(spanning), work


def _eliminated(columns: Array, place: Array, p: int) -> Array:
    """In each branch, solve the row at its place for the last unknown that it has."""
    each, free = np.arange(len(columns)), columns.shape[1] - 1
    entries = columns[each, :, place]
    pivot = free - 1 - (entries[:, -2::-1] != 0).argmax(axis=1)
    others = each[:, None], np.arange(free) + (np.arange(free) >= pivot[:, None])
    factors = multiply_residues(entries[others], p - inverses(entries[each, pivot], p)[:, None], p)
    return (columns[others] + multiply_residues(factors[:, :, None], columns[each, pivot][:, None], p)) % p


def _voted(columns: Array, weights: Array, live: Array, needed: Array, p: int) -> Array:
    """Return the points whose last unknown wins the needed weight in its branch, less repeats in a row."""
    k = columns.shape[2] - live.shape[1]
    leaf, place = np.nonzero(live)
    values = multiply_residues(columns[leaf, 1, k + place], p - inverses(columns[leaf, 0, k + place], p), p)
    ballots = leaf * len(leaf) + np.unique(values, return_inverse=True)[1]
    _, first, bins = np.unique(ballots, return_index=True, return_inverse=True)
    tally = np.zeros(len(first), np.int64)
    np.add.at(tally, bins, weights[leaf, place])
    won = np.sort(first[tally >= needed[leaf[first]]])
    points = (
        multiply_residues(values[won, None], columns[leaf[won], 0, :k], p) + columns[leaf[won], 1, :k]
    ) % p
    return np.vstack([points[:1], points[1:][(points[1:] != points[:-1]).any(axis=1)]])


@lean_kernel(_plain_branch)
def branch(layout: Layout, job: Job, most_work: int, space: Space, field: Field) -> Counts:
    """List the solutions that keep within the limits all along the window of some group."""
    matrix, weights, limits, windows = layout
    state, columns, k = space.state, space.columns, len(matrix) - 1
    group = job.group
    points = flats = work = 0
    while group < len(windows) and work <= most_work and max(points, flats) < MOST_FOUND:
        start, end = windows[group, 0], windows[group, 1]
        size = end - start
        for j in range(k + 1):
            _copy(matrix[j, start:end], columns[j])
        depth = state[POSITION, 0] = 0
        state[SPENT, 0] = windows[group, 2]
        while depth >= 0:
            free = k - depth
            top = depth * (2 * k + 3 - depth) // 2  # The first of this depth's columns.
            i, spent = state[POSITION, depth], state[SPENT, depth]
            if free == 1:
                slopes, residual = columns[top, i:size], columns[top + 1, i:size]
                rest = weights[start + i : end]
                most = modular.vote(slopes, residual, rest, space.tallies, field)
                for row in range(len(rest)):
                    spent += rest[row]
                spent -= space.tallies[1][modular.ALWAYS]
                if spent - most <= limits[end]:
                    points = _collect(slopes, residual, spent - limits[end], space, points, field)
                modular.clear_votes(space.tallies, size - i)
                work += size - i + 32
                i = size
            pivot = -1
            while i < size and (spent <= limits[start + i] or not i):
                for j in range(free):
                    pivot = j if columns[top + j, i] else pivot
                if pivot >= 0:
                    break
                spent += weights[start + i] if columns[top + free, i] else 0
                i += 1
            if pivot < 0:
                if i == size and spent <= limits[end]:
                    for j in range(k):
                        space.flats[flats, j] = start + state[ROW, j] if j < depth else -1
                    flats += 1
                state[RESUME, depth] = 0
                depth -= 1
                continue
            state[POSITION, depth], state[SPENT, depth] = i + 1, spent + weights[start + i]
            state[ROW, depth], state[COLUMN, depth] = i, pivot
            if i < state[RESUME, depth] or (depth == 0 and i % job.stride != job.offset):
                continue
            if work > most_work or max(points, flats) >= MOST_FOUND:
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
        group += job.step
    return group, points, flats, work


@helper
def _copy(source: Array, target: Array) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@helper
def _collect(slopes: Array, residual: Array, needed: int, space: Space, count: int, field: Field) -> int:
    """Substitute back each value of the last unknown that won the needed weight of votes."""
    bins, tally, _ = space.tallies
    k = len(space.equations)
    for i in range(len(slopes)):
        if bins[i] > modular.NEVER and tally[bins[i]] >= max(needed, 0):
            tally[bins[i]] = -1
            point = space.points[count]
            point[0], point[1] = multiply_mod(residual[i], field.p - inverse(slopes[i], field), field), 1
            for depth in range(k - 2, -1, -1):
                value = dot(point[: k - depth], space.equations[depth], field)
                for j in range(k - depth, space.state[COLUMN, depth], -1):
                    point[j] = point[j - 1]
                point[space.state[COLUMN, depth]] = value
            is_new = count == 0
            for j in range(k):
                is_new = is_new or point[j] != space.points[count - 1, j]
            count += is_new
    return count
