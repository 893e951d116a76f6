"""What the benchmarks of the solver share."""

import argparse
import importlib
import sys
import time


def options(description, parts=()):
    """Parse the command line, and put the folder of yardsticks on the import path."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--reference", required=True, help="folder with workloads.py and digit_search.py")
    parser.add_argument("--seed", type=int, default=1)
    if parts:
        parser.add_argument("part", choices=parts)
    parser.add_argument("--data", help="folder with zorgette/missions-300.csv")
    parser.add_argument("--only", default="", help="run the cases whose name has this text")
    parser.add_argument("--seeds", type=int, default=10)
    args = parser.parse_args()
    sys.dont_write_bytecode = True
    sys.path.insert(0, args.reference)
    return args, importlib.import_module("workloads")


def timed(function, *arguments, repeats=1):
    """Return the result of a call and its least time in seconds."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function(*arguments)
        seconds.append(time.perf_counter() - start)
    return result, min(seconds)


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
