"""The votes of the rows whose features are most like a row's: the coded ones, and the blank ones too."""

from dataclasses import dataclass

import numpy as np

from padicfit.classifier import matrices
from padicfit.classifier.evidence.source import Evidence, Proposals, Source
from padicfit.classifier.features import Rows
from padicfit.classifier.matrices import normalised, raised
from padicfit.classifier.shortlist import Shortlist

NEAREST = 16


@dataclass(frozen=True, eq=False)
class Neighbours(Source):
    name = "neighbours"

    def propose(self, rows: Rows) -> Proposals:
        if not len(coded := self.lesson.searched):
            return {}
        alike = coded.index.nearest(rows.unit, NEAREST)
        return {
            
            "row votes": normalised(raised(alike, 4)) @ coded.shares,
        }

    def score(self, rows: Rows, proposals: Proposals, shortlist: Shortlist) -> Evidence:
        evidence = super().score(rows, proposals, shortlist)
        if evidence:
            evidence["row votes"] = np.log(evidence["row votes"] + 0.02)
        if (blank := self.lesson.uncoded).shares.nnz:
            alike = matrices.best_matches(rows.unit, blank.index.postings, NEAREST)
            others = matrices.pruned(
                alike, blank.rows.hashes[alike.indices] != rows.hashes[matrices.entry_rows(alike)]
            )
            votes = np.log(shortlist.pick(normalised(raised(others, 2)) @ blank.shares) + 0.02)
            # Like texts tend to share a branch. On the class itself, they would only repeat each other's guess.
            votes[..., -1] = 0
            evidence["blank row votes"] = votes
        return evidence


SOURCE = Neighbours
