"""Search many small draws of rows at once, in floats, for terms that explain a column.

A draw is a few rows taken at random, or from a stretch of the table in the order of some column, so that
some draws miss every wrong cell and lie within one group. Matching pursuit picks terms on half of the draw,
and the other half must bear them out.
"""

from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.linalg.pursuit import greedy_terms


class Batch(NamedTuple):
    """Draws, one in each row of these arrays. A factor is a row of the matrix of values, whose first is 1."""

    rows: Array
    explained: Array  # The factor to explain.
    left: Array  # The two factors of each term that may explain it.
    right: Array
    hidden: Array  # A mask of the factors that may not be used.
    rounded: Array  # A mask of those that count as rounded.


class Hit(NamedTuple):
    """What one draw found."""

    score: float
    factors: list[tuple[int, int]]  # Of each term, the explained one first.
    coefficients: Array
    rows: Array  # Those that fit.


def filled_rows(blank: Array, first: list[int], least: int, random: np.random.Generator) -> Array:
    """Return the rows that are filled in as many columns as leave enough, taken in a random order."""
    kept = np.ones(blank.shape[1], bool)
    for j in [*first, *random.permutation(np.flatnonzero(blank.any(axis=1)))]:
        fewer = kept & ~blank[j]
        if fewer.sum() >= min(least, 0.7 * kept.sum()) or (kept.all() and fewer.sum() > 5):
            kept = fewer
    return np.flatnonzero(kept)


def drawn_rows(pool: Array, keys: list[Array], size: int, count: int, random: np.random.Generator) -> Array:
    """Return so many draws from a pool of rows: half at random, and half from a stretch of some key."""
    orders = []
    for k in random.permutation(len(keys))[:12]:
        shuffled = random.permutation(pool)
        orders += [shuffled, shuffled[np.argsort(keys[k][shuffled], kind="stable")]]
    ranges = len(orders), len(pool), max(len(pool) // (4 * size), 1)
    order, start, stride = (random.integers(0, stop, (count, 1)) for stop in ranges)
    steps = np.arange(size) if len(pool) < 2 * size else np.r_[0:size:2, 1:size:2]
    return np.array(orders)[order, (start + (stride + 1) * steps) % len(pool)]


def pursued(values: Array, margins: Array, batch: Batch, steps: int) -> list[Hit]:
    """Return the draws in which up to so many terms explain the factor, to within the margins."""
    rows, explained, left, right, hidden, rounded = batch
    each, size = np.arange(len(rows))[:, None], rows.shape[1] // 2
    y, y_margin = values[explained[:, None], rows], margins[explained[:, None], rows]
    scales = np.where(rounded, 1, 0.02)
    y_margin *= scales[each, explained[:, None]]
    # Without weights, the rows with the largest values would choose every term.
    weights = 1 / (abs(y) + abs(y).mean(axis=1)[:, None] / 2 + 1e-30)[:, None, :size]
    cells = values.T[rows[:, :size]].mT * ~hidden[:, :, None]
    cells[each[:, 0], explained] = y[:, :size]
    terms = (cells[each, left] * cells[each, right] if right.any() else cells) * weights
    terms[(left == explained[:, None]) & (right == 0)] = 0
    if size > 10:  # A wrong row is one more term, which is 1 in that row alone.
        terms = np.hstack([terms, np.broadcast_to(np.eye(size), (len(rows), size, size))])
    target = y[:, :size] * weights[:, 0]
    chosen = greedy_terms(terms, target, steps)
    is_column = (chosen >= 0) & (chosen < left.shape[1])
    a, b = (side[each, chosen * is_column] * is_column for side in (left, right))
    at_a, at_b = (a[:, :, None], rows[:, None]), (b[:, :, None], rows[:, None])
    term_margins = abs(values[at_a]) * margins[at_b] * scales[each, b, None]
    term_margins += abs(values[at_b]) * margins[at_a] * scales[each, a, None]
    noise = ((np.hstack([term_margins, y_margin[:, None]])[:, :, :size] * weights) ** 2).sum(axis=2)
    slopes, error = _pruned(terms[each, chosen] * (chosen >= 0)[:, :, None], target, noise)
    spare, is_exact = size - (slopes != 0).sum(axis=1), error < 1e-9
    slopes *= is_column
    misses = abs(y - (slopes[:, None] @ (values[at_a] * values[at_b]))[:, 0])
    allowed = 2 * (y_margin + (abs(slopes[:, None]) @ term_margins)[:, 0])
    allowed[is_exact] = 1e-7 * abs(y[is_exact]).mean(axis=1)[:, None]
    fits = misses <= allowed
    # A fit is sharp where the column's values are much further from their median than from the formula.
    spread = fits * abs(y - np.median(y[:, :size], axis=1)[:, None])
    sharpness = np.log(np.clip(spread / np.maximum(allowed, y_margin / 2), 1, 1000)).mean(axis=1)
    good = np.isfinite(error) & (fits[:, size:].mean(axis=1) > 0.3) & (sharpness > 0.3) & (spare > 1)
    scores, hits = sharpness + is_exact - 0.3 * (slopes != 0).sum(axis=1), []
    for t in np.flatnonzero(good):
        used = np.flatnonzero(slopes[t])
        factors = [(explained[t], 0), *zip(a[t, used], b[t, used], strict=True)]
        hits.append(Hit(scores[t], factors, np.append(1, -slopes[t, used]), rows[t, fits[t]]))
    return hits


def _pruned(design: Array, y: Array, noise: Array) -> tuple[Array, Array]:
    """Fit least squares, and drop terms while rounding explains the residual, or while there is none.

    ``noise`` has the sum of the squared margins of each term, and then of y. Returns the slopes, and the
    root mean square of the residual, which is infinite where rounding does not explain it.
    """
    each, count = np.arange(len(y)), design.shape[1]
    norms = np.linalg.norm(design, axis=2)
    active = norms > 0
    norms[~active] = 1
    unused = np.eye(count, count + 1) * ~active[:, :, None]  # These rows hold the slopes of empty terms at 0.
    system = np.hstack([np.dstack([design.mT / norms[:, None], y]), unused])
    triangle = np.asarray(np.linalg.qr(system, mode="r"))
    inverse = np.linalg.inv(triangle[:, :count, :count] + 1e-30 * np.eye(count))
    slopes, covariance = (inverse @ triangle[:, :count, count:])[:, :, 0], inverse @ inverse.mT
    squares, floor = triangle[:, count, count] ** 2, 4e-20 * (y**2).sum(axis=1)
    is_exact = squares <= floor / 4

    def rounding(slopes: Array) -> Array:
        return (noise[:, -1] + ((slopes / norms) ** 2 * noise[:, :-1]).sum(axis=1)) / 2

    for _ in range(count):
        variances = np.where(active, covariance.diagonal(axis1=1, axis2=2), 1).clip(1e-300)
        rises = np.where(active, slopes**2 / variances, np.inf)
        worst = rises.argmin(axis=1)
        pull = covariance[each, worst] / variances[each, worst, None]
        fewer, larger = slopes - pull * slopes[each, worst, None], squares + rises[each, worst]
        if not (drop := larger <= np.where(is_exact, floor, rounding(fewer))).any():
            break
        slopes[drop], squares[drop] = fewer[drop], larger[drop]
        covariance[drop] -= pull[drop, :, None] * covariance[each, worst][drop, None]
        active[each[drop], worst[drop]] = False
    error = np.where(squares <= rounding(slopes) + floor, np.sqrt(squares / y.shape[1]), np.inf)
    return slopes * active / norms, error
