"""Count the right rows of all candidates for a p in the hundreds, a plane of two digits at a time.

A row is scaled to read ``s = a t + r`` in the last digits t and s, and votes in cell (a, r). For one t, the
counts of all s are then the sum over a of those votes, rotated by ``a t``.
"""

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.modular import Field, add_multiple
from padicfit.compiled import helper, lean_kernel
from padicfit.solver.digits.kernels.tables import INDEX_BITS, base_p_digits, keys_within, right_weights
from padicfit.solver.digits.kernels.vectors import add_words, load, load_from, store

TILE = 4  # vectors that are added up side by side
CACHED_BYTES = 24_000

Space = tuple[Array, Array, Array, Array]


def _plain_plane_keys(
    rows: tuple[Array, Array], allowed: int, planes: tuple[int, int], _: object, keys: Array, field: Field
) -> int:
    (matrix, weights), p, found = rows, field.p, 0
    for plane in range(*planes):
        residuals = base_p_digits(plane * p + np.arange(p), p, len(matrix) - 2) @ matrix[:-2] + matrix[-1]
        wrong = weights.sum() - right_weights(matrix[-2:-1], residuals, weights, p)
        found += len(keys_within(wrong, allowed, plane * p * p, keys[found:]))
    return found


@lean_kernel(_plain_plane_keys)
def list_plane_keys(
    rows: tuple[Array, Array], allowed: int, planes: tuple[int, int], space: Space, keys: Array, field: Field
) -> int:
    """List the keys within ``allowed`` on a range of planes. Return their number, or -1 on an overflow.

    The last of a row's two entries that is not 0 must be -1. ``space`` has the votes, with a tile to spare
    in each line, the counts, the wrong weight of the rows without s for each t, and the residuals.
    """
    (matrix, weights), (votes, counts, others, residual) = rows, space
    p, k, found = field.p, len(matrix) - 1, 0
    for plane in range(*planes):
        for i in range(len(residual)):
            residual[i] = matrix[k, i]
        rest, voters, wrong = plane, 0, 0
        for j in range(k - 3, -1, -1):
            add_multiple(residual, matrix[j], rest % p, field)
            rest //= p
        for a in range(p):
            others[a] = 0
            for s in range(votes.shape[1]):
                votes[a, s] = 0
            for s in range(counts.shape[1]):
                counts[a, s] = 0
        for i in range(len(residual)):
            slope, r = np.uint64(matrix[k - 2, i]), np.uint64(residual[i])
            if matrix[k - 1, i]:
                votes[slope, r] += weights[i]
                voters += weights[i]
            elif slope or r:
                wrong += weights[i]
                others[r] -= weights[i] if slope else 0
        _add_rotations(votes, counts, p)
        for t in range(p):
            line, total, most = counts[t], np.int64(0), counts[t, 0]
            for s in range(p):
                total, most = total + line[s], max(most, line[s])
            if total != voters:
                return -1
            weight = wrong + others[t] + voters
            for s in range(p if weight - most <= allowed else 0):
                if weight - line[s] <= allowed:
                    keys[min(found, len(keys) - 1)] = weight - line[s] << INDEX_BITS | (plane * p + t) * p + s
                    found += 1
    return found


@helper
def _add_rotations(votes: Array, counts: Array, p: int) -> None:
    """Add ``votes[a, s - a t]`` to ``counts[t, s]``."""
    width, lanes = votes.shape[1], 64 // votes.itemsize
    for a in range(p):
        line, spare = votes[a], votes[a, p:]
        for s in range(len(spare)):
            spare[s] = line[s]
    terms, tiles, first = max(CACHED_BYTES // votes.strides[0], 8), counts.shape[1] // (TILE * lanes), 0
    while first < p:
        for tile in range(p * tiles):
            t, cell = tile // tiles, tile * TILE
            w, x = load(counts, cell), load(counts, cell + 1)
            y, z = load(counts, cell + 2), load(counts, cell + 3)
            at, end = first * width, min(first + terms, p) * width
            before = (tile % tiles * TILE * lanes - first * t) % p
            while at < end:
                w = add_words(w, load_from(votes, at + before))
                x = add_words(x, load_from(votes, at + before + lanes))
                y = add_words(y, load_from(votes, at + before + 2 * lanes))
                z = add_words(z, load_from(votes, at + before + 3 * lanes))
                at, before = at + width, before - t if before >= t else before - t + p
            store(counts, cell, w)
            store(counts, cell + 1, x)
            store(counts, cell + 2, y)
            store(counts, cell + 3, z)
        first += terms
