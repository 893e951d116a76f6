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
# Kinds of evidence that overlap would get large weights of opposite signs, and an encoder adds many such.
RIDGE, ENCODER_RIDGE = 2, 10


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
    found = model.trained.ensemble.gather(rows_of(model, inputs))
    pairs = [
        (k, c)
        for k, place in enumerate(chosen)
        for truth in job.truths[place]
        for c in range(*classes.under(classes.tree.find(truth).node))
    ]
    truths = matrices.tally(*np.array(pairs).T, (len(chosen), len(classes)))
    kinds = {}
    for name, values in found.values.items():
        kinds.setdefault(name.partition("#")[0], []).append(values)
    return {
        "name": job.name,
        "evidence": {kind: np.mean(columns, axis=0) for kind, columns in kinds.items()},
        "is_mixed": corpus.is_mixed,
        "situation": blend.situation(corpus),
        "shortlists": found._replace(values={}),
        "levels": found.levels(truths, classes),
        "classes": classes,
        "losses": job.losses(model.labels(classes.nodes[found.candidates]), chosen),
    }


def design(seen, keys):
    zero = np.zeros(seen["levels"].shape, np.float32)
    return np.stack(
        [seen["evidence"].get(kind, zero) * np.float32(seen["situation"][key]) for key, kind in keys], 2
    )


def fitted(tasks, without=None):
    """Return the weights that best foretell the tasks. The mixed ones are made up, and are kept apart."""
    real = extended({}, [seen for seen in tasks if not seen["is_mixed"]], "", without)
    return extended(real, [seen for seen in tasks if seen["is_mixed"]], "mixed", without)


def extended(weights, tasks, situation, without):
    """Add the weights of the situations whose names start so. No task counts for more than 1,000 rows."""
    keys = sorted(
        {
            (key, kind)
            for seen in tasks
            for key, share in seen["situation"].items()
            for kind in seen["evidence"]
            if share and key.startswith(situation) and kind.partition(",")[0] != without
        }
    )
    values, levels, costs = [], [], []
    for seen in tasks:
        rows, places = seen["levels"].shape
        gap = [(0, 0), (0, LENGTH - places)]  # Some lists have fewer classes.
        columns = np.dstack([design(seen, keys), scores_of(seen, weights)])
        values.append(np.pad(columns, [*gap, (0, 0)]))
        levels.append(np.pad(seen["levels"], gap, constant_values=-1))
        costs.append(np.full(rows, min(1000 / rows, 1)))
    # The last column has the scores so far, and a stiff ridge holds its weight at 1.
    start = np.append(np.zeros(len(keys)), 1)
    ridge = np.append([ENCODER_RIDGE if "encoder" in key else RIDGE for key, _ in keys], 1e9)
    found, _ = blend.fit_weights(*map(np.concatenate, (values, levels, costs)), start, 0, ridge)
    return weights | dict(zip(keys, found[:-1].tolist(), strict=True))


def scores_of(seen, weights):
    terms = (design(seen, [key])[..., 0] * np.float32(weight) for key, weight in weights.items())
    return sum(terms, np.zeros(seen["levels"].shape, np.float32))


def scored(seen, weights):
    """Return the loss, the accuracy and the mean confidence."""
    scores = scores_of(seen, weights).astype(float)
    chances = Chances(seen["shortlists"].candidates, blend.softmax(scores, seen["shortlists"].listed))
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
            weights = fitted(tuning, kind)
            row(
                kind,
                encoded,
                f"{np.mean([scored(h, weights)[0] - scored(h, whole)[0] for h in checking]):+.4f}",
            )


if __name__ == "__main__":
    parts = {"fit": fit, "remove": remove}
    args = options(__doc__, parts)
    parts[args.part](args)
