"""Refit the classifier's prior weights, or see what each piece of evidence is worth.

    python benchmarks/priors.py fit --data DIR      writes src/padicfit/classifier/priors.json
    python benchmarks/priors.py remove --data DIR   drops each kind of evidence, and scores other tasks

The priors are fitted on the TUNING tasks alone, with and without an encoder.
The guesses of blank rows depend on the priors, so run ``fit`` twice after a large change.
"""

import json
import random
from dataclasses import replace
from importlib.resources import files

import numpy as np
from coding_tasks import CHECKING, TUNING, cached_encoder, task
from harness import options, row

from padicfit import TaxonomyClassifier
from padicfit.classifier import blend, matrices
from padicfit.classifier.decision import Chances
from padicfit.classifier.features import row_hashes

MOST_ROWS = 1200  # of each task
LENGTH = 20  # of the longest shortlist
RIDGE = 0.001


def rows_of(model, inputs):
    hashes = row_hashes(inputs, model.schema)
    rows = model.corpus.layout.rows(inputs, model.classes)
    return replace(rows, vectors=model.vectors(inputs, hashes), hashes=hashes)


def observed(job, encoder):
    """Fit a task's coded rows beside its blank ones, and return what the sources say of the blank ones."""
    model = TaxonomyClassifier(y_taxonomy=job.taxonomy, encoder=encoder, n_jobs=-1).fit(job.X, job.y).fit_
    corpus, classes = model.corpus, model.classes
    chosen = sorted(random.Random(0).sample(range(len(job.truths)), min(MOST_ROWS, len(job.truths))))
    inputs = model.schema.read(job.queries).take(np.array(chosen))
    trials = model.trained.ensemble.gather(rows_of(model, inputs))
    pairs = [
        (k, c)
        for k, place in enumerate(chosen)
        for truth in job.truths[place]
        for c in range(*classes.under(classes.tree.find(truth).node))
    ]
    truths = matrices.tally(*np.array(pairs).T, (len(chosen), len(classes)))
    kinds = {}
    for name, values in trials.values.items():
        kinds.setdefault(name.partition("#")[0], []).append(values)
    return {
        "name": job.name,
        "evidence": {kind: np.mean(columns, axis=0) for kind, columns in kinds.items()},
        "situation": blend.situation(corpus),
        "trials": trials._replace(values={}),
        "levels": trials.levels(truths, classes),
        "classes": classes,
        "losses": job.losses(model.labels(classes.nodes[trials.candidates]), chosen),
    }


def design(seen, keys):
    zero = np.zeros(seen["levels"].shape, np.float32)
    return np.stack(
        [seen["evidence"].get(kind, zero) * np.float32(seen["situation"][key]) for key, kind in keys], 2
    )


def fitted(tasks, without=()):
    """Return the weights with which the tasks, none counting for more than 1,000 rows, are best foretold."""
    keys = {
        (key, kind) for h in tasks for key, share in h["situation"].items() if share for kind in h["evidence"]
    }
    keys = sorted(
        pair for pair in keys if pair[1].partition(",")[0] not in without and pair[1] not in without
    )
    gaps = [[(0, 0), (0, LENGTH - h["levels"].shape[1])] for h in tasks]  # Some lists have fewer classes.
    pairs = list(zip(tasks, gaps, strict=True))
    values = np.concatenate([np.pad(design(h, keys), [*gap, (0, 0)]) for h, gap in pairs])
    levels = np.concatenate([np.pad(h["levels"], gap, constant_values=-1) for h, gap in pairs])
    costs = np.concatenate([np.full(len(h["levels"]), min(1000 / len(h["levels"]), 1)) for h in tasks])
    weights = blend.fit_weights(values, levels, costs, np.zeros(len(keys)), 0, 1000 * RIDGE)[0]
    return dict(zip(keys, weights.tolist(), strict=True))


def scored(seen, weights):
    """Return the loss, the accuracy and the mean confidence."""
    scores = design(seen, list(weights)) @ np.array(list(weights.values()))
    chances = Chances(seen["trials"].candidates, blend.softmax(scores, seen["trials"].listed))
    chosen = np.arange(len(scores)), chances.medoids(seen["classes"], 2)
    return (
        seen["losses"][chosen].mean(),
        (seen["losses"][chosen] == 0).mean(),
        chances.values[chosen].mean(),
    )


def observe_all(specs, args, encoded):
    jobs = (task(args.data, *spec, cache_folder=args.cache) for spec in specs)
    return [observed(job, cached_encoder(job.encoder, args.cache) if encoded else None) for job in jobs]


def fit(args):
    priors = {}
    row("Task", "Encoder", "Loss", "Exactly right", "Mean confidence")
    for encoded in (False, True):
        weights = fitted(tasks := observe_all(TUNING, args, encoded))
        for (key, kind), weight in weights.items():
            priors.setdefault(key, {})[kind] = round(weight, 2)
        for seen in tasks:
            row(seen["name"], encoded, *(f"{figure:.3f}" for figure in scored(seen, weights)))
    files("padicfit.classifier").joinpath("priors.json").write_text(json.dumps(priors, indent=1) + "\n")


def remove(args):
    row("Without", "Encoder", "Change in the mean loss of the checking tasks")
    for encoded in (False, True):
        tuning, checking = observe_all(TUNING, args, encoded), observe_all(CHECKING, args, encoded)
        whole = fitted(tuning)
        for kind in sorted({kind.partition(",")[0] for _, kind in whole}):
            weights = fitted(tuning, [kind])
            row(
                kind,
                encoded,
                f"{np.mean([scored(h, weights)[0] - scored(h, whole)[0] for h in checking]):+.4f}",
            )


if __name__ == "__main__":
    parts = {"fit": fit, "remove": remove}
    args = options(__doc__, parts)
    parts[args.part](args)
