"""A second proof that a fit is optimal, in one plain file that shares no code with the solver.

A model is a point ``(coef, 1)``, and a row of data is ``(terms, -y)``, so their product is a residual. The
checker knows the loss to beat, and looks for a *rival*: any model that loses less. It rests on three
arguments, and the estimates of work that choose between them can only cost time.

1. ``_rival_by_digits``: a row whose residual is not 0 mod p costs its weight, whatever the later digits are.
   So list the sets of rows that can be right mod p, drop the others, divide by p, and repeat.
2. ``_Problem.rival``: to count wrong rows, list once, modulo a prime above every minor. The same sets of
   rows can be fitted there as in Q.
3. ``_Lister``: it lists those sets, all of them for certain or each by random trials.
"""

import hashlib
import math
import pickle
import random
import secrets
import time
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import lru_cache, reduce
from numbers import Integral, Rational
from typing import Any, NamedTuple

import numpy as np
from flint import fmpz_mat
from gmpy2 import invert, mpq, remove
from numpy import ndarray as Array

CHANCE = 1e-9  # That the random trials miss a rival.
MAX_CELLS = 20_000_000  # Of the rows' terms, which are held as exact numbers.
_TALLY_CELLS = 2**23  # Of a table of counts or votes.
_WORD = 2**24  # Below this, sums of products of digits fit in 64 bits.
_QUICK = 10**8  # Work that takes about a tenth of a second.
_MERSENNE = (127, 521, 1279, 4423, 11213, 44497, 132049, 756839)  # For each k, 2**k - 1 is prime.

_integers = np.frompyfunc(int, 1, 1)


class Rival(NamedTuple):
    """A model that loses less than the one that was checked."""

    coef: Array
    intercept: Fraction
    loss: Fraction


class Verification(NamedTuple):
    """What ``verify`` found."""

    verdict: str
    reason: str
    loss: Fraction
    miss_probability: float
    seed: int
    better: Rival | None = None


def verify(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    random_state: int | None = None,
    *,
    time_limit: float | None = 60,
) -> Verification:
    """Recompute a model's loss, and prove again that no model loses less.

    Parameters
    ----------
    model : fitted PadicLinearRegression, PadicPolynomialRegression or MahlerRegression
    X, y, sample_weight
        What it was fitted to.
    random_state : int, optional
        Seeds the random trials, together with a hash of the rows. The default is a fresh seed.
    time_limit : float or None, default=60
        Seconds for the proof.

    Returns
    -------
    Verification
        Its ``verdict`` is ``"confirmed"``, ``"refuted"`` or ``"loss only"``, and ``reason`` says why.
        ``loss`` is the true loss. ``miss_probability`` bounds the chance that a better model was missed, and
        is 0 for a certain proof. ``better`` has the ``coef``, ``intercept`` and ``loss`` of a better model,
        if one was found. ``seed`` repeats the run.

    Examples
    --------
    >>> from padicfit import PadicLinearRegression
    >>> X, y = [[7], [3], [1], [7]], [6, 4, 3, 0]
    >>> verify(PadicLinearRegression(p=2).fit(X, y), X, y).verdict
    'confirmed'
    """
    fit = getattr(model, "fit_", model)
    if not hasattr(fit, "coef_") or not hasattr(fit, "term_powers"):
        raise ValueError("verify needs a fitted linear, polynomial or Mahler model")
    seed = secrets.randbits(32) if random_state is None else int(random_state)
    problems, points = _problems(fit, X, y, sample_weight)
    total: Any = max if fit.options.loss == "max" else sum
    losses = [problem.loss_of(point) for problem, point in zip(problems, points, strict=True)]
    loss = total(losses)
    if loss != fit.loss_:
        return Verification("refuted", "the model's loss on these rows is not what it claims", loss, 1, seed)
    if not all(problem.allows(point) for problem, point in zip(problems, points, strict=True)):
        return Verification("refuted", "the model has coefficients that its options forbid", loss, 1, seed)

    rows = [(problem.table.tolist(), problem.weights.tolist()) for problem in problems]
    draws = random.Random(hashlib.sha256(pickle.dumps((seed, rows), protocol=4)).digest())
    deadline = math.inf if time_limit is None else time.monotonic() + time_limit
    chance = 0.0
    try:
        for k, problem in enumerate(problems):  # Each target has its own coefficients.
            lister = _Lister(problem.modulus(), draws, deadline)
            if losses[k] and (rival := problem.rival(losses[k], lister)) is not None:
                points[k], losses[k] = rival, problem.loss_of(rival)
            if total(losses) < loss:
                coef = np.array([list(map(_fraction, point[:-1])) for point in points], object)
                terms = fit.coef_.shape[-1]
                intercept = sum(coef[0, terms:], Fraction(0))
                better = Rival(coef[:, :terms].reshape(fit.coef_.shape), intercept, total(losses))
                return Verification("refuted", "another model loses less", loss, 1, seed, better)
            chance = max(chance, lister.chance)
    except (TimeoutError, RecursionError):
        reason = "the loss is right, but better models could not be ruled out in the time"
        return Verification("loss only", reason, loss, 1, seed)
    scope = "no model in Z_p" if problems[0].integral else "no model, even with p in a denominator,"
    proof = f"random trials, which err with a chance below {CHANCE:g}" if chance else "a certain proof"
    reason = f"the loss is right, and {scope} loses less, by {proof}"
    return Verification("confirmed", reason, loss, chance, seed)


class _Problem(NamedTuple):
    """Rows of integers with weights above 0. A residual of valuation v costs ``weight * base**-v``."""

    table: Array
    weights: Array
    p: int
    base: mpq  # It is 1 for the count loss.
    is_max: bool
    integral: bool
    precision: int | None

    def loss_of(self, point: Array) -> Fraction:
        scale = math.lcm(*(c.denominator for c in point))
        residuals, shift = self.table @ _integers(point * scale), _valuation(scale, self.p)
        costs = [mpq(0)]
        for residual, weight in zip(residuals, self.weights, strict=True):
            if residual and (level := _valuation(residual, self.p) - shift) < (self.precision or math.inf):
                costs.append(weight * self.base**-level)
        return _fraction(max(costs) if self.is_max else sum(costs))

    def allows(self, point: Array) -> bool:
        return not self.integral or all(c.denominator % self.p for c in point)

    def modulus(self) -> int:
        """Return the prime to list by. An exact count takes one above every minor."""
        if self.base > 1 or self.precision:
            return self.p
        if (bits := max(_minor_bound(self.table), len(self.table)).bit_length()) >= _MERSENNE[-1]:
            raise TimeoutError
        return 2 ** min(k for k in _MERSENNE if k > bits) - 1

    def rival(self, loss: Fraction, lister: "_Lister") -> Array | None:
        """Return a model that loses less than this, if there is one."""
        scale = math.lcm(*{weight.denominator for weight in self.weights})
        weights, budget = _integers(self.weights * scale), mpq(loss) * scale
        weights = weights.astype(np.int64) if weights.sum() < 2**62 else weights
        if self.base > 1 or self.precision:
            return _rival_by_digits(self._replace(weights=weights), budget, lister)
        for rows, _ in lister.right_rows(self.table, weights, budget, CHANCE):
            if (point := _solution(self.table[rows], self.p)) is not None and self.allows(point):
                return point
        return None


def _problems(fit: Any, X: Any, y: Any, sample_weight: Any) -> tuple[list[_Problem], list[Array]]:
    """Pose the problem of each target from the fit's options, and return the fit's model for each."""
    options, coef = fit.options, _exact(np.atleast_2d(fit.coef_), "coef")
    terms, targets = _terms(fit, X), _exact(y, "y")
    weights = _exact([1] * len(terms) if sample_weight is None else sample_weight, "sample_weight")
    if targets.shape[:1] != (len(terms),) or targets.size != len(terms) * len(coef):
        raise ValueError(f"y has the shape {targets.shape}, for {len(terms)} rows and {len(coef)} target(s)")
    if weights.shape not in ((), (len(terms),)) or np.any(weights < 0):
        raise ValueError(f"sample_weight must have one weight for each of {len(terms)} rows, none negative")
    # The penalty is a row (e_j, 0) of weight alpha for each coefficient but the intercept.
    alpha = _exact([options.alpha] * coef.shape[1], "alpha")
    weights, charged = np.append(np.broadcast_to(weights, len(terms)), alpha), coef.shape[1]
    if getattr(options, "fit_intercept", False):
        terms, coef = np.insert(terms, charged, 1, axis=1), np.insert(coef, charged, fit.intercept_, axis=1)
    elif fit.intercept_:
        raise ValueError("the model has an intercept, which its options forbid")
    p, base = options.p, mpq(1 if options.loss == "count" else _number(options.base or options.p))
    integral = getattr(options, "integral", True) or options.precision is not None
    problems = []
    for target in targets.reshape(len(terms), -1).T:
        table = np.vstack([np.column_stack([terms, -target]), np.eye(charged, len(coef.T) + 1, dtype=int)])
        table, kept = table[weights > 0], weights[weights > 0]
        # Each row is multiplied by its denominator, and its weight makes up for that.
        scales = np.array([math.lcm(*(cell.denominator for cell in row)) for row in table], object)
        if options.precision is not None and not np.all(scales % p):
            raise ValueError("a model with a precision needs data in Z_p, with no p in a denominator")
        kept = kept * np.array([base ** _valuation(scale, p) for scale in scales], object)
        table = _integers(table * scales[:, None])
        problems.append(_Problem(table, kept, p, base, options.loss == "max", integral, options.precision))
    return problems, [np.append(row, 1) for row in coef]


def _terms(fit: Any, X: Any) -> Array:
    """Return what each coefficient multiplies in each row: a product of powers, or of binomials."""
    powers, is_mahler = fit.term_powers(), fit.kind == "mahler"
    rows = X.shape[0] if hasattr(X, "shape") else len(X)
    if (rows + len(powers)) * len(powers) > MAX_CELLS:
        raise ValueError(f"{rows:,} rows of {len(powers):,} terms are over verify's {MAX_CELLS:,} cells")
    X = _exact(X.toarray() if hasattr(X, "toarray") else X, "X", getattr(fit, "feature_names_in_", ()))
    if X.shape != (rows, fit.n_features_in_) or not rows:
        raise ValueError(f"X must have rows of {fit.n_features_in_} features, got the shape {X.shape}")
    if is_mahler:
        if any(x < 0 or x.denominator > 1 for x in X.flat):
            raise ValueError("verify takes a Mahler model only on whole inputs that are not negative")
        X = _integers(X)
        if fit.options.basis == "interleaved":
            X = np.array([[_interleaved(row, fit.options.p)] for row in X], object)
    factor, terms = np.frompyfunc(math.comb if is_mahler else pow, 2, 1), np.ones((rows, len(powers)), object)
    for column, term in zip(terms.T, powers, strict=True):
        for j, degree in term.items():
            column *= factor(X[:, j], degree)
    return terms


def _interleaved(row: Array, p: int) -> int:
    """Return the number whose digits are those of the inputs in turn."""
    return sum(
        x // p**j % p * p ** (len(row) * j + i) for i, x in enumerate(row) for j in range(x.bit_length())
    )


class _Node(NamedTuple):
    """The models ``basis @ steps[0] @ ... @ (t, 1)``, t in Z_p, and the rows that are right so far."""

    table: Array  # The residuals are ``table @ (t, 1)``, times a power of p.
    weights: Array
    basis: Array
    budget: mpq  # A rival's residuals here cost less than this.
    steps: tuple[Array, ...] = ()  # One for each digit that is fixed.
    lost_rows: bool = True  # Whether its parent had more rows.


def _rival_by_digits(problem: _Problem, budget: mpq, lister: "_Lister") -> Array | None:
    """Find a model that costs less than the budget, lowest digits first."""
    p = problem.p

    def children(node: _Node) -> Iterator[_Node]:
        table, weights, allowed = node.table, node.weights, node.budget
        if problem.is_max:  # A row that is lighter than the budget is free, and any other must be right.
            heavy = weights >= min(math.ceil(node.budget), int(weights.sum()) + 1)
            table, weights, allowed = table[heavy], weights[heavy], mpq(1)
        # A rival passes through one node at each depth, and these shares add up to less than the chance.
        chance = CHANCE / (len(node.steps) + 1) / (len(node.steps) + 2)
        for rows, step in lister.right_rows(table, weights, allowed, chance):
            left = (node.budget - int(weights.sum() - weights[rows].sum())) * problem.base
            below, lost_rows = lister.product(table[rows], step) // p, len(rows) < len(node.table)
            yield _Node(below, weights[rows], node.basis, left, (*node.steps, step), lost_rows)

    root = _Node(problem.table, problem.weights, np.eye(problem.table.shape[1], dtype=object), budget)
    stack = [iter([root if problem.integral else _with_denominators(root, problem.base, lister)])]
    while stack:
        if (node := next(stack[-1], None)) is None:
            stack.pop()
            continue
        if len(node.steps) == problem.precision:
            return reduce(np.matmul, node.steps, node.basis)[:, -1] % p ** len(node.steps)
        if not node.lost_rows and problem.precision is None:
            t = _solution(node.table, p)
            if t is not None and all(unknown.denominator % p for unknown in t):
                return reduce(np.matmul, node.steps, node.basis) @ t / mpq(node.basis[-1, -1])
        stack.append(children(node))
    return None


def _with_denominators(root: _Node, base: mpq, lister: "_Lister") -> _Node:
    """Widen the models in Z_p to all those in Q_p that a best rival could be."""
    table, basis, p = root.table, root.basis, lister.p
    widen, rank = np.array([1] * (len(basis) - 1) + [p], object), _gram(table[:, :-1]).rank()
    # Divide combinations of the columns by p, until they have the same rank mod p as in Q.
    while np.sum((step := lister.lattice(lister.digits(table * widen))).diagonal() == p) < rank:
        table, basis = table * widen @ step // p, basis * widen @ step
    # Now p**k in a denominator costs some row base**k. And some optimum is the solution of a set of rows
    # (the linear paper's Theorem 1), so its denominator is a minor.
    lift, budget, bound, lightest = 0, root.budget, _minor_bound(table), int(root.weights.min())
    while budget / base > lightest and p ** (lift + 1) <= bound:
        lift, budget = lift + 1, budget / base
    return _Node(table * widen**lift, root.weights, basis * widen**lift, budget)


class _Lister:
    """Lists the sets of rows that some t makes right, which means that ``row @ (t, 1)`` is 0 mod p."""

    def __init__(self, p: int, draws: random.Random, deadline: float) -> None:
        self.p, self.draws, self.deadline = p, draws, deadline
        self.chance = 0.0  # That a rival has been missed.
        self.dtype = np.int64 if p < _WORD else object

    def right_rows(
        self, table: Array, weights: Array, budget: mpq, chance: float
    ) -> Iterator[tuple[Array, Array]]:
        """Yield each set that omits less weight than the budget, with its lattice, but for this chance."""
        total = int(weights.sum())
        allowed = int(min(math.ceil(budget) - 1, total))
        # Weights that are rounded down can only let too much through.
        unit = allowed // 2**30 + 1
        allowed, rounded = allowed // unit, np.minimum(weights // unit, allowed // unit + 1).astype(np.int64)
        digits = self.assuming(whole := self.digits(table), rounded > allowed)
        if self.method(digits.shape[1] - 1, rounded, allowed)[0] > _QUICK // 100:  # Drop dependent columns.
            digits = digits[:, np.append(self.lattice(digits).diagonal()[:-1] == self.p, True)]
        ends = np.cumsum(rounded * digits.any(axis=1))
        size, trials = self.plan(digits, rounded, allowed, int(ends.max(initial=0)), chance)
        self.chance = CHANCE if size else self.chance
        seen = set()
        for _ in range(trials):
            drawn = np.searchsorted(ends, [self.draws.randrange(ends[-1]) for _ in range(size)], "right")
            for rows in self.listed(self.assuming(digits, drawn), np.arange(len(table)), rounded, allowed):
                self.check_time()
                key = np.packbits(np.bincount(rows)).tobytes()
                if key not in seen and total - int(weights[rows].sum()) < budget:
                    seen.add(key)
                    lattice = self.lattice(whole[rows])
                    # A set that makes further rows right is part of another, which is listed too.
                    if self.within(whole, lattice).any(axis=1).sum() + len(rows) == len(table):
                        yield rows, lattice

    def plan(self, digits: Array, weights: Array, allowed: int, total: int, chance: float) -> tuple[int, int]:
        """Choose how many rows a trial draws, and count the trials. One trial of no rows is certain.

        A row that is drawn by weight is wrong for a given t with a chance of at most ``allowed / total``.
        If all of a trial's rows are right, which has the chance q, it finds t. So T trials miss t with a
        chance of at most ``exp(-q T)``.
        """
        unknowns = digits.shape[1] - 1
        work, _ = self.method(unknowns, weights, allowed)
        plans = [(work // 10, 0, 1)]  # Certainty is worth ten times the work.
        if allowed < total and work > _QUICK:
            for size in range(1, unknowns + 1):
                trials = math.ceil(math.ceil(-math.log(chance)) / Fraction(total - allowed, total) ** size)
                plans.append((trials * self.method(unknowns - size, weights, allowed)[0], size, trials))
        return min(plans)[1:]

    def method(self, unknowns: int, weights: Array, allowed: int) -> tuple[int, str]:
        wrong_rows = allowed * len(weights) // (int(weights.sum()) + 1)
        return _method(self.p, unknowns, len(weights) + 1, wrong_rows)

    def listed(self, digits: Array, rows: Array, weights: Array, allowed: int) -> Iterator[Array]:
        """Yield the right ones among these rows, for every t whose wrong rows weigh at most ``allowed``."""
        wrong = ~digits[:, :-1].any(axis=1) & (digits[:, -1] != 0)
        while (allowed := allowed - int(weights[wrong].sum())) >= 0:
            digits, rows, weights = digits[~wrong], rows[~wrong], weights[~wrong]
            if not (undecided := digits.any(axis=1)).any():
                yield rows
                return
            method = self.method(digits.shape[1] - 1, weights, allowed)[1]
            if method == "tally" or (method == "vote" and weights[digits[:, 0] != 0].sum() > allowed):
                count = self.tallied if method == "tally" else self.voted
                for t in count(digits, weights, weights.sum() - allowed):
                    yield rows[digits @ np.array([*t, 1], self.dtype) % self.p == 0]
                return
            # Either the heaviest undecided row is right, or it is wrong and so are its multiples.
            reduced = self.assuming(digits, np.argmax((weights + 1) * undecided, keepdims=True))
            yield from self.listed(reduced, rows, weights, allowed)
            wrong = undecided & ~reduced.any(axis=1)

    def tallied(self, digits: Array, weights: Array, least: int) -> Iterator[Iterable[int]]:
        """Yield each t whose right rows weigh at least so much, from a table of all of them."""
        p, unknowns = self.p, digits.shape[1] - 1
        tally = np.zeros(p ** (unknowns + 1), np.int64)  # The weight of each possible row (r, a, ...).
        np.add.at(tally, digits @ p ** np.array([*range(unknowns)[::-1], unknowns]), weights)
        # Put every value t into one unknown at a time. The row (r - a t, a, ...) then becomes (r, ...).
        a, r, t = np.indices((p, p, p), sparse=True)
        before = (r - a * t) % p * p + a
        for _ in range(unknowns):
            tally = tally.reshape(p * p, -1).take(before, axis=0).sum(axis=0).swapaxes(1, 2)
        for index in _greatest(tally[0].ravel(), least):
            yield map(int, np.unravel_index(index, (p,) * unknowns))

    def voted(self, digits: Array, weights: Array, least: int) -> Iterator[Iterable[int]]:
        """Do the same by trying all unknowns but the first, on which the rows vote. Some voter is right."""
        p, voters, others = self.p, digits[:, 0] != 0, digits.shape[1] - 2
        rest = np.array([[*t, 1] for t in np.ndindex((p,) * others)], self.dtype)
        inverses = np.array([int(invert(-a, p)) for a in digits[voters, 0].tolist()], self.dtype)
        votes = rest @ (digits[voters, 1:].T * inverses % p) % p
        keys, places = np.unique(votes * len(rest) + np.arange(len(rest))[:, None], return_inverse=True)
        choices = (keys % len(rest)).astype(np.int64)
        tally = ((rest @ digits[~voters, 1:].T % p == 0) @ weights[~voters])[choices]
        np.add.at(tally, places.ravel(), np.tile(weights[voters], len(rest)))
        for index in _greatest(tally, least):
            yield (keys[index] // len(rest), *rest[choices[index], :-1])

    def assuming(self, digits: Array, rows: Array) -> Array:
        """Eliminate an unknown for each independent one of these rows, which are taken to be right."""
        return self.within(digits, self.lattice(right)) if len(right := digits[rows]) else digits

    def within(self, digits: Array, lattice: Array) -> Array:
        """Write rows in the unknowns that a lattice leaves open mod p."""
        return digits @ lattice[:, lattice.diagonal() != self.p] % self.p

    def lattice(self, digits: Array) -> Array:
        """Return a basis of the (t, 1) that make these rows right, with p on the diagonal at each pivot."""
        self.check_time()
        p, basis = self.p, np.eye(digits.shape[1], dtype=self.dtype)
        for j in range(len(basis) - 1 if len(digits) else 0):
            values = digits.dot(basis[:, j]) % p
            if value := int(values[i := values.argmax()]):
                pivot = digits[i].dot(basis) % p * int(invert(value, p)) % p
                basis -= basis[:, j, None] * pivot
                basis %= p
        basis[(pivots := basis.diagonal() == 0), pivots] = p
        return basis

    def digits(self, table: Array) -> Array:
        return (table % self.p).astype(self.dtype)

    def check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise TimeoutError

    def product(self, table: Array, step: Array) -> Array:
        """Multiply in machine words where that cannot overflow."""
        fits = self.dtype is not object and int(abs(table).max(initial=0)) * self.p * len(step) < 2**63
        return table.astype(np.int64 if fits else object) @ step


@lru_cache(maxsize=2**14)
def _method(p: int, unknowns: int, rows: int, wrong_rows: int) -> tuple[int, str]:
    """Estimate the work of the quickest way to list, and name its first step."""
    row_work = 20 if p < _WORD else 600
    counts = [(0, 0, "branch"), (1, 2 * rows * row_work, "vote")]
    for k in range(1, int(math.log(_TALLY_CELLS, p)) + 2):
        if p ** (k + 2) <= _TALLY_CELLS:
            counts.append((k, k * p ** (k + 2), "tally"))
        if p ** (k - 1) * rows <= _TALLY_CELLS:
            counts.append((k, 2 * p ** (k - 1) * rows * row_work, "vote"))
    # Branching on rows takes away unknowns, until k are left to be counted.
    ways = []
    for k, work, name in counts:
        if (left := unknowns - k) >= 0:
            branches = math.comb(wrong_rows + 1 + left, left)
            ways.append((branches * (100_000 + rows * row_work + work), "branch" if left else name))
    return min(ways)


def _greatest(values: Array, least: int) -> Array:
    """Return the places of the values that are at least so great, the greatest first."""
    places = np.flatnonzero(values >= least)
    return places[np.argsort(-values[places], kind="stable")]


def _solution(table: Array, p: int) -> Array | None:
    """Return a point (t, 1) that fits all rows exactly. It lies in Z_p if any does."""
    gram, width = _gram(table), table.shape[1]
    if gram.rank() > _gram(table[:, :-1]).rank():
        return None
    matrix = np.vstack([_integers(np.array(gram.tolist(), object)), np.eye(width, dtype=int)]) * mpq(1)
    # A pivot of the least valuation divides its row in Z_p, so the change of unknowns keeps to Z_p.
    while entries := [(_valuation(a, p), i, j) for (i, j), a in np.ndenumerate(matrix[:width, :-1]) if a]:
        _, i, j = min(entries)
        matrix = matrix - np.outer(matrix[:, j], matrix[i] / matrix[i, j])
    return matrix[width:, -1]


def _gram(table: Array) -> fmpz_mat:
    """Return a small matrix whose rows span the same space as the table's."""
    matrix = fmpz_mat(len(table), table.shape[1], table.ravel().tolist())
    return matrix.transpose() * matrix


def _minor_bound(table: Array) -> int:
    """Return a number above the size of every minor."""
    return math.prod(table.shape[1] * size + 2 for size in abs(table).max(axis=0))


def _valuation(x: int | mpq, p: int) -> int:
    return remove(x.numerator, p)[1] - remove(x.denominator, p)[1]


def _number(value: Any) -> int | mpq:
    """Read a number exactly. A float stands for the decimal that it prints as."""
    if isinstance(value, int | Integral | np.bool_):
        return int(value)
    return mpq(value.numerator, value.denominator) if isinstance(value, Rational) else mpq(str(value))


def _exact(values: Any, name: str, wanted: Iterable[str] = ()) -> Array:
    """Read a list, an array, a column, or the ``wanted`` columns of a frame."""
    if hasattr(values, "columns"):
        columns = list(getattr(values, "column_names", values.columns))
        if missing := [column for column in wanted if column not in columns]:
            raise ValueError(f"{name} lacks the columns {missing}, which the model was fitted on")
        return np.column_stack([_exact(values[column], name) for column in list(wanted) or columns])
    if "float" in str(getattr(values, "dtype", getattr(values, "type", ""))).lower():
        values = np.asarray(values).astype(str)  # A short float prints differently once it is widened.
    cells = np.array(values.to_list() if hasattr(values, "to_list") else values, object)
    try:
        return np.array(np.frompyfunc(_number, 1, 1)(cells), object)
    except (ValueError, ZeroDivisionError):
        raise ValueError(f"{name} must hold integers, fractions or decimals, with none missing") from None


def _fraction(x: int | mpq) -> Fraction:
    return Fraction(int(x.numerator), int(x.denominator))
