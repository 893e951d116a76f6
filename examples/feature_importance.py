"""Find which feature matters, by the least loss without each."""

import numpy as np

from padicfit import PadicLinearRegression, feature_importance

rng = np.random.default_rng(0)
X = rng.integers(10**6, size=(40, 2))
y = X[:, 0] + 5**4 * rng.integers(100, size=40)  # The first feature gives the four lowest digits.

model = PadicLinearRegression(p=5).fit(X, y)
print(f"with both features: loss {float(model.loss_):.4g}")
for name, without in feature_importance(model, X, y).items():
    print(f"without {name}: loss {float(without.loss):.4g}, proven: {without.optimal}")
