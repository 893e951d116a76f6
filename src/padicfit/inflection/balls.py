"""The edits of one end of the word, chosen on nested 2-adic balls.

The words that share their last d characters with x form a ball around it. With c(e) the votes in that
ball for the edit e, each ball leans on the next larger one:

    P_d(e) = (c(e) - discount(e) + (lean + all discounts) * P_{d-1}(e)) / (all votes + lean)

Prefixes use this on reversed words.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from math import exp, frexp, ldexp
from typing import TypeVar

from padicfit.inflection.codec import BASE, MAX_WORD_LENGTH, shared_start
from padicfit.inflection.rules import ANY, KEEP, SHOWN, Edit, Example, Rule
from padicfit.inflection.spelling import Harmony
from padicfit.inflection.tags import RelatedTags, TagSet

# The more examples there are, and the noisier, the less a few words in a small ball are trusted.
LEAN, LEAN_GROWTH, NOISY_LEAN = 0.2, 0.4, 1.0
DISCOUNT, NOISY_DISCOUNT = 0.3, 0.7
NOISY_LENGTH = 0.85  # The log cost of each character that an edit writes, if all examples are noise.
SPREAD = 0.5  # n words in one smaller ball vote as n**SPREAD, so an edit seen after many endings gains.
EDITS_IN_BALL = 100  # The best supported edits of a tag set, which alone vote.
UNSEEN = 1e-6  # The chance of leaving the end as it is, when no example does.
EDITS = 12  # The most that are tried on a word.
FAINT = 1e-3  # An edit with less than this share of the best one's chance is not tried.
HARMONY = 0.5  # The weight of harmony, which falls as the noise grows.
HARMONY_NOISE = 2 / 3  # With this much noise, harmony is ignored.

PREFIX, SUFFIX = range(2)  # In the order of a rule's edits.
_START = "\1"  # Follows a word's digits, so that a whole word is a ball of its own.
_LAST = chr(BASE - 1) * (MAX_WORD_LENGTH + 1)  # Sorts after the digits of every word.

Case = tuple[int, Example, Rule]  # An example, between the number of its tag set and its rule.
Choice = TypeVar("Choice", str, Edit)


class _Ball:
    """The edits that can apply throughout a ball, each counted by the next digit of its words."""

    def __init__(self) -> None:
        self.parts: dict[tuple[Edit, str], int] = defaultdict(int)
        self.votes: list[tuple[Edit, float]] = []  # Empty until they are asked for.

    def vote(self) -> list[tuple[Edit, float]]:
        votes: dict[Edit, float] = {}
        for (edit, _), count in self.parts.items():
            votes[edit] = votes.get(edit, 0) + count**SPREAD
        self.votes = best(votes, EDITS_IN_BALL) if len(votes) > EDITS_IN_BALL else list(votes.items())
        return self.votes


class End:
    """The evidence for one end of the word. Balls are counted when a word first falls into them."""

    def __init__(self, side: int, tag_numbers: dict[TagSet, int], cases: Sequence[Case]) -> None:
        self.side = side
        self.step = 1 if side == SUFFIX else -1  # Reads a word with this end last.
        self.related = RelatedTags(tag_numbers)
        self.harmony = Harmony()
        self._cases = cases
        self._balls: dict[tuple[int, str], _Ball] = {}

    @cached_property
    def entries(self) -> list[tuple[int, str, Example, Rule]]:
        """The cases with their digits, in an order that makes each ball of each tag set a range."""
        return sorted((number, self._digits(e.lemma), e, rule) for number, e, rule in self._cases)

    def count(self, cases: Sequence[Case], sign: int) -> None:
        """Count cases in (sign 1) or out (sign -1) of everything but the balls."""
        self.related.count([(number, rule[self.side]) for number, _, rule in cases], sign)
        self.harmony.count([(e.lemma[:: self.step], rule[self.side]) for _, e, rule in cases], sign)

    def recount(self, case: Case, sign: int) -> None:
        """Count one of the cases out of its balls, or back in."""
        number, example, rule = case
        digits = self._digits(example.lemma)
        for depth in range(rule[self.side].depth(), len(digits) + 1):
            if ball := self._ball(number, digits[:depth]):
                ball.parts[rule[self.side], digits[depth : depth + 1]] += sign
                ball.votes = []

    def places(self, number: int, digits: str) -> range:
        """Return the places of the entries of one tag set that have these lowest digits."""
        start = bisect_left(self.entries, (number, digits))
        return range(start, bisect_left(self.entries, (number, digits + _LAST), start))

    def edits(self, lemma: str, tags: TagSet, noise: float) -> list[tuple[Edit, float]]:
        """Return a word's likeliest edits, with their weights. ``noise`` is the share of bad examples."""
        if self.related.uses.keys() <= {KEEP}:
            return [(KEEP, 1.0)]
        chances = self._chances(lemma, tags, noise)
        least = FAINT * max(chances.values())
        edits = best({edit: chance for edit, chance in chances.items() if chance >= least}, EDITS)
        weight = HARMONY * (1 - noise / HARMONY_NOISE)
        if len(edits) == 1 or weight <= 0:
            return edits
        return [(e, chance * exp(weight * self.harmony.fit(lemma[:: self.step], e))) for e, chance in edits]

    def support(self, change: Rule | Edit, lemma: str, tags: TagSet) -> tuple[int, list[Example]]:
        """Count a change's examples in the most related tag set that has any; also return the nearest."""
        groups = (self.followers.get((number, change)) for number in self.related.weights(tags))
        found, digits = next(filter(None, groups), []), self._digits(lemma)
        place = bisect_left(found, (digits,))
        near = sorted(found[max(place - SHOWN, 0) : place + SHOWN], key=lambda x: -shared_start(digits, x[0]))
        return len(found), [example for _, example in near]

    @cached_property
    def followers(self) -> dict[tuple[int, Rule | Edit], list[tuple[str, Example]]]:
        """For each tag set, and each rule or edit of this end: its examples, sorted by their digits."""
        groups = defaultdict(list)
        for number, digits, example, rule in self.entries:
            for change in (rule, rule[self.side]):
                groups[number, change].append((digits, example))
        return groups

    def _chances(self, lemma: str, tags: TagSet, noise: float) -> dict[Edit, float]:
        voters, uses = list(self.related.weights(tags).items()), self.related.uses
        size = sum(weight * self.related.sizes[number] for number, weight in voters)
        lean = LEAN * float(size) ** LEAN_GROWTH + NOISY_LEAN * noise
        discount = DISCOUNT + NOISY_DISCOUNT * noise
        digits, chances = self._digits(lemma), {KEEP: UNSEEN}
        for depth in range(len(digits) + 1):
            votes: dict[Edit, float] = {}
            ending, remaining = digits[:depth], []
            for number, weight in voters:
                if ball := self._balls.get((number, ending)) or self._ball(number, ending):
                    remaining.append((number, weight))
                    for edit, vote in ball.votes or ball.vote():
                        votes[edit] = votes.get(edit, 0) + weight * vote
            voters = remaining
            if not voters:
                break
            votes = {
                edit: vote if uses[edit] > 1 else vote * (1 - noise)
                for edit, vote in votes.items()
                if edit in chances or ANY not in edit.old or edit.matches(lemma[:: self.step])
            }
            total = sum(votes.values()) + lean
            own = {edit: (vote - discount * min(vote, 1)) / total for edit, vote in votes.items()}
            rest = 1 - sum(own.values())
            chances = own | {edit: chance * rest + own.get(edit, 0) for edit, chance in chances.items()}
        return {edit: chance * exp(-NOISY_LENGTH * noise * len(edit.new)) for edit, chance in chances.items()}

    def _digits(self, word: str) -> str:
        return word[:: -self.step] + _START

    def _ball(self, number: int, ending: str) -> _Ball | None:
        if (number, ending) not in self._balls and (inside := self.places(number, ending)):
            depth, ball = len(ending), _Ball()
            for _, digits, _, rule in self.entries[inside.start : inside.stop]:
                if rule[self.side].depth() <= depth:
                    ball.parts[rule[self.side], digits[depth : depth + 1]] += 1
            self._balls[number, ending] = ball
        return self._balls.get((number, ending))


def rounded(score: float) -> float:
    """Drop the bits that depend on the order of a sum, so that equal evidence ties."""
    mantissa, exponent = frexp(score)
    return ldexp(round(mantissa * 2**32), exponent - 32)


def best(scores: dict[Choice, float], count: int) -> list[tuple[Choice, float]]:
    """Return so many choices with their scores, best first, and in order where they tie."""
    return sorted(scores.items(), key=lambda item: (-rounded(item[1]), item[0]))[:count]
