"""Affine models, and the fit that all models linear in their weights share."""

import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from padicfit.arithmetic.arrays import Array, exact_product, is_sparse, narrowed, objects
from padicfit.arithmetic.display import approximate_text, short_text
from padicfit.arithmetic.exact import Exact, exact, exact_option, number_text, whole_option
from padicfit.arithmetic.primes import check_base, check_prime
from padicfit.arithmetic.valuation import check_integral, difference, residues
from padicfit.base.inputs import Model, check_weights
from padicfit.base.scoring import mean_loss_score
from padicfit.limits import MAX_PRECISION
from padicfit.solver.dispatch import all_optima, solve
from padicfit.solver.problem import LOSSES, SOLVERS, Problem, Settings, Solution


class LinearModel(Model):
    """Minimise ``sum w_i |y_i - x_i . coef - intercept|_p``. See ``PadicLinearRegression``."""

    kind = "linear"
    accepts_sparse = True

    def __init__(
        self,
        p: int = 2,
        *,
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
        self.p = p
        self.fit_intercept = fit_intercept
        self.loss = loss
        self.base = base
        self.alpha = alpha
        self.integral = integral
        self.precision = precision
        self.solver = solver
        self.time_limit = time_limit
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.beta = beta
        self.scheduler = scheduler

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the coefficients of least loss. After Ctrl-C the best ones so far are kept."""
        settings = self._settings()
        X = self._features(X, fitting=True)
        rows = X.shape[0]
        self._problem = self._pose(X, self._target(y, rows), check_weights(sample_weight, rows))
        self._record(solve(self._problem, settings), rows, settings)
        return self

    def _record(self, solution: Solution, rows: int, settings: Settings) -> None:
        """Keep a solution, and say so if it is not proven."""
        self._solution = solution
        self.coef_, self.intercept_ = self._split(solution.coef)
        self.loss_, self.lower_bound_, self.optimal_ = solution.loss, solution.lower_bound, solution.optimal
        self.rank_ = solution.rank
        self.residual_valuations_ = solution.valuations[:rows]
        support = solution.support
        self.support_ = support[: np.searchsorted(support, rows)]
        if settings.solver == "walk":
            self.loss_history_ = solution.history
        self._announce(solution)

    def predict(self, X: Any) -> Array:
        """Return exact predictions, as an object array."""
        terms = self._terms(self._features(X))
        values = exact_product(self._design(terms), [*self.coef_, *[self.intercept_] * self.fit_intercept])
        if self.precision is None:
            return values
        return residues(values, int(self.p) ** int(self.precision)).astype(object)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return minus the mean p-adic loss, so that 0 is perfect and greater is better."""
        predicted = self.predict(X)
        errors = difference(self._target(y, len(predicted)), predicted)
        weights = check_weights(sample_weight, len(predicted))
        return mean_loss_score(errors, int(self.p), check_base(self.base, self.p), weights, self.precision)

    def optima(self) -> Iterator[tuple[Array, Exact]]:
        """Lazily yield every optimal ``(coef, intercept)`` once, or say why there are infinitely many."""
        self.check_fitted()
        if not hasattr(self, "_problem"):
            raise ValueError("optima() needs the training rows, which a saved model lacks; fit it again")
        return map(self._split, all_optima(self._problem, self._settings(), self._solution))

    def term_names(self) -> list[str]:
        """Return what each of ``coef_`` multiplies."""
        return self.feature_names()

    def equation(self, target: str = "y") -> str:
        """Write the model as an equation, with long numbers shortened to leading digits and norm."""
        self.check_fitted()
        return f"{target} = {sum_text([*self.coef_, self.intercept_], [*self.term_names(), ''], self.p)}"

    def state(self) -> dict[str, Any]:
        return {
            "coef": [number_text(c) for c in self.coef_],
            "intercept": number_text(self.intercept_),
            "loss": number_text(self.loss_),
            "lower_bound": number_text(self.lower_bound_),
            "rank": self.rank_,
            "support": self.support_.tolist(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._settings()
        self.coef_, self.intercept_ = objects([exact(c) for c in state["coef"]]), exact(state["intercept"])
        if len(self.coef_) != len(self.term_names()):
            raise ValueError(f"it has {len(self.coef_)} coefficients for {len(self.term_names())} terms")
        self.loss_, self.lower_bound_ = Fraction(exact(state["loss"])), Fraction(exact(state["lower_bound"]))
        self.optimal_ = self.loss_ == self.lower_bound_
        self.rank_ = state["rank"]
        self.support_ = np.array(state["support"], dtype=np.int64)

    def _terms(self, X: Any) -> Any:
        """Return the columns that ``coef_`` multiplies."""
        return X

    def _design(self, terms: Any) -> Any:
        """Return a new design matrix: the terms, then ones for the intercept."""
        rows, width = terms.shape
        if is_sparse(terms):
            from scipy.sparse import csr_array, hstack

            design = hstack([terms, csr_array(np.ones((rows, int(self.fit_intercept)), np.int64))], "csr")
            design.data = self._reduced(design.data, "X")
            return design
        design = np.ones((rows, width + bool(self.fit_intercept)), terms.dtype, order="F")
        design[:, :width] = terms
        return self._reduced(design, "X")

    def _reduced(self, values: Array, name: str) -> Array:
        if self.precision is None:
            return values
        check_integral(values, self.p, name, "precision")
        return residues(values, int(self.p) ** int(self.precision))

    def _pose(self, X: Any, y: Array, weights: Array | None) -> Problem:
        terms, p = self._terms(X), int(self.p)
        problem = Problem(
            self._design(terms),
            self._reduced(y.copy(), "y"),
            p,
            check_base(self.base, p),
            weights,
            self.loss,
            bool(self.integral),
            None if self.precision is None else int(self.precision),
        )
        alpha = exact(self.alpha)
        return penalised(problem, terms.shape[1], alpha) if alpha else problem

    def _split(self, coef: Sequence[Exact]) -> tuple[Array, Exact]:
        return (objects(coef[:-1]), coef[-1]) if self.fit_intercept else (objects(coef), 0)

    def _announce(self, solution: Solution) -> None:
        if solution.interrupted:
            raise KeyboardInterrupt
        if not solution.optimal:
            warnings.warn(
                f"the fit is not proven optimal: its loss is {approximate_text(solution.loss)}, and the "
                f"least loss is at least {approximate_text(solution.lower_bound)}",
                self._unproven_warning,
                stacklevel=4,
            )

    def _settings(self) -> Settings:
        """Check every option, before any work on the data."""
        check_base(self.base, check_prime(self.p))
        for name, choices in (("loss", LOSSES), ("solver", SOLVERS)):
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {choices}, got {getattr(self, name)!r}")
        for name in ("fit_intercept", "integral"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise ValueError(f"{name} must be True or False, got {getattr(self, name)!r}")
        if self.precision is not None:
            whole_option("precision", self.precision, 1, MAX_PRECISION)
        if (alpha := exact_option("alpha", self.alpha)) < 0:
            raise ValueError(f"alpha must not be negative, got {self.alpha!r}")
        if alpha and self.loss == "max":
            raise ValueError("alpha adds to a sum of costs, so it does not combine with loss='max'")
        if self.base is not None and self.loss == "count":
            raise ValueError("loss='count' charges every wrong row alike, so base has no meaning with it")
        if self.solver == "walk" and (self.precision is None or self.loss != "sum"):
            raise ValueError("solver='walk' needs a precision, and loss='sum'")
        if self.beta is not None and self.solver != "walk":
            raise ValueError("beta is the schedule of solver='walk', and has no meaning with another solver")
        limit = self.time_limit
        if limit is not None and not (isinstance(limit, Real) and float(limit) >= 0):
            raise ValueError(f"time_limit must be a number of seconds or None, got {limit!r}")
        return Settings(
            self.solver,
            None if limit is None else float(limit),
            thread_count(self.n_jobs),
            seed_of(self.random_state),
            bool(self.verbose),
            self.scheduler,
            self.beta,
        )


def penalised(problem: Problem, columns: int, alpha: Exact) -> Problem:
    """Charge the first coefficients as residuals: one more row ``(e_j, 0)`` of weight alpha for each."""
    rows, width = problem.design.shape
    if is_sparse(problem.design):
        from scipy.sparse import eye_array, vstack

        design = vstack([problem.design, eye_array(columns, width, dtype=np.int64)], "csr")
    else:
        design = np.vstack([problem.design, np.eye(columns, width, dtype=np.int64)])
    weights = np.ones(rows, np.int64) if problem.weights is None else problem.weights
    return replace(
        problem,
        design=design,
        target=np.concatenate([problem.target, np.zeros(columns, np.int64)]),
        weights=np.concatenate([weights, narrowed(objects([alpha] * columns))]),
    )


def sum_text(coef: Sequence[Exact], names: Sequence[str], p: int) -> str:
    """Write ``sum(coef * names)``; the empty name marks a constant."""
    text = ""
    for value, name in zip(coef, names, strict=True):
        if value:
            shown = short_text(value, p)
            size = shown.removeprefix("-")
            term = size if not name else name if size == "1" else f"{size}*{name}"
            text += (" - " if text else "-") + term if size != shown else (" + " if text else "") + term
    return text or "0"


def thread_count(n_jobs: Any) -> int:
    """Read ``n_jobs`` as scikit-learn does: ``None`` is 1, and -1 is every core."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or an integer other than 0, got {n_jobs!r}")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(n_jobs) if int(n_jobs) > 0 else max(cores + 1 + int(n_jobs), 1)


def seed_of(random_state: Any) -> int:
    """Read ``random_state``: an integer, a NumPy generator, or ``None`` for a fresh seed."""
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    if random_state is None or isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes((random_state or np.random.default_rng()).bytes(4))
    raise ValueError(f"random_state must be a whole number, a NumPy generator or None, got {random_state!r}")
