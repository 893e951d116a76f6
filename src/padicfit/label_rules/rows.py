"""The training rows as nodes, which a fit keeps in order to place new inputs and to explain itself."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.taxonomy.codebook import Codebook
from padicfit.trees.forest import NO_NODE, nearest_marked
from padicfit.van_der_put.fit import support_text


class Explanation(NamedTuple):
    """A prediction, its rule, and the training rows behind it.

    ``rows`` are their positions in the training data, ``support`` is their number, and ``agreement`` is the
    share of them, by weight, for which the rule is right.
    """

    prediction: object
    rule: str
    support: int
    agreement: Fraction
    rows: Array

    def __str__(self) -> str:
        return f"{self.rule}  ({support_text(self.support, self.agreement)})"


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """Each column's tree, all in one prime, and each row's nodes in them."""

    sources: list[Codebook]
    target: Codebook
    x: list[Array]
    y: Array
    weight: Array  # Integers. A row of weight 0 is left out of everything.

    @cached_property
    def used(self) -> Array:
        """The rows whose weight is above zero."""
        return np.flatnonzero(self.weight)

    @cached_property
    def by_input(self) -> list[tuple[Array, Array]]:
        """For each input: those rows in the order of their nodes, and the nodes."""
        orders = [self.used[np.argsort(x[self.used], kind="stable")] for x in self.x]
        return [(order, x[order]) for order, x in zip(orders, self.x, strict=True)]

    @cached_property
    def nearest_seen(self) -> list[Array]:
        """For each input and node: the deepest node on its path with rows at or under it."""
        pairs = zip(self.sources, self.by_input, strict=True)
        return [nearest_marked(tree.parents, tree.holding(x)) for tree, (_, x) in pairs]

    def codes(self, x: list[Array]) -> Array:
        """Return the codes of input nodes as a matrix, with 0 for ``NO_NODE``."""
        pairs = zip(self.sources, x, strict=True)
        return np.stack([np.where(nodes == NO_NODE, 0, tree.codes[nodes]) for tree, nodes in pairs]).T

    def between(self, column: int, start: int, stop: int) -> Array:
        """Return the rows whose node in one input lies in a range."""
        order, nodes = self.by_input[column]
        return order[nodes.searchsorted(start) : nodes.searchsorted(stop)]

    def explanation(self, rule: str, rows: Array, right: Array) -> Explanation:
        """Explain a rule by some rows, and a mask of those that it gets right. It has no prediction yet."""
        agreement = Fraction(int(self.weight[rows[right]].sum()), max(int(self.weight[rows].sum()), 1))
        return Explanation(None, rule, len(rows), agreement, np.sort(rows))


def rule_text(condition: str, outcome: str) -> str:
    """Write a rule in words."""
    return f"if {condition}, then {outcome}" if condition else f"by default, {outcome}"
