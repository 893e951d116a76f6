"""The tree that classification codes spell out. The codes are read together, a character at a time."""

from collections.abc import Mapping, Sequence
from itertools import islice, pairwise
from operator import lt

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from padicfit.arithmetic.arrays import Array, objects
from padicfit.arithmetic.exact import quoted
from padicfit.io.arrow import from_texts, to_numpy
from padicfit.limits import MAX_DEPTH, check_limit
from padicfit.taxonomy.build import Nodes, arranged, integers
from padicfit.taxonomy.prefixes import (
    SEPARATORS,
    SIGNS,
    CodeIndex,
    Scheme,
    code_and_title,
    has_groups,
    is_numbered,
    scheme_of,
    shapes_of,
    top_width,
)
from padicfit.trees.forest import NO_NODE, nearest_marked, run_starts


def nodes_of_code_column(labels: Sequence[str], outline: bool | None = None) -> tuple[Nodes, Array]:
    """Make the tree of labels such as ``311`` or ``311 Food``, depth first; also return the node of each."""
    if " " not in "".join(labels):
        return nodes_of_codes(labels, {}, outline, whole_list=False)
    codes, titles = zip(*map(code_and_title, labels), strict=True)
    nodes, ends = nodes_of_codes(
        codes, dict(sorted(zip(codes, titles, strict=True))), outline, whole_list=False
    )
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
    check_limit("the length of a code", max(map(len, codes)), MAX_DEPTH)
    scheme = scheme_of(codes, outline, whole_list=whole_list)
    sections = _sections(codes) if whole_list else {}
    spelt, keys, position = _distinct(codes, scheme)

    # Ranges, sections and signed codes have no prefixes.
    headings = set(sections.values())
    is_loose = to_numpy(pc.match_substring_regex(from_texts(keys), f"^[{SIGNS}]|-")).copy()
    if headings:
        is_loose |= [code in headings for code in spelt]
    loose, plain, plain_keys = (
        objects(spelt)[is_loose].tolist(),
        *(objects(x)[~is_loose].tolist() for x in (spelt, keys)),
    )
    ranges = CodeIndex(scheme, loose)
    shortest = _shortest_groups(plain, plain_keys, ranges, whole_list, 2 if headings else 1)
    ids, parents, plain_ends, is_by_character = _prefix_tree(plain, plain_keys, scheme, shortest)
    ends = np.empty(len(spelt), np.int64)
    ends[~is_loose], ends[is_loose] = plain_ends, np.arange(len(ids), len(ids) + len(loose))
    ids, parents = ids + loose, np.append(parents, np.full(len(loose), NO_NODE))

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
    names = _names(ids, codes, ends, titles) if titles else ids
    nodes = Nodes(
        integers(parents), names, ids, form="id", scheme=scheme, implied=integers(np.flatnonzero(is_implied))
    )
    is_trie = not (loose or scheme.levels or scheme.kind == "outline")
    if is_trie and not titles and all(map(lt, ids, islice(ids, 1, None))):
        return nodes, ends  # They are in order already.
    nodes, place = arranged(nodes)
    return nodes, place[ends]


def _distinct(codes: Sequence[str], scheme: Scheme) -> tuple[list[str], list[str], Array]:
    """Return the fullest spelling of each code and its key, sorted by key, and each code's place there."""
    texts = from_texts(codes)
    is_bare = pc.all(pc.ascii_is_alnum(texts)).as_py()
    keys = texts if is_bare else from_texts(list(map(scheme.key, codes)))
    table = pa.table({"key": keys, "length": pc.utf8_length(texts), "code": texts})
    order = pc.sort_indices(table, [("key", "ascending"), ("length", "descending"), ("code", "descending")])
    keys = keys.take(order)
    is_first = pa.concat_arrays([pc.equal(keys[:1], keys[:1]), pc.not_equal(keys[1:], keys[:-1])])
    position = np.empty(len(codes), np.int64)
    position[to_numpy(order)] = np.cumsum(to_numpy(is_first)) - 1
    spelt = texts.take(order.filter(is_first)).to_pylist()
    return spelt, spelt if is_bare else keys.filter(is_first).to_pylist(), position


def _shortest_groups(
    codes: list[str], keys: list[str], ranges: CodeIndex, whole_list: bool, least: int
) -> Array:
    """Return for each code the length from which all its prefixes are groups, or 0 if they are not."""
    scheme = ranges.scheme
    if scheme.levels or (scheme.kind == "outline" and not scheme.head) or (whole_list and has_groups(keys)):
        return np.zeros(len(codes), np.int64)
    least = min(ranges.ranges, default=least)
    least_digits = max(least, top_width(codes))
    shapes = shapes_of(codes)
    distinct = set(shapes)
    # Words among codes, such as "unknown", stay whole.
    filled = set(filter(is_numbered, distinct)) or (set() if whole_list else distinct)
    lengths = dict.fromkeys(distinct, 0) | {
        shape: least_digits if shape[0] == "0" else least for shape in filled
    }
    return np.fromiter(map(lengths.__getitem__, shapes), np.int64, len(shapes))


def _prefix_tree(
    codes: list[str], keys: list[str], scheme: Scheme, shortest: Array
) -> tuple[list[str], Array, Array, Array]:
    """Make a node of each code and of each prefix that is a group, in the order of their keys.

    Return the nodes' spellings and parents, the node of each code, and a mask of the groups that no dot ends.
    """
    text = "".join(codes)
    written, starts = _characters(codes)
    key_characters, key_starts = (written, starts) if codes == keys else _characters(keys)
    is_mark = np.isin(written, list(map(ord, SEPARATORS)))
    is_outline = scheme.kind == "outline"
    ends_group = is_mark if is_outline else (written == ord(".")) & (not scheme.levels)
    # These are the places of the characters that count in a key.
    counted = np.flatnonzero(~is_mark) if scheme.kind == "prefixes" else np.arange(len(written))
    counted_starts, lengths = np.searchsorted(counted, starts), np.diff(key_starts)

    rows, branch = np.arange(len(codes)), np.zeros(len(codes), np.int64)
    deepest = np.full(len(codes), NO_NODE)  # The last node so far on the way to each code.
    found, count = [np.zeros((5, 0), np.int64)], 0
    for length in range(1, lengths.max(initial=0) + 1):
        is_long = lengths[rows] >= length
        rows, branch = rows[is_long], branch[is_long]
        character = key_characters[key_starts[rows] + length - 1]
        opens = np.append(True, (branch[1:] != branch[:-1]) | (character[1:] != character[:-1]))
        branch, is_whole = np.cumsum(opens) - 1, lengths[rows] == length
        last = counted[counted_starts[rows] + length - 1]
        is_closed = is_whole | (ends_group[last + 1] & ~is_mark[last])
        is_free = ~is_mark[last] & (not is_outline or length < scheme.head)
        is_group = is_closed | (is_free & (shortest[rows] > 0) & (shortest[rows] <= length))
        # The first code that makes a prefix a group gives it its spelling.
        makers = np.flatnonzero(is_group)
        makers = makers[run_starts(branch[makers])]
        owners, nodes = rows[makers], np.full(branch[-1] + 1, NO_NODE)
        nodes[branch[makers]] = np.arange(count, count := count + len(makers))
        stops = np.where(is_whole[makers], starts[owners + 1], last[makers] + 1)
        first_rows = rows[opens][branch[makers]]
        found.append(np.stack([first_rows, starts[owners], stops, deepest[owners], ~is_closed[makers]]))
        is_under = (nodes[branch] != NO_NODE) & (is_closed | is_free)
        deepest[rows[is_under]] = nodes[branch[is_under]]

    first_rows, begins, stops, parents, is_by_character = np.concatenate(found, axis=1)
    order = np.argsort(first_rows, kind="stable")
    place = np.full(count + 1, NO_NODE)
    place[order] = np.arange(count)
    ids = [text[begin:stop] for begin, stop in zip(begins[order].data, stops[order].data, strict=True)]
    return ids, place[parents[order]], place[deepest], is_by_character[order]


def _characters(texts: list[str]) -> tuple[Array, Array]:
    """Return the characters of all the texts, with a spare one at the end, and the bounds of each text."""
    characters = np.frombuffer(f"{''.join(texts)}\0".encode("utf-32-le"), np.uint32)
    return characters, np.append(0, np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts))))


def _names(ids: list[str], codes: Sequence[str], ends: Array, titles: Mapping[str, str]) -> list[str]:
    """Name each node by the title of its id, or else of another of its spellings, or else by its id."""
    others = {
        end: titles[code] for code, end in sorted(zip(codes, ends.tolist(), strict=True)) if titles.get(code)
    }
    return [titles.get(id) or others.get(node, id) for node, id in enumerate(ids)]


def _sections(codes: Sequence[str]) -> dict[str, str]:
    """Map each code to the letters that head its part of the list, as A heads 01 and 02 in NACE."""
    if not codes[0].isalpha() or codes[-1].isalpha():
        return {}
    sections, heading = {}, ""
    for code, following in pairwise([*dict.fromkeys(codes), ""]):
        if not code.isalpha():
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
