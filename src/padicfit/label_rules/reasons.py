"""Why a label was predicted: a rule in words, and the training rows behind it."""

from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.label_rules.carry_over import ANCHOR, CarryOver
from padicfit.taxonomy.tree import Taxonomy
from padicfit.trees.forest import NO_NODE, nearest_marked
from padicfit.van_der_put.fit import Rule, support_text


class Explanation(NamedTuple):
    """A prediction, its rule, and the training rows behind it.

    ``rows`` are their positions in the training data, ``support`` is their number, and ``agreement`` is the
    share of them, by weight, for which the rule is right.
    """

    prediction: Any
    rule: str
    support: int
    agreement: Fraction
    rows: Array

    def __str__(self) -> str:
        return f"{self.rule}  ({support_text(self.support, self.agreement)})"


class TrainingRows:
    """The training rows as nodes, which explain predictions."""

    def __init__(self, sources: list[Taxonomy], target: Taxonomy, x: list[Array], y: Array, weight: Array):
        self.sources, self.target, self.x, self.y, self.weight = sources, target, x, y, weight

    @cached_property
    def used(self) -> Array:
        """The rows whose weight is above zero."""
        return np.flatnonzero(self.weight)

    @cached_property
    def _sorted(self) -> list[tuple[Array, Array]]:
        orders = [self.used[np.argsort(x[self.used], kind="stable")] for x in self.x]
        return [(order, x[order]) for order, x in zip(orders, self.x, strict=True)]

    @cached_property
    def nearest_seen(self) -> list[Array]:
        """For each input and node: the deepest node on its path with rows at or under it."""
        return [
            nearest_marked(tree.parents, tree.holding(x))
            for tree, (_, x) in zip(self.sources, self._sorted, strict=True)
        ]

    def of_ball(self, rule: Rule, label: Any, value: int, names: list[str]) -> Explanation:
        """Say a van der Put rule in labels."""
        terms, ranges = [], []
        for column, centre, level in rule.conditions:
            source = self.sources[column]
            node = source.nearest_node(centre)
            alone = level > source.depths[node]
            stop = node + 1 if alone else source.ends.item(node)
            terms.append(f"{names[column]} is {'' if stop == node + 1 else 'in '}{_shown(source, node)}")
            order, x = self._sorted[column]
            ranges.append((order[x.searchsorted(node) : x.searchsorted(stop)], column, node, stop))
        rows, *_ = min(ranges, key=lambda found: len(found[0]), default=(self.used,))
        for _, column, node, stop in ranges if len(ranges) > 1 else ():
            rows = rows[(self.x[column][rows] >= node) & (self.x[column][rows] < stop)]
        text = _rule(" and ".join(terms), _shown(self.target, value))
        return Explanation(label, text, rule.support, rule.agreement, np.sort(rows))

    def of_names(self, names: CarryOver, column: str, branch: int, kind: int) -> Explanation:
        """Explain a decision to follow an input's names. The prediction is left to the caller."""
        condition = "" if branch == NO_NODE else f"{column} is in {_shown(names.source, branch)}"
        if kind == ANCHOR:
            outcome = f"{_shown(self.target, names.anchors[branch])}, unless a name in it carries over"
        else:
            outcome = f"the names in {column} carry over"
        return self.of_rows(_rule(condition, outcome), *names.evidence(branch, kind))

    def of_rows(self, rule: str, rows: Array, right: Array) -> Explanation:
        """Explain by some rows, and a mask of those that the rule gets right."""
        weight = self.weight[rows]
        agreement = Fraction(int(weight[right].sum()), max(int(weight.sum()), 1))
        return Explanation(None, rule, len(rows), agreement, np.sort(rows))

    def of_fallback(self, node: int) -> Explanation:
        """Explain the answer for a number that lies under no root."""
        rule = _rule("the model's number is under no root", _shown(self.target, node))
        return self.of_rows(rule, self.used, self.y[self.used] == node)


def _rule(condition: str, outcome: str) -> str:
    return f"if {condition}, then {outcome}" if condition else f"by default, {outcome}"


def _shown(taxonomy: Taxonomy, node: int) -> str:
    label = taxonomy.lookup.label(int(node), "text" if taxonomy.form == "tuple" else taxonomy.form)
    name = taxonomy.names[node]
    return f"[{label}: {name}]" if taxonomy.form == "id" and name != label else f"[{label}]"
