"""Read a taxonomy from a file: a list of paths or codes, a table, Newick, OBO or NCBI's dump."""

import os
import re
import string
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from padicfit.arithmetic.exact import quoted
from padicfit.io.table import Table, parse_table
from padicfit.io.text import decode_text, read_bytes
from padicfit.taxonomy import formats
from padicfit.taxonomy.build import (
    Nodes,
    first_names,
    nodes_of_codes,
    nodes_of_edges,
    nodes_of_listed_paths,
    with_scheme,
)
from padicfit.taxonomy.columns import is_reading, reading_of, separator_for
from padicfit.taxonomy.labels import SPACED, CellError, clean, distinct_keys, rank_paths, separator_of
from padicfit.taxonomy.prefixes import are_bands, code_and_title, list_their_groups

_ENDINGS = {".obo": "obo"} | dict.fromkeys((".newick", ".nwk", ".tre", ".tree", ".nhx"), "newick")
_STARTS = {
    "obo": re.compile(r"format-version:|(?s:.*\n)?\[Term\]"),
    "newick": re.compile(r"(?i)#NEXUS"),
    "table": re.compile(r'(?i)"?parent[ _]?(id)?"?[\t,;]|[^\n>]*[\t,;] ?"?parent[ _]?(id)?"?[\t,;\n]'),
}
_NO_PARENT = ("NULL", "null", "\\N", "-1", "NA")  # As exports mark a root, unless some node has that id.
_USUAL_COLUMNS = (
    ("child_id", "child", "id", "code"),
    ("parent_id", "parent", "parent_code"),
    ("child_name", "name", "path", "label", "title", "description"),
)
_LINNAEAN = ("domain", "kingdom", "phylum", "class", "order", "family", "tribe", "genus", "species")
_RANKS = [prefix + rank for rank in _LINNAEAN for prefix in ("super", "", "sub")]
_RANKS += [f"{word} {level}" for word in ("level", "tier") for level in range(20)]
_SHAPES = str.maketrans(string.digits + string.ascii_uppercase, "0" * 10 + "A" * 26)
_SERIAL = re.compile("[1-9][0-9]*")
_COMMENT = re.compile(r"#(?![0-9])")
_ID_AND_PATH = re.compile(r"([^\s>]+)(?:\s+[-:–]\s+|\s*\t\s*)(.+)")
_ANY_CODE = re.compile(r"(\S+?)[.:]?(?:\s+(?:[-:–]\s+)?(.+))?")
_CODE_AND_NAME = re.compile(r"([A-Z0-9]+[a-z]?(?:\.\w+|[-–][A-Z0-9]+)*)\.?(?::?\s+(?:[-:–]\s+)?(.+))?")


class Columns(NamedTuple):
    """The columns of a table that hold a hierarchy."""

    id: str | None = None
    parent: str | None = None
    name: str | None = None
    ranks: Sequence[str] = ()


def file_nodes(
    data: bytes, source: str, columns: Columns, format: str | None, tree: int | None, **options: Any
) -> Nodes:
    """Do the work of ``Taxonomy.read`` on the bytes of a file. The options are those of a table."""
    if format not in (None, "newick", "obo", "ncbi") and not is_reading(str(format)):
        known = "paths, codes, outline, names, newick, obo, ncbi, or a separator such as '/'"
        raise ValueError(f"format must be {known}; got {format!r}")
    ending = os.path.splitext(re.sub(r"\.(gz|bz2|xz)$", "", source))[1].lower()
    if format == "ncbi" or (not format and (ending == ".dmp" or re.match(rb"\d+\t\|\t", data))):
        with _naming(source):
            return formats.ncbi_nodes(data, _ncbi_names(Path(source)))
    if not (any(columns) or data.startswith((b"PK\3\4", b"PAR1")) or ending in (".csv", ".tsv", ".tab")):
        text = decode_text(data, source, options.get("encoding"))
        start = text[:10_000].lstrip()
        kind = format or _ENDINGS.get(ending) or next((k for k in _STARTS if _STARTS[k].match(start)), None)
        with _naming(source):
            if kind == "obo":
                return formats.obo_nodes(text)
            if kind == "newick" or (
                not kind and start.startswith(("(", "[")) and text.rstrip().endswith(";")
            ):
                return formats.newick_nodes(text, tree)
        if not _STARTS["table"].match(start) and (nodes := _line_nodes(text, source, format)):
            return nodes
    wanted = [*filter(None, columns[:3]), *columns.ranks]
    table = parse_table(data, source, wanted, **options)
    if not wanted and options.get("header", True) and _lacks_header(table):
        options["header"] = False
        whole = parse_table(data, source, wanted, **options)
        table = whole.take(slice(len(whole) - len(table) - 1, None))  # Titles stay out.
    return _table_nodes(table, format, *(columns if wanted else _usual_columns(table, format)))


@contextmanager
def _naming(source: str, lines: Any = (), word: str = "line") -> Iterator[None]:
    """Put the file, and the line where it is known, before an error."""
    try:
        yield
    except CellError as error:
        raise ValueError(f"{source}, {word} {lines[error.row]}: {error.problem}") from None
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def _ncbi_names(path: Path) -> bytes:
    """Read the ``names.dmp`` that lies beside a ``nodes.dmp``."""
    beside = path.with_name(path.name.replace("nodes", "names") if "nodes" in path.name else "names.dmp")
    if beside.exists():
        return read_bytes(beside)
    warnings.warn(f"{path} has no {beside.name} beside it, so its nodes are named by their ids", stacklevel=4)
    return b""


def _line_nodes(text: str, source: str, format: str | None) -> Nodes | None:
    """Read one node a line: a path, an id and a path, or a code and perhaps its title. A table gives None."""
    every = list(map(clean, text.split("\n")))
    numbers = [k for k, line in enumerate(every, 1) if line and not _COMMENT.match(line)]
    lines = [every[k - 1] for k in numbers]
    sample = set(lines[:: len(lines) // 1000 + 1])
    with _naming(source, numbers):
        if "\0" in text:
            raise ValueError("it has a NUL byte, so it is not a list of paths or codes")
        if format in ("codes", "outline") or (format is None and _are_coded(sample)):
            ids, names = _fields(lines, _ANY_CODE if format else _CODE_AND_NAME, "a code such as A01.1")
        elif format != "names" and _have_ids(sample):
            ids, names = _fields(lines, _ID_AND_PATH, "an id and a path")
            format = format or separator_of(names)
        else:
            ids, names = [""] * len(lines), lines
        del numbers[: len(lines) - len(names)]
        if format is None and not any(ids) and not any(">" in line or "__" in line for line in sample):
            if len(sample) > 1 and any(all(mark in line for line in lines) for mark in "\t,;"):
                return None
            if re.search(r"(?m)^[ \t]+\S", text) and re.search(r"(?m)^\S", text):
                raise ValueError(
                    "it seems to nest by indentation; write each node's whole path, as in 'A > B'"
                )
        return _listed_nodes(ids, names, format)


def _are_coded(sample: set[str]) -> bool:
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


def _listed_nodes(ids: list[str], names: list[str], format: str | None) -> Nodes:
    """Make the tree of a list with no parents, from its paths or else from its codes."""
    labels = names if any(names) else ids
    reading = format or _reading(ids, labels)
    if not format and are_bands(ids if any(ids) else names):
        return nodes_of_listed_paths(labels, ids if labels is names else names, "")
    if reading in ("codes", "outline") or (reading == "names" and not format and any(ids)):
        if not (any(ids) and any(names)):  # One column, as in "311 Food".
            ids, names = map(list, zip(*map(code_and_title, labels), strict=True))
        codes = list(filter(None, ids))
        outline = {"outline": True, "codes": False}.get(format or "")
        return nodes_of_codes(codes, first_names(zip(ids, names, strict=True)), outline)
    separator = separator_for(labels, format)
    return nodes_of_listed_paths(labels, ids if labels is names else names, separator)


def _reading(ids: list[str], labels: list[str]) -> str:
    """Say how to read a list's labels. Beside codes that make a tree, a ``;`` or ``/`` is part of a title."""
    if 10 * sum(SPACED in label for label in labels) > len(labels):
        return "paths"
    return "names" if labels is not ids and list_their_groups(ids) else reading_of(labels)


def _table_nodes(
    table: Table,
    format: str | None,
    id: str | None,
    parent: str | None,
    name: str | None,
    ranks: Sequence[str],
) -> Nodes:
    if ranks and (parent or name):
        raise ValueError("ranks gives the whole path, so it does not combine with parent or name")
    if parent:
        id = _referred_column(table, parent, id, name)
    # In a table of edges, a root is named only on the parents' side.
    twin = re.sub("(?i)child", "parent", name or "")
    ids, parents, names, parent_names = (
        list(map(clean, table.text(column))) if column else [""] * len(table)
        for column in (id, parent, name, twin if twin != (name or "") and table.has(twin) else None)
    )
    if parent and "" in ids:
        raise ValueError(f"{table.place(ids.index(''), id)}: the cell is blank, so the row is no node")
    rank_cells = [table.text(column) for column in ranks]
    with _naming(table.source, table.lines, table.line_word):
        if parent:
            parents = _parent_ids(ids, parents)
            named = first_names(zip(parents, parent_names, strict=True))
            named |= first_names(zip(ids, names, strict=True))
            return with_scheme(nodes_of_edges(zip(ids, parents, strict=True), named))
        if ranks:
            keys, position = distinct_keys(rank_paths(zip(*rank_cells, strict=True)), "")
            return nodes_of_listed_paths([keys[k] for k in position.tolist()], ids)
        return _listed_nodes(ids, names, format)


def _lacks_header(table: Table) -> bool:
    """Tell whether the header is really the first row: it has a path, or a code like those below it."""
    for j, name in enumerate(table.names[:2]):
        cells = table.text(j)
        separator = separator_of(cells)
        if separator in name or any(cell.startswith(name + separator) for cell in cells):
            return True
        shape = (code_and_title(name)[0] if len(table.names) == 1 else name).translate(_SHAPES)
        shapes = {"00-00", "A00-A00", *(cell.translate(_SHAPES) for cell in cells)}
        is_like = any(
            other.startswith(shape) or ("0" in other and shape.startswith(other)) for other in shapes
        )
        is_code = (shape == "A" or "0" in shape) and not re.search("[A-Za-z]{4}", shape)
        if is_like and is_code and reading_of(cells) == "codes":
            return True
    return False


def _usual_columns(table: Table, format: str | None) -> Columns:
    """Find the columns by their usual names, or else by what they hold."""
    id, parent, name = (next(filter(table.has, names), None) for names in _USUAL_COLUMNS)
    if parent:
        return Columns(id, parent, name)
    if len(ranks := list(filter(table.has, _RANKS))) > 2:
        return Columns(id, ranks=ranks)
    ids = table.text(id) if id else []
    holding = {
        name: _reading(ids * (name != id), table.text(j)) for j, name in enumerate(table.names) if name
    }
    paths = [column for column in holding if holding[column] == "paths"]
    codes = [column for column in holding if "code" in column.casefold()]
    is_narrow = len(table.names) <= 2
    if not codes and is_narrow and not paths:
        # Row numbers such as 1, 12 and 120 are no codes.
        is_serial = (
            id == "id" and not format and all(map(_SERIAL.fullmatch, ids)) and len(set(map(len, ids))) > 1
        )
        codes = [column for column in holding if holding[column] == "codes" and not is_serial]
    if len(paths) == 1 and (is_narrow or table.has("path") or id):
        if is_narrow and not id:
            unique = [column for column in holding if len(set(table.text(column))) == len(table)]
            id = next((column for column in unique if column != paths[0]), None)
        return Columns(id, None, paths[0])
    if len(codes) == 1 and (is_narrow or holding[codes[0]] == "codes"):
        others = [column for column in holding if column != codes[0]]
        titles = [column for column in others if is_narrow or re.search("(?i)title|name|descr|label", column)]
        return Columns(codes[0], None, name or next(iter(titles), None))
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
