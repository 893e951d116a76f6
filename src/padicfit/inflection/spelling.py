"""What all the examples say about how a form is spelt, whatever their tags.

Each judgement is the logarithm of how much more often two things were seen together than by chance.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, product
from math import log, prod
from operator import add
from typing import TypeVar

from padicfit.inflection.rules import ANY, Edit, Example

REACH = 3  # The last characters of a word that its affix may echo.
AFFIX = 8  # The first characters of an affix that may echo them.
HARMONY_PRIOR, PAIR_PRIOR = 5.0, 1.0
PAIRS, ENDS = 0.7, 0.18  # The weights of a form's pairs of letters, and of its ends.
REWRITTEN = 800.0  # The gain, if all forms were shared, of a known form that a rule arrives at.
UNCHANGED = 30.0  # The same for a lemma that is itself a known form, which is less of a coincidence.
KNOWN_PRIOR = 20  # Imagined examples that share no form.

Item = TypeVar("Item")


def tally(counter: Counter[Item], items: Iterable[Item], sign: int) -> None:
    """Count items in (sign 1) or out (sign -1). No key is left with a count of zero."""
    if sign > 0:
        counter.update(items)
        return
    for item in items:
        counter[item] -= 1
        if not counter[item]:
            del counter[item]


def association(together: int, first: int, second: int, total: int, prior: float) -> float:
    """Return the log ratio of a joint count to its expected value, with a prior count added to both."""
    return log((together + prior) / (first * second / (total or 1) + prior))


class Harmony:
    """Which characters of an affix go with which of the word, as in vowel harmony."""

    def __init__(self) -> None:
        self._pairs: Counter[tuple[str, str]] = Counter()  # The empty text stands for any character.

    def count(self, seen: Sequence[tuple[str, Edit]], sign: int) -> None:
        """Count words with their edits in or out."""
        cases = (product({"", *word[-REACH:]}, {"", *_affix(edit)}) for word, edit in seen)
        tally(self._pairs, chain.from_iterable(cases), sign)

    def fit(self, word: str, edit: Edit) -> float:
        """Judge an edit for a word."""
        seen, total = self._pairs.get, self._pairs["", ""]
        return sum(
            association(seen((a, b), 0), seen((a, ""), 0), seen(("", b), 0), total, HARMONY_PRIOR)
            for a, b in product(set(word[-REACH:]), set(_affix(edit)))
        )


class Spelling:
    """Which characters follow one another, which ends mark a tag set's forms, and which forms are known."""

    def __init__(self) -> None:
        self.size = self._length = 0  # In examples, and in characters.
        self._letters: Counter[str] = Counter()  # One at a time, and in pairs.
        self._lemma_ends: Counter[tuple[int, str]] = Counter()
        self._form_ends: Counter[tuple[int, str]] = Counter()
        self._forms: Counter[tuple[int, str]] = Counter()

    def count(self, seen: Sequence[tuple[int, Example]], sign: int) -> None:
        """Count examples in or out, each after the number of its tag set."""
        text = "".join(f"{example.lemma}\n{example.form}\n" for _, example in seen)
        self.size += sign * len(seen)
        self._length += sign * len(text)
        tally(self._letters, text, sign)
        tally(self._letters, map(add, "\n" + text, text), sign)
        tally(self._lemma_ends, [(number, end) for number, e in seen for end in _ends(e.lemma)], sign)
        tally(self._form_ends, [(number, end) for number, e in seen for end in _ends(e.form)], sign)
        tally(self._forms, [(number, example.form) for number, example in seen], sign)

    def fit(self, number: int, form: str) -> float:
        """Judge a form by its ends, as against the lemmas', and by its pairs that are rarer than chance."""
        letters, forms, lemmas, penalty = self._letters.get, self._form_ends.get, self._lemma_ends.get, 0.0
        for a, b in zip("\n" + form, form + "\n", strict=True):
            counts = letters(a + b, 0), letters(a, 0), letters(b, 0)
            if counts[0] * self._length < counts[1] * counts[2]:
                penalty += association(*counts, self._length, PAIR_PRIOR)
        odds = [(forms((number, end), 0) + 1) / (lemmas((number, end), 0) + 1) for end in _ends(form)]
        return PAIRS * penalty + ENDS * log(prod(odds))

    def gain(self, lemma: str, number: int, form: str) -> float:
        """Return the factor by which a form is likelier for being known.

        In a dictionary each form has one lemma. In a list drawn from a corpus, variants of a lemma share a
        form, and a form that is already known is a likely answer. The examples show which kind they are.
        """
        if (number, form) not in self._forms:
            return 1.0
        shared = (self.size - len(self._forms)) / (self.size + KNOWN_PRIOR)
        return 1 + shared * (UNCHANGED if form == lemma else REWRITTEN)


def _ends(word: str) -> tuple[str, ...]:
    marked = f"\n{word.lower()}\n"
    return marked[:2], marked[:3], marked[:4], marked[-2:], marked[-3:], marked[-4:]


def _affix(edit: Edit) -> str:
    return edit.new.replace(ANY, "")[:AFFIX]
