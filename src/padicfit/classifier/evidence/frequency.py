"""How likely each class is before a row is read."""

import numpy as np

from padicfit.classifier.evidence.source import Evidence, Proposals, Source
from padicfit.classifier.features import Rows, find
from padicfit.classifier.matrices import scaled
from padicfit.classifier.shortlist import Shortlist


class Frequency(Source):
    name = "frequency"

    def score(self, rows: Rows, proposals: Proposals, shortlist: Shortlist) -> Evidence:
        classes, blank = self.lesson.classes, self.lesson.uncoded
        evidence = {
            "has rows": self.lesson.counts[shortlist.candidates] > 0,
            "size": np.log(classes.sizes, dtype=np.float32)[shortlist.balls],
            "inner": classes.tree.ends[classes.nodes[shortlist.candidates]]
            > classes.nodes[shortlist.candidates] + 1,
        }
        if blank.shares.nnz:
            own = find(rows.hashes, blank.rows.hashes)
            others = self.lesson.guessed[shortlist.balls] - shortlist.pick(
                scaled(blank.shares[own], own >= 0)
            )
            evidence["crowding"] = self.lesson.evenness * np.log1p(np.maximum(others, 0))
        return evidence


SOURCE = Frequency
