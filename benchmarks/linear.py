"""The digit search beside its yardsticks: warm, on all cores, through ``fit``.

python benchmarks/linear.py reference|primes|scaling|count|polynomial|cp_sat [--data DIR]
python benchmarks/linear.py ten|slow|unproven|compilation --baseline DIR
"""

import csv
import math
import resource
import statistics
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import hard_cases
import numpy as np
import workloads
from harness import CHECKOUT, call, options, row, timed
from sklearn.linear_model import RANSACRegressor

from padicfit import PadicLinearRegression, PadicPolynomialRegression, verify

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
    """The yardstick is the checker's plain search, which is handed the answer and must confirm it."""
    model, seconds = proven_fit(PadicLinearRegression(p, n_jobs=-1), X, y)
    found, reference_seconds = timed(partial(verify, time_limit=None), model, X, y)
    assert found.verdict == "confirmed"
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


def fit_case(name, seed, most_seconds):
    """Return a case's least time over warm fits, its loss, its bound, and whether that is proven."""
    warnings.simplefilter("ignore")
    if name in hard_cases.CASES:
        X, y, settings = hard_cases.CASES[name](seed)
    else:
        kind, *sizes = name.split()
        X, y, settings = hard_cases.synthetic(kind, *map(int, sizes))(seed)
    model = PadicLinearRegression(n_jobs=-1, **settings)
    PadicLinearRegression(**settings | {"time_limit": 0.5}).fit(X, y)  # Loads the kernels.
    times = [timed(model.fit, X, y)[1]]
    while sum(times) < most_seconds and len(times) < 20:
        times.append(timed(model.fit, X, y)[1])
    return min(times), str(model.loss_), float(model.loss_), float(model.lower_bound_), model.optimal_


def on_both(function, *arguments, **environment):
    """Call a function here in new processes, on the baseline and then on this version."""
    return [
        call("linear", function, *arguments, checkout=at, **environment) for at in (args.baseline, CHECKOUT)
    ]


def side_by_side(names, most_seconds):
    ratios = []
    for name in (name for name in names if args.only in name):
        (before, old_loss, *_, was_proven), (after, loss, *_, is_proven) = on_both(
            "fit_case", name, args.seed, most_seconds
        )
        assert is_proven
        assert loss == old_loss or not was_proven
        ratios.append(before / after)
        row(
            name,
            f"{before:.3f} s" + ("" if was_proven else ", unproven"),
            f"{after:.3f} s",
            f"{ratios[-1]:.1f}x",
        )
    row("geometric mean", "", "", f"{statistics.geometric_mean(ratios):.1f}x")


def ten():
    side_by_side([" ".join(map(str, case)) for case in CASES], 1)


def slow():
    side_by_side(hard_cases.GROUPS["slow"], 2)


def unproven():
    for name in hard_cases.GROUPS["unproven"]:
        cells = [
            f"{seconds:.1f} s, loss {loss:.6g}, " + ("proven" if is_proven else f"bound {bound:.6g}")
            for seconds, _, loss, bound, is_proven in on_both("fit_case", name, args.seed, 0)
        ]
        row(name, *cells)


def first_fits(cases):
    """Return the processor time for one fit of each case, in a process that has compiled nothing."""
    problems = [hard_cases.synthetic(*case)(1) for case in cases]
    start = time.process_time()
    for X, y, settings in problems:
        PadicLinearRegression(**settings).fit(X, y)
    return time.process_time() - start


def compilation():
    small, large, wide = ("noise", 2, 2, 1000), ("noise", 409, 2, 1000), ("outliers", 2, 30, 2000, 0.1)
    named = {
        "p = 2": [small],
        "p = 409": [large],
        "both": [small, large],
        "both, and 30 features": [small, large, wide],
    }
    for name, cases in named.items():
        with tempfile.TemporaryDirectory() as empty:
            before, after = on_both("first_fits", cases, NUMBA_CACHE_DIR=empty)
        row(name, f"{before:.1f} s", f"{after:.1f} s", f"{after / before:.2f} times as long")


def cp_sat():
    import cp_sat_model

    for rows, precision in (20, 6), (60, 8):
        X, y, _ = arrays("noise", 2, 2, rows, bits=precision)
        model, seconds = proven_fit(PadicLinearRegression(2, precision=precision, solver="digits"), X, y)
        (loss, bound), peer_seconds = timed(
            cp_sat_model.least_loss, workloads.with_intercept(X.tolist()), y.tolist(), precision, 40
        )
        assert bound <= model.loss_ <= loss
        verdict = "proven" if bound == loss else f"bound {float(bound):.2f}"
        row(
            f"{rows} rows modulo 2**{precision}",
            f"{peer_seconds:.2f} s, loss {float(loss):.2f}, {verdict}",
            f"{seconds * 1000:.1f} ms, loss {float(model.loss_):.2f}, proven",
        )


if __name__ == "__main__":
    every = reference, primes, scaling, count, polynomial, cp_sat, ten, slow, unproven, compilation
    parts = {part.__name__: part for part in every}
    args = options(__doc__, parts)
    if args.baseline is None and parts[args.part] in every[-4:]:
        raise SystemExit(f"{args.part} needs --baseline")
    hard_cases.compile_kernels()
    parts[args.part]()
