"""The rows that are p-adically nearest to a point. The distance is the largest over the columns."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from gmpy2 import mpq

from padicfit.arithmetic.exact import Exact
from padicfit.arithmetic.valuation import INFINITE, residue, scalar_valuation

Point = Sequence[Exact]
Digits = tuple[int | None, ...]


class NearestRows:
    """The smallest ball around some rows, by default all. It is split when a search first reaches it."""

    def __init__(self, points: Sequence[Point], p: int, rows: Sequence[int] = ()) -> None:
        self.points = points
        self.p = p
        self.rows = sorted(rows or range(len(points)), key=lambda row: points[row][0])

    def find(self, point: Point, count: int, skip: int = -1) -> list[int]:
        """Return up to ``count`` rows other than ``skip``, nearest first, with ties as in ``by_size``.

        >>> NearestRows([[1], [2], [9], [5], [13]], 2).find([17], 3)
        [0, 2, 4]
        """
        path = [self]
        while path[-1]._level != INFINITE and (child := path[-1]._children.get(path[-1]._digits(point))):
            path.append(child)
        # Within a ball, the rows outside the point's own child are all equally far from it.
        found: dict[int, None] = {}
        while path and len(found) < count:
            found |= dict.fromkeys(path.pop().by_size(point, count, skip))
        return list(found)[:count]

    def by_size(self, point: Point, count: int, skip: int = -1) -> list[int]:
        """Do the same by the ordinary distance in the first column."""
        place = bisect_left(self.rows, point[0], key=lambda row: self.points[row][0])
        near = self.rows[max(place - count - 1, 0) : place][::-1] + self.rows[place : place + count + 1]
        near.sort(key=lambda row: abs(mpq(self.points[row][0] - point[0])))
        return [row for row in near if row != skip][:count]

    @cached_property
    def _level(self) -> int:
        return min(scalar_valuation(x, self.p) for row in self.rows for x in self._offsets(self.points[row]))

    @cached_property
    def _children(self) -> dict[Digits, "NearestRows"]:
        groups = defaultdict(list)
        for row in self.rows:
            groups[self._digits(self.points[row])].append(row)
        return {digits: NearestRows(self.points, self.p, rows) for digits, rows in groups.items()}

    def _offsets(self, point: Point) -> list[Exact]:
        return [x - centre for x, centre in zip(point, self.points[self.rows[0]], strict=True)]

    def _digits(self, point: Point) -> Digits:
        """Return the next digit of each of a point's offsets, or ``None`` where it lies outside the ball."""
        steps = [x / mpq(self.p) ** self._level for x in self._offsets(point)]
        return tuple(residue(x, self.p) if x.denominator % self.p else None for x in steps)
