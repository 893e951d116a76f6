"""Decide rows: from the evidence to chances, and from the chances to a prediction."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from padicfit.arithmetic.arrays import Array, objects
from padicfit.arithmetic.exact import Exact
from padicfit.classifier import matrices
from padicfit.classifier.blend import Blend
from padicfit.classifier.decision import Chances
from padicfit.classifier.features import Rows
from padicfit.classifier.lessons import Ledger
from padicfit.classifier.matrices import Sparse
from padicfit.classifier.panel import Panel
from padicfit.classifier.reasons import Grounds
from padicfit.columns.schema import Inputs
from padicfit.trees.forest import NO_NODE


class Verdicts(NamedTuple):
    """What is decided for each row."""

    nodes: Array  # The prediction. It is NO_NODE without evidence, or if no root has ``min_confidence``.
    confidence: Array
    choices: Array  # The class of least expected loss, and then others by falling chance.
    chances: Array
    informed: Array  # Whether there is any evidence.
    seen: Array  # The number of the coded input that the row repeats, or -1.
    unchanged: Array  # The row's own code, where that is the prediction though it is no class; else None.
    grounds: Array  # The ``Grounds`` of each, where they were asked for.

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """Put batches together."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def shown_chances(self) -> Array:
        """The chances of the choices: none without evidence, and only what an unchanged code leaves."""
        return (
            self.chances * np.where(self.unchanged.astype(bool), 1 - self.confidence, self.informed)[:, None]
        )

    @property
    def exact_chance(self) -> Array:
        """The chance that the best answer is exactly right, whether or not the prediction has backed off."""
        return np.where(self.unchanged.astype(bool), self.confidence, self.shown_chances[:, 0])

    def take(self, rows: Array) -> Self:
        """Select rows."""
        return self._make(part[rows] for part in self)


@dataclass(frozen=True, eq=False)
class Judge:
    """A panel with the weights of its evidence, and the coded inputs."""

    panel: Panel
    blend: Blend
    ledger: Ledger
    base: Exact
    min_confidence: float | None

    def decide(
        self, inputs: Inputs, rows: Rows, places: int | None, explain: bool, own: Sparse | None = None
    ) -> Verdicts:
        """Decide a batch, and keep so many choices. Rows that are on trial give their ``own`` tallies."""
        classes, (shortlist, evidence) = self.panel.lesson.classes, self.panel.hear(rows)
        chances = Chances(
            shortlist.candidates, self.blend.chances(self.blend.scores(evidence), shortlist.listed)
        )
        seen = self.ledger.find(rows.hashes)
        if len(repeats := np.flatnonzero(seen >= 0)) and not (
            own is not None and self.panel.lesson.is_crosswalk
        ):
            tallies = self.ledger.tallies[seen[repeats]]
            if own is not None:
                tallies = tallies - own[repeats]
                tallies = matrices.pruned(tallies, tallies.data > 1e-3)
            voted = self._with_votes(Chances(*(part[repeats] for part in chances)), tallies, own is None)
            chances.candidates[repeats], chances.values[repeats] = voted
        informed = ~inputs.blank & (
            shortlist.is_proposed | (seen >= 0) | (self.panel.lesson.layout.scale is not None)
        )
        unchanged, share = self._unchanged(inputs, rows, seen)
        best = chances.medoids(classes, self.base)
        order = np.argsort(
            np.where(np.arange(chances.values.shape[1]) == best[:, None], -2, -chances.values), kind="stable"
        )
        choices, values = (np.take_along_axis(part, order, 1) for part in chances)
        nodes, confidence = np.where(informed, classes.nodes[choices[:, 0]], NO_NODE), values[:, 0] * informed
        if (least := self.min_confidence) and (unsure := informed & (confidence < least)).any():
            nodes[unsure], confidence[unsure] = Chances(choices[unsure], values[unsure]).backed_off(
                classes, nodes[unsure], least
            )
        is_unchanged = unchanged.astype(bool)
        nodes[is_unchanged], confidence[is_unchanged] = NO_NODE, share
        grounds = np.empty(len(rows), object)
        if explain:
            alike = (evidence.get("name", 0) * (shortlist.candidates == choices[:, :1])).max(axis=1)
            grounds = objects(Grounds.of(inputs, rows, choices[:, 0], alike, self.panel))
        return Verdicts(
            nodes,
            confidence,
            choices[:, :places].copy(),
            values[:, :places].copy(),
            informed,
            seen,
            unchanged,
            grounds,
        )

    def _with_votes(self, chances: Chances, tallies: Sparse, is_learnt: bool) -> Chances:
        """Add the codes of the rows that have the very same input."""
        candidates, values = chances
        if (
            is_learnt
        ):  # The model has learnt those codes, so it must not confirm them more than it foretells others.
            is_voted = tallies[np.arange(len(values))[:, None], candidates].toarray() > 0
            voted = (values * is_voted).sum(axis=1, keepdims=True)
            fair = np.minimum(voted, self.blend.foretold) if (~is_voted).any() else voted
            values = values * np.where(
                is_voted,
                fair / (voted + 1e-300),
                (1 - fair) / ((values * ~is_voted).sum(axis=1, keepdims=True) + 1e-300),
            )
        width = tallies.shape[1]
        total = matrices.of_lists(candidates, self.blend.model_rows * values, width) + tallies
        candidates, values = matrices.largest(total, candidates.shape[1], width)
        order, values = np.argsort(candidates), values / values.sum(axis=1, keepdims=True, dtype=float)
        return Chances(np.take_along_axis(candidates, order, 1), np.take_along_axis(values, order, 1))

    def _unchanged(self, inputs: Inputs, rows: Rows, seen: Array) -> tuple[Array, float]:
        """Where most codes stay as they were, return the new ones that are no class, and that share."""
        codes = np.empty(len(rows), object)
        if self.ledger.unchanged is None or (share := self.ledger.unchanged[1]) < (self.min_confidence or 0):
            return codes, 0
        labels, places = inputs.labels[self.ledger.unchanged[0]], rows.places[self.ledger.unchanged[0]]
        is_new = ~places.is_class & (seen < 0) & (places.order != "")
        codes[is_new] = objects(labels.spellings)[labels.position[is_new]]
        return codes, share
