"""Sparse matrices of float32, and the search for the rows of one that are most like the rows of another."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csr_array

from padicfit.arithmetic.arrays import Array
from padicfit.classifier import kernels

Sparse = Any  # A csr_array of float32.

_POSTINGS = 100  # Items that an index keeps for each feature.


def sparse(lengths: Any, columns: Any, values: Any, width: int) -> Sparse:
    """Make a matrix of rows that have these lengths. One value may stand for all."""
    starts = np.append(0, np.cumsum(lengths, dtype=np.int64))
    index = np.int32 if starts[-1] < 2**31 else np.int64
    data = np.full(starts[-1], values, np.float32) if np.isscalar(values) else np.asarray(values, np.float32)
    return csr_array((data, np.asarray(columns, index), starts.astype(index)), (len(starts) - 1, width))


def tally(rows: Array, columns: Array, shape: tuple[int, int], values: Array | None = None) -> Sparse:
    """Make a matrix that sums the values at these places, or by default counts them."""
    places = rows.astype(np.int32), columns.astype(np.int32)
    return coo_array((np.ones(len(rows), np.float32) if values is None else values, places), shape).tocsr()


def of_lists(columns: Array, values: Any, width: int) -> Sparse:
    """Make a matrix of arrays of shape (rows, entries), without the entries that are 0."""
    values = np.broadcast_to(values, columns.shape)
    kept = values != 0
    return sparse(kept.sum(axis=1), columns[kept], values[kept], width)


def with_values(matrix: Sparse, values: Array) -> Sparse:
    """Return a matrix that has other values in the same places.

    The two share their indices, so neither may meet a SciPy method that sorts them, such as ``power``.
    """
    return csr_array((values.astype(np.float32, copy=False), matrix.indices, matrix.indptr), matrix.shape)


def raised(matrix: Sparse, power: float) -> Sparse:
    """Raise each stored entry to a power."""
    return with_values(matrix, matrix.data**power)


def scaled(matrix: Sparse, factors: Array) -> Sparse:
    """Multiply each row by its factor."""
    return with_values(matrix, matrix.data * np.repeat(factors.astype(np.float32), np.diff(matrix.indptr)))


def row_totals(matrix: Sparse, function: np.ufunc = np.add, power: int = 1) -> Array:
    """Return the sum, or another reduction, of a power of each row's entries. An empty row gives 0."""
    totals, filled = np.zeros(matrix.shape[0], np.float32), np.diff(matrix.indptr) > 0
    totals[filled] = function.reduceat(matrix.data**power, matrix.indptr[:-1][filled])
    return totals


def normalised(matrix: Sparse, function: np.ufunc = np.add, power: int = 1) -> Sparse:
    """Scale each row to a total of 1: by default its sum, and with a power of 2 its length."""
    return scaled(matrix, np.maximum(row_totals(matrix, function, power), 1e-30) ** (-1 / power))


def rounded(matrix: Sparse) -> Sparse:
    """Round to float16, which halves the values in a saved model."""
    return with_values(matrix, matrix.data.astype(np.float16))


def parts(matrix: Sparse) -> kernels.Parts:
    """Hand a matrix to a kernel. Unsigned indices spare it the test for negative ones."""
    columns = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
    return matrix.indptr.astype(np.uint64), columns, matrix.data.astype(np.float32, copy=False)


def postings_of(items: Sparse) -> Sparse:
    """List for each feature the items that have most of it. The cap keeps a search's cost constant."""
    postings = items.T.tocsr()
    lengths, kept = np.diff(postings.indptr), np.ones(postings.nnz, bool)
    for feature in np.flatnonzero(lengths > _POSTINGS).tolist():
        start, stop = postings.indptr[feature : feature + 2]
        kept[start + np.argsort(-abs(postings.data[start:stop]), kind="stable")[_POSTINGS:]] = False
    return sparse(np.minimum(lengths, _POSTINGS), postings.indices[kept], postings.data[kept], items.shape[0])


def best_matches(queries: Sparse, postings: Sparse, count: int) -> tuple[Array, Array]:
    """Return the items that each query has most in common with, and how much. The lists end with zeros."""
    if queries.shape[1] != postings.shape[0]:
        raise ValueError("the model's parts differ in their number of features")
    search = kernels.for_work(kernels.largest_products, queries.nnz * min(postings.shape[1], _POSTINGS))
    return search(parts(queries), parts(postings), postings.shape[1], count)


def largest(matrices: Sequence[Sparse], count: int) -> tuple[Array, Array]:
    """Return the columns and the values of the largest entries in each row of a sum."""
    total: Sparse = sum(matrices[1:], matrices[0])
    width = total.shape[1]
    search = kernels.for_work(kernels.largest_products, total.nnz * 4)
    return search(parts(total), parts(sparse(np.ones(width), np.arange(width), 1, width)), width, count)


def products(left: Sparse, right: Sparse, firsts: Array, seconds: Array) -> Array:
    """Return the products of pairs of rows. It is quick when equal ``firsts`` are adjacent."""
    if left.shape[1] != right.shape[1]:
        raise ValueError("the model's parts differ in their number of features")
    steps = np.diff(right.indptr)[seconds].sum() + min(left.nnz, np.diff(left.indptr)[firsts].sum())
    pairs = firsts.astype(np.int64), seconds.astype(np.int64)
    return kernels.for_work(kernels.paired_products, steps)(parts(left), parts(right), left.shape[1], *pairs)


def pairing(firsts: Array, seconds: Array) -> Callable[[Sparse, Sparse], Array]:
    """Return ``products`` for index arrays that broadcast together, with each distinct pair taken once."""
    count = seconds.max() + 1
    pairs, position = np.unique(firsts * count + seconds, return_inverse=True)
    return lambda left, right: products(left, right, *np.divmod(pairs, count))[position]


class Index:
    """Finds the rows of a matrix that have the largest products with a query."""

    def __init__(self, items: Sparse) -> None:
        self.items, self.postings = items, postings_of(items)

    def nearest(self, queries: Sparse, count: int) -> Sparse:
        """Return a matrix of queries by items that holds the exact products of the best few."""
        found = of_lists(*best_matches(queries, self.postings, count), self.items.shape[0])
        rows = np.repeat(np.arange(found.shape[0]), np.diff(found.indptr))
        return with_values(found, np.maximum(products(queries, self.items, rows, found.indices), 0))
