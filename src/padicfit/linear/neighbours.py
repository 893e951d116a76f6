"""A linear fit for each query, to its p-adically nearest training rows."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import whole_option
from padicfit.base.inputs import check_weights, exact_target, training_matrix
from padicfit.base.number_fit import NumberPredictor
from padicfit.base.options import NumberOptions, option_values
from padicfit.io.serialiser import State
from padicfit.limits import MAX_ROWS
from padicfit.linear.fit import LinearFit, LinearOptions
from padicfit.trees.nearest import NearestRows


@dataclass(eq=False, repr=False, kw_only=True)
class NeighboursOptions(NumberOptions):
    """See ``NeighboursRegression``."""

    kind = "neighbours"
    n_neighbors: int = 20
    fit_intercept: bool = True
    loss: str = "sum"
    integral: bool = False
    time_limit: float | None = 60

    def check(self) -> None:
        _local_options(self)
        self.n_neighbors = whole_option("n_neighbors", self.n_neighbors, 1, MAX_ROWS)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NeighboursFit(NumberPredictor):
    """The training rows. The fitting is done when a query shows which of them count."""

    options: NeighboursOptions
    inputs_: Array
    targets_: Array
    weights_: Array | None

    @classmethod
    def train(cls, options: NeighboursOptions, X: object, y: object, sample_weight: object = None) -> Self:
        X, features = training_matrix(X)
        y = exact_target(y, len(X)).copy()
        weights = check_weights(sample_weight, len(X))
        return cls(options=options, features=features, inputs_=X.copy(), targets_=y, weights_=weights)

    @cached_property
    def rows_(self) -> Array:
        return np.arange(len(self.inputs_)) if self.weights_ is None else np.flatnonzero(self.weights_)

    @cached_property
    def _nearest(self) -> NearestRows:
        return NearestRows(self.inputs_[self.rows_].tolist(), self.options.p)

    def predict(self, X: object) -> Array:
        """Return exact predictions, as an object array."""
        X = self.features.matrix(X)
        return np.concatenate([fit.predict(x[None]) for x, fit in zip(X, self.local_models(X), strict=True)])

    def neighbours(self, X: object) -> Array:
        """Find the training rows nearest to each query, which is a row of X.

        Returns
        -------
        int array of shape (n_queries, n_neighbors)
            The positions of the rows, nearest first.

        Examples
        --------
        >>> from padicfit import NeighboursRegression
        >>> NeighboursRegression(n_neighbors=2).fit([[0], [1], [2], [3]], [0, 1, 2, 3]).neighbours([[7]])
        array([[3, 1]])
        """
        count = self.options.n_neighbors
        return self.rows_[[self._nearest.find(point, count) for point in self.features.matrix(X).tolist()]]

    def local_models(self, X: object) -> list[LinearFit]:
        """Fit the affine model behind the prediction for each row of X.

        Returns
        -------
        list of n_queries fits
            Each has ``equation()``, ``predict`` and the attributes of a ``PadicLinearRegression``.

        Examples
        --------
        >>> from padicfit import NeighboursRegression
        >>> model = NeighboursRegression(n_neighbors=2).fit([[0], [1], [2], [3]], [0, 4, 1, 10])
        >>> model.local_models([[7]])[0].equation()
        'y = 3*x0 + 1'
        """
        options = _local_options(self.options)

        @cache
        def fit_to(*neighbours: int) -> LinearFit:
            rows = list(neighbours)
            weights = None if self.weights_ is None else self.weights_[rows]
            fit = LinearFit.train(options, self.inputs_[rows], self.targets_[rows], weights)
            fit.announce()
            return fit.named(self.features.names)

        return [fit_to(*rows) for rows in np.sort(self.neighbours(X)).tolist()]

    def state(self) -> State:
        return {"inputs": self.inputs_, "targets": self.targets_, "weights": self.weights_}

    @classmethod
    def from_state(cls, state: State, options: NeighboursOptions, **common: Any) -> Self:
        X = common["features"].matrix(state["inputs"])
        return replace(cls.train(options, X, state["targets"], state["weights"]), **common)


def _local_options(options: NeighboursOptions) -> LinearOptions:
    values = option_values(options)
    del values["n_neighbors"]
    return LinearOptions(**values).checked()
