"""Recovery of planted Mahler weights, and the digit search against the paper's random walk."""

import warnings
from statistics import median

import numpy as np
import workloads
from harness import options, row, timed

from padicfit import MahlerRegression
from padicfit.mahler.basis import Basis

ROWS, PRECISION, WALK_SECONDS = 20_000, 10, 30
CASES = [(3, 8, 0.3), (3, 26, 0.3), (3, 100, 0.3), (3, 242, 0.3), (2, 1023, 0)]


def problem(p, degree, noise, seed):
    X, y, planted = workloads.mahler(p, 2, degree, PRECISION, ROWS, seed=seed, noise=noise)
    return np.array(X), np.array(y), planted


def recovery(args):
    row("p", "K", "outliers", "planted weights", "loss 0", "proven", "design, ms", "median fit, s")
    for p, degree, noise in CASES:
        if args.only not in f"K={degree};":
            continue
        model = MahlerRegression(p, degree=degree, precision=PRECISION, n_jobs=-1)
        counts, seconds = np.zeros(3, int), []
        for seed in range(args.seed, args.seed + args.seeds):
            X, y, planted = problem(p, degree, noise, seed)
            seconds.append(timed(model.fit, X, y)[1])
            counts += [model.coef_.tolist() == planted, model.loss_ == 0, model.optimal_]
        design = timed(Basis(degree, p, PRECISION).design, X, repeats=3)[1]
        shares = [f"{count}/{args.seeds}" for count in counts]
        row(p, degree, f"{noise:.0%}", *shares, f"{1000 * design:.0f}", f"{median(seconds):.2f}")


def against_walk(args):
    X, y, planted = problem(3, 26, 0.3, args.seed)
    shared = {"degree": 26, "precision": PRECISION, "n_jobs": -1, "time_limit": WALK_SECONDS}
    digits = MahlerRegression(3, **shared).fit(X, y)
    slow = np.concatenate([np.geomspace(1, 1e10, 200), np.full(10_000, 1e10)])
    models = {
        "digit search": digits,
        "walk, default schedule": MahlerRegression(3, solver="walk", **shared),
        f"walk, {WALK_SECONDS} s": MahlerRegression(3, solver="walk", beta=slow, **shared),
    }
    row("solver", "mean loss", "planted weights", "proven", "seconds", "steps", "first step at that loss")
    for name, model in models.items():
        seconds = timed(model.fit, X, y)[1]
        history = getattr(model, "loss_history_", None)
        steps = (len(history), history.index(min(history)) + 1) if history else ("", "")
        found = model.coef_.tolist() == planted
        row(name, f"{float(model.loss_ / ROWS):.6f}", found, model.optimal_, f"{seconds:.3f}", *steps)


if __name__ == "__main__":
    parts = {"recovery": recovery, "walk": against_walk}
    arguments = options(__doc__, list(parts))
    warnings.filterwarnings("ignore", "the fit is not proven")
    MahlerRegression(3, degree=8, precision=PRECISION).fit(*problem(3, 8, 0.3, 0)[:2])  # Warm up.
    parts[arguments.part](arguments)
