"""How alike a row is to the mean example of each ball, and how much of the row the ball has met at all."""

from functools import cached_property

import numpy as np

from padicfit.classifier.evidence.source import Evidence, Proposals, Source
from padicfit.classifier.features import Rows
from padicfit.classifier.matrices import Sparse, normalised, raised
from padicfit.classifier.shortlist import LENGTH, Shortlist


class Centres(Source):
    name = "centres"

    def propose(self, rows: Rows) -> Proposals:
        found = self.lesson.centres.candidates(rows.unit, LENGTH)
        found.resize(len(rows), len(self.lesson.classes.ranges))
        return {"centre": found}

    def score(self, rows: Rows, proposals: Proposals, shortlist: Shortlist) -> Evidence:
        layout = self.lesson.layout
        centre = shortlist.products(self._centres, rows.unit)
        covered = shortlist.products(self._met, normalised(raised(rows.features, 0)))
        evidence = {
            "centre": centre,
            "best centre": shortlist.pooled(centre[..., -1]),
            "any likeness": np.log(np.maximum(centre[..., -1], 0) + 0.03),
            "covered": covered,
            "best covered": shortlist.pooled(covered[..., -1]),
        }
        if layout.listed:
            letters = layout.terms(rows.features, letters=True)
            evidence["letters covered"] = shortlist.products(self._met, raised(letters, 2))[..., -1]
            evidence["best letters covered"] = shortlist.pooled(evidence["letters covered"])
            # This is the same for all candidates, so it serves only the signs of doubt.
            evidence["letter groups"] = np.log1p(np.diff(letters.indptr))[:, None] + 0 * shortlist.listed
        return evidence

    @cached_property
    def _centres(self) -> Sparse:
        return normalised(self.lesson.totals, power=2)

    @cached_property
    def _met(self) -> Sparse:
        return raised(self.lesson.totals, 0)


SOURCE = Centres
