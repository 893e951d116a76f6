"""Read a polynomial in one variable from text. Nothing is evaluated as Python.

The operators are ``+ - * / ^ **``, with brackets. A letter or a bracket after a value multiplies it, as in
``3x`` and ``(x - 1)(x + 1)``.
"""

import re
from typing import NoReturn

from flint import fmpq, fmpq_poly

from padicfit.arithmetic.exact import parse_number, quoted
from padicfit.limits import MAX_DEGREE, MAX_DIGITS, MAX_POLYNOMIAL_BITS, MAX_POLYNOMIAL_NESTING, check_limit

# An empty token ends the text.
_TOKEN = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|\*\*|[A-Za-z]+|\S|\Z")
_BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, "^": 3}
_LINEAR_DISCOUNT = 16  # A sum or a scaling is this much cheaper than a product of the same size.


def parse_polynomial(text: str) -> tuple[fmpq_poly, str | None]:
    """Return the polynomial that a text spells, and the letter of its variable if it has one.

    >>> parse_polynomial("(t - 1)(t + 1)/2")
    (1/2*x^2 + (-1/2), 't')
    """
    check_limit("the length of a polynomial's text", len(text), MAX_DIGITS)
    parser = _Parser(text)
    value = parser.expression()
    if parser.token:
        parser.fail("expected an operator")
    return value, parser.variable


def height(value: fmpq_poly) -> int:
    """Return the bits in the longest coefficient, over a common denominator."""
    return max(value.numer().height_bits(), value.denom().bit_length())


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.ahead = list(_TOKEN.finditer(text))[::-1]
        self.variable: str | None = None
        self.work = 0

    @property
    def token(self) -> str:
        return self.ahead[-1][0].replace("**", "^")

    def fail(self, reason: str) -> NoReturn:
        place = f"character {self.ahead[-1].start() + 1}" if self.token else "at its end"
        raise ValueError(f"the polynomial {quoted(self.text)}, {place}: {reason}")

    def charge(self, degree: int, bits: int, discount: int = 1) -> None:
        """Refuse a result that would be too large, before it is computed."""
        check_limit("the degree of the polynomial", degree, MAX_DEGREE)
        check_limit("the number of digits in a coefficient", bits * 3 // 10, MAX_DIGITS)
        self.work += (max(degree, 0) + 1) * bits // discount + bits * (bits >> 18)  # The last is for gcds.
        check_limit("the number of bits needed to expand the polynomial", self.work, MAX_POLYNOMIAL_BITS)

    def expression(self, binding: int = 0, depth: int = 0) -> fmpq_poly:
        """Read a value, and apply the operators after it that bind more tightly than this."""
        check_limit("the nesting of a polynomial's brackets and powers", depth, MAX_POLYNOMIAL_NESTING)
        value = self.operand(depth)
        while True:
            operator = "*" if self.token == "(" or self.token.isalpha() else self.token
            if _BINDING.get(operator, 0) <= binding:
                return value
            if operator == self.token:
                self.ahead.pop()
            if operator == "^":
                value = self.power(value, self.expression(_BINDING["*"], depth + 1))
            else:
                value = self.combined(value, operator, self.expression(_BINDING[operator], depth))

    def operand(self, depth: int) -> fmpq_poly:
        token = self.token
        if token.isalpha():
            if len(token) > 1 or self.variable not in (None, token):
                self.fail("there must be one variable, written as one letter")
            self.variable = self.ahead.pop()[0]
            return fmpq_poly([0, 1])
        if not re.match(r"[(+-]|\.?[0-9]", token):
            self.fail("expected a number, a variable or '('")
        self.ahead.pop()
        if token in ("+", "-"):
            return int(f"{token}1") * self.expression(_BINDING["*"], depth + 1)
        if token == "(":
            value = self.expression(0, depth + 1)
            if self.token != ")":
                self.fail("expected ')'")
            self.ahead.pop()
            return value
        value = fmpq_poly([fmpq(*parse_number(token).as_integer_ratio())])
        self.charge(0, height(value))
        return value

    def combined(self, a: fmpq_poly, operator: str, b: fmpq_poly) -> fmpq_poly:
        if operator in "+-":
            bits = max(height(a) + b.denom().bit_length(), height(b) + a.denom().bit_length())
            self.charge(max(a.degree(), b.degree()), bits, _LINEAR_DISCOUNT)
            return a + b if operator == "+" else a - b
        if operator == "/" and b.degree() != 0:
            self.fail("a divisor must be a number other than 0")
        discount = 1 if min(a.degree(), b.degree()) > 1 else _LINEAR_DISCOUNT
        self.charge(a.degree() + b.degree(), height(a) + height(b), discount)
        return a * b if operator == "*" else a / b[0]

    def power(self, value: fmpq_poly, exponent: fmpq_poly) -> fmpq_poly:
        if exponent.degree() > 0 or exponent[0].q != 1 or (exponent[0] < 0 and value.degree() != 0):
            self.fail("an exponent must be whole, and only a nonzero number takes a negative one")
        times = abs(int(exponent[0].p))
        check_limit("an exponent in the polynomial", times, 4 * MAX_DIGITS)
        if exponent[0] < 0:
            value = fmpq_poly([1 / value[0]])
        length = max(sum(map(abs, value.numer().coeffs())), value.denom())  # Bounds each factor's effect.
        self.charge(value.degree() * times, int(length - 1).bit_length() * times + 1)
        if value.degree() == 1 and not value[0]:  # FLINT would expand (0 + c*x)**n by binomials.
            return fmpq_poly([value[1] ** times]).left_shift(times)
        return value**times
