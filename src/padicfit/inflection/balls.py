"""The edits of one end of the word, chosen on nested 2-adic balls.

The words that share their last d characters with x form a ball around it. With c(e) the votes in that
ball for the edit e, each ball leans on the next larger one:

    P_d(e) = (c(e) - discount(e) + (lean + all discounts) * P_{d-1}(e)) / (all votes + lean)

Words are given with the end in question last, so prefixes use this on reversed words.
"""

from collections import defaultdict
from collections.abc import Sequence
from heapq import nsmallest
from math import exp

from padicfit.inflection.counting import shelve, starting_with
from padicfit.inflection.rules import ANY, KEEP, Edit
from padicfit.inflection.tags import RelatedTags, TagIndex

# The more examples there are, and the noisier, the less a few words in a small ball are trusted.
LEAN, LEAN_GROWTH, NOISY_LEAN = 0.2, 0.4, 1.0
DISCOUNT, NOISY_DISCOUNT = 0.3, 0.7
NOISY_LENGTH = 0.85  # The log cost of each character that an edit writes, if all examples are noise.
SPREAD = 0.5  # n words in one smaller ball vote as n**SPREAD, so an edit seen after many endings gains.
EDITS_IN_BALL = 100  # The best supported edits of a tag set, which alone vote.
UNSEEN = 1e-6  # The chance of leaving the end as it is, when no example does.

_START = "\1"  # Ends a key, so that a whole word is a ball of its own.


def key_of(word: str) -> str:
    """Return the digits of a word, lowest first. In this order, each ball is a range."""
    return word[::-1] + _START


class _Ball:
    """The edits that can apply throughout a ball, each counted by the smaller ball in which it was seen."""

    __slots__ = ("depth", "parts", "size", "sorted_votes")

    def __init__(self, depth: int, entries: list[tuple[str, Edit]]) -> None:
        self.depth, self.size = depth, 0
        self.parts: dict[Edit, dict[str, int]] = {}
        self.count(entries, 1)

    def count(self, entries: list[tuple[str, Edit]], sign: int) -> None:
        depth = self.depth
        self.size += sign * len(entries)
        self.sorted_votes: list[tuple[Edit, float]] | None = None
        for key, edit in entries:
            if len(edit.old) <= depth or edit.depth() <= depth:
                parts, digit = self.parts.setdefault(edit, {}), key[depth : depth + 1]
                parts[digit] = parts.get(digit, 0) + sign

    def votes(self) -> list[tuple[Edit, float]]:
        if self.sorted_votes is None:
            votes = [(edit, sum([n**SPREAD for n in parts.values()])) for edit, parts in self.parts.items()]
            votes = [vote for vote in votes if vote[1]]
            if len(votes) > EDITS_IN_BALL:
                votes = nsmallest(EDITS_IN_BALL, votes, key=lambda vote: (-round(vote[1], 9), vote[0]))
            self.sorted_votes = votes
        return self.sorted_votes


class EndEdits:
    """The evidence for one end of the word. Balls are counted when a word first falls into them."""

    def __init__(self, index: TagIndex) -> None:
        self.related = RelatedTags(index)
        self._entries: dict[int, list[tuple[str, Edit]]] = defaultdict(list)
        self._balls: dict[int, dict[str, _Ball]] = defaultdict(dict)

    def count(self, seen: Sequence[tuple[int, str, Edit]], sign: int) -> None:
        """Count examples in or out, each as the number of its tag set, its word and its edit."""
        self.related.count([(number, edit) for number, _, edit in seen], sign)
        groups = defaultdict(list)
        for number, word, edit in seen:
            groups[number].append((key_of(word), edit))
        for number, entries in groups.items():
            shelve(self._entries[number], entries, sign)
            if balls := self._balls[number]:
                for entry in entries:
                    for depth in range(len(entry[0]) + 1):
                        if ball := balls.get(entry[0][:depth]):
                            ball.count([entry], sign)

    def chances(self, word: str, tags: frozenset[str], noise: float) -> dict[Edit, float]:
        """Return the chance of each edit that the word matches. ``noise`` is the share of bad examples."""
        voters = list(self.related.weights(tags).items())
        size = sum(weight * self.related.sizes[number] for number, weight in voters)
        lean = LEAN * float(size) ** LEAN_GROWTH + NOISY_LEAN * noise
        uses = self.related.uses
        chances = {KEEP: UNSEEN}
        key = key_of(word)
        for depth in range(len(key) + 1):
            votes: dict[Edit, float] = {}
            remaining = []
            for number, weight in voters:
                ball = self._balls[number].get(key[:depth]) or self._ball(number, key[:depth])
                if ball is not None and ball.size:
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
            chances = _leaning(votes, chances, lean, DISCOUNT + NOISY_DISCOUNT * noise)
        return {edit: chance * exp(-NOISY_LENGTH * noise * len(edit.new)) for edit, chance in chances.items()}

    def _ball(self, number: int, digits: str) -> _Ball | None:
        entries = self._entries[number]
        if not (inside := starting_with(entries, digits)):
            return None
        self._balls[number][digits] = ball = _Ball(len(digits), entries[inside.start : inside.stop])
        return ball


def _leaning(
    votes: dict[Edit, float], larger: dict[Edit, float], lean: float, discount: float
) -> dict[Edit, float]:
    total = sum(votes.values()) + lean
    own = {edit: (vote - discount * min(vote, 1)) / total for edit, vote in votes.items()}
    rest = 1 - sum(own.values())
    chances = {edit: chance * rest for edit, chance in larger.items()}
    for edit, chance in own.items():
        chances[edit] = chances.get(edit, 0) + chance
    return chances
