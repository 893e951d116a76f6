"""Models that are constant on p-adic balls. The indicators of those balls are the van der Put basis."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from padicfit.arithmetic.arrays import Array, all_whole, multiply_integers, narrowed, objects, parts, ratios
from padicfit.arithmetic.display import short_text
from padicfit.arithmetic.exact import Exact, exact, number_text, ratio, whole_option
from padicfit.arithmetic.primes import check_base, check_prime
from padicfit.arithmetic.valuation import valuations
from padicfit.base.fit import CertifiedFit, saved_certificate
from padicfit.base.inputs import check_alpha, check_weights, exact_target, training_matrix
from padicfit.base.options import Model, Options
from padicfit.certificate import Certificate
from padicfit.limits import MAX_DIGITS, MAX_PRECISION, check_limit
from padicfit.trees.forest import depth_first, nearest_marked
from padicfit.trees.medoid import whole_weights
from padicfit.trees.trie import SharedDigits, powers, reduced, sorted_points
from padicfit.van_der_put.balls import Prices, distinct_rows, grow, least_loss
from padicfit.van_der_put.pruning import prune


class Condition(NamedTuple):
    """One input lies in a ball: ``v(x - centre) >= level``."""

    column: int
    centre: Exact
    level: int


class Rule(NamedTuple):
    """A ball, its value, the number of training rows in it, and the share of them with that value."""

    conditions: tuple[Condition, ...]
    value: Any
    support: int
    agreement: Fraction
    text: str

    def __str__(self) -> str:
        return f"{self.text}  ({support_text(self.support, self.agreement)})"


class BallTree(NamedTuple):
    """The fitted balls, breadth first, with siblings in the order of their digits. Ball 0 is everything."""

    parent: Array
    column: Array  # A ball fixes this input, times p**shift,...
    level: Array  # ...modulo p**level...
    centre: Array  # ...to this residue.
    kept: Array  # A ball that is not kept only leads to smaller ones.
    value: Array
    support: Array
    weight: Array
    agreeing: Array


@dataclass(eq=False, repr=False)
class VanDerPutOptions(Options):
    """See ``VanDerPutRegression``."""

    kind = "van_der_put"
    p: int = 2
    _: KW_ONLY
    base: Any = None
    alpha: Any = 0
    max_depth: int | None = None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class VanDerPutFit(CertifiedFit):
    """A tree of balls, each with its value."""

    tree_: BallTree
    shifts: list[int]  # The power of p that takes each input's training values into Z_p.

    def predict(self, X: Any) -> Array:
        """Return the value of the smallest kept ball around each row, as an object array."""
        balls = self.apply(X)
        return self.tree_.value[balls].astype(object)

    def apply(self, X: Any) -> Array:
        """Return the smallest kept ball around each row, as an argument for ``rule``."""
        X, p, tree = self.features.matrix(X), self.options.p, self.tree_
        columns = {j: _scaled(X[:, j], self.shifts[j], p) for j in np.unique(tree.column[1:]).tolist()}
        found = np.zeros(len(X), np.int64)
        rows, ball = np.arange(len(X)), np.zeros(len(X), np.int64)
        while (refined := self._first_child[ball] > 0).any():
            rows, ball = rows[refined], ball[refined]
            first, child = self._first_child[ball], np.zeros(len(rows), np.int64)
            for j in np.flatnonzero(np.bincount(tree.column[first])).tolist():
                values, integral = columns[j]
                at = np.flatnonzero((tree.column[first] == j) & integral[rows])
                level = tree.level[first[at]]
                centre = reduced(values[rows[at]], p, level)
                nearest = np.searchsorted(self._keys[:-1], self._key(ball[at], centre, level))
                child[at] = np.where(
                    (tree.parent[nearest] == ball[at]) & (tree.centre[nearest] == centre), nearest, 0
                )
            rows, ball = rows[child > 0], child[child > 0]
            found[rows] = np.where(tree.kept[ball], ball, found[rows])
        return found

    def explain(self, X: Any) -> list[Rule]:
        """Return the rule that predicts each row."""
        balls = self.apply(X).tolist()
        rules = {ball: self.rule(ball) for ball in set(balls)}
        return [rules[ball] for ball in balls]

    def rules(self, *, redundant: bool = False, limit: int | None = None) -> list[Rule]:
        """List the rules, each before the exceptions within it; of those that match a row, the last applies.

        A ball that repeats the value of the kept ball around it is listed only with ``redundant``. With a
        ``limit``, only so many are listed: those with which most rows agree.
        """
        return [self.rule(ball) for ball in self.listed_balls(redundant, limit)]

    def listed_balls(self, redundant: bool = False, limit: int | None = None) -> list[int]:
        """Return the balls of ``rules``, depth first."""
        tree = self.tree_
        shown = tree.kept if redundant else self._changes()
        if limit is not None:
            order = np.flatnonzero(shown)[np.argsort(-tree.agreeing[shown], kind="stable")]
            shown = np.zeros(len(shown), bool)
            shown[order[: whole_option("limit", limit, 0, 2**62)]] = True
        return np.flatnonzero(shown)[np.argsort(depth_first(tree.parent)[shown])].tolist()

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
        tree = self.tree_
        found: dict[int, Condition] = {}
        while ball > 0 and len(found) < self.n_features_in_:
            if (j := tree.column.item(ball)) not in found:
                shift = self.shifts[j]
                centre = ratio(tree.centre.item(ball), self.options.p**shift)
                found[j] = Condition(j, centre, tree.level.item(ball) - shift)
            ball = tree.parent.item(ball)
        return tuple(sorted(found.values()))

    @property
    def n_rules_(self) -> int:
        """How many rules ``rules`` lists."""
        return int(self._changes().sum())

    def state(self) -> dict[str, Any]:
        state = {name: part.tolist() for name, part in self.tree_._asdict().items()}
        texts = {name: list(map(number_text, state[name])) for name in _NUMBERS}
        return state | texts | super().state() | {"shifts": self.shifts}

    @classmethod
    def from_state(cls, state: dict[str, Any], options: Any, **common: Any) -> Self:
        options, width = _checked(options), common["features"].count
        p = options.p
        fields = {name: narrowed(objects(list(map(exact, state[name])))) for name in _NUMBERS}
        fields |= {name: np.array(state[name], np.int64) for name in ("parent", "column", "level", "support")}
        tree = BallTree(**fields, kept=np.array(state["kept"], bool))
        shifts = [whole_option("a shift", k, 0, 4 * MAX_DIGITS) for k in state["shifts"]]
        count = len(tree.parent)
        if not count or any(part.shape != (count,) for part in tree) or len(shifts) != width:
            raise ValueError("its lists of balls differ in length")
        check_limit(
            "the size of a modulus",
            max(int(tree.level.max()), *shifts) * (p.bit_length() - 1),
            8 * MAX_DIGITS,
        )
        nested = (tree.parent < np.arange(count)) & (np.diff(tree.parent, prepend=-1) >= 0)
        inner = (tree.parent[1:] >= 0) & (tree.level[1:] > 0)
        known = (tree.column >= 0) & (tree.column < width) & (tree.level >= 0) & (tree.weight > 0)
        if not (
            nested.all() and inner.all() and known.all() and all(map(all_whole, (tree.centre, *tree[-2:])))
        ):
            raise ValueError("its balls do not form a tree")
        if (reduced(tree.centre, p, tree.level) != tree.centre).any():
            raise ValueError("the centre of a ball is not a residue")
        return cls(options=options, certificate=saved_certificate(state), tree_=tree, shifts=shifts, **common)

    @cached_property
    def _keys(self) -> Array:
        return self._key(self.tree_.parent, self.tree_.centre, np.maximum(self.tree_.level, 1))

    @cached_property
    def _first_child(self) -> Array:
        first = np.zeros(len(self.tree_.parent), np.int64)
        eldest = np.flatnonzero(np.diff(self.tree_.parent)) + 1
        first[self.tree_.parent[eldest]] = eldest
        return first

    def _key(self, parent: Array, centre: Array, level: Array) -> Array:
        """Number a ball by its parent and its last digit."""
        p = self.options.p
        digit = narrowed(centre // powers(p, level - 1))
        return (parent if p * len(self.tree_.parent) < 2**63 else parent.astype(object)) * p + digit

    def _changes(self) -> Array:
        """Mask the kept balls whose value is not that of the kept ball around them."""
        tree = self.tree_
        around = nearest_marked(tree.parent, tree.kept)[tree.parent]
        return (tree.parent < 0) | (tree.kept & (tree.value != tree.value[around]))


def fit_van_der_put(X: Any, y: Any, sample_weight: Any = None, **options: Any) -> VanDerPutFit:
    """Grow the balls, and keep the best set of them. The options are those of ``VanDerPutRegression``."""
    checked = _checked(VanDerPutOptions(**options))
    p, base, alpha = checked.p, check_base(checked.base, checked.p), check_alpha(checked.alpha)
    X, features = training_matrix(X)
    y = exact_target(y, len(X))
    weights, denominator = whole_weights(check_weights(sample_weight, len(X)), len(X))
    if not weights.all():
        X, y, weights = (part[weights != 0] for part in (X, y, weights))
    shifts = [0 if all_whole(x) else max(-int(valuations(x, p).min()), 0) for x in X.T]
    columns = [_scaled(X[:, j], shifts[j], p)[0] for j in range(X.shape[1])]
    if checked.max_depth is not None:
        columns = [
            reduced(x, p, np.array([checked.max_depth + k])) for x, k in zip(columns, shifts, strict=True)
        ]
    inputs, targets = [sorted_points(x, p) for x in columns], sorted_points(y, p)
    rows = distinct_rows([x.position for x in inputs], targets.position, weights)
    prices = Prices(SharedDigits(targets.gaps), base, int(weights.sum()))
    balls = grow(rows, [SharedDigits(x.gaps) for x in inputs], prices, min(int(weights.min()), denominator))

    loss = lower_bound = least_loss(balls, prices) / denominator
    kept = np.ones(len(balls.parent), bool)
    if alpha:
        kept, objective = prune(balls, prices, Fraction(alpha) * denominator)
        loss = objective / denominator
        if len(inputs) == 1:
            lower_bound = loss
    needed = kept.copy()
    for start, stop in zip(balls.bounds[-2:0:-1], balls.bounds[:1:-1], strict=True):
        needed[balls.parent[start:stop][needed[start:stop]]] = True
    at = np.flatnonzero(needed)
    column, level, point = balls.column[at], balls.level[at], balls.point[at]
    centre = np.zeros(len(at), np.result_type(*(x.values for x in inputs)))
    for j, x in enumerate(inputs):
        centre[column == j] = x.values[point[column == j]]
    tree = BallTree(
        np.append(np.cumsum(needed) - 1, -1)[balls.parent[at]],
        column,
        level,
        reduced(centre, p, level),
        kept[at],
        targets.values[balls.value[at]],
        balls.support[at],
        balls.weight[at],
        balls.agreeing[at],
    )
    certificate = Certificate(loss, lower_bound)
    return VanDerPutFit(
        options=checked, features=features, certificate=certificate, tree_=tree, shifts=shifts
    )


def _scaled(values: Array, shift: int, p: int) -> tuple[Array, Array]:
    """Scale a column by the power of p that took its training values into Z_p; mask those now there."""
    values = narrowed(values)
    if shift:
        tops, bottoms = parts(values)
        values = narrowed(ratios(multiply_integers(tops, narrowed(objects([p**shift]))), bottoms))
    if all_whole(values):
        return values, np.ones(len(values), bool)
    return values, np.array([x.denominator % p != 0 for x in values])


def _checked(options: VanDerPutOptions) -> VanDerPutOptions:
    check_alpha(options.alpha)
    check_base(options.base, p := check_prime(options.p))
    if options.max_depth is not None:
        whole_option("max_depth", options.max_depth, 0, MAX_PRECISION)
    return replace(options, p=p)


_NUMBERS: Sequence[str] = ("centre", "value", "weight", "agreeing")


def support_text(support: int, agreement: Fraction) -> str:
    """Say how many rows stand behind a rule. Only full agreement shows as 100%."""
    return (
        "1 row"
        if support == 1 and agreement == 1
        else f"{support:,} row{'s' * (support != 1)}, {int(100 * agreement)}% agree"
    )


MODEL = Model(VanDerPutOptions, fit_van_der_put, VanDerPutFit)
