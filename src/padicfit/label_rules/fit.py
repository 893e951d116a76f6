"""Labels to labels: encode the hierarchies, fit a model of numbers, and decode to real nodes."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, Self, cast
from warnings import warn

import numpy as np

from padicfit.arithmetic.arrays import Array, objects
from padicfit.arithmetic.exact import Exact, check_base, number_text, quoted, whole_option
from padicfit.arithmetic.valuation import INFINITE, total_cost
from padicfit.base.fit import CertifiedFit, saved_certificate
from padicfit.base.inputs import Features, check_alpha, check_weights, naming_cells
from padicfit.base.number_fit import NumberPredictor
from padicfit.base.options import NumberOptions, Options, fit_model
from padicfit.base.report import RULE_BLOCK, Answers, Report, Training, loss_fields, loss_text, proof_text
from padicfit.base.scoring import as_score, mean_cost
from padicfit.certificate import Certificate
from padicfit.columns.cells import Cells, TableCells, picked, split_columns, text_of
from padicfit.columns.labels import Style, as_spelt, locate, read_column
from padicfit.io.serialiser import State
from padicfit.io.table import Table
from padicfit.io.writing import spread
from padicfit.label_rules.mapping import Decisions, Explanation, Mapping, folds
from padicfit.metrics import Comparison, HeldOut, held_out_lines, score_labels
from padicfit.taxonomy.labels import target_column
from padicfit.taxonomy.tree import Taxonomy
from padicfit.trees.forest import NO_NODE, row_keys
from padicfit.trees.medoid import whole_weights
from padicfit.van_der_put.fit import VanDerPutFit, VanDerPutOptions, rule_report

if TYPE_CHECKING:
    from padicfit.base.coefficients import CoefficientFit

Given = Taxonomy | str | None  # A column's hierarchy, or how to read one from its labels.


@dataclass(eq=False, repr=False)
class LabelRulesOptions(Options):
    """See ``TaxonomyRegressor``."""

    kind = "taxonomy_regressor"
    estimator: NumberOptions | None = None
    _: KW_ONLY
    x_taxonomy: Given | Sequence[Given] | dict[str, Given] = None
    y_taxonomy: Given = None
    carry_over: bool = True

    def check(self) -> None:
        if (inner := self.estimator) is not None:
            if not isinstance(inner, NumberOptions) or inner.kind == "kmedoids":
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
        inner = options.estimator or VanDerPutOptions(base=2)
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
        mapping = Mapping(sources, target, x, y, whole)
        model = fit_model(inner, mapping.codes(x), target.codes[y], weights, p=p)
        mapping.model = model.named(features.names)
        if isinstance(inner, VanDerPutOptions):
            rival = replace(inner, alpha=check_alpha(inner.alpha) * denominator)
        else:  # Another model may be too slow to fit again for each fold.
            rival = VanDerPutOptions(base=2)
            constant = mapping.fit_rules(VanDerPutOptions(base=inner.base, max_depth=0), weights)
            mapping.fallback = target.nearest_node(constant.tree_.value.item())
        if options.carry_over:
            mapping.keep_helpful_names(rival, not isinstance(given[-1], Taxonomy))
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
    def estimator_(self) -> NumberPredictor:
        return self.mapping.model

    @property
    def p_(self) -> int:
        return self.mapping.target.p

    @property
    def base_(self) -> Exact:
        return check_base(self.estimator_.options.base, self.p_)

    @property
    def x_taxonomies_(self) -> list[Taxonomy]:
        return list(map(Taxonomy, self.mapping.sources))

    @property
    def y_taxonomy_(self) -> Taxonomy:
        return Taxonomy(self.mapping.target)

    def cautions(self) -> list[str]:
        """Warn only if the search for the model of codes fell short, since no other gap can be closed."""
        return self.estimator_.cautions()

    def predict(self, X: object) -> Array:
        """Return a node of the target taxonomy for each row, in the form that y had."""
        decisions, position = self._decide(X)
        return self.style.write(self.mapping.target, decisions.node)[position]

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
        decisions, position = self._decide(X)
        return picked(self._explanations(decisions), position)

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
        return self._explanations(self.mapping.by_balls(self.mapping.rules.listed_balls(redundant, limit)))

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
        decisions, position = self._decide(X)
        predicted, target = decisions.node[position], self.mapping.target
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
            model = rule_report(self.rules, inner.n_rules_, target)
        else:
            model = cast("CoefficientFit", inner.named(self.features.names, [target])).formula()
            if not self.optimal_:
                proof = f"where the best mapping of these inputs has {loss_text(self.lower_bound_)}"
        fields |= model.fields
        counts = f"{rows:,} fitted, {blanks:,} left out for a blank {target}" if blanks else f"{rows:,}"
        report.lines += [*held_out_lines(held_out), "", *model.lines, ""]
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
            decisions, position = self._decide(X)
        cells = [
            (text_of(label), rule, support, f"{int(1000 * share) / 1000:g}")
            for label, rule, support, share, _ in self._explanations(decisions)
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
        rows, table = self.mapping, training.table.take(training.rows)
        if len(rows.used) < 2 or not isinstance(self.estimator_, VanDerPutFit):
            return None
        X, y, predicted = self.inputs(table), table.select(self.target_names or ()), []
        for held in (parts := folds(rows.used, training.seed)):
            kept = np.setdiff1d(rows.used, held)
            weights = None if training.weights is None else training.weights[kept]
            fit = self.train(self.options, X.take(kept), y.take(kept), weights)
            predicted += fit.predict(X.take(held)).tolist()
        held, nodes = np.concatenate(parts), locate(predicted, rows.target, "y").nodes
        return HeldOut.of(rows.target, rows.y[held], nodes, rows.weight[held])

    def state(self) -> State:
        rows, names = self.mapping, self.mapping.carry_overs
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
        *sources, target = trees
        fallback = whole_option("the fallback", state["fallback"], NO_NODE, len(target) - 1)
        answers = target.nodes_of_codes(inner.tree_.value) if isinstance(inner, VanDerPutFit) else fallback
        if inner.n_features_in_ != len(x) or np.min(answers) == NO_NODE:
            raise ValueError("its model of codes does not match its taxonomies")
        mapping = Mapping(sources, target, x, y, whole_weights(weights, len(y))[0], fallback)
        mapping.model = inner
        for j, saved in enumerate(state["carry_over"]):
            if saved:
                mapping.carry_overs[j] = mapping.names_of(j).restore(saved)
        style = Style(**state["style"]).checked()
        certificate = saved_certificate(state) if state["version"] > 1 else _certificate(mapping, weights)
        return cls(options=options, certificate=certificate, mapping=mapping, style=style, **common)

    def _decide(self, X: object) -> tuple[Decisions, Array]:
        """Decide each different row once; also return which of them each row is."""
        columns = split_columns(X, self.features.given_names, self.features.count)[0]
        self.features.check((len(columns[0]), len(columns)))
        located, given = [], list(_given(self.options, self.features).values())
        for j, tree in enumerate(self.mapping.sources):
            is_given = isinstance(given[j], Taxonomy)  # If not, one name is a root, as it was in the fit.
            located.append(found := locate(_cells(columns, j), tree, "X", is_given, columns[j].name))
            if is_given and len(lost := found.position[found.nodes == NO_NODE]):  # Probably mistyped.
                rows, example = f"{len(lost):,} rows of {self.features.names[j]}", str(found.keys[lost[0]])
                warn(f"{rows} lie under no root of its taxonomy, such as {quoted(example, 80)}", stacklevel=4)
        keys = row_keys([column.position for column in located])
        _, firsts, position = np.unique(keys, return_index=True, return_inverse=True)
        decisions = self.mapping.by_model([column.nodes[firsts] for column in located])
        for j in self.mapping.carry_overs:
            tails = [place.unknown for place in picked(located[j].places, located[j].position[firsts])]
            decisions = self.mapping.by_names(decisions, j, located[j].nodes[firsts], tails)
        return decisions, position

    def _explanations(self, decisions: Decisions) -> list[Explanation]:
        labels = self.style.write(self.mapping.target, decisions.node).tolist()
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
    if isinstance(mapping.model, VanDerPutFit):
        return mapping.model.certificate
    base, y = check_base(mapping.model.options.base, mapping.target.p), mapping.y
    predicted = mapping.by_model(mapping.x).node
    levels = np.where(predicted == y, INFINITE, mapping.target.shared_depths(predicted, y))
    best = mapping.fit_rules(VanDerPutOptions(base=base), weights)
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
