"""Mahler regression (the Mahler paper, (12)): a linear model of binomials, with weights in Z_p."""

import math
import warnings
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from fractions import Fraction
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np

from padicfit.arithmetic.arrays import Array, elementwise, objects
from padicfit.arithmetic.display import approximate_text
from padicfit.arithmetic.exact import Exact, exact, number_text, whole_option
from padicfit.arithmetic.primes import check_base
from padicfit.arithmetic.valuation import check_integral, difference
from padicfit.base.inputs import check_weights
from padicfit.base.scoring import mean_loss, mean_loss_score
from padicfit.limits import MAX_DEGREE
from padicfit.linear.fit import LinearModel, sum_text
from padicfit.mahler.basis import (
    BASES,
    basis_inputs,
    check_fit_size,
    degree_ladder,
    design_matrix,
    tensor_terms,
    term_count,
)
from padicfit.mahler.least_norm import least_norm, norm_sum
from padicfit.mahler.series import series_values
from padicfit.solver.dispatch import solve
from padicfit.solver.problem import Problem, Settings, Solution
from padicfit.solver.runtime.watch import Watch


class _Trial(NamedTuple):
    """The degree that did best on a validation split, and its weights for each target."""

    degree: int
    coef: Array
    losses: dict[int, Fraction]
    interrupted: bool


class MahlerModel(LinearModel):
    """Minimise ``sum_a |y_a - sum_k w_k binom(z_a, k)|_p`` over w in Z_p. See ``MahlerRegression``."""

    kind = "mahler"
    accepts_sparse = False
    fit_intercept = False  # w_0 is the constant.
    integral = True

    def __init__(
        self,
        p: int = 2,
        *,
        degree: Any = 8,
        basis: str = "interleaved",
        precision: int | None = None,
        validation_fraction: Any = 0.25,
        loss: str = "sum",
        base: Any = None,
        alpha: Any = 0,
        solver: str = "auto",
        time_limit: float | None = 60,
        n_jobs: int | None = None,
        random_state: Any = 0,
        verbose: bool = False,
        beta: Any = None,
        scheduler: str | None = None,
    ) -> None:
        self.p, self.degree, self.basis, self.precision = p, degree, basis, precision
        self.validation_fraction = validation_fraction
        self.loss, self.base, self.alpha = loss, base, alpha
        self.solver, self.time_limit, self.n_jobs = solver, time_limit, n_jobs
        self.random_state, self.verbose, self.beta, self.scheduler = random_state, verbose, beta, scheduler

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the weights of least loss, for each target. After Ctrl-C the best ones so far are kept."""
        settings = self._settings()
        clock = Watch(settings.time_limit)
        X = self._features(X, fitting=True)
        y, weights = self._target(y, len(X), several=True), check_weights(sample_weight, len(X))
        if not y.size:
            raise ValueError(f"y must have at least one target, got shape {y.shape}")
        check_integral(y, int(self.p), "y", "a Mahler series")
        targets = y.reshape(len(X), -1)
        trial = None
        if isinstance(self.degree, Integral):
            self._degree = int(self.degree)
        else:
            trial = self._tried_degrees(X, targets, weights, settings)
            self._degree = trial.degree
        settings = replace(settings, time_limit=clock.left())
        problems, solutions, bounds = self._solved(X, targets, weights, settings, trial)

        self._problem, joined = problems[0], _joined(solutions, self.loss)
        self._coef_shape = (*y.shape[1:], len(solutions[0].coef))
        self.degree_ = self._degree
        if trial is not None:
            self.validation_losses_ = trial.losses
        self.norm_sum_ = norm_sum(problems[0], objects(joined.coef))
        self.norm_bound_ = sum(filter(None, bounds), Fraction(0)) if None not in bounds else None
        try:
            self._record(joined, len(X), settings)
        finally:
            levels = np.stack([solution.valuations[: len(X)] for solution in solutions], axis=-1)
            self.residual_valuations_ = levels.reshape(y.shape)
        for solution, bound in zip(solutions, bounds, strict=True):
            if bound is not None and bound < (found := norm_sum(problems[0], objects(solution.coef))):
                message = (
                    f"the loss is 0, but the sum of the weights' norms, {approximate_text(found)}, is not "
                    f"proven least: the least is at least {approximate_text(bound)}"
                )
                warnings.warn(message, self._unproven_warning, stacklevel=2)
        return self

    def predict(self, X: Any) -> Array:
        """Return exact values, or residues if there is a precision; several targets are columns."""
        values = self._values(self._features(X), np.atleast_2d(self.coef_))
        return values if self.coef_.ndim == 2 else values[:, 0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return minus the mean p-adic loss over rows and targets, so that 0 is perfect."""
        X = self._features(X)
        predicted = self._values(X, np.atleast_2d(self.coef_))
        targets = self._target(y, len(X), several=True).reshape(len(X), -1)
        if targets.shape != predicted.shape:
            raise ValueError(f"y has {targets.shape[1]} targets, but the model has {predicted.shape[1]}")
        return mean_loss_score(*self._errors(targets, predicted, check_weights(sample_weight, len(X))))

    def optima(self) -> Iterator[tuple[Array, Exact]]:
        """Lazily yield every ``(coef, 0)`` of least loss once, for a model of one target."""
        self.check_fitted()
        if len(np.atleast_2d(self.coef_)) > 1:
            raise ValueError("optima() lists the fits of one target; fit each target by itself")
        return super().optima()

    def term_names(self) -> list[str]:
        """Return what each weight multiplies; ``C(z,k)`` is a binomial of the interleaved inputs."""
        names = self.feature_names()
        if self.basis == "interleaved":
            terms, names = tensor_terms(1, self._degree), names if len(names) == 1 else ["z"]
        else:
            terms = tensor_terms(len(names), self._degree)
        return ["*".join(f"C({names[j]},{k})" for j, k in term.items()) or "1" for term in terms]

    def equation(self, target: str | Sequence[str] = "y") -> str:
        """Write the series, one line for each target, with long numbers shortened."""
        self.check_fitted()
        rows, terms = np.atleast_2d(self.coef_), ["", *self.term_names()[1:]]
        if isinstance(target, str):
            target = [f"{target}{k}" for k in range(len(rows))] if len(rows) > 1 else [target]
        if len(target) != len(rows):
            raise ValueError(f"the model has {len(rows)} targets, but {len(target)} names were given")
        return "\n".join(
            f"{name} = {sum_text(row, terms, self.p)}" for name, row in zip(target, rows, strict=True)
        )

    def state(self) -> dict[str, Any]:
        bare = copy(self)
        bare.coef_ = objects([])
        losses = getattr(self, "validation_losses_", {})
        return LinearModel.state(bare) | {
            "coef": elementwise(number_text, self.coef_).tolist(),
            "degree": self.degree_,
            "validation_losses": [[degree, number_text(loss)] for degree, loss in losses.items()],
            "norm_sum": number_text(self.norm_sum_),
            "norm_bound": None if self.norm_bound_ is None else number_text(self.norm_bound_),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.degree_ = self._degree = whole_option("degree", state["degree"], 0, MAX_DEGREE)
        several, rows = isinstance(state["coef"][0], list), []
        for row in state["coef"] if several else [state["coef"]]:
            super().restore(state | {"coef": row})
            rows.append(self.coef_)
        self.coef_ = np.stack(rows) if several else rows[0]
        check_integral(self.coef_, int(self.p), "coef", "a Mahler series")
        if losses := state["validation_losses"]:
            self.validation_losses_ = {int(degree): Fraction(exact(loss)) for degree, loss in losses}
        self.norm_sum_ = Fraction(exact(state["norm_sum"]))
        self.norm_bound_ = None if state["norm_bound"] is None else Fraction(exact(state["norm_bound"]))

    def _features(self, X: Any, fitting: bool = False) -> Any:
        X = super()._features(X, fitting)
        check_integral(X, int(self.p), "X", "the Mahler basis")
        return X

    def _series(self) -> tuple[int, int, int | None, str]:
        """Return the degree, the prime, the precision and the basis."""
        return self._degree, int(self.p), None if self.precision is None else int(self.precision), self.basis

    def _values(self, X: Array, coef: Array) -> Array:
        return series_values(X, coef, *self._series())

    def _errors(self, targets: Array, predicted: Array, weights: Array | None) -> tuple[Any, ...]:
        """Return the arguments of a mean loss over every cell."""
        repeated = None if weights is None else np.repeat(weights, targets.shape[1])
        errors = difference(targets, predicted).ravel()
        return errors, int(self.p), check_base(self.base, int(self.p)), repeated, self.precision

    def _terms(self, X: Array) -> Array:
        check_fit_size(X, *self._series())
        return design_matrix(X, *self._series())

    def _design(self, terms: Array) -> Array:
        return terms

    def _split(self, coef: Sequence[Exact]) -> tuple[Array, Exact]:
        return objects(coef).reshape(self._coef_shape), 0

    def _solved(
        self, X: Array, targets: Array, weights: Array | None, settings: Settings, trial: _Trial | None = None
    ) -> tuple[list[Problem], list[Solution], list[Fraction | None]]:
        """Fit each target in its share of the time, with a bound on its sum of norms if that is minimised."""
        clock, first = Watch(settings.time_limit), self._pose(X, targets[:, 0], weights)
        problems = [first]
        solutions: list[Solution] = []
        bounds: list[Fraction | None] = []
        for column in targets.T[1:]:
            target = np.concatenate([self._reduced(column, "y"), first.target[len(X) :]])
            problems.append(replace(first, target=target))
        for done, problem in enumerate(problems):
            share = Watch(clock.left(len(problems) - done))
            rival = [0] * first.design.shape[1] if trial is None else trial.coef[done].tolist()
            if (solutions and solutions[-1].interrupted) or (trial is not None and trial.interrupted):
                solution = problem.solution(rival, Fraction(0), interrupted=True)
            else:
                solution = solve(problem, replace(settings, time_limit=share.left()))
                if trial is not None and not solution.optimal and problem.loss_of(rival) < solution.loss:
                    solution = problem.solution(rival, solution.lower_bound, interrupted=solution.interrupted)
            bound, rows = None, None if solution.loss else self._deciding_rows(X, weights, len(solution.coef))
            if rows is not None and not solution.interrupted:
                rest = replace(settings, time_limit=share.left())
                solution, bound = least_norm(problem, solution, rows, rest)
            solutions.append(solution)
            bounds.append(bound)
        return problems, solutions, bounds

    def _deciding_rows(self, X: Array, weights: Array | None, terms: int) -> Array | None:
        """Return one row for each distinct input of some weight, if they are fewer than the terms."""
        live = np.arange(len(X)) if weights is None else np.flatnonzero(weights)
        first: dict[tuple[Exact, ...], int] = {}
        for row, point in zip(live.tolist(), basis_inputs(X[live], *self._series()).tolist(), strict=True):
            first.setdefault(tuple(point), row)
            if len(first) == terms:
                return None
        return np.array(list(first.values()))

    def _tried_degrees(self, X: Array, targets: Array, weights: Array | None, settings: Settings) -> _Trial:
        """Fit each degree on part of the rows, and choose the lowest that is best on the rest."""
        rows = np.arange(len(X)) if weights is None else np.flatnonzero(weights)
        if len(rows) < 2:
            raise ValueError("choosing the degree needs at least 2 rows of some weight, but got 1 sample")
        rows = np.random.default_rng(settings.seed).permutation(rows)
        held, kept = np.split(rows, [min(math.ceil(len(rows) * self.validation_fraction), len(rows) - 1)])
        held_weights, kept_weights = (None, None) if weights is None else (weights[held], weights[kept])
        self._degree, automatic = 0, isinstance(self.degree, str)
        if automatic:
            degrees = degree_ladder(X, len(kept), *self._series()[1:])
        else:
            degrees = sorted(set(map(int, self.degree)))
            check_fit_size(X, degrees[-1], *self._series()[1:])
        clock, results = Watch(settings.time_limit), []
        for done, self._degree in enumerate(degrees):
            share = replace(settings, time_limit=clock.left(len(degrees) - done + 1))
            fits = self._solved(X[kept], targets[kept], kept_weights, share)[1]
            coef = np.stack([objects(fit.coef) for fit in fits])
            loss = mean_loss(*self._errors(targets[held], self._values(X[held], coef), held_weights))
            degree = self._degree
            while (
                automatic and degree and not coef[:, term_count(X.shape[1], degree - 1, self.basis) :].any()
            ):
                degree -= 1  # The series ends between two rungs of the ladder.
            results.append((loss, degree, coef[:, : term_count(X.shape[1], degree, self.basis)]))
            if fits[-1].interrupted or (automatic and not loss):
                break
        results.sort(key=lambda result: result[:2])
        losses = {degree: loss for loss, degree, _ in reversed(results)}
        return _Trial(*results[0][1:], dict(sorted(losses.items())), fits[-1].interrupted)

    def _settings(self) -> Settings:
        settings = super()._settings()
        if not isinstance(self.basis, str) or self.basis not in BASES:
            raise ValueError(f"basis must be one of {BASES}, got {self.basis!r}")
        if isinstance(self.degree, list | tuple | range) or np.ndim(self.degree) == 1:
            if not [whole_option("each degree", degree, 0, MAX_DEGREE) for degree in self.degree]:
                raise ValueError("degree must hold at least one degree to choose from")
        elif not isinstance(self.degree, str):
            whole_option("degree", self.degree, 0, MAX_DEGREE)
        elif self.degree != "auto":
            raise ValueError(f"degree must be an integer, a list of them or 'auto', got {self.degree!r}")
        share = self.validation_fraction
        if not (isinstance(share, Real) and 0 < float(share) < 1):
            raise ValueError(f"validation_fraction must lie between 0 and 1, got {share!r}")
        return settings


def _joined(solutions: list[Solution], loss: str) -> Solution:
    """Put the fits of several targets end to end. A row counts as fitted if it is in all of them."""
    combine: Any = max if loss == "max" else sum
    histories = zip(*(solution.history for solution in solutions), strict=False)
    return Solution(
        tuple(c for solution in solutions for c in solution.coef),
        combine(solution.loss for solution in solutions),
        combine(solution.lower_bound for solution in solutions),
        np.minimum.reduce([solution.valuations for solution in solutions]),
        solutions[0].rank,
        solutions[-1].interrupted,
        [sum(step, Fraction(0)) / len(solutions) for step in histories],
    )
