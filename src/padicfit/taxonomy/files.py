"""Read a taxonomy from a file: a list of paths or codes, a table, JSON, SKOS, Newick, OBO or NCBI's dump."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import quoted
from padicfit.errors import CellError, SeveralSheetsError
from padicfit.io.table import Table, parse_table
from padicfit.io.text import decode_text
from padicfit.taxonomy.build import Nodes
from padicfit.taxonomy.formats import json_table, ncbi_nodes, newick_nodes, obo_nodes, skos_nodes
from padicfit.taxonomy.labels import SPACED, clean, is_reading, reading_of, separator_of
from padicfit.taxonomy.prefixes import code_and_title, shapes_of
from padicfit.taxonomy.tables import ListColumn, is_usual_header, layout_of, listed_nodes, table_nodes
from padicfit.trees.forest import NO_NODE

_FORMATS = ("json", "turtle", "xml", "newick", "obo", "ncbi")
_ENDINGS = {".obo": "obo", ".json": "json", ".ttl": "turtle", ".nt": "turtle", ".rdf": "xml", ".dmp": "ncbi"}
_ENDINGS |= dict.fromkeys((".newick", ".nwk", ".tre", ".tree", ".nhx"), "newick")
_ENDINGS |= dict.fromkeys((".csv", ".tsv", ".tab"), "table")
_CONTENTS = {
    r"\d+\t\|\t": "ncbi",
    r"format-version:|(?s:.*\n)?\[Term\]": "obo",
    r'\{\s*"|\[\s*[{"]': "json",
    r"(?i)(#.*\s+)*+(@?(prefix\s+\S*:|base)\s*<|<\w+:\S+>\s+(a\s|<))": "turtle",
    r"<\?xml|<!(--|DOCTYPE)|<[A-Za-z](?s:.*)(</|/>)": "xml",
    r"(?is)#NEXUS|[(\[].*;\Z": "newick",
    r'(?i)([^\n>]*[\t,;] ?)?"?parent[ _]?(id)?"?(?(1)[\t,;\n]|[\t,;])': "table",  # A header of edges.
    r"((?=.*\S\t+\S.*\t).*(\n|\Z)){2}": "table",  # Two lines of three cells.
}
_MOST_SHEETS = 20  # Up to so many are each tried as the list.
_BINARY_TABLES = (b"PK\3\4", b"PAR1", b"\xd0\xcf\x11\xe0")  # How xlsx, Parquet and xls start.
_ID_AND_PATH = re.compile(r"([^\s>]+)(?:\s+[-:–]\s+|\s*\t\s*)(.+)")
_ANY_CODE = re.compile(r"(\S+?)[.:]?(?:\s+(?:[-:–]\s+)?(.+))?")
_CODE_AND_NAME = re.compile(r"([A-Z0-9]+[a-z]?(?:\.\w+|[-–][A-Z0-9]+)*)\.?(?::?\s+(?:[-:–]\s+)?(.+))?")


def file_nodes(
    data: bytes, source: str, named: list[str | None], format: str | None, tree: int | None, **options: Any
) -> Nodes:
    """Do the work of ``Taxonomy.read``. The ``named`` columns are the id, parent, name and any ranks."""
    kind, reading = (format, None) if format in _FORMATS else (None, format)
    if reading is not None and not is_reading(str(reading)):
        known = f"paths, codes, outline, names, {', '.join(_FORMATS)}, or a separator such as '/'"
        raise ValueError(f"format must be {known}; got {format!r}")
    ending = Path(re.sub(r"\.(gz|bz2|xz)$", "", source)).suffix.lower()
    kind = "table" if data.startswith(_BINARY_TABLES) else kind or _ENDINGS.get(ending)
    text = "" if kind in ("table", "ncbi") else decode_text(data, source, options.get("encoding"))
    ends = text[:10_000].lstrip() + text.rstrip()[-1:]
    kind = kind or next((_CONTENTS[pattern] for pattern in _CONTENTS if re.match(pattern, ends)), None)
    parsers = {
        "ncbi": lambda: ncbi_nodes(data, Path(source)),
        "newick": lambda: newick_nodes(text, tree),
        "obo": lambda: obo_nodes(text),
        "turtle": lambda: skos_nodes(text, "turtle"),
        "xml": lambda: skos_nodes(text, "xml"),
    }
    wanted = list(filter(None, named))
    if kind in parsers and not wanted:
        with _naming(source):
            return parsers[kind]()
    if not (kind or wanted) and (nodes := _line_nodes(text, source, reading)):
        return nodes
    if kind == "json":
        return _nodes_of(json_table(text, source), named, reading)
    try:
        return _nodes_of(_list_table(data, source, wanted, **options), named, reading)
    except SeveralSheetsError as error:
        titles = error.titles
    trees = {}  # Published workbooks have sheets of notes, indexes and changes too.
    for title in titles if len(titles) <= _MOST_SHEETS else ():
        options["sheet"] = title
        with suppress(ValueError):
            nodes = _nodes_of(_list_table(data, source, wanted, **options), named, reading)
            if max(nodes.parents) != NO_NODE:
                trees[title] = nodes._replace(columns_used=[(title, "sheet"), *nodes.columns_used])
    if len(trees) != 1:
        raise SeveralSheetsError(source, list(trees) or titles)
    return trees.popitem()[1]


def _list_table(data: bytes, source: str, wanted: list[str], header: bool = True, **options: Any) -> Table:
    """Read a table whose first row may be a node."""
    table = parse_table(data, source, wanted, header=header, **options)
    if wanted or not header or not _lacks_header(table):
        return table
    whole = parse_table(data, source, header=False, **options)
    return whole.take(slice(len(whole) - len(table) - 1, None))  # Titles stay out.


def _nodes_of(table: Table, named: list[str | None], reading: str | None) -> Nodes:
    columns = [ListColumn(table, place) for place in range(len(table.names))]
    layout = layout_of(columns, named, reading)
    with _naming(table.source, table.lines, table.line_word):
        return table_nodes(columns, layout, reading)


@contextmanager
def _naming(source: str, lines: Array | Sequence[int] = (), word: str = "line") -> Iterator[None]:
    """Put the file, and the line where it is known, before an error."""
    try:
        yield
    except CellError as error:
        raise ValueError(f"{source}, {word} {lines[error.row]}: {error.problem}") from None
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def _line_nodes(text: str, source: str, format: str | None) -> Nodes | None:
    """Read one node a line: a path, an id and a path, or a code and perhaps its title. A table gives None."""
    every = list(map(clean, text.split("\n")))
    numbers = [k for k, line in enumerate(every, 1) if line and (line[0] != "#" or line[1:2].isdigit())]
    lines = [every[k - 1] for k in numbers]
    sample = set(lines[:: len(lines) // 1000 + 1])
    matches = filter(None, map(_CODE_AND_NAME.fullmatch, sample))
    codes = sum(bool(re.search("[0-9]", match[1])) for match in matches)
    are_coded = 2 * codes >= len(sample) > 10 * sum(SPACED in line for line in sample)
    # A root with a dash in its name would repeat from line to line, as the id of "7 - A > B" does not.
    firsts = {match[1] for match in map(_ID_AND_PATH.fullmatch, sample) if match}
    with _naming(source, numbers):
        if "\0" in text:
            raise ValueError("it has a NUL byte, so it is not a list of paths or codes")
        if format in ("codes", "outline") or (format is None and are_coded):
            ids, names = _fields(lines, _ANY_CODE if format else _CODE_AND_NAME, "a code such as A01.1")
        elif format != "names" and 2 * len(firsts) > len(sample) and re.search("[0-9/]", "".join(firsts)):
            ids, names = _fields(lines, _ID_AND_PATH, "an id and a path")
            format = format or separator_of(names)
        else:
            ids, names = [""] * len(lines), lines
        del numbers[: len(lines) - len(names)]
        if format is None and not any(ids) and not any(">" in line or "__" in line for line in sample):
            if len(sample) > 1 and any(all(mark in line for line in lines) for mark in "\t,;"):
                return None
            if re.search(r"(?m)^[ \t]+\S", text) and re.search(r"(?m)^\S", text):
                raise ValueError("it seems to nest by indentation; write each whole path, as in 'A > B'")
        return listed_nodes(ids, names, format)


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
        is_like = any(cell.startswith(shape) or ("0" in cell and shape.startswith(cell)) for cell in shapes)
        is_code = (shape == "A" or "0" in shape) and not re.search("[A-Za-z]{4}", shape)
        if is_like and is_code and reading_of(cells) == "codes":
            return True
    if len(table.names) == 1 and not is_usual_header(name) and reading_of(cells) == "paths":
        doubt = f"the first row, {quoted(name)}, is taken for the header"  # A lone root looks just like one.
        warnings.warn(f"{table.source}: {doubt}; if it is not, use --no-header", stacklevel=5)
    return False
