"""From paths, edges or codes to a tree, in the one order that fixes its p-adic codes."""

import re
import warnings
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array, objects
from padicfit.arithmetic.exact import quoted
from padicfit.errors import CellError
from padicfit.limits import MAX_DEPTH, check_limit
from padicfit.taxonomy import prefixes
from padicfit.taxonomy.labels import SPACED, TIGHT, UNRANKED, Key, parent_and_name, split
from padicfit.taxonomy.prefixes import SEPARATORS, SIGNS, CodeIndex, Scheme
from padicfit.trees.forest import NO_NODE, depth_first, nearest_marked, run_starts, spans

_HEADING = re.compile(r"([^\W\d_]+ )?[^\W\d_]+")  # Such as A, XIV or Section A.
_NEVER, _IF_LISTED = -1, 0  # Whether a prefix is a group, where its own code does not make it one.


class Nodes(NamedTuple):
    """A forest, depth first, and how its source wrote the nodes."""

    parents: Array | Sequence[int]
    names: list[str]
    ids: list[str] | None = None  # The empty text where a node has none.
    several_parents: int = 0  # Nodes that had more than one parent.
    digits: Sequence[int] | None = None  # Only if siblings skip some numbers.
    form: str = "name"
    separator: str = SPACED  # Empty if no text is a path.
    scheme: Scheme | None = None  # If an id spells out its ancestors.
    implied: Array | Sequence[int] = ()  # Nodes that only group others, and that the source does not list.
    spellings: Sequence[tuple[int, str]] = ()  # Labels that have more than the form would write.
    aliases: Sequence[tuple[int, str]] = ()  # Further ids.
    synonyms: Sequence[tuple[int, str]] = ()  # Further names, which describe a node and do not find it.
    definitions: Sequence[tuple[int, str]] = ()
    columns_used: Sequence[tuple[str, str]] = ()  # Each column of the source, and its role.


def arranged(nodes: Nodes) -> tuple[Nodes, Array]:
    """Sort parents, names and ids depth first, children by name and then by id; also return the places."""
    if not nodes.names:
        raise ValueError("a taxonomy needs at least one node")
    parents = np.asarray(nodes.parents, np.int64)
    place = np.append(depth_first(parents, _ranks(nodes.names, nodes.ids)), NO_NODE)
    order = np.argsort(place[:-1])
    names, ids = objects(nodes.names)[order].tolist(), nodes.ids and objects(nodes.ids)[order].tolist()
    return nodes._replace(parents=place[parents[order]], names=names, ids=ids), place[:-1]


def _ranks(names: list[str], ids: list[str] | None) -> Array:
    order = list(range(len(names)))
    if ids and len(set(names)) < len(names):
        order.sort(key=ids.__getitem__)
    order.sort(key=names.__getitem__)
    return np.argsort(order)


def nodes_of_paths(keys: Sequence[Key], separator: str = SPACED) -> tuple[Nodes, Array]:
    """Make a node of every path and of its ancestors; also return the node at the end of each."""
    found: dict[tuple[int, str], int] = {}
    known: dict[Key, int] = {}  # Parents by their text, so that siblings need no walk from the root.
    ends: list[int] = []
    spellings: dict[int, str] = {}
    doubtful, mark = [], separator.strip()
    for row, key in enumerate(keys):
        stem, name = parent_and_name(key, separator)
        if stem in known:
            ends.append(found.setdefault((known[stem], name), len(found)))
            continue
        names, text = split(key, separator), key if mark and isinstance(key, str) else ""
        check_limit("the depth of the taxonomy", len(names), MAX_DEPTH)
        if not all(names):
            raise CellError("paths", row, f"the path {quoted(str(key), 100)} has a blank name")
        node, is_escaped = NO_NODE, "\\" + mark in text
        for name in names:
            if text and mark in name and not is_escaped:
                doubtful.append((row, node, name))
            parent, node = node, found.setdefault((node, name), len(found))
        ends.append(node)
        # The names alone would lose an escape, an empty rank or an outer separator.
        if is_escaped or (text and mark != TIGHT and text.count(mark) >= len(names)):
            spellings[node] = min(text, spellings.get(node, text))
        elif stem:
            known[stem] = parent
    for row, node, name in doubtful:
        if (node, name.partition(mark)[0].strip()) in found:
            advice = f"put spaces around a {mark} between names, and write one within a name as \\{mark}"
            raise CellError("paths", row, f"{quoted(name)} may be one name or two; {advice}")
    nodes = Nodes([parent for parent, _ in found], [name for _, name in found])
    _warn_of_letter_case(nodes)
    nodes, place = arranged(nodes)
    return nodes._replace(
        form="text" if all(isinstance(key, str) for key in keys) else "tuple",
        separator=SPACED if separator == TIGHT else separator,
        implied=[node for node, name in enumerate(nodes.names) if name == UNRANKED],
        spellings=sorted((place.item(node), text) for node, text in spellings.items()),
    ), place[ends]


def _warn_of_letter_case(nodes: Nodes) -> None:
    hashes = np.fromiter(map(hash, map(str.casefold, nodes.names)), np.int64)
    if np.diff(np.sort(hashes ^ np.array(nodes.parents, np.int64))).all():  # Far quicker than a set.
        return
    first: dict[tuple[int, str], str] = {}
    for parent, name in zip(nodes.parents, nodes.names, strict=True):
        if (other := first.setdefault((parent, name.casefold()), name)) != name:
            both = f"{quoted(other)} and {quoted(name)}"
            warnings.warn(f"{both} differ only in letter case, but are taken as two nodes", stacklevel=4)
            return


def nodes_of_listed_paths(keys: Sequence[Key], ids: Sequence[str], separator: str = SPACED) -> Nodes:
    """Give paths their ids. An id with several paths has several parents; two ids make two nodes."""
    nodes, ends = nodes_of_paths(keys, separator)
    listed = sorted({(end, id) for end, id in zip(ends.tolist(), ids, strict=True) if id}, reverse=True)
    own = dict(listed)  # A path's children go to the first of its ids.
    if len(own) == len(listed) == len(set(own.values())):
        return nodes._replace(ids=[own.get(node, "") for node in range(len(nodes.names))] if own else None)
    stand_in = [own.get(node) or f"\n{node}" for node in range(len(nodes.names))] + [""]  # No id starts so.
    rows = [*listed, *enumerate(stand_in[:-1])]
    edges = [(id, stand_in[nodes.parents[node]]) for node, id in rows]
    merged = nodes_of_edges(edges, {id: nodes.names[node] for node, id in rows})
    ids = ["" if id[0] == "\n" else id for id in merged.ids or ()]
    return merged._replace(ids=ids, form=nodes.form, separator=nodes.separator, scheme=None)


def first_names(ids: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """Name each id. Of several names it takes the first."""
    return {id: name for id, name in zip(reversed(ids), reversed(names), strict=True) if name}


def nodes_of_edges(
    edges: Iterable[tuple[str, str]], names: Mapping[str, str], aliases: Mapping[str, str] | None = None
) -> Nodes:
    """Make a tree of ``(child, parent)`` ids. A root has a blank parent, is its own, or is never a child.

    The ``aliases`` map further ids, which the edges and the names may use, to the main ones.
    """
    if aliases:
        edges = ((aliases.get(child, child), aliases.get(parent, parent)) for child, parent in edges)
        names = {aliases.get(id, id): name for id, name in names.items()}
    index: dict[str, int] = {}
    links = array("q")
    for child, parent in edges:
        node = index.setdefault(child, len(index))
        if parent:
            links.extend((node, index.setdefault(parent, len(index))))
    ids = list(index)
    nodes = nodes_of_links(np.array(links).reshape(-1, 2), ids, [names.get(id) or id for id in ids])
    ids = nodes.ids or []
    if aliases:
        places = {id: node for node, id in enumerate(ids)}
        nodes = nodes._replace(aliases=sorted((places[id], alias) for alias, id in aliases.items()))
    # If most ids spell out their parent's, an id that is not listed can be placed too.
    children = np.flatnonzero(np.asarray(nodes.parents) != NO_NODE)[:: len(ids) // 1000 + 1]
    spelt = [ids[child].startswith(ids[nodes.parents[child]].rstrip("0")) for child in children]
    are_codes = 2 * sum(spelt) > len(spelt) and prefixes.are_codes(ids)
    return nodes._replace(scheme=prefixes.scheme_of(ids)) if are_codes else nodes


def nodes_of_links(links: Array, ids: list[str], labels: list[str]) -> Nodes:
    """Make a tree of rows that hold the positions of a child and of a parent.

    Of several parents a node keeps the one with the longest path from a root; then the first by name and
    id along that path.
    """
    size = max(len(ids), 1)
    keys = np.sort(links[links[:, 0] != links[:, 1]] @ [1, size])  # np.unique would hash, far more slowly.
    above, below = np.divmod(keys[np.diff(keys, prepend=-1) > 0], size)
    waiting = np.bincount(below, minlength=len(ids))
    several = int((waiting > 1).sum())
    rank = _ranks(labels, ids) if several else np.arange(len(ids))
    starts = np.searchsorted(above, np.arange(len(ids) + 1))
    parents, level = np.full(len(ids), NO_NODE), np.flatnonzero(waiting == 0)
    level, depth = level[np.argsort(rank[level])], 0
    while len(level):  # A node joins the level after its last parent; each level is in the order of paths.
        check_limit("the depth of the taxonomy", depth := depth + 1, MAX_DEPTH)
        out = spans(starts[level], starts[level + 1])
        children, first, counts = np.unique(below[out], return_index=True, return_counts=True)
        waiting[children] -= counts
        ready = waiting[children] == 0
        children, first = children[ready], first[ready]
        parents[children] = above[out[first]]
        family = np.repeat(np.arange(len(level)), starts[level + 1] - starts[level])[first]
        level = children[np.lexsort((rank[children], family))]
    if (stuck := waiting[above] > 0).any():
        parent_of = dict(zip(below[stuck].tolist(), above[stuck].tolist(), strict=True))
        raise ValueError(f"the parents form a cycle: {_cycle(parent_of, ids)}")
    return arranged(Nodes(parents, labels, ids, several, form="id"))[0]


def _cycle(parent_of: dict[int, int], ids: list[str]) -> str:
    node, trail = min(parent_of, key=ids.__getitem__), dict[int, int]()
    while node not in trail:
        trail[node], node = len(trail), parent_of[node]
    loop = [quoted(ids[member]) for member in [node, *reversed(list(trail)[trail[node] :])]]
    return " > ".join(loop if len(loop) <= 12 else [*loop[:8], "...", *loop[-3:]])


def nodes_of_code_column(labels: Sequence[str], outline: bool | None = None) -> tuple[Nodes, Array]:
    """Make the tree of labels such as ``311`` or ``311 Food``; also return the node of each."""
    if " " not in "".join(labels):
        return nodes_of_codes(labels, {}, outline, whole_list=False)
    codes, titles = zip(*map(prefixes.code_and_title, labels), strict=True)
    nodes, ends = nodes_of_codes(
        codes, dict(sorted(zip(codes, titles, strict=True))), outline, whole_list=False
    )
    titled = [(end, label) for end, label, title in zip(ends.tolist(), labels, titles, strict=True) if title]
    return nodes._replace(spellings=sorted(titled)), ends


def nodes_of_codes(
    codes: Sequence[str], titles: Mapping[str, str], outline: bool | None = None, *, whole_list: bool = True
) -> tuple[Nodes, Array]:
    """Make the tree of codes; also return the node of each.

    A ``whole_list`` is in its published order, and may name its own groups. In a column, every prefix is one.

    >>> nodes, ends = nodes_of_codes(["3111", "31-33", "311"], {})
    >>> nodes.ids, nodes.parents.tolist(), ends.tolist()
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
    nodes = Nodes(parents, names, ids, form="id", scheme=scheme)
    if is_rehung or titles or scheme.kind == "outline" or (keys is not codes and ids != sorted(ids)):
        nodes, place = arranged(nodes)  # Otherwise they are in order already.
        ends = place[ends]
    return nodes._replace(implied=np.flatnonzero(np.bincount(ends, minlength=len(ids)) == 0)), ends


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
    lengths_differ = len(set(map(len, keys.values()))) > 1  # If not, no code is another's group.
    if whole_list and lengths_differ and prefixes.has_groups(list(map(scheme.key, heads))):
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
