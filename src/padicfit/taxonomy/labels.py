"""Labels as users write them: tuples of names, text such as ``"A > B"``, ids and bare names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import takewhile
from typing import TypeGuard, TypeVar, cast

import numpy as np

from padicfit.arithmetic.arrays import Array, frame_columns, is_frame, is_sparse
from padicfit.arithmetic.exact import exact, number_text
from padicfit.errors import CellError
from padicfit.taxonomy.prefixes import are_codes

Cell = TypeVar("Cell")
Result = TypeVar("Result")
Name = str | int | None  # Of a column, in an error.
Label = str | int | tuple[str, ...]
Key = str | tuple[str, ...]  # A label once it is checked and normalised.

READINGS = ("codes", "outline", "paths", "names")
SPACED, TIGHT = " > ", ">"
MARKS = ("::", "|", ";", "/", "→", "»", ":")  # These separate names only where a column shows that they do.
UNRANKED = "(unranked)"  # Stands for a blank rank above a filled one.
_SPACES = re.compile("[\xa0\u2007\u202f]")  # No-break spaces, as copied from web pages.
_COLON = re.compile(r"(?<!:): ?[^\W\d]")  # Before a name, and not as in 12:30 or GO:0008150.
_RANK_PREFIX = re.compile(r"\w{0,3}__")  # As in the lineage "k__Bacteria; p__".


def clean(value: object) -> str:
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


def is_path(value: object) -> TypeGuard[Sequence[object]]:
    """Tell a sequence of names from a single piece of text."""
    return isinstance(value, tuple | list) or (isinstance(value, np.ndarray) and value.ndim > 0)


def key_of(label: object) -> Key:
    """Normalise a label. Blanks at the end of a path are dropped, and those within it get a placeholder."""
    if type(label) is str and label.isascii() and (text := label.strip()):
        return text  # Most labels need no more.
    key = tuple(map(clean, label)) if is_path(label) else clean(label)
    while key and not key[-1]:
        key = key[:-1]
    if not key:
        raise ValueError("the label is blank")
    if not key[0]:
        raise ValueError(f"the path {key} starts with a blank name")
    return key if isinstance(key, str) or all(key) else tuple(name or UNRANKED for name in key)


def cells_of(values: object, name: str) -> list[object]:
    """Return a list, array or series as a list."""
    if isinstance(values, str | dict | set) or is_sparse(values) or not np.iterable(values):
        kind = type(values).__name__
        raise ValueError(f"{name} must be a list, array, series or frame of labels, got {kind}")
    for method in ("to_list", "to_pylist", "tolist"):  # Of pandas and polars, Arrow, and NumPy.
        if hasattr(values, method):
            return getattr(values, method)()
    return list(cast(Iterable[object], values))


def target_column(y: object, name: str = "y") -> tuple[Sequence[object], int]:
    """Return the labels of y, and its number of columns if it has one for each rank."""
    if isinstance(y, np.ndarray) and y.ndim > 1:
        columns = y.T.tolist()
    else:
        columns = [cells_of(column, name) for column in (frame_columns(y) if is_frame(y) else [y])]
    if len(columns) != 1:
        return rank_paths(zip(*columns, strict=True)), len(columns)
    paths = list(takewhile(is_path, columns[0]))
    is_indented = len(paths) == len(columns[0]) and any(len(row) and not clean(row[0]) for row in paths)
    return rank_paths(paths) if is_indented else columns[0], 0


def rank_paths(rows: Iterable[Iterable[object]]) -> list[tuple[str, ...]]:
    """Read rows with a cell for each rank. Leading blanks repeat the row above, and a later NA is a blank."""
    paths: list[tuple[str, ...]] = []
    for row in rows:
        # A name keeps its spelling here, so that it can come back in it.
        names = [cell if type(cell) is str and cell.strip() else clean(cell) for cell in row]
        names[1:] = ["" if name.strip() == "NA" else name for name in names[1:]]
        if paths and any(names) and not names[0]:
            first = names.index(next(filter(None, names)))
            names[:first] = paths[-1][:first]
        paths.append(tuple(names))
    return paths


def distinct(cells: Sequence[Cell]) -> tuple[list[Cell], Array]:
    """Return the different cells in order of first appearance, and which of them each row has."""
    seen: dict[Cell, int] = {}
    rows = np.arange(len(cells))
    try:
        firsts = np.fromiter(map(seen.setdefault, cells, range(len(cells))), np.int64, len(cells))
    except TypeError:  # Lists and arrays have no hash.
        return list(cells), rows
    return list(seen), (np.cumsum(firsts == rows) - 1)[firsts]


def distinct_keys(cells: Sequence[object], argument: str, column: Name = None) -> tuple[list[Key], Array]:
    """Normalise each distinct label once; also return each row's position among them."""
    labels, position = distinct(cells)
    return for_each(key_of, labels, position, argument, column), position


def for_each(
    function: Callable[[Cell], Result], labels: Iterable[Cell], position: Array, argument: str, column: Name
) -> list[Result]:
    """Apply a function to distinct labels. An error names the first row that has the label."""
    results: list[Result] = []
    try:
        for label in labels:
            results.append(function(label))
    except ValueError as error:
        raise CellError(argument, int(np.argmax(position == len(results))), str(error), column) from None
    return results


def is_reading(text: str) -> bool:
    """Tell whether text says how to read a column: one of ``READINGS``, or a separator such as ``/``."""
    return text in READINGS or bool(re.fullmatch(r" ?[^\w\s\\]{1,3} ?", text))


def reading_of(keys: Iterable[Key]) -> str:
    """Tell whether labels are "codes", "paths" or "names". Free text and tags count as names.

    >>> [reading_of(keys) for keys in (["A00.1", "B11"], ["Home/Pans", "Home/Pots"], ["A/V", "Toys"])]
    ['codes', 'paths', 'names']
    """
    texts = cast(list[str], list(filter(None, dict.fromkeys(keys))))
    if tuple in map(type, texts):
        return "paths"
    sample = texts[:: len(texts) // 5000 + 1]
    if 10 * sum(SPACED in text for text in sample) > len(sample):
        return "paths"
    if texts and are_codes(texts):
        return "codes"
    separator = separator_of(sample)
    if separator == TIGHT:
        return "paths" if 2 * sum(">" in text for text in sample) > len(sample) else "names"
    return "names" if separator == SPACED else "paths"


def separator_of(keys: Iterable[Key], reading: str | None = None) -> str:
    """Return the separator that a reading gives or that the labels show, with its spaces, or else ``" > "``.

    Names have none. For the reading "paths" it is enough that a mark occurs, and the one in most labels wins.
    """
    if reading not in (None, "paths"):
        return "" if reading == "names" else str(reading)
    texts = [key for key in keys if isinstance(key, str)]
    angled = [text for text in texts if ">" in text]
    if 10 * len(angled) <= len(texts):
        holders = {mark: [text for text in texts if mark in text] for mark in MARKS}
        holders[":"] = list(filter(_COLON.search, holders[":"]))
        for mark in sorted(filter(holders.get, MARKS), key=lambda mark: -len(holders[mark])):
            spaced = sum(f" {mark} " in text for text in holders[mark])
            trailing = all(f"{mark} " in text for text in holders[mark])
            separator = f" {mark} " if 2 * spaced > len(holders[mark]) else f"{mark} " if trailing else mark
            if reading or _are_paths(texts, separator):
                return separator
    is_tight = not any(map(_cutter(SPACED).search, angled)) and any(map(_cutter(TIGHT).search, angled))
    return TIGHT if is_tight and all(all(split(text, TIGHT)) for text in angled) else SPACED


def _are_paths(texts: Iterable[str], separator: str) -> bool:
    """Tell whether labels branch like a tree at a separator, as free text and lists of tags do not."""
    texts = sorted(set(texts))
    paths = [split(text, separator) for text in texts[:: len(texts) // 5000 + 1]]
    long = [path for path in paths if len(path) > 1 and all(path)]
    roots = Counter(path[0] for path in paths)
    mixed = sum(any(name in roots for name in path[1:] if name != path[0]) for path in long)
    if not long or 4 * mixed > len(long):  # Tags come in any order.
        return False
    branching = {path[0] for path in long if roots[path[0]] > 1}
    in_tree = sum(
        path[0] in branching or bool(_RANK_PREFIX.match(path[0])) or (len(path) > 2 and ";" not in separator)
        for path in paths
    )
    return 2 * in_tree > len(paths)


@cache
def _cutter(separator: str) -> re.Pattern[str]:
    mark = re.escape(separator.strip())  # A search is quickest if the pattern starts with plain text.
    return re.compile(rf"{mark}(?<!\S{mark})(?!\S)" if separator[0] == " " else rf"{mark}(?<!\\{mark})")


def split(key: Key, separator: str = SPACED) -> Sequence[str]:
    r"""Return the names along a path. Within a name, a backslash protects the separator.

    >>> split(r"Luggage > Weight \> 5 kg"), split("k__Bacteria; p__Firmicutes; c__;", ";")
    (['Luggage', 'Weight > 5 kg'], ['k__Bacteria', 'p__Firmicutes'])
    """
    if not isinstance(key, str) or not separator:
        return [key] if isinstance(key, str) else key
    mark = separator.strip()
    names = list(map(str.strip, _cutter(separator).split(key)))
    if "\\" in key:
        names = [name.replace("\\" + mark, mark) for name in names]
    if mark != ">":  # It may also open or close a path.
        while len(names) > 1 and (not names[-1] or _RANK_PREFIX.fullmatch(names[-1])):
            names.pop()
        if len(names) > 1 and not names[0]:
            del names[0]
    return names


def parent_and_name(key: Key, separator: str) -> tuple[Key, str]:
    """Cut the last name off a path, so that siblings can share the work on their parent's.

    The parent's is empty where the path needs the whole of ``split``.
    """
    if not isinstance(key, str):
        return key[:-1], key[-1]
    stem, _, name = key.rpartition(separator or key)
    plain = name and separator.strip() not in name and "\\" not in key and not name.endswith("__")
    return stem if plain else "", name.strip()


def join(names: Sequence[str], separator: str = SPACED) -> str:
    """Write a path as text. A backslash goes before each mark that would otherwise cut a name."""
    mark = separator.strip()
    if mark and mark in "".join(names):
        cuts = re.compile(rf"{_cutter(separator).pattern}|(?<=\\){re.escape(mark)}")
        names = [cuts.sub(r"\\\g<0>", name) for name in names]
    return separator.join(names)
