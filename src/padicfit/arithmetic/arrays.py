"""Exact arrays: ``int64`` where every value fits, else objects that are ``int`` or ``Fraction``.

Decimals are read as ``Scaled`` integers over one denominator, which are as quick as other integers.
"""

import math
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from operator import attrgetter
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import DTypeLike, NDArray

from padicfit.arithmetic.exact import QUICK_GCD_BITS, Exact, Needed, exact, ratio
from padicfit.errors import CellError
from padicfit.limits import MAX_ROWS, check_limit

Array = NDArray[Any]
Matrix = Any  # An exact array, or a CSR array of int64, for which SciPy declares no types.
Frame = Any  # Those of pandas, polars and Arrow share no type, and nor do their columns.

_MACHINE_TYPE = re.compile(r"int(8|16|32|64)|float|double|category", re.I)  # In the name of a column's type.


@dataclass(frozen=True, eq=False)
class Scaled:
    """The array ``numerators / denominator``. The numerators are integers, unless the denominator is 1.

    >>> Scaled(np.array([49756, 100]), 100).exact()
    array([Fraction(12439, 25), 1], dtype=object)
    """

    numerators: Array
    denominator: int = 1

    @property
    def shape(self) -> tuple[int, ...]:
        return self.numerators.shape

    @property
    def ndim(self) -> int:
        return self.numerators.ndim

    def __len__(self) -> int:
        return len(self.numerators)

    def __getitem__(self, index: Any) -> "Scaled":
        return Scaled(self.numerators[index], self.denominator)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.asarray(self.exact(), dtype)

    def exact(self) -> Array:
        """Return the values as an exact array."""
        if self.denominator == 1:
            return self.numerators
        return narrowed(ratios(self.numerators, _scalar(self.denominator)))

    def reduced(self) -> "Scaled":
        """Return the same values over the least denominator, so that 1.50 and 1.5 are alike."""
        common = self.denominator
        for numerators in (self.numerators[:100], self.numerators):
            if common > 1:
                common = math.gcd(common, int(np.gcd.reduce(numerators, axis=None)))
        if common == 1:
            return self
        return Scaled(narrowed(self.numerators // _scalar(common)), self.denominator // common)

    def product(self, vector: Sequence[Exact], constant: Exact = 0) -> "Scaled":
        """Return ``self @ vector + constant``."""
        table = np.column_stack([self.numerators, np.ones(len(self), np.int64)])
        vector = [*vector, constant * self.denominator]
        if not all_whole(table):
            return Scaled(exact_product(table, vector))
        factors, denominator = over_common_denominator(objects(vector))
        return Scaled(integer_product(table, list(map(int, factors))), denominator * self.denominator)


def is_sparse(values: object) -> bool:
    """Tell a SciPy sparse matrix, without importing SciPy."""
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(values)


def is_frame(values: object) -> TypeGuard[Frame]:
    """Tell a pandas or polars data frame, or an Arrow table."""
    if hasattr(type(values), "collect_schema") and hasattr(values, "collect"):
        raise TypeError("a lazy frame holds no rows yet; call .collect() on it first")
    return hasattr(values, "columns") and (hasattr(values, "dtypes") or hasattr(values, "column_names"))


def column_names(frame: Frame) -> list[str]:
    """Return the names of a frame's columns."""
    return list(frame.columns if hasattr(frame, "dtypes") else frame.column_names)


def select(frame: Frame, names: Sequence[str]) -> Frame:
    """Return a frame of the named columns, in this order."""
    return frame[list(names)] if hasattr(frame, "dtypes") else frame.select(list(names))


def frame_columns(frame: Frame) -> list[Frame]:
    """Split a frame into its columns, so that none is cast to another's type."""
    if hasattr(frame, "iloc"):
        return [frame.iloc[:, j] for j in range(frame.shape[1])]
    return frame.get_columns() if hasattr(frame, "dtypes") else frame.columns


def unrounded(values: object) -> Array:
    """Make an array of anything array-like. Integers never become floats, and floats keep their width."""
    if isinstance(values, np.ma.MaskedArray) and values.mask.any():
        return np.array(values.tolist(), dtype=object)
    if listed := getattr(values, "to_list", getattr(values, "to_pylist", None)):  # A column of a frame.
        kind = str(getattr(values, "dtype", getattr(values, "type", "")))
        if _MACHINE_TYPE.search(kind) and not kind.startswith("dictionary"):  # NumPy would fill its gaps.
            array = np.asarray(values)
            if array.dtype.kind in "iuf" and not np.isnan(array).any():  # A gap turns integers into floats.
                return array
        return objects(listed())
    if hasattr(values, "__array__"):
        return np.asarray(values)
    if isinstance(values, list | tuple) and any(
        hasattr(kind, "__array__") and hasattr(kind, "__len__") and not issubclass(kind, str)
        for kind in set(map(type, values))
    ):
        values = [list(row) if row.ndim else row[()] for row in map(unrounded, values)]
    return np.array(values, dtype=object)


def exact_array(
    values: object, name: str = "x", column: str | int | None = None, needed: Needed | None = None
) -> Array:
    """Convert a scalar, list, array, series or frame. An error names the cell.

    >>> exact_array([2**63 + 1, "1/2"])
    array([9223372036854775809, Fraction(1, 2)], dtype=object)
    """
    return scaled_array(values, name, column, needed).exact()


def scaled_array(
    values: object, name: str = "x", column: str | int | None = None, needed: Needed | None = None
) -> Scaled:
    """Convert what ``exact_array`` does, without making a ``Fraction`` of each float or ``Decimal``."""
    if isinstance(values, Scaled):
        return values
    if is_frame(values):
        labelled = zip(frame_columns(values), column_names(values), strict=True)
        columns = [scaled_array(part, name, label, needed) for part, label in labelled]
        return side_by_side(columns) if columns else Scaled(np.empty(values.shape, np.int64))
    if _holds_decimals(values):
        import pyarrow as pa

        with suppress(ValueError, TypeError, OverflowError):
            arrow = values.to_arrow() if hasattr(values, "to_arrow") else values
            return of_arrow_decimals(pa.table([arrow], ["x"])[0].combine_chunks())
    array = unrounded(values)
    check_limit(f"the number of rows in {name}", len(array) if array.ndim else 1, MAX_ROWS)
    kind = array.dtype.kind
    if kind in "ib" or (kind == "u" and array.max(initial=0) < 2**63):
        return Scaled(array.astype(np.int64, copy=False))
    if kind == "O" and all_whole(array):
        return Scaled(narrowed(array))
    if (decimals := _short_decimals(array)) is not None:
        return decimals
    cells: list[Exact] = []
    try:
        for cell in array.flat:
            cells.append(exact(cell, needed))
    except (TypeError, ValueError) as error:
        is_row = isinstance(cell, list | tuple | np.ndarray)
        problem = "the rows must all have the same length" if is_row else str(error)
        placed = error_at(name, np.unravel_index(len(cells), array.shape), problem, column)
        raise TypeError(str(placed)) if isinstance(error, TypeError) and not is_row else placed from None
    return Scaled(narrowed(objects(cells).reshape(array.shape)))


def exact_sparse(X: Matrix) -> Matrix:
    """Return a sparse matrix as a CSR array of ``int64``. Entries for one cell are added, exactly."""
    from scipy.sparse import csr_array

    cells = X.tocoo()
    try:
        data = exact_array(cells.data, "the stored values of X")
    except ValueError as error:
        raise ValueError(f"sparse X must hold 64-bit integers; {error}") from None
    rows, columns = cells.row, cells.col
    if data.dtype == object or magnitude(data) * len(data) >= 2**63:
        (rows, columns), cell = np.unique([rows, columns], axis=1, return_inverse=True)
        totals = np.zeros(len(rows), object)
        np.add.at(totals, cell.ravel(), data.astype(object))
        if (data := exact_array(totals)).dtype == object:
            k = next(k for k, x in enumerate(data) if type(x) is not int or not -(2**63) <= x < 2**63)
            problem = "sparse X must hold 64-bit integers; scale the column or pass a dense array"
            raise error_at("X", (rows[k], columns[k]), problem)
    return csr_array((data, (rows, columns)), shape=X.shape)


def of_arrow_decimals(column: Frame) -> Scaled:
    """Take the digits of an Arrow array of decimals. A gap, or one past 64 bits, is a ``ValueError``."""
    import pyarrow as pa

    if not pa.types.is_decimal(column.type) or column.null_count:
        raise ValueError("not a column of decimals")
    places = max(column.type.scale, 0)
    digits = column.cast(pa.decimal128(38, places)).view(pa.decimal128(38, 0))
    return Scaled(np.from_dlpack(digits.cast(pa.int64())).copy(), 10**places)


def _holds_decimals(values: Frame) -> bool:
    """Tell a column whose type is decimal, or whose first value is a ``Decimal``."""
    kind = str(getattr(values, "dtype", getattr(values, "type", "")))
    if kind == "object" and values.ndim == 1:
        return isinstance(next(iter(values), None), Decimal)
    return kind.lower().startswith("decimal")


def _short_decimals(array: Array) -> Scaled | None:
    """Write floats as integers over a power of ten, if none then has more digits than its type keeps.

    No two such decimals round to one float. So one that rounds to it, as the quotient of two integers
    that floats hold exactly does, is its shortest decimal.
    """
    if array.dtype == object and all(type(cell) in (float, np.float64) for cell in array.flat):
        array = array.astype(float)
    if array.dtype not in (np.float32, np.float64) or not array.ndim:
        return None
    limit, largest = 10 ** np.finfo(array.dtype).precision, float(abs(array).max(initial=0))
    sample = array.flat[:100]
    for scale in (10**places for places in range(19) if largest * 10**places < limit - 0.5):
        for floats in (sample, array):
            tops = np.rint(floats * np.float64(scale))
            if (wrong := (tops / scale).astype(array.dtype, copy=False) != floats).any():
                sample = floats[wrong][:100]
                break
        else:
            return Scaled(tops.astype(np.int64), scale)
    return None


def objects(values: Sequence[object]) -> Array:
    """Return a one-dimensional object array of these values."""
    return np.fromiter(values, dtype=object, count=len(values))


def elementwise(function: Callable[..., object], *arrays: object) -> Array:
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


def multiply_integers(a: Array, b: Array | int) -> Array:
    """Multiply arrays of integers cell by cell, in words where they cannot overflow."""
    b = _scalar(b) if isinstance(b, int) else b
    in_words = object not in (a.dtype, b.dtype) and magnitude(a) * magnitude(b) < 2**63
    return a * b if in_words else a.astype(object) * b.astype(object)


def parts(values: Array) -> tuple[Array, Array]:
    """Return the numerators and the denominators of an exact array, on which arithmetic is far faster."""
    if all_whole(values):
        return narrowed(values), np.ones(values.shape, np.int64)
    tops, bottoms = (elementwise(attrgetter(part), values) for part in ("numerator", "denominator"))
    return narrowed(tops), narrowed(bottoms)


def ratios(tops: Array, bottoms: Array) -> Array:
    """Divide integers by positive integers that broadcast to their shape, giving an object array."""
    bottoms = np.broadcast_to(bottoms, tops.shape)
    if magnitude(bottoms).bit_length() > QUICK_GCD_BITS:
        return elementwise(ratio, tops, bottoms)
    values, proper = np.asarray(tops // bottoms, dtype=object), tops % bottoms != 0
    values[proper] = elementwise(Fraction, tops[proper], bottoms[proper])
    return values


def over_row_denominators(matrix: Array, bottoms: Array | None = None) -> tuple[Array, Array]:
    """Write each row of an exact matrix, or of integers over ``bottoms``, over one denominator of its own."""
    tops, bottoms = parts(matrix) if bottoms is None else (matrix, bottoms)
    common = np.ones(len(tops), np.int64)
    for column in bottoms.T:
        common = narrowed(multiply_integers(common // np.gcd(common, column), column))
    return multiply_integers(tops, common[:, None] // bottoms), common


def over_common_denominator(values: Array) -> tuple[Array, int]:
    """Write an exact array as integers over one denominator."""
    if all_whole(values):
        return values, 1
    denominator = math.lcm(*{value.denominator for value in values.flat})
    return narrowed(elementwise(lambda x: x.numerator * (denominator // x.denominator), values)), denominator


def over_one_denominator(arrays: Sequence[Scaled]) -> tuple[list[Array], int]:
    """Return the numerators of several arrays over the denominator that they share, and that denominator."""
    common = math.lcm(*(array.denominator for array in arrays))
    if common == 1 or not all(all_whole(array.numerators) for array in arrays):
        return [array.exact() for array in arrays], 1
    return [multiply_integers(a.numerators, common // a.denominator) for a in arrays], common


def side_by_side(columns: Sequence[Scaled]) -> Scaled:
    """Join columns into a matrix."""
    numerators, denominator = over_one_denominator(columns)
    return Scaled(np.stack(numerators).T, denominator)


def integer_product(matrix: Matrix, vector: Sequence[int]) -> Array:
    """Multiply an exact matrix, dense or sparse, by integers, in words where they cannot overflow."""
    entries = matrix.data if is_sparse(matrix) else matrix
    if entries.dtype != object and max(magnitude(entries), 1) * sum(map(abs, vector)) < 2**62:
        return matrix @ np.array(vector, dtype=np.int64)
    total = np.zeros(matrix.shape[0], dtype=object)
    if is_sparse(matrix):
        cells = matrix.tocoo()
        np.add.at(total, cells.row, cells.data.astype(object) * objects(vector)[cells.col])
        return total
    return sum((matrix[:, j].astype(object) * factor for j, factor in enumerate(vector) if factor), total)


def exact_product(matrix: Matrix, vector: Sequence[Exact]) -> Array:
    """Return ``matrix @ vector`` as an object array of exact numbers."""
    numerators, denominator = over_common_denominator(objects(vector))
    bottoms = _scalar(denominator)
    if not (is_sparse(matrix) or all_whole(matrix)):
        matrix, common = over_row_denominators(matrix)
        bottoms = multiply_integers(common, bottoms)
    tops = integer_product(matrix, numerators.tolist())
    return tops.astype(object) if magnitude(bottoms) == 1 else ratios(tops, bottoms)


def error_at(
    name: str, index: Sequence[int | np.integer], problem: str, column: str | int | None = None
) -> ValueError:
    """Return the error for one value of an argument. The index of a scalar is empty."""
    if not index:
        return ValueError(f"{name}: {problem}")
    return CellError(name, int(index[0]), problem, int(index[1]) if len(index) > 1 else column)


def _scalar(integer: int) -> Array:
    return narrowed(objects([integer])).reshape(())
