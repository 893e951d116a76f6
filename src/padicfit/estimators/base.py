"""The mixins that make a model a scikit-learn estimator."""

from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning, DataConversionWarning, NotFittedError
from sklearn.utils import Tags

from padicfit.models.base import Model


class Estimator(Model, BaseEstimator):
    """List this after the model's own class: ``class Public(SomeModel, Estimator)``."""

    _not_fitted_error = NotFittedError
    _unproven_warning = ConvergenceWarning
    _conversion_warning = DataConversionWarning


class Regressor(RegressorMixin, Estimator):
    """An estimator of numbers, which scores by p-adic loss and not by R²."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        tags.input_tags.sparse = self.accepts_sparse
        return tags
