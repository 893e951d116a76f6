"""Propose a formula of a few terms among many columns.

This is orthogonal matching pursuit, in floats, so the caller must check a proposal exactly.
"""

import numpy as np

from padicfit.arithmetic.arrays import Array

ROUNDING = 1e-11  # Floats leave about this share of a vector that they have cancelled.


def greedy_terms(terms: Array, targets: Array, steps: int) -> Array:
    """For many problems at once, choose in turn the term that most lowers the squared residual.

    ``terms`` has the shape (problems, terms, rows), and ``targets`` (problems, rows). The first term is
    always taken. Returns the positions chosen, with -1 once nothing is left to explain or to choose.
    """
    each, residual = np.arange(len(terms)), targets.astype(float)
    lengths = np.einsum("ptr,ptr->pt", terms, terms)
    least, done = 1e-13 * lengths, ROUNDING**2 * (residual**2).sum(axis=1)
    overlaps = (terms @ residual[:, :, None])[:, :, 0]
    basis, chosen = np.zeros((len(terms), steps, terms.shape[2])), np.full((len(terms), steps), -1)
    for step in range(steps):
        gains = overlaps**2 / np.where(lengths > least, lengths, np.inf)
        best = gains.argmax(axis=1) if step else np.zeros_like(each)
        live = (lengths > least)[each, best] & ((residual**2).sum(axis=1) > done)
        direction, known = terms[each, best][:, None], basis[:, :step]
        for _ in range(2):  # The second pass removes what rounding left.
            direction = direction - direction @ known.swapaxes(1, 2) @ known
        direction = direction[:, 0] / np.where(live, np.linalg.norm(direction[:, 0], axis=1), np.inf)[:, None]
        basis[:, step], chosen[:, step] = direction, np.where(live, best, -1)
        amount, shares = (direction * residual).sum(axis=1)[:, None], (terms @ direction[:, :, None])[:, :, 0]
        residual -= amount * direction
        overlaps -= amount * shares
        lengths -= shares**2
    return chosen
