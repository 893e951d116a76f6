"""The loss of every line near the optima (the linear paper, sections 3.1 to 3.3).

Each axis lists one p-adic ball, ordered by lowest digit first, so that smaller balls are blocks.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import islice
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array, exact_array, integer_product, narrowed, over_common_denominator
from padicfit.arithmetic.display import approximate_text, logarithm, short_text
from padicfit.arithmetic.exact import Exact, number_text
from padicfit.arithmetic.valuation import (
    INFINITE,
    difference,
    residue,
    residues,
    scalar_valuation,
    valuations,
)
from padicfit.base.options import Number, fit_model
from padicfit.linear.fit import LinearOptions
from padicfit.plots.canvas import LITERAL, WRONG, Axes, axes, shown
from padicfit.solver.problem import Problem

_MOST_CELLS = 128  # Along an axis.
_SOME_CELLS = 24  # Where even one digit has too many values.
_MOST_OPTIMA = 200


class Axis(NamedTuple):
    """The values ``centre + p**level * t``, with one t for each residue mod ``p**digits`` that is drawn."""

    centre: Exact
    level: int
    digits: int
    residues: list[int]
    values: list[Exact]
    optima: list[int]  # The place of each optimal value.


def plot_landscape(
    X: object,
    y: object,
    p: int,
    *,
    base: Number | None = None,
    sample_weight: object = None,
    time_limit: float | None = 60,
    ax: "Axes | None" = None,
) -> Axes:
    """Fit a line to one feature, and draw the summed loss by slope and intercept.

    The optimal lines are ringed. The window is the ball around them in which the loss has structure.

    Parameters
    ----------
    X : array-like of shape (n_samples,) or (n_samples, 1)
    y : array-like of shape (n_samples,)
    p : int
        The prime.
    base, sample_weight, time_limit
        As for ``PadicLinearRegression``.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> plot_landscape([0, 1, 1, 1, 1], [0, 0, 1, 2, 3], p=2).get_title("left")
    '4 optimal lines, with 2-adic loss 5/2'
    """
    x = exact_array(X, "X")
    if x.shape[1:] not in ((), (1,)):
        raise ValueError(f"a landscape needs exactly one feature, got {x.shape[1]}")
    model = fit_model(
        LinearOptions(p=p, base=base, time_limit=time_limit), x.reshape(-1, 1), y, sample_weight
    )
    model.announce()
    problem = model.problem
    p = problem.p
    live = slice(None) if problem.weights is None else problem.weights != 0
    x = problem.design[live, 0]
    if (x == x[0]).all():
        raise ValueError("a landscape needs at least two different values of the feature")
    found = islice(model.optima(), _MOST_OPTIMA + 1) if model.optimal_ else [(model.coef_, model.intercept_)]
    optima = [(coef[0], intercept) for coef, intercept in found]
    worst = int(model.valuations[live].min())
    level = 0 if worst == INFINITE else worst
    slopes = _axis([slope for slope, _ in optima], level - int(valuations(x, p).min()), p)
    intercepts = _axis([intercept for _, intercept in optima], level, p)

    count = f"Over {_MOST_OPTIMA}" if len(optima) > _MOST_OPTIMA else str(len(optima))
    noun = "lines" if len(optima) > 1 else "line"
    ringed = f"{count} optimal {noun}" if model.optimal_ else "The best line found"
    loss = number_text(model.loss_) if len(number_text(model.loss_)) < 12 else approximate_text(model.loss_)
    ax = axes(ax, f"{ringed}, with {p}-adic loss {loss}", size=(6.4, 5.2))
    _paint(ax, log_losses(problem, slopes.values, intercepts), model.loss_)
    ax.scatter(slopes.optima, intercepts.optima, 130, "none", edgecolors=WRONG, linewidths=2, clip_on=False)
    for side, name, ball in (ax.xaxis, "slope", slopes), (ax.yaxis, "intercept", intercepts):
        cells = len(ball.residues)
        stride = next((p**k for k in range(ball.digits) if cells <= 16 * p**k), -(-cells // 8))
        side.set_ticks(
            range(0, cells, stride), [shown(str(t), 8) for t in ball.residues[::stride]], **LITERAL
        )
        side.set_label_text(_label(name, ball, p), **LITERAL)
    return ax


def _axis(optimal: Sequence[Exact], level: int, p: int) -> Axis:
    """Cover the optimal values. Each stands for its own cell, so that the cell shows the optimal loss."""
    level = min(level, *(scalar_valuation(value - optimal[0], p) for value in optimal))
    unit = Fraction(p) ** level
    first = Fraction(p) ** min(scalar_valuation(optimal[0], p), level)
    centre = residue(optimal[0] / first, int(unit / first)) * first
    most = _MOST_CELLS if p > 2 else _MOST_CELLS // 2
    count = max(k for k in range(1, 8) if k == 1 or p**k <= most)
    cells: dict[int, Exact] = {
        t: centre + unit * t for t in range(p**count if p <= _MOST_CELLS else _SOME_CELLS)
    }
    taken = [residue((value - centre) / unit, p**count) for value in optimal]
    cells.update(zip(reversed(taken), reversed(optimal), strict=True))
    order = sorted(cells, key=lambda t: [t // p**k % p for k in range(count)])
    return Axis(centre, level, count, order, [cells[t] for t in order], list(map(order.index, taken)))


def log_losses(problem: Problem, slopes: Sequence[Exact], intercepts: Axis) -> Array:
    """Return log10 of the loss of each line, by intercept and slope. Valuations are exact.

    For one slope, the digits that tell the intercepts apart settle a row's cost under all of them but one.
    So rows are merged by those digits, and only that one intercept needs the whole residual.
    """
    p = problem.p
    weights = np.zeros(len(problem.target))
    if problem.weights is not None:
        weights[:] = list(map(logarithm, problem.weights.tolist()))
    table, bottom = over_common_denominator(np.column_stack([problem.design[:, 0], problem.target]))
    values, scale = over_common_denominator(exact_array([*slopes, *intercepts.values]))
    shift = scalar_valuation(bottom * scale, p)
    modulus = p ** max(shift + intercepts.level + intercepts.digits, 0)
    constants = narrowed(values[len(slopes) :].astype(object) * bottom)
    cells = residues(constants, modulus)

    def log_costs(levels: Array) -> Array:
        return np.where(levels == INFINITE, -np.inf, (shift - levels) * logarithm(problem.base))

    heights = np.empty((len(constants), len(slopes)))
    for column, slope in enumerate(values[: len(slopes)].tolist()):
        rests = narrowed(integer_product(table, [-slope, scale]))
        keys, key_of_row = np.unique(residues(rests, modulus), return_inverse=True)
        totals = np.full(len(keys), -np.inf)
        np.logaddexp.at(totals, key_of_row, weights)
        levels = valuations(difference(keys[:, None], cells[None, :]), p)
        sums = np.logaddexp.reduce(totals[:, None] + log_costs(levels), axis=0)
        cell_of_key = np.where((levels == INFINITE).any(axis=1), levels.argmax(axis=1), -1)
        near = np.flatnonzero(cell_of_key[key_of_row] >= 0)
        cell = cell_of_key[key_of_row[near]]
        levels = valuations(difference(rests[near], constants[cell]), p)
        np.logaddexp.at(sums, cell, weights[near] + log_costs(levels))
        heights[:, column] = sums / math.log(10)
    return heights


def _paint(ax: Axes, heights: Array, least: Fraction) -> None:
    """Colour by the logarithm of the loss. An optimum far below the rest is left off the scale."""
    floor = logarithm(least) / math.log(10)
    others = heights[heights > floor + 1e-9]
    low, high = (others.min(), others.max()) if len(others) else (floor + 1, floor + 1)
    low = max(floor, low - max(high - low, 0.4) / 4)
    image = ax.imshow(heights.clip(low), "viridis_r", origin="lower", aspect="auto", interpolation="nearest")
    image.set_clim(low, high)
    bar = ax.figure.colorbar(image, ax=ax, label="loss", extend="min" if low > floor else "neither")
    marks = np.linspace(low, high, 5).tolist()
    bar.set_ticks(marks, labels=[f"{10**h:.4g}" if abs(h) < 300 else f"1e{h:.2f}" for h in marks], **LITERAL)
    bar.outline.set_visible(False)
    ax.spines[:].set_visible(False)


def _label(what: str, ball: Axis, p: int) -> str:
    if ball.centre or ball.level:
        centre = f"{short_text(ball.centre, p, 2)} + " if ball.centre else ""
        unit = {0: "", 1: f"{p} "}.get(ball.level, f"{p}^{ball.level} ")
        what = f"{what} = {centre}{unit}t\nt"
    order = "" if ball.digits == 1 else ", ordered by lowest digit first"
    return f"{what} mod {p**ball.digits}{order}"
