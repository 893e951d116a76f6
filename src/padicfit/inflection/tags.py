"""How far the examples of one tag set speak for another, at one end of the word.

Tag sets are related if they have been seen with the same edits, or if they differ only in tags that
seldom change the edit. A prefix may heed only the person and a suffix only the tense.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.inflection.rules import Edit

RELATIVES = 12  # The most tag sets that vote on a word.
SAME_EDITS = 0.5  # The weight of a tag set with the same edits, beside 1 for the tag set itself.
SAME_TAGS = 0.1  # The weight that each differing tag then reduces.
LEAST_COST = 0.7  # Of a differing tag, as a logarithm.
SHARPNESS = 2.0  # The weight of what the examples show about a tag.
PRIOR_PAIRS = 2.0  # Imagined pairs of examples whose tags differ by chance.

TagSet = frozenset[str]


@lru_cache(maxsize=2**15)
def tag_set(tags: str) -> TagSet:
    """Split tags at semicolons, commas, bars and spaces. Their order and letter case mean nothing.

    A tag in brackets belongs to the one before the bracket, as in UniMorph 4.

    >>> tag_set("N;PL") == tag_set("pl, n")
    True
    >>> sorted(tag_set("V;NOM(1,SG)"))
    ['NOM', 'NOM.1', 'NOM.SG', 'V']
    """
    found, owners, last = set(), [""], ""
    for token in re.findall(r"[()]|[^;,|()\s]+", tags.upper()):
        if token == "(":
            owners.append(f"{last}.")
        elif token == ")":
            last = owners.pop()[:-1] if owners[1:] else last
        else:
            last = owners[-1] + token
            found.add(last)
    return frozenset(found)


class RelatedTags:
    """Which edits go with which tag sets. Those of the training examples are numbered from 0."""

    def __init__(self, numbers: dict[TagSet, int]) -> None:
        self._numbers = numbers
        self._names = {name: k for k, name in enumerate(sorted(frozenset().union(*numbers)))}
        self._members = [[self._names[name] for name in sorted(tags)] for tags in numbers]
        # Each tag of each set, as two parallel arrays.
        self._owners = np.repeat(np.arange(len(numbers)), [len(tags) for tags in numbers])
        self._tags = np.array([tag for tags in self._members for tag in tags], np.int64)
        self.sizes = np.zeros(len(numbers))
        self.uses: Counter[Edit] = Counter()
        self.edits_of: dict[int, Counter[Edit]] = defaultdict(Counter)
        self._sets_of: dict[Edit, Counter[int]] = defaultdict(Counter)
        # For each tag, how often it differs between an example and another with the same edit.
        self._differing = np.zeros(len(self._names))
        self._pairs = 0
        self._weights: dict[TagSet, dict[int, float]] = {}

    def count(self, seen: Sequence[tuple[int, Edit]], sign: int) -> None:
        """Count tag sets with their edits in or out."""
        changed = sorted({edit for _, edit in seen}) if len(self.sizes) > 1 else []
        self._compare(changed, -1)
        for (number, edit), times in Counter(seen).items():
            self.sizes[number] += sign * times
            self.uses[edit] += sign * times
            self.edits_of[number][edit] += sign * times
            self._sets_of[edit][number] += sign * times
        self._compare(changed, 1)
        self._weights.clear()

    def weights(self, tags: TagSet) -> dict[int, float]:
        """Return the most related tag sets with their weights, from 1 down. Unrelated ones are left out."""
        if len(self.sizes) == 1 and tags in self._numbers:
            return {0: 1.0}
        if tags not in self._weights:
            weights, own = self._by_tags(tags), self._numbers.get(tags)
            if own is not None and self.sizes[own]:
                weights += self._by_edits(own)
                weights[own] = 1
            weights = (weights / (weights.max() or 1)).round(9)
            best = np.argsort(-weights, kind="stable")[:RELATIVES].tolist()
            self._weights[tags] = {number: float(weights[number]) for number in best if weights[number]}
        return self._weights[tags]

    def _by_tags(self, tags: TagSet) -> Array:
        """Weigh the sets that share a tag. Each differing tag costs its log odds against sharing an edit."""
        share = np.bincount(self._tags, self.sizes[self._owners], len(self._names)) / max(self.sizes.sum(), 1)
        by_chance = np.maximum(2 * share * (1 - share), 1e-6)
        alike = (self._differing.round(9) + PRIOR_PAIRS * by_chance) / (self._pairs + PRIOR_PAIRS)
        odds = by_chance / (1 - by_chance) * (1 - alike) / alike
        costs, wanted = LEAST_COST + SHARPNESS * np.maximum(np.log(odds), 0), np.zeros(len(self._names))
        wanted[[self._names[name] for name in tags if name in self._names]] = 1
        changes, shared = (
            np.bincount(self._owners, values[self._tags], len(self.sizes))
            for values in (costs * (1 - 2 * wanted), wanted)
        )
        return SAME_TAGS * np.exp(-(changes + costs @ wanted)) * (shared > 0) * (self.sizes > 0)

    def _by_edits(self, own: int) -> Array:
        """Weigh each set by how far its edits overlap with those of one set."""
        sizes, overlap = np.maximum(self.sizes, 1).tolist(), [0.0] * len(self.sizes)
        for edit, times in self.edits_of[own].items():
            share = times / sizes[own]
            for other, other_times in self._sets_of[edit].items():
                overlap[other] += min(share, other_times / sizes[other])
        return SAME_EDITS * np.square(overlap)

    def _compare(self, edits: list[Edit], sign: int) -> None:
        for edit in edits:
            if (total := self.uses[edit]) > 1:
                having: Counter[int] = Counter()
                for number, times in self._sets_of[edit].items():
                    for tag in self._members[number]:
                        having[tag] += times
                counts = np.array(list(having.values()))
                self._differing[list(having)] += sign * 2 * counts * (total - counts) / (total - 1)
                self._pairs += sign * total
