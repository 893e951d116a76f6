"""The default inflector."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold

from padicfit import Inflector, load, save
from padicfit.inflection.fit import METHODS
from padicfit.inflection.rules import rule_between

ENGLISH = {"cat": "cats", "dog": "dogs", "pin": "pins", "cup": "cups", "city": "cities", "baby": "babies"}

words = st.text("abc", min_size=1, max_size=4)
related = st.builds(
    lambda w, a, b: (w, a + w + b), words, st.sampled_from(["", "c"]), st.sampled_from(["", "a", "bc"])
)
tags = st.sampled_from(["N;SG", "N;PL", "V;PL", "X"])
examples = st.lists(st.tuples(related | st.tuples(words, words), tags), min_size=2, max_size=14, unique=True)


def learnt(pairs, **options):
    return Inflector(**options).fit(list(pairs), list(pairs.values()))


def from_rows(rows):
    return Inflector().fit([(lemma, tags) for (lemma, _), tags in rows], [form for (_, form), _ in rows])


@pytest.mark.parametrize(
    ("pairs", "lemma", "form", "rule"),
    [
        (ENGLISH, "wug", "wugs", "-∅ → -s"),
        (ENGLISH, "lady", "ladies", "-y → -ies"),
        (ENGLISH | {"monkey": "monkeys"}, "donkey", "donkeys", "-∅ → -s"),
        (ENGLISH | {"box": "boxes"}, "tax", "taxes", "-∅ → -es"),
        (ENGLISH | {"wife": "wives"}, "knife", "knives", "-fe → -ves"),
        ({"kitabu": "vitabu", "kiti": "viti", "mtu": "watu"}, "kisu", "visu", "k- → v-"),
        ({"sagen": "gesagt", "machen": "gemacht"}, "lachen", "gelacht", "∅-…-en → ge-…-t"),
        ({"Hand": "Hände", "Ball": "Bälle"}, "Wand", "Wände", "-and → -ände"),
        ({"Schwanz": "Schwänze", "Stall": "Ställe"}, "Kampf", None, None),
        ({"sheep": "sheep", "fish": "fish"}, "deer", "deer", "unchanged"),
    ],
)
def test_rules_generalise(pairs, lemma, form, rule):
    prediction = learnt(pairs).explain([lemma])[0]
    assert (prediction.form, prediction.rule) == (form or lemma, rule or "no rule")
    assert prediction.matched == bool(rule) == bool(prediction.examples)


def test_the_ending_is_required():
    prediction = learnt({"city": "cities", "baby": "babies"}).explain(["cat"])[0]
    assert (prediction.form, prediction.matched, prediction.support) == ("cat", False, 0)


def test_alternatives_are_ranked_with_their_examples():
    first, second = learnt(ENGLISH).alternatives(["pity"])[0]
    assert (first.form, first.support, first.examples[0].lemma) == ("pities", 2, "city")
    assert (second.form, second.support) == ("pitys", 4)
    assert first.share > second.share > 0


def test_rules_are_listed_with_support_and_scope():
    rules = learnt(ENGLISH | {"day": "days"}).rules()
    assert [(r.rule, r.support, r.scope) for r in rules] == [("-∅ → -s", 5, 7), ("-y → -ies", 2, 3)]


@given(examples)
def test_scope_counts_the_lemmas_that_match(rows):
    model = from_rows(rows)
    assert sum(rule.support for rule in model.rules()) == len(rows)
    for listed in model.rules():
        rule = rule_between(*listed.examples[0][:2])
        group = [e for e in model.examples_ if e.tags == listed.tags]
        rule = rule.narrowed([e.lemma for e in group if rule_between(e.lemma, e.form) == rule])
        assert listed.scope == sum(rule.matches(e.lemma) for e in group)


def test_unseen_tags_borrow_each_end_from_the_tags_that_govern_it():
    persons, tenses = {"1": "ni", "2": "u", "3": "a"}, {"PST": "li", "FUT": "ta", "PRS": "na"}
    cells = [(p, t) for p in persons for t in tenses if (p, t) != ("1", "FUT")]
    rows = [((w, persons[p] + w + tenses[t]), f"V;{p};{t}") for w in ("som", "pik", "lal") for p, t in cells]
    prediction = from_rows(rows).explain([("fik", "fut;1;v")])[0]
    assert (prediction.form, prediction.matched) == ("nifikta", True)


def test_unrelated_tags_are_flagged_and_missing_ones_refused():
    model = from_rows([(("cat", "cats"), "N;PL"), (("walk", "walked"), "V;PST")])
    assert not model.explain([("big", "ADJ;CMPR")])[0].matched
    with pytest.raises(ValueError, match="row 0: 'big' needs tags"):
        model.predict(["big"])
    with pytest.raises(ValueError, match="fitted without"):
        learnt(ENGLISH).predict([("cat", "V;PST")])


@given(examples)
def test_a_known_word_gets_a_form_that_was_given(rows):
    queries = [(lemma, tags) for (lemma, _), tags in rows]
    for (lemma, tags), prediction in zip(queries, from_rows(rows).explain(queries), strict=True):
        assert ((lemma, prediction.form), tags) in rows and prediction.matched


@settings(max_examples=60)
@given(examples)
def test_leave_one_out_equals_refitting(rows):
    model = from_rows(rows)
    for (lemma, form, tags), predicted in zip(model.examples_, model.leave_one_out(), strict=True):
        rest = from_rows([row for row in rows if row != ((lemma, form), tags)])
        assert rest.predict([(lemma, tags)]) == [predicted]


@given(examples, words, tags)
def test_order_and_repeats_change_nothing(rows, lemma, tags):
    query = [(lemma, tags)]
    assert from_rows(rows).alternatives(query) == from_rows(rows[::-1] + rows[:2]).alternatives(query)


def test_composed_and_decomposed_are_one_word():
    model = Inflector().fit(["cafe\u0301", "caf\u00e9"], ["caf\u00e9s", "cafe\u0301s"])
    assert len(model.examples_) == 1
    assert model.score(["cafe\u0301"], ["cafe\u0301s"]) == 1


def test_null_nan_and_na_are_words():
    model = Inflector().fit(["null", "nan", "NA"], ["nulls", "nans", "NAs"])
    assert model.n_skipped_ == 0 and model.predict(["None", "nan"]).tolist() == ["Nones", "nans"]


def test_stray_spaces_are_trimmed_and_blanks_counted():
    model = Inflector().fit([" cat ", "", "dog\xa0", "pin", None], ["cats ", "x", " dogs", "  ", np.nan])
    assert (model.n_skipped_, len(model.examples_)) == (3, 2)
    assert model.predict([" wug ", " "]).tolist() == ["wugs", ""]


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ("cat", "cats", "must be a list"),
        (["cat"], ["cats", "dogs"], "one form for each"),
        (["cat", 7], ["cats", "7s"], "X, row 1: a word must be text"),
        (["cat"], ["ca\0ts"], "y, row 0: .* U\\+0000"),
        (["a" * 201], ["a"], "above the limit of 200"),
        ([("cat", "cats", "PL")], ["cats"], "got 3 values"),
        ([], [], "no example"),
    ],
)
def test_bad_input(X, y, message):
    with pytest.raises(ValueError, match=message):
        Inflector().fit(X, y)


@pytest.mark.parametrize("frames", [pd, pl])
def test_frames_are_matched_by_name(frames):
    X = frames.DataFrame({"word": ["cat", "walk"], "cell": ["N;PL", "V;PST"]})
    model = Inflector().fit(X, frames.Series(["cats", "walked"]))
    assert model.predict(frames.DataFrame({"cell": ["V;PST"], "word": ["jump"]})) == ["jumped"]


def test_scikit_learn_conventions():
    with pytest.raises(NotFittedError):
        Inflector().predict(["cat"])
    with pytest.raises(ValueError, match="method must be"):
        learnt(ENGLISH, method="best")
    search = GridSearchCV(Inflector(), {"method": ["copy", "balls"]}, cv=KFold(6))
    assert search.fit(list(ENGLISH), list(ENGLISH.values())).best_params_ == {"method": "balls"}


@pytest.mark.parametrize("method", METHODS)
def test_saving_and_pickling(method, tmp_path):
    model = learnt(ENGLISH | {"": ""}, method=method, n_neighbors=3)
    expected = model.alternatives(["lady", "wug"])
    save(model, tmp_path / "model.json")
    for copy in (load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert (copy.alternatives(["lady", "wug"]), copy.n_skipped_) == (expected, 1)


@pytest.mark.parametrize("rows", [[], ["abc"], [["a", None, ""]], [["a", "\0", ""]]])
def test_a_damaged_model_is_refused(rows, tmp_path):
    save(learnt(ENGLISH), path := tmp_path / "model.json")
    document = json.loads(path.read_text())
    document["state"]["examples"] = rows
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match="damaged"):
        load(path)


def test_a_bracketed_tag_belongs_to_the_one_before_it():
    first, second = "V;NOM(1,SG);ACC(3,PL)", "V;NOM(1,PL);ACC(3,SG)"
    model = Inflector().fit([("ab", first), ("ab", second)], ["abx", "aby"])
    assert len(model.tag_sets_) == 2
    assert model.predict([("cb", "ACC(PL,3);NOM(SG,1);V"), ("cb", second)]).tolist() == ["cbx", "cby"]
