"""A list as a table: which columns hold the hierarchy, which describe its nodes, and the tree they make."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from padicfit.arithmetic.exact import quoted
from padicfit.io.table import Table
from padicfit.taxonomy import build
from padicfit.taxonomy.build import Nodes
from padicfit.taxonomy.code_tree import nodes_of_codes
from padicfit.taxonomy.columns import reading_of, separator_for
from padicfit.taxonomy.descriptions import (
    DEFINITIONS,
    EXCLUSION,
    INCLUSION,
    SYNONYMS,
    TITLE,
    cites_another,
    described,
)
from padicfit.taxonomy.labels import SPACED, Key, clean, distinct_keys, rank_paths
from padicfit.taxonomy.lookup import Lookup
from padicfit.taxonomy.prefixes import are_bands, code_and_title, list_their_groups

_UNUSED, _EXCLUSIONS = "not used", "not used: exclusions"
_USUAL_IDS = ("child_id", "child", "id", "code")
_USUAL_PARENTS = ("parent_code", "parent_id", "parent")
_USUAL_TITLES = ("child_name", "name", "path", "label", "title")
_LINNAEAN = ("domain", "kingdom", "phylum", "class", "order", "family", "tribe", "genus", "species")
_RANKS = [prefix + rank for rank in _LINNAEAN for prefix in ("super", "", "sub")]
_RANKS += [f"{word} {level}" for word in ("level", "tier") for level in range(20)]
_NO_PARENT = ("NULL", "null", "\\N", "-1", "NA", "#", "-")  # As exports mark a root, unless it is an id.

# What the words of a column's name say, once they have no capitals or accents.
_CODE = re.compile(r"code|\b(codi[cg]|kod|koodi|код|notation|schlussel)")
_PARENT = re.compile(r"\b(parent|broader|eltern|ubergeordn|padre|pere\b|pai\b|ouder|родител)")
_SYNONYMS = re.compile(r"s[iy]nonim|synonym|\b(alt|hidden|alias|index|keyword|other (name|title))")
_TITLE = re.compile(
    r"name|label|tit(le|el|re|[ou]lo)|\b(te[kx]s?t|terms?\b|heading|libelle|intitule|nom(e|bre)?\b|naam|navn"
    r"|namn|nimi|naz[ewi]|bezeichnung|denomina|benaming|назван|наименован)|名称"
)
_DEFINITIONS = re.compile(
    r"defin|descri|beschreib|omschrijv|\b(opis|not[ae]s?\b|task|explan|erlauter|описан)"
)
_BOOKKEEPING = re.compile(
    r"\b(level|niveau|nivel|ebene|status|type|kind|lang|language|date|version|source|author|units?|changes?"
    r"|history|editorial|modified|created|updated|valid|ur[il])\b"
)
_HEADER = re.compile(r"[ck]ategor|path|pfad|chemin|ruta|taxon|lineage|hierarch|class|node|product|topic")
_WORDS = re.compile(r"(?!\w+://|urn:|\S*\d\S*$|\S+@\S+$).*?([^\W\d_]{3}|[\u3040-\ud7af])", re.DOTALL)
_STEP = re.compile(r"[A-Z]{0,3}\d[\w.-]*|[A-Z]{1,2}|[IVX]+")
_SERIAL = re.compile("[1-9][0-9]*")


class Columns(NamedTuple):
    """The columns of a table that hold a hierarchy."""

    id: str | None = None
    parent: str | None = None
    name: str | None = None
    ranks: Sequence[str] = ()


def table_nodes(table: Table, columns: Columns, format: str | None) -> Nodes:
    """Make the tree of a table, with all that the table says of each node."""
    id, parent, name, ranks = columns
    ids, parents, names = (_cells(table, column) for column in (id, parent, name))
    ids = _without_decimal_zeros(ids)
    roles = _roles(table, columns, ids)
    if id and not name and not ranks and (name := _title_column(table, roles)):
        names = _cells(table, name)
    names = list(map(_without_code, names, ids))
    labels: list[Key] = list(ids)
    if parent:
        # In a table of edges, a root is named only on the parents' side.
        twin = re.sub("(?i)child", "parent", name or "")
        parents = _parent_ids(ids, parents)
        parent_names = _cells(table, twin if twin != (name or "") and table.has(twin) else None)
        titles = build.first_names(zip(ids + parents, names + parent_names, strict=True))
        nodes = build.nodes_of_edges(zip(ids, parents, strict=True), titles)
        if "://" in ids[0] and table.has("code"):
            roles[table.find("code")] = "code"
            nodes = build.with_ids(nodes, dict(zip(ids, _cells(table, "code"), strict=True)))
        else:
            nodes = build.with_scheme(nodes)
    elif ranks:
        keys, position = distinct_keys(rank_paths(zip(*map(table.text, ranks), strict=True)), "")
        labels = [keys[k] for k in position.tolist()]
        nodes = build.nodes_of_listed_paths(labels, ids)
    else:
        nodes = listed_nodes(ids, names, format)
        labels = list(ids if id else names)
        for row in range(1, len(labels)):
            if not (labels[row] or names[row]):  # The row continues the one above.
                labels[row] = labels[row - 1]
    texts = {j: _cells(table, j) for j, role in roles.items() if role in (TITLE, SYNONYMS, DEFINITIONS)}
    if name and nodes.form == "id":
        roles[table.find(name)] = TITLE
        texts.pop(table.find(name), None)
        if len(set(labels)) < len(labels):
            texts = {table.find(name): names} | texts
    if texts:
        nodes = described(nodes, _texts_by_node(table, Lookup(nodes), labels, texts, roles))
    for j in texts:
        if roles[j] == TITLE and not (name and j == table.find(name)):
            roles[j] = SYNONYMS
    return nodes._replace(columns_used=[(table.names[j] or f"c{j + 1}", roles[j]) for j in sorted(roles)])


def stepped_nodes(table: Table) -> Nodes | None:
    """Read a list in which each level has its own column of codes, and each row a code and a title."""
    if len(table.names) < 4 or not all(table.blanks(j).any() for j in range(3)):
        return None
    trail: dict[int, str] = {}  # The last code of each level.
    edges, titles = [], {}
    for row in zip(*(_cells(table, j) for j in range(len(table.names))), strict=True):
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


def listed_nodes(ids: list[str], names: list[str], format: str | None) -> Nodes:
    """Make the tree of a list with no parents, from its paths or else from its codes."""
    labels = names if any(names) else ids
    reading = format or _reading(ids, labels)
    if not format and are_bands(ids if any(ids) else names):
        return build.nodes_of_listed_paths(labels, ids if labels is names else names, "")
    if reading in ("codes", "outline") or (reading == "names" and not format and any(ids)):
        if not (any(ids) and any(names)):  # One column, as in "311 Food".
            ids, names = map(list, zip(*map(code_and_title, labels), strict=True))
        ids = _without_decimal_zeros(ids)
        outline = {"outline": True, "codes": False}.get(format or "")
        titles = build.first_names(zip(ids, names, strict=True))
        # A row with no letter or digit, or with a footnote in place of a code and a title, is no node.
        codes = [id for id in ids if id.strip("*-") and (id in titles or not titles or id.count(" ") < 3)]
        return nodes_of_codes(codes, titles, outline)[0]
    return build.nodes_of_listed_paths(
        labels, ids if labels is names else names, separator_for(labels, format)
    )


def hierarchy_columns(table: Table, given: Columns, format: str | None) -> Columns:
    """Complete the columns that the user gave, or find them by their names and by what they hold."""
    id, parent, name, ranks = given if any(given) else _usual_columns(table, format)
    if ranks and (parent or name):
        raise ValueError("ranks gives the whole path, so it does not combine with parent or name")
    if parent:
        id = _referred_column(table, parent, id, name, is_given=any(given))
        if (blank := table.blanks(id)).any():
            raise ValueError(
                f"{table.place(int(blank.argmax()), id)}: the cell is blank, so the row is no node"
            )
    return Columns(id, parent, name, ranks)


def is_usual_header(name: str) -> bool:
    """Tell whether a name is one that columns of labels often have."""
    return any(words.search(_words(name)) for words in (_HEADER, _TITLE, _CODE, _DEFINITIONS))


def _usual_columns(table: Table, format: str | None) -> Columns:
    named = [name for name in table.names if name]
    id = next(filter(table.has, _USUAL_IDS), None)
    parents = [*filter(table.has, _USUAL_PARENTS), *(name for name in named if _PARENT.search(_words(name)))]
    if parents and ((table.has(parents[0]) and parents[0] in _USUAL_PARENTS) or _referred(table, parents[0])):
        return Columns(id, parents[0], None if id else next(filter(table.has, _USUAL_TITLES), None))
    if len(ranks := list(filter(table.has, _RANKS))) > 2:
        return Columns(id, ranks=ranks)
    ids, is_narrow = _cells(table, id), len(table.names) <= 2
    holding = {
        name: _reading([] if id and j == table.find(id) else ids, _without_decimal_zeros(table.text(j)))
        for j, name in enumerate(table.names)
        if name
    }
    paths = [name for name in named if holding[name] == "paths" and not _SYNONYMS.search(_words(name))]
    codes = [name for name in named if _CODE.search(_words(name)) and (is_narrow or holding[name] == "codes")]
    if len(paths) == 1 and (is_narrow or table.has("path") or (id and not codes)):
        if is_narrow and not id:
            id = next(
                (name for name in named if name != paths[0] and _distinct(table, name) == len(table)), None
            )
        return Columns(id, None, paths[0])
    if codes := codes or [
        name for name in named if holding[name] == "codes" and _is_key(table, name, format)
    ]:
        return Columns(max(codes, key=lambda name: (_distinct(table, name), _words(name) == "code")))
    shown = ", ".join(map(quoted, table.names[:20]))
    raise ValueError(
        f"{table.source}: say which columns hold the hierarchy, with id, parent and name or with ranks; "
        f"it has {shown} (padicfit encode takes these options, and its --save writes a codebook for fit)"
    )


def _is_key(table: Table, column: str, format: str | None) -> bool:
    """Tell whether a column that looks like codes is the list's own, though its name does not say so."""
    cells = table.labels(column)[0]
    if _words(column) == "id" and not format and all(map(_SERIAL.fullmatch, cells)):
        return len(set(map(len, cells))) == 1 or cells == sorted(cells)  # Row numbers go 1, 2, 12, 120.
    return len(table.names) <= 2 or table.find(column) == 0 or list_their_groups(cells)


def _reading(ids: list[str], labels: list[str]) -> str:
    """Say how to read a list's labels. Beside codes that make a tree, a ``;`` or ``/`` is part of a title."""
    if 10 * sum(SPACED in label for label in labels) > len(labels):
        return "paths"
    return "names" if labels is not ids and list_their_groups(ids) else reading_of(labels)


def _referred(table: Table, parent: str) -> str | None:
    """Return the column in which most of the parents are found."""
    own, parents = table.find(parent), set(_without_decimal_zeros(table.labels(parent)[0])) - {""}
    found = {
        name: len(parents.intersection(_without_decimal_zeros(table.labels(j)[0])))
        for j, name in enumerate(table.names)
        if j != own and 2 * _distinct(table, j) > len(parents)
    }
    best = max(found, key=lambda name: (found[name], _distinct(table, name)), default=None)
    return best if best and 2 * found[best] > len(parents) else None


def _referred_column(table: Table, parent: str, id: str | None, name: str | None, is_given: bool) -> str:
    """Return the column of ids. Without ``id``, it is the one in which the parents are found."""
    parents, chosen = set(table.labels(parent)[0]) - {""}, id or name
    shared = len(parents.intersection(table.labels(chosen)[0])) if chosen else 0
    if chosen and 2 * shared >= len(parents):
        return chosen
    other = _referred(table, parent)
    if other and id and is_given and table.find(other) != table.find(id):
        if not shared:
            raise ValueError(f"{table.source}: the parents are found in {quoted(other)}, so give that as id")
        return id
    if not (chosen := other or chosen):
        raise ValueError(f"{table.source}: say with id which column {quoted(parent)} refers to")
    return chosen


def _roles(table: Table, columns: Columns, ids: list[str]) -> dict[int, str]:
    """Say what each column is to the nodes."""
    given = {columns.name: "paths", columns.parent: "parent", columns.id: "id"}
    given |= dict.fromkeys(columns.ranks, "rank")
    roles = {table.find(column): role for column, role in given.items() if column}
    return {j: roles.get(j) or _text_role(table, j, ids) for j in range(len(table.names))}


def _text_role(table: Table, column: int, ids: list[str]) -> str:
    """Judge a column by its name where that is a known word, and otherwise by a sample of its cells."""
    name, cells = _words(table.names[column]), table.text(column)
    filled = [row for row, cell in enumerate(cells) if cell]
    rows = filled[:: len(filled) // 500 + 1]
    if EXCLUSION.search(name) or re.search(r"\be[xs][ck]lu|\bexcept", name):
        return _EXCLUSIONS
    has_words = 2 * sum(bool(_WORDS.match(cells[row])) for row in rows) > len(rows)
    if rows and name in _USUAL_TITLES:
        return TITLE
    if _PARENT.search(name) or name in _RANKS or not has_words:
        return _UNUSED
    if _SYNONYMS.search(name) or INCLUSION.search(name):
        return SYNONYMS
    if 2 * _distinct(table, column) <= len({ids[row] or row for row in filled}):
        return _UNUSED  # It holds flags, or the titles of groups.
    if not (_TITLE.search(name) or _DEFINITIONS.search(name)):
        listed = set(ids)
        if _BOOKKEEPING.search(name):
            return _UNUSED
        if 2 * sum(cites_another(cells[row], ids[row], listed) for row in rows) > len(rows):
            return _EXCLUSIONS
    if _DEFINITIONS.search(name) or median(len(cells[row].partition("\n")[0]) for row in rows) > 120:
        return DEFINITIONS
    has_lists = 4 * sum(bool(re.search(r"[\n|]", cells[row])) for row in rows) > len(rows)
    is_full = 2 * len(filled) > len(cells)
    return TITLE if _TITLE.search(name) or (is_full and not has_lists) else SYNONYMS


def _title_column(table: Table, roles: dict[int, str]) -> str | None:
    """Choose the column of titles: a full one with short cells, by its name, and else the first."""

    def demerits(j: int) -> tuple[bool, ...]:
        name, cells = _words(table.names[j]), table.columns[j].sample.cells.to_pylist()
        is_sparse = 2 * table.blanks(j).sum() > len(table)
        is_prose = median(map(len, cells)) > 120 or 2 * sum(cell.endswith(".") for cell in cells) > len(cells)
        is_usual = name.replace(" ", "_") in _USUAL_TITLES
        return not is_usual, is_sparse, not _TITLE.search(name), is_prose, name != "en"

    candidates = [j for j, role in roles.items() if role in (TITLE, DEFINITIONS)]
    candidates = candidates or [
        j for j, role in roles.items() if role == SYNONYMS and not table.blanks(j).any()
    ]
    return table.names[min(candidates, key=demerits)] if candidates else None


def _texts_by_node(
    table: Table, lookup: Lookup, labels: Sequence[Key], texts: dict[int, list[str]], roles: dict[int, str]
) -> Iterator[tuple[int, str, str]]:
    """Yield each text with its node and its column's role."""
    # A column may say what kind of text its row has.
    flags = [table.text(j) for j, role in roles.items() if role == _UNUSED and _distinct(table, j) < 20]
    is_one_row_each = len(set(labels)) == len(labels)
    for j, cells in texts.items():
        if roles[j] == SYNONYMS and is_one_row_each and not re.search(r"[\n|;]", "".join(cells)):
            cells = [cell if cell.endswith(".") else re.sub(r",(?![^()]*\))", "|", cell) for cell in cells]
        for row, (label, cell) in enumerate(zip(labels, cells, strict=True)):
            is_excluded = any(EXCLUSION.match(flag[row]) for flag in flags)
            if label and cell and not is_excluded and not (place := lookup.find(label)).unknown:
                yield place.node, roles[j], _without_code(cell, str(label))


def _cells(table: Table, column: str | int | None) -> list[str]:
    return [""] * len(table) if column is None else list(map(clean, table.text(column)))


def _distinct(table: Table, column: str | int) -> int:
    labels = table.labels(column)[0]
    return len(labels) - ("" in labels)


def _words(name: str) -> str:
    """Write a column's name as small words without accents: ``preferredLabel`` as ``preferred label``."""
    letters = unicodedata.normalize("NFKD", re.sub("(?<=[a-z])(?=[A-Z])", " ", name)).casefold()
    return " ".join(re.findall(r"[^\W_]+", re.sub("[\u0300-\u036f]", "", letters)))


def _without_code(title: str, code: str) -> str:
    """Take a node's own code from the start of its title, as in ``01 - Live animals``."""
    if code and title.startswith(code) and (mark := re.match(r" ?[-–:] +(?=\S)", title[len(code) :])):
        return title[len(code) + mark.end() :]
    return title


def _without_decimal_zeros(codes: list[str]) -> list[str]:
    """Undo the saving of whole codes as floats, which every numeral then shows: 1.0, 11.0, 111.0."""
    numerals = (code for code in codes if code.replace(".", "").isdigit())
    if all(re.fullmatch(r"(0|[1-9]\d*)\.0", numeral) for numeral in numerals):
        return [code.removesuffix(".0") if code[:-2].isdigit() else code for code in codes]
    return codes


def _parent_ids(ids: list[str], parents: list[str]) -> list[str]:
    known = set(ids)
    strangers = set(parents) - known
    # A column of integers with gaps is often saved as floats.
    meant = {text: text[:-2] for text in strangers if text.endswith(".0") and text[:-2] in known}
    meant |= dict.fromkeys(strangers.intersection(_NO_PARENT), "")
    return [meant.get(text, text) for text in parents] if meant else parents
