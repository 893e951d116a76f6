"""Read a polynomial in one variable from text. Nothing is evaluated as Python.

The operators are ``+ - * / ^ **``, with brackets. A letter or a bracket after a value multiplies it, as in
``3x`` and ``(x - 1)(x + 1)``.
"""

import re
from typing import NoReturn

from flint import fmpq, fmpq_poly

from padicfit.arithmetic.exact import parse_number, quoted
from padicfit.limits import MAX_DEGREE, MAX_DIGITS, MAX_POLYNOMIAL_BITS, MAX_POLYNOMIAL_NESTING, check_limit

_TOKEN = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|\*\*|[⁰¹²³⁴-⁹]+|\S")
_PLAIN = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹\N{MINUS SIGN}\N{EN DASH}·×", "0123456789--**")
_END = ""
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
    if parser.token != _END:
        parser.refuse("an operator")
    return value, parser.variable


def height(value: fmpq_poly) -> int:
    """Return the bits in the longest coefficient, over a common denominator."""
    return max(value.numer().height_bits(), value.denom().bit_length())


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.work = text, 0
        self.variable: str | None = None
        self.ahead = [(_END, len(text))]
        for match in reversed(list(_TOKEN.finditer(text))):
            self.ahead.append((match[0].translate(_PLAIN).replace("**", "^"), match.start()))
            if match[0][0] in "⁰¹²³⁴⁵⁶⁷⁸⁹":
                self.ahead.append(("^", match.start()))

    @property
    def token(self) -> str:
        return self.ahead[-1][0]

    def fail(self, reason: str, place: int) -> NoReturn:
        raise ValueError(f"the polynomial {quoted(self.text)}, character {place + 1}: {reason}")

    def refuse(self, wanted: str) -> NoReturn:
        token, place = self.ahead[-1]
        self.fail(f"expected {wanted}, found {quoted(token) if token else 'the end'}", place)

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
            place = self.ahead[-1][1]
            if operator == "^":
                value = self.power(value, self.expression(_BINDING["*"], depth + 1), place)
            else:
                value = self.combined(value, operator, self.expression(_BINDING[operator], depth), place)

    def operand(self, depth: int) -> fmpq_poly:
        if not re.match(r"[(+-]|\.?[0-9]", self.token) and not self.token.isalpha():
            self.refuse("a number, a variable or '('")
        token, place = self.ahead.pop()
        if token in ("+", "-"):
            return int(f"{token}1") * self.expression(_BINDING["*"], depth + 1)
        if token == "(":
            value = self.expression(0, depth + 1)
            if self.token != ")":
                self.refuse("')'")
            self.ahead.pop()
            return value
        if token.isalpha():
            if self.variable not in (None, token) or self.text[place - 1 : place].isalpha():
                self.fail("there must be one variable, written as one letter", place)
            self.variable = token
            return fmpq_poly([0, 1])
        self.charge(0, height(value := fmpq_poly([fmpq(*parse_number(token).as_integer_ratio())])))
        return value

    def combined(self, a: fmpq_poly, operator: str, b: fmpq_poly, place: int) -> fmpq_poly:
        if operator in "+-":
            bits = max(height(a) + b.denom().bit_length(), height(b) + a.denom().bit_length())
            self.charge(max(a.degree(), b.degree()), bits, _LINEAR_DISCOUNT)
            return a + b if operator == "+" else a - b
        if operator == "/" and b.degree() != 0:
            self.fail("a divisor must be a number other than 0", place)
        discount = 1 if min(a.degree(), b.degree()) > 1 else _LINEAR_DISCOUNT
        self.charge(a.degree() + b.degree(), height(a) + height(b), discount)
        return a * b if operator == "*" else a / b[0]

    def power(self, value: fmpq_poly, exponent: fmpq_poly, place: int) -> fmpq_poly:
        if exponent.degree() > 0 or exponent[0].q != 1 or (exponent[0] < 0 and value.degree() != 0):
            self.fail("an exponent must be whole, and only a nonzero number takes a negative one", place)
        check_limit("an exponent in the polynomial", times := abs(int(exponent[0].p)), 4 * MAX_DIGITS)
        if exponent[0] < 0:
            value = fmpq_poly([1 / value[0]])
        length = max(sum(map(abs, value.numer().coeffs())), value.denom())  # Bounds each factor's effect.
        self.charge(value.degree() * times, int(length - 1).bit_length() * times + 1)
        if value.degree() == 1 and not value[0]:  # FLINT would expand (0 + c*x)**n by binomials.
            return fmpq_poly([value[1] ** times]).left_shift(times)
        return value**times
