"""The coding tasks of the classifier's benchmarks. The loss is computed without padicfit's metrics."""

import csv
import pickle
import random
import re
import tempfile
from collections import defaultdict
from functools import cache
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import NamedTuple

import numpy as np

from padicfit import Taxonomy

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CROSSWALKS = ("sic-to-naics", "nace1-to-nace2", "naics-to-isic")
NON_ANSWERS = Path(__file__).with_name("non_answers.txt").read_text().splitlines()[1:]
NAICS_SECTORS = {"32": "31", "33": "31", "45": "44", "49": "48"}

# A task is a name, the number of coded rows, and whether the list is given. No test file is among these.
TUNING = [
    *(("isco-train", rows, True) for rows in (0, 100, 1000)),
    *(("naics-train", rows, True) for rows in (0, 300, 6000)),
    ("isco-train", 1000, False),
    ("naics-train", 3000, False),
    ("naics-uneven", 0, True),
    *((f"{name}-few", rows, True, seed) for seed, name in enumerate(("naics", "esco")) for rows in (0, 12)),
    ("naics-few", 20, False, 2),
    ("isco-to-esco", 0, True),
    ("isco-to-esco in French", 0, True),
    ("isco-train in French", 0, True),
    ("naics-train", 12_000, "as synonyms"),
    *(("sic-to-naics", rows, True) for rows in (0, 500)),
    ("naics-to-sic", 0, True),
    ("shopify-train", 0, True),
    ("shopify-train", 3000, False),
    *(("naics-train with more columns", rows, True, seed) for seed, rows in enumerate((0, 1000))),
    ("isco-train with more columns", 300, True, 2),
    *((f"{name}-few with more columns", 80, True, 3 + k) for k, name in enumerate(("naics", "esco") * 2)),
]
CHECKING = [
    *((name, 0, True) for name in ("isco", "naics", "onet", "nace1-to-nace2", "naics-to-isic")),
    *((name, 20_000, True) for name in ("isco", "naics", "nace1-to-nace2", "naics-to-isic")),
    ("isco", 20_000, False),
    ("esco-uneven", 0, True),
]


def read(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@cache
def path_of(label, scheme):
    """Return a label's ancestors. A code's top level has two characters, but one in ISCO and ESCO."""
    if scheme == "paths":
        return tuple(label.split(" > "))
    if scheme in ("isco", "esco"):
        return tuple(
            dict.fromkeys(
                [label[:1], label[:2], label[:3], label[:4], label if scheme == "esco" else label[:4]]
            )
        )
    code = label.replace(".", "")
    top, *rest = [code[:k] for k in range(2, len(code) + 1)] or [code]
    return (NAICS_SECTORS.get(top, top) if scheme == "naics" else top, *rest)


def distance(guess, truths, scheme):
    """Return the distance from a guess to the nearest of its true labels."""
    own, paths = path_of(guess or "", scheme), [path_of(truth, scheme) for truth in truths]
    return 0 if own in paths else min(2.0 ** -sum(takewhile(bool, map(eq, own, path))) for path in paths)


class Task(NamedTuple):
    """A table in which the rows that are asked about are blank."""

    name: str
    X: dict
    y: list
    queries: dict
    truths: list
    taxonomy: Taxonomy | None
    scheme: str
    encoder: str

    def losses(self, guesses, rows=None):
        """Return the loss of each guess, or of each in a row of guesses."""
        truths = self.truths if rows is None else [self.truths[k] for k in rows]
        pairs = zip(guesses, truths, strict=True)
        return np.array(
            [np.vectorize(lambda x, own=own: distance(x, own, self.scheme), "f")(row) for row, own in pairs]
        )


listed = cache(Taxonomy.read)


def task(data, name, rows=0, with_list=True, seed=0, cache_folder=None):
    """Return a task with so many of its coded rows. One whose name ends in -train reads no test file."""
    name, more, _ = name.partition(" with more columns")
    name, _, language = name.partition(" in ")
    coding, stem = data / "coding", name.removesuffix("-train")
    codes, scheme, truths = coding / f"{stem}-codes.csv", stem.split("-")[-1], defaultdict(list)
    columns, coded = ["text"], []
    if name in CROSSWALKS:
        columns, half = ["source", "title"], read(coding / f"{name}-half.csv")
        titles = {r["source"]: r["title"] for r in half}
        asked = [(r["source"], titles[r["source"]], r["target"]) for r in read(coding / f"{name}-truth.csv")]
        (coded if rows else asked).extend(tuple(r.values()) for r in half if r["target"])
        rows = len(coded)
    elif name == "naics-to-sic":  # The first crosswalk, turned round.
        columns, half = ["source", "title"], read(coding / "sic-to-naics-half.csv")
        titles = {r["code"]: r["title"] for r in read(coding / "sic-to-naics-codes.csv")}
        pairs = [r for r in half + read(coding / "sic-to-naics-truth.csv") if r["target"] in titles]
        asked, codes = (
            [(r["target"], titles[r["target"]], r["source"]) for r in pairs],
            {r["source"]: r["title"] for r in half},
        )
    elif name in ("onet", "spanish"):
        codes, scheme = coding / "esco-codes.csv", "esco"
        asked = [tuple(r.values()) for r in read(coding / f"{name}-test.csv")]
    elif name.endswith(("-uneven", "-few")):  # As in a survey, a few classes have most of the texts.
        scheme = "naics" if name.startswith("naics") else "isco"
        codes, pairs = (
            coding / f"{scheme}-codes.csv",
            [tuple(r.values()) for r in read(coding / "naics-train.csv")],
        )
        if scheme == "isco":
            jobs = [r for r in read(coding / "esco-codes.csv") if "." in r["id"]]
            pairs = [(text, r["parent"]) for r in jobs for text in [r["title"], *r["synonyms"].splitlines()]]
        draw, groups = random.Random(seed), defaultdict(list)
        for pair in pairs:
            groups[pair[1]].append(pair)
        ranked = sorted(groups.values(), key=lambda group: -len(group) * draw.random())
        asked = [
            pair
            for rank, group in enumerate(ranked, 1)
            for pair in draw.sample(group, min(len(group), 300 // rank))
        ]
        if name.endswith("-few"):  # A newcomer's list has a dozen classes.
            kept = draw.sample([code for code, group in groups.items() if len(group) > 20], 12)
            titles = {r["code"]: r["title"] for r in read(codes)}
            codes, asked = (
                {code: titles[code] for code in kept},
                [pair for code in kept for pair in groups[code][:30]],
            )
            draw.shuffle(asked)
            coded, asked = asked[:rows], asked[rows:]
    elif name == "isco-to-esco":  # The truth is known down to ISCO's groups only.
        codes, scheme = coding / "esco-codes.csv", "isco"
        asked = [tuple(r.values()) for r in read(coding / "isco-train.csv")]
    else:
        files = coding / stem
        if stem == "shopify":
            files, scheme = data / "crosswalk" / "shopify-to-google", "paths"
            codes = data / "taxonomies" / "google-products.txt"
        coded = [tuple(r.values()) for r in read(f"{files}-train.csv")]
        random.Random(seed).shuffle(coded)
        asked = (
            [tuple(r.values()) for r in read(f"{files}-test.csv")] if name == stem else coded[rows:][-2500:]
        )
    taxonomy = Taxonomy.from_codes(sorted(codes), codes) if isinstance(codes, dict) else listed(codes)
    if with_list == "as synonyms":  # The coded rows become further rows of the list.
        with tempfile.NamedTemporaryFile("w", suffix=".csv", encoding="utf-8") as file:
            csv.writer(file).writerows(
                [("code", "title"), *map(dict.values, read(codes)), *(r[::-1] for r in coded[:rows])]
            )
            file.flush()
            taxonomy, rows = Taxonomy.read(file.name), 0
    if language:
        words = translated(tuple(sorted({text for text, _ in asked}, key=len)), language, cache_folder)
        asked = [(words[text], code) for text, code in asked if re.fullmatch(r"[^\W\d][\w’' ]+", words[text])]
        asked = [(text, code) for text, code in asked if text.lower() not in words]
    if more:
        columns, made = with_more_columns([*coded[:rows], *asked], seed)
        coded, asked = made[:rows], made[rows:]
    for *cells, truth in sorted(asked):
        truths[tuple(cells)].append(truth)
    cells, y = (
        [r[:-1] for r in coded[:rows]] + list(truths),
        [r[-1] for r in coded[:rows]] + [None] * len(truths),
    )
    X, queries = (
        dict(zip(columns, map(list, zip(*part, strict=True)), strict=True)) for part in (cells, truths)
    )
    title = f"{name}{more}, {len(coded[:rows]):,} rows" + ("" if with_list else ", no list")
    encoder = MULTILINGUAL if name == "spanish" or language else ENGLISH
    return Task(title, X, y, queries, list(truths.values()), taxonomy if with_list else None, scheme, encoder)


def with_more_columns(pairs, seed):
    """Add to texts an older code that mostly shows their branch and, for an odd seed, a telling number."""
    draw, codes = random.Random(seed), [code for _, code in pairs]
    tops, sizes = {}, {code: draw.uniform(0, 6) for code in sorted(set(codes))}
    made = []
    for text, code in pairs:
        shown = code if draw.random() < 0.8 else draw.choice(codes)
        old = f"K{tops.setdefault(shown[:2], 10 + len(tops))}.{draw.randrange(5)}"
        numbers = [round(draw.gauss(sizes[code], 1.5), 2)] if seed % 2 else []
        made.append((text, old, *numbers, code))
    return ["text", "old", "size"][: len(made[0]) - 1], made


def translated(texts, language, folder):
    """Translate texts with a small model. The results are rough, and serve only to fit the priors."""
    if (file := folder and folder / f"{language}.pkl") and file.exists():
        return pickle.loads(file.read_bytes())
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer, model = (
        kind.from_pretrained("google-t5/t5-small") for kind in (AutoTokenizer, AutoModelForSeq2SeqLM)
    )
    found = {}
    for start in range(0, len(texts), 200):
        batch = texts[start : start + 200]
        prompts = tokenizer(
            [f"translate English to {language}: {x}" for x in batch], return_tensors="pt", padding=True
        )
        found.update(
            zip(
                batch,
                tokenizer.batch_decode(
                    model.generate(**prompts, max_new_tokens=16), skip_special_tokens=True
                ),
                strict=True,
            )
        )
    if file:
        file.write_bytes(pickle.dumps(found))
    return found


@cache
def cached_encoder(name, folder):
    """Return an encoder that keeps its vectors in a folder, if one is given, for later runs."""
    file = folder and folder / f"{name.rpartition('/')[2]}.pkl"
    known = pickle.loads(file.read_bytes()) if file and file.exists() else {}

    @cache
    def model():
        from sentence_transformers import SentenceTransformer

        return SentenceTransformer(name)

    def encode(texts):
        if new := sorted({text.lower() for text in texts} - known.keys()):
            known.update(
                zip(
                    new,
                    model().encode(new, batch_size=128, normalize_embeddings=True).astype(np.float16),
                    strict=True,
                )
            )
            if file:
                file.write_bytes(pickle.dumps(known))
        return np.array([known[text.lower()] for text in texts])

    return encode
