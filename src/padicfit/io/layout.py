"""Where a table starts in a file, and which column a name means."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import chain, count, pairwise, zip_longest

from padicfit.io.numerals import is_date, is_missing, looks_numeric, mostly_numeric

SAMPLE_ROWS = 100  # The header and the separator are found in this many rows.

Rows = Sequence[tuple[int, Sequence[str]]]  # The rows that are not empty, each after the number of its line.


def name_key(name: str) -> str:
    """Reduce a column's name to what matters in a match: not case, spaces, underscores or hyphens.

    >>> name_key(" Robot 1") == name_key("robot_1")
    True
    """
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"^# |[\s_\u200b\ufeff]+|(?<=\w)-(?=\w)", "", folded) or folded.strip()


def unused_names(names: Sequence[str], taken: Sequence[str]) -> list[str]:
    """Number the names that are taken, as in ``reason_2``."""
    keys = set(map(name_key, taken))
    found = []
    for name in names:
        numbered = chain([name], (f"{name}_{number}" for number in count(2)))
        found.append(next(choice for choice in numbered if name_key(choice) not in keys))
        keys.add(name_key(found[-1]))
    return found


def row_naming(rows: Rows, wanted: Sequence[str]) -> int | None:
    """Return the first row with all the wanted names. A lone cell may be a title, so it comes last."""
    keys = set(map(name_key, wanted))
    if all(map(looks_numeric, wanted)):  # A row of data could hold these.
        return None
    found = [i for i, (_, row) in enumerate(rows) if keys <= set(map(name_key, row))]
    return min(found, key=lambda i: sum(map(bool, rows[i][1])) == 1, default=None)


def first_row(rows: Rows, wanted: Sequence[str], header: bool, source: str) -> int:
    """Return the row at which titles and comments end. A table without a header has no titles either."""
    if not rows:
        raise ValueError(f"{source} is empty")
    cells = [row for _, row in rows]
    sizes = [sum(map(bool, row)) for row in cells]
    comments = [re.match(r"#+(\s|$)|#\S*\s", row[0]) is not None for row in cells]
    plain = sorted(size for size, comment in zip(sizes, comments, strict=True) if not comment)
    usual = plain[len(plain) // 2] if plain else 1

    def starts_table(i: int) -> bool:
        if comments[i]:  # It may be a row such as "# of legs,y".
            is_full = sizes[i] >= usual > 1
            return is_full and (not header or cells[i][0] == "#" or _heads_numbers(cells[i:], comments[i:]))
        is_title = (sizes[i] == 1 < usual and cells[i][0] != "") or (usual > 3 and 2 * sizes[i] <= usual + 1)
        return not (header and is_title)

    start = next(filter(starts_table, range(len(rows))), 0)
    named = row_naming(rows, wanted) if header else None
    if named is None:
        return start
    # A wanted name may be mistyped, and match a row of data. Then some row above is as wide as that row.
    rivals = [cells[i] for i in range(start, named) if _extent(cells[i]) >= _extent(cells[named])]
    gaps = [below[0] - above[0] > 1 for above, below in pairwise(rows[max(named - 1, 0) : named + 2])]
    stands_out = (
        gaps == [True, False]
        or _heads_numbers(cells[named:], comments[named:])
        or all(any(map(_is_datum, row)) for row in rivals)
    )
    return named if not rivals or (stands_out and not any(map(_is_datum, cells[named]))) else start


def _extent(row: Sequence[str]) -> int:
    return max(j for j, cell in enumerate(row) if cell)


def _is_datum(cell: str) -> bool:
    return looks_numeric(cell) or is_date(cell)


def _heads_numbers(rows: Sequence[Sequence[str]], comments: Sequence[bool]) -> bool:
    """Tell whether the first row has a word directly above a column of numbers."""
    if len(rows) < 2 or comments[1]:
        return False
    return any(
        not (looks_numeric(name) or is_missing(name)) and looks_numeric(below[0]) and mostly_numeric(below)
        for name, *below in zip_longest(*rows, fillvalue="")
    )
