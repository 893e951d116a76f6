"""Recover an exact price formula from a table in which four rows of five are corrupt."""

import numpy as np

from padicfit import PadicLinearRegression

rng = np.random.default_rng(0)
quantities = rng.integers(1, 10_000, size=(2000, 3))
cents = quantities @ [1250, 399, -75] + 500
corrupt = rng.random(len(cents)) < 0.8
cents[corrupt] = rng.integers(10**7, size=corrupt.sum())

model = PadicLinearRegression(loss="count").fit(quantities, cents)
print(model.equation("cents"))
print(f"{len(model.support_)} of {len(cents)} rows obey it; proven the most: {model.optimal_}")
