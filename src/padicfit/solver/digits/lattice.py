"""The changes of variables between a node of the search and the model's coefficients.

Vectors are homogeneous: the unknowns, then the multiple of the residual column, so that a residual is
``vector @ columns``. The columns of a node are those of the problem, combined by its steps.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array


class Step(NamedTuple):
    """Scale the pivot columns by ``p**power``, add ``factors`` of them to the free columns, and divide all
    by ``p**shift``."""

    pivots: Array
    free: Array
    factors: Array
    power: int = 1
    shift: int = 1


def lifted(vectors: Array, steps: Sequence[Step], p: int) -> Array:
    """Express a node's vectors, one in each row, in the problem's columns, times p to all the shifts."""
    vectors = vectors.astype(object)
    for step in reversed(steps):
        carried = vectors[:, step.free] @ step.factors.astype(object)
        vectors[:, step.pivots] = vectors[:, step.pivots] * p**step.power + carried
    return vectors


def lifted_columns(width: int, steps: Sequence[Step], p: int) -> Array:
    """Return each column of a node, the residual last, as a lifted vector."""
    return lifted(np.eye(width + 1, dtype=np.int64), steps, p)


def origin(width: int, steps: Sequence[Step], p: int) -> list[int]:
    """Return the model whose remaining digits are all 0."""
    return lifted(np.eye(1, width + 1, width, dtype=np.int64), steps, p)[0].tolist()
