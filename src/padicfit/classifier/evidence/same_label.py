"""Whether a label's code or title carries over unchanged to a class."""

import numpy as np

from padicfit.classifier.evidence.source import Proposals, Scores, Source
from padicfit.classifier.features import Rows
from padicfit.classifier.matrices import normalised, pruned
from padicfit.classifier.shortlist import Shortlist
from padicfit.trees.forest import NO_NODE


class SameLabel(Source):
    name = "same label"

    def propose(self, rows: Rows) -> Proposals:
        classes, proposals = self.corpus.classes, {}
        for column, places in enumerate(rows.places):
            first, stop = classes.under(places.same_code)
            stop = np.where(places.same_code == NO_NODE, 0, np.minimum(first + 1, stop))
            proposals[f"same code#{column}"] = classes.holding(first, stop)
            same_title = pruned(places.same_title, self.corpus.known[places.same_title.indices])
            proposals[f"same title#{column}"] = normalised(same_title, np.maximum)
        return proposals

    def score(self, rows: Rows, proposals: Proposals, shortlist: Shortlist) -> Scores:
        classes, evidence = self.corpus.classes, {}
        nodes = classes.nodes[shortlist.candidates]
        for column, places in enumerate(rows.places):
            shared = classes.tree.shared_depths(np.repeat(places.same_code, nodes.shape[1]), nodes.ravel())
            reached = shared.reshape(nodes.shape) >= classes.depths[:, None, None]
            evidence[f"same code#{column}"] = np.stack([*reached, nodes == places.same_code[:, None]])
            evidence[f"same title#{column}"] = shortlist.pick(proposals[f"same title#{column}"])[-1]
        return evidence


SOURCE = SameLabel
