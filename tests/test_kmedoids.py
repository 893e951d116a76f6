import csv
import io
import json
import pickle
from fractions import Fraction
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from commands import output, refusal, run
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone, is_clusterer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from padicfit import PadicKMedoids, Taxonomy, load, save
from padicfit.arithmetic.valuation import cost, scalar_valuation

CODES = ["A00.1", "A00.1", "A00.2", "A01.0", "B11.1", "B11.1", "B12.0"]
BASES = st.sampled_from([2, Fraction(3, 2), 10**20])
WEIGHTS = st.sampled_from([1, 1, 1, 0, 2, Fraction(1, 3), 2**62, 10**400])
PATH = st.lists(st.sampled_from("abc"), min_size=1, max_size=4).map(tuple)


def numbers(p):
    small = st.integers(-3, 4)
    close = st.builds(lambda a, b, k: a + b * Fraction(p) ** k, small, small, st.sampled_from([-2, 1, 2, 70]))
    return st.one_of(small, close, close.map(lambda x: x / 7), st.sampled_from([-(2**63), 2**63 - 1]))


def check_against_enumeration(data, model, values, distance, path):
    """Any of the values may be a medoid, be it in the rows or not."""
    X, unseen = (data.draw(st.lists(values, min_size=1, max_size=size)) for size in (7, 2))
    weights = [1, *(data.draw(WEIGHTS) for _ in X[1:])]
    model.fit(X, sample_weight=weights)

    def loss(medoids):
        return sum(w * min(distance(x, m) for m in medoids) for x, w in zip(X, weights, strict=True))

    medoids, candidates = model.medoids_.tolist(), {*X, *unseen}
    assert len(medoids) == min(model.n_clusters, len({x for x, w in zip(X, weights, strict=True) if w}))
    for k, least in enumerate(model.losses_, 1):
        assert least == loss(medoids[:k]) == min(map(loss, combinations(candidates, k)))
    assert (model.loss_, model.optimal_) == (loss(medoids), True)
    distances = [[distance(x, m) for m in medoids] for x in X + unseen]
    nearest = [row.index(min(row)) for row in distances]
    save(model, path)
    for twin in (model, load(path), pickle.loads(pickle.dumps(model))):
        assert twin.predict(X + unseen).tolist() == nearest
        assert twin.labels_.tolist() == nearest[: len(X)]
        assert (twin.medoids_.tolist(), twin.losses_) == (medoids, model.losses_)
        assert len(twin.branches_) == len(medoids)
    assert model.score(X + unseen) == pytest.approx(-float(sum(map(min, distances)) / len(distances)))
    assert clone(model).fit(X[::-1], sample_weight=weights[::-1]).medoids_.tolist() == medoids


@settings(max_examples=80)
@given(st.data(), st.sampled_from([2, 3, 409, 2**89 - 1]), BASES, st.integers(1, 5))
def test_numbers_agree_with_enumeration(tmp_path_factory, data, p, base, k):
    model, path = PadicKMedoids(p, n_clusters=k, base=base), tmp_path_factory.getbasetemp() / "groups.json"
    check_against_enumeration(
        data, model, numbers(p), lambda a, b: cost(scalar_valuation(a - b, p), base), path
    )


@settings(max_examples=60)
@given(st.data(), BASES, st.integers(1, 5))
def test_labels_agree_with_enumeration(tmp_path_factory, data, base, k):
    def distance(a, b):
        return (a != b) * Fraction(base) ** -sum(a[:j] == b[:j] for j in range(1, min(len(a), len(b)) + 1))

    model, path = PadicKMedoids(n_clusters=k, base=base), tmp_path_factory.getbasetemp() / "groups.json"
    check_against_enumeration(data, model, PATH, distance, path)


@pytest.mark.parametrize("cells", [CODES, [1, 1, 17, 9, 2, 2, 6], ["1", 1.0, "34/2", 9, 2, 2, "6"]])
@pytest.mark.parametrize(
    "form", [list, lambda c: [[x] for x in c], pd.Series, lambda c: pd.DataFrame({"code": c}), np.array]
)
def test_every_form_of_column(cells, form):
    assert PadicKMedoids(n_clusters=2).fit_predict(form(cells)).tolist() == [0, 0, 0, 0, 1, 1, 1]


def test_branches_say_what_each_group_covers():
    paths = ["a > b > c"] * 4 + ["a > b > d", "a", "a", "e > f", "e > g", "e > g"]
    assert PadicKMedoids(n_clusters=4).fit(paths).branches_ == ["anything else", "e", "a alone", "e > f"]
    model = PadicKMedoids(3, n_clusters=3).fit([0, 0, 0, 12, "10/9"])
    assert model.branches_ == ["anything else", "1/9 mod 3^-1", "3 mod 3^2"]


def test_a_taxonomy_an_override_and_column_names(tmp_path):
    tree = Taxonomy.from_paths(["tool > saw", "tool > awl", "toy > kite", "toy > ball"])
    model = PadicKMedoids(n_clusters=2, taxonomy=tree).fit(pl.DataFrame({"item": ["saw", "saw", "kite"]}))
    model.set_params(taxonomy=None, p=7)
    save(model, tmp_path / "groups.json")
    for twin in (model, load(tmp_path / "groups.json")):
        assert twin.predict(pd.DataFrame({"n": [1, 2], "item": ["ball", "awl"]})).tolist() == [1, 0]
        assert (twin.medoids_.tolist(), len(twin.taxonomy_)) == (["saw", "kite"], 6)
    codes = [1111, 1112, 2111, 2112]
    assert PadicKMedoids(n_clusters=2, taxonomy="codes").fit(codes).labels_.tolist() == [0, 0, 1, 1]
    assert PadicKMedoids(n_clusters=2).fit(codes).labels_.tolist() == [1, 0, 1, 0]


def test_pipelines_and_searches():
    assert is_clusterer(PadicKMedoids())
    pipeline = make_pipeline(PadicKMedoids(n_clusters=1))
    assert pipeline.fit([0, 1], padickmedoids__sample_weight=[1, 2])[0].medoids_.tolist() == [1]
    assert GridSearchCV(PadicKMedoids(), {"n_clusters": [1, 5]}, cv=2).fit(CODES * 2).best_score_ == 0
    with pytest.raises(NotFittedError):
        PadicKMedoids().predict([1])


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"n_clusters": 0}, [1], "n_clusters"),
        ({"p": 4}, [1], "p=5"),
        ({"base": 1}, CODES, "base"),
        ({}, [], "0 sample"),
        ({}, [[1, 2], [3, 4]], "one column"),
        ({}, np.ones((2, 2)), "one column"),
        ({}, [["a", "b"]], "one column"),
        ({}, [1, 1 / 3], "row 1.*rounded"),
        ({}, ["a > b", None], "row 1.*blank"),
        ({"taxonomy": "goods.txt"}, CODES, "Taxonomy.read"),
    ],
)
def test_bad_input_is_refused(options, X, message):
    with pytest.raises(ValueError, match=message):
        PadicKMedoids(**options).fit(X)


@pytest.fixture
def table(tmp_path):
    (path := tmp_path / "cases.csv").write_text("code,count\n0111,5\n0112,1\n,9\n2110,2\n2120,3\n0111,1\n")
    return path


def test_the_command_rolls_a_table_up(table, tmp_path):
    arguments = ("cluster", table, "-k", 2, "--weights", "count")
    assert "4 categories in 2 groups" in output(
        *arguments, "-o", tmp_path / "m.json", "-o", tmp_path / "out.csv"
    )
    rows = list(csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text("utf-8-sig"))))
    assert [row["group_medoid"] for row in rows] == ["0111", "0111", "", "2120", "2120", "0111"]
    assert [row["group"] for row in rows] == ["0", "0", "", "1", "1", "0"]
    assert load(tmp_path / "m.json").predict(["2199"]).tolist() == [1]
    assert output("predict", tmp_path / "m.json", table) == (tmp_path / "out.csv").read_text("utf-8-sig")
    found = json.loads(output(*arguments, "--json"))
    assert (found["loss"], found["optimal"], found["blank_rows"]) == ("5/8", True, 1)
    assert [(group["categories"], group["rows"], group["weight"]) for group in found["groups"]] == [
        (2, 3, "7"),
        (2, 2, "5"),
    ]
    assert "3-adic numbers" in output("cluster", table, "-c", "count", "-p", 3)


def test_the_command_names_what_is_wrong(table, tmp_path):
    assert "--column" in refusal("cluster", table)
    assert "is an input" in refusal("cluster", table, "-c", "code", "-o", table)
    (tmp_path / "codes.txt").write_text("0111 Wheat\n0112 Rice\n2110 Drugs\n")
    assert "line 6" in refusal("cluster", table, "-c", "code", "--taxonomy", tmp_path / "codes.txt")
    for flat in ("fruit\napple\npear\n", "day\n13/01/2025\n14/02/2025\n"):
        table.write_text(flat)
        assert "no hierarchy" in run("cluster", table).err


def test_a_stray_word_does_not_turn_numbers_into_labels():
    with pytest.raises(ValueError, match="row 4: 'NA' is not a number"):
        PadicKMedoids(3, n_clusters=2).fit(["0", "9", "1", "10", "NA"])
    assert PadicKMedoids(n_clusters=2).fit_predict(["31-33", "311", "321", "441"]).tolist() == [0, 0, 0, 1]


def test_y_is_ignored_as_a_pipeline_needs():
    X, y = [[0], [9], [1], [4]], [0, 50, 0, 1]
    plain, piped = (
        PadicKMedoids(3, n_clusters=1).fit(X),
        make_pipeline(PadicKMedoids(3, n_clusters=1)).fit(X, y),
    )
    assert (piped[0].loss_, piped.score(X, y)) == (plain.loss_, plain.score(X))
    assert PadicKMedoids(3, n_clusters=1).fit(X, sample_weight=y).loss_ != plain.loss_
