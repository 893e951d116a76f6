"""Nasty small problems, and an oracle that shares no code with the product."""

from fractions import Fraction
from itertools import combinations

from flint import fmpq, fmpq_mat
from hypothesis import strategies as st

primes = st.sampled_from([2, 2, 3, 3, 5, 409, 2**61 - 1])


def numbers(p):
    small = st.integers(-4, 4)
    return st.one_of(
        small,
        small,
        st.builds(lambda a, b, k: a + b * p**k, small, small, st.integers(1, 40)),
        st.builds(Fraction, small, st.sampled_from([2, 3, 7, p, p * p])),
        st.integers(-(2**70), 2**70),
    )


@st.composite
def tables(draw, values, features=3, rows=7):
    """Draw X and y, often with repeated rows and dependent columns."""
    width = draw(st.integers(1, features))
    X = draw(st.lists(st.lists(values, min_size=width, max_size=width), min_size=1, max_size=rows))
    if draw(st.integers(0, 3)) == 3:
        X = [[*row[:-1], 2 * row[0] + 1] for row in X]
    if draw(st.integers(0, 3)) == 3:
        X[-1] = X[0]
    return X, [draw(values) for _ in X]


def size(x, p):
    x, result = Fraction(x), Fraction(1)
    while x and x.numerator % p == 0:
        x, result = x / p, result / p
    while x.denominator % p == 0:
        x, result = x * p, result * p
    return result if x else Fraction(0)


def _matrix(rows):
    return fmpq_mat([[fmpq(x.numerator, x.denominator) for x in row] for row in rows])


def rank(rows):
    return _matrix(rows).rank() if rows else 0


def residuals(design, y, coef):
    return [t - sum(a * c for a, c in zip(row, coef, strict=True)) for row, t in zip(design, y, strict=True)]


def loss(design, y, coef, p):
    return sum(size(r, p) for r in residuals(design, y, coef))


def models_through_rows(design, y):
    """Return the model through each largest set of independent rows, with zeros for dependent columns."""
    width, full, found = len(design[0]), rank(design), set()
    for chosen in combinations(range(len(y)), full):
        if rank([design[i] for i in chosen]) == full:
            coef = [0] * width
            for row in _matrix([[*design[i], y[i]] for i in chosen]).rref()[0].tolist() if full else []:
                coef[next(j for j in range(width) if row[j])] = Fraction(int(row[-1].p), int(row[-1].q))
            found.add(tuple(coef))
    return found


def optima(design, y, p):
    """Return the least loss, and the models through rows that reach it."""
    losses = {coef: loss(design, y, coef, p) for coef in models_through_rows(design, y)}
    least = min(losses.values())
    return least, {coef for coef in losses if losses[coef] == least}


def with_ones(X):
    return [[*row, 1] for row in X]
