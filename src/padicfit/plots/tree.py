"""A fit on the tree of its targets: the branches of a taxonomy, or the p-adic balls of numbers."""

import heapq
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import whole_option
from padicfit.arithmetic.valuation import INFINITE, difference, residues, valuations
from padicfit.plots.canvas import EXACT, FAINT, INK, LITERAL, NEAR, WRONG, axes, describe, legend, shown
from padicfit.plots.codes import Codes, codes_of

_MOST_NODES = 200
_BARS_FROM, _BARS_TO = 0.47, 0.7  # As shares of the width.


@dataclass
class Branch:
    """Rows whose targets share ``depth`` digits, and the branches of theirs that are drawn."""

    rows: Array
    depth: int
    children: list["Branch"] = field(default_factory=list)


def plot_tree(
    y_true: Any,
    y_pred: Any,
    *,
    taxonomy: Any = None,
    p: int | None = None,
    max_nodes: int = 30,
    ax: Any = None,
) -> Any:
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
    codes = codes_of(y_true, y_pred, taxonomy, p)
    lines = _flattened(largest_branches(codes, max_nodes))
    ax = axes(ax, (9, 1.3 + 0.24 * len(lines)))
    step = min(0.025, 0.2 / max(indent + 1 for _, indent, _ in lines))
    shares = []
    for place, (branch, indent, parent) in enumerate(lines):
        x = 0.01 + indent * step
        if parent is not None:
            ax.plot([x - step, x - step, x], [parent, place, place], color=FAINT, linewidth=1, zorder=1)
        if place % 2 == 0:
            ax.axhspan(place - 0.5, place + 0.5, color="#f4f4f4", zorder=0)
        ax.plot(x, place, "o", color=INK, markersize=3.5)
        name = codes.name(
            codes.true.item(branch.rows[0]), branch.depth, 0 if parent is None else lines[parent][0].depth
        )
        _write(ax, x + 0.012, place, _ending(name, int((_BARS_FROM - 0.07 - x) * 115)))
        _write(ax, _BARS_FROM - 0.01, place, f"{len(branch.rows):,}", ha="right")
        shared = codes.shared[branch.rows]
        right, outside = shared == INFINITE, shared < branch.depth
        shares.append([right.mean(), (~right & ~outside).mean(), outside.mean()])
        if outside.any():
            stray = codes.commonest(branch.rows[outside], branch.depth)
            _write(ax, _BARS_TO + 0.012, place, _ending(stray, 34), color=WRONG)
    widths = np.array(shares).T * (_BARS_TO - _BARS_FROM)
    parts = zip(widths, _BARS_FROM + widths.cumsum(axis=0) - widths, (EXACT, NEAR, WRONG), strict=True)
    bars = [ax.barh(range(len(lines)), width, 0.7, left, color=colour) for width, left, colour in parts]
    _write(ax, _BARS_FROM - 0.01, -1, "rows", ha="right", style="italic")
    _write(ax, _BARS_FROM, -1, "predictions", style="italic")
    _write(ax, _BARS_TO + 0.012, -1, "commonest outside the branch", style="italic")
    kinds = ["exact", "wrong, but inside the branch", "outside the branch"]
    legend(ax, bars, kinds, ncols=3, loc="upper center", bbox_to_anchor=(0.5, 0), fontsize=9)
    ax.set(xlim=(0, 1), ylim=(len(lines) - 0.4, -1.7))
    ax.set_axis_off()
    describe(ax, f"{(codes.shared == INFINITE).sum():,} of {len(codes.true):,} predictions are exact")
    return ax


def largest_branches(codes: Codes, most: int) -> Branch:
    """Grow the tree from its root, always by the branch with the most rows. Chains are skipped."""
    top, order = Branch(np.arange(0), 0), count()
    waiting = [(0, next(order), np.arange(len(codes.true)), top)]
    for _ in range(most):
        if not waiting:
            break
        *_, rows, parent = heapq.heappop(waiting)
        values = codes.true[rows]
        branch = Branch(rows, int(valuations(difference(values, values[:1]), codes.p).min()))
        parent.children.append(branch)
        if branch.depth != INFINITE:
            _, child, sizes = np.unique(
                residues(values, codes.p ** (branch.depth + 1)), return_inverse=True, return_counts=True
            )
            for k in np.argsort(-sizes, kind="stable")[:most]:
                heapq.heappush(waiting, (-int(sizes[k]), next(order), rows[child == k], branch))
    return top.children[0]


def _flattened(root: Branch) -> list[tuple[Branch, int, int | None]]:
    """List the branches depth first, each with its indentation and its parent's place."""
    lines: list[tuple[Branch, int, int | None]] = []
    stack: list[tuple[Branch, int, int | None]] = [(root, 0, None)]
    while stack:
        branch, indent, _ = line = stack.pop()
        stack += [(child, indent + 1, len(lines)) for child in reversed(branch.children)]
        lines.append(line)
    return lines


def _ending(path: str, width: int) -> str:
    """Shorten a path by its first names, and only then by the end of its last."""
    while len(path) > width and " > " in path.removeprefix("… > "):
        path = "… > " + path.removeprefix("… > ").partition(" > ")[2]
    return shown(path, width)


def _write(ax: Any, x: float, place: int, text: str, **style: Any) -> None:
    ax.text(x, place, text, **{"va": "center", "fontsize": 9, "color": INK, **LITERAL, **style})
