"""How accuracy falls down the levels of a hierarchy, and rises as doubtful rows are set aside."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from padicfit.arithmetic.valuation import INFINITE
from padicfit.metrics import Comparison, accuracy_by_level
from padicfit.plots.canvas import EXACT, INK, NEAR, WRONG, axes, describe, legend
from padicfit.plots.codes import Codes, codes_of

_COLOURS = (EXACT, WRONG, "#009e73", "#cc79a7", "#e69f00", INK)
_MOST_DIGITS, _MOST_POINTS = 200, 1000
_MARKED = (0.5, 0.8, 0.95)  # confidences


def plot_accuracy_by_level(
    y_true: Any, y_pred: Any, *, taxonomy: Any = None, p: int | None = None, ax: Any = None
) -> Any:
    """Draw the share of rows that are predicted right down to each level.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        Labels, or numbers. To compare models, let ``y_pred`` map each one's name to its predictions.
    taxonomy : Taxonomy or str, optional
        As in ``padicfit.metrics.mean_padic_loss``.
    p : int, optional
        Read the targets as p-adic numbers, and not as labels.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> plot_accuracy_by_level(["a > b", "a > c"], ["a > b", "a > b"]).lines[0].get_ydata().tolist()
    [1.0, 0.5]
    """
    named = y_pred if isinstance(y_pred, Mapping) else {"": y_pred}
    if p is None:
        shares = [accuracy_by_level(y_true, predicted, taxonomy=taxonomy) for predicted in named.values()]
        curves = [(range(1, len(curve) + 1), curve) for curve in shares]
        what = "level of the taxonomy", "right so far, of the rows that go this deep"
    else:
        curves = _by_digit([codes_of(y_true, predicted, taxonomy, p) for predicted in named.values()])
        what = f"{p}-adic digits", "rows with this many low digits right"
    ax, lines = axes(ax), []
    for k, (levels, curve) in enumerate(curves):
        marker = "osD^v"[k % 5] if len(curve) < 40 else None
        lines += ax.plot(levels, list(map(float, curve)), marker=marker, color=_COLOURS[k % 6], clip_on=False)
    if named is y_pred:
        legend(ax, lines, list(map(str, named)))
    ax.set_ylim(0, 1)
    ax.yaxis.set_major_formatter(lambda share, _: f"{share:.0%}")
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    ax.grid(axis="y", alpha=0.3)
    describe(ax, "Accuracy by level", *what)
    return ax


def plot_accuracy_by_acceptance(
    y_true: Any, y_pred: Any, confidence: Any, *, taxonomy: Any = None, ax: Any = None
) -> Any:
    """Draw the accuracy of the surest predictions against the share of rows that they make up.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        Labels.
    confidence : array-like of shape (n_samples,)
        From any classifier; greater is surer. A few thresholds between 0 and 1 are marked on the curve.
    taxonomy : Taxonomy or str, optional
        As in ``padicfit.metrics.mean_padic_loss``.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = plot_accuracy_by_acceptance(["a", "b", "b", "a"], ["a", "b", "a", "a"], [0.9, 0.8, 0.4, 0.7])
    >>> ax.lines[0].get_ydata().tolist()
    [1.0, 1.0, 1.0, 0.75]
    """
    rows, sure = Comparison.of(y_true, y_pred, taxonomy), np.asarray(confidence, float)
    if sure.shape != rows.same.shape or not np.isfinite(sure).all():
        raise ValueError(f"confidence must have one finite number for each of the {len(rows.same)} rows")
    order = np.argsort(-sure, kind="stable")
    counts = np.flatnonzero(np.diff(sure[order], append=-np.inf)) + 1  # Tied rows are accepted together.
    counts = counts[:: -(1 + len(counts) // _MOST_POINTS)][::-1]
    ax, lines = axes(ax), []
    curves = {"exactly right": (rows.same, EXACT)}
    if rows.depth.max() > 1:
        curves["right at the top level"] = rows.shared > 0, NEAR
    marker = "." if len(counts) < 40 else None
    for right, colour in curves.values():
        shares = np.cumsum(right[order])[counts - 1] / counts
        lines += ax.plot(counts / len(sure), shares, color=colour, marker=marker, clip_on=False)
    for least in _MARKED:
        if (accepted := sure >= least).any() and not accepted.all():
            point = accepted.mean(), rows.same[accepted].mean()
            ax.plot(*point, "o", color=INK, markersize=4, clip_on=False)
            ax.annotate(f"≥ {least}", point, (-4, -13), textcoords="offset points", ha="right", fontsize=9)
    legend(ax, lines, list(curves), loc="lower left")
    ax.set(xlim=(0, 1), ylim=(0, 1))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(lambda share, _: f"{share:.0%}")
    ax.grid(alpha=0.3)
    describe(
        ax, "Accuracy of the accepted rows", "rows accepted, the surest first", "right, of those accepted"
    )
    return ax


def _by_digit(models: list[Codes]) -> list[tuple[range, list[Any]]]:
    """Return each model's share of residuals of valuation at least k, until only the exact ones are left."""
    levels = [np.sort(codes.shared[codes.shared != INFINITE] + codes.lowest) for codes in models]
    wrong = np.concatenate(levels)
    first, last = (int(wrong.min()), int(wrong.max())) if len(wrong) else (0, 0)
    first = first if first < 0 or last >= _MOST_DIGITS else 0
    digits = range(first + 1, min(last + 1, first + _MOST_DIGITS) + 1)
    pairs = zip(models, levels, strict=True)
    return [(digits, list(1 - np.searchsorted(ends, digits) / len(codes.true))) for codes, ends in pairs]
