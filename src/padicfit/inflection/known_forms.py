"""The forms that were seen, as answers in their own right.

In a dictionary each form has one lemma. In a list drawn from a corpus, variants of a lemma share a form,
and a form that is already known is a likely answer. The examples show which kind of list they are.
"""

from collections import Counter
from collections.abc import Sequence

from padicfit.inflection.counting import tally

REWRITTEN = 800.0  # The gain, if all forms were shared, of a known form that a rule arrives at.
UNCHANGED = 30.0  # The same for a lemma that is itself a known form, which is less of a coincidence.
PRIOR = 20  # Imagined examples that share no form.


class KnownForms:
    """The forms of each tag set."""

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
        shared = (self._total - len(self._uses)) / (self._total + PRIOR)
        return 1 + shared * (UNCHANGED if form == lemma else REWRITTEN)
