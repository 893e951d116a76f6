"""The tree of a list that comes as a table, with all that the table says of each node."""

import re
from collections.abc import Iterator, Sequence

from padicfit.errors import CellError
from padicfit.taxonomy import build
from padicfit.taxonomy.build import Nodes
from padicfit.taxonomy.code_tree import nodes_of_codes
from padicfit.taxonomy.columns import separator_for
from padicfit.taxonomy.descriptions import DEFINITIONS, EXCLUSION, SYNONYMS, TITLE, described
from padicfit.taxonomy.labels import Key, distinct_keys, rank_paths
from padicfit.taxonomy.prefixes import are_bands, code_and_title, list_their_groups, without_decimal_zeros
from padicfit.taxonomy.roles import LEVEL_CODE, UNUSED, Layout, ListColumn, list_reading

_AFTER_CODE = re.compile(r" ?[-–:] +(?=\S)")
_NO_PARENT = ("NULL", "null", "\\N", "-1", "NA", "#", "-")  # As exports mark a root, unless it is an id.


def table_nodes(columns: list[ListColumn], layout: Layout, format: str | None) -> Nodes:
    """Make the tree of a table, and give its nodes their synonyms and definitions."""
    (id, parent, name, ranks, levels), table = layout, columns[0].table
    ids = without_decimal_zeros(id.cells) if id else [""] * len(table)
    names = list(map(_without_code, name.cells, ids)) if name else [""] * len(table)
    labels: Sequence[Key] = ids if id else names
    if parent:
        _check_leading_zeros(ids, names)
        parents, titles = _parent_ids(ids, parent.cells), build.first_names(ids, names)
        if table.has("parent_name"):  # In a table of edges, a root is named only on the parents' side.
            titles = build.first_names(parents, columns[table.find("parent_name")].cells) | titles
        has_uris = "://" in ids[0] and table.has("code")
        codes = build.first_names(ids, columns[table.find("code")].cells) if has_uris else {}
        nodes = build.with_codes(build.nodes_of_edges(zip(ids, parents, strict=True), titles), codes)
    elif ranks:
        keys, position = distinct_keys(rank_paths(zip(*(rank.cells for rank in ranks), strict=True)), "")
        labels = [keys[k] for k in position.tolist()]
        nodes = build.nodes_of_listed_paths(labels, ids)
    elif levels:
        nodes = _nodes_of_levels(columns, [level.place for level in levels])
    else:
        nodes = listed_nodes(ids, names, format, name is not None and name.role == TITLE)

    if name and nodes.form == "id":
        name.role = TITLE
    texts = [column for column in columns if column.role in (TITLE, SYNONYMS, DEFINITIONS)]
    if name in texts and len((id or name).labels) == len(table):
        texts.remove(name)  # No code has a second row.
    if texts:
        nodes = described(nodes, _labelled_texts(columns, texts, list(labels), names))
    roles = (SYNONYMS if column.role == TITLE and column is not name else column.role for column in columns)
    headings = (column.heading or f"c{column.place + 1}" for column in columns)
    return nodes._replace(columns_used=list(zip(headings, roles, strict=True)))


def _nodes_of_levels(columns: list[ListColumn], levels: list[int]) -> Nodes:
    """Put each code under the last one in a column to its left. Its title is the next filled cell."""
    trail: dict[int, str] = {}
    edges, titles = [], {}
    for row in zip(*(column.cells for column in columns), strict=True):
        for level in (level for level in levels if LEVEL_CODE.match(row[level])):
            trail = {above: code for above, code in trail.items() if above < level}
            edges.append((row[level], next(reversed(trail.values()), "")))
            trail[level], titles[row[level]] = row[level], next(filter(None, row[level + 1 :]), "")
    return build.with_codes(build.nodes_of_edges(edges, titles), {})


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
    _check_leading_zeros(ids, names)
    # Neither a row of stars nor a footnote is a node.
    codes = [id for id in ids if id.strip("*-") and (id in titles or not titles or id.count(" ") < 3)]
    return nodes_of_codes(codes, titles, {"outline": True, "codes": False}.get(format or ""))[0]


def _check_leading_zeros(ids: list[str], titles: list[str]) -> None:
    """Refuse a list in which 01 has become a second 1. Synonyms follow their code, or come last."""
    if len(set(ids)) == len(ids):
        return
    firsts = {id: row for row, id in reversed(list(enumerate(ids))) if id.isdigit()}
    twins = [row for row, id in enumerate(ids) if titles[row] and titles[firsts.get(id, row)] != titles[row]]
    if not 0 < 2 * len(twins) < len(firsts) or any(id[0] == "0" != id for id in firsts):
        return
    row, id = twins[0], ids[twins[0]]
    is_stray = "0" in firsts or (id not in ids[row - 1 : row] and row < max(firsts.values()))
    if is_stray and list_their_groups(list(firsts)):
        cause = f"the code {id} comes again with another title, so 0{id} seems to have lost its leading zero"
        cure = "save the codes as text, or if this is a synonym, put it in a column of synonyms"
        raise CellError("", row, f"{cause}; {cure}")


def _labelled_texts(
    columns: list[ListColumn], texts: list[ListColumn], labels: list[Key], titles: list[str]
) -> Iterator[tuple[Key, str, str]]:
    """Yield each text in some columns, after its node's label and its column's role."""
    for row in range(1, len(labels)):
        if not (labels[row] or titles[row]):  # It continues the row above.
            labels[row] = labels[row - 1]
    kinds = (pair for column in columns if column.role == UNUSED for pair in enumerate(column.cells))
    excluded = {row for row, kind in kinds if len(kind) < 12 and EXCLUSION.match(kind)}
    has_further_rows = len(set(labels)) < len(labels)
    for column in texts:
        by_commas = column.role == SYNONYMS and not (has_further_rows or column.share(r".*[\n|;]"))
        for row in set(column.filled.tolist()) - excluded:
            text = _without_code(column.cells[row], str(labels[row]))
            if by_commas and not text.endswith("."):
                text = re.sub(r",(?![^()]{0,99}\))", "|", text)
            yield labels[row], column.role, text


def _without_code(title: str, code: str) -> str:
    """Take a node's own code from the start of its title, as in ``01 - Live animals``."""
    mark = code and title.startswith(code) and _AFTER_CODE.match(title, len(code))
    return title[mark.end() :] if mark else title


def _parent_ids(ids: list[str], parents: list[str]) -> list[str]:
    """Find the ids that parents mean, if they were saved as floats or typed in another letter case."""
    strangers = set(parents) - set(ids) - {""}
    known = {id.casefold(): id for id in ids} if strangers.difference(_NO_PARENT) else {}
    meant = {text: known.get(text.casefold().removesuffix(".0"), text) for text in strangers}
    meant |= dict.fromkeys(strangers.intersection(_NO_PARENT), "")
    return [meant.get(text, text) for text in parents]
