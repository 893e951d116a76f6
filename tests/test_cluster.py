"""Fits on a real cluster of processes, on loopback."""

import os
import signal

import numpy as np
import pytest
from distributed import Client, LocalCluster
from sklearn.model_selection import cross_val_score

from padicfit import PadicLinearRegression, feature_importance
from padicfit.cluster import parallel_jobs
from padicfit.solver.runtime.workers import ClusterWorkers

TABLE = np.random.default_rng(0).integers(0, 2**30, (1000, 10))
X, y = TABLE[:, 1:], TABLE[:, 0]


@pytest.fixture(scope="module")
def address():
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def submitted(monkeypatch):
    """Make turns short, so that a quick fit goes to the cluster, and count its jobs."""
    jobs, submit = [], ClusterWorkers.submit
    monkeypatch.setattr(ClusterWorkers, "turn_seconds", 0.02)
    monkeypatch.setattr(ClusterWorkers, "least_cost", 1e7)
    monkeypatch.setattr(ClusterWorkers, "submit", lambda *arguments: jobs.append(1) or submit(*arguments))
    return jobs


def outcome(model):
    return model.coef_.tolist(), model.intercept_, model.loss_, model.optimal_


@pytest.mark.parametrize(("p", "features"), [(2, 9), (409, 2), (1000003, 2)])
def test_a_cluster_proves_the_same_fit(address, submitted, p, features):
    rows = slice(400 if p > 409 else None)
    data = X[rows, :features], y[rows]
    spread = PadicLinearRegression(p, scheduler=address).fit(*data)
    assert submitted
    assert spread.optimal_
    assert outcome(spread) == outcome(PadicLinearRegression(p).fit(*data))


def test_many_fits_go_through_joblib(address):
    data = X[:200, :2], y[:200]
    with parallel_jobs(address):
        scores = cross_val_score(PadicLinearRegression(), *data, cv=3)
    assert scores.tolist() == cross_val_score(PadicLinearRegression(), *data, cv=3).tolist()
    model = PadicLinearRegression()
    assert feature_importance(model, *data, scheduler=address) == feature_importance(model, *data)


def test_a_fit_survives_a_killed_worker(address, submitted, monkeypatch):
    with Client(address, set_as_default=False) as client:
        victim = min(client.run(os.getpid).values())
    submit = ClusterWorkers.submit

    def submit_and_kill(*arguments):
        future = submit(*arguments)
        if len(submitted) == 6:
            os.kill(victim, signal.SIGKILL)
        return future

    monkeypatch.setattr(ClusterWorkers, "submit", submit_and_kill)
    spread = PadicLinearRegression(scheduler=address).fit(X, y)
    assert len(submitted) > 6
    assert spread.optimal_
    assert outcome(spread) == outcome(PadicLinearRegression().fit(X, y))


def test_a_malformed_address_is_refused():
    with pytest.raises(ValueError, match="nonsense"):
        PadicLinearRegression(scheduler="nonsense://").fit(X, y)
