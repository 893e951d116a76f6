"""Read a taxonomy from a file: a list of paths or codes, a table, Newick, OBO, or a saved codebook."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from padicfit.arithmetic.exact import quoted
from padicfit.base.model_file import parse_model
from padicfit.io.table import Table, parse_table
from padicfit.io.text import Source, decode_text, read_bytes, source_name
from padicfit.taxonomy.build import nodes_of_edges, nodes_of_listed_paths
from padicfit.taxonomy.formats import newick_nodes, obo_nodes
from padicfit.taxonomy.labels import SPACED, CellError, Key, clean, key_of, separator_of
from padicfit.taxonomy.tree import Taxonomy

FORMATS = ("paths", "codes", "outline", "newick", "obo")

_ENDINGS = {".obo": "obo"} | dict.fromkeys((".newick", ".nwk", ".tre", ".tree", ".nhx"), "newick")
_TABLE_ENDINGS = (".csv", ".tsv", ".tab")
_NO_PARENT = ("NULL", "null", "\\N", "-1")  # As databases export a root, unless some node has that id.
_USUAL_COLUMNS = {
    "id": ("child_id", "child", "id", "code"),
    "parent": ("parent_id", "parent", "parent_code"),
    "name": ("child_name", "name", "path", "label", "title", "description"),
}
_PARENT_HEADER = re.compile(r'(?i)"?parent[ _]?(id)?"?[\t,;]|[^\n>]*[\t,;] ?"?parent[ _]?(id)?"?[\t,;\n]')
_ANY_CODE = re.compile(r"(\S+?)[.:]?(?:\s+(?:[-:–]\s+)?(.+))?")
_COMMENT = re.compile(r"#(?![0-9])")
_ID_AND_PATH = re.compile(r"([^\s>]+)(?:\s+[-:–]\s+|\s*\t\s*)(.+)")
_CODE_AND_NAME = re.compile(r"([A-Z0-9]+[a-z]?(?:\.\w+)*)\.?(?::?\s+(?:[-:–]\s+)?(.+))?")


def read_taxonomy(
    path: Source, columns: dict[str, Any], format: str | None, **table_options: Any
) -> Taxonomy:
    """Do the work of ``Taxonomy.read``. ``columns`` has the keys id, parent, name and ranks."""
    if format not in (None, *FORMATS):
        raise ValueError(f"format must be one of {FORMATS}, got {format!r}")
    data, source = read_bytes(path), source_name(path)
    ending = os.path.splitext(source)[1].lower()
    if isinstance(columns["ranks"], str):
        columns = columns | {"ranks": [columns["ranks"]]}
    wanted = [name for key in _USUAL_COLUMNS if (name := columns[key])] + list(columns["ranks"] or ())
    is_table = wanted or data.startswith((b"PK\3\4", b"PAR1")) or ending in _TABLE_ENDINGS
    text = "" if is_table else decode_text(data, source)
    start = text[:10_000].lstrip()
    if re.match(r'\{\s*"', start):
        if not isinstance(saved := parse_model(data, source), Taxonomy):
            raise ValueError(f"{source} holds a model, not a taxonomy")
        return saved
    if is_table or _PARENT_HEADER.match(start):
        return _from_table(parse_table(data, source, wanted, **table_options), format, **columns)
    format = format or _ENDINGS.get(ending) or _format_of(start, text)
    if format not in ("obo", "newick"):
        return _from_lines(text, source, format)
    with _naming(source):
        return (
            Taxonomy.of(obo_nodes(text), "id") if format == "obo" else Taxonomy.of(newick_nodes(text), "name")
        )


def _format_of(start: str, text: str) -> str | None:
    if start.startswith("format-version:") or re.search(r"(?m)^\[Term\]", start):
        return "obo"
    return "newick" if start.startswith(("(", "[", "#NEXUS")) and text.rstrip().endswith(";") else None


@contextmanager
def _naming(source: str, lines: Any = (), word: str = "line") -> Iterator[None]:
    """Put the file, and the line where it is known, before an error."""
    try:
        yield
    except CellError as error:
        raise ValueError(f"{source}, {word} {lines[error.row]}: {error.problem}") from None
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def _from_lines(text: str, source: str, format: str | None) -> Taxonomy:
    """Read one node a line: a path, an id and a path, or a prefix code and perhaps its name."""
    every = list(map(clean, text.split("\n")))
    numbers = [k for k, line in enumerate(every, 1) if line and not _COMMENT.match(line)]
    lines = [every[k - 1] for k in numbers]
    sample = set(lines[:: len(lines) // 1000 + 1])
    with _naming(source, numbers):
        if "\0" in text:
            raise ValueError("it has a NUL byte, so it is not a list of paths or codes")
        if format is None and _are_codes(sample):
            format = "prefixes"
        if format not in (None, "paths"):
            codes, names = _fields(
                lines, _CODE_AND_NAME if format == "prefixes" else _ANY_CODE, "a code such as A01.1"
            )
            return _from_codes(codes, names, format)
        ids, paths = (
            _fields(lines, _ID_AND_PATH, "an id and a path")
            if _have_ids(sample)
            else ([""] * len(lines), lines)
        )
        del numbers[: len(lines) - len(paths)]
        if format is None and not any(">" in line for line in sample):
            if re.search(r"(?m)^[ \t]+\S", text) and re.search(r"(?m)^\S", text):
                raise ValueError(
                    "it seems to nest by indentation; write each node's whole path, as in 'A > B'"
                )
            if len(sample) > 1 and any(all(mark in path for path in paths) for mark in "\t,;"):
                raise ValueError(
                    "it seems to be a table; name its columns with id, parent and name, or with ranks"
                )
        return _from_paths(paths, ids, "text")


def _are_codes(sample: set[str]) -> bool:
    coded = sum(
        bool((match := _CODE_AND_NAME.fullmatch(line)) and re.search("[0-9]", match[1])) for line in sample
    )
    return 2 * coded >= len(sample) > 10 * sum(SPACED in line for line in sample)


def _have_ids(sample: set[str]) -> bool:
    """Tell ``7 - A > B`` from a root with a dash in its name, which would repeat from line to line."""
    ids = {match[1] for match in map(_ID_AND_PATH.fullmatch, sample) if match}
    return 2 * len(ids) > len(sample) and any(re.search("[0-9/]", id) for id in ids)


def _fields(lines: list[str], pattern: re.Pattern[str], expected: str) -> tuple[list[str], list[str]]:
    """Split each line in two. Titles may stand above the first that fits."""
    firsts, seconds = [], []
    for row, line in enumerate(lines):
        if match := pattern.fullmatch(line):
            firsts.append(match[1])
            seconds.append(match[2] or "")
        elif firsts or ">" in line:
            raise CellError("", row, f"{quoted(line)} is not {expected}, as the other lines are")
    return firsts, seconds


def _from_paths(keys: Sequence[Key], ids: Sequence[str], form: str) -> Taxonomy:
    return Taxonomy.of(nodes_of_listed_paths(keys, ids, separator_of(keys)), form)


def _from_codes(codes: list[str], names: list[str], format: str | None) -> Taxonomy:
    outline = {"outline": True, "codes": False}.get(format or "")
    return Taxonomy.from_codes(codes, _first_names(codes, names), outline=outline)


def _first_names(ids: list[str], names: list[str]) -> dict[str, str]:
    """Name each id. Of several names it takes the first in sorted order, whatever the order of the rows."""
    found: dict[str, str] = {}
    for id, name in zip(ids, names, strict=True):
        if name and name <= found.get(id, name):
            found[id] = name
    return found


def _from_table(
    table: Table,
    format: str | None,
    id: str | None,
    parent: str | None,
    name: str | None,
    ranks: Sequence[str] | None,
) -> Taxonomy:
    if ranks and (parent or name):
        raise ValueError("ranks gives the whole path, so it does not combine with parent or name")
    if not (id or parent or name or ranks):
        id, parent, name = _usual_columns(table)
    if parent:
        id = _referred_column(table, parent, id, name)
    blank = [""] * len(table)
    ids, parents, names = (
        list(map(clean, table.text(column))) if column else blank for column in (id, parent, name)
    )
    if parent:
        if "" in ids:
            raise ValueError(f"{table.place(ids.index(''), id)}: the cell is blank, so the row is no node")
        # In a table of edges, a root is named only on the parents' side.
        twin = re.sub("(?i)child", "parent", name or "")
        above = list(map(clean, table.text(twin))) if twin != (name or "") and table.has(twin) else blank
    rank_cells = [table.text(column) for column in ranks or ()]
    with _naming(table.source, table.lines, table.line_word):
        if parent:
            parents = _parent_ids(ids, parents)
            named = _first_names(parents, above) | _first_names(ids, names)
            return Taxonomy.of(nodes_of_edges(zip(ids, parents, strict=True), named), "id")
        if ranks:
            return _from_paths(_rank_paths(rank_cells), ids, "tuple")
        paths = names if name else ids
        if (
            format == "paths"
            or not id
            or (format is None and 10 * sum(SPACED in path for path in paths) > len(paths))
        ):
            return _from_paths(paths, ids if name else blank, "text")
        return _from_codes(ids, names, format)


def _usual_columns(table: Table) -> list[str | None]:
    id, parent, name = (next(filter(table.has, names), None) for names in _USUAL_COLUMNS.values())
    if parent:
        return [id, parent, name]
    if id == "code" and len(table.names) <= 2:
        return [id, None, name]
    holding_paths = [
        name for j, name in enumerate(table.names) if any(SPACED in cell for cell in table.text(j))
    ]
    if len(holding_paths) == 1 and (len(table.names) == 1 or table.has("path") or id):
        first = table.text(holding_paths[0])
        if SPACED in holding_paths[0] or any(cell.startswith(holding_paths[0] + SPACED) for cell in first):
            raise ValueError(f"{table.source} has no header; add one, or save the paths as a .txt file")
        return [id if id != "code" else None, None, holding_paths[0]]
    shown = ", ".join(map(quoted, table.names[:20]))
    raise ValueError(
        f"{table.source}: say which columns hold the hierarchy, with id, parent and name or with ranks; "
        f"it has {shown} (padicfit encode takes these options, and its --save writes a codebook for fit)"
    )


def _referred_column(table: Table, parent: str, id: str | None, name: str | None) -> str:
    """Return the column of ids. Without ``id``, it is the one in which the parents are found."""
    own = table.find(parent)
    parents = set(table.text(own)) - {""}
    chosen = id or name
    if chosen and 2 * len(parents.intersection(table.text(chosen))) >= len(parents):
        return chosen
    for j, other in enumerate(table.names):
        cells = set(table.text(j))
        if j != own and 2 * len(cells) > len(table) and 2 * len(parents & cells) > len(parents):
            if not id:
                return other
            if parents.isdisjoint(table.text(id)):
                raise ValueError(
                    f"{table.source}: the parents are found in {quoted(other)}, so give that as id"
                )
    if not chosen:
        raise ValueError(f"{table.source}: say with id which column {quoted(parent)} refers to")
    return chosen


def _parent_ids(ids: list[str], parents: list[str]) -> list[str]:
    known = set(ids)
    strangers = set(parents) - known
    # A column of integers with gaps is often saved as floats.
    meant = {text: text[:-2] for text in strangers if text.endswith(".0") and text[:-2] in known}
    meant |= dict.fromkeys(strangers.intersection(_NO_PARENT), "")
    return [meant.get(text, text) for text in parents] if meant else parents


def _rank_paths(columns: list[list[str]]) -> list[Key]:
    paths: list[Key] = []
    try:
        for row in zip(*columns, strict=True):
            paths.append(key_of(row))
    except ValueError as error:
        raise CellError("", len(paths), str(error)) from None
    return paths
