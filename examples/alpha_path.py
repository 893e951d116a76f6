"""List every optimal cubic as the penalty on its coefficients rises from 0."""

from padicfit import PadicPolynomialRegression, alpha_path

X = [[x] for x in range(12)]
y = [9 * x**3 + x + 1 for [x] in X]
y[4], y[7] = 0, 2

for one in alpha_path(PadicPolynomialRegression(p=3, degree=3), X, y):
    print(f"alpha from {one.low} to {one.high}: {one.model.equation()}, with loss {one.loss}")
