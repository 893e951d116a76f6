"""The digit search beside its yardsticks: warm, on all cores, through ``fit``.

python benchmarks/linear.py reference|primes|scaling|count|polynomial [--data DIR]
"""

import csv
import math
import resource
import statistics
from pathlib import Path

import numpy as np
import workloads
from harness import options, row, timed
from sklearn.linear_model import RANSACRegressor

from padicfit import PadicLinearRegression, PadicPolynomialRegression

CASES = [
    ("noise", 2, 1, 1_000_000),
    ("noise", 2, 2, 100_000),
    ("noise", 2, 4, 10_000),
    ("noise", 2, 8, 1000),
    ("noise", 3, 3, 10_000),
    ("noise", 409, 2, 1000),
    ("outliers", 2, 2, 1_000_000),
    ("outliers", 2, 16, 10_000),
    ("outliers", 3, 10, 10_000),
    ("digitwise", 5, 6, 100_000),
]


def arrays(*case, **settings):
    X, y, planted = workloads.make(*case, seed=args.seed, **settings)
    return np.array(X), np.array(y), planted


def proven_fit(model, X, y):
    model.fit(X, y)  # Warms up.
    model, seconds = timed(model.fit, X, y, repeats=3)
    assert model.optimal_
    return model, seconds


def beside_reference(name, p, X, y):
    from digit_search import least_loss

    least_loss([[1, 1], [2, 1], [3, 1], [5, 1]], [1, 5, 2, 9], min(p, 3))
    model, seconds = proven_fit(PadicLinearRegression(p, n_jobs=-1), X, y)
    loss, reference_seconds = timed(least_loss, np.column_stack([X, np.ones(len(y), X.dtype)]), y, p)
    assert loss == model.loss_
    row(name, f"{reference_seconds:.2f} s", f"{seconds * 1000:.0f} ms", f"{reference_seconds / seconds:.0f}x")
    return reference_seconds / seconds


def reference():
    named = {" ".join(map(str, case)): case for case in CASES}
    ratios = [
        beside_reference(name, case[1], *arrays(*case)[:2])
        for name, case in named.items()
        if args.only in name
    ]
    row("geometric mean", "", "", f"{statistics.geometric_mean(ratios or [1]):.0f}x")
    if args.data:
        _, *lines = csv.reader(Path(args.data, "zorgette", "missions-300.csv").read_text().splitlines())
        table = np.array([[int(cell) for cell in line] for line in lines], object)
        beside_reference("Zorgette, 300 missions", 409, table[:, 1:], table[:, 0])


def primes():
    for p in (1000003, 2**61 - 1):
        for kind, features, rows in (("noise", 2, 200), ("outliers", 3, 100_000)):
            X, y, _ = arrays(kind, p, features, rows, noise=0.5)
            row(kind, p, features, rows, f"{proven_fit(PadicLinearRegression(p, n_jobs=-1), X, y)[1]:.3f} s")


def scaling():
    for rows in (100_000, 1_000_000):
        X, y, _ = arrays("outliers", 2, 2, rows)
        _, seconds = proven_fit(PadicLinearRegression(2, n_jobs=-1), X, y)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        row(rows, f"{seconds * 1000:.1f} ms", f"{peak:.0f} MB in the whole process")


def count():
    X, y, planted = arrays("outliers", 2, 3, 10_000, noise=0.8)
    model, seconds = proven_fit(PadicLinearRegression(loss="count", n_jobs=-1), X, y)
    assert [*model.coef_, model.intercept_] == planted
    trials = math.ceil(math.log(0.01) / math.log(1 - 0.2**4))
    ransac = RANSACRegressor(residual_threshold=0.5, max_trials=trials, random_state=args.seed)
    ransac, ransac_seconds = timed(ransac.fit, X, y)
    found = np.rint([*ransac.estimator_.coef_, ransac.estimator_.intercept_]).tolist() == planted
    row("count", f"{seconds:.3f} s", "proven")
    row(f"RANSAC, {trials} trials", f"{ransac_seconds:.3f} s", "right" if found else "wrong")
    row("ratio", f"{ransac_seconds / seconds:.1f}x", "")


def polynomial():
    X, y, planted = workloads.polynomial(5, 100_000, seed=args.seed)
    for p in (2, 3, 409):
        model, seconds = proven_fit(PadicPolynomialRegression(p, degree=5, n_jobs=-1), X, y)
        assert [model.intercept_, *model.coef_] == planted
        row(p, f"{seconds:.2f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (reference, primes, scaling, count, polynomial)}
    args = options(__doc__, parts)
    parts[args.part]()
