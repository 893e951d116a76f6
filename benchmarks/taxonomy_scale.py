"""Time and peak memory of loading large taxonomies and fitting many rows, each in a process of its own.

python benchmarks/taxonomy_scale.py [--only NCBI]
"""

import resource
import tempfile
from pathlib import Path
from random import Random

import numpy as np
from harness import call, options, row, timed

from padicfit import Taxonomy


def random_parents(size, seed):
    """Yield the parents in a tree in which a node has about eight children. The root is its own."""
    random = Random(seed)
    return (int(node * random.uniform(1 / 9, 1 / 7)) for node in range(size))


def random_paths(size, prefix, seed):
    paths = []
    for node, parent in enumerate(random_parents(size, seed)):
        paths.append(f"{paths[parent]} > {prefix}{node}" if node else f"{prefix}0")
    return paths


def write_paths(size, folder):
    (file := folder / "paths.txt").write_text("\n".join(random_paths(size, "n", 0)))
    return file


def write_edges(size, folder):
    rows = (f"{node},{parent},node {node}\n" for node, parent in enumerate(random_parents(size, 0)))
    (file := folder / "edges.csv").write_text("id,parent,name\n" + "".join(rows))
    return file


def write_dump(size, folder):
    """Write lines as long as NCBI's, with a synonym for every other node."""
    rest = "species\t|\tXY\t|" + "\t1\t|" * 8 + "\tcode compliant; specified\t|\n"
    random = Random(0)
    with open(folder / "nodes.dmp", "w") as nodes, open(folder / "names.dmp", "w") as names:
        for id, parent in enumerate(random_parents(size, 0), 1):
            nodes.write(f"{id}\t|\t{parent + 1}\t|\t{rest}")
            name = f"Genus{random.randrange(10**5)} sp. isolate {random.randrange(10**4)}"
            names.write(f"{id}\t|\t{name}\t|\t\t|\tscientific name\t|\n")
            names.write(f"{id}\t|\t{name} Müller 1774\t|\t\t|\tauthority\t|\n" * (id % 2))
    return folder / "nodes.dmp"


def measured(work):
    return timed(work)[1], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def load(file):
    return measured(lambda: Taxonomy.read(file))


def build_from_codes(size):
    """The codes are distinct, and look like C47.1234."""
    numbers = Random(0).sample(range(26 * 10**6), size)
    codes = [f"{chr(65 + n // 10**6)}{n // 10**4 % 100:02}.{n % 10**4:04}" for n in numbers]
    return measured(lambda: Taxonomy.from_codes(codes))


def fit_labels(size, nodes):
    """Inputs go to the target at about the same place in another tree, but for a fifth that are noise."""
    from padicfit import TaxonomyRegressor

    random, inputs, targets = (
        np.random.default_rng(0),
        random_paths(nodes, "n", 1),
        random_paths(nodes, "t", 1),
    )
    x = random.permutation(size) % nodes
    y = np.where(random.random(size) < 0.2, random.integers(0, nodes, size), x)
    X, labels = [inputs[k] for k in x.tolist()], [targets[k] for k in y.tolist()]
    return measured(lambda: TaxonomyRegressor().fit(X, labels))


def loading(write):
    def job(size):
        with tempfile.TemporaryDirectory() as folder:
            return call("taxonomy_scale", "load", str(write(size, Path(folder))))

    return job


def fitting(nodes=None):
    return lambda size: call("taxonomy_scale", "fit_labels", size, nodes or size)


JOBS = [
    ("Read an NCBI dump", 2_500_000, loading(write_dump)),
    ("Read a list of paths", 1_000_000, loading(write_paths)),
    ("Read a table of parents", 1_000_000, loading(write_edges)),
    ("Build the tree of codes", 1_000_000, lambda size: call("taxonomy_scale", "build_from_codes", size)),
    ("Fit rules to labels, on trees of 10,000 nodes", 1_000_000, fitting(10_000)),
    ("Fit rules to labels, each row a different node", 1_000_000, fitting()),
]


def main():
    args = options(__doc__)
    row("Work", "Nodes or rows", "A tenth of them", "All", "Peak memory")
    for name, size, job in JOBS:
        if args.only in name:
            (tenth, _), (seconds, gigabytes) = job(size // 10), job(size)
            row(name, f"{size:,}", f"{tenth:.2f} s", f"{seconds:.1f} s", f"{gigabytes:.2f} GB")


if __name__ == "__main__":
    main()
