"""Prove a fit optimal a second time, by code that shares nothing with the solver."""

from padicfit import PadicLinearRegression, verify

X, y = [[7], [3], [1], [7]], [6, 4, 3, 0]
model = PadicLinearRegression(p=2).fit(X, y)

found = verify(model, X, y)
print(found.verdict, "-", found.reason)

found = verify(model, X, [6, 4, 3, 1])  # One target has been changed since the fit.
print(found.verdict, "-", found.reason, "- it is", found.loss)
