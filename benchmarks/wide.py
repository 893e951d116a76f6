"""Wide models with planted coefficients: are they recovered, proven by random trials, or proven outright?

python benchmarks/wide.py cases|frontier [--seeds N] [--time-limit SECONDS] [--only TEXT]

Each fit has all cores and is timed after a fit that loads the kernels. Seeds count from 1.
"""

import argparse
import statistics
import warnings

import numpy as np
import workloads
from hard_cases import compile_kernels
from harness import row, timed
from sklearn.exceptions import ConvergenceWarning

from padicfit import PadicLinearRegression

CASES = {
    "20-at-40%": ("outliers", 7, 20, 10_000, 0.4),
    "10-at-70%": ("outliers", 7, 10, 10_000, 0.7),
    "60-at-30%": ("outliers", 2, 60, 10_000, 0.3),
    "100-at-10%": ("outliers", 7, 100, 10_000, 0.1),
    "digitwise-50": ("digitwise", 5, 50, 100_000, 0.1),
}
OUTCOMES = ("missed", "recovered", "trials", "outright")


def fits(kind, p, features, rows, noise):
    """Yield each seed's outcome, as an index of OUTCOMES, its miss probability and its seconds."""
    for seed in range(1, args.seeds + 1):
        X, y, planted = workloads.make(kind, p, features, rows, seed, noise)
        model = PadicLinearRegression(p, n_jobs=-1, time_limit=args.time_limit)
        model, seconds = timed(model.fit, np.array(X), np.array(y))
        is_recovered = [*model.coef_, model.intercept_] == planted
        outcome = is_recovered * (1 + (model.miss_probability_ <= 1e-9) + model.optimal_)
        yield outcome, model.miss_probability_, seconds


def cases():
    row("Case", "Recovered", "At 1e-9 or less", "Largest miss probability", "Median time", "Longest")
    for name, case in CASES.items():
        if args.only in name:
            outcomes, misses, times = zip(*fits(*case), strict=True)
            counts = (f"{sum(outcome >= least for outcome in outcomes)} of {args.seeds}" for least in (1, 2))
            row(
                name,
                *counts,
                f"{max(misses):.1e}",
                f"{statistics.median(times):.2f} s",
                f"{max(times):.2f} s",
            )


def frontier():
    """Outliers at p = 7 in 10,000 rows. A cell has the worst outcome of its seeds and their median time."""
    shares = (0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7)
    row("Features", *(f"{share:.0%}" for share in shares))
    for features in (5, 10, 20, 50, 100, 200):
        if args.only in ("", str(features)):
            cells = []
            for share in shares:
                outcomes, _, times = zip(*fits("outliers", 7, features, 10_000, share), strict=True)
                cells.append(f"{OUTCOMES[min(outcomes)]}, {statistics.median(times):.2f} s")
                if not min(outcomes):  # More outliers are harder still.
                    break
            row(features, *cells, *[""] * (len(shares) - len(cells)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["cases", "frontier"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--time-limit", type=float, default=60, help="of each fit, in seconds")
    parser.add_argument("--only", default="", help="one case's name, or one number of features")
    args = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    compile_kernels()
    for p, features in ((7, 24), (2, 30)):
        PadicLinearRegression(p).fit(*workloads.make("outliers", p, features, 1000)[:2])
    {"cases": cases, "frontier": frontier}[args.part]()
