"""Van der Put regression and k-medoids at scale, and k-medoids beside FasterPAM.

python benchmarks/trees.py fasterpam     # needs the kmedoids package
python benchmarks/trees.py scale
"""

import resource

import numpy as np
from harness import call, options, row, timed

import padicfit


def fasterpam(seed):
    """Cluster 5,000 random WordNet nouns at base 2. FasterPAM gets a vectorised matrix of distances."""
    import kmedoids

    nouns = padicfit.Taxonomy.wordnet()
    everything = list(nouns)
    labels = [everything[k] for k in np.random.default_rng(seed).choice(len(nouns), 5000, replace=False)]
    codes = np.array([nouns.encode(label) for label in labels], object)

    def distances():
        # In sorted order, two paths share the least of what the neighbours between them share.
        paths = sorted(tuple(code // nouns.p**k % nouns.p for k in range(nouns.height)) for code in codes)
        digits = np.array(paths)
        gaps = (0.5 ** (digits[1:] != digits[:-1]).argmax(axis=1)).astype(np.float32)
        matrix = np.zeros((len(paths), len(paths)), np.float32)
        for i in range(len(gaps)):
            np.maximum.accumulate(gaps[i:], out=matrix[i, i + 1 :])
        return matrix + matrix.T

    matrix, building = timed(distances, repeats=3)
    loss, searching = timed(lambda: kmedoids.fasterpam(matrix, 50, random_state=seed).loss, repeats=3)
    slow = building + searching
    row("Method", "Loss", "Time", "Speed-up")
    row(
        "Distance matrix + FasterPAM", f"{loss:.4f}", f"{1000 * building:.0f} + {1000 * searching:.0f} ms", ""
    )
    for name, X, model in [
        ("`PadicKMedoids` on codes", codes, padicfit.PadicKMedoids(nouns.p, n_clusters=50, base=2)),
        ("`PadicKMedoids` on labels", labels, padicfit.PadicKMedoids(n_clusters=50, taxonomy=nouns)),
    ]:
        _, seconds = timed(model.fit, X, repeats=3)
        row(name, f"{float(model.loss_):.4f}", f"{1000 * seconds:.1f} ms", f"{slow / seconds:.0f}x")


def van_der_put(size, random, width=1, alpha=0):
    X = random.integers(0, 2**62, (size, width))
    y = np.where(random.random(size) < 0.2, random.integers(0, 3**12, size), (X % 81).prod(axis=1))
    return padicfit.VanDerPutRegression(3, alpha=alpha).fit, X, y


def chain(size, random):
    """Predict 1,000 rows from a chain of balls, a hundredth as deep as the size."""
    X = np.array([[2**k] for k in range(size // 100)], object)
    return padicfit.VanDerPutRegression().fit(X, np.arange(len(X)) % 2).predict, random.choice(X, 1000)


def clusters(size, random, text=False):
    X = random.integers(0, 10**8, size) if text else random.integers(0, 2**62, size)
    return padicfit.PadicKMedoids(3, n_clusters=50).fit, [f"A{x:08}" for x in X.tolist()] if text else X


CASES = {
    "Van der Put, one input": (van_der_put, {}),
    "Van der Put, one input, `alpha=2`": (van_der_put, {"alpha": 2}),
    "Van der Put, two inputs": (van_der_put, {"width": 2}),
    "Van der Put, predict 1,000 rows from a chain 1,000 or 10,000 deep": (chain, {}),
    "k-medoids, 62-bit codes": (clusters, {}),
    "k-medoids, codes as text": (clusters, {"text": True}),
}


def measure(name, size, seed):
    case, keywords = CASES[name]
    _, seconds = timed(*case(size, np.random.default_rng(seed), **keywords), repeats=3 if size < 10**6 else 2)
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def scale(seed, only):
    row("Work", "100,000", "1,000,000", "Ratio", "Peak memory")
    for name in (name for name in CASES if only in name):
        (small, _), (large, memory) = (call("trees", "measure", name, size, seed) for size in (10**5, 10**6))
        row(name, f"{small:.3f} s", f"{large:.2f} s", f"{large / small:.1f}", f"{memory:.2f} GB")


if __name__ == "__main__":
    args = options(__doc__, ["fasterpam", "scale"])
    fasterpam(args.seed) if args.part == "fasterpam" else scale(args.seed, args.only)
