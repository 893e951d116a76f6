"""Rules: exact lines on the codes of words, each with the ending that it requires.

Rewriting the ending ``old`` as ``new`` is ``y - new = BASE**(len(new) - len(old)) * (x - old)``.
A prefix is rewritten by such a line on the reversed word.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from padicfit.arithmetic.exact import Exact, exact
from padicfit.inflection.codec import BASE, number_of, shared_start

# Stands for any character that an edit passes over. As the digit 0, it drops out of the line.
ANY = "\0"

SHOWN = 3  # Examples beside a prediction or a rule.

ExactLine = tuple[Exact, Exact]  # The slope and the intercept.


class Example(NamedTuple):
    """A lemma with one of its forms. The tags are joined by ``;``, and are empty if there are none."""

    lemma: str
    form: str
    tags: str = ""


class Edit(NamedTuple):
    """A rewrite of the end of a word. ``ANY`` stands at the same places in both parts, from their starts.

    >>> Edit("y", "ies").apply("city"), Edit("", "s").line()
    ('cities', (1114112, 115))
    """

    old: str = ""
    new: str = ""

    def line(self) -> ExactLine:
        """Return the slope and the intercept."""
        slope = Fraction(BASE) ** (len(self.new) - len(self.old))
        return exact(slope), exact(number_of(self.new) - slope * number_of(self.old))

    def depth(self) -> int:
        """Return how many final characters are fixed: the size of the ball on which the edit can apply."""
        return len(self.old) - 1 - self.old.rfind(ANY)

    def removed(self) -> int:
        """Return how many characters do not stay as they are."""
        return len(self.old) - self.old.count(ANY)

    def matches(self, word: str) -> bool:
        """Tell whether a word has the required ending."""
        old = self.old
        if ANY not in old:
            return word.endswith(old)
        pairs = zip(reversed(old), reversed(word), strict=False)
        return len(old) <= len(word) and all(wanted in (found, ANY) for wanted, found in pairs)

    def apply(self, word: str) -> str:
        """Rewrite a word that matches."""
        edit = self.narrowed([word]) if ANY in self.old else self
        return word[: len(word) - len(edit.old)] + edit.new

    def narrowed(self, words: Sequence[str]) -> "Edit":
        """Require, in place of ``ANY``, each character that these matching words have in common."""
        old, new = list(self.old), list(self.new)
        for place, wanted in enumerate(self.old):
            if wanted == ANY and len(found := {word[place - len(old)] for word in words}) == 1:
                old[place] = new[place] = found.pop()
        return Edit("".join(old), "".join(new))


KEEP = Edit()


class Rule(NamedTuple):
    """An edit of each end of a word. The ``prefix`` edit works on the reversed word.

    >>> print(rule_between("city", "cities"), rule_between("sagen", "gesagt"), sep="\\n")
    -y → -ies
    ∅-…-en → ge-…-t
    """

    prefix: Edit = KEEP
    suffix: Edit = KEEP

    def __str__(self) -> str:
        ends = []
        if self.prefix != KEEP:
            ends.append([f"{text[::-1] or '∅'}-" for text in self.prefix])
        if self.suffix != KEEP:
            ends.append([f"-{text or '∅'}" for text in self.suffix])
        return " → ".join(map("…".join, zip(*ends, strict=True))).replace(ANY, "·") or "unchanged"

    def matches(self, word: str) -> bool:
        """Tell whether a word has the required beginning and ending, without their overlapping."""
        room = len(self.prefix.old) + len(self.suffix.old) <= len(word)
        return room and self.suffix.matches(word) and self.prefix.matches(word[::-1])

    def apply(self, word: str) -> str:
        """Rewrite a word that matches."""
        word = self.suffix.apply(word)
        return word if self.prefix == KEEP else self.prefix.apply(word[::-1])[::-1]

    def narrowed(self, words: Sequence[str]) -> "Rule":
        """Require each character that the rule passes over and these words have in common."""
        return Rule(self.prefix.narrowed([word[::-1] for word in words]), self.suffix.narrowed(words))

    def lines(self) -> tuple[ExactLine, ExactLine]:
        """Return the line of the suffix, and that of the prefix."""
        return self.suffix.line(), self.prefix.line()


@dataclass(frozen=True)
class Prediction:
    """One form of a lemma, and why."""

    lemma: str
    form: str
    rule: str = "no rule"  # Such as "-y → -ies".
    matched: bool = False  # False for a lemma that is copied for want of a rule, or a value that is no word.
    share: float = 0.0  # Of the evidence, among the alternatives. It ranks them, and is no probability.
    support: int = 0  # How many examples follow the rule.
    examples: tuple[Example, ...] = ()  # The nearest of them.
    suffix_line: ExactLine = (1, 0)  # On the word's code.
    prefix_line: ExactLine = (1, 0)  # On the code of the reversed word.


@dataclass(frozen=True)
class LearnedRule:
    """A rule that some examples of one tag set follow."""

    rule: str
    tags: str
    support: int  # How many examples follow the rule.
    scope: int  # How many examples have the ending and the beginning that it requires.
    examples: tuple[Example, ...]
    suffix_line: ExactLine
    prefix_line: ExactLine = (1, 0)

    def __str__(self) -> str:
        label = f"{self.tags}: " if self.tags else ""
        return f"{label}{self.rule} ({self.support} of {self.scope}: {examples_text(self.examples)})"


def examples_text(examples: Sequence[Example]) -> str:
    """Write examples as ``city → cities, baby → babies``."""
    return ", ".join(f"{example.lemma} → {example.form}" for example in examples)


def suffix_rule(lemma: str, form: str) -> Rule:
    """Return the shortest rewrite of the ending that turns the lemma into the form."""
    stem = shared_start(lemma, form)
    return Rule(KEEP, Edit(lemma[stem:], form[stem:]))


def rule_between(lemma: str, form: str) -> Rule:
    """Lay the lemma on the form where most characters agree, and edit each side of the longest run.

    Where one inner character changes and a suffix is added, as in an umlaut, both go into one edit.
    """
    if (shift := 0 if form.startswith(lemma) else form.rfind(lemma)) >= 0:
        return Rule(Edit("", form[:shift][::-1]), Edit("", form[shift + len(lemma) :]))
    agreeing: dict[int, list[int]] = defaultdict(list)
    for place, character in enumerate(lemma):
        other = form.find(character)
        while other >= 0:
            agreeing[other - place].append(place)
            other = form.find(character, other + 1)
    if not agreeing:
        return Rule(KEEP, Edit(lemma, form))
    shift = max((len(places), -abs(shift), shift) for shift, places in agreeing.items())[2]
    old, new = list(lemma), list(form)
    start = end = run_start = 0
    previous, places = -2, agreeing[shift]
    is_suffixing = shift == places[0] == 0 and len(places) + 1 == len(lemma) < len(form)
    for place in places:
        old[place] = new[place + shift] = ANY
        if place > previous + 1:
            run_start = place
        if place + 1 - run_start > end - start and not (is_suffixing and run_start):
            start, end = run_start, place + 1
        previous = place
    before, after = "".join(old), "".join(new)
    return Rule(
        Edit(before[:start][::-1], after[: start + shift][::-1]), Edit(before[end:], after[end + shift :])
    )
