import pickle
from fractions import Fraction
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn_checks import Rounding

from padicfit import VanDerPutRegression, load, save
from padicfit.arithmetic.valuation import cost, scalar_valuation
from padicfit.van_der_put import balls, pruning

PRIMES = st.sampled_from([2, 3, 5, 409, 2**61 - 1, 2**89 - 1])
BASES = st.sampled_from([2, Fraction(3, 2), 10**20])
WEIGHTS = st.sampled_from([1, 1, 1, 0, 2, Fraction(1, 3), 2**62, 10**400])


def numbers(p):
    small = st.integers(-3, 4)
    close = st.builds(lambda a, b, k: a + b * Fraction(p) ** k, small, small, st.sampled_from([-2, 1, 2, 70]))
    return st.one_of(small, small, close, close.map(lambda x: x / 7), st.sampled_from([-(2**63), 2**63 - 1]))


def draw_rows(data, p, width, most):
    row = st.tuples(st.lists(numbers(p), min_size=width, max_size=width), numbers(p), WEIGHTS)
    rows = data.draw(st.lists(row, min_size=1, max_size=most).filter(lambda rows: any(r[2] for r in rows)))
    return [list(part) for part in zip(*rows, strict=True)]


def loss(values, y, weights, p, base):
    return sum(w * cost(scalar_valuation(v - t, p), base) for v, t, w in zip(values, y, weights, strict=True))


def matches(rule, x, p):
    return all(scalar_valuation(x[j] - centre, p) >= level for j, centre, level in rule.conditions)


def by_rules(rules, X, p):
    return [[rule.value for rule in rules if matches(rule, x, p)][-1] for x in X]


@given(st.data(), PRIMES, BASES, st.integers(1, 3))
def test_every_ball_has_a_medoid_and_no_function_does_better(data, p, base, width):
    X, y, w = draw_rows(data, p, width, 10)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(balls, "_BATCH", data.draw(st.sampled_from([1, 8, 1000])))
        model = VanDerPutRegression(p, base=base).fit(X, y, w)

    def least(rows):
        targets, weights = [y[i] for i in rows], [w[i] for i in rows]
        return {t: loss([t] * len(rows), targets, weights, p, base) for t in targets}

    for rule in model.rules(redundant=True):
        rows = [i for i, x in enumerate(X) if w[i] and matches(rule, x, p)]
        assert least(rows)[rule.value] == min(least(rows).values())
        assert rule.support == len(rows)
        assert rule.agreement * sum(w[i] for i in rows) == sum(w[i] for i in rows if y[i] == rule.value)
    groups = {tuple(x): [i for i, other in enumerate(X) if other == x] for x in X}
    assert model.loss_ == sum(min(least(rows).values()) for rows in groups.values())
    assert model.loss_ == loss(model.predict(X), y, w, p, base)
    assert model.optimal_
    unseen = X + draw_rows(data, p, width, 6)[0]
    assert model.predict(unseen).tolist() == by_rules(model.rules(), unseen, p)
    assert [rule.value for rule in model.explain(unseen)] == model.predict(unseen).tolist()


@settings(max_examples=80)
@given(st.data(), PRIMES, BASES, st.integers(1, 2), st.sampled_from(["1/1000", "1/3", 1, 2, 10**30]))
def test_pruning_agrees_with_enumeration(data, p, base, width, alpha):
    X, y, w = draw_rows(data, p, width, 5)
    everything, *others = VanDerPutRegression(p, base=base).fit(X, y, w).rules(redundant=True)

    def objective(rules):
        return loss(by_rules(rules, X, p), y, w, p, base) + Fraction(alpha) * (len(rules) - 1)

    best = min(
        objective([everything, *some]) for k in range(len(others) + 1) for some in combinations(others, k)
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pruning, "_CELLS", data.draw(st.sampled_from([1, 1000])))
        model = VanDerPutRegression(p, base=base, alpha=alpha).fit(X, y, w)
    assert model.lower_bound_ <= model.loss_ == best == objective(model.rules())
    assert model.optimal_ or width > 1
    unseen = X + draw_rows(data, p, width, 4)[0]
    assert model.predict(unseen).tolist() == by_rules(model.rules(), unseen, p)


@settings(max_examples=30)
@given(st.data(), PRIMES, st.sampled_from([0, "1/4"]))
def test_saving_and_the_order_of_rows_change_nothing(tmp_path_factory, data, p, alpha):
    X, y, w = draw_rows(data, p, 2, 8)
    model = VanDerPutRegression(p, alpha=alpha).fit(X, y, w)
    save(model, path := tmp_path_factory.getbasetemp() / "balls.json")
    reversed_fit = VanDerPutRegression(p, alpha=alpha).fit(X[::-1], y[::-1], w[::-1])
    for twin in (load(path), pickle.loads(pickle.dumps(model)), reversed_fit):
        assert (twin.rules(), twin.loss_, twin.optimal_) == (model.rules(), model.loss_, model.optimal_)
        assert twin.predict(X).tolist() == model.predict(X).tolist()


def test_the_informative_input_is_refined_and_a_row_number_is_not():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"row": range(400), "noise": random.integers(0, 5, 400), "kind": random.integers(0, 5, 400)}
    )
    y = np.where(random.random(400) < 0.3, random.integers(0, 5, 400), frame["kind"] * 3 % 5)
    model = VanDerPutRegression(409, alpha=4).fit(frame, y)
    assert {condition.column for rule in model.rules() for condition in rule.conditions} == {2}
    assert model.predict(frame).tolist() == (frame["kind"] * 3 % 5).tolist()
    assert str(model.rules()[1]).startswith("kind = ")


def test_a_function_of_two_inputs_is_learnt_for_unseen_rows():
    X = np.random.default_rng(1).integers(-(10**9), 10**9, (3000, 2))
    y = (X[:, 0] * X[:, 1] + X[:, 0]) % 9
    assert VanDerPutRegression(3).fit(X[:2500], y[:2500]).score(X[2500:], y[2500:]) == 0


def test_cross_validation_prunes_noise():
    random = np.random.default_rng(2)
    x = random.integers(0, 10**6, 600)
    y = np.where(random.random(600) < 0.3, random.integers(0, 100, 600), x % 4)
    search = GridSearchCV(VanDerPutRegression(), {"alpha": [0, 3]}, cv=3).fit(x[:, None], y)
    assert search.best_estimator_.n_rules_ == 4
    assert len(search.best_estimator_.rules(limit=2)) == 2


def test_max_depth_limits_the_digits():
    model = VanDerPutRegression(max_depth=1).fit([[0], [2], [4], [1]], [7, 7, 8, 9])
    assert model.predict([[4], [3]]).tolist() == [7, 9]
    assert model.loss_ == 1
    assert VanDerPutRegression(max_depth=0).fit([[0], [1]], [7, 8]).n_rules_ == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"p": 4}, "try p=5"),
        ({"alpha": -1}, "alpha"),
        ({"base": 1}, "base"),
        ({"max_depth": -1}, "max_depth"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        VanDerPutRegression(**options).fit([[1]], [1])


class RoundingVanDerPut(Rounding, VanDerPutRegression):
    pass


@parametrize_with_checks([RoundingVanDerPut()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)
