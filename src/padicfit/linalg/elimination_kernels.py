"""Linear algebra mod p: null spaces, and the rows that a candidate gets wrong."""

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.modular import Modulus, add_multiple, dot, inverse, multiply_mod
from padicfit.compiled import lean_kernel

BLOCK = 1024  # rows checked at a time


@lean_kernel
def eliminate(
    matrix: Array,
    residual: Array,
    rows: Array,
    null: Array,
    pivots: Array,
    chosen: Array,
    scratch: Array,
    start: int,
    rank: int,
    modulus: Modulus,
    inverses: Array,
) -> int:
    """From ``start`` on, take each row that is independent of those before it. Return the new rank.

    ``null[j]`` ends as the multiples of the pivot columns that cancel column j on the chosen rows. The
    residual, one for each of ``rows``, is the last column, and never a pivot.
    """
    width, p = len(matrix), modulus[0]
    entries, leftover, is_pivot = scratch[0], scratch[1], scratch[2]
    for position in range(start, len(rows)):
        if rank == width:
            break
        row, pivot = rows[position], -1
        for k in range(rank):
            entries[k] = matrix[pivots[k], row]
        for j in range(width + 1):
            if not is_pivot[j]:
                value = residual[position] if j == width else matrix[j, row]
                value += dot(entries[:rank], null[j], modulus)
                leftover[j] = value - p if value >= p else value
                if leftover[j] and pivot < 0 and j < width:
                    pivot = j
        if pivot >= 0:
            scale = p - inverse(leftover[pivot], modulus, inverses)
            is_pivot[pivot] = null[pivot, rank] = 1
            pivots[rank], chosen[rank] = pivot, position
            rank += 1
            for j in range(width + 1):
                if not is_pivot[j]:
                    add_multiple(
                        null[j, :rank], null[pivot], multiply_mod(leftover[j], scale, modulus), modulus
                    )
    return rank


@lean_kernel
def evaluate(
    matrix: Array,
    vectors: Array,
    weights: Array,
    allowed: int,
    values: Array,
    wrong: Array,
    modulus: Modulus,
    inverses: Array,
) -> None:
    """Weigh the rows where ``vector @ matrix`` is not 0, giving up on a vector once it is past ``allowed``.

    ``values`` is left with the products of the last vector.
    """
    for index in range(len(vectors)):
        total = start = 0
        while start < len(values) and total <= allowed:
            block, block_weights = values[start : start + BLOCK], weights[start:]
            for i in range(len(block)):
                block[i] = 0
            for j in range(len(matrix)):
                add_multiple(block, matrix[j, start:], vectors[index, j], modulus)
            for i in range(len(block)):
                total += block_weights[i] * (block[i] != 0)
            start += BLOCK
        wrong[index] = total
