"""A list that comes as a table: which columns hold its tree, and what the others say of each node."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from padicfit.arithmetic.exact import quoted
from padicfit.errors import CellError
from padicfit.io.numerals import NARROW, is_missing
from padicfit.io.table import Table
from padicfit.taxonomy import build
from padicfit.taxonomy.build import Nodes
from padicfit.taxonomy.descriptions import DEFINITIONS, EXCLUSION, INCLUSION, SYNONYMS, TITLE, described
from padicfit.taxonomy.labels import MARKS, Key, clean, distinct_keys, rank_paths, reading_of, separator_of
from padicfit.taxonomy.prefixes import Scheme, are_bands, are_codes, code_and_title, has_groups

_UNUSED = "not used"
_GROUPS = "codes of groups"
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
_PROSE = re.compile(r"defin|descri|beschreib|omschrijv|\b(opis|not[ae]s?\b|task|explan|erlauter|описан)")
_BOOKKEEPING = re.compile(
    r"\b(level|niveau|nivel|ebene|group|status|type|kind|lang|language|date|version|source|author|units?|changes?"
    r"|history|editorial|modified|created|updated|valid|ur[il])\b"
)
_HEADER = re.compile(r"[ck]ategor|path|pfad|chemin|ruta|taxon|lineage|hierarch|class|node|product|topic")
_LEVEL_CODE = r"([A-Z]{0,3}\d[\w.-]*|[A-Z]{1,2}|[IVX]+)$"
_AFTER_CODE = re.compile(r" ?[-–:] +(?=\S)")
_NO_PARENT = ("\\N", "-1", "#")  # Exports mark a root so, or as a missing value, unless that is an id.


class ListColumn:
    """A column of a list: what it is called, what its cells look like, and the role that it is given."""

    def __init__(self, table: Table, place: int) -> None:
        self.table = table
        self.place = place
        self.role = ""
        self.heading = table.names[place] or f"c{place + 1}"
        self.words = _words(self.heading)
        self.filled = np.flatnonzero(~table.blanks(place))
        self.labels = _without_decimal_zeros(list(filter(None, table.labels(place)[0])))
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

    def lists(self, other: "ListColumn") -> bool:
        """Tell whether over half of the labels of another column are found in this one."""
        return other is not self and 2 * len(set(other.labels).intersection(self.labels)) > len(other.labels)


Layout = Sequence[ListColumn | None]  # The columns of ids, of parents and of labels, and then any of ranks.


def layout_of(columns: list[ListColumn], named: Sequence[str | None], format: str | None) -> Layout:
    """Complete the id, parent, name and ranks that the user named, or find them. Give each column a role."""
    given = [columns[columns[0].table.find(column)] if column else None for column in named]
    id, parent, name, *ranks = given if any(given) else _hierarchy(columns, format)
    if ranks and (parent or name):
        raise ValueError("ranks gives the whole path, so it does not combine with parent or name")
    if parent:
        id = _id_column(columns, parent, id or name, is_given=bool(given[0]))
    known = dict.fromkeys(ranks, "levels")
    if id and not (parent or ranks):
        for group in (column for column in columns if _holds_groups(columns, column, id)):
            known |= {group: _GROUPS, columns[group.place + 1]: "titles of groups"}
    known |= {name: "labels", parent: "parent", id: "id"}
    for column in columns:
        column.role = known.get(column) or _text_role(column, id)
    if id and not name and not ranks and (name := _title_column(columns, id)):
        name.role = TITLE
    return id, parent, name, *ranks


def is_usual_header(name: str) -> bool:
    """Tell whether a name is one that columns of labels often have."""
    return any(words.search(_words(name)) for words in (_HEADER, _TITLE, _CODE, _PROSE))


def _list_reading(ids: list[str], labels: list[str]) -> str:
    """Say how to read a list's labels. Beside codes that make a tree, a ``;`` or ``/`` is part of a title."""
    may_be_titles = labels is not ids and 10 * sum(" > " in label for label in labels) <= len(labels)
    return "names" if may_be_titles and _list_their_groups(ids) else reading_of(labels)


def _hierarchy(columns: list[ListColumn], format: str | None) -> Layout:
    """Find the columns of ids, of parents, of labels and of ranks."""
    table = columns[0].table
    ids, parents, titles, ranks = (
        [columns[table.find(name)] for name in names if table.has(name)]
        for names in (_USUAL_IDS, _USUAL_PARENTS, _USUAL_TITLES, _RANKS)
    )
    id, title = next(iter(ids), None), next(iter(titles), None)
    parents = parents or [c for c in columns if _PARENT.search(c.words) and any(k.lists(c) for k in columns)]
    if parents:
        return id, parents[0], title
    if len(ranks) > 2:
        return id, None, None, *ranks

    is_narrow = len(columns) <= 2
    holds = {column: _list_reading(id.labels if id else [], column.labels) for column in columns}
    like_codes = [c for c in columns if holds[c] == "codes"]
    codes = [c for c in columns if _CODE.search(c.words) and (is_narrow or c in like_codes or c is id)]
    paths = [c for c in columns if holds[c] == "paths" and not _SYNONYMS.search(c.words)]
    paths = [c for c in paths if c.share(r"\w+://|.* \w+\.$") < 1 / 2]  # Neither URIs nor prose.
    if codes or like_codes:  # Titles often have a semicolon, and beside named codes any mark.
        marks = MARKS if codes else [";"]
        paths = [c for c in paths if separator_of(c.labels).strip() not in marks or _HEADER.search(c.words)]
    if len(paths) == 1 and (is_narrow or id or _HEADER.search(paths[0].words)):
        keys = (c for c in columns if is_narrow and c not in paths and len(c.labels) == len(table))
        return id or next(keys, None), None, paths[0]
    if codes:
        return max(codes, key=lambda column: (len(column.labels), -len(column.words))), None, None
    is_tree = all(_holds_groups(columns, column, like_codes[-1]) for column in like_codes[:-1])
    if like_codes and is_tree and _is_key(columns, like_codes[-1], format):
        return like_codes[-1], None, None
    if title is columns[0] and any(_SYNONYMS.search(c.words) or _PROSE.search(c.words) for c in columns):
        return None, None, title  # The classes have descriptions, and no hierarchy.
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
    following = columns[column.place + 1 :]
    leads_each_row = column.place == 0 and len(cells) == len(column.table)
    has_titles = any(other.has_words for other in (following if leads_each_row else following[:1]))
    return len(columns) <= 2 or has_titles or _list_their_groups(cells)


def _holds_groups(columns: list[ListColumn], column: ListColumn, id: ListColumn) -> bool:
    """Tell whether a column has the codes of groups: on rows of their own, or with titles on each row."""
    count = len(column.labels)
    if column.place >= id.place or count > len(id.labels) or column.share(_LEVEL_CODE) <= 1 / 2:
        return False
    pairs = list(filter(all, zip(column.cells, id.cells, strict=True)))
    titles = columns[column.place + 1]
    has_titles = titles.has_words and count / 2 < len(titles.labels) <= count < len(id.labels)
    key = Scheme().key
    are_above = (key(code).startswith(key(group).rstrip("0")) or group.isalpha() for group, code in pairs)
    return not pairs or (has_titles and 2 * sum(are_above) > len(pairs))


def _id_column(
    columns: list[ListColumn], parent: ListColumn, id: ListColumn | None, is_given: bool
) -> ListColumn:
    """Return the column to which the parents refer."""
    table = parent.table
    if not (id and id.lists(parent)) and (others := [c for c in columns if c.lists(parent)]):
        other = max(others, key=lambda column: len(column.labels))
        if not (id and is_given):
            id = other
        elif set(id.labels).isdisjoint(parent.labels):
            raise ValueError(f"{table.source}: the parents are found in {other.heading!r}; give that as id")
    if id is None:
        raise ValueError(f"{table.source}: say with id which column {quoted(parent.heading)} refers to")
    if "" in id.cells:
        raise ValueError(f"{table.place(id.cells.index(''), id.place)}: the cell is blank, so it is no node")
    return id


def _text_role(column: ListColumn, id: ListColumn | None) -> str:
    """Judge a column by its name where that is a known word, and otherwise by its cells."""
    table, name, rows = column.table, column.words, column.filled
    if EXCLUSION.search(name) or re.search(r"\be[kxs]+[ck]lu|\bexcept", name):
        return f"{_UNUSED}: exclusions"
    is_beside_ids = id and column.place == id.place + 1 and (len(table.names) == 2 or _TITLE.search(name))
    if len(rows) and (name in _USUAL_TITLES or (is_beside_ids and column.has_words)):
        return TITLE
    if _PARENT.search(name) or name in _RANKS or not column.has_words:
        return _UNUSED
    if _SYNONYMS.search(name) or INCLUSION.search(name):
        return SYNONYMS
    if 2 * len(column.labels) <= len(np.unique(table.labels(id.place)[1][rows]) if id else rows):
        return _UNUSED  # It holds flags, or the titles of groups.
    if _BOOKKEEPING.search(name) and not (_TITLE.search(name) or _PROSE.search(name)):
        return _UNUSED
    if _PROSE.search(name) or column.is_prose:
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
            column.share(r"[A-Z]+_[A-Z_]+$") > 1 / 2,
            column.place < id.place,
            {"en", "english"}.isdisjoint(column.words.split()),
        )

    full = [column for column in columns if column.role == SYNONYMS and len(column.filled) == len(id.table)]
    return min([c for c in columns if c.role in (TITLE, DEFINITIONS)] + full, key=demerits, default=None)


def _words(name: str) -> str:
    """Write a column's name as small words without accents: ``preferredLabel`` as ``preferred label``."""
    letters = unicodedata.normalize("NFKD", re.sub("(?<=[a-z])(?=[A-Z])", " ", name)).casefold()
    return " ".join(re.findall(r"[^\W_]+", re.sub("[\u0300-\u036f]", "", letters)))


def table_nodes(columns: list[ListColumn], layout: Layout, format: str | None) -> Nodes:
    """Make the tree of a table, and give its nodes their synonyms and definitions."""
    id, parent, name, *ranks = layout
    table = columns[0].table
    ids = _without_decimal_zeros(id.cells) if id else [""] * len(table)
    names = list(map(_without_code, name.cells, ids)) if name else [""] * len(table)
    labels: Sequence[Key] = ids if id else names
    if parent:
        _check_leading_zeros(ids, names)
        parents, titles = _parent_ids(ids, parent.cells), build.first_names(ids, names)
        if table.has("parent_name"):  # In a table of edges, a root is named only on the parents' side.
            titles = build.first_names(parents, columns[table.find("parent_name")].cells) | titles
        codes = _codes_of_uris(columns, ids)
        labels = [codes.get(id, id) for id in ids]
        nodes = build.nodes_of_edges(zip(ids, parents, strict=True), titles, codes)
    elif ranks:
        rows = zip(*(rank.cells for rank in ranks if rank), strict=True)
        keys, position = distinct_keys(rank_paths(rows), "")
        labels = [keys[k] for k in position.tolist()]
        nodes = build.nodes_of_listed_paths(labels, ids)
    elif id and (groups := [column.place for column in columns if column.role == _GROUPS]):
        nodes = _nodes_of_levels(columns, [*groups, id.place])
    else:
        nodes = listed_nodes(ids, names, format, name is not None and name.role == TITLE)

    if name and name is not id and nodes.form == "id":
        name.role = TITLE
    texts = [column for column in columns if column.role in (TITLE, SYNONYMS, DEFINITIONS)]
    if name in texts and len((id or name).labels) == len(table):
        texts.remove(name)  # No code has a second row.
    if texts:
        nodes = described(nodes, _labelled_texts(columns, texts, list(labels), names))
    roles = [(c.heading, SYNONYMS if c.role == TITLE and c is not name else c.role) for c in columns]
    return nodes._replace(columns_used=roles)


def _codes_of_uris(columns: list[ListColumn], ids: list[str]) -> dict[str, str]:
    """Return the code that people use for each URI, unless two would share one."""
    table = columns[0].table
    if "://" not in ids[0] or not table.has("code"):
        return {}
    column = columns[table.find("code")]
    codes = build.first_names(ids, column.cells)
    if column.role == "id" or len(set(codes.values())) < len(codes):
        return {}
    column.role = "code"
    return codes


def _nodes_of_levels(columns: list[ListColumn], levels: list[int]) -> Nodes:
    """Put each code under the last one in a column to its left. Its title is the next filled cell."""
    trail: dict[int, str] = {}  # The latest code at each level above.
    edges = []
    titles: dict[str, str] = {}
    for row in zip(*(column.cells for column in columns), strict=True):
        for level in levels:
            title = next(filter(None, row[level + 1 :]), "")
            if not (row[level] and (title or re.match(_LEVEL_CODE, row[level]))):
                continue  # It is a blank or a footnote.
            trail = {above: code for above, code in trail.items() if above < level}
            edges.append((row[level], next(reversed(trail.values()), "")))
            trail[level] = row[level]
            titles.setdefault(row[level], title)
    return build.nodes_of_edges(edges, titles)


def listed_nodes(ids: list[str], names: list[str], format: str | None, are_titles: bool = False) -> Nodes:
    """Make the tree of a list with no parents: from its paths, unless the names ``are_titles`` of codes."""
    labels, ids = (names, ids) if any(names) else (ids, names)
    if not format and are_bands(ids if any(ids) else labels):
        format = "names"
    reading = format or ("codes" if are_titles else _list_reading(ids, labels))
    if reading not in ("codes", "outline") and (format or reading == "paths" or not any(ids)):
        return build.nodes_of_listed_paths(labels, ids, separator_of(labels, format))
    if not any(ids):  # One column, as in "311 Food".
        ids, names = map(list, zip(*map(code_and_title, labels), strict=True))
    ids = _without_decimal_zeros(ids)
    titles = build.first_names(ids, names)
    _check_leading_zeros(ids, names)
    # Neither a row of stars nor a footnote is a node.
    codes = [id for id in ids if id.strip("*-") and (id in titles or not titles or id.count(" ") < 3)]
    return build.nodes_of_codes(codes, titles, {"outline": True, "codes": False}.get(format or ""))[0]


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
    if is_stray and _list_their_groups(list(firsts)):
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
    kinds = (pair for column in columns if column.role == _UNUSED for pair in enumerate(column.cells))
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
    """Find the ids that parents mean, if they were saved as floats or typed in another case or width."""
    strangers = set(parents) - set(ids) - {""}
    meant = {text: "" for text in strangers if is_missing(text) or text in _NO_PARENT}
    known = {id.casefold(): id for id in ids} if len(meant) < len(strangers) else {}
    for text in strangers.difference(meant):
        meant[text] = known.get(text.translate(NARROW).casefold().removesuffix(".0"), text)
    return [meant.get(text, text) for text in parents]


def _list_their_groups(codes: Sequence[str]) -> bool:
    """Tell codes that make a tree among themselves."""
    keys = list(dict.fromkeys(Scheme().key(code) for code in codes if code))
    return has_groups(keys) and are_codes(keys)


def _without_decimal_zeros(codes: list[str]) -> list[str]:
    """Undo the saving of whole codes as floats, which every numeral then shows: 1.0, 11.0, 111.0."""
    numerals = (code for code in codes if code.replace(".", "").isdigit())
    if all(re.fullmatch(r"(0|[1-9]\d*)\.0", numeral) for numeral in numerals):
        return [code.removesuffix(".0") if code[:-2].isdigit() else code for code in codes]
    return codes
