"""Labels to labels: encode the hierarchies, fit a model of numbers, and decode to real nodes."""

import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple, Self

import numpy as np

from padicfit.arithmetic.arrays import Array, narrowed, objects
from padicfit.arithmetic.exact import Exact, exact, number_text, quoted, whole_option
from padicfit.arithmetic.primes import check_base, check_prime
from padicfit.base.fit import Fit
from padicfit.base.inputs import Features, check_flag, check_weights
from padicfit.base.options import Model, Options, fit_model, model_of, option_values
from padicfit.base.scoring import as_score
from padicfit.label_rules.carry_over import ANCHOR, CarryOver, Examples
from padicfit.label_rules.reasons import Explanation, TrainingRows
from padicfit.metrics import mean_padic_loss
from padicfit.taxonomy.columns import Located, Style, input_columns, locate, nodes_of, target_column
from padicfit.taxonomy.tree import Taxonomy
from padicfit.trees.forest import NO_NODE, path_sums
from padicfit.trees.medoid import medoid, whole_weights
from padicfit.van_der_put.fit import VanDerPutFit, VanDerPutOptions

_BALL, _NUMBER, _FALLBACK = -1, -2, -3  # Sources of a prediction, beside the columns whose names carry over.


class _Decisions(NamedTuple):
    """For each row: the predicted node, what decided it, and the ball or branch and the kind of rule."""

    node: Array
    source: Array
    where: Array
    kind: Array


@dataclass(eq=False, repr=False)
class LabelRulesOptions(Options):
    """See ``TaxonomyRegressor``."""

    kind = "taxonomy_regressor"
    estimator: Any = None
    _: KW_ONLY
    x_taxonomy: Any = None
    y_taxonomy: Any = None
    carry_over: bool = True


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LabelRulesFit(Fit):
    """A model of codes, with the taxonomies and the training rows that decode and explain it."""

    estimator_: Any
    rows: TrainingRows
    style: Style
    fallback: int
    carry_overs: list[CarryOver]

    @property
    def p_(self) -> int:
        return self.estimator_.options.p

    @property
    def base_(self) -> Exact:
        return check_base(self.estimator_.options.base, self.p_)

    @property
    def x_taxonomies_(self) -> list[Taxonomy]:
        return self.rows.sources

    @property
    def y_taxonomy_(self) -> Taxonomy:
        return self.rows.target

    @property
    def certificate(self) -> Any:
        return self.estimator_.certificate

    @property
    def loss_(self) -> Fraction:
        return self.certificate.loss

    @property
    def lower_bound_(self) -> Fraction:
        return self.certificate.lower_bound

    @property
    def optimal_(self) -> bool:
        return self.certificate.optimal

    def announce(self) -> None:
        self.estimator_.announce()

    def predict(self, X: Any) -> Array:
        """Return a node of the target taxonomy for each row, in the form that y had."""
        nodes = self._decide(X).node
        return self.style.write(self.y_taxonomy_, nodes)

    def explain(self, X: Any) -> list[Explanation]:
        """Return, for each row, its prediction, its rule, and the training rows behind that."""
        explanations, position = self.distinct_explanations(X)
        return [explanations[k] for k in position.tolist()]

    def distinct_explanations(self, X: Any) -> tuple[list[Explanation], Array]:
        """Return each different explanation once, and which of them each row has."""
        decisions = self._decide(X)
        firsts, position = _distinct([part - part.min() for part in decisions])
        labels = self.style.write(self.y_taxonomy_, decisions.node[firsts]).tolist()
        reasons = list(zip(*(part[firsts].tolist() for part in decisions[1:]), strict=True))
        explained = {reason: self._reason(*reason) for reason in set(reasons)}
        pairs = zip(reasons, labels, strict=True)
        return [explained[reason]._replace(prediction=label) for reason, label in pairs], position

    def rules(self, *, redundant: bool = False, limit: int | None = None) -> list[Explanation]:
        """List a van der Put model's rules in labels, as ``VanDerPutRegression.rules`` does."""
        if not isinstance(self.estimator_, VanDerPutFit):
            raise ValueError("only a van der Put model is a list of rules; see estimator_ for this one")
        return [self._reason(_BALL, ball, 0) for ball in self.estimator_.listed_balls(redundant, limit)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return minus the mean p-adic loss at the estimator's base, so that 0 is perfect."""
        predicted = self.predict(X)
        options = {"taxonomy": self.options.y_taxonomy, "base": self.base_, "sample_weight": sample_weight}
        return as_score(mean_padic_loss(y, predicted, **options))

    def state(self) -> dict[str, Any]:
        rows = self.rows
        taxonomies = zip(
            _part_names(self.features),
            [*rows.sources, rows.target],
            _given(self.options, self.features),
            strict=True,
        )
        own = {
            name: taxonomy
            for name, taxonomy, given in taxonomies
            if given is None or given.names is not taxonomy.names
        }
        return own | {
            "estimator": self.estimator_,
            "style": self.style._asdict(),
            "fallback": self.fallback,
            "x": [nodes.tolist() for nodes in rows.x],
            "y": rows.y.tolist(),
            "weights": None if (rows.weight == 1).all() else list(map(number_text, rows.weight.tolist())),
            "carry_over": [names.state() for names in self.carry_overs],
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], options: Any, **common: Any) -> Self:
        inner, features = state["estimator"], common["features"]
        given = zip(_part_names(features), _given(options, features), strict=True)
        *sources, target = trees = [state.get(name, tree).with_prime(inner.options.p) for name, tree in given]
        *x, y = nodes = [np.array(column, np.int64) for column in (*state["x"], state["y"])]
        for column, tree in zip(nodes, trees, strict=True):
            if column.shape != (len(y),) or column.min() < 0 or column.max() >= len(tree):
                raise ValueError("its training rows are not nodes of its taxonomies")
        listed = state["weights"] and narrowed(objects(list(map(exact, state["weights"]))))
        rows = TrainingRows(sources, target, x, y, whole_weights(check_weights(listed, len(y)), len(y))[0])
        is_balls = isinstance(inner, VanDerPutFit)
        fallback = whole_option("the fallback", state["fallback"], -is_balls, len(target) - 1)
        if inner.n_features_in_ != len(x) or len(state["carry_over"]) not in (0, len(x)):
            raise ValueError("its parts differ in their number of inputs")
        if is_balls and not target.nodes_of_codes(inner.tree_.value).min() >= 0:
            raise ValueError("its rules lead to no nodes")
        style, names = Style(**state["style"]).checked(), _carry_overs(rows, state["carry_over"])
        fields = {
            "estimator_": inner,
            "rows": rows,
            "style": style,
            "fallback": fallback,
            "carry_overs": names,
        }
        return cls(options=options, **common, **fields)

    def _decide(self, X: Any) -> _Decisions:
        columns, rows = self._columns(X), self.rows
        given = [
            taxonomy is not None for taxonomy in _given(self.options, self.features)
        ]  # Else one name is a root, as in fit.
        located = list(map(locate, columns, rows.sources, input_places(self.features), given))
        x = [column.nodes for column in located]
        self._warn_of_strangers(located, x)
        firsts, position = _distinct([column.position for column in located])
        x = [nodes[firsts] for nodes in x]
        seen = [nearest[nodes] for nearest, nodes in zip(rows.nearest_seen, x, strict=True)]
        if isinstance(self.estimator_, VanDerPutFit):
            where = self.estimator_.apply(_matrix(rows.sources, seen))
            node, source = (
                rows.target.nodes_of_codes(self.estimator_.tree_.value[where]),
                np.full(len(where), _BALL),
            )
        else:
            node = self._nodes_by_numbers(x)
            where, source = np.zeros(len(node), np.int64), np.where(node == NO_NODE, _FALLBACK, _NUMBER)
            node[node == NO_NODE] = self.fallback
        decisions = _Decisions(node, source, where, np.zeros(len(node), np.int64))
        for j, names in enumerate(self.carry_overs):
            places = [located[j].places[k] for k in located[j].position[firsts].tolist()]
            tails = [
                rows.sources[j].names_after(start, place)
                for start, place in zip(seen[j].tolist(), places, strict=True)
            ]
            carried = names.carry(seen[j], tails)
            # A name must add to what is known already. An anchor yields to a rule that uses other inputs.
            anchored = (source == _BALL) & (carried.node != node)
            if len(x) > 1 and anchored.any():
                tree = self.estimator_.tree_
                anchored[anchored] = (
                    path_sums(tree.parent, (tree.column != j) * (tree.parent >= 0) * 1)[where[anchored]] == 0
                )
            takes = np.where(carried.kind == ANCHOR, anchored, ~rows.target.within(node, carried.node))
            takes &= (carried.node != NO_NODE) & ((source < 0) | rows.target.within(carried.node, node))
            node[takes], source[takes] = carried.node[takes], j
            where[takes], decisions.kind[takes] = carried.branch[takes], carried.kind[takes]
        return _Decisions(*(part[position] for part in decisions))

    def _nodes_by_numbers(self, x: list[Array]) -> Array:
        return self.y_taxonomy_.nodes_of_codes(self.estimator_.predict(_matrix(self.x_taxonomies_, x)))

    def _reason(self, source: int, where: int, kind: int) -> Explanation:
        rows, names = self.rows, self.features.names
        if source == _BALL:
            rule = self.estimator_.rule(where)
            node = rows.target.nearest_node(rule.value)
            return rows.of_ball(rule, self.style.label(rows.target, node), node, names)
        if source == _FALLBACK:
            return rows.of_fallback(self.fallback)
        if source == _NUMBER:
            equation = getattr(self.estimator_, "equation", lambda: "a fit to the nearest rows")()
            right = self._nodes_by_numbers([x[rows.used] for x in rows.x]) == rows.y[rows.used]
            return rows.of_rows(f"the node nearest to {equation}", rows.used, right)
        return rows.of_names(self.carry_overs[source], names[source], where, kind)

    def _warn_of_strangers(self, located: list[Located], x: list[Array]) -> None:
        """Warn of labels that even a given taxonomy cannot place, since they are probably mistyped."""
        for name, column, nodes, given in zip(
            self.features.names, located, x, _given(self.options, self.features), strict=False
        ):
            if given is not None and len(lost := np.flatnonzero(nodes == NO_NODE)):
                example = quoted(str(column.keys[column.position[lost[0]]]), 80)
                warnings.warn(
                    f"{len(lost):,} rows of {name} lie under no root of its taxonomy, such as {example}",
                    stacklevel=4,
                )

    def _columns(self, X: Any) -> list[list[Any]]:
        columns = input_columns(X := self.features.select(X), self.features.count)
        self.features.check((len(columns[0]) if columns else len(X), len(columns)))
        return columns


def fit_label_rules(X: Any, y: Any, sample_weight: Any = None, **options: Any) -> LabelRulesFit:
    """Learn from columns of labels. The options are those of ``TaxonomyRegressor``."""
    checked = _checked(LabelRulesOptions(**options))
    inner = checked.estimator or VanDerPutOptions(base=2)
    columns = input_columns(
        X, len(checked.x_taxonomy) if isinstance(checked.x_taxonomy, list | tuple) else None
    )
    features = Features.of(X, (len(columns[0]) if columns else len(X), len(columns)))
    labels, ranks = target_column(y)
    if len(labels) != len(columns[0]):
        raise ValueError(f"y must have one label for each of the {len(columns[0])} rows, got {len(labels)}")
    weights = check_weights(sample_weight, len(labels))
    *given, given_target = _given(checked, features)
    inputs = [nodes_of(*arguments) for arguments in zip(columns, given, input_places(features), strict=True)]
    target, targets, style = nodes_of(labels, given_target, "y")
    p = max(check_prime(inner.p), target.p, *(source.p for source, _, _ in inputs))
    sources, x = [source.with_prime(p) for source, _, _ in inputs], [nodes for _, nodes, _ in inputs]
    rows = TrainingRows(sources, target.with_prime(p), x, targets, whole_weights(weights, len(labels))[0])

    codes = rows.target.codes[targets]
    fit, fallback = fit_model(inner, _matrix(sources, x), codes, weights, p=p).named(features.names), NO_NODE
    if not isinstance(fit, VanDerPutFit):
        fallback = rows.target.nearest_node(medoid(codes, p, check_base(inner.base, p), weights)[0])
    return LabelRulesFit(
        options=checked,
        features=features,
        estimator_=fit,
        rows=rows,
        style=style._replace(ranks=ranks),
        fallback=fallback,
        carry_overs=_carry_overs(rows, [None] * (len(x) if checked.carry_over else 0)),
    )


def input_places(features: Features) -> list[str]:
    """Return how an error names each column of X."""
    if features.given_names:
        return [f"X, column {name!r}" for name in features.names]
    return ["X"] if features.count == 1 else [f"X, column {j}" for j in range(len(features.names))]


def _checked(options: LabelRulesOptions) -> LabelRulesOptions:
    check_flag("carry_over", options.carry_over)
    if (inner := options.estimator) is None:
        return options
    if not isinstance(inner, Options) or "p" not in option_values(inner):
        raise ValueError(f"estimator must be one of padicfit's models of numbers, got {inner!r}")
    return replace(options, estimator=model_of(inner.kind).options(**option_values(inner)))


def _carry_overs(rows: TrainingRows, states: Sequence[Any]) -> list[CarryOver]:
    """The names of an input whose state is ``None`` are learnt now."""
    return [
        CarryOver(source, rows.target, Examples(x, rows.y, rows.weight), state)
        for source, x, state in zip(rows.sources, rows.x, states, strict=False)
    ]


def _given(options: LabelRulesOptions, features: Features) -> list[Any]:
    """Return the taxonomy given for each input and then for the target, or ``None``."""
    given, names = options.x_taxonomy, features.names
    if isinstance(given, dict):
        if strange := [name for name in given if name not in names]:
            raise ValueError(f"x_taxonomy names {strange}, but the columns of X are {names}")
        given = [given.get(name) for name in names]
    elif not isinstance(given, list | tuple):
        given = [given] * len(names)
    if len(given) != len(names):
        raise ValueError(f"x_taxonomy lists {len(given)} taxonomies, but X has {len(names)} columns")
    for taxonomy in (given := [*given, options.y_taxonomy]):
        if taxonomy is not None and not isinstance(taxonomy, Taxonomy):
            raise ValueError(
                f"a taxonomy must be a Taxonomy, not {type(taxonomy).__name__}; see Taxonomy.read"
            )
    return given


def _part_names(features: Features) -> list[str]:
    return [*(f"x_taxonomy_{j}" for j in range(len(features.names))), "y_taxonomy"]


def _matrix(sources: list[Taxonomy], x: list[Array]) -> Array:
    """Return the codes of nodes, with 0 for ``NO_NODE``."""
    return np.stack(
        [np.where(nodes < 0, 0, source.codes[nodes]) for source, nodes in zip(sources, x, strict=True)]
    ).T


def _distinct(columns: list[Array]) -> tuple[Array, Array]:
    """Return the first of each set of equal rows, and which of those each row equals."""
    position = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        key = position * (column.max() + 1) + column
        _, firsts, position = np.unique(key, return_index=True, return_inverse=True)
    return firsts, position


MODEL = Model(LabelRulesOptions, fit_label_rules, LabelRulesFit)
