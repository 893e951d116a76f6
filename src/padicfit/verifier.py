"""A second proof that a fit is optimal, in one plain file that shares no code with the solver.

A model is a point ``(coef, 1)``, and a row of data is ``(terms, -y)``, so their product is a residual. The
checker knows the loss to beat, and looks for a *rival*: any model that loses less. It rests on three
arguments, and the estimates of work that choose between them can only cost time.

1. ``_rival_by_digits``: a row whose residual is not 0 mod p costs its weight, whatever the later digits are.
   So list the sets of rows that can be right mod p, drop the others, divide by p, and repeat.
2. ``_rival_by_count``: to count wrong rows, list once, modulo a prime above every minor. The same sets of
   rows can be fitted there as in Q, so this covers every denominator.
3. ``_Lister``: it lists those sets, all of them for certain or each by random trials.
"""

import hashlib
import math
import pickle
import random
import secrets
import time
from bisect import bisect
from collections.abc import Iterable, Iterator
from fractions import Fraction
from numbers import Integral, Rational
from typing import Any, NamedTuple

import numpy as np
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
    model: object,
    X: object,
    y: object,
    sample_weight: object = None,
    random_state: int | None = None,
    *,
    time_limit: float | None = 60,
) -> Verification:
    """Recompute a model's loss, and prove again that no model loses less.

    Parameters
    ----------
    model : fitted PadicLinearRegression or PadicPolynomialRegression, with the sum or the count loss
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
    fit: Any = getattr(model, "fit_", model)
    if getattr(fit, "kind", None) not in ("linear", "polynomial") or fit.options.loss == "max":
        raise ValueError("verify needs a fitted linear or polynomial model, with the sum or the count loss")
    seed = secrets.randbits(32) if random_state is None else int(random_state)
    problem, point = _posed(fit, X, y, sample_weight)
    loss = problem.loss_of(point)
    if loss != fit.loss_:
        return Verification("refuted", "the model's loss on these rows is not what it claims", loss, 1, seed)
    if not problem.allows(point) or (fit.intercept_ and not fit.options.fit_intercept):
        return Verification("refuted", "the model has coefficients that its options forbid", loss, 1, seed)

    rows = pickle.dumps((seed, problem.table.tolist(), problem.weights.tolist()), protocol=4)
    draws = random.Random(hashlib.sha256(rows).digest())
    by_digits = problem.base > 1 or problem.precision is not None
    try:
        lister = _Lister(problem.p if by_digits else _prime_above_minors(problem.table), draws, time_limit)
        search = _rival_by_digits if by_digits else _rival_by_count
        rival = search(problem, mpq(loss) / problem.unit, lister) if loss else None
    except (TimeoutError, RecursionError):
        reason = "the loss is right, but better models could not be ruled out within the limits"
        return Verification("loss only", reason, loss, 1, seed)
    if rival is not None:
        coef = np.array([_fraction(c) for c in rival[: len(fit.coef_)]], object)
        better = Rival(coef, _fraction(rival[-2] if fit.options.fit_intercept else 0), problem.loss_of(rival))
        return Verification("refuted", "another model loses less", loss, 1, seed, better)
    scope = "no model in Z_p" if problem.integral else "no model"
    if by_digits and not problem.integral:
        scope += ", even with p in a denominator,"
    proof = f"random trials, which err with a chance below {CHANCE:g}" if lister.chance else "a certain proof"
    reason = f"the loss is right, and {scope} loses less, by {proof}"
    return Verification("confirmed", reason, loss, lister.chance, seed)


class _Problem(NamedTuple):
    """Rows of integers with whole weights. A residual of valuation v costs ``unit * weight * base**-v``."""

    table: Array
    weights: Array
    unit: mpq
    p: int
    base: mpq  # It is 1 for the count loss.
    integral: bool
    precision: int | None

    def loss_of(self, point: Array) -> Fraction:
        loss = mpq(0)
        for residual, weight in zip(self.table @ point, self.weights.tolist(), strict=True):
            if residual and (level := _valuation(residual, self.p)) < (self.precision or math.inf):
                loss += weight * self.base**-level
        return _fraction(loss * self.unit)

    def allows(self, point: Array) -> bool:
        return not self.integral or all(c.denominator % self.p for c in point)


def _posed(fit: Any, X: object, y: object, sample_weight: object) -> tuple[_Problem, Array]:
    """Pose the problem from the fit's options, and return it with the fit's model."""
    options, terms, y = fit.options, _terms(fit, X), _exact(y, "y")
    rows, width = terms.shape
    weights = _exact(1 if sample_weight is None else sample_weight, "sample_weight")
    if y.shape not in ((rows,), (rows, 1)):
        raise ValueError(f"y has the shape {y.shape}, for {rows} rows")
    if weights.shape not in ((), (rows,)) or np.any(weights < 0):
        raise ValueError(f"sample_weight must have one weight for each of {rows} rows, none negative")
    # The penalty is a row (e_j, 0) of weight alpha for each coefficient but the intercept.
    table = np.vstack([np.column_stack([terms, np.ones(rows, int), -y]), np.eye(width, width + 2, dtype=int)])
    weights = np.append(np.broadcast_to(weights, rows), _exact([options.alpha] * width, "alpha"))
    point = _exact([*fit.coef_, fit.intercept_, 1], "coef")
    if not options.fit_intercept:
        table, point = np.delete(table, width, axis=1), np.delete(point, width)
    table, weights = table[weights > 0], weights[weights > 0]
    # Each row is multiplied by its denominator, and its weight makes up for that.
    p, base = options.p, mpq(1 if options.loss == "count" else _number(options.base or options.p))
    scales = np.array([math.lcm(*(cell.denominator for cell in row)) for row in table], object)
    if options.precision and not np.all(scales % p):
        raise ValueError("a model with a precision needs data in Z_p, with no p in a denominator")
    table, weights = _integers(table * scales[:, None]), weights * [base ** _valuation(s, p) for s in scales]
    unit = mpq(1, math.lcm(*{weight.denominator for weight in weights}))
    weights = _integers(weights / unit).astype(np.int64 if weights.sum() / unit < 2**62 else object)
    integral = options.integral or options.precision is not None
    return _Problem(table, weights, unit, p, base, integral, options.precision), point


def _terms(fit: Any, X: Any) -> Array:
    """Return what each coefficient multiplies in each row: a product of powers of the inputs."""
    powers, rows = fit.term_powers(), X.shape[0] if hasattr(X, "shape") else len(X)
    if (rows + len(powers)) * len(powers) > MAX_CELLS:
        raise ValueError(f"{rows:,} rows of {len(powers):,} terms are over verify's {MAX_CELLS:,} cells")
    X = _exact(X.toarray() if hasattr(X, "toarray") else X, "X", getattr(fit, "feature_names_in_", ()))
    if X.shape != (rows, fit.n_features_in_) or not rows:
        raise ValueError(f"X must have rows of {fit.n_features_in_} features, got the shape {X.shape}")
    terms = np.ones((rows, len(powers)), object)
    for column, term in zip(terms.T, powers, strict=True):
        column *= math.prod(X[:, j] ** power for j, power in term.items())
    return terms


def _rival_by_count(problem: _Problem, budget: mpq, lister: "_Lister") -> Array | None:
    """Find a model whose wrong rows weigh less than the budget. The model's own p matters only for Z_p."""
    for rows, _ in lister.right_rows(problem.table, problem.weights, budget, CHANCE):
        point, _ = _solved(problem.table[rows], problem.p)
        if point is not None and problem.allows(point):
            return point
    return None


def _rival_by_digits(problem: _Problem, budget: mpq, lister: "_Lister") -> Array | None:
    """Find a model that costs less than the budget, lowest digits first."""
    p, table = problem.p, problem.table
    basis = np.eye(table.shape[1], dtype=object)

    def search(table: Array, weights: Array, budget: mpq, depth: int) -> Array | None:
        """Find a point (t, 1), with t in Z_p, at which these rows cost less than the budget."""
        if depth == problem.precision:
            return np.eye(table.shape[1], dtype=object)[-1]
        # A rival passes through one call at each depth, and these shares add up to less than the chance.
        for rows, step in lister.right_rows(table, weights, budget, CHANCE / (depth + 1) / (depth + 2)):
            if len(rows) == len(table) and not problem.precision:  # They may be right in every digit.
                point, _ = _solved(table, p)
                if point is not None and all(t.denominator % p for t in point):
                    return point
            left = (budget - int(weights.sum() - weights[rows].sum())) * problem.base
            in_words = p < _WORD and int(abs(table[rows]).max(initial=0)) * p * len(step) < 2**63
            below = table[rows].astype(np.int64 if in_words else object) @ step // p
            if (point := search(below, weights[rows], left, depth + 1)) is not None:
                return step @ point % p**problem.precision if problem.precision else step @ point
        return None

    if not problem.integral:  # Widen the models in Z_p to all those in Q_p that a best rival could be.
        widen = np.array([1] * (len(basis) - 1) + [p], object)
        _, rank = _solved(table, p)
        # Divide combinations of the columns by p, until they have the same rank mod p as in Q.
        while True:
            step = lister.lattice(lister.digits(table * widen))
            if np.sum(step.diagonal() == p) == rank:
                break
            table, basis = table * widen @ step // p, basis * widen @ step
        # Now p**k in a denominator costs some row base**k. And some optimum is the solution of a set of rows
        # (the linear paper's Theorem 1), so its denominator is a minor.
        k, bound, lightest = 0, _minor_bound(table), int(problem.weights.min())
        while budget / problem.base > lightest and p ** (k + 1) <= bound:
            k, budget = k + 1, budget / problem.base
        table, basis = table * widen**k, basis * widen**k
    point = search(table, problem.weights, budget, 0)
    return None if point is None else basis @ point / mpq(basis[-1, -1])


class _Lister:
    """Lists the sets of rows that some t makes right, which means that ``row @ (t, 1)`` is 0 mod p."""

    def __init__(self, p: int, draws: random.Random, time_limit: float | None) -> None:
        self.p, self.draws = p, draws
        self.deadline = math.inf if time_limit is None else time.monotonic() + time_limit
        self.chance = 0.0  # That a rival has been missed.

    def right_rows(
        self, table: Array, weights: Array, budget: mpq, chance: float
    ) -> Iterator[tuple[Array, Array]]:
        """Yield each set that omits less weight than the budget, with its lattice, but for this chance."""
        allowed = int(min(math.ceil(budget) - 1, int(weights.sum())))
        whole = self.digits(table)
        digits = self.within(whole, self.lattice(whole[weights > allowed]))
        if self.method(digits.shape[1] - 1, weights, allowed)[0] > _QUICK // 100:  # Drop dependent columns.
            digits = digits[:, np.append(self.lattice(digits).diagonal()[:-1] == self.p, True)]
        seen = set()
        for trial in self.trials(digits, weights, allowed, chance):
            for rows in self.listed(trial, np.arange(len(table)), weights, allowed):
                if (key := np.packbits(np.bincount(rows)).tobytes()) not in seen:
                    seen.add(key)
                    lattice = self.lattice(whole[rows])
                    # A set that makes further rows right is part of another, which is listed too.
                    if self.within(whole, lattice).any(axis=1).sum() + len(rows) == len(table):
                        yield rows, lattice

    def trials(self, digits: Array, weights: Array, allowed: int, chance: float) -> Iterator[Array]:
        """Yield the rows as they are or, if that is far slower, with some random ones taken to be right.

        A row that is drawn by weight is wrong for a given t with a chance of at most ``allowed / total``.
        If all of a trial's rows are right, which has the chance q, it finds t. So T trials miss t with a
        chance of at most ``exp(-q T)``.
        """
        unknowns = digits.shape[1] - 1
        ends = np.cumsum(weights * digits.any(axis=1))
        total = int(ends.max(initial=0))
        work, _ = self.method(unknowns, weights, allowed)
        plans = [(work // 10, 0, 1)]  # Certainty is worth ten times the work.
        for size in range(1, unknowns + 1) if allowed < total and work > _QUICK else ():
            count = math.ceil(math.ceil(-math.log(chance)) / Fraction(total - allowed, total) ** size)
            plans.append((count * self.method(unknowns - size, weights, allowed)[0], size, count))
        _, size, count = min(plans)
        self.chance = CHANCE if size else self.chance
        for _ in range(count):
            drawn = [bisect(ends, self.draws.randrange(total)) for _ in range(size)]
            yield self.within(digits, self.lattice(digits[drawn]))

    def method(self, unknowns: int, weights: Array, allowed: int) -> tuple[int, str]:
        """Estimate the work of the quickest way to list, and name its first step."""
        p, rows = self.p, len(weights) + 1
        pass_work = rows * (20 if p < _WORD else 600)
        endings = [(0, 0, "branch")]  # Branching takes away unknowns, until k are left to be counted.
        for k in range(1, min(unknowns, int(math.log(_TALLY_CELLS, p)) + 1) + 1):
            if p ** (k + 2) <= _TALLY_CELLS:
                endings.append((k, k * p ** (k + 2), "tally"))
            if k == 1 or p ** (k - 1) * rows <= _TALLY_CELLS:
                endings.append((k, 2 * p ** (k - 1) * pass_work, "vote"))
        wrong_rows = allowed * rows // (int(weights.sum()) + 1)
        ways = []
        for k, work, name in endings:
            branches = math.comb(wrong_rows + 1 + unknowns - k, unknowns - k)
            ways.append((branches * (100_000 + pass_work + work), name if k == unknowns else "branch"))
        return min(ways)

    def listed(self, digits: Array, rows: Array, weights: Array, allowed: int) -> Iterator[Array]:
        """Yield the right ones among these rows, for every t whose wrong rows weigh at most ``allowed``."""
        wrong = ~digits[:, :-1].any(axis=1) & (digits[:, -1] != 0)
        while weights[wrong].sum() <= allowed:
            allowed -= int(weights[wrong].sum())
            digits, rows, weights = digits[~wrong], rows[~wrong], weights[~wrong]
            undecided = digits.any(axis=1)
            if not undecided.any():
                yield rows
                return
            _, method = self.method(digits.shape[1] - 1, weights, allowed)
            if method == "tally" or (method == "vote" and weights[digits[:, 0] != 0].sum() > allowed):
                count = self.tallied if method == "tally" else self.voted
                points, totals = count(digits, weights, weights.sum() - allowed)
                for t in points[np.argsort(-totals, kind="stable")]:
                    self.check_time()
                    yield rows[(digits[:, :-1] @ t + digits[:, -1]) % self.p == 0]
                return
            # Either the heaviest undecided row is right, or it is wrong and so are its multiples.
            reduced = self.within(digits, self.lattice(digits[[np.argmax(weights * undecided)]]))
            yield from self.listed(reduced, rows, weights, allowed)
            wrong = undecided & ~reduced.any(axis=1)

    def tallied(self, digits: Array, weights: Array, least: int) -> tuple[Array, Array]:
        """Return each t whose right rows weigh at least so much, and those weights, from a table of all t."""
        p, unknowns = self.p, digits.shape[1] - 1
        tally = np.zeros(p ** (unknowns + 1), weights.dtype)  # The weight of each possible row (r, a, ...).
        np.add.at(tally, digits @ p ** np.array([*range(unknowns)[::-1], unknowns]), weights)
        # Put every value t into one unknown at a time. The row (r - a t, a, ...) then becomes (r, ...).
        a, r, t = np.indices((p, p, p), sparse=True)
        before = (r - a * t) % p * p + a
        for _ in range(unknowns):
            tally = tally.reshape(p * p, -1).take(before, axis=0).sum(axis=0).swapaxes(1, 2)
        totals = tally[0].reshape((p,) * unknowns)
        return np.argwhere(totals >= least), totals[totals >= least]

    def voted(self, digits: Array, weights: Array, least: int) -> tuple[Array, Array]:
        """Do the same by trying all unknowns but the first, on which the rows vote. Some voter is right."""
        p, voters = self.p, digits[:, 0] != 0
        rest = np.array([[*t, 1] for t in np.ndindex((p,) * (digits.shape[1] - 2))], digits.dtype)
        inverses = np.array([int(invert(-a, p)) for a in digits[voters, 0].tolist()], digits.dtype)
        votes = rest @ (digits[voters, 1:].T * inverses % p) % p
        keys, places = np.unique(votes * len(rest) + np.arange(len(rest))[:, None], return_inverse=True)
        choices = (keys % len(rest)).astype(np.int64)
        totals = ((rest @ digits[~voters, 1:].T % p == 0) @ weights[~voters])[choices]
        np.add.at(totals, places.ravel(), np.tile(weights[voters], len(rest)))
        enough = totals >= least
        return np.column_stack([keys[enough] // len(rest), rest[choices[enough], :-1]]), totals[enough]

    def lattice(self, digits: Array) -> Array:
        """Return a basis of the (t, 1) that make these rows right, with p on the diagonal at each pivot."""
        self.check_time()
        p, basis = self.p, np.eye(digits.shape[1], dtype=digits.dtype)
        for j in range(len(basis) - 1 if len(digits) else 0):
            values = digits.dot(basis[:, j]) % p
            i = values.argmax()
            if values[i]:
                pivot = digits[i].dot(basis) % p * int(invert(int(values[i]), p)) % p
                basis = (basis - basis[:, j, None] * pivot) % p
        pivots = basis.diagonal() == 0
        basis[pivots, pivots] = p
        return basis

    def within(self, digits: Array, lattice: Array) -> Array:
        """Write rows in the unknowns that a lattice leaves open mod p."""
        is_open = lattice.diagonal() != self.p
        return digits if is_open.all() else digits @ lattice[:, is_open] % self.p

    def digits(self, table: Array) -> Array:
        return (table % self.p).astype(np.int64 if self.p < _WORD else object)

    def check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise TimeoutError


def _solved(table: Array, p: int) -> tuple[Array | None, int]:
    """Return a point (t, 1) that fits all rows exactly, in Z_p if any does, and the rank of the terms."""
    width, rank = table.shape[1], 0
    gram = table.T.astype(object) @ table  # Its few rows span the same space as the table's.
    matrix = np.vstack([gram, np.eye(width, dtype=int)]) * mpq(1)
    # A pivot of the least valuation divides its row in Z_p, so the change of unknowns keeps to Z_p.
    while entries := [(_valuation(a, p), i, j) for (i, j), a in np.ndenumerate(matrix[:width, :-1]) if a]:
        _, i, j = min(entries)
        matrix = matrix - np.outer(matrix[:, j], matrix[i] / matrix[i, j])
        rank += 1
    return None if any(matrix[:width, -1]) else matrix[width:, -1], rank


def _minor_bound(table: Array) -> int:
    """Return a number above the size of every minor."""
    return math.prod(table.shape[1] * size + 2 for size in abs(table).max(axis=0))


def _prime_above_minors(table: Array) -> int:
    bits = _minor_bound(table).bit_length()
    if bits >= _MERSENNE[-1]:
        raise TimeoutError
    return 2 ** min(k for k in _MERSENNE if k > bits) - 1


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
