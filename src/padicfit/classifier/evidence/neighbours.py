"""The votes of the rows whose features are most like a row's."""

from functools import cached_property

import numpy as np

from padicfit.classifier import matrices
from padicfit.classifier.evidence.source import Proposals, Scores, Source
from padicfit.classifier.features import Rows
from padicfit.classifier.matrices import Index, Sparse, normalised, raised
from padicfit.classifier.shortlist import Shortlist

_CODED, _BLANK = 12, 16  # The rows of each kind that vote.


class Neighbours(Source):
    name = "neighbours"

    def propose(self, rows: Rows) -> Proposals:
        if not len(self.corpus.coded):
            return {}
        alike = self.corpus.neighbours.nearest(rows.unit, _CODED)
        return {"row votes": normalised(raised(alike, 4)) @ self._shares}

    def score(self, rows: Rows, proposals: Proposals, shortlist: Shortlist) -> Scores:
        evidence = {name: np.log(shortlist.pick(votes) + 0.02) for name, votes in proposals.items()}
        if (blank := self.corpus.uncoded).shares.nnz:
            alike = self._blanks.candidates(rows.unit, _BLANK)
            is_other = blank.rows.hashes[alike.indices] != rows.hashes[matrices.entry_rows(alike)]
            votes = normalised(raised(matrices.pruned(alike, is_other), 2)) @ blank.shares
            evidence["blank row votes"] = np.log(shortlist.pick(votes) + 0.02)
            # Like texts tend to share a branch. On the class itself they would only repeat each other.
            evidence["blank row votes"][-1] = 0
        return evidence

    @cached_property
    def _blanks(self) -> Index:
        return self.corpus.index(self.corpus.uncoded.rows.unit)

    @cached_property
    def _shares(self) -> Sparse:
        """The shares of the coded rows, with each partial code spread over some classes under it."""
        coded, classes = self.corpus.searched, self.corpus.classes
        starts, stops = np.vstack([classes.ranges, [0, 0]])[coded.deepest].T
        under = starts[:, None] + np.arange(self.corpus.breadth)
        is_open = (under < stops[:, None]) & (stops - starts > 1)[:, None]
        return coded.shares + normalised(matrices.of_lists(under, is_open, len(classes.ranges)))


SOURCE = Neighbours
