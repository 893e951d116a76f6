"""A table as the audit reads it: exact numbers with the precision they are written to, and categories."""

import math
import re
from collections.abc import Collection, Mapping
from datetime import date
from fractions import Fraction
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow.compute as pc

from padicfit.arithmetic.arrays import Array, elementwise, multiply_integers, narrowed, objects
from padicfit.arithmetic.display import decimal_text
from padicfit.arithmetic.exact import Exact
from padicfit.columns.cells import Cells
from padicfit.columns.guess import DATES, LABELS, NUMBERS
from padicfit.columns.values import amounts, dates
from padicfit.io.arrow import distinct
from padicfit.io.numerals import is_missing

MOST_PLACES = 30
LARGEST = 1e60  # Products of a few such numbers are still floats.
SAMPLE = 2000  # cells

Value = TypeVar("Value", Exact, Array)


class Precision(NamedTuple):
    """How a column is rounded: a cell x stands for any value within ``unit / 2 + |x| * relative`` of it."""

    unit: Fraction
    figures: int | None = None  # Significant digits, where the column is written to so many.

    @property
    def relative(self) -> Exact:
        return 0 if self.figures is None else Fraction(5, 10**self.figures)

    def nearest(self, values: Value) -> Value:
        """Round exact values to the unit, with halves going up."""
        return (2 * values + self.unit) // (2 * self.unit) * self.unit

    def text(self, value: Exact) -> str:
        """Write a value with the column's decimal places, or with more if it has more."""
        text = decimal_text(value)
        whole, _, decimals = (decimal_text(self.nearest(value)) if "/" in text else text).partition(".")
        places = 0 if self.figures else len(decimal_text(self.unit).partition(".")[2])
        return f"{whole}.{decimals.ljust(places, '0')}".removesuffix(".")


class Numbers(NamedTuple):
    """A column of the numbers ``digits / scale``. A blank has the digits 0 and the float NaN."""

    floats: Array
    digits: Array
    scale: int
    precision: Precision
    counts_rows: bool = False  # Whether it gives the rows consecutive numbers, in any order.
    unread: int = 0  # How many cells hold something else than a number or a mark such as NA.

    @property
    def margins(self) -> Array:
        """How far rounding may have moved each value."""
        return float(self.precision.unit) / 2 + abs(self.floats) * float(self.precision.relative)

    def exact(self) -> Array:
        return self.digits.astype(object) * Fraction(1, self.scale)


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

    def has_flag(self, names: Collection[str]) -> bool:
        """Tell whether one of these columns of numbers has only a few values."""
        return any(len(np.unique(x)) < 6 for x in self.floats(names).values())

    def label(self, name: str, key: float) -> str:
        """Write one of a column's ``keys``."""
        column = self.categories.get(name)
        return column.labels[int(key)] if column else np.format_float_positional(key, trim="-")

    def only(self, names: Collection[str]) -> "Sheet":
        """Leave out the other columns of numbers."""
        return self._replace(numbers={name: x for name, x in self.numbers.items() if name in names})

    def take(self, rows: Array) -> "Sheet":
        """Return the rows at these positions."""
        numbers = {
            n: x._replace(floats=x.floats[rows], digits=x.digits[rows]) for n, x in self.numbers.items()
        }
        categories = {n: x._replace(position=x.position[rows]) for n, x in self.categories.items()}
        return Sheet(len(rows), numbers, categories)


def read_sheet(columns: Mapping[str, Cells], kinds: Mapping[str, str]) -> Sheet:
    """Read columns as their ``kinds`` say. A cell that cannot be read is a blank."""
    sheet = Sheet(len(next(iter(columns.values()))), {}, {})
    for name, kind in kinds.items():
        if kind == NUMBERS:
            sheet.numbers[name] = _numbers(columns[name])
        elif kind == DATES:
            sheet.categories[name] = _days(columns[name])
        elif kind == LABELS:
            sheet.categories[name] = Categories(*distinct(columns[name].texts)[::-1])
    return sheet


def mode(values: Array) -> float:
    """Return the commonest value, or 0 if there is none."""
    different, counts = np.unique(values, return_counts=True)
    return different[counts.argmax()] if len(values) else 0


def _days(cells: Cells) -> Categories:
    labels, position = distinct(pc.replace_substring_regex(cells.texts, r"[T ,]+\d\d?:\d\d.*", ""))
    days, order = np.unique(np.nan_to_num(dates(Cells(labels, ""))[0][:, 0]), return_inverse=True)
    return Categories(order[position], [str(date.fromordinal(int(day))) if day else "" for day in days], True)


def _numbers(cells: Cells) -> Numbers:
    """Recover the decimals that floats were read from, which is certain for those of up to 15 digits.

    Longer decimals were printed from floats, so they count as rounded, and 0.30000000000000004 is 0.3.
    """
    floats = amounts(cells)
    filled = abs(floats) < LARGEST
    values = np.where(filled, floats, 0)
    some = _some(values).clip(-1e38, 1e38)
    if np.allclose(some.astype(np.float32), some, rtol=1e-11, atol=0) and _places(some).max() > 8:
        values = values.astype(np.float32).astype(str).astype(float)  # They were kept in 32 bits.
    places = _places(values)
    tops = np.rint(values * 10.0**places)
    whole = tops.astype(np.int64) if abs(tops).max() < 2**62 else elementwise(int, tops)
    long = np.flatnonzero(abs(values) >= 2**53)
    for row, text in zip(long, cells.take(long).texts.to_pylist(), strict=True):
        if re.fullmatch("-?[0-9]+", text):  # A float does not hold all its digits.
            whole[row] = int(text)
    powers = narrowed(objects([10**k for k in range(places.max() + 1)]))
    digits = narrowed(multiply_integers(whole, powers[places.max() - places]))
    values = tops / 10.0**places
    others = cells.take(np.flatnonzero(~filled & ~cells.blanks)).texts.to_pylist()
    unread = len(others) - sum(map(is_missing, others))
    counts_rows = np.ptp(values) == len(values) - 1 and (np.diff(np.sort(values)) == 1).all()
    floats = np.where(filled, values, np.nan)
    return Numbers(floats, digits, int(powers[-1]), _precision(values), counts_rows, unread)


def _some(values: Array) -> Array:
    """Return different values other than 0 from all over a column, or else just 1."""
    values = values[values != 0]
    return np.unique(values[:: len(values) // SAMPLE + 1]) if len(values) else np.ones(1)


def _places(values: Array) -> Array:
    """Return the decimal places that each value needs, overlooking the errors of float arithmetic."""
    places = np.zeros(len(values), np.int64)
    left = np.arange(len(values))
    usual = np.quantile(abs(_some(values)), 0.9)
    for count in range(MOST_PLACES):
        scaled = values[left] * 10.0**count
        error = 1e-14 * usual * 10.0**count
        left = left[abs(scaled - np.rint(scaled)) > 4e-16 * abs(scaled) + (error if error < 1e-5 else 0)]
        places[left] = count + 1
    return places


def _precision(values: Array) -> Precision:
    """Find how a column is rounded, though a few of its values may be wrong."""
    some = _some(values)
    places = _places(some)
    figures = np.floor(np.log10(abs(some))).astype(int) + 1 + places
    usual, longest = (int(np.quantile(counts, 0.8, method="higher")) for counts in (places, figures))
    long = some[(figures > 7) & (places > 0)]
    if longest > 6 and len(long) > 4 and (long.astype(np.float32).astype(str).astype(float) == long).all():
        kept = 6  # Arithmetic in 32 bits spoils the digits after these.
    elif usual > 3 and longest > 13:
        kept = 12  # So does arithmetic in 64 bits.
    elif usual > 5 and places[abs(some).argmax()] < usual:  # A fixed width leaves large values fewer places.
        return Precision(Fraction(1, 10**usual), max(longest - 1, 6))
    elif figures.max() == longest > 2 and (figures == longest).mean() > (places == usual).mean() + 0.1:
        kept = longest
    else:
        steps = [k * 10**power for power in range(9, -1, -1) for k in (5, 1)] if len(some) > 4 else []
        step = next((step for step in steps if (np.rint(some * 10.0**usual) % step == 0).mean() > 0.9), 1)
        return Precision(Fraction(step, 10**usual))
    return Precision(Fraction(10) ** (math.floor(math.log10(np.quantile(abs(some), 0.1))) + 1 - kept), kept)
