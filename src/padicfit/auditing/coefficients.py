"""From proposed terms to a formula: its target, its simplest coefficients, and how much rounding it needs."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import product
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import Exact, exact
from padicfit.auditing.formulas import ONE, Formula, Polynomial, Term, evaluate
from padicfit.auditing.proposals import Proposal
from padicfit.auditing.sheet import Sheet, mode
from padicfit.base.chance import number_cost

MISFIT_COST = 8  # The nats that a row costs if the formula does not fit it.
MOST_CONSTANTS = 8
MOST_TARGETS = 3
_DIFFERENCE = re.compile("(?i)(?<![a-z])(net|diff|balance|profit|margin|change|gain|remain|clos|variance)")


class Relation(NamedTuple):
    """Terms of which a combination is about 0 in many rows."""

    terms: list[Term]
    vector: Array
    design: Array  # The terms' values, in the rows that have them all.
    slack: dict[str, Array]  # For each column, how far its rounding may move each of those.
    weighted: Array  # The rows that fit, each divided by the rounding that it may have.


def refitted(proposal: Proposal, sheet: Sheet) -> Relation | None:
    """Fit the proposed terms to all the rows that they suit, unless those are few or do not stand out."""
    terms = _cancelled(proposal.terms)
    names = tuple(name for name in sheet.numbers if any(name in term for term in terms))
    if len(names) < 2:
        return None
    terms = [tuple(sorted(term, key=names.index)) for term in terms]
    rows = np.flatnonzero(sheet.filled(names))
    values = {name: sheet.numbers[name].floats[rows] for name in names}
    design = np.array([evaluate({term: 1}, values) + np.zeros(len(rows)) for term in terms]).T
    slack = {}
    for name in names:
        widened = values | {name: abs(values[name]) * (1 + 1e-15) + sheet.numbers[name].margins[rows]}
        slack[name] = np.zeros_like(design)
        for j in [j for j, term in enumerate(terms) if name in term]:
            slack[name][:, j] = abs(evaluate({terms[j]: 1}, widened)) - abs(design[:, j])
    kept, width, total = np.isin(rows, proposal.rows), np.ones(len(rows)), sum(slack.values())
    is_busy = (design != 0).sum(axis=1) >= np.quantile((design != 0).sum(axis=1), 0.95)
    for _ in range(8):
        weighted = design[kept] / width[kept, None]
        norms = np.linalg.norm(weighted, axis=0) + 1e-300
        vector = np.r_[1, -np.linalg.lstsq(weighted[:, 1:] / norms[1:], weighted[:, 0])[0] / norms[1:]]
        width = total @ abs(vector) + 1e-12 * abs(design[:, 0]).mean() + 1e-300
        misses = abs(design @ vector) / width
        # Rows of zeros fit any formula exactly, so they do not show how closely this one fits.
        telling = misses[kept & is_busy]
        limit = np.clip(8 * np.median(telling), 1e-6, 2) if len(telling) else 1e-6
        before, kept = kept.sum(), misses <= limit
        if abs(kept.sum() - before) <= 0.02 * before:
            break
    near = (misses > min(limit, 1.2)) & (misses < 3 * limit)
    if kept.sum() <= max(len(terms), 0.02 * len(rows)) or near.sum() > 0.25 * kept.sum():
        return None
    return Relation(terms, vector, design, slack, design[kept] / width[kept, None])


def best_formula(relation: Relation, sheet: Sheet, target: str | None) -> Formula | None:
    """Choose the target, the coefficients and the rounding that describe the rows most briefly."""
    terms, options, is_settled = relation.terms, [], False
    is_plain_sum = max(map(len, terms)) == 1 and abs(abs(relation.vector) - 1).max() < 0.01
    names = [n for n in relation.slack if target in (None, n) and all(term.count(n) < 2 for term in terms)]
    if not is_plain_sum:  # A column that is printed from floats was most likely computed from the others.
        names = [name for name in names if sheet.numbers[name].precision.figures] or names
    oddness = {name: _oddness(name, dict(zip(terms, relation.vector, strict=True)), sheet) for name in names}
    names.sort(key=oddness.__getitem__)
    # If any one column is the rounded result of the others, it is the one that is written most finely.
    finest = sorted(names, key=lambda name: (relation.slack[name] @ abs(relation.vector)).mean())[:1]
    for place, name in enumerate(dict.fromkeys(names[:MOST_TARGETS] + finest)):
        lead = next(j for j, term in enumerate(terms) if name in term)
        for vector in _simplest_relations(relation.weighted, lead):
            formula = solved_for(name, dict(zip(terms, vector, strict=True)), sheet)
            if formula.numerator:
                length, fitted, rounded = _rounding(name, np.array(vector, float), relation, sheet)
                formula = replace(formula, rounded={name: sheet.numbers[name].precision for name in rounded})
                options.append((round(length + sum(map(number_cost, vector)) / 2 + 2 * place), formula))
                is_settled |= fitted >= 0.95 * len(relation.weighted) and (is_plain_sum or not rounded)
        if is_settled and oddness[name][0] < 4:
            break  # No other target would fit more rows.
    return min(options, key=lambda option: option[0])[1] if options else None


def solved_for(target: str, relation: Polynomial, sheet: Sheet) -> Formula:
    """Write a relation as a formula, with its terms in the order of the table's columns."""
    position = list(sheet.numbers).index
    terms = sorted((term for term, c in relation.items() if c), key=lambda term: list(map(position, term)))
    lead = next(relation[term] for term in terms if target in term)
    scaled = {term: exact(Fraction(relation[term], lead)) for term in terms}
    numerator = {term: -c for term, c in scaled.items() if target not in term}
    denominator = {tuple(n for n in term if n != target): c for term, c in scaled.items() if target in term}
    return Formula(target, numerator, denominator)


def reoriented(formula: Formula, sheet: Sheet) -> Formula:
    """Solve an exact linear formula, whose terms may have changed, for the column that people would."""
    if formula.rounded or formula.constants or not formula.is_linear or len(formula.columns) < 2:
        return formula
    oddness, name = min((_oddness(name, formula.relation, sheet), name) for name in formula.columns)
    return solved_for(name, formula.relation, sheet) if oddness[0] < 4 else formula


def shortened(formula: Formula, known: Sequence[Formula], sheet: Sheet) -> Iterator[Formula]:
    """Yield the forms with fewer factors that come from subtracting a multiple of an exact known formula."""
    own = {tuple(sorted(term)): c for term, c in formula.relation.items()}
    exact_ones = [other for other in known if not (other.rounded or other.constants or formula.constants)]
    for other, factor in product(exact_ones, [(), *zip(formula.columns)]):
        multiple = {tuple(sorted(term + factor)): c for term, c in other.relation.items()}
        for ratio in {Fraction(own[term], c) for term, c in multiple.items() if term in own}:
            changes = {term: own.get(term, 0) - ratio * c for term, c in multiple.items()}
            relation = {term: c for term, c in (own | changes).items() if c}
            is_shorter = sum(len(term) or 1 for term in relation) < sum(len(term) or 1 for term in own)
            if is_shorter and {term.count(formula.target) for term in relation} == {0, 1}:
                shorter = solved_for(formula.target, relation, sheet)
                yield replace(
                    shorter, rounded={n: p for n, p in formula.rounded.items() if n in shorter.columns}
                )


def _rounding(target: str, vector: Array, relation: Relation, sheet: Sheet) -> tuple[float, int, list[str]]:
    """Return the briefest description's length, the rows it fits, and the columns it takes as rounded."""
    widths = {name: slack @ abs(vector) for name, slack in relation.slack.items()}
    widths = {name: width for name, width in widths.items() if width.any() or name == target}
    misses = abs(relation.design @ vector) - 4e-15 * (abs(relation.design) @ abs(vector))
    finest = np.min([np.where(width > 0, width, np.inf) for width in widths.values()], axis=0)
    decimals = [name for name in widths if name == target or sheet.numbers[name].precision.unit < 1]
    # Whole numbers are mostly exact, so their rounding may add no more than the target's own.
    fine = [n for n in widths if n in decimals or widths[n].mean() <= 1.01 * widths[target].mean()]
    printed = [name for name in widths if name == target or sheet.numbers[name].precision.figures]
    tiers, options = [[target], printed, decimals, fine], []
    if not any(sheet.numbers[name].precision.figures for name in widths):
        tiers[:2] = [], [target]
    for rounded in tiers:
        allowed = sum((widths[name] for name in rounded), np.zeros(len(misses)))
        fitted = misses <= allowed
        vagueness, broken = np.log(np.maximum(allowed / finest, 1))[fitted].sum(), (~fitted).sum()
        options.append((vagueness + MISFIT_COST * broken + 2 * bool(rounded), fitted, allowed, rounded))
    length, fitted, allowed, best = min(options, key=lambda option: option[0])
    for _, wider, _, rounded in options:  # Near misses that more rounding explains are seldom wrong cells.
        near = (wider & ~fitted & (misses < 4 * allowed)).sum()
        if best and near > max(0.6 * (~fitted).sum(), 0.01 * len(misses)):
            fitted, best = wider, rounded
    return length, fitted.sum(), best


def completed(formula: Formula, sheet: Sheet) -> Formula:
    """Add terms that are 0 in most rows, and so escape the draws, for as long as they mend rows."""
    (residual, allowed, _), check = formula.misses(sheet), formula.check(sheet, exactly=False)
    broken, best, most = np.flatnonzero(check.broken)[:2000], None, 1
    for name, column in sheet.numbers.items():
        rows = broken[abs(column.floats[broken]) > 0]
        if len(rows) < 2 or name == formula.target or (name,) in formula.numerator:
            continue
        slope = mode((residual[rows] / column.floats[rows]).round(6))
        mended = (abs(residual[rows] - slope * column.floats[rows]) <= allowed[rows] + 1e-9).sum()
        enough = max(most, len(rows) / 2, 1 if abs(slope) == 1 else 4)
        if slope and mended > enough and mended > 4 * (abs(column.floats[check.fitted]) > 0).sum():
            best, most = {(name,): Fraction(f"{slope:.6f}")}, mended
    return completed(replace(formula, numerator=formula.numerator | best), sheet) if best else formula


def with_constants(formula: Formula, sheet: Sheet) -> Formula | None:
    """Return the formula with a few constants in place of its one, if nearly all the rows then fit."""
    has_flag = any(len(np.unique(sheet.numbers[name].floats)) < 6 for name in formula.columns)
    if formula.denominator != ONE or has_flag:  # Constants can stand in for a flag, or undo it.
        return None
    residual, allowed, _ = formula.with_constants([]).misses(sheet)
    step = Fraction(sheet.numbers[formula.target].precision.unit, 5)
    left, constants = ~np.isnan(residual), list[Exact]()
    rows = left.sum()
    while left.any() and len(constants) < MOST_CONSTANTS:
        constant = int(mode(np.rint(residual[left] / float(step)))) * step
        fits = left & (abs(residual - float(constant)) <= allowed)
        if fits.sum() < max(4, (0.08 if len(constants) < 2 else 0.008) * rows):
            break
        constants.append(constant)
        left &= ~fits
    return formula.with_constants(constants) if len(constants) > 1 and left.sum() <= 0.1 * rows else None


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


def _cancelled(terms: tuple[Term, ...]) -> list[Term]:
    """Divide the terms by the factors that they all have."""
    counts = list(map(Counter, terms))
    common = Counter({name: min(count[name] for count in counts) for name in counts[0]})
    return [tuple((count - common).elements()) for count in counts]


def _oddness(name: str, relation: Mapping[Term, Exact | float], sheet: Sheet) -> tuple[int, int]:
    """Rank a column as the one that people would solve for: 0 to 3 if it needs no awkward number."""
    lead = next(float(c) for term, c in relation.items() if name in term) or 1e-300
    others = np.array([-c / lead for term, c in relation.items() if name not in term])
    is_whole, is_sum = abs(others - np.rint(others)).max() < 0.01 < abs(others).min(), others.min() > 0
    columns = [n for n in sheet.numbers if any(n in term for term in relation)]
    after = columns[::-1].index(name)
    is_difference = not after and (_DIFFERENCE.search(name) or np.nanmin(sheet.numbers[name].floats) < 0)
    is_mean = len(others) > 1 and abs(others * len(others) - 1).max() < 0.01
    divides = any(len(term) > 1 for term in relation if name in term)
    kinds = [is_mean, is_whole and is_difference, is_whole and is_sum, is_whole, is_sum, True]
    return 6 * divides + (list(map(bool, kinds)).index(True) if len(columns) > 2 else 4), after


def _simplest_relations(design: Array, lead: int) -> list[tuple[Exact, ...]]:
    """Fit the lead column by the others, and simplify the coefficients: within their errors, and more boldly.

    Rounded inputs bias least squares by more than its standard errors, which the bold versions allow for.
    """
    others = np.delete(design, lead, axis=1)
    norms = np.linalg.norm(others, axis=0) + 1e-300
    triangle = np.asarray(np.linalg.qr(np.c_[others / norms, design[:, lead]], mode="r"))
    if abs(triangle.diagonal()[:-1]).min() < 1e-9:
        return []
    inverse = np.linalg.inv(triangle[:-1, :-1]) / norms[:, None]
    slopes = inverse @ triangle[:-1, -1]
    miss = abs(triangle[-1, -1]) + 1e-13 * np.linalg.norm(design[:, lead])
    errors = [4 * miss / math.sqrt(len(design) - len(slopes)), 2.5 * miss, 25 * miss]
    options = (_simplified(slopes, inverse @ inverse.T * error**2) for error in errors)
    return list(dict.fromkeys((*fixed[:lead], 1, *fixed[lead:]) for fixed in options))


def _simplified(slopes: Array, covariance: Array) -> list[Exact]:
    """Fix one slope after another at its simplest value, and let the others adjust. Return them negated."""
    floor = 1e-12 * covariance.diagonal() + 1e-300  # The updates are no more accurate than this.

    def simplest(j: int) -> Exact:
        return simplest_near(slopes[j], math.sqrt(max(covariance[j, j], floor[j])) + 1e-14 * abs(slopes[j]))

    fixed: list[Exact] = [0] * len(slopes)
    for j in sorted(range(len(slopes)), key=lambda j: number_cost(simplest(j))):
        fixed[j] = -simplest(j)
        pull = covariance[j] / max(covariance[j, j], floor[j])
        slopes = slopes - pull * (slopes[j] + float(fixed[j]))
        covariance = covariance - np.outer(pull, covariance[j])
    return fixed
