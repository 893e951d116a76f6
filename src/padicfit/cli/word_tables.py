"""Tables of words: which columns hold the lemmas, the forms, the tags and the languages."""

import argparse
from dataclasses import dataclass, replace

import numpy as np

from padicfit.arithmetic.exact import quoted
from padicfit.cli.main import note
from padicfit.cli.options import add_table_options, table_options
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
_FLAGS = {"lemma": "--lemma", "form": "--form", "tags": "--tags", "language": "--language-column"}


@dataclass(frozen=True)
class WordTable:
    """A table, and the position of each column that has a role."""

    table: Table
    columns: dict[str, int]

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


def add_word_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that ``read_words`` reads."""
    group = parser.add_argument_group("columns")
    for role, flag in _FLAGS.items():
        usual = ", ".join(USUAL_NAMES[role][:3])
        group.add_argument(flag, dest=f"{role}_column", metavar="COLUMN", help=f"default: {usual}, ...")
    group.add_argument("--language", action="append", metavar="NAME", help="use only this language's rows")
    add_table_options(parser)


def read_words(path: str, args: argparse.Namespace, layout: tuple[str, ...] = ()) -> WordTable:
    """Read examples; or, given the roles of up to two columns without a header, words to inflect."""
    data, source, options = read_bytes(path), source_name(path), table_options(args)
    given = {role: name for role in _FLAGS if (name := getattr(args, f"{role}_column"))}
    if layout:
        given.pop("form", None)
    del options["header"]
    table = parse_table(data, source, header=False, **options)
    if names := None if args.no_header else _header(table, given, needs_form=not layout):
        table = parse_table(data, source, list(names.values()), **options)
    elif names := given:
        table = table if args.no_header else table.with_header()
    else:  # The columns are called by their roles.
        roles = _by_position(table, args.no_header, layout)
        names = {role: role for role in roles}
        table = replace(table, names=[*roles, *table.names[len(roles) :]])
    words = WordTable(table, {role: table.find(name) for role, name in names.items()})
    for role in layout[:1] or ("lemma", "form"):
        if role not in names:
            raise ValueError(f"{source}: name the column of the {role}s with {_FLAGS[role]}")
    if len(set(words.columns.values())) < len(words.columns):
        raise ValueError(f"{source}: the lemmas, forms, tags and languages each need a column of their own")
    if "tags" not in words.columns and layout != ("lemma",):
        words = _with_unnamed_tags(words)
    return _of_languages(words, args.language) if args.language and not layout else words


def usable_examples(words: WordTable) -> dict[str, list[Example]]:
    """Return each language's examples, and say how many rows have a blank word."""
    languages: dict[str, list[Example]] = {}
    skipped = []
    examples = map(Example, *map(words.cells, Example._fields))
    for row, (language, example) in enumerate(zip(words.cells("language"), examples, strict=True)):
        if not (example.lemma and example.form):
            skipped.append(row)
        elif not language and "language" in words.columns:
            raise ValueError(f"{words.table.place(row, words.columns['language'])}: the language is blank")
        else:
            languages.setdefault(language, []).append(example)
    if not languages:
        raise ValueError(f"{words.table.source} has no row with both a lemma and a form")
    if skipped:
        note(f"rows skipped for a blank word: {len(skipped):,}, from {words.table.place(skipped[0])}")
    return languages


def _header(table: Table, given: dict[str, str], needs_form: bool) -> dict[str, str] | None:
    """Return the name of each role's column, if some early row holds the names."""
    top = table.take(slice(SAMPLE_ROWS))
    taken = set(map(name_key, given.values()))
    for row, cells in enumerate(zip(*map(top.text, range(len(top.names))), strict=True)):
        present = {name_key(cell): cell for cell in cells}
        names = dict(given)
        for role, usual in USUAL_NAMES.items():
            if role not in given and (found := [key for key in usual if key in present and key not in taken]):
                names[role] = present[found[0]]
        if "lemma" in names and all(name_key(name) in present for name in given.values()):
            if needs_form and "form" in names:
                return names
            # To inflect takes only a lemma, whose name alone could be a word in a list or in UniMorph.
            is_first = row == 0 and (len(cells) == 1 or not _is_tags(cells[-1]))
            if not needs_form and (len(names) > 1 or given or is_first):
                return names
        if sum(map(bool, cells)) == len(cells) > 1 and row >= 3:  # Titles have ended.
            break
    return None


def _by_position(table: Table, told: bool, layout: tuple[str, ...]) -> tuple[str, ...]:
    """Return the roles of the first columns of a table in which no header was found."""
    width = len(table.names)
    if all("," in cell for cell in table.text(0)):
        raise ValueError(f"{table.source}: every first cell has a comma; is it --separator , that you need?")
    if width in (3, 4):  # A fourth column splits the form into segments.
        tags = min((2, 1), key=lambda j: (-_share_of_tags(table.text(j)), len(set(table.text(j)))))
        if _is_unimorph(table.text(tags)):
            return ("lemma", "form", "tags") if tags == 2 else ("lemma", "tags", "form")
    if layout and width <= 2:
        return layout[:width]
    if told and 2 <= width <= 4:
        return ("lemma", "form", "tags")[:width]
    if width == 1:
        raise ValueError(f"{table.source} has one column; it needs one of lemmas and one of forms")
    first = ", ".join(map(quoted, table.first_row()[:8]))
    hint = ", or use --no-header if that row is data" if width <= 4 else ""
    raise ValueError(
        f"{table.source}: cannot tell which columns hold the lemmas and the forms, as its first row is "
        f"{first}; name them with --lemma and --form{hint}"
    )


def _is_tags(cell: str) -> bool:
    return cell.isascii() and (cell.isupper() or ";" in cell)


def _share_of_tags(cells: list[str]) -> float:
    return sum(map(_is_tags, cells)) / len(cells)


def _is_unimorph(cells: list[str]) -> bool:
    """Tell a column of tags from its first cell on. Tags look like ``V;PST``, or at least recur."""
    if _is_tags(cells[0]) and _share_of_tags(cells) > 1 / 2:
        return True
    return cells.count(cells[0]) > 1 and 2 * len(set(cells)) <= len(cells) + 2


def _with_unnamed_tags(words: WordTable) -> WordTable:
    """Take a column of cells like ``V;PST`` as the tags, whatever its name. Else say what goes unused."""
    table = words.table
    unused = [j for j in range(len(table.names)) if j not in words.columns.values()]
    for j in unused:
        if 2 * sum(";" in cell and cell.isupper() for cell in table.text(j)) > len(table):
            return WordTable(table, words.columns | {"tags": j})
    if unused:
        names = ", ".join(quoted(table.names[j]) for j in unused[:8])
        note(f"{table.source}: not using {names}; if a column says which form a row has, name it with --tags")
    return words


def _of_languages(words: WordTable, wanted: list[str]) -> WordTable:
    if "language" not in words.columns:
        raise ValueError(f"{words.table.source} has no column of languages; name it with --language-column")
    cells = words.table.text(words.columns["language"])
    if missing := set(wanted) - set(cells):
        raise ValueError(f"{words.table.source} has no rows in the language {quoted(min(missing))}")
    return replace(words, table=words.table.take(np.isin(cells, wanted)))
