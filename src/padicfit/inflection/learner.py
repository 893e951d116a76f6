"""The default inflector: weigh the edits of both ends of a word, and rank the forms that they give."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from math import ceil, exp

from padicfit.inflection.balls import PREFIX, SUFFIX, Case, End, best, rounded
from padicfit.inflection.rules import ANY, KEEP, SHOWN, Example, LearnedRule, Prediction, Rule, rule_between
from padicfit.inflection.spelling import Spelling, association, tally
from padicfit.inflection.tags import TagSet, tag_set
from padicfit.limits import check_limit

MAX_TAG_SETS = 20_000
FORMS = 8  # Judged by their spelling.
JOINT_PRIOR = 0.12
NOISE_PRIOR = 10  # Imagined clean examples.


class BallMethod:
    """Rules chosen on nested 2-adic balls. Each example can be counted out again exactly."""

    def __init__(self, examples: Sequence[Example]) -> None:
        sets = sorted({tag_set(example.tags) for example in examples}, key=sorted)
        check_limit("the number of tag sets", len(sets), MAX_TAG_SETS)
        self._numbers = {tags: number for number, tags in enumerate(sets)}
        self._cases = [(self._numbers[tag_set(e.tags)], e, rule_between(e.lemma, e.form)) for e in examples]
        self._ends = [End(side, self._numbers, self._cases) for side in (PREFIX, SUFFIX)]
        self._spelling = Spelling()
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
        first, *others = (self._explained(lemma, tag_set(tags), *candidate) for candidate in candidates)
        return [first, *(prediction for prediction in others if prediction.matched)][:count]

    @classmethod
    def leave_one_out(cls, examples: Sequence[Example]) -> Iterator[str]:
        """Yield the form that the others predict for each example, from counts of its own."""
        method = cls(examples)
        for case, example in zip(method._cases, examples, strict=True):
            method._recount(case, -1)
            yield method.predict(example.lemma, example.tags)
            method._recount(case, 1)

    def rules(self, least: int) -> Iterator[LearnedRule]:
        """Yield the rules that at least so many examples follow."""
        for (number, rule), followers in self._ends[PREFIX].followers.items():
            if isinstance(rule, Rule) and len(followers) >= least:
                rule = rule.narrowed([example.lemma for _, example in followers])
                shown = tuple(example for _, example in followers[:SHOWN])
                scope = self._scope(number, rule)
                yield LearnedRule(str(rule), shown[0].tags, len(followers), scope, shown, *rule.lines())

    def _count(self, cases: Sequence[Case], sign: int) -> None:
        for end in self._ends:
            end.count(cases, sign)
        self._spelling.count([(number, example) for number, example, _ in cases], sign)
        tally(self._rules, [(number, rule) for number, _, rule in cases], sign)
        for number, (lemma, form, _), rule in cases:
            if 2 * (rule.prefix.removed() + rule.suffix.removed()) > len(lemma):
                self._noisy += sign
            if sign > 0:
                self._given[number, lemma].append(form)
            else:
                self._given[number, lemma].remove(form)

    def _recount(self, case: Case, sign: int) -> None:
        self._count([case], sign)
        for end in self._ends:
            end.recount(case, sign)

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
                rules[form] = max(rules.get(form, (0, rule)), (rounded(chance), rule))
        scores = {form: score * self._spelling.gain(lemma, number, form) for form, score in scores.items()}
        scores = dict(best(scores, FORMS)) or {lemma: 1.0}
        if len(scores) > 1:
            scores = {form: score * exp(self._spelling.fit(number, form)) for form, score in scores.items()}
        total = sum(scores.values())
        for form in self._given.get((number, lemma), ()):
            scores[form] = scores.get(form, 0) + total
            rules.pop(form, None)
        total = sum(scores.values())
        return [
            (form, score / total, rules[form][1] if form in rules else rule_between(lemma, form))
            for form, score in best(scores, len(scores))
        ]

    def _matching_rules(self, lemma: str, tags: TagSet, number: int) -> Iterator[tuple[Rule, float]]:
        """Pair the likeliest edits of the two ends, favouring those that were seen together."""
        noise = self._noisy / (self._spelling.size + NOISE_PRIOR)
        edits = [end.edits(lemma, tags, noise) for end in self._ends]
        prefix_uses, suffix_uses = (end.related.edits_of[number] for end in self._ends)
        size = int(self._ends[PREFIX].related.sizes[number]) if number >= 0 else 0
        for (prefix, prefix_chance), (suffix, suffix_chance) in product(*edits):
            if len(prefix.old) + len(suffix.old) <= len(lemma):
                rule = Rule(prefix, suffix)
                counts = self._rules[number, rule], prefix_uses[prefix], suffix_uses[suffix]
                yield rule, prefix_chance * suffix_chance * exp(association(*counts, size, JOINT_PRIOR))

    def _explained(self, lemma: str, tags: TagSet, form: str, share: float, rule: Rule) -> Prediction:
        """Show the nearest examples of the whole rule or, failing that, of each of its edits."""
        changed = [end for end in self._ends if rule[end.side] != KEEP] or self._ends
        evidence = [changed[-1].support(rule, lemma, tags)]
        if not evidence[0][0]:
            evidence = [end.support(rule[end.side], lemma, tags) for end in changed]
        support = min(count for count, _ in evidence)
        if not support:
            return Prediction(lemma, form)
        shown = dict.fromkeys(e for _, nearest in evidence for e in nearest[: ceil(SHOWN / len(evidence))])
        return Prediction(
            lemma, form, str(rule.narrowed([lemma])), True, share, support, (*shown,), *rule.lines()
        )

    def _scope(self, number: int, rule: Rule) -> int:
        """Count the lemmas that match, looking only in the smaller of the rule's two balls."""
        ends = zip(self._ends, rule, strict=True)
        balls = [end.places(number, edit.old[::-1][: edit.depth()]) for end, edit in ends]
        side = SUFFIX if len(balls[SUFFIX]) < len(balls[PREFIX]) else PREFIX
        if not rule[1 - side].old and ANY not in rule[side].old:
            return len(balls[side])
        return sum(rule.matches(self._ends[side].entries[place][2].lemma) for place in balls[side])
