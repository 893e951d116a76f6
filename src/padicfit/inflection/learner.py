"""The default inflector: weigh the edits of both ends of a word, and rank the forms that they give."""

import unicodedata
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from heapq import nsmallest
from math import ceil, exp
from typing import TypeVar

from padicfit.inflection.balls import EndEdits
from padicfit.inflection.codec import shared_start
from padicfit.inflection.rules import ANY, KEEP, Edit, Example, LearnedRule, Prediction, Rule, rule_between
from padicfit.inflection.spelling import Harmony, Spelling, association, tally
from padicfit.inflection.tags import TagSet, tag_set
from padicfit.limits import check_limit

MAX_TAG_SETS = 20_000
EDITS = 12  # Tried at each end.
FAINT = 1e-3  # An edit with less than this share of the best one's chance is not tried.
FORMS = 8  # Judged by their spelling.
SHOWN = 3  # Examples beside a prediction or a rule.
HARMONY = 0.5  # The weight of that judgement.
HARMONY_NOISE = 2 / 3  # With this much noise, harmony is ignored.
JOINT_PRIOR = 0.12
NOISE_PRIOR = 10  # Imagined clean examples.

PREFIX, SUFFIX = SIDES = range(2)  # In the order of a rule's edits.
_STEPS = (-1, 1)  # For each side, the step that reads a word with that side last.

Choice = TypeVar("Choice", str, Edit)


class BallMethod:
    """Rules chosen on nested 2-adic balls. Each example can be counted out again exactly."""

    def __init__(self, examples: Sequence[Example]) -> None:
        sets = sorted({tag_set(example.tags) for example in examples}, key=sorted)
        check_limit("the number of tag sets", len(sets), MAX_TAG_SETS)
        self._numbers = {tags: number for number, tags in enumerate(sets)}
        self._cases = [(self._numbers[tag_set(e.tags)], e, rule_between(e.lemma, e.form)) for e in examples]
        self._ends = EndEdits(self._numbers), EndEdits(self._numbers)
        self._harmonies, self._spelling = (Harmony(), Harmony()), Spelling()
        self._rules: Counter[tuple[int, Rule]] = Counter()
        self._given: dict[tuple[int, str], list[str]] = defaultdict(list)  # The forms of each lemma.
        self._noisy = 0  # The examples whose form keeps under half of the lemma.
        self._count(self._cases, 1)

    def predict(self, lemma: str, tags: str) -> str:
        """Return the best form."""
        return self._candidates(lemma, tag_set(tags))[0][0]

    def ranked(self, lemma: str, tags: str, count: int) -> list[Prediction]:
        """Return the best forms. A bare copy is listed only if it is the best."""
        candidates = self._candidates(lemma, tag_set(tags))[: count + 1]
        best, *others = (self._explained(lemma, tag_set(tags), *candidate) for candidate in candidates)
        return [best, *(prediction for prediction in others if prediction.matched)][:count]

    @classmethod
    def leave_one_out(cls, examples: Sequence[Example]) -> Iterator[str]:
        """Yield the form that the others predict for each example, from counts of its own."""
        method = cls(examples)
        for case, example in zip(method._cases, examples, strict=True):
            method._count([case], -1)
            yield method.predict(example.lemma, example.tags)
            method._count([case], 1)

    def rules(self, least: int) -> Iterator[LearnedRule]:
        """Yield the rules that at least so many examples follow."""
        for (side, number, rule), followers in self._followers.items():
            if side == PREFIX and isinstance(rule, Rule) and len(followers) >= least:
                rule = rule.narrowed([example.lemma for _, example in followers])
                shown = tuple(example for _, example in followers[:SHOWN])
                counts = len(followers), self._scope(number, rule)
                yield LearnedRule(
                    str(rule), shown[0].tags, *counts, shown, rule.suffix.line(), rule.prefix.line()
                )

    def _count(self, cases: Sequence[tuple[int, Example, Rule]], sign: int) -> None:
        for side, step in enumerate(_STEPS):
            seen = [(number, example.lemma[::step], rule[side]) for number, example, rule in cases]
            self._ends[side].count(seen, sign)
            self._harmonies[side].count(seen, sign)
        self._spelling.count([(number, example) for number, example, _ in cases], sign)
        tally(self._rules, [(number, rule) for number, _, rule in cases], sign)
        for number, (lemma, form, _), rule in cases:
            self._noisy += sign * (2 * rule.kept(lemma) < len(lemma))
            if sign > 0:
                self._given[number, lemma].append(form)
            else:
                self._given[number, lemma].remove(form)

    def _candidates(self, lemma: str, tags: TagSet) -> list[tuple[str, float, Rule]]:
        """Return the possible forms, best first, each with its share of the evidence and its main rule.

        A form that was given for this lemma always leads.
        """
        number = self._numbers.get(tags, -1)
        scores: dict[str, float] = defaultdict(float)
        rules: dict[str, tuple[float, Rule]] = {}
        for rule, chance in self._matching_rules(lemma, tags, number):
            if form := unicodedata.normalize("NFC", rule.apply(lemma).strip()):
                scores[form] += chance
                rules[form] = max(rules.get(form, (0, rule)), (_rounded(chance), rule))
        for form in scores:
            scores[form] *= self._spelling.gain(lemma, number, form)
        scores = dict(_best(scores, FORMS)) or {lemma: 1.0}
        if len(scores) > 1:
            scores = {form: score * exp(self._spelling.fit(number, form)) for form, score in scores.items()}
        total = sum(scores.values())
        for form in self._given.get((number, lemma), ()):
            scores[form] = scores.get(form, 0) + total
            rules.pop(form, None)
        total = sum(scores.values())
        return [
            (form, score / total, rules[form][1] if form in rules else rule_between(lemma, form))
            for form, score in _best(scores, len(scores))
        ]

    def _matching_rules(self, lemma: str, tags: TagSet, number: int) -> Iterator[tuple[Rule, float]]:
        """Pair the likeliest edits of the two ends, favouring those that were seen together."""
        prefixes, suffixes = self._edits(PREFIX, lemma[::-1], tags), self._edits(SUFFIX, lemma, tags)
        prefix_uses, suffix_uses = (end.related.edits_of[number] for end in self._ends)
        size = int(self._ends[PREFIX].related.sizes[number]) if number >= 0 else 0
        for prefix, prefix_chance in prefixes:
            for suffix, suffix_chance in suffixes:
                if len(prefix.old) + len(suffix.old) <= len(lemma):
                    rule = Rule(prefix, suffix)
                    counts = self._rules[number, rule], prefix_uses[prefix], suffix_uses[suffix]
                    yield rule, prefix_chance * suffix_chance * exp(association(*counts, size, JOINT_PRIOR))

    def _edits(self, side: int, word: str, tags: TagSet) -> list[tuple[Edit, float]]:
        noise = self._noisy / (self._spelling.size + NOISE_PRIOR)
        chances = self._ends[side].chances(word, tags, noise)
        least = FAINT * max(chances.values())
        edits = _best({edit: chance for edit, chance in chances.items() if chance >= least}, EDITS)
        harmony, weight = self._harmonies[side], HARMONY * (1 - noise / HARMONY_NOISE)
        if len(edits) == 1 or weight <= 0:
            return edits
        return [(edit, chance * exp(weight * harmony.fit(word, edit))) for edit, chance in edits]

    def _explained(self, lemma: str, tags: TagSet, form: str, share: float, rule: Rule) -> Prediction:
        """Show the nearest examples of the whole rule or, failing that, of each of its edits."""
        main = PREFIX if rule.suffix == KEEP != rule.prefix else SUFFIX
        evidence = {main: self._closest_followers(main, rule, tags)}
        if not evidence[main]:
            sides = [side for side in SIDES if rule[side] != KEEP] or SIDES
            evidence = {side: self._closest_followers(side, rule[side], tags) for side in sides}
        if not (support := min(map(len, evidence.values()))):
            return Prediction(lemma, form)
        nearest: list[Example] = []
        for side, followers in evidence.items():
            digits = lemma[:: -_STEPS[side]]
            place = bisect_left(followers, (digits,))
            near = followers[max(place - SHOWN, 0) : place + SHOWN]
            near.sort(key=lambda follower: -shared_start(digits, follower[0]))
            nearest += [example for _, example in near[: ceil(SHOWN / len(evidence))]]
        shown, lines = tuple(dict.fromkeys(nearest)), (rule.suffix.line(), rule.prefix.line())
        return Prediction(lemma, form, str(rule.narrowed([lemma])), True, share, support, shown, *lines)

    def _closest_followers(self, side: int, change: Rule | Edit, tags: TagSet) -> list[tuple[str, Example]]:
        """Return the ``_followers`` of a change in the most related tag set that has any."""
        keys = ((side, number, change) for number in self._ends[side].related.weights(tags))
        return next((self._followers[key] for key in keys if key in self._followers), [])

    @cached_property
    def _followers(self) -> dict[tuple[int, int, Rule | Edit], list[tuple[str, Example]]]:
        """For each side, tag set, and rule or edit: its examples, sorted by their digits from that side."""
        followers = defaultdict(list)
        for side, step in enumerate(_STEPS):
            for digits, (number, example, rule) in sorted((c[1].lemma[::-step], c) for c in self._cases):
                for change in (rule, rule[side]):
                    followers[side, number, change].append((digits, example))
        return dict(followers)

    def _scope(self, number: int, rule: Rule) -> int:
        """Count the lemmas that match, looking only in the smaller of the rule's two balls."""
        ends = zip(self._ends, rule, strict=True)
        balls = [end.places(number, edit.old[::-1][: edit.depth()]) for end, edit in ends]
        side = SUFFIX if len(balls[SUFFIX]) < len(balls[PREFIX]) else PREFIX
        if not rule[1 - side].old and ANY not in rule[side].old:
            return len(balls[side])
        return sum(
            rule.matches(self._ends[side].word(number, place)[:: _STEPS[side]]) for place in balls[side]
        )


def _rounded(score: float) -> float:
    """Drop the bits that depend on the order of a sum, so that equal evidence ties."""
    return float(f"{score:.9e}")


def _best(scores: dict[Choice, float], count: int) -> list[tuple[Choice, float]]:
    if len(scores) == 1:
        return list(scores.items())
    return nsmallest(count, scores.items(), key=lambda item: (-_rounded(item[1]), item[0]))
