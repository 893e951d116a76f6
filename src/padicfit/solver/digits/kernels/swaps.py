"""Information-set decoding by pivot swaps, with one wrong row allowed in the set (Lee and Brickell)."""

from typing import Any

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.modular import (
    ALWAYS,
    NEVER,
    Modulus,
    add_multiple,
    clear,
    inverse,
    multiply_mod,
    vote,
)
from padicfit.compiled import lean_kernel


@lean_kernel
def swap_pivots(
    tableau: Array,
    weights: Array,
    draws: Array,
    pivots: Array,
    best: Array,
    paper: Any,
    modulus: Modulus,
    inverses: Array,
) -> None:
    """Walk through sets of k independent rows, and leave in ``best`` the set that most rows agree with.

    The tableau needs full rank. Each draw swaps one row into the set; then the rows vote along a few of
    the lines on which all of the set but one row stays right.
    """
    k, rows = len(tableau) - 1, len(weights)
    record, line = -1, 0
    for step in range(k + len(draws)):
        column, row = (step, 0) if step < k else (draws[step - k] % k, draws[step - k] // k % rows)
        while not tableau[column, row]:
            row = row + 1 if row + 1 < rows else 0
        pivots[column] = row
        scale = modulus[0] - inverse(tableau[column, row], modulus, inverses)
        for j in range(k + 1):
            if j != column:
                add_multiple(
                    tableau[j], tableau[column], multiply_mod(tableau[j, row], scale, modulus), modulus
                )
        for _ in range(0 if step < k - 1 else k if step == k - 1 else max(2, k // 4)):
            line = (line + 1) % k
            if line == column and step >= k:
                line = (line + 1) % k
            most = vote(tableau[line], tableau[k], weights, paper, modulus, inverses)
            boxes, tally, _scratch = paper
            if most + tally[ALWAYS] > record:
                record = most + tally[ALWAYS]
                for j in range(k):
                    best[j] = pivots[j]
                for i in range(rows):
                    if boxes[i] > NEVER and tally[boxes[i]] == most:
                        best[line] = i
            clear(paper, rows)
