"""Read a polynomial in one variable from text. Nothing is evaluated as Python.

sum     = product (("+" | "-") product)*
product = signed (("*" | "/") signed | power)*      a bare power multiplies: 3x, (x - 1)(x + 1)
signed  = ("+" | "-")* power
power   = atom (("^" | "**") signed)?
atom    = number | letter | "(" sum ")"
"""

import re
from typing import NoReturn

from flint import fmpq, fmpq_poly

from padicfit.arithmetic.exact import parse_number, quoted
from padicfit.limits import MAX_DEGREE, MAX_DIGITS, MAX_POLYNOMIAL_BITS, MAX_POLYNOMIAL_NESTING, check_limit

_TOKEN = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|\*\*|[⁰¹²³⁴-⁹]+|\S")
_PLAIN = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹\N{MINUS SIGN}\N{EN DASH}·×", "0123456789--**")
_END = ""
_LINEAR_DISCOUNT = 16  # A sum or a scaling is this much cheaper than a product of the same size.


def parse_polynomial(text: str) -> tuple[fmpq_poly, str | None]:
    """Return the polynomial that a text spells, and the letter of its variable if it has one.

    >>> parse_polynomial("(t - 1)(t + 1)/2")
    (1/2*x^2 + (-1/2), 't')
    """
    check_limit("the length of a polynomial's text", len(text), MAX_DIGITS)
    parser = _Parser(text)
    value = parser.sum()
    if parser.token != _END:
        parser.refuse("an operator")
    return value, parser.variable


def height(value: fmpq_poly) -> int:
    """Return the bits in the longest coefficient, over a common denominator."""
    return max(value.numer().height_bits(), value.denom().bit_length())


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.depth, self.work = text, 0, 0
        self.variable: str | None = None
        self.ahead = [(_END, len(text))]
        for match in reversed(list(_TOKEN.finditer(text))):
            self.ahead.append((match[0].translate(_PLAIN), match.start()))
            if match[0][0] in "⁰¹²³⁴⁵⁶⁷⁸⁹":
                self.ahead.append(("^", match.start()))

    @property
    def token(self) -> str:
        return self.ahead[-1][0]

    def take(self, *choices: str) -> str | None:
        return self.ahead.pop()[0] if self.token in choices else None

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

    def sum(self) -> fmpq_poly:
        value = self.product()
        while sign := self.take("+", "-"):
            term = self.product()
            bits = max(height(value) + term.denom().bit_length(), height(term) + value.denom().bit_length())
            self.charge(max(value.degree(), term.degree()), bits, _LINEAR_DISCOUNT)
            value = value + term if sign == "+" else value - term
        return value

    def product(self) -> fmpq_poly:
        value = self.signed()
        while (operator := self.take("*", "/")) or self.token == "(" or self.token.isalpha():
            place, factor = self.ahead[-1][1], self.signed()
            if operator == "/":
                if factor.degree() != 0:
                    self.fail("a divisor must be a number other than 0", place)
                factor = fmpq_poly([1 / factor[0]])
            discount = 1 if min(value.degree(), factor.degree()) > 1 else _LINEAR_DISCOUNT
            self.charge(value.degree() + factor.degree(), height(value) + height(factor), discount)
            value *= factor
        return value

    def signed(self) -> fmpq_poly:
        check_limit("the nesting of a polynomial's brackets and powers", self.depth, MAX_POLYNOMIAL_NESTING)
        self.depth += 1
        negative = False
        while sign := self.take("+", "-"):
            negative ^= sign == "-"
        value = self.power()
        self.depth -= 1
        return -value if negative else value

    def power(self) -> fmpq_poly:
        value = self.atom()
        if not self.take("^", "**"):
            return value
        place, exponent = self.ahead[-1][1], self.signed()
        if exponent.degree() > 0 or exponent[0].q != 1 or (exponent[0] < 0 and value.degree() != 0):
            self.fail(
                "an exponent must be a whole number, and only a nonzero number takes a negative one", place
            )
        times = abs(int(exponent[0].p))
        check_limit("an exponent in the polynomial", times, 4 * MAX_DIGITS)
        if exponent[0] < 0:
            value = fmpq_poly([1 / value[0]])
        length = max(sum(map(abs, value.numer().coeffs())), value.denom())  # Bounds each factor's effect.
        self.charge(value.degree() * times, int(length - 1).bit_length() * times + 1)
        if value.degree() == 1 and not value[0]:  # FLINT would expand (0 + c*x)**n by binomials.
            return fmpq_poly([value[1] ** times]).left_shift(times)
        return value**times

    def atom(self) -> fmpq_poly:
        token, place = self.ahead[-1]
        if self.take("("):
            value = self.sum()
            if not self.take(")"):
                self.refuse("')'")
            return value
        if token.isalpha():
            if self.variable not in (None, token) or self.text[place - 1 : place].isalpha():
                self.fail("there must be one variable, written as one letter", place)
            self.variable = self.ahead.pop()[0]
            return fmpq_poly([0, 1])
        if not re.match(r"\.?[0-9]", token):
            self.refuse("a number, a variable or '('")
        number = parse_number(self.ahead.pop()[0])
        value = fmpq_poly([fmpq(number.numerator, number.denominator)])
        self.charge(0, height(value))
        return value
