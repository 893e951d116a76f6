"""From what users pass to clean lemmas, forms and tags."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from padicfit.arithmetic.arrays import frame_columns, is_frame
from padicfit.errors import CellError
from padicfit.inflection.codec import clean_word
from padicfit.inflection.rules import Example
from padicfit.inflection.tags import tag_set


def queries_of(X: object) -> list[tuple[str, str]]:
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


def examples_of(X: object, y: object) -> list[Example]:
    """Return an example for each row, blank words included."""
    if y is None:
        raise ValueError("an inflector requires y to be passed, but the target y is None")
    queries, forms = queries_of(X), _rows(y, "y")
    if len(forms) != len(queries) or any(len(cells) != 1 for cells in forms):
        raise ValueError(f"y must have one form for each of the {len(queries)} rows of X")
    rows = enumerate(zip(queries, forms, strict=True))
    return [Example(lemma, _text(cells[0], "y", row), tags) for row, ((lemma, tags), cells) in rows]


def complete(examples: Iterable[Example]) -> list[Example]:
    """Return the examples that have both words, or refuse if none has."""
    if not (kept := [example for example in examples if example.lemma and example.form]):
        raise ValueError("there is no example with both a lemma and a form")
    return kept


def count_right(examples: Sequence[Example], forms: Iterable[str]) -> int:
    """Count the examples that have these forms."""
    return sum(example.form == form for example, form in zip(examples, forms, strict=True))


def distinct(examples: list[Example]) -> list[Example]:
    """Sort the examples, with each tag set spelt one way and each example once."""
    spellings: dict[frozenset[str], str] = {frozenset(): ""}
    usual = {tags: spellings.setdefault(tag_set(tags), tags) for tags in sorted({e.tags for e in examples})}
    return sorted({e if usual[e.tags] == e.tags else e._replace(tags=usual[e.tags]) for e in examples})


def _rows(values: Any, name: str) -> list[Any]:
    if is_frame(values):
        return list(zip(*(column.to_list() for column in frame_columns(values)), strict=True))
    if listed := getattr(values, "to_list", getattr(values, "tolist", None)):
        values = listed()
    if isinstance(values, str | bytes | Mapping | set) or not isinstance(values, Iterable):
        raise ValueError(f"{name} must be a list with one entry for each word, got {type(values).__name__}")
    return [cells if isinstance(cells, list | tuple) else (cells,) for cells in values]


def _text(cell: object, name: str, row: int) -> str:
    if not isinstance(cell, str) and (cell is None or str(cell) in ("nan", "<NA>")):
        return ""
    try:
        return clean_word(cell)
    except ValueError as error:
        raise CellError(name, row, str(error)) from None
