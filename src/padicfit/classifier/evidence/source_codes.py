"""The votes of the labels that are p-adically near a row's own. A good crosswalk is nearly continuous."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from padicfit.classifier import matrices
from padicfit.classifier.classes import Classes
from padicfit.classifier.evidence.source import Proposals, Scores, Source
from padicfit.classifier.examples import Examples
from padicfit.classifier.features import Places, Rows
from padicfit.classifier.matrices import Sparse, normalised, of_lists
from padicfit.classifier.shortlist import Shortlist

_WINDOW = 12  # The labels on either side of a new one, in the order of their hierarchy, that vote.
_SAY = {"coded": 1.0, "blank": 0.3}  # How strongly each kind of voter proposes a class.


class _Voters(NamedTuple):
    """The distinct labels of one column, in order, with the mean shares of their rows."""

    places: Places
    shares: Sparse

    @classmethod
    def of(cls, examples: Examples, column: int, classes: Classes) -> Self:
        """Gather the labels. Their shares fade to 0 where neighbours agree no more than any two labels do."""
        places = examples.rows.places[column]
        rows = np.flatnonzero(places.order != "")
        _, firsts, position = np.unique(places.order[rows], return_index=True, return_inverse=True)
        shares = normalised(matrices.tally(position, rows, (len(firsts), len(examples)))) @ examples.shares
        tops = shares[:, np.unique(classes.balls[:, 0])]
        by_chance = np.square(tops.sum(axis=0) / len(firsts)).sum()
        # Three agreeing pairs are assumed, so that a few labels do not decide.
        agreement = ((tops[1:] * tops[:-1]).sum() + 3) / (len(firsts) + 2)
        continuity = np.clip(3 * (agreement - by_chance) / (1.01 - by_chance), 0, 1)
        return cls(places.take(rows[firsts]), shares * np.float32(continuity))

    def votes(self, places: Places, itself: bool) -> dict[str, Sparse]:
        """Return the votes of the labels that are near in the tree, in order, and in both."""
        order, steps = self.places.order, np.arange(-_WINDOW, _WINDOW + 1)
        start = np.searchsorted(order, places.order)
        is_voter = order[start % len(order)] == places.order
        near = start[:, None] + steps
        gap = np.where(is_voter[:, None], abs(steps), abs(steps + 0.5) + 0.5)
        present = (near >= 0) & (near < len(order)) & (places.order != "")[:, None] & (itself | (gap > 0))
        shared = np.zeros(near.shape)
        pairs = of_lists(near, present, len(order))
        shared[present] = matrices.products(places.ancestors, self.places.ancestors, pairs)[1]
        present &= (shared > 0) | places.is_code[:, None]
        apart = shared - shared.max(axis=1, keepdims=True)
        says = {"branch": 8.0**apart, "order": 0.5**gap, "region": 2.0**apart * 0.85**gap}
        return {
            name: normalised(of_lists(near, present * say, len(order))) @ self.shares
            for name, say in says.items()
        }


class SourceCodes(Source):
    """Coded rows vote with their codes, and blank rows with the chances that the list gives them."""

    name = "source codes"

    def propose(self, rows: Rows) -> Proposals:
        return {
            f"{kind} {name}#{column}": votes * np.float32(_SAY[kind])
            for (kind, column), voters in self._voters.items()
            for name, votes in voters.votes(rows.places[column], itself=kind == "coded").items()
        }

    def score(self, rows: Rows, proposals: Proposals, shortlist: Shortlist) -> Scores:
        evidence = {}
        for name, votes in proposals.items():
            kind, picked = name.split()[0], shortlist.pick(votes)
            evidence[name] = np.log(picked + 0.02 * _SAY[kind])
            if "region" in name:
                evidence[name.replace("region", "backing")] = picked[0] / _SAY[kind]
        return evidence

    @cached_property
    def _voters(self) -> dict[tuple[str, int], _Voters]:
        return {
            (kind, column): _Voters.of(examples, column, self.corpus.classes)
            for kind, examples in (("coded", self.corpus.coded), ("blank", self.corpus.uncoded))
            for column, places in enumerate(examples.rows.places)
            if examples.shares.nnz and places.order.any()
        }


SOURCE = SourceCodes
