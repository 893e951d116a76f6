"""A tree's nodes by their places, with the codes and the labels that lead to them.

The path d_1, d_2, ... from a root has the code ``d_1 + d_2 p + d_3 p**2 + ...``. Children count from 1, so a
digit of 0 says that the path has ended. Two codes then agree in exactly as many low digits as their paths
have nodes in common.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, count
from typing import ClassVar, NamedTuple, Self

import numpy as np

from padicfit.arithmetic.arrays import Array, narrowed, objects
from padicfit.arithmetic.exact import Exact, check_prime, prime_above, quoted
from padicfit.arithmetic.valuation import residue
from padicfit.io.serialiser import State
from padicfit.limits import MAX_DEPTH, check_limit
from padicfit.taxonomy.build import Nodes
from padicfit.taxonomy.labels import MARKS, SPACED, TIGHT, Cell, Key, join, parent_and_name, split
from padicfit.taxonomy.prefixes import CodeIndex, Scheme
from padicfit.trees import forest
from padicfit.trees.forest import NO_NODE
from padicfit.trees.trie import SharedDigits

FORMS = ("tuple", "text", "id", "name")
_SEVERAL = -2  # In an index, for a key that several nodes have.


class Place(NamedTuple):
    """Where a label leads: its deepest known node, and the names past it that the taxonomy lacks."""

    node: int
    unknown: Sequence[str]
    form: str


class Codebook:
    """A taxonomy by the places of its nodes in depth-first order, which is also the order of their digits.

    Each index is built when it is first needed.
    """

    kind: ClassVar[str] = "taxonomy"

    def __init__(self, nodes: Nodes, p: int | None = None) -> None:
        self.nodes, self.parents = nodes, np.asarray(nodes.parents, np.int64)
        self.names, self.ids, self.form, self.scheme = nodes.names, nodes.ids, nodes.form, nodes.scheme
        self.depths = forest.depths_of(self.parents)
        self.height = int(self.depths.max())
        check_limit("the depth of the taxonomy", self.height, MAX_DEPTH)
        self.implied = np.zeros(len(self), bool)
        self.implied[np.asarray(nodes.implied, np.int64)] = True
        self._spellings = dict(nodes.spellings)
        self._stem_nodes: dict[Key, int] = {}  # Siblings share the walk along their parent's path.

        self._families = np.argsort(self.parents, kind="stable")
        parents = self.parents[self._families]
        self._starts = np.searchsorted(parents, np.arange(-1, len(self) + 1))
        self.digits = np.empty(len(self), np.int64)
        self.digits[self._families] = np.arange(1, len(self) + 1) - self._starts[parents + 1]
        if nodes.digits is not None:
            self.digits[:] = nodes.digits
            steps = np.diff(self.digits[self._families])[np.diff(parents) == 0]
            if self.digits.min() < 1 or (steps < 1).any():
                raise ValueError("the digits of siblings must rise, from 1 or more")
        most, parent = int(self.digits.max()), self.parents[self.digits.argmax()]
        self.p = prime_above(most) if p is None else check_prime(p)
        if self.p <= most:
            cause = f"{quoted(self.names[parent])} has {most} children"
            if parent == NO_NODE:
                cause = f"there are {most} roots"
            raise ValueError(f"p={p} is too small: {cause}, and 0 ends a path; try p={prime_above(most)}")

    def __len__(self) -> int:
        return len(self.names)

    def __reduce__(self) -> tuple[type, tuple[Nodes, int]]:
        return type(self), (self.nodes, self.p)  # A pickle needs no index.

    def with_prime(self, p: int | None) -> Self:
        """Return the same tree with codes in another prime."""
        return self if p is None or p == self.p else type(self)(self.nodes, p)

    def with_roots(self, names: Sequence[str]) -> Self:
        """Return the tree with further roots at its end. Every node keeps its place; p grows if it must."""
        last = int(self.digits[self.child_nodes(NO_NODE)[-1]])
        nodes = self.nodes._replace(
            parents=np.append(self.parents, [NO_NODE] * len(names)),
            names=[*self.names, *names],
            ids=self.ids and [*self.ids, *names],
            digits=self.nodes.digits and [*self.nodes.digits, *range(last + 1, last + 1 + len(names))],
        )
        return type(self)(nodes, max(self.p, prime_above(last + len(names))))

    def state(self) -> State:
        """Return the nodes depth first, children in the order of their digits, which fixes every code."""
        state = {"p": str(self.p), "depths": self.depths.tolist()} | self.nodes._asdict()
        del state["parents"]
        return state | {"implied": np.flatnonzero(self.implied).tolist()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Take back what ``state`` returned, or what a file of an earlier version holds."""
        fields = {name: state[name] for name in Nodes._fields if name in state}
        scheme = state.get("scheme") or (state.get("prefixes") and [state["prefixes"]])
        fields["scheme"] = Scheme.restored(*scheme) if scheme else None
        nodes = Nodes(forest.parents_of_depths(state["depths"]), **fields)
        ids, places = nodes.names if nodes.ids is None else nodes.ids, range(len(nodes.parents))
        pairs = [*nodes.spellings, *nodes.aliases, *nodes.synonyms, *nodes.definitions]
        texts = [nodes.separator, *(text for _, text in pairs), *chain(*dict(nodes.columns_used).items())]
        if set(map(type, chain(nodes.names, ids, texts))) != {str} or nodes.form not in FORMS:
            raise ValueError("its taxonomy writes labels in an unknown form")
        are_placed = all(type(node) is int and node in places for node, _ in pairs)
        if not (are_placed and len(nodes.names) == len(ids) == len(places)):
            raise ValueError("its taxonomy has a label that belongs to no node, or a node with no label")
        return cls(nodes, int(state["p"]))

    # The shape of the tree.

    def lineage(self, node: int) -> list[int]:
        """Return the nodes from a root down to this one."""
        nodes, parents = [], self.parents.data
        while node != NO_NODE:
            nodes.append(node)
            node = parents[node]
        return nodes[::-1]

    def child_nodes(self, node: int) -> Array:
        """Return the children of a node, or the roots for ``NO_NODE``."""
        return self._families[self._starts[node + 1] : self._starts[node + 2]]

    @cached_property
    def ends(self) -> Array:
        """The nodes at or under a node are ``node:ends[node]``. The spare last cell serves ``NO_NODE``."""
        return np.append(np.arange(len(self)) + forest.subtree_sizes(self.parents, self.depths), len(self))

    def within(self, nodes: Array | int, tops: Array | int) -> Array:
        """Tell whether each node is at or under another. Everything is under ``NO_NODE``."""
        return (nodes >= tops) & (nodes < self.ends[tops])

    def holding(self, nodes: Array) -> Array:
        """Mask the nodes that have any of these sorted nodes at or under them."""
        return np.searchsorted(nodes, self.ends[:-1]) > np.searchsorted(nodes, np.arange(len(self)))

    def shared_depths(self, a: Array, b: Array) -> Array:
        """Return how many nodes each pair of paths has in common. ``NO_NODE`` shares none."""
        low, high = np.minimum(a, b), np.maximum(a, b)
        shared = np.minimum(self._shared.between(np.maximum(low, 0), np.maximum(high, 0)), self.depths[low])
        return np.where(low == NO_NODE, 0, shared)

    @cached_property
    def _shared(self) -> SharedDigits:
        return SharedDigits(self.depths[1:] - 1)

    def ancestors(self, nodes: Array, depths: Array) -> Array:
        """Return the ancestor of each node at a depth no greater than its own; at depth 0, ``NO_NODE``."""
        found = self._by_level[np.searchsorted(self._by_level, depths * len(self) + nodes, "right") - 1]
        return np.where(depths > 0, found % len(self), NO_NODE)

    @cached_property
    def _by_level(self) -> Array:
        return np.sort(self.depths * len(self) + np.arange(len(self)))

    # P-adic codes.

    @cached_property
    def codes(self) -> Array:
        """The code of every node, as an exact array."""
        codes = np.zeros(len(self) + 1, np.int64 if self.p**self.height < 2**63 else object)
        for depth, level in enumerate(forest.by_depth(self.depths)):
            codes[level] = codes[self.parents[level]] + self.digits[level].astype(codes.dtype) * self.p**depth
        return narrowed(codes[:-1])

    def nearest_node(self, number: Exact) -> int:
        """Return the deepest node on the path that a number's digits spell."""
        node = self._by_code.get(number, NO_NODE)
        if node == NO_NODE and number.denominator % self.p:
            digits = residue(number, self.p**self.height)
            for depth in range(1, self.height + 1):
                if (code := digits % self.p**depth) not in self._by_code:
                    break
                node = self._by_code[code]
        return node

    def nodes_of_codes(self, numbers: Array) -> Array:
        """Return the deepest valid ancestor of each number."""
        return np.fromiter(map(self.nearest_node, numbers.tolist()), np.int64, len(numbers))

    @cached_property
    def _by_code(self) -> dict[Exact, int]:
        return dict(zip(self.codes.tolist(), count()))

    # What a list says of its nodes.

    @cached_property
    def titles(self) -> list[str]:
        """The name of every node, or the empty text where it has only an id."""
        ids = self.ids or [""] * len(self)
        return ["" if name == id else name for name, id in zip(self.names, ids, strict=True)]

    @property
    def columns_note(self) -> str:
        """Say in one sentence which columns of the list were used, and if it has no titles."""
        roles: dict[str, list[str]] = {}
        for column, role in sorted(self.nodes.columns_used, key=lambda pair: "not" in pair[1]):
            roles.setdefault(role, []).append(quoted(column))
        parts = [f"{role}: {', '.join(columns)}" for role, columns in roles.items()]
        if self.form == "id" and not any(self.titles):
            parts.append("it has no titles")
        return "; ".join(parts)

    # From a node to a label that means it alone.

    def label(self, node: int, form: str, separator: str | None = None) -> Key:
        """Write a node in a form, or in the first other form that leads back to it."""
        if node in self._spellings and form == self.form and separator in (None, self.nodes.separator):
            return self._spellings[node]
        id, name = self.ids[node] if self.ids else "", self.names[node]
        if form == "name" and self._by_name[name] == node and self._leads_to(name, node):
            return name
        if id and form in ("id", "name"):
            return id
        if id and len(self._by_parent) < len(self) and not self._leads_to(self.path(node), node):
            return id  # Its path passes through siblings of one name.
        if form != "tuple" and self.by_id.get(text := self.text(node, separator), node) == node:
            return text
        return self.path(node)

    def path(self, node: int) -> tuple[str, ...]:
        """Return the names from a root down to a node."""
        return tuple(map(self.names.__getitem__, self.lineage(node)))

    def text(self, node: int, separator: str | None = None) -> str:
        """Write a node's path, by default with the source's separator."""
        return join(self.path(node), self.nodes.separator if separator is None else separator)

    def caption(self, node: int) -> str:
        """Write a node for a reader: its label, and after an id its title."""
        label = str(self.label(node, "text" if self.form == "tuple" else self.form))
        lacks_title = self.form == "id" and self.names[node] not in label
        return f"{label}: {self.names[node]}" if lacks_title else label

    def _leads_to(self, key: Key, node: int) -> bool:
        try:
            place = self.find(key)
        except ValueError:
            return False
        return place.node == node and not place.unknown

    # From a label to its node.

    def find(self, key: Key, bare_names: bool = True) -> Place:
        """Follow a label as far as it goes. Text is tried as an id, a path, a bare name, then a code."""
        if isinstance(key, tuple):
            return self._descend(key)._replace(form="tuple")
        if key in self.by_id:
            return Place(self.by_id[key], (), "id")
        if ">" not in key and self._roots.get(key, _SEVERAL) != _SEVERAL:
            return Place(self._roots[key], (), "text")
        path = self._follow(key) if ">" in key else None
        if bare_names and (path is None or path.unknown) and key in self._by_name:
            if self._by_name[key] == _SEVERAL:
                raise self._ambiguous(key, range(len(self)))
            return Place(self._by_name[key], (), "name")
        path = path or self._follow(key)
        if self._by_prefix and path.node == NO_NODE:
            node, is_known = self._by_prefix.find(key)
            return Place(node, () if is_known else (key,), "id")
        return path

    def node_of(self, key: Key) -> int:
        """Return the node of a label, or say how far the label leads."""
        node, unknown, _ = self.find(key)
        if unknown:
            raise ValueError(self.refusal(key))
        return node

    def refusal(self, key: Key) -> str:
        """Explain why a label is no node."""
        node, (name, *_), _ = self.find(key)
        message = f"{quoted(key if isinstance(key, str) else join(key), 120)} is not in the taxonomy"
        if node != NO_NODE:
            message += f": {quoted(self.names[node])} has no child {quoted(name)}"
        alike = [other for other in self._by_name if other != name and other.casefold() == name.casefold()]
        if "0" + name in self.by_id:
            alike.append("0" + name)
        return f"{message}; it does have {quoted(alike[0])}" if alike else message

    def _follow(self, text: str) -> Place:
        """Follow a path at the source's separator, or at another that leads further and past a root."""
        own = self.nodes.separator
        stem, name = parent_and_name(text, own)
        if stem in self._stem_nodes:
            return self._descend([name], self._stem_nodes[stem])
        place = self._descend(split(text, own))
        if stem and len(place.unknown) < 2:
            self._stem_nodes[stem] = place.node if place.unknown else self.parents.item(place.node)
        elif place.unknown and own:
            for mark in filter(place.unknown[0].__contains__, (TIGHT, *MARKS)):
                for other in (self._descend(split(text, cut)) for cut in (f" {mark} ", mark)):
                    if len(self.lineage(other.node)) > max(len(self.lineage(place.node)), mark != TIGHT):
                        place = other
        return place

    def _descend(self, names: Sequence[str], node: int = NO_NODE) -> Place:
        """Follow names as they are spelt, or else in another letter case if only one matches."""
        for depth, name in enumerate(names):
            child = self._by_parent.get((node, name))
            if child == _SEVERAL:
                raise self._ambiguous(name, self.child_nodes(node).tolist())
            if child is None:
                child = self._by_parent_in_any_case.get((node, name.casefold()), _SEVERAL)
            if child == _SEVERAL:
                return Place(node, names[depth:], "text")
            node = child
        return Place(node, (), "text")

    def _ambiguous(self, name: str, among: Iterable[int]) -> ValueError:
        nodes = [node for node in among if self.names[node] == name]
        shown = []
        for node in nodes[:10]:
            id = f" (id {quoted(self.ids[node])})" if self.ids and self.ids[node] else ""
            shown.append(quoted(self.text(node, SPACED), 120) + id)
        advice = "its id" if self.ids else "its whole path"
        return ValueError(
            f"{len(nodes):,} nodes are named {quoted(name)}, as {', '.join(shown)}; give {advice}"
        )

    @cached_property
    def by_id(self) -> dict[str, int]:
        """The node of every id."""
        aliases = {id: node for node, id in self.nodes.aliases}
        return aliases | {id: node for node, id in enumerate(self.ids or ()) if id}

    @cached_property
    def _by_prefix(self) -> CodeIndex | None:
        return self.scheme and CodeIndex(self.scheme, self.ids or ())

    @cached_property
    def _by_name(self) -> dict[str, int]:
        nodes, names = np.arange(len(self)), objects([*self.names, None])
        if self.scheme:  # A group with one member often gives it its title, and both mean the member.
            nodes = np.setdiff1d(nodes, self.parents[names[self.parents] == names[:-1]])
        return _index(names[nodes].tolist(), nodes.tolist())

    @cached_property
    def _roots(self) -> dict[str, int]:
        roots = self.child_nodes(NO_NODE).tolist()
        return _index([self.names[root] for root in roots], roots)

    @cached_property
    def _by_parent(self) -> dict[tuple[int, str], int]:
        return _index(list(zip(self.parents.tolist(), self.names, strict=True)))

    @cached_property
    def _by_parent_in_any_case(self) -> dict[tuple[int, str], int]:
        return _index(list(zip(self.parents.tolist(), map(str.casefold, self.names), strict=True)))


def _index(keys: list[Cell], nodes: Sequence[int] = ()) -> dict[Cell, int]:
    """Map each key to its node, by default its place, or else to ``_SEVERAL``."""
    nodes = nodes or range(len(keys))
    index = dict(zip(keys, nodes, strict=True))
    if len(index) < len(keys):
        index |= {key: _SEVERAL for key, node in zip(keys, nodes, strict=True) if index[key] != node}
    return index
