import json
import random
from dataclasses import replace
from fractions import Fraction

import gmpy2
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from commands import output, refusal, run
from scipy.sparse import csr_array
from small_checks import check_small_problem

from padicfit import (
    MahlerRegression,
    PadicLinearRegression,
    PadicPolynomialRegression,
    VanDerPutRegression,
    save,
    verifier,
    verify,
    zorgette,
)
from padicfit.certificate import Certificate

X, Y = [[7], [3], [1], [7]], [6, 4, 3, 0]


def outliers(features, rows, seed=0):
    rng = np.random.default_rng(seed)
    inputs, planted = rng.integers(2**30, size=(rows, features)), rng.integers(-99, 99, features)
    return inputs, np.where(rng.random(rows) < 0.3, rng.integers(2**30, size=rows), inputs @ planted + 5)


def with_options(model, **changes):
    """The same coefficients and loss, claimed for another problem."""
    return replace(model.fit_, options=replace(model.fit_.options, **changes))


def honest(fit, *data):
    """The same coefficients, with their true loss."""
    loss = verify(fit, *data, time_limit=0).loss
    return replace(fit, certificate=Certificate(loss, loss))


@pytest.mark.parametrize("first", range(0, 150, 50))
def test_verdicts_agree_with_enumeration(first):
    verdicts = [verdict for seed in range(first, first + 50) for verdict in check_small_problem(seed)]
    assert verdicts.count("best: confirmed") == 50 and verdicts.count("second best: refuted") > 30


@pytest.mark.parametrize("way", ["branch", "vote", "tally", "trials"])
def test_every_way_of_listing_finds_every_set(way, monkeypatch):
    def method(lister, unknowns, *_):
        return 10**20 if way == "trials" and unknowns > 1 else 10**9, way

    monkeypatch.setattr(verifier._Lister, "method", method)
    for seed in range(12):
        rng, p = np.random.default_rng(seed), [2, 3, 5][seed % 3]
        table, weights = rng.integers(p, size=(12, 4)), rng.integers(1, 4, 12)
        table[: seed % 4 * 3, 0] = 0
        budget = int(weights.sum()) * (p - 1) // p
        sets = {tuple(np.flatnonzero(table @ [*t, 1] % p == 0)) for t in np.ndindex(p, p, p)}
        lister = verifier._Lister(p, random.Random(seed), None)
        found = [tuple(rows) for rows, _ in lister.right_rows(table, weights, budget, 1e-9)]
        wanted = {rows for rows in sets if weights.sum() - weights[list(rows)].sum() < budget}
        assert lister.chance == (1e-9 if way == "trials" else 0)
        assert wanted <= set(found) and len(set(found)) == len(found)
        assert all(any(set(rows) <= set(other) for other in wanted) for rows in found)


@pytest.mark.parametrize("p", [2, 3, 2**61 - 1])
def test_a_count_is_checked_against_models_with_p_in_a_denominator(p):
    data = [[0], [p], [2 * p], [3 * p], [1]], [0, 1, 2, 3, 5]  # The line y = x/p fits four rows.
    integral = PadicLinearRegression(p, loss="count", integral=True).fit(*data)
    found = verify(integral, *data)
    assert found.verdict == "confirmed" and "no model in Z_p" in found.reason
    found = verify(with_options(integral, integral=False), *data)
    assert (found.verdict, found.better.coef.tolist(), found.better.loss) == ("refuted", [Fraction(1, p)], 1)


def test_the_mersenne_numbers_are_prime():
    assert all(gmpy2.is_prime(2**k - 1, 1) for k in verifier._MERSENNE if k < 12_000)


def test_a_rival_with_p_in_a_denominator_refutes():
    integral = PadicLinearRegression(p=2, integral=True).fit(X, Y)
    assert "no model in Z_p" in verify(integral, X, Y).reason
    found = verify(with_options(integral, integral=False), X, Y)
    assert (found.verdict, found.loss) == ("refuted", Fraction(3, 2)) and found.better.loss < found.loss


def test_a_wrong_loss_or_a_forbidden_coefficient_refutes():
    model = PadicLinearRegression(p=2).fit(X, Y)
    found = verify(model, X, [6, 4, 3, 1])
    assert (found.verdict, found.loss, found.better) == ("refuted", 1, None)
    assert "forbid" in verify(with_options(model, integral=True), X, Y).reason


def test_without_time_only_the_loss_is_checked():
    found = verify(PadicLinearRegression(p=2).fit(X, Y), X, Y, time_limit=0)
    assert (found.verdict, found.miss_probability) == ("loss only", 1)


def test_trials_confirm_a_wide_count_fit_and_find_a_formula_that_was_missed():
    inputs, y = outliers(5, 200)
    fit = PadicLinearRegression(loss="count").fit(inputs, y).fit_
    found = verify(fit, inputs, y, random_state=7)
    assert (found.verdict, found.miss_probability, found.seed) == ("confirmed", 1e-9, 7)
    y[:90] = inputs[:90].sum(axis=1)  # A second formula, which fits more rows than the first now does.
    found = verify(honest(fit, inputs, y), inputs, y, random_state=7)
    assert found.verdict == "refuted" and found.better.coef.tolist() == [1] * 5


def test_the_missions_of_the_paper_are_confirmed():
    codes = zorgette.encode(zorgette.TABLE_1)
    found = verify(zorgette.regress(codes), codes[:, 1:], codes[:, 0])
    assert (found.verdict, found.loss, found.miss_probability) == ("confirmed", Fraction(5, 409**11), 0)


@pytest.mark.parametrize(
    "model",
    [
        PadicLinearRegression(3, alpha=0.5, base="3/2"),
        PadicLinearRegression(3, fit_intercept=False),
        PadicLinearRegression(5, loss="count", alpha=2, integral=True),
        PadicPolynomialRegression(2, degree=2),
        PadicPolynomialRegression(3, degree=2, precision=2, loss="count"),
        PadicPolynomialRegression(2, degree=2, precision=3, alpha="1/3"),
    ],
)
def test_every_kind_of_fit_is_confirmed_and_a_changed_one_refuted(model):
    rng = np.random.default_rng(3)
    data = rng.integers(40, size=(12, 2)), rng.integers(50, size=12), rng.random(12)
    fit = model.fit(*data).fit_
    assert verify(model, *data).verdict == "confirmed"
    changed = fit.coef_.copy()
    changed[-1] += 1
    found = verify(honest(replace(fit, coef_=changed), *data), *data)
    assert found.verdict == "refuted" and fit.loss_ <= found.better.loss < found.loss
    better = replace(fit, coef_=found.better.coef, intercept_=found.better.intercept)
    assert verify(better, *data, time_limit=0).loss == found.better.loss


@pytest.mark.parametrize("model", [PadicLinearRegression(loss="max"), MahlerRegression(degree=1)])
def test_other_fits_are_refused(model):
    with pytest.raises(ValueError, match="linear or polynomial model, with the sum or the count loss"):
        verify(model.fit(X, Y), X, Y)


def test_a_polynomial_without_terms_is_confirmed():
    assert verify(PadicPolynomialRegression(degree=0).fit(X, Y), X, Y).verdict == "confirmed"


def test_the_verdict_on_a_count_does_not_mention_p():
    found = verify(PadicLinearRegression(loss="count").fit(X, Y), X, Y)
    assert found.reason == "the loss is right, and no model loses less, by a certain proof"


def test_frames_floats_and_sparse_matrices_are_read_as_fit_reads_them():
    columns = {"a": [2**60 + 1, 3, 5, 8, 9], "b": np.float32([0.1, 0.2, 0.7, 1.5, 3])}
    y = pd.Series([0.3, 1, 2.25, 7, 4])
    model = PadicLinearRegression(5).fit(pd.DataFrame(columns), y)
    for frame in (
        pd.DataFrame(columns)[["b", "a"]],
        pa.table(columns),
        pl.DataFrame(columns | {"other": list("vwxyz")}),
    ):
        assert verify(model, frame, y).verdict == "confirmed"
    assert verify(PadicLinearRegression().fit(X, Y), csr_array(X), Y).verdict == "confirmed"


@pytest.mark.parametrize(
    "data, message",
    [
        ((X, Y[:3]), "y has the shape"),
        (([[1, 2]] * 4, Y), "rows of 1 features"),
        (([[7], [3], [None], [7]], Y), "X must hold"),
        ((X, Y, [1, 1, -1, 1]), "none negative"),
    ],
)
def test_bad_data_are_refused(data, message):
    with pytest.raises(ValueError, match=message):
        verify(PadicLinearRegression().fit(X, Y), *data)


def test_the_command_follows_weights_blanks_and_decimals(tmp_path):
    data, model = tmp_path / "data.csv", tmp_path / "model.json"
    data.write_text("x,y,w,note\n1.5,3.25,2,a\n2,,1,\n2.5,5.25,0.5,\n,1,1,\n3,7,,\n4,8.25,1,\n5,1,3,\n")
    output("fit", data, "-t", "y", "-p", 2, "--weights", "w", "--skip-blanks", "-o", model)
    found = json.loads(output("verify", model, data, "--json", "--seed", 4))
    assert (found["verdict"], found["rows"], found["seed"]) == ("confirmed", 4, 4)
    assert output("verify", model, data).startswith("confirmed: the loss is right")
    data.write_text(data.read_text().replace("5.25", "5.5").replace("3.25", "3.5"))
    outcome = run("verify", model, data)
    assert outcome.status == 1 and "loss that the model claims" in outcome.out


def test_the_command_shows_a_better_model(tmp_path):
    data, model = tmp_path / "data.csv", tmp_path / "model.json"
    data.write_text("x,y\n7,6\n3,4\n1,3\n7,0\n")
    save(with_options(PadicLinearRegression(integral=True).fit(X, Y), integral=False), model)
    outcome = run("verify", model, data, "-t", "y", "--json")
    assert outcome.status == 1 and json.loads(outcome.out)["better"]["loss"] == "1/2"
    assert "y = " in run("verify", model, data, "-t", "y").out
    save(VanDerPutRegression().fit(X, Y), model)
    assert "not a linear" in refusal("verify", model, data)
