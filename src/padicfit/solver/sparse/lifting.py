"""Solve the core of a peeled system from one factorisation mod p, a digit at a time (Dixon's lifting).

This is quick however many digits there are. It is only a guess: it trusts the first independent rows, and
does not see directions that vanish mod p.
"""

import math
from dataclasses import replace

import numpy as np

from padicfit.arithmetic.arrays import Array, integer_product, magnitude, objects
from padicfit.arithmetic.exact import Exact, ratio
from padicfit.arithmetic.modular import WORD, field_of
from padicfit.arithmetic.valuation import INFINITE, residue_type, residues, valuations
from padicfit.linalg.null_space import negated_inverse, null_space
from padicfit.linalg.rational import reconstructed
from padicfit.solver.sparse.peeling import Peeling


class Lifting:
    """The spare rows of a peeling, with their errors in Z_p, which the columns set aside are to explain."""

    def __init__(self, peeling: Peeling, errors: Array, p: int) -> None:
        self.peeling, self.errors = peeling, errors
        self.p, self.field, self.check = p, field_of(p), peeling.watch.check
        self.digits = np.ascontiguousarray(replace(peeling, modulus=p).core().T, self.field.dtype)
        wanted = residues(errors, p).astype(self.field.dtype)
        self.span = null_space(self.digits, np.arange(len(errors)), self.field, wanted, self.check)
        rest = integer_product(self.digits.T, self.span.vectors()[-1, :-1].tolist())
        self.wrong = int(np.count_nonzero((residues(rest, p) + wanted) % p))  # in the first digit

    def is_promising(self) -> bool:
        """Tell whether far more of the other rows agree in the first digit than chance would have."""
        others = len(self.errors) - self.span.rank
        return self.wrong <= others * 0.8 * (1 - 1 / self.p) - math.sqrt(others) / 2 or not self.wrong

    def steps(self) -> list[Exact] | None:
        """Return steps that fit, in every digit, all the rows that agree in the first; or ``None``."""
        p, span, modulus = self.p, self.span, self.peeling.modulus
        window = modulus or p
        while modulus is None and window * p < WORD:
            window *= p
        pivots = span.pivots
        inverse = negated_inverse(self.digits[np.ix_(pivots, span.chosen)].T, self.field, self.check)
        assert inverse is not None
        change = replace(self.peeling, modulus=window).effect
        steps, errors = np.zeros(len(self.digits), object), residues(self.errors, window)
        rest = errors = errors.astype(residue_type(window))
        while (level := int(valuations(rest[span.chosen], p).min(initial=INFINITE))) != INFINITE:
            self.check(1e5 + 3 * inverse.size)
            digits = integer_product(inverse, (rest[span.chosen] // p**level % p).tolist())
            steps[pivots] = (steps[pivots] - residues(digits, p).astype(object) * p**level) % window
            rest = (errors - change(steps[:, None])[:, 0]) % window
        if modulus is None and np.count_nonzero(rest) <= self.wrong:
            steps = objects(_shortest(steps, window))
            rest = self.errors - self.peeling.effect(steps[:, None])[:, 0]
        fits = np.count_nonzero(rest) <= self.wrong and not np.count_nonzero(rest[span.chosen])
        return steps.tolist() if fits else None


def _shortest(values: Array, modulus: int) -> list[Exact]:
    """Guess the numbers behind residues: integers if all are small, else the shortest fractions."""
    signed = np.where(2 * values > modulus, values - modulus, values)
    found = None if 256 * magnitude(signed) < modulus else reconstructed(values.tolist(), modulus)
    return signed.tolist() if found is None else [ratio(top, found[1]) for top in found[0]]
