"""Open a classifier of format 2, as a corpus from which today's sources of evidence learn."""

from dataclasses import replace

import numpy as np
from scipy.sparse import hstack

from padicfit.base.inputs import Features
from padicfit.classifier import matrices
from padicfit.classifier.classes import Classes
from padicfit.classifier.examples import ListWords
from padicfit.classifier.features import Layout, Places, Rows, ancestor_hashes
from padicfit.classifier.matrices import Sparse
from padicfit.classifier.preparation import Ledger, corpus_of, costs_of
from padicfit.classifier.scale import Scale
from padicfit.classifier.words import Vocabulary
from padicfit.columns.labels import Style
from padicfit.columns.schema import Labels, Schema, steps
from padicfit.io.serialiser import State
from padicfit.taxonomy.codebook import Codebook


def from_format_2(state: State, features: Features) -> State:
    """Return the parts of a fit that has yet to learn.

    The file has the codes of all rows, but the features of at most 50,000, and those at length 1. With more
    rows its linear models are kept, since they alone know them all.
    """
    targets, trees, vocabularies, listed, scale, weights = state["encoder"]["Encoder"]
    margins, intercepts, _, examples, *_ = state["knowledge"]["Knowledge"]
    classes = Classes(*targets["Targets"])
    scale = scale and Scale(*scale["Scale"])
    vocabularies = [Vocabulary(*part["Vocabulary"]) for part in vocabularies]
    hierarchies = list(filter(None, trees))

    # The two texts of a hierarchy stood at the place of its column, and now follow the plain texts.
    is_titles = [
        tree is not None for tree in trees for _ in range(1 if tree is None else 2 * any(tree.titles))
    ]
    views = np.argsort(is_titles, kind="stable").tolist()
    edges = np.cumsum([0, *(len(vocabulary.terms) for vocabulary in vocabularies)])
    columns = np.concatenate(
        [*(np.arange(edges[k], edges[k + 1]) for k in views), np.arange(edges[-1], examples.shape[1])]
    )
    paths = [[steps(tree, node) for node in range(len(tree))] for tree in hierarchies]
    layout = Layout(
        [any(tree.titles) for tree in hierarchies],
        [vocabularies[k] for k in views],
        list(map(views.index, listed)),
        [np.array([ancestor_hashes(keys)[-1] for keys, _ in nodes], np.uint32) for nodes in paths],
        scale,
        np.append(weights[views], weights[len(views) :]),
    )

    ledger = Ledger(state["hashes"], state["tallies"], state["firsts"], state["firsts"], 1.0)
    kept = np.arange(min(len(ledger.hashes), examples.shape[0]))
    rows = examples[kept][:, columns] * np.float32(np.linalg.norm(weights))
    places = []
    for k, (tree, nodes) in enumerate(zip(hierarchies, paths, strict=True)):
        start, stop = layout.edges[len(views) + k : len(views) + k + 2]
        places.append(Places.of(_labels(rows[:, start:stop], tree, nodes), layout.ancestors[k], classes))
    words = ListWords.of(classes)
    blocks = [
        known.features(words.texts if view in layout.listed else [])
        for view, known in enumerate(layout.vocabularies)
    ]
    names = layout.joined(
        [*blocks, *(Sparse((0, 0), dtype=np.float32) for _ in weights[len(views) :])], len(words.texts)
    )
    names = hstack(
        [names, Sparse((len(words.texts), rows.shape[1] - names.shape[1]), dtype=np.float32)], "csr"
    )
    tallies = ledger.tallies[kept]
    corpus = corpus_of(
        classes,
        layout,
        words.examples(names, np.zeros((words.names, 0), np.float16)),
        replace(Rows.plain(rows), places=places, hashes=ledger.hashes[kept]),
        matrices.normalised(tallies) @ classes.around,
        costs_of(matrices.row_totals(tallies, np.maximum)),
    )
    balls = np.argsort(np.lexsort(classes.ranges.T[::-1]))  # They were numbered by their first class.
    linear = {"weights": margins[balls][:, columns], "intercepts": intercepts[balls]}
    return {
        "schema": Schema.from_format_2(
            features, state["readings_"], trees, len(scale.centres) if scale else 0
        ),
        "style": Style(*state["style"])._replace(dtype=state["dtype"]),
        "y_reading": state["y_reading_"],
        "notes": [],
        "ledger": ledger,
        "lesson": corpus,
        "probe": None,
        "quotes": state["descriptions"],
        "sources": {"linear": linear} if len(kept) < len(ledger.hashes) else {},
    }


def _labels(
    ancestors: Sparse, tree: Codebook, nodes: list[tuple[tuple[str, ...], tuple[str, ...]]]
) -> Labels:
    """Recover each row's label from the block that marks its ancestors, of which it is the last."""
    own = matrices.row_totals(matrices.with_values(ancestors, ancestors.indices + 1), np.maximum).astype(int)
    paths, titles = zip(((), ()), *nodes, strict=True)
    spellings = [
        "",
        *(str(tree.label(node, "id" if tree.ids else "text")) for node in range(len(tree))),
    ]
    return Labels(list(paths), list(titles), spellings, own, bool(tree.ids)).take(np.arange(len(own)))
