"""The rows that are p-adically nearest to a point. The distance is the largest over the columns."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from padicfit.arithmetic.arrays import Array, all_whole, elementwise
from padicfit.arithmetic.valuation import INFINITE, difference, residues, valuations

LEAF = 150  # A ball of so few rows is measured row by row.


@dataclass
class _Ball:
    rows: Array
    level: int = INFINITE  # The digits that its rows share.
    children: "dict[tuple[int, ...], _Ball] | None" = None  # By their next digits, once it is split.


class NearestRows:
    """A tree of balls, each of which is split when a search first reaches it."""

    def __init__(self, points: Array, p: int) -> None:
        self.points, self.p = points, p
        self._root = _Ball(np.arange(len(points)))

    def find(self, point: Array, count: int, skip: int = -1) -> list[int]:
        """Return up to ``count`` rows other than ``skip``: nearest first, and ties in the order of the rows.

        >>> NearestRows(np.array([[1], [2], [9], [5]]), 2).find(np.array([17]), 3)
        [0, 2, 3]
        """
        path = [self._root]
        while len(path[-1].rows) > LEAF and (child := self._child(path[-1], point)):
            path.append(child)
        rows = path.pop().rows
        if len(rows) <= LEAF:
            levels = valuations(difference(self.points[rows], point), self.p).min(axis=1)
            rows = rows[np.argsort(-levels, kind="stable")]
        # Within a ball, the rows outside the point's own child are all equally far from it.
        found = dict.fromkeys(rows[: count + 1].tolist())
        while path and len(found) <= count:
            found |= dict.fromkeys(path.pop().rows[: count + 1].tolist())
        return [row for row in found if row != skip][:count]

    def _child(self, ball: _Ball, point: Array) -> _Ball | None:
        centre = self.points[ball.rows[0]]
        if ball.children is None:
            offsets = difference(self.points[ball.rows], centre)
            ball.level = int(valuations(offsets, self.p).min())
            groups: dict[tuple[int, ...], list[int]] = {}
            if ball.level != INFINITE:
                for row, digits in zip(ball.rows.tolist(), self._digits(offsets, ball.level), strict=True):
                    groups.setdefault(tuple(digits), []).append(row)
            ball.children = {digits: _Ball(np.array(rows)) for digits, rows in groups.items()}
        offset = difference(point, centre)
        if not ball.children or valuations(offset, self.p).min() < ball.level:
            return None
        return ball.children.get(tuple(self._digits(offset.astype(object), ball.level)))

    def _digits(self, offsets: Array, level: int) -> list:
        if level >= 0 and all_whole(offsets):
            return residues(offsets // self.p**level, self.p).tolist()
        step = Fraction(self.p) ** level
        return residues(elementwise(lambda x: x / step, offsets), self.p).tolist()
