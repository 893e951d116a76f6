"""Seeded inputs for the sweep. Files are written in the current folder."""

import csv
import random
from fractions import Fraction
from pathlib import Path

import numpy as np

RANDOM = random.Random()  # The sweep seeds this before each job.
CLASSES = 200  # of the texts
NUMBERS = {
    "big integers": lambda: RANDOM.getrandbits(256),
    "fractions": lambda: Fraction(RANDOM.getrandbits(32), RANDOM.randrange(1, 1000)),
    "decimals": lambda: Fraction(RANDOM.getrandbits(24), 100),
    "repeats": lambda: RANDOM.randrange(6),
    "skewed": lambda: RANDOM.getrandbits(16) * 3 ** RANDOM.randrange(24),
}


def numbers(size, kind="words"):
    if kind == "words":
        return np.frombuffer(RANDOM.randbytes(4 * size), "<u4").astype(np.int64)
    if kind == "floats":
        return numbers(size, "decimals").astype(float)
    values = [NUMBERS[kind]() for _ in range(size)]
    return np.array(values, np.int64 if kind in ("repeats", "skewed") else object)


def table(rows, kind="words", width=2, law=lambda X: X):
    """Return X and a linear y, of which 30% are outliers. With ``ties`` every target is one."""
    if kind == "ties":
        return np.arange(rows * width).reshape(width, rows).T // [1, 9][:width] % 9, numbers(rows) % 9
    X = numbers(rows * width, kind).reshape(rows, width)
    y = law(X) @ np.array([RANDOM.randrange(1, 99) for _ in range(width)]) + 7
    y = y.round(2) if kind == "floats" else y
    return X, np.where(numbers(rows) % 10 < 3, numbers(rows, kind), y)


def sparse_table(rows):
    """Return a design of ten rows a column and three entries a row, with 2% of the targets wrong."""
    from scipy.sparse import csr_array

    width = max(rows // 10, 3)
    cells = numbers(3 * rows) % 9 + 1, (np.arange(3 * rows) // 3, numbers(3 * rows) % width)
    X = csr_array(cells, shape=(rows, width))
    return X, X @ (numbers(width) % 729) + (numbers(rows) % 50 == 0)


def tree(size, prefix="n"):
    """Return the parents and the paths of a tree in which a node has about eight children."""
    parents = [int(node * RANDOM.uniform(1 / 9, 1 / 7)) for node in range(size)]
    paths = [f"{prefix}0"]
    for node in range(1, size):
        paths.append(f"{paths[parents[node]]} > {prefix}{node}")
    return parents, paths


def label_pairs(rows, nodes=1000, prefix="t"):
    """Return paths, and the same paths under other names, but for a fifth that are noise."""
    paths = tree(nodes)[1]
    inputs = RANDOM.sample(paths * -(-rows // nodes), rows)
    targets = [RANDOM.choice(paths) if RANDOM.random() < 0.2 else path for path in inputs]
    return inputs, [path.replace("n", prefix) for path in targets]


def ledger(rows):
    """Return invoices with a product, a rounded tax and a sum, in which 2% of the totals are wrong."""
    quantity, price = numbers(rows) % 50 + 1, numbers(rows) % 20_000 + 1
    net = quantity * price
    tax = (net * 825 + 5000) // 10_000
    total = np.where(numbers(rows) % 50 == 0, numbers(rows) % 10**6, net + tax)
    cents = {"price": price, "net": net, "tax": tax, "total": total}
    return {"quantity": quantity} | {name: amounts / 100 for name, amounts in cents.items()}


def plurals(size, draws=RANDOM):
    """Return made-up nouns and their plurals, which depend on the last letter."""
    syllables = [first + rest for first in "bdgklmnprst" for rest in ("a", "e", "i", "o", "y", "as", "un")]
    words = ["".join(draws.choices(syllables, k=draws.randrange(2, 5))) for _ in range(size)]
    return words, [w[:-1] + {"y": "ies", "s": "ses"}.get(w[-1], w[-1] + "s") for w in words]


def codes(size):
    """Return codes such as C47.123."""
    return [
        f"{RANDOM.choice('ABCDEFGH')}{RANDOM.randrange(100):02}.{RANDOM.randrange(1000):03}"
        for _ in range(size)
    ]


def vocabulary():
    """Return the made-up words that the texts and their code list share."""
    return plurals(2000, random.Random(0))[0]


def texts(rows):
    """Return phrases with two words that go with their class and two that do not, and the classes' codes."""
    words = vocabulary()
    kinds = [RANDOM.randrange(CLASSES) for _ in range(rows)]
    phrases = [
        " ".join([*RANDOM.sample(words[5 * k : 5 * k + 8], 2), *RANDOM.sample(words, 2)]) for k in kinds
    ]
    return phrases, [f"A{k:03}" for k in kinds]


def half_coded(rows):
    """Return phrases and their codes, of which every second is blank."""
    phrases, labels = texts(rows)
    labels[1::2] = [None] * (rows // 2)
    return phrases, labels


def write_code_list():
    """Write the classes of the texts, each with a title made of three of its words."""
    words = vocabulary()
    titles = [" ".join(words[5 * k : 5 * k + 3]) for k in range(CLASSES)]
    return write_columns("list.csv", code=[f"A{k:03}" for k in range(CLASSES)], title=titles)


def write_columns(name, /, **columns):
    with Path(name).open("w", newline="") as stream:
        csv.writer(stream).writerows([columns, *zip(*columns.values(), strict=True)])
    return name


def write_numbers(rows, kind="words", name="data.csv"):
    X, y = table(rows, "floats" if kind == "decimals" else kind)
    if name.endswith(".csv"):
        return write_columns(name, a=X[:, 0].tolist(), b=X[:, 1].tolist(), y=y.tolist())
    from padicfit.io.writing import write_table

    write_table(name, ["a", "b", "y"], [*X.T, y])
    return name


def write_tree(size, form):
    parents, paths = tree(size)
    if form == "edges":
        return write_columns("tree.csv", id=range(size), parent=parents, name=[f"n{k}" for k in range(size)])
    if form == "obo":
        terms = (
            f"[Term]\nid: N:{k}\nname: n{k}\n" + f"is_a: N:{up}\n" * (k > 0) for k, up in enumerate(parents)
        )
        text = "format-version: 1.2\n\n" + "\n".join(terms)
    elif form == "newick":
        below = [[] for _ in parents]
        for node in reversed(range(size)):
            text = f"({','.join(below[node])})n{node}" if below[node] else f"n{node}"
            below[parents[node]].append(text)
        text += ";"
    else:
        text = "\n".join(paths)
    Path(name := f"tree.{form}").write_text(text)
    return name
