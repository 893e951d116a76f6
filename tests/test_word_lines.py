"""The codec, the rules as lines, and the published methods against plain enumeration."""

from fractions import Fraction
from itertools import product
from statistics import median

import pytest
from gmpy2 import mpq
from hypothesis import example, given, settings
from hypothesis import strategies as st

from padicfit import Inflector
from padicfit.arithmetic.valuation import scalar_valuation
from padicfit.inflection import published
from padicfit.inflection.codec import BASE, clean_word, decode_word, encode_word, number_of, word_of
from padicfit.inflection.lines import LinePool, RepeatedMedian
from padicfit.inflection.rules import Rule, rule_between
from padicfit.solver.enumeration import contenders

words = st.text("abcs𐐷", min_size=1, max_size=6)
pairs = st.lists(st.tuples(words, words), min_size=1, max_size=7, unique=True)
small = st.integers(-4, 4)
nasty = st.one_of(
    small,
    st.builds(lambda a, b, k: a + (b << k), small, small, st.sampled_from([9, 16, 44, 46, 63, 64, 65, 300])),
    words.map(lambda word: number_of(word + "ation")),
)
points = st.lists(st.tuples(nasty, nasty), min_size=1, max_size=8)


def enumerated(xs, ys):
    rows = [[mpq(x), mpq(1), mpq(y)] for x, y in zip(xs, ys, strict=True)]
    found = list(
        contenders(rows, [1] * len(rows), lambda r: mpq(2) ** -scalar_valuation(r, 2), mpq(0), lambda _: None)
    )
    return [coef for loss, coef in found if loss == found[-1][0]]


@given(st.text(st.characters(exclude_categories=["Cc", "Cs"]), max_size=12))
def test_codec_round_trips(text):
    assert decode_word(encode_word(text)) == clean_word(text)


def test_composed_and_decomposed_are_one_word():
    assert encode_word("caf\u00e9") == encode_word(" cafe\u0301 ")


@pytest.mark.parametrize("code", [-5, "1/2", BASE * 97, 0xD800, 10, 32, BASE * 101 + 0x301, BASE**300 - 1])
def test_numbers_that_are_no_word_are_refused(code):
    with pytest.raises(ValueError, match="no word"):
        decode_word(code)


@given(words, words, words)
@example("abab", "acac", "sbsb")
def test_a_rule_is_two_exact_lines(lemma, form, other):
    rule = rule_between(lemma, form)
    assert rule.matches(lemma) and rule.apply(lemma) == form
    for word in filter(rule.matches, (lemma, other)):
        (a, b), (c, d) = rule.suffix.line(), rule.prefix.line()
        halfway = Rule(suffix=rule.suffix).apply(word)
        assert a * number_of(word) + b == number_of(halfway)
        assert c * number_of(halfway[::-1]) + d == number_of(rule.apply(word)[::-1])
        assert [edit.line() for edit in rule.narrowed([word])] == [edit.line() for edit in rule]


@settings(max_examples=300)
@given(points.filter(lambda points: len(dict(points)) > 1), st.data())
def test_pool_finds_every_optimum_of_every_fold(points, data):
    pool, everything = LinePool(points), range(len(points))
    subset = data.draw(st.lists(st.sampled_from(everything), min_size=1, unique=True))
    for rows in [subset, everything, *([i for i in everything if i != out] for out in everything)]:
        xs, ys = [points[i][0] for i in rows], [points[i][1] for i in rows]
        if len(set(xs)) > 1:
            assert sorted(pool.optima(rows)) == sorted(enumerated(xs, ys))


@given(points, st.data())
def test_repeated_median_follows_its_definition(points, data):
    rows = data.draw(st.lists(st.sampled_from(range(len(points))), min_size=1, unique=True))
    chosen = [points[i] for i in rows]
    slopes = [[Fraction(v - y, u - x) for u, v in chosen if u != x] for x, y in chosen]
    slope = median(map(median, slopes)) if slopes[0] else Fraction(0)
    expected = slope, median(y - slope * x for x, y in chosen)
    assert RepeatedMedian(points).line(rows) == expected


@given(pairs, words)
def test_a_tied_line_that_gives_a_word_is_taken(pairs, word):
    xs, ys = ([number_of(pair[k]) for pair in pairs] for k in (0, 1))
    if len(set(xs)) > 1:
        valid = {word_of(a * number_of(word) + b) for a, b in enumerated(xs, ys)} - {None}
        model = Inflector("global").fit(*zip(*pairs, strict=True))
        assert model.predict([word])[0] in (valid or {""})
        assert {p.form for p in model.alternatives([word], 99)[0] if p.matched} == valid


@pytest.mark.parametrize("method", published.PUBLISHED_METHODS)
@settings(max_examples=25)
@given(pairs=pairs.filter(lambda pairs: len(pairs) > 1))
def test_leave_one_out_equals_refitting(method, pairs):
    model = Inflector(method, n_neighbors=3).fit(*zip(*pairs, strict=True))
    for held, form in zip(model.examples_, model.leave_one_out(), strict=True):
        rest = [other[:2] for other in model.examples_ if other != held]
        assert Inflector(method, n_neighbors=3).fit(*zip(*rest, strict=True)).predict([held.lemma]) == [form]


@pytest.mark.parametrize("method", published.PUBLISHED_METHODS)
def test_large_inputs_go_to_the_engine_with_the_same_results(method, monkeypatch):
    lemmas = ["".join(letters) for letters in product("bc", "ao", "ty")]
    forms = [word[:-1] + "ies" if word[-1] == "y" else word + "s" for word in lemmas]
    expected = Inflector(method, n_neighbors=5).fit(lemmas, forms).leave_one_out().tolist()
    monkeypatch.setattr(published, "MOST_POINTS", 3)
    assert Inflector(method, n_neighbors=5).fit(lemmas, forms).leave_one_out().tolist() == expected


LEMMAS = ["cat", "dog", "pin", "cup", "hen", "city", "baby", "pony"]
FORMS = ["cats", "dogs", "pins", "cups", "hens", "cities", "babies", "ponies"]


def test_lines_are_shown_as_rules():
    whole = Inflector("global").fit(LEMMAS[:6], FORMS[:6])
    assert [(r.rule, r.suffix_line, r.support) for r in whole.rules()] == [("-∅ → -s", (BASE, 115), 5)]
    local = Inflector("neighbours", n_neighbors=3).fit(LEMMAS, FORMS).explain(["lady"])[0]
    assert (local.form, local.rule, local.support) == ("ladies", "-y → -ies", 3)


def test_a_line_alone_is_no_rule():
    assert Inflector("global").fit(LEMMAS[5:], FORMS[5:]).predict(["cat"]) == ["cades"]


@pytest.mark.parametrize("method", published.LOCAL_METHODS)
def test_fewer_words_than_neighbours(method):
    assert Inflector(method, n_neighbors=20).fit(LEMMAS[:3], FORMS[:3]).predict(["wug"]) == ["wugs"]


def test_a_value_that_is_no_word_is_flagged():
    prediction = Inflector("global").fit(["ab", "cd"], ["x", "y"]).explain(["efg"])[0]
    assert (prediction.form, prediction.matched) == ("", False)
