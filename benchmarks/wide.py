"""Recovery of planted coefficients in wide models, with default settings on all cores.

python benchmarks/wide.py recovery|frontier [--seeds N]
"""

import statistics
import warnings

import numpy as np
import workloads
from harness import options, row, timed
from sklearn.exceptions import ConvergenceWarning

from padicfit import PadicLinearRegression

CASES = [
    ("outliers", 7, 100, 10_000, 0.1),
    ("outliers", 7, 20, 10_000, 0.4),
    ("outliers", 2, 60, 10_000, 0.3),
    ("outliers", 409, 5, 10_000, 0.7),
    ("digitwise", 5, 50, 100_000, 0.1),
    ("outliers", 7, 20, 100_000, 0.1),
]


def trials(kind, p, features, rows, noise):
    """Return how many seeds were recovered and proven, and the time of each."""
    recovered, proven, times = 0, 0, []
    for seed in range(args.seed, args.seed + args.seeds):
        X, y, planted = workloads.make(kind, p, features, rows, seed, noise)
        model, seconds = timed(PadicLinearRegression(p, n_jobs=-1).fit, np.array(X), np.array(y))
        recovered += [*model.coef_, model.intercept_] == planted
        proven += model.optimal_
        times.append(seconds)
    return recovered, proven, times


def recovery():
    for case in CASES:
        if args.only in (name := " ".join(map(str, case))):
            recovered, proven, times = trials(*case)
            row(name, recovered, proven, f"{statistics.median(times):.1f} s", f"{max(times):.1f} s")


def frontier():
    shares = (0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7)
    row("Features", *(f"{share:.0%}" for share in shares))
    for features in (5, 10, 20, 50, 100, 200):
        cells, recovered = [], args.only in str(features)
        for share in shares:
            if not recovered:  # More noise is harder still.
                cells.append("")
                continue
            recovered, proven, times = trials("outliers", 7, features, 10_000, share)
            cells.append(f"{recovered}/{proven}, {statistics.median(times):.1f} s")
        row(features, *cells)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    parts = {part.__name__: part for part in (recovery, frontier)}
    args = options(__doc__, parts)
    PadicLinearRegression(409).fit(*workloads.make("outliers", 409, 8, 1000)[:2])  # Warms up.
    parts[args.part]()
