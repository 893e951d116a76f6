"""Polynomials over Q in one variable, and their rational roots."""

import sys
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq, fmpq_poly, fmpz_poly, nmod_poly
from gmpy2 import mpz

from padicfit.arithmetic.arrays import exact_array, objects
from padicfit.arithmetic.exact import Exact, exact_option, number_text, prime_above, quoted, ratio
from padicfit.limits import MAX_DEGREE, check_limit
from padicfit.theory.polynomial_text import parse_polynomial

_TO_POWERS: dict[type, Callable[..., object]] = {
    np.polynomial.Polynomial: list,
    np.polynomial.Chebyshev: np.polynomial.chebyshev.cheb2poly,
    np.polynomial.Hermite: np.polynomial.hermite.herm2poly,
    np.polynomial.HermiteE: np.polynomial.hermite_e.herme2poly,
    np.polynomial.Laguerre: np.polynomial.laguerre.lag2poly,
    np.polynomial.Legendre: np.polynomial.legendre.leg2poly,
}


class Polynomial:
    """A polynomial with exact rational coefficients.

    Parameters
    ----------
    source : str, sequence of numbers, or a polynomial
        Text such as ``"(x - 1)^2 + x/2"``, which is parsed and never run; the coefficients from the constant
        up; or a polynomial of NumPy's, SymPy's or FLINT's.
    variable : str, optional
        The letter that it is written with. The default is the text's own letter, or x.

    Attributes
    ----------
    coef : tuple of degree + 1 int or Fraction
        The coefficients from the constant up.
    degree : int
        It is -1 for the zero polynomial.

    Examples
    --------
    >>> cubic = Polynomial("(2x - 1)(x + 3)^2")
    >>> cubic, cubic.coef, cubic(1)
    (Polynomial('2*x^3 + 11*x^2 + 12*x - 9'), (-9, 12, 11, 2), 16)
    """

    def __init__(self, source: object, variable: str | None = None) -> None:
        self.flint, letter = _read(source)
        self.variable: str = variable or letter or "x"

    @property
    def coef(self) -> tuple[Exact, ...]:
        """The coefficients from the constant up. The zero polynomial has none."""
        return tuple(ratio(c.p, c.q) for c in self.flint.coeffs())

    @property
    def degree(self) -> int:
        """The degree, which is -1 for the zero polynomial."""
        return self.flint.degree()

    def rational_roots(self) -> dict[Exact, int]:
        """Find every rational root.

        Returns
        -------
        dict of int or Fraction to int
            Each root, in rising order, with its multiplicity.

        Examples
        --------
        >>> Polynomial("(2x - 1)(x + 3)^2 (x^2 - 2)").rational_roots()
        {-3: 2, Fraction(1, 2): 1}
        """
        if not self.flint:
            raise ValueError("every number is a root of the zero polynomial")
        _, factors = self.flint.numer().factor_squarefree()
        return dict(sorted((root, times) for factor, times in factors for root in _simple_roots(factor)))

    def __call__(self, x: object) -> Exact:
        """Return the exact value at one number."""
        value = self.flint(as_flint(exact_option("x", x)))
        return ratio(value.p, value.q)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.flint == other.flint

    def __hash__(self) -> int:
        return hash(self.coef)

    def __reduce__(self) -> tuple[object, ...]:
        return Polynomial, (self.coef, self.variable)

    def __str__(self) -> str:
        terms = []
        for k, c in enumerate(self.coef):
            if c:
                factor = "" if c == 1 else "-" if c == -1 else number_text(c) + "*"
                power = self.variable if k == 1 else f"{self.variable}^{k}"
                terms.append(factor + power if k else number_text(c))
        return " + ".join(reversed(terms)).replace("+ -", "- ") or "0"

    def __repr__(self) -> str:
        return f"Polynomial('{self}')"


def as_flint(x: Exact) -> fmpq:
    """Return an exact number as FLINT's."""
    return fmpq(x.numerator, x.denominator)


def _simple_roots(squarefree: fmpz_poly) -> Iterator[Exact]:
    """Find the roots modulo a prime and lift them by Newton's method, which is far quicker than factoring.

    A rational root times the leading coefficient is an integer within twice the largest coefficient, by
    Cauchy's bound, so enough digits fix it.
    """
    coef = [mpz(int(c)) for c in reversed(squarefree.coeffs())]
    lead, prime = coef[0], prime_above(2**30)
    while lead % prime == 0 or (low := nmod_poly(squarefree, prime)).gcd(low.derivative()).degree():
        prime = prime_above(prime)
    x, enough = nmod_poly([0, 1], prime), 4 << squarefree.height_bits()
    for start, _ in low.gcd(x.pow_mod(prime, low) - x).roots():
        root, modulus = mpz(int(start)), mpz(prime)
        while True:
            guess = ratio((lead * root + modulus // 2) % modulus - modulus // 2, lead)
            if not (guess and coef[-1] % guess.numerator) and not squarefree(as_flint(guess)):
                yield guess
                break
            if modulus > enough:
                break
            modulus, value, slope = modulus**2, mpz(0), mpz(0)
            for c in coef:  # Horner's rule.
                value, slope = (value * root + c) % modulus, (slope * root + value) % modulus
            root = (root - value * pow(slope, -1, modulus)) % modulus


def _read(source: Any) -> tuple[fmpq_poly, str | None]:
    """Return a polynomial in any accepted form as FLINT's, with the name of its variable if it has one."""
    if isinstance(source, str):
        return parse_polynomial(source)
    if isinstance(source, Polynomial):
        return source.flint, source.variable
    if isinstance(source, fmpq_poly | fmpz_poly):
        return fmpq_poly(source), None
    if isinstance(source, np.poly1d):
        return _of_coefficients(source.coeffs[::-1]), source.variable
    if type(source) in _TO_POWERS:  # NumPy's own conversion would pass through floats.
        series = objects([*map(Fraction, exact_array(source.coef, "the coefficients").tolist())])
        a, b, c, d = map(as_flint, exact_array([*source.domain, *source.window], "the domain").tolist())
        mapped = fmpq_poly([-a, 1]) * (d - c) / (b - a) + c
        return _of_coefficients(_TO_POWERS[type(source)](series))(mapped), source.symbol
    if (sympy := sys.modules.get("sympy")) and isinstance(source, sympy.Expr | sympy.Poly):
        symbols = source.free_symbols or [sympy.Symbol("x")]
        found = source if source.is_Poly and source.gen.is_Symbol else source.as_expr().as_poly(*symbols)
        if found is None or len(found.gens) > 1 or not (found.domain.is_ZZ or found.domain.is_QQ):
            raise ValueError(f"{quoted(str(source))} is not a polynomial in one variable over the rationals")
        return _of_coefficients(found.all_coeffs()[::-1]), str(found.gen)
    if callable(source):
        raise ValueError(f"this {type(source).__name__} is not a polynomial over the rationals")
    return _of_coefficients(source), None


def _of_coefficients(values: object) -> fmpq_poly:
    coef = exact_array(values, "the coefficients")
    if coef.ndim > 1:
        raise ValueError(f"the coefficients must be one list, got shape {coef.shape}")
    check_limit("the degree of the polynomial", coef.size - 1, MAX_DEGREE)
    return fmpq_poly([as_flint(c) for c in coef.ravel().tolist()])
