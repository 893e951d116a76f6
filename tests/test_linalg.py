"""Exact solves and residuals against plain arithmetic."""

import random
from fractions import Fraction
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import level, through

from padicfit.arithmetic.arrays import narrowed
from padicfit.arithmetic.valuation import INFINITE
from padicfit.linalg import rational
from padicfit.linalg.rational import LARGE_PRIME, dependencies, solve_exact
from padicfit.linalg.residuals import residual_valuations
from padicfit.solver.runtime.watch import StoppedError, Watch

seeds = st.integers(0, 2**32)


def integers(rng, rows, columns, bits):
    cells = [rng.getrandbits(bits) - 2 ** (bits - 1) for _ in range(rows * columns)]
    return np.array(cells, object).reshape(rows, columns)


@pytest.mark.parametrize("brief", [0, rational.BRIEF_WORK])
@settings(max_examples=30)
@given(seeds, st.integers(1, 9), st.sampled_from([2, 40, 300]), st.sampled_from([1, LARGE_PRIME]))
def test_a_square_system_is_solved_exactly(brief, seed, size, bits, scale):
    table = integers(random.Random(seed), size, size + 2, bits)
    table[0, :size] *= scale
    if (expected := through(table[:, :-1].tolist())) is not None:
        with patch.object(rational, "BRIEF_WORK", brief):
            numerators, denominator = solve_exact(narrowed(table[:, :size]), table[:, size:])
        assert tuple(Fraction(x, denominator) for x in numerators[:, 0]) == expected
        assert (table[:, :size] @ numerators == table[:, size:] * denominator).all()


@settings(max_examples=30)
@given(seeds, st.integers(1, 9), st.integers(1, 3), st.sampled_from([1, LARGE_PRIME]))
def test_dependent_columns_are_found(seed, rank, extra, scale):
    rng = random.Random(seed)
    basis = integers(rng, 14, rank, 30) * scale
    design = np.hstack([basis @ integers(rng, rank, extra, 5), basis])
    kept, vectors = dependencies(design)
    assert (len(kept), len(vectors)) == (rank, extra)
    assert vectors.any(axis=1).all()
    assert not (design @ vectors.T).any()


def test_only_a_long_solve_is_stopped(monkeypatch):
    table = integers(random.Random(0), 12, 13, 500)
    assert solve_exact(table[:, :-1], table[:, -1:], Watch(0).check)[1] > 2**5000
    monkeypatch.setattr(rational, "BRIEF_WORK", 1e5)
    with pytest.raises(StoppedError):
        solve_exact(table[:, :-1], table[:, -1:], Watch(0).check)


@settings(max_examples=25)
@given(seeds, st.sampled_from([2, 3, 40009, 2**89 - 1]), st.sampled_from([8, 70, 1500]), st.booleans())
def test_valuations_are_right_at_every_depth(seed, p, bits, in_words):
    rng = random.Random(seed)
    design, model = integers(rng, 260, 2, 30), [*integers(rng, 1, 2, bits)[0], 1]
    errors = [
        rng.choice([0, 1, p, p ** (40 // p.bit_length()), p ** (1100 // p.bit_length())]) for _ in design
    ]
    target = design @ model[:-1] + errors
    if in_words:
        design, target = narrowed(design), narrowed(target % 2**62)
    expected = [level(x, p) if x else INFINITE for x in design @ np.array(model[:-1], object) - target]
    assert residual_valuations(design, target, model, p).tolist() == expected
