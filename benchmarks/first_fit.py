"""The first fit with an empty compile cache, as a whole process, beside importing pandas and scikit-learn.

python benchmarks/first_fit.py [--only TEXT]
"""

import statistics
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import workloads
from harness import options, python, row, timed

FROM_PYTHON = """
import sys, pandas
from padicfit import PadicLinearRegression
table = pandas.read_csv(sys.argv[1])
model = PadicLinearRegression(int(sys.argv[2]), loss=sys.argv[3]).fit(table.drop(columns="y"), table.y)
assert model.optimal_
"""
CASES = [
    ("sum", "outliers", 2, 2, 10_000),
    ("sum", "noise", 3, 2, 200),
    ("sum", "outliers", 409, 3, 10_000),
    ("count", "outliers", 2, 2, 10_000),
    ("count", "outliers", 2, 5, 10_000),
]


def cold(*arguments):
    with tempfile.TemporaryDirectory() as cache:
        return timed(partial(python, *arguments, NUMBA_CACHE_DIR=cache))[1]


if __name__ == "__main__":
    args = options(__doc__)
    row("First fit", "The imports", "Command", "Ratio", "From Python", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for loss, kind, p, features, rows in CASES:
            if args.only not in (name := f"{loss}: {kind} {p} {features} {rows}"):
                continue
            X, y, _ = workloads.make(kind, p, features, rows, args.seed)
            header = ",".join([*(f"x{j}" for j in range(features)), "y"])
            np.savetxt(path, np.column_stack([X, y]), "%d", ",", header=header, comments="")
            jobs = [
                ["-c", "import pandas, sklearn.linear_model"],
                ["-m", "padicfit", "fit", path, "--target", "y", "-p", p, "--loss", loss],
                ["-c", FROM_PYTHON, path, p, loss],
            ]
            runs = [[cold(*job) for job in jobs] for _ in range(3)]
            imports, *ours = map(statistics.median, zip(*runs, strict=True))
            cells = (cell for seconds in ours for cell in (f"{seconds:.2f} s", f"{seconds / imports:.2f}x"))
            row(name, f"{imports:.2f} s", *cells)
