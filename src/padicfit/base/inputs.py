"""What every model shares: parameters, feature names, input checks and a saved state."""

import inspect
import warnings
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from padicfit.arithmetic.arrays import Array, exact_array, is_frame, is_sparse, objects
from padicfit.arithmetic.exact import number_text
from padicfit.limits import MAX_COLUMNS, MAX_ROWS, check_limit


class Model:
    """A model without scikit-learn. Its twin in ``padicfit.estimators`` adds that interface."""

    kind: ClassVar[str]  # Names the model in a saved file.
    accepts_sparse: ClassVar[bool] = False
    _not_fitted_error: ClassVar[type[Exception]] = ValueError
    _unproven_warning: ClassVar[type[Warning]] = UserWarning
    _conversion_warning: ClassVar[type[Warning]] = UserWarning

    n_features_in_: int
    feature_names_in_: Array

    def parameters(self) -> dict[str, Any]:
        """Return the arguments of the constructor."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def state(self) -> dict[str, Any]:
        """Return what was fitted, apart from the feature names, as JSON values with numbers as text."""
        raise NotImplementedError

    def restore(self, state: dict[str, Any]) -> None:
        """Take back what ``state`` returned. The parameters and the feature names are already set."""
        raise NotImplementedError

    def feature_names(self) -> list[str]:
        """Return the names of the input columns, or x0, x1, ... if they had none."""
        if hasattr(self, "feature_names_in_"):
            return self.feature_names_in_.tolist()
        return [f"x{j}" for j in range(self.n_features_in_)]

    def name_features(self, names: Sequence[str] | None) -> None:
        """Record the names of the input columns, or that they have none."""
        if names is None:
            vars(self).pop("feature_names_in_", None)
        else:
            self.feature_names_in_ = objects(names)

    def __sklearn_is_fitted__(self) -> bool:
        return any(name.endswith("_") and name not in _INPUT_RECORDS for name in vars(self))

    def check_fitted(self) -> None:
        """Refuse to use a model before it is fitted."""
        if not self.__sklearn_is_fitted__():
            raise self._not_fitted_error(f"this {type(self).__name__} is not fitted yet; call fit first")

    def _by_name(self, X: Any, fitting: bool) -> Any:
        """Record a frame's column names when fitting; afterwards, pick its columns by those names."""
        named = is_frame(X) and all(isinstance(name, str) for name in X.columns)
        names = list(X.columns) if named else None
        if names is not None and len(set(names)) < len(names):
            raise ValueError(f"X has two columns named {max(names, key=names.count)!r}")
        if fitting:
            for name in [name for name in vars(self) if name.endswith("_")]:
                delattr(self, name)  # A failed fit must not leave old coefficients under new names.
            self.name_features(names)
            return X
        self.check_fitted()
        if names is None or not hasattr(self, "feature_names_in_"):
            return X
        if missing := [name for name in self.feature_names_in_ if name not in names]:
            raise ValueError(f"X lacks the columns {missing}, which the model was fitted on")
        return X[self.feature_names()]

    def _check_shape(self, shape: tuple[int, ...], fitting: bool) -> None:
        """Record the number of features when fitting, and insist on it afterwards."""
        if len(shape) != 2:
            raise ValueError(
                f"X must have rows and columns, got shape {shape}. "
                "Reshape your data: one feature is [[x] for x in values]"
            )
        for size, unit in zip(shape, ("sample", "feature"), strict=True):
            if size == 0:
                raise ValueError(f"X has 0 {unit}(s) (shape={shape}) while a minimum of 1 is required.")
        check_limit("the number of rows", shape[0], MAX_ROWS)
        check_limit("the number of columns", shape[1], MAX_COLUMNS)
        if fitting:
            self.n_features_in_ = shape[1]
        elif shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )

    def _features(self, X: Any, fitting: bool = False) -> Any:
        """Return X as an exact matrix."""
        X = self._by_name(X, fitting)
        if not is_sparse(X):
            X = exact_array(X, "X")
        elif not self.accepts_sparse:
            raise TypeError(f"{type(self).__name__} does not take sparse input; pass X.toarray()")
        self._check_shape(X.shape, fitting)
        return _exact_sparse(X) if is_sparse(X) else X

    def _target(self, y: Any, rows: int, several: bool = False) -> Array:
        """Return y as an exact vector, or as a matrix too where ``several`` targets are allowed."""
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        target = exact_array(y, "y")
        if target.ndim == 2 and target.shape[1] == 1 and not several:
            message = "A column-vector y was passed when a 1d array was expected."
            warnings.warn(message, self._conversion_warning, stacklevel=3)
            target = target[:, 0]
        if target.shape[:1] != (rows,) or target.ndim > 1 + several:
            raise ValueError(f"y must have one value for each of the {rows} rows, got shape {target.shape}")
        return target


_INPUT_RECORDS = ("n_features_in_", "feature_names_in_")


def check_weights(sample_weight: Any, rows: int) -> Array | None:
    """Return exact weights, none negative and not all zero."""
    if sample_weight is None:
        return None
    weights = exact_array(sample_weight, "sample_weight")
    if weights.shape not in ((), (rows,)):
        raise ValueError(f"sample_weight must have shape ({rows},), got {weights.shape}")
    weights = np.broadcast_to(weights, rows).copy()
    if len(negative := np.flatnonzero(weights < 0)):
        row = negative[0]
        raise ValueError(f"sample_weight, row {row}: {number_text(weights[row])} is negative")
    if not weights.any():
        raise ValueError("sample_weight must have at least one weight above zero")
    return weights


def _exact_sparse(X: Any) -> Any:
    from scipy.sparse import csr_array

    cells = X.tocoo()
    try:
        data = exact_array(cells.data, "the stored values of X")
    except ValueError as error:
        raise ValueError(f"sparse X must hold 64-bit integers; {error}") from None
    if data.dtype == object:
        k = next(k for k, x in enumerate(data) if type(x) is not int or abs(x) >= 2**63)
        raise ValueError(
            f"X, row {cells.row[k]}, column {cells.col[k]}: sparse X must hold 64-bit integers; "
            "scale the column or pass a dense array"
        )
    return csr_array((data, (cells.row, cells.col)), shape=X.shape)
