"""Word inflection by rules that are 2-adic lines."""

from collections.abc import Callable
from typing import Any, Self, TypeVar

from padicfit.arithmetic.arrays import Array, objects
from padicfit.arithmetic.exact import quoted, whole_option
from padicfit.base.inputs import Model
from padicfit.inflection.ball_method import BallMethod
from padicfit.inflection.examples import complete, distinct, examples_of, queries_of
from padicfit.inflection.line_method import LineMethod
from padicfit.inflection.published import PUBLISHED_METHODS
from padicfit.inflection.reports import LearnedRule, Prediction
from padicfit.inflection.rules import Example
from padicfit.inflection.tags import tag_set
from padicfit.limits import MAX_ROWS

METHODS = ("balls", *PUBLISHED_METHODS)

Answer = TypeVar("Answer")


class InflectorModel(Model):
    """Learn forms from lemmas. See ``Inflector``."""

    kind = "inflector"

    def __init__(self, method: str = "balls", *, n_neighbors: int = 20) -> None:
        self.method = method
        self.n_neighbors = n_neighbors

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from words, or ``(lemma, tags)`` pairs, and their forms."""
        examples = examples_of(self._by_name(X, fitting=True), y)
        kept = complete(examples)
        self._learn(kept, len(examples) - len(kept))
        return self

    def predict(self, X: Any) -> Array:
        """Return the best form of each word, as an object array. A blank word stays blank."""
        return objects(self._answers(X, lambda lemma, tags: lemma and self._method.predict(lemma, tags)))

    def explain(self, X: Any) -> list[Prediction]:
        """Return the best form of each word, with its rule and examples, or flagged as not ``matched``."""
        return [ranked[0] for ranked in self.alternatives(X, 1)]

    def alternatives(self, X: Any, count: int = 5) -> list[list[Prediction]]:
        """Return up to ``count`` forms of each word, best first."""
        count = whole_option("count", count, 1, MAX_ROWS)
        return self._answers(
            X, lambda lemma, tags: self._method.ranked(lemma, tags, count) if lemma else [Prediction("", "")]
        )

    def score(self, X: Any, y: Any) -> float:
        """Return the share of forms that are predicted exactly. Rows with a blank word are left out."""
        examples = complete(examples_of(self._by_name(X, fitting=False), y))
        forms = self.predict([(example.lemma, example.tags) for example in examples])
        return sum(example.form == form for example, form in zip(examples, forms, strict=True)) / len(forms)

    def leave_one_out(self) -> Array:
        """Return, for each of ``examples_``, the form that a fit to all the others predicts."""
        self.check_fitted()
        return objects(self._method.leave_one_out())

    def rules(self, min_support: int = 1) -> list[LearnedRule]:
        """Return the rules that the examples follow, by tag set and best supported first."""
        self.check_fitted()
        found = self._method.rules(whole_option("min_support", min_support, 1, MAX_ROWS))
        return sorted(found, key=lambda rule: (rule.tags, -rule.support, rule.scope, rule.rule))

    def state(self) -> dict[str, Any]:
        return {"examples": [list(example) for example in self.examples_], "skipped": self.n_skipped_}

    def restore(self, state: dict[str, Any]) -> None:
        rows = state["examples"]
        if not all(isinstance(row, list) and [*map(type, row)] == [str] * 3 for row in rows):
            raise ValueError("an example is not a lemma, a form and tags")
        examples = examples_of([(lemma, tags) for lemma, _, tags in rows], [row[1] for row in rows])
        self._learn(complete(examples), whole_option("skipped", state["skipped"], 0, MAX_ROWS))

    def _learn(self, examples: list[Example], skipped: int) -> None:
        if self.method not in METHODS:
            raise ValueError(f"method must be one of {', '.join(METHODS)}; got {self.method!r}")
        count = whole_option("n_neighbors", self.n_neighbors, 1, MAX_ROWS)
        examples = distinct(examples)
        self._method = (
            BallMethod(examples) if self.method == "balls" else LineMethod(examples, self.method, count)
        )
        self.examples_, self.n_skipped_ = examples, skipped
        self.tag_sets_ = sorted({example.tags for example in examples})

    def _answers(self, X: Any, answer: Callable[[str, str], Answer]) -> list[Answer]:
        """Answer each distinct row once."""
        queries = queries_of(self._by_name(X, fitting=False))
        known: dict[tuple[str, str], Answer] = {}
        for row, (lemma, tags) in enumerate(queries):
            if (lemma, tags) not in known:
                known[lemma, tags] = answer(lemma, lemma and self._usable_tags(lemma, tags, row))
        return [known[query] for query in queries]

    def _usable_tags(self, lemma: str, tags: str, row: int) -> str:
        if tag_set(tags):
            if self.tag_sets_ == [""]:
                raise ValueError(f"X, row {row}: {quoted(lemma)} has tags, but the model was fitted without")
            return tags
        if len(self.tag_sets_) > 1 and self.tag_sets_[0]:
            example = quoted(self.tag_sets_[0])
            raise ValueError(f"X, row {row}: {quoted(lemma)} needs tags, such as {example}")
        return self.tag_sets_[0]
