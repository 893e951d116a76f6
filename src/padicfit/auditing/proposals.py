"""Propose the terms of each kind of formula. Nothing here is trusted until it is checked exactly."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.auditing.draws import Batch, Hit, drawn_rows, filled_rows, pursued
from padicfit.auditing.formulas import Formula, Term
from padicfit.auditing.sheet import Sheet, mode

BATCH_CELLS = 200_000
MOST_POWER = 3

# Which terms may explain a column: the others; their products with one multiplier; both; or all products.
Layout = Literal["sums", "ratios", "mixed", "pairs"]


class Proposal(NamedTuple):
    """Terms that seem to be linearly dependent, and some rows in which they are."""

    terms: tuple[Term, ...]  # The first is the one that the others were to explain.
    rows: Array


class Factors(NamedTuple):
    """What terms are made of, one in each row: 1, then one for each column, then any others."""

    values: Array
    margins: Array
    origins: Array  # The column that each comes from, counted from 1.


class Proposer:
    """Proposes formulas for a sample. A draw lacks a column of each ``known`` one, so as to find others."""

    def __init__(self, sheet: Sheet, target: str | None, stop: Callable[[], None]) -> None:
        self.keys, self.stop, self.random = list(sheet.keys.values()), stop, np.random.default_rng(0)
        self.names = ["", *sheet.numbers]
        self.target = [] if target is None else [self.names.index(target)]
        self.known: Sequence[Formula] = ()
        columns = sheet.numbers.values()
        values = np.array([np.ones(sheet.rows), *(x.floats for x in columns)])
        margins = np.array([np.zeros(sheet.rows), *(x.margins for x in columns)])
        self.columns = Factors(values, margins, np.arange(len(values)))
        self.coarseness = np.nan_to_num(np.nansum(margins, axis=1) / np.nansum(abs(values), axis=1))
        # An amount that is mostly 0 shows its part in a formula only in the other rows.
        self.idle = np.array([(x == 0) & ((x == 0).mean() > 0.3 and len(np.unique(x)) > 9) for x in values])

    def sums(self) -> list[Proposal]:
        """Propose linear formulas, of up to 60 terms."""
        hits, width = self._linear_hits(self.columns), min(len(self.names), 60)
        if width > 12:
            hits += self._hits(self.columns, "sums", width + 16, width + 4, 12 if self.target else 3 * width)
        return self._ranked(hits, self._terms)

    def products(self) -> list[Proposal]:
        """Propose formulas in which one column multiplies others, and among few columns any products."""
        width = len(self.names)
        pairs = width * (2 if self.target else width) * (2 if width < 24 else 1)
        hits = [
            *self._hits(self.columns, "ratios", 10, 5, max(5 * pairs, 400)),
            *self._hits(self.columns, "mixed", 8, 5, max(4 * pairs, 300)),
            *self._hits(self.columns, "mixed", 16, 8, max(4 * pairs, 200)),
            *self._hits(self.columns, "pairs", 20, 10, 20 * width if width < 16 else 0),
        ]
        return self._ranked(hits, self._terms)

    def powers(self) -> list[Proposal]:
        """Propose products of powers, as sums of logarithms. A rate r also comes as 1 + r and 1 - r."""
        values, margins, origins = self.columns
        factors = [(j, 0, 1) for j in origins]  # Each is a column, a shift and a sign.
        for j, size in enumerate(np.quantile(abs(np.nan_to_num(values[1:])), 0.9, axis=1), 1):
            if (size <= 1 and len(values) < 100) or (size < 100 and len(values) < 25):
                factors += [(j, 1 if size <= 1 else 100, sign) for sign in (1, -1)]
        origins, shifts, signs = np.array(factors).T
        sizes = abs(shifts[:, None] + signs[:, None] * values[origins])
        sizes[sizes == 0] = np.nan
        logs = Factors(np.vstack([values[:1], np.log(sizes[1:])]), margins[origins] / sizes, origins)

        def terms(hit: Hit) -> tuple[Term, ...]:
            """Multiply out the factors with positive powers, and those with negative ones."""
            sides: list[list[Term]] = [[()], [()]]
            powers = [(k, power) for (k, _), power in zip(hit.factors, hit.coefficients, strict=True) if k]
            if len(powers) > 5 or any(
                abs(c - round(c)) > 0.1 or abs(c) > MOST_POWER + 0.1 for _, c in powers
            ):
                return ()
            for k, power in powers:
                side = sides[int(power < 0)]
                for _ in range(round(abs(power))):
                    products = [tuple(sorted((*term, self.names[origins[k]]))) for term in side]
                    side[:] = side + products if shifts[k] else products
            return tuple(dict.fromkeys(sides[0] + sides[1]))

        return self._ranked(self._linear_hits(logs), terms)

    def offset_sums(self) -> list[Proposal]:
        """Propose sums that no draw finds, as their constant varies, by rounding least-squares slopes."""
        proposals, rows = [], filled_rows(np.isnan(self.columns.values), self.target, 50, self.random)
        values = self.columns.values[:, rows]
        usable = np.isnan(values).sum(axis=1) == 0
        for explained in self._leads(usable) if len(rows) > 3 * usable.sum() else ():
            self.stop()
            others = np.flatnonzero(usable & ~self._hidden(np.array([explained]))[0])
            design, y, kept = values[others].T, values[explained], np.ones(len(rows), bool)
            for _ in range(3):
                slopes = np.linalg.lstsq(design[kept], y[kept])[0]
                misses = abs(y - design @ slopes)
                kept = misses <= np.quantile(misses, 0.9)
            chosen = (others > 0) & (abs(slopes) > 0.5)
            offsets = (y - design[:, chosen] @ np.rint(slopes[chosen])).round(9)
            if chosen.any() and (commonest := offsets == mode(offsets)).mean() > 0.12:
                terms = [(self.names[j],) for j in [explained, *others[chosen]]]
                proposals.append(Proposal((*terms, ()), rows[commonest]))
        return proposals

    def _terms(self, hit: Hit) -> tuple[Term, ...]:
        return tuple(tuple(sorted(self.names[j] for j in pair if j)) for pair in hit.factors)

    def _ranked(self, hits: list[Hit], terms_of: Callable[[Hit], tuple[Term, ...]]) -> list[Proposal]:
        """Return the best hit for each set of terms, best first, and lower down a few more of its hits."""
        ranked, seen = [], Counter[frozenset[Term]]()
        for hit in sorted(hits, key=lambda hit: -hit.score):
            if len(terms := terms_of(hit)) > 1 and (repeats := seen[frozenset(terms)]) < 4:
                seen[frozenset(terms)] += 1
                ranked.append((repeats / 2 - hit.score, Proposal(terms, hit.rows)))
        return [proposal for _, proposal in sorted(ranked, key=lambda item: item[0])]

    def _linear_hits(self, factors: Factors) -> list[Hit]:
        columns = 4 if self.target else len(self.names)
        return [
            *self._hits(factors, "sums", 7, 4, min(300 + 40 * columns, 2500)),
            *self._hits(factors, "sums", 12, 7, min(200 + 30 * columns, 2000)),
            *self._hits(factors, "sums", 32, 14, 30 + 6 * columns),
        ]

    def _hits(self, factors: Factors, layout: Layout, size: int, steps: int, draws: int) -> Iterator[Hit]:
        """Pursue so many draws of twice ``size`` rows."""
        blank, values, margins = np.isnan(factors.values), *map(np.nan_to_num, factors[:2])
        most = min(
            BATCH_CELLS // (size * len(values)) + 1, 100 if blank.any() or self.idle.any() else draws + 1
        )
        for done in range(0, draws, most):
            self.stop()
            idle = self.idle & (self.random.random((len(self.idle), 1)) < 0.5)
            pool = filled_rows(blank | idle[factors.origins], self.target, 2 * size, self.random)
            usable, height = blank[:, pool].sum(axis=1) == 0, min(size, len(pool))
            if height > 3 and len(leads := self._leads(usable)):
                explained = self.random.choice(leads, min(most, draws - done))
                rows = drawn_rows(pool, self.keys, 2 * height, len(explained), self.random)
                explained, left, right = self._layout(layout, explained, len(values))
                # A coarse column is often exact, as a count is, and then its margins would hide small terms.
                rounded = self.coarseness <= 3 * self.random.choice(self.coarseness[1:], (len(rows), 1))
                rounded[np.arange(len(rows)), explained] |= layout in ("sums", "pairs")
                hidden = self._hidden(explained)[:, factors.origins] | ~usable
                batch = Batch(rows, explained, left, right, hidden, rounded[:, factors.origins])
                yield from pursued(values, margins, batch, min(steps, height - 2))

    def _leads(self, usable: Array) -> list[int]:
        return [j for j in self.target or range(1, len(self.names)) if usable[j]]

    def _layout(self, layout: Layout, explained: Array, width: int) -> tuple[Array, Array, Array]:
        """Return for each draw the column to explain, and the two factors of each term."""
        left, right = (
            np.array(np.triu_indices(width)) if layout == "pairs" else np.outer([1, 0], range(width))
        )
        if layout in ("ratios", "mixed"):
            shift = self.random.integers(0, max(width - 2, 1), len(explained))
            multiplier = (explained + shift) % (width - 1) + 1
            if self.target:  # A ratio is the multiplier of the terms that explain its numerator.
                explained[::2], multiplier[::2] = multiplier[::2], self.target
            plain = left if layout == "mixed" else left[:1]
            left, right = np.r_[plain, left], np.outer(multiplier, np.r_[0 * plain, np.ones(width, int)])
        left, right, _ = np.broadcast_arrays(left, right, explained[:, None])
        if layout in ("mixed", "pairs"):  # Only a ratio's denominator may hold what is to be explained.
            is_other = (left != explained[:, None]) & (right != explained[:, None])
            left, right = left * is_other, right * is_other
        return explained, left, right

    def _hidden(self, explained: Array) -> Array:
        """Return a mask of the columns that each draw may not use: its own, and one of each known formula."""
        each, hidden = np.arange(len(explained)), np.zeros((len(explained), len(self.names)), bool)
        for formula in self.known:
            columns = np.array(list(map(self.names.index, formula.columns)))
            lots = self.random.random((len(each), len(columns))) + (columns == columns[0]) / 3
            lots[hidden[:, columns] | (columns == explained[:, None]) | np.isin(columns, self.target)] = -1
            # A rounded formula may only come near to a better one in the same columns.
            hides = self.random.random(len(each)) < (0.7 if formula.rounded else 1)
            hidden[each[hides], columns[lots.argmax(axis=1)][hides]] = True
        hidden[each, explained] = True
        return hidden
