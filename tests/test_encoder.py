"""A sentence encoder as the classifier's evidence."""

import os
import sys
from pathlib import Path

import pytest
from coded_texts import TEXTS, letters, rows_of
from commands import output, refusal

from padicfit import TaxonomyClassifier, load, save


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
