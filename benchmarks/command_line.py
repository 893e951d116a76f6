"""Time the command line from start to exit, beside the scripts that it replaces.

python benchmarks/command_line.py [million] [start] [reading]
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

LEAST_SQUARES = """
import sys, pandas
from sklearn.linear_model import LinearRegression
table = pandas.read_csv(sys.argv[1])
print(LinearRegression().fit(table[["a", "b"]], table["y"]).coef_)
"""
CELLS = {
    "integers": lambda rng: str(rng.getrandbits(32)),
    "30-digit integers": lambda rng: str(rng.getrandbits(99)),
    "fractions": lambda rng: f"{rng.getrandbits(32)}/{rng.randrange(1, 1000)}",
    "decimals": lambda rng: f"{rng.getrandbits(32)}.{rng.randrange(100):02}",
    "labels": lambda rng: f"Group {rng.randrange(9)} > Item {rng.randrange(300)}",
    "quoted labels": lambda rng: f'"Group, {rng.randrange(9)} > Item {rng.randrange(300)}"',
}


def write_outliers(path, rows, seed):
    """Write y = c . (a, b, 1), with 30% of the targets replaced by noise, and return c."""
    rng = np.random.default_rng(seed)
    X, planted = rng.integers(0, 2**32, (rows, 2)), rng.integers(-999, 1000, 3)
    y = np.where(rng.random(rows) < 0.3, rng.integers(0, 2**32, rows), X @ planted[:2] + planted[2])
    np.savetxt(path, np.column_stack([X, y]), "%d", ",", header="a,b,y", comments="")
    return list(map(str, planted))


def timed(*arguments, **environment):
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *arguments], env=os.environ | environment, capture_output=True, check=True
    )
    return time.perf_counter() - start, done.stdout


def timed_fit(path, planted, **environment):
    seconds, printed = timed("-m", "padicfit", "fit", path, "-t", "y", "-p", "2", "--json", **environment)
    found = json.loads(printed)
    assert found["optimal"] and [*found["coef"].values(), found["intercept"]] == planted, found
    return seconds


def report(job, seconds, peer, peer_seconds):
    print(f"{job:32} {seconds:6.2f} s   {peer:28} {peer_seconds:6.2f} s   ratio {seconds / peer_seconds:.2f}")


def million(folder, args):
    planted = write_outliers(path := folder / "million.csv", 1_000_000, args.seed)
    pairs = [(timed_fit(path, planted), timed("-c", LEAST_SQUARES, path)[0]) for _ in range(args.repeats + 1)]
    ours, theirs = np.median(pairs[1:], axis=0)  # The first pair warms the caches.
    report("fit, 1,000,000 rows", ours, "pandas and LinearRegression", theirs)


def start(folder, args):
    planted = write_outliers(path := folder / "start.csv", 10_000, args.seed)
    cache = {"NUMBA_CACHE_DIR": str(folder / "cache")}
    cold = timed_fit(path, planted, **cache)
    pairs = [
        (timed_fit(path, planted, **cache), timed("-c", "import sklearn.linear_model")[0])
        for _ in range(args.repeats)
    ]
    warm, peer = np.median(pairs, axis=0)
    report("first fit, 10,000 rows", cold, "import sklearn.linear_model", peer)
    report("later fits, 10,000 rows", warm, "import sklearn.linear_model", peer)
    write_outliers(path, 10, args.seed)
    report(
        "fit, 10 rows",
        timed("-m", "padicfit", "fit", path, "-t", "y", "-p", "2")[0],
        "import sklearn.linear_model",
        peer,
    )
    report("--help", timed("-m", "padicfit", "--help")[0], "import sklearn.linear_model", peer)


def reading(folder, args):
    import pandas

    from padicfit.io.table import parse_table, read_table

    def ours(path):
        table = read_table(path)
        return table.matrix(range(3)) if table.is_numeric(0) else table

    def least_time(read, path):
        times = []
        for _ in range(2):
            begun = time.perf_counter()
            read(path)
            times.append(time.perf_counter() - begun)
        return min(times)

    parse_table(b"a\n1", "")  # Finishes the imports.
    rng, path = random.Random(args.seed), folder / "cells.csv"
    for kind, cell in CELLS.items():
        path.write_text("a,b,c\n" + "".join(f"{cell(rng)},{cell(rng)},{cell(rng)}\n" for _ in range(333_334)))
        report(
            f"1,000,000 {kind}", least_time(ours, path), "pandas.read_csv", least_time(pandas.read_csv, path)
        )


def main():
    parts = {part.__name__: part for part in (million, start, reading)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(parts)} (default: all)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in args.parts or parts:
            parts[name](Path(folder), args)


if __name__ == "__main__":
    main()
