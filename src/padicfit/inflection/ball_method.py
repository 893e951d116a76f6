"""The default method as a user sees it: ranked forms and a list of rules, with their examples."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from padicfit.inflection.counting import starting_with
from padicfit.inflection.learner import Candidate, Learner
from padicfit.inflection.reports import SHOWN, LearnedRule, Prediction
from padicfit.inflection.rules import KEEP, Edit, Example, Rule, shared_start
from padicfit.inflection.tags import tag_set

Shelf = list[tuple[str, Example]]  # Examples in the order of their lemmas, read from one end.
Groups = dict[tuple[int, Any], list[Example]]  # By tag set, and by edit or rule.
_STEPS = (1, -1)  # That read a word from the end which the prefix edit, or the suffix edit, rewrites.


class BallMethod:
    """Rules chosen on nested 2-adic balls."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.examples = examples
        self._learner = Learner(examples)
        self._shelves: dict[tuple[int, int, Rule | Edit], Shelf] = {}

    def predict(self, lemma: str, tags: str) -> str:
        """Return the best form."""
        return self._learner.candidates(lemma, tags)[0].form

    def ranked(self, lemma: str, tags: str, count: int) -> list[Prediction]:
        """Return the best forms. A bare copy is listed only if it is the best."""
        found = [self._explained(lemma, tags, c) for c in self._learner.candidates(lemma, tags)[: count + 1]]
        return [found[0], *(prediction for prediction in found[1:] if prediction.matched)][:count]

    def leave_one_out(self) -> list[str]:
        """Return the form that the other examples predict for each example."""
        return list(Learner(self.examples).leave_one_out())  # It counts in and out, so it has its own counts.

    def rules(self, least: int) -> list[LearnedRule]:
        """Return the rules that at least so many examples follow."""
        lemmas: dict[tuple[int, str], list[tuple[str]]] = defaultdict(list)
        for step in _STEPS:
            for lemma, tags in sorted((example.lemma[::step], example.tags) for example in self.examples):
                lemmas[step, tags].append((lemma,))
        found = []
        for (_, rule), members in self._groups[2].items():
            if len(members) >= least:
                tags = members[0].tags
                rule = rule.narrowed([example.lemma for example in members])
                scope = _scope(rule, [lemmas[step, tags] for step in _STEPS])
                lines = rule.suffix.line(), rule.prefix.line()
                found.append(LearnedRule(str(rule), tags, len(members), scope, (*members[:SHOWN],), *lines))
        return found

    def _explained(self, lemma: str, tags: str, candidate: Candidate) -> Prediction:
        form, share, rule = candidate
        shelves = self._evidence(rule, tag_set(tags))
        if not shelves:
            return Prediction(lemma, form)
        nearest: list[Example] = []
        for step, shelf in shelves:
            place = bisect_left(shelf, (key := lemma[::step],))
            near = sorted(
                shelf[max(place - SHOWN, 0) : place + SHOWN], key=lambda entry: -shared_start(key, entry[0])
            )
            nearest += [example for _, example in near[: -(-SHOWN // len(shelves))]]
        support, shown = min(len(shelf) for _, shelf in shelves), tuple(dict.fromkeys(nearest))
        lines = rule.suffix.line(), rule.prefix.line()
        return Prediction(lemma, form, str(rule.narrowed([lemma])), True, share, support, shown, *lines)

    def _evidence(self, rule: Rule, tags: frozenset[str]) -> list[tuple[int, Shelf]]:
        """Return the examples of the whole rule or, failing that, of each edit, from the closest tag set."""
        main = 0 if rule.suffix == KEEP != rule.prefix else 1
        if whole := self._shelf(main, 2, rule, tags):
            return [(_STEPS[main], whole)]
        sides = [side for side, edit in enumerate(rule) if edit != KEEP] or [0, 1]
        shelves = [(_STEPS[side], self._shelf(side, side, rule[side], tags)) for side in sides]
        return shelves if all(shelf for _, shelf in shelves) else []

    def _shelf(self, side: int, part: int, change: Rule | Edit, tags: frozenset[str]) -> Shelf:
        for number in self._learner.ends[side].related.weights(tags):
            if members := self._groups[part].get((number, change)):
                key = side, number, change
                if key not in self._shelves:
                    self._shelves[key] = sorted((e.lemma[:: _STEPS[side]], e) for e in members)
                return self._shelves[key]
        return []

    @cached_property
    def _groups(self) -> list[Groups]:
        """The examples of each tag set by prefix edit, by suffix edit and by whole rule."""
        groups: list[Groups] = [defaultdict(list) for _ in range(3)]
        for example, rule in self._learner.rule_of.items():
            number = self._learner.index.number[tag_set(example.tags)]
            for group, change in zip(groups, (*rule, rule), strict=True):
                group[number, change].append(example)
        return groups


def _scope(rule: Rule, lemmas: list[list[tuple[str]]]) -> int:
    """Count the lemmas that match, looking only in the smaller of the two balls that the rule requires."""
    balls = [
        starting_with(shelf, edit.old[::-1][: edit.depth()]) for shelf, edit in zip(lemmas, rule, strict=True)
    ]
    side = len(balls[1]) < len(balls[0])
    if not rule[not side].old and rule[side].depth() == len(rule[side].old):
        return len(balls[side])
    return sum(rule.matches(lemmas[side][place][0][:: _STEPS[side]]) for place in balls[side])
