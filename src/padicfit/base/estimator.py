"""The thin wrappers that make a model a scikit-learn estimator.

An estimator lists its model's options first: ``class Public(SomeOptions, Regressor)``.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, Never, ParamSpec, Self, TypeVar

from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from padicfit.arithmetic.arrays import Array
from padicfit.base.coefficients import CoefficientFit
from padicfit.base.equation import latex
from padicfit.base.glossary import expanded
from padicfit.base.options import Options, fit_model
from padicfit.base.scoring import as_score, mean_cost, residual_valuations

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def forwarded(
    method: Callable[Concatenate[Never, Arguments], Result],
) -> Callable[Concatenate["Estimator", Arguments], Result]:
    """Make a method of a fit into one of its estimator, with the same signature and docstring."""

    @wraps(method)
    def call(self: "Estimator", /, *args: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        return getattr(self._fitted(), method.__name__)(*args, **keywords)

    return call


class Estimator(Options, BaseEstimator):
    """Holds a frozen fit as ``fit_``, and shows its fitted attributes."""

    def __init_subclass__(cls, **keywords: object) -> None:
        super().__init_subclass__(**keywords)
        cls.__doc__ = cls.__doc__ and expanded(cls.__doc__)

    def _fit(self, *data: object) -> Self:
        for name in list(filter(_is_fitted_name, vars(self))):
            delattr(self, name)  # A failed fit must not leave the last one in its place.
        self.fit_ = fit_model(self, *data)
        self.fit_.announce()
        return self

    def _fitted(self) -> Any:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")
        return self.fit_

    def __sklearn_is_fitted__(self) -> bool:
        return "fit_" in vars(self)

    def __getattr__(self, name: str) -> Any:
        if _is_fitted_name(name) and "fit_" in vars(self) and hasattr(self.fit_, name):
            return getattr(self.fit_, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __dir__(self) -> list[str]:
        """List the fitted attributes too, without computing any.

        A notebook prints every attribute that is listed, and Python prints no integer of over 4,300 digits.
        So a stored value that long is left out, and so are the computed ones if the loss is that long.
        """
        stored = vars(self.fit_) if self.__sklearn_is_fitted__() else {}
        names = filter(_is_fitted_name, dir(vars(self).get("fit_")))
        return [*super().__dir__(), *(x for x in names if _prints(stored.get(x, stored.get("certificate"))))]


class TakesLabels(Estimator):
    """Tells scikit-learn that X may be one column of text."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.categorical = tags.input_tags.one_d_array = True
        return tags


class Regressor(RegressorMixin, Estimator):
    """An estimator of exact numbers, which scores by p-adic loss and not by R²."""

    def fit(self, X: object, y: object, sample_weight: object = None) -> Self:
        """Fit the model. After Ctrl-C, a search keeps the best model that it has found.

        Parameters
        ----------
        X : array-like or frame of shape (n_samples, n_features)
            Integers, fractions, decimals or numerals such as ``"-7/2"``, of any size; or labels, for a
            ``TaxonomyRegressor``.
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), optional
            None may be negative. A row of weight 0 is ignored.

        Examples
        --------
        >>> from padicfit import PadicLinearRegression
        >>> PadicLinearRegression(p=3).fit([[0], [1], [2]], [1, 3, 5]).coef_
        array([2], dtype=object)
        """
        return self._fit(X, y, sample_weight)

    def predict(self, X: object) -> Array:
        """Predict exactly, for an X as in ``fit``. A frame's columns are matched by name.

        Returns
        -------
        object array of shape (n_samples,)
            Each value is an ``int``, a ``Fraction`` or a label. Several targets give a column each.

        Examples
        --------
        >>> from padicfit import PadicLinearRegression
        >>> PadicLinearRegression(p=3).fit([[0], [2]], [0, 1]).predict([[5]])
        array([Fraction(5, 2)], dtype=object)
        """
        return self._fitted().predict(X)

    def score(self, X: object, y: object, sample_weight: object = None) -> float:
        """Score the predictions by p-adic loss. The arguments are as in ``fit``.

        Returns
        -------
        float
            Minus the mean loss, so that 0 is perfect and greater is better.

        Examples
        --------
        >>> from padicfit import PadicLinearRegression
        >>> PadicLinearRegression(p=2).fit([[0], [1]], [0, 1]).score([[2], [3]], [2, 7])
        -0.125
        """
        fit = self._fitted()
        levels = residual_valuations(fit.options, fit.predict(X), y)
        return as_score(mean_cost(fit.options, levels, sample_weight))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        tags.input_tags.sparse = self.takes_sparse
        tags.target_tags.multi_output = self.several_targets
        return tags


class CoefficientRegressor(Regressor):
    """An estimator whose model is a sum of terms."""

    equation = forwarded(CoefficientFit.equation)
    to_sympy = forwarded(CoefficientFit.to_sympy)
    term_names = forwarded(CoefficientFit.term_names)
    optima = forwarded(CoefficientFit.optima)

    # Jupyter's display protocol. HTML would hide the formula, so only a model that is not fitted has any.
    def _repr_mimebundle_(self, **options: object) -> dict[str, str]:
        if formula := self._repr_latex_():
            return {"text/plain": repr(self), "text/latex": formula}
        return super()._repr_mimebundle_(**options)

    def _repr_latex_(self) -> str | None:
        return latex(self.fit_) if self.__sklearn_is_fitted__() else None

    def _repr_html_(self) -> str | None:
        return self._repr_mimebundle_().get("text/html")


def _is_fitted_name(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _prints(value: object) -> bool:
    try:
        return bool(repr(value))
    except ValueError:
        return False
