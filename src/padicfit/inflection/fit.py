"""Word inflection by rules that are 2-adic lines."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache, partial
from typing import Any, Self, TypeVar

from padicfit.arithmetic.arrays import Array, frame_columns, is_frame, objects
from padicfit.arithmetic.exact import quoted, whole_option
from padicfit.base.fit import Fit
from padicfit.base.inputs import Features, column_names, naming_cells
from padicfit.base.options import Options
from padicfit.base.report import Report
from padicfit.errors import CellError
from padicfit.inflection.codec import clean_word
from padicfit.inflection.learner import BallMethod
from padicfit.inflection.published import PUBLISHED_METHODS, LineMethod, word_points
from padicfit.inflection.rules import Example, LearnedRule, Prediction, examples_text
from padicfit.inflection.tables import Names, read_words, role_cells, role_columns, table_examples
from padicfit.inflection.tags import TagSet, tag_set
from padicfit.io.serialiser import State
from padicfit.io.table import Table
from padicfit.limits import MAX_ROWS
from padicfit.taxonomy.labels import cells_of, target_column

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
        examples = distinct(kept)
        if options.method == "balls":
            method: BallMethod | LineMethod = BallMethod(examples)
        else:
            method = LineMethod(word_points(examples), options.method, options.n_neighbors)
        return cls(
            options=options,
            features=Features(None, column_names(X)),
            examples_=examples,
            n_skipped_=skipped,
            tag_sets_=sorted({example.tags for example in examples}),
            method=method,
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
        """Read words or examples, which need no header."""
        roles = Example._fields if self.tag_sets_ == [""] else ("lemma", "tags")
        return read_words(path, self._named_columns(), roles, **options)

    def annotate(self, table: Table, given: Names | None = None, alternatives: int = 0) -> Report:
        """Add each word's form, with its rule, a flag if it has none, and so many other forms."""
        columns = role_columns(table.names, self._named_columns() if given is None else given)
        lemmas, tags = role_cells(table, columns, "lemma"), role_cells(table, columns, "tags", optional=True)
        with naming_cells(table, X=[]):
            ranked = self.alternatives(list(zip(lemmas, tags, strict=True)), alternatives + 1)
        best, report = [predictions[0] for predictions in ranked], Report()
        flags = ["" if p.matched else "copied" if p.form else "no word" if p.lemma else "blank" for p in best]
        report.columns = {
            "prediction": [p.form for p in best],
            "rule": [p.rule if p.lemma else "" for p in best],
            "flag": flags,
            "support": [p.support if p.lemma else None for p in best],
            "examples": [examples_text(p.examples) for p in best],
        }
        if alternatives:
            report.columns["alternatives"] = [", ".join(p.form for p in found[1:]) for found in ranked]
        for flag, count in sorted(Counter(filter(None, flags)).items()):
            report.notes.append(f"rows flagged {flag!r}: {count:,} of {len(best):,}")
        return report

    def evaluate(self, table: Table) -> Report:
        languages = table_examples(table, role_columns(table.names, self._named_columns()))
        examples = [example for language in languages.values() for example in language]
        right = count_right(examples, self.predict(columns_of(examples)[0]))
        return Report.of_accuracy(right, len(examples), 1 - right / len(examples))

    def state(self) -> State:
        return {"examples": self.examples_, "skipped": self.n_skipped_}

    @classmethod
    def from_state(cls, state: State, options: InflectorOptions, **common: Any) -> Self:
        skipped = whole_option("skipped", state["skipped"], 0, MAX_ROWS)
        return replace(cls.train(options, *columns_of(state["examples"])), n_skipped_=skipped, **common)

    def _named_columns(self) -> Names:
        inputs = dict(zip(["lemma", "tags"], self.features.names, strict=False))
        return inputs | dict(zip(["form"], self.target_names or (), strict=False))

    def _answers(self, X: object, answer: Callable[[str, str], Answer], blank: Answer) -> list[Answer]:
        """Answer each distinct row once."""
        once, queries = cache(answer), _queries(self.features.select(X))
        return [once(x, self._tags(x, tags, row)) if x else blank for row, (x, tags) in enumerate(queries)]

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
    if any(isinstance(row, str) or len(row) not in (2, 3) for row in examples):
        raise ValueError("each example must be (lemma, form) or (lemma, form, tags)")
    return [(row[0], *row[2:]) for row in examples], [row[1] for row in examples]


def examples_of(X: object, y: object) -> tuple[list[Example], int]:
    """Return the clean examples that have both words, and the number of other rows."""
    queries, forms = _queries(X), target_column(y)[0]
    if len(forms) != len(queries):
        raise ValueError(f"y must have one form for each of the {len(queries)} rows of X")
    examples = [
        Example(lemma, _text(forms[row], "y", row), tags) for row, (lemma, tags) in enumerate(queries)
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
    if is_frame(X):
        X = zip(*(cells_of(column, "X") for column in frame_columns(X)), strict=True)
    queries = []
    for row, cells in enumerate(cells_of(X, "X")):
        cells = cells if isinstance(cells, list | tuple) else [cells]
        if not 1 <= len(cells) <= 2:
            raise CellError("X", row, f"expected a word or a (lemma, tags) pair, got {len(cells)} values")
        tags = cells[1] if len(cells) == 2 else ""
        if isinstance(tags, list | tuple | set | frozenset):
            tags = ";".join(sorted(_text(tag, "X", row) for tag in tags))
        queries.append((_text(cells[0], "X", row), _text(tags, "X", row)))
    return queries


def _text(cell: object, name: str, row: int) -> str:
    if str(cell) == "" or (not isinstance(cell, str) and str(cell) in ("None", "nan", "<NA>")):
        return ""
    try:
        return clean_word(cell)
    except ValueError as error:
        raise CellError(name, row, str(error)) from None
