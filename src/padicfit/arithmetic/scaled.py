"""Numbers over one denominator, so that a column of decimals is as quick as a column of integers."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from padicfit.arithmetic.arrays import (
    Array,
    all_whole,
    column_names,
    exact_array,
    exact_product,
    frame_columns,
    integer_product,
    is_frame,
    multiply_integers,
    narrowed,
    objects,
    over_common_denominator,
    ratios,
    short_decimals,
    unrounded,
)
from padicfit.arithmetic.exact import Exact
from padicfit.arithmetic.expansions import Needed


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

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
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


def scaled_array(
    values: Any, name: str = "x", column: str | int | None = None, needed: Needed | None = None
) -> Scaled:
    """Convert what ``exact_array`` does, without making a ``Fraction`` of each float or ``Decimal``."""
    if isinstance(values, Scaled):
        return values
    if is_frame(values) and (labels := column_names(values)):
        parts = zip(frame_columns(values), labels, strict=True)
        return side_by_side([scaled_array(part, name, label, needed) for part, label in parts])
    if _holds_decimals(values):
        import pyarrow as pa

        with suppress(ValueError, TypeError, OverflowError):
            arrow = values.to_arrow() if hasattr(values, "to_arrow") else values
            return of_arrow_decimals(pa.table([arrow], ["x"])[0].combine_chunks())
    decimals = short_decimals(array := unrounded(values))
    return Scaled(*decimals) if decimals else Scaled(exact_array(array, name, column, needed))


def over_one_denominator(arrays: Sequence[Scaled]) -> tuple[list[Array], int]:
    """Return the numerators of several arrays over the denominator that they share, and that denominator."""
    common = math.lcm(*(array.denominator for array in arrays))
    if common == 1 or not all(all_whole(array.numerators) for array in arrays):
        return [array.exact() for array in arrays], 1
    factors = [_scalar(common // array.denominator) for array in arrays]
    return [
        a.numerators if k == 1 else multiply_integers(a.numerators, k)
        for a, k in zip(arrays, factors, strict=True)
    ], common


def side_by_side(columns: Sequence[Scaled]) -> Scaled:
    """Join columns into a matrix."""
    numerators, denominator = over_one_denominator(columns)
    return Scaled(np.stack(numerators).T, denominator)


def of_arrow_decimals(column: Any) -> Scaled:
    """Take the digits of an Arrow array of decimals. A gap, or one past 64 bits, is a ``ValueError``."""
    import pyarrow as pa

    if not pa.types.is_decimal(column.type) or column.null_count:
        raise ValueError("not a column of decimals")
    places = max(column.type.scale, 0)
    digits = column.cast(pa.decimal128(38, places)).view(pa.decimal128(38, 0))
    return Scaled(np.from_dlpack(digits.cast(pa.int64())).copy(), 10**places)


def _holds_decimals(values: Any) -> bool:
    """Tell a column whose type is decimal, or whose first value is a ``Decimal``."""
    kind = str(getattr(values, "dtype", getattr(values, "type", "")))
    if kind == "object" and values.ndim == 1:
        return isinstance(next(iter(values), None), Decimal)
    return kind.lower().startswith("decimal")


def _scalar(integer: int) -> Array:
    return narrowed(objects([integer])).reshape(())
