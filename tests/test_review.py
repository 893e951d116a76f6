"""The review of a partly coded table: its suspect codes, and what to expect of its blanks."""

import numpy as np
import pytest
from coded_texts import made_up, rows_of, write
from commands import fitted, output

from padicfit import Taxonomy, TaxonomyClassifier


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
