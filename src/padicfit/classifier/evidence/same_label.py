"""Whether a label's code or title carries over unchanged to a class."""

from functools import cached_property
from math import sqrt

import numpy as np

from padicfit.classifier.classes import Classes
from padicfit.classifier.evidence.source import Proposals, Scores, Source
from padicfit.classifier.features import Rows, same_code
from padicfit.classifier.matrices import normalised, pruned
from padicfit.classifier.shortlist import Shortlist
from padicfit.trees.forest import NO_NODE

_MOST_COMPARED = 1000  # codes of a column
_MOST_TRUST = 2  # Two lists that share all their codes give 1.
_GUESS_ROWS = 10  # The overlap of the two lists counts as so many coded rows.


class SameLabel(Source):
    name = "same code or title"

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
            same = np.stack([*reached, nodes == places.same_code[:, None]])
            evidence[f"same code#{column}"] = same * self._trust[column]
            evidence[f"same title#{column}"] = shortlist.pick(proposals[f"same title#{column}"])[-1]
        return evidence

    @cached_property
    def _trust(self) -> list[float]:
        """For each column, how far its codes carry over, by the coded rows and by a guess from the lists."""
        classes, coded, trust = self.corpus.classes, self.corpus.coded, []
        for places, of_blanks in zip(coded.rows.places, self.corpus.uncoded.rows.places, strict=True):
            own = classes.number_of(places.same_code)
            rows = np.flatnonzero((own >= 0) & places.is_code)
            kept = np.count_nonzero(coded.shares[rows, own[rows]]) if len(rows) else 0
            guess = _overlap({*places.order[places.is_code], *of_blanks.order[of_blanks.is_code]}, classes)
            # Where nearly every coded row keeps its code, that must outweigh the votes of the neighbours.
            shown = min(sqrt(kept / (len(coded) - kept + 2)), _MOST_TRUST)
            trust.append((len(coded) * shown + _GUESS_ROWS * guess) / (len(coded) + _GUESS_ROWS))
        return trust


def _overlap(paths: set[str], classes: Classes) -> float:
    """Return the share of some codes that spell a class, beyond what chance gives.

    It is high for a national version of the list. Chance is shown by codes that are spliced from two.
    """
    sample = sorted(filter(None, paths))[:: len(paths) // _MOST_COMPARED + 1]
    codes = [path.rpartition("\1")[2] for path in sample]
    spliced = [code[:2] + codes[k - len(codes) // 2][2:] for k, code in enumerate(codes)]
    nodes = np.array([same_code(code, classes)[0] for code in codes + spliced], int)
    own, by_chance = (classes.number_of(nodes) >= 0).reshape(2, -1).sum(axis=1)
    return max(own - by_chance, 0) / (len(codes) - by_chance + 5)


SOURCE = SameLabel
