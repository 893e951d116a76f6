"""Find the value of each of 2,000 tags from sums of five of them."""

import numpy as np
from scipy.sparse import csr_array

from padicfit import PadicLinearRegression

random = np.random.default_rng(0)
rows, tags = np.repeat(np.arange(6000), 5), random.integers(0, 2000, 30_000)
X = csr_array((np.ones(30_000, int), (rows, tags)))
values = random.integers(0, 71**7, 2000)

model = PadicLinearRegression(p=71, precision=7, fit_intercept=False).fit(X, X @ values)
print(f"loss {model.loss_}; {np.count_nonzero(model.coef_ == values)} of 2000 values recovered")
