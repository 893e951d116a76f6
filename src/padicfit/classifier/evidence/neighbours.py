"""The votes of the rows whose features are most like a row's."""

import numpy as np

from padicfit.classifier import matrices
from padicfit.classifier.evidence.source import Evidence, Proposals, Source
from padicfit.classifier.features import Rows
from padicfit.classifier.matrices import normalised, raised
from padicfit.classifier.shortlist import Shortlist

_NEAREST = 16


class Neighbours(Source):
    name = "neighbours"

    def propose(self, rows: Rows) -> Proposals:
        if not len(coded := self.lesson.searched):
            return {}
        alike = coded.index.nearest(rows.unit, _NEAREST)
        return {
            "nearest row": coded.best_by_ball(alike),
            "row votes": normalised(raised(alike, 4)) @ coded.shares,
        }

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


SOURCE = Neighbours
