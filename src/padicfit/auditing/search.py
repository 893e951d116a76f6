"""The order of the search: formulas for the whole table, then for groups of rows, then the exact check."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from padicfit.arithmetic.arrays import Scaled, over_one_denominator
from padicfit.auditing import coefficients
from padicfit.auditing.chance import complexity, is_implied, is_recoding, sharpness_of
from padicfit.auditing.formulas import Family, Formula, Term
from padicfit.auditing.groups import worthwhile_cases
from padicfit.auditing.proposals import Proposal, Proposer
from padicfit.auditing.sheet import Sheet, mode
from padicfit.solver.dispatch import solve
from padicfit.solver.problem import Problem, Settings
from padicfit.solver.runtime.watch import StoppedError, Watch

SAMPLE_ROWS = 1500
MOST_COLUMNS = 500
MOST_COLUMNS_FOR_RATIOS = 60
MOST_CASES = 12  # Formulas for one column.
PATIENCE = 60  # The work on proposals that come to nothing, after which the rest are dropped.
WHOLE = 0.8  # The share of the rows that a formula must fit to hide what follows from it.
PROOF_WORK = 2e8


class Merit(NamedTuple):
    """How good a formula is."""

    rank: float  # Lower is better.
    share: float  # Of the rows that it can be checked on, those that it fits.
    sharpness: float  # 0 for one that is true, but not worth a line.


class Search:
    """One search of a sample of rows."""

    def __init__(self, sheet: Sheet, target: str | None, watch: Watch) -> None:
        self.sheet, self.target, self.watch = sheet, target, watch
        self.merits: dict[Formula, Merit] = {}  # For each formula that chance does not explain.
        self.known: list[Formula] = []  # Those that fit most rows, none of which the others imply.
        self.waiting = {"sums": Proposer.sums, "products": Proposer.powers}
        if len(sheet.numbers) <= MOST_COLUMNS_FOR_RATIOS:
            self.waiting |= {"ratios": Proposer.products, "several constants": Proposer.offset_sums}

    def run(self, one_will_do: bool = False) -> list[Formula]:
        """Try each kind of formula, and again while that finds more, since one formula can hide another."""
        proposer = Proposer(self.sheet, self.target, self.watch.check)
        tried: set[frozenset[Term]] = set()
        for kind, propose in list(self.waiting.items()):
            before = -1
            while len(self.known) > before and not (one_will_do and self.known):
                before, proposer.known = len(self.known), list(self.known)
                self._settle(propose(proposer), tried)
                self._choose_known()
            del self.waiting[kind]
        return self.ranked()

    def ranked(self) -> list[Formula]:
        """Return the formulas so far, those that fit more rows and are plainer first."""
        return sorted(self.merits, key=self.merits.__getitem__)

    def _settle(self, proposals: list[Proposal], tried: set[frozenset[Term]]) -> None:
        """Turn the best proposals into formulas."""
        patience = PATIENCE
        for proposal in proposals:
            if frozenset(proposal.terms) in tried or patience < 0:
                continue
            self.watch.check()
            relation = coefficients.refitted(proposal, self.sheet)
            patience -= 1 if relation is None else 4
            if relation and (formula := coefficients.best_formula(relation, self.sheet, self.target)):
                if len(relation.weighted) >= WHOLE * len(relation.design):
                    tried.add(frozenset(proposal.terms))
                if self._learn(self._considered(coefficients.completed(formula, self.sheet))):
                    patience = PATIENCE

    def _choose_known(self) -> None:
        for formula in list(self.merits):
            for shorter in coefficients.shortened(formula, self.known, self.sheet):
                self._considered(shorter)
        self.known = []
        for formula in self.ranked():
            self._learn(formula)

    def _considered(self, formula: Formula) -> Formula:
        """Note a formula if it is convincing, with several constants if it needs them, and return it."""
        formula = formula if self.target else coefficients.reoriented(formula, self.sheet)
        if len(formula.columns) < 2 or str(formula) in map(str, self.merits):
            return formula
        for option in filter(None, (coefficients.with_constants(formula, self.sheet), formula)):
            is_silent = is_recoding(option, self.sheet)
            sharpness = 0 if is_silent else sharpness_of(option, self.sheet)
            if is_silent or sharpness:
                check = option.check(self.sheet, exactly=False)
                broken = check.broken.sum() / (check.checked.sum() + 20)
                rank = complexity(option) + 12 * broken - check.checked.mean() - 100 * is_silent
                self.merits[option] = Merit(rank, check.share, sharpness)
                return option
        return formula

    def _learn(self, formula: Formula) -> bool:
        """Add a formula to the known ones if it fits most rows and is new. Tell whether it was."""
        if formula not in self.merits or self.merits[formula].share < WHOLE:
            return False
        is_vaguer = formula.constants and any(_overlaps(formula, other) for other in self.known)
        if is_vaguer or is_implied(formula, self.known, self.sheet):
            return False
        self.known.append(formula)
        return True


@np.errstate(all="ignore")  # Overflow and division by zero only spoil a proposal.
def find_formulas(sheet: Sheet, target: str | None, watch: Watch) -> tuple[list[Family], list[str]]:
    """Return the formulas, in the order of their targets, and what was not searched."""
    names = [name for name, x in sheet.numbers.items() if np.fmin.reduce(x.floats) < np.fmax.reduce(x.floats)]
    names.sort(key=lambda name: name != target)
    sheet, unsearched = sheet.only(names[:MOST_COLUMNS]), []
    if left_out := names[MOST_COLUMNS:]:
        unsearched.append(f"the {len(left_out):,} columns of numbers from {left_out[0]} on")
    if len(names) > MOST_COLUMNS_FOR_RATIOS:
        unsearched.append(
            "formulas that mix sums with products, or have several constants, since there are over "
            f"{MOST_COLUMNS_FOR_RATIOS} columns of numbers"
        )
    if len(names) < 2 or target not in (None, *names):
        return [], unsearched
    search = Search(sheet.sample(SAMPLE_ROWS, np.ones(sheet.rows, bool)), target, watch)
    families: list[Family] = []
    try:
        for formula in search.run():
            if _is_new(formula, families, search):
                cases = _cases(formula, sheet, search)
                families.append(
                    worthwhile_cases(cases, search.merits[formula].sharpness, search.sheet, sheet)
                )
    except StoppedError:
        unsearched.append(f"{', '.join([*search.waiting, 'groups of rows'])}, since time ran out")
        done = {case.target for family in families for case in family}
        families += [[f] for f in search.known if search.merits[f].sharpness and f.target not in done]
    confirmed = ([case for f in family if (case := _confirmed(f, sheet, watch))] for family in families)
    return sorted(filter(None, confirmed), key=lambda f: list(sheet.numbers).index(f[0].target)), unsearched


def _overlaps(formula: Formula, other: Formula) -> bool:
    """Tell whether a formula only adds columns to another, or leaves some out for constants to stand in."""
    own, others = set(formula.columns), set(other.columns)
    return own >= others or (own < others and bool(formula.constants or other.constants))


def _is_new(formula: Formula, families: list[Family], search: Search) -> bool:
    """Tell whether a formula says anything that the known ones and the families so far do not."""
    _, share, sharpness = search.merits[formula]
    found = [case for family in families for case in family]
    for family in families:
        if family and family[0].target == formula.target:
            # With a target, ties among the other columns are not known, and give longer forms of a formula.
            own, other = set(formula.columns), set(family[0].columns)
            is_longer = search.target and len(own) > max(len(other), 3) and len(own & other) > 1
            if is_longer or len(family) > 1 or family[0].condition or (share < 0.95 and len(own - other) < 2):
                return False
    if share >= WHOLE or not sharpness:
        return sharpness > 0 and formula in search.known
    found = [other for other in [*search.known, *found] if len(other.columns) > 1]
    if any(formula.target == other.target or _overlaps(formula, other) for other in found):
        return False
    return not is_implied(formula, found, search.sheet)


def _cases(first: Formula, sheet: Sheet, search: Search) -> Family:
    """Set the fitted rows aside and search again for the same target, for as long as that finds a formula."""
    checked, fitted = first.check(sheet, exactly=False)
    cases, left = [first], checked & ~fitted
    while len(cases) < MOST_CASES and left.sum() > max(4, 0.02 * checked.sum()) and not first.constants:
        rest = sheet.sample(SAMPLE_ROWS, left)
        if (case := _next_case(first, rest, search, is_large=left.sum() > 0.1 * checked.sum())) is None:
            break
        cases.append(case)
        left &= ~case.check(sheet, exactly=False).fitted
    return cases


def _next_case(first: Formula, rest: Sheet, search: Search, is_large: bool) -> Formula | None:
    """Return a formula for many of the rows that are left: a constant, one in the same columns, or any."""
    y = rest.numbers[first.target]
    if (commonest := y.floats == mode(y.floats)).mean() > 0.5:
        return Formula(first.target, {(): y.exact()[commonest.argmax()]})
    others = [formula for formula in search.known if formula is not first]
    for part in [rest.only(first.columns), rest] if is_large else [rest.only(first.columns)]:
        inner = Search(part, first.target, search.watch)
        for formula in inner.run(one_will_do=True):
            _, share, sharpness = inner.merits[formula]
            case = coefficients.completed(formula, rest)
            if share > 0.1 and sharpness and not case.constants and not is_implied(case, others, rest):
                return case
    return None


def _confirmed(formula: Formula, sheet: Sheet, watch: Watch) -> Formula | None:
    """Check a formula on all the rows in exact arithmetic, and have the engine prove a linear one best."""
    formula = coefficients.completed(formula, sheet)
    (checked, fitted), bare = formula.check(sheet), replace(formula, rounded={})
    if formula.rounded and bare.check(sheet).fitted.sum() == fitted.sum():
        formula = bare
    if formula.is_linear and not formula.rounded and not formula.constants:
        proven = _proven(
            replace(formula, condition=None), sheet.only(formula.columns).take(np.flatnonzero(checked)), watch
        )
        formula = replace(proven, condition=formula.condition)
    hoped = formula.check(sheet, exactly=False).fitted.sum()
    return formula if formula.check(sheet).fitted.sum() > max(3, hoped / 2) else None


def _proven(formula: Formula, sheet: Sheet, watch: Watch) -> Formula:
    """Return the linear formula in these columns that fits the most rows, which is nearly always this one."""
    broken = int(formula.check(sheet).broken.sum())
    if not broken:
        return replace(formula, optimal=True)
    columns = [Scaled(sheet.numbers[name].digits, sheet.numbers[name].scale) for name in formula.columns]
    (y, *inputs), _ = over_one_denominator([*columns, Scaled(np.ones(sheet.rows, np.int64))])
    solution = solve(
        Problem(np.array(inputs).T, y, 2, 2, loss="count"),
        Settings(),
        watch.part(PROOF_WORK * (1 + sheet.rows / 20_000)),
    )
    if solution.interrupted:
        raise KeyboardInterrupt
    if solution.loss < min(broken, sheet.rows / 2) and all(solution.coef[:-1]):
        terms = [*((name,) for name in formula.columns[1:]), ()]
        numerator = {term: c for term, c in zip(terms, solution.coef, strict=True) if c}
        best = replace(formula, numerator=numerator, optimal=solution.optimal)
        # The engine may mend what floats got wrong, but another group's formula is no stand-in for this one.
        if (best.check(sheet).fitted & formula.check(sheet, exactly=False).fitted).sum() > sheet.rows / 2:
            return best
    return replace(formula, optimal=solution.lower_bound == broken)
