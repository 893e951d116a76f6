"""How alike a row is in meaning, by the encoder's vectors, to names, to coded rows and to the balls."""

from functools import cached_property

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.classifier import matrices
from padicfit.classifier.encoder import unit
from padicfit.classifier.evidence.source import Proposals, Scores, Source
from padicfit.classifier.examples import Examples
from padicfit.classifier.features import Rows
from padicfit.classifier.matrices import Sparse, normalised, scaled, with_values
from padicfit.classifier.shortlist import Shortlist

_NEAREST = 32
_CELLS = 10_000_000  # The likenesses that are held at once.
_MOST_BLANK = 3000  # The blank rows that show which balls attract texts.


class Meaning(Source):
    name = "meaning"

    def propose(self, rows: Rows) -> Proposals:
        if not rows.vectors.size:
            return {}
        vectors, classes = self._centred(rows.vectors), self.corpus.classes
        proposals = {
            "meaning of centre": 2 * _nearest(vectors, self._centres[: len(classes)], self.corpus.breadth)
        }
        proposals["meaning of centre"].resize(len(rows), len(classes.ranges))
        for kind, (examples, known) in self._examples.items():
            alike = _nearest(vectors, known, _NEAREST)
            proposals[f"meaning of nearest {kind}"] = examples.best_by_ball(alike)
            votes = normalised(with_values(alike, np.exp(15 * alike.data)))
            proposals[f"meaning votes of {kind}s"] = votes @ examples.shares
        return proposals

    def score(self, rows: Rows, proposals: Proposals, shortlist: Shortlist) -> Scores:
        if not proposals:
            return {}
        vectors = self._centred(rows.vectors)
        evidence = {
            "meaning of centre": shortlist.dense_products(self._centres, vectors),
            "meaning of title": shortlist.dense_products(self._titles, vectors),
            "meaning margin": shortlist.dense_products(self._ridge, vectors),
        }
        for name in (f"meaning votes of {kind}s" for kind in self._examples):
            evidence[name] = np.log(shortlist.pick(proposals[name]) + 0.02)
        if self.corpus.uncoded.shares.nnz:
            evidence |= {name: values[shortlist.balls] for name, values in self._attraction.items()}
        return evidence

    def _centred(self, vectors: Array) -> Array:
        """Take away what all of the list's names have in common. A blank stays 0."""
        return unit(vectors - self._mean * vectors.any(axis=1, keepdims=True))

    @cached_property
    def _mean(self) -> Array:
        names = self.corpus.names if len(self.corpus.names) else self.corpus.searched
        return names.rows.vectors.sum(axis=0, dtype=np.float32) / (len(names) + 10)

    @cached_property
    def _examples(self) -> dict[str, tuple[Examples, Array]]:
        kinds = {"name": self.corpus.names, "row": self.corpus.searched}
        return {kind: (own, self._centred(own.rows.vectors)) for kind, own in kinds.items() if len(own)}

    @cached_property
    def _sums(self) -> Array:
        return np.sum([scaled(own.shares, own.costs).T @ known for own, known in self._examples.values()], 0)

    @cached_property
    def _centres(self) -> Array:
        classes = self.corpus.classes
        return unit(classes.around.T @ unit(self._sums[: len(classes)]))

    @cached_property
    def _titles(self) -> Array:
        """The vector of each ball's own first name."""
        names = self.corpus.names
        titles = np.zeros((len(self._sums) + 1, self._sums.shape[1]), np.float32)
        balls, firsts = np.unique(names.deepest, return_index=True)
        titles[balls] = self._centred(names.rows.vectors[firsts])
        return titles

    @cached_property
    def _ridge(self) -> Array:
        """The weights of a ridge regression to each ball, which stress what sets it apart."""
        gram = np.sum([(known.T * own.costs) @ known for own, known in self._examples.values()], 0)
        gram += np.eye(len(gram), dtype=np.float32) * (np.trace(gram) / len(gram) + 1e-6)
        return unit(np.linalg.solve(gram, self._sums.T).T)

    @cached_property
    def _attraction(self) -> dict[str, Array]:
        """How alike each ball is to the blank rows in general, and to those nearest to it."""
        likeness = self._centred(self.corpus.uncoded.rows.vectors[:_MOST_BLANK]) @ self._centres.T
        nearest = np.sort(likeness, axis=0)[-max(3, len(likeness) // 100) :].mean(axis=0)
        return {
            "meaning shift": likeness.sum(axis=0) / (len(likeness) + 50),
            "meaning hub": self.corpus.evenness * nearest,
        }


def _nearest(vectors: Array, known: Array, count: int) -> Sparse:
    """Return a matrix of rows by known vectors that holds the largest positive products."""
    columns, values, count = [], [], min(count, len(known))
    for batch in np.array_split(vectors, 1 + len(vectors) * len(known) // _CELLS):
        products = batch @ known.T
        columns.append(np.argpartition(products, -count)[:, -count:].copy())
        values.append(np.take_along_axis(products, columns[-1], 1))
    return matrices.of_lists(np.concatenate(columns), np.maximum(np.concatenate(values), 0), len(known))


SOURCE = Meaning
