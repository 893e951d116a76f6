"""The default inflector: weigh the edits of both ends of a word, and rank the forms that they give."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from heapq import nsmallest
from math import exp
from typing import NamedTuple, TypeVar

from padicfit.inflection.balls import EndEdits
from padicfit.inflection.counting import shelve, tally
from padicfit.inflection.rules import Edit, Example, Rule, rule_between
from padicfit.inflection.spelling import FormEnds, Harmony, KnownForms, LetterPairs, association
from padicfit.inflection.tags import TagIndex, tag_set
from padicfit.limits import check_limit

MAX_TAG_SETS = 20_000
EDITS = 12  # Tried at each end.
FAINT = 1e-3  # An edit with less than this share of the best one's chance is not tried.
FORMS = 8  # Judged by their spelling.
HARMONY, PAIRS, ENDS = 0.5, 0.7, 0.18  # The weights of the judgements of spelling.
HARMONY_NOISE = 2 / 3  # With this much noise, harmony is ignored.
JOINT_PRIOR = 0.12
NOISE_PRIOR = 10  # Imagined clean examples.

Choice = TypeVar("Choice", str, Edit)


class Candidate(NamedTuple):
    """A possible form, with its share of the evidence and the rule that gives most of that."""

    form: str
    share: float
    rule: Rule


class Learner:
    """All that is counted from the examples. Each of them can be taken out again exactly."""

    def __init__(self, examples: Sequence[Example]) -> None:
        sets = {tag_set(example.tags) for example in examples}
        check_limit("the number of tag sets", len(sets), MAX_TAG_SETS)
        self.index = TagIndex(sets)
        self.rule_of = {example: rule_between(example.lemma, example.form) for example in examples}
        self.ends = EndEdits(self.index), EndEdits(self.index)  # In the order of a rule's edits.
        self._harmonies = Harmony(), Harmony()
        self._pairs = LetterPairs()
        self._form_ends = FormEnds()
        self._forms = KnownForms()
        self._rules: Counter[tuple[int, Rule]] = Counter()
        self._answers: dict[tuple[int, str], list[str]] = defaultdict(list)
        self._size = self._noisy = 0
        self._count(examples, 1)

    def candidates(self, lemma: str, tags: str) -> list[Candidate]:
        """Return the possible forms, best first. A form that was given for this lemma always leads."""
        wanted = tag_set(tags)
        number = self.index.number.get(wanted, -1)
        scores: dict[str, float] = defaultdict(float)
        rules: dict[str, tuple[float, Rule]] = {}
        for rule, chance in self._matching_rules(lemma, wanted, number):
            if form := unicodedata.normalize("NFC", rule.apply(lemma).strip()):
                scores[form] += chance
                rules[form] = max(rules.get(form, (0, rule)), (_rounded(chance), rule))
        for form in scores:
            scores[form] *= self._forms.gain(lemma, number, form)
        scores = dict(_best(scores, FORMS)) or {lemma: 1.0}
        if len(scores) > 1:
            scores = {
                form: score * exp(PAIRS * self._pairs.fit(form) + ENDS * self._form_ends.fit(number, form))
                for form, score in scores.items()
            }
        total = sum(scores.values())
        for form in self._answers.get((number, lemma), ()):
            scores[form] = scores.get(form, 0) + total
            rules.pop(form, None)
        total = sum(scores.values())
        return [
            Candidate(form, score / total, rules[form][1] if form in rules else rule_between(lemma, form))
            for form, score in _best(scores, len(scores))
        ]

    def leave_one_out(self) -> Iterator[str]:
        """Yield the form that the other examples predict for each example."""
        for example in self.rule_of:
            self._count([example], -1)
            try:
                form = self.candidates(example.lemma, example.tags)[0].form
            finally:
                self._count([example], 1)
            yield form

    def _noise(self) -> float:
        """Return the share of examples whose form keeps under half of the lemma."""
        return self._noisy / (self._size + NOISE_PRIOR)

    def _matching_rules(self, lemma: str, tags: frozenset[str], number: int) -> Iterator[tuple[Rule, float]]:
        """Pair the likeliest edits of the two ends, favouring those that were seen together."""
        prefixes, suffixes = self._edits(0, lemma[::-1], tags), self._edits(1, lemma, tags)
        prefix_uses, suffix_uses = (end.related.edits_of[number] for end in self.ends)
        size = int(self.ends[0].related.sizes[number]) if number >= 0 else 0
        for prefix, prefix_chance in prefixes:
            for suffix, suffix_chance in suffixes:
                if len(prefix.old) + len(suffix.old) <= len(lemma):
                    rule = Rule(prefix, suffix)
                    counts = self._rules[number, rule], prefix_uses[prefix], suffix_uses[suffix]
                    yield rule, prefix_chance * suffix_chance * exp(association(*counts, size, JOINT_PRIOR))

    def _edits(self, side: int, word: str, tags: frozenset[str]) -> list[tuple[Edit, float]]:
        chances = self.ends[side].chances(word, tags, self._noise())
        least = FAINT * max(chances.values())
        edits = _best({edit: chance for edit, chance in chances.items() if chance >= least}, EDITS)
        harmony, weight = self._harmonies[side], HARMONY * (1 - self._noise() / HARMONY_NOISE)
        if len(edits) == 1 or weight <= 0:
            return edits
        return [(edit, chance * exp(weight * harmony.fit(word, edit))) for edit, chance in edits]

    def _count(self, examples: Sequence[Example], sign: int) -> None:
        numbers = [self.index.number[tag_set(example.tags)] for example in examples]
        rules = [self.rule_of[example] for example in examples]
        cases = list(zip(numbers, examples, rules, strict=True))
        for side, step in enumerate((-1, 1)):
            seen = [(number, example.lemma[::step], rule[side]) for number, example, rule in cases]
            self.ends[side].count(seen, sign)
            self._harmonies[side].count(seen, sign)
        self._pairs.count([word for example in examples for word in example[:2]], sign)
        self._forms.count([(number, example.form) for number, example, _ in cases], sign)
        self._form_ends.count([(number, *example[:2]) for number, example, _ in cases], sign)
        tally(self._rules, zip(numbers, rules, strict=True), sign)
        for number, (lemma, form, _), rule in cases:
            shelve(self._answers[number, lemma], [form], sign)
            self._noisy += sign * (2 * rule.kept(lemma) < len(lemma))
        self._size += sign * len(examples)


def _rounded(score: float) -> float:
    """Drop the bits that depend on the order of a sum, so that equal evidence ties."""
    return float(f"{score:.9e}")


def _best(scores: dict[Choice, float], count: int) -> list[tuple[Choice, float]]:
    if len(scores) == 1:
        return list(scores.items())
    return nsmallest(count, scores.items(), key=lambda item: (-_rounded(item[1]), item[0]))
