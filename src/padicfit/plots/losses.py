"""Where a fit's loss lies, and how a walk lowered it."""

from typing import Any

import numpy as np

from padicfit.arithmetic.display import approximate_text
from padicfit.arithmetic.valuation import INFINITE
from padicfit.base.fit import fit_of
from padicfit.base.scoring import residual_valuations
from padicfit.plots.canvas import EXACT, FAINT, LITERAL, NEAR, axes, describe, legend

_MOST_BARS = 24


def plot_residuals(model: Any, X: Any, y: Any, *, ax: Any = None) -> Any:
    """Draw how many rows have each residual valuation, and how many are fitted exactly.

    Further right is better: each step is one more right digit.

    Parameters
    ----------
    model : a fitted estimator of numbers
    X : array-like or frame of shape (n_samples, n_features)
    y : array-like of shape (n_samples,)
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from padicfit import PadicLinearRegression
    >>> X, y = [[0], [1], [2], [3]], [0, 1, 2, 7]
    >>> plot_residuals(PadicLinearRegression(p=2).fit(X, y), X, y).get_title("left")
    '3 of 4 residuals are zero'
    """
    if not hasattr((fit := fit_of(model)).options, "p"):
        raise ValueError(
            "residuals need a model of numbers; for labels, plot the accuracy by level or the tree"
        )
    levels = residual_valuations(
        fit.options, fit.predict(X), np.squeeze(y, 1) if np.shape(y)[1:] == (1,) else y
    )
    exact = (levels := levels.ravel()) == INFINITE
    labels, counts = _bars(levels[~exact])
    ax = axes(ax)
    places = [*range(len(counts)), len(counts) + 0.5]
    bars = ax.bar(places, [*counts, int(exact.sum())], color=[NEAR] * len(counts) + [EXACT])
    crowded = len(counts) > 12
    ax.bar_label(bars, fmt=lambda n: f"{n:,.0f}" if n else "", fontsize=7 if crowded else 9, padding=2)
    upright = sum(map(len, labels)) > 50
    ax.set_xticks(places, [*labels, "exact"], rotation=90 if upright else 0, **LITERAL)
    ax.set_xlim(min(-0.8, places[-1] - 4), places[-1] + 0.8)
    ax.locator_params(axis="y", integer=True)
    title = f"{exact.sum():,} of {len(levels):,} residuals are zero"
    describe(ax, title, f"{fit.options.p}-adic valuation of the residual (higher is closer)", "rows")
    return ax


def _bars(levels: Any) -> tuple[list[str], list[int]]:
    """Count rows by valuation. Empty levels get a bar while there is room, and the deepest share the last."""
    distinct, counts = (part.tolist() for part in np.unique(levels, return_counts=True))
    if distinct and distinct[-1] - distinct[0] < _MOST_BARS:
        counts = np.bincount(levels - distinct[0]).tolist()
        distinct = range(distinct[0], distinct[-1] + 1)
    labels, last = list(map(str, distinct)), _MOST_BARS - 1
    if len(labels) <= _MOST_BARS:
        return labels, counts
    return [*labels[:last], f"≥{labels[last]}"], [*counts[:last], sum(counts[last:])]


def plot_walk(model: Any, *, ax: Any = None) -> Any:
    """Draw the mean loss along a random walk, and the least so far.

    Parameters
    ----------
    model : an estimator that was fitted with ``solver="walk"``
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from padicfit import PadicLinearRegression
    >>> model = PadicLinearRegression(p=2, precision=3, solver="walk").fit([[0], [1], [2]], [1, 4, 7])
    >>> plot_walk(model).get_title("left")
    'The walk reached a mean loss of 0'
    """
    history = getattr(model, "loss_history_", None)
    if history is None or not len(history):
        raise ValueError("the model has no loss history; fit it with solver='walk'")
    losses = np.array(history, dtype=float)
    ax = axes(ax)
    lines = ax.plot(losses, color=FAINT, linewidth=1)
    lines += ax.step(np.arange(len(losses)), np.minimum.accumulate(losses), where="post", color=EXACT)
    legend(ax, lines, ["the walk", "least so far"])
    ax.set_ylim(bottom=0)
    ax.locator_params(axis="x", integer=True)
    describe(ax, f"The walk reached a mean loss of {approximate_text(min(history), 3)}", "step", "mean loss")
    return ax
