"""From proposed terms to a formula: its target, its simplest coefficients, and how much rounding it needs."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from operator import and_
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import Exact, exact
from padicfit.auditing.formulas import ONE, Estimate, Formula, Polynomial, Term, evaluate, slope
from padicfit.auditing.proposals import Proposal
from padicfit.auditing.sheet import Sheet, mode
from padicfit.base.chance import number_cost

MISFIT_COST = 8  # The nats that a row costs if the formula does not fit it.
MOST_CONSTANTS = 8
MOST_TARGETS = 3
_DIFFERENCE = re.compile("(?i)(?<![a-z])(net|diff|balance|profit|margin|change|gain|remain|clos|variance)")


class Relation(NamedTuple):
    """Terms of which a combination is about 0 in many rows."""

    coefficients: dict[Term, float]
    sheet: Sheet  # Their columns, in the rows that have them all.
    rows: Array  # The positions in the sample of the rows that fit.
    design: Array  # The terms in those rows, each row divided by the rounding that it may have.


def refitted(proposal: Proposal, sheet: Sheet) -> Relation | None:
    """Fit the proposed terms to all the rows that they suit, unless those are few or do not stand out."""
    common = reduce(and_, map(Counter, proposal.terms))
    factors = [list((Counter(term) - common).elements()) for term in proposal.terms]
    names = [name for name in sheet.numbers if any(name in term for term in factors)]
    if len(names) < 2:
        return None
    terms = list(dict.fromkeys(tuple(sorted(term, key=names.index)) for term in factors))
    rows = np.flatnonzero(sheet.filled(names))
    sheet = sheet.only(names).take(rows)
    width = np.ones(len(rows))
    design = np.array([evaluate({term: 1}, sheet.floats(names)) * width for term in terms]).T
    kept = np.isin(rows, proposal.rows)
    for _ in range(8):
        weighted = design[kept] / width[kept, None]
        norms = np.linalg.norm(weighted[:, 1:], axis=0) + 1e-300
        vector = np.r_[1, -np.linalg.lstsq(weighted[:, 1:] / norms, weighted[:, 0])[0] / norms]
        coefficients = dict(zip(terms, vector, strict=True))
        width = sum(_widths(coefficients, sheet).values()) + 1e-12 * abs(design[:, 0]).mean() + 1e-300
        misses = abs(design @ vector) / width
        limit = np.clip(8 * np.median(misses[kept]), 1e-6, 2) if kept.any() else 0
        kept = misses <= limit
        if abs(kept.sum() - len(weighted)) <= 0.02 * len(weighted):
            break
    near = (misses > min(limit, 1.2)) & (misses < 3 * limit)
    if kept.sum() <= max(len(terms), 0.02 * len(rows)) or near.sum() > 0.25 * kept.sum():
        return None
    return Relation(coefficients, sheet, rows[kept], design[kept] / width[kept, None])


def best_formula(relation: Relation, target: str | None) -> Formula | None:
    """Choose the target, the coefficients and the rounding that describe the rows most briefly."""
    terms, sheet, _, design = relation
    names = [n for n in sheet.numbers if target in (None, n) and all(term.count(n) < 2 for term in terms)]
    # A column that is printed from floats was most likely computed from the others.
    names = [name for name in names if sheet.numbers[name].precision.figures] or names
    names.sort(key=lambda name: _oddness(name, terms, sheet))
    lengths = {}
    for place, name in enumerate(names[:MOST_TARGETS]):
        lead = next(j for j, term in enumerate(terms) if name in term)
        for vector in dict.fromkeys(_simplest_vectors(design, lead)):
            formula = _solved_for(name, dict(zip(terms, vector, strict=True)), sheet)
            if formula.numerator:
                length, formula = _with_rounding(formula, sheet.only(formula.columns))
                lengths[formula] = round(length + sum(map(number_cost, vector)) / 2 + 2 * place)
    return min(lengths, key=lengths.__getitem__, default=None)


def completed(formula: Formula, sheet: Sheet, target: str | None) -> Formula:
    """Add terms that are 0 in most rows, and so escape the draws, for as long as they mend rows."""
    check = formula.check(sheet)
    broken = np.flatnonzero(check.broken)[:2000]
    for name, x in sheet.floats(sheet.numbers).items():
        rows = broken[abs(x[broken]) > 0]
        if len(rows) < 2 or name == formula.target or (name,) in formula.numerator:
            continue
        factor = mode((check.residual[rows] / x[rows]).round(6))
        mended = np.sum(abs(check.residual[rows] - factor * x[rows]) <= check.allowed[rows] + 1e-9)
        enough = max(len(rows) * check.share / 2, 1 if abs(factor) == 1 else 4)
        if factor and mended > enough and mended > 4 * np.sum(abs(x[check.fitted]) > 0):
            formula = replace(formula, numerator=formula.numerator | {(name,): Fraction(f"{factor:.6f}")})
            if not (target or formula.rounded) and formula.is_linear:  # Another column may now be the sum.
                oddness = {column: _oddness(column, formula.relation, sheet) for column in formula.columns}
                formula = _solved_for(min(oddness, key=oddness.__getitem__), formula.relation, sheet)
            return completed(formula, sheet, target)
    return formula


def with_constants(formula: Formula, sheet: Sheet) -> Formula | None:
    """Return the formula with a few constants in place of its one, if nearly all the rows then fit."""
    if formula.denominator != ONE or sheet.has_flag(formula.columns):  # Constants can stand in for a flag.
        return None
    formula = replace(formula, numerator={term: c for term, c in formula.numerator.items() if term})
    check = formula.check(sheet)
    unit = sheet.numbers[formula.target].precision.unit
    counts = Counter(np.rint(check.residual[check.checked] / float(unit)).tolist())
    rows = counts.total()
    chosen = {step: n for step, n in counts.most_common(MOST_CONSTANTS) if n >= max(4, 0.008 * rows)}
    if sum(n >= 0.08 * rows for n in chosen.values()) < 2 or sum(chosen.values()) < 0.9 * rows:
        return None
    if min(np.diff(sorted(chosen))) <= 2 + 4 * np.median(check.allowed) / float(unit):
        return None  # Constants that are so close only show a loose fit.
    return replace(formula, constants=tuple(int(step) * unit for step in sorted(chosen)))


def simplest_near(value: float, error: float) -> Exact:
    """Return the number within an error of a value that is cheapest to state.

    >>> simplest_near(0.08251, 2e-5), simplest_near(0.55555, 1e-4), simplest_near(1203, 5)
    (Fraction(33, 400), Fraction(5, 9), 1200)
    """
    if not error < abs(value) < math.inf:
        return 0
    if abs(value - round(value)) <= error < 5:
        return round(value)
    decimals = (f"{value:.{figures}e}" for figures in range(18))
    options = [Fraction(next(text for text in decimals if abs(float(text) - value) <= error))]
    if number_cost(options[0]) > 4:
        fractions = (Fraction(value).limit_denominator(most) for most in (12, 400, 10**5))
        options += [fraction for fraction in fractions if abs(fraction - value) <= error]
    return exact(min(options, key=number_cost))


def _simplest_vectors(design: Array, lead: int) -> Iterator[tuple[Exact, ...]]:
    """Fit the lead column by the others, and simplify the coefficients: within their errors, and more boldly.

    One slope after another is fixed at its simplest value, and the others adjust. Rounded inputs bias least
    squares by more than its standard errors, which the bold versions allow for.
    """
    others = np.delete(design, lead, axis=1)
    norms = np.linalg.norm(others, axis=0) + 1e-300
    triangle = np.asarray(np.linalg.qr(np.c_[others / norms, design[:, lead]], mode="r"))
    if abs(triangle.diagonal()[:-1]).min() < 1e-9:
        return
    inverse = np.linalg.inv(triangle[:-1, :-1]) / norms[:, None]
    miss = abs(triangle[-1, -1]) + 1e-13 * np.linalg.norm(design[:, lead])
    for error in (4 * miss / math.sqrt(len(design) - len(norms)), 2.5 * miss, 25 * miss):
        slopes = -inverse @ triangle[:-1, -1]
        covariance = inverse @ inverse.T * error**2
        floor = 1e-12 * covariance.diagonal() + 1e-300  # The updates are no more accurate than this.
        fixed = list(map(simplest_near, slopes, np.sqrt(covariance.diagonal())))
        for j in np.argsort(list(map(number_cost, fixed)), kind="stable"):
            variance = max(covariance[j, j], floor[j])
            fixed[j] = simplest_near(slopes[j], math.sqrt(variance) + 1e-14 * abs(slopes[j]))
            slopes -= covariance[j] / variance * (slopes[j] - float(fixed[j]))
            covariance -= np.outer(covariance[j] / variance, covariance[j])
        yield (*fixed[:lead], 1, *fixed[lead:])


def _solved_for(target: str, relation: Polynomial, sheet: Sheet) -> Formula:
    """Write a relation as a formula, with its terms in the order of the table's columns."""
    position = list(sheet.numbers).index
    terms = sorted((term for term, c in relation.items() if c), key=lambda term: list(map(position, term)))
    lead = next(relation[term] for term in terms if target in term)
    scaled = {term: exact(Fraction(relation[term], lead)) for term in terms}
    numerator = {term: -c for term, c in scaled.items() if target not in term}
    denominator = {tuple(n for n in term if n != target): c for term, c in scaled.items() if target in term}
    return Formula(target, numerator, denominator)


def _widths(relation: Estimate, sheet: Sheet) -> dict[str, Array]:
    """Return how far the rounding of each column may move a relation."""
    values = sheet.floats(sheet.numbers)
    return {name: abs(slope(relation, name, values)) * x.margins for name, x in sheet.numbers.items()}


def _with_rounding(formula: Formula, sheet: Sheet) -> tuple[float, Formula]:
    """Choose the rounded columns that describe the rows most briefly. Return the length and the formula."""
    values = sheet.floats(formula.columns)
    terms = [evaluate({term: float(c)}, values) for term, c in formula.relation.items()]
    misses = np.abs(sum(terms)) - 4e-15 * sum(map(np.abs, terms))
    widths = _widths(formula.relation, sheet)
    finest = np.min([np.where(width > 0, width, np.inf) for width in widths.values()], axis=0)
    printed = [name for name, x in sheet.numbers.items() if x.precision.figures]
    # Whole numbers are mostly exact, so their rounding may add no more than the target's own.
    most = 1.01 * widths[formula.target].mean()
    fine = [name for name, x in sheet.numbers.items() if x.precision.unit < 1 or widths[name].mean() <= most]
    options = []
    for rounded in [{formula.target, *printed} if printed else [], [formula.target], fine]:
        allowed = sum((widths[name] for name in sorted(rounded)), np.zeros(sheet.rows))
        fitted = misses <= allowed
        vagueness = np.log(np.maximum(allowed / finest, 1))[fitted].sum()
        length = vagueness + MISFIT_COST * (~fitted).sum() + 2 * bool(rounded)
        options.append((length, rounded, fitted, misses < 4 * allowed))
    length, rounded, fitted, is_near = min(options, key=lambda option: option[0])
    if (options[-1][2] & ~fitted & is_near).sum() > max(0.6 * (~fitted).sum(), 0.01 * sheet.rows):
        rounded = fine  # Near misses that more rounding explains are seldom wrong cells.
    return length, replace(formula, rounded={name: sheet.numbers[name].precision for name in sorted(rounded)})


def _oddness(name: str, relation: Estimate, sheet: Sheet) -> tuple[bool, int, int]:
    """Rank a column as the one that people would solve for. Lower is likelier."""
    lead = next(float(c) for term, c in relation.items() if name in term) or 1e-300
    others = np.array([-c / lead for term, c in relation.items() if name not in term])
    floats = sheet.numbers[name].floats
    columns = [n for n in sheet.numbers if any(n in term for term in relation)]
    after = columns[::-1].index(name)
    is_mean = len(others) > 1 and abs(others * len(others) - 1).max() < 0.01
    is_whole = abs(others - np.rint(others)).max() < 0.01 < abs(others).min()
    is_difference = not after and bool(_DIFFERENCE.search(name) or np.nanmin(floats) < 0)
    is_sum = others.min() > 0
    kinds = [is_mean, is_whole and is_difference, is_whole and is_sum, is_whole, is_sum, True]
    is_unlikely = (floats == 0).mean() > 0.8 or any(len(term) > 1 for term in relation if name in term)
    return is_unlikely, kinds.index(True) if len(columns) > 2 else 0, after
