"""The k points to which a column lies nearest. ``ranked_medoids`` finds them on the digit trie.

Numbers are sorted by their digits, and labels by their paths. From there on the two are treated alike.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from fractions import Fraction
from typing import Any, Self

import numpy as np

from padicfit.arithmetic.arrays import Array, exact_array, objects
from padicfit.arithmetic.display import approximate_text, short_text
from padicfit.arithmetic.exact import (
    Exact,
    check_base,
    check_prime,
    exact,
    number_text,
    parse_number,
    ratio,
    whole_option,
)
from padicfit.arithmetic.valuation import INFINITE, residue, scalar_valuation
from padicfit.base.fit import CertifiedFit, present
from padicfit.base.inputs import Features, check_weights
from padicfit.base.options import Model, Number, Options
from padicfit.base.report import Report, Training, aligned, counted, loss_fields, loss_text, proof_text
from padicfit.base.scoring import as_score, mean_cost
from padicfit.base.tables import naming_cells
from padicfit.certificate import Certificate
from padicfit.columns.cells import input_columns
from padicfit.columns.labels import Style, locate, read_column
from padicfit.io.serialiser import State
from padicfit.io.table import Table
from padicfit.io.writing import cell_texts, spread
from padicfit.taxonomy.codebook import Codebook
from padicfit.taxonomy.labels import reading_of
from padicfit.taxonomy.tree import Taxonomy
from padicfit.trees.forest import NO_NODE, nearest_marked
from padicfit.trees.medoid import point_weights, ranked_medoids
from padicfit.trees.trie import Points, Trie, build_trie, sorted_points

_NUMBERS = Style("")  # Numbers have no codebook, and no use for a style.


@dataclass(eq=False, repr=False)
class KMedoidsOptions(Options):
    """See ``PadicKMedoids``."""

    kind = "kmedoids"
    p: int = 2
    _: KW_ONLY
    n_clusters: int = 8
    base: Number | None = None
    taxonomy: Taxonomy | str | None = None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class KMedoidsFit(CertifiedFit):
    """The medoids, best first, and the group of each training row."""

    options: KMedoidsOptions
    points: Array  # The medoids: numbers, or nodes of the codebook.
    labels_: Array
    losses_: list[Fraction]
    codebook: Codebook | None = None
    style: Style = _NUMBERS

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
        best = _best_within(trie := build_trie(points.gaps), points.position)
        tops = np.flatnonzero(best != best[trie.parent])  # The root comes last, and so is its own parent.
        levels = trie.level[trie.parent[tops[np.argsort(best[tops])]]] + 1
        others = list(map(self._branch, self.points[1:].tolist(), levels.tolist()))
        return ["anything else" if others else "anything", *others]

    def predict(self, X: object) -> Array:
        """Return the group of each row."""
        return self.assign(X)[0]

    def summarise(self, training: Training) -> Report:
        """Report each group with its share of the rows."""
        X, totals = self.inputs(training.table).take(training.rows), np.zeros(len(self.points), object)
        np.add.at(totals, self.labels_, 1 if training.weights is None else training.weights.astype(object))
        firsts = np.unique(X.labels(0)[1] if self.codebook else X.numbers(0), return_index=True)[1]
        facts: State = {
            "group": range(len(totals)),
            "branch": self.branches_,
            "medoid": cell_texts(self.medoids_.tolist()),
            "categories": np.bincount(self.labels_[firsts]).tolist(),
            "rows": np.bincount(self.labels_).tolist(),
            "weight": map(number_text, totals),
        }
        groups = [dict(zip(facts, group, strict=True)) for group in zip(*facts.values(), strict=True)]
        reading = self.style.describe(self.codebook) if self.codebook else f"{self.options.p}-adic numbers"
        base, blanks = number_text(self.options.base or self.options.p), len(training.table) - len(X)
        fields: State = {"model": self.kind, "column": X.names[0], "read_as": reading, "base": base}
        fields |= {"groups": groups, "losses": list(map(number_text, self.losses_))}
        fields |= {**loss_fields(self.certificate), "rows": len(X), "blank_rows": blanks}

        facts["share"] = [f"{float(share):.1%}" for share in totals / Fraction(totals.sum())]
        shown, size = ("group", "share", "categories", "branch", "medoid"), counted(len(groups), "group")
        mean, single = (approximate_text(loss / totals.sum()) for loss in (self.loss_, self.losses_[0]))
        figures = [
            ("loss", f"{loss_text(self.loss_)} at base {base}, {proof_text(self.certificate)}"),
            ("mean", f"{mean}, against {single} with one group"),
            ("column", f"{X.names[0]}, read as {reading}"),
            ("rows", f"{len(X):,}, and {blanks:,} blank that have no group" if blanks else f"{len(X):,}"),
        ]
        heading = f"{len(firsts):,} categories in {size}. Each belongs to the narrowest branch that holds it."
        table = aligned([shown, *zip(*(facts[name] for name in shown), strict=True)])
        lines = [heading, "", *table, "", *aligned(figures)]
        return Report(lines, fields, columns=self._columns(self.labels_, training.rows))

    def annotate(self, table: Table) -> Report:
        X, filled, report = self.filled_inputs(table)
        with naming_cells(X, X=[0]):
            report.columns = self._columns(self.predict(X) if len(X) else np.arange(0), filled)
        return report

    def evaluate(self, table: Table) -> Report:
        """Score the clustering, in which each row's medoid stands for the row."""
        with naming_cells(X := self.filled_inputs(table)[0], X=[0]):
            levels = self.assign(X)[1]
        loss = abs(as_score(mean_cost(self.options, levels)))
        report = Report.of_accuracy(int((levels >= INFINITE).sum()), len(levels), loss)
        report.lines.append(f"mean distance to the medoid: {loss:.4g}")
        return report

    def _columns(self, groups: Array, filled: Array) -> State:
        cells = {
            "group": range(len(self.points)),
            "group_branch": self.branches_,
            "group_medoid": self.medoids_,
        }
        return {name: spread(objects(list(column))[groups], filled) for name, column in cells.items()}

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
    def from_state(cls, state: State, options: Any, **common: Any) -> Self:
        points, labels = exact_array(state["points"], "its medoids"), np.array(state["labels"], np.int64)
        losses = [Fraction(exact(loss)) for loss in state["losses"]]
        if not len(set(points.tolist())) == len(points) == len(losses) > labels.max() >= labels.min() >= 0:
            raise ValueError("its medoids do not match its groups")
        common["features"].check((len(labels), 1))
        if state["style"]:
            codebook = (state["codebook"] or options.taxonomy).codebook
            if points.dtype == object or points.min() < 0 or points.max() >= len(codebook):
                raise ValueError("its medoids are not nodes of its taxonomy")
            common |= {"codebook": codebook, "style": Style(**state["style"]).checked()}
        common |= {"options": _checked(options), "certificate": Certificate(losses[-1], losses[-1])}
        return cls(points=points, labels_=labels, losses_=losses, **common)

    def assign(self, X: object) -> tuple[Array, Array]:
        """Return the group of each row, and the digits that it shares with the medoid."""
        X, count = self.features.select(X), len(self.points)
        if self.codebook is None:
            values = _numbers(X)
        else:
            found = locate(_cells(X), self.codebook, "X", isinstance(self.options.taxonomy, Taxonomy))
            values = found.nodes
        points = _sorted(np.concatenate([self.points, values]), self.options.p, self.codebook)
        groups, levels = _nearest(build_trie(points.gaps), points.position[:count], points.position[count:])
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


def fit_kmedoids(X: object, sample_weight: object = None, **options: Any) -> KMedoidsFit:
    """Find the best medoids of one column. The options are those of ``PadicKMedoids``."""
    checked, codebook, style = _checked(KMedoidsOptions(**options)), None, _NUMBERS
    if checked.taxonomy is None and not _has_labels(X):
        values = _numbers(X)
    else:
        codebook, values, style = read_column(_cells(X), checked.taxonomy, "X")
    points = _sorted(values, checked.p, codebook)
    weights, denominator = point_weights(points, check_weights(sample_weight, len(values)))
    trie, base = build_trie(points.gaps), check_base(checked.base, checked.p)
    chosen, costs, unit = ranked_medoids(trie, weights, base, checked.n_clusters)
    losses = [cost * unit / denominator for cost in costs.tolist()]
    return KMedoidsFit(
        options=checked,
        features=Features.of(X, (len(values), 1)),
        certificate=Certificate(losses[-1], losses[-1]),
        points=points.values[chosen],
        labels_=_nearest(trie, chosen, points.position)[0],
        losses_=losses,
        codebook=codebook,
        style=style,
    )


def _checked(options: KMedoidsOptions) -> KMedoidsOptions:
    check_base(options.base, p := check_prime(options.p))
    return replace(options, p=p, n_clusters=whole_option("n_clusters", options.n_clusters, 1, 2**62))


def _sorted(values: Array, p: int, codebook: Codebook | None) -> Points:
    if codebook is None:
        return sorted_points(values, p)
    nodes, position = np.unique(values, return_inverse=True)
    return Points(nodes, position, codebook.shared_depths(nodes[:-1], nodes[1:]))


def _best_within(trie: Trie, medoids: Array) -> Array:
    """Return the first of the medoids within each node, or else their number."""
    best = np.full(len(trie.parent), len(medoids))
    best[medoids] = np.arange(len(medoids))
    for layer in trie.layers:
        best[layer.balls] = np.minimum.reduceat(best[layer.children], layer.starts)
    return best


def _nearest(trie: Trie, medoids: Array, points: Array) -> tuple[Array, Array]:
    """Return the first of the medoids nearest to each of some points, and the digits that the two share."""
    best = _best_within(trie, medoids)
    balls = nearest_marked(trie.parent, best < len(medoids))[points]
    return best[balls], trie.level[balls]


def _has_labels(X: object) -> bool:
    """Tell labels from numbers, among which a stray word is an error."""
    if isinstance(X, np.ndarray) and X.dtype.kind in "biuf":
        return False
    if isinstance((cells := _cells(X))[0], tuple | list):
        return True
    if all(isinstance(cell, str) and not _is_numeral(cell) for cell in cells[:: len(cells) // 1000 + 1]):
        return True  # A sample spares a long column of labels the rest.
    distinct = {cell for cell in cells if isinstance(cell, str | int)}
    words = [cell for cell in distinct if isinstance(cell, str) and not _is_numeral(cell)]
    return 2 * len(words) > len(distinct) or reading_of(words) == "codes"


def _is_numeral(text: str) -> bool:
    if text[:1].isalpha():
        return text.startswith("O(")
    try:
        parse_number(text)
    except ValueError:
        return "O(" in text
    return True


def _cells(X: object) -> Sequence[object]:
    columns = [X.text(0)] if isinstance(X, Table) else input_columns(X, None)
    _check_shape((len(columns[0]) if columns else 0, len(columns)))
    return columns[0]


def _numbers(X: object) -> Array:
    values = X.numbers(0) if isinstance(X, Table) else exact_array(X, "X")
    _check_shape((*values.shape, 1) if values.ndim == 1 else values.shape)
    return values.ravel()


def _check_shape(shape: tuple[int, ...]) -> None:
    if (count := Features.of(None, shape).count) != 1:
        raise ValueError(f"X has {count} features, but PadicKMedoids clusters one column")


MODEL = Model(KMedoidsOptions, fit_kmedoids, KMedoidsFit)
