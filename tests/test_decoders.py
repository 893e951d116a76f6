"""Each list decoder, under any plan, against a count of every candidate."""

from itertools import product
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from kernel_forms import kernels

from padicfit.arithmetic.modular import field_of
from padicfit.compiled import lean_kernel
from padicfit.linalg.null_space import null_space
from padicfit.solver.digits.decoders import groups, table
from padicfit.solver.digits.decoders.code import Code, row_classes
from padicfit.solver.digits.kernels import tables
from padicfit.solver.digits.kernels.siblings import largest_leads
from padicfit.solver.digits.kernels.tables import INDEX_BITS, base_p_digits, list_keys
from padicfit.solver.runtime.watch import Watch
from padicfit.solver.runtime.workers import Workers

compiled_leads = lean_kernel()(largest_leads.__wrapped__)
seeds = st.integers(0, 2**32)
SHAPES = [(2, 11), (2, 4), (3, 7), (3, 3), (5, 5), (7, 4), (17, 3), (31, 2), (61, 2)]


@pytest.fixture(autouse=True, scope="module", params=["plain", "compiled"])
def form(request):
    with kernels(request.param):
        yield


def random_rows(rng, p, k, count):
    """Rows with repeats, rare or constant columns, a planted point, and weights of any width."""
    digits = rng.integers(0, p, (k, count)) * (rng.random((k, count)) < rng.choice([0.2, 1, 1], (k, 1)))
    digits[-1:] = 1 if rng.random() < 0.5 else digits[-1:]
    digits = np.take(digits, rng.integers(0, count, count), axis=1) if rng.random() < 0.3 else digits
    planted = -rng.integers(0, p, k) @ digits % p
    residual = np.where(rng.random(count) < rng.choice([0, 0.5, 0.9]), planted, rng.integers(0, p, count))
    weights = rng.integers(1, rng.choice([2, 2, 5, 10**4, 10**8]), count)
    points = np.array(list(product(range(p), repeat=k)), int).reshape(p**k, k)
    agreeing = (points @ digits + residual) % p == 0
    return digits, residual, weights, agreeing, ~agreeing @ weights


@settings(max_examples=150)
@given(seeds, st.sampled_from(SHAPES))
def test_a_table_counts_every_candidate(seed, shape):
    rng = np.random.default_rng(seed)
    p, k, count = shape[0], int(rng.integers(shape[1] + 1)), int(rng.choice([1, 6, 40, 200]))
    digits, residual, weights, _, wrong = random_rows(rng, p, k, count)
    total, allowed = int(weights.sum()), int(np.quantile(wrong, rng.choice([0, 0.1, 1])))
    space = tables.new_table(
        p, k, count * int(rng.choice([1, 50])), total, bool(k and (digits[-1] == 1).all())
    )
    arguments = (
        tables.with_residual(tables.row_tags(digits, np.arange(count), p), residual, p),
        weights,
        total,
        allowed,
    )
    within = np.flatnonzero(wrong <= allowed)
    expected = sorted((wrong[within] << INDEX_BITS | within).tolist())
    keys = np.empty(p**k, np.int64)
    assert sorted(keys[: list_keys(space, *arguments, keys)[0]].tolist()) == expected
    found, _ = list_keys(space, *arguments, keys[:2])
    assert (min(found, 3), keys[: min(found, 2)].min()) == (min(len(expected), 3), expected[0])


@settings(max_examples=250)
@given(seeds, st.sampled_from([*SHAPES, (67, 2), (101, 2), (263, 2)]))
def test_any_plan_lists_every_candidate_within_the_budget(seed, shape):
    rng = np.random.default_rng(seed)
    p, k = shape[0], int(rng.integers(1, min(shape[1], 4) + 1))
    digits, residual, weights, agreeing, wrong = random_rows(rng, p, k, int(rng.integers(k, 36)))
    assume(null_space(digits, np.arange(len(weights)), field_of(p)).rank == k)
    code = Code(np.vstack([digits, residual]), row_classes(digits), weights, field_of(p))
    allowed, classes = int(np.quantile(wrong, rng.choice([0, 0.002, 0.05]))), len(code.margins)
    count = int(rng.integers(1, classes + 1))
    used = classes if count == 1 else int(rng.integers(count, classes + 1))
    plans = [groups.GroupPlan(rng.choice([1, 1e8]), used, count, int(rng.integers(1, count + 1)))]
    if p < 67 or k > 1:
        plans.append(table.TablePlan(1e6, 2 if p > 61 else k - (k > 2) * int(rng.integers(2))))
    for plan in plans:
        with patch.object(groups, "JOB_COST", rng.choice([300, 2e7])):
            found = [c for batch in plan.batches(code, allowed, Workers(1, Watch(None))) for c in batch]
        listed = np.array([code.agreeing_rows(candidate) for candidate in found])
        assert [candidate.wrong for candidate in found] == (~listed @ weights).tolist()
        assert max(candidate.wrong for candidate in found) <= allowed
        # A flat stands for those of its points that fit no further row.
        assert {rows.tobytes() for rows in agreeing[wrong <= allowed]} <= {rows.tobytes() for rows in listed}


@pytest.mark.parametrize("weight", [1, 7, 10**4])
def test_planes_widen_counters_that_overflow(weight):
    p, rng = 67, np.random.default_rng(weight)
    digits = rng.integers(0, p, (3, 600))
    residual = np.where(np.arange(600) < 300, -(np.array([5, 60, 33]) @ digits) % p, rng.integers(0, p, 600))
    code = Code(np.vstack([digits, residual]), row_classes(digits), np.full(600, weight), field_of(p))
    listed = [
        {
            (c.wrong, *c.vectors[0])
            for batch in plan.batches(code, 581 * weight, Workers(1, Watch(None)))
            for c in batch
        }
        for plan in (table.TablePlan(1e7, 2), groups.GroupPlan(1e7, len(code.margins)))
    ]
    assert listed[0] == listed[1]
    assert min(listed[0])[1:] == (5, 60, 33, 1)


@settings(max_examples=60)
@given(seeds, st.integers(1, 11), st.booleans())
def test_siblings_get_the_lead_of_their_best_child(seed, k, has_intercept):
    rng = np.random.default_rng(seed)
    window, residual, weights = (
        rng.integers(0, 99, (k, 70)),
        rng.integers(0, 99, 70),
        rng.integers(1, 460, 70),
    )
    window[-1] = 1 if has_intercept else window[-1]
    keys, points = rng.integers(0, 2**k, rng.integers(1, 33)), base_p_digits(np.arange(2**k), 2, k)
    values = points[keys] @ window + residual
    signs = np.where(values % 2, 0, 1 - values % 4) * weights
    expected = np.abs(signs @ (1 - points @ window % 2 * 2).T).max(axis=1)
    space, leads = (
        tuple(np.zeros(32 * size, np.int16) for size in (k, 70, 2 ** (k + 1))),
        np.empty(32, np.int16),
    )
    shape = tables.new_table(2, k, 70, 70, has_intercept)
    leads_of = largest_leads if seed % 2 else compiled_leads.compiled
    leads_of(
        window, weights, (tables.row_tags(window, np.arange(70), 2), residual, keys), shape, space, leads
    )
    assert leads[: len(keys)].tolist() == expected.tolist()
    assert not space[2].any()
