"""Time and peak memory of loading large taxonomies and fitting many rows, each in a process of its own.

python benchmarks/taxonomy_scale.py [JOB ...] [--sizes 100000 1000000]
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from padicfit import Taxonomy, TaxonomyRegressor, VanDerPutRegression


def random_tree(size, prefix, seed):
    """Return the parents and the paths of a tree in which a node has about eight children."""
    parents = (np.arange(size) * np.random.default_rng(seed).uniform(1 / 9, 1 / 7, size)).astype(int).tolist()
    paths = [f"{prefix}0"]
    for node in range(1, size):
        paths.append(f"{paths[parents[node]]} > {prefix}{node}")
    return parents, paths


def load_paths(size, folder):
    (file := folder / "paths.txt").write_text("\n".join(random_tree(size, "n", 0)[1]))
    return lambda: Taxonomy.read(file)


def load_edges(size, folder):
    rows = (f"{node},{parent},node {node}\n" for node, parent in enumerate(random_tree(size, "n", 0)[0]))
    (file := folder / "edges.csv").write_text("id,parent,name\n" + "".join(rows))
    return lambda: Taxonomy.read(file)


def fit_labels(size, _, nodes=10_000):
    """Inputs go to the target at about the same place in another tree, but for a fifth that are noise."""
    random, inputs, targets = (
        np.random.default_rng(0),
        random_tree(nodes, "n", 1)[1],
        random_tree(nodes, "t", 1)[1],
    )
    x = random.permutation(size) % nodes
    y = np.where(random.random(size) < 0.2, random.integers(0, nodes, size), x)
    X, labels = [inputs[k] for k in x.tolist()], [targets[k] for k in y.tolist()]
    return lambda: TaxonomyRegressor().fit(X, labels)


def fit_distinct_labels(size, folder):
    return fit_labels(size, folder, nodes=size)


def fit_numbers(size, _, alpha=0, width=1):
    random = np.random.default_rng(0)
    X = random.integers(0, 2**62, (size, width))
    y = np.where(random.random(size) < 0.2, random.integers(0, 3**12, size), (X % 81).prod(axis=1))
    return lambda: VanDerPutRegression(3, alpha=alpha).fit(X, y)


def prune_numbers(size, folder):
    return fit_numbers(size, folder, alpha=2)


def fit_two_inputs(size, folder):
    return fit_numbers(size, folder, width=2)


JOBS = (load_paths, load_edges, fit_labels, fit_distinct_labels, fit_numbers, prune_numbers, fit_two_inputs)


def measure(job, size):
    with tempfile.TemporaryDirectory() as folder:
        work = job(size, Path(folder))
        start = time.perf_counter()
        work()
        return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=", ".join(job.__name__ for job in JOBS))
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    args = parser.parse_args()
    for job in JOBS:
        for size in args.sizes if not args.jobs or job.__name__ in args.jobs else ():
            with ProcessPoolExecutor(1) as pool:
                seconds, gigabytes = pool.submit(measure, job, size).result()
            print(f"{job.__name__:22}{size:>10,}{seconds:8.2f} s{gigabytes:7.2f} GB", flush=True)


if __name__ == "__main__":
    main()
