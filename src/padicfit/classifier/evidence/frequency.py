"""How likely each class is before a row is read."""

import numpy as np

from padicfit.classifier.evidence.source import Proposals, Scores, Source
from padicfit.classifier.features import Rows, find
from padicfit.classifier.matrices import scaled
from padicfit.classifier.shortlist import Shortlist


class Frequency(Source):
    name = "frequency"

    def score(self, rows: Rows, proposals: Proposals, shortlist: Shortlist) -> Scores:
        corpus, blank = self.corpus, self.corpus.uncoded
        evidence = {"size": np.log(corpus.classes.sizes, dtype=np.float32)[shortlist.balls]}
        if corpus.size > len(corpus.classes):
            evidence["rows"] = np.log1p(corpus.counts)[shortlist.candidates]
        if blank.shares.nnz:
            own = find(rows.hashes, blank.rows.hashes)
            others = corpus.guessed[shortlist.balls] - shortlist.pick(scaled(blank.shares[own], own >= 0))
            evidence["crowding"] = corpus.evenness * np.log1p(np.maximum(others, 0))
        return evidence


SOURCE = Frequency
