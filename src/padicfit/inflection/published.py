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
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from gmpy2 import mpq

from padicfit.arithmetic.arrays import objects
from padicfit.arithmetic.display import short_text
from padicfit.arithmetic.exact import exact
from padicfit.inflection.codec import number_of, word_of
from padicfit.inflection.lines import MOST_POINTS, Line, LinePool, RepeatedMedian
from padicfit.inflection.rules import SHOWN, ExactLine, Example, LearnedRule, Prediction, suffix_rule
from padicfit.inflection.tags import TagSet, tag_set
from padicfit.solver.problem import Problem, Settings
from padicfit.trees.medoid import medoids
from padicfit.trees.nearest import NearestRows
from padicfit.trees.trie import sorted_points

LOCAL_METHODS = ("neighbours", "local-siegel", "hybrid-siegel")
PUBLISHED_METHODS = ("global", "neighbours", "siegel", "local-siegel", "hybrid-siegel", "copy")

Fitted = tuple[Line, list[Example]]  # A line, and those of its examples that it fits exactly.


class WordPoints:
    """The examples of one tag set as points. All methods and all folds share the work done on them."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.examples = examples
        self.rows = {example: row for row, example in enumerate(examples)}
        self.points = [(number_of(example.lemma), number_of(example.form)) for example in examples]
        self.nearest = NearestRows([[x] for x, _ in self.points], 2)

    def lines(self, method: str, rows: Sequence[int]) -> list[Fitted]:
        """Return the tied lines of some rows. Those that fit more of them come first."""
        if method in LOCAL_METHODS and len(self.points) > max(len(rows), MOST_POINTS):
            return WordPoints([self.examples[row] for row in rows]).lines(method, range(len(rows)))
        if method == "copy":
            lines = [(mpq(1), mpq(0))]
        else:
            lines = [self._medians.line(rows)] if method.endswith("siegel") else self._optimal_lines(rows)
        return sorted(((line, self._on_line(line, rows)) for line in lines), key=lambda x: (-len(x[1]), x[0]))

    def _on_line(self, line: Line, rows: Sequence[int]) -> list[Example]:
        points, scale = self.points, int(line[0].denominator * line[1].denominator)
        slope, intercept = (int(part * scale) for part in line)  # Integers are several times as quick.
        return [self.examples[k] for k in rows if slope * points[k][0] + intercept == scale * points[k][1]]

    def _optimal_lines(self, rows: Sequence[int]) -> list[Line]:
        xs, ys = zip(*map(self.points.__getitem__, rows), strict=True)
        if len(set(xs)) == 1:  # Any line through the medoid is optimal; take the one that rewrites an ending.
            forms = sorted_points(objects(ys), 2)
            best = forms.values.item(medoids(forms.trie, np.bincount(forms.position), 2).point[-1])
            lemma, form, _ = self.examples[rows[ys.index(best)]]
            lines = [suffix_rule(lemma, form).suffix.line()]
        elif len(self.points) <= MOST_POINTS:
            return self._pool.optima(rows)
        else:
            from padicfit.solver.dispatch import all_optima, solve  # It is slow to load.

            problem = Problem(np.array([(x, 1) for x in xs], object), objects(ys), 2, 2)
            settings = Settings(time_limit=None)
            if (solution := solve(problem, settings)).interrupted:
                raise KeyboardInterrupt
            lines = [(slope, intercept) for slope, intercept in all_optima(problem, settings, solution)]
        return [(mpq(slope), mpq(intercept)) for slope, intercept in lines]

    @cached_property
    def _pool(self) -> LinePool:
        return LinePool(self.points)

    @cached_property
    def _medians(self) -> RepeatedMedian:
        return RepeatedMedian(self.points)


def word_points(examples: Sequence[Example]) -> dict[TagSet, WordPoints]:
    """Split examples by their tag sets, each of which is a problem of its own."""
    groups = defaultdict(list)
    for example in examples:
        groups[tag_set(example.tags)].append(example)
    return {tags: WordPoints(group) for tags, group in groups.items()}


class LineMethod:
    """One of ``PUBLISHED_METHODS``, with its number of neighbours."""

    def __init__(self, groups: dict[TagSet, WordPoints], method: str, count: int) -> None:
        self.groups, self.method, self.count = groups, method, count
        whole = {} if method in LOCAL_METHODS else groups
        self._lines = {tags: group.lines(method, range(len(group.points))) for tags, group in whole.items()}

    def predict(self, lemma: str, tags: str, skip: int = -1) -> str:
        """Return the form that the best line gives, or ``""`` if that is no word."""
        return next(iter(self._forms(lemma, tag_set(tags), skip)), lemma)

    def ranked(self, lemma: str, tags: str, count: int) -> list[Prediction]:
        """Return the forms that the tied lines give."""
        forms, found = self._forms(lemma, tag_set(tags)), []
        for form, ((slope, intercept), fitted) in list(forms.items())[:count]:
            line = exact(slope), exact(intercept)
            text, share = line_text(line, lemma, form), 1 / len(forms) if form else 0.0
            shown = tuple(fitted[:SHOWN])
            found.append(Prediction(lemma, form, text, bool(form), share, len(fitted), shown, line))
        return found or [Prediction(lemma, lemma)]

    def leave_one_out(self, examples: Sequence[Example]) -> Iterator[str]:
        """Yield the form that the others predict for each example."""
        return (self.predict(e.lemma, e.tags, self.groups[tag_set(e.tags)].rows[e]) for e in examples)

    def rules(self, least: int) -> Iterator[LearnedRule]:
        """Yield each tag set's line, once for every rewrite that it performs on the examples."""
        if self.method in LOCAL_METHODS:
            raise ValueError(f"the method {self.method!r} fits a line for each word, so it lists no rules")
        for tags, group in self.groups.items():
            (slope, intercept), fitted = self._lines[tags][0]
            line = exact(slope), exact(intercept)
            readings = defaultdict(list)
            for example in fitted:
                readings[line_text(line, example.lemma, example.form)].append(example)
            for text, members in (readings or {line_text(line): []}).items():
                if len(members) >= least or not readings:
                    counts = len(members), len(group.examples)
                    yield LearnedRule(text, group.examples[0].tags, *counts, (*members[:SHOWN],), line)

    def _forms(self, lemma: str, tags: TagSet, skip: int = -1) -> dict[str, Fitted]:
        """Return each word that a tied line gives, or else ``""``, with the first such line.

        The example ``skip`` is left out. Where no example remains, there is no line.
        """
        group, x = self.groups.get(tags), number_of(lemma)
        if group is None or len(group.points) == (skip >= 0):
            return {}
        if self.method in LOCAL_METHODS:
            find = group.nearest.by_size if self.method == "local-siegel" else group.nearest.find
            lines = group.lines(self.method, find([x], self.count, skip))
        elif skip < 0 or self.method == "copy":
            lines = self._lines[tags]
        else:
            lines = group.lines(self.method, [*range(skip), *range(skip + 1, len(group.points))])
        forms: dict[str, Fitted] = {}
        for line, fitted in lines:
            value = line[0] * x + line[1]
            if word := word_of((2 * value + 1) // 2 if self.method.endswith("siegel") else value):
                forms.setdefault(word, (line, fitted))
        return forms or {"": lines[0]}


def line_text(line: ExactLine, lemma: str = "", form: str = "") -> str:
    """Show a line as the rewrite that it performs on a word, or else as an equation.

    >>> line_text((1, 4), "rosa", "rose"), line_text((1, 4), "libro", "librs"), line_text((3, -4))
    ('-a → -e', '-o → -s', 'y = 3 x - 4')
    """
    if form and (rule := suffix_rule(lemma, form)).suffix.line() == line:
        return str(rule)
    if form and not line[0]:
        return f"any word → {form}"
    sign, size = ("-", -line[1]) if line[1] < 0 else ("+", line[1])
    return f"y = {short_text(line[0], 2)} x {sign} {short_text(size, 2)}"
