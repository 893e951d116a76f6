"""Cells as exact numbers, whichever decimal mark and grouping they use. A bad one is a ``CellError``."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from padicfit.arithmetic.arrays import Scaled, narrowed, objects, of_arrow_decimals, ratios, scaled_array
from padicfit.arithmetic.exact import Needed, quoted
from padicfit.errors import CellError
from padicfit.io.arrow import Texts, from_numpy, joined, matches, rewritten, to_numpy

DECIMAL_MARKS = {"point": ".", "comma": ","}
NARROW = str.maketrans("０１２３４５６７８９－＋／．，％￥−", "0123456789-+/.,%¥-")

_CURRENCY = "(?:[A-Z]{0,2}[$£¥₠-⃀]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr|zł|Kč|円|元)"
# Spaces and apostrophes may group digits. Accountants put a minus sign last, or write brackets for it.
_AMOUNT = re.compile(
    rf"[-+(]?(?:{_CURRENCY}\s?[-(]?)?"
    r"(?P<digits>[1-9][0-9]{0,2}(?:['’\s][0-9]{3})+(?:[.,][0-9]*)?|[0-9.,]*[0-9])"
    rf"-?(?:\s?{_CURRENCY})?\)?"
)
_NUMERIC = re.compile(
    r"[^\w>]*+\d[\d\s.,/'’+\-−]*+(?:[eE][+-]?\d+|(?<=0)x[0-9a-fA-F]+|(?<= )[a-z]{1,3})?[^\w>]*"
    r"|(?:[-\d/*^]++ \+ )*+(?:(?:\d+\*)?\d+\^-?\d+|(?:\d+\*)?\d+|O\([-\d^]+\))"  # A p-adic expansion.
)
_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}|\d{4}-[01]\d|\d{5}-\d\d-\d\d")
_MISSING = re.compile(r"(?i:|-+|\?|[+-]?(?:nan|inf|infinity)|n/?a|null|none|#[a-z/0]+[!?]?)")
_GROUPING = {".": ",", ",": "."}  # By the decimal mark.
_WRITTEN_WITH = {
    mark: rf"[+-]?(?:[0-9]*|[1-9][0-9]{{0,2}}{lakhs}(?:[{group}][0-9]{{3}})+)"
    rf"(?:[{mark}][0-9]*)?(?:[eE][+-]?[0-9]+)?"
    for mark, group, lakhs in ((".", ",", "(?:,[0-9][0-9])*"), (",", ".", ""))  # India writes 1,23,456.
}
_FLOAT = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_SHORT_FRACTION = r"^(?P<top>-?[0-9]{1,18})(?:/(?P<bottom>[1-9][0-9]{0,17}))?$"
_FLOAT_DIGITS = 15


def looks_numeric(cell: str) -> bool:
    """Tell a cell that is meant as a number, such as ``$5``, though it may yet be refused."""
    return _NUMERIC.fullmatch(cell) is not None and not is_date(cell)


def is_date(cell: str) -> bool:
    """Tell a cell such as ``2024-05-17`` or ``17.5.24``."""
    return _DATE.fullmatch(cell) is not None


def is_missing(cell: str) -> bool:
    """Tell a blank, or a mark of a missing value such as ``NA``."""
    return _MISSING.fullmatch(cell) is not None


def mostly_numeric(cells: Sequence[str]) -> bool:
    """Tell whether at least half of the cells look like numbers, leaving aside marks of a missing value."""
    words = [cell for cell in cells if not looks_numeric(cell)]
    return len(cells) - len(words) >= max(len(words) - sum(map(is_missing, words)), 1)


def shows_decimal_comma(cells: Texts) -> bool:
    """Tell whether some numeral makes sense only with a decimal comma."""
    found = map(str.strip, cells.filter(pc.match_substring_regex(cells, r"^[^,]*\d,\d[^,]*$")).to_pylist())
    return any(plain_numeral(cell, ",") and not plain_numeral(cell, ".") for cell in found)


def plain_numeral(cell: str, mark: str) -> str | None:
    """Rewrite a decimal or an amount that has this decimal mark, as ``float`` reads it. Others give ``None``.

    >>> [plain_numeral(cell, ".") for cell in ("-$1,075.40", "(5)", "5%", "12,50 €", "12 mm")]
    ['-1075.40', '-5', '5', None, None]
    """
    bare = _undecorated(re.sub(r"\s?[%％](?=\)?$)", "", cell))
    plain = bare.replace(_GROUPING[mark], "").replace(mark, ".")
    return plain if re.fullmatch(_WRITTEN_WITH[mark], bare) and re.fullmatch(_FLOAT, plain) else None


def plain_numerals(cells: Texts, mark: str | None, point_is_usual: bool) -> Texts:
    """Do that to a whole column. Other cells stay, and so does 5%, which may mean 5 or 1/20.

    Without a decimal ``mark``, the cells must show theirs; but if ``point_is_usual``, 1.234 is a decimal.
    """
    text = joined(cells)
    if text.translate(None, b"0123456789-.,/") or (b"-" in text and to_numpy(pc.ends_with(cells, "-")).any()):
        cells = rewritten(cells, r".*[^-0-9.,/].*|.+-", _undecorated)
        text = joined(cells)
    if b"," not in text and b"." not in text:
        return cells
    mark = mark or _shown_mark(cells, point_is_usual)
    if mark == "." and b"," not in text:
        return cells
    group = _GROUPING[mark]
    fits = matches(cells, _WRITTEN_WITH[mark])
    if not fits.all() and (wrong := np.flatnonzero(~fits & matches(cells, _WRITTEN_WITH[group])).tolist()):
        cell = quoted(cells[wrong[0]].as_py())
        raise CellError("x", wrong[0], f"{cell} is not a number, since the column's decimal mark is {mark!r}")
    plain = pc.replace_substring(pc.replace_substring(cells, group, ""), mark, ".")
    return pc.if_else(from_numpy(fits), plain, cells)


def parse_exact(numerals: Texts, needed: Needed | None) -> Scaled:
    """Read plain numerals exactly: all at once if they are short, else one by one."""
    text = joined(numerals)
    lengths = to_numpy(pc.binary_length(numerals))
    if b"." in text:
        long = np.flatnonzero(lengths > _FLOAT_DIGITS + 1)
        for row, numeral in zip(long.tolist(), numerals.take(from_numpy(long)).to_pylist(), strict=True):
            if _is_printed_float(numeral):
                cause = f"{numeral} is how a float is printed, so it has probably been rounded"
                raise CellError("x", row, f"{cause}; write it as a fraction, or add a final 0 if it is exact")
    with suppress(ValueError):  # Some cell is of another kind, or is too large for a word.
        if lengths.max(initial=0) <= 20 and not text.translate(None, b"0123456789-."):
            if b"." not in text:
                return Scaled(to_numpy(numerals.cast(pa.int64())).copy())
            points = to_numpy(pc.find_substring(numerals, "."))
            places = int((lengths - points).max(initial=1, where=points >= 0)) - 1
            if places + lengths.max() <= 38:
                return of_arrow_decimals(numerals.cast(pa.decimal128(38, places)))
        elif b"/" in text and not (found := pc.extract_regex(numerals, _SHORT_FRACTION)).null_count:
            tops, bottoms = (pc.utf8_lpad(part, 1, "1").cast(pa.int64()) for part in found.flatten())
            return Scaled(narrowed(ratios(to_numpy(tops), to_numpy(bottoms))))
    return scaled_array(objects(numerals.to_pylist()), needed=needed)


def _is_printed_float(numeral: str) -> bool:
    """Tell a decimal of over 15 digits that is how programs print some float, such as 0.1 + 0.2."""
    digits = numeral.split("e")[0].replace(".", "").strip("-0")
    if len(digits) <= _FLOAT_DIGITS or "." not in numeral or not re.fullmatch(_FLOAT, numeral):
        return False
    return any(format(float(numeral), form) == numeral for form in ("", ".16g", ".17g", ".18e"))


def _undecorated(cell: str) -> str:
    """Undo what keeps a number as text in a spreadsheet, wide digits, a currency and unambiguous grouping."""
    if match := re.fullmatch(r"""'(.*)|="(.*)\"""", cell):
        cell = match[1] or match[2] or cell
    cell = cell.translate(NARROW)
    if (amount := _AMOUNT.fullmatch(cell)) and cell.count("(") == cell.count(")"):
        sign = "-" if "-" in cell or "(" in cell else ""
        return sign + re.sub(r"['’\s]", "", amount["digits"])
    return {"true": "1", "false": "0"}.get(cell.lower(), cell)


def _shown_mark(numerals: Texts, point_is_usual: bool) -> str:
    """Find the decimal mark from the first cell that can be read in only one way."""
    for cells in (numerals[:100], numerals):
        point, comma = (matches(cells, pattern) for pattern in _WRITTEN_WITH.values())
        if (point != comma).any():
            return "." if point[point != comma][0] else ","
    for mark in ",.":
        unsure = point & to_numpy(pc.match_substring(numerals, mark))
        if unsure.any() and (mark == "," or not point_is_usual):
            row = int(unsure.argmax())
            numeral = numerals[row].as_py()
            readings = f"it may be {numeral.replace(mark, '')} or {numeral.replace(mark, '.')}"
            cure = "give the decimal mark with --decimal point or --decimal comma"
            raise CellError("x", row, f"{quoted(numeral)} is ambiguous: {readings}; {cure}")
    return "."
