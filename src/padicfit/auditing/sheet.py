"""A table as the audit sees it: exact numbers with the precision that they are written to, and categories."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import date
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from padicfit.arithmetic.arrays import Array, elementwise, multiply_integers, narrowed, objects
from padicfit.arithmetic.exact import Exact
from padicfit.arithmetic.scaled import Scaled
from padicfit.base.chance import decimal_text
from padicfit.columns.cells import Cells, TableCells, text_of
from padicfit.columns.guess import DATES, LABELS, NUMBERS, are_dates, sample_texts
from padicfit.columns.schema import Reading
from padicfit.columns.values import is_number
from padicfit.io.arrow import distinct, from_texts

MOST_PLACES = 30
FLOAT_FIGURES = 15


class Precision(NamedTuple):
    """How a column is rounded: a cell x stands for any value within ``unit / 2 + |x| * relative`` of it."""

    unit: Exact
    figures: int | None = None  # Significant digits, where the column is written to so many.

    @property
    def relative(self) -> Exact:
        return 0 if self.figures is None else Fraction(5, 10**self.figures)


@dataclass(frozen=True, eq=False)
class Numbers:
    """A column of the numbers ``digits / scale``. A cell that holds none has the digits 0 and the float NaN."""

    floats: Array
    digits: Array
    scale: int
    precision: Precision
    counts_rows: bool = False  # Whether it rises by 1 from each row to the next.

    def take(self, rows: Array) -> "Numbers":
        return replace(self, floats=self.floats[rows], digits=self.digits[rows])

    def value(self, row: int) -> Fraction:
        return Fraction(int(self.digits[row]), self.scale)

    def exact(self) -> Array:
        return Scaled(self.digits, self.scale).exact().astype(object)

    def holding(self, values: Array) -> "Numbers":
        """Return a column like this one with other exact values, each rounded to the column's unit."""
        unit = Fraction(self.precision.unit)
        digits = objects([math.floor(x / unit + Fraction(1, 2)) * unit.numerator for x in values])
        return Numbers(
            (digits / unit.denominator).astype(float), narrowed(digits), unit.denominator, self.precision
        )

    def text(self, row: int) -> str:
        """Write a cell with the column's decimal places."""
        whole, _, decimals = decimal_text(self.value(row)).partition(".")
        places = 0 if self.precision.figures else len(decimal_text(self.precision.unit).partition(".")[2])
        return f"{whole}.{decimals.ljust(places, '0')}".removesuffix(".")


@dataclass(frozen=True, eq=False)
class Categories:
    """A column of other cells, by which rows can be told apart."""

    labels: list[str]  # Dates are in ISO form and in order, and a blank is "".
    position: Array  # Of each row's label.
    are_dates: bool = False

    def take(self, rows: Array) -> "Categories":
        return replace(self, position=self.position[rows])


@dataclass(frozen=True, eq=False)
class Sheet:
    """The columns of a table, by name."""

    rows: int
    numbers: dict[str, Numbers]
    categories: dict[str, Categories]

    def take(self, rows: Array) -> "Sheet":
        """Return the rows at these positions."""
        numbers = {name: column.take(rows) for name, column in self.numbers.items()}
        return Sheet(
            len(rows), numbers, {name: column.take(rows) for name, column in self.categories.items()}
        )

    def only(self, names: Collection[str]) -> "Sheet":
        """Leave out the other columns of numbers."""
        return replace(self, numbers={name: x for name, x in self.numbers.items() if name in names})

    def sample(self, size: int, among: Array | None = None) -> "Sheet":
        """Return at most so many rows, of those in a mask, in order. Every call draws the same ones."""
        rows = np.arange(self.rows) if among is None else np.flatnonzero(among)
        if len(rows) > size:
            rows = np.sort(np.random.default_rng(0).choice(rows, size, replace=False))
        return self.take(rows)

    def filled(self, names: tuple[str, ...]) -> Array:
        """Return a mask of the rows that have a number in each of these columns."""
        return ~np.isnan(sum(self.numbers[name].floats for name in names))

    @cached_property
    def keys(self) -> dict[str, Array]:
        """For every column, numbers that are alike where its cells are."""
        positions = {name: column.position for name, column in self.categories.items()}
        return positions | {name: column.floats for name, column in self.numbers.items()}


def mode(values: Array) -> float:
    """Return the commonest value."""
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[counts.argmax()]


def read_sheet(columns: Mapping[str, Cells], kinds: Mapping[str, str]) -> Sheet:
    """Read columns as their ``kinds`` say. A cell that cannot be read is a blank."""
    numbers, categories = {}, {}
    for name, kind in kinds.items():
        cells = columns[name]
        if kind == NUMBERS:
            numbers[name] = _with_long_integers(read_numbers(_parsed(cells, kind)), cells)
            continue
        texts = (
            cells.column.cells
            if isinstance(cells, TableCells)
            else from_texts(list(map(text_of, cells.keys)))
        )
        if kind == DATES:
            labels, position = distinct(pc.replace_substring_regex(texts, r"[T ,]+\d\d?:\d\d.*", ""))
            days, order = np.unique(np.nan_to_num(_parsed(Cells(labels, name), kind)), return_inverse=True)
            labels = [date.fromordinal(int(day)).isoformat() if day else "" for day in days]
            categories[name] = Categories(labels, order[position], are_dates=True)
        else:
            categories[name] = Categories(*distinct(texts))
    return Sheet(len(next(iter(columns.values()))), numbers, categories)


def column_kinds(columns: Mapping[str, Cells]) -> dict[str, str]:
    """Tell numbers, dates and labels apart. Blank columns, and texts that seldom repeat, are of no use."""
    kinds = {}
    for name, cells in columns.items():
        if cells.blanks.all():
            continue
        texts = sample_texts(cells, 300)
        if are_dates(texts):
            kinds[name] = DATES
        elif 2 * sum(map(is_number, texts)) >= len(texts):
            kinds[name] = NUMBERS
        elif len(set(texts)) < 250:
            kinds[name] = LABELS
    return kinds


def _parsed(cells: Cells, kind: str) -> Array:
    return (
        np.full(len(cells), np.nan)
        if cells.blanks.all()
        else Reading.infer(cells, kind, 1).parsed(cells)[:, 0]
    )


def _with_long_integers(column: Numbers, cells: Cells) -> Numbers:
    """Take from their text the whole numbers that floats cannot hold."""
    if not len(rows := np.flatnonzero(abs(column.floats) >= 2**53)):
        return column
    digits = column.digits.astype(object)
    for row, text in zip(rows, map(text_of, cells.keys_at(rows)), strict=True):
        if re.fullmatch("-?[0-9]+", text):
            digits[row] = int(text) * column.scale
    return replace(column, digits=narrowed(digits))


def read_numbers(floats: Array) -> Numbers:
    """Recover the decimals that floats were read from, which is certain for those of up to 15 digits.

    Longer ones were printed from floats, so they count as rounded, and 0.30000000000000004 is 0.3.

    >>> column = read_numbers(np.array([19.99, 0.1 + 0.2, np.nan, 5.25]))
    >>> column.digits, column.scale, column.precision.unit
    (array([1999,   30,    0,  525]), 100, Fraction(1, 100))
    """
    filled = abs(floats) < 1e60
    values = np.where(filled, floats, 0)
    different = np.unique(values[:: len(values) // 2000 + 1])
    if are_singles := _are_singles(different) and _places(different).max() > 8:
        values = values.astype(np.float32).astype(str).astype(float)
    places = _places(values)
    tops = np.rint(values * 10.0**places)
    whole = tops.astype(np.int64) if abs(tops).max() < 2**62 else elementwise(int, tops)
    most = int(places.max())
    digits = narrowed(
        multiply_integers(whole, narrowed(objects([10**k for k in range(most + 1)]))[most - places])
    )
    values = tops / 10.0**places
    written = values[values != 0]
    precision = (
        _precision(np.unique(written[:: len(written) // 2000 + 1]), are_singles)
        if len(written)
        else Precision(1)
    )
    counts_rows = len(values) > 50 and (np.diff(values) == 1).mean() > 0.9
    return Numbers(np.where(filled, values, np.nan), digits, 10**most, precision, counts_rows)


def _places(values: Array) -> Array:
    """Return the decimal places that each value needs, overlooking the errors of float arithmetic."""
    places, left = np.zeros(len(values), np.int64), np.arange(len(values))
    usual = float(np.quantile(abs(values[:: len(values) // 2000 + 1]), 0.9))
    for count in range(MOST_PLACES):
        error = 1e-14 * usual * 10**count
        scaled = values[left] * 10.0**count
        left = left[abs(scaled - np.rint(scaled)) > 4e-16 * abs(scaled) + (error if error < 1e-5 else 0)]
        places[left] = count + 1
    return places


def _are_singles(values: Array) -> bool:
    """Tell values that were kept as 32-bit floats, and then printed in full."""
    return abs(values).max() < 1e38 and np.allclose(values.astype(np.float32), values, rtol=1e-11, atol=0)


def _precision(different: Array, are_singles: bool) -> Precision:
    """Find how a column is rounded from its different values, of which a few may be wrong."""
    places = _places(different)
    figures = np.floor(np.log10(abs(different))).astype(int) + 1 + places
    usual, longest = (int(np.quantile(counts, 0.8, method="higher")) for counts in (places, figures))
    unit = Fraction(1, 10**usual)
    long = different[(figures > 7) & (places > 0)]
    are_singles |= len(long) > 4 and (long.astype(np.float32).astype(str).astype(float) == long).all()
    if are_singles and longest > 6:
        return _to_figures(different, 6)
    if usual > 3 and longest >= FLOAT_FIGURES - 1:
        return _to_figures(different, 12)
    if (
        longest > 2
        and (figures == longest).mean() > (places == usual).mean() + 0.1
        and figures.max() == longest
    ):
        return _to_figures(different, longest)
    for step in [k * 10**power for power in range(9, -1, -1) for k in (5, 1)]:
        if len(different) > 4 and (np.rint(different * 10.0**usual) % step == 0).mean() > 0.9:
            return Precision(step * unit)
    return Precision(unit)


def _to_figures(different: Array, figures: int) -> Precision:
    """Return a precision of so many digits, whose unit is the last of them in the column's small values."""
    size = math.floor(math.log10(np.quantile(abs(different), 0.1)))
    return Precision(Fraction(10) ** (size + 1 - figures), figures)
