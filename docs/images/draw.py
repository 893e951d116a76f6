"""Draw the manual's pictures again: ``python docs/images/draw.py``."""

import warnings
from pathlib import Path

import numpy as np

from padicfit import (
    MahlerRegression,
    PadicLinearRegression,
    Taxonomy,
    TaxonomyClassifier,
    TaxonomyRegressor,
    plots,
)

rng = np.random.default_rng(0)


def keep(ax, name):
    ax.figure.savefig(Path(__file__).with_name(f"{name}.png"), dpi=110)


keep(plots.plot_landscape([0, 1, 1, 1, 1], [0, 0, 1, 2, 3], p=2), "landscape")

# Each digit of the target, lowest first, goes wrong one time in four.
X = rng.integers(10**6, size=(2000, 2))
first_wrong = rng.geometric(0.25, 2000) - 1
y = X @ [5, -3] + 7 + np.where(first_wrong < 8, 3 ** np.minimum(first_wrong, 8), 0) * rng.choice([1, 2], 2000)
keep(plots.plot_residuals(PadicLinearRegression(p=3).fit(X, y), X, y), "residuals")

X = rng.integers(3**8, size=(500, 1))
y = np.where(rng.random(500) < 0.2, rng.integers(3**6, size=500), X[:, 0] ** 3 + 2 * X[:, 0])
with warnings.catch_warnings(action="ignore"):  # A walk proves nothing.
    keep(plots.plot_walk(MahlerRegression(3, degree=3, precision=6, solver="walk").fit(X, y)), "walk")

# Made-up records of WordNet's musical instruments: one in five was filed under a nearby kind.
wordnet = Taxonomy.wordnet()
kinds = [
    tuple(name.split(".")[0].replace("_", " ") for name in ("musical_instrument", family, kind))
    for family in ("keyboard_instrument.n.01", "stringed_instrument.n.01", "wind_instrument.n.01")
    for kind in wordnet.children(family)[:5]
]
true = rng.integers(len(kinds), size=1500)
filed = (true + (rng.random(1500) < 0.2) * rng.integers(-3, 4, size=1500)) % len(kinds)
X, y = [kinds[k] for k in filed], [kinds[k] for k in true]
predicted = TaxonomyRegressor().fit(X[:1000], y[:1000]).predict(X[1000:])
keep(plots.plot_tree(y[1000:], predicted, max_nodes=19), "tree")
commonest = [max(sorted(set(y[:1000])), key=y[:1000].count)] * 500
curves = {"TaxonomyRegressor": predicted, "the commonest kind": commonest}
keep(plots.plot_accuracy_by_level(y[1000:], curves), "levels")

# Made-up descriptions: four words, each of which may come from the kind's name, its family's, or anywhere.
vocabulary = [word for kind in kinds for word in " ".join(kind[1:]).split()] + [f"item{k}" for k in range(60)]
texts = [
    " ".join(rng.choice(" ".join(kind[1:]).split() if rng.random() < 0.55 else vocabulary) for _ in range(4))
    for kind in y
]
model = TaxonomyClassifier().fit(texts[:1000], y[:1000])
found = model.predict(texts[1000:]), model.confidence(texts[1000:])
keep(
    plots.plot_accuracy_by_acceptance([k[1:] for k in y[1000:]], [k[1:] for k in found[0]], found[1]),
    "acceptance",
)
