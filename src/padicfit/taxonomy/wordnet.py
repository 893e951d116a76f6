"""The nouns of WordNet as a tree, by the rule that gives the codes of the linear paper.

Only hyponyms count, not instances. Children are sorted by synset name. Of several paths to a synset, the
longest is kept, then the first; the parents that lose it still count it when numbering their children.

``python -m padicfit.taxonomy.wordnet FOLDER OUTPUT`` builds the shipped file.
"""

import argparse
import lzma
import os
from collections.abc import Iterator
from importlib.resources import files
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from padicfit.taxonomy.build import Nodes, nodes_of_edges
from padicfit.taxonomy.codebook import Codebook
from padicfit.trees.forest import parents_of_depths

SHIPPED = files("padicfit.taxonomy") / "data" / "wordnet-nouns.txt.xz"


def shipped_nouns() -> Nodes:
    """Return the nouns of WordNet 3.0. The file has a count, then a depth, digit and name for each."""
    several_parents, *words = lzma.decompress(SHIPPED.read_bytes()).decode().split()
    depths, digits = (list(map(int, words[start::3])) for start in (0, 1))
    return Nodes(parents_of_depths(depths), words[2::3], None, int(several_parents), digits)


def read_nouns(folder: str | os.PathLike[str]) -> Nodes:
    """Read ``index.noun`` and ``data.noun``, and keep what lies under the first root, ``entity``."""
    folder = Path(folder)
    if not (folder / "data.noun").is_file():
        folder /= "dict"
    if not (folder / "data.noun").is_file() or not (folder / "index.noun").is_file():
        raise ValueError(f"{folder.parent} is no WordNet database folder: it lacks data.noun or index.noun")
    names, hyponyms = {}, {}
    try:
        senses = {fields[0]: fields[-int(fields[2]) :] for fields in _records(folder / "index.noun")}
        for fields in _records(folder / "data.noun"):
            offset, lemma, at = fields[0], fields[4].lower(), 4 + 2 * int(fields[3], 16)
            names[offset] = f"{lemma}.n.{senses[lemma].index(offset) + 1:02}"
            pointers = range(at + 1, at + 1 + 4 * int(fields[at]), 4)
            hyponyms[offset] = [fields[k + 1] for k in pointers if fields[k] == "~"]
        reached = [next(iter(names))]
        edges, seen = [(names[reached[0]], "")], set(reached)
        for offset in reached:
            edges += [(names[child], names[offset]) for child in hyponyms[offset]]
            reached += (new := set(hyponyms[offset]) - seen)
            seen |= new
    except (LookupError, StopIteration, ValueError) as error:
        raise ValueError(f"the noun files in {folder} are damaged or do not match ({error!r})") from None
    families = groupby(sorted(set(edges), key=itemgetter(1, 0)), itemgetter(1))
    numbers = {edge: digit for _, family in families for digit, edge in enumerate(family, 1)}
    nodes = nodes_of_edges(edges, {})
    named = [*nodes.names, ""]
    digits = [numbers[named[node], named[parent]] for node, parent in enumerate(nodes.parents)]
    return nodes._replace(ids=None, form="name", digits=digits)


def _records(path: Path) -> Iterator[list[str]]:
    lines = path.read_text(encoding="utf-8").splitlines()
    return (line.partition("|")[0].split() for line in lines if line and line[0] != " ")  # Not the licence.


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Pack the noun tree of a WordNet database folder.")
    parser.add_argument("folder", help="holds data.noun and index.noun, as /usr/share/wordnet does on Debian")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    nouns = read_nouns(arguments.folder)
    rows = map("{} {} {}\n".format, Codebook(nouns).depths, nouns.digits or (), nouns.names)
    arguments.output.write_bytes(lzma.compress(f"{nouns.several_parents}\n{''.join(rows)}".encode()))
