"""A linear fit for each query, to its p-adically nearest training rows."""

from typing import Any, Self

import numpy as np

from padicfit.arithmetic.arrays import Array, exact_array
from padicfit.arithmetic.exact import number_text, whole_option
from padicfit.arithmetic.primes import check_base
from padicfit.arithmetic.valuation import difference
from padicfit.base.inputs import Model, check_weights
from padicfit.base.scoring import mean_loss_score
from padicfit.limits import MAX_ROWS
from padicfit.linear.fit import LinearModel
from padicfit.trees.nearest import NearestRows


class NeighboursModel(Model):
    """Predict by the optimal affine model of the nearest rows. See ``NeighboursRegression``."""

    kind = "neighbours"

    def __init__(
        self,
        p: int = 2,
        *,
        n_neighbors: int = 20,
        fit_intercept: bool = True,
        loss: str = "sum",
        base: Any = None,
        integral: bool = False,
        time_limit: float | None = 60,
    ) -> None:
        self.p = p
        self.n_neighbors = n_neighbors
        self.fit_intercept = fit_intercept
        self.loss = loss
        self.base = base
        self.integral = integral
        self.time_limit = time_limit

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Keep the rows. The fitting is done when a query shows which of them count."""
        X = self._features(X, fitting=True)
        self._keep(X.copy(), self._target(y, len(X)).copy(), check_weights(sample_weight, len(X)))
        return self

    def predict(self, X: Any) -> Array:
        """Return exact predictions, as an object array."""
        X = self._features(X)
        values = np.empty(len(X), object)
        for rows, queries in self._neighbourhoods(X).items():
            values[queries] = self._fit_to(list(rows)).predict(X[queries])
        return values

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return minus the mean p-adic loss, so that 0 is perfect and greater is better."""
        predicted = self.predict(X)
        weights, errors = check_weights(sample_weight, len(predicted)), self._target(y, len(predicted))
        return mean_loss_score(
            difference(errors, predicted), int(self.p), check_base(self.base, self.p), weights
        )

    def neighbours(self, X: Any) -> Array:
        """Return the numbers of the training rows nearest to each query, nearest first."""
        return self.rows_[[self._nearest.find(point, int(self.n_neighbors)) for point in self._features(X)]]

    def local_models(self, X: Any) -> list[LinearModel]:
        """Return the model behind each prediction, with its ``equation()``, ``loss_`` and ``optimal_``."""
        models: dict[int, LinearModel] = {}
        for rows, queries in self._neighbourhoods(self._features(X)).items():
            model = self._fit_to(list(rows))
            model.name_features(self.feature_names())
            models |= dict.fromkeys(queries, model)
        return [models[query] for query in range(len(models))]

    def state(self) -> dict[str, Any]:
        return {
            "inputs": [_texts(row) for row in self.inputs_],
            "targets": _texts(self.targets_),
            "weights": None if self.weights_ is None else _texts(self.weights_),
        }

    def restore(self, state: dict[str, Any]) -> None:
        X = exact_array(state["inputs"], "inputs")
        self._check_shape(X.shape, fitting=False)
        self._keep(X, self._target(state["targets"], len(X)), check_weights(state["weights"], len(X)))

    def _keep(self, X: Array, y: Array, weights: Array | None) -> None:
        whole_option("n_neighbors", self.n_neighbors, 1, MAX_ROWS)
        self._local_model()._settings()  # Refuses bad options.
        self.inputs_, self.targets_, self.weights_ = X, y, weights
        self.rows_ = np.arange(len(X)) if weights is None else np.flatnonzero(weights)
        self._nearest = NearestRows(X if weights is None else X[self.rows_], int(self.p))

    def _neighbourhoods(self, X: Array) -> dict[tuple[int, ...], list[int]]:
        """Group the queries that have the same neighbours, and so the same model."""
        groups: dict[tuple[int, ...], list[int]] = {}
        for query, point in enumerate(X):
            groups.setdefault(tuple(sorted(self._nearest.find(point, int(self.n_neighbors)))), []).append(
                query
            )
        return groups

    def _local_model(self) -> LinearModel:
        options = self.parameters()
        del options["n_neighbors"]
        model = LinearModel(**options)
        vars(model)["_unproven_warning"] = self._unproven_warning
        return model

    def _fit_to(self, nearest: list[int]) -> LinearModel:
        rows = self.rows_[nearest]
        weights = None if self.weights_ is None else self.weights_[rows]
        return self._local_model().fit(self.inputs_[rows], self.targets_[rows], weights)


def _texts(values: Array) -> list[str]:
    return [number_text(value) for value in values.tolist()]
