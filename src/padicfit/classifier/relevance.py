"""How much each column of a table has to say of its classes."""

import re

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.classifier.classes import Classes
from padicfit.classifier.matrices import Sparse, normalised
from padicfit.classifier.words import Vocabulary
from padicfit.columns.schema import Labels
from padicfit.trees.forest import NO_NODE

_ENOUGH_ROWS = 50  # Fewer cannot show that the order of their codes means nothing.
_MOST_ROWS = 20_000  # that are compared with their neighbours
_CLEAR = 2.5  # standard errors


def is_serial(labels: Labels, texts: list[Sparse], nodes: Array, classes: Classes) -> bool:
    """Tell ids that only number the rows from the codes of a classification, whose neighbours are alike."""
    rows = len(labels.position)
    if not labels.are_codes or any(map(any, labels.titles)) or len(labels.paths) <= 0.9 * rows:
        return False
    if rows < _ENOUGH_ROWS and not _are_consecutive(labels.spellings):
        return False
    if 4 * sum(label in classes.tree.by_id for label in labels.spellings) > rows:
        return False  # Many of the codes carry over.
    order = np.array(sorted(range(rows), key=lambda row: labels.paths[labels.position[row]]))
    targets = classes.shares_of(nodes[order][nodes[order] != NO_NODE][:_MOST_ROWS])
    return not any(map(_has_like_neighbours, [targets, *(block[order[:_MOST_ROWS]] for block in texts)]))


def _are_consecutive(labels: list[str]) -> bool:
    numbers = [int(re.sub(r"\D", "", label)[-18:] or 0) for label in labels]
    return max(numbers) - min(numbers) < len(set(numbers))


def _has_like_neighbours(rows: Sparse) -> bool:
    """Tell whether rows are clearly more like the next one than like the one half the table away."""
    count = rows.shape[0]
    if count < 4:
        return False
    rows = normalised(rows, power=2)
    near, far = ((rows * rows[np.roll(np.arange(count), step)]).sum(axis=1) for step in (1, count // 2))
    return bool(near.mean() - far.mean() > _CLEAR * np.sqrt((near.var() + far.var()) / count))


def relevance(blocks: list[Sparse], nodes: Array, classes: Classes) -> Array:
    """Return factors that damp each block, such as a serial number's, whose like rows have unlike targets."""

    def distance(others: Array) -> float:
        return np.where(nodes == others, 0, 0.5 ** classes.tree.shared_depths(nodes, others)).mean()

    nearest = [((block @ block.T).toarray() - 9 * np.eye(len(nodes))).argmax(axis=1) for block in blocks]
    gains = distance(np.roll(nodes, 1)) - np.array([distance(nodes[rows]) for rows in nearest])
    return np.clip(3 * gains / gains.max(), 0.1, 1) if gains.max() > 0.1 else np.ones(len(gains))


def use_of_list(texts: list[tuple[Vocabulary, Sparse]], rows: int) -> Array:
    """Return factors that damp each text, such as a person's name, that has few of the list's words."""
    shares = []
    for vocabulary, block in texts:
        in_list = np.zeros(block.shape[1], bool)
        in_list[block.indices[block.indptr[rows] :]] = True
        is_listed_word = in_list & (vocabulary.terms % 2 == 0)
        own = slice(block.indptr[rows])
        shares.append(np.square(block.data[own]) @ is_listed_word[block.indices[own]])
    return np.clip(2 * np.array(shares) / max(shares), 0.1, 1) if max(shares) else np.ones(len(shares))
