"""From a label to its node, and from a node to a label that means it alone."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from padicfit.arithmetic.exact import quoted
from padicfit.taxonomy.build import Nodes
from padicfit.taxonomy.labels import MARKS, SPACED, TIGHT, Key, Label, escaped, join, parent_and_name, split
from padicfit.taxonomy.prefixes import CodeIndex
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

    def __init__(self, nodes: Nodes) -> None:
        self.nodes, self.parents, self.names, self.ids = nodes, nodes.parents, nodes.names, nodes.ids
        self._spellings = dict(nodes.spellings)
        self._stems: dict[Key, int] = {}
        self._texts: dict[tuple[int, str], str] = {}

    @cached_property
    def by_id(self) -> dict[str, int]:
        """The node of every id."""
        aliases = {id: node for node, id in self.nodes.aliases}
        return aliases | {id: node for node, id in enumerate(self.ids or ()) if id}

    @cached_property
    def _by_code(self) -> CodeIndex | None:
        return self.nodes.scheme and CodeIndex(self.nodes.scheme, self.ids or ())

    @cached_property
    def _by_name(self) -> dict[str, int]:
        index = _index(self.names)
        if self.nodes.scheme:  # A group with one member often gives it its title, and both mean the member.
            namesakes: dict[str, list[int]] = {}
            for node, name in enumerate(self.names):
                if index[name] == _SEVERAL:
                    namesakes.setdefault(name, []).append(node)
            for name, nodes in namesakes.items():
                if all(self.parents[child] == parent for parent, child in pairwise(nodes)):
                    index[name] = nodes[-1]
        return index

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
        return {name: roots[place] for name, place in index.items() if place != _SEVERAL}

    def lineage(self, node: int) -> list[int]:
        """Return the nodes from a root down to this one."""
        nodes = []
        while node != NO_NODE:
            nodes.append(node)
            node = self.parents[node]
        return nodes[::-1]

    def find(self, key: Key, bare_names: bool = True) -> Place:
        """Follow a label as far as it goes. Text is tried as an id, a path, a bare name, then a code."""
        if isinstance(key, tuple):
            return self._descend(key)._replace(form="tuple")
        if key in self.by_id:
            return Place(self.by_id[key], (), "id")
        if ">" not in key and key in self._roots:
            return Place(self._roots[key], (), "text")
        path = self._by_text(key) if ">" in key else None
        if bare_names and (path is None or path.unknown) and key in self._by_name:
            if self._by_name[key] == _SEVERAL:
                raise self._ambiguous(key, range(len(self.names)))
            return Place(self._by_name[key], (), "name")
        path = path or self._by_text(key)
        if self._by_code and path.node == NO_NODE:
            node, known = self._by_code.find(key)
            return Place(node, () if known else (key,), "id")
        return path

    def exactly(self, key: Key) -> int:
        """Return the node of a label, or say how far the label leads."""
        if (place := self.find(key)).unknown:
            raise self.refusal(key)
        return place.node

    def refusal(self, key: Key) -> ValueError:
        """Explain why a label is no node."""
        node, (name, *_), _ = self.find(key)
        message = f"{quoted(key if isinstance(key, str) else join(key), 120)} is not in the taxonomy"
        if node != NO_NODE:
            message += f": {quoted(self.names[node])} has no child {quoted(name)}"
        folded = name.casefold()
        alike = [other for other in self._by_name if other != name and other.casefold() == folded]
        if "0" + name in self.by_id:
            alike.append("0" + name)
        return ValueError(message + (f"; it does have {quoted(alike[0])}" if alike else ""))

    def label(self, node: int, form: str, separator: str | None = None) -> Label:
        """Write a node in a form, or in the first other form that leads back to it."""
        if form not in FORMS:
            raise ValueError(f"form must be one of {FORMS}, got {form!r}")
        if node in self._spellings and form == self.nodes.form and separator in (None, self.nodes.separator):
            return self._spellings[node]
        id, name = self.ids[node] if self.ids else "", self.names[node]
        if form == "id" and id:
            return id
        if form == "name" and self._by_name[name] == node and self._leads_to(name, node):
            return name
        if id and (form == "name" or (self._has_twins and not self._leads_to(self.path(node), node))):
            return id
        if form != "tuple" and self.by_id.get(text := self.text(node, separator), node) == node:
            return text
        return self.path(node)

    def path(self, node: int) -> tuple[str, ...]:
        """Return the names from a root down to a node."""
        return tuple(map(self.names.__getitem__, self.lineage(node)))

    def text(self, node: int, separator: str | None = None) -> str:
        """Write a node's path, by default with the source's separator."""
        separator = self.nodes.separator if separator is None else separator
        parent, name = self.parents[node], escaped(self.names[node], separator)
        if parent == NO_NODE:
            return name
        if (stem := self._texts.get((parent, separator))) is None:  # It is kept for the siblings.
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
        """Follow a path at the source's separator, or at another that leads further and past a root."""
        own = self.nodes.separator
        stem, name = parent_and_name(text, own)
        if stem in self._stems:  # Siblings need no walk from the root.
            return self._descend([name], self._stems[stem])
        place = self._descend(split(text, own))
        if stem and len(place.unknown) < 2:
            self._stems[stem] = place.node if place.unknown else self.parents[place.node]
        elif place.unknown and own:
            for mark in filter(place.unknown[0].__contains__, (TIGHT, *MARKS)):
                for other in (self._descend(split(text, cut)) for cut in (f" {mark} ", mark)):
                    if len(self.lineage(other.node)) > max(len(self.lineage(place.node)), mark != TIGHT):
                        place = other
        return place

    def _descend(self, names: Sequence[str], node: int = NO_NODE) -> Place:
        """Follow names as they are spelt, or else as ids, or in another letter case if only one matches."""
        for depth, name in enumerate(names):
            child = self._by_parent.get((node, name))
            if child == _SEVERAL:
                raise self._ambiguous(name, (k for k, parent in enumerate(self.parents) if parent == node))
            if child is None:
                child = self.by_id.get(name)
                if child is None or self.parents[child] != node:
                    child = self._by_parent_in_any_case.get((node, name.casefold()), _SEVERAL)
            if child == _SEVERAL:
                return Place(node, names[depth:], "text")
            node = child
        return Place(node, (), "text")

    def _ambiguous(self, name: str, among: Iterable[int]) -> ValueError:
        nodes = [node for node in among if self.names[node] == name]
        shown = [
            quoted(self.text(node, SPACED), 120)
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
