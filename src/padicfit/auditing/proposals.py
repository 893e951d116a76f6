"""Propose the terms of formulas, in floats. Nothing here is trusted until it is checked exactly.

Many small draws of rows are searched at once. A draw is taken at random, or from a stretch of the table in
the order of some column, so that some draws miss every wrong cell and lie within one group. Matching pursuit
picks terms on half of the draw, and the other half must bear them out.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.auditing.formulas import Term
from padicfit.auditing.sheet import Sheet, mode
from padicfit.linalg.pursuit import greedy_terms
from padicfit.solver.runtime.watch import Watch

BATCH_CELLS = 200_000
MOST_FACTORS = 6  # In a product of powers.
# For each kind of draw: the rows in half of it, the most terms to pick, and the draws for each column.
Plan = Sequence[tuple[int, int, int]]
SUMS: Plan = (7, 4, 50), (12, 7, 40), (32, 14, 8)
RATIOS: Plan = (9, 5, 10), (16, 8, 5)


class Proposal(NamedTuple):
    """Terms that seem to be linearly dependent. The others were to explain the first."""

    score: float
    terms: list[Term]
    rows: Array  # Some rows in which they are dependent.
    coefficients: Sequence[float] = ()


class Terms(NamedTuple):
    """Terms to choose from, one in each row of the arrays: 1, then the columns, then any others."""

    names: list[Term]
    values: Array
    margins: Array  # How far rounding may have moved each value.


class Proposer:
    """Proposes each kind of formula for a sample."""

    def __init__(self, sheet: Sheet, target: str | None, watch: Watch) -> None:
        self.watch = watch
        self.random = np.random.default_rng(0)
        self.keys = list(sheet.keys.values())
        self.columns = Terms(
            [(), *zip(sheet.numbers)],
            np.array([np.ones(sheet.rows), *(x.floats for x in sheet.numbers.values())]),
            np.array([np.zeros(sheet.rows), *(x.margins for x in sheet.numbers.values())]),
        )
        self.all = range(1, len(sheet.numbers) + 1)
        self.targets = self.all if target is None else [self.columns.names.index((target,))]

    def sums(self) -> Iterator[Proposal]:
        """Propose linear formulas, of up to 60 terms."""
        width = min(len(self.all), 60)
        long_sums = [(width + 17, width + 5, 2)] if width > 11 else []
        return self._drawn(self.columns, self.targets, [*SUMS, *long_sums])

    def ratios(self) -> Iterator[Proposal]:
        """Propose formulas in which one column multiplies others, and among few columns any products."""
        for j in self.all:
            # A ratio multiplies the terms of its denominator, and they explain a column of its numerator.
            explained = self.all if j in self.targets else self.targets
            yield from self._drawn(self._with_products([(j, k) for k in self.all]), explained, RATIOS)
        if len(self.all) < 15:
            terms = self._with_products(list(combinations_with_replacement(self.all, 2)))
            yield from self._drawn(terms, self.targets, [(20, 10, 20)])

    def products(self) -> Iterator[Proposal]:
        """Propose products of powers, as sums of logarithms. A rate r also comes as 1 + r and 1 - r."""
        names = self.columns.names.copy()
        values, margins = map(list, (self.columns.values, self.columns.margins))
        for j in self.all:
            size = np.quantile(abs(np.nan_to_num(values[j])), 0.9)
            whole = 1 if size <= 1 else 100
            if size <= whole and whole * len(self.all) < (100 if whole == 1 else 2500):
                names += [("", *names[j])] * 2  # The empty name stands for the constant in the sum.
                values += [whole + values[j], whole - values[j]]
                margins += [margins[j]] * 2
        sizes = np.where(np.equal(values, 0), np.nan, np.abs(values))
        logarithms = Terms(names, np.vstack([values[0], np.log(sizes[1:])]), margins / sizes)
        for score, factors, rows, coefficients in self._drawn(logarithms, self.targets, SUMS):
            powers = np.array([c for factor, c in zip(factors, coefficients, strict=True) if factor])
            if abs(powers - powers.round()).max() <= 0.1 and abs(powers.round()).sum() <= MOST_FACTORS:
                factors = list(filter(None, factors))
                yield Proposal(score, _expanded(factors, powers) + _expanded(factors, -powers), rows)

    def offset_sums(self) -> Iterator[Proposal]:
        """Propose sums that no draw finds, as their constant varies, by rounding least-squares slopes."""
        rows, usable = self._pool(self.columns, 50)
        for j in np.intersect1d(self.targets, usable) if len(rows) > 3 * len(usable) else ():
            self.watch.check()
            others = usable[usable != j]
            design = self.columns.values[others][:, rows].T
            y = self.columns.values[j, rows]
            kept = np.ones(len(rows), bool)
            for _ in range(3):
                slopes = np.linalg.lstsq(design[kept], y[kept])[0]
                misses = abs(y - design @ slopes)
                kept = misses <= np.quantile(misses, 0.9)
            slopes[0] = 0
            offsets = (y - design @ slopes.round()).round(9)
            if (commonest := offsets == mode(offsets)).mean() > 0.12:
                terms = [self.columns.names[k] for k in [j, *others[abs(slopes) > 0.5], 0]]
                yield Proposal(0, terms, rows[commonest])

    def _with_products(self, pairs: list[tuple[int, int]]) -> Terms:
        """Return the columns and the products of some pairs of them."""
        names, values, margins = self.columns
        a, b = np.transpose(pairs)
        return Terms(
            names + [tuple(sorted(names[j] + names[k])) for j, k in pairs],
            np.vstack([values, values[a] * values[b]]),
            np.vstack([margins, abs(values[a]) * margins[b] + abs(values[b]) * margins[a]]),
        )

    def _drawn(self, terms: Terms, targets: Sequence[int], plan: Plan) -> Iterator[Proposal]:
        """Make the draws of a plan, in batches. With blanks, each small batch has other rows and terms."""
        for size, steps, repeats in plan:
            draws = repeats * min(len(targets) + 6, 50)
            batch = 100 if np.isnan(terms.values).any() else BATCH_CELLS // (size * len(terms.names)) + 1
            for done in range(0, draws, batch):
                self.watch.check()
                pool, usable = self._pool(terms, 2 * size)
                height = min(size, len(pool))
                leads = np.intersect1d(targets, usable)
                if height > 3 and len(leads):
                    explained = self.random.choice(leads, min(batch, draws - done))
                    is_open = usable != explained[:, None]
                    # One formula can hide another, so every third draw lacks some terms.
                    is_open[::3, 1:] &= self.random.random(is_open[::3, 1:].shape) > 0.35
                    rows = self._rows(pool, 2 * height, len(explained))
                    yield from _pursued(terms, rows, explained, usable * is_open, min(steps, height - 2))

    def _pool(self, terms: Terms, least: int) -> tuple[Array, Array]:
        """Return the rows that have as many terms as leave enough, in a random order, and those terms."""
        blank = np.isnan(terms.values)
        kept = ~blank[self.targets].all(axis=0)
        for j in self.random.permutation(np.flatnonzero(blank.any(axis=1))):
            fewer = kept & ~blank[j]
            if fewer.sum() >= min(least, 0.7 * kept.sum()) or (kept.all() and fewer.sum() > 5):
                kept = fewer
        return np.flatnonzero(kept), np.flatnonzero(~blank[:, kept].any(axis=1))

    def _rows(self, pool: Array, size: int, count: int) -> Array:
        """Return so many draws from a pool of rows: half at random, and half from a stretch of some key."""
        orders = []
        for k in self.random.permutation(len(self.keys))[:12]:
            shuffled = self.random.permutation(pool)
            orders += [shuffled, shuffled[np.argsort(self.keys[k][shuffled], kind="stable")]]
        ranges = len(orders), len(pool), max(len(pool) // (4 * size), 1)
        order, start, stride = (self.random.integers(0, stop, (count, 1)) for stop in ranges)
        steps = np.arange(size) if len(pool) < 2 * size else np.r_[0:size:2, 1:size:2]
        return np.array(orders)[order, (start + (stride + 1) * steps) % len(pool)]


def _expanded(factors: list[Term], powers: Array) -> list[Term]:
    """Multiply out the factors whose powers are positive. Each is the sum of its names."""
    repeated = [factor for factor, power in zip(factors, powers, strict=True) for _ in range(round(power))]
    return sorted({tuple(sorted(filter(None, choice))) for choice in product(*repeated)})


def _pursued(terms: Terms, rows: Array, explained: Array, choices: Array, steps: int) -> Iterator[Proposal]:
    """Yield the draws in which up to so many of their choices explain a term, to within the margins."""
    each = np.arange(len(rows))[:, None]
    size = rows.shape[1] // 2
    y, y_margin = (x[explained[:, None], rows] for x in (terms.values, terms.margins))
    # Without weights, the rows with the largest values would choose every term.
    weights = 1 / (abs(y) + abs(y).mean(axis=1)[:, None] / 2 + 1e-30)[:, None, :size]
    target = y[:, :size] * weights[:, 0]
    design = terms.values[choices[:, :, None], rows[:, None, :size]] * weights
    if size > 10:  # A wrong row is one more term, which is 1 in that row alone.
        design = np.hstack([design, np.broadcast_to(np.eye(size), (len(rows), size, size))])
    picks = greedy_terms(design, target, steps)
    is_term = (picks >= 0) & (picks < choices.shape[1])
    chosen = choices[each, picks * is_term]
    values, margins = (x[chosen[:, :, None], rows[:, None]] for x in (terms.values, terms.margins))
    noise = ((np.hstack([margins, y_margin[:, None]])[:, :, :size] * weights) ** 2).sum(axis=2)
    slopes, error = _pruned(design[each, picks] * (picks >= 0)[:, :, None], target, noise)
    is_exact = error < 1e-9
    is_good = np.isfinite(error) & ((slopes != 0).sum(axis=1) < size - 1)
    slopes[~is_term] = 0
    allowed = 2 * (y_margin + (abs(slopes[:, None]) @ margins)[:, 0])
    allowed[is_exact] = 1e-7 * abs(y[is_exact]).mean(axis=1)[:, None]
    fits = abs(y - (slopes[:, None] @ values)[:, 0]) <= allowed
    # A fit is sharp where the column's values are much further from their median than from the formula.
    spread = np.where(fits, abs(y - np.median(y[:, :size], axis=1)[:, None]), 0)
    sharpness = np.log(np.clip(spread / np.maximum(allowed, y_margin / 2), 1, 1000)).mean(axis=1)
    for k in np.flatnonzero(is_good & (fits[:, size:].mean(axis=1) > 0.3) & (sharpness > 0.3)):
        used = np.flatnonzero(slopes[k])
        names = [terms.names[j] for j in [explained[k], *chosen[k, used]]]
        score = sharpness[k] + is_exact[k] - 0.3 * len(used)
        yield Proposal(score, names, rows[k, fits[k]], [1, *-slopes[k, used]])


def _pruned(design: Array, y: Array, noise: Array) -> tuple[Array, Array]:
    """Fit least squares, and drop terms while rounding explains the residual, or while there is none.

    ``noise`` has the sum of the squared margins of each term, and then of y. Returns the slopes, and the
    root mean square of the residual, which is infinite where rounding does not explain it.
    """
    each = np.arange(len(y))
    count = design.shape[1]
    norms = np.linalg.norm(design, axis=2)
    active = norms > 0
    norms[~active] = 1
    unused = np.eye(count, count + 1) * ~active[:, :, None]  # These rows hold the slopes of empty terms at 0.
    system = np.hstack([np.dstack([design.mT / norms[:, None], y]), unused])
    triangle = np.asarray(np.linalg.qr(system, mode="r"))
    inverse = np.linalg.inv(triangle[:, :count, :count] + 1e-30 * np.eye(count))
    slopes = (inverse @ triangle[:, :count, count:])[:, :, 0]
    covariance = inverse @ inverse.mT
    squares = triangle[:, count, count] ** 2
    floor = 4e-20 * (y**2).sum(axis=1)
    noise[squares <= floor / 4] = 0  # An exact fit must stay exact.

    def allowed(slopes: Array) -> Array:
        return floor + (noise[:, -1] + ((slopes / norms) ** 2 * noise[:, :-1]).sum(axis=1)) / 2

    for _ in range(count):
        variances = np.where(active, covariance.diagonal(axis1=1, axis2=2), 1).clip(1e-300)
        rises = np.where(active, slopes**2 / variances, np.inf)
        worst = rises.argmin(axis=1)
        pull = covariance[each, worst] / variances[each, worst, None]
        fewer = slopes - pull * slopes[each, worst, None]
        drop = squares + rises[each, worst] <= allowed(fewer)
        if not drop.any():
            break
        slopes[drop] = fewer[drop]
        squares[drop] += rises[each, worst][drop]
        covariance[drop] -= pull[drop, :, None] * covariance[each, worst][drop, None]
        active[each[drop], worst[drop]] = False
    error = np.where(squares <= allowed(slopes), np.sqrt(squares / y.shape[1]), np.inf)
    return np.where(active, slopes / norms, 0), error
