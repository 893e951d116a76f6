"""Solve the dense core that peeling leaves: the spare rows, in the columns that were set aside."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from padicfit.arithmetic.arrays import Array, integer_product, magnitude, objects
from padicfit.arithmetic.exact import Exact, ratio
from padicfit.arithmetic.modular import WORD, field_of
from padicfit.arithmetic.valuation import INFINITE, cost, residue_type, residues, valuations
from padicfit.linalg.null_space import NullSpace, negated_inverse, null_space
from padicfit.linalg.rational import reconstructed
from padicfit.solver.digits.fit import search_digits
from padicfit.solver.problem import Problem, Settings
from padicfit.solver.sparse.classes import components
from padicfit.solver.sparse.peeling import WIDEST_CORE, Peeling

_BUNDLE = 256  # columns of independent components, which are solved together
_NARROW = 100  # columns, up to which the digit search can pick out many wrong rows
_CELLS = 2**21  # beyond those of the rows that a core cannot do without


def split_core(peeling: Peeling, errors: Array, rng: np.random.Generator) -> Iterator[tuple[Peeling, Array]]:
    """Yield each bundle of independent components that has a wrong row, with the errors of enough rows."""
    wrong = errors != 0
    if not wrong.any():
        return
    sources, (of_rows, of_columns) = peeling.sources(), components(peeling.design)
    of_rows, of_columns = of_rows[peeling.spare], of_columns[sources]
    bundles = np.cumsum(np.bincount(of_columns, minlength=of_rows.max() + 1)) // _BUNDLE
    for bundle in np.unique(bundles[of_rows[wrong]]):
        places, columns = np.flatnonzero(bundles[of_rows] == bundle), sources[bundles[of_columns] == bundle]
        most = 2 * len(columns) + _CELLS // max(len(columns), 128)
        if len(places) > most:  # A few wrong rows may be all that decides some column.
            lots = rng.random(len(places)) - (wrong[places] if 4 * wrong[places].sum() < most else 0)
            places = places[np.sort(np.argsort(lots)[:most])]
        yield replace(peeling, spare=peeling.spare[places], aside=columns), errors[places]


def solve_core(
    problem: Problem, peeling: Peeling, errors: Array, settings: Settings
) -> tuple[Sequence[Exact], Fraction]:
    """Find steps whose effect matches the errors, if the core is small or its first digit shows promise.

    Also return a cost that every model leaves in some row. One that the core must leave is such a cost,
    since refitting the pivot rows moves no residual by more than theirs.
    """
    p, width, level = problem.p, len(peeling.aside), int(valuations(errors, problem.p).min())
    if not 0 < width <= WIDEST_CORE:
        return [0] * width, Fraction(0) if width else cost(level, problem.cost_base)
    field, scale = field_of(p), p ** -min(level, 0)
    digits = np.ascontiguousarray(replace(peeling, modulus=p).core().T, field.dtype)
    wanted = residues(errors * scale, p).astype(field.dtype)
    span = null_space(digits, np.arange(len(errors)), field, wanted, peeling.watch.check)
    rest = integer_product(digits.T, span.vectors()[-1, :-1].tolist())
    wrong, others = int(np.count_nonzero((residues(rest, p) + wanted) % p)), len(errors) - span.rank
    least = Fraction(wrong > 0 and (span.rank == width or problem.is_integral))
    # Do far more of the other rows agree in the first digit than chance would have?
    is_promising = not wrong or wrong <= others * 0.8 * (1 - 1 / p) - math.sqrt(others) / 2
    if is_promising and (steps := _lifted(peeling, errors * scale, p, digits, span, wrong)):
        return [Fraction(step, scale) for step in steps], least
    if not (is_promising or width <= _NARROW):
        return [0] * width, least
    core = replace(problem.on_rows(peeling.spare), design=peeling.core(), target=errors)
    watch = peeling.watch.part((1e8 + 20 * core.design.size * width) * (1 if wrong else 10), quiet=True)
    return search_digits(replace(core, loss="sum"), settings, watch).coef, least


def _lifted(
    peeling: Peeling, errors: Array, p: int, digits: Array, span: NullSpace, wrong: int
) -> list[Exact] | None:
    """Fit all but the ``wrong`` rows from one factorisation mod p, a digit at a time (Dixon's lifting).

    This is quick however many digits there are. It is only a guess, and gives ``None`` if that fails: it
    trusts the first independent rows, and does not see directions that vanish mod p.
    """
    window, check = peeling.modulus or p, peeling.watch.check
    while peeling.modulus is None and window * p < WORD:
        window *= p
    inverse = negated_inverse(digits[np.ix_(span.pivots, span.chosen)].T, field_of(p), check)
    assert inverse is not None
    steps, effect = np.zeros(len(digits), object), replace(peeling, modulus=window).effect
    wanted: Array = residues(errors, window).astype(residue_type(window))
    rest = wanted
    while (level := int(valuations(rest[span.chosen], p).min(initial=INFINITE))) != INFINITE:
        check(1e5 + 3 * inverse.size)
        change = integer_product(inverse, (rest[span.chosen] // p**level % p).tolist())
        steps[span.pivots] = (steps[span.pivots] - residues(change, p).astype(object) * p**level) % window
        rest = (wanted - effect(steps[:, None])[:, 0]) % window
    if peeling.modulus is None and np.count_nonzero(rest) <= wrong:
        # The steps are taken to be integers if all are small, and else the shortest fractions.
        steps = np.where(2 * steps > window, steps - window, steps)
        if 256 * magnitude(steps) >= window and (found := reconstructed(steps.tolist(), window)):
            steps = objects([ratio(top, found[1]) for top in found[0]])
        rest = errors - peeling.effect(steps[:, None])[:, 0]
    return None if np.count_nonzero(rest) > wrong or rest[span.chosen].any() else steps.tolist()
