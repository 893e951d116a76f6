"""X, y and weights as a model needs them: exact, of the right shape, with columns matched by name."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

import numpy as np

from padicfit.arithmetic import arrays
from padicfit.arithmetic.arrays import Array, Scaled, exact_array, is_sparse, scaled_array
from padicfit.arithmetic.exact import Exact, Needed, digits_needed, exact_option, number_text
from padicfit.arithmetic.valuation import check_integral, residues
from padicfit.errors import CellError, warn
from padicfit.io.arrow import joined
from padicfit.io.table import Key, Table
from padicfit.limits import MAX_COLUMNS, MAX_ROWS, MAX_SPARSE_COLUMNS, check_limit


@dataclass(frozen=True)
class Features:
    """The input columns of a fit. A model of words has no fixed count."""

    count: int | None
    given_names: tuple[str, ...] | None = None

    @classmethod
    def of(cls, X: object, shape: tuple[int, ...]) -> Self:
        """Describe the training inputs X, which have this shape once they are read."""
        _check_shape(shape, MAX_SPARSE_COLUMNS if is_sparse(X) else MAX_COLUMNS)
        return cls(shape[1], column_names(X))

    @property
    def names(self) -> list[str]:
        """The columns' names, or x0, x1, ... if they had none."""
        return list(self.given_names or (f"x{j}" for j in range(self.count or 0)))

    def taxonomies(self, given: object) -> list[object]:
        """Return ``x_taxonomy`` for each column, from one for all, a list, or a dict by name."""
        names = self.names
        if isinstance(given, dict):
            if strange := [key for key in given if key not in names]:
                raise ValueError(f"x_taxonomy names {strange}, but the columns of X are {names}")
            return [given.get(key) for key in names]
        if not isinstance(given, list | tuple):
            return [given] * len(names)
        if len(given) != len(names):
            raise ValueError(f"x_taxonomy lists {len(given)} taxonomies, but X has {len(names)} columns")
        return list(given)

    def select(self, X: object) -> object:
        """Pick a frame's columns by the names that were fitted. ``Fit.inputs`` has picked a table's."""
        names = column_names(X)
        if self.given_names is None or names is None or isinstance(X, Table):
            return X
        if missing := [name for name in self.given_names if name not in names]:
            raise ValueError(f"X lacks the columns {missing}, which the model was fitted on")
        return arrays.select(X, self.names)

    def check(self, shape: tuple[int, ...]) -> None:
        """Insist on the number of columns that was fitted."""
        _check_shape(shape, MAX_SPARSE_COLUMNS)
        if shape[1] != self.count:
            raise ValueError(
                f"X has {shape[1]} features, but padicfit is expecting {self.count} features as input"
            )

    def matrix(self, X: object) -> Array:
        """Return new inputs as an exact matrix."""
        matrix = scaled_matrix(self.select(X))
        self.check(matrix.shape)
        return matrix.exact()


def training_matrix(X: object) -> tuple[Array, Features]:
    """Return the training inputs as an exact matrix, with their columns."""
    matrix = scaled_matrix(X)
    return matrix.exact(), Features.of(X, matrix.shape)


def scaled_matrix(X: object, needed: Needed | None = None, *, sparse: bool = False) -> Scaled:
    """Return inputs over one denominator. Where ``sparse`` allows it, the numerators may be a CSR array."""
    if is_sparse(X) and not sparse:
        raise TypeError("this model does not take sparse input; pass X.toarray()")
    if isinstance(X, Table):
        X = X.scaled(positions(X), needed)
    matrix = Scaled(arrays.exact_sparse(X)) if is_sparse(X) else scaled_array(X, "X", needed=needed)
    _check_shape(matrix.shape)
    return matrix


def column_names(X: object) -> tuple[str, ...] | None:
    """Return the names of a frame's columns, if all are text."""
    if isinstance(X, Table):
        return tuple(X.names)
    names = tuple(arrays.column_names(X)) if arrays.is_frame(X) else ()
    if not names or not all(isinstance(name, str) for name in names):
        return None
    if len(set(names)) < len(names):
        raise ValueError(f"X has two columns named {max(names, key=names.count)!r}")
    return names


def exact_target(y: object, rows: int) -> Array:
    """Return y as an exact vector."""
    return scaled_target(y, rows).exact()


def scaled_target(y: object, rows: int, needed: Needed | None = None, *, several: bool = False) -> Scaled:
    """Return y over one denominator: a vector, or a matrix too where ``several`` targets are allowed."""
    if y is None:
        raise ValueError("the model requires y to be passed, but the target y is None")
    if isinstance(y, Table):
        y = y.scaled(positions(y) if len(y.names) > 1 else 0, needed)
    target = scaled_array(y, "y", needed=needed)
    if target.ndim == 2 and target.shape[1] == 1 and not several:
        warn("A column-vector y was passed when a 1d array was expected.", "DataConversionWarning")
        target = target[:, 0]
    if target.shape[:1] != (rows,) or target.ndim > 1 + several or 0 in target.shape:
        raise ValueError(f"y must have one value for each of the {rows} rows, got shape {target.shape}")
    return target


def reduced(values: Array, options: object, name: str) -> Array:
    """Reduce values modulo ``p**precision``, if a model's options have a precision."""
    needed = digits_needed(options)
    if needed is None or needed.precision is None:
        return values
    check_integral(values, needed.p, name, "precision")
    return residues(values, needed.p**needed.precision)


def check_weights(sample_weight: object, rows: int) -> Array | None:
    """Return exact weights, none negative and not all zero."""
    if sample_weight is None:
        return None
    try:
        weights = exact_array(sample_weight, "sample_weight")
    except ValueError:
        weights = exact_array(arrays.elementwise(_printed, arrays.unrounded(sample_weight)), "sample_weight")
    if weights.shape not in ((), (rows,)):
        raise ValueError(f"sample_weight must have shape ({rows},), got {weights.shape}")
    weights = np.broadcast_to(weights, rows).copy()
    row = int(weights.argmin())
    if weights[row] < 0:
        raise CellError("sample_weight", row, f"{number_text(weights[row])} is negative")
    if not weights.any():
        raise ValueError("sample_weight must have at least one weight above zero")
    return weights


def check_alpha(alpha: object) -> Exact:
    """Return the weight of a penalty as an exact number."""
    if (value := exact_option("alpha", _printed(alpha))) < 0:
        raise ValueError(f"alpha must not be negative, got {alpha!r}")
    return value


def check_flag(name: str, value: object) -> bool:
    """Return an option that must be true or false."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, got {value!r}")
    return bool(value)


@contextmanager
def naming_cells(table: Table, **arguments: Sequence[Key]) -> Iterator[None]:
    """Reword a ``CellError`` so that it names the cell in the file.

    Each keyword is one of the model's arguments, with the table's columns that it was made from. Without
    keywords, the whole table is X or y.
    """
    arguments = arguments or dict.fromkeys("Xy", positions(table))
    try:
        yield
    except CellError as error:
        if error.argument not in arguments:
            raise
        column = error.column or 0
        columns: dict[Key, Key] = dict(enumerate(arguments[error.argument]))
        place = column if isinstance(column, str) and table.has(column) else columns.get(column)
        raise ValueError(f"{table.place(error.row, place)}: {error.problem}") from None


def positions(table: Table) -> list[Key]:
    """Return the position of every column."""
    return list(range(len(table.names)))


def blank_rows(table: Table, columns: Sequence[Key] = (), *, every: bool = False) -> Array:
    """Mask the rows with a blank in any of some columns, or in ``every`` one. The default is all columns."""
    blanks = [table.blanks(column) for column in columns or positions(table)]
    return np.all(blanks, axis=0) if every else np.any(blanks, axis=0)


def has_decimals(table: Table) -> bool:
    """Tell whether any cell of a table of numbers is written with a decimal mark."""
    return any(mark in joined(column.cells) for column in table.columns for mark in (b".", b","))


def _printed(weight: object) -> object:
    """Take a float as the decimal that it prints as. A weight's low digits decide nothing p-adic."""
    return Decimal(str(weight)) if isinstance(weight, float | np.floating) else weight


def _check_shape(shape: tuple[int, ...], most_columns: int = MAX_COLUMNS) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"X must have rows and columns, got shape {shape}. "
            "Reshape your data: one feature is [[x] for x in values]"
        )
    for size, unit in zip(shape, ("sample", "feature"), strict=True):
        if size == 0:
            raise ValueError(f"X has 0 {unit}(s) (shape={shape}) while a minimum of 1 is required.")
    check_limit("the number of rows", shape[0], MAX_ROWS)
    check_limit("the number of columns", shape[1], most_columns)
