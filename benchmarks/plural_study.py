"""The plural study on LEAFTOP: its speed beside the paper's enumeration.

python benchmarks/plural_study.py english --data DIR
python benchmarks/plural_study.py global --data DIR
"""

import argparse
from pathlib import Path

import enumeration
from harness import timed

from padicfit import Inflector
from padicfit.inflection.codec import encode_word
from padicfit.inflection.study import run_study
from padicfit.io.table import read_table


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=("english", "global"))
    parser.add_argument("--data", type=Path, required=True, help="folder with inflection/leaftop-plurals.tsv")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()

    table, languages = read_table(args.data / "inflection" / "leaftop-plurals.tsv"), {}
    for language, *pair in zip(*map(table.text, ("language", "singular", "plural")), strict=True):
        languages.setdefault(language, []).append(pair)
    singulars, plurals = zip(*languages["eng"], strict=True)
    design, target = [(encode_word(word), 1) for word in singulars], list(map(encode_word, plurals))
    (_, optima), yardstick = timed(enumeration.optima, design, target, 2, repeats=3)
    print(f"one fit of English by enumeration: {yardstick:.2f} s")

    if args.part == "english":

        def leave_one_out():
            model = Inflector("global").fit(singulars, plurals)
            return model, model.leave_one_out()

        (model, forms), seconds = timed(leave_one_out)
        assert optima == {model.rules()[0].suffix_line}
        right = sum(example.form == form for example, form in zip(model.examples_, forms, strict=True))
        print(f"line {model.rules()[0].suffix_line}; {right} of {len(forms)} right")
        print(f"fit and all folds: {seconds:.3f} s, 1/{yardstick / seconds:.0f} of the enumeration")
    else:
        study, seconds = timed(lambda: run_study(languages, ["global"], n_jobs=args.jobs))
        print(f"{sum(study.words.values()):,} folds, mean accuracy {study.mean_accuracy('global'):.4f}")
        print(f"{seconds:.1f} s, {seconds / yardstick:.1f} times the enumeration")


if __name__ == "__main__":
    main()
