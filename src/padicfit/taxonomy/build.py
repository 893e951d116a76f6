"""From paths, edges or prefix codes to a tree, and from a tree to the one order that fixes its codes."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array, objects
from padicfit.arithmetic.exact import quoted
from padicfit.limits import MAX_DEPTH, check_limit
from padicfit.taxonomy.labels import SPACED, CellError, Key, split
from padicfit.trees.forest import NO_NODE, depth_first, spans


class Nodes(NamedTuple):
    """A forest in any order."""

    parents: Sequence[int]
    names: list[str]
    ids: list[str] | None = None  # The empty text where a node has none.
    several_parents: int = 0  # Nodes that had more than one parent.
    digits: Sequence[int] | None = None  # Of nodes in depth-first order, if siblings skip some numbers.


def nodes_of_paths(keys: Iterable[Key], separator: str = SPACED) -> tuple[Nodes, list[int]]:
    """Make a node of every path and of its ancestors; also return the node at the end of each."""
    found: dict[tuple[int, str], int] = {}
    known: dict[Key, int] = {}  # Parents by their text, so that siblings need no walk from the root.
    ends: list[int] = []
    doubtful = []
    for key in keys:
        stem, last = (key[:-1], key[-1]) if isinstance(key, tuple) else key.rpartition(separator)[::2]
        simple = ">" not in last and "\\" not in key
        node = known.get(stem) if simple else None
        if node is None:
            *names, last = split(key, separator)
            check_limit("the depth of the taxonomy", len(names) + 1, MAX_DEPTH)
            if not (all(names) and last):
                raise CellError("paths", len(ends), f"the path {quoted(str(key), 100)} has a blank name")
            node = NO_NODE
            for name in [*names, last]:
                if ">" in name and isinstance(key, str) and "\\>" not in key:
                    doubtful.append((len(ends), node, name))
                parent, node = node, found.setdefault((node, name), len(found))
            node = parent
            if simple:
                known[stem] = node
        ends.append(found.setdefault((node, last.strip()), len(found)))
    for row, node, name in doubtful:
        if (node, name.partition(">")[0].strip()) in found:
            advice = "put a space on each side of a > between names, and write one within a name as \\>"
            raise CellError("paths", row, f"{quoted(name)} may be one name or two; {advice}")
    nodes = Nodes([parent for parent, _ in found], [name for _, name in found])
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
    names = {id: name for name, id in sorted(((nodes.names[node], id) for node, id in rows), reverse=True)}
    merged = nodes_of_edges(edges, names)
    return merged._replace(ids=["" if id[0] == "\n" else id for id in merged.ids or ()])


def nodes_of_edges(edges: Iterable[tuple[str, str]], names: dict[str, str]) -> Nodes:
    """Make a tree of ``(child, parent)`` ids. A root has a blank parent, is its own, or is never a child.

    Of several parents a node keeps the one with the longest path from a root; then the first by name and
    id along that path. A node without a name is named by its id.
    """
    index: dict[str, int] = {}
    links = []
    for child, parent in edges:
        node = index.setdefault(child, len(index))
        if parent and parent != child:
            links.append((index.setdefault(parent, len(index)), node))
    ids = list(index)
    labels = [names.get(id) or id for id in ids]
    size = max(len(ids), 1)
    above, below = np.divmod(np.unique(np.array(links, np.int64).reshape(-1, 2) @ [size, 1]), size)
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
    if waiting.any():
        stuck = waiting[above] > 0
        raise ValueError(_cycle(dict(zip(below[stuck].tolist(), above[stuck].tolist(), strict=True)), ids))
    return Nodes(parents.tolist(), labels, ids, several)


def edges_of_codes(codes: Iterable[str], outline: bool | None = None) -> list[tuple[str, str]]:
    """Give each code its longest prefix that is listed, or that ends before a dot, as its parent.

    In an outline only dots count, so that 1.10 follows 1.9 and does not lie under 1.1.

    >>> edges_of_codes(["A", "A01.1"])
    [('A', ''), ('A01', 'A'), ('A01.1', 'A01')]
    """
    known = set(codes)
    for code in list(known):
        check_limit(f"the length of the code {quoted(code)}", len(code), MAX_DEPTH)
        while (code := code.rpartition(".")[0]) and code not in known:
            known.add(code)
    by_prefix, by_dots = [], []
    trail = [""]
    for code in sorted(known):
        while not code.startswith(trail[-1]):
            trail.pop()
        by_prefix.append((code, trail[-1]))
        by_dots.append((code, code.rpartition(".")[0]))
        trail.append(code)
    if outline is None and by_prefix != by_dots:
        outline = _is_outline(known, next(a for a, b in zip(by_prefix, by_dots, strict=True) if a != b))
    return by_dots if outline else by_prefix


def arranged(nodes: Nodes) -> tuple[Nodes, Array]:
    """Sort a forest depth first, children by name and then by id; also return each node's new place."""
    parents = np.asarray(nodes.parents, np.int64)
    place = np.append(depth_first(parents, _ranks(nodes.names, nodes.ids)), NO_NODE)
    order = np.empty(len(parents), np.int64)
    order[place[:-1]] = np.arange(len(order))
    ids = nodes.ids and objects(nodes.ids)[order].tolist()
    ordered = Nodes(
        place[parents[order]].tolist(), objects(nodes.names)[order].tolist(), ids, nodes.several_parents
    )
    return ordered, place[:-1]


def _warn_of_letter_case(nodes: Nodes) -> None:
    hashes = np.fromiter(map(hash, map(str.casefold, nodes.names)), np.int64)
    if np.diff(np.sort(hashes ^ np.array(nodes.parents, np.int64))).all():  # Far quicker than a set.
        return
    first: dict[tuple[int, str], str] = {}
    for parent, name in zip(nodes.parents, nodes.names, strict=True):
        if (other := first.setdefault((parent, name.casefold()), name)) != name:
            message = (
                f"{quoted(other)} and {quoted(name)} differ only in letter case, but are taken as two nodes"
            )
            warnings.warn(message, stacklevel=4)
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
    node = min(parent_of, key=ids.__getitem__)
    trail: dict[int, int] = {}
    while node not in trail:
        trail[node] = len(trail)
        node = parent_of[node]
    loop = [quoted(ids[member]) for member in [node, *reversed(list(trail)[trail[node] :])]]
    shown = loop if len(loop) <= 12 else [*loop[:8], "...", *loop[-3:]]
    return f"the parents form a cycle: {' > '.join(shown)}"


def _is_outline(codes: set[str], doubtful: tuple[str, str]) -> bool:
    numbered = re.compile(r"[1-9][0-9]*(\.[1-9][0-9]*)*")
    if not all(map(numbered.fullmatch, codes)) or not any("." in code for code in codes):
        return False
    lasts = Counter(
        code.removesuffix(end) for code in codes for end in ("9", "10") if code.rpartition(".")[2] == end
    )
    if 2 in lasts.values():  # Some count runs from 9 to 10.
        return True
    raise ValueError(
        f"{doubtful[0]} may lie under {doubtful[1]}, or be a number in an outline; "
        "say which with the format 'codes' or 'outline'"
    )
