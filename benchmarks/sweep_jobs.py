"""The jobs that sweep.py times: every public feature, through Python and the command line."""

import io
import os
import subprocess
import sys
import warnings
from functools import partial
from itertools import islice

import numpy as np
import sweep_inputs as inputs
from sweep_inputs import label_pairs, numbers, plurals, table, write_columns, write_numbers, write_tree

import padicfit as pf

TIME_LIMIT = 5  # seconds, after which a fit stops unproven
OPTIONS = {"p": 3, "time_limit": TIME_LIMIT}


# Each of these prepares a job of size n, and returns the call to time or the words of a command.
def fit(kind="words", width=2, **options):
    return lambda n: partial(pf.PadicLinearRegression(**OPTIONS, **options).fit, *table(n, kind, width))


def line(slope=5):
    """Return a fitted model, without a search."""
    return pf.PadicLinearRegression(p=3).fit([[0, 0], [slope, 0], [0, 1]], [1, 6, 3])


def predict(kind, slope=5):
    return lambda n: partial(line(slope).predict, table(n, kind)[0])


def optima(n):
    model = fit("ties", 1)(n)()
    return lambda: list(islice(model.optima(), 100))


def mahler(n, width=1, **options):
    """With one input a cubic fits most rows. With two, no series of low degree does."""
    X = numbers(width * n).reshape(n, width) % 3**10
    y = np.where(numbers(n) % 10 < 2, numbers(n), 5 * X[:, 0] ** 3 + 1)
    return partial(pf.MahlerRegression(**OPTIONS, **options).fit, X, y)


def balls(kind="words", width=1, **options):
    return lambda n: partial(
        pf.VanDerPutRegression(3, **options).fit, *table(n, kind, width, lambda X: X % 81)
    )


def labels(n, nodes=1000):
    return partial(pf.TaxonomyRegressor().fit, *label_pairs(n, nodes))


def classifier(n):
    return partial(pf.TaxonomyClassifier().fit, *inputs.texts(n))


def from_list(n):
    model = pf.TaxonomyClassifier(y_taxonomy=pf.Taxonomy.read(inputs.write_code_list()))
    texts = inputs.texts(n)[0]
    return lambda: model.fit(texts).predict(texts)


def review(n):
    X, y = inputs.half_coded(n)
    return partial(pf.TaxonomyClassifier().fit(X, y).review, X, y, accept=0.9)


def verify(**options):
    def job(n):
        call = fit(**options)(n)
        model, (X, y) = call(), call.args

        def check():
            if pf.verify(model, X, y, random_state=0, time_limit=TIME_LIMIT).verdict != "confirmed":
                warnings.warn("not proven", stacklevel=1)

        return check

    return job


def rule_path(n):
    X, y = table(n, width=1, law=lambda X: X % 81)
    return partial(pf.alpha_path, pf.VanDerPutRegression(3), X, y, numbers(n) % 1000 + 1)


def groups(n, kind):
    values = inputs.tree(n)[1] if kind == "paths" else numbers(n) if kind == "words" else inputs.codes(n)
    return partial(pf.PadicKMedoids(3, n_clusters=10).fit, values)


def inflector(n):
    return partial(pf.Inflector().fit, *plurals(n))


def then(prepare, method):
    """Time a method of a fitted model on its training inputs."""

    def job(n):
        call = prepare(n)
        return partial(getattr(call(), method), call.args[0])

    return job


def coding(n, direction):
    paths = inputs.tree(n)[1]
    tree = pf.Taxonomy.from_paths(paths)
    values = paths if direction == "encode" else list(map(tree.encode, paths))
    return lambda: list(map(getattr(tree, direction), values))


def metric(name):
    def job(n):
        from padicfit import metrics

        return partial(getattr(metrics, name), *label_pairs(n, prefix="n"))

    return job


def saved(model):
    pf.save(model, "model.json")
    return "model.json"


def round_trip(prepare):
    def job(n):
        model = prepare(n)()
        return lambda: pf.load(saved(model))

    return job


def plot(name, arguments):
    def job(n):
        from matplotlib.figure import Figure

        from padicfit import plots

        given = arguments(n)
        return lambda: getattr(plots, name)(*given, ax=Figure().subplots()).figure.savefig(io.BytesIO())

    return job


def fit_command(kind="words", name="data.csv", options=""):
    return lambda n: f"fit {write_numbers(n, kind, name)} -t y -p 3 --time-limit {TIME_LIMIT} {options}"


def predict_command(kind="words", output="out.csv"):
    return lambda n: f"predict {saved(named_line())} {write_numbers(n, kind)} -o {output}"


def named_line():
    return line().fit_.named(["a", "b"])


def label_file(n):
    x, y = label_pairs(n)
    return write_columns("labels.csv", x0=x, y=y)


def text_file(n):
    x, y = inputs.texts(n)
    return write_columns("texts.csv", x0=x, y=y)


def list_command(n):
    texts = write_columns("texts.csv", x0=inputs.texts(n)[0])
    return f"fit {texts} -t y --y-taxonomy {inputs.write_code_list()} --predictions out.csv"


def review_command(n):
    x, y = inputs.half_coded(n)
    return f"fit {write_columns('texts.csv', x0=x, y=y)} -t y --accept 0.9 --predictions out.csv"


def audit_command(options=""):
    return lambda n: f"audit {write_columns('ledger.csv', **inputs.ledger(n))} {options}"


def verify_command(n):
    run_python("-m", "padicfit", *fit_command(options="-o model.json")(n).split())
    return f"verify model.json data.csv --seed 0 --time-limit {TIME_LIMIT}"


def word_file(n):
    lemmas, forms = plurals(n)
    return write_columns("words.csv", lemma=lemmas, form=forms)


def decode_command(n):
    tree = pf.Taxonomy.read(name := write_tree(n, "paths"))
    return f"decode {name} --data {write_columns('codes.csv', code=map(tree.encode, tree))} -o out.csv"


KINDS = ("big integers", "fractions", "decimals", "ties", "repeats", "skewed")
WALK = {"solver": "walk", "precision": 6}
# Feature: {variant: (usual size, job)}. A feature's first variant is also timed cold.
JOBS = {
    "valuation": {
        kind: (100_000, lambda n, kind=kind: partial(pf.valuation, numbers(n, kind), 3))
        for kind in ("words", "skewed", "big integers", "fractions", "floats")
    },
    "norm": {"words": (100_000, lambda n: partial(pf.norm, numbers(n), 3))},
    "distance": {
        kind: (10_000, lambda n, kind=kind: partial(pf.distance, numbers(n, kind), numbers(n, kind), 3))
        for kind in ("words", "fractions")
    },
    "linear fit": {"words": (100_000, fit())}
    | {kind: (10_000, fit(kind)) for kind in KINDS}
    | {
        "8 features": (100_000, fit(width=8)),
        "alpha": (100_000, fit(alpha=2)),
        "integral": (100_000, fit(integral=True)),
        "precision": (100_000, fit(precision=12)),
    },
    "max fit": {kind: (10_000, fit(kind, loss="max")) for kind in ("words", "fractions")},
    "count fit": {kind: (10_000, fit(kind, loss="count")) for kind in ("words", "big integers")},
    "sparse fit": {
        "precision": (
            1000,
            lambda n: partial(pf.PadicLinearRegression(**OPTIONS, precision=6).fit, *inputs.sparse_table(n)),
        )
    },
    "walk": {"words": (1000, fit(**WALK))},
    "predict": {kind: (10_000, predict(kind)) for kind in ("words", "big integers", "fractions", "floats")}
    | {"fractional coefficients": (10_000, predict("words", 7))},
    "score": {
        kind: (10_000, lambda n, kind=kind: partial(line().score, *table(n, kind)))
        for kind in ("words", "fractions")
    },
    "optima": {"first 100 of many ties": (10_000, optima)},
    "importance": {
        "words": (
            10_000,
            lambda n: partial(pf.feature_importance, pf.PadicLinearRegression(**OPTIONS), *table(n)),
        )
    },
    "polynomial fit": {
        kind: (
            10_000,
            lambda n, kind=kind: partial(pf.PadicPolynomialRegression(**OPTIONS).fit, *table(n, kind)),
        )
        for kind in ("words", "decimals")
    },
    "approximate": {
        "quartic by lines": (
            1000,
            lambda n: partial(pf.approximate, "x^4 - x/2", 1, points=range(n + 2), **OPTIONS),
        )
    },
    "Mahler fit": {
        "degree 8": (10_000, mahler),
        "degree 26, precision": (10_000, partial(mahler, degree=26, precision=10)),
        "two inputs, no law": (1000, partial(mahler, width=2)),
    },
    "van der Put": {
        kind: (10_000, balls(kind)) for kind in ("words", "big integers", "fractions", "repeats", "skewed")
    }
    | {
        "two inputs, alpha": (10_000, balls(width=2, alpha=2)),
        "predict": (10_000, then(balls(), "predict")),
    },
    "neighbours": {
        "predict": (
            100,
            lambda n: partial(
                pf.NeighboursRegression(3).fit(*table(1000, width=1)).predict, table(n, width=1)[0]
            ),
        )
    },
    "Taxonomy": {
        f"read {form}": (10_000, lambda n, form=form: partial(pf.Taxonomy.read, write_tree(n, form)))
        for form in ("paths", "edges", "newick", "obo")
    }
    | {way: (10_000, partial(coding, direction=way)) for way in ("encode", "decode")},
    "TaxonomyRegressor": {
        "fit, 1,000 labels": (10_000, labels),
        "fit, all distinct": (10_000, lambda n: labels(n, n)),
        "predict": (10_000, then(labels, "predict")),
        "explain": (10_000, then(labels, "explain")),
    },
    "TaxonomyClassifier": {
        "fit, text": (1000, classifier),
        "fit, paths": (1000, lambda n: partial(pf.TaxonomyClassifier().fit, *label_pairs(n))),
        "predict": (1000, then(classifier, "predict")),
        "explain": (1000, then(classifier, "explain")),
        "fit and predict, a list alone": (1000, from_list),
        "review": (1000, review),
    },
    "PadicKMedoids": {kind: (10_000, partial(groups, kind=kind)) for kind in ("words", "paths", "codes")},
    "alpha_path": {
        "words": (1000, lambda n: partial(pf.alpha_path, pf.PadicLinearRegression(**OPTIONS), *table(n))),
        "van der Put, weights": (100, rule_path),
    },
    "audit": {"ledger": (10_000, lambda n: partial(pf.audit, inputs.ledger(n)))},
    "verify": {"words": (1000, verify()), "count": (1000, verify(loss="count"))},
    "metrics": {name: (10_000, metric(name)) for name in ("mean_padic_loss", "accuracy_by_level")},
    "Inflector": {"fit": (1000, inflector), "predict": (1000, then(inflector, "predict"))},
    "save and load": {
        "van der Put": (10_000, round_trip(balls())),
        "linear": (10_000, round_trip(fit())),
        "TaxonomyRegressor": (10_000, round_trip(labels)),
        "Inflector": (1000, round_trip(inflector)),
        "TaxonomyClassifier": (1000, round_trip(classifier)),
    },
    "plots": {
        "residuals": (10_000, plot("plot_residuals", lambda n: (line(), *table(n)))),
        "landscape": (1000, plot("plot_landscape", lambda n: (*table(n, width=1), 3))),
        "tree": (10_000, plot("plot_tree", partial(label_pairs, prefix="n"))),
        "levels": (10_000, plot("plot_accuracy_by_level", partial(label_pairs, prefix="n"))),
        "walk": (100, plot("plot_walk", lambda n: [fit(**WALK)(n)()])),
    },
    "padicfit fit": {kind: (10_000, fit_command(kind)) for kind in ("words", *KINDS[:3])}
    | {
        "Parquet": (10_000, fit_command(name="data.parquet")),
        "xlsx": (1000, fit_command(name="data.xlsx")),
        "van der Put": (10_000, lambda n: f"fit {write_numbers(n)} -t y -p 3 --model van-der-put"),
        "rules": (10_000, lambda n: f"fit {label_file(n)} -t y --model van-der-put"),
    },
    "padicfit fit, labels": {
        "text": (1000, lambda n: f"fit {text_file(n)} -t y --predictions out.csv"),
        "paths": (1000, lambda n: f"fit {label_file(n)} -t y --predictions out.csv"),
        "a list alone": (1000, list_command),
        "review": (1000, review_command),
    },
    "padicfit audit": {
        "ledger": (10_000, audit_command()),
        "report": (10_000, audit_command("--report out.csv")),
    },
    "padicfit verify": {"words": (1000, verify_command)},
    "padicfit evaluate": {
        "text": (1000, lambda n: f"evaluate {saved(classifier(1000)())} {text_file(n)} -t y")
    },
    "padicfit cluster": {"codes": (10_000, lambda n: f"cluster {write_columns('c.csv', c=inputs.codes(n))}")},
    "padicfit predict": {kind: (10_000, predict_command(kind)) for kind in ("words", "decimals")}
    | {
        "to Parquet": (10_000, predict_command(output="out.parquet")),
        "to xlsx": (1000, predict_command(output="out.xlsx")),
        "rules": (10_000, lambda n: f"predict {saved(labels(1000)())} {label_file(n)} -o out.csv"),
    },
    "padicfit encode": {"every node": (10_000, lambda n: f"encode {write_tree(n, 'paths')} -o out.csv")},
    "padicfit decode": {"every node": (10_000, decode_command)},
    "padicfit approximate": {
        "quartic by lines": (1000, lambda n: f"approximate x^4-x/2 --degree 1 -p 3 --points 0..{n + 1}")
    },
    "padicfit inflect": {
        action: (1000, lambda n, action=action: f"inflect {action} {word_file(n)}")
        for action in ("learn", "evaluate")
    },
    "padicfit plot": {
        "residuals": (
            10_000,
            lambda n: f"plot residuals {saved(named_line())} {write_numbers(n)} -t y -o out.png",
        )
    },
}


def run_python(*arguments, **environment):
    done = subprocess.run([sys.executable, *arguments], env=os.environ | environment, capture_output=True)
    if done.returncode:
        raise RuntimeError(done.stderr.decode())
    if b"not proven" in done.stdout + done.stderr or done.stdout.startswith(b"loss only"):
        warnings.warn("not proven", stacklevel=1)
