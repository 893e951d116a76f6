"""The tree that classification codes spell out. The codes are read together, a character at a time."""

import re
from array import array
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from padicfit.arithmetic.arrays import Array, objects
from padicfit.arithmetic.exact import quoted
from padicfit.limits import MAX_DEPTH, check_limit
from padicfit.taxonomy import prefixes
from padicfit.taxonomy.build import Nodes, arranged, first_names, integers
from padicfit.taxonomy.prefixes import SEPARATORS, SIGNS, CodeIndex, Scheme, code_and_title
from padicfit.trees.forest import NO_NODE, nearest_marked, run_starts

_HEADING = re.compile(r"([^\W\d_]+ )?[^\W\d_]+")  # Such as A, XIV or Section A.
_NEVER, _IF_LISTED = -1, 0  # Whether a prefix is a group, where its own code does not make it one.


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

    # NumPy sorts texts of one width fastest, but pads them all to the longest.
    keys = codes if "".join(codes).isalnum() else list(map(scheme.key, codes))
    packed = np.array(keys, f"U{longest}" if longest <= 40 else object)
    distinct, position = np.unique(packed, return_inverse=True)
    fullest = distinct.copy()  # Of several spellings of one code, the fullest stands for all.
    if keys is not codes:
        fullest[position] = codes
        shared = np.flatnonzero(np.bincount(position)[position] > 1).tolist()
        for row in sorted(shared, key=lambda row: (len(codes[row]), codes[row])):
            fullest[position[row]] = codes[row]
    spelt = fullest.tolist()
    stops = _group_stops(spelt, scheme, headings, whole_list)
    ids, parents, ends = _prefix_tree(spelt, spelt if keys is codes else distinct.tolist(), stops)
    ends = ends[position]

    if is_rehung := scheme.ranges or scheme.levels or sections:  # Then a parent need not be a prefix.
        index = CodeIndex(scheme, ["" if id in headings else id for id in ids])
        parents = np.array([NO_NODE if id in headings else index.ancestor(scheme.key(id)) for id in ids])
        _put_under_sections(parents, ids, dict(zip(codes, ends.tolist(), strict=True)), sections)
    names = ids
    if titles:  # A title may stand beside any spelling of its code.
        others = first_names(objects(ids)[ends].tolist(), [titles.get(code, "") for code in codes])
        names = [titles.get(id) or others.get(id, id) for id in ids]
    implied = integers(np.flatnonzero(np.bincount(ends, minlength=len(ids)) == 0))
    nodes = Nodes(integers(parents), names, ids, form="id", scheme=scheme, implied=implied)
    if not (is_rehung or titles or scheme.kind == "outline") and (keys is codes or ids == sorted(ids)):
        return nodes, ends  # They are in order already.
    nodes, place = arranged(nodes)
    return nodes, place[ends]


def _group_stops(codes: list[str], scheme: Scheme, headings: set[str], whole_list: bool) -> Array:
    """Return for each character of each key the length of the group that its code ends there, if any."""
    # Codes of one shape have their groups at the same places, unless ranges or sections tell them apart.
    shapes = codes if scheme.ranges or headings else prefixes.shapes_of(codes)
    keys = {shape: scheme.key(shape) for shape in set(shapes)}
    loose = {shape for shape, key in keys.items() if key[0] in SIGNS or "-" in key or shape in headings}
    plain = [code for code, shape in zip(codes, shapes, strict=True) if shape not in loose]
    # Words among codes, such as "unknown", stay whole.
    filled = set(filter(prefixes.is_numbered, keys.keys() - loose)) or (set() if whole_list else set(keys))
    heads = (code for code in plain if not (scheme.head and "." in scheme.key(code)))
    if whole_list and prefixes.has_groups(list(map(scheme.key, heads))):
        filled = set()
    ranges = CodeIndex(scheme, list(loose))
    least = min(ranges.ranges, default=2 if headings else 1)
    top = prefixes.top_width([code[: scheme.head] for code in plain] if scheme.head else plain)

    def stops(code: str) -> Iterator[int]:
        counted = [k for k, mark in enumerate(code, 1) if mark not in SEPARATORS or scheme.kind != "prefixes"]
        for length in range(1, len(keys[code])):
            if code in loose or scheme.levels or code[(stop := counted[length - 1]) - 1] in SEPARATORS:
                yield _NEVER
            elif code[stop] in (SEPARATORS if scheme.kind == "outline" else "."):
                yield stop
            elif scheme.kind == "outline" and length >= scheme.head:
                yield _NEVER
            elif code not in filled or length < (max(least, top) if code[0].isdigit() else least):
                yield _IF_LISTED
            else:  # A range takes the place of the prefixes that are as long as its ends.
                is_range = scheme.ranges and "-" in next(ranges.stems(keys[code][:length]), "")[length:]
                yield _IF_LISTED if is_range else stop
        yield len(code)

    by_shape = {shape: array("h", stops(shape)).tobytes() for shape in keys}
    return np.frombuffer(b"".join(map(by_shape.__getitem__, shapes)), np.int16)


def _prefix_tree(codes: list[str], keys: list[str], stops: Array) -> tuple[list[str], Array, Array]:
    """Return the spelling and the parent of each group, in the order of their keys, and each code's node."""
    characters = np.frombuffer("".join(keys).encode("utf-32-le"), np.int32)
    sizes = np.fromiter(map(len, keys), np.int64, len(keys))
    starts, deepest = np.cumsum(sizes) - sizes, np.full(len(keys), NO_NODE)
    rows: Array = np.arange(len(keys))  # The codes with characters left. Those on one branch agree so far.
    branch, found, count = np.zeros_like(rows), [], 0
    for length in range(sizes.max()):
        rows, branch = rows[is_left := sizes[rows] > length], branch[is_left]
        character, stop = characters[at := starts[rows] + length], stops[at]
        opens = np.append(True, (branch[1:] != branch[:-1]) | (character[1:] != character[:-1]))
        branch = np.cumsum(opens) - 1
        makers = np.flatnonzero(stop > 0)
        makers = makers[run_starts(branch[makers])]  # The first to make a prefix a group spells it.
        found.append((rows[opens][branch[makers]], rows[makers], stop[makers], deepest[rows[makers]]))
        nodes = np.full(branch[-1] + 1, NO_NODE)
        nodes[branch[makers]] = np.arange(count, count := count + len(makers))
        deepest[rows] = np.maximum(deepest[rows], np.where(stop == _NEVER, NO_NODE, nodes[branch]))
    first_rows, owners, lengths, parents = map(np.concatenate, zip(*found, strict=True))
    order, place = np.argsort(first_rows, kind="stable"), np.full(count + 1, NO_NODE)
    place[order] = np.arange(count)
    ids = [codes[owner][:stop] for owner, stop in zip(owners[order].data, lengths[order].data, strict=True)]
    return ids, place[parents[order]], place[deepest]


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
