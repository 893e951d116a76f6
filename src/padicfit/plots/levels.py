"""How far down the hierarchy the predictions stay right."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from padicfit.arithmetic.valuation import INFINITE
from padicfit.metrics import accuracy_by_level
from padicfit.plots.canvas import EXACT, INK, WRONG, axes, describe, legend
from padicfit.plots.codes import Codes, codes_of

_COLOURS = (EXACT, WRONG, "#009e73", "#cc79a7", "#e69f00", INK)
_MOST_DIGITS = 200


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


def _by_digit(models: list[Codes]) -> list[tuple[range, list[Any]]]:
    """Return each model's share of residuals of valuation at least k, until only the exact ones are left."""
    levels = [np.sort(codes.shared[codes.shared != INFINITE] + codes.lowest) for codes in models]
    wrong = np.concatenate(levels)
    first, last = (int(wrong.min()), int(wrong.max())) if len(wrong) else (0, 0)
    first = first if first < 0 or last >= _MOST_DIGITS else 0
    digits = range(first + 1, min(last + 1, first + _MOST_DIGITS) + 1)
    pairs = zip(models, levels, strict=True)
    return [(digits, list(1 - np.searchsorted(ends, digits) / len(codes.true))) for codes, ends in pairs]
