import csv
import io
import json
import random
from copy import copy
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from commands import fitted, output, python, refusal, run
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

from padicfit import Inflector, PadicKMedoids, PadicLinearRegression, Taxonomy, TaxonomyClassifier, load, save
from padicfit.classifier import kernels
from padicfit.classifier.classes import Classes
from padicfit.classifier.decision import Chances
from padicfit.metrics import Scorer, accuracy_by_level, mean_padic_loss

LATIN, CHINESE = "abdeghiklmnoprstu", "山水火木金土日月天地人口手心花草鱼鸟马牛羊茶米酒"


def phrases(count, seed, letters=LATIN, size=6, gap=" "):
    """Return texts that have a word of their branch and, mostly, one of their leaf; and the leaves."""
    maker, draw = random.Random(0), random.Random(seed)

    def words(count):
        return ["".join(maker.choices(letters, k=size)) for _ in range(count)]

    leaves = [f"{top} > {top}{k}" for top in "abc" for k in range(4)]
    own, noise = {name: words(2) for name in [*"abc", *leaves]}, words(200)
    y = draw.choices(leaves, k=count)
    parts = [[own[leaf[0]], own[leaf] if draw.random() < 0.7 else noise, noise] for leaf in y]
    return [gap.join(map(draw.choice, part)) for part in parts], y


@pytest.fixture(scope="module")
def model():
    return TaxonomyClassifier().fit(*phrases(600, 1))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_scikit_learns_checks():
    check_estimator(TaxonomyClassifier(), on_skip=None)


@settings(max_examples=40, deadline=None)
@given(st.data(), st.sampled_from([2, 5, Fraction(3, 2)]))
def test_the_medoid_has_the_least_expected_loss(data, base):
    paths = data.draw(st.lists(st.text("ab", min_size=1, max_size=4).map(tuple), min_size=1, max_size=8))
    taxonomy = Taxonomy.from_paths(paths)
    labels, size = list(taxonomy), len(taxonomy)
    candidates = np.array(
        [
            sorted(data.draw(st.lists(st.integers(0, size - 1), min_size=size, max_size=size)))
            for _ in range(3)
        ]
    )
    weights = np.array([[data.draw(st.integers(k == 0, 3)) for k in range(size)] for _ in range(3)])
    chosen = Chances(candidates, weights / 128).medoids(Classes(taxonomy.codebook, np.arange(size)), base)
    for row, weight, place in zip(candidates, weights.tolist(), chosen, strict=True):
        distances = [[taxonomy.distance(labels[a], labels[b], base) for b in row] for a in row]
        losses = [sum(w * d for w, d in zip(weight, line, strict=True)) for line in distances]
        assert losses[place] == min(losses)


def test_held_out_figures_and_confidence_foretell_new_rows(model):
    X, y = phrases(1500, 2)
    right, confidence = model.predict(X) == y, model.confidence(X)
    assert right.mean() > 0.72 and accuracy_by_level(y, model.predict(X))[0] > 0.99
    assert model.held_out_.accuracy == pytest.approx(right.mean(), abs=0.06)
    assert model.held_out_.loss == pytest.approx(-model.score(X, y), abs=0.03)
    assert model.held_out_.constant_loss > 0.7
    for rows in (confidence < 0.7, confidence >= 0.7):
        assert confidence[rows].mean() == pytest.approx(right[rows].mean(), abs=0.1)


def test_noise_is_not_passed_off_as_skill():
    X, y = phrases(300, 1)
    model = TaxonomyClassifier().fit(X, random.Random(0).sample(y, len(y)))
    assert model.held_out_.accuracy < 0.2 and model.confidence(phrases(100, 2)[0]).mean() < 0.25


def test_the_outputs_agree(model):
    X, _ = phrases(80, 3)
    chances, predicted, tree = model.predict_proba(X), model.predict(X), model.y_taxonomy_
    distances = np.array([[float(tree.distance(a, b, 2)) for b in model.classes_] for a in model.classes_])
    assert (model.classes_[(chances @ distances).argmin(axis=1)] == predicted).all()
    assert [row[0] for row in model.alternatives(X)] == list(zip(predicted, model.confidence(X), strict=True))
    assert all(row[1][1] >= row[2][1] for row in model.alternatives(X))
    careful = copy(model)
    careful.fit_ = model.fit_.with_options(min_confidence=0.9)
    for label, found, row in zip(predicted, careful.explain(X), chances, strict=True):
        sure = [(label, row[model.classes_ == label].sum())]
        sure.append((label[0], row[[name[0] == label[0] for name in model.classes_]].sum()))
        expected = next((pair for pair in sure if pair[1] >= 0.9), (None, 0))
        assert (found.prediction, found.confidence) == (expected[0], pytest.approx(expected[1]))
    assert careful.predict(["zzz"]).tolist() == [None] and careful.score(["zzz"], ["a > a0"]) == -1


def test_explanations_name_words_and_training_rows(model):
    X, y = phrases(600, 1)
    queries = phrases(40, 4)[0]
    for query, found in zip(queries, model.explain(queries), strict=True):
        assert found.words and set(found.words) <= set(query.split())
        assert (found.rows or found.confidence < 0.5) and all(
            y[row][0] == found.prediction[0] for row in found.rows
        )
    assert model.explain(["zzz"])[0][2:] == ([], [], "no word or training row speaks for it")
    assert X[model.explain([X[7].upper()])[0].rows[0]] == X[7]


def test_a_script_without_spaces():
    options = {"letters": CHINESE, "size": 2, "gap": ""}
    X, y = phrases(300, 2, **options)
    assert (TaxonomyClassifier().fit(*phrases(400, 1, **options)).predict(X) == y).mean() > 0.65


def test_threads_row_order_and_compilation_change_nothing(model, monkeypatch):
    (X, y), queries = phrases(600, 1), phrases(5, 5)[0]
    expected = model.predict_proba(queries)
    assert (TaxonomyClassifier(n_jobs=2).fit(X[::-1], y[::-1]).predict_proba(queries) == expected).all()
    monkeypatch.setattr(kernels, "_LEAST_COMPILED", 0)
    monkeypatch.setattr("padicfit.compiled.PLAIN_WORK", -1)
    assert (model.predict_proba(queries) == expected).all()


def test_titles_reach_classes_that_no_row_has():
    titles = {"1": "Farms", "11": "Wheat farms", "12": "Rice farms", "2": "Mines", "21": "Coal mines"}
    codes = Taxonomy.from_codes(titles, titles)
    model = TaxonomyClassifier(y_taxonomy=codes).fit(["wheat grower", "coal pit"], ["11", "21"])
    assert model.classes_.tolist() == ["11", "12", "21"]
    assert model.predict(["rice grower"]).tolist() == ["12"]
    assert TaxonomyClassifier(y_taxonomy=codes).fit(["a", "b"], [1, 2]).classes_.tolist() == [1, 2]


def test_a_crosswalk_follows_near_codes_and_allows_several_targets():
    sources = [f"{a}{b}.{c}" for a in "ABC" for b in (10, 21, 32) for c in range(6)]
    where = {stem: f"X{9 - k}0" for k, stem in enumerate(sorted({code[:3] for code in sources}))}
    pairs = [(code, f"{where[code[:3]]}.{k}") for code in sources if code[-1] != "3" for k in (1, 2)]
    model = TaxonomyClassifier().fit(*map(list, zip(*pairs, strict=True)))
    assert model.readings_ == ["codes, 4 levels"] and model.held_out_.accuracy > 0.95
    blank = [code for code in sources if code[-1] == "3"]
    assert [label[:3] for label in model.predict(blank)] == [where[code[:3]] for code in blank]


def test_repeated_inputs_give_their_frequencies():
    X, y = ["red"] * 100 + ["blue"] * 50, ["a"] * 80 + ["b"] * 20 + ["c"] * 50
    model = TaxonomyClassifier().fit(X, y)
    assert model.predict_proba(["Red"])[0] == pytest.approx([0.8, 0.2, 0], abs=0.01)
    assert (model.held_out_.rows, model.held_out_.accuracy) == (2, 0)  # Neither colour foretells the other.


def test_repeats_and_weights_do_not_flatter_the_estimate():
    X, y = phrases(200, 1)
    twice = TaxonomyClassifier().fit(X * 2, y * 2).held_out_
    assert twice == TaxonomyClassifier().fit(X, y, [2] * 200).held_out_
    assert twice.accuracy == pytest.approx(TaxonomyClassifier().fit(X, y).held_out_.accuracy, abs=0.03)


def test_a_text_seen_once_is_trusted_less_where_codings_disagree():
    X, draw = [f"{word} firm" for word in phrases(150, 1)[0]], random.Random(0)
    y = draw.choices("abcdef", k=150)
    agreeing, differing = (
        TaxonomyClassifier().fit(X + X[50:], y + again) for again in (y[50:], draw.choices("abcdef", k=100))
    )
    assert agreeing.predict(X).tolist() == y and agreeing.confidence(X[:50]).mean() > 0.65
    assert differing.confidence(X[:50]).mean() < 0.4


def test_a_serial_number_does_no_harm(model):
    (X, y), (queries, truths) = phrases(600, 1), phrases(400, 2)
    skus = [f"SKU{k:05}" for k in random.Random(0).sample(range(90_000), 1000)]
    noisy = TaxonomyClassifier().fit({"text": X, "sku": skus[:600], "row": range(600)}, y)
    new = {"text": queries, "sku": skus[600:], "row": range(600, 1000)}
    assert noisy.score(new, truths) > model.score(queries, truths) - 0.02
    assert (noisy.fit_.corpus.layout.weights[1:] < 0.3).all()


@pytest.mark.parametrize("kind", ["pandas", "polars", "parquet"])
def test_a_column_of_embeddings(kind, folder):
    vectors = np.eye(3)[np.arange(30) % 3] + np.random.default_rng(0).normal(size=(30, 3)) / 10
    frame, y = pl.DataFrame({"vector": vectors}), np.arange(30) % 3
    if kind == "parquet":
        frame = pl.DataFrame({"vector": vectors.tolist(), "y": [f"class {k}" for k in "abc" * 10]})
        frame.write_parquet("data.parquet")
        fields = fitted("data.parquet", "-t", "y", "--predictions", "done.csv")
        assert (fields["columns"]["vector"], fields["held_out"]["accuracy"]) == ("vectors", 1)
        return
    model = TaxonomyClassifier().fit(
        frame if kind == "polars" else pd.DataFrame({"vector": list(vectors)}), y
    )
    assert model.predict({"vector": [[0.0, 1, 0], [0.9, 0, 0], None]})[:2].tolist() == [1, 0]
    with pytest.raises(ValueError, match="not a list of 3 numbers"):
        model.predict({"vector": [[0.0, 1.0]]})


def test_readings_and_types_of_labels():
    prose = [
        f"Meat of bovine animals or sheep; {state} and cut with the bone in" for state in ("fresh", "frozen")
    ]
    X = pd.DataFrame({"code": [1111, None, 2111], "prose": [*prose, "Live horses and asses; for breeding"]})
    model = TaxonomyClassifier().fit(X, [-10, 10, 20])
    assert model.readings_ == ["codes, 4 levels, and numbers", "text"] and model.classes_.tolist() == [
        -10,
        10,
        20,
    ]
    model = TaxonomyClassifier(min_confidence=0.9).fit(["tea", "lamp"], [True, False])
    assert model.predict(["tea", "zzz"]).tolist() == [True, None]


def test_a_version_2_file_keeps_its_answers():
    model = load(Path(__file__).parent / "fixtures" / "models-v2" / "taxonomy_classifier.json")
    X = {
        "code": ["A10.3", None, "B20.1"],
        "title": ["green teas", "lamps", "desk lamp"],
        "size": [None, 7, 9],
    }
    assert model.predict(X).tolist() == ["Drinks > Tea", "Home > Lamps", "Home > Lamps"]
    assert model.confidence(X).min() > 0.5


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame])
def test_mixed_columns_with_blanks(frame):
    sizes = [None if k % 11 == 0 else k * 0.37 for k in range(90)]
    colours = [[None, "red", "blue"][k % 3] for k in range(90)]
    y = [f"{'big' if k >= 45 else 'small'} > {colours[k] or 'plain'}" for k in range(90)]
    model = TaxonomyClassifier().fit(frame({"size": sizes, "colour": colours}), y)
    assert model.readings_ == ["numbers", "text"]
    new = frame({"colour": ["red", "blue"], "extra": [1, 2], "size": [30.1, 2.2]})
    assert model.predict(new).tolist() == ["big > red", "small > blue"]


def test_a_column_for_each_rank():
    ranks = pd.DataFrame({"top": ["tea", "tea", "home"], "kind": ["green", "black", "lamp"]})
    model = TaxonomyClassifier(min_confidence=0.8).fit(["sencha tea", "assam tea", "desk lamp"], ranks)
    X = ["tea", "zzz", "desk lamp"]
    assert model.predict(X).tolist() == [["tea", None], [None, None], ["home", "lamp"]]
    assert model.score(X, ranks) == -0.5


def test_matrices_and_tags(tmp_path):
    X, y = load_iris(return_X_y=True)
    assert TaxonomyClassifier().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > -0.1
    words = csr_array(np.eye(30)[np.arange(60) % 30] + np.eye(30)[np.arange(60) % 3])
    assert TaxonomyClassifier().fit(words, np.arange(60) % 3).predict(np.eye(30)[:3]).tolist() == [0, 1, 2]
    wide = csr_array(([1.0, 1.0], ([0, 1], [5, 150_000])), (2, 2**18))
    save(TaxonomyClassifier().fit(wide, ["a", "b"]), tmp_path / "wide.json")
    assert load(tmp_path / "wide.json").predict(2 * wide).tolist() == ["a", "b"]
    tagged = TaxonomyClassifier().fit([{"hot", "leaf"}, {"cold", "fizz"}], [True, False])
    assert tagged.predict([{"leaf"}, {"fizz", "sweet"}]).tolist() == [True, False]


@pytest.mark.parametrize(
    ("options", "X", "y", "message"),
    [
        ({"min_confidence": 90}, ["a"], ["x"], "from 0 to 1"),
        ({"x_taxonomy": {"b": "text"}}, {"a": ["t"]}, ["x"], "x_taxonomy names"),
        ({"x_taxonomy": "numbers"}, ["1", "one"], ["x", "y"], "row 1, column 0: 'one' is not a number"),
        ({}, ["a", "b"], [None, ""], "needs a list of codes"),
        ({}, ["a", "b"], [10.11, 10.12], "give a code such as 10.11 as text"),
        ({}, np.array([[1.0], [np.inf]]), ["x", "y"], "row 1, column 0: inf"),
        ({}, {"a": ["s"], "b": ["t", "u"]}, ["x"], "same length"),
    ],
)
def test_bad_input(options, X, y, message):
    with pytest.raises(ValueError, match=message):
        TaxonomyClassifier(**options).fit(X, y)


def test_a_saved_model_gives_the_same_answers_or_is_refused(folder):
    X = {"code": ["A10.1", "A10.2", "B20.1"], "title": ["tea", "coffee", "lamp"], "size": [1.5, 2, 9]}
    model = TaxonomyClassifier(min_confidence=0.6).fit(X, ["d > t", "d > c", "h > l"])
    save(model, "model.json")
    new = {"code": ["A10.3", None], "title": ["green tea", "lamps"], "size": [None, 7]}
    assert load("model.json").explain(new) == model.explain(new)
    assert load("model.json").held_out_ == model.held_out_
    ensemble = model.fit_.trained.ensemble
    weights = ensemble.sources["linear"].weights.copy()
    weights.indices[0] = 10**6
    for name, part in [("weights", weights), ("intercepts", np.zeros(1, np.float32))]:
        sources = ensemble.sources | {"linear": replace(ensemble.sources["linear"], **{name: part})}
        save(
            replace(
                model.fit_, trained=model.fit_.trained._replace(ensemble=replace(ensemble, sources=sources))
            ),
            "bad.json",
        )
        with pytest.raises(ValueError, match="is damaged"):
            load("bad.json")


def test_the_progress_bar(capsys):
    TaxonomyClassifier(verbose=True).fit(["a", "b"], ["x", "y"])
    assert "learning" in capsys.readouterr().err


# Metrics


def test_metrics_score_any_classifier_on_a_taxonomy():
    ids = Taxonomy.from_edges([("tea", "drink"), ("milk", "drink"), ("lamp", None)])
    assert mean_padic_loss(["tea", "tea"], ["milk", None], taxonomy=ids) == Fraction(3, 4)
    assert mean_padic_loss(["A00.1"], ["A00.2"]) == Fraction(1, 8)
    assert mean_padic_loss(["A00.1"], ["A00.2"], taxonomy="names") == 1
    X, y = [[0]] * 4, ["tea", "tea", "milk", "lamp"]
    assert Scorer(taxonomy=ids)(DummyClassifier().fit(X, y), X, y) == -3 / 8


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("scoring", [Scorer(), {"score": Scorer()}])
def test_the_scorer_takes_weights(routing, scoring):
    if not routing and sklearn.__version__.startswith("1.6."):
        pytest.skip("scikit-learn 1.6 passes a search's weights to no scorer without routing")
    X, y, rows = [[0]] * 3, ["a", "a", "b"], [([0, 1, 2], [0, 1, 2])]
    with sklearn.config_context(enable_metadata_routing=routing):
        dummy = DummyClassifier().set_fit_request(sample_weight=True) if routing else DummyClassifier()
        search = GridSearchCV(dummy, {}, scoring=scoring, cv=rows, refit=False)
        assert search.fit(X, y, sample_weight=[1, 1, 6]).cv_results_["mean_test_score"] == [-0.25]


# The command line


def test_four_rows_need_neither_scikit_learn_nor_numba(folder):
    rows = "Drinks > Black,Tea\nDrinks > Green,Tea\nLamps > Desk,Lighting\nLamps > Wall,\n"
    Path("map.csv").write_text("shop,google\n" + rows)
    script = (
        "import sys; from padicfit.cli.main import main; main(); print({'sklearn', 'numba'} & {*sys.modules})"
    )
    out = python(
        "-c", script, "fit", "map.csv", "-t", "google", "--predictions", "done.csv", text=True
    ).stdout
    assert "On 3 held-out rows" in out and "shop: paths, 2 levels" in out and out.endswith("set()\n")
    assert Path("done.csv").read_text().splitlines()[-1].startswith("Lamps > Wall,,Lighting,")


def test_a_sheet_from_half_filled_to_evaluated(folder):
    Path("codes.csv").write_text(
        "code,title\n0111,Wheat farms\n0112,Rice farms\n0510,Coal mines\n0520,Tin mines\n"
    )
    rows = [
        "7011,wheat growing,1.5,0111",
        "7012,rice growing,2.25,",
        "8011,coal mining,30,0510",
        "8012,tin,,",
    ]
    Path("sheet.csv").write_text("\n".join(["old,title,size,new", *rows]))
    fit = ("sheet.csv", "-t", "new", "--y-taxonomy", "codes.csv")
    fields = fitted(*fit, "-o", "model.json", "--predictions", "done.csv")
    assert [reading.split(",")[0] for reading in fields["columns"].values()] == [
        "codes",
        "codes",
        "text",
        "numbers",
    ]
    assert (fields["rows"], fields["blank_targets"], fields["held_out"]["rows"]) == (2, 2, 2)
    done = list(csv.DictReader(io.StringIO(Path("done.csv").read_text())))
    assert [row["prediction"] for row in done] == ["0111", "0112", "0510", "0520"]
    assert done[1]["prediction_title"] == "Rice farms" and done[1]["second_title"].endswith(
        ("farms", "mines")
    )
    assert "rice" in done[1]["reason"]
    assert fields["doubtful"] == sum(float(row["confidence"]) < 0.8 for row in done if not row["new"])
    assert fitted("done.csv", *fit[1:])["columns"] == fields["columns"]
    assert fitted(*fit, "--x-taxonomy", "old=numbers")["columns"]["old"] == "numbers"
    careful = output("predict", "model.json", "sheet.csv", "--bare", "--min-confidence", "0.99")
    assert careful.splitlines()[2].split(",")[0] != "0112"

    Path("truth.csv").write_text(
        "old,title,size,new\n7012,rice,2,0112\n7012,rice,2,0111\n8011,coal,30,0510\n"
    )
    scores = json.loads(output("evaluate", "model.json", "truth.csv", "--json"))
    assert (scores["loss"], scores["accuracy"], scores["by_input"]["loss"]) == (1 / 24, 2 / 3, 0)
    assert "66.7%" in output("evaluate", "model.json", "truth.csv")
    assert scores["seen"] == 0 and "learnt from, which flatter it: 2 of 2" in output(
        "evaluate", "model.json", "sheet.csv"
    )
    Path("pairs.csv").write_text("old,new\n7012,0112\n8012,0520\n")
    assert "--inputs" in refusal("evaluate", "model.json", "pairs.csv")
    assert (
        json.loads(output("evaluate", "model.json", "pairs.csv", "--inputs", "sheet.csv", "--json"))["loss"]
        == 0
    )
    Path("typo.csv").write_text("old,title,size,new\n7012,rice,2o,0112\n")
    assert "line 2, column 'size'" in refusal("evaluate", "model.json", "typo.csv")


def test_evaluate_scores_every_kind_of_model(folder):
    def scores(data, *options):
        Path("data.csv").write_text(data)
        fields = json.loads(output("evaluate", "model.json", "data.csv", "--json", *options))
        return fields["loss"], fields["accuracy"]

    save(PadicLinearRegression(p=2).fit([[0], [1]], [0, 1]), "model.json")
    assert scores("x,y\n2,2\n3,7\n4,\n", "-t", "y") == (1 / 8, 1 / 2)
    assert "--target" in refusal("evaluate", "model.json", "data.csv")
    assert "classifier" in refusal("evaluate", "model.json", "data.csv", "--min-confidence", "0.5")
    save(Inflector().fit(["cat", "dog"], ["cats", "dogs"]), "model.json")
    assert scores("singular,plural\nhen,hens\nox,oxen\n") == (1 / 2, 1 / 2)
    save(PadicKMedoids(n_clusters=1).fit(["a > b", "a > b", "a > c"]), "model.json")
    assert scores("x\na > b\na > c\n") == (1 / 4, 1 / 2)
    Path("rules.csv").write_text("x,y\na > b,p > q\nc > d,r > s\n")
    assert run("fit", "rules.csv", "-t", "y", "--model", "van-der-put", "-o", "model.json").status == 0
    assert scores("x,y\na > b,p > q\nc > d,r > t\n") == (1 / 4, 1 / 2)
