"""The cells of a file, whatever its format."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.limits import MAX_COLUMNS, MAX_MISSING_CELLS, MAX_ROWS, MAX_TABLE_CELLS, check_limit

Column = list[str] | Array  # Trimmed text, or int64 where the text of each value is its usual numeral.


@dataclass
class Grid:
    """Columns with their names, and the line of the file on which each row starts."""

    names: list[str]
    columns: list[Column]
    lines: Array


def check_size(source: str, rows: int, columns: int) -> None:
    """Refuse a table that is too large."""
    check_limit(f"the number of rows in {source}", rows, MAX_ROWS)
    check_limit(f"the number of columns in {source}", columns, MAX_COLUMNS)
    check_limit(f"the number of cells in {source}", rows * columns, MAX_TABLE_CELLS)


def grid_of_rows(names: list[str], rows: Iterable[tuple[int, list[str]]], source: str) -> Grid:
    """Gather numbered rows. A short row ends in blanks; a long one is refused if the columns have names."""
    names, lines = list(names), []
    cells: list[str] = []
    ends: list[int] = []
    width = len(names)
    for line, row in rows:
        if len(row) > width:
            filled = max(j for j, cell in enumerate(row) if cell) + 1
            if filled > width and any(names):
                raise ValueError(
                    f"{source}, line {line}: the row has {filled} cells, but the header has {width}; "
                    "a cell that holds the separator, such as 1,234, is ambiguous without quotation marks"
                )
            width = max(width, filled)
            del row[width:]
        cells += row
        ends.append(len(cells))
        lines.append(line)
    check_size(source, len(lines), width)
    if len(cells) != width * len(lines):
        check_limit(
            f"the number of cells missing from short rows in {source}",
            width * len(lines) - len(cells),
            MAX_MISSING_CELLS,
        )
        ragged, cells = cells, []
        for start, end in zip([0, *ends], ends, strict=False):
            cells += ragged[start:end]
            cells += [""] * (width - end + start)
    names += [""] * (width - len(names))
    return Grid(names, [cells[j::width] for j in range(width)], np.array(lines, np.int64))
