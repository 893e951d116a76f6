"""How good a fit is: its accuracy by level and by acceptance, its residuals, and the loss along a walk."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
from numpy.typing import ArrayLike

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.display import approximate_text
from padicfit.arithmetic.valuation import INFINITE
from padicfit.base.fit import fit_of
from padicfit.base.scoring import residual_valuations
from padicfit.metrics import Comparison, accuracy_by_level
from padicfit.plots.canvas import EXACT, FAINT, INK, NEAR, WRONG, Axes, axes, legend
from padicfit.plots.tree import Codes

_COLOURS = (EXACT, WRONG, "#009e73", "#cc79a7", "#e69f00", INK)
_MOST_DIGITS = 200
_MOST_BARS = 24
_MARKED = (0.5, 0.8, 0.95)  # confidences


def plot_accuracy_by_level(
    y_true: object, y_pred: object, *, taxonomy: object = None, p: int | None = None, ax: "Axes | None" = None
) -> Axes:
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
        first = 1
        curves = [np.array(accuracy_by_level(y_true, y, taxonomy=taxonomy), float) for y in named.values()]
        what = "level of the taxonomy", "right so far, of the rows that go this deep"
    else:
        first, curves = _by_digit([Codes(y_true, y, taxonomy, p) for y in named.values()])
        what = f"{p}-adic digits", "rows with this many low digits right"
    ax = axes(ax, "Accuracy by level", *what)
    for name, curve, marker, colour in zip(named, curves, cycle("osD^v"), cycle(_COLOURS)):
        style = f"-{marker}" if len(curve) < 40 else "-"
        # The space keeps matplotlib from dropping a name that starts with an underscore.
        ax.plot(first + np.arange(len(curve)), curve, style, color=colour, clip_on=False, label=f" {name}")
    if named is y_pred:
        legend(ax)
    ax.set_ylim(0, 1)
    ax.yaxis.set_major_formatter("{x:.0%}")
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    ax.grid(axis="y", alpha=0.3)
    return ax


def plot_accuracy_by_acceptance(
    y_true: object, y_pred: object, confidence: object, *, taxonomy: object = None, ax: "Axes | None" = None
) -> Axes:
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
    rows = Comparison.of(y_true, y_pred, taxonomy)
    sure = np.asarray(confidence, float)
    if sure.shape != rows.same.shape or not np.isfinite(sure).all():
        raise ValueError(f"confidence must have one finite number for each of the {len(rows.same)} rows")
    order = np.argsort(-sure, kind="stable")
    counts = np.flatnonzero(np.diff(sure[order], append=-np.inf)) + 1  # Tied rows are accepted together.
    ax = axes(ax, "Accuracy of the accepted rows", "rows accepted, surest first", "right, of those accepted")
    curves = {"exactly right": (rows.same, EXACT)}
    if rows.depth.max() > 1:
        curves["right at the top level"] = rows.shared > 0, NEAR
    for name, (right, colour) in curves.items():
        shares = np.cumsum(right[order])[counts - 1] / counts
        style = ".-" if len(counts) < 40 else "-"
        ax.plot(counts / len(sure), shares, style, color=colour, clip_on=False, label=name)
    for least in _MARKED:
        accepted = sure >= least
        if accepted.any() and not accepted.all():
            point = accepted.mean(), rows.same[accepted].mean()
            ax.plot(*point, "o", color=INK, markersize=4, clip_on=False)
            ax.annotate(f"≥ {least}", point, (-4, -13), textcoords="offset points", ha="right", fontsize=9)
    legend(ax, loc="lower left")
    ax.set(xlim=(0, 1), ylim=(0, 1))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter("{x:.0%}")
    ax.grid(alpha=0.3)
    return ax


def _by_digit(models: list[Codes]) -> tuple[int, list[Array]]:
    """Return a first k, and from it each model's share of residuals of valuation at least k."""
    levels = [np.sort(codes.shared[codes.shared != INFINITE] + codes.lowest) for codes in models]
    wrong = np.concatenate(levels).tolist() or [0]
    first = min(wrong) if max(wrong) >= _MOST_DIGITS else min(0, *wrong)
    digits = first + 1 + np.arange(min(max(wrong) + 1 - first, _MOST_DIGITS))  # Until only exact rows remain.
    return first + 1, [1 - np.searchsorted(ends, digits) / len(models[0].true) for ends in levels]


def plot_residuals(model: object, X: object, y: ArrayLike, *, ax: "Axes | None" = None) -> Axes:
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
    fit = fit_of(model)
    if not hasattr(fit.options, "p"):
        raise ValueError("residuals need a model of numbers; for labels, plot the levels or the tree")
    y = np.squeeze(y, 1) if np.shape(y)[1:] == (1,) else y
    levels = residual_valuations(fit.options, fit.predict(X), y).ravel()
    wrong = levels[levels != INFINITE]
    exact = len(levels) - len(wrong)
    # Empty levels get a bar while there is room, and the deepest share the last.
    different = np.unique(wrong)
    if len(wrong) and np.ptp(wrong) < _MOST_BARS:
        different = np.arange(wrong.min(), wrong.max() + 1)
    counts = np.bincount(np.searchsorted(different[:_MOST_BARS], wrong, "right") - 1)
    labels = list(map(str, different[:_MOST_BARS]))
    if len(different) > _MOST_BARS:
        labels[-1] = f"≥{labels[-1]}"
    title = f"{exact:,} of {len(levels):,} residuals are zero"
    ax = axes(ax, title, f"{fit.options.p}-adic valuation of the residual (higher is closer)", "rows")
    places = [*range(len(counts)), len(counts) + 0.5]
    bars = ax.bar(places, [*counts, exact], color=[NEAR] * len(counts) + [EXACT])
    ax.bar_label(bars, fmt=lambda n: f"{n:,.0f}" if n else "", fontsize=7 if len(counts) > 12 else 9)
    ax.set_xticks(places, [*labels, "exact"], rotation=90 if sum(map(len, labels)) > 50 else 0)
    ax.set_xlim(min(-0.8, places[-1] - 4), places[-1] + 0.8)
    ax.locator_params(axis="y", integer=True)
    return ax


def plot_walk(model: object, *, ax: "Axes | None" = None) -> Axes:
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
    history = getattr(model, "loss_history_", ())
    if not len(history):
        raise ValueError("the model has no loss history; fit it with solver='walk'")
    losses = np.array(history, dtype=float)
    ax = axes(ax, f"The walk reached a mean loss of {approximate_text(min(history), 3)}", "step", "mean loss")
    ax.plot(losses, color=FAINT, linewidth=1, label="the walk")
    ax.plot(np.minimum.accumulate(losses), drawstyle="steps-post", color=EXACT, label="least so far")
    legend(ax)
    ax.set_ylim(bottom=0)
    ax.locator_params(axis="x", integer=True)
    return ax
