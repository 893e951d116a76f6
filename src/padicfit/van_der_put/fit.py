"""Models that are constant on p-adic balls. The indicators of those balls are the van der Put basis."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple, Self

import numpy as np

from padicfit.arithmetic.arrays import Array, all_whole, multiply_integers, narrowed, parts, ratios
from padicfit.arithmetic.display import short_text
from padicfit.arithmetic.exact import Exact, check_base, ratio, whole_option
from padicfit.arithmetic.valuation import total_cost, valuations
from padicfit.base.fit import saved_certificate
from padicfit.base.inputs import check_alpha, check_weights, exact_target, training_matrix
from padicfit.base.number_fit import NumberFit, share_text
from padicfit.base.options import Number, NumberOptions
from padicfit.base.report import Report, Training, counted
from padicfit.certificate import Certificate
from padicfit.io.serialiser import State
from padicfit.limits import MAX_DIGITS, MAX_PRECISION
from padicfit.trees.forest import depth_first
from padicfit.trees.medoid import ranked_medoids, whole_weights
from padicfit.trees.trie import reduced, sorted_points
from padicfit.van_der_put.balls import Balls, Rows, ball_medoids, grow
from padicfit.van_der_put.pruning import prune
from padicfit.van_der_put.tree import BallTree

_MOST_RULES = 20  # In a summary.


class Condition(NamedTuple):
    """One input lies in a ball: ``v(x - centre) >= level``."""

    column: int
    centre: Exact
    level: int


class Rule(NamedTuple):
    """A ball, its value, the number of training rows in it, and the share of them with that value."""

    conditions: tuple[Condition, ...]
    value: Exact
    support: int
    agreement: Fraction
    text: str

    def __str__(self) -> str:
        return f"{self.text}  ({support_text(self.support, self.agreement)})"


@dataclass(eq=False, repr=False, kw_only=True)
class VanDerPutOptions(NumberOptions):
    """See ``VanDerPutRegression``."""

    kind = "van_der_put"
    alpha: Number = 0
    max_depth: int | None = None

    def check(self) -> None:
        if self.max_depth is not None:
            whole_option("max_depth", self.max_depth, 0, MAX_PRECISION)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class VanDerPutFit(NumberFit):
    """A tree of balls, each with its value."""

    options: VanDerPutOptions
    tree_: BallTree
    shifts: list[int]  # The power of p that takes each input's training values into Z_p.

    @classmethod
    def train(cls, options: VanDerPutOptions, X: object, y: object, sample_weight: object = None) -> Self:
        p, base = options.p, check_base(options.base, options.p)
        X, features = training_matrix(X)
        y = exact_target(y, len(X))
        weights, denominator = whole_weights(check_weights(sample_weight, len(X)), len(X))
        if not weights.all():
            X, y, weights = (part[weights != 0] for part in (X, y, weights))
        shifts = [0 if all_whole(x) else max(-int(valuations(x, p).min()), 0) for x in X.T]
        columns = [_scaled(x, shift, p) for x, shift in zip(X.T, shifts, strict=True)]
        if (depth := options.max_depth) is not None:
            columns = [reduced(x, p, np.array([depth + k])) for x, k in zip(columns, shifts, strict=True)]
        rows = Rows.merged([sorted_points(x, p) for x in columns], sorted_points(y, p), weights)
        balls = grow(rows, base, min(int(weights.min()), denominator))
        kept, value, loss, bound = _chosen(balls, base, Fraction(check_alpha(options.alpha)) * denominator)
        return cls(
            options=options,
            features=features,
            certificate=Certificate(loss / denominator, bound / denominator),
            tree_=_ball_tree(balls, kept, value, p),
            shifts=shifts,
        )

    def predict(self, X: object) -> Array:
        """Return the value of the smallest kept ball around each row, as an object array."""
        return self.tree_.value[self.apply(X)].astype(object)

    def apply(self, X: object) -> Array:
        """Return the smallest kept ball around each row, as an argument for ``rule``."""
        X, p = self.features.matrix(X), self.options.p
        return self.tree_.descend({j: _scaled(X[:, j], self.shifts[j], p) for j in self.tree_.inputs}, len(X))

    def explain(self, X: object) -> list[Rule]:
        """Find the rule that predicts each row.

        Parameters
        ----------
        X : array-like or frame of shape (n_samples, n_features)

        Returns
        -------
        list of n_samples Rule
            The smallest kept ball around each row, redundant or not.

        Examples
        --------
        >>> from padicfit import VanDerPutRegression
        >>> model = VanDerPutRegression(p=3).fit([[0], [1], [2]], [5, 5, 7])
        >>> print(model.explain([[11]])[0])
        x0 = 2 mod 3^1 -> 7  (1 row)
        """
        balls = self.apply(X).tolist()
        rules = {ball: self.rule(ball) for ball in set(balls)}
        return [rules[ball] for ball in balls]

    def rules(self, *, redundant: bool = False, limit: int | None = None) -> list[Rule]:
        """List the rules, each before its exceptions, so that the last to match a row applies.

        Parameters
        ----------
        redundant : bool, default=False
            Also list the balls that repeat the value around them.
        limit : int, optional
            List only so many: those with which most rows agree.

        Returns
        -------
        list of Rule
            Each has ``conditions``, a ``(column, centre, level)`` for each input that it restricts; a
            ``value``; its ``support``, the number of training rows in the ball; and its ``agreement``,
            their share by weight that has the value.

        Examples
        --------
        >>> from padicfit import VanDerPutRegression
        >>> model = VanDerPutRegression(p=3).fit([[0], [1], [2]], [5, 5, 7])
        >>> model.rules()[1].conditions
        (Condition(column=0, centre=2, level=1),)
        """
        return [self.rule(ball) for ball in self.listed_balls(redundant, limit).tolist()]

    def listed_balls(self, redundant: bool = False, limit: int | None = None) -> Array:
        """Return the balls of ``rules``, depth first."""
        tree = self.tree_
        shown = tree.kept if redundant else self._changes()
        if limit is not None:
            order = np.flatnonzero(shown)[np.argsort(-tree.agreeing[shown], kind="stable")]
            shown = np.zeros(len(shown), bool)
            shown[order[: whole_option("limit", limit, 0, 2**62)]] = True
        return np.flatnonzero(shown)[np.argsort(depth_first(tree.parent)[shown])]

    def rule(self, ball: int) -> Rule:
        """Describe one ball."""
        p, names, value = self.options.p, self.features.names, self.tree_.value.item(ball)
        conditions = self.conditions(ball)
        terms = [f"{names[j]} = {short_text(centre, p)} mod {p}^{level}" for j, centre, level in conditions]
        text = f"{' and '.join(terms) or 'any input'} -> {short_text(value, p)}"
        agreement = Fraction(self.tree_.agreeing.item(ball), self.tree_.weight.item(ball))
        return Rule(conditions, value, self.tree_.support.item(ball), agreement, text)

    def conditions(self, ball: int) -> tuple[Condition, ...]:
        """Return what a ball asks of each input that it restricts."""
        tree, found = self.tree_, []
        for j, last in zip(tree.inputs, tree.last_refined[:, ball].tolist(), strict=True):
            if last:
                centre = ratio(tree.centre.item(last), self.options.p ** self.shifts[j])
                found.append(Condition(j, centre, tree.level.item(last) - self.shifts[j]))
        return tuple(found)

    @property
    def n_rules_(self) -> int:
        """How many rules ``rules`` lists."""
        return int(self._changes().sum())

    def describe(self, training: Training, fitted: Array) -> Report:
        report = rule_report(self.rules, self.n_rules_, (self.target_names or "y")[0])
        return replace(report, lines=[f"The rules fit {share_text(fitted)}.", "", *report.lines])

    def state(self) -> State:
        return self.tree_.state() | super().state() | {"shifts": self.shifts}

    @classmethod
    def from_state(cls, state: State, options: VanDerPutOptions, **common: Any) -> Self:
        width, most = common["features"].count, 8 * MAX_DIGITS // (options.p.bit_length() - 1)
        if len(shifts := [whole_option("a shift", k, 0, most) for k in state["shifts"]]) != width:
            raise ValueError("its number of inputs is wrong")
        tree, certificate = BallTree.from_state(state, options.p, width), saved_certificate(state)
        if state["version"] == 1 and width == 1 and (alpha := check_alpha(options.alpha)):
            # Such a fit chose among medoids only. No constant beats it, and any other list pays for a rule.
            certificate = Certificate(certificate.loss, min(certificate.loss, Fraction(alpha)))
        return cls(options=options, certificate=certificate, tree_=tree, shifts=shifts, **common)

    def _changes(self) -> Array:
        """Mask the kept balls whose value is not that of the kept ball around them."""
        tree = self.tree_
        around = tree.nearest_kept[tree.parent]
        return (tree.parent < 0) | (tree.kept & (tree.value != tree.value[around]))


def _chosen(balls: Balls, base: Exact, alpha: Fraction) -> tuple[Array, Array, Fraction, Fraction]:
    """Return a mask of the balls that get a rule, their values, the objective, and a bound on every list's.

    With several inputs, other balls than those grown may do better. But k rules after the first have k + 1
    values, so they lose as much as the best k + 1 medoids of the targets.
    """
    medoid, rows, leaves = ball_medoids(balls, base), balls.rows, balls.leaves
    # No function of the inputs loses less than the medoids of the smallest balls.
    least = total_cost(rows.targets.shared.between(leaves.target, medoid[leaves.ball]), base, leaves.weight)
    if not alpha:
        return np.ones(len(medoid), bool), medoid, least, least
    kept, value, loss = prune(balls, medoid, base, alpha)
    if sum(len(x.values) > 1 for x in rows.inputs) <= 1:
        return kept, value, loss, loss
    _, costs, unit = ranked_medoids(rows.targets, rows.weight, base, len(rows.weight))

    def bound(k: int) -> Fraction:
        return alpha * k + max(costs.item(k) * unit, least)

    # The bound is convex in k, so it is least where it stops falling.
    best = bisect_left(range(len(costs) - 1), True, key=lambda k: bound(k + 1) >= bound(k))
    return kept, value, loss, bound(best)


def _ball_tree(balls: Balls, kept: Array, value: Array, p: int) -> BallTree:
    """Gather the balls that are kept, and those that lead to them."""
    needed, rows = kept.copy(), balls.rows
    for start, stop in reversed(balls.depths[1:]):
        needed[balls.parent[start:stop][needed[start:stop]]] = True
    at = np.flatnonzero(needed)
    column, level, value = balls.column[at], balls.level[at], value[at]
    centre = np.zeros(len(at), np.result_type(*(x.values for x in rows.inputs)))
    for j, x in enumerate(rows.inputs):
        centre[column == j] = x.values[x.position[balls.order[balls.start[at[column == j]]]]]
    parent = np.append(np.cumsum(needed) - 1, -1)[balls.parent[at]]
    counts = balls.totals(at, rows.copies), balls.totals(at, rows.weight), balls.agreeing(at, value)
    centre = reduced(centre, p, level)
    return BallTree(p, parent, column, level, centre, kept[at], rows.targets.values[value], *counts)


def _scaled(values: Array, shift: int, p: int) -> Array:
    """Scale a column by the power of p that took its training values into Z_p."""
    if not shift:
        return narrowed(values)
    tops, bottoms = parts(narrowed(values))
    return narrowed(ratios(multiply_integers(tops, p**shift), bottoms))


def rule_report(rules: Callable[..., Sequence[object]], count: int, target: str) -> Report:
    """Show the best supported of a model's ``rules``, and give them all as fields."""

    def every_rule() -> Iterator[str]:  # Only --json reads it.
        yield from map(str, rules())

    heading = f"{counted(count, 'rule')} for {target}"
    if count > _MOST_RULES:
        heading += f", the {_MOST_RULES} with most agreeing rows shown (--json has all)"
    lines = [f"{heading}; the narrowest applies:", *(f"  {rule}" for rule in rules(limit=_MOST_RULES))]
    return Report(lines, {"coef": {}, "intercept": "0", "rules": every_rule()})


def support_text(support: int, agreement: Fraction) -> str:
    """Say how many rows stand behind a rule. Only full agreement shows as 100%."""
    rows = counted(support, "row")
    return rows if support == agreement == 1 else f"{rows}, {int(100 * agreement)}% agree"
