"""The codes of a tree: ``code = d_1 + d_2 p + d_3 p**2 + ...`` for the path d_1, d_2, ... from a root.

Children count from 1, so a digit of 0 says that the path has ended. Two codes then agree in exactly as many
low digits as their paths have nodes in common.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain, count, groupby
from typing import ClassVar, Self

import numpy as np

from padicfit.arithmetic.arrays import Array, narrowed
from padicfit.arithmetic.exact import Exact, quoted
from padicfit.arithmetic.primes import check_prime, prime_above
from padicfit.arithmetic.valuation import residue
from padicfit.io.serialiser import State
from padicfit.limits import MAX_DEPTH, check_limit
from padicfit.taxonomy.build import NODE_TEXTS, Nodes, arranged
from padicfit.taxonomy.lookup import FORMS, Lookup, Place
from padicfit.taxonomy.prefixes import Scheme
from padicfit.trees import forest
from padicfit.trees.forest import NO_NODE
from padicfit.trees.trie import SharedDigits


class Codebook:
    """A taxonomy by the places of its nodes in depth-first order, which is also the order of their digits."""

    kind: ClassVar[str] = "taxonomy"

    def __init__(self, nodes: Nodes, p: int | None = None) -> None:
        """Take nodes that are already in depth-first order."""
        self.nodes, self.parents = nodes, np.asarray(nodes.parents, np.int64)
        self.names, self.ids, self.form = nodes.names, nodes.ids, nodes.form
        self.depths = forest.depths_of(self.parents)
        self.height = int(self.depths.max())
        check_limit("the depth of the taxonomy", self.height, MAX_DEPTH)
        self.implied = np.zeros(len(self), bool)
        self.implied[np.asarray(nodes.implied, np.int64)] = True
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

    @classmethod
    def of(cls, nodes: Nodes, p: int | None = None) -> Self:
        """Take nodes in any order."""
        if not nodes.names:
            raise ValueError("a taxonomy needs at least one node")
        return cls(arranged(nodes)[0], p)

    def __len__(self) -> int:
        return len(self.names)

    def __getstate__(self) -> State:
        return {name: value for name, value in vars(self).items() if not hasattr(type(self), name)}

    def with_prime(self, p: int | None) -> Self:
        """Return the same tree with codes in another prime."""
        return self if p is None or p == self.p else type(self)(self.nodes, p)

    def with_roots(self, names: Sequence[str]) -> Self:
        """Return the tree with further roots at its end. Every node keeps its place; p grows if it must."""
        last = int(self.digits[self.child_nodes(NO_NODE)[-1]])
        nodes = self.nodes._replace(
            parents=[*self.parents.tolist(), *[NO_NODE] * len(names)],
            names=[*self.names, *names],
            ids=self.ids and [*self.ids, *names],
            digits=self.nodes.digits and [*self.nodes.digits, *range(last + 1, last + 1 + len(names))],
        )
        return type(self)(nodes, max(self.p, prime_above(last + len(names))))

    def state(self) -> State:
        """Return the nodes depth first, children in the order of their digits, which fixes every code."""
        state = {"p": str(self.p), "depths": self.depths.tolist()} | self.nodes._asdict()
        del state["parents"]
        return state | {"implied": list(self.nodes.implied)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Take back what ``state`` returned, or what a file of an earlier version holds."""
        fields = {name: state[name] for name in Nodes._fields if name in state}
        scheme = state.get("scheme") or (state.get("prefixes") and [state["prefixes"]])
        fields["scheme"] = Scheme.restored(*scheme) if scheme else None
        nodes = Nodes(forest.parents_of_depths(state["depths"]), **fields)
        ids, places = nodes.names if nodes.ids is None else nodes.ids, range(len(nodes.parents))
        pairs = [pair for field in NODE_TEXTS for pair in getattr(nodes, field)]
        texts = [nodes.separator, *(text for _, text in pairs), *chain(*dict(nodes.columns_used).items())]
        if set(map(type, chain(nodes.names, ids, texts))) != {str} or nodes.form not in FORMS:
            raise ValueError("its taxonomy writes labels in an unknown form")
        are_placed = all(type(node) is int and node in places for node, _ in pairs)
        if not (are_placed and len(nodes.names) == len(ids) == len(places)):
            raise ValueError("its taxonomy has a label that belongs to no node, or a node with no label")
        return cls(nodes, int(state["p"]))

    @cached_property
    def lookup(self) -> Lookup:
        """The index from labels to nodes and back."""
        return Lookup(self.nodes)

    @cached_property
    def titles(self) -> list[str]:
        """The name of every node, or the empty text where it has only an id."""
        ids = self.ids or [""] * len(self)
        return ["" if name == id else name for name, id in zip(self.names, ids, strict=True)]

    @cached_property
    def synonyms(self) -> list[tuple[str, ...]]:
        """The other short names of every node: synonyms, index entries, inclusions and translations."""
        return self._by_node(self.nodes.synonyms)

    @cached_property
    def definitions(self) -> list[tuple[str, ...]]:
        """The prose that describes every node, without its exclusions."""
        return self._by_node(self.nodes.definitions)

    @property
    def columns_used(self) -> dict[str, str]:
        """The role of each column of the list, such as "title" or "not used: exclusions"."""
        return dict(self.nodes.columns_used)

    @property
    def columns_note(self) -> str:
        """Say in one sentence which columns of the list were used, and if it has no titles."""
        roles: dict[str, list[str]] = {}
        for column, role in self.nodes.columns_used:
            roles.setdefault(role, []).append(quoted(column))
        used_first = sorted(roles, key=lambda role: "not" in role)
        parts = [f"{role}: {', '.join(roles[role])}" for role in used_first]
        if self.form == "id" and not any(self.titles):
            parts.append("it has no titles")
        return "; ".join(parts)

    def _by_node(self, pairs: Sequence[tuple[int, str]]) -> list[tuple[str, ...]]:
        texts: list[tuple[str, ...]] = [()] * len(self)
        for node, group in groupby(pairs, lambda pair: pair[0]):
            texts[node] += tuple(text for _, text in group)
        return texts

    @cached_property
    def codes(self) -> Array:
        """The code of every node, as an exact array."""
        codes = np.zeros(len(self) + 1, np.int64 if self.p**self.height < 2**63 else object)
        for depth, level in enumerate(forest.by_depth(self.depths)):
            codes[level] = codes[self.parents[level]] + self.digits[level].astype(codes.dtype) * self.p**depth
        return narrowed(codes[:-1])

    @cached_property
    def ends(self) -> Array:
        """The nodes at or under a node are ``node:ends[node]``. The spare last cell serves ``NO_NODE``."""
        return np.append(np.arange(len(self)) + forest.subtree_sizes(self.parents, self.depths), len(self))

    @cached_property
    def _shared(self) -> SharedDigits:
        return SharedDigits(self.depths[1:] - 1)

    def lineage(self, node: int) -> list[int]:
        """Return the nodes from a root down to this one."""
        return self.lookup.lineage(node)

    def caption(self, node: int) -> str:
        """Write a node for a reader: its label, and after an id its title."""
        label = str(self.lookup.label(node, "text" if self.form == "tuple" else self.form))
        lacks_title = self.form == "id" and self.names[node] not in label
        return f"{label}: {self.names[node]}" if lacks_title else label

    def child_nodes(self, node: int) -> Array:
        """Return the children of a node, or the roots for ``NO_NODE``."""
        return self._families[self._starts[node + 1] : self._starts[node + 2]]

    def shared_depths(self, a: Array, b: Array) -> Array:
        """Return how many nodes each pair of paths has in common. ``NO_NODE`` shares none."""
        low, high = np.minimum(a, b), np.maximum(a, b)
        shared = np.minimum(self._shared.between(np.maximum(low, 0), np.maximum(high, 0)), self.depths[low])
        return np.where(low == NO_NODE, 0, shared)

    def ancestors(self, nodes: Array, depths: Array) -> Array:
        """Return the ancestor of each node at a depth no greater than its own; at depth 0, ``NO_NODE``."""
        found = self._by_level[np.searchsorted(self._by_level, depths * len(self) + nodes, "right") - 1]
        return np.where(depths > 0, found % len(self), NO_NODE)

    @cached_property
    def _by_level(self) -> Array:
        return np.sort(self.depths * len(self) + np.arange(len(self)))

    def within(self, nodes: Array | int, tops: Array | int) -> Array:
        """Tell whether each node is at or under another. Everything is under ``NO_NODE``."""
        return (nodes >= tops) & (nodes < self.ends[tops])

    def holding(self, nodes: Array) -> Array:
        """Mask the nodes that have any of these sorted nodes at or under them."""
        return np.searchsorted(nodes, self.ends[:-1]) > np.searchsorted(nodes, np.arange(len(self)))

    def names_after(self, start: int, place: Place) -> list[str]:
        """Return the names that follow an ancestor on the way to a place."""
        node, names = place.node, []
        while node != start:
            names.append(self.names[node])
            node = self.parents.item(node)
        return [*reversed(names), *place.unknown]

    def nodes_of_codes(self, numbers: Array) -> Array:
        """Return the deepest valid ancestor of each number."""
        return np.fromiter(map(self.nearest_node, numbers.tolist()), np.int64, len(numbers))

    def nearest_node(self, number: Exact) -> int:
        """Return the deepest valid ancestor of a number, at once if it is a code."""
        node = self._by_code.get(number)
        return self.node_of_code(number)[0] if node is None else node

    @cached_property
    def _by_code(self) -> dict[Exact, int]:
        return dict(zip(self.codes.tolist(), count()))

    def node_of_code(self, number: Exact) -> tuple[int, bool]:
        """Return the deepest node on the path that a number's digits spell, and whether it is the number."""
        if number.denominator % self.p == 0:
            return NO_NODE, False
        node, rest = NO_NODE, (reduced := residue(number, self.p**self.height))
        while (child := self._by_digit.get((node, rest % self.p))) is not None:
            node, rest = child, rest // self.p
        return node, not rest and reduced == number

    @cached_property
    def _by_digit(self) -> dict[tuple[int, int], int]:
        return dict(zip(zip(self.parents.tolist(), self.digits.tolist(), strict=True), count()))
