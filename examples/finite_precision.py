"""Recover y = x/3 + 2/7 from eight 5-adic digits of each value, and see which digits the rows fix."""

from fractions import Fraction

from padicfit import PadicLinearRegression, expansion

for xs in (range(1, 9), range(25, 225, 25)):
    y = [expansion(Fraction(x, 3) + Fraction(2, 7), 5, 8) for x in xs]
    model = PadicLinearRegression(p=5, precision=8).fit([[x] for x in xs], y)
    print(f"x = {xs[0]}, {xs[1]}, ... and y = {y[0]}, ...\n  {model.equation()}")
