"""The tree of a list that comes as a table, with all that the table says of each node."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from padicfit.io.table import Table
from padicfit.taxonomy import build
from padicfit.taxonomy.build import Nodes
from padicfit.taxonomy.code_tree import nodes_of_codes
from padicfit.taxonomy.columns import separator_for
from padicfit.taxonomy.descriptions import DEFINITIONS, EXCLUSION, SYNONYMS, TITLE, described
from padicfit.taxonomy.labels import Key, clean, distinct_keys, rank_paths
from padicfit.taxonomy.lookup import Lookup, Place
from padicfit.taxonomy.prefixes import are_bands, code_and_title, without_decimal_zeros
from padicfit.taxonomy.roles import UNUSED, Layout, list_reading

_NO_PARENT = ("NULL", "null", "\\N", "-1", "NA", "#", "-")  # As exports mark a root, unless it is an id.
_STEP = re.compile(r"[A-Z]{0,3}\d[\w.-]*|[A-Z]{1,2}|[IVX]+")


def table_nodes(table: Table, layout: Layout, format: str | None) -> Nodes:
    """Make the tree of a table, and give its nodes their synonyms and definitions."""
    ids, names = without_decimal_zeros(_cells(table, layout.id)), _cells(table, layout.name)
    names = [
        _without_code(name, id) if name.startswith(id) else name for name, id in zip(names, ids, strict=True)
    ]
    labels: Sequence[Key] = names if layout.id is None else ids
    roles = list(layout.roles)
    if layout.parent is not None:
        nodes = _nodes_with_parents(table, layout, ids, names)
    elif layout.ranks:
        keys, position = distinct_keys(rank_paths(zip(*map(table.text, layout.ranks), strict=True)), "")
        labels = [keys[k] for k in position.tolist()]
        nodes = build.nodes_of_listed_paths(labels, ids)
    elif layout.groups:
        # Each row lists its ancestors and then itself.
        codes = zip(*(_cells(table, j) for j in layout.groups), ids, strict=True)
        titles = zip(*(_cells(table, j + 1) for j in layout.groups), names, strict=True)
        nodes = listed_nodes(list(chain(*codes)), list(chain(*titles)), format, are_titles=True)
    else:
        nodes = listed_nodes(ids, names, format, layout.name is not None and roles[layout.name] == TITLE)

    if layout.name is not None and nodes.form == "id":
        roles[layout.name] = TITLE
    texts = [j for j, role in enumerate(roles) if role in (TITLE, SYNONYMS, DEFINITIONS)]
    if layout.name in texts and len(table.labels(layout.id or 0)[0]) == len(table):
        texts.remove(layout.name)  # No code has a second row.
    if texts:
        nodes = described(nodes, _texts_by_node(table, Lookup(nodes), labels, names, texts, roles))
    shown = [SYNONYMS if role == TITLE and j != layout.name else role for j, role in enumerate(roles)]
    return nodes._replace(
        columns_used=[(table.names[j] or f"c{j + 1}", role) for j, role in enumerate(shown)]
    )


def _nodes_with_parents(table: Table, layout: Layout, ids: list[str], names: list[str]) -> Nodes:
    parents = _parent_ids(ids, _cells(table, layout.parent))
    titles = build.first_names(zip(ids, names, strict=True))
    # In a table of edges, a root is named only on the parents' side.
    name = "" if layout.name is None else table.names[layout.name]
    if (twin := re.sub("(?i)child", "parent", name)) != name and table.has(twin):
        titles = build.first_names(zip(parents, _cells(table, twin), strict=True)) | titles
    nodes = build.nodes_of_edges(zip(ids, parents, strict=True), titles)
    if "://" in ids[0] and table.has("code"):
        return build.with_ids(nodes, dict(zip(ids, _cells(table, "code"), strict=True)))
    return build.with_scheme(nodes)


def stepped_nodes(table: Table) -> Nodes | None:
    """Read a list in which each level has its own column of codes, and each row a code and a title."""
    if len(table.names) < 4 or not all(table.blanks(j).any() for j in range(3)):
        return None
    trail: dict[int, str] = {}  # The last code of each level.
    edges, titles = [], {}
    rows = zip(*(_cells(table, j) for j in range(len(table.names))), strict=True)
    for row in [table.names, *rows] if _STEP.fullmatch(table.names[0]) else rows:  # It may have no header.
        filled = [(level, cell) for level, cell in enumerate(row) if cell]
        if len(filled) < 2:  # It is a note.
            continue
        (level, code), (_, titles[code]), *_ = filled
        if not _STEP.fullmatch(code) or _STEP.fullmatch(titles[code]):
            return None
        trail = {above: other for above, other in trail.items() if above < level}
        edges.append((code, trail[max(trail)] if trail else ""))
        trail[level] = code
    return build.with_scheme(build.nodes_of_edges(edges, titles)) if any(up for _, up in edges) else None


def listed_nodes(ids: list[str], names: list[str], format: str | None, are_titles: bool = False) -> Nodes:
    """Make the tree of a list with no parents: from its paths, unless the names ``are_titles`` of codes."""
    labels = names if any(names) else ids
    reading = format or ("names" if are_titles else list_reading(ids, labels))
    if not format and are_bands(ids if any(ids) else names):
        return build.nodes_of_listed_paths(labels, ids if labels is names else names, "")
    if reading in ("codes", "outline") or (reading == "names" and not format and any(ids)):
        if not (any(ids) and any(names)):  # One column, as in "311 Food".
            ids, names = map(list, zip(*map(code_and_title, labels), strict=True))
        ids = without_decimal_zeros(ids)
        outline = {"outline": True, "codes": False}.get(format or "")
        titles = build.first_names(zip(ids, names, strict=True))
        # A row with no letter or digit, or with a footnote in place of a code and a title, is no node.
        codes = [id for id in ids if id.strip("*-") and (id in titles or not titles or id.count(" ") < 3)]
        return nodes_of_codes(codes, titles, outline)[0]
    return build.nodes_of_listed_paths(
        labels, ids if labels is names else names, separator_for(labels, format)
    )


def _texts_by_node(
    table: Table, lookup: Lookup, labels: Sequence[Key], names: list[str], texts: list[int], roles: list[str]
) -> Iterator[tuple[int, str, str]]:
    """Yield each text in some columns, with its node and its column's role."""
    places: list[Place] = []
    for label, name in zip(labels, names, strict=True):
        continues = places and not (label or name)
        places.append(places[-1] if continues else lookup.find(label))
    # A column may say what kind of text its row has.
    kinds = [table.text(j) for j, role in enumerate(roles) if role == UNUSED and len(table.labels(j)[0]) < 20]
    is_excluded = [any(map(EXCLUSION.match, row)) for row in zip([""] * len(table), *kinds, strict=True)]
    is_one_row_each = len(set(labels)) == len(labels)
    for j in texts:
        cells = _cells(table, j)
        if roles[j] == SYNONYMS and is_one_row_each and not re.search(r"[\n|;]", "".join(cells)):
            cells = [cell if cell.endswith(".") else re.sub(r",(?![^()]*\))", "|", cell) for cell in cells]
        for label, place, cell, excluded in zip(labels, places, cells, is_excluded, strict=True):
            if cell and not (excluded or place.unknown):
                yield place.node, roles[j], _without_code(cell, str(label))


def _cells(table: Table, column: str | int | None) -> list[str]:
    cells = [""] * len(table) if column is None else table.text(column)
    return cells if "".join(cells).isascii() else list(map(clean, cells))  # A table's cells are trimmed.


def _without_code(title: str, code: str) -> str:
    """Take a node's own code from the start of its title, as in ``01 - Live animals``."""
    if code and title.startswith(code) and (mark := re.match(r" ?[-–:] +(?=\S)", title[len(code) :])):
        return title[len(code) + mark.end() :]
    return title


def _parent_ids(ids: list[str], parents: list[str]) -> list[str]:
    known = set(ids)
    strangers = set(parents) - known
    # A column of integers with gaps is often saved as floats.
    meant = {text: text[:-2] for text in strangers if text.endswith(".0") and text[:-2] in known}
    meant |= dict.fromkeys(strangers.intersection(_NO_PARENT), "")
    return [meant.get(text, text) for text in parents] if meant else parents
