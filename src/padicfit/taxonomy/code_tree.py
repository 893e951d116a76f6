"""The tree that classification codes spell out. The codes are read together, a character at a time."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from padicfit.arithmetic.arrays import Array, objects
from padicfit.arithmetic.exact import quoted
from padicfit.limits import MAX_DEPTH, check_limit
from padicfit.taxonomy import prefixes
from padicfit.taxonomy.build import Nodes, arranged, first_names, integers
from padicfit.taxonomy.prefixes import SEPARATORS, SIGNS, CodeIndex, Scheme, code_and_title, shapes_of
from padicfit.trees.forest import NO_NODE, nearest_marked, run_starts

_HEADING = re.compile(r"([^\W\d_]+ )?[^\W\d_]+")  # Such as A, XIV or Section A.
_LONGEST_PACKED = 40  # NumPy sorts texts of one width fastest, but pads them all to the longest.


def nodes_of_code_column(labels: Sequence[str], outline: bool | None = None) -> tuple[Nodes, Array]:
    """Make the tree of labels such as ``311`` or ``311 Food``, depth first; also return the node of each."""
    if " " not in "".join(labels):
        return nodes_of_codes(labels, {}, outline, whole_list=False)
    codes, titles = zip(*map(code_and_title, labels), strict=True)
    by_code = dict(sorted(zip(codes, titles, strict=True)))
    nodes, ends = nodes_of_codes(codes, by_code, outline, whole_list=False)
    titled = [(end, label) for end, label, title in zip(ends.tolist(), labels, titles, strict=True) if title]
    return nodes._replace(spellings=sorted(titled)), ends


def nodes_of_codes(
    codes: Sequence[str], titles: Mapping[str, str], outline: bool | None = None, *, whole_list: bool = True
) -> tuple[Nodes, Array]:
    """Make the tree of codes, depth first; also return the node of each.

    A ``whole_list`` is in its published order, and may name its own groups. In a column, every prefix is one.

    >>> nodes, ends = nodes_of_codes(["3111", "31-33", "311"], {})
    >>> nodes.ids, list(nodes.parents), ends.tolist()
    (['31-33', '311', '3111'], [-1, 0, 1], [2, 0, 1])
    """
    if not codes:
        raise ValueError("a taxonomy needs at least one node")
    check_limit("the length of a code", longest := max(map(len, codes)), MAX_DEPTH)
    scheme = prefixes.scheme_of(codes, outline, whole_list=whole_list)
    sections = _sections(codes) if whole_list else {}
    headings = set(sections.values())
    spelt, keys, position = _distinct(codes, scheme, f"U{longest}" if longest <= _LONGEST_PACKED else "O")

    # Ranges, sections and signed codes have no prefixes.
    is_loose = np.isin(keys.astype("U1"), list(SIGNS)) | np.isin(spelt, list(headings))
    if scheme.ranges:
        is_loose |= ["-" in key for key in keys.tolist()]
    loose, plain = spelt[is_loose].tolist(), spelt[~is_loose].tolist()
    plain_keys = plain if spelt is keys else keys[~is_loose].tolist()
    ranges = CodeIndex(scheme, loose)
    shortest = _shortest_groups(plain, plain_keys, ranges, whole_list, 2 if headings else 1)
    ids, parents, plain_ends, is_by_character = _prefix_tree(plain, plain_keys, scheme, shortest)
    ends = np.empty(len(spelt), np.int64)
    ends[~is_loose], ends[is_loose] = plain_ends, np.arange(len(ids), len(ids) + len(loose))
    ids += loose
    parents = np.append(parents, np.full(len(loose), NO_NODE))

    if scheme.ranges or scheme.levels:
        # A range takes the place of the prefixes that are as long as its ends.
        is_kept = np.ones(len(ids), bool)
        for node in np.flatnonzero(is_by_character).tolist():
            key = scheme.key(ids[node])
            is_kept[node] = "-" not in next(ranges.stems(key), "")[len(key) :]
        ids, ends = objects(ids)[is_kept].tolist(), (np.cumsum(is_kept) - 1)[ends]
        index = CodeIndex(scheme, ["" if id in headings else id for id in ids])
        parents = np.array([NO_NODE if id in headings else index.ancestor(scheme.key(id)) for id in ids])
    ends = ends[position]
    if sections:
        _put_under_sections(parents, ids, dict(zip(codes, ends.tolist(), strict=True)), sections)

    is_implied = np.ones(len(ids), bool)
    is_implied[ends] = False
    names = ids
    if titles:  # A title may stand beside any spelling of its code.
        others = first_names(objects(ids)[ends].tolist(), [titles.get(code, "") for code in codes])
        names = [titles.get(id) or others.get(id, id) for id in ids]
    implied = integers(np.flatnonzero(is_implied))
    nodes = Nodes(integers(parents), names, ids, form="id", scheme=scheme, implied=implied)
    is_trie = not (loose or scheme.levels or scheme.kind == "outline")
    if is_trie and not titles and (spelt is keys or ids == sorted(ids)):
        return nodes, ends  # They are in order already.
    nodes, place = arranged(nodes)
    return nodes, place[ends]


def _distinct(codes: Sequence[str], scheme: Scheme, dtype: str) -> tuple[Array, Array, Array]:
    """Return the fullest spelling of each code and its key, sorted by key, and each code's place there."""
    spelt = np.array(codes, dtype)
    keys = spelt if "".join(codes).isalnum() else np.array(list(map(scheme.key, codes)), dtype)
    distinct, position = np.unique(keys, return_inverse=True)
    if keys is spelt:
        return distinct, distinct, position
    rows = np.flatnonzero(np.bincount(position)[position] > 1).tolist()
    fullest = np.empty_like(distinct)
    fullest[position] = spelt
    for row in sorted(rows, key=lambda row: (len(codes[row]), codes[row])):
        fullest[position[row]] = codes[row]
    return fullest, distinct, position


def _shortest_groups(
    codes: list[str], keys: list[str], ranges: CodeIndex, whole_list: bool, least: int
) -> Array:
    """Return for each code the length from which all its prefixes are groups."""
    scheme = ranges.scheme
    if scheme.head:
        keys = [key for key in keys if "." not in key]
    if (
        scheme.levels
        or (scheme.kind == "outline" and not scheme.head)
        or (whole_list and prefixes.has_groups(keys))
    ):
        return np.full(len(codes), MAX_DEPTH)
    least = min(ranges.ranges, default=least)
    least_digits = max(
        least, prefixes.top_width([code[: scheme.head] for code in codes] if scheme.head else codes)
    )
    shapes = shapes_of(codes)
    distinct = set(shapes)
    # Words among codes, such as "unknown", stay whole.
    filled = set(filter(prefixes.is_numbered, distinct)) or (set() if whole_list else distinct)
    lengths = dict.fromkeys(distinct, MAX_DEPTH)
    for shape in filled:
        lengths[shape] = least_digits if shape[0] == "0" else least
    return np.fromiter(map(lengths.__getitem__, shapes), np.int16, len(shapes))


def _prefix_tree(
    codes: list[str], keys: list[str], scheme: Scheme, shortest: Array
) -> tuple[list[str], Array, Array, Array]:
    """Make a node of each code and of each prefix that is a group, in the order of their keys.

    Return the nodes' spellings and parents, the node of each code, and a mask of the groups that no dot ends.
    """
    text = "".join(codes).replace("–", "-") + "\0"
    written = np.frombuffer(text.encode("utf-32-le"), np.uint32)
    sizes = np.fromiter(map(len, codes), np.int64, len(codes))
    starts = np.cumsum(sizes) - sizes
    is_mark = np.isin(written, list(map(ord, SEPARATORS)), kind="sort")
    is_dot = (written == ord(".")) & (not scheme.levels)
    if is_outline := scheme.kind == "outline":
        written, is_dot = np.where(is_mark, ord("."), written), is_mark

    # These describe the characters that count in a key: whether a group may end there, or must.
    counts = ~is_mark | (scheme.kind != "prefixes")
    written_at, characters = np.flatnonzero(counts), written[counts]
    may_end, must_end = ~is_mark[counts], (~is_mark & np.roll(is_dot, -1))[counts]
    at = np.searchsorted(written_at, starts)
    is_last = np.zeros(len(characters), bool)
    is_last[at + (sizes if keys is codes else np.fromiter(map(len, keys), np.int64)) - 1] = True
    must_end |= is_last

    # These describe the codes that have characters left. Those on one branch agree so far.
    rows: Array = np.arange(len(codes))
    opens, deepest = rows == 0, np.full(len(codes), NO_NODE)
    ends, found, count, length = deepest.copy(), [(rows[:0],) * 4], 0, 1
    while len(rows):
        character, is_closed = characters[at], must_end[at]
        opens[1:] |= character[1:] != character[:-1]
        branch = np.cumsum(opens, dtype=np.int32) - 1
        is_free = may_end[at] & (not is_outline or length < scheme.head)
        # The first code that makes a prefix a group gives it its spelling.
        makers = np.flatnonzero(is_closed | (is_free & (shortest <= length)))
        makers = makers[run_starts(branch[makers])]
        found.append((rows[opens][branch[makers]], rows[makers], at[makers], deepest[makers]))
        nodes = np.full(branch[-1] + 1, NO_NODE)
        nodes[branch[makers]] = np.arange(count, count := count + len(makers))
        np.maximum(deepest, nodes[branch], out=deepest, where=is_closed | is_free)
        if (is_done := is_last[at]).any():
            ends[rows[is_done]] = deepest[is_done]
            rows, at, deepest, shortest = (values[~is_done] for values in (rows, at, deepest, shortest))
            opens = np.diff(branch[~is_done], prepend=-1) > 0
        at += 1
        length += 1

    first_rows, owners, lasts, parents = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(first_rows, kind="stable")
    owners, lasts, place = owners[order], lasts[order], np.full(count + 1, NO_NODE)
    place[order] = np.arange(count)
    stops = written_at[lasts] + 1 - starts[owners]
    stops[is_last[lasts]] = MAX_DEPTH
    ids = [codes[owner][:stop] for owner, stop in zip(owners.data, stops.data, strict=True)]
    return ids, place[parents[order]], place[ends], ~must_end[lasts]


def _sections(codes: Sequence[str]) -> dict[str, str]:
    """Map each code to the letters that head its part of the list, as A heads 01 and 02 in NACE."""
    if not _HEADING.fullmatch(codes[0]) or _HEADING.fullmatch(codes[-1]):
        return {}
    sections, heading = {}, ""
    for code, following in pairwise([*dict.fromkeys(codes), ""]):
        if not _HEADING.fullmatch(code):
            sections[code] = heading
        elif following.startswith(heading := code) or not any(map(str.isdigit, following)):
            return {}
    return sections


def _put_under_sections(
    parents: Array, ids: list[str], nodes: dict[str, int], sections: dict[str, str]
) -> None:
    """Put each root under its section, and refuse a branch that two sections share."""
    roots = nearest_marked(parents, parents == NO_NODE)
    for code, section in sections.items():
        root = roots[nodes[code]]
        if parents[root] not in (NO_NODE, nodes[section]):
            raise ValueError(
                f"codes of {quoted(ids[root])} follow both the sections {ids[parents[root]]} and {section}; "
                "keep the list in its published order, or give it a column of parents"
            )
        parents[root] = nodes[section]
