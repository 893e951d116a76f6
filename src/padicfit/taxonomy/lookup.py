"""From a label to its node, and from a node to a label that means it alone."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from padicfit.arithmetic.exact import quoted
from padicfit.taxonomy.labels import SPACED, TIGHT, Key, Label, escape, join, split
from padicfit.trees.forest import NO_NODE

FORMS = ("tuple", "text", "id", "name")
_SEVERAL = -2


class Place(NamedTuple):
    """Where a label leads: its deepest known node, and the names past it that the taxonomy lacks."""

    node: int
    unknown: Sequence[str]
    form: str


class Lookup:
    """The indexes of a taxonomy, each built when it is first needed."""

    def __init__(
        self, parents: list[int], names: list[str], ids: list[str] | None, prefixes: str | None
    ) -> None:
        self.parents, self.names, self.ids, self.prefixes = parents, names, ids, prefixes
        self._stems: dict[Key, int] = {}
        self._texts: dict[tuple[int, str], str] = {}

    @cached_property
    def _by_id(self) -> dict[str, int]:
        return {id: node for node, id in enumerate(self.ids or ()) if id}

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return _index(self.names)

    @cached_property
    def _by_parent(self) -> dict[tuple[int, str], int]:
        return _index(list(zip(self.parents, self.names, strict=True)))

    @cached_property
    def _by_parent_in_any_case(self) -> dict[tuple[int, str], int]:
        return _index(list(zip(self.parents, map(str.casefold, self.names), strict=True)))

    @cached_property
    def _roots(self) -> dict[str, int]:
        roots = [node for node, parent in enumerate(self.parents) if parent == NO_NODE]
        index = _index([self.names[root] for root in roots])
        return {name: place if place == _SEVERAL else roots[place] for name, place in index.items()}

    def lineage(self, node: int) -> list[int]:
        """Return the nodes from a root down to this one."""
        nodes = []
        while node != NO_NODE:
            nodes.append(node)
            node = self.parents[node]
        return nodes[::-1]

    def find(self, key: Key, bare_names: bool = True) -> Place:
        """Follow a label as far as it goes. Text is tried as an id, a path from a root, then a bare name."""
        if isinstance(key, tuple):
            return Place(*self._descend(key), "tuple")
        if key in self._by_id:
            return Place(self._by_id[key], (), "id")
        if ">" not in key:
            if (root := self._roots.get(key, _SEVERAL)) != _SEVERAL:
                return Place(root, (), "text")
            path = Place(NO_NODE, (key,), "text")
        else:
            path = self._by_text(key)
        if bare_names and path.unknown and key in self._by_name:
            if self._by_name[key] == _SEVERAL:
                raise self._ambiguous(key, lambda node: True)
            return Place(self._by_name[key], (), "name")
        if ">" not in key and (other := self._child(NO_NODE, key)) is not None and other != _SEVERAL:
            return Place(other, (), "text")
        if self.prefixes and path.node == NO_NODE:
            cuts = [k for k in range(len(key) - 1, 0, -1) if self.prefixes == "codes" or key[k] == "."]
            return Place(
                next((self._by_id[key[:k]] for k in cuts if key[:k] in self._by_id), NO_NODE), (key,), "id"
            )
        return path

    def exactly(self, key: Key) -> int:
        """Return the node of a label, or say how far the label leads."""
        place = self.find(key)
        if place.unknown:
            raise self.refusal(key, place)
        return place.node

    def refusal(self, key: Key, place: Place) -> ValueError:
        """Explain why a label is no node."""
        name = place.unknown[0]
        message = f"{quoted(key if isinstance(key, str) else join(key), 120)} is not in the taxonomy"
        if place.node != NO_NODE:
            message += f": {quoted(self.names[place.node])} has no child {quoted(name)}"
        folded = name.casefold()
        alike = [other for other in self._by_name if other != name and other.casefold() == folded]
        return ValueError(message + (f"; it does have {quoted(alike[0])}" if alike else ""))

    def label(self, node: int, form: str, separator: str = SPACED) -> Label:
        """Write a node in a form, or in the first other form that leads back to it."""
        if form not in FORMS:
            raise ValueError(f"form must be one of {FORMS}, got {form!r}")
        id, name = self.ids[node] if self.ids else "", self.names[node]
        if form == "id" and id:
            return id
        if form == "name" and self._by_name[name] == node and self._leads_to(name, node):
            return name
        if id and (form == "name" or (self._has_twins and not self._leads_to(self.path(node), node))):
            return id
        if form != "tuple" and self._by_id.get(text := self.text(node, separator), node) == node:
            return text
        return self.path(node)

    def path(self, node: int) -> tuple[str, ...]:
        """Return the names from a root down to a node."""
        return tuple(map(self.names.__getitem__, self.lineage(node)))

    def text(self, node: int, separator: str = SPACED) -> str:
        """Write a node's path. Its parent's is kept for its siblings."""
        parent, name = self.parents[node], escape(self.names[node], separator)
        if parent == NO_NODE:
            return name
        if (stem := self._texts.get((parent, separator))) is None:
            stem = self._texts[parent, separator] = join(self.path(parent), separator)
        return stem + separator + name

    @cached_property
    def _has_twins(self) -> bool:
        return len(self._by_parent) < len(self.names)

    def _leads_to(self, key: Key, node: int) -> bool:
        try:
            place = self.find(key)
        except ValueError:
            return False
        return place.node == node and not place.unknown

    def _by_text(self, text: str) -> Place:
        stem, _, last = text.rpartition(SPACED)
        plain = stem and ">" not in last and last == last.strip()
        if plain and (parent := self._stems.get(stem)) is not None:
            node = self._child(parent, last)
            if node != _SEVERAL:
                return Place(parent, (last,), "text") if node is None else Place(node, (), "text")
        node, unknown = self._descend(split(text))
        if plain and len(unknown) < 2:
            self._stems[stem] = (
                node if unknown else self.parents[node]
            )  # Siblings need no walk from the root.
        elif unknown and ">" in unknown[0]:
            tight = self._descend(split(text, TIGHT))
            if len(self.lineage(tight[0])) > len(self.lineage(node)):
                node, unknown = tight
        return Place(node, unknown, "text")

    def _child(self, parent: int, name: str) -> int | None:
        """Find a child as it is spelt, or else in another letter case if only one matches."""
        if (child := self._by_parent.get((parent, name))) is not None:
            return child
        child = self._by_parent_in_any_case.get((parent, name.casefold()))
        return None if child == _SEVERAL else child

    def _descend(self, names: Sequence[str]) -> tuple[int, Sequence[str]]:
        node = NO_NODE
        for depth, name in enumerate(names):
            child = self._child(node, name)
            if child is None:
                return node, names[depth:]
            if child == _SEVERAL:
                raise self._ambiguous(name, lambda twin, parent=node: self.parents[twin] == parent)  # type: ignore[misc]
            node = child
        return node, ()

    def _ambiguous(self, name: str, wanted: Callable[[int], bool]) -> ValueError:
        nodes = [node for node, other in enumerate(self.names) if other == name and wanted(node)]
        shown = [
            quoted(self.text(node), 120)
            + (f" (id {quoted(self.ids[node])})" if self.ids and self.ids[node] else "")
            for node in nodes[:10]
        ]
        more = f" and {len(nodes) - 10:,} more" if len(nodes) > 10 else ""
        advice = "its id" if self.ids else "its whole path"
        return ValueError(
            f"{len(nodes):,} nodes are named {quoted(name)}: {', '.join(shown)}{more}; give {advice}"
        )


def _index(keys: list) -> dict:
    """Map each key to its place, or to ``_SEVERAL``."""
    index = dict(zip(keys, range(len(keys)), strict=True))
    if len(index) < len(keys):
        for place, key in enumerate(keys):
            if index[key] != place:
                index[key] = _SEVERAL
    return index
