"""Which columns of a list hold its hierarchy and which describe its nodes, by their names and their cells."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.exact import quoted
from padicfit.io.table import Table
from padicfit.taxonomy.columns import reading_of
from padicfit.taxonomy.descriptions import DEFINITIONS, EXCLUSION, INCLUSION, SYNONYMS, TITLE, cites_another
from padicfit.taxonomy.labels import MARKS, SPACED, clean, separator_of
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


class ListColumn:
    """A column of a list: what it is called, what its cells look like, and the role that it is given."""

    def __init__(self, table: Table, place: int) -> None:
        self.table, self.place, self.heading, self.role = table, place, table.names[place], ""
        self.words, self.filled = _words(self.heading), np.flatnonzero(~table.blanks(place))
        self.labels = without_decimal_zeros(list(filter(None, table.labels(place)[0])))
        self._sample = [cell[-1000:] for cell in table.columns[place].sample.cells.to_pylist()]
        # Codes, numbers, dates and addresses are no words.
        self.has_words = self.share(r"(?!\w+://|urn:|\S*[\d@]\S*$).*?([^\W\d_]{3}|[\u3040-\ud7af])") > 1 / 2
        self.is_prose = self.share(r"[^\n|;]{120}|[^ ]* .*[^\W_]{4}[.。]$") > 1 / 2

    @cached_property
    def cells(self) -> list[str]:
        """The text of every row, as names are written."""
        cells = self.table.text(self.place)
        return cells if "".join(cells).isascii() else list(map(clean, cells))  # They are trimmed already.

    def share(self, pattern: str) -> float:
        """Return the share of a sample of the filled cells that start as a pattern says."""
        return sum(bool(re.match(pattern, cell, re.S)) for cell in self._sample) / max(len(self._sample), 1)


class Layout(NamedTuple):
    """The columns that hold a hierarchy."""

    id: ListColumn | None = None
    parent: ListColumn | None = None
    name: ListColumn | None = None
    ranks: Sequence[ListColumn] = ()
    levels: Sequence[ListColumn] = ()  # If the codes of groups have their own columns: those, then the ids.


def layout_of(columns: list[ListColumn], given: Sequence[str | None], format: str | None) -> Layout:
    """Complete the id, parent, name and ranks that the user named, or find them. Give each column a role."""
    id, parent, name = (columns[columns[0].table.find(column)] if column else None for column in given[:3])
    ranks: Sequence[ListColumn] = [columns[columns[0].table.find(rank)] for rank in given[3:] if rank]
    if ranks and (parent or name):
        raise ValueError("ranks gives the whole path, so it does not combine with parent or name")
    if not any(given):
        id, parent, name, ranks, _ = _hierarchy(columns, format)
    levels = []
    if parent:
        id = _id_column(columns, parent, id or name, is_given=bool(given[0]))
    elif id and (groups := [column for column in columns[: id.place] if _holds_groups(columns, column, id)]):
        levels = [*groups, id]
    titles_of_levels = [columns[level.place + 1] for level in levels[:-1]]
    known: dict[ListColumn | None, str] = dict.fromkeys([*ranks, *levels, *titles_of_levels], "levels")
    known |= {name: TITLE if parent else "labels", parent: "parent", id: "id"}
    for column in columns:
        column.role = known.get(column) or _text_role(column, id)
    if id and not name and not ranks and (name := _title_column(columns, id)):
        name.role = TITLE
    return Layout(id, parent, name, ranks, levels)


def is_usual_header(name: str) -> bool:
    """Tell whether a name is one that columns of labels often have."""
    return any(words.search(_words(name)) for words in (_HEADER, _TITLE, _CODE, _DEFINITIONS))


def list_reading(ids: list[str], labels: list[str]) -> str:
    """Say how to read a list's labels. Beside codes that make a tree, a ``;`` or ``/`` is part of a title."""
    if 10 * sum(SPACED in label for label in labels) > len(labels):
        return "paths"
    return "names" if labels is not ids and list_their_groups(ids) else reading_of(labels)


def _hierarchy(columns: list[ListColumn], format: str | None) -> Layout:
    """Find the columns of ids, of parents, of labels and of ranks."""
    table, is_narrow = columns[0].table, len(columns) <= 2
    ids, parents, titles, ranks = (
        [columns[table.find(name)] for name in names if table.has(name)]
        for names in (_USUAL_IDS, _USUAL_PARENTS, _USUAL_TITLES, _RANKS)
    )
    id, title = next(iter(ids), None), next(iter(titles), None)
    if parents := parents or [c for c in columns if _PARENT.search(c.words) and _referred(columns, c)]:
        return Layout(id, parents[0], title)
    if len(ranks) > 2:
        return Layout(id, ranks=ranks)

    holds = {column: list_reading(id.labels if id else [], column.labels) for column in columns}
    codes = [c for c in columns if _CODE.search(c.words) and (is_narrow or holds[c] == "codes" or c is id)]
    paths = [c for c in columns if holds[c] == "paths" and not _SYNONYMS.search(c.words)]
    paths = [c for c in paths if c.share(r"\w+://|.* \w+\.$") < 1 / 2]  # Neither URIs nor prose.
    if codes or "codes" in holds.values():  # Titles often have a semicolon, and beside named codes any mark.
        marks = MARKS if codes else [";"]
        paths = [c for c in paths if separator_of(c.labels).strip() not in marks or _HEADER.search(c.words)]
    if len(paths) == 1 and (is_narrow or id or _HEADER.search(paths[0].words)):
        keys = (c for c in columns if is_narrow and c not in paths and len(c.labels) == len(table))
        return Layout(id or next(keys, None), name=paths[0])
    if codes := codes or [c for c in columns if holds[c] == "codes" and _is_key(columns, c, format)]:
        return Layout(max(codes, key=lambda column: (len(column.labels), -len(column.words))))
    if title is columns[0] and any(
        _SYNONYMS.search(c.words) or _DEFINITIONS.search(c.words) for c in columns
    ):
        return Layout(name=title)  # The classes have descriptions, and no hierarchy.
    shown = ", ".join(map(quoted, table.names[:20]))
    raise ValueError(
        f"{table.source}: say which columns hold the hierarchy, with id, parent and name or with ranks; "
        f"it has {shown} (padicfit encode takes these options, and its --save writes a codebook for fit)"
    )


def _is_key(columns: list[ListColumn], column: ListColumn, format: str | None) -> bool:
    """Tell whether a column that looks like codes is the list's own, though its name does not say so."""
    cells = column.labels
    if column.words == "id" and not format and all(cell.isdigit() and cell[0] != "0" for cell in cells):
        return len(set(map(len, cells))) == 1 or cells == sorted(cells)  # Row numbers go 1, 2, 12, 120.
    has_titles = column is not columns[-1] and columns[column.place + 1].has_words
    return len(columns) <= 2 or has_titles or list_their_groups(cells)


def _holds_groups(columns: list[ListColumn], column: ListColumn, id: ListColumn) -> bool:
    """Tell whether a column has the codes of groups: on rows of their own, or with titles on each row."""
    count, key, titles = len(column.labels), Scheme().key, columns[column.place + 1]
    if count >= len(id.labels) or column.share(LEVEL_CODE.pattern) <= 1 / 2:
        return False
    pairs = list(filter(all, zip(column.cells, id.cells, strict=True)))
    are_above = (key(code).startswith(key(group).rstrip("0")) or group.isalpha() for group, code in pairs)
    return not pairs or (count / 2 < len(titles.labels) <= count and titles.has_words and all(are_above))


def _referred(columns: list[ListColumn], parent: ListColumn) -> ListColumn | None:
    """Return the column in which the most parents are found, if that is over half of them."""
    parents = set(parent.labels)
    found = {column: len(parents.intersection(column.labels)) for column in columns if column is not parent}
    best = max(found, key=lambda column: (found[column], len(column.labels)), default=parent)
    return best if 2 * found.get(best, 0) > len(parents) else None


def _id_column(
    columns: list[ListColumn], parent: ListColumn, id: ListColumn | None, is_given: bool
) -> ListColumn:
    """Return the column to which the parents refer."""
    table, shared = parent.table, set(parent.labels).intersection(id.labels if id else ())
    if len(shared) < len(parent.labels) and (other := _referred(columns, parent)):
        if is_given and not shared:
            found = quoted(other.heading)
            raise ValueError(f"{table.source}: the parents are found in {found}, so give that as id")
        id = id if is_given else other
    if id is None:
        raise ValueError(f"{table.source}: say with id which column {quoted(parent.heading)} refers to")
    if "" in id.cells:
        raise ValueError(f"{table.place(id.cells.index(''), id.place)}: the cell is blank, so it is no node")
    return id


def _text_role(column: ListColumn, id: ListColumn | None) -> str:
    """Judge a column by its name where that is a known word, and otherwise by its cells."""
    table, name, rows = column.table, column.words, column.filled
    if EXCLUSION.search(name) or re.search(r"\be[kxs]+[ck]lu|\bexcept", name):
        return _EXCLUSIONS
    is_beside_ids = id and column.place == id.place + 1 and (len(table.names) == 2 or _TITLE.search(name))
    if len(rows) and (name in _USUAL_TITLES or (is_beside_ids and column.has_words)):
        return TITLE
    if _PARENT.search(name) or name in _RANKS or not column.has_words:
        return UNUSED
    if _SYNONYMS.search(name) or INCLUSION.search(name):
        return SYNONYMS
    if 2 * len(column.labels) <= len(np.unique(table.labels(id.place)[1][rows]) if id else rows):
        return UNUSED  # It holds flags, or the titles of groups.
    if not (_TITLE.search(name) or _DEFINITIONS.search(name)):
        if _BOOKKEEPING.search(name):
            return UNUSED
        sample, listed = rows[:: len(rows) // 500 + 1], set(id.labels if id else ())
        if id and 2 * sum(cites_another(column.cells[k], id.cells[k], listed) for k in sample) > len(sample):
            return _EXCLUSIONS
    if _DEFINITIONS.search(name) or column.is_prose:
        return DEFINITIONS
    has_lists = column.share(r".*[\n|]") > 1 / 4
    return TITLE if not has_lists and (_TITLE.search(name) or 2 * len(rows) > len(table)) else SYNONYMS


def _title_column(columns: list[ListColumn], id: ListColumn) -> ListColumn | None:
    """Choose the column of titles: a full one with short cells, by its name, and else the first."""

    def demerits(column: ListColumn) -> tuple[bool, ...]:
        # Each of these counts only where those before it tie.
        return (
            column.words not in _USUAL_TITLES,
            2 * len(column.filled) < len(id.table),
            column.role == SYNONYMS,
            column.is_prose,
            not _TITLE.search(column.words),
            column.place < id.place,
            column.words != "en",
        )

    full = [column for column in columns if column.role == SYNONYMS and len(column.filled) == len(id.table)]
    return min([c for c in columns if c.role in (TITLE, DEFINITIONS)] + full, key=demerits, default=None)


def _words(name: str) -> str:
    """Write a column's name as small words without accents: ``preferredLabel`` as ``preferred label``."""
    letters = unicodedata.normalize("NFKD", re.sub("(?<=[a-z])(?=[A-Z])", " ", name)).casefold()
    return " ".join(re.findall(r"[^\W_]+", re.sub("[\u0300-\u036f]", "", letters)))
