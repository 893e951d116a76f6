"""Train a Mahler series by the random walk, and watch the loss fall as beta rises."""

import numpy as np

from padicfit import MahlerRegression

x = np.arange(100)
schedule = np.geomspace(1, 10**6, 30)
model = MahlerRegression(p=3, degree=3, precision=5, solver="walk", beta=schedule)
model.fit(x[:, None], x**3 + 7)
for beta, loss in list(zip(schedule, model.loss_history_, strict=True))[::4]:
    print(f"beta {beta:>9,.0f}: mean loss {float(loss):.4f}")
print(model.equation())
