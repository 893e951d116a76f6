"""Regression on polynomials, where an error costs 2 to the power of its degree."""

from padicfit import RationalFunction, degree_valuation, fit_ultrametric

# Each target is (t + 1) times the input, plus t. The first two have a wrong constant term.
X = [["1"], ["t"], ["t^2"], ["t^3 - 1"], ["2t^2 + t"], ["t^4"]]
y = ["2t + 4", "t^2 + 2t - 1", "t^3 + t^2 + t", "t^4 + t^3 - 1", "2t^3 + 3t^2 + 2t", "t^5 + t^4 + t"]

fit = fit_ultrametric(X, y, degree_valuation, field=RationalFunction)
print(f"y = ({fit.coef[0]}) x + {fit.intercept}, with loss {fit.loss}; proven: {fit.optimal}")
