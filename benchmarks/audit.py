"""How long whole audit commands take, beside one RANSAC fit for each numeric column.

python benchmarks/audit.py [--data FOLDER] [--rows N ...] [--ransac-rows N] [--cold]

Each CSV file in the folder is timed, and so is a made ledger of 20 columns for each number of rows. RANSAC
runs on ledgers of up to --ransac-rows. With --cold, a first audit of 10,000 rows with an empty compile cache
is set beside importing pandas and scikit-learn.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

RANSAC = """
import sys, pandas
from sklearn.linear_model import RANSACRegressor
table = pandas.read_csv(sys.argv[1]).select_dtypes("number").dropna()
for column in table:
    RANSACRegressor(random_state=0).fit(table.drop(columns=column), table[column])
"""


def ledger(rows, folder):
    """Write a table of 20 columns with four formulas, of which one is wrong in 2% of the rows."""
    random = np.random.default_rng(0)
    columns = {f"other{k}": random.integers(0, 10_000, rows) for k in range(13)}
    quantity, price = random.integers(1, 30, rows), random.integers(99, 20_000, rows)
    tax = (quantity * price * 825 + 5000) // 10_000
    total = quantity * price + tax + random.integers(5, 900, rows) * (random.random(rows) < 0.02)
    cents = {"price": price, "net": quantity * price, "tax": tax, "total": total}
    columns |= {"quantity": quantity} | {name: values / 100 for name, values in cents.items()}
    columns |= {"sum": columns["other0"] + columns["other1"] + columns["other2"], "id": np.arange(rows)}
    pyarrow.csv.write_csv(pa.table(columns), path := Path(folder, f"ledger-{rows}.csv"))
    return path


def timed(*arguments, **environment):
    """Run Python, and return its seconds and what it printed."""
    start = time.perf_counter()
    printed = subprocess.check_output([sys.executable, *map(str, arguments)], env=os.environ | environment)
    return time.perf_counter() - start, printed


def compare(path, with_ransac=True):
    seconds, printed = timed("-m", "padicfit", "audit", path, "--json")
    result = json.loads(printed)
    line = f"{path.stem:20} {result['rows']:9,} rows  {len(result['formulas'])} formulas  {seconds:6.2f} s"
    if with_ransac:
        yardstick = timed("-c", RANSAC, path)[0]
        line += f"  RANSAC {yardstick:6.2f} s  ratio {seconds / yardstick:.2f}"
    print(line, flush=True)


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--data", type=Path, help="a folder of CSV files")
parser.add_argument("--rows", type=int, nargs="*", default=[10_000, 100_000, 1_000_000])
parser.add_argument("--ransac-rows", type=int, default=100_000)
parser.add_argument("--cold", action="store_true")
args = parser.parse_args()

with tempfile.TemporaryDirectory() as folder:
    small = ledger(10_000, folder)
    timed("-m", "padicfit", "audit", small)
    imports = min(timed("-c", "import pandas, sklearn.linear_model")[0] for _ in range(2))
    if args.cold:
        seconds = timed("-m", "padicfit", "audit", small, NUMBA_CACHE_DIR=str(Path(folder, "cache")))[0]
        print(f"first audit {seconds:.2f} s  imports {imports:.2f} s  ratio {seconds / imports:.2f}")
    for path in sorted(args.data.glob("*.csv")) if args.data else ():
        compare(path)
    for rows in args.rows:
        compare(ledger(rows, folder), rows <= args.ransac_rows)
