"""Why a label was predicted: a rule in words, and the training rows behind it."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.label_rules.carry_over import ANCHOR, CarryOver
from padicfit.label_rules.rows import TrainingRows
from padicfit.taxonomy.labels import join
from padicfit.trees.forest import NO_NODE
from padicfit.van_der_put.fit import Rule, support_text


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

    def cells(self) -> tuple[object, str, int, str]:
        """Return the prediction, the rule, the support and the agreement, as a table shows them."""
        label = join(filter(None, self.prediction)) if isinstance(self.prediction, tuple) else self.prediction
        return label, self.rule, self.support, f"{int(1000 * self.agreement) / 1000:g}"


def ball_reason(rows: TrainingRows, rule: Rule, names: list[str]) -> Explanation:
    """Say a van der Put rule in labels. Here and below, the prediction is left to the caller."""
    terms, ranges = [], []
    for column, centre, level in rule.conditions:
        source, (order, x) = rows.sources[column], rows.by_input[column]
        node = source.nearest_node(centre)
        stop = node + 1 if level > source.depths[node] else source.ends.item(node)
        terms.append(f"{names[column]} is {'' if stop == node + 1 else 'in '}[{source.caption(node)}]")
        ranges.append((order[x.searchsorted(node) : x.searchsorted(stop)], column, node, stop))
    within, *_ = min(ranges, key=lambda found: len(found[0]), default=(rows.used,))
    for _, column, node, stop in ranges if len(ranges) > 1 else ():
        within = within[(rows.x[column][within] >= node) & (rows.x[column][within] < stop)]
    text = rule_text(" and ".join(terms), f"[{rows.target.caption(rows.target.nearest_node(rule.value))}]")
    return Explanation(None, text, rule.support, rule.agreement, np.sort(within))


def name_reason(names: CarryOver, column: str, branch: int, kind: int) -> Explanation:
    """Explain a decision to follow an input's names."""
    condition = "" if branch == NO_NODE else f"{column} is in [{names.source.caption(branch)}]"
    if kind == ANCHOR:
        outcome = f"[{names.target.caption(names.anchors.item(branch))}], unless a name in it carries over"
    else:
        outcome = f"the names in {column} carry over"
    return reason(names.rows, rule_text(condition, outcome), *names.evidence(branch, kind))


def reason(rows: TrainingRows, rule: str, some: Array, right: Array) -> Explanation:
    """Explain by some rows, and a mask of those that the rule gets right."""
    weight = rows.weight[some]
    agreement = Fraction(int(weight[right].sum()), max(int(weight.sum()), 1))
    return Explanation(None, rule, len(some), agreement, np.sort(some))


def rule_text(condition: str, outcome: str) -> str:
    """Write a rule in words."""
    return f"if {condition}, then {outcome}" if condition else f"by default, {outcome}"
