"""Amounts, dates and vectors as floats, however they are written."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date

import numpy as np
import pyarrow.compute as pc

from padicfit.arithmetic.arrays import Array
from padicfit.columns.cells import Cells, text_of
from padicfit.io.arrow import distinct, from_numpy, matches, to_numpy
from padicfit.io.numerals import NARROW, is_missing, plain_numeral
from padicfit.taxonomy.labels import is_path

SAMPLE = 2000  # cells of a column
LONGEST = 1000  # characters of a cell that are looked at
DATE_PARTS = 4  # The time since the year 1, the month, the day of the week and the hour.
_PLAIN = r"[+-]?(?:[0-9]+{0}?[0-9]*|{0}[0-9]+)(?:[eE][+-]?[0-9]+)?"  # With a decimal mark to fill in.
_FRACTION = re.compile(r"(-?\d\d?)/([1-9]\d?)")
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_YEAR, _PART = r"(?P<year>(?:1[6-9]|2[01])\d\d)", r"\d\d?"
_ANY_YEAR, _NAME = r"(?P<year>\d\d(?:\d\d)?)", rf"(?P<name>{'|'.join(_MONTHS)})[a-z]*\.?"
_TIME = r"(?:[T ,]+(?P<hour>\d\d?):(?P<minute>\d\d)[\d:.]* ?(?P<half>[ap]m)? ?(?:Z|UTC|[+-][\d:]{2,5})?)?"
_DATES = [
    re.compile(pattern + _TIME, re.IGNORECASE | re.ASCII)
    for pattern in (
        rf"{_YEAR}[-/.年](?P<month>{_PART})[-/.月](?P<day>{_PART})日?",
        rf"(?P<either>(?P<day>{_PART})[-/.](?P<month>{_PART}))[-/.]{_YEAR}",
        rf"(?P<either>(?P<day>{_PART})/(?P<month>{_PART}))/(?P<year>\d\d)",
        rf"(?P<day>{_PART})(?:st|nd|rd|th)?[-. ]+{_NAME}[-, ]+{_ANY_YEAR}",
        rf"{_NAME} (?P<day>{_PART})(?:st|nd|rd|th)?,? {_ANY_YEAR}",
        r"(?P<year>(?:19|20)\d\d)(?P<month>[01]\d)(?P<day>[0-3]\d)",
    )
]


def sample_texts(column: Cells, count: int = SAMPLE) -> list[str]:
    """Return the starts of some cells, without marks of a missing value such as ``NA``."""
    texts = [text_of(key)[:LONGEST].translate(NARROW) for key in column.sample(count).keys]
    return [text for text in texts if not is_missing(text)] or texts


def amount(text: str, mark: str = ".") -> float:
    """Read a number or an amount with this decimal mark, or else with the other. Other text gives NaN.

    >>> [amount(text) for text in ("-$75.40", "12,50 €", "(1,200)", "1e-3", "1/2", "1.2.3", "12 mm")]
    [-75.4, 12.5, -1200.0, 0.001, 0.5, nan, nan]
    """
    if numeral := plain_numeral(text, mark) or plain_numeral(text, "," if mark == "." else "."):
        return float(numeral)
    fraction = _FRACTION.fullmatch(text.translate(NARROW))
    return int(fraction[1]) / int(fraction[2]) if fraction else np.nan


def is_number(text: str) -> bool:
    """Tell a number or an amount."""
    return not math.isnan(amount(text))


def decimal_mark(column: Cells, usual: str | None = None) -> str:
    """Return the decimal mark that the user gave, or that more of the cells show, or else the usual one."""
    if column.table and column.table.decimal_mark:
        return column.table.decimal_mark
    texts = [text for text in sample_texts(column, 200) if "," in text or "." in text]
    point, comma = (sum(1 for text in texts if plain_numeral(text, mark)) for mark in ".,")
    if point == comma:
        return usual or ("," if column.table and not column.table.point_is_usual else ".")
    return "." if point > comma else ","


def amounts(column: Cells, usual_mark: str | None = None) -> Array:
    """Read each cell as ``amount`` does, and the plain numerals all at once."""
    if column.numbers is not None:
        return column.numbers
    texts, mark = column.texts, decimal_mark(column, usual_mark)
    values, plain = np.empty(len(texts)), matches(texts, _PLAIN.format(f"[{mark}]"))
    values[plain] = to_numpy(pc.replace_substring(texts.filter(from_numpy(plain)), ",", ".").cast("double"))
    others, position = distinct(texts.filter(from_numpy(~plain)))
    values[~plain] = np.array([amount(text, mark) for text in others])[position]
    return values


def dates(column: Cells, day_first: bool = True) -> tuple[Array, bool | None]:
    """Return the ``DATE_PARTS`` of each cell, or NaN, and whether the day is first, unless that is in doubt.

    >>> dates(Cells(["1/13/2025", "2025/01/13", "13 Jan 25"], "on"))[0][:, 0].tolist()
    [739264.0, 739264.0, 739264.0]
    """
    keys, position = column.distinct
    fields = [date_fields(text_of(key)) for key in keys]
    either = [parts for parts in fields if "either" in parts]
    first, second = (sum(int(parts[key]) > 12 for parts in either) for key in ("day", "month"))
    if first < second or (first == second and not day_first):
        for parts in either:
            parts["day"], parts["month"] = parts["month"], parts["day"]
    shown = None if either and first == second else first >= second
    return np.array(list(map(_date_parts, fields)), float).reshape(-1, DATE_PARTS)[position], shown


def date_fields(text: str) -> dict[str, str]:
    """Return the year, month and so on of a text that has the form of a date, and else nothing."""
    text = text.translate(NARROW)
    return next((match.groupdict("") for pattern in _DATES if (match := pattern.fullmatch(text))), {})


def _date_parts(fields: dict[str, str]) -> tuple[float, ...]:
    with suppress(KeyError, ValueError):
        year, hour = int(fields["year"]), int(fields["hour"] or 0) + int(fields["minute"] or 0) / 60
        if year < 100:
            year += 2000 if year < 69 else 1900
        if half := fields["half"].lower():
            hour = hour % 12 + (12 if half == "pm" else 0)
        month = int(fields.get("month") or _MONTHS.index(fields["name"].lower()) + 1)
        found = date(year, month, int(fields["day"]))
        return found.toordinal() + hour / 24, month, found.weekday(), hour
    return (np.nan,) * DATE_PARTS


def vector_items(cell: object) -> Sequence[object]:
    """Return the items of a list, or of its text: ``0.5 > 1.5`` as padicfit writes it, or ``[0.5, 1.5]``."""
    if is_path(cell):
        return cell
    if not isinstance(cell, str) or is_missing(cell := cell.strip()):
        return []
    return cell.strip("[]").split(",") if cell.startswith("[") else cell.split(" > ")


def vectors(column: Cells, width: int) -> Array:
    """Return cells that each hold so many numbers, or are blank, as a matrix."""
    rows = list(map(vector_items, column.items))
    values = np.full((len(rows), width), np.nan)
    for row, items in enumerate(rows):
        try:
            values[row] = np.array(items, float).reshape(width) if len(items) else np.nan
        except (ValueError, TypeError):
            raise column.error(row, f"the cell is not a list of {width:,} numbers") from None
    return values
