"""PadicLinearRegression as its users call it."""

import inspect
import math
import pickle
import warnings
from fractions import Fraction
from itertools import islice

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from saved_models import CASES, answers
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_html_repr
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn_checks import Rounding

from padicfit import PadicLinearRegression, norm
from padicfit.base.coefficients import settings_of


class RoundingLinearRegression(Rounding, PadicLinearRegression):
    pass


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks([RoundingLinearRegression()])
def test_estimator_checks(estimator, check):
    check(estimator)


def corrupted(rows, features, share, seed=0):
    rng = np.random.default_rng(seed)
    X, planted = rng.integers(0, 2**32, (rows, features)), rng.integers(-999, 999, features + 1)
    wrong = rng.random(rows) < share
    return (
        X,
        np.where(wrong, rng.integers(0, 2**32, rows), X @ planted[:-1] + planted[-1]),
        planted.tolist(),
        wrong,
    )


@pytest.mark.parametrize(
    ("p", "features", "rows", "share"),
    [
        (2, 2, 50_000, 0.3),
        (3, 10, 3000, 0.3),
        (409, 4, 2000, 0.6),
        (2**61 - 1, 3, 3000, 0.5),
        (7, 20, 20_000, 0.05),
    ],
)
def test_planted_model_is_proven(p, features, rows, share):
    X, y, planted, wrong = corrupted(rows, features, share)
    model = PadicLinearRegression(p, n_jobs=-1).fit(X, y)
    assert [*model.coef_, model.intercept_] == planted
    assert model.optimal_
    assert model.loss_ == norm(y - model.predict(X), p).sum()
    assert model.support_.tolist() == np.flatnonzero(~wrong).tolist()


def test_count_recovers_a_formula_from_mostly_corrupt_rows():
    X, y, planted, wrong = corrupted(2000, 3, 0.8)
    model = PadicLinearRegression(loss="count").fit(X, y)
    assert ([*model.coef_, model.intercept_], model.loss_, model.optimal_) == (planted, wrong.sum(), True)


@pytest.mark.parametrize("precision", [None, 8])
def test_a_wide_fit_is_settled_by_trials_but_not_called_certain(precision):
    X, y, planted, _ = corrupted(3000, 40, 0.25)
    with warnings.catch_warnings(action="error", category=ConvergenceWarning):
        model = PadicLinearRegression(3, precision=precision, n_jobs=-1, time_limit=None).fit(X, y)
    assert 0 < model.miss_probability_ <= 1e-9
    assert [*model.coef_, model.intercept_] == [c % 3**precision if precision else c for c in planted]
    assert 0 < model.lower_bound_ < model.loss_
    assert not model.optimal_
    with pytest.raises(ValueError, match="not proven"):
        next(model.optima())


@pytest.mark.parametrize("solver", ["digits", "enumerate"])
def test_time_limit_returns_a_model_and_a_bound(solver):
    X, y, _, _ = corrupted(2000, 14, 1)
    with pytest.warns(ConvergenceWarning):
        model = PadicLinearRegression(time_limit=0.2, solver=solver).fit(X, y)
    assert 0 <= model.lower_bound_ < model.loss_ == norm(y - model.predict(X), 2).sum()


def test_weights_count_as_repeats():
    X, y, _, _ = corrupted(60, 2, 1)
    weights = np.arange(60) % 4
    repeated = PadicLinearRegression(3).fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert PadicLinearRegression(3).fit(X, y, weights).loss_ == repeated.loss_


def test_alpha_charges_coefficients_but_not_the_intercept():
    X, y = [[0], [1], [2], [3]], [5, 6, 7, 8]
    assert PadicLinearRegression(5, alpha="1/2").fit(X, y).loss_ == Fraction(1, 2)
    heavy = PadicLinearRegression(5, alpha=10).fit(X, y)
    assert (heavy.coef_.tolist(), heavy.loss_, len(heavy.support_)) == ([0], 3, 1)


@pytest.mark.parametrize("solver", ["digits", "enumerate"])
def test_degenerate_tables(solver):
    model = PadicLinearRegression(solver=solver)
    assert model.fit([[1, 2, 3]], [5]).predict([[1, 2, 3]]).tolist() == [5]
    assert (model.fit([[1, 2], [2, 4], [3, 6]], [1, 2, 4]).loss_, model.rank_) == (1, 2)
    with pytest.raises(ValueError, match="infinitely many"):
        next(model.optima())
    assert model.fit([[1], [1]], [0, 2**1000]).loss_ == Fraction(1, 2**1000)
    assert model.set_params(fit_intercept=False).fit([[0], [0]], [4, 0]).loss_ == Fraction(1, 4)


def test_optima_are_lazy():
    X, y, _, _ = corrupted(150, 2, 1)
    model = PadicLinearRegression(2**61 - 1).fit(X, y)  # Any three rows give an optimum.
    for coef, intercept in islice(model.optima(), 5):
        assert norm(y - X.astype(object) @ coef - intercept, model.p).sum() == model.loss_ == 147


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_are_matched_by_name(frame):
    model = PadicLinearRegression().fit(frame({"a": [1, 2, 3, 5], "b": [0.5, 1, 0, 2]}), [4, 8, 9, 19])
    assert model.equation() == "y = 3*a + 2*b"
    assert model.predict(frame({"b": [1], "a": [10]})).tolist() == [32]
    with pytest.raises(ValueError, match="lacks"):
        model.predict(frame({"a": [1], "c": [1]}))


def test_pipelines_searches_pickles_and_sparse_input():
    X, y, planted, _ = corrupted(90, 2, 0.2)
    search = GridSearchCV(
        make_pipeline(PadicLinearRegression()), {"padiclinearregression__p": [2, 5]}, cv=3
    ).fit(X, y)
    model = pickle.loads(pickle.dumps(search.best_estimator_[-1]))
    assert model.coef_.tolist() == planted[:-1]
    assert model.fit(sparse.csr_array(X), y).coef_.tolist() == planted[:-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "mean"}, "loss must be one of"),
        ({"base": 1}, "above 1"),
        ({"alpha": -1}, "negative"),
        ({"alpha": 1, "loss": "max"}, "does not combine"),
        ({"base": 2, "loss": "count"}, "no meaning"),
        ({"solver": "walk"}, "needs a precision"),
        ({"precision": 0}, "at least 1"),
        ({"precision": 3}, "row 1, column 0: 1/2 is not in Z_2"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"time_limit": -1}, "time_limit"),
    ],
)
def test_meaningless_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        PadicLinearRegression(**options).fit([[1], ["1/2"]], [1, 2])


def test_progress_bar_goes_to_standard_error(capsys):
    PadicLinearRegression(verbose=True).fit(*corrupted(500, 3, 1)[:2])
    shown = capsys.readouterr()
    assert "searching" in shown.err
    assert not shown.out


def test_p_may_be_a_numpy_integer():
    X, y, _, _ = corrupted(30, 1, 0.3)
    search = GridSearchCV(PadicLinearRegression(), {"p": np.array([2, 3])}, cv=2, error_score="raise").fit(
        X, y
    )
    assert search.best_score_ < 0
    assert "norm 7^60" in PadicLinearRegression(np.int64(7)).fit([[0], [7**60]], [0, 1]).equation()


def test_a_notebook_shows_a_model_with_a_huge_coefficient():
    model = PadicLinearRegression(7).fit([[0], [7**6000]], [0, 1])
    assert "PadicLinearRegression" in estimator_html_repr(model) and "7^{-6000}" in model._repr_latex_()


@pytest.mark.parametrize("kind", ["linear", "polynomial", "mahler", "van_der_put", "neighbours"])
def test_set_params_changes_nothing_until_the_next_fit(kind):
    model = CASES[kind][0]()
    before = answers(model), model.score([[1] * model.n_features_in_], [10])
    changes = {"p": 7, "base": 9, "precision": 1, "degree": 1, "fit_intercept": False, "n_neighbors": 2}
    model.set_params(**{name: value for name, value in changes.items() if name in model.get_params()})
    assert (answers(model), model.score([[1] * model.n_features_in_], [10])) == before


def test_an_exact_row_has_an_infinite_valuation():
    model = PadicLinearRegression(2).fit([[0], [1], [2], [3], [4]], [1, 4, 7, 10, 77])
    assert model.residual_valuations_.tolist() == [math.inf] * 4 + [6]
    assert model.miss_probability_ == 0 and "coef_" in dir(model)


def test_weights_and_penalties_may_be_any_floats():
    X, y = [[0], [1], [2], [3]], [0, 1, 2, 8]
    weights = compute_sample_weight("balanced", [0, 0, 0, 1])
    model = PadicLinearRegression(3, alpha=np.logspace(-3, -2, 4)[1]).fit(X, y, weights)
    printed = PadicLinearRegression(3, alpha=str(model.alpha)).fit(X, y, list(map(str, weights)))
    assert model.optimal_ and model.loss_ == printed.loss_
    with pytest.raises(ValueError, match="sample_weight, row 1"):
        model.fit(X, y, [1 / 3, math.nan, 1, 1])


def test_numpy_booleans_are_options_too():
    assert PadicLinearRegression(fit_intercept=np.True_).fit([[0], [1]], [1, 3]).predict([[2]]) == [5]


def test_no_n_jobs_follows_joblib():
    assert settings_of(PadicLinearRegression()).threads == 1
    with joblib.parallel_config(n_jobs=2):
        assert [settings_of(PadicLinearRegression(n_jobs=n)).threads for n in (None, 1)] == [2, 1]


def test_listing_the_attributes_computes_none():
    model = PadicLinearRegression(5, precision=8).fit([[0], [25]], [1, 26])
    assert "coef_precision_" in dir(model) and "known_digits" not in vars(model.fit_)


@pytest.mark.parametrize("kind", ["linear", "polynomial", "mahler", "neighbours"])
def test_help_describes_every_parameter(kind):
    model = CASES[kind][0]()
    assert [name for name in model.get_params() if f"\n{name} : " not in inspect.getdoc(model)] == []
