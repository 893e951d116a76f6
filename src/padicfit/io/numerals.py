"""A column of cells to exact numbers, whichever decimal mark and grouping the table uses."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from padicfit.arithmetic.arrays import Array, narrowed, objects, ratios
from padicfit.arithmetic.exact import SHORT_NUMERAL, Exact, parse_number, quoted

DECIMAL_MARKS = {"point": ".", "comma": ","}

_THIN = "'’\xa0\u202f\u2009"  # These group digits, and are never a decimal mark.
_THIN_GROUPS = re.compile(rf"[+-]?[1-9][0-9]{{0,2}}(?:[{_THIN}][0-9]{{3}})+(?:[.,][0-9]*)?")
_NUMERIC = re.compile(
    r"[^\w>]*+\d[\d\s.,/'’+\-−]*+(?:[eE][+-]?\d+|(?<=0)x[0-9a-fA-F]+|(?<= )[a-z]{1,3})?[^\w>]*"
)
_MISSING = re.compile(r"|-+|\?|[+-]?(?:nan|inf|infinity)|n/?a|null|none|#[a-z/0]+[!?]?", re.I)
_KEPT_AS_TEXT = re.compile(r"""'(.*)|="(.*)\"""")
_WRITTEN_WITH = {
    mark: re.compile(
        rf"[+-]?(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{3}})+)(?:[{mark}][0-9]*)?(?:[eE][+-]?[0-9]+)?"
    )
    for mark, group in (".,", ",.")
}
_SHORT_RATIOS = re.compile(r"(?:-?(?=.{1,18}\n|[0-9]+/)[0-9]{1,18}+(?:\.[0-9]++|/[1-9][0-9]{0,17}+)?\n)*+")
_LONG_DECIMAL = re.compile(r"-?[0-9]{1,17}\.[0-9]{1,21}(?:e-[0-9]{2,3})?")
_SAMPLE = 2000  # cells


class Stored(str):
    """The text of a cell that a workbook or a Parquet file holds as a number. Its decimal mark is a point."""


class Rounded(Stored):
    """The text of a stored float that is too long to be trusted."""


def looks_numeric(cell: str) -> bool:
    """Tell a cell that is meant as a number, such as ``$5``, though it may yet be refused."""
    return isinstance(cell, Stored) or _NUMERIC.fullmatch(cell) is not None


def mostly_numeric(cells: Sequence[str]) -> bool:
    """Tell whether at least half of the cells look like numbers, leaving aside marks of a missing value."""
    sample = _sample(cells)
    numbers = sum(map(looks_numeric, sample))
    words = sum(not _MISSING.fullmatch(cell) for cell in sample) - numbers
    return not sample or numbers >= max(words, 1)


def shows_decimal_comma(cells: Sequence[str]) -> bool:
    """Tell whether some numeral makes sense only with a decimal comma."""
    return any(_possible_marks(cell) == [","] for cell in _sample(cells))


def parse_column(
    cells: Sequence[str], place: Callable[[int], str], mark: str | None, point_is_usual: Callable[[], bool]
) -> Array:
    """Return cells as an exact array. An error starts with the ``place`` of its row.

    Without a decimal ``mark``, the cells must show theirs; but if ``point_is_usual``, 1.234 is a decimal.
    """
    if set(map(type, cells)) - {str}:
        return _parse_stored(cells, place, mark, point_is_usual)
    joined = "".join(cells)
    ascii_only = joined.isascii()
    if ascii_only and not joined.encode().translate(None, b"0123456789+-") and (whole := _integers(cells)):
        return narrowed(objects(whole))
    sample = cells[:: len(cells) // _SAMPLE + 1]
    # Each different cell is parsed once, unless repeats are too rare to pay for finding them.
    distinct = list(dict.fromkeys(cells) if len(set(sample)) < 0.99 * len(sample) else cells)
    numerals = (
        distinct if ascii_only and "'" not in joined and '"' not in joined else list(map(_plain, distinct))
    )
    if mark is None and ("," in joined or "." in joined):
        mark = _shown_mark(numerals, point_is_usual, lambda k: place(cells.index(distinct[k])))
    regroup = mark is not None and ("," in joined or mark == ",")
    may_be_floats = mark is not None and max(map(len, numerals), default=0) > 16
    if may_be_floats and (printed := next(filter(_is_printed_float, numerals), None)):
        row = cells.index(distinct[numerals.index(printed)])
        raise ValueError(
            f"{place(row)}: {printed} is how a float is printed, so it has probably been rounded; "
            "write it as a fraction, or add a final 0 if it is exact"
        )
    values = [] if regroup else _short_ratios(numerals)
    try:
        for numeral in numerals[len(values) :]:
            values.append(parse_number(_with_point(numeral, str(mark)) if regroup else numeral))
    except ValueError as error:
        raise ValueError(f"{place(cells.index(distinct[len(values)]))}: {error}") from None
    if len(distinct) < len(cells):
        values = list(map(dict(zip(distinct, values, strict=True)).__getitem__, cells))
    return narrowed(objects(values))


def _sample(cells: Iterable[str]) -> list[str]:
    filled = list(filter(None, cells))
    return filled[:: len(filled) // _SAMPLE + 1]


def _is_printed_float(numeral: str) -> bool:
    """Tell a decimal of over 15 digits that is the shortest form of some float, such as 0.1 + 0.2."""
    if len(numeral) <= 16 or not _LONG_DECIMAL.fullmatch(numeral := numeral.replace(",", ".")):
        return False
    return repr(float(numeral)) == numeral and len(numeral.split("e")[0].replace(".", "").strip("-0")) > 15


def _integers(cells: Sequence[str]) -> list[int] | None:
    try:
        return list(map(int, cells)) if max(map(len, cells), default=0) <= SHORT_NUMERAL else None
    except ValueError:
        return None


def _short_ratios(numerals: list[str]) -> list[Exact]:
    """Parse decimals and fractions all at once if their parts fit in words, or else return none."""
    text = "\n".join(numerals) + "\n"
    if not _SHORT_RATIOS.fullmatch(text) or text.count("\n") != len(numerals):
        return []
    codes = np.frombuffer(text.encode(), np.uint8)
    ends, points, bars = (np.flatnonzero(codes == ord(mark)) for mark in "\n./")
    parts = np.fromstring(text.replace(".", "").replace("/", "\n"), np.int64, sep="\n")
    fractions, decimals = np.searchsorted(ends, bars), np.searchsorted(ends, points)
    below = fractions + np.arange(1, len(bars) + 1)
    tops, bottoms = np.delete(parts, below), np.ones(len(ends), np.int64)
    bottoms[fractions] = parts[below]
    bottoms[decimals] = 10 ** (ends[decimals] - points - 1)
    return ratios(tops, bottoms).tolist()


def _parse_stored(
    cells: Sequence[str], place: Callable[[int], str], mark: str | None, point_is_usual: Callable[[], bool]
) -> Array:
    """Parse stored floats apart from the cells that were typed as text, which may use another mark."""
    for row, cell in enumerate(cells):
        if type(cell) is Rounded:
            raise ValueError(
                f"{place(row)}: {cell} is stored as a float, so it has probably been rounded; "
                "store the number in full, in a column formatted as text"
            )
    stored = np.array([type(cell) is Stored for cell in cells])
    typed = np.flatnonzero(~stored).tolist()
    values = np.empty(len(cells), object)
    values[stored] = objects([parse_number(cell) for cell in cells if type(cell) is Stored])
    values[typed] = parse_column([cells[i] for i in typed], lambda k: place(typed[k]), mark, point_is_usual)
    return narrowed(values)


def _plain(cell: str) -> str:
    """Undo what keeps a number as text in a spreadsheet, unambiguous grouping, and wide digits."""
    if match := _KEPT_AS_TEXT.fullmatch(cell):
        cell = match[1] or match[2] or cell
    cell = re.sub("[０-９－＋／]", lambda wide: unicodedata.normalize("NFKC", wide[0]), cell).replace(
        "−", "-"
    )
    return re.sub(f"[{_THIN}]", "", cell) if _THIN_GROUPS.fullmatch(cell) else cell


def _possible_marks(numeral: str) -> list[str]:
    if "," not in numeral and "." not in numeral:
        return []
    return [mark for mark, pattern in _WRITTEN_WITH.items() if pattern.fullmatch(numeral)]


def _with_point(numeral: str, mark: str) -> str:
    if _WRITTEN_WITH[mark].fullmatch(numeral):
        return numeral.replace("," if mark == "." else ".", "").replace(mark, ".")
    if _possible_marks(numeral):
        raise ValueError(f"{quoted(numeral)} is not a number, since the column's decimal mark is {mark!r}")
    return numeral


def _shown_mark(numerals: list[str], point_is_usual: Callable[[], bool], place: Callable[[int], str]) -> str:
    """Find the decimal mark from a cell that can be read in only one way."""
    doubtful: dict[bool, int] = {}  # The first doubtful cell with a comma, and the first with a point.
    for k, numeral in enumerate(numerals):
        if len(marks := _possible_marks(numeral)) == 1:
            return marks[0]
        if marks:
            doubtful.setdefault("," in numeral, k)
    if not doubtful or (True not in doubtful and point_is_usual()):
        return "."
    k = doubtful[max(doubtful)]
    raise ValueError(
        f"{place(k)}: {quoted(numerals[k])} is ambiguous: it may be {re.sub('[.,]', '', numerals[k])} or "
        f"{numerals[k].replace(',', '.')}; give the decimal mark with --decimal point or --decimal comma"
    )
