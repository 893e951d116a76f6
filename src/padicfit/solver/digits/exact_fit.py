"""Exact linear algebra over Q: dependent columns, and the model that fits all the rows of a leaf."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from gmpy2 import mpq

from padicfit.arithmetic.arrays import Array, integer_product
from padicfit.arithmetic.modular import field_of
from padicfit.arithmetic.primes import prime_above
from padicfit.arithmetic.valuation import residues, scalar_valuation
from padicfit.linalg.null_space import null_space
from padicfit.solver.digits.lattice import lifted, lifted_columns, origin
from padicfit.solver.digits.node import Node, child_node, refilled
from padicfit.solver.digits.system import System
from padicfit.solver.enumeration import back_substituted, echelon_form

SAMPLE = 64  # rows tried before all the others
FLINT_FROM = 7  # unknowns; smaller systems are not worth its import


def integer_null_vectors(square: Array, others: Array) -> list[list[int]]:
    """For each other column c, return integers ``[*x, s]`` with ``square @ x + s * c = 0`` and s not 0."""
    size = len(square)
    if size >= FLINT_FROM:
        from flint import fmpz_mat

        quotient: Any = fmpz_mat(square.tolist()).solve(fmpz_mat(others.tolist()))
        solved, denominator = quotient.numer_denom()
        return [[*map(int, column), -int(denominator)] for column in solved.transpose().tolist()]
    vectors = []
    for other in others.T.tolist():
        rows = [[*map(mpq, row), mpq(value)] for row, value in zip(square.tolist(), other, strict=True)]
        solution = back_substituted(echelon_form(rows, size), size, mpq(0))
        denominator = math.lcm(*(int(x.denominator) for x in solution))
        vectors.append([*(int(x * denominator) for x in solution), -denominator])
    return vectors


def dependencies(design: Array) -> tuple[Array, Array]:
    """Return independent columns of an integer matrix that span it over Q, and its null vectors.

    With independent rows the vectors are left out, since they would be long and nothing needs them.
    """
    rows, width = design.shape
    prime = 2**61
    while True:
        prime = prime_above(prime)
        for part in (design[: SAMPLE + width], design):
            digits = np.require(residues(part.T, prime), np.int64, ["C", "W"])
            span = null_space(digits, np.arange(len(part)), field_of(prime))
            if span.rank in (width, rows):
                return np.sort(span.pivots), np.zeros((0, width), object)
        chosen, free = design[span.chosen], span.free[:-1]
        vectors = np.zeros((len(free), width), object)
        for vector, column, found in zip(
            vectors, free, integer_null_vectors(chosen[:, span.pivots], chosen[:, free]), strict=True
        ):
            vector[[*span.pivots, column]] = np.array(found, object)
        if not any(integer_product(design, vector.tolist()).any() for vector in vectors):
            return np.sort(span.pivots), vectors


def without_dependent_columns(system: System, integral: bool) -> tuple[System, int]:
    """Drop the columns that the others make redundant, over Q_p or over Z_p. Also return the rank."""
    kept, vectors = dependencies(system.design)
    rank = len(kept)
    if integral:
        remaining, redundant = list(vectors), []
        while remaining:
            vector = remaining.pop()
            column = min(range(system.width), key=lambda j: scalar_valuation(vector[j], system.p))
            redundant.append(column)
            remaining = [_primitive(other * vector[column] - vector * other[column]) for other in remaining]
        kept = np.delete(np.arange(system.width), redundant)
    if len(kept) < system.width:
        system = replace(system, design=np.asfortranarray(system.design[:, kept]), columns=kept)
    return system, rank


def fits_exactly(system: System, node: Node) -> bool:
    """Tell whether the model through the node's independent rows fits all the others too."""
    vector, rows = _model_through_span(system, node), node.system_rows
    sample = rows[:: len(rows) // SAMPLE + 1]
    if system.residuals(vector, sample).any():
        return False
    return len(sample) == len(rows) or not system.residuals(vector, rows).any()


def _model_through_span(system: System, node: Node) -> list[int]:
    """Return a model of the node that passes through its independent rows."""
    span, width = node.span, system.width
    rows = node.basis.rows[node.rows[span.chosen]]
    table = np.column_stack([system.design[rows].astype(object), -system.target[rows].astype(object)])
    if span.rank == width or not node.steps:
        return _solution(table, span.pivots)
    columns = lifted_columns(width, node.steps, system.p)
    table = np.column_stack([system.residuals(vector.tolist(), rows).astype(object) for vector in columns])
    return lifted(np.array([_solution(table, span.pivots)], object), node.steps, system.p)[0].tolist()


def at_full_precision(system: System, node: Node) -> Node:
    """Follow a leaf of a problem with a precision down to its last digit."""
    while node.level != system.precision:
        node = refilled(system, node)
        node = child_node(system, node, np.ones(len(node.rows), bool))
    return node


def leaf_model(system: System, node: Node) -> list[int]:
    """Return a model that fits all the rows of a leaf."""
    if system.precision is not None:
        return origin(system.width, at_full_precision(system, node).steps, system.p)
    return _model_through_span(system, node)


def _solution(table: Array, pivots: Array) -> list[int]:
    vector = np.zeros(table.shape[1], object)
    vector[[*pivots, -1]] = np.array(integer_null_vectors(table[:, pivots], table[:, -1:])[0], object)
    return vector.tolist()


def _primitive(vector: Array) -> Array:
    return vector // np.gcd.reduce(vector)
