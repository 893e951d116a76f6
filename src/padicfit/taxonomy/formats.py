"""Newick and OBO. Libraries read the syntax; nothing here recurses, so a tree may be as deep as the limit."""

import heapq
import io
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from padicfit.arithmetic.exact import quoted
from padicfit.limits import MAX_DEPTH, check_limit
from padicfit.taxonomy.build import Nodes, nodes_of_edges
from padicfit.taxonomy.labels import clean
from padicfit.trees.forest import NO_NODE


def obo_nodes(text: str) -> Nodes:
    """Read the terms and their ``is_a`` links. An obsolete term with no parent is left out."""
    from fastobo import term

    edges: list[tuple[str, str]] = []
    names: dict[str, str] = {}
    for frame in _obo_frames(text):
        if not isinstance(frame, term.TermFrame):
            continue
        id, clauses = clean(str(frame.id)), list(frame)
        parents = [clean(str(c.term)) for c in clauses if isinstance(c, term.IsAClause)]
        if parents or not any(isinstance(c, term.IsObsoleteClause) and c.obsolete for c in clauses):
            edges += [(id, parent) for parent in parents or [""]]
        names.update((id, clean(c.name)) for c in clauses if isinstance(c, term.NameClause))
    return nodes_of_edges(edges, names)


def _obo_frames(text: str) -> Iterator[Any]:
    import fastobo

    try:
        yield from fastobo.iter(io.BytesIO(text.encode() + b"\n"), threads=1)
    except SyntaxError as error:
        line = quoted((error.text or "").strip(), 80)
        raise ValueError(f"line {error.lineno} is not valid OBO: {line}") from None


def newick_nodes(text: str) -> Nodes:
    """Read one tree. Branch lengths, comments and support values are left out."""
    parents, names = _newick_shape(text)
    if names == [""]:
        raise ValueError("it holds no tree")
    inner = set(parents)
    numerals = {
        k: name for k, name in enumerate(names) if k in inner and re.fullmatch(r"[0-9][0-9./eE-]*", name)
    }
    if len(set(numerals.values())) < len(numerals) or not all(map(str.isdigit, numerals.values())):
        names = ["" if k in numerals else name for k, name in enumerate(names)]  # Support values, not ids.
    _name_by_tips(parents, names)
    (_, name), count = Counter(zip(parents, names, strict=True)).most_common(1)[0]
    if count > 1:
        raise ValueError(
            f"{count} children of one node are named {quoted(name)}, and nothing tells them apart"
        )
    return Nodes(parents, names)


def _newick_shape(text: str) -> tuple[list[int], list[str]]:
    from newick import NewickString, TokenType

    parents, names = [NO_NODE], [""]
    node, in_length, ended = 0, False, False
    for token in NewickString(text):
        kind = token.type
        if kind is TokenType.COMMENT or (kind is TokenType.WHITESPACE and (ended or not names[node])):
            continue
        if ended:
            raise ValueError("there is more after the first tree's semicolon; a taxonomy is one tree")
        if kind is TokenType.OBRACE or kind is TokenType.COMMA:
            check_limit("the depth of the taxonomy", token.level + 1, MAX_DEPTH)
            if kind is TokenType.OBRACE and (names[node] or in_length or node != len(parents) - 1):
                raise ValueError(f"a comma is missing before the bracket after {quoted(names[node] or ')')}")
            if kind is TokenType.COMMA and node == 0:
                raise ValueError("a comma stands outside all brackets")
            parents.append(node if kind is TokenType.OBRACE else parents[node])
            names.append("")
            node, in_length = len(names) - 1, False
        elif kind is TokenType.CBRACE:
            node, in_length = parents[node], False
        elif kind is TokenType.COLON:
            in_length = True
        elif kind is TokenType.SEMICOLON:
            ended = True
        elif not in_length:
            names[node] += token.char[1:-1].replace("''", "'") if kind is TokenType.QWORD else token.char
    if node != 0:
        raise ValueError("a bracket is not closed")
    return parents, list(map(clean, names))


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
