"""The mixins that make a model a scikit-learn estimator."""

from fractions import Fraction
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning, DataConversionWarning, NotFittedError
from sklearn.utils import Tags

from padicfit.arithmetic.arrays import elementwise
from padicfit.arithmetic.display import LONG, approximate_text
from padicfit.arithmetic.exact import number_text
from padicfit.base.inputs import Model


class Estimator(Model, BaseEstimator):
    """List this after the model's own class: ``class Public(SomeModel, Estimator)``."""

    _not_fitted_error = NotFittedError
    _unproven_warning = ConvergenceWarning
    _conversion_warning = DataConversionWarning

    def _get_fitted_attr_html(self, doc_link: str = "") -> Any:
        """Round exact values in a notebook's summary, where Python would refuse to print the longest."""
        attributes = super()._get_fitted_attr_html(doc_link)
        for shown in attributes.values():
            is_array = isinstance(value := shown["value"], np.ndarray) and value.dtype == object
            shown["value"] = elementwise(_printable, value) if is_array else _printable(value)
        return attributes


class Regressor(RegressorMixin, Estimator):
    """An estimator of numbers, which scores by p-adic loss and not by R²."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        tags.input_tags.sparse = self.accepts_sparse
        return tags


def _printable(value: Any) -> Any:
    is_long = type(value) in (int, Fraction) and len(number_text(value)) > LONG
    return f"about {approximate_text(value)}" if is_long else value
