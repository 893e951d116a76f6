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
from padicfit.inflection.learner import SHOWN
from padicfit.inflection.lines import MOST_POINTS, Line, LinePool, RepeatedMedian
from padicfit.inflection.rules import ExactLine, Example, LearnedRule, Prediction, suffix_rule
from padicfit.inflection.tags import TagSet, tag_set
from padicfit.solver.dispatch import all_optima, solve
from padicfit.solver.problem import Problem, Settings
from padicfit.trees.medoid import medoid
from padicfit.trees.nearest import NearestRows

LOCAL_METHODS = ("neighbours", "local-siegel", "hybrid-siegel")
PUBLISHED_METHODS = ("global", "neighbours", "siegel", "local-siegel", "hybrid-siegel", "copy")

Fitted = tuple[Line, list[Example]]  # A line, and those of its examples that it fits exactly.


class WordPoints:
    """The examples of one tag set as points. All methods and all folds share the work done on them."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.examples, self.rows = examples, {example: row for row, example in enumerate(examples)}
        self.xs = [number_of(example.lemma) for example in examples]
        self.ys = [number_of(example.form) for example in examples]

    @cached_property
    def nearest(self) -> NearestRows:
        """The index of the lemmas."""
        return NearestRows(objects(self.xs)[:, None], 2)

    def lines(self, method: str, rows: Sequence[int]) -> list[Fitted]:
        """Return the tied lines of some rows. Those that fit more of them come first."""
        if method == "copy":
            lines = [(mpq(1), mpq(0))]
        elif method.endswith("siegel"):
            is_shared = len(self.xs) <= MOST_POINTS or method == "siegel"
            lines = [
                self._medians.line(rows) if is_shared else self._of(rows)._medians.line(range(len(rows)))
            ]
        else:
            lines = self._optimal_lines(rows) or [self._of(rows)._line_of_one_lemma()]
        return sorted(((line, self._on_line(line, rows)) for line in lines), key=lambda x: (-len(x[1]), x[0]))

    def _on_line(self, line: Line, rows: Sequence[int]) -> list[Example]:
        xs, ys, scale = self.xs, self.ys, int(line[0].denominator * line[1].denominator)
        slope, intercept = int(line[0] * scale), int(line[1] * scale)
        return [self.examples[row] for row in rows if slope * xs[row] + intercept == scale * ys[row]]

    def _optimal_lines(self, rows: Sequence[int]) -> list[Line]:
        """Return every optimal line, or none if all the rows have the same x."""
        if len(self.xs) <= MOST_POINTS:
            return self._pool.optima(rows)
        part = self._of(rows)
        if len(set(part.xs)) == 1:
            return []
        if len(rows) <= MOST_POINTS:
            return part._pool.optima(range(len(rows)))
        problem = Problem(np.array([(x, 1) for x in part.xs], object), objects(part.ys), 2, 2)
        settings = Settings(time_limit=None)
        if (solution := solve(problem, settings)).interrupted:
            raise KeyboardInterrupt
        return [(mpq(slope), mpq(intercept)) for slope, intercept in all_optima(problem, settings, solution)]

    def _line_of_one_lemma(self) -> Line:
        """Any line through the medoid of the forms is optimal; take the one that rewrites an ending."""
        example = self.examples[self.ys.index(int(medoid(objects(self.ys), 2, 2)[0]))]
        slope, intercept = suffix_rule(example.lemma, example.form).suffix.line()
        return mpq(slope), mpq(intercept)

    def _of(self, rows: Sequence[int]) -> "WordPoints":
        return WordPoints([self.examples[row] for row in rows])

    @cached_property
    def _pool(self) -> LinePool:
        return LinePool(self.xs, self.ys)

    @cached_property
    def _medians(self) -> RepeatedMedian:
        return RepeatedMedian(self.xs, self.ys)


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
        self._lines = {tags: group.lines(method, range(len(group.xs))) for tags, group in whole.items()}

    def predict(self, lemma: str, tags: str) -> str:
        """Return the form that the best line gives, or ``""`` if that is no word."""
        return next(iter(self._forms(lemma, tag_set(tags))), lemma)

    def ranked(self, lemma: str, tags: str, count: int) -> list[Prediction]:
        """Return the forms that the tied lines give."""
        forms, found = self._forms(lemma, tag_set(tags)), []
        for form, (line, fitted) in list(forms.items())[:count]:
            text, share = line_text(_exact(line), lemma, form), 1 / len(forms) if form else 0.0
            shown = tuple(fitted[:SHOWN])
            found.append(Prediction(lemma, form, text, bool(form), share, len(fitted), shown, _exact(line)))
        return found or [Prediction(lemma, lemma)]

    def leave_one_out(self, examples: Sequence[Example]) -> Iterator[str]:
        """Yield the form that the others predict for each example."""
        for example in examples:
            tags = tag_set(example.tags)
            yield next(iter(self._forms(example.lemma, tags, self.groups[tags].rows[example])), example.lemma)

    def rules(self, least: int) -> Iterator[LearnedRule]:
        """Yield each tag set's line, once for every rewrite that it performs on the examples."""
        if self.method in LOCAL_METHODS:
            raise ValueError(f"the method {self.method!r} fits a line for each word, so it lists no rules")
        for tags, group in self.groups.items():
            (best, fitted), size = self._lines[tags][0], len(group.examples)
            line, readings = _exact(best), defaultdict(list)
            for example in fitted:
                readings[line_text(line, example.lemma, example.form)].append(example)
            for text, members in (readings or {line_text(line): []}).items():
                if len(members) >= least or not readings:
                    yield LearnedRule(
                        text, group.examples[0].tags, len(members), size, (*members[:SHOWN],), line
                    )

    def _forms(self, lemma: str, tags: TagSet, skip: int = -1) -> dict[str, Fitted]:
        """Return each word that a tied line gives, or else ``""``, with the first such line.

        The example ``skip`` is left out. Where no example remains, there is no line.
        """
        group, x = self.groups.get(tags), number_of(lemma)
        if group is None or len(group.xs) == (skip >= 0):
            return {}
        if self.method in LOCAL_METHODS:
            find = group.nearest.by_size if self.method == "local-siegel" else group.nearest.find
            lines = group.lines(self.method, find(objects([x]), self.count, skip))
        elif skip < 0 or self.method == "copy":
            lines = self._lines[tags]
        else:
            lines = group.lines(self.method, [*range(skip), *range(skip + 1, len(group.xs))])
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


def _exact(line: Line) -> ExactLine:
    return exact(line[0]), exact(line[1])
