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
from padicfit.inflection.counting import tally
from padicfit.inflection.rules import Edit

RELATIVES = 12  # The most tag sets that vote on a word.
SAME_EDITS = 0.5  # The weight of a tag set with the same edits, beside 1 for the tag set itself.
SAME_TAGS = 0.1  # The weight that each differing tag then reduces.
LEAST_COST = 0.7  # Of a differing tag, as a logarithm.
SHARPNESS = 2.0  # The weight of what the examples show about a tag.
PRIOR_PAIRS = 2.0  # Imagined pairs of examples whose tags differ by chance.


@lru_cache(maxsize=2**15)
def tag_set(tags: str) -> frozenset[str]:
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
            found.add(last := owners[-1] + token)
    return frozenset(found)


class TagIndex:
    """The tag sets of the training examples, numbered from 0."""

    def __init__(self, sets: set[frozenset[str]]) -> None:
        ordered = sorted(sets, key=sorted)
        self.number = {tags: k for k, tags in enumerate(ordered)}
        self.names = {name: k for k, name in enumerate(sorted(frozenset().union(*sets)))}
        self.members = [[self.names[name] for name in sorted(tags)] for tags in ordered]
        # Each tag of each set, as two parallel arrays.
        self.owners = np.repeat(np.arange(len(ordered)), [len(tags) for tags in ordered])
        self.tags = np.array([tag for tags in self.members for tag in tags], np.int64)

    def over_sets(self, values: Array) -> Array:
        """Sum a value of each tag over every set."""
        return np.bincount(self.owners, values[self.tags], len(self.members))

    def over_tags(self, values: Array) -> Array:
        """Sum a value of each set over every tag."""
        return np.bincount(self.tags, values[self.owners], len(self.names))


class RelatedTags:
    """Which edits go with which tag sets."""

    def __init__(self, index: TagIndex) -> None:
        self.index = index
        self.sizes = np.zeros(len(index.members))
        self.uses: Counter[Edit] = Counter()
        self.edits_of: dict[int, Counter[Edit]] = defaultdict(Counter)
        self._sets_of: dict[Edit, Counter[int]] = defaultdict(Counter)
        # For each tag, how often it differs between an example and another with the same edit.
        self._differing = np.zeros(len(index.names))
        self._pairs = 0
        self._costs: Array | None = None
        self._weights: dict[frozenset[str], dict[int, float]] = {}

    def count(self, seen: Sequence[tuple[int, Edit]], sign: int) -> None:
        """Count tag sets with their edits in or out."""
        changed = {edit for _, edit in seen} if len(self.sizes) > 1 else set()
        self._compare(changed, -1)
        tally(self.uses, (edit for _, edit in seen), sign)
        for (number, edit), times in Counter(seen).items():
            self.sizes[number] += sign * times
            tally(self.edits_of[number], [edit] * times, sign)
            tally(self._sets_of[edit], [number] * times, sign)
        self._compare(changed, 1)
        self._costs = None
        self._weights.clear()

    def weights(self, tags: frozenset[str]) -> dict[int, float]:
        """Return the most related tag sets with their weights, from 1 down. Unrelated ones are left out."""
        if len(self.sizes) == 1 and tags in self.index.number:
            return {0: 1.0}
        if tags not in self._weights:
            weights = self._all_weights(tags)
            weights = (weights / (weights.max() or 1)).round(9)
            best = np.argsort(-weights, kind="stable")[:RELATIVES].tolist()
            self._weights[tags] = {number: float(weights[number]) for number in best if weights[number]}
        return self._weights[tags]

    def _all_weights(self, tags: frozenset[str]) -> Array:
        index = self.index
        wanted = np.zeros(len(index.names))
        wanted[[index.names[name] for name in tags if name in index.names]] = 1
        costs = self._tag_costs()
        distances = index.over_sets(costs * (1 - 2 * wanted)) + costs @ wanted
        weights = SAME_TAGS * np.exp(-distances) * (index.over_sets(wanted) > 0) * (self.sizes > 0)
        own = index.number.get(tags)
        if own is not None and self.sizes[own]:
            sizes, overlap = self.sizes.tolist(), [0.0] * len(weights)
            for edit, times in self.edits_of[own].items():
                share = times / sizes[own]
                for other, other_times in self._sets_of[edit].items():
                    overlap[other] += min(share, other_times / sizes[other])
            weights += SAME_EDITS * np.square(overlap)
            weights[own] = 1
        return weights

    def _tag_costs(self) -> Array:
        """Return the log odds against two examples sharing an edit, for each tag in which they differ."""
        if self._costs is None:
            share = self.index.over_tags(self.sizes) / max(self.sizes.sum(), 1)
            by_chance = np.maximum(2 * share * (1 - share), 1e-6)
            alike = (self._differing.round(9) + PRIOR_PAIRS * by_chance) / (self._pairs + PRIOR_PAIRS)
            odds = by_chance / (1 - by_chance) * (1 - alike) / alike
            self._costs = LEAST_COST + SHARPNESS * np.maximum(np.log(odds), 0)
        return self._costs

    def _compare(self, edits: set[Edit], sign: int) -> None:
        for edit in sorted(edits):
            if (total := self.uses[edit]) > 1:
                having: Counter[int] = Counter()
                for number, times in self._sets_of[edit].items():
                    for tag in self.index.members[number]:
                        having[tag] += times
                counts = np.array(list(having.values()))
                self._differing[list(having)] += sign * 2 * counts * (total - counts) / (total - 1)
                self._pairs += sign * total
