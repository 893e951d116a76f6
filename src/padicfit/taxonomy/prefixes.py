"""Classification codes that spell out their ancestors, such as ``A00.1``, ``31-33`` and ``11-1000``."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from padicfit.arithmetic.exact import quoted
from padicfit.limits import MAX_DEPTH, check_limit
from padicfit.trees.forest import NO_NODE

# Letters and digits in groups. Two small letters in a row, or four capitals, make a word.
_CODE = re.compile(r"(?!.{41}|.*[a-z]{2}|.*[A-Za-z]{4})[A-Za-z0-9]+(?:(?:[-–./]| (?=\d))[A-Za-z0-9]+)*\.?")
_TITLED = re.compile(r"(\S+?)[.:]?\s+(?:[-:–]\s+)?([^\W\d].+)")
_RANGE = re.compile(r"([A-Z0-9][A-Z0-9.]*) ?[-–] ?([A-Z0-9][A-Z0-9.]*)")
_SEPARATOR = re.compile(r"[-–./_: ]")
_CHECK_DIGIT = re.compile(r"(?<=^\d{8})-\d$")  # As in the procurement vocabulary, CPV.
_BAND = re.compile(r"\d+(?:[-–]\d+|\+)")
_DATE = re.compile(r"\d\d\.\d\d\.(19|20)\d\d|(19|20)\d\d-[01]\d-[0-3]\d")
_DIGIT = re.compile(r"\d")


class Scheme(NamedTuple):
    """How the codes of one classification show their ancestors."""

    # In "prefixes" any character may end an ancestor, and in an "outline" only a whole group.
    # The "codes" of version 1 files are prefixes whose separators count as characters.
    kind: str = "prefixes"
    ranges: bool = False  # Whether 31-33 is a range.
    levels: Sequence[int] = ()  # Where the levels end, if zeros pad every code to one length.

    def key(self, code: str) -> str:
        """Reduce a code to what counts in a match. Only a range keeps a hyphen."""
        if code.isalnum() or self.kind == "codes":
            return code
        if self.kind == "outline":
            return _SEPARATOR.sub(".", code).rstrip(".")
        if (bare := code.replace(".", "")).isalnum():
            return bare
        bounds = _bounds(code) if self.ranges else None
        return "-".join(bounds) if bounds else _SEPARATOR.sub("", _CHECK_DIGIT.sub("", code))


class CodeIndex:
    """Finds a code among the known ones, or else its nearest known ancestor."""

    def __init__(self, scheme: Scheme, codes: Sequence[str]) -> None:
        self.scheme = scheme
        self.places = {scheme.key(code): place for place, code in enumerate(codes) if code}
        # For each width, the ranges in order, each before those within it.
        self.ranges: dict[int, list[list[str]]] = {}
        bounds = [key.split("-") for key in self.places if scheme.ranges and "-" in key]
        for pair in sorted(sorted(bounds, reverse=True), key=lambda pair: pair[0]):
            self.ranges.setdefault(len(pair[0]), []).append(pair)

    def find(self, label: str) -> tuple[int, bool]:
        """Return the place of a code, or of its nearest ancestor, and whether it is the code itself."""
        is_literal = self.scheme.kind == "codes"
        key = self.scheme.key(label if is_literal else code_and_title(label)[0])
        if key not in self.places and not is_literal and self._numbered_in_capitals:
            if not _DIGIT.search(key):  # A word is under no code.
                return NO_NODE, False
            key = key.upper()
        if key in self.places:
            return self.places[key], True
        return next((self.places[stem] for stem in self.stems(key) if stem in self.places), NO_NODE), False

    def stems(self, key: str) -> Iterator[str]:
        """Yield the keys that the ancestors of a code would have, the nearest first."""
        kind, _, levels = self.scheme
        low, high = key.split("-", 1) if self.ranges and "-" in key else (key, key)
        for end in range(len(low), 0, -1):
            ends_level = low[end : end + 1] == "." if kind == "outline" else end in levels or not levels
            if ends_level and end < len(low) and low[:end] == high[:end]:
                stem = low[:end].ljust(levels[-1], "0") if levels else low[:end]
                if stem != key:
                    yield stem
            ranges = self.ranges.get(end, [])
            for k in reversed(range(bisect_left(ranges, [low[:end] + "\0"]))):
                if ranges[k][1] >= high[:end] and ranges[k] != [low, high]:
                    yield "-".join(ranges[k])

    @cached_property
    def _numbered_in_capitals(self) -> bool:
        return any(map(_DIGIT.search, self.places)) and not any(map(str.islower, self.places))


def code_and_title(label: str) -> tuple[str, str]:
    """Split a label such as ``311 Food``. Any other is a code with no title."""
    match = _TITLED.fullmatch(label) if " " in label else None
    return (match[1], match[2]) if match and _CODE.fullmatch(match[1]) else (label, "")


def are_codes(labels: Sequence[str]) -> bool:
    """Tell whether distinct labels are codes, and neither words nor things numbered 1, 2, 3, ..."""
    codes, titles = zip(*map(code_and_title, labels[:: len(labels) // 5000 + 1]), strict=True)
    counts = sum(code.isdigit() and title[:1].islower() for code, title in zip(codes, titles, strict=True))
    if any(titles) and (len(set(codes)) < len(codes) or 10 * counts > len(codes)):
        return False  # Text that starts with a number.
    if any(re.fullmatch(r"-\d+", label) for label in labels):
        return False  # Read as a code, -1 would be 1.
    if are_bands(codes) or all(map(_DATE.fullmatch, codes)):
        return False
    shaped = list(filter(_CODE.fullmatch, codes))
    numbered = list(filter(_DIGIT.search, shaped))
    if 3 * len(shaped) < 2 * len(codes) or 2 * len(numbered) <= len(codes):
        return False
    return max(map(len, numbered)) > 1 and not _are_counted(
        [code_and_title(label)[0] for label in labels] if any(titles) else labels
    )


def are_bands(labels: Collection[str]) -> bool:
    """Tell sizes such as 1-9, 10-49 and 50+ from ranges of codes, which have other codes within them."""
    return all(map(_BAND.fullmatch, labels)) and len(set(map(len, labels))) > 1


def are_decimals(codes: Collection[str]) -> bool:
    """Tell whether dots matter, as between 1.5V and 15V. In 10.11 and 1011 they follow one top level."""
    numbers = {code for code in codes if code[0] in "123456789"}
    if len({code.replace(".", "") for code in numbers}) == len(numbers):
        return False
    tops = {code.index(".") for code in numbers if "." in code}
    return len(tops) > 1 or not all(code[: min(tops)].isdigit() for code in numbers) or tops == {1}


def list_their_groups(codes: Sequence[str]) -> bool:
    """Tell codes that make a tree among themselves."""
    keys = [Scheme().key(code) for code in codes if code]
    return _has_groups(keys) and are_codes(keys)


def scheme_of(codes: Collection[str], outline: bool | None = None, *, guess: bool = True) -> Scheme:
    """Find how some codes show their ancestors. Unless it may ``guess``, a doubtful outline is refused."""
    if _is_outline(codes, guess) if outline is None else outline:
        return Scheme("outline")
    bounds = [pair for code in codes if not code.isalnum() and (pair := _bounds(code))]
    lows = {low for low, _ in bounds}
    # Nothing but 01-11, 01-12, ... is a list of plain codes.
    plain = len(lows) < len(bounds) == len(codes) and all(map(str.isdigit, lows))
    if bounds and not plain and all(low <= high for low, high in bounds):
        return Scheme(ranges=True)
    return Scheme(levels=_padded_levels(set(map(Scheme().key, codes))))


def code_parents(codes: Sequence[str], scheme: Scheme, *, whole_list: bool) -> dict[str, str]:
    """Map each code, and each prefix that the codes imply, to its parent, or to the empty text.

    A ``whole_list`` is in its published order, and may name its own groups. Otherwise every prefix is one.

    >>> code_parents(["31-33", "311", "3111"], Scheme(ranges=True), whole_list=True)
    {'311': '31-33', '3111': '311', '31-33': ''}
    """
    check_limit("the length of a code", max(map(len, codes), default=0), MAX_DEPTH)
    sections = _sections(codes) if whole_list else {}
    headings = set(sections.values())
    # Of several spellings of one code, the fullest stands for all.
    written = {scheme.key(code): code for code in sorted(sorted(set(codes) - headings), key=len)}
    index = CodeIndex(scheme, list(written.values()))
    plain = [key for key in written if not (index.ranges and "-" in key)]
    fills = scheme.kind == "prefixes" and not scheme.levels and not (whole_list and _has_groups(plain))
    if not scheme.levels:
        listed = [written[key] for key in reversed(plain)]
        numbered = {code for code in listed if _CODE.fullmatch(code) and _DIGIT.search(code)}
        by_character = (numbered if numbered or whole_list else set(listed)) if fills else set()
        least = min(index.ranges, default=2 if headings else 1)
        for stem, prefix in _implied(listed, by_character, index, least):
            written.setdefault(stem, prefix)
    parents = {
        code: next((written[stem] for stem in index.stems(key) if stem in written), "")
        for key, code in written.items()
    }
    return parents | _section_parents(parents, sections)


def _implied(
    codes: list[str], by_character: set[str], index: CodeIndex, least: int
) -> Iterator[tuple[str, str]]:
    """Yield the key and the spelling of each group that a code implies, with ``least`` characters or more.

    A dot ends a group, and in the codes of ``by_character`` so does every character.
    """
    key, least_digits, seen = index.scheme.key, max(least, _top_width(codes)), set(index.places)
    for code in codes:
        whole = key(code)
        for end in range(len(code) - 1, 0, -1):
            if _SEPARATOR.match(code, end - 1) or (stem := key(code[:end])) == whole:
                continue
            if stem in seen:
                break
            is_group = code[end] == "." or (index.scheme.kind == "outline" and _SEPARATOR.match(code, end))
            if (
                not is_group
                and code in by_character
                and len(stem) >= (least_digits if stem.isdigit() else least)
            ):
                # A range takes the place of the prefixes that are as long as its ends.
                is_group = not (index.ranges and "-" in next(index.stems(stem), "")[len(stem) :])
            if is_group:
                seen.add(stem)
                yield stem, code[:end]


def _bounds(code: str) -> list[str] | None:
    """Return the two ends of what may be a range."""
    match = _RANGE.fullmatch(code)
    ends = [end.replace(".", "") for end in match.groups()] if match else None
    return ends if ends and len(ends[0]) == len(ends[1]) else None


def _are_counted(labels: Collection[str]) -> bool:
    """Tell 1, 2, ..., 10, 11, or c1, c2, ..., from codes: the numbers fill most of a range from 0."""
    letters = re.split(r"\d", min(labels), maxsplit=1)[0]
    numeral = re.compile(re.escape(letters) + "(0|[1-9][0-9]{0,8})")
    numbers = {int(match[1]) for match in map(numeral.fullmatch, labels) if match}
    if 10 * len(numbers) <= 9 * len(labels) or 2 * len(numbers) <= max(numbers):
        return False
    return max(numbers) < 10 or any(number % 10 == 0 for number in numbers - {0})


def _is_outline(codes: Collection[str], guess: bool) -> bool:
    """Tell whether the groups of a code are numbers of any length, so that 1.10 follows 1.9."""
    numbered = [code for code in codes if _DIGIT.search(code) and not _bounds(code)]
    paths = [tuple(_SEPARATOR.split(code.rstrip("."))) for code in numbered]
    if all(len(path) == 1 for path in paths):
        return bool(codes) and _are_counted(codes)
    widths = {(k, _DIGIT.sub("", group), len(group)) for path in paths for k, group in enumerate(path[:-1])}
    if any((k, letters, width + 1) in widths for k, letters, width in widths):
        return True
    if not all(group.isdigit() and group[0] != "0" for path in paths for group in path):
        return False
    known = {path[:k] for path in paths for k in range(1, len(path) + 1)}
    if any((*path[:-1], "10") in known for path in known if path[-1] == "9"):
        return True
    nested = sorted(".".join(path) for path in known if path[1:] and (*path[:-1], path[-1][:-1]) in known)
    if 0 < len(nested) < 3 and not guess:
        raise ValueError(
            f"{nested[0]} may lie under {nested[0][:-1]}, or be a number in an outline; "
            "say which with the format 'codes' or 'outline'"
        )
    return not nested and any(len(path) > 2 or len(path[0]) == 1 for path in paths)


def _padded_levels(keys: set[str]) -> tuple[int, ...]:
    """Return where the levels end if most codes lie under one such as 1100, which zeros pad.

    A level of zeros ends a code, so a level cannot end where that would put digits after one, as in 1-0-11.
    Of two such rival ends, the one at which more groups are listed wins, and then the even one.
    """
    keys = set(filter(_DIGIT.search, keys))
    width = max(map(len, keys), default=0)
    is_even = all(len(key) == width and key.isdigit() for key in keys)
    if not (is_even and any(key.endswith("00") for key in keys)):
        return ()

    def listed(end: int, codes: Iterable[str]) -> list[bool]:
        return [code[:end].ljust(width, "0") in keys for code in codes]

    longer = [[key for key in keys if key[end:].strip("0")] for end in range(width + 1)]
    shares = {end: sum(listed(end, longer[end])) / len(longer[end]) for end in range(1, width) if longer[end]}
    ends = [0, width]
    for end in sorted(filter(shares.get, shares), key=lambda end: (-shares[end], end % 2)):
        trial = sorted([*ends, end])
        gaps = sum(not key[start:stop].strip("0") for start, stop in pairwise(trial) for key in longer[stop])
        if 50 * gaps <= len(keys):
            ends = trial
    is_padded = ends[1] <= width - 2 and 4 * sum(listed(ends[1], keys)) > 3 * len(keys)
    return tuple(ends[1:]) if is_padded else ()


def _has_groups(keys: list[str]) -> bool:
    """Tell whether a list names its own groups: at least half of its longer codes have a listed prefix."""
    known, shortest = set(keys), min(map(len, keys), default=0)
    under = [
        any(key[:end] in known for end in range(len(key) - 1, 0, -1)) for key in keys if len(key) > shortest
    ]
    return 2 * sum(under) >= len(under) > 0


def _top_width(codes: list[str]) -> int:
    """Return 2 if codes of digits show that their top level has two, as 01.1, 1010 and 111110 do, else 1."""
    shows_two = re.compile(r"\d0|\d\d\W|(\d\W?){5}|0\d$" + r"|\d\d$" * any(len(code) > 2 for code in codes))
    return 2 if any(map(shows_two.match, codes)) else 1


def _sections(codes: Sequence[str]) -> dict[str, str]:
    """Map each code to the letters that head its part of the list, as A heads 01 and 02 in NACE."""
    if not codes or not codes[0].isalpha() or codes[-1].isalpha():
        return {}
    sections, heading = {}, ""
    for code, following in pairwise([*codes, ""]):
        if not code.isalpha():
            sections[code] = heading
        elif following.startswith(heading := code) or not _DIGIT.search(following):
            return {}
    return sections


def _section_parents(parents: Mapping[str, str], sections: Mapping[str, str]) -> dict[str, str]:
    """Put each root under its section, and refuse a branch that two sections share."""
    tops = dict.fromkeys(sections.values(), "")
    for code, section in sections.items():
        while parents.get(code):
            code = parents[code]
        if code in parents and tops.setdefault(code, section) != section:
            raise ValueError(
                f"codes of {quoted(code)} follow both the sections {tops[code]} and {section}; "
                "keep the list in its published order, or give it a column of parents"
            )
    return tops
