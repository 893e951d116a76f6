"""Mahler regression (the Mahler paper, (12)): a sum of binomials, with weights in Z_p."""

import math
from contextlib import closing
from dataclasses import dataclass, replace
from fractions import Fraction
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np

from padicfit.arithmetic.arrays import Array, objects
from padicfit.arithmetic.display import approximate_text
from padicfit.arithmetic.exact import Exact, exact, whole_option
from padicfit.arithmetic.expansions import digits_needed
from padicfit.arithmetic.valuation import check_integral, norm
from padicfit.base.coefficients import CoefficientFit, saved_fields, solved_fields
from padicfit.base.fit import present
from padicfit.base.inputs import check_weights, exact_target, training_matrix
from padicfit.base.options import Model
from padicfit.base.scoring import mean_loss
from padicfit.base.search import SearchOptions, check_search, pose, reduced, settings_of
from padicfit.io.serialiser import State
from padicfit.limits import MAX_DEGREE
from padicfit.linear.polynomial import monomial_powers
from padicfit.mahler.basis import (
    BASES,
    basis_inputs,
    checked_inputs,
    degree_ladder,
    design_matrix,
    series_values,
    term_count,
)
from padicfit.mahler.least_norm import least_norm, norm_sum
from padicfit.solver.dispatch import solve
from padicfit.solver.problem import Problem, Settings, Solution
from padicfit.solver.runtime.watch import Watch

TRIAL_WORK = 3e8  # For each target at a trial degree, beyond one elimination. A trial needs no proof.


@dataclass(eq=False, repr=False, kw_only=True)
class MahlerOptions(SearchOptions):
    """See ``MahlerRegression``."""

    kind = "mahler"
    several_targets = True
    degree: Any = 8
    basis: str = "interleaved"
    validation_fraction: Any = 0.25


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MahlerFit(CoefficientFit):
    """A fitted series for each target."""

    binomial = True

    degree_: int
    norm_sum_: Fraction
    norm_bound_: Fraction | None
    validation_losses: dict[int, Fraction]

    @property
    def validation_losses_(self) -> dict[int, Fraction]:
        return present(self.validation_losses or None)

    @property
    def sup_norm_(self) -> Any:
        return norm(self.coef_, self.p, axis=-1)

    def predict(self, X: object) -> Array:
        """Return exact values, or residues if there is a precision; several targets are columns."""
        check_integral(X := self.features.matrix(X), self.p, "X", "the Mahler basis")
        values = series_values(X, np.atleast_2d(self.coef_), *_series(self.degree_, self.options))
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
            "norm_sum": self.norm_sum_,
            "norm_bound": self.norm_bound_,
        }

    @classmethod
    def from_state(cls, state: State, options: MahlerOptions, **common: Any) -> Self:
        options, fields = _checked(options), saved_fields(state, several=True)
        check_integral(fields["coef_"], options.p, "coef", "a Mahler series")
        return cls(
            options=options,
            degree_=whole_option("degree", state["degree"], 0, MAX_DEGREE),
            norm_sum_=Fraction(exact(state["norm_sum"])),
            norm_bound_=None if state["norm_bound"] is None else Fraction(exact(state["norm_bound"])),
            validation_losses={int(k): Fraction(exact(loss)) for k, loss in state["validation_losses"]},
            **common,
            **fields,
        )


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


class _Choice(NamedTuple):
    """The degree that did best on a validation split, and its weights for each target."""

    degree: int
    coef: Array
    losses: dict[int, Fraction]
    interrupted: bool


def fit_mahler(X: object, y: object, sample_weight: object = None, **options: Any) -> MahlerFit:
    """Find the series of least loss for each target. The options are those of ``MahlerRegression``."""
    checked = _checked(MahlerOptions(**options))
    settings = settings_of(checked)
    X, features = training_matrix(X)
    check_integral(X, checked.p, "X", "the Mahler basis")
    y = exact_target(y, len(X), several=True, needed=digits_needed(checked))
    if not y.size:
        raise ValueError(f"y must have at least one target, got shape {y.shape}")
    check_integral(y, checked.p, "y", "a Mahler series")
    rows = _Rows(X, y.reshape(len(X), -1), check_weights(sample_weight, len(X)))
    settings = replace(settings, miss_probability=settings.miss_probability / rows.targets.shape[1])
    with closing(Watch(settings.time_limit, settings.verbose)) as watch:
        fixed = isinstance(checked.degree, Integral)
        choice = None if fixed else _chosen_degree(rows, checked, settings, watch)
        degree = int(checked.degree) if choice is None else choice.degree
        problems = _problems(rows, degree, checked)
        solutions = _solved(problems, settings, watch, choice)
        bounds: list[Fraction | None] = [None] * len(problems)
        exact_fits = [target for target, solution in enumerate(solutions) if not solution.loss]
        if exact_fits and (deciding := _deciding_rows(rows, degree, checked)) is not None:
            for turn, part in watch.turns(len(exact_fits)):
                if not any(solution.interrupted for solution in solutions):
                    k = exact_fits[turn]
                    solutions[k], bounds[k] = least_norm(problems[k], solutions[k], deciding, settings, part)

    joined = _joined(solutions, checked.loss)
    levels = np.stack([solution.valuations[: len(X)] for solution in solutions], axis=-1)
    fields = solved_fields(problems[0], joined, len(X), (*y.shape[1:], len(solutions[0].coef)))
    fields["valuations"] = levels.reshape(y.shape)
    return MahlerFit(
        options=checked,
        features=features,
        degree_=degree,
        norm_sum_=norm_sum(problems[0], objects(joined.coef)),
        norm_bound_=sum(filter(None, bounds), Fraction(0)) if None not in bounds else None,
        validation_losses={} if choice is None else choice.losses,
        **fields,
    )


def _checked(options: MahlerOptions) -> MahlerOptions:
    options, degree, share = check_search(options), options.degree, options.validation_fraction
    if not isinstance(options.basis, str) or options.basis not in BASES:
        raise ValueError(f"basis must be one of {BASES}, got {options.basis!r}")
    if isinstance(degree, str):
        if degree != "auto":
            raise ValueError(f"degree must be an integer, a list of them or 'auto', got {degree!r}")
    elif not [
        whole_option("degree", each, 0, MAX_DEGREE) for each in (degree if np.ndim(degree) else [degree])
    ]:
        raise ValueError("degree must hold at least one degree to choose from")
    if not (isinstance(share, Real) and 0 < float(share) < 1):
        raise ValueError(f"validation_fraction must lie between 0 and 1, got {share!r}")
    return options


def _series(degree: int, options: MahlerOptions) -> tuple[int, int, int | None, str]:
    return degree, options.p, options.precision, options.basis


def _problems(rows: _Rows, degree: int, options: MahlerOptions) -> list[Problem]:
    """Pose the fit of each target. They share one design."""
    design = design_matrix(rows.X, *_series(degree, options))
    first = pose(design, rows.targets[:, 0], rows.weights, options, True, design.shape[1])
    targets = (np.concatenate([reduced(y, options, "y"), first.target[len(y) :]]) for y in rows.targets.T)
    return [replace(first, target=target) for target in targets]


def _solved(
    problems: list[Problem], settings: Settings, watch: Watch, choice: _Choice | None = None
) -> list[Solution]:
    """Solve the problems in turns. None ends worse than the weights that the choice of degree found."""
    solutions: dict[int, Solution] = {}
    interrupted = choice is not None and choice.interrupted
    for k, part in watch.turns(len(problems)):
        problem = problems[k]
        if interrupted:
            found = problem.solution([0] * problem.width, Fraction(0), interrupted=True)
        else:
            found = solve(problem, settings, part)
        if choice is not None and not found.optimal:
            found = found.combined(problem.solution(choice.coef[k].tolist(), Fraction(0)))
        solutions[k], interrupted = found.combined(solutions.get(k, found)), found.interrupted
    return list(solutions.values())


def _deciding_rows(rows: _Rows, degree: int, options: MahlerOptions) -> Array | None:
    """Return one row for each distinct input of some weight, if they are fewer than the terms."""
    live, terms = rows.weighted(), term_count(rows.X.shape[1], degree, options.basis)
    points = basis_inputs(rows.X[live], *_series(degree, options))
    first: dict[tuple[Exact, ...], int] = {}
    for row, point in zip(live, points, strict=True):
        first.setdefault(tuple(point), row)
        if len(first) == terms:
            return None
    return np.array(list(first.values()))


def _chosen_degree(rows: _Rows, options: MahlerOptions, settings: Settings, watch: Watch) -> _Choice:
    """Fit each degree on part of the rows, and choose the lowest that is best on the rest."""
    if len(live := rows.weighted()) < 2:
        raise ValueError("choosing the degree needs at least 2 rows of some weight, but got 1 sample")
    live = np.random.default_rng(settings.seed).permutation(live)
    cut = min(math.ceil(len(live) * options.validation_fraction), len(live) - 1)
    held, kept, inputs = rows.take(live[:cut]), rows.take(live[cut:]), rows.X.shape[1]
    if automatic := isinstance(options.degree, str):
        degrees = degree_ladder(rows.X, len(kept.X), options.p, options.precision, options.basis)
    else:
        degrees = sorted(set(map(int, options.degree)))
        checked_inputs(rows.X, *_series(degrees[-1], options))
    results = []
    for degree in degrees:
        problems = _problems(kept, degree, options)
        work = len(problems) * (TRIAL_WORK + len(kept.X) * problems[0].width ** 2)
        fits = _solved(problems, settings, watch.part(work, quiet=True))
        interrupted = any(fit.interrupted for fit in fits)
        coef = np.stack([objects(fit.coef) for fit in fits])
        values = series_values(held.X, coef, *_series(degree, options))
        loss = mean_loss(options, values, held.targets, held.weights)
        while automatic and degree and not coef[:, term_count(inputs, degree - 1, options.basis) :].any():
            degree -= 1  # The series ends between two rungs of the ladder.
        results.append((loss, degree, coef[:, : term_count(inputs, degree, options.basis)]))
        if interrupted or watch.expired() or (automatic and not loss):
            break
    results.sort(key=lambda result: result[:2])
    losses = {degree: loss for loss, degree, _ in reversed(results)}
    return _Choice(*results[0][1:], dict(sorted(losses.items())), interrupted)


def _joined(solutions: list[Solution], loss: str) -> Solution:
    """Put the fits of several targets end to end. A row counts as fitted if it is in all of them.

    A better model is better in some target. Any of them could have been the one to err, even one that
    came out proven, so each is charged the greatest chance of a miss.
    """
    combine: Any = max if loss == "max" else sum
    histories = zip(*(solution.history for solution in solutions), strict=False)
    return Solution(
        tuple(c for solution in solutions for c in solution.coef),
        combine(solution.loss for solution in solutions),
        combine(solution.lower_bound for solution in solutions),
        np.minimum.reduce([solution.valuations for solution in solutions]),
        solutions[0].rank,
        any(solution.interrupted for solution in solutions),
        [sum(step, Fraction(0)) / len(solutions) for step in histories],
        min(len(solutions) * max(solution.certificate.miss_probability for solution in solutions), 1.0),
    )


MODEL = Model(MahlerOptions, fit_mahler, MahlerFit)
