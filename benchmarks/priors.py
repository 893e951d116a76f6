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
    rows = model.lesson.layout.rows(inputs, model.classes)
    return replace(rows, vectors=model.vectors(inputs, hashes), hashes=hashes)


def hearing(job, encoder):
    """Fit a task's coded rows beside its blank ones, and return what the sources say of the blank ones."""
    model = TaxonomyClassifier(y_taxonomy=job.taxonomy, encoder=encoder, n_jobs=-1).fit(job.X, job.y).fit_
    lesson, classes = model.lesson, model.classes
    chosen = sorted(random.Random(0).sample(range(len(job.truths)), min(MOST_ROWS, len(job.truths))))
    inputs = model.schema.read(job.queries).take(np.array(chosen))
    trials = model.trained.panel.hear(rows_of(model, inputs))
    pairs = [
        (k, c)
        for k, place in enumerate(chosen)
        for truth in job.truths[place]
        for c in range(*classes.under(classes.tree.find(truth).node))
    ]
    truths = matrices.tally(*np.array(pairs).T, (len(chosen), len(classes)))
    kinds = {}
    for name, values in trials.evidence.items():
        kinds.setdefault(name.partition("#")[0], []).append(values)
    return {
        "name": job.name,
        "evidence": {kind: np.mean(columns, axis=0) for kind, columns in kinds.items()},
        "situation": blend.situation(lesson),
        "trials": trials._replace(evidence={}),
        "levels": trials.levels(truths, classes),
        "classes": classes,
        "losses": job.losses(model.labels(classes.nodes[trials.candidates]), chosen),
    }


def design(heard, keys):
    zero = np.zeros(heard["levels"].shape, np.float32)
    return np.stack(
        [heard["evidence"].get(kind, zero) * np.float32(heard["situation"][key]) for key, kind in keys], 2
    )


def fitted(hearings, without=()):
    """Return the weights with which the tasks, none counting for more than 1,000 rows, are best foretold."""
    keys = {
        (key, kind)
        for h in hearings
        for key, share in h["situation"].items()
        if share
        for kind in h["evidence"]
    }
    keys = sorted(
        pair for pair in keys if pair[1].partition(",")[0] not in without and pair[1] not in without
    )
    gaps = [[(0, 0), (0, LENGTH - h["levels"].shape[1])] for h in hearings]  # Some lists have fewer classes.
    pairs = list(zip(hearings, gaps, strict=True))
    values = np.concatenate([np.pad(design(h, keys), [*gap, (0, 0)]) for h, gap in pairs])
    levels = np.concatenate([np.pad(h["levels"], gap, constant_values=-1) for h, gap in pairs])
    costs = np.concatenate([np.full(len(h["levels"]), min(1000 / len(h["levels"]), 1)) for h in hearings])
    weights = blend.fit_weights(values, levels, costs, np.zeros(len(keys)), 0, 1000 * RIDGE)[0]
    return dict(zip(keys, weights.tolist(), strict=True))


def scored(heard, weights):
    """Return the loss, the accuracy and the mean confidence."""
    scores = design(heard, list(weights)) @ np.array(list(weights.values()))
    chances = Chances(heard["trials"].candidates, blend.softmax(scores, heard["trials"].listed))
    chosen = np.arange(len(scores)), chances.medoids(heard["classes"], 2)
    return (
        heard["losses"][chosen].mean(),
        (heard["losses"][chosen] == 0).mean(),
        chances.values[chosen].mean(),
    )


def hear_all(tasks, args, encoded):
    jobs = (task(args.data, *spec, cache_folder=args.cache) for spec in tasks)
    return [hearing(job, cached_encoder(job.encoder, args.cache) if encoded else None) for job in jobs]


def fit(args):
    priors = {}
    row("Task", "Encoder", "Loss", "Exactly right", "Mean confidence")
    for encoded in (False, True):
        weights = fitted(hearings := hear_all(TUNING, args, encoded))
        for (key, kind), weight in weights.items():
            priors.setdefault(key, {})[kind] = round(weight, 2)
        for heard in hearings:
            row(heard["name"], encoded, *(f"{figure:.3f}" for figure in scored(heard, weights)))
    files("padicfit.classifier").joinpath("priors.json").write_text(json.dumps(priors, indent=1) + "\n")


def remove(args):
    row("Without", "Encoder", "Change in the mean loss of the checking tasks")
    for encoded in (False, True):
        tuning, checking = hear_all(TUNING, args, encoded), hear_all(CHECKING, args, encoded)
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
