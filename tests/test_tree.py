"""The proof holds under any schedule: here steps are taken at random, and dropped halfway."""

import math
import random
from contextlib import suppress
from itertools import islice

from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import nasty_problem, optima

from padicfit.solver.digits.decoders.groups import best_plan
from padicfit.solver.digits.fit import _rooted
from padicfit.solver.digits.schedule import Schedule
from padicfit.solver.digits.subtrees import table_cost
from padicfit.solver.problem import Settings
from padicfit.solver.runtime.watch import StoppedError, Watch
from padicfit.solver.runtime.workers import Workers


def take_a_step(tree, frame, rng):
    if tree.close_if_leaf(frame, solves=rng.random() < 0.5):
        return
    decoding, step = tree.pose(frame), rng.choice(["votes", "listing", "subtree"])
    code = decoding.code
    if not tree.is_open(frame):
        return
    if step == "listing" or frame.is_outer:
        decoding = decoding._replace(allowed=rng.randint(code.floor, decoding.allowed))
        list(islice(tree.listing(frame, decoding, best_plan(code, decoding.allowed)), rng.randint(1, 6)))
    elif step == "votes":
        tree.follow_votes(frame, decoding, code.votes())
    elif table_cost(tree.system, 1) < math.inf:
        list(islice(tree.subtree(frame), rng.randint(1, 2)))


@settings(max_examples=100)
@given(st.integers(0, 2**32), st.sampled_from([2, 3, 5, 409, 2**61 - 1]), st.booleans())
def test_no_order_of_steps_loses_the_optimum(seed, p, integral):
    rng = random.Random(seed)
    problem = nasty_problem(rng, p, rng.randint(3, 9), rng.randint(1, 3), integral=integral)
    watch = Watch(None).part(2e8)  # Rows that share dozens of digits can take far longer.
    least, (tree, _) = optima(problem)[0], _rooted(problem, Settings(), Workers(1, watch))
    with suppress(StoppedError):
        for _ in range(15):
            if frames := tree.open_frames():
                take_a_step(tree, rng.choice(frames), rng)
            assert tree.lower_bound() <= least
        list(Schedule(tree).run())
        assert not tree.open_frames()
        assert tree.lower_bound() == least
    assert tree.lower_bound() <= least
    assert tree.best.leaf is None or least <= tree.system.to_problem_loss(tree.best.loss)
