"""Sparse matrices of float32, and the search for the rows of one that are most like the rows of another."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array, csr_array, hstack, vstack

from padicfit.arithmetic.arrays import Array
from padicfit.classifier import kernels

Sparse: TypeAlias = csr_array

_WEAK = 0.5  # A feature is weak if its square is below this share of the mean in its row.


def sparse(lengths: ArrayLike, columns: ArrayLike, values: ArrayLike, width: int) -> Sparse:
    """Make a matrix of rows that have these lengths. One value may stand for all."""
    starts = np.append(0, np.cumsum(lengths, dtype=np.int64))
    index = np.int32 if starts[-1] < 2**31 else np.int64
    data = np.full(starts[-1], values, np.float32) if np.isscalar(values) else np.asarray(values, np.float32)
    return csr_array((data, np.asarray(columns, index), starts.astype(index)), (len(starts) - 1, width))


def tally(rows: Array, columns: Array, shape: tuple[int, int], values: Array | None = None) -> Sparse:
    """Make a matrix that sums the values at these places, or by default counts them."""
    places = rows.astype(np.int32), columns.astype(np.int32)
    return coo_array((np.ones(len(rows), np.float32) if values is None else values, places), shape).tocsr()


def of_lists(columns: Array, values: ArrayLike, width: int) -> Sparse:
    """Make a matrix of arrays of shape (rows, entries), without the entries that are 0."""
    values = np.broadcast_to(values, columns.shape)
    kept = values != 0
    return sparse(kept.sum(axis=1), columns[kept], values[kept], width)


def with_values(matrix: Sparse, values: Array) -> Sparse:
    """Return a matrix that has other values in the same places.

    The two share their indices, so neither may meet a SciPy method that sorts them, such as ``power``.
    """
    return csr_array((values.astype(np.float32, copy=False), matrix.indices, matrix.indptr), matrix.shape)


def pruned(matrix: Sparse, kept: Array) -> Sparse:
    """Keep the entries that a mask marks."""
    places = np.flatnonzero(kept)
    lengths = np.diff(np.searchsorted(places, matrix.indptr))
    return sparse(lengths, matrix.indices[places], matrix.data[places], matrix.shape[1])


def entry_rows(matrix: Sparse) -> Array:
    """Return the row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def raised(matrix: Sparse, power: float) -> Sparse:
    """Raise each stored entry to a power."""
    return with_values(matrix, matrix.data**power)


def scaled(matrix: Sparse, factors: Array) -> Sparse:
    """Multiply each row by its factor."""
    return with_values(matrix, matrix.data * np.repeat(factors.astype(np.float32), np.diff(matrix.indptr)))


def row_totals(matrix: Sparse, function: np.ufunc = np.add, power: int = 1) -> Array:
    """Return the sum, or another reduction, of a power of each row's entries. An empty row gives 0."""
    totals = np.zeros(matrix.shape[0], np.float32)
    filled = np.diff(matrix.indptr) > 0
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


def largest_in_rows(matrix: Sparse, counts: Array) -> Sparse:
    """Keep at most so many entries in each row, those that are largest in size."""
    kept = np.ones(matrix.nnz, bool)
    for row in np.flatnonzero(np.diff(matrix.indptr) > counts).tolist():
        start, stop = matrix.indptr[row : row + 2]
        kept[start + np.argsort(-abs(matrix.data[start:stop]), kind="stable")[counts[row] :]] = False
    return pruned(matrix, kept)


def best_matches(queries: Sparse, postings: Sparse, count: int) -> Sparse:
    """Return the largest positive entries in each row of ``queries @ postings``, from the largest down."""
    _check_sizes(queries.shape[1], postings.shape[0])
    best = np.full((queries.shape[0], count), kernels.LOW_HALF)
    sums = np.zeros(postings.shape[1], np.float32)
    scratch = sums, sums.view(np.int32), np.empty(postings.nnz + 1, np.uint32)
    work = len(best) * len(sums) + 8 * queries.nnz
    kernels.run(kernels.largest_products, work, parts(queries), parts(postings), *scratch, best)
    return of_lists(~best & kernels.LOW_HALF, (best >> 32).astype(np.int32).view(np.float32), len(sums))


def diagonal(kept: Array) -> Sparse:
    """Make a square matrix whose diagonal is a mask."""
    return sparse(kept, np.flatnonzero(kept), 1, len(kept))


def largest_sums(terms: list[Sparse], allowed: Array, count: int) -> tuple[Array, Array]:
    """Add matrices, and return the columns, in order, and the values of each row's largest allowed sums."""
    best = best_matches(hstack(terms, "csr"), vstack([diagonal(allowed)] * len(terms), "csr"), count)
    best.sort_indices()
    filled = np.arange(count) >= count - np.diff(best.indptr)[:, None]
    columns = np.zeros(filled.shape, np.int32)
    values = np.zeros(filled.shape, np.float32)
    columns[filled], values[filled] = best.indices, best.data
    return columns, values


def products(left: Sparse, right: Sparse, pairs: Sparse) -> Array:
    """For each entry (i, j) of ``pairs``, multiply ``left[i]`` by ``right[j]`` and count what both have."""
    _check_sizes((left.shape[1], *pairs.shape), (right.shape[1], left.shape[0], right.shape[0]))
    found = np.zeros((2, pairs.nnz), np.float32)
    scratch = np.zeros(left.shape[1], np.float32)
    work = left.shape[0] * right.shape[0] + left.nnz // 8 + 8 * right.nnz
    kernels.run(kernels.paired_products, work, parts(left), parts(right), parts(pairs)[:2], found, scratch)
    return found


def _check_sizes(found: object, expected: object) -> None:
    """Refuse the parts of a damaged model, since the kernels do not check their indices."""
    if found != expected:
        raise ValueError("the model's parts differ in size")


class Index:
    """Finds the rows of a matrix that have the largest products with a query.

    For each feature it lists only the ``kept`` items that have most of it, which bounds the cost of a search.
    """

    def __init__(self, items: Sparse, kept: int) -> None:
        self.items = items
        self.postings = largest_in_rows(items.T.tocsr(), np.full(items.shape[1], kept))

    def candidates(self, queries: Sparse, count: int) -> Sparse:
        """Return a matrix of queries by items that holds rough products, without weak features."""
        lengths = np.diff(queries.indptr)
        least = np.repeat(_WEAK * row_totals(queries, power=2) / np.maximum(lengths, 1), lengths)
        return best_matches(pruned(queries, np.square(queries.data) >= least), self.postings, count)

    def nearest(self, queries: Sparse, count: int) -> Sparse:
        """Return a matrix of queries by items that holds the exact products of the best few."""
        found = self.candidates(queries, count)
        return with_values(found, np.maximum(products(queries, self.items, found)[0], 0))
