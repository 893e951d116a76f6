"""Bound what the rows that agree on a node's digit must still lose on later ones.

Rows whose columns are equal mod p**j get the same prediction mod p**j, so among them only one *set* with
equal residuals can be right. This suits designs with few distinct rows, such as a Mahler series.
"""

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.valuation import residues
from padicfit.solver.digits.decoders.code import subclasses
from padicfit.solver.digits.node import Node
from padicfit.solver.digits.system import System

DEPTH = 6  # digits


def set_savings(system: System, node: Node, weights: Array, classes: Array, depth: int = 1) -> Array:
    """Return, at one row of each set in these classes, the most that it saves to get its digit right."""
    sets = subclasses(classes, residues(node.residual, system.p**depth))
    totals, lost, most_saved = np.zeros((3, len(weights)), np.int64)
    np.add.at(totals, sets, weights)
    if depth < min(DEPTH, node.digits_left) and np.count_nonzero(totals) < 0.9 * len(sets):
        finer = subclasses(sets, node.basis.classes(depth + 1)[node.rows])
        np.maximum.at(most_saved, finer, set_savings(system, node, weights, finer, depth + 1))
        np.add.at(lost, sets, weights - most_saved)
        # What a set loses a digit later costs less by the base, which is rounded up.
        totals -= lost * int(2**20 / system.base) >> 20
    return totals
