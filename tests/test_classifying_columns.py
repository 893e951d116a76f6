"""Awkward columns and labels, from end to end through the classifier and the command line."""

import csv
import random
from datetime import date, timedelta
from itertools import product
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from commands import fitted, output, refusal

from padicfit import Taxonomy, TaxonomyClassifier, TaxonomyRegressor, load, save

LEAVES = ["".join(digits) for digits in product("189", "13", "1", "12")]
GROUPS = sorted({code[:end] for code in LEAVES for end in range(1, 5)})
WORDS = {code: "".join(random.Random(code).choices("bdfgklmnprstaeiou", k=8)) for code in GROUPS}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, **columns):
    pd.DataFrame(columns).to_csv(name, index=False)


def predictions(name="done.csv"):
    return [row["prediction"] for row in csv.DictReader(Path(name).read_text().splitlines())]


def both_ways(X, y, new):
    """Return the predictions of Python, which those of the command line and a saved model must equal."""
    model = TaxonomyClassifier().fit(X, y)
    save(model, "saved.json")
    write("data.csv", **X, y=y)
    write("new.csv", **new)
    assert list(fitted("data.csv", "-t", "y", "-o", "model.json")["columns"].values())[1:] == model.readings_
    output("predict", "model.json", "new.csv", "-o", "done.csv")
    assert predictions() == model.predict(new).tolist() == load("saved.json").predict(new).tolist()
    return predictions()


def jobs(count):
    codes = random.Random(0).choices(LEAVES, k=count)
    return [f"{WORDS[code[:2]]} {WORDS[code]} {row}" for row, code in enumerate(codes)], codes


@pytest.mark.parametrize("form", ["{:.2f}", "-${:.2f}", "{:.2f} €"])
def test_prices_beyond_the_training_range(form):
    prices = [random.Random(k).uniform(10, 99.9) for k in range(400)]
    spelt = [form.format(price) for price in [*prices, 120, 9.99]]
    spelt = [text.replace(".", ",") if "€" in form else text for text in spelt]
    y = ["dear" if price > 50 else "cheap" for price in prices]
    assert both_ways({"price": spelt[:-2]}, y, {"price": spelt[-2:]}) == ["dear", "cheap"]


def test_codes_with_two_zeros_among_them():
    draw = random.Random(0)
    codes = [f"{draw.randrange(111, 160)}{draw.randrange(111, 999)}" for _ in range(700)]
    y = [f"kind {'abc'[int(code[:3]) % 3]}" for code in codes]
    found = both_ways({"old": ["0", "0", *codes[2:600]]}, y[:600], {"old": codes[600:]})
    assert sum(map(str.__eq__, found, y[600:])) > 90


def test_dates_of_any_spelling_give_the_same_predictions():
    days = [date(2025, 1, 1) + timedelta(k) for k in random.Random(0).sample(range(365), 240)]
    y = ["weekend" if day.weekday() > 4 else "weekday" for day in days]
    for spelling in ("%F", "%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d"):
        cells = [day.strftime(spelling) for day in days]
        assert both_ways({"day": cells[:200]}, y[:200], {"day": cells[200:]}) == y[200:]


def test_a_quantity_is_not_classified_unasked():
    counts = [k % 50 + 1 for k in range(100)]
    write("data.csv", qty=counts, remark=["late", "ok"] * 50, price=[3 * count + 100 for count in counts])
    assert "may be a quantity or a code" in refusal("fit", "data.csv", "-t", "price")
    assert fitted("data.csv", "-t", "price", "-p", "2")["coef"] == {"qty": "3"}


def test_columns_that_are_left_out_are_named_and_not_needed():
    texts, codes = jobs(80)
    y = [*codes[:40], *[""] * 40]
    write("data.csv", text=texts, remark=[""] * 80, title=[code and WORDS[code] for code in y], y=y)
    summary = output("fit", "data.csv", "-t", "y", "-o", "model.json")
    assert "remark: left out" in summary and "title: left out" in summary
    write("new.csv", text=texts[:5])
    output("predict", "model.json", "new.csv", "-o", "done.csv")
    assert predictions() == codes[:5]


def test_arrow_arrays_with_gaps():
    X = {"e": pa.array([1.5, None, 2.5, 9]), "d": pa.array([1, None, 2, 7]).dictionary_encode()}
    model = TaxonomyClassifier().fit(X, ["a", "a", "a", "b"])
    assert model.readings_ == ["numbers", "numbers"] and model.predict(X).tolist() == ["a", None, "a", "b"]


@pytest.mark.parametrize("estimator", [TaxonomyClassifier, TaxonomyRegressor])
@pytest.mark.parametrize(
    "y", [["tea ", "a\xa0b", "cafe\u0301"], [2**63 + 1, 5, 6], ["12345678-1", "12345678-2", "A11"]]
)
def test_labels_come_back_as_y_spelt_them(y, estimator):
    X = ["apple", "brick", "cloud"]
    save(estimator().fit(X, y), "model.json")
    assert load("model.json").predict(X).tolist() == y


@pytest.mark.parametrize("listed", [True, False])
def test_no_answer_is_a_class_outside_the_tree(listed):
    texts, codes = jobs(120)
    write("data.csv", text=[*texts, "no reply", "no reply given", "reply none"], y=[*codes, "-9", "-9", ""])
    fit = ["data.csv", "-t", "y", "--predictions", "done.csv"]
    if listed:
        write("list.csv", code=GROUPS, title=WORDS.values())
        fit += ["--y-taxonomy", "list.csv"]
        assert "line 122, column 'y': '-9' is not in the taxonomy" in refusal("fit", *fit)
        assert "taken as blanks, in 2 rows" in output("fit", *fit, "--unlisted", "blank")
        assert "-9" not in predictions()
        fit += ["--unlisted", "keep"]
    summary = output("fit", *fit)
    assert "y: codes, 4 levels" in summary and "outside the tree, in 2 rows: '-9'" in summary
    assert predictions()[-1] == "-9"


@pytest.mark.parametrize("taxonomy", [Taxonomy.from_codes(GROUPS), None])
@pytest.mark.parametrize("ending", ["", "00", "xx"])
def test_partial_codes_are_not_answers(ending, taxonomy):
    texts, codes = jobs(150)
    y = [code[:2] + ending if row % 3 == 0 else code for row, code in enumerate(codes)]
    model = TaxonomyClassifier(y_taxonomy=taxonomy).fit(texts, y)
    assert model.classes_.tolist() == LEAVES and model.predict(texts).tolist() == codes


def test_lost_zeros_and_merged_spellings_are_in_the_summary():
    write("list.csv", code=["01", "0111", "0141", "10", "1071", "14", "141", "1410"], title=list("abcdefgh"))
    write("data.csv", text=["rice", "cows", "bread", "buns"], y=["111", "141", "1071", "10.71"])
    summary = output("fit", "data.csv", "-t", "y", "--y-taxonomy", "list.csv")
    assert "141 as 0141" in summary and "'10.71' and '1071'" in summary
