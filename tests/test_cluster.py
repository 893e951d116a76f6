"""Fits on a real cluster of processes, on loopback."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest
from distributed import Client, LocalCluster
from joblib import Parallel, delayed
from sklearn.model_selection import cross_val_score

from padicfit import PadicLinearRegression, feature_importance
from padicfit import cluster as cluster_module
from padicfit.cluster import Cluster, parallel_jobs
from padicfit.solver.runtime import workers

pytestmark = pytest.mark.filterwarnings("error:the Dask cluster", "ignore:Port 8787")

TABLE = np.random.default_rng(0).integers(0, 2**30, (1000, 10))
X, y = TABLE[:, 1:], TABLE[:, 0]
regression = partial(PadicLinearRegression, time_limit=None)


@pytest.fixture(autouse=True)
def patient_with_a_busy_machine(monkeypatch):
    monkeypatch.setattr(workers, "ANSWER_SECONDS", 60)
    monkeypatch.setattr(cluster_module, "ANSWER_SECONDS", 60)


@pytest.fixture(scope="module")
def address():
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def submitted(monkeypatch):
    """Send even a quick fit to the cluster, and count its jobs."""
    jobs, submit = [], Cluster.submit
    monkeypatch.setattr(workers, "CLUSTER_FROM", 1)
    monkeypatch.setattr(workers, "MESSAGE_COST", 1)
    monkeypatch.setattr(Cluster, "submit", lambda *arguments: jobs.append(1) or submit(*arguments))
    return jobs


def outcome(model):
    return model.coef_.tolist(), model.intercept_, model.loss_, model.optimal_


@pytest.mark.parametrize(("p", "features"), [(2, 9), (1000003, 2)])
def test_a_cluster_proves_the_same_fit(address, submitted, p, features):
    rows = slice(400 if p > 409 else None)
    data = X[rows, :features], y[rows]
    spread = regression(p, scheduler=address).fit(*data)
    assert submitted
    assert spread.optimal_
    assert outcome(spread) == outcome(regression(p).fit(*data))


def test_a_scheduler_in_this_process_is_used(submitted, monkeypatch):
    monkeypatch.setattr("distributed.comm.inproc.get_ip", lambda: "127.0.0.1")  # Dask would look for a route.
    pages = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, processes=False, **pages) as cluster:
        assert cluster.scheduler_address.startswith("inproc://")
        spread = regression(scheduler=cluster.scheduler_address).fit(X, y)
        assert cluster.scheduler.n_tasks
    assert outcome(spread) == outcome(regression().fit(X, y))


def test_many_fits_go_through_joblib(address):
    data = X[:200, :2], y[:200]
    with parallel_jobs(address):
        scores = cross_val_score(regression(), *data, cv=3)
    assert scores.tolist() == cross_val_score(regression(), *data, cv=3).tolist()
    model = regression()
    assert feature_importance(model, *data, scheduler=address) == feature_importance(model, *data)


def test_a_fit_survives_a_killed_worker(address, submitted, monkeypatch):
    with Client(address, set_as_default=False) as client:
        victim = min(client.run(os.getpid).values())
    submit = Cluster.submit

    def submit_and_kill(*arguments):
        future = submit(*arguments)
        if len(submitted) == 6:
            os.kill(victim, signal.SIGKILL)
        return future

    monkeypatch.setattr(Cluster, "submit", submit_and_kill)
    spread = regression(scheduler=address).fit(X, y)
    assert len(submitted) > 6
    assert spread.optimal_
    assert outcome(spread) == outcome(regression().fit(X, y))


def test_a_job_that_fails_by_itself_is_not_blamed_on_the_cluster(address):
    with parallel_jobs(address):
        with pytest.raises(ZeroDivisionError):
            Parallel()(delayed(divmod)(1, k) for k in range(3))
        assert os.getpid() not in Parallel()(delayed(os.getpid)() for _ in range(3))


def fit_and_fold(address, reason):
    """Both ways of using a cluster must give the local results, and say once why."""
    with pytest.warns(RuntimeWarning, match=f"Dask cluster at {address} {reason}.*locally") as caught:
        model = regression(scheduler=address).fit(X, y)
    assert sum("Dask" in str(warning.message) for warning in caught) == 1
    assert model.optimal_
    assert outcome(model) == outcome(regression().fit(X, y))
    with pytest.warns(RuntimeWarning, match=reason), parallel_jobs(address):
        assert Parallel()(delayed(abs)(-k) for k in range(5)) == list(range(5))


def test_without_workers_the_work_is_done_locally(submitted):
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        fit_and_fold(cluster.scheduler_address, "has no workers")


def test_workers_with_other_source_are_not_trusted(address, submitted, monkeypatch):
    monkeypatch.setattr(cluster_module, "fingerprint", lambda: "another padicfit")
    fit_and_fold(address, "has workers that cannot import the same padicfit")


def test_workers_without_padicfit_are_named_as_the_cause(submitted):
    preload = "import sys\nsys.modules['padicfit'] = None\n"
    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None, preload=[preload]) as cluster:
        fit_and_fold(cluster.scheduler_address, "has workers that cannot import the same padicfit")


@contextmanager
def cluster_in_a_process():
    script = """
import sys
from distributed import LocalCluster
cluster = LocalCluster(n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None)
print(cluster.scheduler_address, flush=True)
sys.stdin.read()
"""
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", script], stdin=pipe, stdout=pipe, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


@pytest.mark.parametrize("loss", ["SIGKILL", "SIGSTOP"])
def test_a_fit_outlives_its_scheduler(submitted, monkeypatch, loss):
    submit = Cluster.submit

    def lose_and_submit(cluster, *arguments):
        if len(submitted) == 2:
            process.send_signal(getattr(signal, loss))
            monkeypatch.setattr(cluster, "_seconds", 1)
        return submit(cluster, *arguments)

    monkeypatch.setattr(Cluster, "submit", lose_and_submit)
    with cluster_in_a_process() as (process, address), pytest.warns(RuntimeWarning, match="does not answer"):
        model = regression(scheduler=address).fit(X, y)
    assert model.optimal_
    assert outcome(model) == outcome(regression().fit(X, y))


def test_many_jobs_outlive_their_scheduler():
    def jobs():
        yield from (delayed(abs)(-k) for k in range(10))
        process.kill()
        yield from (delayed(abs)(-k) for k in range(10, 20))

    with (
        cluster_in_a_process() as (process, address),
        pytest.warns(RuntimeWarning, match="does not answer"),
        parallel_jobs(address),
    ):
        assert Parallel(pre_dispatch=2)(jobs()) == list(range(20))


def test_a_malformed_address_is_refused():
    with pytest.raises(ValueError, match="nonsense"):
        regression(scheduler="nonsense://").fit(X, y)
