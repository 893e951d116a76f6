"""Read a taxonomy from a file: a list of paths or codes, a table, JSON, SKOS, Newick, OBO or NCBI's dump."""

import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import quoted
from padicfit.io.table import Table, parse_table
from padicfit.io.text import decode_text, read_bytes
from padicfit.taxonomy import formats
from padicfit.taxonomy.build import Nodes
from padicfit.taxonomy.columns import is_reading, reading_of
from padicfit.taxonomy.labels import SPACED, CellError, clean, separator_of, split
from padicfit.taxonomy.prefixes import code_and_title, shapes_of
from padicfit.taxonomy.records import json_table, skos_nodes
from padicfit.taxonomy.roles import Columns, is_usual_header, layout_of
from padicfit.taxonomy.tables import listed_nodes, table_nodes

_FORMATS = ("json", "turtle", "xml", "newick", "obo", "ncbi")
_ENDINGS = {".obo": "obo", ".json": "json", ".ttl": "turtle", ".nt": "turtle", ".rdf": "xml"}
_ENDINGS |= dict.fromkeys((".newick", ".nwk", ".tre", ".tree", ".nhx"), "newick")
_STARTS = {
    "obo": re.compile(r"format-version:|(?s:.*\n)?\[Term\]"),
    "json": re.compile(r'\{\s*"|\[\s*[{"]'),
    "turtle": re.compile(r"(?i)(#.*\s+)*+(@?(prefix\s+\S*:|base)\s*<|<\w+:\S+>\s+(a\s|<))"),
    "xml": re.compile(r"<\?xml|<rdf:|<!(--|DOCTYPE)"),
    "newick": re.compile(r"(?i)#NEXUS"),
}
_HEADER_OF_EDGES = re.compile(r'(?i)([^\n>]*[\t,;] ?)?"?parent[ _]?(id)?"?(?(1)[\t,;\n]|[\t,;])')
_BINARY_TABLES = (b"PK\3\4", b"PAR1", b"\xd0\xcf\x11\xe0")  # How xlsx, Parquet and xls start.
_COMMENT = re.compile(r"#(?![0-9])")
_ID_AND_PATH = re.compile(r"([^\s>]+)(?:\s+[-:–]\s+|\s*\t\s*)(.+)")
_ANY_CODE = re.compile(r"(\S+?)[.:]?(?:\s+(?:[-:–]\s+)?(.+))?")
_CODE_AND_NAME = re.compile(r"([A-Z0-9]+[a-z]?(?:\.\w+|[-–][A-Z0-9]+)*)\.?(?::?\s+(?:[-:–]\s+)?(.+))?")


def file_nodes(
    data: bytes, source: str, columns: Columns, format: str | None, tree: int | None, **options: Any
) -> Nodes:
    """Do the work of ``Taxonomy.read`` on the bytes of a file. The options are those of a table."""
    if format not in (None, *_FORMATS) and not is_reading(str(format)):
        known = f"paths, codes, outline, names, {', '.join(_FORMATS)}, or a separator such as '/'"
        raise ValueError(f"format must be {known}; got {format!r}")
    ending = os.path.splitext(re.sub(r"\.(gz|bz2|xz)$", "", source))[1].lower()
    if format == "ncbi" or (not format and (ending == ".dmp" or re.match(rb"\d+\t\|\t", data))):
        with _naming(source):
            return formats.ncbi_nodes(data, _ncbi_names(Path(source)))
    table, reading = None, None if format in _FORMATS else format
    if not (data.startswith(_BINARY_TABLES) or ending in (".csv", ".tsv", ".tab")):
        text = decode_text(data, source, options.get("encoding"))
        if (kind := format if format in _FORMATS else _format_of(text, ending)) == "json":
            table = json_table(text, source)
        elif kind and not any(columns):
            with _naming(source):
                if kind == "newick":
                    return formats.newick_nodes(text, tree)
                return formats.obo_nodes(text) if kind == "obo" else skos_nodes(text, kind)
        has_lines = not (kind or any(columns) or _HEADER_OF_EDGES.match(text[:10_000].lstrip()))
        if has_lines and (nodes := _line_nodes(text, source, format)):
            return nodes
    table = _table(data, source, columns, options) if table is None else table
    layout = layout_of(table, columns, reading)
    with _naming(source, table.lines, table.line_word):
        return table_nodes(table, layout, reading)


def _format_of(text: str, ending: str) -> str | None:
    """Find the format of a text that is neither a table nor a list of lines."""
    start = text[:10_000].lstrip()
    kind = _ENDINGS.get(ending) or next((kind for kind in _STARTS if _STARTS[kind].match(start)), None)
    return kind or ("newick" if start.startswith(("(", "[")) and text.rstrip().endswith(";") else None)


def _table(data: bytes, source: str, columns: Columns, options: dict[str, Any]) -> Table:
    """Read a table, whose first row may be a node though nobody said so."""
    wanted = [*filter(None, columns[:3]), *columns.ranks]
    table = parse_table(data, source, wanted, **options)
    if wanted or not options.get("header", True) or not _lacks_header(table):
        return table
    options["header"] = False
    whole = parse_table(data, source, **options)
    return whole.take(slice(len(whole) - len(table) - 1, None))  # Titles stay out.


@contextmanager
def _naming(source: str, lines: Array | Sequence[int] = (), word: str = "line") -> Iterator[None]:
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
    if sample and all(re.search(r"\S\t+\S.*\t", raw) for raw in text.split("\n", 2)[:2]):
        return None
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
        return listed_nodes(ids, names, format)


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


def _lacks_header(table: Table) -> bool:
    """Tell whether the header is really the first row: it has a path, or a code like those below it."""
    if table.names[0].casefold() in ("id", "code"):
        return False
    for j, name in enumerate(table.names[:2]):
        cells = table.text(j)
        separator = separator_of(cells)
        if separator in name or any(cell.startswith(name + separator) for cell in cells):
            return True
        shape, *others = shapes_of([code_and_title(name)[0] if len(table.names) == 1 else name, *cells])
        shapes = {"00-00", "A00-A00", *others}
        is_like = any(
            other.startswith(shape) or ("0" in other and shape.startswith(other)) for other in shapes
        )
        is_code = (shape == "A" or "0" in shape) and not re.search("[A-Za-z]{4}", shape)
        if is_like and is_code and reading_of(cells) == "codes":
            return True
    if len(table.names) > 1 or is_usual_header(name) or reading_of(cells) != "paths":
        return False
    # A root with no children looks just like a header. It is likelier in a list that has a row for each root.
    is_root = {split(cell, separator)[0] for cell in cells} <= set(cells)
    taken, cure = ("a node", "--name") if is_root else ("the header", "--no-header")
    message = f"{table.source}: the first row, {quoted(name)}, is taken for {taken}; if it is not, use {cure}"
    warnings.warn(message, stacklevel=5)
    return is_root
