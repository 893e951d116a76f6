"""From input nodes to a target node: a model of their codes decides, and then names may carry over."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.base.options import fit_model
from padicfit.label_rules.carry_over import ANCHOR, CarryOver, Decisions
from padicfit.label_rules.rows import Explanation, TrainingRows, rule_text
from padicfit.taxonomy.codebook import Place
from padicfit.trees.forest import NO_NODE, nearest_marked
from padicfit.van_der_put.fit import VanDerPutFit, VanDerPutOptions

BALL, _NUMBER, _FALLBACK = -1, -2, -3  # Sources of a prediction, beside the columns whose names carry over.
_FOLDS = 5
_ENOUGH_HELD_OUT = 3000  # Items, after which no further fold is fitted.


@dataclass(frozen=True, eq=False)
class Mapping:
    """A fitted model of codes, with what decodes and explains it."""

    rows: TrainingRows
    model: Any
    fallback: int = NO_NODE  # The answer for a number that lies under no root.
    carry_overs: dict[int, CarryOver] = field(default_factory=dict)  # By input.

    def by_model(self, x: list[Array]) -> Decisions:
        """Predict by the model of codes alone."""
        rows, zeros = self.rows, np.zeros(len(x[0]), np.int64)
        if isinstance(self.model, VanDerPutFit):
            seen = [nearest[nodes] for nearest, nodes in zip(rows.nearest_seen, x, strict=True)]
            balls = self.model.apply(rows.codes(seen))
            nodes = rows.target.nodes_of_codes(self.model.tree_.value[balls])
            return Decisions(nodes, zeros + BALL, balls, zeros)
        nodes = rows.target.nodes_of_codes(self.model.predict(rows.codes(x)))
        source = np.where(nodes == NO_NODE, _FALLBACK, _NUMBER)
        return Decisions(np.where(nodes == NO_NODE, self.fallback, nodes), source, zeros, zeros)

    def by_names(self, decisions: Decisions, column: int, places: Sequence[Place]) -> Decisions:
        """Change the decisions for which the names of one input, which lead to these places, say more."""
        rows, (node, source, where, _) = self.rows, decisions
        seen = rows.nearest_seen[column][nodes := np.array([place.node for place in places])]
        tree, tails = rows.sources[column], [place.unknown for place in places]
        for k in np.flatnonzero(seen != nodes).tolist():
            tails[k] = [*tree.path(nodes.item(k))[len(tree.lineage(seen.item(k))) :], *tails[k]]
        carried = self.carry_overs[column].carry(seen, tails)
        # A name must add to what is known already. An anchor yields to a rule that uses other inputs.
        anchored = (source == BALL) & (carried.node != node)
        if len(rows.x) > 1 and anchored.any():
            balls = self.model.tree_
            anchored[anchored] = nearest_marked(balls.parent, balls.column != column)[where[anchored]] <= 0
        takes = np.where(carried.kind == ANCHOR, anchored, ~rows.target.within(node, carried.node))
        takes &= (carried.node != NO_NODE) & ((source < 0) | rows.target.within(carried.node, node))
        takes &= ~rows.target.implied[carried.node]  # A mere prefix is no code to assign.
        return Decisions(*(np.where(takes, new, old) for new, old in zip(carried, decisions, strict=True)))

    def reason(self, names: list[str], source: int, where: int, kind: int) -> Explanation:
        """Explain a decision, given the names of the inputs."""
        if source == BALL:
            return self._ball_reason(names, where)
        if source >= 0:
            return self.carry_overs[source].reason(names[source], where, kind)
        rows, y = self.rows, self.rows.y[self.rows.used]
        if source == _FALLBACK:
            rule = rule_text("the model's number is under no root", f"[{rows.target.caption(self.fallback)}]")
            return rows.explanation(rule, rows.used, y == self.fallback)
        equation = getattr(self.model, "equation", lambda: "a fit to the nearest rows")()
        found = self.by_model([x[rows.used] for x in rows.x])
        right = (found.node == y) & (found.source == _NUMBER)
        return rows.explanation(f"the node nearest to {equation}", rows.used, right)

    def _ball_reason(self, names: list[str], ball: int) -> Explanation:
        rows, tree, terms, ranges = self.rows, self.model.tree_, [], []
        for column, centre, level in self.model.conditions(ball):
            source = rows.sources[column]
            node = source.nearest_node(centre)
            stop = node + 1 if level > source.depths[node] else source.ends.item(node)
            terms.append(f"{names[column]} is {'' if stop == node + 1 else 'in '}[{source.caption(node)}]")
            ranges.append((column, node, stop))
        within = min((rows.between(*bounds) for bounds in ranges), key=len, default=rows.used)
        for column, node, stop in ranges if len(ranges) > 1 else ():
            within = within[(rows.x[column][within] >= node) & (rows.x[column][within] < stop)]
        outcome = f"[{rows.target.caption(rows.target.nearest_node(tree.value.item(ball)))}]"
        share = Fraction(tree.agreeing.item(ball), tree.weight.item(ball))
        return Explanation(None, rule_text(" and ".join(terms), outcome), len(within), share, np.sort(within))


def folds(items: Array, seed: int) -> list[Array]:
    """Return the items to hold out in each turn: all of a few, and enough of many."""
    count = min(_FOLDS, len(items), -(-_FOLDS * _ENOUGH_HELD_OUT // len(items)))
    items = np.random.default_rng(seed).permutation(items)
    return [items[k::_FOLDS] for k in range(count)]


def helpful_names(rows: TrainingRows, rival: VanDerPutOptions, only_seen: bool) -> dict[int, CarryOver]:
    """Learn how each input's names carry over, and keep that where it beats some rules on held-out rows.

    ``only_seen`` says that the targets' tree was made from the rows, so that a fold must do without its own.
    """
    found = {}
    for column, (_, x) in enumerate(rows.by_input):
        if len(inputs := np.unique(x)) < 2 or not (names := CarryOver(rows, column)).verdicts[1].any():
            continue
        trials = [_trial(rows, column, hidden, rival, only_seen) for hidden in folds(inputs, 0)]
        names.judge(*map(np.concatenate, zip(*trials, strict=True)))
        if names.helps.any():
            found[column] = names
    return found


def _trial(
    rows: TrainingRows, column: int, hidden: Array, rival: VanDerPutOptions, only_seen: bool
) -> tuple[Array, Array, Array]:
    """Fit without the rows of some inputs; for each, return its input, its kind of rule, and the gain."""
    held = np.isin(rows.x[column], hidden)
    rest = replace(rows, weight=np.where(held, 0, rows.weight))
    model = fit_model(rival, rows.codes(rows.x), rows.target.codes[rows.y], rest.weight, p=rows.target.p)
    targets = np.flatnonzero(rows.target.holding(np.sort(rows.y[rest.used])) | (not only_seen))
    mapping = Mapping(rest, model, carry_overs={column: CarryOver(rest, column, trial=targets)})
    x, y = [nodes[held] for nodes in rows.x], rows.y[held]
    plain = mapping.by_model(x)
    named = mapping.by_names(plain, column, [Place(node, (), "id") for node in x[column].tolist()])

    def loss(nodes: Array) -> Array:  # Floats serve, so long as an error however deep costs something.
        return (nodes != y) * 0.5 ** np.minimum(rows.target.shared_depths(nodes, y), 100)

    shares = (rows.weight[held] / int(rows.weight.max())).astype(float)
    return x[column], named.kind, (loss(plain.node) - loss(named.node)) * shares
