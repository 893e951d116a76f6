"""From the chances of a row's candidates to its prediction."""

from typing import NamedTuple, Self

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import Exact
from padicfit.classifier.classes import Classes
from padicfit.trees.forest import NO_NODE


class Chances(NamedTuple):
    """For each row, some classes and the chance of each."""

    candidates: Array
    values: Array

    def take(self, rows: Array) -> Self:
        """Select rows."""
        return type(self)(*(part[rows] for part in self))

    def medoids(self, classes: Classes, base: Exact) -> Array:
        """Return for each row the place of the candidate whose expected p-adic loss is least.

        The candidates must be in order. The distance between two is then the largest between any
        neighbours from the one to the other.
        """
        nodes = classes.nodes[self.candidates].T
        values = np.ascontiguousarray(self.values.T)
        shared = classes.tree.shared_depths(nodes[:-1].ravel(), nodes[1:].ravel()).reshape(nodes[1:].shape)
        steps = (float(base) ** -np.arange(classes.tree.height + 1.0))[shared] * (nodes[:-1] != nodes[1:])
        losses, distances = np.zeros(values.shape), steps
        for gap in range(1, len(nodes)):
            losses[:-gap] += distances * values[gap:]
            losses[gap:] += distances * values[:-gap]
            distances = np.maximum(distances[:-1], steps[gap:])
        return np.where(values > 0, losses, np.inf).argmin(axis=0)

    def ranked(self, classes: Classes, base: Exact) -> Self:
        """Put each row's medoid first, and its other candidates by falling chance."""
        is_medoid = np.arange(self.values.shape[1]) == self.medoids(classes, base)[:, None]
        order = np.argsort(np.where(is_medoid, -2, -self.values), kind="stable")
        return type(self)(*(np.take_along_axis(part, order, 1) for part in self))

    def limited(self, limits: Array, classes: int) -> Self:
        """Pool enough of each row's chance evenly over all the classes to keep the largest to its limit."""
        largest, even = self.values.max(axis=1, keepdims=True), 1 / classes
        doubt = np.maximum(largest - np.maximum(limits[:, None], even), 0) / (largest - even + 1e-12)
        return self._replace(values=(1 - doubt) * self.values + doubt / classes * (self.values > 0))

    def shared_depths(self, classes: Classes, nodes: Array) -> Array:
        """Return how many nodes each candidate's path shares with that of its row's node."""
        own = np.repeat(nodes, self.values.shape[1])
        others = classes.nodes[self.candidates].ravel()
        return classes.tree.shared_depths(own, others).reshape(self.values.shape)

    def backed_off(self, classes: Classes, least: float) -> tuple[Array, Array]:
        """Return the deepest node on each first candidate's path with this much chance, and its chance."""
        shared = self.shared_depths(classes, nodes := classes.nodes[self.candidates[:, 0]])
        order = np.argsort(-shared, axis=1, kind="stable")
        enough = np.take_along_axis(self.values, order, 1).cumsum(axis=1) >= least - 1e-12
        depth = np.take_along_axis(shared, order, 1)[np.arange(len(nodes)), enough.argmax(axis=1)]
        depth *= enough.any(axis=1)
        found = classes.tree.ancestors(nodes, depth)
        return found, np.where(found == NO_NODE, 0, (self.values * (shared >= depth[:, None])).sum(axis=1))
