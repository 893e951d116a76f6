"""How alike a row is to the mean example of each ball, and how much of the row the ball has met at all."""

from functools import cached_property

import numpy as np

from padicfit.classifier.evidence.source import Proposals, Scores, Source
from padicfit.classifier.features import Rows
from padicfit.classifier.matrices import Sparse, normalised, raised
from padicfit.classifier.shortlist import Shortlist


class Centres(Source):
    name = "centres"

    def propose(self, rows: Rows) -> Proposals:
        found = self.corpus.centres.candidates(rows.unit, self.corpus.breadth)
        found.resize(len(rows), len(self.corpus.classes.ranges))
        return {"centre": found}

    def score(self, rows: Rows, proposals: Proposals, shortlist: Shortlist) -> Scores:
        centre, shared = shortlist.products(self._centres, rows.unit)
        lengths = np.maximum(np.diff(rows.features.indptr), 1, dtype=np.float32)
        evidence = {"centre": centre, "covered": shared / lengths[:, None]}
        if self.corpus.layout.listed:  # These serve the signs of doubt.
            letters = self.corpus.layout.terms(rows.features, letters=True)
            covered = shortlist.products(self._met, raised(letters, 2))[0, -1]
            evidence["letters covered"] = covered
            evidence["letters shared"] = np.log1p(covered * np.diff(letters.indptr)[:, None])
        return evidence

    @cached_property
    def _centres(self) -> Sparse:
        return normalised(self.corpus.totals, power=2)

    @cached_property
    def _met(self) -> Sparse:
        """Marks the features of each class. The larger balls have none."""
        met = raised(self.corpus.centres.items, 0)
        met.resize(self.corpus.totals.shape)
        return met


SOURCE = Centres
