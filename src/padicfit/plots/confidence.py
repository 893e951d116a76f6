"""How accuracy rises as doubtful rows are set aside for review."""

from typing import Any

import numpy as np

from padicfit.metrics import Comparison
from padicfit.plots.canvas import EXACT, INK, NEAR, axes, describe, legend

_MARKED = (0.5, 0.8, 0.95)
_MOST_POINTS = 1000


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
    curves = {"exactly right": (rows.same, EXACT)} | (
        {"right at the top level": (rows.shared > 0, NEAR)} if rows.depth.max() > 1 else {}
    )
    for right, colour in curves.values():
        shares = np.cumsum(right[order])[counts - 1] / counts
        lines += ax.plot(
            counts / len(sure), shares, color=colour, marker="." if len(counts) < 40 else None, clip_on=False
        )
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
