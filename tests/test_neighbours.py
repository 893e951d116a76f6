"""The nearest rows, and the fit to them."""

from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn_checks import TIED_OPTIMA, Rounding

from padicfit import PadicLinearRegression, distance, load, save
from padicfit.arithmetic.arrays import exact_array
from padicfit.linear.estimator import NeighboursRegression
from padicfit.trees.nearest import NearestRows

small = st.integers(-9, 9)
numbers = small | st.builds(Fraction, small, st.integers(1, 9)) | small.map(lambda x: 1 + x * 6**40)
rows = st.lists(st.tuples(numbers, numbers), min_size=1, max_size=12)
primes = st.sampled_from([2, 3, 2**89 - 1])


class RoundingNeighbours(Rounding, NeighboursRegression):
    pass


@parametrize_with_checks(
    [RoundingNeighbours(n_neighbors=2)],
    expected_failed_checks=lambda _: {"check_sample_weight_equivalence_on_dense_data": TIED_OPTIMA},
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@settings(max_examples=200)
@given(rows, st.tuples(numbers, numbers), primes, st.integers(1, 14), st.integers(-1, 5))
def test_nearest_rows_agree_with_sorting(points, point, p, count, skip):
    def remoteness(row):
        gap = points[row][0] - point[0]
        return max(distance(points[row], point, p)), abs(gap), gap, row if gap >= 0 else -row

    order = sorted(range(len(points)), key=remoteness)
    found = NearestRows(points, p).find(point, count, skip)
    assert found == [row for row in order if row != skip][:count]


@settings(max_examples=40)
@given(rows, numbers, primes, st.integers(1, 5))
def test_each_prediction_is_an_optimal_fit_of_its_neighbours(points, x, p, count):
    X, y = exact_array(points)[:, :1], exact_array(points)[:, 1]
    model = NeighboursRegression(p, n_neighbors=count).fit(X, y)
    [near], [local] = model.neighbours([[x]]), model.local_models([[x]])
    assert len(near) == min(count, len(points))
    assert local.loss_ == PadicLinearRegression(p, solver="enumerate").fit(X[near], y[near]).loss_
    assert model.predict([[x]]) == [local.coef_[0] * x + local.intercept_]


def test_a_piecewise_formula_is_recovered_and_saved(tmp_path):
    def formula(a, b):
        return [a + b, Fraction(a, 7) - b, 2**70 * b][a % 3]

    X, new = [[a, b] for a in range(18) for b in range(18)], [[100, 7], [3**50 + 2, -4], [-9, 55]]
    model = NeighboursRegression(3, n_neighbors=12).fit(X, [formula(*x) for x in X])
    save(model, tmp_path / "model.json")
    assert load(tmp_path / "model.json").predict(new).tolist() == [formula(*x) for x in new]
    assert model.score(new, [formula(*x) for x in new]) == 0


def test_rows_without_weight_are_no_neighbours():
    model = NeighboursRegression(n_neighbors=2).fit([[0], [8], [4], [2]], [5, 8, 4, 2], [0, 1, 1, 1])
    assert model.neighbours([[16]]).tolist() == [[1, 2]] and model.predict([[16]]) == [16]


@pytest.mark.parametrize("options", [{"p": 4}, {"n_neighbors": 0}, {"loss": "mean"}, {"base": 1}])
def test_bad_options_are_refused_by_fit(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        NeighboursRegression(**options).fit([[1]], [1])
