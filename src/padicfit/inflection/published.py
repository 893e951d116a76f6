"""The methods of Baker and Molla's study (the linear paper, section 7.2): one line for each word.

=============== ======================= ==========================
method          line                    fitted to
=============== ======================= ==========================
global          least 2-adic loss       all words
neighbours      least 2-adic loss       the 2-adically nearest
siegel          repeated median         all words
local-siegel    repeated median         the nearest as integers
hybrid-siegel   repeated median         the 2-adically nearest
copy            y = x
=============== ======================= ==========================
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from padicfit.arithmetic.arrays import objects
from padicfit.inflection.codec import number_of, word_of
from padicfit.inflection.line_pool import MOST_POINTS, Line, LinePool
from padicfit.inflection.rules import Example, suffix_rule
from padicfit.inflection.siegel import RepeatedMedian
from padicfit.inflection.tags import tag_set
from padicfit.solver.dispatch import all_optima, solve
from padicfit.solver.problem import Problem, Settings
from padicfit.trees.medoid import medoid
from padicfit.trees.nearest import NearestRows

LOCAL_METHODS = ("neighbours", "local-siegel", "hybrid-siegel")
PUBLISHED_METHODS = ("global", "neighbours", "siegel", "local-siegel", "hybrid-siegel", "copy")


class Outcome(NamedTuple):
    """A line, the word that it gives (``""`` if its value is no word), and the examples it was fitted to."""

    form: str
    line: Line
    rows: Sequence[int]


class WordLines:
    """The examples of one tag set as points. All methods and all folds share the work done on them."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.examples = examples
        self.xs = [number_of(example.lemma) for example in examples]
        self.ys = [number_of(example.form) for example in examples]
        self._global_lines: dict[str, list[Line]] = {}

    def outcomes(self, method: str, count: int, lemma: str, skip: int = -1) -> list[Outcome]:
        """Return what each tied line gives, without the example ``skip``.

        Lines that give a word come first, and among them those that fit more of their examples.
        """
        x = number_of(lemma)
        if method == "copy" or len(self.xs) == (skip >= 0):
            return [Outcome(lemma, (mpq(1), mpq(0)), range(len(self.xs)))]
        rows: Sequence[int]
        if method in LOCAL_METHODS or skip >= 0:
            rows = self._rows(method, count, x, skip)
            lines = self._lines(method, rows)
        else:
            rows, lines = range(len(self.xs)), self.global_lines(method)
        values = [slope * x + intercept for slope, intercept in lines]
        if method.endswith("siegel"):
            values = [(2 * value + 1) // 2 for value in values]
        found = [Outcome(word_of(value) or "", line, rows) for value, line in zip(values, lines, strict=True)]
        return sorted(found, key=lambda outcome: not outcome.form)

    def leave_one_out(self, method: str, count: int) -> list[str]:
        """Return the form that the other examples predict for each example."""
        return [self.outcomes(method, count, e.lemma, row)[0].form for row, e in enumerate(self.examples)]

    def global_lines(self, method: str) -> list[Line]:
        """Return the tied lines of a method that is not local."""
        if method not in self._global_lines:
            self._global_lines[method] = self._lines(method, range(len(self.xs)))
        return self._global_lines[method]

    def on_line(self, line: Line, rows: Sequence[int]) -> list[int]:
        """Return those of the rows that a line fits exactly."""
        scale = int(line[0].denominator * line[1].denominator)
        slope, intercept = int(line[0] * scale), int(line[1] * scale)
        return [row for row in rows if slope * self.xs[row] + intercept == scale * self.ys[row]]

    def _rows(self, method: str, count: int, x: int, skip: int) -> list[int]:
        if method not in LOCAL_METHODS:
            return [*range(skip), *range(skip + 1, len(self.xs))]
        find = self._nearest.by_size if method == "local-siegel" else self._nearest.find
        return find(objects([x]), count, skip)

    def _lines(self, method: str, rows: Sequence[int]) -> list[Line]:
        if method == "copy":
            return [(mpq(1), mpq(0))]
        shared = len(self.xs) <= MOST_POINTS
        if not method.endswith("siegel"):
            lines = self._pool.optima(rows) if shared else _optimal_lines(*self._points(rows))
            if len(lines) > 1:
                lines.sort(key=lambda line: (-len(self.on_line(line, rows)), line))
            return lines or [self._line_of_one_lemma(rows)]
        if shared or method == "siegel":
            return [self._medians.line(rows)]
        return [RepeatedMedian(*self._points(rows)).line(range(len(rows)))]

    def _line_of_one_lemma(self, rows: Sequence[int]) -> Line:
        """Any line through the medoid of the forms is optimal; take the one that rewrites an ending."""
        ys = self._points(rows)[1]
        example = self.examples[rows[ys.index(int(medoid(objects(ys), 2, 2)[0]))]]
        slope, intercept = suffix_rule(example.lemma, example.form).suffix.line()
        return mpq(slope), mpq(intercept)

    def _points(self, rows: Sequence[int]) -> tuple[list[int], list[int]]:
        return [self.xs[row] for row in rows], [self.ys[row] for row in rows]

    @cached_property
    def _pool(self) -> LinePool:
        return LinePool(self.xs, self.ys)

    @cached_property
    def _medians(self) -> RepeatedMedian:
        return RepeatedMedian(self.xs, self.ys)

    @cached_property
    def _nearest(self) -> NearestRows:
        return NearestRows(objects(self.xs)[:, None], 2)


def word_lines(examples: Sequence[Example]) -> dict[frozenset[str], WordLines]:
    """Split examples by their tag sets, each of which is a problem of its own."""
    groups = defaultdict(list)
    for example in examples:
        groups[tag_set(example.tags)].append(example)
    return {tags: WordLines(group) for tags, group in groups.items()}


def _optimal_lines(xs: list[int], ys: list[int]) -> list[Line]:
    """Return every optimal line, or none if all points have the same x."""
    if len(set(xs)) == 1:
        return []
    if len(xs) <= MOST_POINTS:
        return LinePool(xs, ys).optima(range(len(xs)))
    problem = Problem(np.array([(x, 1) for x in xs], object), objects(ys), 2, 2)
    settings = Settings(time_limit=None)
    solution = solve(problem, settings)
    if solution.interrupted:
        raise KeyboardInterrupt
    return [(mpq(slope), mpq(intercept)) for slope, intercept in all_optima(problem, settings, solution)]
