"""Time every public feature, cold and warm, at three sizes, and print a Markdown table.

python benchmarks/sweep.py [--only TEXT ...] [--seed N] [--no-cold]
python benchmarks/sweep.py --baseline DIR    times the usual size alone, warm, beside another checkout
"""

import argparse
import contextlib
import tempfile
import warnings
from functools import partial
from pathlib import Path

import harness
import sweep_inputs as inputs
from hard_cases import compile_kernels
from harness import row, timed
from sweep_jobs import JOBS, run_python

SMALL = 20


def measure(call, budget=0.3):
    """Return the least time of up to three calls, and whether a fit was left unproven."""
    times = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        while len(times) < 3 and sum(times) < budget:
            times.append(timed(call)[1])
    return min(times), any("proven" in str(warning.message) for warning in caught)


def milliseconds(seconds, unproven):
    text = f"{float(f'{seconds * 1000:.2g}'):,g}"
    return f"{text}*" if unproven else text


def prepared(job, size, seed, **environment):
    inputs.RANDOM.seed(seed)
    call = job(size)
    return (
        partial(run_python, "-m", "padicfit", *call.split(), **environment) if isinstance(call, str) else call
    )


def cold(feature, size, job, seed):
    with tempfile.TemporaryDirectory() as cache:
        if feature.startswith("padicfit"):
            call = prepared(job, size, seed, NUMBA_CACHE_DIR=cache)
        else:
            call = partial(run_python, __file__, "--once", feature, f"--seed={seed}", NUMBA_CACHE_DIR=cache)
        return f"{timed(call)[1]:.1f}"


def chosen(feature, only):
    """Return the variants of a feature whose full names start with one of some texts."""
    return [variant for variant in JOBS[feature] if f"{feature}: {variant}".startswith(tuple(only))]


def print_sizes(args):
    compile_kernels()
    row("Job", "n", "Cold, s", f"{SMALL}, ms", "n, ms", "10n, ms")
    row(*["---"] + ["---:"] * 5)
    for feature, variants in JOBS.items():
        for variant in chosen(feature, args.only):
            (usual, job), is_first = variants[variant], variant == next(iter(variants))
            first = cold(feature, usual, job, args.seed) if is_first and not args.no_cold else ""
            prepared(job, usual, args.seed)()  # Finishes the imports and the compiling.
            times = [milliseconds(*measure(prepared(job, n, args.seed))) for n in (SMALL, usual, usual * 10)]
            row(f"{feature}: {variant}", f"{usual:,}", first, *times)


def usual_times(feature, variants, seed, is_baseline):
    """Measure some variants warm, at their usual size. One that the baseline cannot do gives None."""
    warnings.simplefilter("ignore")
    compile_kernels()
    found = []
    for variant in variants:
        usual, job = JOBS[feature][variant]
        try:
            prepared(job, usual, seed)()
        except (AttributeError, RuntimeError, TypeError, ValueError):
            if not is_baseline:
                raise
            found.append(None)
        else:
            found.append(measure(prepared(job, usual, seed), budget=0.8))
    return found


def print_comparison(args):
    """Time each feature in a new process for each checkout in turn, so that both meet the same load."""
    row("Job", "n", "Baseline, ms", "This, ms", "Speed-up")
    row(*["---"] + ["---:"] * 4)
    for feature in JOBS:
        if not (variants := chosen(feature, args.only)):
            continue
        times = partial(harness.call, "sweep", "usual_times", feature, variants, args.seed)
        pairs = zip(times(True, checkout=args.baseline), times(False), strict=True)
        for variant, (before, after) in zip(variants, pairs, strict=True):
            baseline, gain = (milliseconds(*before), f"{before[0] / after[0]:.2f}x") if before else ("", "")
            row(
                f"{feature}: {variant}",
                f"{JOBS[feature][variant][0]:,}",
                baseline,
                milliseconds(*after),
                gain,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", default=[""], help="run the jobs whose name starts with a text")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-cold", action="store_true")
    parser.add_argument("--baseline", type=lambda name: Path(name).resolve(), help="another checkout")
    parser.add_argument("--once", help=argparse.SUPPRESS)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        if args.once:
            usual, job = next(iter(JOBS[args.once].values()))
            prepared(job, usual, args.seed)()
        elif args.baseline:
            print_comparison(args)
        else:
            print_sizes(args)


if __name__ == "__main__":
    main()
