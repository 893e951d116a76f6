"""Amounts, dates and vectors as floats, however they are written."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import Any

import numpy as np
import pyarrow.compute as pc

from padicfit.arithmetic.arrays import Array
from padicfit.columns.cells import Cells
from padicfit.io.arrow import Texts, distinct, from_numpy, matches, to_numpy
from padicfit.io.numerals import is_missing
from padicfit.taxonomy.labels import is_path

DATE_PARTS = 4  # The time since the year 1, the month, the day of the week and the hour.
_CURRENCY = "(?:[A-Z]{0,2}[$£¥₠-⃀]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr|zł|Kč|円|元)"
_PLAIN = r"[+-]?(?:[0-9]+{0}?[0-9]*|{0}[0-9]+)(?:[eE][+-]?[0-9]+)?"  # With a decimal mark to fill in.
# For each decimal mark, a number that may have grouped digits, a currency, a percent sign or brackets.
AMOUNT = {
    mark: re.compile(
        rf"[-−+(]?(?:{_CURRENCY}\s?[-−(]?)?(?:[1-9]\d{{0,2}}(?:(?:,\d\d)*[{group}'’\s]\d{{3}})+|\d+)"
        rf"(?:[{mark}]\d+)?-?(?:\s?(?:{_CURRENCY}|%))?\)?"
    )
    for mark, group in (".,", ",.")
}
_OTHER_NUMBER = re.compile(_PLAIN.format("[.]") + r"|(-?\d\d?)/([1-9]\d?)")
_WIDE = str.maketrans("０１２３４５６７８９－＋．，／％￥", "0123456789-+.,/%¥")
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_YEAR, _PART = r"(?P<year>(?:1[6-9]|2[01])\d\d)", r"\d\d?"
_ANY_YEAR, _NAME = r"(?P<year>\d\d(?:\d\d)?)", rf"(?P<name>{'|'.join(_MONTHS)})[a-z]*\.?"
_TIME = r"(?:[T ,]+(?P<hour>\d\d?):(?P<minute>\d\d)[\d:.]* ?(?P<half>[ap]m)? ?(?:Z|UTC|[+-][\d:]{2,5})?)?"
_DATES = [
    re.compile(pattern + _TIME, re.IGNORECASE | re.ASCII)
    for pattern in (
        rf"{_YEAR}[-/.年](?P<month>{_PART})[-/.月](?P<day>{_PART})日?",
        rf"(?P<first>{_PART})[-/.](?P<second>{_PART})[-/.]{_YEAR}",
        rf"(?P<first>{_PART})/(?P<second>{_PART})/(?P<year>\d\d)",
        rf"(?P<day>{_PART})(?:st|nd|rd|th)?[-. ]+{_NAME}[-, ]+{_ANY_YEAR}",
        rf"{_NAME} (?P<day>{_PART})(?:st|nd|rd|th)?,? {_ANY_YEAR}",
        r"(?P<year>(?:19|20)\d\d)(?P<month>[01]\d)(?P<day>[0-3]\d)",
    )
]


def narrow(text: str) -> str:
    """Write wide digits and signs, as typed in Chinese and Japanese, as the usual ones."""
    return text if text.isascii() else text.translate(_WIDE)


def amount(text: str, mark: str = ".") -> float:
    """Read a number or an amount with this decimal mark, or else with the other. Other text gives NaN.

    >>> [amount(text) for text in ("-$75.40", "12,50 €", "(1,200)", "1e-3", "1/2", "1.2.3", "12 mm")]
    [-75.4, 12.5, -1200.0, 0.001, 0.5, nan, nan]
    """
    text = narrow(text)
    for point in (mark, "," if mark == "." else "."):
        if AMOUNT[point].fullmatch(text):
            size = float(re.sub(rf"[^\d{point}]", "", text).replace(",", "."))
            return -size if re.search("[-−(]", text) else size
    if match := _OTHER_NUMBER.fullmatch(text):
        return int(match[1]) / int(match[2]) if match[1] else float(text)
    return {"true": 1, "false": 0}.get(text[:6].lower(), np.nan)


def is_number(text: str) -> bool:
    """Tell a number or an amount."""
    return not math.isnan(amount(text))


def decimal_mark(texts: Sequence[str], usual: str) -> str:
    """Return the decimal mark that more of these amounts show, or else the usual one."""
    marked = [text for text in texts if "," in text or "." in text]
    point, comma = (sum(1 for text in marked if pattern.fullmatch(text)) for pattern in AMOUNT.values())
    return usual if point == comma else "." if point > comma else ","


def amounts(texts: Texts, mark: str) -> Array:
    """Read each text as ``amount`` does, and the plain numerals all at once."""
    values, plain = np.empty(len(texts)), matches(texts, _PLAIN.format(f"[{mark}]"))
    numerals = texts.filter(from_numpy(plain))
    values[plain] = to_numpy(pc.replace_substring(numerals, ",", ".").cast("double"))
    others, position = distinct(texts.filter(from_numpy(~plain)))
    values[~plain] = np.array([amount(text, mark) for text in others])[position]
    return values


def date_fields(text: str) -> dict[str, str]:
    """Return the named parts of what is spelt as a date, or nothing. Day and month may be in either order."""
    text = narrow(text)
    match = next(filter(None, (pattern.fullmatch(text) for pattern in _DATES)), None)
    return match.groupdict("") if match else {}


def is_day_first(fields: Sequence[dict[str, str]]) -> bool | None:
    """Tell whether dates such as 13/01/2025 put the day first, if they show it."""
    first, second = (sum(int(parts.get(key, 0)) > 12 for parts in fields) for key in ("first", "second"))
    return None if first == second else first > second


def date_parts(fields: dict[str, str], day_first: bool) -> tuple[float, ...]:
    """Return the ``DATE_PARTS`` of a date, which are NaN if there is no such day.

    >>> {date_parts(date_fields(text), False) for text in ("1/13/2025", "2025/01/13", "13 Jan 25")}
    {(739264.0, 1, 0, 0.0)}
    """
    with suppress(KeyError, ValueError):
        if "first" in fields:
            day, month = (fields[key] for key in (("first", "second") if day_first else ("second", "first")))
        else:
            day, month = fields["day"], fields.get("month") or str(_MONTHS.index(fields["name"].lower()) + 1)
        year, hour = int(fields["year"]), int(fields["hour"] or 0) + int(fields["minute"] or 0) / 60
        if year < 100:
            year += 2000 if year < 69 else 1900
        if half := fields["half"].lower():
            hour = hour % 12 + (12 if half == "pm" else 0)
        found = date(year, int(month), int(day))
        return found.toordinal() + hour / 24, found.month, found.weekday(), hour
    return (np.nan,) * DATE_PARTS


def vector_items(cell: Any) -> Sequence[Any]:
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
