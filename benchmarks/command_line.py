"""Time the command line from start to exit, and the reader, beside the scripts that they replace.

python benchmarks/command_line.py {million,start,reading,parsers} [--baseline DIR]
"""

import json
import random
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from harness import options, python, row, timed

LEAST_SQUARES = """
import sys, pandas
from sklearn.linear_model import LinearRegression
table = pandas.read_csv(sys.argv[1])
print(LinearRegression().fit(table[["a", "b"]], table["y"]).coef_)
"""
PARSERS = {
    "pyarrow": "import pyarrow as pa, pyarrow.compute, pyarrow.csv as csv; "
    "texts = csv.ConvertOptions(column_types=dict.fromkeys('aby', pa.string())); "
    "csv.read_csv(sys.argv[1], convert_options=texts)",
    "polars": "import polars; polars.read_csv(sys.argv[1], infer_schema=False)",
    "DuckDB": "import duckdb; duckdb.read_csv(sys.argv[1], all_varchar=True).fetchnumpy()",
}
CELLS = {
    "integers": lambda rng: str(rng.getrandbits(32)),
    "decimals": lambda rng: f"{rng.getrandbits(32)}.{rng.randrange(100):02}",
    "30-digit integers": lambda rng: str(rng.getrandbits(99)),
    "fractions": lambda rng: f"{rng.getrandbits(32)}/{rng.randrange(1, 1000)}",
    "labels": lambda rng: f"Group {rng.randrange(9)} > Item {rng.randrange(300)}",
    "quoted labels": lambda rng: f'"Group, {rng.randrange(9)} > Item {rng.randrange(300)}"',
}


def write_outliers(path, rows, seed, places=0):
    """Write y = c . (a, b, 1), with 30% of the targets replaced by noise, and return c."""
    rng, unit = np.random.default_rng(seed), 10**places
    X, planted = rng.integers(0, 2**32, (rows, 2)), rng.integers(-999, 1000, 3)
    y = np.where(rng.random(rows) < 0.3, rng.integers(0, 2**32, rows), X @ planted[:2] + planted[2] * unit)
    np.savetxt(path, np.column_stack([X, y]) / unit, f"%.{places}f", ",", header="a,b,y", comments="")
    return list(map(str, planted))


def fit(path, p, planted=None, **where):
    found = json.loads(python("-m", "padicfit", "fit", path, "-t", "y", "-p", p, "--json", **where))
    assert found["optimal"] and planted in (None, [*found["coef"].values(), found["intercept"]]), found


def medians(*jobs, repeats):
    """Run jobs in turn, once to warm the caches and then several times, and return their median times."""
    return np.median([[timed(job)[1] for job in jobs] for _ in range(repeats + 1)][1:], axis=0)


def report(job, seconds, peer, peer_seconds):
    row(job, f"{seconds:.2f} s", peer, f"{peer_seconds:.2f} s", f"{seconds / peer_seconds:.2f}x")


def million(path, args):
    for kind, places, p in (("integers", 0, 2), ("integers", 0, 3), ("decimals", 2, 3), ("decimals", 2, 2)):
        planted = write_outliers(path, 1_000_000, args.seed, places)
        jobs = partial(fit, path, p, planted), partial(python, "-c", LEAST_SQUARES, path)
        ours, theirs = medians(*jobs, repeats=3)
        report(f"`fit`, 1,000,000 rows of {kind}, p = {p}", ours, "pandas and `LinearRegression`", theirs)


def start(path, args):
    peer, peer_job = "`import sklearn.linear_model`", partial(python, "-c", "import sklearn.linear_model")
    planted = write_outliers(path, 10_000, args.seed)
    job = partial(fit, path, 2, planted, NUMBA_CACHE_DIR=str(path.parent / "cache"))
    cold, (warm, theirs) = timed(job)[1], medians(job, peer_job, repeats=3)
    report("The first `fit`, 10,000 rows", cold, peer, theirs)
    report("Later fits, 10,000 rows", warm, peer, theirs)
    write_outliers(path, 10, args.seed)
    if args.baseline:
        peer, peer_job = "The baseline", partial(fit, path, 2, checkout=args.baseline)
    # An installed package has its bytecode, so both checkouts get theirs.
    cached = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(path.parent / "bytecode")}
    ours, theirs = medians(partial(fit, path, 2, **cached), partial(peer_job, **cached), repeats=15)
    report("`fit`, 10 rows", ours, peer, theirs)


def reading(path, args):
    import pandas

    from padicfit.columns.guess import is_numeric
    from padicfit.io.table import read_table

    def read():
        table = read_table(path)
        return [table.scaled(x) if is_numeric(table, x) else table.labels(x) for x in table.names]

    rng = random.Random(args.seed)
    for kind, cell in CELLS.items():
        path.write_text("a,b,c\n" + "".join(f"{cell(rng)},{cell(rng)},{cell(rng)}\n" for _ in range(333_334)))
        ours, theirs = medians(read, partial(pandas.read_csv, path), repeats=3)
        report(f"Reading 1,000,000 {kind}", ours, "`pandas.read_csv`", theirs)


def parsers(path, args):
    """Time a process that imports NumPy and a parser, and reads 10 rows or a million as text."""
    jobs = [partial(python, "-c", f"import sys, numpy; {code}", path) for code in PARSERS.values()]
    times = []
    for rows in (10, 1_000_000):
        write_outliers(path, rows, args.seed, 2)
        times.append(medians(*jobs, repeats=3))
    for name, *seconds in zip(PARSERS, *times, strict=True):
        row(name, *(f"{s:.2f} s" for s in seconds))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (million, start, reading, parsers)}
    arguments = options(__doc__.splitlines()[0], parts)
    with tempfile.TemporaryDirectory() as folder:
        parts[arguments.part](Path(folder) / "table.csv", arguments)
