"""The edits of one end of the word, chosen on nested 2-adic balls.

The words that share their last d characters with x form a ball around it. With c(e) the votes in that
ball for the edit e, each ball leans on the next larger one:

    P_d(e) = (c(e) - discount(e) + (lean + all discounts) * P_{d-1}(e)) / (all votes + lean)

Words are given with the end in question last, so prefixes use this on reversed words.
"""

from bisect import bisect_left, insort
from collections.abc import Sequence
from heapq import nsmallest
from math import exp

from padicfit.inflection.codec import BASE, MAX_WORD_LENGTH
from padicfit.inflection.rules import ANY, KEEP, Edit
from padicfit.inflection.tags import RelatedTags, TagSet

# The more examples there are, and the noisier, the less a few words in a small ball are trusted.
LEAN, LEAN_GROWTH, NOISY_LEAN = 0.2, 0.4, 1.0
DISCOUNT, NOISY_DISCOUNT = 0.3, 0.7
NOISY_LENGTH = 0.85  # The log cost of each character that an edit writes, if all examples are noise.
SPREAD = 0.5  # n words in one smaller ball vote as n**SPREAD, so an edit seen after many endings gains.
EDITS_IN_BALL = 100  # The best supported edits of a tag set, which alone vote.
UNSEEN = 1e-6  # The chance of leaving the end as it is, when no example does.

_START = "\1"  # Follows a word's digits, so that a whole word is a ball of its own.
_LAST = chr(BASE - 1) * (MAX_WORD_LENGTH + 1)  # Sorts after the digits of every word.

Entry = tuple[str, Edit]  # A word's digits, lowest first, and its edit.


class _Ball:
    """The edits that can apply throughout a ball, each counted by the smaller ball in which it was seen."""

    def __init__(self, depth: int, entries: Sequence[Entry]) -> None:
        self.depth = depth
        self.parts: dict[Edit, dict[str, int]] = {}
        self.count(entries, 1)

    def count(self, entries: Sequence[Entry], sign: int) -> None:
        depth = self.depth
        self._votes: list[tuple[Edit, float]] | None = None
        for digits, edit in entries:
            if len(edit.old) <= depth or edit.depth() <= depth:
                parts, digit = self.parts.setdefault(edit, {}), digits[depth : depth + 1]
                parts[digit] = parts.get(digit, 0) + sign

    def votes(self) -> list[tuple[Edit, float]]:
        if self._votes is None:
            votes = [(edit, sum([n**SPREAD for n in parts.values()])) for edit, parts in self.parts.items()]
            self._votes = [vote for vote in votes if vote[1]]
            if len(self._votes) > EDITS_IN_BALL:
                self._votes = nsmallest(EDITS_IN_BALL, self._votes, key=lambda v: (-round(v[1], 9), v[0]))
        return self._votes


class EndEdits:
    """The evidence for one end of the word. Balls are counted when a word first falls into them."""

    def __init__(self, tag_numbers: dict[TagSet, int]) -> None:
        self.related = RelatedTags(tag_numbers)
        # For each tag set: its words in the order of their digits, so that a ball is a range; and its balls.
        self._entries: list[list[Entry]] = [[] for _ in tag_numbers]
        self._balls: list[dict[str, _Ball]] = [{} for _ in tag_numbers]

    def count(self, seen: Sequence[tuple[int, str, Edit]], sign: int) -> None:
        """Count words in (sign 1) or out (sign -1), each with the number of its tag set and its edit."""
        self.related.count([(number, edit) for number, _, edit in seen], sign)
        for digits, number, edit in sorted(
            (word[::-1] + _START, number, edit) for number, word, edit in seen
        ):
            if sign > 0:
                insort(self._entries[number], (digits, edit))
            else:
                del self._entries[number][bisect_left(self._entries[number], (digits, edit))]
            for depth in range(len(digits) + 1):
                if not (ball := self._balls[number].get(digits[:depth])):
                    break
                ball.count([(digits, edit)], sign)

    def places(self, number: int, digits: str) -> range:
        """Return the places of the words of one tag set that have these lowest digits."""
        entries = self._entries[number]
        return range(bisect_left(entries, (digits,)), bisect_left(entries, (digits + _LAST,)))

    def word(self, number: int, place: int) -> str:
        """Return the word at one of the ``places``."""
        return self._entries[number][place][0][-2::-1]

    def chances(self, word: str, tags: TagSet, noise: float) -> dict[Edit, float]:
        """Return the chance of each edit that the word matches. ``noise`` is the share of bad examples."""
        voters = list(self.related.weights(tags).items())
        size = sum(weight * self.related.sizes[number] for number, weight in voters)
        lean = LEAN * float(size) ** LEAN_GROWTH + NOISY_LEAN * noise
        discount, uses = DISCOUNT + NOISY_DISCOUNT * noise, self.related.uses
        digits, chances = word[::-1] + _START, {KEEP: UNSEEN}
        for depth in range(len(digits) + 1):
            votes: dict[Edit, float] = {}
            ending, remaining = digits[:depth], []
            for number, weight in voters:
                if ball := self._balls[number].get(ending) or self._ball(number, ending):
                    remaining.append((number, weight))
                    for edit, vote in ball.votes():
                        votes[edit] = votes.get(edit, 0) + weight * vote
            if not (voters := remaining):
                break
            votes = {
                edit: vote if uses[edit] > 1 else vote * (1 - noise)
                for edit, vote in votes.items()
                if edit in chances or ANY not in edit.old or edit.matches(word)
            }
            total = sum(votes.values()) + lean
            own = {edit: (vote - discount * min(vote, 1)) / total for edit, vote in votes.items()}
            rest = 1 - sum(own.values())
            chances = {edit: chance * rest for edit, chance in chances.items()}
            for edit, chance in own.items():
                chances[edit] = chances.get(edit, 0) + chance
        return {edit: chance * exp(-NOISY_LENGTH * noise * len(edit.new)) for edit, chance in chances.items()}

    def _ball(self, number: int, digits: str) -> _Ball | None:
        if not (inside := self.places(number, digits)):
            return None
        self._balls[number][digits] = _Ball(len(digits), self._entries[number][inside.start : inside.stop])
        return self._balls[number][digits]
