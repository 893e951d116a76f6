"""Tables of words: which columns hold the lemmas, the forms, the tags and the languages."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from padicfit.arithmetic.exact import quoted
from padicfit.base.inputs import naming_cells
from padicfit.columns.cells import picked
from padicfit.inflection.codec import clean_word
from padicfit.inflection.rules import Example
from padicfit.io.layout import SAMPLE_ROWS, name_key
from padicfit.io.table import Table, parse_table
from padicfit.io.text import read_bytes, source_name
from padicfit.taxonomy.labels import for_each

USUAL_NAMES = {
    "lemma": ("lemma", "singular", "sg", "base", "baseform", "stem", "infinitive", "source", "word"),
    "form": ("form", "plural", "pl", "inflected", "inflectedform", "inflection", "wordform", "target"),
    "tags": ("tags", "tag", "features", "feats", "msd"),
    "language": ("language", "lang"),
}
FLAGS = {"lemma": "--lemma", "form": "--form", "tags": "--tags", "language": "--language-column"}

Names = dict[str, str]  # The name of each role's column.


def read_words(path: str, given: Names, roles: Sequence[str], header: bool, **options: Any) -> Table:
    """Read a file that is to have these roles. If it has no header, they become the names of its columns."""
    data, source = read_bytes(path), source_name(path)
    table = parse_table(data, source, header=False, **options)
    if header and (names := given or _header(table)):
        return parse_table(data, source, list(names.values()), **options)
    found = () if given else _by_position(table, roles, header)
    return replace(table, names=[*found, *table.names[len(found) :]])


def role_columns(header: Sequence[str], given: Names) -> Names:
    """Add to the given names the usual ones that a header has."""
    free = {name_key(cell): cell for cell in header if name_key(cell) not in map(name_key, given.values())}
    usual = {role: [free[key] for key in keys if key in free] for role, keys in USUAL_NAMES.items()}
    return {role: cells[0] for role, cells in usual.items() if cells} | given


def role_cells(table: Table, columns: Names, role: str, optional: bool = False) -> list[str]:
    """Return the clean cells of one role's column. An ``optional`` one that is absent is blank."""
    if role in columns:
        with naming_cells(table, X=[columns[role]]):
            words, position = table.labels(columns[role])
            return picked(for_each(clean_word, words, position, "X", None), position)
    if not optional:
        raise ValueError(f"{table.source} has no column of {role}s; name it with {FLAGS[role]}")
    return [""] * len(table)


def table_examples(table: Table, columns: Names) -> dict[str, list[Example]]:
    """Return each language's examples, and warn of the columns and the rows that are not used."""
    lemmas, forms = (role_cells(table, columns, role) for role in ("lemma", "form"))
    tags, languages = (role_cells(table, columns, role, optional=True) for role in ("tags", "language"))
    used = set(map(table.find, columns.values()))
    if len(used) < len(columns):
        raise ValueError(f"{table.source}: lemmas, forms, tags and languages each need their own column")
    if "tags" not in columns and len(used) < len(table.names):
        unused = [quoted(name) for j, name in enumerate(table.names) if j not in used]
        advice = "if a column says which form a row has, name it with --tags"
        warnings.warn(f"{table.source}: not using {', '.join(unused[:8])}; {advice}", stacklevel=2)
    found: dict[str, list[Example]] = {}
    skipped = []
    for row, example in enumerate(map(Example, lemmas, forms, tags)):
        if not (example.lemma and example.form):
            skipped.append(row)
        elif not languages[row] and "language" in columns:
            raise ValueError(f"{table.place(row, columns['language'])}: the language is blank")
        else:
            found.setdefault(languages[row], []).append(example)
    if not found:
        raise ValueError(f"{table.source} has no row with both a lemma and a form")
    if skipped:
        first = table.place(skipped[0])
        warnings.warn(f"rows skipped for a blank word: {len(skipped):,}, from {first}", stacklevel=2)
    return found


def _header(table: Table) -> Names:
    """Return the name of each role's column, if some early row holds the names."""
    top = table.take(slice(SAMPLE_ROWS))
    for row, cells in enumerate(zip(*map(top.text, range(len(top.names))), strict=True)):
        names = role_columns(cells, {})
        # The lemma's name alone could be a word further down a list, or a word beside its tags.
        if "lemma" in names and (len(names) > 1 or not (row or any(map(_is_tags, cells[1:])))):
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
        place = min(shares, key=lambda j: (-shares[j], len(set(table.text(j)))))
        tags = table.text(place)
        # Even the first of them must look like V;PST, or at least recur, or else it may be a heading.
        recur = tags.count(tags[0]) > 1 and 2 * len(set(tags)) <= len(tags) + 2
        if recur or (_is_tags(tags[0]) and shares[place] > 1 / 2):
            return Example._fields if place == 2 else ("lemma", "tags", "form")
    if width == 1 or (width == 2 and "form" not in roles):
        return roles[:width]
    if width <= 4 and not may_have_header:
        return Example._fields[:width]
    raise ValueError(
        f"{table.source}: cannot tell which columns hold the lemmas and the forms; name them with --lemma "
        "and --form, or use --no-header if its first row is data"
    )


def _is_tags(cell: str) -> bool:
    return cell.isascii() and (cell.isupper() or ";" in cell)
