"""Coding from a list alone, the encoder, the review, and what a model file holds."""

import csv
import json
import os
import random
import sys
from pathlib import Path
from unittest.mock import patch
from zlib import crc32

import numpy as np
import openpyxl
import pytest
from commands import fitted, output, refusal
from sklearn.model_selection import cross_val_predict

from padicfit import Taxonomy, TaxonomyClassifier, load, save
from padicfit.classifier import ensemble, migration, training
from padicfit.classifier import fit as fitting
from padicfit.classifier.evidence.source import Source

LIST = """code,title,synonyms,definition,excludes
22,Health workers,,,
221,Doctors,physician; surgeon,Diagnose and treat illness,midwife
222,Nurses,midwife; ward sister,Care for patients in hospitals,
75,Food workers,,,
751,Bakers,pastry cook; confectioner,Make bread and cakes,
752,Butchers,slaughterer; fishmonger,Cut and prepare meat,surgeon
96,Refuse workers,,,
961,Refuse sorters,recycling picker,Sort rubbish for recycling,
9611,Glass sorters,,,
9612,Paper sorters,,,
962,Truck drivers,trucker; haulier,Carry goods by road,
"""
TEXTS = {
    "heart surgeon": "221",
    "senior midwife": "222",
    "I make bread": "751",
    "long-distance trucker": "962",
    "paper sorter": "9612",
}
MEANINGS = {"medic": "doctor", "loaves": "baker"}


def letters(texts, salt=0):
    """A small encoder that counts the first letters of words, and knows two synonyms."""
    vectors = np.zeros((len(texts), 64))
    for row, text in enumerate(texts):
        for word in text.lower().split():
            vectors[row, crc32(MEANINGS.get(word, word)[:5].encode(), salt) % 64] += 1
    return vectors


def made_up(count, seed, hard=0.25):
    """Return texts with a word of their branch and mostly one of their leaf, and codes of four digits."""
    maker, draw = random.Random(0), random.Random(seed)
    codes = [f"{a}{b}1{c}" for a in "1234" for b in "12" for c in "123"]

    def words(count):
        return ["".join(maker.choices("abdeghiklmnoprstu", k=8)) for _ in range(count)]

    own, noise = {key: words(2) for key in [*codes, *(code[:2] for code in codes)]}, words(300)
    y = draw.choices(codes, k=count)
    parts = [[own[code[:2]], noise if draw.random() < hard else own[code], noise] for code in y]
    return [" ".join(map(draw.choice, part)) for part in parts], np.array(y, object)


@pytest.fixture
def jobs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("list.csv").write_text(LIST)
    Path("texts.csv").write_text("text\n" + "\n".join(TEXTS))
    return Taxonomy.read("list.csv")


def rows_of(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write(path, **columns):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])


# From the list alone


@pytest.mark.parametrize("y", [None, [None] * 5, [""] * 5, [None, "222", None, None, None]])
def test_all_that_a_list_says_is_evidence_but_its_exclusions(jobs, y):
    model = TaxonomyClassifier(y_taxonomy=jobs).fit(list(TEXTS), y)
    assert model.predict(list(TEXTS)).tolist() == list(TEXTS.values())
    assert model.classes_.tolist() == ["221", "222", "751", "752", "9611", "9612", "962"]


def test_the_command_needs_no_target_column(jobs):
    summary = output(
        "fit", "texts.csv", "-t", "code", "--y-taxonomy", "list.csv", "--predictions", "done.xlsx"
    )
    assert summary.startswith("Expected to be exactly right") and "rough guide" in summary
    assert "'synonyms'" in summary and "held-out" not in summary
    sheet = openpyxl.load_workbook("done.xlsx").active
    header, *rows = sheet.values
    assert header[:4] == ("text", "code", "prediction", "prediction_title") and "third_title" in header
    assert [row[2] for row in rows] == list(TEXTS.values())
    assert (sheet.freeze_panes, sheet["B2"].number_format) == ("A2", "@")
    again = fitted("done.xlsx", "-t", "code", "--y-taxonomy", "list.csv", "--accept", "0.9")
    assert (list(again["columns"]), again["accepted"], again["held_out"]) == (["code", "text"], 0, None)


def test_the_summary_says_why_likely_answers_are_doubtful(jobs):
    Path("texts.csv").write_text("text\nnight nurse\nfamily doctor\n")
    summary = output("fit", "texts.csv", "-t", "code", "--y-taxonomy", "list.csv")
    assert "2 of them only for matching by about one word" in summary


def test_a_crosswalk_of_numerals_is_no_mixed_table():
    sources = [f"{a}{b}1{c}11" for a in range(1, 6) for b in range(1, 5) for c in range(1, 4)]
    corpus = TaxonomyClassifier().fit({"old": sources}, [f"K{code[:2]}" for code in sources]).fit_.corpus
    assert corpus.layout.scale and corpus.is_crosswalk and not corpus.is_mixed


def test_held_out_rows_get_the_evidence_that_new_rows_will():
    X, y = made_up(25, 0)
    trained = TaxonomyClassifier().fit(X, y).fit_.trained
    gathered = trained.ensemble.gather(trained.ensemble.corpus.rows).values
    assert "best margin" in gathered and gathered.keys() == trained.blend.weights.keys()


@pytest.mark.parametrize("form", [lambda row: 1000 + row, "R{:04}".format], ids=["numerals", "codes"])
@pytest.mark.parametrize("coded", [0, 2])
def test_serial_ids_change_no_answer_and_give_none_to_a_blank_text(jobs, form, coded):
    texts = [*TEXTS, None]
    y = [*TEXTS.values()][:coded] + [None] * (len(texts) - coded)
    X = {"id": list(map(form, range(len(texts)))), "text": texts}
    model = TaxonomyClassifier(y_taxonomy=jobs).fit(X, y)
    plain = TaxonomyClassifier(y_taxonomy=jobs).fit({"text": texts}, y)
    assert model.predict(X).tolist() == plain.predict({"text": texts}).tolist() == [*TEXTS.values(), None]
    assert "'id' seems only to number the rows" in model.notes_[-1]
    save(model, "model.json")
    assert (load("model.json").confidence(X) == model.confidence(X)).all()


def test_numbers_alone_give_no_answer_while_no_row_is_coded(jobs):
    X = {"age": [31, 7, 64], "text": ["heart surgeon", None, "I make bread"]}
    assert TaxonomyClassifier(y_taxonomy=jobs).fit(X).predict(X).tolist() == ["221", None, "751"]


def test_a_misspelt_target_is_not_taken_for_a_new_one(jobs):
    Path("half.csv").write_text("text,Code\nnurse,222\nbaker,\n")
    assert "did you mean 'Code'" in refusal("fit", "half.csv", "-t", "Cod", "--y-taxonomy", "list.csv")


def test_a_column_of_names_does_not_drown_out_the_text(jobs):
    X = {
        "who": ["Person Glassaaa", "Person Bbb", "Person Ccc", "Person Ddd", "Person Eee"],
        "job": list(TEXTS),
    }
    assert TaxonomyClassifier(y_taxonomy=jobs).fit(X).predict(X).tolist() == list(TEXTS.values())


def test_near_sources_support_each_other_and_a_row_is_predicted_by_itself():
    goods = ["apples", "barley", "cotton", "grapes", "olives", "peppers", "tobacco", "walnuts"]
    titles = {
        f"{top}{k}": f"{verb} {x}"
        for top, verb in (("11", "Growing"), ("52", "Selling"))
        for k, x in enumerate(goods)
    }
    sources = [f"{top}.{k}1" for top in ("A10", "B20") for k in range(8)]
    old = [
        x if k in (3, 4) else f"{verb} of {x}" for verb in ("Growing", "Selling") for k, x in enumerate(goods)
    ]
    X = {"source": sources, "title": old}
    model = TaxonomyClassifier(y_taxonomy=Taxonomy.from_codes(titles, titles)).fit(X)
    assert model.predict(X).tolist() == list(titles)
    alone = model.predict_proba({"source": sources[11:12], "title": old[11:12]})
    assert (alone == model.predict_proba(X)[11]).all()


@pytest.mark.parametrize("shift", [0, 1])
def test_a_national_version_of_the_list_keeps_its_codes_in_any_language(shift):
    draw = random.Random(0)
    codes = [f"{top}{end}" for top in range(10, 40, 2) for end in draw.sample(range(10, 100), 6)]
    listed = Taxonomy.from_codes(codes, {code: f"Trade {crc32(code.encode()):x}" for code in codes})
    sources = [f"{int(code[:2]) + shift}.{code[2:]}" for code in codes]
    X = {"source": sources, "title": [f"Отрасль {code[:2] * 2}" for code in codes]}
    model = TaxonomyClassifier(y_taxonomy=listed).fit(X)
    if shift:  # The two lists share no code, so nothing can be said.
        assert model.confidence(X).max() < 0.3
    else:
        assert model.predict(X).tolist() == codes


def test_coded_rows_show_that_codes_are_kept_where_every_code_is_taken():
    codes = [f"{a}{b}{c}" for a in "12345" for b in "12345" for c in "123456"]
    coded = random.Random(0).sample(codes, 40)
    model = TaxonomyClassifier(y_taxonomy=Taxonomy.from_codes(codes), x_taxonomy="codes").fit(coded, coded)
    assert model.predict(codes).tolist() == codes


def test_a_large_table_is_learnt_once_and_keeps_every_row(monkeypatch):
    monkeypatch.setattr(training, "_ENOUGH_HELD", 10)
    monkeypatch.setattr(training, "_MANY_ROWS", 200)
    X = [f"{word} {k}" for word in ("tea", "lamp", "boat") for k in range(100)]
    y = [text.split()[0].title() for text in X]
    with patch.object(training.Ensemble, "learn", wraps=training.Ensemble.learn) as learn:
        model = TaxonomyClassifier().fit(X, y)
    assert (learn.call_count, len(model.fit_.corpus.coded), model.held_out_.rows) == (1, 300, 10)
    assert model.predict(["green tea", "desk lamp"]).tolist() == ["Tea", "Lamp"]


def test_a_few_mapped_rows_decide_their_branches():
    shop = [
        f"{top} > {kind}" for top in ("Boats", "Lamps", "Seeds") for kind in ("Red", "Tall", "New", "Odd")
    ]
    y = [name if k == 0 else None for name in ("Kilo", "Lima", "Echo") for k in range(4)]
    assert (
        TaxonomyClassifier().fit(shop, y).predict(shop).tolist() == ["Kilo"] * 4 + ["Lima"] * 4 + ["Echo"] * 4
    )


def test_a_code_that_usually_stays_the_same_is_predicted_though_no_row_has_it():
    codes = [f"{a}{b}{c}10" for a in (11, 23, 31) for b in range(1, 5) for c in range(1, 5)]
    model = TaxonomyClassifier().fit(codes[::2], [*codes[:-2:2], "311199"])
    assert model.predict(codes[1::2]).tolist() == codes[1::2]
    assert model.score(codes[1::2], codes[1::2]) == 0
    assert model.alternatives(codes[1:2])[0][0] == (codes[1], pytest.approx(0.88, abs=0.02))


def test_cross_val_predict_is_told_what_became_of_the_labels(jobs):
    X, y = list(TEXTS) * 2, list(TEXTS.values()) * 2
    with pytest.raises(ValueError, match="replaced the labels by 0, 1, 2"):
        cross_val_predict(TaxonomyClassifier(y_taxonomy=jobs), X, y, cv=2, method="predict_proba")


# Doubt


def test_the_model_knows_when_it_does_not_know(jobs):
    model = TaxonomyClassifier(y_taxonomy=jobs).fit(list(TEXTS))
    assert model.predict([None, "", "qqq"]).tolist() == [None] * 3
    assert model.alternatives(["qqq"]) == [[]]
    doubtful = ["refused", "surgeon and truck driver", "on the road"]
    assert model.confidence(doubtful).max() < 0.6 < model.confidence(["Truck drivers", "fishmonger"]).min()
    assert model.predict_proba(doubtful).sum(axis=1) == pytest.approx(1)


# The encoder


def test_an_encoder_is_evidence_and_sees_each_text_once(jobs):
    seen = []
    X = ["medic", "loaves", "medic", "trucker"]
    model = TaxonomyClassifier(
        y_taxonomy=jobs, encoder=lambda texts: seen.extend(texts) or letters(texts)
    ).fit(X)
    assert model.predict([*X, "loaves oven", "loaves oven"]).tolist() == [
        "221",
        "751",
        "221",
        "962",
        "751",
        "751",
    ]
    assert len(seen) == len(set(seen))


def test_a_saved_model_refuses_a_different_encoder(jobs):
    model = TaxonomyClassifier(y_taxonomy=jobs, encoder=letters).fit(list(TEXTS))
    save(model, "model.json")
    with pytest.raises(ValueError, match="give it again"):
        load("model.json").predict(["medic"])
    with pytest.raises(ValueError, match="not the one"):
        load("model.json").set_params(encoder=lambda texts: letters(texts, 1)).predict(["medic"])
    assert load("model.json").set_params(encoder=letters).explain(["medic"]) == model.explain(["medic"])


def test_an_encoder_that_cannot_be_used_gives_one_line(jobs, monkeypatch):
    with pytest.raises(ValueError, match="a row for each text"):
        TaxonomyClassifier(y_taxonomy=jobs, encoder=lambda texts: [1, 2]).fit(["nurse"])
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    assert "[encoder]" in refusal(
        "fit", "texts.csv", "-t", "code", "--y-taxonomy", "list.csv", "--encoder", "any"
    )


@pytest.mark.skipif(not os.environ.get("REAL_ENCODER"), reason="it needs the encoder extra and its model")
def test_a_real_encoder(jobs):
    Path("texts.csv").write_text("text\npaediatrician\nsourdough loaf maker\nlorry operator\n")
    name = "sentence-transformers/all-MiniLM-L6-v2"
    output(
        "fit", "texts.csv", "-t", "code", "--y-taxonomy", "list.csv", "--encoder", name, "-o", "model.json"
    )
    Path("new.csv").write_text("text\ncardiologist\nbaguettes\nHGV haulage\n")
    for file in ("texts.csv", "new.csv"):
        output("predict", "model.json", file, "-o", "done.csv")
        assert [row["prediction"][:2] for row in rows_of("done.csv")] == ["22", "75", "96"]


# The review


def test_planted_codes_are_the_most_suspect(tmp_path):
    X, y = made_up(600, 1, hard=0)
    y[:6] = [f"{int(code[0]) % 4 + 1}{code[1:]}" for code in y[:6]]
    y[6:9] = [f"{code[:3]}{int(code[3]) % 3 + 1}" for code in y[6:9]]
    y[500:] = None
    review = TaxonomyClassifier().fit(X, y).review(X, y)
    assert set(np.argsort(-review.suspicion)[:6]) == set(range(6))
    assert review.suspect[:9].all() and review.suspect.sum() < 15 and np.isnan(review.suspicion[500:]).all()

    write(tmp_path / "t.csv", text=X, code=y)
    fields = fitted(tmp_path / "t.csv", "-t", "code", "--predictions", tmp_path / "done.csv")
    done = rows_of(tmp_path / "done.csv")
    assert fields["suspects"] == review.suspect.sum() == sum(row["suspect"] == "yes" for row in done)
    assert fields["expected_accuracy"] == pytest.approx(review.expected_accuracy)
    assert all(row["prediction"] != row["code"] for row in done[:9])


def test_the_expected_accuracy_stays_true_as_the_hard_rows_are_coded():
    X, truth = made_up(1500, 2)
    y = np.where(np.arange(1500) < 400, truth, None)
    for _ in range(2):
        model, blank = TaxonomyClassifier().fit(X, y), np.equal(y, None)
        review = model.review(np.array(X)[blank].tolist(), accept=0.95)
        right = (model.predict(X) == truth)[blank]
        assert review.expected_accuracy == pytest.approx(right.mean(), abs=0.05)
        assert review.accepted.mean() > 0.5 and right[review.accepted].mean() > 0.94
        checked = np.flatnonzero(blank)[np.argsort(review.confidence)[:150]]
        y[checked] = truth[checked]


def test_too_few_coded_rows_accept_nothing(tmp_path):
    X, y = made_up(80, 3)
    write(tmp_path / "t.csv", text=X, code=[*y[:40], *[""] * 40])
    summary = output(
        "fit", tmp_path / "t.csv", "-t", "code", "--accept", "0.95", "--predictions", tmp_path / "d.csv"
    )
    assert "0 of 40, since too few rows" in summary
    assert [row["accept"] for row in rows_of(tmp_path / "d.csv")] == [""] * 40 + ["no"] * 40


def test_partial_codes_teach_their_branch_and_are_never_the_answer():
    (X, y), (queries, truths) = made_up(300, 4), made_up(200, 5)
    first = [k for k, code in enumerate(y) if code[:2] == "11"]
    y[first] = "11xx"
    listed = Taxonomy.from_codes(sorted(set(truths)))
    found = TaxonomyClassifier(y_taxonomy=listed).fit(X, y).predict(queries)
    assert set(map(len, found)) == {4}
    assert np.mean([a[:2] == "11" for a, b in zip(found, truths, strict=True) if b[:2] == "11"]) > 0.9


# Model files


def test_no_training_text_is_saved_or_shown_unless_it_is_asked_for(jobs):
    texts = ["zanzibar complains of a rude nurse", "quixote complains of stale bread"]
    write("t.csv", text=texts, shop=["Xanadu > Wards", "Xanadu > Ovens"], code=["222", "751"])
    write("new.csv", text=["complains of a nurse"], shop=[""])
    fit = ("fit", "t.csv", "-t", "code", "--y-taxonomy", "list.csv", "-o", "model.json")
    output(*fit)
    shown = Path("model.json").read_text().lower() + output("predict", "model.json", "new.csv")
    assert "like training row 2" in shown and "zanzibar" not in shown and "xanadu" not in shown
    assert "--quote-rows" in refusal("predict", "model.json", "new.csv", "--quote-rows")
    output(*fit, "--quote-rows")
    assert "zanzibar" in output("predict", "model.json", "new.csv")


def test_a_model_learns_again_when_the_evidence_has_changed(tmp_path, monkeypatch):
    class Constant(Source):
        name = "constant"

        def score(self, rows, proposals, shortlist):
            return {"first place": shortlist.candidates == 0}

    (X, y), queries = made_up(200, 6), made_up(50, 7)[0]
    save(TaxonomyClassifier().fit(X, y), tmp_path / "model.json")
    sources = [*(source for source in ensemble.SOURCES if source.name != "neighbours"), Constant]
    for module in (fitting, ensemble):
        monkeypatch.setattr(module, "SOURCES", sources)
    relearnt = load(tmp_path / "model.json")
    assert "first place" in relearnt.fit_.trained.blend.weights
    assert (relearnt.predict_proba(queries) == TaxonomyClassifier().fit(X, y).predict_proba(queries)).all()


def test_a_classifier_of_format_2_keeps_its_classes_and_rows_and_its_loss(tmp_path):
    folder = Path(__file__).parent / "fixtures" / "models-v2"
    before, model = (
        json.loads((folder / "crosswalk_answers.json").read_text()),
        load(folder / "crosswalk.json"),
    )
    assert model.classes_.tolist() == before["classes"]
    assert [found.rows[0] for found in model.explain(before["X"])] == list(range(len(before["y"])))
    assert model.predict(before["X"]).tolist() == before["y"]
    assert -model.score(before["queries"], before["truths"]) <= before["loss"] + 0.003
    save(model, tmp_path / "again.json")
    assert load(tmp_path / "again.json").explain(before["queries"]) == model.explain(before["queries"])
    assert before["X"]["title"][0] not in (tmp_path / "again.json").read_text()


def test_a_classifier_of_format_3_opens():
    model = load(Path(__file__).parent / "fixtures" / "models-v3" / "taxonomy_classifier.json")
    X = {"code": ["A10.3", None], "title": ["green teas", "desk lamps"], "size": [None, 7]}
    assert model.set_params(encoder=letters).predict(X).tolist() == ["Drinks > Tea", "Home > Lamps"]


def test_a_large_classifier_of_format_2_keeps_what_all_its_rows_taught(monkeypatch):
    def with_few_examples(state, features):
        parts = state["knowledge"]["Knowledge"]
        parts[3] = parts[3][:50]
        return migration.from_format_2(state, features)

    monkeypatch.setattr(fitting, "from_format_2", with_few_examples)
    folder = Path(__file__).parent / "fixtures" / "models-v2"
    before = json.loads((folder / "crosswalk_answers.json").read_text())
    model = load(folder / "crosswalk.json")
    assert model.predict(before["X"]).tolist() == before["y"]
    assert -model.score(before["queries"], before["truths"]) < 0.1
