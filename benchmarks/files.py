"""Reading a table and writing it back with two columns added, in each format: processor time and peak memory.

python benchmarks/files.py [--baseline CHECKOUT] [--only xlsx]
"""

import random
import resource
import tempfile
import time
from pathlib import Path

from harness import CHECKOUT, call, options, row

# The endings of the input and the output, the rows, and the words in each row's text.
CASES = [
    ("csv", "csv", 300_000, 5),
    ("csv", "parquet", 300_000, 5),
    ("parquet", "csv", 300_000, 5),
    ("csv", "xlsx", 10_000, 5),
    ("xlsx", "xlsx", 10_000, 5),
    ("csv", "csv", 600, 14_000),
]


def make(path, rows, words, seed):
    import pandas

    rng = random.Random(seed)
    vocabulary = ["café,", *("".join(rng.choices("abcdefgh", k=6)) for _ in range(500))]
    frame = pandas.DataFrame(
        {
            "id": range(rows),
            "text": [" ".join(rng.choices(vocabulary, k=words)) for _ in range(rows)],
            "price": [rng.randrange(10**5) / 100 for _ in range(rows)],
            "code": [f"{rng.randrange(400):04}" for _ in range(rows)],
        }
    )
    writers = {".csv": frame.to_csv, ".parquet": frame.to_parquet, ".xlsx": frame.to_excel}
    writers[Path(path).suffix](path, index=False)


def round_trip(source, output):
    """Return the seconds of reading and of writing, and the peak memory in MB."""
    from padicfit.io.table import read_table
    from padicfit.io.writing import write_table

    start = time.process_time()
    table = read_table(source)
    cells = [table.text("text"), table.text("code"), table.scaled("price")]
    middle = time.process_time()
    like = {"like": table} if hasattr(table, "sheet") else {}  # A baseline may not keep a workbook.
    write_table(output, [*table.names, "prediction", "confidence"], [*table.columns, *cells[1:]], **like)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return middle - start, time.process_time() - middle, peak


if __name__ == "__main__":
    args = options(__doc__.splitlines()[0])
    for source, output, rows, words in CASES:
        if args.only not in (name := f"{source} to {output}, {rows:,} rows of {words:,} words"):
            continue
        with tempfile.TemporaryDirectory() as folder:
            paths = f"{folder}/in.{source}", f"{folder}/out.{output}"
            call("files", "make", paths[0], rows, words, args.seed)
            figures = [
                call("files", "round_trip", *paths, checkout=checkout, ARROW_DEFAULT_MEMORY_POOL="system")
                for checkout in filter(None, [CHECKOUT, args.baseline])
            ]
        row(name, *("{:.2f} s | {:.2f} s | {:.0f} MB".format(*found) for found in figures))
