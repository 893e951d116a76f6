"""Labels to labels: encode the hierarchies, fit a model of numbers, and decode to real nodes."""

import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np

from padicfit.arithmetic.arrays import Array, objects
from padicfit.arithmetic.exact import Exact, check_base, number_text, quoted, whole_option
from padicfit.arithmetic.valuation import INFINITE, total_cost
from padicfit.base.fit import CertifiedFit, saved_certificate
from padicfit.base.inputs import Features, check_alpha, check_weights, naming_cells
from padicfit.base.options import Options, fit_model, option_values
from padicfit.base.report import (
    RULE_BLOCK,
    Answers,
    Report,
    Training,
    counted,
    loss_fields,
    loss_text,
    proof_text,
)
from padicfit.base.scoring import as_score, mean_cost
from padicfit.certificate import Certificate
from padicfit.columns.cells import Cells, TableCells, picked, split_columns, text_of
from padicfit.columns.labels import Style, as_spelt, locate, read_column
from padicfit.io.serialiser import State
from padicfit.io.table import Table
from padicfit.io.writing import spread
from padicfit.label_rules.carry_over import CarryOver, Decisions
from padicfit.label_rules.mapping import BALL, Mapping, folds, helpful_names
from padicfit.label_rules.rows import Explanation, TrainingRows
from padicfit.metrics import Comparison, HeldOut, equal_rows, held_out_lines, score_labels
from padicfit.taxonomy.labels import target_column
from padicfit.taxonomy.tree import Taxonomy
from padicfit.trees.forest import NO_NODE
from padicfit.trees.medoid import medoid, whole_weights
from padicfit.van_der_put.fit import VanDerPutFit, VanDerPutOptions

_MOST_RULES = 10  # In a summary.

Given = Taxonomy | str | None  # A column's hierarchy, or how to read one from its labels.


@dataclass(eq=False, repr=False)
class LabelRulesOptions(Options):
    """See ``TaxonomyRegressor``."""

    kind = "taxonomy_regressor"
    estimator: Options | None = None
    _: KW_ONLY
    x_taxonomy: Given | Sequence[Given] | dict[str, Given] = None
    y_taxonomy: Given = None
    carry_over: bool = True

    def check(self) -> None:
        if (inner := self.estimator) is not None:
            if not isinstance(inner, Options) or "p" not in option_values(inner) or inner.kind == "kmedoids":
                raise ValueError(f"estimator must be one of padicfit's regressors of numbers, got {inner!r}")
            self.estimator = inner.checked()
        if isinstance(self.x_taxonomy, list | dict):
            self.x_taxonomy = self.x_taxonomy.copy()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LabelRulesFit(CertifiedFit):
    """A mapping of nodes, with the way in which labels are read and written."""

    options: LabelRulesOptions
    mapping: Mapping
    style: Style
    readings: tuple[str, ...] = ()  # How each input and then the target was read. They are not saved.

    @classmethod
    def train(cls, options: LabelRulesOptions, X: object, y: object, sample_weight: object = None) -> Self:
        inner: Any = options.estimator or VanDerPutOptions(base=2)
        listed = options.x_taxonomy
        columns, features = split_columns(X, None, len(listed) if isinstance(listed, list | tuple) else None)
        labels, ranks = _labels(y, len(columns[0]))
        weights, given = check_weights(sample_weight, len(labels)), list(_given(options, features).values())
        read = [read_column(_cells(columns, j), given[j], "X", x.name) for j, x in enumerate(columns)]
        read.append(read_column(labels, given[-1], "y"))
        p = max(inner.p, *(column.codebook.p for column in read))
        *sources, target = (column.codebook.with_prime(p) for column in read)
        *x, y = (column.nodes for column in read)
        whole, denominator = whole_weights(weights, len(labels))
        rows, codes = TrainingRows(sources, target, x, y, whole), target.codes[y]

        model, fallback = fit_model(inner, rows.codes(x), codes, weights, p=p).named(features.names), NO_NODE
        if isinstance(model, VanDerPutFit):
            rival = replace(inner, alpha=check_alpha(inner.alpha) * denominator)
        else:  # Another model may be too slow to fit again for each fold.
            rival = VanDerPutOptions(base=2)
            fallback = target.nearest_node(medoid(codes, p, check_base(inner.base, p), weights)[0])
        names = helpful_names(rows, rival, not isinstance(given[-1], Taxonomy)) if options.carry_over else {}
        mapping = Mapping(rows, model, fallback, names)
        return cls(
            options=options,
            features=features,
            certificate=_certificate(mapping, weights),
            mapping=mapping,
            style=as_spelt(read[-1], labels)._replace(ranks=ranks),
            interrupted=model.interrupted,
            readings=tuple(column.style.describe(column.codebook) for column in read),
        )

    @property
    def estimator_(self) -> Any:
        return self.mapping.model

    @property
    def p_(self) -> int:
        return self.estimator_.options.p

    @property
    def base_(self) -> Exact:
        return check_base(self.estimator_.options.base, self.p_)

    @property
    def x_taxonomies_(self) -> list[Taxonomy]:
        return list(map(Taxonomy, self.mapping.rows.sources))

    @property
    def y_taxonomy_(self) -> Taxonomy:
        return Taxonomy(self.mapping.rows.target)

    def cautions(self) -> list[str]:
        """Warn only if the search for the model of codes fell short, since no other gap can be closed."""
        return self.estimator_.cautions()

    def predict(self, X: object) -> Array:
        """Return a node of the target taxonomy for each row, in the form that y had."""
        return self.style.write(self.mapping.rows.target, self._decide(X).node)

    def explain(self, X: object) -> list[Explanation]:
        """Say why each row is predicted as it is.

        Returns
        -------
        list of n_samples Explanation
            Each has the ``prediction``; the ``rule`` in words; the positions of the training ``rows`` behind
            it; their number, the ``support``; and their ``agreement``, the share for which it is right.

        Examples
        --------
        >>> from padicfit import TaxonomyRegressor
        >>> model = TaxonomyRegressor().fit(["tea > black", "tea > green", "lamp"], ["food", "food", "home"])
        >>> print(model.explain(["tea > white"])[0])
        if x0 is in [tea], then [food]  (2 rows, 100% agree)
        """
        explanations, position = self._distinct_explanations(X)
        return picked(explanations, position)

    def _distinct_explanations(self, X: object) -> tuple[list[Explanation], Array]:
        """Return each different explanation once, and which of them each row has."""
        decisions = self._decide(X)
        firsts, position = equal_rows([part - part.min() for part in decisions])
        return self._explanations(Decisions(*(part[firsts] for part in decisions))), position

    def rules(self, *, redundant: bool = False, limit: int | None = None) -> list[Explanation]:
        """List a van der Put estimator's rules in labels, each before its exceptions.

        Parameters
        ----------
        redundant : bool, default=False
            Also list the branches that repeat the prediction around them.
        limit : int, optional
            List only so many: those with which most rows agree.

        Returns
        -------
        list of Explanation
            See ``explain``.

        Examples
        --------
        >>> from padicfit import TaxonomyRegressor
        >>> model = TaxonomyRegressor().fit(["tea > black", "tea > green", "lamp"], ["food", "food", "home"])
        >>> print(*model.rules(), sep="\\n")
        by default, [food]  (3 rows, 66% agree)
        if x0 is [lamp], then [home]  (1 row)
        """
        if not isinstance(model := self.estimator_, VanDerPutFit):
            raise ValueError("only a van der Put model is a list of rules; see estimator_ for this one")
        balls = np.array(model.listed_balls(redundant, limit), np.int64)
        nodes = self.mapping.rows.target.nodes_of_codes(model.tree_.value[balls])
        return self._explanations(Decisions(nodes, np.full(len(balls), BALL), balls, np.zeros_like(balls)))

    def score(self, X: object, y: object, sample_weight: object = None) -> float:
        """Score the predictions at base 2, whatever the estimator's base, so that any two scores compare.

        Returns
        -------
        float
            Minus the mean loss. A wrong label that shares k levels with the truth loses ``2**-k``.

        Examples
        --------
        >>> from padicfit import TaxonomyRegressor
        >>> TaxonomyRegressor().fit(["a"], ["tea > black"]).score(["a"], ["tea > green"])
        -0.5
        """
        predicted, target = self._decide(X).node, self.mapping.rows.target
        is_listed = isinstance(self.options.y_taxonomy, Taxonomy)
        truth = locate(_labels(y, len(predicted))[0], target, "y", is_listed)
        right = truth.known & (truth.nodes == predicted)
        levels = np.where(right, INFINITE, target.shared_depths(truth.nodes, predicted))
        return as_score(mean_cost(VanDerPutOptions(base=2), levels, sample_weight))

    def summarise(self, training: Training) -> Report:
        report = self.annotate(training.table) if training.predictions else Report()
        inner, (target,), base = self.estimator_, self.target_names or ("y",), number_text(self.base_)
        readings = dict(zip([*self.features.names, target], self.readings, strict=True))
        rows, blanks = int(training.rows.sum()), int((~training.rows).sum())
        held_out, fields = self._held_out(training), report.fields
        fields |= {"target": target, "held_out": held_out and vars(held_out), "model": inner.kind}
        fields |= {"p": self.p_, "base": base, **loss_fields(self.certificate), "columns": readings}
        fields |= {"rows": rows, "blank_targets": blanks, "lines_above_header": training.table.left_out}
        proof = proof_text(self.certificate)
        if isinstance(inner, VanDerPutFit):
            fields |= {"coef": {}, "intercept": "0", "rules": list(map(str, self.rules()))}
            heading = f"{counted(inner.n_rules_, 'rule')} for {target}"
            if inner.n_rules_ > _MOST_RULES:
                heading += f", the {_MOST_RULES} with most agreeing rows shown (--json has all)"
            model = [f"{heading}; the narrowest applies:", *(f"  {x}" for x in self.rules(limit=_MOST_RULES))]
        else:
            fields |= inner.formula().fields
            model = [inner.equation(target)]
            if not self.optimal_:
                proof = f"where the best mapping of these inputs has {loss_text(self.lower_bound_)}"
        counts = f"{rows:,} fitted, {blanks:,} left out for a blank {target}" if blanks else f"{rows:,}"
        report.lines += [*held_out_lines(held_out), "", *model, ""]
        report.lines += [f"{name}: {reading}" for name, reading in readings.items()]
        report.lines += ["", f"training loss: {loss_text(self.loss_)} at base {base}, {proof}"]
        report.lines += [f"prime: {self.p_}", f"rows: {counts}", *training.left_out]
        return report

    def annotate(self, table: Table) -> Report:
        """Add the prediction, its rule, the rule's support and their agreement."""
        X, filled, report = self.filled_inputs(table, every=True)
        if not filled.any():
            raise ValueError(f"no row of {table.source} has an input")
        with naming_cells(X):
            explanations, position = self._distinct_explanations(X)
        cells = [
            (text_of(x), rule, n, f"{int(1000 * share) / 1000:g}") for x, rule, n, share, _ in explanations
        ]
        columns = (spread(column[position], filled) for column in np.array(cells, object).T)
        report.columns = dict(zip(RULE_BLOCK, columns, strict=True))
        return report

    def answers(self, table: Table) -> Answers:
        X, y, notes = self.answered(table, every=True)
        with naming_cells(X):
            return Answers(X, objects(y.text(0)), self.predict(X), taxonomy=self.y_taxonomy_, notes=notes)

    def evaluate(self, table: Table) -> Report:
        found = self.answers(table)
        with naming_cells(found.X, y_true=[]):
            return score_labels(found, Comparison.of(found.true, found.predicted, found.taxonomy))

    def _held_out(self, training: Training) -> HeldOut | None:
        """Fit the rules again without each fold of rows, and predict those. Other models are too slow."""
        rows, table = self.mapping.rows, training.table.take(training.rows)
        if len(rows.used) < 2 or not isinstance(self.estimator_, VanDerPutFit):
            return None
        X, y, predicted = self.inputs(table), table.select(self.target_names or ()), []
        for held in (parts := folds(rows.used, training.seed)):
            kept = np.setdiff1d(rows.used, held)
            weights = None if training.weights is None else training.weights[kept]
            fit = fit_model(self.options, X.take(kept), y.take(kept), weights)
            predicted += fit.predict(X.take(held)).tolist()
        held, nodes = np.concatenate(parts), locate(predicted, rows.target, "y").nodes
        return HeldOut.of(rows.target, rows.y[held], nodes, rows.weight[held])

    def state(self) -> State:
        rows, names = self.mapping.rows, self.mapping.carry_overs
        trees, state = [*rows.sources, rows.target], super().state()
        for (name, given), tree in zip(_given(self.options, self.features).items(), trees, strict=True):
            if not isinstance(given, Taxonomy):  # One that was given is saved among the options.
                state[name] = Taxonomy(tree)
        return state | {
            "estimator": self.estimator_,
            "style": self.style._asdict(),
            "fallback": self.mapping.fallback,
            "x": rows.x,
            "y": rows.y,
            "weights": rows.weight,
            "carry_over": [names[j].state() if j in names else None for j in range(len(rows.x))],
        }

    @classmethod
    def from_state(cls, state: State, options: LabelRulesOptions, **common: Any) -> Self:
        inner, parts = state["estimator"], _given(options, common["features"]).items()
        trees = [(state.get(name) or given).codebook.with_prime(inner.options.p) for name, given in parts]
        *x, y = nodes = [np.array(column, np.int64) for column in (*state["x"], state["y"])]
        for column, tree in zip(nodes, trees, strict=True):
            if column.shape != (len(y),) or column.min() < 0 or column.max() >= len(tree):
                raise ValueError("its training rows are not nodes of its taxonomies")
        weights = check_weights(state["weights"], len(y))
        rows = TrainingRows(trees[:-1], target := trees[-1], x, y, whole_weights(weights, len(y))[0])
        is_balls = isinstance(inner, VanDerPutFit)
        fallback = whole_option("the fallback", state["fallback"], -is_balls, len(target) - 1)
        if inner.n_features_in_ != len(x) or len(state["carry_over"]) not in (0, len(x)):
            raise ValueError("its parts differ in their number of inputs")
        if is_balls and not target.nodes_of_codes(inner.tree_.value).min() >= 0:
            raise ValueError("its rules lead to no nodes")
        names = {j: CarryOver(rows, j, saved) for j, saved in enumerate(state["carry_over"]) if saved}
        mapping, style = Mapping(rows, inner, fallback, names), Style(**state["style"]).checked()
        certificate = saved_certificate(state) if state["version"] > 1 else _certificate(mapping, weights)
        return cls(options=options, certificate=certificate, mapping=mapping, style=style, **common)

    def _decide(self, X: object) -> Decisions:
        columns = split_columns(X, self.features.given_names, self.features.count)[0]
        self.features.check((len(columns[0]), len(columns)))
        located, given = [], list(_given(self.options, self.features).values())
        for j, tree in enumerate(self.mapping.rows.sources):
            is_given = isinstance(given[j], Taxonomy)  # If not, one name is a root, as it was in the fit.
            located.append(found := locate(_cells(columns, j), tree, "X", is_given, columns[j].name))
            if is_given and len(lost := found.position[found.nodes == NO_NODE]):  # Probably mistyped.
                rows, example = f"{len(lost):,} rows of {self.features.names[j]}", str(found.keys[lost[0]])
                warnings.warn(
                    f"{rows} lie under no root of its taxonomy, such as {quoted(example, 80)}", stacklevel=4
                )
        firsts, position = equal_rows([column.position for column in located])
        decisions = self.mapping.by_model([column.nodes[firsts] for column in located])
        for j in self.mapping.carry_overs:
            places = [located[j].places[k] for k in located[j].position[firsts].tolist()]
            decisions = self.mapping.by_names(decisions, j, places)
        return Decisions(*(part[position] for part in decisions))

    def _explanations(self, decisions: Decisions) -> list[Explanation]:
        labels = self.style.write(self.mapping.rows.target, decisions.node).tolist()
        causes = list(zip(*(part.tolist() for part in decisions[1:]), strict=True))
        reasons = {cause: self.mapping.reason(self.features.names, *cause) for cause in set(causes)}
        return [reasons[why]._replace(prediction=label) for why, label in zip(causes, labels, strict=True)]


def _cells(columns: list[Cells], j: int) -> Sequence[object]:
    """Return the labels of one input. In a file, a blank beside other inputs is a value too."""
    if isinstance(columns[j], TableCells) and len(columns) > 1:
        return [cell or "(blank)" for cell in columns[j].items]
    return columns[j].items


def _certificate(mapping: Mapping, weights: Array | None) -> Certificate:
    """Return the loss of the training rows' predictions, which no name changes, and a bound on it.

    A rule's value is a node already. Any other model's number is moved to a node, so its own proof no longer
    applies, and the bound is the least loss of any function of the inputs.
    """
    rows, model = mapping.rows, mapping.model
    if isinstance(model, VanDerPutFit):
        return model.certificate
    p, base = model.options.p, check_base(model.options.base, model.options.p)
    predicted = mapping.by_model(rows.x).node
    levels = np.where(predicted == rows.y, INFINITE, rows.target.shared_depths(predicted, rows.y))
    best = fit_model(VanDerPutOptions(p, base=base), rows.codes(rows.x), rows.target.codes[rows.y], weights)
    return Certificate(total_cost(levels, base, weights), best.loss_)


def _labels(y: object, rows: int) -> tuple[Sequence[object], int]:
    labels, ranks = (y.text(0), 0) if isinstance(y, Table) else target_column(y)
    if len(labels) != rows:
        raise ValueError(f"y must have one label for each of the {rows} rows, got {len(labels)}")
    return labels, ranks


def _given(options: LabelRulesOptions, features: Features) -> State:
    """Return the taxonomy or reading that each input, and then the target, was given, by its saved name."""
    inputs = {f"x_taxonomy_{j}": given for j, given in enumerate(features.taxonomies(options.x_taxonomy))}
    return inputs | {"y_taxonomy": options.y_taxonomy}
