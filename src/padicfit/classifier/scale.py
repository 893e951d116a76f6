"""Columns of numbers as features."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array, hstack

from padicfit.arithmetic.arrays import Array
from padicfit.classifier.matrices import Sparse, of_lists, sparse

_KNOTS, _MOST_BINNED = 9, 16  # In up to 16 columns, numbers are also placed between quantiles.


@dataclass(frozen=True, eq=False)
class Scale:
    """Standardises numbers. A few columns are also binned, so that a linear model can bend."""

    centres: Array
    spreads: Array
    knots: Array  # Of shape (columns, knots), or empty.

    @classmethod
    def of(cls, numbers: Array | Sparse) -> Self:
        """Scale rows to a mean length of 1. A matrix that is mostly zeros keeps its zeros and its ratios."""
        (rows, count), knots = numbers.shape, np.zeros((0, _KNOTS))
        if isinstance(numbers, csr_array) or (
            count > _MOST_BINNED and np.count_nonzero(numbers) < numbers.size / 4
        ):
            length = np.sqrt(np.nansum(np.square(csr_array(numbers).data)) / rows)
            return cls(np.zeros(count), np.full(count, length or 1), knots)
        filled = np.where(np.isnan(numbers).all(axis=0), 0, numbers)
        if count <= _MOST_BINNED:
            knots = np.nanquantile(filled, np.linspace(0, 1, _KNOTS), axis=0).T
        spreads = np.nanstd(filled, axis=0)
        return cls(np.nanmean(filled, axis=0), np.where(spreads > 0, spreads, 1) * count**0.5, knots)

    def features(self, numbers: Array | Sparse) -> Sparse:
        """Return the features of a matrix. A blank has none."""
        if isinstance(numbers, csr_array) and (self.centres.any() or len(self.knots)):
            numbers = numbers.toarray()
        if len(self.knots):  # Nothing is known of values past the training range.
            numbers = np.clip(numbers, self.knots[:, 0], self.knots[:, -1])
        signed = csr_array(
            numbers if isinstance(numbers, csr_array) else np.nan_to_num(numbers - self.centres)
        )
        values = np.clip(signed.data / self.spreads[signed.indices], -10, 10)
        blocks = [sparse(np.diff(signed.indptr), signed.indices, values, len(self.centres))]
        for j, knots in enumerate(map(np.unique, self.knots)):
            place = np.nan_to_num(np.interp(numbers[:, j], knots, np.arange(len(knots))))[:, None]
            sides = np.floor(place).astype(int) + np.arange(2)
            nearness = (1 - abs(sides - place)) * ~np.isnan(numbers[:, [j]]) / (5 * len(self.knots)) ** 0.5
            blocks.append(of_lists(sides, nearness, len(knots)))
        return hstack(blocks, "csr")
