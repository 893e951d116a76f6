"""What a column holds, as its cells show. A few odd cells never change the answer."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import quoted
from padicfit.columns import values
from padicfit.columns.cells import Cells, TableCells
from padicfit.columns.values import LONGEST, SAMPLE, sample_texts
from padicfit.io.numerals import is_missing, looks_numeric, mostly_numeric
from padicfit.io.table import Table
from padicfit.taxonomy.labels import reading_of
from padicfit.taxonomy.prefixes import shapes_of

TEXT, LABELS, NUMBERS, DATES, VECTORS, LEFT_OUT = "text", "labels", "numbers", "dates", "vectors", "left out"
CODES_AND_NUMBERS = "codes and numbers"
KINDS = (TEXT, LABELS, NUMBERS, CODES_AND_NUMBERS, DATES, VECTORS, LEFT_OUT)
# A decimal, a ratio, a hexadecimal number or a p-adic expansion.
_EXACT = re.compile(r"(?i)[-+−]?((\d++\.?\d*+|\.\d+)(e[-+]?\d+|/\d+)?|0x\w+)|[-\d/* ]*(\^| \+ |O\().*")
_MOST_CODED = 12  # In a table with more columns than this, only a leading zero makes numerals codes.
_MOST_WORDS = 4  # Between separators other than ">", more words than this on average are prose.
_MOST_COMPARED = 50  # inputs, with a target that may be a quantity


def nearly_all(count: int, total: int) -> bool:
    """Tell whether the rest are a few odd cells: one in twenty, or up to two if they are one in five."""
    return count > 0 and total - count <= max(total // 20, min(2, total // 5))


def code_shape(texts: Sequence[str]) -> str:
    """Return the shape of nearly all numerals, if codes have it too, as 311, 10.11 and 2411.001 do."""
    for cells in (texts, set(texts)):  # One odd value, such as 0 for "none", may fill many rows.
        [(shape, count)] = Counter(shapes_of(cells)).most_common(1)
        if nearly_all(count, len(cells)) and re.fullmatch(r"000+(\.00+)?|00\.00", shape):
            return shape
    return ""


def are_dates(texts: Sequence[str]) -> bool:
    """Tell whether nearly all of some texts are days of the calendar."""
    if not any(map(values.date_fields, texts[:: len(texts) // 8 + 1])):  # Most columns need no closer look.
        return False
    days = values.dates(Cells(texts[:: len(texts) // 200 + 1], ""))[0][:, 0]
    return nearly_all(np.isfinite(days).sum(), len(days))


def vector_width(column: Cells, is_given: bool = False) -> int:
    """Return how many numbers the cells hold if they are lists of floats of one length, and else 0."""
    rows = [values.vector_items(cell) for cell in column.sample(20).items]
    [(width, _)] = Counter(map(len, rows)).most_common(1)
    starts = [[str(item).strip() for item in row[:20]] for row in rows if len(row) == width > 1]
    numeric = [row for row in starts if all(values.is_number(item) or is_missing(item) for item in row)]
    # The path 1 > 1.2 is of outline numbers.
    has_floats = any("." in item and not item.startswith(row[0] + ".") for row in numeric for item in row)
    return width if is_given or (has_floats and nearly_all(len(numeric), len(rows))) else 0


def kind_of(column: Cells, columns: int = 1) -> str:
    """Say what a column holds that is not blank throughout, in a table of so many columns."""
    is_wide = columns > _MOST_CODED
    if is_wide and column.table is None and column.numbers is not None:
        return NUMBERS
    if vector_width(column):
        return VECTORS
    texts = sample_texts(column, SAMPLE // 10 if is_wide else SAMPLE)
    if are_dates(texts):
        return DATES
    words = [text for text in texts if not values.is_number(text)]
    if nearly_all(len(texts) - len(words), len(texts)):
        zeros = [text for text in texts if re.fullmatch(r"0\d[\d.]*", text)]
        if len(set(zeros)) > 2 or not nearly_all(len(texts) - len(zeros), len(texts)):
            return LABELS
        if len(set(words)) > 2 and reading_of(words) == "codes":  # As V01 and E800 beside 250.01.
            return LABELS
        return CODES_AND_NUMBERS if code_shape(texts) and (zeros or not is_wide) else NUMBERS
    keys = [key[:LONGEST] for key in column.sample(SAMPLE).keys]
    text, reading = "\n".join(texts), reading_of(keys)
    is_prose = " > " not in text and len(text.split()) > _MOST_WORDS * len(re.split(r"[\n;/|→»]|:+", text))
    return TEXT if reading == "names" or (reading == "paths" and is_prose) else LABELS


def rough_kind(column: Cells) -> str:
    """Tell dates, numbers and labels apart, for a reader that passes over the cells that it cannot read."""
    texts = sample_texts(column, 300)
    if are_dates(texts):
        return DATES
    if 2 * sum(map(values.is_number, texts)) >= len(texts) > 0:
        return NUMBERS
    return LABELS if 0 < len(set(texts)) < 250 else LEFT_OUT


def holds_numbers(column: Cells) -> bool:
    """Tell exact numbers, among which a stray word is an error, from labels."""
    if column.numbers is not None:
        return True
    keys = set(column.sample(SAMPLE).keys)
    words = [key for key in keys if isinstance(key, tuple) or not _EXACT.fullmatch(key)]
    return 2 * len(words) <= len(keys) and reading_of(words) == "names"


def follows_target(blanks: Array, coded: Array, waiting: Array) -> bool:
    """Tell a column that is filled in along with the target, as its title is, and so gives it away."""
    missing, usual_share = int(blanks[waiting].sum()), blanks[coded].mean() if coded.any() else 1
    is_by_chance = missing < 2 or usual_share >= 0.5 or usual_share**missing >= 0.01
    return nearly_all(missing, waiting.sum()) and not is_by_chance


def is_numeric(table: Table, column: str) -> bool:
    """Tell whether at least half of a column's filled cells look like numbers.

    So a column of numbers with a typo still counts, and reading it then names the cell.
    """
    sample = table.columns[table.find(column)].sample
    is_stored = 2 * int(sample.stored.sum()) >= len(sample)
    return is_stored or mostly_numeric(sample.cells.to_pylist())


def worded_columns(table: Table, columns: Sequence[str]) -> list[str]:
    """Return those of some columns that hold no numbers, such as remarks and dates."""
    return [column for column in columns if not is_numeric(table, column) or table.blanks(column).all()]


def target_is_labels(table: Table, target: str, inputs: Sequence[str], numbers_asked: bool) -> bool:
    """Tell a target of labels from a quantity, or ask which it is.

    Numerals are in doubt only beside inputs of both words and numbers, unless numbers are asked for.
    """
    if worded_columns(table, [target]):
        return True
    worded = worded_columns(table, inputs)
    if len(worded) == len(inputs):
        _refuse_typo(table, target)
        return True
    columns = {name: TableCells(table, name) for name in (*worded, target)}
    if numbers_asked or all(are_dates(texts) for name in worded if (texts := sample_texts(columns[name]))):
        return False
    if kind_of(columns[target]) == LABELS:
        return True
    texts = [text for text in sample_texts(columns[target]) if not re.fullmatch(r"-\d\d?", text)]
    if not texts or 10 * max(Counter(map(len, texts)).values()) <= 9 * len(texts):
        return False  # Unlike amounts, codes have one width.
    if not nearly_all(int((~table.blanks(target)).sum()), len(table)):
        return True  # The blanks are there to be filled in.
    has_decimals = not code_shape(texts) and not nearly_all(sum(map(str.isdigit, texts)), len(texts))
    if has_decimals or _follows_numbers(table, target, [name for name in inputs if name not in worded]):
        raise ValueError(
            f"{table.source}: {quoted(target)} may be a quantity or a code. To find a formula for it, give a "
            "prime with -p, or --loss count; to classify the rows, give --labels"
        )
    return True


def _follows_numbers(table: Table, target: str, inputs: Sequence[str]) -> bool:
    """Tell whether a target rises and falls with other numbers, as a quantity does and a code does not."""
    part = table.take(np.flatnonzero(~table.blanks(target))[:: len(table) // SAMPLE + 1])
    columns = [TableCells(part, name) for name in (target, *inputs[:_MOST_COMPARED])]
    columns = [column for column in columns if not column.blanks.all()]
    numbers = np.column_stack(list(map(values.amounts, columns)))
    numbers = np.nan_to_num(numbers[np.isfinite(numbers[:, 0])], posinf=0, neginf=0)
    y, X = numbers[:, 0], numbers[:, 1:]
    is_other = np.mean(y[:, None] != X, axis=0) > 0.5  # A code is often carried over from an older list.
    design = np.column_stack([np.ones(len(y)), X[:, is_other]])
    if len(set(y)) < 3 or len(y) < 2 * design.shape[1]:
        return False
    error = np.median(abs(y - design @ np.linalg.lstsq(design, y)[0]))
    # An older code, or a class from 0 to 9, may follow loosely without being a quantity.
    has_amounts = len(set(y)) > 10 and any(kind_of(column) == NUMBERS for column in columns[1:])
    return bool(error < (0.65 if has_amounts else 0.01) * abs(y - np.median(y)).mean())


def _refuse_typo(table: Table, column: str) -> None:
    """Refuse a word or two among numbers. More of them are codes, such as V01 beside 250."""
    cells = table.text(column)
    words = {cell for cell in set(cells) if cell and not looks_numeric(cell.rstrip("xX"))}
    if 0 < len(words) <= 2:
        row = min(map(cells.index, words))
        raise ValueError(
            f"{table.place(row, column)}: {quoted(cells[row])} is not a number. Most of the column is "
            "numbers, so correct the cell, or read all columns as labels with --labels"
        )
