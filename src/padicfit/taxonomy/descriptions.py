"""What a list says about its nodes, sorted into short names and prose. Exclusions are left out."""

import re
from collections.abc import Container, Iterable
from functools import cache
from itertools import groupby
from operator import itemgetter

from padicfit.taxonomy.build import Nodes
from padicfit.taxonomy.codebook import Codebook
from padicfit.taxonomy.labels import Key, clean

TITLE, SYNONYMS, DEFINITIONS = "title", "synonyms", "definitions"  # The roles that a text can have.

# These words mark a whole statement as being about what a node does not cover.
EXCLUSION = re.compile(
    r"\b(?:e[kxs]+[ck]l(?:u[\w ]{0,30}|\.)?:|^e[kxs]+[ck]lu(?!sive|ding)|exclu(?:des?|t|ye)\b|see also"
    r"|(?:are|is|sont|est) exclu(?:ded|e?s?)\b|not (?:include|cover)|(?<!not )classified elsewhere"
    r"|cross.?references?|(?:is|are) (?:classified|included) (?:in|under)\b(?! this)"
    r"|ne comprend pas|class[ée]+s? ailleurs ?:|no (?:se )?(?:incluye|comprende)|se excluye|non comprende"
    r"|n[ãa]o (?:inclui|compreende)|umfasst nicht|nicht enthalten|ausschl[uü]ss|ausgeschlossen"
    r"|omvat niet|uitgesloten|omfatt[ae]r (?:inte|ikke)|nie obejmuje|nezahrnuje|ei kuulu"
    r"|не включа|исключ[ае])|不包括|除外",
    re.IGNORECASE,
)
INCLUSION = re.compile(
    r"\b(?:in[ck]lu|e[xjs]e?[ae]mp|beispiel|comprend|compreend|umfasst|einschl|omvat|omfatt|obejmuje|включа)"
    r"|包括",
    re.IGNORECASE,
)
# These words take out only the rest of their clause or bracket.
_EXCEPTION = re.compile(
    r",? ?\(?\b(?:except[oe]?|excluding|excl\.|other than|but not|sauf|[àa] l'ex(?:ception|clusion)|exceto"
    r"|eccetto|esclus[aeio]|ausgenommen|außer|exkl\.|behalve|кроме)(?!\w)(?:[^().;]|\.(?=\S)|\([^()]*\))*\)?",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^\W\d_a-z])|(?<=。)|\s(?=E[kxs]+[ck]lu\w+:)")
_CLAUSE_END = re.compile(r";|,? but\b|\((?![^()]*\))")
_BULLET = re.compile(r"^[-–—*•·▪]+\s*")
_CITED_CODE = re.compile(r"\b[A-Z]?\d[\w.-]{2,}\w")
_BETWEEN_NAMES = re.compile(r"[|;•]| > ")
_PROSE = re.compile(r"\(.*|(?:[^ |;•]+ ){5}[^|;•]*\.")  # A lettered task, or a sentence.
_MOST_WORDS = 15  # In a name.


def described(nodes: Nodes, texts: Iterable[tuple[Key, str, str]]) -> Nodes:
    """Give nodes their synonyms and definitions, from texts that each come with a label and a role."""
    ids = nodes.ids or [""] * len(nodes.names)
    listed, find, synonyms, definitions = set(ids), cache(Codebook(nodes).find), set(), set()
    for label, role, text in texts:
        node, unknown, _ = find(label, bare_names=False)
        if unknown:
            continue
        lines = _included_lines(text, ids[node], listed)
        names, prose = (list(lines), "") if role == TITLE else _names_and_prose(lines, role)
        title = without_exceptions(nodes.names[node])
        synonyms |= {(node, name) for name in names if name not in ("", title)}
        if prose not in ("", title):
            definitions.add((node, prose))
    return nodes._replace(synonyms=sorted(synonyms), definitions=sorted(definitions))


def by_node(pairs: Iterable[tuple[int, str]]) -> dict[int, list[str]]:
    """Gather the synonyms or the definitions of each node that has any."""
    return {node: [text for _, text in group] for node, group in groupby(pairs, itemgetter(0))}


def without_exceptions(text: str) -> str:
    """Take out the phrases that name what is not meant.

    >>> without_exceptions("Growing of cereals (except rice), beans and seeds, other than cotton")
    'Growing of cereals, beans and seeds'
    """
    # A phrase may end with a bracket that was opened before it.
    return _EXCEPTION.sub(lambda cut: ")" if cut[0].count(")") > cut[0].count("(") else "", text).strip()


def _cites_another(text: str, id: str, listed: Container[str]) -> bool:
    """Tell whether a text sends the reader to a code in another branch, as exclusions do in any language."""
    stem = id.rstrip("0")
    cited = (code for code in _CITED_CODE.findall(text) if code in listed)
    return any(not (code.startswith(stem) or id.startswith(code.rstrip("0"))) for code in cited)


def _included_lines(text: str, id: str, listed: Container[str]) -> Iterable[str]:
    """Yield the lines of a text without its exclusions. A heading of them holds until one of inclusions."""
    excluding = False
    for line in map(clean, text.splitlines()):
        kept = []
        for sentence in _SENTENCE_END.split(line):
            if exclusion := EXCLUSION.search(sentence):
                clauses = list(_CLAUSE_END.finditer(sentence, 0, exclusion.start()))
                if clauses and not excluding:
                    kept.append(sentence[: clauses[-1].start()].strip())
                is_heading = ":" in sentence or not sentence.endswith((".", ")")) or " " not in sentence
                excluding = excluding or is_heading
                continue
            if _heads_inclusions(sentence):
                excluding = False
            if not excluding and not _cites_another(sentence, id, listed):
                kept.append(without_exceptions(sentence))
        if line := " ".join(kept).strip():
            yield line


def _heads_inclusions(line: str) -> bool:
    heading, colon, _ = line.partition(":")
    return bool(colon and not _BULLET.match(line) and INCLUSION.search(heading))


def _names_and_prose(lines: Iterable[str], role: str) -> tuple[list[str], str]:
    """Sort lines into names and prose. In a definition, only the items of a list are names."""
    names, prose, in_list = [], [], role == SYNONYMS
    for line in lines:
        heading, _, rest = line.partition(":")
        if _heads_inclusions(line) and len(heading.split()) <= 6 and ". " not in heading:
            line, in_list = rest.strip(), True
        items = [_BULLET.sub("", item.strip()).rstrip(".:") for item in _BETWEEN_NAMES.split(line)]
        is_item = _BULLET.match(line) or (in_list and not _PROSE.fullmatch(line))
        if is_item and all(len(item.split()) <= _MOST_WORDS for item in items):
            names += items
        else:
            prose.append(_BULLET.sub("", line))
    return names, " ".join(prose).strip()
