"""Measure the classifier of labels, with default settings, beside its peers.

    python benchmarks/labels.py PART --data DIR

loss    The mean loss at base 2, and the calibration, through the command line.
peers   The peers' losses on the same text, and all methods on flat classes.
speed   Time, memory and saved size on NAICS phrases, beside hiclass and LinearSVC.
scale   Ten times the rows, and ten times the targets, on made-up text. It needs no DIR.
million A million made-up texts into 5,000 targets. It needs no DIR.

DIR holds coding/, crosswalk/ and taxonomies/. The loss is computed here, without padicfit's metrics.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from itertools import takewhile
from operator import eq
from pathlib import Path

import numpy as np
from harness import options, row, timed

from padicfit import TaxonomyClassifier

CROSSWALKS = ("sic-to-naics", "nace1-to-nace2", "naics-to-isic")
NAICS_SECTORS = {"32": "31", "33": "31", "45": "44", "49": "48"}


def read(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def path_of(label, scheme):
    """Return a label's ancestors. A code's top level has two characters, but one in ISCO."""
    if scheme == "paths":
        return tuple(label.split(" > "))
    code = label.replace(".", "")
    top, *rest = [code[:k] for k in range(1 if scheme == "isco" else 2, len(code) + 1)] or [code]
    return (NAICS_SECTORS.get(top, top) if scheme == "naics" else top, *rest)


def losses(guesses, truths, scheme):
    """Return the distance from each guess to the nearest of its true labels."""

    def distance(a, b):
        return 0 if a == b else 2.0 ** -sum(takewhile(bool, map(eq, path_of(a, scheme), path_of(b, scheme))))

    return np.array([min(distance(g, t) for t in true) for g, true in zip(guesses, truths, strict=True)])


def calibration_error(confidence, right):
    """Return the expected calibration error in ten bins of equal width."""
    bins = np.minimum(np.array(confidence) * 10, 9).astype(int)
    return np.abs(np.bincount(bins, np.subtract(confidence, right))).sum() / len(bins)


def command(*arguments):
    """Run padicfit, and return its seconds and its peak memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "padicfit", *map(str, arguments)], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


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
        for listed in (["--y-taxonomy", codes], []) if args.only in name else ():
            command("fit", f"{stem}-train.csv", "--target", target, *listed, "-o", model)
            command("predict", model, f"{stem}-test.csv", "-o", done)
            rows = read(done)
            report(f"{name}, {'with' if listed else 'no'} list", rows, [[r[target]] for r in rows], scheme)
    pooled = []
    for name in (name for name in CROSSWALKS if args.only in name):
        truth = defaultdict(list)
        for r in read(coding / f"{name}-truth.csv"):
            truth[r["source"]].append(r["target"])
        listed = ["--y-taxonomy", coding / f"{name}-codes.csv"]
        command("fit", coding / f"{name}-half.csv", "--target", "target", *listed, "--predictions", done)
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
    parts = {part.__name__: part for part in (loss, peers, speed, scale, million)}
    args = options(__doc__, parts)
    with tempfile.TemporaryDirectory() as folder:
        parts[args.part](args, Path(folder))
