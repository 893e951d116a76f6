"""What the benchmarks share. Each prints the rows of a Markdown table in docs/performance.md."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CHECKOUT = Path(__file__).parent.parent


def options(description, parts=()):
    """Parse the command line."""
    parser = argparse.ArgumentParser(description=description)
    if parts:
        parser.add_argument("part", choices=parts)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seeds", type=int, default=10, help="how many seeds, where several are run")
    parser.add_argument("--only", default="", help="run the cases whose name has this text")
    parser.add_argument("--data", type=Path, help="the folder of data sets")
    parser.add_argument("--cache", type=Path, help="a folder in which to keep an encoder's vectors")
    parser.add_argument("--baseline", type=Path, help="a checkout of another version, to time beside this")
    return parser.parse_args()


def run_part(description, *parts):
    """Call the function that the command line names, with the options and a temporary folder."""
    named = {part.__name__: part for part in parts}
    args = options(description, named)
    with tempfile.TemporaryDirectory() as folder:
        named[args.part](args, Path(folder))


def timed(function, *arguments, repeats=1):
    """Return the result of a call and its least time in seconds."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function(*arguments)
        seconds.append(time.perf_counter() - start)
    return result, min(seconds)


def python(*arguments, checkout=CHECKOUT, **environment):
    """Run Python on the padicfit of a checkout, and return what it prints."""
    path = os.pathsep.join([str(checkout / "src"), str(CHECKOUT / "benchmarks")])
    environment = os.environ | {"PYTHONPATH": path} | environment
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def command(*arguments, start=("-m", "padicfit")):
    """Return the seconds of a command, and its peak memory in MB, at least that of this process."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, *start, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return time.perf_counter() - began, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def call(module, function, *arguments, **where):
    """Call a benchmark's function in a new process, with arguments and a result that are JSON values."""
    code = f"import json, sys, {module}; print(json.dumps({module}.{function}(*json.loads(sys.argv[1]))))"
    return json.loads(python("-c", code, json.dumps(arguments), **where).splitlines()[-1])


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
