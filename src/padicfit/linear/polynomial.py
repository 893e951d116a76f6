"""Polynomials in one or several variables, as linear models of their monomials (Corollary 3)."""

import math
from typing import Any

import numpy as np

from padicfit.arithmetic.arrays import Array, all_whole, magnitude, parts, ratios
from padicfit.arithmetic.exact import whole_option
from padicfit.limits import MAX_COLUMNS, MAX_DEGREE, MAX_DENSE_CELLS, check_limit
from padicfit.linear.fit import LinearModel, sum_text
from padicfit.solver.problem import Settings

_OBJECT_BYTES = 40  # A pointer and the header of an ``int``.


class PolynomialModel(LinearModel):
    """Minimise ``sum w_i |y_i - Q(x_i)|_p`` over polynomials Q. See ``PadicPolynomialRegression``."""

    kind = "polynomial"
    accepts_sparse = False

    def __init__(
        self,
        p: int = 2,
        *,
        degree: int = 2,
        fit_intercept: bool = True,
        loss: str = "sum",
        base: Any = None,
        alpha: Any = 0,
        integral: bool = False,
        precision: int | None = None,
        solver: str = "auto",
        time_limit: float | None = 60,
        n_jobs: int | None = None,
        random_state: Any = 0,
        verbose: bool = False,
        beta: Any = None,
        scheduler: str | None = None,
    ) -> None:
        super().__init__(
            p,
            fit_intercept=fit_intercept,
            loss=loss,
            base=base,
            alpha=alpha,
            integral=integral,
            precision=precision,
            solver=solver,
            time_limit=time_limit,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
            beta=beta,
            scheduler=scheduler,
        )
        self.degree = degree

    def term_powers(self) -> list[dict[int, int]]:
        """Return the monomial of each of ``coef_``, as a map from a feature's position to its power."""
        powers: list[dict[int, int]] = []
        for parent, feature in self._recipes():
            lower = {} if parent is None else powers[parent]
            powers.append(lower | {feature: lower.get(feature, 0) + 1})
        return powers

    def term_names(self) -> list[str]:
        """Return the monomial of each of ``coef_`` as text, such as ``x0^2*x1``."""
        names = self.feature_names()
        return [
            "*".join(names[j] if power == 1 else f"{names[j]}^{power}" for j, power in powers.items())
            for powers in self.term_powers()
        ]

    def equation(self, target: str = "y") -> str:
        """Write the polynomial from its highest degree down, with long numbers shortened."""
        self.check_fitted()
        names, degrees = self.term_names(), [sum(powers.values()) for powers in self.term_powers()]
        order = sorted(range(len(names)), key=lambda k: -degrees[k])
        text = sum_text([*self.coef_[order], self.intercept_], [*(names[k] for k in order), ""], self.p)
        return f"{target} = {text}"

    def _recipes(self) -> list[tuple[int | None, int]]:
        """List the monomials by degree, each as an earlier monomial times a feature."""
        features, degree = self.n_features_in_, int(self.degree)
        count = math.comb(features + degree, degree) - 1
        check_limit(
            f"the number of terms of degree up to {degree} in {features} features", count, MAX_COLUMNS
        )
        recipes: list[tuple[int | None, int]] = [(None, j) for j in range(min(features, count))]
        parent = 0
        while len(recipes) < count:
            recipes += [(parent, j) for j in range(recipes[parent][1], features)]
            parent += 1
        return recipes

    def _terms(self, X: Array) -> Array:
        X, recipes = self._reduced(X, "X"), self._recipes()
        mean_degree = int(self.degree) * X.shape[1] // (X.shape[1] + 1) + 1
        growth = 2 if self.precision is not None else int(self.degree)
        whole = all_whole(X)
        tops, bottoms = (X, None) if whole else parts(X)
        bits = max(magnitude(tops), 0 if bottoms is None else magnitude(bottoms)).bit_length()
        if self.precision is not None:
            bits, mean_degree = (int(self.p) ** int(self.precision)).bit_length(), 1
        in_words = tops.dtype != object and bits * growth < 64
        cell = 8 if in_words and whole else (_OBJECT_BYTES + bits * mean_degree // 8) * (1 if whole else 3)
        check_limit(
            "the memory for the monomials, in bytes,", len(X) * len(recipes) * cell, 8 * MAX_DENSE_CELLS
        )
        terms = self._monomials(tops, recipes, in_words)
        return terms if bottoms is None else ratios(terms, self._monomials(bottoms, recipes, in_words))

    def _monomials(self, X: Array, recipes: list[tuple[int | None, int]], in_words: bool) -> Array:
        X = X if in_words else X.astype(object)
        terms = np.empty((len(X), len(recipes)), X.dtype, order="F")
        for k, (parent, j) in enumerate(recipes):
            terms[:, k] = X[:, j] if parent is None else self._reduced(terms[:, parent] * X[:, j], "X")
        return terms

    def _settings(self) -> Settings:
        settings = super()._settings()
        if whole_option("degree", self.degree, 0, MAX_DEGREE) == 0 and not self.fit_intercept:
            raise ValueError("degree=0 with fit_intercept=False leaves nothing to fit")
        return settings
