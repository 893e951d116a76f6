"""Easy fits compile nothing, and no result depends on whether kernels are compiled."""

import os
import random
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kernel_forms import kernels
from oracle import nasty_problem

from padicfit.solver.digits import subtrees
from padicfit.solver.dispatch import solve
from padicfit.solver.problem import Problem, Settings
from padicfit.solver.runtime.watch import Watch


def assert_forms_agree(problem, work):
    outcomes = []
    for form in ("plain", "compiled"):
        with kernels(form):
            found = solve(problem, Settings("digits"), watch := Watch(None).part(work))
        outcomes.append((found.coef, found.certificate, watch.work))
    assert outcomes[0] == outcomes[1]


@settings(max_examples=80)
@given(st.integers(0, 2**32), st.sampled_from([2, 2, 3, 5, 31, 67, 409, 65537, 2**61 - 1]), st.booleans())
def test_both_forms_give_the_same_fit_for_the_same_work(seed, p, has_tables):
    rng = random.Random(seed)
    problem = nasty_problem(
        rng, p, rng.randint(4, 40), rng.randint(1, 4), rng.choice(["sum", "sum", "count"])
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(subtrees, "LARGEST_PRIME", 31 if has_tables else 0)
        assert_forms_agree(problem, 3e7)


@pytest.mark.parametrize(
    ("p", "rows", "width", "wrong"),
    [
        (2, 300, 7, 1),
        (3, 2000, 4, 1),
        (101, 900, 3, 1),
        (2, 400, 24, 0.1),
        (7, 400, 19, 0.1),
        (409, 900, 7, 0.4),
    ],
)
def test_both_forms_agree_on_larger_fits(p, rows, width, wrong):
    rng = np.random.default_rng(p)
    design = rng.integers(0, 10**6, (rows, width))
    target = np.where(rng.random(rows) < wrong, rng.integers(0, 10**6, rows), design.sum(axis=1))
    assert_forms_agree(Problem(design, target, p, p), 1e8 if width < 10 else 1e7)


FITS = """
import numpy as np
from padicfit import PadicLinearRegression, compiled
compiled.PLAIN_SECONDS = float("inf")  # However slow this machine is.
rng = np.random.default_rng(0)
X = rng.integers(0, 10**6, (10_000, 3))
y = np.where(rng.random(10_000) < 0.3, rng.integers(0, 10**6, 10_000), X @ [3, -7, 2] + 11)
for options in ({"p": 2}, {"p": 3}, {"p": 409}, {"loss": "count"}):
    fit = PadicLinearRegression(**options, time_limit=None).fit(X, y)
    print(*fit.coef_, fit.optimal_)
"""


@pytest.mark.parametrize("jit_is_disabled", ["0", "1"])
def test_easy_fits_compile_nothing(tmp_path, jit_is_disabled):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_DISABLE_JIT": jit_is_disabled}
    done = subprocess.run([sys.executable, "-c", FITS], capture_output=True, text=True, env=environment)
    assert (done.stdout, done.stderr) == ("3 -7 2 True\n" * 4, "")
    assert not list(tmp_path.rglob("*.nbc"))
