"""A published method as a user sees it. Each tag set is a problem of its own."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from padicfit.arithmetic.display import short_text
from padicfit.arithmetic.exact import exact
from padicfit.inflection.line_pool import Line
from padicfit.inflection.published import LOCAL_METHODS, Outcome, WordLines, word_lines
from padicfit.inflection.reports import SHOWN, ExactLine, LearnedRule, Prediction
from padicfit.inflection.rules import Example, suffix_rule
from padicfit.inflection.tags import tag_set


class LineMethod:
    """One of ``PUBLISHED_METHODS``, with its number of neighbours."""

    def __init__(self, examples: Sequence[Example], method: str, count: int) -> None:
        self.examples, self.method, self.count = examples, method, count
        self._groups = word_lines(examples)
        if method not in LOCAL_METHODS:
            for group in self._groups.values():
                group.global_lines(method)
        self._fitted: dict[tuple[str, Line], list[int]] = {}

    def predict(self, lemma: str, tags: str) -> str:
        """Return the form that the best line gives, or ``""`` if that is no word."""
        group = self._groups.get(tag_set(tags))
        return group.outcomes(self.method, self.count, lemma)[0].form if group else lemma

    def ranked(self, lemma: str, tags: str, count: int) -> list[Prediction]:
        """Return the forms that the tied lines give."""
        if not (group := self._groups.get(tag_set(tags))):
            return [Prediction(lemma, lemma)]
        outcomes = group.outcomes(self.method, self.count, lemma)
        firsts: dict[str, Outcome] = {}
        for outcome in [outcome for outcome in outcomes if outcome.form] or outcomes:
            firsts.setdefault(outcome.form, outcome)
        return [self._explained(group, lemma, o, 1 / len(firsts)) for o in islice(firsts.values(), count)]

    def leave_one_out(self) -> list[str]:
        """Return the form that the other examples predict for each example."""
        forms: dict[Example, str] = {}
        for group in self._groups.values():
            forms.update(zip(group.examples, group.leave_one_out(self.method, self.count), strict=True))
        return [forms[example] for example in self.examples]

    def rules(self, least: int) -> list[LearnedRule]:
        """Return each tag set's line, once for every rewrite that it performs on the examples."""
        if self.method in LOCAL_METHODS:
            raise ValueError(f"the method {self.method!r} fits a line for each word, so it lists no rules")
        found = []
        for group in self._groups.values():
            line, everything = group.global_lines(self.method)[0], group.examples
            readings = defaultdict(list)
            for row in group.on_line(line, range(len(everything))):
                readings[line_text(_exact(line), *everything[row][:2])].append(everything[row])
            for text, members in (readings or {line_text(_exact(line)): []}).items():
                if len(members) >= least or not readings:
                    shown, tags = tuple(members[:SHOWN]), everything[0].tags
                    found.append(LearnedRule(text, tags, len(members), len(everything), shown, _exact(line)))
        return found

    def _explained(self, group: WordLines, lemma: str, outcome: Outcome, share: float) -> Prediction:
        form, line, rows = outcome
        key = group.examples[0].tags, line
        fitted = self._fitted.get(key) or group.on_line(line, rows)
        if self.method not in LOCAL_METHODS:
            self._fitted[key] = fitted
        shown = tuple(group.examples[row] for row in fitted[:SHOWN])
        text = line_text(_exact(line), lemma, form)
        return Prediction(
            lemma, form, text, bool(form), share if form else 0.0, len(fitted), shown, _exact(line)
        )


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
