"""What a classifier's file holds, and that files of every format open."""

import json
from pathlib import Path

from coded_texts import letters, made_up, write
from commands import output, refusal

from padicfit import TaxonomyClassifier, load, save
from padicfit.classifier import ensemble, migration
from padicfit.classifier import fit as fitting
from padicfit.classifier.evidence.source import Source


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
