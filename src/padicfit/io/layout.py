"""Where a table starts in a file, and which column a name means."""

import re
import unicodedata
from collections.abc import Sequence

from padicfit.io.numerals import looks_numeric

SAMPLE_ROWS = 100  # The header and the separator are found in this many rows.


def name_key(name: str) -> str:
    """Reduce a column's name to what matters in a match: not case, spaces, underscores or hyphens.

    >>> name_key(" Robot 1") == name_key("robot_1")
    True
    """
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\s_\u200b\ufeff]+|(?<=\w)-(?=\w)", "", folded) or folded.strip()


def row_naming(rows: Sequence[Sequence[str]], wanted: Sequence[str]) -> int | None:
    """Return the first row with all the wanted names. A lone cell may be a title, so it comes last."""
    keys = set(map(name_key, wanted))
    if all(map(looks_numeric, wanted)):  # A row of data could hold these.
        return None
    found = [i for i, row in enumerate(rows) if keys <= set(map(name_key, row))]
    return min(found, key=lambda i: sum(map(bool, rows[i])) == 1, default=None)


def first_row(rows: Sequence[Sequence[str]], wanted: Sequence[str], header: bool) -> int:
    """Return the row, among rows that are not empty, at which titles and comments end."""
    if header and (named := row_naming(rows, wanted)) is not None:
        return named
    filled = [[j for j, cell in enumerate(row) if cell] for row in rows]
    comment = [re.match(r"#+(\s|$)|#\S*\s", row[0]) is not None for row in rows]
    sizes = sorted(len(columns) for columns, skip in zip(filled, comment, strict=True) if not skip)
    usual = sizes[len(sizes) // 2] if sizes else 1
    for i, columns in enumerate(filled):
        if comment[i] and (len(columns) < usual or usual == 1 or (header and rows[i][0] != "#")):
            continue
        lone = columns == [0] and (usual > 1 if header else usual > 2)
        if not lone and not (header and 2 * len(columns) <= usual + 1 and usual > 3):
            return i
    return 0
