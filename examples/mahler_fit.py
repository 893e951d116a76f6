"""Recover the weights of a Mahler series, and its degree, from rows of which 30% are wrong."""

import numpy as np

from padicfit import MahlerRegression, interleave, mahler_basis

random = np.random.default_rng(0)
weights = random.integers(1, 3**6, 6)
X = random.integers(-(10**6), 10**6, (2000, 2))
y = mahler_basis(interleave(X, 3, precision=10), 5, 3, precision=6) @ weights % 3**6
y = np.where(random.random(len(y)) < 0.3, random.integers(0, 3**6, len(y)), y)

model = MahlerRegression(p=3, degree=[2, 5, 8], precision=6).fit(X, y)
print("planted:", weights.tolist())
print("found:  ", model.coef_.tolist(), "at degree", model.degree_, "proven" * model.optimal_)
