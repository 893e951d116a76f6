"""What linear, polynomial and Mahler models share: a coefficient for each term, which the solver finds."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from operator import mul
from textwrap import shorten, wrap
from typing import Any, ClassVar, Self

import numpy as np

from padicfit.arithmetic.arrays import Array, elementwise, is_sparse, narrowed, objects
from padicfit.arithmetic.display import decimal_text
from padicfit.arithmetic.exact import Exact, check_base, exact, number_text, whole_option
from padicfit.arithmetic.valuation import INFINITE, valuations
from padicfit.base.chance import beats_chance
from padicfit.base.equation import equations, term_name
from padicfit.base.fit import present, saved_certificate
from padicfit.base.inputs import check_alpha, reduced
from padicfit.base.number_fit import NumberFit, exact_rows, share_text
from padicfit.base.options import Number, NumberOptions, Seed, seed_of, thread_count
from padicfit.base.report import Report, Training, aligned
from padicfit.certificate import Certificate
from padicfit.io.serialiser import State
from padicfit.io.table import Table
from padicfit.limits import MAX_PRECISION
from padicfit.solver.problem import LOSSES, SOLVERS, Problem, Settings, Solution

_MOST_CHARACTERS = 2000  # Of an equation in a summary.
_SHOWN = 5  # Wrong rows in a summary.
_SAMPLED = 1000  # Wrong rows that are examined for rounding.
_AUDIT = "padicfit audit finds formulas that are rounded, and several for one column."
_MOST_WORK = 256**3  # For known digits: the coefficients cubed, times the words in the modulus squared.


@dataclass(eq=False, repr=False, kw_only=True)
class SearchOptions(NumberOptions):
    """The options of every model that is linear in its coefficients."""

    has_terms = True
    loss: str = "sum"
    alpha: Number = 0
    precision: int | None = None
    solver: str = "auto"
    time_limit: float | None = 60
    n_jobs: int | None = None
    random_state: Seed = 0
    verbose: bool = False
    beta: Number | Sequence[Number] | None = None
    scheduler: str | None = None

    def check(self) -> None:
        for name, choices in (("loss", LOSSES), ("solver", SOLVERS)):
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {choices}, got {getattr(self, name)!r}")
        if self.precision is not None:
            self.precision = whole_option("precision", self.precision, 1, MAX_PRECISION)
        if check_alpha(self.alpha) and self.loss == "max":
            raise ValueError("alpha adds to a sum of costs, so it does not combine with loss='max'")
        if self.base is not None and self.loss == "count":
            raise ValueError("loss='count' charges every wrong row alike, so base has no meaning with it")
        if self.solver == "walk" and (self.precision is None or self.loss != "sum"):
            raise ValueError("solver='walk' needs a precision, and loss='sum'")
        if self.beta is not None and self.solver != "walk":
            raise ValueError("beta is the schedule of solver='walk', and has no meaning with another solver")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CoefficientFit(NumberFit):
    """A sum of terms, each with its coefficient."""

    binomial: ClassVar[bool] = False  # Whether a variable of degree k stands for binom(x, k), or for x**k.

    options: SearchOptions
    coef_: Array
    intercept_: Exact
    rank_: int | None
    support_: Array
    saved_digits: Array | None = None  # What ``known_digits`` was when the model was saved.
    # A saved model lacks the rest.
    valuations: Array | None = None
    problem: Problem | None = None  # Of the first target.
    solutions: Sequence[Solution] = ()  # One for each target.
    has_least_norm: bool = False  # Among the exact fits, the one with the least coefficients was sought.

    @classmethod
    def of(
        cls, problem: Problem, solutions: Sequence[Solution], terms: int, levels: Array, **fields: Any
    ) -> Self:
        """Make the fit from each target's solution, and the valuations of the residuals in the shape of y.

        A better model is better in some target. Any of them could have been the one to err, even one that
        came out proven, so each is charged the greatest chance of a miss.
        """
        unknowns = [c for one in solutions for c in one.coef]
        coef, intercept = split_intercept(unknowns, (*levels.shape[1:], terms))
        ends = np.array([(one.loss, one.lower_bound) for one in solutions], object)
        loss, bound = ends.max(axis=0) if problem.loss == "max" else ends.sum(axis=0)
        miss = min(len(solutions) * max(one.certificate.miss_probability for one in solutions), 1.0)
        return cls(
            coef_=coef,
            intercept_=intercept,
            rank_=solutions[0].rank,
            support_=np.flatnonzero(exact_rows(levels)),
            certificate=Certificate(loss, bound, miss),
            interrupted=any(one.interrupted for one in solutions),
            valuations=levels,
            problem=problem,
            solutions=solutions,
            **fields,
        )

    @property
    def p(self) -> int:
        return self.options.p

    @property
    def target_count(self) -> int:
        return len(np.atleast_2d(self.coef_))

    @cached_property
    def residual_valuations_(self) -> Array:
        levels = present(self.valuations)
        return np.where(levels == INFINITE, math.inf, levels.astype(object))

    @property
    def loss_history_(self) -> list[Fraction]:
        walks = present([one.history for one in self.solutions if self.options.solver == "walk"] or None)
        return [sum(step, Fraction(0)) / len(walks) for step in zip(*walks, strict=False)]

    @property
    def coef_precision_(self) -> Array:
        return present(self.known_digits)[:, :-1].reshape(self.coef_.shape)

    @property
    def intercept_precision_(self) -> int:
        return int(present(self.known_digits)[0, -1])

    @cached_property
    def known_digits(self) -> Array | None:
        """For each target, how many digits of each coefficient, and then of the intercept, the fit fixes."""
        problem = self.problem
        if problem is None or problem.modulus is None:
            return self.saved_digits
        if problem.width**3 * (problem.modulus.bit_length() // 57 + 1) ** 2 > _MOST_WORK:
            return None
        from padicfit.base.known_digits import known_digits  # It is slow to load.

        found = np.full((self.target_count, self.coef_.shape[-1] + 1), problem.precision)
        for digits, one in zip(found, self.solutions, strict=True):
            held = valuations(objects(one.coef), self.p) if self.has_least_norm else [0] * problem.width
            digits[: problem.width] = known_digits(problem, one.valuations, self.loss_, held)
        return found

    def variable_names(self) -> list[str]:
        """Return the names of the variables of the terms."""
        return self.features.names

    def term_powers(self) -> list[dict[int, int]]:
        """Return each term, as a map from the position of a variable to its degree."""
        raise NotImplementedError

    def term_names(self) -> list[str]:
        """Say what each of ``coef_`` multiplies.

        Returns
        -------
        list of n_terms str
            ``C(z,k)`` is a binomial coefficient, and z a Mahler model's interleaved input.

        Examples
        --------
        >>> from padicfit import PadicPolynomialRegression
        >>> PadicPolynomialRegression(degree=2).fit([[0], [1], [2]], [0, 1, 4]).term_names()
        ['x0', 'x0^2']
        """
        names = self.variable_names()
        return [term_name(term, names, self.binomial) for term in self.term_powers()]

    def equation(self, target: str | Sequence[str] = "y") -> str:
        """Write the model as an equation.

        Parameters
        ----------
        target : str, or a list with one for each target, default="y"

        Returns
        -------
        str
            One line for each target. A long number is shown by its leading digits and its norm. With a
            ``precision`` the line ends in the modulus, a residue that is a small fraction is shown as such,
            and a coefficient of which the rows fix only k digits ends in ``O(p^k)``.

        Examples
        --------
        >>> from padicfit import PadicLinearRegression
        >>> PadicLinearRegression(p=3).fit([[0], [2]], [1, 2]).equation("cost")
        'cost = 1/2*x0 + 1'
        >>> PadicLinearRegression(p=5, precision=8).fit([[0], [25]], ["2/7", "181/21"]).equation()
        'y = (1/3 + O(5^6))*x0 + 2/7 (mod 5^8)'
        """
        return "\n".join(equations(self, target))

    def to_sympy(self) -> object:
        """Convert the model to a SymPy expression. SymPy must be installed.

        Returns
        -------
        sympy.Expr, or a list of n_targets of them
            Each symbol has the name of a column, or is z, the interleaved input of a Mahler model. With a
            ``precision`` it has the residues of ``coef_``, and its values hold modulo ``p**precision``.

        Examples
        --------
        >>> from padicfit import PadicPolynomialRegression
        >>> PadicPolynomialRegression(p=3).fit([[0], [1], [2]], [0, 1, 3]).to_sympy().factor()
        x0*(x0 + 1)/2
        """
        try:
            import sympy
        except ImportError:
            raise ImportError("to_sympy() needs SymPy; install it with: pip install sympy") from None
        symbols = [sympy.Symbol(name) for name in self.variable_names()]
        factor = sympy.binomial if self.binomial else sympy.Pow
        terms = [sympy.Mul(*(factor(symbols[j], k) for j, k in term.items())) for term in self.term_powers()]
        sums = [sympy.Add(*map(mul, row, terms), self.intercept_) for row in np.atleast_2d(self.coef_)]
        return sums if self.coef_.ndim == 2 else sums[0]

    def optima(self) -> Iterator[tuple[Array, Exact]]:
        """List every optimal model once, lazily.

        Yields
        ------
        coef : object array of shape (n_terms,)
        intercept : int or Fraction

        Raises
        ------
        ValueError
            If there are infinitely many, if the fit is unproven or was loaded from a file, or if the
            search for the next one outlasts ``time_limit``.

        Examples
        --------
        >>> from padicfit import PadicLinearRegression
        >>> model = PadicLinearRegression(p=2).fit([[0], [1], [1]], [0, 0, 1])
        >>> sorted((coef[0], intercept) for coef, intercept in model.optima())
        [(0, 0), (1, 0)]
        """
        if self.problem is None:
            raise ValueError("optima() needs the training rows, which a saved model lacks; fit it again")
        if self.target_count > 1:
            raise ValueError("optima() lists the fits of one target; fit each target by itself")
        from padicfit.solver.dispatch import all_optima  # A saved model predicts without the solver.

        found = all_optima(self.problem, settings_of(self.options), self.solutions[0])
        return (split_intercept(coef, self.coef_.shape) for coef in found)

    def optimal_formulas(self) -> Iterator[Report]:
        for coef, intercept in self.optima():
            yield replace(self, coef_=coef, intercept_=intercept, problem=None).formula()

    def describe(self, training: Training, fitted: Array) -> Report:
        report = self.formula()
        report.fields |= {"rank": self.rank_, "seed": self.options.random_state}
        lines = report.lines
        unknowns = present(self.problem).width
        if any(", norm " in line for line in lines):
            lines.append("(long coefficients are shown by leading digits and norm; --json has them whole)")
        if self.rank_ is not None and self.rank_ < unknowns:
            lines.append(f"(the rank is {self.rank_} of {unknowns}, so other coefficients fit just as well)")
        if precision := self.options.precision:
            report.fields |= {"precision": precision, "equation": self.equation(self.target_names or "y")}
        if self.known_digits is not None:
            report.fields["coef_precision"] = self._by_term(self.coef_precision_, int)
            report.fields["intercept_precision"] = self.intercept_precision_
            if (self.known_digits != precision).any():
                lines.append("(O(p^k): the rows fix only k digits of that coefficient)")
        rows = training.table.take(training.rows)
        if not self.options.needs_prime and 0.5 < fitted.mean() < 1:
            wrong = self.answers(rows.take(np.flatnonzero(~fitted)[:_SHOWN]))
            values = (map(decimal_text, part.tolist()) for part in (wrong.true, wrong.predicted))
            heading = (f"wrong {rows.line_word}", "found", "expected")
            lines += ["", *aligned([heading, *zip(wrong.X.lines, *values, strict=True)])]
        return Report([*wrap(self._verdict(rows, fitted), 100), "", *lines], report.fields)

    def _verdict(self, rows: Table, fitted: Array) -> str:
        """Say what the rows that are ``fitted`` exactly show, since the best formula may still be useless."""
        text = f"The formula fits {share_text(fitted)}."
        is_few = fitted.mean() < 0.5
        if fitted.sum() <= (self.rank_ or 0):
            text += f" That shows no law: a formula of this kind can be made to fit {self.rank_ or 0:,} rows."
        elif is_few and self.options.needs_prime:
            text += " That is few: it is wrong for most rows, even if no other has less loss."
        if self.options.precision or self.target_count > 1 or (self.options.needs_prime and not is_few):
            return text
        y = rows.scaled(present(self.target_names)[0]).reduced()
        wrong = np.flatnonzero(~fitted)
        are_many = len(wrong) > max(_SHOWN, len(fitted) / 20)
        if are_many:
            sample = self.answers(rows.take(wrong[:: len(wrong) // _SAMPLED + 1]))
            if np.mean(abs(sample.predicted - sample.true) * y.denominator < 1) > 0.5:
                text += " Most others miss by less than their last digit, so the column was probably rounded,"
                return f"{text} and no exact formula describes it. {_AUDIT}"
        if beats_chance(y.numerators, fitted, filter(None, [*self.coef_.flat, self.intercept_])):
            others = f", but the others may follow another formula. {_AUDIT}" if are_many else "."
            return f"{text} Chance cannot explain that many{others}"
        if not is_few:
            return f"{text} The rows are too few, or their values too alike, to rule out chance."
        return f"{text} Chance could explain that many. {_AUDIT} Measured values suit least squares better."

    def formula(self) -> Report:
        """Write the equations, cut short if they are long, and the coefficients in full as fields."""
        whole = equations(self, self.target_names or "y", decimals=not self.options.needs_prime)
        lines = [shorten(line, _MOST_CHARACTERS, placeholder=" ... (--json has all)") for line in whole]
        coef = self._by_term(self.coef_, number_text)
        return Report(lines, {"coef": coef, "intercept": number_text(self.intercept_)})

    def _by_term(self, values: Array, write: Callable[[Exact], object]) -> object:
        named = [dict(zip(self.term_names(), map(write, row), strict=True)) for row in np.atleast_2d(values)]
        return named[0] if values.ndim == 1 else dict(zip(self.target_names or (), named, strict=True))

    def state(self) -> State:
        return super().state() | {
            "coef": elementwise(number_text, self.coef_).tolist(),
            "intercept": number_text(self.intercept_),
            "rank": self.rank_,
            "support": self.support_.tolist(),
            "known_digits": None if self.known_digits is None else self.known_digits.tolist(),
        }

    @classmethod
    def from_state(cls, state: State, options: SearchOptions, **common: Any) -> Self:
        digits = state.get("known_digits")
        fit = cls(
            options=options,
            coef_=elementwise(exact, np.array(state["coef"], object)),
            intercept_=exact(state["intercept"]),
            rank_=None if state["rank"] is None else int(state["rank"]),
            support_=np.array(state["support"], np.int64),
            certificate=saved_certificate(state),
            saved_digits=None if digits is None else np.array(digits, np.int64),
            **common,
        )
        terms = len(fit.term_powers())
        if fit.coef_.shape[-1:] != (terms,) or fit.coef_.ndim > 1 + options.several_targets:
            raise ValueError(f"its coefficients have the shape {fit.coef_.shape}, for {terms} terms")
        if digits is not None:
            in_range = np.isin(digits, range((options.precision or -1) + 1)).all()
            if np.shape(digits) != (fit.target_count, terms + 1) or not in_range:
                raise ValueError("its known digits do not match its coefficients and its precision")
        return fit


def split_intercept(values: Sequence[Exact], shape: tuple[int, ...]) -> tuple[Array, Exact]:
    """Split the solver's unknowns into coefficients of this shape, and the intercept if one follows them."""
    count = math.prod(shape)
    return objects(values[:count]).reshape(shape), values[count] if len(values) > count else 0


def settings_of(options: SearchOptions) -> Settings:
    """Return how to search."""
    return Settings(
        options.solver,
        None if options.time_limit is None else float(options.time_limit),
        thread_count(options.n_jobs),
        seed_of(options.random_state),
        bool(options.verbose),
        options.scheduler,
        options.beta,
    )


def pose(
    design: Array, y: Array, weights: Array | None, options: SearchOptions, charged: int, integral: bool
) -> Problem:
    """Return the problem of a reduced design, which may be sparse.

    Its first coefficients are ``charged`` as residuals: one more row ``(e_j, 0)`` of weight alpha for each.
    """
    rows, width = design.shape
    target = reduced(y.copy(), options, "y")
    if alpha := check_alpha(options.alpha):
        if is_sparse(design):
            from scipy.sparse import eye_array, vstack

            design = vstack([design, eye_array(charged, width, dtype=np.int64)], "csr")
        else:
            design = np.vstack([design, np.eye(charged, width, dtype=np.int64)])
        target = np.concatenate([target, np.zeros(charged, np.int64)])
        weights = np.ones(rows, np.int64) if weights is None else weights
        weights = np.concatenate([weights, narrowed(objects([alpha] * charged))])
    base = check_base(options.base, options.p)
    return Problem(design, target, options.p, base, weights, options.loss, integral, options.precision)
