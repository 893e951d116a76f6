"""A fit on the tree of its targets: the branches of a taxonomy, or the p-adic balls of numbers."""

import heapq
from fractions import Fraction
from statistics import mode
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array, exact_array
from padicfit.arithmetic.exact import Exact, check_prime, number_text, whole_option
from padicfit.arithmetic.valuation import INFINITE, difference, residue, residues, valuations
from padicfit.metrics import paired_nodes
from padicfit.plots.canvas import EXACT, FAINT, INK, LITERAL, NEAR, WRONG, Axes, axes, legend, shown
from padicfit.trees.forest import NO_NODE

_MOST_NODES = 200
_BARS_FROM, _BARS_TO = 0.47, 0.7  # As shares of the width.
_KINDS = {"exact": EXACT, "wrong, but inside the branch": NEAR, "outside the branch": WRONG}
_SHORT = 12  # characters
_SHOWN_DIGITS = 4


class Codes:
    """True and predicted values in Z_p: the codes of labels, or given a prime, numbers over ``p**lowest``."""

    def __init__(self, y_true: object, y_pred: object, taxonomy: object, p: int | None) -> None:
        self.tree = None
        if p is None:
            self.tree, true, predicted = paired_nodes(y_true, y_pred, taxonomy)
            if (predicted == NO_NODE).any():
                raise ValueError("the tree has no place for rows with no prediction; lower min_confidence")
            true, predicted = self.tree.codes[true], self.tree.codes[predicted]
        elif taxonomy is None:
            true, predicted = exact_array(y_true, "y_true").ravel(), exact_array(y_pred, "y_pred").ravel()
            if len(true) != len(predicted) or not len(true):
                raise ValueError(
                    f"y_true has {len(true)} rows and y_pred {len(predicted)}; they must pair up"
                )
        else:
            raise ValueError("give p for numbers or a taxonomy for labels, not both")
        self.p = self.tree.p if self.tree else check_prime(p)
        sides = [true, predicted]
        self.lowest = min(int(valuations(side, self.p).min(initial=0)) for side in sides)
        if self.lowest:
            sides = [exact_array(side.astype(object) * self.p**-self.lowest) for side in sides]
        self.true, self.predicted = sides
        self.shared = valuations(difference(self.true, self.predicted), self.p)  # Low digits that are right.

    def name(self, code: Exact, depth: int, known: int) -> str:
        """Name the ball of this depth around a code, of which the first digits are ``known`` already."""
        if not depth:
            return "all"
        if self.tree:
            names = self.tree.path(self.tree.nearest_node(code))[:depth]
            return " > ".join(names[known:]) or f"{names[-1]} itself"
        centre = code if depth == INFINITE else residue(code, self.p**depth)
        if len(text := number_text(centre * Fraction(self.p) ** self.lowest)) <= _SHORT:
            modulus = f"{self.p}^{depth + self.lowest}".removesuffix("^1")
            return text if depth == INFINITE else f"{text} mod {modulus}"
        stop = known + _SHOWN_DIGITS if depth == INFINITE else depth
        low = residue(code, self.p**stop)
        steps = [low // self.p**k % self.p for k in range(max(known, stop - _SHOWN_DIGITS), stop)]
        text = f"from digit {stop - len(steps) + self.lowest}: {', '.join(map(str, steps))}"
        return f"{text}, …" if depth == INFINITE else text

    def commonest(self, rows: Array, depth: int) -> str:
        """Name the label, or the ball of this depth, that holds the most of these rows' predictions."""
        values = self.predicted[rows]
        if self.tree:
            return self.name(mode(values.tolist()), INFINITE, -2)  # A label is shown with its parent.
        code = mode((values if depth == INFINITE else residues(values, self.p**depth)).tolist())
        return self.name(code, depth, int(self.shared[rows].min()))


class Branch(NamedTuple):
    """Rows whose targets share ``depth`` digits, of which the branch above shows the ``known`` ones."""

    path: tuple[int, ...]  # The rank by size of each branch from the root down to this one.
    rows: Array
    depth: int
    known: int


def plot_tree(
    y_true: object,
    y_pred: object,
    *,
    taxonomy: object = None,
    p: int | None = None,
    max_nodes: int = 30,
    ax: "Axes | None" = None,
) -> Axes:
    """Draw the branches that hold the most targets, and how each one's rows were predicted.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        Labels, or numbers.
    taxonomy : Taxonomy or str, optional
        As in ``padicfit.metrics.mean_padic_loss``.
    p : int, optional
        Read the targets as p-adic numbers, and not as labels.
    max_nodes : int, default=30
        The most branches to draw, up to 200.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> plot_tree(["a > b", "a > c"], ["a > b", "a > b"]).get_title("left")
    '1 of 2 predictions are exact'
    """
    whole_option("max_nodes", max_nodes, 1, _MOST_NODES)
    codes = Codes(y_true, y_pred, taxonomy, p)
    lines = _largest_branches(codes, max_nodes)
    title = f"{(codes.shared == INFINITE).sum():,} of {len(codes.true):,} predictions are exact"
    ax = axes(ax, title, size=(9, 1.3 + 0.24 * len(lines)))
    step = min(0.025, 0.2 / max(len(branch.path) + 1 for branch in lines))
    places = {branch.path: place for place, branch in enumerate(lines)}
    shares = []
    for place, (path, rows, depth, known) in enumerate(lines):
        x = 0.01 + len(path) * step
        if path:
            ax.plot([x - step, x - step, x], [places[path[:-1]], place, place], FAINT, linewidth=1, zorder=1)
        if place % 2 == 0:
            ax.axhspan(place - 0.5, place + 0.5, color="#f4f4f4", zorder=0)
        ax.plot(x, place, "o", color=INK, markersize=3.5)
        name = codes.name(codes.true.item(rows[0]), depth, known)
        _write(ax, x + 0.012, place, _ending(name, int((_BARS_FROM - 0.07 - x) * 115)))
        _write(ax, _BARS_FROM - 0.01, place, f"{len(rows):,}", ha="right")
        right, outside = codes.shared[rows] == INFINITE, codes.shared[rows] < depth
        shares.append([right.mean(), (~right & ~outside).mean(), outside.mean()])
        if outside.any():
            stray = codes.commonest(rows[outside], depth)
            _write(ax, _BARS_TO + 0.012, place, _ending(stray, 34), color=WRONG)
    widths = np.array(shares).T * (_BARS_TO - _BARS_FROM)
    for kind, width, end in zip(_KINDS, widths, _BARS_FROM + widths.cumsum(axis=0), strict=True):
        ax.barh(range(len(lines)), width, 0.7, end - width, color=_KINDS[kind], label=kind)
    _write(ax, _BARS_FROM - 0.01, -1, "rows", ha="right", style="italic")
    _write(ax, _BARS_FROM, -1, "predictions", style="italic")
    _write(ax, _BARS_TO + 0.012, -1, "commonest outside the branch", style="italic")
    legend(ax, ncols=3, loc="upper center", bbox_to_anchor=(0.5, 0), fontsize=9)
    ax.set(xlim=(0, 1), ylim=(len(lines) - 0.4, -1.7))
    ax.set_axis_off()
    return ax


def _largest_branches(codes: Codes, most: int) -> list[Branch]:
    """Grow the tree by the branch with the most rows, skipping chains; return the branches depth first."""
    branches: list[Branch] = []
    waiting: list[tuple[int, int, tuple[int, ...], Array, int]] = [(0, 0, (), np.arange(len(codes.true)), 0)]
    while waiting and len(branches) < most:
        *_, path, rows, known = heapq.heappop(waiting)
        values = codes.true[rows]
        depth = int(valuations(difference(values, values[:1]), codes.p).min())
        branches.append(Branch(path, rows, depth, known))
        if depth != INFINITE:
            child = np.unique(residues(values, codes.p ** (depth + 1)), return_inverse=True)[1]
            sizes = np.bincount(child)
            for rank, k in enumerate(np.argsort(-sizes, kind="stable")[:most]):
                heapq.heappush(waiting, (-sizes[k], len(branches), (*path, rank), rows[child == k], depth))
    return sorted(branches)


def _ending(path: str, width: int) -> str:
    """Shorten a path by its first names, and only then by the end of its last."""
    while len(path) > width and " > " in path.removeprefix("… > "):
        path = "… > " + path.removeprefix("… > ").partition(" > ")[2]
    return shown(path, width)


def _write(ax: Axes, x: float, place: int, text: str, color: str = INK, **style: str) -> None:
    ax.text(x, place, text, style, va="center", fontsize=9, color=color, **LITERAL)
