"""The least loss without each feature."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.exceptions import ConvergenceWarning
from theory_cases import numbers, optima, primes, tables, with_ones

from padicfit import MahlerRegression, PadicLinearRegression, PadicPolynomialRegression
from padicfit.linear.importance import feature_importance

X = pd.DataFrame([(a, b) for a in range(3) for b in range(3)], columns=["a", "b"])


@settings(max_examples=50)
@given(st.data(), primes)
def test_agrees_with_enumeration(data, p):
    X, y = data.draw(tables(numbers(p), rows=6))
    found = feature_importance(PadicLinearRegression(p), X, y)
    assert list(found) == [f"x{j}" for j in range(len(X[0]))]
    for j, without in enumerate(found.values()):
        least, _ = optima(with_ones([row[:j] + row[j + 1 :] for row in X]), y, p)
        assert tuple(without) == (least, least, True)


def test_a_polynomial_loses_every_term_of_the_feature():
    found = feature_importance(PadicPolynomialRegression(5), X, X.b**2)
    assert (found["a"].loss, found["b"].loss) == (0, 6)


@pytest.mark.parametrize("basis", ["interleaved", "tensor"])
def test_mahler_series(basis):
    found = feature_importance(MahlerRegression(3, degree=2, basis=basis), X, X.b**2)
    assert (tuple(found["a"]), tuple(found["b"])) == ((0, 0, True), (4, 4, True))


def test_a_fitted_model_names_the_columns_and_is_untouched():
    model = PadicLinearRegression(5).fit(X, X.a)
    found = feature_importance(model, X[["b", "a"]], X.a, sample_weight=2)
    assert [(name, one.loss) for name, one in found.items()] == [("a", 12), ("b", 0)]
    assert model.equation() == "y = a"


def test_jobs_and_sparse_input_change_nothing():
    model, table, y = PadicLinearRegression(3, alpha="1/2"), X.to_numpy(), X.a * X.b
    expected = feature_importance(model, table, y)
    assert feature_importance(model, table, y, n_jobs=2) == expected
    assert feature_importance(model, csr_array(table), y) == expected
    assert not model.__sklearn_is_fitted__()


def test_on_a_cluster():
    distributed = pytest.importorskip("distributed")
    model, y = PadicLinearRegression(3), X.a * X.b
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        found = feature_importance(model, X, y, scheduler=cluster.scheduler_address)
    assert found == feature_importance(model, X, y)


def test_unproven_losses_are_marked_with_one_warning():
    rng = np.random.default_rng(0)
    model = PadicLinearRegression(409, time_limit=0)
    with pytest.warns(ConvergenceWarning, match="not proven least") as caught:
        found = feature_importance(model, rng.integers(2**30, size=(200, 8)), rng.integers(2**30, size=200))
    assert len(caught) == 1
    assert all(one.lower_bound < one.loss and not one.optimal for one in found.values())


def test_other_models_are_refused():
    with pytest.raises(ValueError, match="linear, polynomial or Mahler"):
        feature_importance(object(), X, X.a)
