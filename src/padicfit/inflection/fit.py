"""Word inflection by rules that are 2-adic lines."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache
from typing import Any, Self, TypeVar

from padicfit.arithmetic.arrays import Array, objects
from padicfit.arithmetic.exact import quoted, whole_option
from padicfit.base.fit import Fit
from padicfit.base.inputs import Features, column_names
from padicfit.base.options import Model, Options, option_values
from padicfit.base.report import Report
from padicfit.errors import CellError
from padicfit.inflection.ball_method import BallMethod
from padicfit.inflection.examples import complete, count_right, distinct, examples_of, queries_of
from padicfit.inflection.line_method import LineMethod
from padicfit.inflection.published import PUBLISHED_METHODS
from padicfit.inflection.reports import LearnedRule, Prediction
from padicfit.inflection.rules import Example
from padicfit.inflection.tags import tag_set
from padicfit.io.serialiser import State
from padicfit.io.table import Table
from padicfit.limits import MAX_ROWS

METHODS = ("balls", *PUBLISHED_METHODS)

Answer = TypeVar("Answer")


@dataclass(eq=False, repr=False)
class InflectorOptions(Options):
    """See ``Inflector``."""

    kind = "inflector"
    method: str = "balls"
    _: KW_ONLY
    n_neighbors: int = 20


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class InflectorFit(Fit):
    """The examples, and the rules that a method has learnt from them."""

    examples_: list[Example]
    n_skipped_: int
    tag_sets_: list[str]
    method: BallMethod | LineMethod

    def predict(self, X: object) -> Array:
        """Return the best form of each word, as an object array. A blank word stays blank."""
        return objects(self._answers(X, lambda lemma, tags: lemma and self.method.predict(lemma, tags)))

    def explain(self, X: object) -> list[Prediction]:
        """Return the best form of each word, with its rule and examples, or flagged as not ``matched``."""
        return [ranked[0] for ranked in self.alternatives(X, 1)]

    def alternatives(self, X: object, count: int = 5) -> list[list[Prediction]]:
        """Return up to ``count`` forms of each word, best first."""
        count = whole_option("count", count, 1, MAX_ROWS)
        return self._answers(
            X, lambda lemma, tags: self.method.ranked(lemma, tags, count) if lemma else [Prediction("", "")]
        )

    def score(self, X: object, y: object) -> float:
        """Return the share of forms that are predicted exactly. Rows with a blank word are left out."""
        examples = complete(examples_of(self.features.select(X), y))
        return count_right(examples, self.predict([(e.lemma, e.tags) for e in examples])) / len(examples)

    def leave_one_out(self) -> Array:
        """Return, for each of ``examples_``, the form that a fit to all the others predicts."""
        return objects(self.method.leave_one_out())

    def rules(self, min_support: int = 1) -> list[LearnedRule]:
        """Return the rules that the examples follow, by tag set and best supported first."""
        found = self.method.rules(whole_option("min_support", min_support, 1, MAX_ROWS))
        return sorted(found, key=lambda rule: (rule.tags, -rule.support, rule.scope, rule.rule))

    def annotate(self, table: Table) -> Report:
        raise ValueError("this is a model of word inflection; apply it with padicfit inflect")

    def state(self) -> State:
        return {"examples": self.examples_, "skipped": self.n_skipped_}

    @classmethod
    def from_state(cls, state: State, options: InflectorOptions, **common: Any) -> Self:
        rows = state["examples"]
        if not all(isinstance(row, list) and [*map(type, row)] == [str] * 3 for row in rows):
            raise ValueError("an example is not a lemma, a form and tags")
        queries, forms = [(lemma, tags) for lemma, _, tags in rows], [row[1] for row in rows]
        fit: Any = fit_inflector(queries, forms, **option_values(options))
        return replace(fit, n_skipped_=whole_option("skipped", state["skipped"], 0, MAX_ROWS), **common)

    def _answers(self, X: object, answer: Callable[[str, str], Answer]) -> list[Answer]:
        """Answer each distinct row once."""
        queries, once = enumerate(queries_of(self.features.select(X))), cache(answer)
        return [once(lemma, lemma and self._usable_tags(lemma, tags, row)) for row, (lemma, tags) in queries]

    def _usable_tags(self, lemma: str, tags: str, row: int) -> str:
        if tag_set(tags):
            if self.tag_sets_ == [""]:
                raise CellError("X", row, f"{quoted(lemma)} has tags, but the model was fitted without")
            return tags
        if len(self.tag_sets_) > 1 and self.tag_sets_[0]:
            example = quoted(self.tag_sets_[0])
            raise CellError("X", row, f"{quoted(lemma)} needs tags, such as {example}")
        return self.tag_sets_[0]


def fit_inflector(X: object, y: object, **options: Any) -> InflectorFit:
    """Learn from words, or ``(lemma, tags)`` pairs, and their forms. The options are ``Inflector``'s."""
    checked = InflectorOptions(**options)
    if (name := checked.method) not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}; got {name!r}")
    count = whole_option("n_neighbors", checked.n_neighbors, 1, MAX_ROWS)
    features, rows = Features(None, column_names(X)), examples_of(X, y)
    examples = distinct(kept := complete(rows))
    return InflectorFit(
        options=checked,
        features=features,
        examples_=examples,
        n_skipped_=len(rows) - len(kept),
        tag_sets_=sorted({example.tags for example in examples}),
        method=BallMethod(examples) if name == "balls" else LineMethod(examples, name, count),
    )


MODEL = Model(InflectorOptions, fit_inflector, InflectorFit)
