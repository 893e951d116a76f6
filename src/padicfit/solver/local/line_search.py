"""Exact minimisation of a summed loss along a line.

A step t turns residual r into ``r - t s``, which costs ``|s| |t - r/s|``. So the best step is a weighted
medoid of the roots r/s. Coordinates that share no row are searched together, in one pass over one trie.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from padicfit.arithmetic import arrays, valuation
from padicfit.arithmetic.arrays import Array, Matrix, all_whole, elementwise, narrowed, objects
from padicfit.arithmetic.exact import Exact
from padicfit.arithmetic.valuation import inverses, multiply_residues, residue_type, residues, valuations
from padicfit.solver.problem import Problem
from padicfit.solver.runtime.watch import Watch
from padicfit.trees.forest import row_keys
from padicfit.trees.medoid import medoids, whole_costs, whole_weights
from padicfit.trees.trie import APART, build_trie, reduced, sorted_points

MAX_SWEEPS = 50  # Without a precision, ever deeper digits may go on improving for ever.
TURN_WORK = 7e5  # of a batch of searches, beyond that of its entries


class Roots(NamedTuple):
    """The entries of a line whose cost depends on the step. Each costs ``base**-(level + v(t - value))``."""

    entries: Array
    values: Array
    levels: Array  # The valuations of the slopes.


def image(problem: Problem, vector: Sequence[Exact]) -> Array:
    """Return ``design @ vector``, as residues where there is a precision."""
    if (modulus := problem.modulus) is None:
        return narrowed(arrays.exact_product(problem.design, vector))
    values = residues(arrays.integer_product(problem.design, [int(c) for c in vector]), modulus)
    return values.astype(residue_type(modulus), copy=False)


def residuals_of(problem: Problem, coef: Sequence[Exact]) -> Array:
    """Return ``target - design @ coef``, in an array that can take any later residual too."""
    errors = valuation.difference(problem.target, image(problem, coef))
    if (modulus := problem.modulus) is None:
        return errors.astype(object) if all_whole(errors) else elementwise(mpq, errors)
    return residues(errors, modulus).astype(residue_type(modulus))


def stepped(residuals: Array, slopes: Array, steps: Array | int, modulus: int | None) -> Array:
    """Return the residuals after steps along a line."""
    if modulus is None:
        return residuals - slopes.astype(object) * steps
    return (residuals - multiply_residues(slopes, steps, modulus)) % modulus


def line_roots(problem: Problem, residuals: Array, slopes: Array) -> Roots:
    """Find the step that fits each entry. Over Z_p, one that no integral step fits keeps its cost."""
    p, modulus = problem.p, problem.modulus
    levels = valuations(slopes, p)
    moves = slopes != 0
    if problem.is_integral:
        moves &= valuations(residuals, p) >= levels
    entries = np.flatnonzero(moves)
    tops, bottoms, levels = residuals[entries], slopes[entries], levels[entries]
    if modulus is None:
        whole = bottoms.dtype != object and arrays.magnitude(bottoms) == 1 and all_whole(tops)
        return Roots(entries, tops * bottoms if whole else tops / elementwise(mpq, bottoms), levels)
    powers: Array = p ** levels.astype(residue_type(modulus))
    values = multiply_residues(tops // powers, inverses(bottoms // powers, modulus), modulus)
    return Roots(entries, values, levels)


def best_steps(problem: Problem, rows: Array, residuals: Array, slopes: Array, lines: Array) -> Array:
    """Return the best step along each of the lines 0, 1, ..., given by entries. Ties go to 0.

    The ``"max"`` loss is served on one line alone, where the heaviest entry is fitted.
    """
    roots = line_roots(problem, residuals, slopes)
    distinct, position = np.unique(roots.levels, return_inverse=True)
    prices = narrowed(objects(whole_costs(distinct.tolist(), problem.cost_base)[0]))
    weights = arrays.multiply_integers(prices[position], problem.row_weights[rows[roots.entries]])
    stay = np.zeros(lines.max() + 1, np.int64)  # A weightless point at 0 on each line.
    weights = whole_weights(np.append(weights, stay), len(weights) + len(stay))[0]
    # The trie tells equal numbers by their text, so they must have one type.
    values = np.append(roots.values, stay if all_whole(roots.values) else elementwise(mpq, stay))
    if problem.loss == "max":
        return values[[weights.argmax()]]
    # Each line has a trie of its own. With a precision, a root is known only to so many digits.
    lines = np.append(lines[roots.entries], np.arange(len(stay)))
    digits = problem.precision - np.append(roots.levels, stay) if problem.precision else np.zeros_like(lines)
    points = sorted_points(reduced(values, problem.p, digits) if problem.precision else values, problem.p)
    keys = row_keys([lines, points.position, digits])
    _, firsts, leaves = np.unique(keys, return_index=True, return_inverse=True)
    line, point, digits = lines[firsts], points.position[firsts], digits[firsts]
    gaps = np.where(line[1:] == line[:-1], points.shared.between(point[:-1], point[1:]), APART)
    if problem.precision:
        gaps = np.minimum(gaps, np.minimum(digits[1:], digits[:-1]))
    trie = build_trie(gaps, digits if problem.precision else None)
    totals = np.zeros(len(firsts), weights.dtype)
    np.add.at(totals, leaves, weights)
    is_move = np.ones(len(firsts), np.int64)
    is_move[leaves[-len(stay) :]] = 0
    return points.values[point[medoids(trie, totals, problem.cost_base, is_move).point[trie.roots]]]


class CoordinateSearch:
    """Coordinate searches on one sparse problem, from any number of starting points."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        columns = problem.design.tocsc()
        self.batches = [(batch, columns[:, batch].tocoo()) for batch in _disjoint_batches(columns)]

    def polish(self, coef: Sequence[Exact], watch: Watch) -> tuple[Exact, ...]:
        """Move one coefficient at a time to its best value, until none can improve or the watch expires.

        A ``"max"`` loss is no medoid, and is left alone.
        """
        problem = self.problem
        if problem.loss == "max":
            return tuple(coef)
        values, residuals = objects(coef), residuals_of(problem, coef)
        changed = np.zeros(len(residuals), np.int64)  # The last turn on which each residual changed.
        for turn in range(MAX_SWEEPS * len(self.batches)):
            if watch.expired() or turn - changed.max() > len(self.batches):
                break
            batch, entries = self.batches[turn % len(self.batches)]
            rows, slopes, lines = entries.row, entries.data, entries.col
            # A search can gain only with a wrong row, and only if a row has changed since the last one.
            wrong, fresh = residuals[rows] != 0, changed[rows] > turn - len(self.batches)
            open_lines = np.intersect1d(lines[wrong], lines[fresh])
            watch.spend(TURN_WORK / 4 + 50 * len(rows))
            if not len(open_lines):
                continue
            kept = np.isin(lines, open_lines)
            rows, slopes, lines = rows[kept], slopes[kept], np.searchsorted(open_lines, lines[kept])
            watch.spend(TURN_WORK + len(rows) * (5000 if residuals.dtype == object else 400))
            steps = best_steps(problem, rows, residuals[rows], slopes, lines)
            values[batch[open_lines]] += steps.astype(object)
            residuals[rows] = stepped(residuals[rows], slopes, steps[lines], problem.modulus)
            changed[rows[steps[lines] != 0]] = turn
        return problem.coefficients(values)


def _disjoint_batches(columns: Matrix) -> list[Array]:
    """Split the columns into sets within which no two share a row, greedily and the rarest first."""
    height, width = columns.shape
    used = np.zeros(height, object)  # The batches that meet each row, as bits.
    batch_of = np.zeros(width, np.int64)
    for column in np.argsort(np.diff(columns.indptr), kind="stable"):
        rows = columns.indices[columns.indptr[column] : columns.indptr[column + 1]]
        taken = int(np.bitwise_or.reduce(used[rows], initial=0))
        bit = ~taken & (taken + 1)
        used[rows] |= objects([bit])
        batch_of[column] = bit.bit_length() - 1
    return np.split(np.argsort(batch_of, kind="stable"), np.cumsum(np.bincount(batch_of))[:-1])
