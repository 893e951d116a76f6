"""What an inflector tells its user: predictions and rules, each with the examples behind it."""

from dataclasses import dataclass

from padicfit.arithmetic.exact import Exact
from padicfit.inflection.rules import Example

SHOWN = 3  # Examples beside a prediction or a rule.

ExactLine = tuple[Exact, Exact]
IDENTITY: ExactLine = (1, 0)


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
    suffix_line: ExactLine = IDENTITY  # The slope and the intercept, on the word's code.
    prefix_line: ExactLine = IDENTITY  # The same on the code of the reversed word.


@dataclass(frozen=True)
class LearnedRule:
    """A rule that some examples of one tag set follow."""

    rule: str
    tags: str
    support: int  # How many examples follow the rule.
    scope: int  # How many examples have the ending and the beginning that it requires.
    examples: tuple[Example, ...]
    suffix_line: ExactLine = IDENTITY
    prefix_line: ExactLine = IDENTITY

    def __str__(self) -> str:
        label = f"{self.tags}: " if self.tags else ""
        return f"{label}{self.rule} ({self.support} of {self.scope}: {examples_text(self.examples)})"


def examples_text(examples: tuple[Example, ...]) -> str:
    """Write examples as ``city → cities, baby → babies``."""
    return ", ".join(f"{example.lemma} → {example.form}" for example in examples)
