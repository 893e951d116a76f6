"""The order of the search: formulas for the whole table, then for groups of rows, then the proof."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Array, Scaled, over_one_denominator
from padicfit.auditing.chance import is_implied, sharpness_of
from padicfit.auditing.coefficients import best_formula, completed, refitted, with_constants
from padicfit.auditing.formulas import WHOLE, Check, Family, Formula, Term
from padicfit.auditing.groups import worthwhile_cases
from padicfit.auditing.proposals import Proposal, Proposer
from padicfit.auditing.sheet import Sheet, mode
from padicfit.base.chance import number_cost
from padicfit.solver.dispatch import solve
from padicfit.solver.problem import Problem, Settings
from padicfit.solver.runtime.watch import StoppedError, Watch

SAMPLE_ROWS = 1500
MOST_COLUMNS = 500
MOST_COLUMNS_FOR_RATIOS = 60
MOST_CASES = 12  # Formulas for one column.
PATIENCE = 60  # The work on proposals that come to nothing, after which the rest are dropped.
PROOF_WORK = 2e8


class Candidate(NamedTuple):
    """A formula that chance does not explain."""

    formula: Formula
    check: Check
    sharpness: float

    def rank(self) -> float:
        """Put more rows before fewer, exact before rounded, and few plain terms before many."""
        formula, check, _ = self
        factors = sum(len(term) or 1 for term in formula.relation) + 3 * bool(formula.constants)
        numbers = sum(min(cost, 14) for cost in set(map(number_cost, formula.relation.values()))) / 5
        signs = sum(c < 0 for c in formula.numerator.values()) / 100
        rounding = (0, 1.6, 2.4)[min(len(formula.rounded), 2)]
        # Constants can stand in for a term in most rows, so the rows that they leave count for more.
        broken = (50 if formula.constants else 12) * check.broken.sum() / (check.checked.sum() + 20)
        return factors + numbers + signs + rounding + broken - check.checked.mean()


class Search:
    """One search of a sample of the rows in a mask. Every search of them draws the same ones."""

    def __init__(self, sheet: Sheet, among: Array, target: str | None, watch: Watch) -> None:
        rows = np.random.default_rng(0).permutation(np.flatnonzero(among))[:SAMPLE_ROWS]
        self.sample = sheet.take(np.sort(rows))
        self.target = target
        self.watch = watch
        self.candidates: dict[str, Candidate] = {}  # By their text.
        self.known: dict[Formula, Check] = {}  # Those that fit most rows, none of which the others imply.
        self.waiting = {"sums": Proposer.sums, "products": Proposer.products}
        if len(sheet.numbers) <= MOST_COLUMNS_FOR_RATIOS:
            self.waiting |= {"ratios": Proposer.ratios, "several constants": Proposer.offset_sums}

    def run(self, one_will_do: bool = False) -> list[Candidate]:
        """Try each kind of formula in turn. Return the candidates, best first."""
        proposer = Proposer(self.sample, self.target, self.watch)
        for kind, propose in list(self.waiting.items()):
            self._settle(propose(proposer))
            ranked = sorted(self.candidates.values(), key=Candidate.rank)
            self.known = {}
            for formula, check, _ in ranked:
                self._learn(formula, check)
            del self.waiting[kind]
            if one_will_do and self.known:
                break
        return ranked

    def _settle(self, proposals: Iterable[Proposal]) -> None:
        """Turn the best proposals into formulas. Terms are tried again only on rows that they did not fit."""
        patience = PATIENCE
        settled = defaultdict[frozenset[Term], list[Array]](list)  # The rows of each try of some terms.
        for proposal in sorted(proposals, key=lambda proposal: -proposal.score):
            tries = settled[frozenset(proposal.terms)]
            if len(tries) > 3 or any(np.isin(proposal.rows, rows).mean() > 0.8 for rows in tries):
                continue
            self.watch.check()
            relation = refitted(proposal, self.sample)
            formula = best_formula(relation, self.target) if relation else None
            tries.append(relation.rows if relation else proposal.rows)
            patience -= 4 if relation else 1
            if formula and self._consider(completed(formula, self.sample, self.target)):
                patience = PATIENCE
            if patience < 0:
                return

    def _consider(self, formula: Formula) -> bool:
        """Note a convincing formula, with several constants if it needs them. Tell whether it is news."""
        if len(formula.columns) < 2 or str(formula) in self.candidates:
            return False
        for option in filter(None, (with_constants(formula, self.sample), formula)):
            check = option.check(self.sample)
            if sharpness := sharpness_of(option, check, self.sample):
                self.candidates[str(option)] = Candidate(option, check, sharpness)
                return self._learn(option, check)
        return False

    def _learn(self, formula: Formula, check: Check) -> bool:
        """Add a formula to the known ones if it fits most rows and is new. Tell whether it was."""
        is_vaguer = formula.constants and any(_overlaps(formula, other) for other in self.known)
        if check.share < WHOLE or is_vaguer or is_implied(formula, check, self.known, self.sample):
            return False
        self.known[formula] = check
        return True


@np.errstate(all="ignore")  # Overflow and division by zero only spoil a proposal.
def find_formulas(sheet: Sheet, target: str | None, watch: Watch) -> tuple[list[Family], list[str]]:
    """Return the formulas, in the order of their targets, and what was not searched."""
    names = [name for name, x in sheet.numbers.items() if np.fmin.reduce(x.floats) < np.fmax.reduce(x.floats)]
    names.sort(key=lambda name: name != target)
    sheet = sheet.only(names[:MOST_COLUMNS])
    unsearched = []
    if left_out := names[MOST_COLUMNS:]:
        unsearched.append(f"the {len(left_out):,} columns of numbers from {left_out[0]} on")
    if len(names) > MOST_COLUMNS_FOR_RATIOS:
        kinds = "formulas that mix sums with products, or have several constants"
        unsearched.append(f"{kinds}, since there are over {MOST_COLUMNS_FOR_RATIOS} columns of numbers")
    if len(names) < 2 or target not in (None, *names):
        return [], unsearched
    search = Search(sheet, np.ones(sheet.rows, bool), target, watch)
    families: list[Family] = []
    try:
        for formula, check, sharpness in search.run():
            if _is_new(formula, check, families, search):
                cases = worthwhile_cases(_cases(formula, sheet, search), sharpness, search.sample, sheet)
                if cases:
                    families.append(cases)
    except StoppedError:
        unsearched.append(f"{', '.join([*search.waiting, 'groups of rows'])}, since time ran out")
        done = {family[0].target for family in families}
        families += [[formula] for formula in search.known if formula.target not in done]
    families.sort(key=lambda family: names.index(family[0].target))
    return [[_proven(case, sheet, watch) for case in family] for family in families], unsearched


def _overlaps(formula: Formula, other: Formula) -> bool:
    """Tell whether a formula only adds columns to another, or leaves some out for constants to stand in."""
    own = set(formula.columns)
    return own.issuperset(other.columns) or (
        own.issubset(other.columns) and bool(formula.constants or other.constants)
    )


def _is_new(formula: Formula, check: Check, families: list[Family], search: Search) -> bool:
    """Tell whether a formula says anything that the known ones and the families so far do not."""
    for first, *rest in families:
        if first.target == formula.target:
            added = len(set(formula.columns) - set(first.columns))
            # With a target, ties among the other columns are not known, and give longer forms of a formula.
            is_longer = search.target and len(formula.columns) > max(len(first.columns), 3, added + 1)
            is_worse = (check.share < 0.95 and added < 2) or (formula.cost > 8 and not formula.is_linear)
            if is_longer or is_worse or rest or first.condition:
                return False
    if check.share >= WHOLE:
        return formula in search.known
    cases = [case for family in families for case in family if len(case.columns) > 1]
    if any(formula.target == other.target or _overlaps(formula, other) for other in [*search.known, *cases]):
        return False
    found = search.known | {case: case.check(search.sample) for case in cases}
    return not is_implied(formula, check, found, search.sample)


def _cases(first: Formula, sheet: Sheet, search: Search) -> Family:
    """Set the fitted rows aside and search again for the same target, for as long as that finds a formula."""
    check = first.check(sheet)
    cases = [first]
    left = check.broken
    while len(cases) < MOST_CASES and left.sum() > max(4, 0.02 * check.checked.sum()) and not first.constants:
        case = _next_case(first.target, sheet.only(first.columns), left, [], search.watch)
        if case is None and left.sum() > 0.1 * check.checked.sum():
            others = [other for other in search.known if other is not first]
            case = _next_case(first.target, sheet, left, others, search.watch)
        if case is None:
            break
        cases.append(case)
        left &= ~case.check(sheet).fitted
    return cases


def _next_case(target: str, sheet: Sheet, left: Array, known: list[Formula], watch: Watch) -> Formula | None:
    """Return a constant or a formula for many of the rows that are left."""
    search = Search(sheet, left, target, watch)
    y = search.sample.numbers[target]
    if (commonest := y.floats == mode(y.floats)).mean() > 0.5:
        return Formula(target, {(): y.exact()[commonest.argmax()]})
    others = {other: other.check(search.sample) for other in known}
    for case, check, _ in search.run(one_will_do=True):
        if check.share > 0.1 and not case.constants and not is_implied(case, check, others, search.sample):
            return case
    return None


def _proven(formula: Formula, sheet: Sheet, watch: Watch) -> Formula:
    """Complete a formula on all the rows. If it is exact and linear, prove the best in its columns."""
    formula = completed(formula, sheet, formula.target)
    check = formula.check(sheet)
    if not check.residual[check.fitted].any():
        formula = replace(formula, rounded={})
    if formula.rounded or formula.constants or not formula.is_linear:
        return formula
    if not (broken := int(check.broken.sum())):
        return replace(formula, optimal=True)
    columns = [Scaled(sheet.numbers[name].digits, sheet.numbers[name].scale) for name in formula.columns]
    (y, *inputs), _ = over_one_denominator([*columns, Scaled(np.ones(sheet.rows, np.int64))])
    problem = Problem(np.array(inputs).T[check.checked], y[check.checked], 2, 2, loss="count")
    solution = solve(problem, Settings(), watch.part(PROOF_WORK * (1 + check.checked.sum() / 20_000)))
    if solution.interrupted:
        raise KeyboardInterrupt
    # Under half of the rows may be a group, for whose formula another group's is no stand-in.
    if solution.loss < broken < check.fitted.sum() and all(solution.coef[:-1]):
        terms = [*((name,) for name in formula.columns[1:]), ()]
        numerator = {term: c for term, c in zip(terms, solution.coef, strict=True) if c}
        return replace(formula, numerator=numerator, optimal=solution.optimal)
    return replace(formula, optimal=solution.lower_bound == broken)
