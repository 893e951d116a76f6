"""The independent checker: its time on everyday fits, and its verdicts beside plain enumeration.

python benchmarks/checker.py everyday [--data DIR]
python benchmarks/checker.py small [--seed N]
python benchmarks/checker.py path
"""

import csv
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import workloads
from harness import CHECKOUT, options, row, timed
from linear import CASES

from padicfit import PadicLinearRegression, VanDerPutRegression, alpha_path, verify, zorgette

sys.path.append(str(CHECKOUT / "tests"))
from small_checks import check_small_problem


def confirm(name, X, y, **settings):
    if args.only in name:
        found, seconds = timed(verify, PadicLinearRegression(n_jobs=-1, **settings).fit(X, y), X, y)
        row(name, found.verdict, f"chance of error {found.miss_probability:g}", f"{seconds:.1f} s")


def everyday():
    missions = {"Zorgette, Table 1": zorgette.encode(zorgette.TABLE_1)}
    if args.data:
        _, *lines = csv.reader(Path(args.data, "zorgette", "missions-300.csv").read_text().splitlines())
        missions["Zorgette, 300 missions"] = np.array(
            [[int(cell) for cell in line] for line in lines], object
        )
    for name, codes in missions.items():
        confirm(name, codes[:, 1:], codes[:, 0], p=409)
    for kind, p, features, rows in CASES:
        X, y, _ = workloads.make(kind, p, features, rows := min(rows, 20_000), seed=args.seed)
        confirm(f"{kind} {p} {features} {rows}", np.array(X), np.array(y), p=p)
    for rows in (200, 20_000):
        X, y, _ = workloads.make("outliers", 2, 5, rows, seed=args.seed)
        confirm(f"count, 30% wrong, 5 features, {rows} rows", np.array(X), np.array(y), loss="count")


def small():
    """Each problem asserts that no verdict is wrong, and says which were reached."""
    seeds = range(2000 * args.seed, 2000 * (args.seed + 1))
    for outcome, count in Counter(verdict for seed in seeds for verdict in check_small_problem(seed)).items():
        row(outcome, count)


def path():
    """Time the whole path of van der Put rules on weighted rows."""
    rng = np.random.default_rng(args.seed)
    for rows in (100, 1000):
        data = rng.integers(10**6, size=(rows, 1)), rng.integers(1000, size=rows), rng.integers(1, 1000, rows)
        ranges, seconds = timed(alpha_path, VanDerPutRegression(), *data)
        row(rows, f"{len(ranges)} ranges", f"{seconds:.2f} s")


if __name__ == "__main__":
    parts = {"everyday": everyday, "small": small, "path": path}
    args = options(__doc__, parts)
    parts[args.part]()
