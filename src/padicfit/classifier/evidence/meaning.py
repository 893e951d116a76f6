"""How alike a row is in meaning, by the encoder's vectors, to the names, the rows and the centres of balls."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.classifier import matrices
from padicfit.classifier.encoder import unit
from padicfit.classifier.evidence.source import Evidence, Proposals, Source
from padicfit.classifier.examples import Examples
from padicfit.classifier.features import Rows
from padicfit.classifier.matrices import Sparse, normalised, of_lists, scaled, with_values
from padicfit.classifier.shortlist import LENGTH, Shortlist

_NEAREST = 32
_CELLS = 10_000_000  # The likenesses that are held at once.


@dataclass(frozen=True, eq=False)
class Meaning(Source):
    name = "meaning"

    def propose(self, rows: Rows) -> Proposals:
        if not rows.vectors.size:
            return {}
        vectors, classes, proposals = self._centred(rows), self.lesson.classes, {}
        for kind, (examples, known) in self._examples.items():
            alike = _nearest(vectors, known, _NEAREST)
            proposals[f"meaning of nearest {kind}"] = examples.best_by_ball(alike)
            proposals[f"meaning votes of {kind}s"] = (
                normalised(with_values(alike, np.exp(15 * alike.data))) @ examples.shares
            )
        proposals["meaning of centre"] = 2 * _nearest(vectors, self._centres[: len(classes)], LENGTH)
        proposals["meaning of centre"].resize(len(rows), len(classes.ranges))
        return proposals

    def score(self, rows: Rows, proposals: Proposals, shortlist: Shortlist) -> Evidence:
        if not proposals:
            return {}
        vectors, evidence = self._centred(rows), {}
        for kind in self._examples:
            best = shortlist.pick(proposals[f"meaning of nearest {kind}"])
            # A candidate that has none of the nearest examples is taken to be as far as the last of them.
            least = matrices.row_totals(proposals[f"meaning of nearest {kind}"], np.minimum)
            if kind == "name":
                evidence[f"meaning of nearest {kind}"] = np.maximum(best, least[:, None, None])
            evidence[f"meaning votes of {kind}s"] = np.log(
                shortlist.pick(proposals[f"meaning votes of {kind}s"]) + 0.02
            )
        if self.lesson.uncoded.shares.nnz:
            evidence["meaning shift"] = self._attraction[0][shortlist.balls]
            evidence["meaning hub"] = self._attraction[1][shortlist.balls]
        for name, of_balls in (
            ("meaning of centre", self._centres),
            ("meaning of title", self._titles),
            ("meaning margin", self._ridge),
        ):
            evidence[name] = shortlist.dense_products(of_balls, vectors)
        return evidence

    def _centred(self, rows: Rows) -> Array:
        """Take away what all of the list's names have in common. A blank stays 0."""
        return unit(rows.vectors - self._mean * rows.vectors.any(axis=1, keepdims=True))

    @cached_property
    def _mean(self) -> Array:
        names = self.lesson.names if len(self.lesson.names) else self.lesson.searched
        return names.rows.vectors.sum(axis=0, dtype=np.float32) / (len(names) + 10)

    @cached_property
    def _examples(self) -> dict[str, tuple[Examples, Array]]:
        kinds = {"name": self.lesson.names, "row": self.lesson.searched}
        return {
            kind: (examples, self._centred(examples.rows))
            for kind, examples in kinds.items()
            if len(examples)
        }

    @cached_property
    def _sums(self) -> Array:
        return sum(
            scaled(examples.shares, examples.costs).T @ known for examples, known in self._examples.values()
        )

    @cached_property
    def _centres(self) -> Array:
        classes = self.lesson.classes
        return unit(classes.around.T @ unit(self._sums[: len(classes)]))

    @cached_property
    def _attraction(self):
        V = self._centred(self.lesson.uncoded.rows)[:3000]
        S = V @ self._centres.T
        k = max(3, len(S) // 100)
        return S.sum(0) / (len(S) + 50), self.lesson.evenness * np.sort(S, axis=0)[-k:].mean(0)

    @cached_property
    def _titles(self) -> Array:
        """The vector of each ball's own first name."""
        titles = np.zeros_like(self._sums)
        if "name" in self._examples:
            names, known = self._examples["name"]
            placed = np.flatnonzero(np.diff(names.shares.indptr))[::-1]
            titles[names.shares.indices[names.shares.indptr[placed + 1] - 1]] = known[placed]
        return titles

    @cached_property
    def _ridge(self) -> Array:
        """The weights of a ridge regression from the vectors to each ball, which stress what sets it apart."""
        gram = sum((known.T * examples.costs) @ known for examples, known in self._examples.values())
        return unit(
            np.linalg.solve(gram + np.eye(len(gram)) * np.trace(gram) / len(gram), self._sums.T).T
        ).astype(np.float32)


def _nearest(vectors: Array, known: Array, count: int) -> Sparse:
    """Return a matrix of rows by known vectors that holds the largest positive products."""
    columns, values, count = [], [], min(count, len(known))
    for batch in np.array_split(vectors, 1 + len(vectors) * len(known) // _CELLS):
        products = batch @ known.T
        columns.append(np.argpartition(products, -count)[:, -count:].copy())
        values.append(np.take_along_axis(products, columns[-1], 1))
    return of_lists(np.concatenate(columns), np.maximum(np.concatenate(values), 0), len(known))


SOURCE = Meaning
