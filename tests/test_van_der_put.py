import json
import os
import pickle
import random
from fractions import Fraction
from functools import cache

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
from padicfit.trees.trie import reduced
from padicfit.van_der_put import balls, tree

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


def best_rule_list(X, y, w, p, base, alpha, max_depth=None):
    """Try every list of boxes of balls. The last rule that matches applies, and may have any value."""
    rows = range(len(X))
    boxes = {frozenset(rows)}
    for x in zip(*X, strict=True):
        levels = {scalar_valuation(a - b, p) for a in x for b in x}
        levels = {level if max_depth is None else min(level, max_depth) for level in levels}
        balls = {frozenset(i for i in rows if scalar_valuation(x[i] - c, p) >= k) for c in x for k in levels}
        boxes |= {box & ball for box in boxes for ball in balls}
    values = {*y, *(t + Fraction(p) ** k for t in y[:2] for k in (-3, 0, 1))}

    @cache
    def served(some):
        return min(loss([v] * len(some), [y[i] for i in some], [w[i] for i in some], p, base) for v in values)

    @cache
    def least(left):
        last_rules = {box & left for box in boxes} - {frozenset(), left}
        return min([served(left), *(alpha + served(some) + least(left - some) for some in last_rules)])

    return least(frozenset(rows))


def check_against_every_rule_list(X, y, w, p, base, alpha, max_depth=None):
    model = VanDerPutRegression(p, base=base, alpha=alpha, max_depth=max_depth).fit(X, y, w)
    best, rules = best_rule_list(X, y, w, p, base, alpha, max_depth), model.rules()
    assert model.lower_bound_ <= best <= model.loss_
    assert model.optimal_ or len(X[0]) > 1
    assert model.loss_ == loss(model.predict(X), y, w, p, base) + alpha * (len(rules) - 1)
    for rule in rules:
        rows = [i for i, x in enumerate(X) if matches(rule, x, p)]
        assert rule.agreement * sum(w[i] for i in rows) == sum(w[i] for i in rows if y[i] == rule.value)
    return model


@pytest.mark.filterwarnings("ignore:the fit is not proven")
@settings(max_examples=60)
@given(st.data(), PRIMES, BASES, st.integers(1, 2), st.sampled_from(["1/1000", "1/3", 1, 2, 10**30]))
def test_awkward_numbers_agree_with_every_rule_list(data, p, base, width, alpha):
    X, y, w = draw_rows(data, p, width, 6)
    model = check_against_every_rule_list(X, y, w, p, base, Fraction(alpha))
    unseen = X + draw_rows(data, p, width, 4)[0]
    assert model.predict(unseen).tolist() == by_rules(model.rules(), unseen, p)


@pytest.mark.filterwarnings("ignore:the fit is not proven")
def test_small_problems_agree_with_every_rule_list():
    """Set RULE_LISTS=5000 for a thorough run."""
    for seed in range(int(os.environ.get("RULE_LISTS", 200))):
        draw = random.Random(seed)
        p, rows, width = draw.choice([2, 2, 3, 5]), draw.randint(2, 9), draw.choice([1, 1, 1, 2])
        inputs, targets = (draw.choice([3, 8, 30]) for _ in range(2))
        X = [
            [Fraction(draw.randrange(inputs), draw.choice([1, 1, 1, p])) for _ in range(width)]
            for _ in range(rows)
        ]
        y = [Fraction(draw.randrange(targets), draw.choice([1] * 9 + [p])) for _ in range(rows)]
        w = [1, *(draw.choice([1, 1, 1, 0, 2, 5, Fraction(1, 2)]) for _ in range(rows - 1))]
        base, alpha = (
            draw.choice([p, 2, Fraction(3, 2)]),
            Fraction(draw.randint(1, 12), draw.choice([4, 7, 16])),
        )
        check_against_every_rule_list(X, y, w, p, base, alpha, draw.choice([None, None, 0, 1, 2]))


def test_the_default_need_not_be_the_medoid():
    model = VanDerPutRegression(3, alpha=1).fit([[0], [0], [0], [1], [2]], [0, 0, 0, 1, 1])
    assert [rule.text for rule in model.rules()] == ["any input -> 1", "x0 = 0 mod 3^1 -> 0"]
    assert (model.loss_, model.optimal_) == (1, True)


def test_of_equally_good_lists_the_one_that_reaches_further_is_chosen():
    X, y = [[0], [3], [6], [1], [4]], [0, 0, 0, 1, 4]
    model = VanDerPutRegression(3, alpha="1/100").fit(X, y)
    assert model.predict([[7]])[0] % 3 == 1


def test_a_version_1_file_keeps_its_predictions_and_drops_its_false_proof(tmp_path):
    balls = {"parent": [-1], "column": [0], "level": [0], "centre": ["0"], "kept": [True], "value": ["0"]}
    counts = {"support": [5], "weight": ["5"], "agreeing": ["3"], "loss": "2", "lower_bound": "2"}
    document = {"format": "padicfit", "version": 1, "kind": "van_der_put", "parameters": {"p": 3, "alpha": 1}}
    document |= {"feature_count": 1, "feature_names": None, "target_names": None, "parts": {}}
    (path := tmp_path / "old.json").write_text(
        json.dumps(document | {"state": balls | counts | {"shifts": [0]}})
    )
    for _ in range(2):
        model = load(path)
        assert (model.predict([[1]]).tolist(), model.loss_, model.lower_bound_) == ([0], 2, 1)
        save(model, path)


@given(st.data(), PRIMES, st.integers(1, 3))
def test_sliding_down_heavy_paths_finds_the_same_balls(data, p, width):
    X, y, w = draw_rows(data, p, width, 14)
    model, unseen = VanDerPutRegression(p).fit(X, y, w), X + draw_rows(data, p, width, 8)[0]
    stepped = model.explain(unseen)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tree, "_SHALLOW", 0)
        assert model.explain(unseen) == stepped


@pytest.mark.parametrize("width", [1, 2])
def test_a_chain_is_descended_in_few_steps(monkeypatch, width):
    X = [[2 ** ((k + j) // width) for j in range(width)] for k in range(300)]
    model, steps = VanDerPutRegression().fit(X, range(300)), []
    monkeypatch.setattr(tree, "reduced", lambda *arguments: steps.append(1) or reduced(*arguments))
    assert model.predict(X).tolist() == list(range(300))
    assert len(steps) < 100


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
    draw = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"row": range(400), "noise": draw.integers(0, 5, 400), "kind": draw.integers(0, 5, 400)}
    )
    y = np.where(draw.random(400) < 0.3, draw.integers(0, 5, 400), frame["kind"] * 3 % 5)
    model = VanDerPutRegression(409, alpha=4).fit(frame, y)
    assert {condition.column for rule in model.rules() for condition in rule.conditions} == {2}
    assert model.predict(frame).tolist() == (frame["kind"] * 3 % 5).tolist()
    assert str(model.rules()[1]).startswith("kind = ")


def test_a_function_of_two_inputs_is_learnt_for_unseen_rows():
    X = np.random.default_rng(1).integers(-(10**9), 10**9, (3000, 2))
    y = (X[:, 0] * X[:, 1] + X[:, 0]) % 9
    assert VanDerPutRegression(3).fit(X[:2500], y[:2500]).score(X[2500:], y[2500:]) == 0


def test_cross_validation_prunes_noise():
    draw = np.random.default_rng(2)
    x = draw.integers(0, 10**6, 600)
    y = np.where(draw.random(600) < 0.3, draw.integers(0, 100, 600), x % 4)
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
