"""Exact models: the columns that they need, and the one that fits all the rows of a leaf."""

from dataclasses import replace

import numpy as np

from padicfit.arithmetic.valuation import scalar_valuation
from padicfit.linalg.echelon import Check, bareiss_step, unchecked
from padicfit.linalg.rational import SAMPLE, dependencies, solve_exact, span_modulo
from padicfit.solver.digits.node import Node, child_node, lifted, refilled
from padicfit.solver.digits.system import System

FEW_DIGITS = 64  # Up to this many, following a leaf's digits is quicker than solving its rows over Q.


def without_dependent_columns(system: System, check: Check = unchecked) -> tuple[System, int]:
    """Drop the columns that the others make redundant, over Q_p or over Z_p. Also return the rank."""
    kept, vectors = dependencies(system.design, check)
    rank = len(kept)
    if system.is_integral:
        redundant, previous = [], 1
        for k, vector in enumerate(vectors, 1):
            j = min(range(system.width), key=lambda j: scalar_valuation(vector[j], system.p))
            redundant.append(j)
            bareiss_step(vectors[k:], vectors[k:, j], vector, vector[j], previous, check)
            previous = vector[j]
        kept = np.delete(np.arange(system.width), redundant)
    if len(kept) < system.width:
        system = replace(system, design=np.asfortranarray(system.design[:, kept]), columns=kept)
    return system, rank


def is_leaf(system: System, node: Node, solves: bool, check: Check = unchecked) -> bool:
    """Tell whether all of a node's rows can be fitted. Unless it ``solves`` them, it may overlook that."""
    if node.level == system.precision or len(node.rows) == node.span.rank:
        return True
    if not solves or system.precision is not None:
        return False
    rows = node.system_rows
    sample = rows[:: len(rows) // (SAMPLE + 2 * system.width) + 1]
    if system.width >= 7:  # Solving may be slow, and one prime usually shows that no model fits.
        table = np.column_stack([system.design[sample], system.target[sample]])
        if span_modulo(table, check=check).rank > system.width:
            return False
    vector = _model_through_span(system, node, check)
    if system.residuals(vector, sample).any():
        return False
    return len(sample) == len(rows) or not system.residuals(vector, rows).any()


def at_full_precision(system: System, node: Node, check: Check = unchecked) -> Node:
    """Follow a leaf of a problem with a precision down to its last digit."""
    for step in range((system.precision or 0) - node.level):
        if step > FEW_DIGITS:
            check(1e5 + system.width**3)
        node = refilled(system, node)
        node = child_node(system, node, np.ones(len(node.rows), bool))
    return node


def origin(system: System, node: Node) -> list[int]:
    """Return the model whose remaining digits are all 0."""
    return lifted(node.steps, np.eye(1, system.width + 1, system.width, dtype=np.int64), system.p)[0].tolist()


def leaf_model(system: System, node: Node, check: Check = unchecked) -> list[int]:
    """Return a model that fits all the rows of a leaf. Only a long solve is ever checked."""
    if system.precision is not None and system.precision - node.level <= FEW_DIGITS:
        return origin(system, at_full_precision(system, node))
    return _model_through_span(system, refilled(system, node), check)


def _model_through_span(system: System, node: Node, check: Check) -> list[int]:
    """Return a model of the node that passes through its independent rows, and moves no hidden direction."""
    span, width = node.eliminated(check), system.width
    rows = node.basis.rows[node.rows[span.chosen]]
    steps = node.steps if span.rank < width else ()  # At full rank the rows have one solution in any basis.
    table = np.column_stack([system.design[rows].astype(object), -system.target[rows].astype(object)])
    for step in steps:
        table[:, step.free] += table[:, step.pivots] @ step.factors.T.astype(object)
        table[:, step.pivots] *= system.p**step.power
    numerators, denominator = solve_exact(table[:, span.pivots], -table[:, -1:], check)
    vector = np.zeros((1, width + 1), object)
    vector[0, span.pivots], vector[0, -1] = numerators[:, 0], denominator
    return lifted(steps, vector, system.p)[0].tolist()
