"""Forests as arrays of parents: depths, sizes and depth-first order, with no recursion."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from padicfit.arithmetic.arrays import Array

NO_NODE = -1  # The parent of a root. Arrays with one spare cell at the end can be indexed by it.


def path_sums(parents: Array, values: Array) -> Array:
    """Sum values from each node up to its root, doubling the reach at every step."""
    sums, reach = np.append(values, 0), np.append(parents, NO_NODE)
    while (reach != NO_NODE).any():
        sums, reach = sums + sums[reach], reach[reach]
    return sums[:-1]


def depths_of(parents: Array) -> Array:
    """Return each node's depth, 1 at a root."""
    return path_sums(parents, np.ones(len(parents), np.int64))


def parents_of_depths(depths: Sequence[int]) -> list[int]:
    """Return the parents of nodes that are listed depth first."""
    trail, parents = [NO_NODE], []
    for node, depth in enumerate(depths):
        if not 0 < depth <= len(trail):
            raise ValueError(f"node {node} of the taxonomy cannot have the depth {depth}")
        parents.append(trail[depth - 1])
        trail[depth:] = [node]
    return parents


def by_depth(depths: Array) -> list[Array]:
    """Return the nodes of each depth, the roots first."""
    order = np.argsort(depths.astype(np.min_scalar_type(depths.max())), kind="stable")
    return np.split(order, np.cumsum(np.bincount(depths))[1:-1])


def subtree_sizes(parents: Array, depths: Array) -> Array:
    """Count the nodes at or under each node."""
    sizes = np.ones(len(parents) + 1, np.int64)
    for level in reversed(by_depth(depths)):
        np.add.at(sizes, parents[level], sizes[level])
    return sizes[:-1]


def run_starts(keys: Array) -> Array:
    """Return where each run of equal keys begins."""
    return np.concatenate([[True], keys[1:] != keys[:-1]])[: len(keys)].nonzero()[0]


def row_keys(columns: Sequence[Array]) -> Array:
    """Give each row of some columns of whole numbers a key, which sorts as the row does."""
    key = columns[0]
    for column in columns[1:]:
        size = int(column.max()) + 1
        if (int(key.max()) + 1) * size >= 2**63:
            key = np.unique(key, return_inverse=True)[1]
        key = key * size + column
    return key


def grouped(keys: Array, *values: Array, kind: Literal["stable"] | None = None) -> list[Array]:
    """Return one position of each different key, in the keys' order, and the sums of values by key."""
    order = np.argsort(keys, kind=kind)
    starts = run_starts(keys[order])
    return [order[starts], *(np.add.reduceat(part[order], starts) for part in values)]


def spans(starts: Array, stops: Array) -> Array:
    """Join the ranges ``starts[k]:stops[k]`` into one array."""
    lengths = stops - starts
    return np.arange(lengths.sum()) + (stops - lengths.cumsum()).repeat(lengths)


def depth_first(parents: Array, ranks: Array | None = None) -> Array:
    """Return each node's place in depth-first order. Siblings go by rank, or else stay as they are."""
    sizes = subtree_sizes(parents, depths_of(parents))
    order = np.argsort(parents, kind="stable") if ranks is None else np.lexsort((ranks, parents))
    before = np.cumsum(sizes[order]) - sizes[order]
    steps = np.empty(len(order), np.int64)
    steps[order] = before - before[np.searchsorted(parents[order], parents[order])] + 1
    return path_sums(parents, steps) - 1


def doublings(step: Array) -> list[Array]:
    """Return where 1, 2, 4, ... steps lead from each node, until every node has reached one that stays."""
    jumps = [step]
    while ((further := jumps[-1][jumps[-1]]) != jumps[-1]).any():
        jumps.append(further)
    return jumps


def nearest_marked(parents: Array, marked: Array) -> Array:
    """Return the nearest marked node at or above each node, or ``NO_NODE``, with a spare last cell."""
    return doublings(np.append(np.where(marked, np.arange(len(parents)), parents), NO_NODE))[-1]
