"""The k points to which a column lies nearest. ``ranked_medoids`` finds them on the digit trie.

Numbers are sorted by their digits, and labels by their paths. From there on the two are treated alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import count
from typing import Any, Self, cast

import numpy as np

from padicfit.arithmetic.arrays import Array, exact_array, objects
from padicfit.arithmetic.display import approximate_text, short_text
from padicfit.arithmetic.exact import Exact, check_base, exact, number_text, ratio, whole_option
from padicfit.arithmetic.valuation import INFINITE, residue, scalar_valuation
from padicfit.base.fit import CertifiedFit, present
from padicfit.base.inputs import Features, check_weights, naming_cells
from padicfit.base.options import NumberOptions
from padicfit.base.report import GROUP_BLOCK, Report, Training, aligned, counted, loss_fields, loss_text
from padicfit.base.scoring import as_score, mean_cost
from padicfit.certificate import Certificate
from padicfit.columns.cells import Cells, split_columns
from padicfit.columns.guess import holds_numbers
from padicfit.columns.labels import Style, locate, read_column
from padicfit.io.column import value_text
from padicfit.io.serialiser import State
from padicfit.io.table import Table
from padicfit.io.writing import spread
from padicfit.taxonomy.codebook import Codebook
from padicfit.taxonomy.tree import Taxonomy
from padicfit.trees.forest import NO_NODE, nearest_marked
from padicfit.trees.medoid import ranked_medoids, whole_weights
from padicfit.trees.trie import Points, Trie, sorted_points

_NUMBERS = Style("")  # Numbers have no codebook, and no use for a style.


@dataclass(eq=False, repr=False, kw_only=True)
class KMedoidsOptions(NumberOptions):
    """See ``PadicKMedoids``."""

    kind = "kmedoids"
    n_clusters: int = 8
    taxonomy: Taxonomy | str | None = None

    def check(self) -> None:
        self.n_clusters = whole_option("n_clusters", self.n_clusters, 1, 2**62)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class KMedoidsFit(CertifiedFit):
    """The medoids, best first, and the group of each training row."""

    options: KMedoidsOptions
    points: Array  # The medoids: numbers, or nodes of the codebook.
    labels_: Array
    losses_: list[Fraction]
    codebook: Codebook | None = None
    style: Style = _NUMBERS

    @classmethod
    def train(cls, options: KMedoidsOptions, X: object, sample_weight: object = None) -> Self:
        column, features = _one_column(X)
        if options.taxonomy is None and holds_numbers(column):
            codebook, values, style = None, _numbers(column), _NUMBERS
        else:
            codebook, values, style = read_column(column.items, options.taxonomy, "X")
        points = _sorted(values, options.p, codebook)
        weights, denominator = whole_weights(check_weights(sample_weight, len(values)), len(values))
        base = check_base(options.base, options.p)
        chosen, costs, unit = ranked_medoids(points, weights, base, options.n_clusters)
        losses = [cost * unit / denominator for cost in costs.tolist()]
        return cls(
            options=options,
            features=features,
            certificate=Certificate(losses[-1], losses[-1]),
            points=points.values[chosen],
            labels_=_nearest(points.trie, chosen, points.position)[0],
            losses_=losses,
            codebook=codebook,
            style=style,
        )

    @property
    def medoids_(self) -> Array:
        return self.style.write(self.codebook, self.points) if self.codebook else self.points.astype(object)

    @property
    def taxonomy_(self) -> Taxonomy:
        return Taxonomy(present(self.codebook))

    @property
    def branches_(self) -> list[str]:
        """Describe the largest ball around each medoid that holds no better one."""
        points = _sorted(self.points, self.options.p, self.codebook)
        trie = points.trie
        best = _best_within(trie, points.position)
        tops = np.flatnonzero(best != best[trie.parent])  # The root comes last, and so is its own parent.
        levels = trie.level[trie.parent[tops[np.argsort(best[tops])]]] + 1
        others = list(map(self._branch, self.points[1:].tolist(), levels.tolist()))
        return ["anything else" if others else "anything", *others]

    def predict(self, X: object) -> Array:
        """Find the group of each row. An unseen label goes where its nearest known ancestor would.

        Returns
        -------
        int array of shape (n_samples,)
            The place in ``medoids_`` of the nearest medoid; of several, the first.

        Examples
        --------
        >>> from padicfit import PadicKMedoids
        >>> PadicKMedoids(n_clusters=2).fit(["tool > saw", "toy > kite"]).predict(["toy > ball"])
        array([1])
        """
        return self._assign(X)[0]

    def score(self, X: object, y: object = None, sample_weight: object = None) -> float:
        """Score the medoids on some rows. The arguments are as in ``fit``.

        Returns
        -------
        float
            Minus the mean distance to the nearest medoid, so that 0 is perfect and greater is better.

        Examples
        --------
        >>> from padicfit import PadicKMedoids
        >>> PadicKMedoids(n_clusters=2).fit([0, 1]).score([1, 4])
        -0.125
        """
        return as_score(mean_cost(self.options, self._assign(X)[1], sample_weight))

    def summarise(self, training: Training) -> Report:
        """Report each group with its share of the rows."""
        X, totals = self.inputs(training.table).take(training.rows), np.zeros(len(self.points), object)
        np.add.at(totals, self.labels_, 1 if training.weights is None else training.weights.astype(object))
        firsts = np.unique(X.labels(0)[1] if self.codebook else X.numbers(0), return_index=True)[1]
        categories, rows = np.bincount(self.labels_[firsts]).tolist(), np.bincount(self.labels_).tolist()
        branches, medoids, total = self.branches_, list(map(value_text, self.medoids_.tolist())), totals.sum()
        facts = zip(count(), branches, medoids, categories, rows, map(number_text, totals))
        names = "group", "branch", "medoid", "categories", "rows", "weight"
        reading = self.style.describe(self.codebook) if self.codebook else f"{self.options.p}-adic numbers"
        base, blanks = number_text(self.options.base or self.options.p), len(training.table) - len(X)
        fields: State = {"model": self.kind, "column": X.names[0], "read_as": reading, "base": base}
        fields["groups"] = [dict(zip(names, group, strict=True)) for group in facts]
        fields["losses"] = list(map(number_text, self.losses_))
        fields |= {**loss_fields(self.certificate), "rows": len(X), "blank_rows": blanks}

        shares, size = [f"{float(part / total):.1%}" for part in totals], counted(len(rows), "group")
        groups = zip(count(), shares, categories, branches, medoids)
        mean, single = (approximate_text(loss / total) for loss in (self.loss_, self.losses_[0]))
        figures = [
            ("loss", f"{loss_text(self.loss_)} at base {base}, proven optimal"),
            ("mean", f"{mean}, against {single} with one group"),
            ("column", f"{X.names[0]}, read as {reading}"),
            ("rows", f"{len(X):,}, and {blanks:,} blank that have no group" if blanks else f"{len(X):,}"),
        ]
        heading = f"{len(firsts):,} categories in {size}. Each belongs to the narrowest branch that holds it."
        table = aligned([("group", "share", "categories", "branch", "medoid"), *groups])
        columns = self.annotate(training.table).columns if training.predictions else {}
        return Report([heading, "", *table, "", *aligned(figures)], fields, columns=columns)

    def annotate(self, table: Table) -> Report:
        X, filled, report = self.filled_inputs(table)
        with naming_cells(X):
            groups = self.predict(X) if len(X) else np.arange(0)
        columns = range(len(self.points)), self.branches_, self.medoids_.tolist()
        for name, cells in zip(GROUP_BLOCK, columns, strict=True):
            report.columns[name] = spread(objects(cells)[groups], filled)
        return report

    def evaluate(self, table: Table) -> Report:
        """Score the clustering, in which each row's medoid stands for the row."""
        with naming_cells(X := self.filled_inputs(table)[0]):
            levels = self._assign(X)[1]
        loss = abs(as_score(mean_cost(self.options, levels)))
        report = Report.of_accuracy(int((levels >= INFINITE).sum()), len(levels), loss)
        report.lines.append(f"mean distance to the medoid: {loss:.4g}")
        return report

    def state(self) -> State:
        is_own = self.codebook is not None and not isinstance(self.options.taxonomy, Taxonomy)
        return {
            "points": list(map(number_text, self.points.tolist())),
            "labels": self.labels_,
            "losses": list(map(number_text, self.losses_)),
            "style": self.style._asdict() if self.codebook else None,
            "codebook": self.taxonomy_ if is_own else None,
        }

    @classmethod
    def from_state(cls, state: State, options: KMedoidsOptions, **common: Any) -> Self:
        points, labels = exact_array(state["points"], "its medoids"), np.array(state["labels"], np.int64)
        losses = [Fraction(exact(loss)) for loss in state["losses"]]
        if not len(set(points.tolist())) == len(points) == len(losses) > labels.max() >= labels.min() >= 0:
            raise ValueError("its medoids do not match its groups")
        if state["style"]:
            codebook = cast(Taxonomy, state["codebook"] or options.taxonomy).codebook
            if points.dtype == object or points.min() < 0 or points.max() >= len(codebook):
                raise ValueError("its medoids are not nodes of its taxonomy")
            common |= {"codebook": codebook, "style": Style(**state["style"]).checked()}
        common["certificate"] = Certificate(losses[-1], losses[-1])
        return cls(options=options, points=points, labels_=labels, losses_=losses, **common)

    def _assign(self, X: object) -> tuple[Array, Array]:
        """Return the group of each row, and the digits that it shares with the medoid."""
        column, k = _one_column(X, self.features.given_names)[0], len(self.points)
        if self.codebook is None:
            values = _numbers(column)
        else:
            found = locate(column.items, self.codebook, "X", isinstance(self.options.taxonomy, Taxonomy))
            values = found.nodes
        points = _sorted(np.concatenate([self.points, values]), self.options.p, self.codebook)
        groups, levels = _nearest(points.trie, points.position[:k], points.position[k:])
        if self.codebook is not None:  # An unseen label stands in as its nearest ancestor, but is not it.
            depths = np.where(values == NO_NODE, 0, self.codebook.depths[values])
            levels = np.where(found.known, levels, np.minimum(levels, depths))
        return groups, levels

    def _branch(self, point: Exact, level: int) -> str:
        p = self.options.p
        if self.codebook is None:
            scale = p ** max(-scalar_valuation(point, p), -level, 0)
            centre = ratio(residue(point * scale, int(scale * Fraction(p) ** level)), scale)
            return f"{short_text(centre, p)} mod {p}^{level}"
        lineage = self.codebook.lineage(int(point))
        caption = self.codebook.caption(lineage[:level][-1])
        return f"{caption} alone" if level > len(lineage) else caption


def _sorted(values: Array, p: int, codebook: Codebook | None) -> Points:
    if codebook is None:
        return sorted_points(values, p)
    nodes, position = np.unique(values, return_inverse=True)
    return Points(nodes, position, codebook.shared_depths(nodes[:-1], nodes[1:]))


def _best_within(trie: Trie, medoids: Array) -> Array:
    """Return the first of the medoids within each node, or else their number."""
    best = np.full(len(trie.parent), len(medoids))
    for rank, node in enumerate(medoids.tolist()):
        while node != NO_NODE and best[node] > rank:
            best[node] = rank
            node = trie.parent[node]
    return best


def _nearest(trie: Trie, medoids: Array, points: Array) -> tuple[Array, Array]:
    """Return the first of the medoids nearest to each of some points, and the digits that the two share."""
    best = _best_within(trie, medoids)
    balls = nearest_marked(trie.parent, best < len(medoids))[points]
    return best[balls], trie.level[balls]


def _one_column(X: object, names: Sequence[str] | None = None) -> tuple[Cells, Features]:
    if isinstance(X, np.ndarray) and X.ndim == 1 and X.dtype != object:
        X = X[:, None]
    columns, features = split_columns(X, names)
    if len(columns) != 1:
        raise ValueError(f"X has {len(columns)} features, but PadicKMedoids clusters one column")
    return columns[0], features


def _numbers(column: Cells) -> Array:
    return exact_array(column.values, "X") if column.table is None else column.table.numbers(column.name)
