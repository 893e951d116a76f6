"""Mahler regression (the Mahler paper, (12)): a sum of binomials, with weights in Z_p."""

import math
from bisect import bisect
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from padicfit.arithmetic.arrays import Array, exact_product, objects
from padicfit.arithmetic.display import approximate_text
from padicfit.arithmetic.exact import check_base, digits_needed, exact, whole_option
from padicfit.arithmetic.valuation import check_integral, norm, total_cost, valuations
from padicfit.base.coefficients import CoefficientFit, SearchOptions, pose, settings_of
from padicfit.base.inputs import check_weights, reduced, scaled_target, training_matrix
from padicfit.base.report import Report, Training
from padicfit.base.scoring import mean_cost, residual_valuations
from padicfit.io.serialiser import State
from padicfit.limits import MAX_DEGREE
from padicfit.linalg.solution_set import solution_set
from padicfit.linear.fit import monomial_powers
from padicfit.mahler.basis import Basis
from padicfit.mahler.interleaving import digit_count
from padicfit.solver.dispatch import solve
from padicfit.solver.problem import Problem, Settings, Solution
from padicfit.solver.runtime.watch import Watch

BASES = ("interleaved", "tensor")
TRIAL_WORK = 3e8  # For each target at a trial degree, beyond one elimination. A trial needs no proof.


@dataclass(eq=False, repr=False, kw_only=True)
class MahlerOptions(SearchOptions):
    """See ``MahlerRegression``."""

    kind = "mahler"
    several_targets = True
    degree: int | Sequence[int] | str = 8
    basis: str = "interleaved"
    validation_fraction: float | Fraction = 0.25

    def check(self) -> None:
        super().check()
        if self.basis not in BASES:
            raise ValueError(f"basis must be one of {BASES}, got {self.basis!r}")
        if np.ndim(self.degree) and np.size(self.degree):
            self.degree = [whole_option("degree", degree, 0, MAX_DEGREE) for degree in np.ravel(self.degree)]
        elif not isinstance(self.degree, str):
            self.degree = whole_option("degree", self.degree, 0, MAX_DEGREE)
        elif self.degree != "auto":
            raise ValueError(f"degree must be an integer, a list of them or 'auto', got {self.degree!r}")
        share = self.validation_fraction
        if not (isinstance(share, Real) and 0 < float(share) < 1):
            raise ValueError(f"validation_fraction must lie between 0 and 1, got {share!r}")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MahlerFit(CoefficientFit):
    """A fitted series for each target."""

    binomial = True

    options: MahlerOptions
    degree_: int
    norm_bound_: Fraction | None
    validation_losses_: dict[int, Fraction]

    @classmethod
    def train(cls, options: MahlerOptions, X: object, y: object, sample_weight: object = None) -> Self:
        X, features = training_matrix(X)
        check_integral(X, options.p, "X", "the Mahler basis")
        y = scaled_target(y, len(X), digits_needed(options), several=True).exact()
        check_integral(y, options.p, "y", "a Mahler series")
        rows = _Rows(X, y.reshape(len(X), -1), check_weights(sample_weight, len(X)))
        settings = settings_of(options)
        settings = replace(settings, miss_probability=settings.miss_probability / y[:1].size)
        with closing(Watch(settings.time_limit, settings.verbose)) as watch:
            degree, starts, losses = _chosen_degree(rows, options, settings, watch)
            basis = _basis(options, degree)
            problems = rows.problems(options, basis)
            solutions = _solved(problems, settings, watch, starts)
            bounds = {}
            exact_fits = [k for k, solution in enumerate(solutions) if not solution.loss]
            if exact_fits and (deciding := rows.deciding(basis)):
                for turn, part in watch.turns(len(exact_fits)):
                    k = exact_fits[turn]
                    solutions[k], bounds[k] = _least_norm(problems[k], solutions[k], deciding, settings, part)
        return cls.of(
            problems[0],
            solutions,
            problems[0].width,
            np.stack([one.valuations[: len(X)] for one in solutions], axis=-1).reshape(y.shape),
            options=options,
            features=features,
            degree_=degree,
            has_least_norm=len(bounds) == len(problems),
            norm_bound_=sum(bounds.values()) if len(bounds) == len(problems) else None,
            validation_losses_=losses,
        )

    @property
    def sup_norm_(self) -> Fraction | Array:
        return norm(self.coef_, self.p, axis=-1)

    @property
    def norm_sum_(self) -> Fraction:
        return total_cost(valuations(self.coef_, self.p), check_base(self.options.base, self.p))

    def predict(self, X: object) -> Array:
        """Return exact values, or residues if there is a precision; several targets are columns."""
        X = self.features.matrix(X)
        check_integral(X, self.p, "X", "the Mahler basis")
        values = _basis(self.options, self.degree_).values(X, np.atleast_2d(self.coef_))
        return values if self.coef_.ndim == 2 else values[:, 0]

    def variable_names(self) -> list[str]:
        """Return the variables of the binomials: the inputs, or z where several are interleaved."""
        names = self.features.names
        return ["z"] if self.options.basis == "interleaved" and len(names) > 1 else names

    def term_powers(self) -> list[dict[int, int]]:
        return [{}, *monomial_powers(len(self.variable_names()), self.degree_)]

    def cautions(self) -> list[str]:
        if self.norm_bound_ is None or self.norm_bound_ == self.norm_sum_:
            return super().cautions()
        found, bound = map(approximate_text, (self.norm_sum_, self.norm_bound_))
        return [f"the loss is 0, but the sum of the weights' norms is {found}, and the least may be {bound}"]

    def describe(self, training: Training, fitted: Array) -> Report:
        report = super().describe(training, fitted)
        report.fields["degree"] = self.degree_
        if self.validation_losses_:
            report.lines.append(f"(the degree {self.degree_} was chosen on a validation split)")
        return report

    def state(self) -> State:
        return super().state() | {
            "degree": self.degree_,
            "validation_losses": list(self.validation_losses_.items()),
            "norm_bound": self.norm_bound_,
        }

    @classmethod
    def from_state(cls, state: State, options: SearchOptions, **common: Any) -> Self:
        common["degree_"] = whole_option("degree", state["degree"], 0, MAX_DEGREE)
        common["norm_bound_"] = None if state["norm_bound"] is None else Fraction(exact(state["norm_bound"]))
        losses = {int(degree): Fraction(exact(loss)) for degree, loss in state["validation_losses"]}
        fit = super().from_state(state, options, validation_losses_=losses, **common)
        check_integral(fit.coef_, options.p, "coef", "a Mahler series")
        return fit


class _Rows(NamedTuple):
    """Training rows, with a column for each target."""

    X: Array
    targets: Array
    weights: Array | None

    def weighted(self) -> Array:
        """Return the rows whose weight is not 0."""
        return np.arange(len(self.X)) if self.weights is None else np.flatnonzero(self.weights)

    def take(self, rows: Array) -> "_Rows":
        return _Rows(self.X[rows], self.targets[rows], None if self.weights is None else self.weights[rows])

    def problems(self, options: MahlerOptions, basis: Basis) -> list[Problem]:
        """Pose the fit of each target. They share one design."""
        design = basis.design(self.X)
        first = pose(design, self.targets[:, 0], self.weights, options, design.shape[1], integral=True)
        targets = (np.concatenate([reduced(y, options, "y"), first.target[len(y) :]]) for y in self.targets.T)
        return [replace(first, target=target) for target in targets]

    def deciding(self, basis: Basis) -> list[int]:
        """Return one row for each distinct input of some weight, if they are fewer than the terms."""
        live = self.weighted()
        points = zip(*basis.inputs(self.X[live]).T.tolist(), strict=True)
        distinct = dict(zip(points, live.tolist(), strict=True))
        return list(distinct.values()) if len(distinct) < basis.size(self.X.shape[1]) else []


def _basis(options: MahlerOptions, degree: int) -> Basis:
    return Basis(degree, options.p, options.precision, options.basis == "tensor")


def _solved(problems: list[Problem], settings: Settings, watch: Watch, start: Array | None) -> list[Solution]:
    """Solve the problems in turns. None ends worse than its row of ``start``, if there is one."""
    solutions: dict[int, Solution] = {}
    for k, part in watch.turns(len(problems)):
        found = solve(problems[k], settings, part)
        if start is not None and not found.optimal:
            found = found.combined(problems[k].solution(start[k].tolist(), Fraction(0)))
        solutions[k] = found.combined(solutions.get(k, found))
    return list(solutions.values())


def _chosen_degree(
    rows: _Rows, options: MahlerOptions, settings: Settings, watch: Watch
) -> tuple[int, Array | None, dict[int, Fraction]]:
    """Fit each degree on part of the rows, and choose the lowest that is best on the rest.

    Return it with its weights for each target, and with the loss of every degree that was tried.
    """
    if isinstance(options.degree, int):
        return options.degree, None, {}
    live = np.random.default_rng(settings.seed).permutation(rows.weighted())
    if len(live) < 2:
        raise ValueError("choosing the degree needs at least 2 rows of some weight, but got 1 sample")
    cut = min(math.ceil(len(live) * options.validation_fraction), len(live) - 1)
    held, kept = rows.take(live[:cut]), rows.take(live[cut:])
    automatic = options.degree == "auto"
    degrees = _ladder(rows.X, len(kept.X), options) if automatic else np.unique(options.degree).tolist()
    _basis(options, degrees[-1]).checked_inputs(rows.X)
    losses: dict[int, Fraction] = {}
    weights = {}
    for degree in degrees:
        basis = _basis(options, degree)
        problems = kept.problems(options, basis)
        work = len(problems) * (TRIAL_WORK + len(kept.X) * problems[0].width ** 2)
        fits = _solved(problems, settings, watch.part(work, quiet=True), None)
        coef = np.stack([objects(fit.coef) for fit in fits])
        levels = residual_valuations(options, basis.values(held.X, coef), held.targets)
        loss = mean_cost(options, levels, held.weights)
        if automatic:  # The series may end between two rungs of the ladder.
            sizes = [_basis(options, k).size(rows.X.shape[1]) for k in range(degree + 1)]
            degree = bisect(sizes, np.flatnonzero(coef.any(axis=0)).max(initial=0))
            coef = coef[:, : sizes[degree]]
        if loss < losses.get(degree, math.inf):
            losses[degree], weights[degree] = loss, coef
        if watch.expired() or (automatic and not loss):
            break
    degree = min(sorted(losses), key=losses.__getitem__)
    return degree, weights[degree], dict(sorted(losses.items()))


def _ladder(X: Array, rows: int, options: MahlerOptions) -> list[int]:
    """List degrees that about double and meet each ``p**m - 1``, while there are two rows a term."""
    most = min(rows // 2, 64 if options.precision is None else 1024)
    ladder = [0]
    degree = 1
    with suppress(ValueError):  # The ladder ends below a degree that is past the limits.
        while (basis := _basis(options, degree)).size(X.shape[1]) <= most:
            basis.checked_inputs(X)
            ladder.append(degree)
            whole_digit = options.p ** digit_count(degree + 1, options.p) - 1
            doubled = degree + 1 + degree // 3 if basis.is_tensor else 2 * degree
            degree = whole_digit if 2 * whole_digit <= 2 * doubled + degree and degree > 1 else doubled
    return ladder


def _least_norm(
    problem: Problem, fit: Solution, rows: list[int], settings: Settings, watch: Watch
) -> tuple[Solution, Fraction]:
    """Find the exact fit with the least sum of norms (section 4), and a lower bound on that sum.

    The exact fits, which these rows decide, are ``point + kernel @ t``. The sum of their norms is the loss of
    a regression in t with one row for each weight, so the same engine minimises it.
    """

    def norm_sum(coef: Array) -> Fraction:
        return total_cost(valuations(coef, problem.p), problem.base)

    target = problem.target[rows]
    bound = norm(target, problem.p, problem.base, axis=0)  # No row's value is larger than the largest weight.
    choices = [objects(fit.coef)]
    with watch.stoppable():
        found = solution_set(problem.design[rows], target, problem.p, problem.precision, watch.expired)
        if found is not None:
            choices.insert(0, found.point.astype(object))
        if found is not None and norm_sum(found.point) > bound:
            kernel = np.asfortranarray(found.kernel)
            norms = replace(problem, design=kernel, target=found.point, weights=None, loss="sum")
            solver = "auto" if settings.solver == "walk" else settings.solver
            best = solve(norms, replace(settings, solver=solver, beta=None), watch.part(quiet=True))
            choices.append(objects(norms.coefficients(found.point - exact_product(kernel, best.coef))))
            bound = max(bound, best.lower_bound)
    least = problem.solution(min(choices, key=norm_sum).tolist(), None, interrupted=watch.interrupted)
    return least.combined(fit), bound
