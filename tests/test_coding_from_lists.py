"""Coding from a list, with no coded rows or few."""

import random
from pathlib import Path
from unittest.mock import patch
from zlib import crc32

import openpyxl
import pytest
from coded_texts import TEXTS, made_up
from commands import fitted, output, refusal
from sklearn.model_selection import cross_val_predict

from padicfit import Taxonomy, TaxonomyClassifier, load, save
from padicfit.classifier import training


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


def test_the_model_knows_when_it_does_not_know(jobs):
    model = TaxonomyClassifier(y_taxonomy=jobs).fit(list(TEXTS))
    assert model.predict([None, "", "qqq"]).tolist() == [None] * 3
    assert model.alternatives(["qqq"]) == [[]]
    doubtful = ["refused", "surgeon and truck driver", "on the road"]
    assert model.confidence(doubtful).max() < 0.6 < model.confidence(["Truck drivers", "fishmonger"]).min()
    assert model.predict_proba(doubtful).sum(axis=1) == pytest.approx(1)
