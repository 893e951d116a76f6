"""From paths, edges or codes to a tree, and from a tree to the one order that fixes its p-adic codes."""

import warnings
from array import array
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array, objects
from padicfit.arithmetic.exact import quoted
from padicfit.errors import CellError
from padicfit.limits import MAX_DEPTH, check_limit
from padicfit.taxonomy.labels import SPACED, TIGHT, UNRANKED, Key, parent_and_name, split
from padicfit.taxonomy.prefixes import Scheme, are_codes, scheme_of
from padicfit.trees.forest import NO_NODE, depth_first, spans


class Nodes(NamedTuple):
    """A forest in any order, and how its source wrote the nodes."""

    parents: Sequence[int]
    names: list[str]
    ids: list[str] | None = None  # The empty text where a node has none.
    several_parents: int = 0  # Nodes that had more than one parent.
    digits: Sequence[int] | None = None  # Of nodes in depth-first order, if siblings skip some numbers.
    form: str = "name"
    separator: str = SPACED  # Empty if no text is a path.
    scheme: Scheme | None = None  # If an id spells out its ancestors.
    implied: Sequence[int] = ()  # Nodes that the source does not list, and that only group others.
    spellings: Sequence[tuple[int, str]] = ()  # Labels that have more than the form would write.
    aliases: Sequence[tuple[int, str]] = ()  # Further ids.
    synonyms: Sequence[tuple[int, str]] = ()  # Further names, which describe a node and do not find it.
    definitions: Sequence[tuple[int, str]] = ()
    columns_used: Sequence[tuple[str, str]] = ()  # Each column of the source, and its role.


NODE_TEXTS = ("spellings", "aliases", "synonyms", "definitions")  # The fields that pair nodes with texts.


def integers(numbers: Array) -> Sequence[int]:
    """Keep numbers so that Python reads one, and NumPy reads all, with no conversion."""
    return array("q", numbers.astype(np.int64, copy=False).tobytes())


def nodes_of_paths(keys: Sequence[Key], separator: str = SPACED) -> tuple[Nodes, list[int]]:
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
    names = [name for _, name in found]
    nodes = Nodes(
        [parent for parent, _ in found],
        names,
        form="text" if all(isinstance(key, str) for key in keys) else "tuple",
        separator=SPACED if separator == TIGHT else separator,
        implied=[node for node, name in enumerate(names) if name == UNRANKED],
        spellings=list(spellings.items()),
    )
    _warn_of_letter_case(nodes)
    return nodes, ends


def nodes_of_listed_paths(keys: Sequence[Key], ids: Sequence[str], separator: str = SPACED) -> Nodes:
    """Give paths their ids. An id with several paths has several parents; two ids make two nodes."""
    nodes, ends = nodes_of_paths(keys, separator)
    listed = sorted({(end, id) for end, id in zip(ends, ids, strict=True) if id}, reverse=True)
    own = dict(listed)  # A path's children go to the first of its ids.
    if len(own) == len(listed) == len(set(own.values())):
        return nodes._replace(ids=[own.get(node, "") for node in range(len(nodes.names))] if own else None)
    stand_in = [own.get(node) or f"\n{node}" for node in range(len(nodes.names))] + [""]  # No id starts so.
    rows = [*listed, *enumerate(stand_in[:-1])]
    edges = [(id, stand_in[nodes.parents[node]]) for node, id in rows]
    merged = nodes_of_edges(edges, {id: nodes.names[node] for node, id in rows})
    ids = ["" if id[0] == "\n" else id for id in merged.ids or ()]
    return merged._replace(ids=ids, form=nodes.form, separator=nodes.separator)


def first_names(ids: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """Name each id. Of several names it takes the first."""
    return {id: name for id, name in zip(reversed(ids), reversed(names), strict=True) if name}


def nodes_of_edges(edges: Iterable[tuple[str, str]], names: Mapping[str, str]) -> Nodes:
    """Make a tree of ``(child, parent)`` ids. A root has a blank parent, is its own, or is never a child."""
    index: dict[str, int] = {}
    links = array("q")
    for child, parent in edges:
        node = index.setdefault(child, len(index))
        if parent:
            links.extend((node, index.setdefault(parent, len(index))))
    ids = list(index)
    return nodes_of_links(np.array(links, np.int64).reshape(-1, 2), ids, [names.get(id) or id for id in ids])


def with_codes(nodes: Nodes, codes: Mapping[str, str]) -> Nodes:
    """Give nodes any ``codes`` in place of their ids, which stay as aliases, unless two would share one.

    Also notice ids that spell out their parents', so that an id that is not listed can be placed too.
    """
    ids, step = nodes.ids or [], len(nodes.names) // 1000 + 1
    if codes and len(set(new := [codes.get(id, id) for id in ids])) == len(ids):
        names = [code if name == id else name for name, id, code in zip(nodes.names, ids, new, strict=True)]
        aliases = [(node, id) for node, id in enumerate(ids) if id != new[node]]
        nodes, ids = nodes._replace(ids=new, names=names, aliases=aliases), new
    pairs = zip(ids[::step], nodes.parents[::step], strict=True)
    spelt = [id.startswith(ids[parent].rstrip("0")) for id, parent in pairs if parent != NO_NODE]
    return nodes._replace(scheme=scheme_of(ids)) if 2 * sum(spelt) > len(spelt) and are_codes(ids) else nodes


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
    return Nodes(integers(parents), labels, ids, several, form="id")


def arranged(nodes: Nodes) -> tuple[Nodes, Array]:
    """Sort a forest depth first, children by name and then by id; also return each node's new place."""
    parents = np.asarray(nodes.parents, np.int64)
    place = np.append(depth_first(parents, _ranks(nodes.names, nodes.ids)), NO_NODE)
    order = np.empty(len(parents), np.int64)
    order[place[:-1]] = np.arange(len(order))
    ordered = nodes._replace(
        parents=integers(place[parents[order]]),
        names=objects(nodes.names)[order].tolist(),
        ids=nodes.ids and objects(nodes.ids)[order].tolist(),
        implied=integers(np.sort(place[np.asarray(nodes.implied, np.int64)])),
    )
    for field in NODE_TEXTS:
        texts: Any = sorted((place.item(node), text) for node, text in getattr(nodes, field))
        ordered = ordered._replace(**{field: texts})
    return ordered, place[:-1]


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


def _ranks(names: list[str], ids: list[str] | None) -> Array:
    order = list(range(len(names)))
    if ids and len(set(names)) < len(names):
        order.sort(key=ids.__getitem__)
    order.sort(key=names.__getitem__)
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order))
    return ranks


def _cycle(parent_of: dict[int, int], ids: list[str]) -> str:
    node, trail = min(parent_of, key=ids.__getitem__), dict[int, int]()
    while node not in trail:
        trail[node], node = len(trail), parent_of[node]
    loop = [quoted(ids[member]) for member in [node, *reversed(list(trail)[trail[node] :])]]
    return " > ".join(loop if len(loop) <= 12 else [*loop[:8], "...", *loop[-3:]])
