"""The columns of X, each read as text, as labels of a hierarchy, or as numbers."""

import re
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from itertools import pairwise
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, issparse

from padicfit.arithmetic.arrays import Array, frame_columns, is_frame, unrounded
from padicfit.arithmetic.exact import quoted
from padicfit.base.inputs import Features, warn
from padicfit.taxonomy.codebook import Codebook
from padicfit.taxonomy.columns import Style, input_columns, read_column, reading_of, target_column
from padicfit.taxonomy.labels import CellError, Key, clean, is_path, join

TEXT, NUMBERS, VECTORS = "text", "numbers", "vectors"
_MOST_CODED = 12  # In a table with more columns than this, numerals are numbers.
_SAMPLE = 5000  # The cells that tell text from labels.
_NUMERAL = re.compile(r"[-+]?(\d{1,30}(\.\d*)?|\.\d+)([eE][-+]?\d{1,2})?")
_MOST_WORDS = 4  # Between separators other than ">", more words than this on average are prose.
_SHOWN = 80  # characters of a row


class Inputs(NamedTuple):
    """Rows of X."""

    cells: list[list[Key]]  # The columns that are not numbers. A blank is the empty text.
    numbers: Any  # The others, as a dense or sparse matrix of floats. A blank is NaN.

    def take(self, rows: Array) -> Self:
        """Select rows."""
        chosen = rows.tolist()
        return type(self)([[column[row] for row in chosen] for column in self.cells], self.numbers[rows])

    def hashes(self) -> Array:
        """Return 64 bits for each row, the same for rows that differ only in letter case."""
        if issparse(numbers := self.numbers):
            entries = np.stack([numbers.indices, numbers.data], axis=1)
            numbers = (entries[start:stop] for start, stop in pairwise(numbers.indptr))
        digests = [
            blake2b(
                "\0".join(map(text_of, cells)).casefold().encode(errors="replace") + values.tobytes()
            ).digest()[:8]
            for values, *cells in zip(numbers, *self.cells, strict=True)
        ]
        return np.frombuffer(b"".join(digests), "<u8")

    def descriptions(self) -> list[str]:
        """Return the start of each row as text. Numbers are left out."""
        rows = zip(*self.cells, strict=True) if self.cells else [()] * self.numbers.shape[0]
        texts = (" ".join(filter(None, map(text_of, cells))) for cells in rows)
        return [
            text if len(text) <= _SHOWN else f"{text[: _SHOWN // 2]}…{text[-_SHOWN // 2 :]}" for text in texts
        ]


def text_of(label: Any) -> str:
    """Return a cell or a label as text."""
    return join(filter(None, label)) if type(label) in (tuple, list) else str(label)


def split_columns(X: Any, fitted: Features | None = None) -> tuple[Any, Features]:
    """Return the columns of X, or else a sparse matrix, and what they are. New rows must be as ``fitted``."""
    columns: Any
    if is_dict := isinstance(X, Mapping) and not issparse(X):
        names = fitted.given_names if fitted and fitted.given_names else tuple(X)
        if missing := [name for name in names if name not in X]:
            raise ValueError(f"X lacks the columns {missing}, which the model was fitted on")
        columns = [X[name] for name in names]
        if len(set(map(len, columns))) > 1:
            raise ValueError("the columns of X must all have the same length")
    elif issparse(X := fitted.select(X) if fitted else X):
        columns = csr_array(X, dtype=np.float64, copy=True)
        columns.sum_duplicates()
    elif is_frame(X):
        columns = list(map(unrounded, frame_columns(X)))
    else:
        X = np.asarray(X) if hasattr(X, "__array__") and not hasattr(X, "to_list") else X
        if isinstance(X, np.ndarray) and (X.ndim > 2 or X.dtype.kind == "f" or not X.size):
            Features.of(X, X.shape)
        numeric = isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "biufc"
        columns = list(X.T) if numeric else input_columns(X, fitted.count if fitted else None)
    shape = columns.shape if issparse(columns) else (len(columns[0]) if columns else 0, len(columns))
    features = Features.of(X, shape)
    if fitted:
        fitted.check(shape)
    return columns, Features(len(X), tuple(map(str, X))) if is_dict else features


def readings_of(columns: Any, given: Any, features: Features) -> list[Any]:
    """Say how to read each column, as ``_reading`` does, unless a taxonomy or a reading is given for it."""
    if issparse(columns):
        return [NUMBERS] * columns.shape[1]
    return [
        _reading(column, len(columns)) if chosen is None else TEXT if chosen == "names" else chosen
        for column, chosen in zip(columns, features.taxonomies(given), strict=True)
    ]


def numerals_are_codes(numerals: Sequence[str], columns: int) -> bool:
    """Tell numerals that are codes: one has a leading zero, or all have one shape of 3 digits or more.

    >>> [numerals_are_codes(cells, 2) for cells in (["0111", "72"], ["10.11", "47.30"], ["950", "1200"])]
    [True, True, False]
    """
    if not numerals or not all(re.fullmatch(r"\d+(\.\d+)?", numeral) for numeral in numerals):
        return False
    shapes = {re.sub(r"\d", "0", numeral) for numeral in numerals}
    uniform = columns <= _MOST_CODED and len(shapes) == 1 and re.match(r"000+$|00\.00$", shapes.pop())
    return bool(uniform) or any(re.match(r"0\d", numeral) for numeral in numerals)


def read_inputs(columns: Any, readings: Sequence[Any], features: Features) -> Inputs:
    """Read numbers and vectors as floats, and the other columns as text or paths."""
    numeric = [reading in (NUMBERS, VECTORS) for reading in readings]
    if issparse(columns):
        if not all(numeric):
            raise ValueError("X is a sparse matrix, but the model was fitted on text or labels")
        if not np.isfinite(columns.data).all():
            raise ValueError("a sparse X must not hold NaN or infinity")
        columns.eliminate_zeros()
        return Inputs([], columns)
    blocks = [
        (_vectors if readings[j] == VECTORS else _floats)(columns[j], _place(features, j))
        for j in np.flatnonzero(numeric).tolist()
    ]
    numbers = np.column_stack([np.empty((len(columns[0]), 0)), *blocks])
    return Inputs([_keys(column) for column, flag in zip(columns, numeric, strict=True) if not flag], numbers)


def read_trees(
    inputs: Inputs, readings: list[Any], features: Features, rows: Array
) -> tuple[list[Codebook | None], list[str]]:
    """Return the hierarchy, if any, of each of ``inputs.cells``, and how each column of X was read.

    The inputs are these ``rows`` of X.
    """
    trees: list[Codebook | None] = []
    described = [reading if reading in (NUMBERS, VECTORS) else TEXT for reading in readings]
    for j, cells in zip((j for j, way in enumerate(described) if way == TEXT), inputs.cells, strict=True):
        trees.append(None)
        if readings[j] != TEXT and (filled := [k for k, cell in enumerate(cells) if cell]):
            try:
                tree, _, style = read_column([cells[k] for k in filled], readings[j], _place(features, j))
            except CellError as error:
                raise CellError(error.column, int(rows[filled[error.row]]), error.problem) from None
            trees[-1], described[j] = tree, style.describe(tree)
    return trees, described


def read_targets(y: Any, rows: int, given: Any) -> tuple[Codebook, Array, Style, str]:
    """Return the hierarchy of y, each row's node, how y is written, and its type if NumPy has one for it."""
    if y is None:
        raise ValueError("the model requires y to be passed, but the target y is None")
    y = np.asarray(y) if hasattr(y, "__array__") and not (is_frame(y) or hasattr(y, "to_list")) else y
    if getattr(y, "shape", ())[1:] == (1,):
        warn("A column-vector y was passed when a 1d array was expected.", "DataConversionWarning")
    labels, ranks = target_column(y)
    if len(labels) != rows:
        raise ValueError(f"y must have one label for each of the {rows} rows, got {len(labels)}")
    kinds, dtype = set(map(type, labels)), "O"
    if all(issubclass(kind, bool | int | float | np.number | np.bool_) for kind in kinds):
        if (values := np.array(labels)).dtype.kind == "f":
            if len(odd := np.flatnonzero(~np.isfinite(values) | (values != np.round(values)))):
                problem = f"Unknown label type: {values[odd[0]]} is continuous, NaN or infinity"
                raise CellError("y", int(odd[0]), f"{problem}; give a code such as 10.11 as text")
            labels = list(map(int, labels))
        dtype = values.dtype.str
    tree, nodes, style = read_column(labels, given, "y")
    return tree, nodes, style._replace(ranks=ranks), dtype


def _place(features: Features, j: int) -> str:
    return f"X, column {features.given_names[j]!r}" if features.given_names else f"X, column {j}"


def _reading(column: Any, columns: int) -> str | None:
    """Return ``TEXT``, ``NUMBERS`` or ``VECTORS``, or for labels what ``read_column`` is to be given."""
    kind = column.dtype.kind if isinstance(column, np.ndarray) and column.ndim == 1 else "O"
    if (
        kind in "bc"
        or (kind in "iuf" and columns > _MOST_CODED)
        or (kind == "f" and not np.isnan(column).any())
    ):
        return NUMBERS
    first = next((parts for cell in column if (parts := _parts(cell))), [])
    if (
        len(first) > 1
        and all(_NUMERAL.fullmatch(str(x)) for x in first)
        and any("." in str(x) for x in first)
    ):
        is_outline = all(isinstance(x, str) and x.startswith(first[0]) for x in first)  # As in 1 > 1.2
        return None if is_outline else VECTORS
    filled = [cell for cell in column if _key(cell)]
    kinds = set(map(type, filled))
    has_floats = kinds & {float, np.float64} and all(issubclass(kind, Real) for kind in kinds)
    # Beside a blank, pandas turns whole numbers into floats, so those may still be codes.
    if has_floats and (len(filled) == len(column) or not all(float(cell).is_integer() for cell in filled)):
        return NUMBERS
    if filled and all(_NUMERAL.fullmatch(text_of(_key(cell))) for cell in filled):
        return "codes" if numerals_are_codes(list(set(map(text_of, _keys(filled)))), columns) else NUMBERS
    sample = _keys(filled[:: 1 + len(filled) // _SAMPLE])
    text, reading = "\n".join(map(text_of, sample)), reading_of(sample)
    is_prose = " > " not in text and len(text.split()) > _MOST_WORDS * len(re.split(r"[\n;/|→»]|::", text))
    return TEXT if reading == "names" or (reading == "paths" and is_prose) else None


def _parts(cell: Any) -> list[Any]:
    """Return the items of a cell. A list in a table comes as text such as ``"0.5 > 1.5"``."""
    return list(cell) if is_path(cell) else key.split(" > ") if (key := text_of(_key(cell))) else []


def _vectors(column: Any, place: str) -> Array:
    """Return cells that each hold the same count of numbers, or are blank, as a matrix."""
    rows = list(map(_parts, column))
    values = np.full((len(rows), max(map(len, rows))), np.nan)
    for row, parts in enumerate(rows):
        try:
            values[row] = np.array(parts, float).reshape(values.shape[1]) if parts else np.nan
        except (ValueError, TypeError):
            raise CellError(place, row, f"the cell is not a list of {values.shape[1]:,} numbers") from None
    return _floats(values, place)


def _keys(column: Any) -> list[Key]:
    return [_key(cell) for cell in (column.tolist() if isinstance(column, np.ndarray) else column)]


def _key(cell: Any) -> Key:
    if type(cell) is str:
        return clean(cell)
    if is_path(cell):
        return tuple(filter(None, map(text_of, map(_key, cell)))) or ""
    if isinstance(cell, set | frozenset):  # Tags.
        return " ".join(sorted(map(str, cell)))
    try:
        return clean(cell)
    except ValueError:
        return str(cell)


def _floats(column: Any, place: str) -> Array:
    if isinstance(column, np.ndarray) and column.dtype.kind in "biufc":
        if column.dtype.kind == "c":
            raise ValueError("Complex data not supported")
        values = column.astype(np.float64)
    else:
        values = np.empty(len(column))
        for row, cell in enumerate(column):
            try:
                values[row] = float(cell) if isinstance(cell, float) or _key(cell) else np.nan
            except (ValueError, TypeError, OverflowError):
                raise CellError(place, row, f"{quoted(text_of(_key(cell)))} is not a number") from None
    if len(cells := np.argwhere(np.abs(values) > 1e150)):
        raise CellError(place, int(cells[0, 0]), f"{values[tuple(cells[0])]} is too large")
    return np.where(np.isnan(values), np.nan, values + 0.0)  # One NaN and one zero, for the hashes.
