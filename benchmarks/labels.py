"""Measure how well the classifier of labels does, with default settings, beside its peers.

    python benchmarks/labels.py PART --data DIR

loss        The mean loss at base 2, and the calibration, through the command line.
from_list   The same with no rows and with more and more, with and without an encoder, beside its search.
planted     How many planted wrong codes are found, beside cleanlab's ranking of the same chances.
rounds      The expected and the true accuracy of the blanks, as the least sure are corrected.
accept      How many rows are accepted at 0.95, and how many of those are right.
doubts      The confidence in non-answers, and in two texts joined.
peers       The peers' losses on the same text, and all methods on flat classes.

DIR holds coding/, crosswalk/ and taxonomies/. The loss is computed here, without padicfit's metrics.
"""

from collections import defaultdict

import numpy as np
from coding_tasks import (
    CROSSWALKS,
    NATIONAL,
    NON_ANSWERS,
    cached_encoder,
    distance,
    path_of,
    read,
    task,
)
from harness import command, row, run_part, timed

from padicfit import TaxonomyClassifier


def losses(guesses, truths, scheme):
    return np.array([distance(guess, true, scheme) for guess, true in zip(guesses, truths, strict=True)])


def calibration_error(confidence, right):
    """Return the expected calibration error in ten bins of equal width."""
    bins = np.minimum(np.array(confidence) * 10, 9).astype(int)
    return np.abs(np.bincount(bins, np.subtract(confidence, right))).sum() / len(bins)


def loss(args, work):
    model, done, coding = work / "model.json", work / "done.csv", args.data / "coding"

    def report(name, rows, truths, scheme):
        found = losses([r["prediction"] for r in rows], truths, scheme)
        confidence = [float(r["confidence"]) for r in rows]
        error = calibration_error(confidence, found == 0)
        row(name, f"{found.mean():.4f}", f"{np.mean(found == 0):.1%}", f"{error:.3f}")
        return confidence, found == 0

    row("Work", "Loss", "Exactly right", "Calibration error")
    jobs = [(s, coding / s, "code", coding / f"{s}-codes.csv", s) for s in ("naics", "isco")]
    google = args.data / "taxonomies" / "google-products.txt"
    jobs.append(
        ("shopify-to-google", args.data / "crosswalk" / "shopify-to-google", "google", google, "paths")
    )
    for name, stem, target, codes, scheme in jobs:
        for given in (["--y-taxonomy", codes], []) if args.only in name else ():
            command("fit", f"{stem}-train.csv", "--target", target, *given, "-o", model)
            command("predict", model, f"{stem}-test.csv", "-o", done)
            rows = read(done)
            report(f"{name}, {'with' if given else 'no'} list", rows, [[r[target]] for r in rows], scheme)
    pooled = []
    for name in (name for name in CROSSWALKS if args.only in name):
        truth = defaultdict(list)
        for r in read(coding / f"{name}-truth.csv"):
            truth[r["source"]].append(r["target"])
        given = ["--y-taxonomy", coding / f"{name}-codes.csv"]
        command("fit", coding / f"{name}-half.csv", "--target", "target", *given, "--predictions", done)
        rows = [r for r in read(done) if not r["target"]]
        pooled.append(report(name, rows, [truth[r["source"]] for r in rows], name.split("-")[-1]))
    if pooled:
        error = calibration_error(*map(np.concatenate, zip(*pooled, strict=True)))
        row("the crosswalks together", "", "", f"{error:.3f}")


def peer(name):
    """Return a pipeline on TF-IDF of words and of letter groups."""
    from hiclass import LocalClassifierPerParentNode
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.svm import LinearSVC

    words = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2))
    letters = TfidfVectorizer(sublinear_tf=True, analyzer="char_wb", ngram_range=(3, 5))
    model = LocalClassifierPerParentNode(LinearSVC(C=0.5)) if name == "hiclass" else LinearSVC(C=0.5)
    return make_pipeline(make_union(words, letters), model)


def texts_and_codes(args, scheme, part):
    rows = read(args.data / "coding" / f"{scheme}-{part}.csv")
    return [r["text"] for r in rows], [r["code"] for r in rows]


def peers(args, work):
    from sklearn import datasets
    from sklearn.model_selection import cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import LinearSVC

    row("Work", "LinearSVC", "hiclass", "padicfit")
    for scheme in (scheme for scheme in ("naics", "isco") if args.only in scheme):
        (X, y), (queries, truths) = (texts_and_codes(args, scheme, part) for part in ("train", "test"))
        paths = np.array([path_of(code, scheme) for code in y])
        guesses = [
            peer("flat").fit(X, y).predict(queries),
            peer("hiclass").fit(X, paths).predict(queries)[:, -1],
        ]
        guesses.append(TaxonomyClassifier(n_jobs=-1).fit(X, y).predict(queries))
        found = [losses(guess, [[t] for t in truths], scheme) for guess in guesses]
        row(f"{scheme}, no list: loss", *(f"{part.mean():.4f}" for part in found))
        flat = TaxonomyClassifier(y_taxonomy="names", n_jobs=-1)
        right = flat.fit(X, y).predict(queries) == truths
        row(f"{scheme} as flat classes: accuracy", f"{np.mean(found[0] == 0):.1%}", "", f"{right.mean():.1%}")
        tops, true = paths[:, 0], [path_of(code, scheme)[0] for code in truths]
        svc, ours = (np.mean(model.fit(X, tops).predict(queries) == true) for model in (peer("flat"), flat))
        row(f"{scheme}, top level only: accuracy", f"{svc:.1%}", "", f"{ours:.1%}")
    for name in (name for name in ("digits", "wine", "breast_cancer") if args.only in name):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        models = make_pipeline(StandardScaler(), LinearSVC()), TaxonomyClassifier(n_jobs=-1)
        svc, ours = (cross_val_score(model, X, y, scoring="accuracy").mean() for model in models)
        row(f"scikit-learn's {name}: 5-fold accuracy", f"{svc:.1%}", "", f"{ours:.1%}")


def scores(job, encoder, **options):
    """Fit a task, and return the model, and the loss and the confidence of each row that is asked about."""
    model = TaxonomyClassifier(y_taxonomy=job.taxonomy, encoder=encoder, n_jobs=-1, **options).fit(
        job.X, job.y
    )
    return model, job.losses(model.predict(job.queries)), model.confidence(job.queries)


def nearest_name_loss(job, encoder):
    """Return the mean loss of the plain search: the leaf with the title or synonym nearest in meaning."""
    tree = job.taxonomy.codebook
    names = [
        (node, text)
        for node, text in [*enumerate(tree.names), *tree.nodes.synonyms]
        if tree.ends[node] == node + 1
    ]
    nodes, texts = zip(*names, strict=True)
    asked, listed = (encoder(list(part)).astype(np.float32) for part in ([*job.queries.values()][-1], texts))
    return job.losses([tree.ids[nodes[best]] for best in (asked @ listed.T).argmax(axis=1)]).mean()


def from_list(args, work):
    figures = "Loss", "Exactly right", "Mean confidence"
    row("Task", *figures, "With an encoder: loss", *figures[1:], "Its nearest name: loss")
    specs = [(name, 0) for name in ("isco", "naics", "onet", "spanish", *CROSSWALKS, *NATIONAL)]
    specs += [(name, rows) for name in ("isco", "naics") for rows in (20, 100, 1000, 20_000)]
    for job in (task(args.data, *spec) for spec in specs if args.only in spec[0]):
        cells, encoder = [], cached_encoder(job.encoder, args.cache)
        for _, found, sure in (scores(job, None), scores(job, encoder)):
            cells += [f"{found.mean():.3f}", f"{np.mean(found == 0):.1%}", f"{sure.mean():.1%}"]
        row(job.name, *cells, f"{nearest_name_loss(job, encoder):.3f}")


def planted(args, work):
    from cleanlab.rank import get_label_quality_scores

    row(
        "Wrong codes",
        "By suspicion",
        "By cleanlab",
        "Marked suspect",
        "Of those, planted",
        "Fit, s",
        "Review, s",
    )
    job, draw = task(args.data, "naics-train", 4000, seed=args.seed), np.random.default_rng(args.seed)
    X, codes = job.X["text"][:4000], sorted(set(job.y[:4000]))
    for kind, digits in (("random", 0), ("from the same subsector", 3)):
        y, wrong = job.y[:4000], np.zeros(4000, bool)
        for k in draw.choice(4000, 200, replace=False):
            y[k], wrong[k] = (
                draw.choice([c for c in codes if c != y[k] and c[:digits] == y[k][:digits]] or codes),
                True,
            )
        model, fitting = timed(TaxonomyClassifier(y_taxonomy=job.taxonomy, n_jobs=-1).fit, X, y, repeats=2)
        review, reviewing = timed(model.review, X, y, repeats=2)
        found, classes = review.decisions, model.fit_.classes
        chances = np.zeros((4000, len(classes)))
        np.add.at(chances, (np.arange(4000)[:, None], found.choices), found.chances)
        own = list(map(model.fit_.labels(classes.nodes).tolist().index, y))
        ranks = np.argsort(-review.suspicion), np.argsort(get_label_quality_scores(np.array(own), chances))
        marked = review.suspect.sum(), (review.suspect & wrong).sum()
        row(kind, *(wrong[rank[:200]].sum() for rank in ranks), *marked, f"{fitting:.2f}", f"{reviewing:.2f}")


def rounds(args, work):
    row("Work", "Round", "Expected", "True")
    for scheme, coded, blanks, step in (("naics", 2000, 2000, 300), ("isco", 500, 1000, 150)):
        job = task(args.data, f"{scheme}-train", coded + blanks, seed=args.seed)
        X, truth = job.X["text"][: coded + blanks], np.array(job.y[: coded + blanks], object)
        y = np.where(np.arange(len(X)) < coded, truth, None)
        for turn in range(4):
            model, blank = TaxonomyClassifier(y_taxonomy=job.taxonomy, n_jobs=-1).fit(X, y), np.equal(y, None)
            sure = model.confidence(X)
            row(
                scheme,
                turn,
                f"{model.review(np.array(X)[blank].tolist()).expected_accuracy:.3f}",
                f"{(model.predict(X) == truth)[blank].mean():.3f}",
            )
            checked = np.argsort(np.where(blank, sure, 2))[:step]
            y[checked] = truth[checked]


def accept(args, work):
    row("Work", "Coded", "Blank", "Accepted at 0.95, on average", "Of those, right")
    for scheme, coded, blanks in (("naics", 4000, 2000), ("naics", 1000, 2000), ("isco", 1000, 570)):
        accepted = []
        for seed in range(args.seed, args.seed + args.seeds):
            job = task(args.data, f"{scheme}-train", coded + blanks, seed=seed)
            X, truth = job.X["text"][: coded + blanks], np.array(job.y[: coded + blanks], object)
            y = np.where(np.arange(len(X)) < coded, truth, None)
            model = TaxonomyClassifier(y_taxonomy=job.taxonomy, n_jobs=-1).fit(X, y)
            taken = model.review(X[coded:], accept=0.95).accepted
            accepted += (model.predict(X[coded:]) == truth[coded:])[taken].tolist()
        row(scheme, coded, blanks, len(accepted) // args.seeds, f"{np.mean(accepted or 0):.1%}")


def doubts(args, work):
    row(
        "Task",
        "Encoder",
        "Surest non-answer",
        "Of 40, at 0.6 or more",
        "Two texts in one, at 0.6 or more",
        "Calibration error",
    )
    for job in (task(args.data, name, rows) for name in ("isco", "naics") for rows in (0, 20_000)):
        texts, draw = job.queries["text"], np.random.default_rng(args.seed)
        pairs = [
            (a, b)
            for a, b in draw.integers(len(texts), size=(300, 2))
            if job.truths[a][0][0] != job.truths[b][0][0]
        ]
        for encoder in (None, cached_encoder(job.encoder, args.cache)):
            model, found, sure = scores(job, encoder)
            none = model.confidence({"text": NON_ANSWERS[40:]})
            double = model.confidence({"text": [f"{texts[a]} and {texts[b]}" for a, b in pairs]})
            error = calibration_error(sure, found == 0)
            row(
                job.name,
                bool(encoder),
                f"{none.max():.2f}",
                (none >= 0.6).sum(),
                f"{np.mean(double >= 0.6):.0%}",
                f"{error:.3f}",
            )


if __name__ == "__main__":
    run_part(__doc__, loss, from_list, planted, rounds, accept, doubts, peers)
