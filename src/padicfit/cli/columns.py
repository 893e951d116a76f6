"""Which columns of a table a model reads."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from padicfit.arithmetic.exact import quoted
from padicfit.base.tables import naming_cells as naming_cells
from padicfit.io.numerals import is_date, looks_numeric
from padicfit.io.table import Table


def worded_columns(table: Table, columns: Sequence[Any]) -> list[Any]:
    """Return those of some columns that hold no numbers, such as remarks and dates."""
    return [column for column in columns if not table.is_numeric(column) or table.blanks(column).all()]


def target_is_labels(table: Table, target: str, features: list[str], numbers_asked: bool) -> bool:
    """Tell a fit on labels from one on numbers."""
    if not table.is_numeric(target):
        return True
    worded = worded_columns(table, features)
    if worded == features:
        _refuse_typo(table, target)
        return True
    if numbers_asked:
        return False
    if all(is_date(cell) for name in worded for cell in table.labels(name)[0][:20] if cell):
        return False
    widths = Counter(map(len, filter(None, table.text(target))))  # Unlike amounts, codes have one width.
    return max(widths.values(), default=0) > 0.9 * widths.total()


def _refuse_typo(table: Table, column: str) -> None:
    """Refuse a word or two among numbers. More of them are codes, such as V01 beside 250."""
    cells = table.text(column)
    if 0 < len(words := {cell for cell in set(cells) if cell and not looks_numeric(cell)}) <= 2:
        row = min(map(cells.index, words))
        raise ValueError(
            f"{table.place(row, column)}: {quoted(cells[row])} is not a number. Most of the column is "
            "numbers, so correct the cell, or read all columns as labels with --labels"
        )
