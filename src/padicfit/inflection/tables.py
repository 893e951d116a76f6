"""Tables of words: which columns hold the lemmas, the forms, the tags and the languages."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from padicfit.arithmetic.exact import quoted
from padicfit.inflection.codec import clean_word
from padicfit.inflection.rules import Example
from padicfit.io.layout import SAMPLE_ROWS, name_key
from padicfit.io.table import Table, parse_table
from padicfit.io.text import read_bytes, source_name

USUAL_NAMES = {
    "lemma": ("lemma", "singular", "sg", "base", "baseform", "stem", "infinitive", "source", "word"),
    "form": ("form", "plural", "pl", "inflected", "inflectedform", "inflection", "wordform", "target"),
    "tags": ("tags", "tag", "features", "feats", "msd"),
    "language": ("language", "lang"),
}
FLAGS = {"lemma": "--lemma", "form": "--form", "tags": "--tags", "language": "--language-column"}
EXAMPLES = ("lemma", "form", "tags")  # The roles that are read for learning, in their usual order.

Names = dict[str, str]  # The name of each role's column.


class WordTable:
    """A table, and the position of each column that has a role. Those that are not ``given`` are found."""

    def __init__(self, table: Table, given: Names, roles: Sequence[str] = EXAMPLES) -> None:
        self.table = table
        self.columns = {role: table.find(name) for role, name in _named(table.names, given).items()}
        for role in roles:
            if role != "tags":
                self.column(role)
        if len(set(self.columns.values())) < len(self.columns):
            raise ValueError(f"{table.source}: lemmas, forms, tags and languages each need their own column")
        unused = [j for j in range(len(table.names)) if j not in self.columns.values()]
        if "tags" in roles and "tags" not in self.columns and unused:
            for j in unused:
                if 2 * sum(";" in cell and cell.isupper() for cell in table.text(j)) > len(table):
                    self.columns["tags"] = j  # Cells like V;PST are tags under any name.
                    return
            names = ", ".join(quoted(table.names[j]) for j in unused[:8])
            advice = "if a column says which form a row has, name it with --tags"
            warnings.warn(f"{table.source}: not using {names}; {advice}", stacklevel=2)

    def column(self, role: str) -> int:
        """Return the position of a column that must be there."""
        if role not in self.columns:
            raise ValueError(f"{self.table.source} has no column of {role}s; name it with {FLAGS[role]}")
        return self.columns[role]

    def cells(self, role: str) -> list[str]:
        """Return the clean cells of a column, or blanks if there is no such column."""
        if role not in self.columns:
            return [""] * len(self.table)
        cells: list[str] = []
        try:
            for cell in self.table.text(self.columns[role]):
                cells.append(clean_word(cell))
        except ValueError as error:
            raise ValueError(f"{self.table.place(len(cells), self.columns[role])}: {error}") from None
        return cells

    def examples(self) -> dict[str, list[Example]]:
        """Return each language's examples, and say how many rows have a blank word."""
        languages: dict[str, list[Example]] = {}
        table, skipped, examples = self.table, [], map(Example, *map(self.cells, EXAMPLES))
        for row, (language, example) in enumerate(zip(self.cells("language"), examples, strict=True)):
            if not (example.lemma and example.form):
                skipped.append(row)
            elif not language and "language" in self.columns:
                raise ValueError(f"{table.place(row, self.columns['language'])}: the language is blank")
            else:
                languages.setdefault(language, []).append(example)
        if not languages:
            raise ValueError(f"{table.source} has no row with both a lemma and a form")
        if skipped:
            first = table.place(skipped[0])
            warnings.warn(f"rows skipped for a blank word: {len(skipped):,}, from {first}", stacklevel=2)
        return languages


def read_words(path: str, given: Names, roles: Sequence[str], header: bool, **options: Any) -> Table:
    """Read a file that is to have these roles. If it has no header, they become the names of its columns."""
    data, source = read_bytes(path), source_name(path)
    table = parse_table(data, source, header=False, **options)
    if header and (names := _header(table, given, roles) or given):
        return parse_table(data, source, list(names.values()), **options)
    found = () if given else _by_position(table, roles, header)
    return replace(table, names=[*found, *table.names[len(found) :]])


def _named(header: Sequence[str], given: Names) -> Names:
    """Add to the given names the usual ones that a header has."""
    present, names = {name_key(cell): cell for cell in header}, dict(given)
    free = present.keys() - map(name_key, given.values())
    for role, usual in USUAL_NAMES.items():
        if found := [key for key in usual if key in free]:
            names.setdefault(role, present[found[0]])
    return names


def _header(table: Table, given: Names, roles: Sequence[str]) -> Names:
    """Return the name of each role's column, if some early row holds the names."""
    top = table.take(slice(SAMPLE_ROWS))
    for row, cells in enumerate(zip(*map(top.text, range(len(top.names))), strict=True)):
        names = _named(cells, given)
        if "lemma" in names and set(map(name_key, given.values())) <= set(map(name_key, cells)):
            # To inflect takes only a lemma, whose name alone could be a word in a list or in UniMorph.
            is_first = row == 0 and (len(cells) == 1 or not _is_tags(cells[-1]))
            if "form" in names or ("form" not in roles and (len(names) > 1 or given or is_first)):
                return names
        if row >= 3 and len(cells) > 1 and all(cells):  # Titles have ended.
            break
    return {}


def _by_position(table: Table, roles: Sequence[str], may_have_header: bool) -> Sequence[str]:
    """Return the roles of the first columns of a table in which no header was found."""
    width = len(table.names)
    if all("," in cell for cell in table.text(0)):
        raise ValueError(f"{table.source}: every first cell has a comma; is it --separator , that you need?")
    if width in (3, 4):  # UniMorph, in which a fourth column splits the form into segments.
        shares = {j: sum(map(_is_tags, table.text(j))) / len(table) for j in (2, 1)}
        tags = table.text(place := min(shares, key=lambda j: (-shares[j], len(set(table.text(j))))))
        # Even the first of them must look like V;PST, or at least recur, or else it may be a heading.
        recur = tags.count(tags[0]) > 1 and 2 * len(set(tags)) <= len(tags) + 2
        if recur or (_is_tags(tags[0]) and shares[place] > 1 / 2):
            return EXAMPLES if place == 2 else ("lemma", "tags", "form")
    if width <= 2 and "form" not in roles:
        return roles[:width]
    if width == 1:
        raise ValueError(f"{table.source} has one column; it needs one of lemmas and one of forms")
    if width <= 4 and not may_have_header:
        return EXAMPLES[:width]
    first = ", ".join(map(quoted, table.first_row()[:8]))
    hint = ", or use --no-header if that row is data" if width <= 4 else ""
    raise ValueError(
        f"{table.source}: cannot tell which columns hold the lemmas and the forms, as its first row is "
        f"{first}; name them with --lemma and --form{hint}"
    )


def _is_tags(cell: str) -> bool:
    return cell.isascii() and (cell.isupper() or ";" in cell)
