"""From a model's options and its design matrix to the solver's ``Problem`` and ``Settings``."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from padicfit.arithmetic.arrays import Array, is_sparse, narrowed, objects
from padicfit.arithmetic.exact import Exact, whole_option
from padicfit.arithmetic.expansions import digits_needed
from padicfit.arithmetic.primes import check_base, check_prime
from padicfit.arithmetic.valuation import check_integral, residues
from padicfit.base.inputs import check_alpha
from padicfit.base.options import Number, Options, Seed, seed_of, thread_count
from padicfit.limits import MAX_PRECISION
from padicfit.solver.problem import LOSSES, SOLVERS, Problem, Settings


@dataclass(eq=False, repr=False)
class SearchOptions(Options):
    """The options of every model that is linear in its coefficients."""

    has_terms = True
    p: int = 2
    _: KW_ONLY
    loss: str = "sum"
    base: Number | None = None
    alpha: Number = 0
    precision: int | None = None
    solver: str = "auto"
    time_limit: float | None = 60
    n_jobs: int | None = None
    random_state: Seed = 0
    verbose: bool = False
    beta: Number | Sequence[Number] | None = None
    scheduler: str | None = None

    @property
    def needs_prime(self) -> bool:
        return depends_on_prime(self)


Checked = TypeVar("Checked", bound=SearchOptions)


def check_search(options: Checked) -> Checked:
    """Check the options before any work on the data, and return a copy with plain integers."""
    p, precision = check_prime(options.p), options.precision
    check_base(options.base, p)
    for name, choices in (("loss", LOSSES), ("solver", SOLVERS)):
        if getattr(options, name) not in choices:
            raise ValueError(f"{name} must be one of {choices}, got {getattr(options, name)!r}")
    if precision is not None:
        precision = whole_option("precision", precision, 1, MAX_PRECISION)
    if check_alpha(options.alpha) and options.loss == "max":
        raise ValueError("alpha adds to a sum of costs, so it does not combine with loss='max'")
    if options.base is not None and options.loss == "count":
        raise ValueError("loss='count' charges every wrong row alike, so base has no meaning with it")
    if options.solver == "walk" and (precision is None or options.loss != "sum"):
        raise ValueError("solver='walk' needs a precision, and loss='sum'")
    if options.beta is not None and options.solver != "walk":
        raise ValueError("beta is the schedule of solver='walk', and has no meaning with another solver")
    limit = options.time_limit
    if limit is not None and not (isinstance(limit, Real) and float(limit) >= 0):
        raise ValueError(f"time_limit must be a number of seconds or None, got {limit!r}")
    return replace(options, p=p, precision=precision)


def depends_on_prime(options: Options) -> bool:
    """Tell whether the prime matters. It does not to the number of rows that a rational formula misses."""
    counts_rows = getattr(options, "loss", None) == "count" and getattr(options, "precision", None) is None
    return not counts_rows or getattr(options, "integral", True)


def settings_of(options: SearchOptions) -> Settings:
    """Return how to search."""
    return Settings(
        options.solver,
        None if options.time_limit is None else float(options.time_limit),
        thread_count(options.n_jobs),
        seed_of(options.random_state),
        bool(options.verbose),
        options.scheduler,
        options.beta,
    )


def reduced(values: Array, options: Options, name: str) -> Array:
    """Reduce values modulo ``p**precision``, if the model has a precision."""
    if (needed := digits_needed(options)) is None or needed.precision is None:
        return values
    check_integral(values, needed.p, name, "precision")
    return residues(values, needed.p**needed.precision)


def pose(
    design: Any, y: Array, weights: Array | None, options: SearchOptions, integral: bool, charged: int
) -> Problem:
    """Return the problem of a reduced design, whose first ``charged`` coefficients bear the penalty."""
    target, base = reduced(y.copy(), options, "y"), check_base(options.base, options.p)
    problem = Problem(design, target, options.p, base, weights, options.loss, integral, options.precision)
    alpha = check_alpha(options.alpha)
    return _penalised(problem, charged, alpha) if alpha else problem


def _penalised(problem: Problem, columns: int, alpha: Exact) -> Problem:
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
