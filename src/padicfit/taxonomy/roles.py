"""Which columns of a list hold its hierarchy and which describe its nodes, by their names and their cells."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.exact import quoted
from padicfit.io.table import Table
from padicfit.taxonomy.columns import reading_of
from padicfit.taxonomy.descriptions import DEFINITIONS, EXCLUSION, INCLUSION, SYNONYMS, TITLE, cites_another
from padicfit.taxonomy.labels import MARKS, SPACED, separator_of
from padicfit.taxonomy.prefixes import Scheme, list_their_groups, without_decimal_zeros

UNUSED, _EXCLUSIONS = "not used", "not used: exclusions"
_USUAL_IDS = ("child_id", "child", "id", "code")
_USUAL_PARENTS = ("parent_code", "parent_id", "parent")
_USUAL_TITLES = ("child_name", "name", "path", "label", "title")
_LINNAEAN = ("domain", "kingdom", "phylum", "class", "order", "family", "tribe", "genus", "species")
_RANKS = [prefix + rank for rank in _LINNAEAN for prefix in ("super", "", "sub")]
_RANKS += [f"{word} {level}" for word in ("level", "tier") for level in range(20)]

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
    r"\b(level|niveau|nivel|ebene|group|status|type|kind|lang|language|date|version|source|author|units?|changes?"
    r"|history|editorial|modified|created|updated|valid|ur[il])\b"
)
_HEADER = re.compile(r"[ck]ategor|path|pfad|chemin|ruta|taxon|lineage|hierarch|class|node|product|topic")
LEVEL_CODE = re.compile(r"([A-Z]{0,3}\d[\w.-]*|[A-Z]{1,2}|[IVX]+)$")


class Columns(NamedTuple):
    """The columns of a table that a user names."""

    id: str | None = None
    parent: str | None = None
    name: str | None = None
    ranks: Sequence[str] = ()


class Layout(NamedTuple):
    """The positions of the columns that hold a hierarchy, and the role of every column."""

    id: int | None = None
    parent: int | None = None
    name: int | None = None
    ranks: Sequence[int] = ()
    levels: Sequence[int] = ()  # If the codes of groups have their own columns: those, and then the ids.
    roles: Sequence[str] = ()


def layout_of(table: Table, given: Columns, format: str | None) -> Layout:
    """Complete the columns that the user named, or find them all."""
    if given.ranks and (given.parent or given.name):
        raise ValueError("ranks gives the whole path, so it does not combine with parent or name")
    id, parent, name = (table.find(column) if column else None for column in given[:3])
    named = Layout(id, parent, name, list(map(table.find, given.ranks)))
    id, parent, name, ranks, levels, _ = named if any(given) else _hierarchy(table, format)
    if parent is not None:
        id = _id_column(table, parent, id, name, is_given=any(given))
    elif id and (groups := [j for j in range(id) if _holds_groups(table, j, id)]):
        levels = [*groups, id]
    known: dict[int | None, str] = dict.fromkeys([*ranks, *levels, *(j + 1 for j in levels[:-1])], "levels")
    known |= {name: "labels" if parent is None else TITLE, parent: "parent", id: "id"}
    roles = [known.get(j) or _text_role(table, j, id) for j in range(len(table.names))]
    if id is not None and name is None and not ranks:
        name = _title_column(table, roles, id)
        roles = [TITLE if j == name else role for j, role in enumerate(roles)]
    return Layout(id, parent, name, ranks, levels, roles)


def is_usual_header(name: str) -> bool:
    """Tell whether a name is one that columns of labels often have."""
    return any(words.search(_words(name)) for words in (_HEADER, _TITLE, _CODE, _DEFINITIONS))


def list_reading(ids: list[str], labels: list[str]) -> str:
    """Say how to read a list's labels. Beside codes that make a tree, a ``;`` or ``/`` is part of a title."""
    if 10 * sum(SPACED in label for label in labels) > len(labels):
        return "paths"
    return "names" if labels is not ids and list_their_groups(ids) else reading_of(labels)


def _hierarchy(table: Table, format: str | None) -> Layout:
    """Find the columns of ids, of parents, of labels and of ranks."""
    words, every = list(map(_words, table.names)), range(len(table.names))
    id, parent, title = (_first_named(table, names) for names in (_USUAL_IDS, _USUAL_PARENTS, _USUAL_TITLES))
    others = (j for j in every if _PARENT.search(words[j]) and _referred(table, j) is not None)
    if parent is not None or (parent := next(others, None)) is not None:
        return Layout(id, parent, title)
    if len(ranks := list(filter(table.has, _RANKS))) > 2:
        return Layout(id, ranks=list(map(table.find, ranks)))

    cells = [without_decimal_zeros(table.labels(j)[0]) for j in every]
    ids = [] if id is None else cells[id]
    holds = [list_reading(ids, cells[j]) for j in every]
    is_narrow = len(every) <= 2
    codes = [j for j in every if _CODE.search(words[j]) and (is_narrow or holds[j] == "codes" or j == id)]
    paths = [j for j in every if holds[j] == "paths" and not _SYNONYMS.search(words[j])]
    paths = [j for j in paths if _share(table, j, r"\w+://|.* \w+\.$") < 1 / 2]  # Neither URIs nor prose.
    if codes or "codes" in holds:  # Titles often have a semicolon, and beside named codes any mark.
        titles = [j for j in paths if separator_of(cells[j]).strip() in (MARKS if codes else [";"])]
        paths = [j for j in paths if j not in titles or _HEADER.search(words[j])]
    if len(paths) == 1 and (is_narrow or id is not None or _HEADER.search(words[paths[0]])):
        if is_narrow and id is None:
            id = next((j for j in every if j != paths[0] and len(cells[j]) == len(table)), None)
        return Layout(id, name=paths[0])
    if codes := codes or [j for j in every if holds[j] == "codes" and _is_key(table, j, format)]:
        return Layout(max(codes, key=lambda j: (_distinct(table, j), -len(words[j]))))
    if title == 0 and any(_SYNONYMS.search(name) or _DEFINITIONS.search(name) for name in words):
        return Layout(name=title)  # The classes have descriptions, and no hierarchy.
    shown = ", ".join(map(quoted, table.names[:20]))
    raise ValueError(
        f"{table.source}: say which columns hold the hierarchy, with id, parent and name or with ranks; "
        f"it has {shown} (padicfit encode takes these options, and its --save writes a codebook for fit)"
    )


def _is_key(table: Table, column: int, format: str | None) -> bool:
    """Tell whether a column that looks like codes is the list's own, though its name does not say so."""
    cells = table.labels(column)[0]
    are_numbers = all(cell.isdigit() and cell[0] != "0" for cell in cells)
    if are_numbers and _words(table.names[column]) == "id" and not format:
        return len(set(map(len, cells))) == 1 or cells == sorted(cells)  # Row numbers go 1, 2, 12, 120.
    has_titles = column + 1 < len(table.names) and _has_words(table, column + 1)
    return len(table.names) <= 2 or has_titles or list_their_groups(cells)


def _holds_groups(table: Table, column: int, id: int) -> bool:
    """Tell whether a column has the codes of groups: on rows of their own, or with titles on each row."""
    count, key = _distinct(table, column), Scheme().key
    if count >= _distinct(table, id) or _share(table, column, LEVEL_CODE.pattern) <= 1 / 2:
        return False
    pairs = [pair for pair in zip(table.text(column), table.text(id), strict=True) if all(pair)]
    has_titles = count / 2 < _distinct(table, column + 1) <= count and _has_words(table, column + 1)
    are_above = (key(code).startswith(key(group).rstrip("0")) or group.isalpha() for group, code in pairs)
    return not pairs or (has_titles and all(are_above))


def _referred(table: Table, parent: int) -> int | None:
    """Return the column in which the most parents are found, if that is over half of them."""
    parents = set(without_decimal_zeros(table.labels(parent)[0])) - {""}
    found = {
        j: len(parents.intersection(without_decimal_zeros(table.labels(j)[0])))
        for j in range(len(table.names))
        if j != parent
    }
    best = max(found, key=lambda j: (found[j], _distinct(table, j)), default=parent)
    return best if 2 * found.get(best, 0) > len(parents) else None


def _id_column(table: Table, parent: int, id: int | None, name: int | None, is_given: bool) -> int:
    """Return the column to which the parents refer."""
    chosen = name if id is None else id
    parents = set(table.labels(parent)[0]) - {""}
    shared = 0 if chosen is None else len(parents.intersection(table.labels(chosen)[0]))
    other = _referred(table, parent) if chosen is None or shared < len(parents) else None
    if other is not None and other != chosen:
        if not is_given or id is None:
            chosen = other
        elif not shared:
            found = quoted(table.names[other])
            raise ValueError(f"{table.source}: the parents are found in {found}, so give that as id")
    if chosen is None:
        raise ValueError(f"{table.source}: say with id which column {quoted(table.names[parent])} refers to")
    if len(blank := np.flatnonzero(table.blanks(chosen))):
        raise ValueError(f"{table.place(blank[0], chosen)}: the cell is blank, so the row is no node")
    return chosen


def _text_role(table: Table, column: int, id: int | None) -> str:
    """Judge a column by its name where that is a known word, and otherwise by its cells."""
    name, rows = _words(table.names[column]), np.flatnonzero(~table.blanks(column))
    if EXCLUSION.search(name) or re.search(r"\be[kxs]+[ck]lu|\bexcept", name):
        return _EXCLUSIONS
    is_beside_ids = id is not None and column == id + 1 and (len(table.names) == 2 or _TITLE.search(name))
    if len(rows) and (name in _USUAL_TITLES or (is_beside_ids and _has_words(table, column))):
        return TITLE
    if _PARENT.search(name) or name in _RANKS or not _has_words(table, column):
        return UNUSED
    if _SYNONYMS.search(name) or INCLUSION.search(name):
        return SYNONYMS
    if 2 * _distinct(table, column) <= len(rows if id is None else np.unique(table.labels(id)[1][rows])):
        return UNUSED  # It holds flags, or the titles of groups.
    if not (_TITLE.search(name) or _DEFINITIONS.search(name)):
        if _BOOKKEEPING.search(name):
            return UNUSED
        sample = table.take(rows[:: len(rows) // 500 + 1])
        listed = set() if id is None else set(table.labels(id)[0])
        pairs = zip(sample.text(column), sample.text(id or 0), strict=True)
        if 2 * sum(cites_another(cell, code, listed) for cell, code in pairs) > len(sample):
            return _EXCLUSIONS
    if _DEFINITIONS.search(name) or _is_prose(table, column):
        return DEFINITIONS
    has_lists = _share(table, column, r".*[\n|]") > 1 / 4
    return TITLE if not has_lists and (_TITLE.search(name) or 2 * len(rows) > len(table)) else SYNONYMS


def _title_column(table: Table, roles: list[str], id: int) -> int | None:
    """Choose the column of titles: a full one with short cells, by its name, and else the first."""

    def demerits(j: int) -> tuple[bool, ...]:
        name = _words(table.names[j])
        # Each of these counts only where those before it tie.
        return (
            name not in _USUAL_TITLES,
            2 * table.blanks(j).sum() > len(table),
            roles[j] == SYNONYMS,
            _is_prose(table, j),
            not _TITLE.search(name),
            j < id,
            name != "en",
        )

    full = [j for j, role in enumerate(roles) if role == SYNONYMS and not table.blanks(j).any()]
    candidates = [j for j, role in enumerate(roles) if role in (TITLE, DEFINITIONS)]
    return min(candidates + full, key=demerits, default=None)


def _has_words(table: Table, column: int) -> bool:
    """Tell words from codes, numbers, dates and addresses."""
    return _share(table, column, r"(?!\w+://|urn:|\S*[\d@]\S*$).*?([^\W\d_]{3}|[\u3040-\ud7af])") > 1 / 2


def _is_prose(table: Table, column: int) -> bool:
    return _share(table, column, r"[^\n|;]{120}|[^ ]* .*[^\W_]{4}[.。]$") > 1 / 2


def _share(table: Table, column: int, pattern: str) -> float:
    """Return the share of a sample of a column's filled cells that start as a pattern says."""
    cells = table.columns[column].sample.cells.to_pylist()
    return sum(bool(re.match(pattern, cell[-1000:], re.DOTALL)) for cell in cells) / max(len(cells), 1)


def _first_named(table: Table, names: Sequence[str]) -> int | None:
    return next((table.find(name) for name in names if table.has(name)), None)


def _distinct(table: Table, column: int) -> int:
    labels = table.labels(column)[0]
    return len(labels) - ("" in labels)


def _words(name: str) -> str:
    """Write a column's name as small words without accents: ``preferredLabel`` as ``preferred label``."""
    letters = unicodedata.normalize("NFKD", re.sub("(?<=[a-z])(?=[A-Z])", " ", name)).casefold()
    return " ".join(re.findall(r"[^\W_]+", re.sub("[\u0300-\u036f]", "", letters)))
