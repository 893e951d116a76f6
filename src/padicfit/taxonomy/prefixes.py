"""Classification codes that spell out their ancestors, such as ``A00.1``, ``31-33`` and ``11-1000``."""

import re
import string
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from padicfit.limits import MAX_DEPTH
from padicfit.trees.forest import NO_NODE, run_starts

SEPARATORS = "-–./_: "
SIGNS = SEPARATORS + "+−"  # At the start of a code, as in -8, these are part of it.

# Letters and digits in groups. Two small letters in a row, or four capitals, make a word.
_CODE = re.compile(r"(?!.{41}|.*[a-z]{2}|.*[A-Za-z]{4})[A-Za-z0-9]+(?:(?:[-–./]| (?=\d))[A-Za-z0-9]+)*\.?")
_TITLED = re.compile(r"(\S+?)[.:]?\s+(?:[-:–]\s+)?([^\W\d].+)")
_RANGE = re.compile(r"([A-Z0-9][A-Z0-9.]*) ?[-–] ?([A-Z0-9][A-Z0-9.]*)")
_SEPARATOR = re.compile(f"[{SEPARATORS}]")
_CHECK_DIGIT = re.compile(r"(?<=^\d{8})-\d$")  # As in the procurement vocabulary, CPV.
_BAND = re.compile(r"\d+(?:[-–]\d+|\+)")
_DATE = re.compile(r"\d\d\.\d\d\.(19|20)\d\d|(19|20)\d\d-[01]\d-[0-3]\d")
_DIGIT = re.compile(r"\d")
_SHAPES = str.maketrans(string.digits + string.ascii_letters, "0" * 10 + "a" * 26 + "A" * 26)


class Scheme(NamedTuple):
    """How the codes of one classification show their ancestors."""

    # In "prefixes" any character may end an ancestor, and separators do not count. In "marked" prefixes they
    # do. In an "outline" only a whole group ends an ancestor. Version 1 files have literal "codes".
    kind: str = "prefixes"
    ranges: bool = False  # Whether 31-33 is a range.
    levels: Sequence[int] = ()  # Where the levels end, if zeros pad every code to one length.
    head: int = 0  # The width of an outline's first group, if that is itself a code, as in 2654.1.10.
    strict: bool = True  # Whether signs and check digits count, as they do not in files before version 3.

    @classmethod
    def restored(cls, *fields: Any) -> Self:
        """Check the fields that a file has. Those before version 3 have fewer, and are not strict."""
        scheme = cls(*fields) if len(fields) == len(cls._fields) else cls(*fields)._replace(strict=False)
        are_widths = all(type(end) is int and 0 <= end <= MAX_DEPTH for end in [*scheme.levels, scheme.head])
        if scheme.kind not in ("prefixes", "marked", "outline", "codes") or not are_widths:
            raise ValueError("its taxonomy reads codes in an unknown way")
        return scheme

    def key(self, code: str) -> str:
        """Reduce a code to what counts in a match. Only a range keeps a hyphen; others become dashes."""
        if code.isalnum() or self.kind == "codes":
            return code
        if self.strict and code[:1] in SIGNS:
            return code.replace("-", "–")
        if self.kind == "outline":
            return _SEPARATOR.sub(".", code).rstrip(".")
        if self.kind == "prefixes" and (bare := code.replace(".", "")).isalnum():
            return bare
        if self.ranges and (bounds := _bounds(code)):
            return "-".join(bounds)
        if self.kind == "marked":
            return code.replace("-", "–")
        return _SEPARATOR.sub("", _CHECK_DIGIT.sub("", code))


class CodeIndex:
    """Finds a code among the known ones, or else its nearest known ancestor."""

    def __init__(self, scheme: Scheme, codes: Sequence[str]) -> None:
        self.scheme, self.codes = scheme, codes
        self.places = {scheme.key(code): place for place, code in enumerate(codes) if code}
        self._in_capitals = any(map(_DIGIT.search, self.places)) and not any(map(str.islower, self.places))
        # For each width, the ranges in order, each before those within it.
        self.ranges: dict[int, list[list[str]]] = {}
        bounds = [key.split("-") for key in self.places if scheme.ranges and "-" in key]
        for pair in sorted(sorted(bounds, reverse=True), key=lambda pair: pair[0]):
            self.ranges.setdefault(len(pair[0]), []).append(pair)

    def find(self, label: str) -> tuple[int, bool]:
        """Return the place of a code, or of its nearest ancestor, and whether it is the code itself."""
        is_literal = self.scheme.kind == "codes"
        key = self.scheme.key(code := label if is_literal else code_and_title(label)[0])
        if key not in self.places and not is_literal and self._in_capitals:
            if not _DIGIT.search(key):  # A word is under no code.
                return NO_NODE, False
            key = key.upper()
        if key in self.places:
            both = (code, self.codes[self.places[key]])
            if not (self.scheme.strict and code != both[1] and all(map(_CHECK_DIGIT.search, both))):
                return self.places[key], True
        return self.ancestor(key), False

    def ancestor(self, key: str) -> int:
        """Return the place of the nearest known code above a key."""
        return next((self.places[stem] for stem in self.stems(key) if stem in self.places), NO_NODE)

    def stems(self, key: str) -> Iterator[str]:
        """Yield the keys that the ancestors of a code would have, the nearest first."""
        kind, _, levels, head, strict = self.scheme
        if strict and key[:1] in SIGNS:
            return
        low, high = key.split("-", 1) if self.ranges and "-" in key else (key, key)
        for end in range(len(low), 0, -1):
            ends_group = low[end : end + 1] == "." or end < head
            ends_level = ends_group if kind == "outline" else end in levels or not levels
            if ends_level and end < len(low) and low[:end] == high[:end]:
                stem = low[:end].ljust(levels[-1], "0") if levels else low[:end]
                if stem != key:
                    yield stem
            ranges = self.ranges.get(end, [])
            for k in reversed(range(bisect_left(ranges, [low[:end] + "\0"]))):
                if ranges[k][1] >= high[:end] and ranges[k] != [low, high]:
                    yield "-".join(ranges[k])


def code_and_title(label: str) -> tuple[str, str]:
    """Split a label such as ``311 Food``. Any other is a code with no title."""
    match = _TITLED.fullmatch(label) if " " in label else None
    return (match[1], match[2]) if match and _CODE.fullmatch(match[1]) else (label, "")


def shapes_of(codes: Collection[str]) -> list[str]:
    """Write each code with 0 for a digit and A or a for a letter. Even a million codes have few shapes."""
    shapes = "\0".join(codes).translate(_SHAPES).split("\0")
    return shapes if len(shapes) == len(codes) else [code.translate(_SHAPES) for code in codes]


def is_numbered(label: str) -> bool:
    """Tell whether a label has the form of a code, and a digit."""
    return bool(_CODE.fullmatch(label) and _DIGIT.search(label))


def are_codes(labels: Sequence[str]) -> bool:
    """Tell whether distinct labels are codes, and neither words nor things numbered 1, 2, 3, ..."""
    # A few negative numbers may stand for missing answers. More of them show a quantity.
    if negatives := set(re.findall(r"(?m)^-\d+$", "\n".join(labels))):
        if len(negatives) > min(9, len(labels) / 2):
            return False
        labels = [label for label in labels if label not in negatives]
    codes, titles = zip(*map(code_and_title, labels[:: len(labels) // 5000 + 1]), strict=True)
    counts = sum(code.isdigit() and title[:1].islower() for code, title in zip(codes, titles, strict=True))
    if any(titles) and (len(set(codes)) < len(codes) or 10 * counts > len(codes)):
        return False  # Text that starts with a number.
    if are_bands(codes) or all(map(_DATE.fullmatch, codes)):
        return False
    shaped = list(filter(_CODE.fullmatch, codes))
    numbered = list(filter(_DIGIT.search, shaped))
    if 3 * len(shaped) < 2 * len(codes) or 2 * len(numbered) <= len(codes):
        return False
    every = [code_and_title(label)[0] for label in labels] if any(titles) else labels
    return max(map(len, numbered)) > 1 and not _are_counted(every)


def are_bands(labels: Collection[str]) -> bool:
    """Tell sizes such as 1-9, 10-49 and 50+ from ranges of codes, which have other codes within them."""
    return all(map(_BAND.fullmatch, labels)) and len(set(map(len, labels))) > 1


def has_groups(keys: Sequence[str]) -> bool:
    """Tell whether a list names its own groups: at least half of its longer codes have a listed prefix."""
    shortest = min(map(len, keys), default=0)
    longer = [key for key in keys if len(key) > shortest]
    known = set(keys) if longer else set()
    under = sum(any(key[:end] in known for end in range(len(key) - 1, 0, -1)) for key in longer)
    return 2 * under >= len(longer) > 0


def top_width(codes: list[str]) -> int:
    """Return 2 if codes of digits show that their top level has two, as 01.1, 1010 and 111110 do, else 1."""
    shows_two = r"\d0|\d\d[^\w\n]|(\d[^\w\n]?){5}|0\d$"
    if any(len(code) > 2 for code in codes):
        shows_two += r"|\d\d$"
    return 2 if re.search(f"\n(?:{shows_two})", "\n".join(["", *codes]), re.MULTILINE) else 1


def scheme_of(codes: Sequence[str], outline: bool | None = None, *, whole_list: bool = False) -> Scheme:
    """Find how some codes show their ancestors. A ``whole_list`` that may be an outline is refused."""
    shapes = set(shapes_of(codes))
    if any(shape[:1] in SIGNS for shape in shapes):
        codes = [code for code in codes if code[:1] not in SIGNS]
        shapes = set(shapes_of(codes))
    # Only codes of different shapes, or with check digits, can have the same key.
    may_collide = len(set(map(Scheme().key, shapes))) < len(shapes) or any(map(_CHECK_DIGIT.search, shapes))
    if outline is None:
        outline = (may_collide and _are_decimals(set(codes))) or _is_outline(codes, shapes, whole_list)
    if outline:
        return Scheme("outline", head=_head_width(codes, shapes))
    scheme = Scheme(ranges=any(map(_bounds, shapes)) and _have_ranges(set(codes)))
    if may_collide and _marks_count(set(codes), scheme, whole_list):
        return scheme._replace(kind="marked")
    return scheme if scheme.ranges else Scheme(levels=_padded_levels(codes, shapes))


def _are_decimals(codes: set[str]) -> bool:
    """Tell whether dots matter, as between 1.5V and 15V. In 10.11 and 1011 they follow one top level."""
    numbers = {code for code in codes if code[0] in "123456789"}
    if len({code.replace(".", "") for code in numbers}) == len(numbers):
        return False
    tops = {code.index(".") for code in numbers if "." in code}
    return len(tops) > 1 or not all(code[: min(tops)].isdigit() for code in numbers) or tops == {1}


def _marks_count(codes: set[str], scheme: Scheme, whole_list: bool) -> bool:
    """Tell whether some codes differ only in their separators, and nothing shows that they are one."""
    keys = {code: key for code in codes if "-" not in (key := scheme.key(code))}
    if len(set(keys.values())) == len(keys):
        return False
    bare = set(keys.values()) & codes
    marked = [code for code, key in keys.items() if code != key and (key in bare or _DIGIT.search(code))]
    if whole_list or not marked or len(set(map(keys.get, marked))) < len(marked):
        return True
    shapes = set(shapes_of(marked))
    if all(shape.replace(".", "").isalnum() for shape in shapes):
        return len({shape.index(".") for shape in shapes}) > 1  # As in I21.9 and I219.
    # Other marks are optional only if every code has one shape, as 11-1011, 11-1021 and 111011 do.
    bare_shapes = set(filter(_DIGIT.search, shapes_of(keys.values())))
    return not (len(marked) > 1 and len(shapes) == len(bare_shapes) == 1)


def _have_ranges(codes: set[str]) -> bool:
    bounds = [pair for code in codes if not code.isalnum() and (pair := _bounds(code))]
    lows = {low for low, _ in bounds}
    # Nothing but 01-11, 01-12, ... is a list of plain codes.
    plain = len(lows) < len(bounds) == len(codes) and all(map(str.isdigit, lows))
    return not plain and all(low <= high for low, high in bounds)


def _bounds(code: str) -> list[str] | None:
    """Return the two ends of what may be a range."""
    match = _RANGE.fullmatch(code)
    ends = [end.replace(".", "") for end in match.groups()] if match else None
    return ends if ends and len(ends[0]) == len(ends[1]) else None


def _are_counted(labels: Sequence[str]) -> bool:
    """Tell 1, 2, ..., 10, 11, or c1, c2, ..., from codes: the numbers fill most of a range from 0."""
    letters = re.split(r"\d", min(labels), maxsplit=1)[0]
    numeral = re.compile(re.escape(letters) + "(0|[1-9][0-9]{0,8})")
    sample = [numeral.fullmatch(label) for label in labels[:: len(labels) // 1000 + 1]]
    if not any(sample) or any(int(match[1]) >= 2 * len(labels) for match in sample if match):
        return False  # This spares a long column the rest.
    numbers = {int(match[1]) for match in map(numeral.fullmatch, labels) if match}
    if 10 * len(numbers) <= 9 * len(set(labels)) or 2 * len(numbers) <= max(numbers):
        return False
    return max(numbers) < 10 or any(number % 10 == 0 for number in numbers - {0})


def _groups(codes: Collection[str]) -> list[tuple[str, ...]]:
    """Split at its separators each code that has a digit and is no range."""
    numbered = (code for code in codes if _DIGIT.search(code) and not _bounds(code))
    return [tuple(_SEPARATOR.split(code.rstrip("."))) for code in numbered]


def _is_outline(codes: Sequence[str], shapes: set[str], whole_list: bool) -> bool:
    """Tell whether the groups of a code are numbers of any length, so that 1.10 follows 1.9."""
    forms = _groups(shapes)
    if all(len(form) == 1 for form in forms):
        return bool(codes) and _are_counted(codes)
    widths = {(k, group.replace("0", ""), len(group)) for form in forms for k, group in enumerate(form[:-1])}
    if any((k, letters, width + 1) in widths for k, letters, width in widths):
        return True
    if not all(group.isdigit() for form in forms for group in form):
        return False
    # No number starts with 0, though the code that heads an outline may.
    start = 1 if any("0" in form[1:] for form in forms) and _head_width(codes, shapes) else 0
    paths = _groups(codes)
    if any(group[0] == "0" for path in paths for group in path[start:]):
        return False
    known = {path[:k] for path in paths for k in range(1, len(path) + 1)}
    if any((*path[:-1], "10") in known for path in known if path[-1] == "9" and path[start:]):
        return True
    nested = sorted(".".join(path) for path in known if path[1:] and (*path[:-1], path[-1][:-1]) in known)
    if 0 < len(nested) < 3 and whole_list:
        doubt = f"{nested[0]} may lie under {nested[0][:-1]}, or be a number in an outline"
        raise ValueError(f"{doubt}; say which with the format 'codes' or 'outline'")
    return not nested and any(len(path) > 2 or len(path[0]) == 1 for path in paths)


def _head_width(codes: Sequence[str], shapes: set[str]) -> int:
    """Return the width of an outline's first group, if it is a code of four digits or more, and no year."""
    heads = {shape.partition(".")[0] for shape in shapes if "." in shape}
    if len(heads) != 1 or not re.fullmatch("0{4,}", head := heads.pop()):
        return 0
    is_code = len({code[0] for code in codes}) > 2 or head[1:] in shapes
    return len(head) if is_code else 0


def _padded_levels(codes: Sequence[str], shapes: set[str]) -> tuple[int, ...]:
    """Return where the levels end if most codes lie under one such as 1100, which zeros pad.

    A level of zeros ends a code, so a level cannot end where that would put digits after one, as in 1-0-11.
    Of two such rival ends, the one at which more groups are listed wins, and then the even one.
    """
    key_shapes = {Scheme().key(shape) for shape in shapes if "0" in shape}
    if len(key_shapes) != 1 or not re.fullmatch("0{3,18}", shape := key_shapes.pop()):
        return ()
    keys = np.sort(np.fromiter(map(int, filter(str.isdecimal, map(Scheme().key, codes))), np.int64))
    keys, width = keys[run_starts(keys)], len(shape)
    tails = [keys % 10 ** (width - end) for end in range(width + 1)]  # The digits after each end.
    is_under = [keys[np.searchsorted(keys, keys - tail)] == keys - tail for tail in tails]
    shares = {end: is_under[end][tails[end] > 0].mean() for end in range(1, width) if tails[end].any()}
    ends = [0, width]
    for end in sorted(filter(shares.get, shares), key=lambda end: (-shares[end], end % 2)):
        trial = sorted([*ends, end])
        gaps = [(tails[start] == tails[stop]) & (tails[stop] > 0) for start, stop in pairwise(trial)]
        if 50 * np.sum(gaps) <= len(keys):
            ends = trial
    is_padded = ends[1] <= width - 2 and is_under[ends[1]].mean() > 3 / 4
    return tuple(ends[1:]) if is_padded else ()
