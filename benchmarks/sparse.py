"""Sums of tags modulo 71**7: clean ones of several sizes, and ones with wrong rows.

python benchmarks/sparse.py clean|wrong [--seeds N]

A fit has 20 seconds, and counts as solved if it fits as many rows as are right.
"""

import warnings
from statistics import median

import numpy as np
import workloads
from hard_cases import compile_kernels
from harness import options, row, timed
from scipy.sparse import csr_array

from padicfit import PadicLinearRegression

P, PRECISION = 71, 7
# Columns, rows, tags in a row, wrong rows, and whether there is an intercept.
CASES = {
    "clean": [
        (2500, 5000, 5, 0, False),
        (2500, 5000, 5, 0, True),
        (10_000, 20_000, 5, 0, False),
        (100_000, 300_000, 3, 0, False),
    ],
    "wrong": [
        (2000, 20_000, 2, 6000, True),
        (1000, 20_000, 3, 2000, False),
        (500, 10_000, 5, 100, False),
        (500, 10_000, 5, 500, False),
        (2500, 5000, 5, 3, False),
        (2500, 5000, 5, 50, False),
    ],
}


def problem(columns, rows, tags, wrong, seed):
    X, y, _ = workloads.sparse(P, PRECISION, columns, rows, seed, tags)
    rng, y = np.random.default_rng(seed), np.array(y)
    y[rng.choice(rows, wrong, replace=False)] = rng.integers(P**PRECISION, size=wrong)
    places = np.arange(rows * tags) // tags, np.ravel(X)
    return csr_array((np.ones(rows * tags, np.int64), places), shape=(rows, columns)), y


if __name__ == "__main__":
    args = options(__doc__, list(CASES))
    warnings.filterwarnings("ignore", "the fit is not proven")
    compile_kernels()
    PadicLinearRegression(P, precision=PRECISION).fit(*problem(500, 5000, 3, 100, 0))  # Warm up.
    row("columns", "rows", "tags", "wrong rows", "intercept", "all right rows fitted", "median fit, s")
    for *size, intercept in CASES[args.part]:
        if args.only not in ",".join(map(str, size)) + ";":
            continue
        model = PadicLinearRegression(
            P, precision=PRECISION, fit_intercept=intercept, time_limit=20, n_jobs=-1
        )
        solved, seconds = 0, []
        for seed in range(args.seed, args.seed + args.seeds):
            seconds.append(timed(model.fit, *problem(*size, seed))[1])
            solved += len(model.support_) >= size[1] - size[3]
        row(*(f"{n:,}" for n in size), intercept, f"{solved}/{args.seeds}", f"{median(seconds):.3f}")
