"""Labels as users write them: tuples of names, text such as ``"A > B"``, ids and bare names."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import exact, number_text

Label = str | int | tuple[str, ...]
Key = str | tuple[str, ...]  # A label once it is checked and normalised.

SPACED, TIGHT = " > ", ">"
_SPACES = re.compile("[\xa0\u2007\u202f]")  # No-break spaces, as copied from web pages.
_SEPARATORS = {SPACED: re.compile(r"(?<!\S)>(?!\S)"), TIGHT: re.compile(r"(?<!\\)>")}
_NEEDS_ESCAPE = {SPACED: re.compile(r"(?<!\S)>(?!\S)|(?<=\\)>"), TIGHT: re.compile(">")}


class CellError(ValueError):
    """A bad label. It keeps its column and row, so that a caller can name the line of a file instead."""

    def __init__(self, column: str, row: int, problem: str) -> None:
        super().__init__(column, row, problem)
        self.column, self.row, self.problem = column, row, problem

    def __str__(self) -> str:
        return f"{self.column}, row {self.row}: {self.problem}"


def clean(value: Any) -> str:
    """Return a name or id as trimmed, composed text. What is missing becomes the empty text."""
    if isinstance(value, str):
        return (value if value.isascii() else _SPACES.sub(" ", unicodedata.normalize("NFC", value))).strip()
    if isinstance(value, bool | np.bool_):
        return str(value)
    if value is None or type(value).__name__ in ("NAType", "NaTType") or value != value:
        return ""
    try:
        if type(number := exact(value)) is int:  # An id column with a gap holds floats.
            return number_text(number)
    except TypeError:
        pass
    raise ValueError(f"a name must be text or a whole number, got {value!r}")


def is_path(value: Any) -> bool:
    """Tell a sequence of names from a single piece of text."""
    return isinstance(value, tuple | list) or (isinstance(value, np.ndarray) and value.ndim > 0)


def key_of(label: Any) -> Key:
    """Normalise a label. Blanks may pad the end of a path, as in columns of ranks."""
    if type(label) is str or not is_path(label):
        key: Key = clean(label)
    else:
        key = tuple(map(clean, label))
        while key and not key[-1]:
            key = key[:-1]
        if "" in key:
            raise ValueError(f"the path {key} has a blank name at level {key.index('') + 1}")
    if not key:
        raise ValueError("the label is blank")
    return key


def distinct_keys(labels: Iterable[Any], place: str) -> tuple[list[Key], Array]:
    """Normalise each distinct label once; also return each row's position among them."""
    cells = labels if isinstance(labels, list) else list(labels)
    seen: dict[Any, int] = {}
    try:
        firsts = np.fromiter(map(seen.setdefault, cells, range(len(cells))), np.int64, len(cells))
    except TypeError:  # Lists and arrays have no hash.
        seen, firsts = {}, np.arange(len(cells))
    is_first = firsts == np.arange(len(cells))
    rows, position = np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[firsts]
    if (
        set(map(type, seen)) == {str}
        and all(map(str.isascii, seen))
        and all(texts := list(map(str.strip, seen)))
    ):
        return list(texts), position
    keys: list[Key] = []
    try:
        for row in rows.tolist():
            keys.append(key_of(cells[row]))
    except ValueError as error:
        raise CellError(place, row, str(error)) from None
    return keys, position


def separator_of(keys: Iterable[Key]) -> str:
    """Return ``" > "``, unless the labels never use it and do use ``>`` between names."""
    texts = [key for key in keys if isinstance(key, str) and ">" in key]
    if not texts or any(map(_SEPARATORS[SPACED].search, texts)):
        return SPACED
    return (
        TIGHT
        if all(all(split(text, TIGHT)) for text in texts) and any(map(_SEPARATORS[TIGHT].search, texts))
        else SPACED
    )


def split(key: Key, separator: str = SPACED) -> Sequence[str]:
    r"""Return the names along a path. Within a name, ``\>`` stands for ``>``.

    >>> split(r"Luggage > Weight \> 5 kg")
    ['Luggage', 'Weight > 5 kg']
    """
    if not isinstance(key, str):
        return key
    names = key.split(separator)
    if key.count(">") == len(names) - 1 and "\\" not in key:
        return [name.strip() for name in names]
    return [name.strip().replace("\\>", ">") for name in _SEPARATORS[separator].split(key)]


def escape(name: str, separator: str = SPACED) -> str:
    """Write a name so that ``split`` does not cut it."""
    return _NEEDS_ESCAPE[separator].sub(r"\\>", name) if ">" in name else name


def join(names: Iterable[str], separator: str = SPACED) -> str:
    """Write a path as text."""
    return separator.join(escape(name, separator) for name in names)


def all_integers(labels: Iterable[Any]) -> bool:
    """Tell labels that were all given as integers, and should come back as such."""
    return all(isinstance(label, Integral) and not isinstance(label, bool) for label in labels)
