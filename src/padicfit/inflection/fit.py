"""Word inflection by rules that are 2-adic lines."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache, partial
from typing import Any, Self, TypeVar

from padicfit.arithmetic.arrays import Array, frame_columns, is_frame, objects
from padicfit.arithmetic.exact import quoted, whole_option
from padicfit.base.fit import Fit
from padicfit.base.inputs import Features, column_names
from padicfit.base.options import Options
from padicfit.base.report import Report
from padicfit.errors import CellError
from padicfit.inflection.codec import clean_word
from padicfit.inflection.learner import BallMethod
from padicfit.inflection.published import PUBLISHED_METHODS, LineMethod, word_points
from padicfit.inflection.rules import Example, LearnedRule, Prediction
from padicfit.inflection.tables import EXAMPLES, WordTable, read_words
from padicfit.inflection.tags import TagSet, tag_set
from padicfit.io.serialiser import State
from padicfit.io.table import Table
from padicfit.limits import MAX_ROWS
from padicfit.taxonomy.labels import cells_of

METHODS = ("balls", *PUBLISHED_METHODS)

Answer = TypeVar("Answer")


@dataclass(eq=False, repr=False)
class InflectorOptions(Options):
    """See ``Inflector``."""

    kind = "inflector"
    method: str = "balls"
    _: KW_ONLY
    n_neighbors: int = 20

    def check(self) -> None:
        if self.method not in METHODS:
            raise ValueError(f"method must be one of {', '.join(METHODS)}; got {self.method!r}")
        self.n_neighbors = whole_option("n_neighbors", self.n_neighbors, 1, MAX_ROWS)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class InflectorFit(Fit):
    """The examples, and the rules that a method has learnt from them."""

    options: InflectorOptions
    examples_: list[Example]
    n_skipped_: int
    tag_sets_: list[str]
    method: BallMethod | LineMethod

    @classmethod
    def train(cls, options: InflectorOptions, X: object, y: object) -> Self:
        kept, skipped = examples_of(X, y)
        examples, name, count = distinct(kept), options.method, options.n_neighbors
        return cls(
            options=options,
            features=Features(None, column_names(X)),
            examples_=examples,
            n_skipped_=skipped,
            tag_sets_=sorted({example.tags for example in examples}),
            method=BallMethod(examples)
            if name == "balls"
            else LineMethod(word_points(examples), name, count),
        )

    def predict(self, X: object) -> Array:
        """Inflect words.

        Parameters
        ----------
        X : list of n_samples words or ``(lemma, tags)`` pairs, or a frame of such columns

        Returns
        -------
        object array of shape (n_samples,)
            The best form of each word. A blank word stays blank.

        Examples
        --------
        >>> from padicfit import Inflector
        >>> Inflector().fit(["cat", "dog"], ["cats", "dogs"]).predict(["wug"]).tolist()
        ['wugs']
        """
        return objects(self._answers(X, self.method.predict, ""))

    def explain(self, X: object) -> list[Prediction]:
        """Inflect words, and say why.

        Parameters
        ----------
        X : list of n_samples words or ``(lemma, tags)`` pairs, or a frame of such columns

        Returns
        -------
        list of n_samples Prediction
            Each has its ``form``, its ``rule`` and the examples behind that, or is not ``matched``.

        Examples
        --------
        >>> from padicfit import Inflector
        >>> Inflector().fit(["cat", "dog"], ["cats", "dogs"]).explain(["wug"])[0].form
        'wugs'
        """
        return [ranked[0] for ranked in self.alternatives(X, 1)]

    def alternatives(self, X: object, count: int = 5) -> list[list[Prediction]]:
        """Rank the forms of each word.

        Parameters
        ----------
        X : list of n_samples words or ``(lemma, tags)`` pairs, or a frame of such columns
        count : int, default=5

        Returns
        -------
        list of n_samples lists of Prediction
            Up to ``count`` forms of each word, best first.

        Examples
        --------
        >>> from padicfit import Inflector
        >>> model = Inflector().fit(["cat", "dog", "city", "baby"], ["cats", "dogs", "cities", "babies"])
        >>> [found.form for found in model.alternatives(["pony"], 2)[0]]
        ['ponies', 'ponys']
        """
        count = whole_option("count", count, 1, MAX_ROWS)
        return self._answers(X, partial(self.method.ranked, count=count), [Prediction("", "")])

    def score(self, X: object, y: object) -> float:
        """Score the predictions by accuracy.

        Parameters
        ----------
        X : list of n_samples words or ``(lemma, tags)`` pairs, or a frame of such columns
        y : list of n_samples forms

        Returns
        -------
        float
            The share of forms that are predicted exactly. Rows with a blank word are left out.

        Examples
        --------
        >>> from padicfit import Inflector
        >>> Inflector().fit(["cat", "dog"], ["cats", "dogs"]).score(["rat", "ox"], ["rats", "oxen"])
        0.5
        """
        examples = examples_of(self.features.select(X), y)[0]
        return count_right(examples, self.predict(columns_of(examples)[0])) / len(examples)

    def leave_one_out(self) -> Array:
        """Predict each training example from all the others.

        Returns
        -------
        object array of shape (n_examples,)
            A form for each of ``examples_``.

        Examples
        --------
        >>> from padicfit import Inflector
        >>> Inflector().fit(["cat", "dog", "ox"], ["cats", "dogs", "oxen"]).leave_one_out()[-1]
        'oxs'
        """
        return objects(list(self.method.leave_one_out(self.examples_)))

    def rules(self, min_support: int = 1) -> list[LearnedRule]:
        """List the rules that the examples follow.

        Parameters
        ----------
        min_support : int, default=1
            The fewest examples that a listed rule has.

        Returns
        -------
        list of LearnedRule
            By tag set, and best supported first.

        Examples
        --------
        >>> from padicfit import Inflector
        >>> model = Inflector().fit(["cat", "dog", "city", "baby"], ["cats", "dogs", "cities", "babies"])
        >>> sorted(rule.support for rule in model.rules(2))
        [2, 2]
        """
        found = self.method.rules(whole_option("min_support", min_support, 1, MAX_ROWS))
        return sorted(found, key=lambda rule: (rule.tags, -rule.support, rule.scope, rule.rule))

    def read_table(self, path: str, **options: Any) -> Table:
        """Read examples, which need no header. A target that the user names is the column of forms."""
        return read_words(
            path, dict(zip(["form"], self.target_names or (), strict=False)), EXAMPLES, **options
        )

    def annotate(self, table: Table) -> Report:
        raise ValueError("this is a model of word inflection; apply it with padicfit inflect")

    def evaluate(self, table: Table) -> Report:
        words = WordTable(table, dict(zip(["form"], self.target_names or (), strict=False)))
        examples = [example for language in words.examples().values() for example in language]
        right = count_right(examples, self.predict(columns_of(examples)[0]))
        return Report.of_accuracy(right, len(examples), 1 - right / len(examples))

    def state(self) -> State:
        return {"examples": self.examples_, "skipped": self.n_skipped_}

    @classmethod
    def from_state(cls, state: State, options: InflectorOptions, **common: Any) -> Self:
        if not all(isinstance(row, list) and [*map(type, row)] == [str] * 3 for row in state["examples"]):
            raise ValueError("an example is not a lemma, a form and tags")
        skipped = whole_option("skipped", state["skipped"], 0, MAX_ROWS)
        return replace(cls.train(options, *columns_of(state["examples"])), n_skipped_=skipped, **common)

    def _answers(self, X: object, answer: Callable[[str, str], Answer], blank: Answer) -> list[Answer]:
        """Answer each distinct row once."""
        queries, once = enumerate(_queries(self.features.select(X))), cache(answer)
        return [
            once(lemma, self._tags(lemma, tags, row)) if lemma else blank for row, (lemma, tags) in queries
        ]

    def _tags(self, lemma: str, tags: str, row: int) -> str:
        """Return a row's tags, which may be left out where the examples leave no doubt."""
        if tag_set(tags):
            if self.tag_sets_ == [""]:
                raise CellError("X", row, f"{quoted(lemma)} has tags, but the model was fitted without")
            return tags
        if len(self.tag_sets_) > 1 and self.tag_sets_[0]:
            raise CellError("X", row, f"{quoted(lemma)} needs tags, such as {quoted(self.tag_sets_[0])}")
        return self.tag_sets_[0]


def columns_of(examples: Sequence[Sequence[str]]) -> tuple[list[tuple[str, ...]], list[str]]:
    """Return X and y for rows of a lemma, a form and perhaps tags."""
    return [(row[0], *row[2:]) for row in examples], [row[1] for row in examples]


def examples_of(X: object, y: object) -> tuple[list[Example], int]:
    """Return the clean examples that have both words, and the number of other rows."""
    if y is None:
        raise ValueError("an inflector requires y to be passed, but the target y is None")
    queries, forms = _queries(X), _rows(y, "y")
    if len(forms) != len(queries) or any(len(cells) != 1 for cells in forms):
        raise ValueError(f"y must have one form for each of the {len(queries)} rows of X")
    examples = [
        Example(lemma, _text(forms[row][0], "y", row), tags) for row, (lemma, tags) in enumerate(queries)
    ]
    if not (kept := [example for example in examples if example.lemma and example.form]):
        raise ValueError("there is no example with both a lemma and a form")
    return kept, len(examples) - len(kept)


def distinct(examples: list[Example]) -> list[Example]:
    """Sort the examples, with each tag set spelt one way and each example once."""
    spellings: dict[TagSet, str] = {frozenset(): ""}
    usual = {tags: spellings.setdefault(tag_set(tags), tags) for tags in sorted({e.tags for e in examples})}
    return sorted({e if usual[e.tags] == e.tags else e._replace(tags=usual[e.tags]) for e in examples})


def count_right(examples: Sequence[Example], forms: Iterable[str]) -> int:
    """Count the examples that have these forms."""
    return sum(example.form == form for example, form in zip(examples, forms, strict=True))


def _queries(X: object) -> list[tuple[str, str]]:
    """Return a lemma and its tags for each row of X. A missing lemma is blank."""
    queries = []
    for row, cells in enumerate(_rows(X, "X")):
        if not 1 <= len(cells) <= 2:
            raise CellError("X", row, f"expected a word or a (lemma, tags) pair, got {len(cells)} values")
        tags = cells[1] if len(cells) == 2 else ""
        if isinstance(tags, list | tuple | set | frozenset):
            tags = ";".join(sorted(_text(tag, "X", row) for tag in tags))
        queries.append((_text(cells[0], "X", row), _text(tags, "X", row)))
    return queries


def _rows(values: object, name: str) -> list[Sequence[object]]:
    if is_frame(values):
        return list(zip(*(cells_of(column, name) for column in frame_columns(values)), strict=True))
    return [cells if isinstance(cells, list | tuple) else (cells,) for cells in cells_of(values, name)]


def _text(cell: object, name: str, row: int) -> str:
    if not isinstance(cell, str) and (cell is None or str(cell) in ("nan", "<NA>")):
        return ""
    try:
        return clean_word(cell)
    except ValueError as error:
        raise CellError(name, row, str(error)) from None
