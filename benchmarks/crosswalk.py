"""Map Shopify's product categories to Google's, beside a neural network and three simple baselines.

    python benchmarks/crosswalk.py --data DIR

DIR holds crosswalk/shopify-to-google-{train,test}.csv and taxonomies/google-products.txt. With --folds, the
training file alone is cross-validated instead, which is how the defaults were chosen.
"""

import argparse
import time
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.model_selection import KFold
from sklearn.neural_network import MLPClassifier

from padicfit import Taxonomy, TaxonomyRegressor
from padicfit.io.table import read_table
from padicfit.metrics import mean_padic_loss
from padicfit.trees.medoid import medoid


def ancestors(label):
    names = label.split(" > ")
    return [" > ".join(names[:k]) for k in range(len(names) + 1)]


def plain_medoids(X, y):
    """Return the medoid of every ball that has rows. The ball "" holds them all."""
    tree, balls = Taxonomy.from_paths(y), defaultdict(list)
    for x, code in zip(X, map(tree.encode, y), strict=True):
        for ball in ancestors(x):
            balls[ball].append(code)
    return {ball: tree.decode(medoid(np.array(codes), tree.p, 2)[0]) for ball, codes in balls.items()}


def timed(fit):
    start = time.perf_counter()
    return fit(), time.perf_counter() - start


def network(X, y, X_test):
    coder = DictVectorizer()
    train = coder.fit_transform(dict.fromkeys(ancestors(x)[1:], 1) for x in X)
    mlp = MLPClassifier((128,), max_iter=30, learning_rate_init=0.005, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        _, seconds = timed(lambda: mlp.fit(train, y))
    return mlp.predict(coder.transform(dict.fromkeys(ancestors(x)[1:], 1) for x in X_test)), seconds


def compare(X, y, X_test, google, with_network):
    """Yield each method's name, predictions and seconds to fit. Each is fitted once."""
    for name, options in [
        ("TaxonomyRegressor()", {}),
        ("TaxonomyRegressor(y_taxonomy=google)", {"y_taxonomy": google}),
        ("TaxonomyRegressor(carry_over=False)", {"carry_over": False}),
    ]:
        model, seconds = timed(lambda options=options: TaxonomyRegressor(**options).fit(X, y))
        yield name, model.predict(X_test), seconds
    medoids = plain_medoids(X, y)
    nearest = [next(medoids[ball] for ball in ancestors(x)[::-1] if ball in medoids) for x in X_test]
    yield "a constant", [medoids[""]] * len(X_test), None
    yield "a plain medoid for each ball", nearest, None
    pairs, paths = zip(X_test, nearest, strict=True), set(google.paths())
    yield "copy the path, else the medoid", [x if x in paths else other for x, other in pairs], None
    if with_network:
        yield "MLPClassifier", *network(X, y, X_test)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--folds", type=int)
    args = parser.parse_args()
    google = Taxonomy.read(args.data / "taxonomies" / "google-products.txt")

    def pairs(part):
        table = read_table(args.data / "crosswalk" / f"shopify-to-google-{part}.csv")
        return np.array([table.text("shopify"), table.text("google")], dtype=object)

    train = pairs("train")
    if args.folds:
        folds = KFold(args.folds, shuffle=True, random_state=0).split(train[0])
        splits = [(train[:, fitted], train[:, held]) for fitted, held in folds]
    else:
        splits = [(train, pairs("test"))]
    results = defaultdict(list)
    for (X, y), (X_test, y_test) in splits:
        for name, predicted, seconds in compare(X, y, X_test, google, not args.folds):
            results[name].append(
                (float(mean_padic_loss(y_test, predicted)), np.mean(y_test == predicted), seconds or np.nan)
            )
    means = {name: np.mean(rows, axis=0) for name, rows in results.items()}
    slowest = means.get("MLPClassifier", [np.nan] * 3)[2]
    print(f"{'':38}{'loss':>8}{'exact':>8}{'fit, s':>9}{'x MLP':>7}")
    for name, (loss, right, seconds) in means.items():
        print(f"{name:38}{loss:8.4f}{right:8.1%}{seconds:9.3f}{slowest / seconds:7.0f}".replace("nan", "  -"))


if __name__ == "__main__":
    main()
