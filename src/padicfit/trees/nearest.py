"""The rows that are p-adically nearest to a point. The distance is the largest over the columns."""

from bisect import bisect_left
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from padicfit.arithmetic.arrays import Array, all_whole, elementwise
from padicfit.arithmetic.valuation import INFINITE, difference, residues, valuations

LEAF = 150  # A ball of so few rows is measured row by row.


@dataclass
class _Ball:
    rows: Array  # In the order of the first column.
    level: int = INFINITE  # The digits that its rows share.
    children: "dict[tuple[int, ...], _Ball] | None" = None  # By their next digits, once it is split.


class NearestRows:
    """A tree of balls, each of which is split when a search first reaches it."""

    def __init__(self, points: Array, p: int) -> None:
        self.points, self.p = points, p
        self._sizes = points[:, 0].tolist()
        self._root = _Ball(np.argsort(points[:, 0], kind="stable"))

    def find(self, point: Array, count: int, skip: int = -1) -> list[int]:
        """Return up to ``count`` rows other than ``skip``, nearest first.

        Of rows that are equally far, those come first that ``by_size`` puts first.

        >>> NearestRows(np.array([[1], [2], [9], [5], [13]]), 2).find(np.array([17]), 3)
        [0, 2, 4]
        """
        path = [self._root]
        while len(path[-1].rows) > LEAF and (child := self._child(path[-1], point)):
            path.append(child)
        found: dict[int, None] = {}
        if len(path[-1].rows) <= LEAF:
            rows = np.array(self._by_size(path.pop().rows, point, LEAF))
            levels = valuations(difference(self.points[rows], point), self.p).min(axis=1)
            found = dict.fromkeys(rows[np.argsort(-levels, kind="stable")][: count + 1].tolist())
        # Within a ball, the rows outside the point's own child are all equally far from it.
        while path and len(found) <= count:
            found |= dict.fromkeys(self._by_size(path.pop().rows, point, count + 1))
        return [row for row in found if row != skip][:count]

    def by_size(self, point: Array, count: int, skip: int = -1) -> list[int]:
        """Do the same by the ordinary distance in the first column."""
        return [row for row in self._by_size(self._root.rows, point, count + 1) if row != skip][:count]

    def _by_size(self, rows: Array, point: Array, count: int) -> list[int]:
        sizes, size = self._sizes, point.tolist()[0]
        place = bisect_left(rows, size, key=sizes.__getitem__)
        below, above = rows[max(place - count, 0) : place][::-1], rows[place : place + count]
        return sorted(below.tolist() + above.tolist(), key=lambda row: abs(sizes[row] - size))[:count]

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
