"""Measure the classifier of labels, with default settings, beside its peers.

    python benchmarks/labels.py PART --data DIR

loss        The mean loss at base 2, and the calibration, through the command line.
from_list   The same from the list alone and with more and more rows, with and without an encoder.
planted     How many planted wrong codes are found, beside cleanlab's ranking of the same chances.
rounds      The expected and the true accuracy of the blanks, as the least sure are corrected.
accept      How many rows are accepted at 0.95, and how many of those are right.
doubts      The confidence in non-answers, and in two texts joined.
peers       The peers' losses on the same text, and all methods on flat classes.
speed       Time, memory and saved size on NAICS phrases, beside hiclass and LinearSVC.
throughput  Predicting many phrases beside fastText.
long_cells  The memory that predicting very long cells takes.
first_run   A first command, with an empty compile cache.
encoder_cost  A whole command with an encoder, beside the search for the nearest name.
scale       Ten times the rows, and ten times the targets, on made-up text. It needs no DIR.
million     A million made-up texts into 5,000 targets. It needs no DIR.

DIR holds coding/, crosswalk/ and taxonomies/. The loss is computed here, without padicfit's metrics.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from coding_tasks import (
    CROSSWALKS,
    ENGLISH,
    NON_ANSWERS,
    cached_encoder,
    distance,
    listed,
    path_of,
    read,
    task,
)
from harness import options, python, row, timed

from padicfit import TaxonomyClassifier


def losses(guesses, truths, scheme):
    return np.array([distance(guess, true, scheme) for guess, true in zip(guesses, truths, strict=True)])


def calibration_error(confidence, right):
    """Return the expected calibration error in ten bins of equal width."""
    bins = np.minimum(np.array(confidence) * 10, 9).astype(int)
    return np.abs(np.bincount(bins, np.subtract(confidence, right))).sum() / len(bins)


def command(*arguments, start=("-m", "padicfit")):
    """Return the seconds of a command, and its peak memory in MB, at least that of this process."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, *start, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return time.perf_counter() - began, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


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


def speed(args, work):
    from padicfit import Taxonomy

    (X, y), (queries, _) = (texts_and_codes(args, "naics", part) for part in ("train", "test"))
    codes, model = args.data / "coding" / "naics-codes.csv", work / "model.json"
    fit = (
        "fit",
        args.data / "coding" / "naics-train.csv",
        "--target",
        "code",
        "--y-taxonomy",
        codes,
        "-o",
        model,
    )
    predict = ("predict", model, args.data / "coding" / "naics-test.csv", "-o", work / "done.csv")
    row("Method", "Fit, s", "Predict, s", "Peak memory, MB", "Saved, MB")
    (fitting, memory), (predicting, _) = (min(command(*job) for _ in range(3)) for job in (fit, predict))
    size = model.stat().st_size / 1e6
    row("padicfit, whole commands", f"{fitting:.2f}", f"{predicting:.2f}", f"{memory:.0f}", f"{size:.1f}")
    for name, method, target, repeats in [
        (
            "TaxonomyClassifier(n_jobs=-1)",
            TaxonomyClassifier(y_taxonomy=Taxonomy.read(codes), n_jobs=-1),
            y,
            3,
        ),
        ("hiclass with LinearSVC", peer("hiclass"), np.array([path_of(code, "naics") for code in y]), 2),
        ("LinearSVC", peer("flat"), y, 1),
    ]:
        fitting = timed(method.fit, X, target, repeats=repeats)[1]
        row(name, f"{fitting:.2f}", f"{timed(method.predict, queries, repeats=3)[1]:.2f}", "", "")


def scores(job, encoder, **options):
    """Fit a task, and return the model, and the loss and the confidence of each row that is asked about."""
    model = TaxonomyClassifier(y_taxonomy=job.taxonomy, encoder=encoder, n_jobs=-1, **options).fit(
        job.X, job.y
    )
    return model, job.losses(model.predict(job.queries)), model.confidence(job.queries)


def from_list(args, work):
    row("Task", "Encoder", "Loss", "Exactly right", "Mean confidence")
    specs = [(name, 0) for name in ("isco", "naics", "onet", "spanish", *CROSSWALKS)]
    specs += [(name, rows) for name in ("isco", "naics") for rows in (20, 100, 1000, 20_000)]
    for job in (task(args.data, *spec) for spec in specs if args.only in spec[0]):
        for encoder in (None, cached_encoder(job.encoder, args.cache)):
            _, found, sure = scores(job, encoder)
            row(
                job.name,
                bool(encoder),
                f"{found.mean():.3f}",
                f"{np.mean(found == 0):.1%}",
                f"{sure.mean():.1%}",
            )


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
        found, classes = review.verdicts, model.fit_.classes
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


def throughput(args, work):
    import fasttext

    (X, y), draw = texts_and_codes(args, "naics", "train"), random.Random(args.seed)
    words, phrases = " ".join(X).split(), {}
    while len(phrases) < 200_000:  # They are all distinct: each has one word replaced.
        own = draw.choice(X).split()
        own[draw.randrange(len(own))] = draw.choice(words)
        phrases[" ".join(own).lower()] = None
    (work / "train.txt").write_text(
        "".join(f"__label__{code} {text.lower()}\n" for text, code in zip(X, y, strict=True))
    )
    rival = fasttext.train_supervised(
        str(work / "train.txt"), epoch=5, lr=1, wordNgrams=2, minn=3, maxn=5, verbose=0
    )
    model = TaxonomyClassifier(y_taxonomy=listed(args.data / "coding" / "naics-codes.csv"), n_jobs=1).fit(
        X, y
    )
    row("200,000 distinct phrases on one core", "Seconds")
    for name, method in (("padicfit", model), ("fastText", rival)):
        row(name, f"{timed(method.predict, list(phrases))[1]:.1f}")


def long_cells(args, work):
    (X, _), draw, coding = (
        texts_and_codes(args, "naics", "train"),
        random.Random(args.seed),
        args.data / "coding",
    )
    words, model = " ".join(X).replace('"', "").split(), work / "model.json"
    with open(work / "long.csv", "w") as file:
        file.write("text\n")
        file.writelines('"' + " ".join(draw.choices(words, k=13_000))[:100_000] + '"\n' for _ in range(600))
    command(
        "fit",
        coding / "naics-train.csv",
        "-t",
        "code",
        "--y-taxonomy",
        coding / "naics-codes.csv",
        "-o",
        model,
    )
    seconds, memory = command("predict", model, work / "long.csv", "-o", work / "done.csv")
    row("padicfit predict on 600 cells of 100 kB", f"{seconds:.1f} s", f"{memory:.0f} MB")


def first_run(args, work):
    coding = args.data / "coding"
    fit = (
        "fit",
        coding / "isco-train.csv",
        "-t",
        "code",
        "--y-taxonomy",
        coding / "isco-codes.csv",
        "-o",
        work / "m.json",
    )
    times = [
        timed(lambda: python("-m", "padicfit", *fit, NUMBA_CACHE_DIR=str(work / "cache")))[1]
        for _ in range(3)
    ]
    row(
        "The first classifier of 1,574 rows",
        f"{times[0]:.2f} s",
        f"{times[0] / min(times[1:]):.2f}x the warm command",
    )


PLAIN_SEARCH = """
import csv, sys
from sentence_transformers import SentenceTransformer
codes, texts = (list(csv.DictReader(open(path, encoding="utf-8"))) for path in sys.argv[2:])
names = [name for r in codes if "." in r["id"] for name in [r["title"], *r["synonyms"].splitlines()]]
model = SentenceTransformer(sys.argv[1])
listed = model.encode(names, normalize_embeddings=True)
asked = model.encode([r["text"] for r in texts], normalize_embeddings=True)
print((asked @ listed.T).argmax(axis=1))
"""


def encoder_cost(args, work):
    codes, texts = args.data / "coding" / "esco-codes.csv", args.data / "coding" / "onet-test.csv"
    options = (
        "--ignore",
        "code",
        "--y-taxonomy",
        codes,
        "--encoder",
        ENGLISH,
        "--predictions",
        work / "done.csv",
    )
    row("On the ESCO list", "Seconds", "Peak memory, MB")
    for name, (seconds, memory) in {
        "padicfit fit": command("fit", texts, "-t", "new", *options),
        "The plain search": command(PLAIN_SEARCH, ENGLISH, codes, texts, start=["-c"]),
    }.items():
        row(name, f"{seconds:.1f}", f"{memory:,.0f}")


def made_up(path, rows, targets, seed):
    """Write texts of six words: two of the target's own twenty, one of its branch's, and three common."""
    draw = np.random.default_rng(seed)
    letters = draw.integers(ord("a"), ord("z") + 1, (50_000, 9)).astype(np.uint8)
    words = np.array([bytes(word[: 4 + k % 6]).decode() for k, word in enumerate(letters)], object)
    own, y = draw.integers(len(words), size=(2, targets, 20)), draw.integers(targets, size=rows)
    picks = [own[0, y, draw.integers(20, size=rows)] for _ in range(2)]
    picks += [own[1, y // 10, draw.integers(20, size=rows)], *draw.zipf(1.3, (3, rows)) % len(words)]
    texts = map(" ".join, words[draw.permuted(np.array(picks), axis=0).T].tolist())
    lines = (
        f"{text},A{k // 250} > B{k // 50} > C{k // 10} > D{k}\n"
        for text, k in zip(texts, y.tolist(), strict=True)
    )
    path.write_text("text,code\n" + "".join(lines))


def scale(args, work, sizes=((20_000, 500), (200_000, 500), (20_000, 5_000))):
    made_up(work / "made.csv", 1000, 50, args.seed)
    command("fit", work / "made.csv", "--target", "code")  # Compiles the kernels.
    row("Rows", "Targets", "Fit, s", "Peak memory, MB")
    for rows, targets in sizes:
        made_up(work / "made.csv", rows, targets, args.seed)
        seconds, memory = command("fit", work / "made.csv", "--target", "code", "-o", work / "model.json")
        row(f"{rows:,}", f"{targets:,}", f"{seconds:.1f}", f"{memory:,.0f}")


def million(args, work):
    scale(args, work, [(1_000_000, 5_000)])


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (
            loss,
            from_list,
            planted,
            rounds,
            accept,
            doubts,
            peers,
            speed,
            throughput,
            long_cells,
            first_run,
            encoder_cost,
            scale,
            million,
        )
    }
    args = options(__doc__, parts)
    with tempfile.TemporaryDirectory() as folder:
        parts[args.part](args, Path(folder))
