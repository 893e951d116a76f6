"""A node's rows as a code, with weights that kernels can add and that foresee later digits."""

from typing import Any, NamedTuple

import numpy as np
from gmpy2 import mpq

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.valuation import residues
from padicfit.solver.digits.decoders.code import Code, row_classes
from padicfit.solver.digits.incumbent import Incumbent
from padicfit.solver.digits.node import Node
from padicfit.solver.digits.system import WORD_WEIGHT, System

FINENESS = 64  # parts of a unit of weight
DEPTH = 6  # digits
FROM_ROWS = 64


class Posed(NamedTuple):
    """A candidate of wrong weight w in the code loses at least ``node.cost(system, w * worth)``."""

    code: Code
    allowed: int
    worth: Any


def posed(system: System, node: Node, best: Incumbent, look_ahead: bool = False) -> Posed:
    """Return the decoding problem of a node. Weights are rounded down, which only admits more candidates."""
    basis, span, worth, foreseen = node.basis, node.span, mpq(1), 0
    classes = basis.classes()[node.rows]
    weights = np.ones(len(node.rows), np.int64) if basis.weights is None else basis.weights[node.rows]
    allowed = best.budget(system, node) - 1
    if system.total_weight >= WORD_WEIGHT:
        weights = np.minimum(weights.astype(object), allowed + 1)
        shift = (weights.sum() // WORD_WEIGHT).bit_length()
        weights, allowed, worth = (weights >> shift).astype(np.int64), allowed >> shift, mpq(2**shift)
    elif look_ahead and len(classes) >= max(FROM_ROWS, 2 * int(np.count_nonzero(np.bincount(classes)))):
        fineness = FINENESS if system.total_weight * FINENESS < 2**30 else 1
        later = _later_costs(system, node, weights * fineness)
        weights, foreseen = weights * fineness - later, int(later.sum())
        allowed, worth = best.budget(system, node, unit=fineness) - 1, mpq(1, fineness)
    digits = basis.digits if span.rank == system.width else basis.digits[span.pivots]
    code = Code(digits, node.rows, classes, node.residual_digits, weights, basis.field, foreseen)
    return Posed(code, min(allowed, code.fixed + code.total), worth)


def _later_costs(system: System, node: Node, weights: Array) -> Array:
    """Bound from below what rows that agree on this digit still lose on later ones.

    Rows whose columns are equal mod p**j get the same prediction mod p**j, so of those with different
    residuals at most one set is right. Each set's bound is booked to one of its rows.
    """
    basis, p = node.basis, system.p
    layers: list[tuple[Array, Array]] = []
    agreeing = np.zeros(len(node.rows), np.int64)
    for depth in range(1, min(DEPTH, node.digits_left) + 1):
        alike = row_classes(np.stack([agreeing, basis.classes(depth)[node.rows]]))
        agreeing = row_classes(np.stack([alike, residues(node.residual, p**depth)]))
        layers.append((alike, agreeing))
        if np.count_nonzero(np.bincount(alike)) > 0.9 * len(alike):
            break
    rows = np.arange(len(weights))
    later = np.zeros(len(weights), np.int64)
    for (_, parents), (alike, agreeing) in zip(layers[-2::-1], layers[:0:-1], strict=True):
        saved = _sums(agreeing, weights - later)  # by getting a set's digit right
        most_saved = np.zeros(len(weights), np.int64)
        np.maximum.at(most_saved, alike, saved[agreeing])
        lost = _sums(parents, weights - np.where(alike == rows, most_saved, 0))
        later = (lost.astype(object) * int(system.base.denominator) // int(system.base.numerator)).astype(
            np.int64
        )
    return later


def _sums(groups: Array, values: Array) -> Array:
    totals = np.zeros(len(groups), np.int64)
    np.add.at(totals, groups, values)
    return totals
