"""The votes of the rows whose features are most like a row's."""

import numpy as np

from padicfit.classifier import matrices
from padicfit.classifier.evidence.source import Evidence, Proposals, Source
from padicfit.classifier.features import Rows
from padicfit.classifier.matrices import normalised, raised
from padicfit.classifier.shortlist import Shortlist

_NEAREST = 16


class Neighbours(Source):
    """Coded rows vote where there are numbers, since on text they add nothing to the linear models."""

    name = "neighbours"

    def propose(self, rows: Rows) -> Proposals:
        if not len(coded := self.lesson.searched) or not self.lesson.layout.scale:
            return {}
        return {"row votes": normalised(raised(coded.index.nearest(rows.unit, _NEAREST), 4)) @ coded.shares}

    def score(self, rows: Rows, proposals: Proposals, shortlist: Shortlist) -> Evidence:
        evidence = {name: np.log(shortlist.pick(votes) + 0.02) for name, votes in proposals.items()}
        if (blank := self.lesson.uncoded).shares.nnz:
            alike = matrices.best_matches(rows.unit, blank.index.postings, _NEAREST)
            is_other = blank.rows.hashes[alike.indices] != rows.hashes[matrices.entry_rows(alike)]
            votes = normalised(raised(matrices.pruned(alike, is_other), 2)) @ blank.shares
            evidence["blank row votes"] = np.log(shortlist.pick(votes) + 0.02)
            # Like texts tend to share a branch. On the class itself they would only repeat each other.
            evidence["blank row votes"][..., -1] = 0
        return evidence


SOURCE = Neighbours
