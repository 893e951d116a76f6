"""One small model of each kind, with the inputs on which it is compared after loading."""

from fractions import Fraction

import pandas as pd

import padicfit

X = [[0, 0], [1, 0], [0, 2], [5, 4], [7, 1], [4, 8], [2, 2], [3, 5]]
Y = [1, 3, 0, 9, Fraction(29, 2), 5, 13, Fraction(9, 2)]
NEW = [[10, 4], [1, 0], [3**50, Fraction(1, 2)]]
PATHS = [("tool", "saw"), ("tool", "awl"), ("toy", "ball"), ("toy", "kite", "box")]


def _taxonomy_regressor():
    target = padicfit.Taxonomy.from_paths([("shop", *path) for path in PATHS])
    model = padicfit.TaxonomyRegressor(padicfit.VanDerPutRegression(base=2), y_taxonomy=target)
    labels = ["tool > saw", "tool > awl", "toy > ball"]
    return model.fit(labels, [f"shop > {label}" for label in labels])


CASES = {
    "linear": (
        lambda: padicfit.PadicLinearRegression(3, base=Fraction(5, 2)).fit(
            pd.DataFrame(X, columns=["a", "b"]), Y
        ),
        NEW,
    ),
    "polynomial": (lambda: padicfit.PadicPolynomialRegression(3).fit(X, [a * b - a * a for a, b in X]), NEW),
    "mahler": (lambda: padicfit.MahlerRegression(3, degree=3, precision=4).fit(X, Y), NEW),
    "van_der_put": (lambda: padicfit.VanDerPutRegression(3, base=2).fit(X, Y), NEW),
    "taxonomy_regressor": (_taxonomy_regressor, ["tool > saw", "tool > file", "toy > kite > box"]),
    "taxonomy": (lambda: padicfit.Taxonomy.from_paths(PATHS), PATHS),
    "neighbours": (
        lambda: padicfit.NeighboursRegression(3, n_neighbors=5).fit(
            [[x] for x in range(8)], [1, 3, 5, 7, 9, 11, 13, 16]
        ),
        [[10], [1], [3**50]],
    ),
    "kmedoids": (
        lambda: padicfit.PadicKMedoids(n_clusters=2).fit(["A00.1", "A00.2", "A01.0", "B11.1"]),
        ["A00.9", "B12", "A01.0"],
    ),
    "inflector": (
        lambda: padicfit.Inflector().fit(
            [("cat", "PL"), ("dog", "PL"), ("fly", "PL"), ("spy", "PL"), ("do", "NEG"), ("tie", "NEG")],
            ["cats", "dogs", "flies", "spies", "undo", "untie"],
        ),
        [("rat", "PL"), ("ply", "PL"), ("zip", "NEG")],
    ),
}


def answers(model):
    """Return a model's predictions, or a taxonomy's codes, as text."""
    inputs = CASES[model.kind][1]
    return list(map(str, map(model.encode, inputs) if model.kind == "taxonomy" else model.predict(inputs)))
