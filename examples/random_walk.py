"""Train a Mahler series by the random walk, beside the exact expected loss of each step."""

import numpy as np

from padicfit import MahlerRegression, step_law

x = np.arange(30)
X, y = x[:, None], np.where(x % 10 == 0, 1, x**2 + 7)  # Three rows are outliers.
betas, steps = [0, 3, 10, 20, 40, 100, 300, 1000], 200
model = MahlerRegression(p=3, degree=2, precision=3, solver="walk", beta=np.repeat(betas, steps)).fit(X, y)
law = step_law(model, X, y)

print(" beta  expected loss  the walk's mean loss")
for beta, losses in zip(betas, np.reshape(model.loss_history_, (-1, steps)), strict=True):
    print(f"{beta:5}  {law.expected_loss(beta):13.4f}  {float(losses.mean()):20.4f}")
print(f"{model.equation()}, with the mean loss {float(law.mean_loss(model.coef_)):.4f}")

near = model.coef_ + np.array([9, 0, 0])
print(f"With one digit wrong, a step helps on average only above beta = {law.critical_beta(near):.1f}.")
