"""Lists that are neither tables nor lines: NCBI's dump, OBO, SKOS, Newick and JSON."""

import heapq
import io
import json
import re
import warnings
from array import array
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from padicfit.arithmetic.exact import quoted
from padicfit.io.arrow import from_texts
from padicfit.io.column import Column, check_size
from padicfit.io.table import Table
from padicfit.io.text import read_bytes, reading
from padicfit.limits import MAX_DEPTH, check_limit
from padicfit.taxonomy.build import Nodes, arranged, nodes_of_edges, nodes_of_links
from padicfit.taxonomy.descriptions import DEFINITIONS, SYNONYMS, TITLE, described
from padicfit.taxonomy.labels import clean
from padicfit.trees.forest import NO_NODE

Json = dict[str, "Json"] | list["Json"] | str | bool | None  # Numbers stay text, as they were written.

_NCBI_NODE = re.compile(rb"(?:\xef\xbb\xbf)?(\d{1,18})\t\|\t(\d{1,18})\t\|")
_NCBI_NAME = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?(\d+)\t\|\t([^\t]*)\t\|\t[^\t]*\t\|\tscientific name\t")
_OBO_LINE = re.compile(r"\[(?P<stanza>\w+)\]\s*(!.*)?|(?P<tag>[^\s:!]+):(?P<value>.*)|(!.*)?")
# Qualifiers, then a comment. An id has no spaces, so nothing need set them off from it.
_OBO_REMARKS = r"""(?<!\\)(\{[^{}=]*=(?:"(?:\\.|[^"\\])*+"|[^{}"])*+\}\s*)?(!.*)?$"""
_OBO_AFTER_ID, _OBO_AFTER_NAME = re.compile(_OBO_REMARKS), re.compile(r"\s" + _OBO_REMARKS)
_OBO_QUOTED = re.compile(r'\s*"((?:\\.|[^"\\])*)"')
_OBO_TAGS = ("id", "alt_id", "name", "is_a", "is_obsolete")
_OBO_ROLES = dict.fromkeys(("synonym", "exact_synonym", "narrow_synonym"), TITLE) | {"def": DEFINITIONS}
_SKOS, _SKOS_XL = "http://www.w3.org/2004/02/skos/core#", "http://www.w3.org/2008/05/skos-xl#"
_SKOS_ROLES = {
    **{_SKOS + name: TITLE for name in ("prefLabel", "altLabel", "hiddenLabel")},
    **{_SKOS + name: DEFINITIONS for name in ("definition", "scopeNote")},
    "http://purl.org/dc/terms/description": DEFINITIONS,
    _SKOS + "example": SYNONYMS,
}
_NEWICK_TOKEN = re.compile(
    r"""\s+ | \[[^\]]*\]
    | (?P<length>:\s*(?:\[[^\]]*\]\s*)*[-+.\deE]*)
    | '(?P<quoted>(?:[^']|'')*+)'
    | (?P<word>[^][(),:;'\s][^][(),:;\n]*)
    | (?P<mark>.)""",
    re.VERBOSE,
)
_NEWICK_PROBLEMS = {
    ";": "a bracket is not closed",
    ")": "this bracket closes none",
    ",": "a comma stands outside all brackets",
    "'": "this apostrophe opens a quotation that is not closed",
    "[": "a comment is not closed",
}
_SUPPORT = re.compile(r"[0-9.][0-9./eE-]*")
_MOST_SUPPORT = 1000  # Out of so many bootstrap samples.


def ncbi_nodes(dump: bytes, path: Path) -> Nodes:
    """Read ``nodes.dmp``, and the scientific names in the ``names.dmp`` beside it. Bytes save memory."""
    beside = path.with_name(path.name.replace("nodes", "names") if "nodes" in path.name else "names.dmp")
    if not beside.exists():
        warnings.warn(f"{path} has no {beside.name} beside it, so ids serve as names", stacklevel=4)
    rows = _NCBI_NAME.finditer(read_bytes(beside) if beside.exists() else b"")
    names = {int(match[1]): clean(match[2].decode()) for match in rows}
    del rows
    pairs = array("q")
    for number, line in enumerate(io.BytesIO(dump), 1):
        if match := _NCBI_NODE.match(line):
            pairs.extend(map(int, match.groups()))
        elif line.strip():
            raise ValueError(f"line {number} does not start with an id and its parent's, as in nodes.dmp")
    ids, links = np.unique(pairs, return_inverse=True)
    labels = [names.pop(id, "") or str(id) for id in ids.tolist()]
    return nodes_of_links(links.reshape(-1, 2), list(map(str, ids.tolist())), labels)


def obo_nodes(text: str) -> Nodes:
    """Read the terms, their ``is_a`` links and other ids. An obsolete term with no parent is left out."""
    values: dict[str, list[tuple[int, str]]] = {tag: [] for tag in (*_OBO_TAGS, *_OBO_ROLES)}
    terms = []  # A term is known by the line on which it starts.
    term = 0
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not (match := _OBO_LINE.fullmatch(line)):
            raise ValueError(f"line {number} is not valid OBO: {quoted(line, 80)}")
        stanza, tag, value = match.group("stanza", "tag", "value")
        if stanza:
            term = number if stanza == "Term" else 0
            terms.append(term)
        elif term and tag in _OBO_ROLES and (quotation := _OBO_QUOTED.match(value)):
            values[tag].append((term, _unescaped(quotation[1])))
        elif term and tag in _OBO_TAGS:
            if "!" in value or "{" in value:
                value = (_OBO_AFTER_NAME if tag == "name" else _OBO_AFTER_ID).sub("", value, 1)
            values[tag].append((term, _unescaped(value)))
    ids = dict(values["id"])
    counts = Counter(term for term, _ in values["id"])
    for term in filter(None, terms):
        if counts[term] != 1 or not ids[term]:
            raise ValueError(f"the term at line {term} must have one id")
    children = dict(values["is_a"])
    for term, flag in values["is_obsolete"]:
        if flag == "true" and term not in children:
            ids.pop(term, None)

    def pairs(tag: str) -> list[tuple[str, str]]:
        return [(ids[term], value) for term, value in values[tag] if term in ids]

    own = set(ids.values())
    main = {other: id for id, other in pairs("alt_id") if other not in own}
    roots = [(id, "") for term, id in ids.items() if term not in children]
    nodes = nodes_of_edges([*roots, *pairs("is_a")], dict(reversed(pairs("name"))), main)
    return described(nodes, ((id, role, text) for tag, role in _OBO_ROLES.items() for id, text in pairs(tag)))


def _unescaped(text: str) -> str:
    if "\\" in text:
        text = re.sub(r"\\(.)", lambda match: " " if match[1] in "nWt" else match[1], text)
    return clean(text)


def skos_nodes(text: str, syntax: str) -> Nodes:
    """Read the concepts of Turtle or RDF/XML. Neither parser follows an address in the text."""
    from rdflib import RDF, SKOS, Graph, Literal, URIRef  # It is slow to import.

    if syntax == "xml" and str(RDF) not in text:
        raise ValueError("it is XML or HTML, but not SKOS; get the list as a table, as JSON or as SKOS")
    with reading("it", "Turtle" if syntax == "turtle" else "RDF/XML"):
        graph = Graph().parse(data=text, format=syntax, publicID="file:///")
    links = {*graph.subject_objects(SKOS.broader), *graph.subject_objects(~SKOS.narrower)}
    concepts = {*graph.subjects(RDF.type, SKOS.Concept), *(concept for link in links for concept in link)}
    if not concepts:
        raise ValueError("it has no SKOS concepts")

    def texts(predicate: str) -> list[tuple[str, str]]:
        """Return each concept's texts, those in English first. A label or note may be a resource."""
        plain, extended = URIRef(predicate), URIRef(predicate.replace(_SKOS, _SKOS_XL))
        inner = URIRef(_SKOS_XL + "literalForm") | RDF.value
        pairs = graph.subject_objects(plain | (plain | extended) / inner)
        literals = [(str(uri), text) for uri, text in pairs if uri in concepts and isinstance(text, Literal)]
        found = [(text.language or "en", uri, clean(str(text))) for uri, text in literals]
        found.sort(key=lambda item: (not item[0].startswith("en"), item))
        return [(uri, text) for _, uri, text in found if text]

    edges = [(str(concept), "") for concept in concepts] + [(str(a), str(b)) for a, b in links]
    titles, codes = (dict(reversed(texts(_SKOS + name))) for name in ("prefLabel", "notation"))
    said = ((uri, role, text) for name, role in _SKOS_ROLES.items() for uri, text in texts(name))
    are_distinct = len(set(codes.values())) == len(codes)  # Only then can they take the place of the URIs.
    return described(nodes_of_edges(edges, titles, codes if are_distinct else None), said)


def newick_nodes(text: str, number: int | None = None) -> Nodes:
    """Read the only tree, or the one with a number from 1. Lengths, comments and supports are left out."""
    if text.lstrip()[:6].upper() == "#NEXUS":
        raise ValueError("it is a NEXUS file; export its tree as Newick")
    trees = list(_newick_trees(text))
    if not 0 < (number or 1) <= len(trees) or (number is None and len(trees) > 1):
        raise ValueError(f"it holds {len(trees):,} trees; pick one tree, from 1, with the option tree")
    parents, names, unquoted = trees[(number or 1) - 1]
    inner = set(parents)
    numerals = {k: names[k] for k in unquoted if k in inner and _SUPPORT.fullmatch(names[k])}
    numbered = all(map(str.isdigit, numerals.values())) and len(set(names) - {""}) == sum(map(bool, names))
    large = numbered and any(len(name) > 4 or int(name) > _MOST_SUPPORT for name in numerals.values())
    if not (large or (numbered and all(map(str.isdigit, names)))):  # Then they are supports, and not ids.
        names = ["" if k in numerals else name for k, name in enumerate(names)]
    _name_by_tips(parents, names)
    (_, name), count = Counter(zip(parents, names, strict=True)).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{count} siblings are named {quoted(name)}, and nothing tells them apart")
    return arranged(Nodes(parents, names))[0]


def _newick_trees(text: str) -> Iterator[tuple[list[int], list[str], list[int]]]:
    """Yield each tree's parents and names, and the nodes with unquoted names. It does not recurse."""
    parents, names, unquoted = [NO_NODE], [""], []
    node, depth, last = 0, 1, ","
    for token in (token for token in _NEWICK_TOKEN.finditer(text + "\n;") if token.lastgroup):
        kind = token["mark"] or str(token.lastgroup)
        if kind in ("quoted", "word") and last in "(,)":
            names[node] = clean(token["word"] or token["quoted"].replace("''", "'"))
            if kind == "word":
                unquoted.append(node)
        elif (kind == "(" and last in "(,") or (kind == "," and node):
            check_limit("the depth of the taxonomy", depth := depth + (kind == "("), MAX_DEPTH)
            parents.append(node if kind == "(" else parents[node])
            names.append("")
            node = len(names) - 1
        elif kind == ")" and node:
            node, depth = parents[node], depth - 1
        elif kind == ";" and not node:
            if names != [""]:
                yield parents, names, unquoted
            parents, names, unquoted, kind = [NO_NODE], [""], [], ","
        elif kind != "length":
            problem = _NEWICK_PROBLEMS.get(kind, f"a comma is missing before {quoted(token[0])}")
            lines = text[: token.start()].split("\n")
            raise ValueError(f"line {len(lines)}, character {len(lines[-1]) + 1}: {problem}")
        last = kind


def _name_by_tips(parents: list[int], names: list[str]) -> None:
    """Name an unnamed node after two of its tips, or by its height above a lone child."""
    firsts: list[list[str]] = [[] for _ in names]  # Of each child, the first of its tips by name.
    chains: dict[int, tuple[str, int]] = {}
    for node in reversed(range(len(names))):
        tips = heapq.nsmallest(2, firsts.pop())
        if not names[node] and not tips:
            raise ValueError("a tip has no name")
        if not names[node] and len(tips) == 1:
            below, steps = chains.get(node + 1, (names[node + 1], 0))
            chains[node] = below, steps + 1
            names[node] = f"{below}^{steps + 1}"
        names[node] = names[node] or f"mrca({tips[0]}, {tips[1]})"
        if node:
            firsts[parents[node]].append(tips[0] if tips else names[node])


def json_table(text: str, source: str) -> Table:
    """Make a row of each record in the largest set of them, and of the records nested within those."""
    with reading(source, "JSON"):
        document = json.loads(text, parse_int=str, parse_float=str, parse_constant=lambda _: None)
        rows = [row for record in _records(document) for row in _rows(record, {})]
        filled = Counter(name for row in rows for name in row)
        check_size(source, len(rows), len(filled), filled.total())
        columns = [Column(from_texts([row.get(name, "") for row in rows]), typed=False) for name in filled]
    if not filled:
        raise ValueError(f"{source} holds no list of records, and is no padicfit codebook")
    return Table(source, list(filled), columns, np.arange(1, len(rows) + 1), line_word="record")


def _records(value: Json) -> list[dict[str, Json]]:
    """Find the records: a list of objects, an object whose keys are codes, or the root of nested objects."""
    if isinstance(value, list):
        return [item if isinstance(item, dict) else {"path": item} for item in value]
    if not isinstance(value, dict):
        return []
    only_names_a_list = list(map(type, value.values())) == [list]
    if 2 * sum(any(map(str.isdigit, key)) for key in value) > len(value) and not only_names_a_list:
        return [{"code": code, **fields} for code, entry in value.items() for fields in _fields(entry)]
    if "children" in value:
        return [value]
    return max(map(_records, value.values()), key=lambda records: len(str(records)), default=[])


def _fields(entry: Json) -> list[dict[str, Json]]:
    """Return what an object has under a code: a title, a record, or several of them."""
    items = entry if isinstance(entry, list) and entry else [entry]
    return [item if isinstance(item, dict) else {"title": item} for item in items]


def _rows(record: dict[str, Json], parent: dict[str, str]) -> Iterator[dict[str, str]]:
    """Flatten a record. Records in a list within it are its children, if they have its first field too."""
    row, children = dict[str, str](), []
    for name, value in record.items():
        first = value[0] if isinstance(value, list) and value else None
        if isinstance(first, dict) and next(iter(record)) in first:
            children += _records(value)
        elif isinstance(value, dict):  # It may have a title for each language.
            row |= {f"{name} {key}": _cell(item) for key, item in value.items()}
        else:
            row[name] = _cell(value)
    yield parent | row
    for child in children:
        yield from _rows(child, {"parent": row.get("id") or row.get("code") or next(iter(row.values()), "")})


def _cell(value: Json) -> str:
    if isinstance(value, list | dict):
        return "\n".join(map(_cell, value.values() if isinstance(value, dict) else value))
    return "" if value is None else str(value)
