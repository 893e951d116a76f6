"""A table as the audit sees it: exact numbers with the precision that they are written to, and categories."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array, objects, over_common_denominator
from padicfit.arithmetic.exact import Exact
from padicfit.base.chance import decimal_text


class Precision(NamedTuple):
    """How a column is rounded: a cell x stands for any value within ``unit / 2 + |x| * relative`` of it."""

    unit: Fraction
    figures: int | None = None  # Significant digits, where the column is written to so many.

    @property
    def relative(self) -> Exact:
        return 0 if self.figures is None else Fraction(5, 10**self.figures)

    def margins(self, floats: Array) -> Array:
        """Return how far rounding may have moved each value."""
        return float(self.unit) / 2 + abs(floats) * float(self.relative)

    def nearest(self, value: Exact) -> Exact:
        """Round a value to the unit, with halves going up."""
        return (2 * value + self.unit) // (2 * self.unit) * self.unit

    def text(self, value: Exact) -> str:
        """Write a value with the column's decimal places, or with more if it has more."""
        text = decimal_text(value)
        whole, _, decimals = (decimal_text(self.nearest(value)) if "/" in text else text).partition(".")
        places = 0 if self.figures else len(decimal_text(self.unit).partition(".")[2])
        return f"{whole}.{decimals.ljust(places, '0')}".removesuffix(".")


@dataclass(frozen=True, eq=False)
class Numbers:
    """A column of the numbers ``digits / scale``. A blank has the digits 0 and the float NaN."""

    floats: Array
    digits: Array
    scale: int
    precision: Precision
    counts_rows: bool = False  # Whether it rises by 1 from each row to the next.
    unread: int = 0  # How many cells hold something else than a number or a mark such as NA.

    @property
    def margins(self) -> Array:
        return self.precision.margins(self.floats)

    def take(self, rows: Array) -> "Numbers":
        return replace(self, floats=self.floats[rows], digits=self.digits[rows])

    def exact(self) -> Array:
        return self.digits.astype(object) * Fraction(1, self.scale)

    def holding(self, values: Array) -> "Numbers":
        """Return a column like this one with other exact values, each rounded to the column's unit."""
        rounded = objects(list(map(self.precision.nearest, values)))
        return Numbers(rounded.astype(float), *over_common_denominator(rounded), self.precision)


class Categories(NamedTuple):
    """A column of other cells, by which rows can be told apart."""

    position: Array  # Of each row's label.
    labels: list[str]  # Dates are in ISO form and in order, and a blank is "".
    are_dates: bool = False


class Sheet(NamedTuple):
    """The columns of a table, by name."""

    rows: int
    numbers: dict[str, Numbers]
    categories: dict[str, Categories]

    @property
    def keys(self) -> dict[str, Array]:
        """For every column, numbers that are alike where its cells are."""
        return {name: x.position for name, x in self.categories.items()} | self.floats(self.numbers)

    def floats(self, names: Collection[str]) -> dict[str, Array]:
        return {name: self.numbers[name].floats for name in names}

    def filled(self, names: Collection[str]) -> Array:
        """Return a mask of the rows that have a number in each of these columns."""
        return ~np.isnan(sum(self.floats(names).values()))

    def only(self, names: Collection[str]) -> "Sheet":
        """Leave out the other columns of numbers."""
        return self._replace(numbers={name: x for name, x in self.numbers.items() if name in names})

    def take(self, rows: Array) -> "Sheet":
        """Return the rows at these positions."""
        categories = {name: x._replace(position=x.position[rows]) for name, x in self.categories.items()}
        return Sheet(len(rows), {name: x.take(rows) for name, x in self.numbers.items()}, categories)

    def sample(self, size: int, among: Array) -> "Sheet":
        """Return at most so many of the rows in a mask, in order. Every call draws the same ones."""
        return self.take(np.sort(np.random.default_rng(0).permutation(np.flatnonzero(among))[:size]))


def mode(values: Array) -> float:
    """Return the commonest value."""
    different, counts = np.unique(values, return_counts=True)
    return different[counts.argmax()]
