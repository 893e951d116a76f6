"""From the chances of a row's candidates to its prediction."""

from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import Exact
from padicfit.classifier.classes import Classes
from padicfit.trees.forest import NO_NODE


class Chances(NamedTuple):
    """For each row, some classes in their own order, and the chance of each."""

    candidates: Array
    values: Array

    def expected_losses(self, classes: Classes, base: Exact) -> Array:
        """Return the expected p-adic loss of predicting each candidate.

        Candidates are in depth-first order, so two share as many nodes as the least that any neighbours
        between them share. The cost of a miss only grows as the gap between two places does.
        """
        nodes, values = classes.nodes[self.candidates].T, np.ascontiguousarray(self.values.T)
        shared = classes.tree.shared_depths(nodes[:-1].ravel(), nodes[1:].ravel()).reshape(nodes[1:].shape)
        steps = (float(base) ** -np.arange(classes.tree.height + 1.0))[shared] * (nodes[:-1] != nodes[1:])
        losses, costs = np.zeros(values.shape), steps
        for gap in range(1, len(nodes)):
            losses[:-gap] += costs * values[gap:]
            losses[gap:] += costs * values[:-gap]
            costs = np.maximum(costs[:-1], steps[gap:])
        return losses.T

    def medoids(self, classes: Classes, base: Exact) -> Array:
        """Return for each row the place of the candidate whose expected loss is least."""
        return np.where(self.values > 0, self.expected_losses(classes, base), np.inf).argmin(axis=1)

    def shared_depths(self, classes: Classes, nodes: Array) -> Array:
        """Return how many nodes each candidate's path shares with that of its row's node."""
        own = np.repeat(nodes, self.values.shape[1])
        return classes.tree.shared_depths(own, classes.nodes[self.candidates].ravel()).reshape(
            self.values.shape
        )

    def backed_off(self, classes: Classes, nodes: Array, least: float) -> tuple[Array, Array]:
        """Return the deepest node at or above each whose classes have this much chance, and their chance."""
        shared = self.shared_depths(classes, nodes)
        order = np.argsort(-shared, axis=1, kind="stable")
        enough = np.take_along_axis(self.values, order, 1).cumsum(axis=1) >= least - 1e-12
        depth = np.take_along_axis(shared, order, 1)[np.arange(len(nodes)), enough.argmax(axis=1)]
        found = classes.tree.ancestors(nodes, depth)
        return found, np.where(found == NO_NODE, 0, (self.values * (shared >= depth[:, None])).sum(axis=1))
