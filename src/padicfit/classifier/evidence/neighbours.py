"""The votes of the rows whose features are most like a row's."""

from functools import cached_property

import numpy as np

from padicfit.classifier import matrices
from padicfit.classifier.evidence.source import Evidence, Proposals, Source
from padicfit.classifier.features import Rows
from padicfit.classifier.matrices import Sparse, normalised, raised
from padicfit.classifier.shortlist import LENGTH, Shortlist

_NEAREST = 16


class Neighbours(Source):
    name = "neighbours"

    def propose(self, rows: Rows) -> Proposals:
        if not len(coded := self.lesson.searched):
            return {}
        alike = coded.index.nearest(rows.unit, _NEAREST)
        votes = normalised(raised(alike, 4))
        return {"nearest row": coded.best_by_ball(alike), "row votes": votes @ self._shares}

    def score(self, rows: Rows, proposals: Proposals, shortlist: Shortlist) -> Evidence:
        if evidence := super().score(rows, proposals, shortlist):
            evidence["row votes"] = np.log(evidence["row votes"] + 0.02)
            evidence["nearest row"] = evidence["nearest row"][..., -1]
        if (blank := self.lesson.uncoded).shares.nnz:
            alike = blank.index.candidates(rows.unit, _NEAREST)
            is_other = blank.rows.hashes[alike.indices] != rows.hashes[matrices.entry_rows(alike)]
            votes = normalised(raised(matrices.pruned(alike, is_other), 2)) @ blank.shares
            evidence["blank row votes"] = np.log(shortlist.pick(votes) + 0.02)
            # Like texts tend to share a branch. On the class itself they would only repeat each other.
            evidence["blank row votes"][..., -1] = 0
        return evidence

    @cached_property
    def _shares(self) -> Sparse:
        """The shares of the coded rows, with each partial code spread over some classes under it."""
        coded, classes = self.lesson.searched, self.lesson.classes
        starts, stops = np.vstack([classes.ranges, [0, 0]])[coded.deepest].T
        under = starts[:, None] + np.arange(LENGTH)
        is_open = (under < stops[:, None]) & (stops - starts > 1)[:, None]
        return coded.shares + normalised(matrices.of_lists(under, is_open, len(classes.ranges)))


SOURCE = Neighbours
