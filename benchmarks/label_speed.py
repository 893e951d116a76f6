"""Measure the classifier's time and memory, with default settings, beside its peers.

    python benchmarks/label_speed.py PART --data DIR

speed       Time, memory and saved size on NAICS phrases, beside hiclass and LinearSVC.
throughput  Predicting many phrases beside fastText.
long_cells  The memory that predicting very long cells takes.
first_run   A first command, with an empty compile cache.
encoder_cost  A whole command with an encoder, beside the search for the nearest name.
scale       Ten times the rows, and ten times the targets, on made-up text. It needs no DIR.
million     A million made-up texts into 5,000 targets. It needs no DIR.

DIR holds coding/.
"""

import random

import numpy as np
from coding_tasks import (
    ENGLISH,
    listed,
    path_of,
)
from harness import command, python, row, run_part, timed
from labels import peer, texts_and_codes

from padicfit import TaxonomyClassifier


def fit_command(args, scheme, model):
    rows, codes = (args.data / "coding" / f"{scheme}-{part}.csv" for part in ("train", "codes"))
    return "fit", rows, "--target", "code", "--y-taxonomy", codes, "-o", model


def speed(args, work):
    from padicfit import Taxonomy

    (X, y), (queries, _) = (texts_and_codes(args, "naics", part) for part in ("train", "test"))
    codes, model = args.data / "coding" / "naics-codes.csv", work / "model.json"
    fit = fit_command(args, "naics", model)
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
        row(name, f"{timed(method.predict, list(phrases), repeats=2)[1]:.1f}")


def long_cells(args, work):
    (X, _), draw = texts_and_codes(args, "naics", "train"), random.Random(args.seed)
    words, model = " ".join(X).replace('"', "").split(), work / "model.json"
    with open(work / "long.csv", "w") as file:
        file.write("text\n")
        file.writelines('"' + " ".join(draw.choices(words, k=13_000))[:100_000] + '"\n' for _ in range(600))
    command(*fit_command(args, "naics", model))
    seconds, memory = command("predict", model, work / "long.csv", "-o", work / "done.csv")
    row("padicfit predict on 600 cells of 100 kB", f"{seconds:.1f} s", f"{memory:.0f} MB")


def first_run(args, work):
    fit = fit_command(args, "isco", work / "model.json")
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
    run_part(__doc__, speed, throughput, long_cells, first_run, encoder_cost, scale, million)
