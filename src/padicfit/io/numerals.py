"""A column of cells to exact numbers, whichever decimal mark and grouping the table uses."""

import re
import unicodedata
from collections.abc import Callable, Sequence

from padicfit.arithmetic.arrays import Array, narrowed, objects
from padicfit.arithmetic.exact import Exact, parse_number, quoted

DECIMAL_MARKS = {"point": ".", "comma": ","}

_NOT_PLAIN_INTEGERS = re.compile(r"[^0-9+\-]")
_NUMERAL = re.compile(
    r"""(?:'|=")?[+\-−]?[.,]?\d[\d.,'’\xa0\u202f\u2009]*(?:[eE][+-]?\d+| */ *[+-]?\d+)?"?"""
)
_KEPT_AS_TEXT = re.compile(r"""'(.*)|="(.*)\"""")
_THIN_GROUPS = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:['’\xa0\u202f\u2009][0-9]{3})+(?:[.,][0-9]*)?")
_WRITTEN_WITH = {
    mark: re.compile(
        rf"[+-]?(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{3}})+)(?:[{mark}][0-9]*)?(?:[eE][+-]?[0-9]+)?"
    )
    for mark, group in (".,", ",.")
}


class Rounded(str):
    """The text of a cell that a workbook or a Parquet file holds as a float too long to be trusted."""


def looks_numeric(cell: str) -> bool:
    """Tell a cell that is meant as a number, though it may yet be refused."""
    return _NUMERAL.fullmatch(cell) is not None


def parse_column(cells: Sequence[str], place: Callable[[int], str], mark: str | None, sure: bool) -> Array:
    """Return cells as an exact array. An error starts with the ``place`` of its row.

    ``mark`` is the decimal mark that the file's format suggests, and ``sure`` says that the user gave it.
    """
    if Rounded in set(map(type, cells)):
        row = next(row for row, cell in enumerate(cells) if type(cell) is Rounded)
        raise ValueError(
            f"{place(row)}: {cells[row]} is stored as a float, which has probably rounded it; "
            "store the number in full, in a column formatted as text"
        )
    joined = "".join(cells)
    if not _NOT_PLAIN_INTEGERS.search(joined) and max(map(len, cells), default=0) <= 4000:
        try:
            return narrowed(objects(list(map(int, cells))))
        except ValueError:
            pass  # The loop below names the cell.
    distinct = list(dict.fromkeys(cells))
    plain = distinct if joined.isascii() and "'" not in joined and '"' not in joined else None
    numerals = dict(zip(distinct, plain or map(_plain, distinct), strict=True))
    if not sure and ("," in joined or ("." in joined and mark != ".")):
        mark = _shown_mark(numerals, mark, lambda cell: place(cells.index(cell)))
    regroup = "," in joined or mark == ","
    values: dict[str, Exact] = {}
    for cell, numeral in numerals.items():
        try:
            values[cell] = parse_number(_with_point(numeral, mark or ".") if regroup else numeral)
        except ValueError as error:
            raise ValueError(f"{place(cells.index(cell))}: {error}") from None
    return narrowed(objects([values[cell] for cell in cells]))


def _plain(cell: str) -> str:
    """Undo what keeps a number as text in a spreadsheet, unambiguous grouping, and wide digits."""
    if match := _KEPT_AS_TEXT.fullmatch(cell):
        cell = match[1] or match[2] or cell
    cell = re.sub("[０-９－＋．／]", lambda wide: unicodedata.normalize("NFKC", wide[0]), cell).replace(
        "−", "-"
    )
    return re.sub("['’\xa0\u202f\u2009]", "", cell) if _THIN_GROUPS.fullmatch(cell) else cell


def _with_point(numeral: str, mark: str) -> str:
    if _WRITTEN_WITH[mark].fullmatch(numeral):
        return numeral.replace("," if mark == "." else ".", "").replace(mark, ".")
    if looks_numeric(numeral) and ("." in numeral or "," in numeral):
        raise ValueError(f"{quoted(numeral)} is not a number, if the decimal mark is {mark!r}")
    return numeral


def _shown_mark(numerals: dict[str, str], usual: str | None, place: Callable[[str], str]) -> str:
    """Find the decimal mark from a cell that can be read in only one way."""
    doubtful = None
    for cell, numeral in numerals.items():
        if "," in numeral or "." in numeral:
            marks = [mark for mark, pattern in _WRITTEN_WITH.items() if pattern.fullmatch(numeral)]
            if len(marks) == 1:
                return marks[0]
            if marks and doubtful is None and ("," in numeral or usual != "."):
                doubtful = cell
    if doubtful is None:
        return "."
    numeral = numerals[doubtful]
    raise ValueError(
        f"{place(doubtful)}: {quoted(doubtful)} is ambiguous: it may be {re.sub('[.,]', '', numeral)} or the "
        f"decimal {numeral.replace(',', '.')}; give the decimal mark with --decimal point or --decimal comma"
    )
