"""Fits among forks, threads, interrupts and folders that cannot be written."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from padicfit import PadicLinearRegression, norm
from padicfit.solver.runtime.watch import Watch

TABLE = np.random.default_rng(0).integers(0, 2**30, (3000, 5))


def fitted(_=None):
    model = PadicLinearRegression(n_jobs=2).fit(TABLE[:, 1:], TABLE[:, 0])
    return model.coef_.tolist(), model.loss_, model.optimal_


def send_fit(pipe):
    pipe.send(fitted())


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_fit_fork_and_fit_again():
    expected = fitted()
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    child = context.Process(target=send_fit, args=(theirs,), daemon=True)
    child.start()
    assert ours.poll(120)
    assert ours.recv() == expected == fitted()


def test_two_fits_from_two_threads():
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(fitted, range(2))) == [fitted()] * 2


@pytest.mark.parametrize(
    "options", [{}, {"n_jobs": 2}, {"solver": "enumerate"}, {"p": 409}, {"loss": "count"}]
)
@pytest.mark.parametrize("checks", [0, 8])
def test_ctrl_c_keeps_the_best_fit_so_far(options, checks, monkeypatch):
    countdown = iter(range(checks, -(10**9), -1))
    has_expired = Watch.expired

    def expired(self):
        if next(countdown) == 0:
            raise KeyboardInterrupt
        return has_expired(self)

    monkeypatch.setattr(Watch, "expired", expired)
    table = np.random.default_rng(1).integers(0, 2**30, (2000, 13))
    model = PadicLinearRegression(**options)
    with pytest.raises(KeyboardInterrupt):
        model.fit(table[:, 1:], table[:, 0])
    errors = table[:, 0] - model.predict(table[:, 1:])
    assert not model.optimal_
    assert model.loss_ == (np.count_nonzero(errors) if "loss" in options else norm(errors, model.p).sum())


def test_works_where_no_compile_cache_can_be_written():
    # Permissions do not bind root, so the refusal comes from the call that Numba probes folders with.
    script = """
import tempfile
def refuse(*args, **kwargs):
    raise PermissionError("read-only")
tempfile.TemporaryFile = refuse
from padicfit import PadicLinearRegression
from padicfit.linalg.null_space import eliminate
from padicfit import compiled
compiled.PLAIN_WORK = -1
model = PadicLinearRegression(solver="digits").fit([[7], [3], [1], [7]], [6, 4, 3, 0])
print(model.loss_, eliminate.compiled.stats.cache_path)
"""
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "1/2 None\n"
    )
