"""The rows that are p-adically nearest to a point. The distance is the largest over the columns."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import chain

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
        self._sizes = [points[row][0] for row in self.rows]

    def find(self, point: Point, count: int, skip: int = -1) -> list[int]:
        """Return up to ``count`` rows other than ``skip``, nearest first, with ties as in ``by_size``.

        >>> NearestRows([[1], [2], [9], [5], [13]], 2).find([17], 3)
        [0, 2, 4]
        """
        path = [self]
        while path[-1]._unit and (child := path[-1]._children.get(path[-1]._digits(point))):
            path.append(child)
        # Within a ball, the rows outside the point's own child are all equally far from it.
        found: dict[int, None] = {}
        while path and len(found) < count:
            found |= dict.fromkeys(path.pop().by_size(point, count, skip))
        return list(found)[:count]

    def by_size(self, point: Point, count: int, skip: int = -1) -> list[int]:
        """Do the same by the ordinary distance in the first column."""
        sizes, place = self._sizes, bisect_left(self._sizes, point[0])
        near = [*range(place)[::-1][: count + 1], *range(place, len(sizes))[: count + 1]]
        near.sort(key=lambda k: sizes[k] - point[0] if k >= place else point[0] - sizes[k])
        return [self.rows[k] for k in near if self.rows[k] != skip][:count]

    @cached_property
    def _unit(self) -> mpq:
        """The power of p at which the points first differ, or 0 if they are all equal."""
        pairs = (zip(self.points[row], self.points[self.rows[0]], strict=True) for row in self.rows)
        level = min(scalar_valuation(x - centre, self.p) for x, centre in chain.from_iterable(pairs))
        return mpq(0) if level == INFINITE else mpq(self.p) ** level

    @cached_property
    def _children(self) -> dict[Digits, "NearestRows"]:
        groups = defaultdict(list)
        for row in self.rows:
            groups[self._digits(self.points[row])].append(row)
        return {digits: NearestRows(self.points, self.p, rows) for digits, rows in groups.items()}

    def _digits(self, point: Point) -> Digits:
        """Return the next digit of each coordinate's offset, or ``None`` where it lies outside the ball."""
        steps = [(x - c) / self._unit for x, c in zip(point, self.points[self.rows[0]], strict=True)]
        return tuple(residue(x, self.p) if x.denominator % self.p else None for x in steps)
