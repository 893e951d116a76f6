"""From input nodes to a target node: a model of their codes decides, and then names may carry over."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.base.number_fit import NumberPredictor
from padicfit.label_rules.carry_over import ANCHOR, CarryOver
from padicfit.taxonomy.codebook import Codebook
from padicfit.trees.forest import NO_NODE, nearest_marked
from padicfit.van_der_put.fit import VanDerPutFit, VanDerPutOptions, support_text

_BALL, _FORMULA = -1, -2  # Sources of a prediction, beside the columns whose names carry over.
_FOLDS = 5
_ENOUGH_HELD_OUT = 3000  # Items, after which no further fold is fitted.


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


class Decisions(NamedTuple):
    """For each row: the predicted node, what decided it, and the ball or branch and the kind of rule."""

    node: Array
    source: Array
    where: Array
    kind: Array


@dataclass(eq=False)
class Mapping:
    """A fitted model of codes, with the training rows that place new inputs and explain it."""

    sources: list[Codebook]  # Each column's tree, all in one prime...
    target: Codebook
    x: list[Array]  # ...and each row's nodes in them.
    y: Array
    weight: Array  # Integers. A row of weight 0 is left out of everything.
    model: NumberPredictor = field(init=False)
    fallback: int = NO_NODE  # The answer for a number that lies under no root.
    carry_overs: dict[int, CarryOver] = field(default_factory=dict)  # By input.

    @cached_property
    def used(self) -> Array:
        """The rows whose weight is above zero."""
        return np.flatnonzero(self.weight)

    @property
    def rules(self) -> VanDerPutFit:
        """The model of codes, where it is a list of rules."""
        if not isinstance(self.model, VanDerPutFit):
            raise ValueError("only a van der Put model is a list of rules; see estimator_ for this one")
        return self.model

    def codes(self, x: list[Array]) -> Array:
        """Return the codes of input nodes as a matrix, with 0 for ``NO_NODE``."""
        pairs = zip(self.sources, x, strict=True)
        return np.stack([np.where(nodes == NO_NODE, 0, tree.codes[nodes]) for tree, nodes in pairs]).T

    def fit_rules(self, options: VanDerPutOptions, weights: Array | None) -> VanDerPutFit:
        """Fit a list of rules to the rows' codes."""
        X, y = self.codes(self.x), self.target.codes[self.y]
        return VanDerPutFit.train(replace(options, p=self.target.p), X, y, weights)

    def names_of(self, column: int, trial: Array | None = None) -> CarryOver:
        """Return the names of one input, with nothing learnt of them yet."""
        rows, x = self._by_input[column]
        return CarryOver(self.sources[column], self.target, (x, self.y[rows], self.weight[rows]), trial)

    def keep_helpful_names(self, rival: VanDerPutOptions, only_seen: bool) -> None:
        """Learn how each input's names carry over, and keep that where it beats some rules on held-out rows.

        ``only_seen`` says that the targets' tree was made from the rows, so a fold must do without its own.
        """
        for column, (_, x) in enumerate(self._by_input):
            if len(inputs := np.unique(x)) > 1 and (names := self.names_of(column).learn()).verdicts[1].any():
                trials = [self._trial(column, hidden, rival, only_seen) for hidden in folds(inputs, 0)]
                names.judge(*map(np.concatenate, zip(*trials, strict=True)))
                if names.helps.any():
                    self.carry_overs[column] = names

    def by_model(self, x: list[Array]) -> Decisions:
        """Predict by the model of codes alone."""
        if isinstance(self.model, VanDerPutFit):
            seen = [nearest[nodes] for nearest, nodes in zip(self._nearest_seen, x, strict=True)]
            return self.by_balls(self.model.apply(self.codes(seen)))
        nodes = self.target.nodes_of_codes(self.model.predict(self.codes(x)))
        zeros = np.zeros_like(nodes)
        return Decisions(np.where(nodes == NO_NODE, self.fallback, nodes), zeros + _FORMULA, zeros, zeros)

    def by_balls(self, balls: Array) -> Decisions:
        """Predict the values of some balls of a van der Put model."""
        nodes = self.target.nodes_of_codes(self.rules.tree_.value[balls])
        return Decisions(nodes, np.full_like(balls, _BALL), balls, np.zeros_like(balls))

    def by_names(self, decisions: Decisions, column: int, x: Array, tails: list[Sequence[str]]) -> Decisions:
        """Change the decisions for which one input's names say more. ``tails`` are those past its nodes."""
        tree, seen, (old, source, ball, _) = self.sources[column], self._nearest_seen[column][x], decisions
        for k in np.flatnonzero(seen != x).tolist():
            tails[k] = [*tree.path(x.item(k))[len(tree.lineage(seen.item(k))) :], *tails[k]]
        new, branch, kind = self.carry_overs[column].carry(seen, tails)
        # A name must add to what is known already. An anchor yields to a rule that uses other inputs.
        anchored = (source == _BALL) & (new != old)
        if len(self.x) > 1 and anchored.any():
            others = np.array(self.rules.tree_.inputs) != column
            anchored &= ~self.rules.tree_.last_refined[others][:, np.where(anchored, ball, 0)].any(axis=0)
        takes = np.where(kind == ANCHOR, anchored, ~self.target.within(old, new))
        takes &= (new != NO_NODE) & ((source < 0) | self.target.within(new, old))
        takes &= ~self.target.implied[new]  # A mere prefix is no code to assign.
        return Decisions(*np.where(takes, [new, np.full_like(new, column), branch, kind], decisions))

    def reason(self, names: list[str], source: int, where: int, kind: int) -> Explanation:
        """Explain a decision, given the names of the inputs. The explanation has no prediction yet."""
        if source == _BALL:
            return self._ball_reason(names, where)
        if source == _FORMULA:
            equation = getattr(self.model, "equation", lambda: "a fit to the nearest rows")()
            rule = f"the node nearest to {equation}, or else [{self.target.caption(self.fallback)}]"
            rows = self.used
            right = self.by_model([x[rows] for x in self.x]).node == self.y[rows]
        else:
            condition, outcome, places, right = self.carry_overs[source].reason(names[source], where, kind)
            rule, rows = _rule_text(condition, outcome), self._by_input[source][0][places]
        weight = self.weight[rows]
        agreement = Fraction(int(weight[right].sum()), max(int(weight.sum()), 1))
        return Explanation(None, rule, len(rows), agreement, np.sort(rows))

    def _ball_reason(self, names: list[str], ball: int) -> Explanation:
        tree, terms, ranges, rows = self.rules.tree_, [], [], self.used
        for column, centre, level in self.rules.conditions(ball):
            source, (order, x) = self.sources[column], self._by_input[column]
            node = source.nearest_node(centre)
            stop = node + 1 if level > source.depths[node] else source.ends.item(node)
            terms.append(f"{names[column]} is {'' if stop == node + 1 else 'in '}[{source.caption(node)}]")
            ranges.append((self.x[column], node, stop))
            rows = min(rows, order[x.searchsorted(node) : x.searchsorted(stop)], key=len)
        for x, node, stop in ranges if len(ranges) > 1 else ():
            rows = rows[(x[rows] >= node) & (x[rows] < stop)]
        outcome = f"[{self.target.caption(self.target.nearest_node(tree.value.item(ball)))}]"
        share = Fraction(tree.agreeing.item(ball), tree.weight.item(ball))
        return Explanation(None, _rule_text(" and ".join(terms), outcome), len(rows), share, np.sort(rows))

    def _trial(self, column: int, hidden: Array, rival: VanDerPutOptions, only_seen: bool) -> list[Array]:
        """Fit without the rows of some inputs; for each, return its input, its kind of rule, and the gain."""
        held = np.isin(self.x[column], hidden)
        rest = replace(self, weight=np.where(held, 0, self.weight))
        targets = np.flatnonzero(self.target.holding(np.sort(self.y[rest.used])) | (not only_seen))
        rest.model = rest.fit_rules(rival, rest.weight)
        rest.carry_overs = {column: rest.names_of(column, targets).learn()}
        x, y = [nodes[held] for nodes in self.x], self.y[held]
        plain = rest.by_model(x)
        named = rest.by_names(plain, column, x[column], [()] * len(y))

        def loss(nodes: Array) -> Array:  # Floats serve, so long as an error however deep costs something.
            return (nodes != y) * 0.5 ** np.minimum(self.target.shared_depths(nodes, y), 100)

        shares = (self.weight[held] / int(self.weight.max())).astype(float)
        return [x[column], named.kind, (loss(plain.node) - loss(named.node)) * shares]

    @cached_property
    def _by_input(self) -> list[tuple[Array, Array]]:
        """For each input: the rows that are used, in the order of their nodes, and the nodes."""
        orders = [self.used[np.argsort(x[self.used], kind="stable")] for x in self.x]
        return [(order, x[order]) for order, x in zip(orders, self.x, strict=True)]

    @cached_property
    def _nearest_seen(self) -> list[Array]:
        """For each input and node: the deepest node on its path with rows at or under it."""
        pairs = zip(self.sources, self._by_input, strict=True)
        return [nearest_marked(tree.parents, tree.holding(x)) for tree, (_, x) in pairs]


def folds(items: Array, seed: int) -> list[Array]:
    """Return the items to hold out in each turn: all of a few, and enough of many."""
    count = min(_FOLDS, len(items), -(-_FOLDS * _ENOUGH_HELD_OUT // len(items)))
    items = np.random.default_rng(seed).permutation(items)
    return [items[k::_FOLDS] for k in range(count)]


def _rule_text(condition: str, outcome: str) -> str:
    return f"if {condition}, then {outcome}" if condition else f"by default, {outcome}"
