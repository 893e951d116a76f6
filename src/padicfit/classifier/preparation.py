"""From a table and a list to the corpus of a classifier."""

from dataclasses import dataclass, replace

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.base.inputs import check_weights
from padicfit.classifier import matrices
from padicfit.classifier.classes import Classes
from padicfit.classifier.encoder import Encoder
from padicfit.classifier.examples import Corpus, Examples, ListWords
from padicfit.classifier.features import Layout, Rows, find
from padicfit.classifier.matrices import Sparse, normalised, row_totals
from padicfit.columns.schema import Inputs
from padicfit.columns.target import Target
from padicfit.trees.forest import NO_NODE

_MOST_UNCODED = 20_000  # The blank rows that are learnt from.


@dataclass(frozen=True, eq=False)
class Ledger:
    """The distinct inputs that have a code. They are sorted by hash, so the order of rows does not matter."""

    hashes: Array
    tallies: Sparse  # The weight of each input's rows in each class. Partial codes are not counted.
    firsts: Array  # The position of each input's first row.
    lines: Array  # The number by which a reason cites that row: its line, if it came from a file.
    unit: float  # The weight that counts as one row.
    unchanged: tuple[int, float] | None = None  # A column whose codes mostly are the target, and how often.

    def find(self, hashes: Array) -> Array:
        """Return the number of each input, or -1."""
        return find(hashes, self.hashes)


def prepare(
    inputs: Inputs, hashes: Array, target: Target, weights: Array, encoder: Encoder | None, verbose: bool
) -> tuple[Corpus, Ledger]:
    """Gather the rows that have the same input, and turn the distinct rows and the list into features."""
    nodes, usable = target.nodes, (weights > 0) & ~inputs.blank
    coded, blank = (np.flatnonzero(usable & mask) for mask in (nodes != NO_NODE, nodes == NO_NODE))
    classes = Classes.of(target.codebook, nodes[coded[~target.partial[coded]]])
    ledger, shares, costs = _ledger(hashes, coded, target, weights, classes)
    blank = blank[ledger.find(hashes[blank]) < 0]
    chosen = np.append(ledger.firsts, blank[np.unique(hashes[blank], return_index=True)[1][:_MOST_UNCODED]])
    if not len(chosen):
        raise ValueError("no row has both an input and a weight above zero")
    inputs, words = inputs.take(chosen), ListWords.of(classes)
    layout, rows, name_features = Layout.of(inputs, words.texts, classes, nodes[chosen])
    if not len(coded) and not (words.texts and layout.listed) and not layout.ancestors:
        lacking = "the list has no titles" if layout.listed else "the table has no column of text or codes"
        raise ValueError(f"no row has a code, and {lacking}, so there is nothing to learn from")
    vectors = np.zeros((len(rows) + words.names, 0), np.float16)
    if encoder is not None:
        if not layout.listed:
            raise ValueError("an encoder needs a column of text or of labels with titles")
        vectors = layout.vectors(inputs, words.texts[: words.names], encoder, verbose)
    rows = replace(rows, vectors=vectors[: len(rows)], hashes=hashes[chosen])
    listed = words.examples(name_features, vectors[len(rows) :])
    return corpus_of(classes, layout, listed, rows, shares, costs), ledger


def corpus_of(
    classes: Classes,
    layout: Layout,
    listed: tuple[Examples, Examples],
    rows: Rows,
    shares: Sparse,
    costs: Array,
) -> Corpus:
    """Make a corpus of rows of which the first have these shares and costs, and the others are blank."""
    coded, blank = np.split(np.arange(len(rows)), [len(costs)])
    nowhere = Sparse((len(blank), len(classes.ranges)), dtype=np.float32)
    uncoded = Examples(rows.take(blank), nowhere, np.ones(len(blank), np.float32))
    known = np.ones(len(classes), bool)
    return Corpus(classes, layout, *listed, Examples(rows.take(coded), shares, costs), uncoded, known)


def unchanged_column(corpus: Corpus, tallies: Sparse) -> tuple[int, float] | None:
    """Return the column, if any, in which most coded inputs have their own target, and the share that do."""
    for column, places in enumerate(corpus.coded.rows.places):
        own = np.maximum(corpus.classes.number_of(places.same_code), 0)
        stays = places.is_class & (tallies[np.arange(len(own)), own] > 0)
        if (share := float(stays.sum()) / (len(stays) + 2)) > 0.5:
            return column, share
    return None


def row_weights(sample_weight: object, rows: int) -> Array:
    """Return the weights as floats."""
    if (weights := check_weights(sample_weight, rows)) is None:
        return np.ones(rows)
    return (weights / max(int(weights.max()) // 10**100, 1)).astype(float)


def costs_of(weights: Array) -> Array:
    """Return how much each distinct input counts, given the weight of its commonest code."""
    return np.minimum(weights / np.median(weights), 100).astype(np.float32) if len(weights) else weights


def _ledger(
    hashes: Array, coded: Array, target: Target, weights: Array, classes: Classes
) -> tuple[Ledger, Sparse, Array]:
    """Return the ledger of the coded rows, and each of its inputs' shares in the balls and its cost."""
    distinct, firsts, inputs = np.unique(hashes[coded], return_index=True, return_inverse=True)
    partial = target.partial[coded]
    nodes = target.nodes[coded]
    weights = weights[coded]
    kept = ~partial | (np.bincount(inputs, ~partial)[inputs] == 0)  # A full code overrules a partial one.
    # A partial code is a column of its own, after the nodes, since a group may be a class too.
    codes, columns = np.unique(nodes[kept] + partial[kept] * len(classes.tree), return_inverse=True)
    tallies = matrices.tally(inputs[kept], columns, (len(distinct), len(codes)), weights[kept])
    unit = min(np.median(tallies.data), 1) if tallies.nnz else 1
    tallies = matrices.with_values(tallies, np.clip(tallies.data / unit, 1e-9, 1e15))
    is_partial, nodes = np.divmod(codes, len(classes.tree))
    starts, stops = classes.under(nodes)
    balls = classes.holding(starts, np.where(is_partial, stops, starts + 1))
    by_class = tallies @ matrices.of_lists(starts[:, None], 1 - is_partial[:, None], len(classes))
    by_class.sort_indices()
    ledger = Ledger(distinct, by_class, coded[firsts], coded[firsts], float(unit))
    return ledger, normalised(tallies) @ balls, costs_of(row_totals(tallies, np.maximum))
