from fractions import Fraction

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from padicfit import digits
from padicfit.arithmetic.arrays import exact_array
from padicfit.arithmetic.valuation import INFINITE, scalar_valuation
from padicfit.trees.medoid import medoids, whole_weights
from padicfit.trees.trie import APART, build_trie, reduced, sorted_points

PRIMES = st.sampled_from([2, 3, 5, 67, 409, 1000003, 2**61 - 1, 2**89 - 1])
BASES = st.sampled_from([2, 3, Fraction(3, 2), Fraction(101, 100), 10**20])
WEIGHTS = st.sampled_from([0, 1, 1, 2, Fraction(1, 3), 2**62, 10**30])


def numbers(p, integral=False):
    small = st.integers(-4, 4)
    powers = st.sampled_from([0, 1, 2, 5, 70, 200] + [-1, -3] * (not integral))
    close = st.builds(lambda a, b, k: a + b * Fraction(p) ** k, small, small, powers)
    words = st.sampled_from([-(2**63), 2**63 - 1, 2**62, 0, -1])
    return st.one_of(small, words, close, close.map(lambda x: x / 7))


def loss_at(t, values, p, base, weights, precision):
    levels = [scalar_valuation(t - c, p) for c in values]
    return sum(w * Fraction(base) ** -v for w, v, e in zip(weights, levels, precision, strict=True) if v < e)


def medoid(values, p, base, weights=None):
    points = sorted_points(values, p)
    whole, denominator = whole_weights(weights, len(values))
    merged = np.zeros(len(points.values), whole.dtype)
    np.add.at(merged, points.position, whole)
    best = medoids(points.trie, merged, base)
    return points.values.item(best.point[-1]), int(best.cost[-1]) * best.unit / denominator


@given(st.data(), PRIMES, BASES)
def test_the_trie_agrees_with_enumeration(data, p, base):
    values, weights = zip(
        *data.draw(st.lists(st.tuples(numbers(p), WEIGHTS), min_size=1, max_size=12)), strict=True
    )
    losses = {t: loss_at(t, values, p, base, weights, [INFINITE] * len(values)) for t in values}
    arguments = exact_array(values), p, base, exact_array(weights)
    t, loss = medoid(*arguments)
    assert loss == losses[t] == min(losses.values())


@given(st.data(), st.sampled_from([2, 3]), BASES)
def test_rows_of_differing_precision(data, p, base):
    rows = st.lists(st.tuples(numbers(p, True), WEIGHTS, st.integers(0, 3)), min_size=1, max_size=9)
    values, weights, precision = zip(*data.draw(rows), strict=True)
    losses = [loss_at(t, values, p, base, weights, precision) for t in range(p**3)]
    points = sorted_points(reduced(exact_array(values), p, np.array(precision)), p)
    (point, digits), leaf = np.unique([points.position, precision], axis=1, return_inverse=True)
    gaps = np.minimum(points.shared.between(point[:-1], point[1:]), np.minimum(digits[:-1], digits[1:]))
    whole, denominator = whole_weights(exact_array(weights), len(values))
    merged = np.zeros(len(point), whole.dtype)
    np.add.at(merged, leaf.ravel(), whole)
    best = medoids(build_trie(gaps, digits), merged, base)
    t, loss = points.values.item(point[best.point[-1]]), int(best.cost[-1]) * best.unit / denominator
    assert loss == losses[t] == min(losses)


@given(st.data(), PRIMES)
def test_points_are_sorted_by_digits(data, p):
    values = data.draw(st.lists(numbers(p, True), min_size=1, max_size=10))
    points = sorted_points(exact_array(values), p)
    found = points.values.tolist()
    assert points.values[points.position].tolist() == values
    expansions = [[0] * v + d for v, d in (digits(x, p, 210) for x in found)]
    assert expansions == sorted(expansions)
    assert points.gaps.tolist() == [
        scalar_valuation(found[i] - found[i + 1], p) for i in range(len(found) - 1)
    ]


def test_one_pass_solves_separate_problems_and_ranks_break_ties():
    trie = build_trie(np.array([1, APART, APART, 0, 2]))
    best = medoids(trie, np.ones(6, np.int64), 2, rank=np.array([1, 0, 0, 0, 0, 0]))
    assert best.point[trie.roots].tolist() == [1, 2, 4]
    assert [cost * best.unit for cost in best.cost[trie.roots].tolist()] == [
        Fraction(1, 2),
        0,
        Fraction(5, 4),
    ]


def test_many_points():
    values = np.random.default_rng(0).integers(-(2**62), 2**62, 400)
    for p in (2, 3, 409):
        ones, exactly = [1] * 400, [INFINITE] * 400
        t, loss = medoid(values, p, p)
        assert loss == loss_at(t, values.tolist(), p, p, ones, exactly)
        assert all(loss <= loss_at(c, values.tolist(), p, p, ones, exactly) for c in values[:15].tolist())
