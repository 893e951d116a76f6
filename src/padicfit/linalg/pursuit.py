"""Propose a formula of a few terms among many columns, in spite of a few wrong rows.

This is orthogonal matching pursuit, in floats, so the caller must check a proposal exactly. A wrong row is
one more term, whose column is 1 in that row and 0 elsewhere.
"""

from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array

ROUNDING = 1e-11  # Floats leave about this share of a vector that they have cancelled.


class Proposal(NamedTuple):
    """The columns of a formula, and the rows that it leaves out."""

    columns: Array
    wrong_rows: Array


def pursue(design: Array, target: Array, steps: int, tolerance: float = 0) -> Proposal | None:
    """Add columns and drop rows until least squares misses by no more than the tolerance.

    The cells are finite floats, in at most a few hundred rows. Returns ``None`` if so many steps do not
    suffice.
    """
    height, width = design.shape
    terms = np.hstack([design / np.maximum(abs(design).max(axis=0), 1e-300), np.eye(height)])
    tolerance = max(tolerance, ROUNDING * abs(target).max())
    remainders, residual, chosen = terms.copy(), target.astype(float), []
    while abs(residual).max() > tolerance:
        lengths = np.linalg.norm(remainders, axis=0)
        lengths[lengths < 1000 * ROUNDING] = np.inf
        if len(chosen) == steps:
            return None
        chosen.append(best := int(np.argmax(abs(residual @ remainders) / lengths)))
        direction = remainders[:, best] / lengths[best]
        residual -= direction * (direction @ residual)
        remainders -= np.outer(direction, direction @ remainders)
    for term in chosen[::-1]:  # Later terms may have made an early one needless.
        others = terms[:, [other for other in chosen if other != term]]
        if abs(target - others @ np.linalg.lstsq(others, target, rcond=None)[0]).max() <= tolerance:
            chosen.remove(term)
    kept = np.sort(np.array(chosen, np.int64))
    return Proposal(kept[kept < width], kept[kept >= width] - width)
