"""How likely each class is before a row is read."""

from dataclasses import dataclass

import numpy as np

from padicfit.classifier.evidence.source import Evidence, Proposals, Source
from padicfit.classifier.features import Rows
from padicfit.classifier.shortlist import Shortlist


@dataclass(frozen=True, eq=False)
class Frequency(Source):
    name = "frequency"

    def score(self, rows: Rows, proposals: Proposals, shortlist: Shortlist) -> Evidence:
        classes, counts = self.lesson.classes, self.lesson.counts
        is_inner = classes.tree.ends[classes.nodes] > classes.nodes + 1
        return {
            "rows": np.log1p(counts)[shortlist.candidates],
            "has rows": counts[shortlist.candidates] > 0,
            "size": np.log(classes.sizes, dtype=np.float32)[shortlist.balls],
            "inner": is_inner[shortlist.candidates],
        }


SOURCE = Frequency
