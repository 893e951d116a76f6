"""The Mahler paper's random walk, (16) and (17).

By (17) the next state has density ``exp(-beta L)``, whatever the present one; L is the mean loss. A small
space is drawn from directly. In a larger one, a step redraws the state exactly along each line of a basis in
turn. The bases do not depend on the state, so the same law is stationary.

Floats serve only as probabilities. States and losses are exact.
"""

import math
import random
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from padicfit.arithmetic.arrays import Array, objects
from padicfit.arithmetic.display import logarithm
from padicfit.arithmetic.exact import Exact, exact_option
from padicfit.arithmetic.valuation import residues, valuations
from padicfit.linalg.solution_set import solution_set
from padicfit.solver.local.line_search import image, line_roots, residuals_of, stepped
from padicfit.solver.problem import Problem, Settings, Solution
from padicfit.solver.runtime.watch import Watch
from padicfit.trees.medoid import whole_costs, whole_weights
from padicfit.trees.trie import sorted_points

DEFAULT_STEPS = 100
SMALL_SPACE = 2**22  # States times rows, up to which every state is scored.
_ROWS_PER_COLUMN = 8  # In the sample of rows to which a basis is fitted.
_WIDEST_BASIS = 256
_STEP_WORK = 1e5  # Of a step, and of each digit of a draw along a line, beyond that of the rows.
_LOG_HOTTEST = 600.0  # Energies are capped short of the largest float.


def walk(problem: Problem, settings: Settings, watch: Watch) -> Solution:
    """Take one step for each beta of the schedule, and return the best state that was visited."""
    walker = _Walker(problem, settings.seed, watch)
    schedule = walker.default_schedule() if settings.beta is None else log_schedule(settings.beta)
    best: tuple[Exact, ...] = tuple(walker.state)
    least = walker.loss()
    history = []
    with watch.stoppable():
        for log_beta in schedule:
            if watch.expired() or (settings.beta is None and least == walker.lower_bound):
                break
            walker.step(log_beta)
            loss = walker.loss()
            history.append(loss / walker.total_weight)
            if loss < least:
                best, least = tuple(walker.state), loss
                watch.improved(loss)
    return problem.solution(best, walker.lower_bound, history=history)


def log_schedule(beta: object) -> list[float]:
    """Read a schedule, which is one beta for every step or a list of them, as logarithms."""
    given = np.array(beta, object)
    logs = []
    for value in np.atleast_1d(given):
        number = value if isinstance(value, float | np.floating) else exact_option("beta", value)
        if not 0 <= number < math.inf:
            raise ValueError(f"beta must be finite and not negative, got {value!r}")
        logs.append(logarithm(number))
    if not logs:
        raise ValueError("beta must hold at least one number")
    return logs if given.ndim else logs * DEFAULT_STEPS


class _Walker:
    def __init__(self, problem: Problem, seed: int, watch: Watch) -> None:
        assert problem.precision is not None
        self.problem, self.precision, self.watch = problem, problem.precision, watch
        self.rng = random.Random(seed)
        self.modulus = problem.p**problem.precision
        rows, width = problem.design.shape
        weights = problem.row_weights.tolist()
        self.total_weight, self.lightest = sum(weights), min(filter(None, weights))
        self.shares = np.array([float(weight / self.total_weight) for weight in weights])
        self.state = objects([self.rng.randrange(self.modulus) for _ in range(width)])
        self.residuals = residuals_of(problem, self.state.tolist())
        self.steps_taken, self.lower_bound = 0, Fraction(0)
        self.space: StateSpace | None = None
        if width < 23 and self.modulus**width * rows <= SMALL_SPACE:
            self.space = StateSpace(problem)
            self.lower_bound = self.space.losses[0]

    def default_schedule(self) -> list[float]:
        """Raise beta geometrically, from 1 to where the last digit of the lightest row is frozen."""
        smallest_gain = Fraction(self.lightest) / self.total_weight * (1 - 1 / Fraction(self.problem.base))
        entropy = math.log(20 + math.log(self.problem.p) * len(self.state))
        last = entropy - logarithm(smallest_gain) + (self.precision - 1) * logarithm(self.problem.base)
        return np.linspace(0, last, DEFAULT_STEPS).tolist()

    def loss(self) -> Fraction:
        return self.problem.loss_of_valuations(valuations(self.residuals, self.problem.p))

    def step(self, log_beta: float) -> None:
        self.watch.spend(_STEP_WORK + 10 * len(self.residuals))
        if self.space is not None:
            self.state = self.space.draw(log_beta, self.rng)
            self.residuals = residuals_of(self.problem, self.state.tolist())
            return
        levels = np.arange(self.precision) * logarithm(self.problem.base)
        heat = np.exp(np.minimum(log_beta - levels, _LOG_HOTTEST))
        for direction in self._directions():
            if self.watch.expired():
                break
            slopes = image(self.problem, direction.tolist())
            self.watch.spend(self.precision * (_STEP_WORK + 20 * np.count_nonzero(slopes)))
            step = self._draw(slopes, heat)
            self.state = (self.state + direction.astype(object) * step) % self.modulus
            self.residuals = stepped(self.residuals, slopes, step, self.modulus)
        self.steps_taken += 1

    def _draw(self, slopes: Array, heat: Array) -> int:
        problem = self.problem
        roots = line_roots(problem, self.residuals, slopes)
        if not len(roots.entries):
            return self.rng.randrange(self.modulus)
        weights = self.shares[roots.entries] * np.exp(-roots.levels * logarithm(problem.base))
        return draw_step(roots.values, self.precision - roots.levels, weights, heat, problem.p, self.rng)

    def _directions(self) -> Iterable[Array]:
        """Return the axes or, at every other step, directions that each move one row of a random basis.

        In a Mahler design those shift one class of inputs alone, which no axis does.
        """
        height, width = self.problem.design.shape
        if self.steps_taken % 2 == 0 or width > (
            _WIDEST_BASIS if self.modulus < 2**56 else _WIDEST_BASIS // 4
        ):
            return (np.eye(1, width, j, np.int64)[0] for j in range(width))
        sample = self.rng.sample(range(height), min(height, _ROWS_PER_COLUMN * width))
        part = self.problem.on_rows(np.array(sample)).dense().design
        zeros = np.zeros(len(part), np.int64)
        found = solution_set(part, zeros, self.problem.p, self.precision, self.watch.expired)
        return () if found is None else found.basis.T


def draw_step(values: Array, digits: Array, weights: Array, heat: Array, p: int, rng: random.Random) -> int:
    """Draw t modulo ``p**len(heat)``, with density ``exp(-energy)``.

    If t first differs from value i at a digit j below ``digits[i]``, that adds ``weights[i] * heat[j]`` of
    energy. One pass from the last digit gives the mass of each ball that holds a value, and one path from
    the first digit picks a ball. Masses are logarithms, and count only the values within their own ball, so
    that deep digits are not drowned by the cost of rows that went wrong above them.
    """
    points = sorted_points(values, p)
    gaps = np.append(-1, points.gaps)  # The digits that each point shares with the one before it.
    balls, masses, layers = np.arange(len(gaps)), np.zeros(len(gaps)), []  # A ball is its first point.
    for level in reversed(range(len(heat))):
        own = np.add.reduceat(np.bincount(points.position, weights * (digits > level)), balls)
        starts = np.flatnonzero(gaps[balls] < level)
        sizes, totals = np.diff(starts, append=len(balls)), np.add.reduceat(own, starts)
        entering = masses - heat[level] * (totals.repeat(sizes) - own) - math.log(p)
        with np.errstate(divide="ignore"):
            leaving = np.log(1 - sizes / min(p, 2**1000)) - heat[level] * totals
        layers.append((balls, starts, sizes, entering, leaving))
        balls, masses = balls[starts], np.logaddexp(np.logaddexp.reduceat(entering, starts), leaving)
    ball = 0
    for level, (balls, starts, sizes, entering, leaving) in enumerate(reversed(layers)):
        children = np.arange(starts[ball], starts[ball] + sizes[ball])
        if (pick := choose(np.append(entering[children], leaving[ball]), rng)) == len(children):
            near, digit = points.values[balls[children]].tolist(), rng.randrange(p - len(children))
            for taken in sorted(value // p**level % p for value in near):
                digit += digit >= taken
            return near[0] % p**level + p**level * (digit + p * rng.randrange(p ** (len(heat) - level - 1)))
        ball = children[pick]
    return int(points.values[ball])


def choose(log_masses: Array, rng: random.Random) -> int:
    """Draw an index in proportion to ``exp(log_masses)``."""
    running = np.cumsum(np.exp(log_masses - log_masses.max()))
    return int(np.searchsorted(running, rng.random() * running[-1], side="right"))


class StateSpace:
    """Every state of a small space, grouped by exact loss."""

    def __init__(self, problem: Problem) -> None:
        modulus = problem.modulus or 0
        rows, width = problem.design.shape
        self.shape = (modulus,) * width
        states = np.indices(self.shape).reshape(width, -1)
        weights, denominator = whole_weights(problem.weights, rows)
        prices, unit = whole_costs(list(range(problem.precision or 0)), problem.base)
        total = sum(weights.tolist())
        price_of = np.array([*prices, 0], np.int64 if max(prices) * total < 2**63 else object)
        price_of = price_of[np.minimum(valuations(np.arange(modulus), problem.p), len(prices))]
        losses, step = np.zeros(states.shape[1], price_of.dtype), max(2**20 // states.shape[1], 1)
        for block in (slice(start, start + step) for start in range(0, rows, step)):
            errors = residues(problem.target[block, None] - problem.design[block] @ states, modulus)
            losses += weights[block].astype(losses.dtype) @ price_of[errors]
        distinct, kind, self.counts = np.unique(losses, return_inverse=True, return_counts=True)
        self.order, self.starts = np.argsort(kind, kind="stable"), np.cumsum(self.counts) - self.counts
        self.losses = [loss * unit / denominator for loss in distinct.tolist()]
        self.total_weight = Fraction(total, denominator)
        # Of each mean loss over the least.
        self.log_excess = np.array([logarithm(x) for x in (distinct - distinct[0]).tolist()])
        self.log_excess += logarithm(unit / total)

    def log_masses(self, log_beta: float) -> Array:
        """Return for each loss the logarithm of the sum of ``exp(-beta (L - least L))`` over its states."""
        return np.log(self.counts) - np.exp(np.minimum(log_beta + self.log_excess, _LOG_HOTTEST))

    def draw(self, log_beta: float, rng: random.Random) -> Array:
        """Draw a loss by its total mass, and then one of its states."""
        kind = choose(self.log_masses(log_beta), rng)
        index = self.order[self.starts[kind] + rng.randrange(self.counts[kind])]
        return objects([int(c) for c in np.unravel_index(index, self.shape)])
