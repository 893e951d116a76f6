"""Read a table's columns as exact decimals, with the precision that each is written to, or as categories."""

import math
import re
from collections.abc import Mapping
from datetime import date
from fractions import Fraction

import numpy as np
import pyarrow.compute as pc

from padicfit.arithmetic.arrays import Array, elementwise, multiply_integers, narrowed, objects
from padicfit.auditing.sheet import Categories, Numbers, Precision, Sheet
from padicfit.columns.cells import Cells
from padicfit.columns.guess import DATES, LABELS, NUMBERS, are_dates
from padicfit.columns.values import amounts, dates, is_number, sample_texts
from padicfit.io.arrow import distinct
from padicfit.io.numerals import is_missing

MOST_PLACES = 30
LARGEST = 1e60  # Products of a few such numbers are still floats.
SAMPLE = 2000  # cells


def column_kinds(columns: Mapping[str, Cells]) -> dict[str, str]:
    """Tell numbers, dates and labels apart. Blank columns, and texts that seldom repeat, are of no use."""
    kinds = {}
    for name, cells in columns.items():
        texts = sample_texts(cells, 300)
        if are_dates(texts):
            kinds[name] = DATES
        elif 2 * sum(map(is_number, texts)) >= len(texts) > 0:
            kinds[name] = NUMBERS
        elif 0 < len(set(texts)) < 250:
            kinds[name] = LABELS
    return kinds


def read_sheet(columns: Mapping[str, Cells], kinds: Mapping[str, str]) -> Sheet:
    """Read columns as their ``kinds`` say. A cell that cannot be read is a blank."""
    numbers = {name: _numbers(columns[name]) for name, kind in kinds.items() if kind == NUMBERS}
    others = {name: _categories(columns[name], kind) for name, kind in kinds.items() if kind != NUMBERS}
    return Sheet(len(next(iter(columns.values()))), numbers, others)


def _categories(cells: Cells, kind: str) -> Categories:
    if kind != DATES:
        return Categories(*distinct(cells.texts)[::-1])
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
    digits, values = narrowed(multiply_integers(whole, powers[places.max() - places])), tops / 10.0**places
    others = cells.take(np.flatnonzero(~filled & ~cells.blanks)).texts.to_pylist()
    unread = len(others) - sum(map(is_missing, others))
    counts = len(values) > 50 and (np.diff(values) == 1).mean() > 0.9 and (np.diff(values) > 0).all()
    return Numbers(
        np.where(filled, values, np.nan), digits, int(powers[-1]), _precision(values), bool(counts), unread
    )


def _some(values: Array) -> Array:
    """Return different values other than 0 from all over a column, or else just 1."""
    values = values[values != 0]
    return np.unique(values[:: len(values) // SAMPLE + 1]) if len(values) else np.ones(1)


def _places(values: Array) -> Array:
    """Return the decimal places that each value needs, overlooking the errors of float arithmetic."""
    places, left = np.zeros(len(values), np.int64), np.arange(len(values))
    usual = np.quantile(abs(_some(values)), 0.9)
    for count in range(MOST_PLACES):
        error, scaled = 1e-14 * usual * 10.0**count, values[left] * 10.0**count
        left = left[abs(scaled - np.rint(scaled)) > 4e-16 * abs(scaled) + (error if error < 1e-5 else 0)]
        places[left] = count + 1
    return places


def _precision(values: Array) -> Precision:
    """Find how a column is rounded, though a few of its values may be wrong."""
    places = _places(some := _some(values))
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
