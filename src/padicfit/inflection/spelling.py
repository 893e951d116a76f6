"""What all the examples say about how a form is spelt, whatever their tags.

Each judgement is the logarithm of how much more often two things were seen together than by chance.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import product
from math import log, prod
from operator import add

from padicfit.inflection.counting import tally
from padicfit.inflection.rules import ANY, Edit

REACH = 3  # The last characters of a word that its affix may echo.
AFFIX = 8  # The first characters of an affix that may echo them.
HARMONY_PRIOR = 5.0
PAIR_PRIOR = 1.0
REWRITTEN = 800.0  # The gain, if all forms were shared, of a known form that a rule arrives at.
UNCHANGED = 30.0  # The same for a lemma that is itself a known form, which is less of a coincidence.
KNOWN_PRIOR = 20  # Imagined examples that share no form.


def association(together: int, first: int, second: int, total: int, prior: float) -> float:
    """Return the log ratio of a joint count to its expected value, with a prior count added to both."""
    return log((together + prior) / (first * second / (total or 1) + prior))


class Harmony:
    """Which characters of an affix go with which of the word, as in vowel harmony."""

    def __init__(self) -> None:
        self._total = 0
        self._words: Counter[str] = Counter()
        self._affixes: Counter[str] = Counter()
        self._both: Counter[tuple[str, str]] = Counter()

    def count(self, seen: Sequence[tuple[int, str, Edit]], sign: int) -> None:
        """Count words with their edits in or out."""
        self._total += sign * len(seen)
        cases = [(set(word[-REACH:]), _affix(edit)) for _, word, edit in seen]
        tally(self._words, (a for word, _ in cases for a in word), sign)
        tally(self._affixes, (b for _, affix in cases for b in affix), sign)
        tally(self._both, (pair for case in cases for pair in product(*case)), sign)

    def fit(self, word: str, edit: Edit) -> float:
        """Judge an edit for a word."""
        both, words, affixes, total = self._both.get, self._words.get, self._affixes.get, self._total
        pairs = product(set(word[-REACH:]), _affix(edit))
        return sum(
            association(both((a, b), 0), words(a, 0), affixes(b, 0), total, HARMONY_PRIOR) for a, b in pairs
        )


class LetterPairs:
    """Which characters follow one another."""

    def __init__(self) -> None:
        self._total = 0
        self._letters: Counter[str] = Counter()
        self._pairs: Counter[str] = Counter()

    def count(self, words: Sequence[str], sign: int) -> None:
        """Count words in or out."""
        text = "".join(word + "\n" for word in words)
        self._total += sign * len(text)
        tally(self._letters, text, sign)
        tally(self._pairs, map(add, "\n" + text, text), sign)

    def fit(self, word: str) -> float:
        """Judge a word by its pairs that are rarer than chance. Common ones earn nothing."""
        pairs, letters, penalty = self._pairs.get, self._letters.get, 0.0
        for a, b in zip("\n" + word, word + "\n", strict=True):
            counts = pairs(a + b, 0), letters(a, 0), letters(b, 0)
            if counts[0] * self._total < counts[1] * counts[2]:
                penalty += association(*counts, self._total, PAIR_PRIOR)
        return penalty


class FormEnds:
    """Which beginnings and endings mark the forms of a tag set, as against its lemmas."""

    def __init__(self) -> None:
        self._lemmas: Counter[tuple[int, str]] = Counter()
        self._forms: Counter[tuple[int, str]] = Counter()

    def count(self, seen: Sequence[tuple[int, str, str]], sign: int) -> None:
        """Count examples in or out, each as the number of its tag set, its lemma and its form."""
        tally(self._lemmas, [(number, end) for number, lemma, _ in seen for end in _ends(lemma)], sign)
        tally(self._forms, [(number, end) for number, _, form in seen for end in _ends(form)], sign)

    def fit(self, number: int, form: str) -> float:
        """Judge a form."""
        forms, lemmas = self._forms.get, self._lemmas.get
        odds = [(forms((number, end), 0) + 1) / (lemmas((number, end), 0) + 1) for end in _ends(form)]
        return log(prod(odds))


class KnownForms:
    """The forms that were seen, as answers in their own right.

    In a dictionary each form has one lemma. In a list drawn from a corpus, variants of a lemma share a form,
    and a form that is already known is a likely answer. The examples show which kind of list they are.
    """

    def __init__(self) -> None:
        self._total = 0
        self._uses: Counter[tuple[int, str]] = Counter()

    def count(self, forms: Sequence[tuple[int, str]], sign: int) -> None:
        """Count forms in or out, each after the number of its tag set."""
        self._total += sign * len(forms)
        tally(self._uses, forms, sign)

    def gain(self, lemma: str, number: int, form: str) -> float:
        """Return the factor by which a form is likelier for being known."""
        if (number, form) not in self._uses:
            return 1.0
        shared = (self._total - len(self._uses)) / (self._total + KNOWN_PRIOR)
        return 1 + shared * (UNCHANGED if form == lemma else REWRITTEN)


def _ends(word: str) -> tuple[str, ...]:
    marked = f"\n{word.lower()}\n"
    return marked[:2], marked[:3], marked[:4], marked[-2:], marked[-3:], marked[-4:]


def _affix(edit: Edit) -> set[str]:
    return set(edit.new.replace(ANY, "")[:AFFIX])
