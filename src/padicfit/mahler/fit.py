"""Mahler regression (the Mahler paper, (12)): a sum of binomials, with weights in Z_p."""

import math
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np

from padicfit.arithmetic.arrays import Array, exact_product, objects
from padicfit.arithmetic.display import approximate_text
from padicfit.arithmetic.exact import Exact, check_base, digits_needed, exact, whole_option
from padicfit.arithmetic.valuation import check_integral, norm, total_cost, valuations
from padicfit.base.coefficients import CoefficientFit, SearchOptions, pose, settings_of
from padicfit.base.fit import present
from padicfit.base.inputs import check_weights, exact_target, reduced, training_matrix
from padicfit.base.scoring import mean_loss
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
    degree: Any = 8
    basis: str = "interleaved"
    validation_fraction: float | Fraction = 0.25

    def check(self) -> None:
        super().check()
        if not isinstance(self.basis, str) or self.basis not in BASES:
            raise ValueError(f"basis must be one of {BASES}, got {self.basis!r}")
        if not isinstance(self.degree, str):
            if not len(degrees := self.degree if np.ndim(self.degree) else [self.degree]):
                raise ValueError("degree must hold at least one degree to choose from")
            for degree in degrees:
                whole_option("degree", degree, 0, MAX_DEGREE)
        elif self.degree != "auto":
            raise ValueError(f"degree must be an integer, a list of them or 'auto', got {self.degree!r}")
        if not (isinstance(share := self.validation_fraction, Real) and 0 < float(share) < 1):
            raise ValueError(f"validation_fraction must lie between 0 and 1, got {share!r}")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MahlerFit(CoefficientFit):
    """A fitted series for each target."""

    binomial = True

    options: MahlerOptions
    degree_: int
    norm_bound_: Fraction | None
    validation_losses: dict[int, Fraction]

    @classmethod
    def train(cls, options: MahlerOptions, X: object, y: object, sample_weight: object = None) -> Self:
        X, features = training_matrix(X)
        check_integral(X, options.p, "X", "the Mahler basis")
        y = exact_target(y, len(X), several=True, needed=digits_needed(options))
        if not y.size:
            raise ValueError(f"y must have at least one target, got shape {y.shape}")
        check_integral(y, options.p, "y", "a Mahler series")
        rows, settings = (
            _Rows(X, y.reshape(len(X), -1), check_weights(sample_weight, len(X))),
            settings_of(options),
        )
        settings = replace(settings, miss_probability=settings.miss_probability / rows.targets.shape[1])
        with closing(Watch(settings.time_limit, settings.verbose)) as watch:
            if isinstance(options.degree, Integral):
                choice = _Choice(int(options.degree), {})
            else:
                choice = _chosen_degree(rows, options, settings, watch)
            problems = rows.problems(options, basis := _basis(options, choice.degree))
            solutions = _solved(problems, settings, watch, choice.starts, choice.interrupted)
            bounds: dict[int, Fraction] = {}
            exact_fits = [target for target, solution in enumerate(solutions) if not solution.loss]
            if exact_fits and (deciding := rows.deciding(basis)):
                for turn, part in watch.turns(len(exact_fits)):
                    if not any(solution.interrupted for solution in solutions):
                        k = exact_fits[turn]
                        solutions[k], bounds[k] = _least_norm(
                            problems[k], solutions[k], deciding, settings, part
                        )
        return cls.of(
            problems[0],
            solutions,
            (*y.shape[1:], problems[0].width),
            options=options,
            features=features,
            valuations=np.stack([one.valuations[: len(X)] for one in solutions], axis=-1).reshape(y.shape),
            degree_=choice.degree,
            norm_bound_=sum(bounds.values(), Fraction(0)) if len(bounds) == len(problems) else None,
            validation_losses=choice.losses,
        )

    @property
    def validation_losses_(self) -> dict[int, Fraction]:
        return present(self.validation_losses or None)

    @property
    def sup_norm_(self) -> Any:
        return norm(self.coef_, self.p, axis=-1)

    @property
    def norm_sum_(self) -> Fraction:
        return total_cost(valuations(self.coef_, self.p), check_base(self.options.base, self.p))

    def predict(self, X: object) -> Array:
        """Return exact values, or residues if there is a precision; several targets are columns."""
        check_integral(X := self.features.matrix(X), self.p, "X", "the Mahler basis")
        values = _basis(self.options, self.degree_).values(X, np.atleast_2d(self.coef_))
        return values if self.coef_.ndim == 2 else values[:, 0]

    def variable_names(self) -> list[str]:
        """Return the variables of the binomials: the inputs, or z where several are interleaved."""
        names = self.features.names
        return ["z"] if self.options.basis == "interleaved" and len(names) > 1 else names

    def term_powers(self) -> list[dict[int, int]]:
        return [{}, *monomial_powers(len(self.variable_names()), self.degree_)]

    def cautions(self) -> list[str]:
        cautions = super().cautions()
        if self.norm_bound_ is not None and self.norm_bound_ < self.norm_sum_:
            cautions.append(
                f"the loss is 0, but the sum of the weights' norms, {approximate_text(self.norm_sum_)}, is "
                f"not proven least: the least is at least {approximate_text(self.norm_bound_)}"
            )
        return cautions

    def state(self) -> State:
        return super().state() | {
            "degree": self.degree_,
            "validation_losses": list(self.validation_losses.items()),
            "norm_bound": self.norm_bound_,
        }

    @classmethod
    def from_state(cls, state: State, options: Any, **common: Any) -> Self:
        common["degree_"] = whole_option("degree", state["degree"], 0, MAX_DEGREE)
        common["norm_bound_"] = None if state["norm_bound"] is None else Fraction(exact(state["norm_bound"]))
        losses = {int(degree): Fraction(exact(loss)) for degree, loss in state["validation_losses"]}
        fit = super().from_state(state, options, validation_losses=losses, **common)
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
        first = pose(design, self.targets[:, 0], self.weights, options, design.shape[1])
        targets = (np.concatenate([reduced(y, options, "y"), first.target[len(y) :]]) for y in self.targets.T)
        return [replace(first, target=target) for target in targets]

    def deciding(self, basis: Basis) -> list[int]:
        """Return one row for each distinct input of some weight, if they are fewer than the terms."""
        live, terms = self.weighted(), basis.size(self.X.shape[1])
        first: dict[tuple[Exact, ...], int] = {}
        for row, point in zip(live, basis.inputs(self.X[live]), strict=True):
            first.setdefault(tuple(point), row)
            if len(first) == terms:
                return []
        return list(first.values())


class _Choice(NamedTuple):
    """A degree. One that did best on a validation split has its weights there for each target."""

    degree: int
    losses: dict[int, Fraction]
    starts: Sequence[list[Exact]] = ()
    interrupted: bool = False


def _basis(options: MahlerOptions, degree: int) -> Basis:
    return Basis(degree, options.p, options.precision, options.basis == "tensor")


def _solved(
    problems: list[Problem],
    settings: Settings,
    watch: Watch,
    starts: Sequence[list[Exact]] = (),
    interrupted: bool = False,
) -> list[Solution]:
    """Solve the problems in turns. None ends worse than its start, if there are any."""
    solutions: dict[int, Solution] = {}
    for k, part in watch.turns(len(problems)):
        problem = problems[k]
        if interrupted:
            found = problem.solution([0] * problem.width, Fraction(0), interrupted=True)
        else:
            found = solve(problem, settings, part)
        if starts and not found.optimal:
            found = found.combined(problem.solution(starts[k], Fraction(0)))
        solutions[k], interrupted = found.combined(solutions.get(k, found)), found.interrupted
    return list(solutions.values())


def _chosen_degree(rows: _Rows, options: MahlerOptions, settings: Settings, watch: Watch) -> _Choice:
    """Fit each degree on part of the rows, and choose the lowest that is best on the rest."""
    if len(live := rows.weighted()) < 2:
        raise ValueError("choosing the degree needs at least 2 rows of some weight, but got 1 sample")
    live = np.random.default_rng(settings.seed).permutation(live)
    cut = min(math.ceil(len(live) * options.validation_fraction), len(live) - 1)
    held, kept, inputs = rows.take(live[:cut]), rows.take(live[cut:]), rows.X.shape[1]
    if automatic := isinstance(options.degree, str):
        degrees = _ladder(rows.X, len(kept.X), options)
    else:
        degrees = sorted(set(map(int, options.degree)))
        _basis(options, degrees[-1]).checked_inputs(rows.X)
    results = []
    for degree in degrees:
        problems = kept.problems(options, basis := _basis(options, degree))
        work = len(problems) * (TRIAL_WORK + len(kept.X) * problems[0].width ** 2)
        fits = _solved(problems, settings, watch.part(work, quiet=True))
        interrupted = any(fit.interrupted for fit in fits)
        coef = np.stack([objects(fit.coef) for fit in fits])
        loss = mean_loss(options, basis.values(held.X, coef), held.targets, held.weights)
        while (
            automatic and degree and not coef[:, (size := _basis(options, degree - 1).size(inputs)) :].any()
        ):
            degree, coef = degree - 1, coef[:, :size]  # The series ends between two rungs of the ladder.
        results.append((loss, degree, coef.tolist()))
        if interrupted or watch.expired() or (automatic and not loss):
            break
    results.sort(key=lambda result: result[:2])
    losses, (_, degree, starts) = {degree: loss for loss, degree, _ in reversed(results)}, results[0]
    return _Choice(degree, dict(sorted(losses.items())), starts, interrupted)


def _ladder(X: Array, rows: int, options: MahlerOptions) -> list[int]:
    """List degrees that about double and meet each ``p**m - 1``, while there are two rows a term."""
    most, p = min(rows // 2, 64 if options.precision is None else 1024), options.p
    ladder, degree = [0], 1
    with suppress(ValueError):  # The ladder ends below a degree that is past the limits.
        while (basis := _basis(options, degree)).size(X.shape[1]) <= most:
            basis.checked_inputs(X)
            ladder.append(degree)
            whole_digit = p ** digit_count(degree + 1, p) - 1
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

    target, choices, interrupted = problem.target[rows], [objects(fit.coef)], False
    bound = norm(target, problem.p, problem.base, axis=0)  # No row's value is larger than the largest weight.
    try:
        found = solution_set(problem.design[rows], target, problem.p, problem.precision, watch.expired)
    except KeyboardInterrupt:
        found, interrupted = None, True
    if found is not None:
        choices.insert(0, found.point.astype(object))
        if not found.kernel.shape[1]:
            bound = norm_sum(found.point)
        elif norm_sum(found.point) > bound:
            kernel = np.asfortranarray(found.kernel)
            norms = replace(problem, design=kernel, target=found.point, weights=None, loss="sum")
            solver = "auto" if settings.solver == "walk" else settings.solver
            best = solve(norms, replace(settings, solver=solver, beta=None), watch.part(quiet=True))
            choices.append(objects(norms.coefficients(found.point - exact_product(kernel, best.coef))))
            bound, interrupted = max(bound, best.lower_bound), best.interrupted
    coef = min(choices, key=norm_sum).tolist()
    return problem.solution(coef, None, rank=fit.rank, history=fit.history, interrupted=interrupted), bound
