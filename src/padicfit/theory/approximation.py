"""Approximating a polynomial by one of lower degree on a finite set (the linear paper, sections 5 and 6.3).

Given P, find every Q of degree at most n that minimises ``sum(|P(x) - Q(x)|_p for x in S)``.
"""

import math
import sys
from collections.abc import Iterator, Set
from fractions import Fraction
from itertools import islice
from typing import NamedTuple

from flint import fmpq_poly

from padicfit.arithmetic.arrays import exact_array, objects
from padicfit.arithmetic.exact import Exact, check_base, number_text, whole_option
from padicfit.arithmetic.valuation import cost, scalar_valuation
from padicfit.base.options import Number
from padicfit.limits import MAX_DEGREE, MAX_DENSE_CELLS, check_limit
from padicfit.linear.fit import PolynomialFit, PolynomialOptions
from padicfit.theory.polynomial_text import height
from padicfit.theory.polynomials import Polynomial, as_flint


class Approximation(NamedTuple):
    """One optimal Q, the residual P - Q, its distinct rational roots (``None`` if P = Q), and the loss."""

    polynomial: Polynomial
    residual: Polynomial
    roots: tuple[Exact, ...] | None
    loss: Fraction


class ResidualCheck(NamedTuple):
    """Whether a polynomial meets the necessary conditions on a residual, and why. True if it does."""

    possible: bool
    reason: str

    def __bool__(self) -> bool:
        return self.possible


def approximate(
    polynomial: object,
    degree: int,
    p: int,
    points: object,
    *,
    base: Number | None = None,
    limit: int | None = None,
    time_limit: float | None = 60,
    n_jobs: int | None = None,
) -> list[Approximation]:
    """Return every optimal p-adic approximation of a polynomial on a finite set.

    Parameters
    ----------
    polynomial : str, sequence of numbers, or a polynomial
        P, as text such as ``"x^3 - x/2"``, as its coefficients from the constant up, or as a ``Polynomial``
        or one of NumPy's, SymPy's or FLINT's.
    degree : int
        The largest degree of an approximation.
    p : int
        The prime.
    points : collection of numbers
        The set S, of more than ``degree`` points. Repeats count once.
    base, time_limit, n_jobs
        As for ``PadicLinearRegression``. If the time runs out before a proof, ``TimeoutError`` is raised.
    limit : int, optional
        Stop after this many optima.

    Returns
    -------
    list of Approximation
        Each has ``polynomial``, ``residual``, ``roots`` and ``loss``. They are sorted by their roots.

    Examples
    --------
    >>> best = approximate("x^3", 2, 5, {0, 1, 2, 3})
    >>> len(best), best[0].polynomial, best[0].roots, best[0].loss
    (4, Polynomial('3*x^2 - 2*x'), (0, 1, 2), Fraction(1, 1))
    """
    model = PolynomialOptions(p, degree=degree, base=base, time_limit=time_limit, n_jobs=n_jobs).checked()
    if limit is not None:
        whole_option("limit", limit, 1, sys.maxsize)
    target = Polynomial(polynomial)
    S = _point_set(points, degree)
    if target.degree <= degree:
        return [Approximation(target, Polynomial([], target.variable), None, Fraction(0))]
    point_bits = max(max(abs(x.numerator), x.denominator) for x in S).bit_length()
    size = len(S) * (target.degree * point_bits + height(target.flint)) // 8
    closed_form = len(S) <= degree + 2
    copies = min(limit or len(S), len(S)) if closed_form else 1
    check_limit("the memory for the approximation, in bytes,", size * copies, MAX_DENSE_CELLS)
    optima = (_missing_one_point if closed_form else _searched)(target, S, model)
    found = []
    for best, loss in islice(optima, limit):
        residual = Polynomial(target.flint - best, target.variable)
        found.append(Approximation(Polynomial(best, target.variable), residual, _roots(residual, S), loss))
    return sorted(found, key=lambda one: one.roots or ())


def check_residual(polynomial: object, degree: int | None = None) -> ResidualCheck:
    """Test whether a polynomial can be the residual of an optimal approximation of this degree.

    A residual has at least ``degree + 1`` distinct rational roots (Theorem 4). So if its own degree is
    ``degree + 1``, which is the default, no root is multiple (Corollary 5) or irrational (Corollary 6).

    Parameters
    ----------
    polynomial : str, sequence of numbers, or a polynomial
        As for ``approximate``.
    degree : int, optional
        The largest degree of an approximation.

    Returns
    -------
    ResidualCheck
        It has ``possible`` and ``reason``, and is true if the polynomial passes.

    Examples
    --------
    >>> check_residual("x^3 - 2x")
    ResidualCheck(possible=False, reason='2 of its roots are not rational (Corollary 6)')
    >>> bool(check_residual("x^3 - x"))
    True
    """
    residual = Polynomial(polynomial)
    needed = max(residual.degree, 1) if degree is None else whole_option("degree", degree, 0, MAX_DEGREE) + 1
    if residual.degree < 0:
        return ResidualCheck(True, "it is the residual of an exact fit")
    roots = residual.rational_roots()
    count = f"it has {len(roots)} distinct rational root(s), and Theorem 4 asks for {needed}"
    if len(roots) >= needed or residual.degree != needed:
        return ResidualCheck(len(roots) >= needed, count)
    reasons = [f"{number_text(x)} is a multiple root (Corollary 5)" for x in roots if roots[x] > 1]
    if irrational := residual.degree - sum(roots.values()):
        reasons.append(f"{irrational} of its roots are not rational (Corollary 6)")
    return ResidualCheck(False, "; ".join(reasons))


def _point_set(points: object, degree: int) -> list[Exact]:
    given = exact_array(list(points) if isinstance(points, Set | Iterator) else points, "points")
    if given.ndim != 1:
        raise ValueError(f"points must be one list of numbers, got shape {given.shape}")
    S = sorted(set(given.tolist()))
    if len(S) <= degree:
        raise ValueError(
            f"infinitely many polynomials of degree {degree} pass through {len(S)} distinct point(s); "
            f"give at least {degree + 1}"
        )
    return S


def _vanishing_on(points: list[Exact]) -> fmpq_poly:
    """Return the product of ``x - point``, by halves."""
    if len(points) < 2:
        return math.prod((fmpq_poly([-as_flint(x), 1]) for x in points), start=fmpq_poly([1]))
    return _vanishing_on(points[::2]) * _vanishing_on(points[1::2])


def _missing_one_point(
    target: Polynomial, S: list[Exact], model: PolynomialOptions
) -> Iterator[tuple[fmpq_poly, Fraction]]:
    """Theorem 8's closed form, for a set with at most one point to spare.

    Let the interpolant on S lead with a. The Q that misses only x_j leaves it the residual
    ``a * prod(x - x_i for i != j)``, whose norm at x_j is the loss. The theorem's equidistant points make
    all j tie; for other points, the least norms win.
    """
    p = model.p
    vanishing = _vanishing_on(S)
    interpolant = target.flint % vanishing
    if interpolant.degree() <= model.degree:
        yield interpolant, Fraction(0)
        return
    lead = interpolant.leading_coefficient()
    slope = Polynomial(vanishing.derivative() * lead)  # At x_j, this is that residual.
    levels = [scalar_valuation(slope(x), p) for x in S]
    deepest = max(levels)
    for x, level in zip(S, levels, strict=True):
        if level == deepest:
            yield interpolant - vanishing // _vanishing_on([x]) * lead, cost(level, check_base(model.base, p))


def _searched(
    target: Polynomial, S: list[Exact], model: PolynomialOptions
) -> Iterator[tuple[fmpq_poly, Fraction]]:
    fit = PolynomialFit.train(model, objects(S)[:, None], objects([target(x) for x in S]))
    if fit.interrupted:
        raise KeyboardInterrupt
    if not fit.optimal_:
        raise TimeoutError(f"no approximation was proven optimal in the time limit of {model.time_limit} s")
    for coef, intercept in fit.optima():
        yield Polynomial([intercept, *coef]).flint, fit.loss_


def _roots(residual: Polynomial, S: list[Exact]) -> tuple[Exact, ...]:
    """Divide out the roots in S, which are most of them, and search only the quotient."""
    known = [x for x in S if not residual.flint(as_flint(x))]
    rest = Polynomial(residual.flint // _vanishing_on(known))
    return tuple(sorted({*known, *rest.rational_roots()}))
