"""Count the right rows of all the values of two digits, t and s, for a p in the hundreds.

A row is scaled to read ``s = a t + r``, and votes in cell (a, r). For one t, the counts of all s are then
the sum over a of those votes, rotated by ``a t``.
"""

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.modular import Field
from padicfit.compiled import helper, lean_kernel
from padicfit.solver.digits.kernels.tables import INDEX_BITS
from padicfit.solver.digits.kernels.vectors import add_words, load, load_from, store

TILE = 256  # The bytes of counters that are added up side by side.
CACHED_BYTES = 24_000

Rows = tuple[Array, Array, Array, Array]  # The factors of t and of s, the residuals, and the weights.
Space = tuple[
    Array, Array, Array
]  # Zeros: votes with a tile to spare in each line, counts, and one for each t.


def _plain_plane_keys(rows: Rows, allowed: int, _: Space, keys: Array, field: Field) -> int:
    slopes, lasts, residual, weights = rows
    found = 0
    for t in range(field.p):
        values = (slopes * t + residual) % field.p
        wrong = np.full(field.p, weights @ (lasts + values != 0))
        np.subtract.at(wrong, values, np.where(lasts, weights, 0))
        within = np.flatnonzero(wrong <= allowed)
        keys[found:][: len(within)] = wrong[within] << INDEX_BITS | t * field.p + within
        found += len(within)
    return found


@lean_kernel(_plain_plane_keys)
def list_plane_keys(rows: Rows, allowed: int, space: Space, keys: Array, field: Field) -> int:
    """List the keys within ``allowed``. Return their number, or -1 if a counter has overflowed.

    The last of a row's two factors that is not 0 must be -1.
    """
    slopes, lasts, residual, weights = rows
    votes, counts, right_at = space
    p = field.p
    found = voters = others = 0
    for i in range(len(weights)):
        if lasts[i]:
            votes[np.uint64(slopes[i]), np.uint64(residual[i])] += weights[i]
            voters += weights[i]
        elif slopes[i] or residual[i]:
            right_at[residual[i]] += weights[i] if slopes[i] else 0
            others += weights[i]
    _add_rotations(votes, counts)
    for t in range(p):
        line = counts[t]
        checksum, most = np.int64(0), line[0]
        for s in range(p):
            checksum, most = checksum + line[s], max(most, line[s])
        if checksum != voters:
            return -1
        weight = voters + others - right_at[t]
        if weight - most <= allowed:
            for s in range(p):
                keys[found] = weight - line[s] << INDEX_BITS | t * p + s
                found += weight - line[s] <= allowed
    return found


@helper
def _add_rotations(votes: Array, counts: Array) -> None:
    """Add ``votes[a, s - a t]`` to ``counts[t, s]``, for as many a at a time as fit in the cache."""
    p, width = votes.shape
    for a in range(p):
        line, spare = votes[a], votes[a, p:]
        for s in range(len(spare)):
            spare[s] = line[s]
    lanes = 64 // votes.itemsize
    terms = max(CACHED_BYTES // votes.strides[0], 8)
    tiles = counts.strides[0] // TILE
    for block in range(-(-p // terms)):
        for tile in range(p * tiles):
            t, cell = tile // tiles, 4 * tile
            w, x, y, z = (
                load(counts, cell),
                load(counts, cell + 1),
                load(counts, cell + 2),
                load(counts, cell + 3),
            )
            start = (tile % tiles * 4 * lanes - block * terms * t) % p
            for a in range(block * terms, min(block * terms + terms, p)):
                w = add_words(w, load_from(votes, a * width + start))
                x = add_words(x, load_from(votes, a * width + start + lanes))
                y = add_words(y, load_from(votes, a * width + start + 2 * lanes))
                z = add_words(z, load_from(votes, a * width + start + 3 * lanes))
                start += p - t if start < t else -t
            store(counts, cell, w)
            store(counts, cell + 1, x)
            store(counts, cell + 2, y)
            store(counts, cell + 3, z)
