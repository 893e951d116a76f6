"""The linear paper's worked examples, Theorems 1 and 7, and what the docs say of its open problems."""

import math
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpz
from hypothesis import given
from hypothesis import strategies as st
from theory_cases import loss, models_through_rows, numbers, primes, rank, residuals, size, tables, with_ones

from padicfit import PadicLinearRegression, norm
from padicfit.arithmetic.exact import prime_above
from padicfit.theory.hyperplanes import descend, large_prime

TABLE_1 = [  # What Zorgette's three robots fetched, as WordNet codes at p = 409.
    [273116748704467022682724613459, 326691034247600388922020237468, 45991216075942090948],
    [117240465583858939981595536269, 63666180040725573742299912260, 655934845482986543017862842],
    [117109477110648344954115595868, 63535191567514978714819971859, 1573780139196323304716],
    [55675883174879277066023547799, 162824454261146009544614795817, 396171205890659683677595416],
    [68643742022728184786537647498, 122218027565861551025833271507, 800684989475070496403917474],
    [116847500164227154899155715066, 63273214621093788659860091057, 1285764896971742062431186],
    [120646165887334410696073986695, 227794736973601143174665234713, 5762476220082796694],
    [375942700174784119254477828244, 2840359835158918966262076532658, 394573092415095127486114211],
    [110167088030486808497678754615, 56592802487353442258383130606, 106017242436927074913158021],
    [224912990562968052570106545891, 171338705019834686330810921882, 99579452998956312316],
]


def optima_of(model):
    return sorted((*coef, intercept) for coef, intercept in model.optima())


@pytest.mark.parametrize("solver", ["enumerate", "digits"])
def test_section_3_1_has_four_optima(solver):
    model = PadicLinearRegression(2, solver=solver).fit([[0], [1], [1], [1], [1]], [0, 0, 1, 2, 3])
    assert (model.loss_, model.optimal_) == (Fraction(5, 2), True)
    assert optima_of(model) == [(0, 0), (1, 0), (2, 0), (3, 0)]


@pytest.mark.parametrize(
    ("slope", "intercept", "expected"),
    [
        (1, 0, "0"),
        (1, 1, "5"),
        (2, 0, "10/3"),
        (3, 0, "10/3"),
        (5, 0, "10/3"),
        (1, 3, "5/3"),
        (4, 0, "10/9"),
        (10, 0, "10/27"),
    ],
)
def test_section_3_2_losses(slope, intercept, expected):
    x = np.arange(5)
    assert norm(slope * x + intercept - x, 3).sum() == Fraction(expected)


def test_section_3_2_a_nearly_best_line_descends_to_the_best():
    x, slope = np.arange(5).astype(object), 3**1_000_000 + 1
    assert norm(slope * x - x, 3).sum() == Fraction(10, 3**1_000_001)
    coef, intercept = descend(x[:, None], x, [slope], p=3)
    assert (*coef, intercept) == (1, 0)
    assert optima_of(PadicLinearRegression(3).fit(x[:, None], x)) == [(1, 0)]


@given(st.data(), primes)
def test_section_3_3_the_loss_is_flat_under_strictly_smaller_changes(data, p):
    residual, change = data.draw(numbers(p)), data.draw(numbers(p))
    assert norm(residual + change, p) == norm(residual, p) or norm(change, p) >= norm(residual, p)


@pytest.mark.parametrize("solver", ["enumerate", "digits"])
def test_table_1(solver):
    model = PadicLinearRegression(409, solver=solver).fit(
        [row[1:] for row in TABLE_1], [row[0] for row in TABLE_1]
    )
    assert (model.loss_, model.optimal_) == (Fraction(5, 409**11), True)
    assert optima_of(model) == [(1, 0, 409**11)]


@given(st.data(), primes)
def test_theorem_1_no_model_beats_those_through_rows(data, p):
    X, y = data.draw(tables(numbers(p)))
    design, start = with_ones(X), [data.draw(numbers(p)) for _ in range(len(X[0]) + 1)]

    def fitted_rank(coef):
        return rank([row for row, r in zip(design, residuals(design, y, coef), strict=True) if not r])

    coef, intercept = descend(X, y, start[:-1], start[-1], p=p)
    assert fitted_rank([*coef, intercept]) == rank(design)
    if fitted_rank(start) < rank(design):
        assert loss(design, y, [*coef, intercept], p) < loss(design, y, start, p)
    else:
        assert [*coef, intercept] == start
    model = PadicLinearRegression(p).fit(X, y)
    assert fitted_rank([*model.coef_, model.intercept_]) == rank(design)
    assert model.loss_ <= loss(design, y, [*coef, intercept], p)


def test_theorem_1_fails_over_the_integers():
    assert len(PadicLinearRegression(2, integral=True).fit([[0], [2]], [0, 1]).support_) < 2


@given(st.data(), st.booleans(), st.sampled_from([1, 1, 10**6]))
def test_theorem_7_large_primes_count_wrong_rows(data, fit_intercept, further):
    X, y = data.draw(tables(st.one_of(st.integers(-2, 2), numbers(3)), rows=6))
    p = prime_above(large_prime(X, y, fit_intercept=fit_intercept) * further - 1)
    design = with_ones(X) if fit_intercept else X
    every = [residuals(design, y, coef) for coef in models_through_rows(design, y)]
    assert all(size(r, p) in (0, 1) for errors in every for r in errors)
    fewest = min(sum(map(bool, errors)) for errors in every)
    model = PadicLinearRegression(p, fit_intercept=fit_intercept).fit(X, y)
    assert model.loss_ == len(y) - len(model.support_) == fewest
    assert PadicLinearRegression(loss="count", fit_intercept=fit_intercept).fit(X, y).loss_ == fewest


@given(tables(st.one_of(st.integers(-9, 9), st.fractions(-9, 9, max_denominator=12)), features=2, rows=5))
def test_the_large_prime_exceeds_every_factor_of_every_residual(table):
    X, y = table
    every = [
        Fraction(r) for coef in models_through_rows(with_ones(X), y) for r in residuals(with_ones(X), y, coef)
    ]
    factors = [int(q) for r in every if r for q, _ in fmpz(r.numerator * r.denominator).factor()]
    assert large_prime(X, y) > max(factors, default=1)


def test_the_bound_on_the_number_of_optima_is_reached():
    X, y = [[x] for x in range(6)], [x * x for x in range(6)]
    assert len(optima_of(PadicLinearRegression(large_prime(X, y)).fit(X, y))) == math.comb(6, 2)


@pytest.mark.parametrize(("p", "count"), [(2, 16), (3, 27)])
def test_p_does_not_bound_the_number_of_optima(p, count):
    model = PadicLinearRegression(p).fit([[0]] + [[1]] * count, [0, *range(count)])
    assert optima_of(model) == [(k, 0) for k in range(count)]


def test_refusals():
    with pytest.raises(ValueError, match=r"coef must have shape \(1,\)"):
        descend([[1]], [1], [1, 2], p=2)
    with pytest.raises(ValueError, match="intercept must be 0"):
        descend([[1]], [1], [1], 1, p=2, fit_intercept=False)
    with pytest.raises(ValueError, match="loss='count'"):
        large_prime([[2**5000], [1]], [1, 2])
