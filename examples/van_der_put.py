"""Recover a rule on residues from noisy rows, with the price of a rule chosen by cross-validation."""

import numpy as np
from sklearn.model_selection import GridSearchCV

from padicfit import VanDerPutRegression

random = np.random.default_rng(0)
x = random.integers(0, 10**9, 3000)
y = np.where(x % 3 == 0, 10, np.where(x % 9 == 4, 20, 30))
y = np.where(random.random(len(x)) < 0.3, random.integers(0, 1000, len(x)), y)

search = GridSearchCV(VanDerPutRegression(p=3), {"alpha": [0, 1, 4, 16]}).fit(x[:, None], y)
print(search.best_params_, *search.best_estimator_.rules(), sep="\n")
