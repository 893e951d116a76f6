"""Exact arrays: ``int64`` where every value fits, else objects that are ``int`` or ``Fraction``."""

import gc
import math
import sys
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from padicfit.arithmetic.exact import QUICK_GCD_BITS, Exact, exact, in_lowest_terms, ratio
from padicfit.limits import MAX_ROWS, check_limit

Array = NDArray[Any]


def is_sparse(values: Any) -> bool:
    """Tell a SciPy sparse matrix, without importing SciPy."""
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(values)


def is_frame(values: Any) -> bool:
    """Tell a pandas or polars data frame."""
    return hasattr(values, "columns") and hasattr(values, "dtypes")


def frame_columns(frame: Any) -> list[Any]:
    """Split a data frame into its columns, so that none is cast to another's type."""
    if hasattr(frame, "iloc"):
        return [frame.iloc[:, j] for j in range(frame.shape[1])]
    return frame.get_columns()


def unrounded(values: Any) -> Array:
    """Make an array of anything array-like, without letting NumPy choose floats."""
    if isinstance(values, np.ma.MaskedArray) and values.mask.any():
        return np.array(values.tolist(), dtype=object)
    if isinstance(values, np.ndarray | np.generic):
        return np.asarray(values)
    if hasattr(values, "to_list"):  # A series: only plain types convert to NumPy faithfully.
        plain = str(values.dtype).lower() in ("int64", "int32", "float64", "float32")
        has_gaps = values.hasnans if hasattr(values, "hasnans") else values.has_nulls()
        return values.to_numpy() if plain and not has_gaps else np.array(values.to_list(), dtype=object)
    if hasattr(values, "__array__"):
        return np.asarray(values)
    return np.array(values, dtype=object)


def exact_array(values: Any, name: str = "x", column: Any = None) -> Array:
    """Convert a scalar, list, array, series or frame. An error names the cell.

    >>> exact_array([2**63 + 1, "1/2"])
    array([9223372036854775809, Fraction(1, 2)], dtype=object)
    """
    if is_frame(values):
        parts = zip(frame_columns(values), values.columns, strict=True)
        columns = [exact_array(part, name, label) for part, label in parts]
        return np.stack(columns).T if columns else np.empty(values.shape, np.int64)
    array = unrounded(values)
    check_limit(f"the number of rows in {name}", len(array) if array.ndim else 1, MAX_ROWS)
    kind = array.dtype.kind
    if kind in "ib" or (kind == "u" and array.max(initial=0) < 2**63):
        return array.astype(np.int64, copy=False)
    if kind == "f" and (abs(array) < 10 ** np.finfo(array.dtype).precision).all() and not (array % 1).any():
        return array.astype(np.int64)
    types = set(map(type, array.flat)) if kind == "O" else {array.dtype.type}
    if types <= {int}:
        return narrowed(array)
    if types <= {float, np.float64} and (decimals := _short_decimals(array.astype(float))) is not None:
        return narrowed(decimals)
    cells: list[Exact] = []
    try:
        for cell in array.flat:
            cells.append(exact(cell))
    except (TypeError, ValueError) as error:
        place = _place(name, np.unravel_index(len(cells), array.shape), column)
        if isinstance(cell, list | tuple | np.ndarray):
            raise ValueError(f"{place}: the rows must all have the same length") from None
        raise type(error)(f"{place}: {error}") from None
    return narrowed(objects(cells).reshape(array.shape))


def objects(values: Sequence[Any]) -> Array:
    """Return a one-dimensional object array of these values."""
    return np.fromiter(values, dtype=object, count=len(values))


def elementwise(function: Callable[..., Any], *arrays: Any) -> Array:
    """Apply a function to each cell, giving an object array."""
    return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), dtype=object)


def all_whole(array: Array) -> bool:
    """Tell whether an exact array holds no ``Fraction``."""
    return array.dtype != object or set(map(type, array.flat)) <= {int}


def narrowed(array: Array) -> Array:
    """Return an exact array as ``int64`` if every value fits."""
    if array.dtype != object or not all_whole(array):
        return array
    try:
        return array.astype(np.int64)
    except OverflowError:
        return array


def magnitude(array: Array) -> int:
    """Return the largest absolute value in an array of integers."""
    return max(int(array.max(initial=0)), -int(array.min(initial=0)))


def multiply_integers(a: Array, b: Array) -> Array:
    """Multiply arrays of integers cell by cell, in words where they cannot overflow."""
    in_words = a.dtype != object and b.dtype != object and magnitude(a) * magnitude(b) < 2**63
    return a * b if in_words else a.astype(object) * b.astype(object)


def parts(values: Array) -> tuple[Array, Array]:
    """Return the numerators and the denominators of an exact array, on which arithmetic is far faster."""
    if all_whole(values):
        return narrowed(values), np.ones(values.shape, np.int64)
    tops, bottoms = (elementwise(attrgetter(part), values) for part in ("numerator", "denominator"))
    return narrowed(tops), narrowed(bottoms)


def ratios(tops: Array, bottoms: Array) -> Array:
    """Divide integers by positive integers in an array of the same shape, giving an object array."""
    if magnitude(bottoms).bit_length() > QUICK_GCD_BITS:
        return elementwise(ratio, tops, bottoms)
    common = np.gcd(tops, bottoms)
    values, bottoms = (tops // common).astype(object), bottoms // common
    proper = bottoms != 1
    collecting = gc.isenabled()
    gc.disable()  # Fractions form no cycles, and looking for them would take longer than the work.
    try:
        values[proper] = elementwise(in_lowest_terms, values[proper], bottoms[proper])
    finally:
        if collecting:
            gc.enable()
    return values


def row_multiples(matrix: Array) -> Array:
    """Return the least common multiple of each row of positive integers, without overflow."""
    common = np.ones(len(matrix), np.int64)
    for column in matrix.T:
        common = narrowed(multiply_integers(common // np.gcd(common, column), column))
    return common


def over_row_denominators(matrix: Array) -> tuple[Array, Array]:
    """Write each row of an exact matrix as integers over its own denominator."""
    tops, bottoms = parts(matrix)
    common = row_multiples(bottoms)
    return multiply_integers(tops, common[:, None] // bottoms), common


def over_common_denominator(values: Array) -> tuple[Array, int]:
    """Write an exact array as integers over one denominator."""
    if all_whole(values):
        return values, 1
    denominator = math.lcm(*{value.denominator for value in values.flat})
    return narrowed(elementwise(lambda x: x.numerator * (denominator // x.denominator), values)), denominator


def integer_product(matrix: Any, vector: Sequence[int]) -> Array:
    """Multiply an exact matrix, dense or sparse, by integers, in words where they cannot overflow."""
    entries = matrix.data if is_sparse(matrix) else matrix
    if entries.dtype != object and max(magnitude(entries), 1) * sum(map(abs, vector)) < 2**62:
        return matrix @ np.array(vector, dtype=np.int64)
    total = np.zeros(matrix.shape[0], dtype=object)
    if is_sparse(matrix):
        cells = matrix.tocoo()
        np.add.at(total, cells.row, cells.data.astype(object) * objects(vector)[cells.col])
        return total
    for j, factor in enumerate(vector):
        if factor:
            total += matrix[:, j].astype(object) * factor
    return total


def exact_product(matrix: Any, vector: Sequence[Exact]) -> Array:
    """Return ``matrix @ vector`` as an object array of exact numbers."""
    numerators, denominator = over_common_denominator(objects(vector))
    if is_sparse(matrix) or all_whole(matrix):
        if denominator == 1:
            return integer_product(matrix, numerators.tolist()).astype(object)
        bottoms = np.ones(matrix.shape[0], np.int64)
    else:
        matrix, bottoms = over_row_denominators(matrix)
    tops = integer_product(matrix, numerators.tolist())
    return ratios(tops, multiply_integers(bottoms, narrowed(objects([denominator]))))


def _short_decimals(floats: Array) -> Array | None:
    """Read floats as decimals of up to 15 digits and 18 places, or return ``None`` if one is not.

    No two such decimals round to one float. So one that rounds to it, as the quotient of two integers
    that floats hold exactly does, is its shortest decimal.
    """
    if not (abs(floats) < 1e15).all():
        return None
    tops, bottoms = np.empty((2, floats.size), np.int64)
    cells, rest = np.arange(floats.size), floats.ravel()
    for places in range(19):
        scaled = np.rint(rest * float(10**places))
        found = (abs(scaled) < 1e15) & (scaled / float(10**places) == rest)
        tops[cells[found]], bottoms[cells[found]] = scaled[found], 10**places
        cells, rest = cells[~found], rest[~found]
        if not len(cells):
            return ratios(tops, bottoms).reshape(floats.shape)
    return None


def _place(name: str, index: tuple[Any, ...], column: Any) -> str:
    parts = [f"{axis} {int(i)}" for axis, i in zip(("row", "column"), index, strict=False)]
    return ", ".join([name, *parts, *([] if column is None else [f"column {column!r}"])])
