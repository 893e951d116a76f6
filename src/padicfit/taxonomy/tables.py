"""The tree of a list that comes as a table, with all that the table says of each node."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from padicfit.io.table import Table
from padicfit.taxonomy import build
from padicfit.taxonomy.build import Nodes
from padicfit.taxonomy.code_tree import nodes_of_codes
from padicfit.taxonomy.columns import separator_for
from padicfit.taxonomy.descriptions import DEFINITIONS, EXCLUSION, SYNONYMS, TITLE, described
from padicfit.taxonomy.labels import Key, clean, distinct_keys, rank_paths
from padicfit.taxonomy.lookup import Lookup
from padicfit.taxonomy.prefixes import are_bands, code_and_title, without_decimal_zeros
from padicfit.taxonomy.roles import LEVEL_CODE, UNUSED, Layout, list_reading

_AFTER_CODE = re.compile(r" ?[-–:] +(?=\S)")
_NO_PARENT = ("NULL", "null", "\\N", "-1", "NA", "#", "-")  # As exports mark a root, unless it is an id.


def table_nodes(table: Table, layout: Layout, format: str | None) -> Nodes:
    """Make the tree of a table, and give its nodes their synonyms and definitions."""
    ids, roles = without_decimal_zeros(_cells(table, layout.id)), list(layout.roles)
    names = list(map(_without_code, _cells(table, layout.name), ids))
    labels: Sequence[Key] = names if layout.id is None else ids
    if layout.parent is not None:
        nodes = _nodes_with_parents(table, layout, ids, names)
    elif layout.ranks:
        keys, position = distinct_keys(rank_paths(zip(*map(table.text, layout.ranks), strict=True)), "")
        labels = [keys[k] for k in position.tolist()]
        nodes = build.nodes_of_listed_paths(labels, ids)
    elif layout.levels:
        nodes = _nodes_of_levels(table, layout.levels)
    else:
        nodes = listed_nodes(ids, names, format, layout.name is not None and roles[layout.name] == TITLE)

    if layout.name is not None and nodes.form == "id":
        roles[layout.name] = TITLE
    texts = [j for j, role in enumerate(roles) if role in (TITLE, SYNONYMS, DEFINITIONS)]
    if layout.name in texts and len(table.labels(layout.id or 0)[0]) == len(table):
        texts.remove(layout.name)  # No code has a second row.
    if texts:
        nodes = described(nodes, _texts_by_node(table, Lookup(nodes), labels, texts, roles))
    shown = [SYNONYMS if role == TITLE and j != layout.name else role for j, role in enumerate(roles)]
    used = [(table.names[j] or f"c{j + 1}", role) for j, role in enumerate(shown)]
    return nodes._replace(columns_used=used)


def _nodes_with_parents(table: Table, layout: Layout, ids: list[str], names: list[str]) -> Nodes:
    parents, titles = _parent_ids(ids, _cells(table, layout.parent)), build.first_names(ids, names)
    if table.has("parent_name"):  # In a table of edges, a root is named only on the parents' side.
        titles = build.first_names(parents, _cells(table, "parent_name")) | titles
    nodes = build.nodes_of_edges(zip(ids, parents, strict=True), titles)
    if "://" in ids[0] and table.has("code"):
        return build.with_ids(nodes, build.first_names(ids, _cells(table, "code")))
    return build.with_scheme(nodes)


def _nodes_of_levels(table: Table, levels: Sequence[int]) -> Nodes:
    """Put each code under the last one in a column to its left. Its title is the next filled cell."""
    trail: dict[int, str] = {}
    edges, titles = [], {}
    for row in zip(*(_cells(table, j) for j in range(len(table.names))), strict=True):
        for level in (level for level in levels if LEVEL_CODE.match(row[level])):
            trail = {above: code for above, code in trail.items() if above < level}
            edges.append((row[level], next(reversed(trail.values()), "")))
            trail[level], titles[row[level]] = row[level], next(filter(None, row[level + 1 :]), "")
    return build.with_scheme(build.nodes_of_edges(edges, titles))


def listed_nodes(ids: list[str], names: list[str], format: str | None, are_titles: bool = False) -> Nodes:
    """Make the tree of a list with no parents: from its paths, unless the names ``are_titles`` of codes."""
    labels, ids = (names, ids) if any(names) else (ids, names)
    reading = format or ("names" if are_titles else list_reading(ids, labels))
    if not format and are_bands(ids if any(ids) else labels):
        return build.nodes_of_listed_paths(labels, ids, "")
    if reading not in ("codes", "outline") and (reading != "names" or format or not (are_titles or any(ids))):
        return build.nodes_of_listed_paths(labels, ids, separator_for(labels, format))
    if not any(ids):  # One column, as in "311 Food".
        ids, names = map(list, zip(*map(code_and_title, labels), strict=True))
    titles = build.first_names(ids := without_decimal_zeros(ids), names)
    # Neither a row of stars nor a footnote is a node.
    codes = [id for id in ids if id.strip("*-") and (id in titles or not titles or id.count(" ") < 3)]
    return nodes_of_codes(codes, titles, {"outline": True, "codes": False}.get(format or ""))[0]


def _texts_by_node(
    table: Table, lookup: Lookup, labels: Sequence[Key], texts: list[int], roles: list[str]
) -> Iterator[tuple[int, str, str]]:
    """Yield each text in some columns, with its node and its column's role."""
    # A row with neither a label nor a title continues the one above.
    titles = _cells(table, roles.index(TITLE) if TITLE in roles else None)
    labels = list(labels)
    for row in range(1, len(labels)):
        if not (labels[row] or titles[row]):
            labels[row] = labels[row - 1]
    places = [lookup.find(label, bare_names=False) for label in labels]
    rows = {row for row, place in enumerate(places) if not place.unknown}
    for j in (j for j, role in enumerate(roles) if role == UNUSED):  # It may say what kind of text a row has.
        rows -= {row for row, kind in enumerate(table.text(j)) if len(kind) < 12 and EXCLUSION.match(kind)}
    for j in texts:
        cells = _cells(table, j)
        if (
            roles[j] == SYNONYMS
            and len(set(labels)) == len(labels)
            and not re.search(r"[\n|;]", "".join(cells))
        ):
            cells = [
                cell if cell.endswith(".") else re.sub(r",(?![^()]{0,99}\))", "|", cell) for cell in cells
            ]
        for row in (row for row in rows if cells[row]):
            yield places[row].node, roles[j], _without_code(cells[row], str(labels[row]))


def _cells(table: Table, column: str | int | None) -> list[str]:
    cells = [""] * len(table) if column is None else table.text(column)
    return cells if "".join(cells).isascii() else list(map(clean, cells))  # A table's cells are trimmed.


def _without_code(title: str, code: str) -> str:
    """Take a node's own code from the start of its title, as in ``01 - Live animals``."""
    mark = code and title.startswith(code) and _AFTER_CODE.match(title, len(code))
    return title[mark.end() :] if mark else title


def _parent_ids(ids: list[str], parents: list[str]) -> list[str]:
    """Find the ids that parents mean, if they were saved as floats or typed another way."""

    def folded(id: str) -> str:
        return unicodedata.normalize("NFKC", id).casefold().removesuffix(".0").rstrip(".")

    strangers = set(parents) - set(ids) - {""}
    known = {folded(id): id for id in ids} if strangers.difference(_NO_PARENT) else {}
    meant = {text: "" if text in _NO_PARENT else known.get(folded(text), text) for text in strangers}
    return [meant.get(text, text) for text in parents] if meant else parents
