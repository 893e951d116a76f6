"""The default inflector on CoNLL-SIGMORPHON 2018, task 1, beside the task's official baseline.

python benchmarks/conll_inflection.py --data DIR [--split dev]
"""

import argparse
import csv
from pathlib import Path
from statistics import mean

from harness import row, timed

from padicfit import Inflector

SIZES = ("low", "medium", "high")


def read(path):
    rows = [line.split("\t") for line in path.read_text("utf-8").splitlines() if line]
    return [(lemma, tags) for lemma, _, tags in rows], [form for _, form, _ in rows]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="folder with inflection/conll2018")
    parser.add_argument("--split", choices=("dev", "test"), default="test", help="tune on dev alone")
    args = parser.parse_args()
    folder = args.data / "inflection" / "conll2018"
    baselines = list(csv.DictReader((folder / "baseline-test-accuracy.csv").read_text().splitlines()))

    def line(name, ours, theirs):
        row(name, *(f"{ours[s]:.1f}" + f" ({theirs[s]:.1f})" * (args.split == "test") for s in SIZES))

    row("Language", *SIZES)
    results, fitting, predicting = [], [], []
    for baseline in baselines:
        language, accuracy = baseline["language"], {}
        X, y = read(folder / f"{language}-{args.split}")
        for size in SIZES:
            model, fit_seconds = timed(Inflector().fit, *read(folder / f"{language}-train-{size}"))
            score, score_seconds = timed(model.score, X, y)
            accuracy[size] = 100 * score
        fitting.append(fit_seconds)
        predicting.append(score_seconds / len(y))
        results.append((accuracy, {size: float(baseline[size]) for size in SIZES}))
        line(language, *results[-1])
    line("mean", *({size: mean(result[k][size] for result in results) for size in SIZES} for k in (0, 1)))
    print(f"high: {mean(fitting):.2f} s to fit, {1000 * mean(predicting):.2f} ms to predict a word")


if __name__ == "__main__":
    main()
