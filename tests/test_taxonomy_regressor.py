import pickle
import random
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from commands import output
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

import padicfit
from padicfit import PadicLinearRegression, Taxonomy, TaxonomyRegressor, VanDerPutRegression, load, save
from padicfit.metrics import Scorer, accuracy_by_level, mean_padic_loss, mean_shared_depth

X = ["pets > dog > beds", "pets > dog > toys", "pets > cat > toys", "garden > hoses"]
Y = ["animals > dogs", "animals > dogs", "animals > cats", "outdoors"]
PATH = st.lists(st.sampled_from(["a", "b", "bs", "c"]), min_size=1, max_size=4).map(tuple)


def tuples(texts):
    return [tuple(text.split(" > ")) for text in texts]


def facts(explanations):
    return [(*found[:4], found.rows.tolist()) for found in explanations]


@pytest.mark.parametrize(
    "inputs",
    [
        X,
        tuples(X),
        [list(path) for path in tuples(X)],
        [[x] for x in X],
        [[x] for x in tuples(X)],
        [(x, "k > l") for x in X],
        [(x, ("k",)) for x in tuples(X)],
        np.array(X),
        np.array(X)[:, None],
        pd.Series(X),
        pd.DataFrame({"shop": tuples(X)}),
        pl.DataFrame({"shop": X, "other": list("aaaa")}),
    ],
)
def test_every_form_of_input(inputs):
    model = TaxonomyRegressor().fit(inputs, Y)
    assert model.predict(inputs).tolist() == Y
    assert model.predict(inputs[3:]).tolist() == Y[3:]
    assert (model.score(inputs, Y), model.loss_, model.optimal_, model.p_) == (0, 0, True, 3)


@pytest.mark.parametrize(
    "labels",
    [
        Y,
        tuples(Y),
        [y.replace(" > ", ">") for y in Y],
        ["007", "7", "null", "NA"],
        [7, 7, -1, 10**30],
        [("a > b", "c/d"), ("e,f",), ("e,f", "007"), (">",)],
    ],
)
def test_predictions_come_back_in_the_form_that_y_had(labels):
    assert TaxonomyRegressor().fit(X, labels).predict(X).tolist() == labels


def test_a_target_with_one_column_for_each_rank():
    ranks = pd.DataFrame([(*path, None)[:2] for path in tuples(Y)])
    model = TaxonomyRegressor().fit(X, ranks)
    assert model.predict(X[2:]).tolist() == [["animals", "cats"], ["outdoors", None]]
    assert model.score(X, ranks) == 0


@pytest.mark.parametrize(
    "labels", [[2, 2, 3, 4], ["2", "2", "3", "4"], ["outdoors", "dogs", "cats", "dogs"], Y, tuples(Y)]
)
def test_ids_and_names_in_a_given_taxonomy(labels):
    tree = Taxonomy.from_edges(
        [(2, 1), (3, 1), (4, None)], {1: "animals", 2: "dogs", 3: "cats", 4: "outdoors"}
    )
    assert TaxonomyRegressor(y_taxonomy=tree).fit(X, labels).predict(X).tolist() == labels


def test_an_unseen_leaf_is_predicted_from_its_nearest_known_ancestor():
    model = TaxonomyRegressor().fit(X, Y)
    (found,) = model.explain(["pets > dog > leads > long"])
    assert (found.prediction, found.support, found.agreement, found.rows.tolist()) == (Y[0], 2, 1, [0, 1])
    assert model.predict(["pets > fish", "garden > rakes"]).tolist() == ["animals", "outdoors"]
    assert str(model.explain(["cars"])[0]) == "by default, [animals > dogs]  (4 rows, 50% agree)"
    codes = Taxonomy.from_codes(["A01.1", "A01.2", "B02.1"])
    model = TaxonomyRegressor(x_taxonomy=codes).fit(["A01.1", "A01.2", "B02.1"], ["gut", "gut", "skin"])
    assert model.predict(["B02.7"]).tolist() == ["skin"]
    with pytest.warns(UserWarning, match="no root.*'Z99'"):
        model.predict(["Z99"])


def test_without_a_taxonomy_one_name_is_a_root_and_not_a_bare_name():
    model = TaxonomyRegressor().fit(X, X)
    assert model.explain(["toys"])[0].rule.startswith("by default")
    assert model.score(X[:1], ["beds"]) == -1


def test_names_carry_over_only_where_the_rows_show_it():
    kinds = ["Red", "Green", "Blue", "Black", "Other"]
    target = Taxonomy.from_paths(
        [f"{top} > {kind} > {part}" for top in ("Tea", "Ink") for kind in kinds for part in ("Other", "Fine")]
    )
    pairs = [(f"Drinks > {kind}", f"Tea > {kind}") for kind in kinds[:3]] + [
        (f"Pens > {kind}", "Ink") for kind in kinds[:2]
    ]
    model = TaxonomyRegressor(y_taxonomy=target).fit(*zip(*pairs, strict=True))
    wanted = {
        "Drinks > Black": "Tea > Black",
        "Drinks > Other": "Tea > Other",
        "Drinks > blacks > Other > Loose": "Tea > Black > Other",
        "Drinks > White": "Tea",
        "Pens > Black": "Ink",
    }
    assert model.predict(list(wanted)).tolist() == list(wanted.values())
    assert facts(model.explain(["Drinks > Black"])) == [
        ("Tea > Black", "if x0 is in [Drinks], then the names in x0 carry over", 3, 1, [0, 1, 2])
    ]
    assert (
        model.set_params(carry_over=False).fit(*zip(*pairs, strict=True)).predict(["Drinks > Black"])[0]
        in dict(pairs).values()
    )


def test_names_that_match_by_chance_do_not_carry_over():
    draw = random.Random(0)
    leaves = [(a, b, c) for a in "012345" for b in "012345" for c in "012345"]
    image = {leaf[:2]: draw.choice(leaves) for leaf in leaves}
    train = [(*stem, c) for stem in image for c in draw.sample("012345", 2)]
    model = TaxonomyRegressor(y_taxonomy=Taxonomy.from_paths(leaves)).fit(
        train, [image[x[:2]] for x in train]
    )
    assert model.predict(leaves).tolist() == [image[x[:2]] for x in leaves]


@pytest.mark.filterwarnings("ignore:the fit is not proven")
@settings(max_examples=40)
@given(st.data(), st.integers(1, 2), st.booleans(), st.sampled_from([0, "1/4"]))
def test_predictions_are_explained_nodes_that_survive_saving(tmp_path_factory, data, width, whole, alpha):
    row = st.lists(PATH, min_size=width, max_size=width)
    rows, unseen = (data.draw(st.lists(row, min_size=1, max_size=12)) for _ in range(2))
    y = [data.draw(st.one_of(st.just(x[0]), PATH)) for x in rows]
    weights = [1, *(data.draw(st.sampled_from([0, 1, 2, "1/3", 10**30])) for _ in rows[1:])]
    tree = Taxonomy.from_paths(y + [x[0] for x in unseen] * whole)
    model = TaxonomyRegressor(VanDerPutRegression(base=2, alpha=alpha), y_taxonomy=tree if whole else None)
    model.fit(rows, y, weights)
    penalty = Fraction(alpha) * (len(model.rules()) - 1)
    assert model.loss_ - penalty == mean_padic_loss(y, model.predict(rows), sample_weight=weights) * sum(
        map(Fraction, weights)
    )
    explanations = model.explain(rows + unseen)
    assert [found.prediction for found in explanations] == model.predict(rows + unseen).tolist()
    for found in explanations + model.rules():
        assert found.prediction in tree
        assert found.support == len(found.rows) > 0
        assert all(weights[row] for row in found.rows)
    save(model, path := tmp_path_factory.getbasetemp() / "labels.json")
    for twin in (load(path), pickle.loads(pickle.dumps(model)), clone(model).fit(rows, y, weights)):
        assert facts(twin.explain(rows + unseen)) == facts(explanations)


def test_several_columns_are_matched_by_name_and_share_a_prime():
    frame = pd.DataFrame(
        {"size": list("smlsml"), "kind": ["a > x", "a > y", "a > z", "b > x", "b > y", "b > z"]}
    )
    wide = Taxonomy.from_paths(list("smluvwxyz"))
    model = TaxonomyRegressor(x_taxonomy={"size": wide}).fit(frame, list("pppqqq"))
    assert (model.p_, model.estimator_.p, model.y_taxonomy_.p, model.estimator_.base) == (11, 11, 11, 2)
    assert facts(model.explain(pd.DataFrame({"kind": ["b > new"], "size": ["u"]}))) == [
        ("q", "if kind is in [b], then [q]", 3, 1, [3, 4, 5])
    ]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("PadicLinearRegression", {}),
        ("PadicPolynomialRegression", {"degree": 2}),
        ("MahlerRegression", {"degree": 2}),
    ],
)
def test_other_estimators_predict_real_nodes(tmp_path, name, options):
    inner = getattr(padicfit, name)(**options)
    model = TaxonomyRegressor(inner).fit(X, Y)
    unseen = [*X, "pets > fish", "cars", "garden"]
    assert all(label in model.y_taxonomy_ for label in model.predict(unseen))
    assert (inner.p, model.estimator_.p) == (2, 3)
    save(model, tmp_path / "model.json")
    assert facts(load(tmp_path / "model.json").explain(unseen)) == facts(model.explain(unseen))


@pytest.mark.parametrize("seed", range(12))
def test_the_loss_is_that_of_the_predicted_labels_and_the_bound_holds_for_it(tmp_path, seed):
    draw = random.Random(seed)
    inputs, labels = ([tuple(draw.choices("abc", k=draw.randint(1, 3))) for _ in range(8)] for _ in range(2))
    weights = [Fraction(draw.randint(1, 4), 3) for _ in inputs]
    inner = PadicLinearRegression(base=2, loss=draw.choice(["sum", "max"]), solver="enumerate")
    model = TaxonomyRegressor(inner).fit([[x] for x in inputs], labels, weights)

    def loss(rows, predicted):
        shares = [weights[row] for row in rows]
        return mean_padic_loss([labels[row] for row in rows], predicted, sample_weight=shares) * sum(shares)

    groups = [[row for row in range(8) if inputs[row] == x] for x in set(inputs)]
    assert model.loss_ == loss(range(8), model.predict(inputs))
    assert model.lower_bound_ == sum(min(loss(rows, [y] * len(rows)) for y in labels) for rows in groups)
    save(model, tmp_path / "model.json")
    assert load(tmp_path / "model.json").fit_.certificate == model.fit_.certificate


def test_names_that_do_not_help_held_out_rows_do_not_carry_over():
    """Every name is right in training, but only because its own row put it in the targets' tree."""
    ends = [f"{k} > {k}{letter}" for k in range(30) for letter in "ab"] + ["0 > 9"]
    inputs, labels = ([f"{side}{end}" for end in ends] for side in "st")
    model = TaxonomyRegressor().fit(inputs, labels)
    assert [label.split(" > ")[0] for label in model.predict(["s1 > 9", "s2 > 9"])] == ["t1", "t2"]
    listed = TaxonomyRegressor(y_taxonomy=Taxonomy.from_paths([*labels, "t1 > 9"])).fit(inputs, labels)
    assert listed.predict(["s1 > 9"]).tolist() == ["t1 > 9"]


def test_the_score_has_one_scale_and_the_default_alpha_can_be_searched():
    scores = {
        TaxonomyRegressor(VanDerPutRegression(base=base)).fit(X, Y).score(X, Y[::-1]) for base in (None, 2, 9)
    }
    assert scores == {TaxonomyRegressor().fit(X, Y).score(X, Y[::-1])} == {-0.75}
    inputs, labels = [f"{top} > {k}" for k in range(6) for top in "ab"], ["p > q", "r"] * 6
    search = GridSearchCV(TaxonomyRegressor(), {"estimator__alpha": [100, 0]}, cv=2).fit(inputs, labels)
    assert (search.best_params_, search.best_estimator_.base_) == ({"estimator__alpha": 0}, 2)


def test_later_parameters_change_nothing(tmp_path):
    given = {"x0": Taxonomy.from_paths(X)}
    model = TaxonomyRegressor(VanDerPutRegression(), x_taxonomy=given).fit(X, Y)
    before = facts(model.explain(["beds", "pets > fish"])), model.score(X, Y[::-1]), model.loss_
    model.set_params(estimator__p=7, estimator__base=5, y_taxonomy="names", carry_over=False)
    model.estimator_.set_params(p=11)
    given.clear()
    save(model, tmp_path / "model.json")
    for twin in (model, load(tmp_path / "model.json")):
        assert (facts(twin.explain(["beds", "pets > fish"])), twin.score(X, Y[::-1]), twin.loss_) == before


@pytest.mark.parametrize(
    ("inputs", "reading", "unseen", "wanted"),
    [
        (["A00.1", "A00.2", "B11.1"], None, "B119", "B11.1"),
        (["Home/Pans", "Home/Pots", "Toys/Kites"], None, "Toys/Balls", "Toys"),
        (["a+x", "a+y", "b+x"], "+", "b+z", "b"),
        ([111, 112, 211], "codes", 219, 211),
    ],
)
def test_codes_paths_and_overrides(tmp_path, inputs, reading, unseen, wanted):
    model = TaxonomyRegressor(x_taxonomy=reading, y_taxonomy=reading).fit(inputs, inputs)
    save(model, tmp_path / "model.json")
    for twin in (model, load(tmp_path / "model.json")):
        assert twin.predict([unseen]).tolist() == [wanted]
        assert twin.score(inputs, inputs) == 0 > twin.score(inputs[:1], inputs[1:2]) > -1


def test_the_summary_says_how_it_read_each_column(tmp_path):
    (path := tmp_path / "map.csv").write_text("old,new\nA00.1,x > a\nA00.2,x > b\nB11.1,y\nB11.1,x\n")
    summary = output("fit", path, "-t", "new", "--model", "van-der-put")
    assert "old: codes, 4 levels\nnew: paths, 2 levels" in summary
    assert "training loss: 1 at base 2, proven optimal" in summary


def test_a_column_of_row_ids_does_not_change_the_predictions():
    paths = [f"{top} > {leaf}" for top in "ab" for leaf in "cde"]
    model = TaxonomyRegressor().fit(
        [[f"row{k}", path] for k, path in enumerate(paths)], [f"z > {p}" for p in paths]
    )
    assert model.predict([["row0", "b > d"], ["new", "a > new"]]).tolist() == ["z > b > d", "z > a"]


def test_a_line_carries_one_tree_onto_another():
    source, target = (
        Taxonomy.from_paths([(top, leaf) for leaf in leaves])
        for top, leaves in (("a", "bcde"), ("v", "wxyz"))
    )
    model = TaxonomyRegressor(PadicLinearRegression(), x_taxonomy=source, y_taxonomy=target).fit(
        ["b", "c"], ["w", "x"]
    )
    assert facts(model.explain(["e"])) == [("z", "the node nearest to y = x0, or else [v > w]", 2, 1, [0, 1])]


def test_a_chain_2000_deep():
    chain = Taxonomy.from_edges((k + 1, k) for k in range(1999))
    nodes = list(range(0, 2000, 10))
    model = TaxonomyRegressor(x_taxonomy=chain, y_taxonomy=chain).fit(nodes, nodes)
    assert model.predict([1990, 1999, 5]).tolist() == [1990, 1999, 5]


def test_searches_pipelines_and_scorers():
    inputs, labels = [f"{top} > {k}" for k in range(6) for top in "ab"], ["p > q", "r"] * 6
    model = TaxonomyRegressor(VanDerPutRegression(base=2))
    search = GridSearchCV(model, {"estimator__alpha": [100, 0]}, scoring=Scorer(), cv=2).fit(inputs, labels)
    assert (search.best_params_, search.best_score_) == ({"estimator__alpha": 0}, 0)
    for scorer, best in ((Scorer("accuracy", level=2), 1), (Scorer("shared_depth"), 1.5), (None, 0)):
        assert (
            cross_val_score(make_pipeline(model), inputs, labels, scoring=scorer, cv=2).tolist() == [best] * 2
        )
    with pytest.raises(NotFittedError):
        model.predict(inputs)


@given(st.lists(st.tuples(PATH, PATH, st.integers(1, 3)), min_size=1, max_size=8), st.lists(PATH, max_size=3))
def test_metrics_follow_their_definitions_with_any_part_of_the_taxonomy(rows, known):
    true, predicted, weights = zip(*rows, strict=True)
    options = {"taxonomy": Taxonomy.from_paths(known) if known else None, "sample_weight": weights}

    def mean(value, level=1):
        chosen = [(a, b, w) for a, b, w in rows if len(a) >= level]
        return Fraction(sum(value(a, b) * w for a, b, w in chosen), sum(w for _, _, w in chosen))

    def shared(a, b):
        return sum(a[:k] == b[:k] for k in range(1, min(len(a), len(b)) + 1))

    assert mean_shared_depth(true, predicted, **options) == mean(shared)
    assert mean_padic_loss(true, predicted, base=3, **options) == mean(
        lambda a, b: Fraction(a != b, 3 ** shared(a, b))
    )
    levels = range(1, max(map(len, true)) + 1)
    assert accuracy_by_level(true, predicted, **options) == [
        mean(lambda a, b, k=k: a[:k] == b[:k], k) for k in levels
    ]


@pytest.mark.parametrize(
    ("options", "inputs", "labels", "message"),
    [
        ({}, X, Y[:3], "each of the 4 rows"),
        ({}, X, [*Y[:3], None], "y, row 3: the label is blank"),
        ({}, pd.DataFrame({"shop": [*X[:3], np.nan]}), Y, "row 3, column 'shop'"),
        ({}, [*X[:3], "a >  > b"], Y, "X, row 3.*blank name"),
        ({}, [], [], "0 sample"),
        ({}, "a > b", Y, "list"),
        ({"y_taxonomy": Taxonomy.from_paths(Y[:2])}, X, Y, "y, row 2.*no child 'cats'"),
        ({"x_taxonomy": Taxonomy.from_paths(X)}, ["beds", "toys"], Y[:2], "row 1.*2 nodes are named 'toys'"),
        ({"y_taxonomy": "goods.txt"}, X, Y, "Taxonomy.read"),
        ({"estimator": "linear"}, X, Y, "estimator"),
    ],
)
def test_bad_input_is_refused_by_its_place(options, inputs, labels, message):
    with pytest.raises(ValueError, match=message):
        TaxonomyRegressor(**options).fit(inputs, labels)
